//! Waits that a thread's own hard faults, disk requests and file operations explain.

use rayon::prelude::*;

use super::{Cause, Operation};
use crate::analysis::{Evidence, WaitKind};
use crate::error::Result;
use crate::events::families::disk::{self, DiskOperation};
use crate::events::families::file::{self, FileOperation};
use crate::events::families::hard_fault;
use crate::events::{Source, WaitReason};
use crate::model::paths::Target;
use crate::model::{Events, MS, Model, Spell, StoredEvent, ThreadId, ThreadState, Timeline, US};

/// A completion and the wake-up that it causes are this close, in either order.
const COMPLETION_SLACK: i64 = 200 * US;
/// Without a wake-up, a wait also holds the time until the thread got a CPU.
const DISPATCH_SLACK: i64 = 2 * MS;
/// A family is listed in parts at the same time, and each part needs a list for every thread.
const MOST_PARTS: usize = 4;

/// One family's events, listed for each thread in the family's order.
struct ByThread<'a> {
    events: &'a Events,
    /// For each part of the family, the rows of each thread.
    parts: Vec<Vec<Vec<u32>>>,
}

impl<'a> ByThread<'a> {
    fn new(model: &'a Model, source: Source) -> Result<Self> {
        let events = model.events.of(source)?;
        let rows_in_a_part = events.len().div_ceil(rayon::current_num_threads().min(MOST_PARTS)).max(1);
        let part = |first: usize| {
            let mut rows = vec![Vec::new(); model.threads.len()];
            for row in first..events.len().min(first + rows_in_a_part) {
                if let Some(thread) = events.get(row).thread() {
                    rows[thread].push(row as u32);
                }
            }
            rows
        };
        Ok(Self { events, parts: (0..events.len()).into_par_iter().step_by(rows_in_a_part).map(part).collect() })
    }

    fn rows_of(&self, thread: ThreadId) -> impl Iterator<Item = u32> {
        self.parts.iter().flat_map(move |rows| &rows[thread]).copied()
    }

    fn by_end(&self, thread: ThreadId) -> ByEnd<'a> {
        ByEnd { events: self.events, rows: self.rows_of(thread).collect(), passed: 0 }
    }
}

/// One thread's events in the order of their ends. Its waits come in time order, so none need be searched for.
struct ByEnd<'a> {
    events: &'a Events,
    rows: Vec<u32>,
    /// How many ended before the time that was last asked about.
    passed: usize,
}

impl<'a> ByEnd<'a> {
    /// The first that ends at `time` or later. It must be no earlier than in the last call.
    #[inline(always)]
    fn go_to(&mut self, time: i64) -> Option<StoredEvent<'a>> {
        loop {
            let event = self.events.get(*self.rows.get(self.passed)? as usize);
            if event.span().end >= time {
                return Some(event);
            }
            self.passed += 1;
        }
    }

    /// From that one on, those that have ended by `time`.
    #[inline(always)]
    fn ended_by(&self, time: i64) -> impl Iterator<Item = StoredEvent<'a>> {
        let later = self.rows[self.passed..].iter().map(|&row| self.events.get(row as usize));
        later.take_while(move |event| event.span().end <= time)
    }
}

pub(super) struct IoEvents<'a> {
    model: &'a Model,
    disk: ByThread<'a>,
    hard_faults: ByThread<'a>,
    files: ByThread<'a>,
}

fn operation(call: StoredEvent) -> FileOperation {
    call.choice(file::OPERATION, &FileOperation::ALL)
}

impl<'a> IoEvents<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        Ok(Self {
            model,
            disk: ByThread::new(model, Source::Disk)?,
            hard_faults: ByThread::new(model, Source::HardFaults)?,
            files: ByThread::new(model, Source::Files)?,
        })
    }

    pub fn of(&self, thread: ThreadId, timeline: &'a Timeline) -> ThreadIo<'a> {
        use FileOperation::{Control, List, Read, Watch, Write};
        let (calls, mut may_pend, mut blocking) = (self.files.events, Vec::new(), Vec::new());
        for row in self.files.rows_of(thread) {
            match operation(calls.get(row as usize)) {
                Watch => {}
                Read | Write | Control | List => may_pend.push(row),
                _ => blocking.push(row),
            }
        }
        may_pend.sort_by_key(|&row| calls.get(row as usize).span().end);
        blocking.reverse();
        ThreadIo {
            model: self.model,
            timeline,
            disk: self.disk.by_end(thread),
            hard_faults: self.hard_faults.by_end(thread),
            may_pend: ByEnd { events: calls, rows: may_pend, passed: 0 },
            calls,
            blocking_to_come: blocking,
            blocking: Vec::new(),
        }
    }
}

/// One thread's events. Its waits must be asked about in time order.
pub(super) struct ThreadIo<'a> {
    model: &'a Model,
    timeline: &'a Timeline,
    disk: ByEnd<'a>,
    hard_faults: ByEnd<'a>,
    /// File operations that can be left pending, in any number, while the thread does other things.
    may_pend: ByEnd<'a>,
    calls: &'a Events,
    /// The other file operations: the rows of those yet to begin, the next one last, and those that have begun.
    blocking_to_come: Vec<u32>,
    blocking: Vec<StoredEvent<'a>>,
}

