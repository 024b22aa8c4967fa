//! Tables of what threads and processes were doing, and how many CPUs they used.

use rayon::prelude::*;

use super::common::nonempty;
use super::{Columns, Described, Pieces};
use crate::analysis::{State, StateTimes, Waits, parallelism, states};
use crate::decode::Needs;
use crate::error::Result;
use crate::model::{Model, ProcessId, Span, Spell, ThreadId, ThreadState, ToolId, Wakeup};
use crate::session::Question;

impl<'r, R> Columns<'r, R> {
    /// What [`Columns::thread`] has beyond [`Columns::thread_ids`].
    pub(super) fn thread_names(self, model: &Model, id: impl Fn(&'r R) -> ThreadId) -> Self {
        let thread = |row| &model.threads[id(row)];
        self.repeated_text("process", "The process's file name", |row| model.process_name(thread(row).process))
            .int("pid", "Windows' id of the process", |row| model.processes[thread(row).process].pid)
            .repeated_text("thread", "The name that the program gave the thread", |row| nonempty(&thread(row).name))
            .int("tid", "Windows' id of the thread", |row| thread(row).tid)
    }
}

pub fn thread_states<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let waits = question.waits()?;
    let scope = waits.scope;
    let spells = scope.thread_ids().flat_map(move |thread| {
        let spells = scope.spells(thread, &waits.schedule.timelines[thread]);
        spells
            .filter(|(spell, _)| scope.keeps_stack(spell.stack))
            .map(move |(spell, span)| (thread, Spell { span, ..spell }))
    });
    Ok(Pieces::new(spells, move |spells| describe_spells(waits, spells)))
}

/// Each spell's span is its selected part.
fn describe_spells<'a>(waits: Waits<'a>, spells: &[(ThreadId, Spell<'a>)]) -> Result<Described> {
    let (model, names, sites) = (waits.schedule.model, waits.names, waits.sites);
    let judged = |&(thread, spell): &(ThreadId, Spell<'a>)| {
        (thread, spell, (spell.state == ThreadState::Waiting).then(|| waits.judge(thread, spell)))
    };
    let rows: Vec<_> = spells.iter().map(judged).collect();
    let is_known = |state| state != ThreadState::Unknown;
    Columns::of(&rows)
        .thread_ids(model, |(thread, ..)| *thread)
        .span(|(_, spell, _)| spell.span)
        .repeated_text("state", "running, ready, waiting or unknown", |(_, spell, _)| spell.state.name())
        .repeated_text("kind", "What a wait was for", |(.., wait)| Some(wait.as_ref()?.cause.kind.name()))
        .repeated_text("evidence", "What decided the kind", |(.., wait)| Some(wait.as_ref()?.cause.evidence.name()))
        .repeated_text("path", "The file that it waited on", |(.., wait)| model.events.path(wait.as_ref()?.cause.path))
        .repeated_text("site", "The innermost function of the user's own code", |(_, spell, _)| {
            Some(names.function_name(sites.of(spell.stack).shown?.function))
        })
        .repeated_text("blocked_in", "The function that that called, or its system call", |(_, spell, _)| {
            waits.blocked_in(spell.stack)
        })
        .int("waker_thread_id", "The thread that ended the wait; null for a timer or device", |(_, spell, _)| {
            spell.waker
        })
        .int("wait_reason", "The kernel's KWAIT_REASON", |(_, spell, _)| spell.wait_reason.map(|reason| reason.0))
        .int("cpu", "The CPU that it ran on, or got next", |(_, spell, _)| {
            Some(spell.cpu).filter(|_| is_known(spell.state))
        })
        .int("priority", "Its priority there", |(_, spell, _)| Some(spell.priority).filter(|_| is_known(spell.state)))
        .int("stack_id", "Joins `stacks`: where it was when it next ran", |(_, spell, _)| spell.stack)
        .maybe_text("wait_reason_name", "The wait reason in the kernel's words", |(_, spell, _)| {
            Some(spell.wait_reason?.text())
        })
        .repeated_text("system_call", "The call in which it blocked, known without symbols", |(_, spell, _)| {
            waits.system_call(spell.stack)
        })
        .repeated_text("purpose", "Of a wait: held, for work, or in doubt", |(.., wait)| {
            Some(wait.as_ref()?.purpose.name())
        })
        .thread_names(model, |(thread, ..)| *thread)
        .finish()
}

pub fn wakeups<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let (model, scope) = (question.model, &*question.scope);
    model.code(Needs::WAIT_STACKS)?;
    let timelines = model.timelines()?;
    let of_thread =
        |thread: ThreadId| timelines[thread].wakeups.starting_at(0).map(move |(time, wakeup)| (time, thread, wakeup));
    let mut wakeups: Vec<_> =
        scope.thread_ids().flat_map(of_thread).filter(|&(time, thread, _)| scope.holds(thread, time)).collect();
    wakeups.par_sort_by_key(|(time, ..)| *time);
    Ok(Pieces::new(wakeups.into_iter(), move |rows: &[(i64, ThreadId, &Wakeup)]| {
        Columns::of(rows)
            .int("time_ns", "When the thread was woken", |(time, ..)| *time)
            .thread_ids(model, |(_, thread, _)| *thread)
            .int("waker_thread_id", "The thread that woke it; null for a timer or device", |(.., wakeup)| wakeup.waker)
            .int(
                "waker_stack_id",
                "Joins `stacks`: where that thread was, if its process is selected",
                |(.., wakeup)| scope.stack_of_waker(model, wakeup),
            )
            .int("driver_module_id", "Joins `modules`: the driver that did the waking", |(.., wakeup)| wakeup.driver)
            .finish()
    }))
}

