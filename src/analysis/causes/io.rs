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

    fn of(&self, thread: ThreadId) -> impl Iterator<Item = StoredEvent<'a>> {
        self.parts.iter().flat_map(move |rows| &rows[thread]).map(|&row| self.events.get(row as usize))
    }
}

/// One thread's events in the order of their ends. Its waits come in time order, so none need be searched for.
struct ByEnd<'a> {
    events: Vec<StoredEvent<'a>>,
    /// How many ended before the time that was last asked about.
    passed: usize,
}

impl<'a> ByEnd<'a> {
    fn new(events: Vec<StoredEvent<'a>>) -> Self {
        Self { events, passed: 0 }
    }

    /// Those that end at `time` or later. It must be no earlier than in the last call.
    #[inline]
    fn from(&mut self, time: i64) -> &[StoredEvent<'a>] {
        while self.events.get(self.passed).is_some_and(|event| event.span().end < time) {
            self.passed += 1;
        }
        &self.events[self.passed..]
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
        let calls = self.files.of(thread).filter(|&call| operation(call) != Watch);
        let (mut may_pend, mut blocking): (Vec<_>, Vec<_>) =
            calls.partition(|&call| matches!(operation(call), Read | Write | Control | List));
        may_pend.sort_by_key(|call| call.span().end);
        blocking.reverse();
        ThreadIo {
            model: self.model,
            timeline,
            disk: ByEnd::new(self.disk.of(thread).collect()),
            hard_faults: ByEnd::new(self.hard_faults.of(thread).collect()),
            may_pend: ByEnd::new(may_pend),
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
    /// The other file operations: those yet to begin, the next one last, and those that have begun.
    blocking_to_come: Vec<StoredEvent<'a>>,
    blocking: Vec<StoredEvent<'a>>,
}

/// The first of `events`, up to those that end after `time`.
#[inline]
fn ended_by<'e, 'a>(events: &'e [StoredEvent<'a>], time: i64) -> &'e [StoredEvent<'a>] {
    &events[..events.iter().take_while(|event| event.span().end <= time).count()]
}

impl<'a> ThreadIo<'a> {
    #[inline(always)]
    pub fn hard_fault(&mut self, wait: Spell) -> Option<Cause> {
        let fault = self.hard_faults.from(wait.span.start + 1).first()?;
        let is_blocked = 2 * fault.span().overlap(wait.span) >= wait.span.length();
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
        let completed = ended_by(self.disk.from(wait.span.start), wait.span.end + COMPLETION_SLACK);
        let slack = if self.model.has(Source::Wakeups) { COMPLETION_SLACK } else { DISPATCH_SLACK };
        let request = completed.iter().rfind(|request| {
            let (lag, overlap) = (wait.span.end - request.span().end, request.span().overlap(wait.span));
            overlap > 0 && (0..=slack).contains(&lag) || 10 * overlap >= 8 * wait.span.length()
        })?;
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
        while let Some(call) = self.blocking_to_come.pop_if(|call| call.span().start <= wait.span.start) {
            self.blocking.push(call);
        }
        while self.blocking.pop_if(|call| call.span().end < earliest_completion(wait)).is_some() {}
        self.blocking.last().copied()
    }

    /// An operation that may have been left pending counts only if its end came with the wait's.
    #[inline(always)]
    fn completed_call(&mut self, wait: Spell) -> Option<StoredEvent<'a>> {
        let later = self.may_pend.from(earliest_completion(wait));
        if later.is_empty() {
            return None;
        }
        let is_awake = |spell: &Spell| matches!(spell.state, ThreadState::Ready | ThreadState::Running);
        let following = self.timeline.starting_at(wait.index + 1).take_while(is_awake);
        let next_block = following.last().map_or(wait.span.end, |spell| spell.span.end);
        let completed = ended_by(later, next_block);
        let is_cause = |call: &&StoredEvent| match wait.wait_reason {
            _ if call.span().start > wait.span.start => false,
            Some(reason) if reason == WaitReason::DELAY_EXECUTION || reason.is_lock_or_condition() => false,
            // The program chose this wait, and an operation that ends later in its run only happened to.
            Some(WaitReason::USER_REQUEST) => {
                let next_run = self.timeline.get(wait.index + 1).filter(|spell| spell.state == ThreadState::Ready);
                call.span().end <= next_run.map_or(wait.span.end, |ready| ready.span.end) + COMPLETION_SLACK
            }
            _ => true,
        };
        completed.iter().filter(is_cause).max_by_key(|call| call.span().start).copied()
    }
}

/// The earliest time at which an operation can end and still count as having lasted through the wait.
fn earliest_completion(wait: Spell) -> i64 {
    (wait.span.start + 1).max(wait.span.end - COMPLETION_SLACK)
}
