//! Why a thread waited, from everything but stacks, so that the answer never depends on symbols.

mod child;
mod collector;
mod io;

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
    has_details: bool,
}

struct ThreadCauses {
    /// For each interval. Only a wait's means anything.
    briefs: Vec<Brief>,
    /// The causes that say more, with the places of their waits, in order.
    detailed: Vec<(usize, Cause)>,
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
            let no_wait = Brief { kind: WaitKind::Other, evidence: Evidence::Unrecorded, has_details: false };
            let mut causes = ThreadCauses { briefs: vec![no_wait; timeline.intervals.len()], detailed: Vec::new() };
            for wait in timeline.waits() {
                let cause = cause(&mut io, &children, pauses, thread, wait);
                let has_details = cause.operation.is_some() || cause.exited.is_some();
                causes.briefs[wait.index] = Brief { kind: cause.kind, evidence: cause.evidence, has_details };
                if has_details {
                    causes.detailed.push((wait.index, cause));
                }
            }
            causes
        };
        Ok(Self(model.par_threads().map(of_thread).collect()))
    }

    #[inline]
    pub fn of(&self, thread: ThreadId, wait: Spell) -> Cause {
        let ThreadCauses { briefs, detailed } = &self.0[thread];
        let Brief { kind, evidence, has_details } = briefs[wait.index];
        let place = has_details.then(|| detailed.partition_point(|(index, _)| *index < wait.index));
        // The kind comes from the brief, so that a caller who wants only that pays for no search.
        let details = place.and_then(|place| detailed.get(place));
        details.map_or(Cause::new(kind, evidence), |(_, cause)| Cause { kind, evidence, ..*cause })
    }
}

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