pub fn process_states<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let (schedule, scope) = (question.facts.schedule()?, &*question.scope);
    let states = move |id| states::process_states(schedule, scope, id).map(move |(span, state)| (id, span, state));
    Ok(Pieces::new(scope.process_ids().flat_map(states), |rows: &[(ProcessId, Span, State)]| {
        Columns::of(rows)
            .int("process_id", "Joins `processes`", |(id, ..)| *id)
            .span(|(_, span, _)| *span)
            .repeated_text(
                "state",
                "compute, ready, io, child, wait or unknown: the first that any thread is in",
                |(.., state)| state.name(),
            )
            .finish()
    }))
}

fn has_time(times: &StateTimes) -> bool {
    times.iter().any(|&time| time > 0)
}

pub fn process_times(question: &Question) -> Result<Described> {
    let (model, schedule, scope) = (question.model, question.facts.schedule()?, &*question.scope);
    let row = |id: ProcessId| {
        let mut times = StateTimes::default();
        for (span, state) in states::process_states(schedule, scope, id) {
            times[state as usize] += span.length();
        }
        let threads = model.processes[id].threads.iter().filter(|&&thread| scope.threads[thread]);
        (id, times, threads.map(|&thread| scope.running_time(thread, &schedule.timelines[thread])).sum::<i64>())
    };
    Columns::of(&scope.par_processes().map(row).filter(|(_, times, _)| has_time(times)).collect::<Vec<_>>())
        .process(model, |(id, ..)| Some(*id))
        .state_times(|(_, times, _)| *times)
        .int("cpu_ns", "CPU time summed over its threads", |(.., cpu)| *cpu)
        .finish()
}

pub fn thread_times(question: &Question) -> Result<Described> {
    let (schedule, scope) = (question.facts.schedule()?, &*question.scope);
    let rows = scope.par_threads().map(|thread| (thread, states::thread_times(schedule, scope, thread)));
    Columns::of(&rows.filter(|(_, times)| has_time(times)).collect::<Vec<_>>())
        .thread(question.model, |(thread, _)| Some(*thread))
        .state_times(|(_, times)| *times)
        .int("cpu_ns", "The same as `compute_ns`", |(_, times)| times[State::Compute as usize])
        .finish()
}

pub fn busy_levels(question: &Question) -> Result<Described> {
    let levels = parallelism::busy_levels(question.model, &question.scope)?;
    Columns::of(&levels.into_iter().enumerate().filter(|(_, time)| *time > 0).collect::<Vec<_>>())
        .int("busy_cpus", "How many CPUs were running selected threads", |(cpus, _)| *cpus)
        .int("wall_ns", "For how long", |(_, time)| *time)
        .finish()
}

pub fn core_use(question: &Question) -> Result<Described> {
    Columns::of(&parallelism::core_use(question.model, &question.scope, question.params.step)?)
        .span(|row| row.step)
        .maybe_text("tool", "The file name of the processes; null in an idle step", |row| {
            Some(&question.model.tools[row.tool?])
        })
        .int("running_ns", "Their threads' time on a CPU in this step", |row| row.running)
        .int("ready_ns", "Their threads' time waiting for a CPU", |row| row.ready)
        .finish()
}

pub fn tool_shares(question: &Question) -> Result<Described> {
    let shares = parallelism::tool_shares(question.facts.schedule()?, &question.scope).into_iter().enumerate();
    Columns::of(&shares.filter(|(_, share)| share.weighted >= 0.5).collect::<Vec<_>>())
        .text("tool", "The file name of the processes", |(tool, _)| &question.model.tools[ToolId::new(*tool)])
        .int("weighted_ns", "Its share of each instant, among the processes computing or in I/O", |(_, share)| {
            share.weighted.round() as i64
        })
        .int("alone_ns", "The time that it was the only such tool", |(_, share)| share.alone)
        .finish()
}
