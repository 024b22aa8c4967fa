//! Programs as subjects: those that ran to their end or hung, the busiest one, or what the user selected.

use super::{Role, Subject};
use crate::analysis::critical_path::{finish_of, finishes_of_regions};
use crate::analysis::subject::{self, Program};
use crate::analysis::wakers::has_worked;
use crate::analysis::{Facts, Purpose, WaitKind, Waits};
use crate::error::Result;
use crate::events::{Source, WaitReason};
use crate::model::{Finish, MS, Model, Pauses, ProcessId, Span, Spell, ThreadId, ThreadState};

/// A wait that is open for less may yet end.
pub const SHORTEST_HANG: i64 = 500 * MS;
/// A launcher begins to wait for a program this soon after starting it.
const LAUNCH: i64 = 100 * MS;
/// At least this many older programs end in a shutdown, and over half of all.
const FEWEST_EXITS: usize = 5;

pub fn find(facts: &Facts, waits: Waits) -> Result<Vec<Subject>> {
    let (model, scope) = (&facts.model, waits.scope);
    if !scope.names_no_program() || scope.regions.is_some() {
        return Ok(Vec::from_iter(selected(facts, waits)?));
    }
    if !model.has(Source::Switches) && !model.has(Source::Samples) {
        let subject = shutdown(waits).or(most_paused(waits)?);
        if subject.is_some() {
            return Ok(Vec::from_iter(subject));
        }
    }
    let of_program = |(place, program): (usize, Program)| {
        let members = program.members(model);
        // A launcher that stays open, as a debugger's console does, is no part of the run.
        let root = if model.processes[program.root].exited_at.is_some() { program.root } else { program.named };
        let members = members.into_iter().filter(|&id| id == root || model.family.descends_from(id, root)).collect();
        let subject = of_processes(waits, vec![root], members, program.named, model.processes[root].started)?;
        let is_busy = 10 * program.cpu >= subject.time();
        (place == 0 || subject.role == Role::Run && (is_busy || is_awaited(waits, program.root))).then_some(subject)
    };
    let programs = subject::programs(facts, scope.window)?.into_iter().filter(|it| scope.processes[it.named]);
    let mut subjects: Vec<Subject> = programs.enumerate().filter_map(of_program).collect();
    // Beside a program that somebody ran, an older one that is busier is a bystander.
    if subjects.iter().any(|subject| subject.role == Role::Run) {
        subjects.retain(|subject| subject.role != Role::Work { is_awaited: false });
    }
    Ok(subjects)
}

fn selected(facts: &Facts, waits: Waits) -> Result<Option<Subject>> {
    let (model, scope) = (&facts.model, waits.scope);
    let members: Vec<ProcessId> = scope.process_ids().collect();
    if scope.regions.is_some() {
        let episodes = finishes_of_regions(model, scope)?;
        let Some(victim) = episodes.first().map(|first| first.thread) else { return Ok(None) };
        return Ok(Some(Subject { members, ..Subject::new(waits, Role::Selected, victim, episodes) }));
    }
    if scope.names_threads {
        let times = scope.cpu_times(model)?;
        let has_ended = scope.thread_ids().all(|id| model.threads[id].ended);
        let last = scope.thread_ids().max_by_key(|&id| if has_ended { model.threads[id].life.end } else { times[id] });
        let subject = |thread: ThreadId| {
            let (span, is_stuck) =
                (Span::new(scope.life(model).start, model.threads[thread].life.end), is_left_waiting(waits, thread));
            let role = if has_ended || is_stuck { Role::Run } else { Role::Work { is_awaited: true } };
            Subject { members, is_stuck, ..Subject::new(waits, role, thread, vec![Finish { thread, span }]) }
        };
        return Ok(last.map(subject));
    }
    let times = model.process_cpu_times(scope.window)?;
    let busiest_root = scope
        .roots
        .iter()
        .copied()
        .max_by_key(|&root| model.family.tree(root).iter().map(|&id| times[id]).sum::<i64>());
    Ok(busiest_root.and_then(|root| of_processes(waits, scope.roots.clone(), members, root, true)))
}

