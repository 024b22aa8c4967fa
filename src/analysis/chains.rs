//! What lay behind a stall: what each waker was doing, or who held the CPU.

use std::hash::Hash;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::causes::{Cause, Operation};
use super::locks::Queues;
use super::{FunctionId, Purpose, Schedule, WaitKind, Waits};
use crate::events::Source;
use crate::model::{PathId, Span, Spell, ThreadId, ThreadState};

const MOST_WAKERS: usize = 16;
/// A span with more spells or runs than this is judged at this many instants, spread evenly over it.
const MOST_PROBES: usize = 256;
/// Fewer for a CPU, as thousands of threads may stand in its queue and each asks.
const MOST_CPU_PROBES: usize = 32;
/// A thread is blamed for holding a CPU only if it has over one part in this many of what ran there.
const LEAST_PART_OF_CPU: i64 = 5;

/// What a thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Activity {
    Computing,
    Ready,
    Waiting { kind: WaitKind, operation: Option<Operation>, path: Option<PathId> },
    Unknown,
}

impl From<Cause> for Activity {
    fn from(cause: Cause) -> Self {
        Self::Waiting { kind: cause.kind, operation: cause.operation, path: cause.path }
    }
}

/// A stall's own activity, and what lay behind it from the nearest cause on.
#[derive(Clone, Debug)]
pub struct Chain {
    pub activity: Activity,
    pub links: Vec<Link>,
    /// The ready spell in which it ends, until [`CpuRuns::finish`] has said who held the CPU.
    ready: Option<ReadySpell>,
}

#[derive(Clone, Copy, Debug)]
struct ReadySpell {
    span: Span,
    cpu: u16,
    priority: i8,
}

#[derive(Clone, Copy, Debug)]
pub enum Link {
    /// It ended the wait before it, and spent most of that time like this.
    Waker(ThreadId, Activity),
    HeldCpu {
        holder: ThreadId,
        cpu: u16,
        priority: i8,
        against: i8,
    },
    /// No thread held it for much of the time.
    SharedCpu(u16),
    /// Without wake-ups: a thread of the same process that ran all the while.
    BusySibling(ThreadId),
    /// For a run: the function that was sampled most.
    MostOftenIn(FunctionId),
    /// No thread ended the wait before it.
    TimerOrDevice,
    /// There were more wakers than are followed.
    CutShort,
}

impl Chain {
    pub(super) fn of_run() -> Self {
        Self { activity: Activity::Computing, links: Vec::new(), ready: None }
    }

    pub(super) fn of_ready(spell: Spell) -> Self {
        let ready = ReadySpell { span: spell.span, cpu: spell.cpu, priority: spell.priority };
        Self { activity: Activity::Ready, links: Vec::new(), ready: Some(ready) }
    }

    /// A wait's, with nothing yet of what lay behind it.
    pub(super) fn unfollowed(cause: Cause) -> Self {
        Self { activity: cause.into(), links: Vec::new(), ready: None }
    }

    pub(super) fn of_wait(waits: Waits, queues: &Queues, thread: ThreadId, wait: Spell, cause: Cause) -> Self {
        let model = waits.schedule.model;
        let mut chain = Self::unfollowed(cause);
        let (mut span, mut next) = (wait.span, queues.holder(waits, thread, wait).or(cause.exited));
        let mut waits_for_child_of = (cause.kind == WaitKind::Child).then_some(model.threads[thread].process);
        for _ in 0..MOST_WAKERS {
            let Some(waker) = next.take().filter(|&waker| waker != thread) else { break };
            // One that did not exist for most of the time only finished what its creator began.
            if model.threads[waker].life.start > span.start.midpoint(span.end) {
                (span.end, next) = (span.end.min(model.threads[waker].life.start), model.threads[waker].creator);
                continue;
            }
            let Some((activity, longest)) = main_activity(waits, waker, span) else { break };
            let is_waiting = longest.state == ThreadState::Waiting;
            let is_idle = is_waiting && waits.judgements.of(waker, longest).purpose == Purpose::ForWork;
            // An idle thread, and the helpers that pass a child's exit on, only carry the news.
            let process = model.threads[waker].process;
            if waits_for_child_of != Some(process) && !is_idle {
                chain.links.push(Link::Waker(waker, activity));
                let is_for_child = matches!(activity, Activity::Waiting { kind: WaitKind::Child, .. });
                waits_for_child_of = is_for_child.then_some(process);
            }
            span = longest.span.clip(span).unwrap_or(span);
            next = queues.holder(waits, waker, longest);
            if activity == Activity::Ready {
                chain.ready = Some(ReadySpell { span, cpu: longest.cpu, priority: longest.priority });
            }
        }
        chain.links.extend(next.map(|_| Link::CutShort));
        let is_vague = matches!(cause.kind, WaitKind::Other | WaitKind::Lock | WaitKind::Rpc | WaitKind::Ui);
        if is_vague && wait.waker.is_none() && waits.schedule.timelines[thread].wakeup_of(wait).is_some() {
            chain.links.push(Link::TimerOrDevice);
        }
        if !model.has(Source::Wakeups) && cause.kind.is_plain() {
            chain.links.extend(busy_sibling(waits.schedule, thread, wait.span).map(Link::BusySibling));
        }
        chain
    }
}

struct Commonest<K> {
    class: K,
    /// The index of its member that fills most.
    longest: usize,
    /// It has one part in this many of all classes' time, rounded down.
    parts: i64,
}

