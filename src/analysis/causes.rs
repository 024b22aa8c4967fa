//! Why a thread waited, from everything but its stack, so that the answer never depends on symbols.

use super::{Evidence, State, WaitKind};
use crate::decode::Source;
use crate::events::disk::DiskOperation;
use crate::events::file::FileOperation;
use crate::model::paths::Target;
use crate::model::{MS, Model, PathId, ProcessId, Span, Spell, ThreadId, ThreadState, US};

/// A completion and the wake-up that it causes are this close, in either order.
const COMPLETION_SLACK: i64 = 200 * US;
/// From a child's last moment to its parent getting a CPU.
const EXIT_SLACK: i64 = 2 * MS;
/// A thread that only passes a child's wake-up on needs no more CPU time than this.
const RELAY_TIME: i64 = 2 * MS;
const MAX_RELAYS: usize = 4;
/// How far back among a thread's requests to look for one still open. Overlapped I/O rarely keeps more.
const OPEN_REQUESTS: usize = 16;
/// Bounds each search of a thread's intervals or of the processes that end together.
const SEARCH_LIMIT: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub kind: WaitKind,
    pub evidence: Evidence,
    /// What was done to `path`.
    pub operation: Option<&'static str>,
    pub path: Option<PathId>,
    /// The last thread of the child whose exit ended the wait, in a trace with no wake-ups.
    pub exited: Option<ThreadId>,
}

impl Cause {
    fn new(kind: WaitKind, evidence: Evidence) -> Self {
        Self { kind, evidence, operation: None, path: None, exited: None }
    }

    fn on(self, operation: &'static str, path: Option<PathId>) -> Self {
        Self { operation: Some(operation), path, ..self }
    }
}

/// Indexes into the model's lists of I/O, which keep those lists' order.
#[derive(Clone, Default)]
struct ThreadIo {
    disk: Vec<u32>,
    hard_faults: Vec<u32>,
    files: Vec<u32>,
}

pub struct Causes<'a> {
    model: &'a Model,
    io: Vec<ThreadIo>,
    /// By the end of their lives. Empty if wake-ups were recorded, since those tell better.
    exits: Vec<ProcessId>,
}

