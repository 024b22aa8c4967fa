//! One kind of root and its culprit, in one subject's time.

use super::{Check, Stop};
use crate::analysis::graph::Via;
use crate::model::{ImageId, ProcessId, Span, StackId, ThreadId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Party {
    Thread(ThreadId),
    Driver(ImageId),
    Machine,
}

pub struct Finding {
    pub check: &'static Check,
    pub is_problem: bool,
    /// Its part of the subject's time.
    pub time: i64,
    /// What removing it would save. For a fact that was not replayed, its time.
    pub cost: i64,
    pub count: usize,
    pub worst: Span,
    /// When it was the root, in order.
    pub spans: Vec<Span>,
    /// The program or driver with the most time. `None` for the whole machine.
    pub culprit: Option<String>,
    /// Where one has nearly all of that.
    pub culprit_process: Option<ProcessId>,
    pub culprit_thread: Option<ThreadId>,
    /// For each way of being tied to the root, its part of the time.
    pub vias: [i64; Via::ALL.len()],
    /// With its source line, if that is known.
    pub place: Option<String>,
    /// Each function, module or file with its time, the longest first.
    pub places: Vec<(String, i64)>,
    /// The heaviest at `place`, or else the root's at the end of `trail`.
    pub stack: Option<StackId>,
    /// From the victim to the root, at one moment of the worst instance.
    pub trail: Vec<Stop>,
    pub is_inferred: bool,
    pub evidence: String,
    pub advice: String,
    /// What follows the trace's name in a command that shows the detail.
    pub next: String,
}

impl Finding {
    /// The way that has at least half of its time.
    pub fn via(&self) -> Option<Via> {
        Via::ALL.into_iter().zip(self.vias).find(|&(_, time)| 2 * time >= self.time).map(|(via, _)| via)
    }
}