/// Of things in time order, the class that fills most of `span`.
fn commonest<K: Hash + Ord + Copy>(
    count: usize,
    most_probes: usize,
    span: Span,
    span_of: impl Fn(usize) -> Span,
    first_after: impl Fn(i64) -> usize,
    class_of: impl Fn(usize) -> K,
) -> Option<Commonest<K>> {
    let later = first_after(span.start);
    let first = later.checked_sub(1).filter(|&index| span_of(index).end > span.start).unwrap_or(later);
    let inside: Range<usize> = first..first_after(span.end - 1).min(count);
    let room = inside.len().min(most_probes);
    let mut classes: FxHashMap<K, (i64, usize)> = FxHashMap::with_capacity_and_hasher(room, FxBuildHasher);
    let mut add = |index: usize, weight: i64| {
        let (time, longest) = classes.entry(class_of(index)).or_insert((0, index));
        *time += weight;
        if span_of(index).overlap(span) > span_of(*longest).overlap(span) {
            *longest = index;
        }
    };
    if inside.len() <= most_probes {
        for index in inside {
            add(index, span_of(index).overlap(span));
        }
    } else {
        for time in (0..most_probes as i64).map(|probe| span.start + span.length() / most_probes as i64 * probe) {
            if let Some(index) = first_after(time).checked_sub(1).filter(|&index| span_of(index).contains(time)) {
                add(index, 1);
            }
        }
    }
    let all: i64 = classes.values().map(|(time, _)| time).sum();
    let most = classes.into_iter().filter(|(_, (time, _))| *time > 0).max_by_key(|&(class, (time, _))| (time, class));
    most.map(|(class, (time, longest))| Commonest { class, longest, parts: all / time })
}

/// What `thread` spent most of `span` on, and its longest spell of that.
fn main_activity<'a>(waits: Waits<'a>, thread: ThreadId, span: Span) -> Option<(Activity, Spell<'a>)> {
    let timeline = &waits.schedule.timelines[thread];
    let activity = |spell: Spell| match spell.state {
        ThreadState::Waiting => waits.judge(thread, spell).cause.into(),
        ThreadState::Running => Activity::Computing,
        ThreadState::Ready => Activity::Ready,
        ThreadState::Unknown => Activity::Unknown,
    };
    let Commonest { class: activity, longest, .. } = commonest(
        timeline.intervals.len(),
        MOST_PROBES,
        span,
        |index| timeline.get(index).map_or(Span::default(), |spell| spell.span),
        |time| timeline.begun_by(time),
        |index| timeline.get(index).map_or(Activity::Unknown, activity),
    )?;
    Some((activity, timeline.get(longest)?))
}

/// Without wake-ups, the best hint is the one thread of the same process that ran nearly all that time.
fn busy_sibling(schedule: Schedule, thread: ThreadId, span: Span) -> Option<ThreadId> {
    const PROBES: i64 = 20;
    const MOST_PROBES_OFF: usize = 2;
    let is_busy = |&id: &ThreadId| {
        let instants = (0..PROBES).map(|probe| span.start + span.length() / (2 * PROBES) * (2 * probe + 1));
        let is_off = |&time: &i64| schedule.timelines[id].at(time).is_none_or(|it| it.state != ThreadState::Running);
        instants.filter(is_off).nth(MOST_PROBES_OFF).is_none()
    };
    let mut busy = schedule.model.process_of(thread).threads.iter().copied().filter(is_busy);
    busy.next().filter(|_| busy.next().is_none())
}

/// By CPU, and then in time order.
pub(super) struct CpuRuns(Vec<Run>);

struct Run {
    span: Span,
    thread: ThreadId,
    cpu: u16,
    priority: i8,
}

impl CpuRuns {
    /// Only those that it takes to finish `chains`.
    pub fn behind<'c>(schedule: Schedule, chains: impl Iterator<Item = &'c Chain>) -> Self {
        let times = Span::union(chains.filter_map(|chain| Some(chain.ready?.span)).collect());
        let Some(all) = times.iter().copied().reduce(Span::hull) else { return Self(Vec::new()) };
        let of_thread = |thread: ThreadId| {
            let spells = schedule.timelines[thread].within(all);
            let runs = spells.filter(|it| it.state == ThreadState::Running && !it.span.overlapping(&times).is_empty());
            runs.map(move |run| Run { span: run.span, thread, cpu: run.cpu, priority: run.priority })
        };
        let mut runs: Vec<Run> = schedule.model.par_threads().flat_map_iter(of_thread).collect();
        runs.par_sort_unstable_by_key(|run| (run.cpu, run.span.start, run.thread));
        Self(runs)
    }

    fn on(&self, cpu: u16) -> &[Run] {
        let later = &self.0[self.0.partition_point(|run| run.cpu < cpu)..];
        &later[..later.partition_point(|run| run.cpu == cpu)]
    }

    /// Takes a chain on through the ready spell in which it ends.
    pub fn finish(&self, chain: &mut Chain) {
        let Some(ReadySpell { span, cpu, priority: against }) = chain.ready.take() else { return };
        let runs = self.on(cpu);
        let first_after = |time| runs.partition_point(|run| run.span.start <= time);
        let holder_of = |run: usize| (runs[run].thread, runs[run].priority);
        let most = commonest(runs.len(), MOST_CPU_PROBES, span, |run| runs[run].span, first_after, holder_of);
        chain.links.extend(most.map(|Commonest { class: (holder, priority), parts, .. }| match parts {
            ..LEAST_PART_OF_CPU => Link::HeldCpu { holder, cpu, priority, against },
            _ => Link::SharedCpu(cpu),
        }));
    }
}