fn of_processes(
    waits: Waits,
    roots: Vec<ProcessId>,
    mut members: Vec<ProcessId>,
    named: ProcessId,
    is_awaited: bool,
) -> Option<Subject> {
    let model = waits.schedule.model;
    members.sort_unstable();
    let threads: Vec<ThreadId> = members.iter().flat_map(|&id| &model.processes[id].threads).copied().collect();
    let start = members.iter().map(|&id| model.processes[id].life.start).min()?;
    let until_its_end = |thread: ThreadId| Finish { thread, span: Span::new(start, model.threads[thread].life.end) };
    let (role, finish, is_stuck) = match finish_of(model, &roots, &members) {
        Some(finish) => (Role::Run, finish, false),
        None => match stuck_thread(waits, &roots, &threads) {
            Some(thread) => (Role::Run, until_its_end(thread), true),
            None => {
                let thread = leading_thread(waits, named, &threads, start)?;
                (Role::Work { is_awaited }, Finish { thread, span: Span::new(start, last_seen(waits, thread)) }, false)
            }
        },
    };
    let main = model.processes[named].threads.first().copied();
    let victim =
        main.filter(|_| role == Role::Run || model.threads[finish.thread].process != named).unwrap_or(finish.thread);
    Some(Subject { roots, members, is_stuck, ..Subject::new(waits, role, victim, vec![finish]) })
}

/// The busiest thread, unless that lived only for a step of the work, which its program then leads to.
fn leading_thread(waits: Waits, named: ProcessId, threads: &[ThreadId], start: i64) -> Option<ThreadId> {
    let (model, window) = (waits.schedule.model, waits.scope.window);
    let cpu = |&thread: &ThreadId| waits.schedule.timelines[thread].running_time(window);
    let whole = Span::new(start, model.info.span.end).overlap(window);
    let busiest = threads.iter().copied().max_by_key(cpu)?;
    let is_a_step = model.threads[busiest].process != named && 2 * model.threads[busiest].life.overlap(window) < whole;
    if is_a_step { model.processes[named].threads.iter().copied().max_by_key(cpu) } else { Some(busiest) }
}

/// Nothing is known of a wait that is open at the trace's end.
fn last_seen(waits: Waits, thread: ThreadId) -> i64 {
    let model = waits.schedule.model;
    let life = if model.has(Source::Switches) { model.threads[thread].life } else { model.process_of(thread).life };
    open_wait(waits, thread).map_or(life.end, |wait| wait.span.start)
}

pub fn open_wait<'a>(waits: Waits<'a>, thread: ThreadId) -> Option<Spell<'a>> {
    let timeline = &waits.schedule.timelines[thread];
    let last = timeline.back_from(timeline.intervals.len()).next()?;
    (last.state == ThreadState::Waiting && !waits.schedule.model.threads[thread].ended).then_some(last)
}

/// Whether a thread stopped amid its work, for a lock or an answer that never came.
pub fn is_left_waiting(waits: Waits, thread: ThreadId) -> bool {
    open_wait(waits, thread).is_some_and(|wait| {
        let judgement = waits.judgements.of(thread, wait);
        let is_for_another = matches!(judgement.kind, WaitKind::Lock | WaitKind::Rpc);
        is_for_another && judgement.purpose != Purpose::ForWork && wait.span.length() >= SHORTEST_HANG
    })
}

/// The last to stop, in a program that hung.
fn stuck_thread(waits: Waits, roots: &[ProcessId], threads: &[ThreadId]) -> Option<ThreadId> {
    let model = waits.schedule.model;
    let stopped_at = |&thread: &ThreadId| open_wait(waits, thread).map(|wait| wait.span.start);
    let left_waiting = threads.iter().copied().filter(|&thread| is_left_waiting(waits, thread));
    if let Some(thread) = left_waiting.max_by_key(stopped_at) {
        return Some(thread);
    }
    // Otherwise every thread that had work must have stopped, none of them in an idle loop, while somebody waits.
    let has_work = |id: &ThreadId| !model.threads[*id].ended && has_worked(&waits.schedule.timelines[*id]);
    let workers: Vec<ThreadId> = threads.iter().copied().filter(has_work).collect();
    let stop_of = |&thread: &ThreadId| {
        let wait = open_wait(waits, thread).filter(|wait| wait.span.length() >= 2 * SHORTEST_HANG)?;
        let mut earlier = waits.schedule.timelines[thread].waits().filter(|it| it.index < wait.index);
        let is_a_habit =
            earlier.any(|it| it.wait_reason == wait.wait_reason && waits.judgements.of(thread, it).is_rest);
        let is_chosen =
            matches!(WaitKind::of_reason(wait.wait_reason?), WaitKind::Idle | WaitKind::Ui | WaitKind::Sleep);
        (!is_a_habit && !is_chosen).then_some(wait)
    };
    let stops: Vec<Spell> = workers.iter().map(stop_of).collect::<Option<_>>()?;
    let may_read_the_keyboard = matches!(stops.as_slice(), [only] if only.wait_reason == Some(WaitReason::EXECUTIVE));
    let is_hung = !may_read_the_keyboard && roots.iter().any(|&root| is_awaited(waits, root));
    workers.into_iter().max_by_key(stopped_at).filter(|_| is_hung)
}

