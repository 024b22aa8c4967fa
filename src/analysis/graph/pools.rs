//! Threads that are alike, and programs that work for another.

use rustc_hash::FxHashMap;

use super::IsMember;
use crate::events::WaitReason;
use crate::model::{Location, Model, ProcessId, Span, ThreadId, ThreadState, Timelines, ToolId};

/// Threads of one tool that begin in the same function and have the same name but for its digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pool {
    tool: ToolId,
    /// Processes that come and go, such as compilers, are alike. Those that were there before are each their own.
    process: Option<ProcessId>,
    is_main: bool,
    start: Option<Location>,
    name: u64,
}

impl Pool {
    pub fn of(model: &Model, id: ThreadId) -> Self {
        let (thread, process) = (&model.threads[id], model.process_of(id));
        Self {
            tool: process.tool,
            process: Some(thread.process).filter(|_| !process.started),
            // Without its start, which thread of a process came first is a guess.
            is_main: process.started && model.is_main_thread(id),
            start: thread.start_location,
            name: model.name_key(id),
        }
    }

    /// The threads of the same process that are like this one, and itself.
    pub fn fellows(model: &Model, id: ThreadId) -> Vec<ThreadId> {
        let pool = Self::of(model, id);
        model.process_of(id).threads.iter().copied().filter(|&other| Self::of(model, other) == pool).collect()
    }
}

/// The processes outside a program that mostly worked on what it asked of them, as a compile server and the compilers
/// that it starts do. Each comes with its CPU time in `span`.
pub fn servers(
    model: &Model,
    timelines: &Timelines,
    threads: &[ThreadId],
    is_member: IsMember,
    span: Span,
) -> Vec<(ProcessId, i64)> {
    let is_outsider = |waker: &ThreadId| !is_member(model.threads[*waker].process);
    let is_for_work = |reason| matches!(reason, None | Some(WaitReason::WR_QUEUE | WaitReason::WR_USER_REQUEST));
    let mut waited: FxHashMap<ProcessId, i64> = FxHashMap::default();
    for timeline in threads.iter().map(|&thread| &timelines[thread]) {
        if timeline.intervals.distinct().iter().any(|interval| interval.waker.as_ref().is_some_and(is_outsider)) {
            for wait in
                timeline.within(span).filter(|it| it.state == ThreadState::Waiting && !is_for_work(it.wait_reason))
            {
                if let Some(waker) = wait.waker.filter(is_outsider) {
                    *waited.entry(model.threads[waker].process).or_default() += wait.span.overlap(span);
                }
            }
        }
    }
    let mut found = Vec::new();
    for (server, waited) in waited {
        let intervals = model.processes[server].threads.iter().flat_map(|&id| timelines[id].intervals.distinct());
        let was_asked = intervals.filter_map(|interval| interval.waker).any(|waker| !is_outsider(&waker));
        let helpers = model.family.tree(server).iter().filter(|&&id| id == server || model.processes[id].started);
        let cpu = |&id: &ProcessId| {
            (id, model.processes[id].threads.iter().map(|&thread| timelines[thread].running_time(span)).sum::<i64>())
        };
        let times: Vec<_> = helpers.filter(|&&id| was_asked && !is_member(id)).map(cpu).collect();
        if 2 * waited >= times.iter().map(|(_, time)| time).sum() {
            found.extend(times);
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}
