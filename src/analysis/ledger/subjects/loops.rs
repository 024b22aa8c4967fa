//! Threads in a loop as subjects: the turns that froze a window, broke a beat, or took a worker far too long.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::programs::{SHORTEST_HANG, is_left_waiting, open_wait};
use super::{Role, Subject, median, without_overlap};
use crate::analysis::graph::{Beat, turns};
use crate::analysis::{Facts, WaitKind, Waits, subject};
use crate::error::Result;
use crate::events::Source;
use crate::model::{Finish, MS, ProcessId, Region, Span, ThreadId};

/// From this length on, Windows itself logs a turn of a message loop as a delay.
const FROZEN: i64 = 200 * MS;
/// No beat that matters is broken by less.
const SHORTEST_BREAK: i64 = 2 * MS;
/// A worker's turn is slow if it takes this long, and this many times the median of at least so many.
const SLOW_TURN: i64 = 100 * MS;
const TIMES_USUAL: i64 = 10;
const FEWEST_TURNS: usize = 10;
/// The region that Win32k logs from one visit of a thread to its message loop until the next.
const MESSAGE_PUMP: &str = "AppMessagePump";

/// What the window manager logged of a thread.
#[derive(Default)]
struct Logged {
    delays: Vec<Span>,
    /// The instants at which it took messages without having to wait for one.
    visits: Vec<i64>,
}

pub fn find(facts: &Facts, waits: Waits) -> Result<Vec<Subject>> {
    let (model, scope) = (&facts.model, waits.scope);
    let (logged, nothing) = (logged_by_the_window_manager(waits)?, Logged::default());
    // Neither the tracer, nor what others do for it, is the subject of a whole machine's findings.
    let (scenery, tracing) = (subject::scenery(facts), subject::tracer_spells(model));
    let is_wanted = |thread: &ThreadId| {
        model.threads[*thread].tid != 0 && !(scope.names_no_program() && scenery[model.threads[*thread].process])
    };
    let of_thread = |thread: ThreadId| {
        let mut subject = of_thread(waits, thread, logged.get(&thread).unwrap_or(&nothing))?;
        let is_the_tracers =
            |it: &Finish| scope.names_no_program() && !Span::instant(it.span.start).overlapping(&tracing).is_empty();
        subject.episodes.retain(|episode| !is_the_tracers(episode));
        Some(subject).filter(|subject| !subject.episodes.is_empty())
    };
    let found: Vec<Loop> = scope.par_threads().filter(is_wanted).filter_map(of_thread).collect();

    // A program's workers are one subject.
    let (mut subjects, mut workers) = (Vec::new(), BTreeMap::<ProcessId, Loop>::new());
    for one in found {
        match workers.get_mut(&model.threads[one.thread].process) {
            _ if one.role != Role::Worker => subjects.push(one),
            Some(all) => (all.is_stuck, _) = (all.is_stuck || one.is_stuck, all.episodes.extend(one.episodes)),
            None => drop(workers.insert(model.threads[one.thread].process, one)),
        }
    }
    let timelines = waits.schedule.timelines;
    let is_busy = |process: ProcessId| {
        !scope.names_no_program() || subject::was_busy(model, timelines, &[process], scope.window, &tracing)
    };
    subjects.extend(workers.into_iter().filter(|(process, _)| is_busy(*process)).map(|(_, all)| all));
    let subject = |Loop { role, thread, episodes, usual, is_stuck }| Subject {
        usual,
        is_stuck,
        ..Subject::new(waits, role, thread, without_overlap(episodes))
    };
    Ok(subjects.into_iter().map(subject).collect())
}

struct Loop {
    role: Role,
    thread: ThreadId,
    episodes: Vec<Finish>,
    usual: i64,
    is_stuck: bool,
}