/// Whether the thread that started a program waited until it ended, or until the trace did.
fn is_awaited(waits: Waits, root: ProcessId) -> bool {
    let (model, process) = (waits.schedule.model, &waits.schedule.model.processes[root]);
    let Some(launcher) = process.threads.first().and_then(|&main| model.threads[main].creator) else { return false };
    let last_wait = waits.schedule.timelines[launcher].last_wait_before(process.exited_at.unwrap_or(process.life.end));
    last_wait.is_some_and(|wait| match process.exited_at {
        Some(_) => waits.schedule.cause(launcher, wait).kind == WaitKind::Child,
        None => {
            wait.wait_reason == Some(WaitReason::USER_REQUEST)
                && (process.life.start..process.life.start + LAUNCH).contains(&wait.span.start)
        }
    })
}

fn shutdown(waits: Waits) -> Option<Subject> {
    let model = waits.schedule.model;
    let older =
        || model.process_ids().filter(|&id| !model.processes[id].started && model.processes[id].life.length() > 0);
    let ended = older().filter(|&id| model.processes[id].exited_at.is_some()).count();
    if ended < FEWEST_EXITS || 2 * ended <= older().count() {
        return None;
    }
    let members: Vec<ProcessId> = model.process_ids().filter(|&id| model.processes[id].exited_at.is_some()).collect();
    let last = members
        .iter()
        .copied()
        .filter(|&id| !model.processes[id].threads.is_empty())
        .max_by_key(|&id| model.processes[id].life.end)?;
    let (thread, span) =
        (*model.processes[last].threads.first()?, Span::new(first_sign_of_life(model), model.processes[last].life.end));
    Some(Subject { members, ..Subject::new(waits, Role::Shutdown, thread, vec![Finish { thread, span }]) })
}

/// A logger that is meant for the shutdown can be silent for hours before it.
fn first_sign_of_life(model: &Model) -> i64 {
    let edges = |life: Span, started: bool, ended: bool| [started.then_some(life.start), ended.then_some(life.end)];
    let of_threads = model.threads.iter().flat_map(|it| edges(it.life, it.started, it.ended));
    let of_processes = model.processes.iter().flat_map(|it| edges(it.life, it.started, it.exited_at.is_some()));
    let mut times: Vec<i64> = of_threads.chain(of_processes).flatten().collect();
    times.sort_unstable();
    let is_most_of_the_trace =
        |[last, next]: &&[i64; 2]| 2 * (next - last) > model.info.span.length() && next - last > 60_000 * MS;
    let after_silence = times.array_windows().find(is_most_of_the_trace).map(|[_, next]| *next);
    after_silence.or(times.first().copied()).unwrap_or(model.info.span.start)
}

/// With nothing else to go by, the program that .NET paused for longest is the one that was meant.
fn most_paused(waits: Waits) -> Result<Option<Subject>> {
    let (model, pauses) = (waits.schedule.model, Pauses::of(waits.schedule.model)?);
    let paused = |&id: &ProcessId| pauses.of_process(id).iter().map(|pause| pause.length()).sum::<i64>();
    let process = model.process_ids().filter(|id| paused(id) > 0).max_by_key(paused);
    Ok(process.and_then(|id| of_processes(waits, vec![id], vec![id], id, true)))
}
