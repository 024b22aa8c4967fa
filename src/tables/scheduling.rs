//! Tables of what threads and processes were doing, and how many CPUs they used.

use rayon::prelude::*;

use super::{Columns, Described};
use crate::analysis::{State, StateTimes, View};
use crate::error::Result;
use crate::model::{ProcessId, ThreadState, ToolId};

pub fn thread_states(view: &View) -> Result<Described> {
    let (model, window) = (view.model, view.scope.window);
    view.prepare_waits();
    let spells = view.par_threads().flat_map_iter(|thread| {
        let spells = model.timelines[thread].within(window).filter(|spell| view.keeps_stack(spell.stack));
        spells
            .map(move |spell| (thread, spell, (spell.state == ThreadState::Waiting).then(|| view.cause(thread, spell))))
    });
    let (rows, names): (Vec<_>, _) = (spells.collect(), view.names());
    let is_known = |state| state != ThreadState::Unknown;
    Columns::of(&rows)
        .thread_ids(model, |(thread, ..)| *thread)
        .span(|(_, spell, _)| spell.span.clip(window).unwrap_or(spell.span))
        .text("state", "running, ready, waiting or unknown", |(_, spell, _)| spell.state.name())
        .maybe_text("kind", "What a wait was for", |(.., cause)| Some(cause.as_ref()?.kind.name()))
        .maybe_text("evidence", "What decided the kind", |(.., cause)| Some(cause.as_ref()?.evidence.name()))
        .maybe_text("path", "The file that it waited on", |(.., cause)| model.io.path(cause.as_ref()?.path))
        .maybe_text("site", "The innermost function of the user's own code", |(_, spell, _)| {
            Some(names.function_name(view.site(spell.stack).own?.function))
        })
        .maybe_text("blocked_in", "The function that that called", |(_, spell, _)| {
            Some(names.function_name(view.site(spell.stack).blocked_in?))
        })
        .int("waker_thread_id", "The thread that ended the wait; null for a timer or device", |(_, spell, _)| {
            spell.waker
        })
        .int("wait_reason", "The kernel's KWAIT_REASON", |(_, spell, _)| spell.wait_reason)
        .int("cpu", "The CPU that it ran on, or got next", |(_, spell, _)| {
            Some(spell.cpu).filter(|_| is_known(spell.state))
        })
        .int("priority", "Its priority there", |(_, spell, _)| Some(spell.priority).filter(|_| is_known(spell.state)))
        .int("stack_id", "Joins `stacks`: where it was when it next ran", |(_, spell, _)| spell.stack)
        .finish()
}

pub fn wakeups(view: &View) -> Result<Described> {
    let all = view.scope.thread_ids().flat_map(|thread| &view.model.timelines[thread].wakeups);
    let mut rows: Vec<_> = all.filter(|wakeup| view.scope.window.contains(wakeup.time)).collect();
    rows.par_sort_by_key(|wakeup| wakeup.time);
    Columns::of(&rows)
        .int("time_ns", "When the thread was woken", |wakeup| wakeup.time)
        .thread_ids(view.model, |wakeup| wakeup.thread)
        .int("waker_thread_id", "The thread that woke it; null for a timer or device", |wakeup| wakeup.waker)
        .finish()
}

fn par_processes(view: &View) -> impl IndexedParallelIterator<Item = ProcessId> + use<> {
    view.scope.process_ids().collect::<Vec<_>>().into_par_iter()
}

pub fn process_states(view: &View) -> Result<Described> {
    let states = |id| view.process_states(id).into_iter().map(move |(span, state)| (id, span, state));
    Columns::of(&par_processes(view).flat_map_iter(states).collect::<Vec<_>>())
        .int("process_id", "Joins `processes`", |row| row.0)
        .span(|row| row.1)
        .text("state", "compute, ready, io, child, wait or unknown: the first that any thread is in", |row| {
            row.2.name()
        })
        .finish()
}

fn has_time(times: &StateTimes) -> bool {
    times.iter().any(|&time| time > 0)
}

pub fn process_times(view: &View) -> Result<Described> {
    let model = view.model;
    let row = |id: ProcessId| {
        let mut times = StateTimes::default();
        view.process_states(id).into_iter().for_each(|(span, state)| times[state as usize] += span.length());
        let threads = model.processes[id].threads.iter().filter(|&&thread| view.scope.threads[thread]);
        (id, times, threads.map(|&thread| model.timelines[thread].running_time(view.scope.window)).sum::<i64>())
    };
    Columns::of(&par_processes(view).map(row).filter(|row| has_time(&row.1)).collect::<Vec<_>>())
        .process(model, |row| Some(row.0))
        .state_times(|row| row.1)
        .int("cpu_ns", "CPU time summed over its threads", |row| row.2)
        .finish()
}

pub fn thread_times(view: &View) -> Result<Described> {
    let rows = view.par_threads().map(|thread| (thread, view.thread_times(thread)));
    Columns::of(&rows.filter(|row| has_time(&row.1)).collect::<Vec<_>>())
        .thread(view.model, |row| Some(row.0))
        .state_times(|row| row.1)
        .int("cpu_ns", "The same as `compute_ns`", |row| row.1[State::Compute as usize])
        .finish()
}

pub fn busy_levels(view: &View) -> Result<Described> {
    Columns::of(&view.busy_levels().into_iter().enumerate().filter(|(_, time)| *time > 0).collect::<Vec<_>>())
        .int("busy_cpus", "How many CPUs were running selected threads", |row| row.0)
        .int("wall_ns", "For how long", |row| row.1)
        .finish()
}

pub fn core_use(view: &View) -> Result<Described> {
    Columns::of(&view.core_use()?)
        .span(|row| row.step)
        .maybe_text("tool", "The file name of the processes; null in an idle step", |row| {
            Some(&view.model.tools[row.tool?])
        })
        .int("running_ns", "Their threads' time on a CPU in this step", |row| row.running)
        .int("ready_ns", "Their threads' time waiting for a CPU", |row| row.ready)
        .finish()
}

pub fn tool_shares(view: &View) -> Result<Described> {
    let shares = view.tool_shares().into_iter().enumerate();
    Columns::of(&shares.filter(|(_, share)| share.weighted >= 0.5).collect::<Vec<_>>())
        .text("tool", "The file name of the processes", |(tool, _)| &view.model.tools[ToolId::new(*tool)])
        .int("weighted_ns", "Its share of each instant, among the processes computing or in I/O", |(_, share)| {
            share.weighted.round() as i64
        })
        .int("alone_ns", "The time that it was the only such tool", |(_, share)| share.alone)
        .finish()
}