impl<'a> Causes<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut io = vec![ThreadIo::default(); model.threads.len()];
        for (index, request) in (0..).zip(&model.io.disk) {
            request.thread.into_iter().for_each(|thread| io[thread].disk.push(index));
        }
        (0..).zip(&model.io.hard_faults).for_each(|(index, fault)| io[fault.thread].hard_faults.push(index));
        (0..).zip(&model.io.files).for_each(|(index, call)| io[call.thread].files.push(index));
        let needs_exit = |&id: &ProcessId| !model.has(Source::Wakeups) && model.processes[id].exited_at.is_some();
        let mut exits: Vec<ProcessId> = model.process_ids().filter(needs_exit).collect();
        exits.sort_by_key(|&id| model.processes[id].life.end);
        Self { model, io, exits }
    }

    #[inline]
    pub fn state(&self, thread: ThreadId, spell: Spell) -> State {
        State::of(spell.state, || self.of(thread, spell).kind)
    }

    pub fn of(&self, thread: ThreadId, wait: Spell) -> Cause {
        let by_reason = match wait.wait_reason {
            Some(reason) => Cause::new(WaitKind::of_reason(reason), Evidence::WaitReason),
            None => Cause::new(WaitKind::Other, Evidence::Unrecorded),
        };
        if let Some(cause) = self.hard_fault(thread, wait).or_else(|| self.disk(thread, wait, by_reason.kind)) {
            return cause;
        }
        match self.file_operation(thread, wait).filter(|_| by_reason.kind != WaitKind::Idle) {
            Some(cause) if cause.kind == WaitKind::File => cause,
            by_handle => self.child(thread, wait, by_reason.kind).or(by_handle).unwrap_or(by_reason),
        }
    }

    fn hard_fault(&self, thread: ThreadId, wait: Spell) -> Option<Cause> {
        let (all, own) = (&self.model.io.hard_faults, &self.io[thread].hard_faults);
        let fault =
            all[*own.get(own.partition_point(|&index| all[index as usize].span.end <= wait.span.start))? as usize];
        let is_blocked = fault.span.start < wait.span.end && 2 * fault.span.overlap(wait.span) >= wait.span.length();
        is_blocked.then(|| Cause::new(WaitKind::Paging, Evidence::HardFault).on("fault", fault.path))
    }

    /// A request that merely completes in the course of some other wait is not its cause.
    fn disk(&self, thread: ThreadId, wait: Spell, by_reason: WaitKind) -> Option<Cause> {
        let (all, own) = (&self.model.io.disk, &self.io[thread].disk);
        let completed =
            own.get(..own.partition_point(|&index| all[index as usize].span.end <= wait.span.end + COMPLETION_SLACK))?;
        let requests = completed.iter().rev().take(OPEN_REQUESTS).map(|&index| all[index as usize]);
        let mut requests = requests.filter(|request| request.span.clip(wait.span).is_some());
        let request = requests.find(|request| {
            let lag = wait.span.end - request.span.end;
            // Without a wake-up, the wait also holds the time until the thread got a CPU.
            (0..=COMPLETION_SLACK).contains(&lag)
                || 10 * request.span.overlap(wait.span) >= 8 * wait.span.length()
                || !self.model.has(Source::Wakeups) && (0..=EXIT_SLACK).contains(&lag)
        })?;
        let kind = match by_reason {
            WaitKind::Sleep | WaitKind::Lock | WaitKind::Ui | WaitKind::Rpc => return None,
            WaitKind::Paging => WaitKind::Paging,
            _ => WaitKind::Disk,
        };
        let path = request.path.filter(|_| request.operation != DiskOperation::Flush);
        Some(Cause::new(kind, Evidence::DiskRequest).on(request.operation.name(), path))
    }

    fn file_operation(&self, thread: ThreadId, wait: Spell) -> Option<Cause> {
        let (io, own) = (&self.model.io, &self.io[thread].files);
        let begun = own.get(..own.partition_point(|&index| io.files[index as usize].span.start <= wait.span.start))?;
        let mut calls = begun.iter().rev().take(OPEN_REQUESTS).map(|&index| &io.files[index as usize]);
        let call = calls.find(|call| {
            use FileOperation::*;
            let outlasts = call.span.end > wait.span.start && call.span.end >= wait.span.end - COMPLETION_SLACK;
            match call.operation {
                Watch => false,
                // These can be left pending while the thread does other things.
                Read | Write | Control | List => outlasts && call.span.end <= self.next_block(thread, wait),
                _ => outlasts,
            }
        })?;
        let kind = match io.target(call)? {
            Target::File => WaitKind::File,
            Target::Pipe => WaitKind::Pipe,
            Target::Socket => WaitKind::Network,
            Target::OtherDevice => return None,
        };
        Some(Cause::new(kind, Evidence::FileOperation).on(call.operation.name(), call.path))
    }

    /// The end of the run that follows `wait`, preemptions and all.
    fn next_block(&self, thread: ThreadId, wait: Spell) -> i64 {
        let following = self.model.timelines[thread].starting_at(wait.index + 1).take(SEARCH_LIMIT);
        let awake = following.take_while(|spell| matches!(spell.state, ThreadState::Ready | ThreadState::Running));
        awake.last().map_or(wait.span.end, |spell| spell.span.end)
    }

    fn child(&self, thread: ThreadId, wait: Spell, by_reason: WaitKind) -> Option<Cause> {
        let process = self.model.threads[thread].process;
        if self.model.family.tree(process).len() == 1 {
            return None;
        }
        if self.model.has(Source::Wakeups) {
            return self.is_woken_by_child(process, wait).then(|| Cause::new(WaitKind::Child, Evidence::Waker));
        }
        let processes = &self.model.processes;
        let earliest = wait.span.start.max(wait.span.end - EXIT_SLACK);
        let ending = self.exits.iter().skip(self.exits.partition_point(|&id| processes[id].life.end < earliest));
        let is_cause = |&&id: &&ProcessId| {
            self.model.family.descends_from(id, process)
                && processes[id].exited_at.is_some_and(|exit| exit <= wait.span.end)
                && wait.span.end < self.model.timelines[thread].end
        };
        let child = ending.take(SEARCH_LIMIT).rfind(is_cause).filter(|_| by_reason != WaitKind::Sleep)?;
        let exited = processes[*child].threads.iter().copied().max_by_key(|&id| self.model.threads[id].life.end);
        Some(Cause { exited, ..Cause::new(WaitKind::Child, Evidence::ChildExit) })
    }

    /// Directly, or through the process's own helper threads, as under Cygwin.
    fn is_woken_by_child(&self, process: ProcessId, wait: Spell) -> bool {
        let model = self.model;
        let mut relayed = wait;
        for relays in 0..=MAX_RELAYS {
            let Some(waker) = relayed.waker else { break };
            let from = model.threads[waker].process;
            if from != process {
                // A helper that waited since before the child existed was waiting for any work.
                let mut lineage =
                    std::iter::successors(Some(from), |&id| model.processes[id].parent).take(SEARCH_LIMIT);
                let existed = |id: ProcessId| {
                    model.processes[id].parent == Some(process) && model.processes[id].life.start <= wait.span.start
                };
                // A console's host is a child of its program, but a wait for it is one for the keyboard or screen.
                let is_console = model.process_name(from).eq_ignore_ascii_case("conhost.exe");
                return !is_console
                    && model.family.descends_from(from, process)
                    && (relays == 0 || lineage.any(existed));
            }
            match self.wait_just_before(waker, relayed.span.end).filter(|_| !model.is_main_thread(waker)) {
                Some(earlier) => relayed = earlier,
                None => break,
            }
        }
        false
    }

    /// The wait that `thread` came out of, if it has done next to nothing since.
    fn wait_just_before(&self, thread: ThreadId, time: i64) -> Option<Spell<'a>> {
        let timeline = &self.model.timelines[thread];
        let mut busy = 0;
        for spell in (0..=timeline.before(time)?.index).rev().take(SEARCH_LIMIT).map_while(|index| timeline.get(index))
        {
            match spell.state {
                ThreadState::Waiting => return Some(spell).filter(|_| busy <= RELAY_TIME),
                ThreadState::Running => busy += spell.span.overlap(Span::new(i64::MIN, time)),
                ThreadState::Ready => {}
                ThreadState::Unknown => break,
            }
        }
        None
    }
}