fn of_thread(waits: Waits, thread: ThreadId, logged: &Logged) -> Option<Loop> {
    let (mut long, mut for_messages, mut for_else) = (Vec::new(), 0, 0);
    for turn in turns(waits, thread) {
        let is_for_messages = waits.judgements.of(thread, turn.rest).kind == WaitKind::Ui;
        *(if is_for_messages { &mut for_messages } else { &mut for_else }) += turn.rest.span.length();
        long.extend(Some(turn).filter(|turn| turn.span.length() >= SHORTEST_BREAK));
    }
    // A thread that is still running at the trace's end may be one that looks for messages without waiting.
    let is_blocked = open_wait(waits, thread).is_some_and(|wait| wait.span.length() >= SHORTEST_HANG);
    long.retain(|turn| !turn.is_open || is_blocked);
    let is_stuck = long.last().is_some_and(|turn| turn.is_open);
    let longer_than =
        |least: i64| Vec::from_iter(long.iter().map(|turn| turn.span).filter(|span| span.length() > least));
    let with = |role, usual, is_stuck, spans: Vec<Span>| {
        Some(Loop {
            role,
            thread,
            episodes: spans.into_iter().map(|span| Finish { thread, span }).collect(),
            usual,
            is_stuck,
        })
    };
    if for_messages > for_else || !logged.delays.is_empty() {
        let in_its_loop = if for_messages > for_else { longer_than(FROZEN) } else { Vec::new() };
        return with(Role::Window, 0, is_stuck, freezes(in_its_loop, logged));
    }
    if long.is_empty() {
        return None;
    }
    if let Some(Beat { period, work, keeps_time }) = Beat::of(waits, thread) {
        return with(Role::Beat { period, keeps_time }, work, is_stuck, longer_than(period.max(2 * work)));
    }
    long.iter().find(|turn| turn.span.length() > SLOW_TURN)?;
    // A worker is given its work. One that sleeps in between only polls.
    let given = turns(waits, thread).filter(|turn| waits.judgements.of(thread, turn.rest).kind != WaitKind::Sleep);
    let mut lengths: Vec<i64> = given.map(|turn| turn.span.length()).collect();
    if lengths.len() < FEWEST_TURNS || !waits.schedule.model.has(Source::Wakeups) {
        return None;
    }
    let usual = median(&mut lengths);
    let slow = longer_than(SLOW_TURN.max(TIMES_USUAL * usual));
    with(Role::Worker, usual, is_stuck && is_left_waiting(waits, thread), slow)
}

/// Windows' own word on a freeze counts for more than what the thread's waits suggest.
fn freezes(turns: Vec<Span>, logged: &Logged) -> Vec<Span> {
    let delays = Span::union(logged.delays.clone());
    let between_visits = |turn: Span| {
        let later = &logged.visits[logged.visits.partition_point(|&time| time <= turn.start)..];
        let ends = later.iter().copied().take_while(move |&time| time < turn.end).chain([turn.end]);
        ends.scan(turn.start, |start, end| Some(Span::new(std::mem::replace(start, end), end)))
    };
    let unlogged = turns.into_iter().flat_map(between_visits).filter(|turn| turn.overlapping(&delays).is_empty());
    unlogged.chain(delays.iter().copied()).filter(|span| span.length() >= FROZEN).collect()
}

fn logged_by_the_window_manager(waits: Waits) -> Result<FxHashMap<ThreadId, Logged>> {
    let (events, mut logged) = (&waits.schedule.model.events, FxHashMap::<ThreadId, Logged>::default());
    for delay in events.of(Source::WindowDelays)?.iter() {
        if let Some(thread) = delay.thread() {
            logged.entry(thread).or_default().delays.push(delay.span());
        }
    }
    for region in
        events.of(Source::Regions)?.iter().map(|event| Region { event }).filter(|it| it.name() == MESSAGE_PUMP)
    {
        if let Some(thread) = region.thread() {
            logged.entry(thread).or_default().visits.extend([region.span().start, region.span().end]);
        }
    }
    logged.values_mut().for_each(|it| it.visits.sort_unstable());
    Ok(logged)
}
