//! Why a thread waited, from everything but stacks, so that the answer never depends on symbols.

mod child;
mod collector;
mod io;

use std::num::NonZeroU8;

use rayon::prelude::*;

use super::{Evidence, WaitKind};
use crate::error::Result;
use crate::events::families::disk::DiskOperation;
use crate::events::families::file::FileOperation;
use crate::model::{Model, PathId, Pauses, Span, Spell, ThreadId};
use child::Children;
use io::{IoEvents, ThreadIo};

#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub kind: WaitKind,
    pub evidence: Evidence,
    /// What was done to `path`.
    pub operation: Option<Operation>,
    pub path: Option<PathId>,
    /// The last thread of the child whose exit ended the wait, in a trace with no wake-ups.
    pub exited: Option<ThreadId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operation {
    Fault,
    Disk(DiskOperation),
    File(FileOperation),
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fault => "fault",
            Self::Disk(operation) => operation.name(),
            Self::File(operation) => operation.name(),
        }
    }
}

impl Cause {
    fn new(kind: WaitKind, evidence: Evidence) -> Self {
        Self { kind, evidence, operation: None, path: None, exited: None }
    }

    fn on(self, operation: Operation, path: Option<PathId>) -> Self {
        Self { operation: Some(operation), path, ..self }
    }
}

/// All that most causes hold.
#[derive(Clone, Copy)]
struct Brief {
    kind: WaitKind,
    evidence: Evidence,
    /// If it says more, its number among those of its group that do.
    details: Option<NonZeroU8>,
}

/// Few enough for a byte to number them.
const INTERVALS_IN_A_GROUP: usize = 128;

struct ThreadCauses {
    /// For each interval. Only a wait's means anything.
    briefs: Vec<Brief>,
    /// The causes that say more, in order.
    detailed: Vec<Cause>,
    /// For each group of intervals up to the last with such a cause, how many came before the group.
    detailed_before: Vec<usize>,
}

impl ThreadCauses {
    fn new(intervals: usize) -> Self {
        let no_wait = Brief { kind: WaitKind::Other, evidence: Evidence::Unrecorded, details: None };
        Self { briefs: vec![no_wait; intervals], detailed: Vec::new(), detailed_before: Vec::new() }
    }

    /// Waits must come in order.
    #[inline(always)]
    fn add(&mut self, index: usize, cause: Cause) {
        let mut details = None;
        if cause.operation.is_some() || cause.exited.is_some() {
            let group = index / INTERVALS_IN_A_GROUP;
            self.detailed_before.resize(group + 1, self.detailed.len());
            self.detailed.push(cause);
            details = NonZeroU8::new((self.detailed.len() - self.detailed_before[group]) as u8);
        }
        self.briefs[index] = Brief { kind: cause.kind, evidence: cause.evidence, details };
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Cause {
        let Brief { kind, evidence, details } = self.briefs[index];
        let details = details.and_then(|number| {
            self.detailed.get(self.detailed_before.get(index / INTERVALS_IN_A_GROUP)? + usize::from(number.get()) - 1)
        });
        // The kind comes from the brief, so that a caller who wants only that reads nothing else.
        details.map_or(Cause::new(kind, evidence), |cause| Cause { kind, evidence, ..*cause })
    }
}

/// For each thread, the cause of each of its waits.
pub struct Causes(Vec<ThreadCauses>);

impl Causes {
    pub fn find(model: &Model) -> Result<Self> {
        let (events, children) = (IoEvents::new(model)?, Children::new(model)?);
        let (pauses, timelines) = (Pauses::of(model)?, model.timelines()?);
        let of_thread = |thread: ThreadId| {
            let timeline = &timelines[thread];
            let mut io = events.of(thread, timeline);
            let pauses = pauses.of_process(model.threads[thread].process);
            let mut causes = ThreadCauses::new(timeline.intervals.len());
            for wait in timeline.waits() {
                causes.add(wait.index, cause(&mut io, &children, pauses, thread, wait));
            }
            causes
        };
        Ok(Self(model.par_threads().map(of_thread).collect()))
    }

    #[inline(always)]
    pub fn of(&self, thread: ThreadId, wait: Spell) -> Cause {
        self.0[thread].get(wait.index)
    }
}

#[inline(always)]
fn cause(io: &mut ThreadIo, children: &Children, pauses: &[Span], thread: ThreadId, wait: Spell) -> Cause {
    let by_reason = match wait.wait_reason {
        Some(reason) => Cause::new(WaitKind::of_reason(reason), Evidence::WaitReason),
        None => Cause::new(WaitKind::Other, Evidence::Unrecorded),
    };
    if let Some(cause) = io.hard_fault(wait).or_else(|| io.disk_request(wait, by_reason.kind)) {
        return cause;
    }
    match io.file_operation(wait, by_reason.kind) {
        Some(cause) if cause.kind == WaitKind::File => cause,
        by_handle => (children.awaited(thread, wait, by_reason.kind).or(by_handle))
            .or_else(|| collector::paused(wait.span.overlapping(pauses), wait, by_reason.kind))
            .unwrap_or(by_reason),
    }
}