impl<'a> ThreadIo<'a> {
    #[inline(always)]
    pub fn hard_fault(&mut self, wait: Spell) -> Option<Cause> {
        let fault = self.hard_faults.go_to(wait.span.start + 1)?;
        // A thread that is in a fault makes no call of its own.
        let is_chosen = |reason| {
            reason == WaitReason::USER_REQUEST
                || matches!(
                    WaitKind::of_reason(reason),
                    WaitKind::Sleep | WaitKind::Ui | WaitKind::Rpc | WaitKind::Idle
                )
        };
        let is_blocked =
            2 * fault.span().overlap(wait.span) >= wait.span.length() && !wait.wait_reason.is_some_and(is_chosen);
        let path = fault.path(hard_fault::PATH);
        is_blocked.then(|| Cause::new(WaitKind::Paging, Evidence::HardFault).on(Operation::Fault, path))
    }

    /// A request that merely completes in the course of some other wait is not its cause.
    #[inline(always)]
    pub fn disk_request(&mut self, wait: Spell, by_reason: WaitKind) -> Option<Cause> {
        let kind = match by_reason {
            WaitKind::Sleep | WaitKind::Lock | WaitKind::Ui | WaitKind::Rpc => return None,
            WaitKind::Paging => WaitKind::Paging,
            _ => WaitKind::Disk,
        };
        self.disk.go_to(wait.span.start)?;
        let slack = if self.model.has(Source::Wakeups) { COMPLETION_SLACK } else { DISPATCH_SLACK };
        let is_cause = |request: &StoredEvent| {
            let (lag, overlap) = (wait.span.end - request.span().end, request.span().overlap(wait.span));
            overlap > 0 && (0..=slack).contains(&lag) || 10 * overlap >= 8 * wait.span.length()
        };
        let request = self.disk.ended_by(wait.span.end + COMPLETION_SLACK).filter(is_cause).last()?;
        let operation = request.choice(disk::OPERATION, &DiskOperation::ALL);
        let path = request.path(disk::PATH).filter(|_| operation != DiskOperation::Flush);
        Some(Cause::new(kind, Evidence::DiskRequest).on(Operation::Disk(operation), path))
    }

    #[inline(always)]
    pub fn file_operation(&mut self, wait: Spell, by_reason: WaitKind) -> Option<Cause> {
        if by_reason == WaitKind::Idle {
            return None;
        }
        let calls = [self.enclosing_call(wait), self.completed_call(wait)];
        let call = calls.into_iter().flatten().max_by_key(|call| call.span().start)?;
        let path = call.path(file::PATH)?;
        let kind = match self.model.events.target(path) {
            Target::File => WaitKind::File,
            Target::Pipe => WaitKind::Pipe,
            Target::Socket => WaitKind::Network,
            Target::OtherDevice => return None,
        };
        Some(Cause::new(kind, Evidence::FileOperation).on(Operation::File(operation(call)), Some(path)))
    }

    /// The innermost operation that the thread was in all through the wait.
    #[inline(always)]
    fn enclosing_call(&mut self, wait: Spell) -> Option<StoredEvent<'a>> {
        let call = |row: u32| self.calls.get(row as usize);
        while let Some(row) = self.blocking_to_come.pop_if(|row| call(*row).span().start <= wait.span.start) {
            self.blocking.push(call(row));
        }
        while self.blocking.pop_if(|call| call.span().end < earliest_completion(wait)).is_some() {}
        self.blocking.last().copied()
    }

    /// An operation that may have been left pending counts only if its end came with the wait's.
    #[inline(always)]
    fn completed_call(&mut self, wait: Spell) -> Option<StoredEvent<'a>> {
        self.may_pend.go_to(earliest_completion(wait))?;
        let is_awake = |spell: &Spell| matches!(spell.state, ThreadState::Ready | ThreadState::Running);
        let following = self.timeline.starting_at(wait.index + 1).take_while(is_awake);
        let next_block = following.last().map_or(wait.span.end, |spell| spell.span.end);
        let is_cause = |call: &StoredEvent| match wait.wait_reason {
            _ if call.span().start > wait.span.start => false,
            Some(reason) if reason == WaitReason::DELAY_EXECUTION || reason.is_lock_or_condition() => false,
            // The program chose this wait, and an operation that ends later in its run only happened to.
            Some(WaitReason::USER_REQUEST) => {
                let next_run = self.timeline.get(wait.index + 1).filter(|spell| spell.state == ThreadState::Ready);
                call.span().end <= next_run.map_or(wait.span.end, |ready| ready.span.end) + COMPLETION_SLACK
            }
            _ => true,
        };
        self.may_pend.ended_by(next_block).filter(is_cause).max_by_key(|call| call.span().start)
    }
}

/// The earliest time at which an operation can end and still count as having lasted through the wait.
fn earliest_completion(wait: Spell) -> i64 {
    (wait.span.start + 1).max(wait.span.end - COMPLETION_SLACK)
}
