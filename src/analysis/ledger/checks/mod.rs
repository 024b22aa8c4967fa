//! A check reads pieces and names a kind. To add one, write its file and add it to the list.

mod antivirus;
pub mod compute;
mod confined;
mod debug_build;
mod disk;
mod driver;
mod gc;
mod gpu;
mod hang;
pub mod idle;
mod jit;
mod lock;
mod network;
mod paging;
mod pool;
mod preempted;
#[cfg(test)]
mod scene;
mod serial;
mod sleep;
mod spawn;
mod spin;
mod suspended;
pub mod unexplained;

use super::case::{Case, Reader};
use super::wording::Told;
use crate::analysis::what_if::Limit;
use crate::events::Source;

/// In no order that matters.
pub const CHECKS: &[&Check] = &[
    &compute::CHECK,
    &debug_build::CHECK,
    &serial::CHECK,
    &spawn::CHECK,
    &lock::CHECK,
    &hang::CHECK,
    &sleep::CHECK,
    &spin::CHECK,
    &disk::CHECK,
    &paging::CHECK,
    &network::CHECK,
    &gpu::CHECK,
    &preempted::CHECK,
    &confined::CHECK,
    &driver::CHECK,
    &antivirus::CHECK,
    &gc::CHECK,
    &jit::CHECK,
    &pool::CHECK,
    &suspended::CHECK,
    &idle::CHECK,
    &unexplained::CHECK,
];

pub struct Check {
    pub kind: &'static str,
    /// What the time went to, as in "500 ms more sleeping".
    pub title: &'static str,
    /// The trace must hold one source of each list, or the check cannot clear anybody.
    pub needs: &'static [&'static [Source]],
    pub layer: Layer,
    pub grouping: Grouping,
    pub matters_to: Audience,
    /// In a program's run, it is a problem from this share of the time on.
    pub least_share: f64,
    /// What it looks for, with any other thresholds.
    pub looks_for: fn() -> String,
    /// `None` where a subject cannot have it.
    pub(super) reader: for<'a> fn(&'a Case) -> Option<Reader<'a>>,
    pub(super) cost: Cost,
    /// What the culprit did, as a clause in the past tense.
    pub(super) evidence: fn(&Told) -> String,
    pub(super) advice: fn(&Told) -> String,
    /// Commands that show the detail, the best first.
    pub(super) next: &'static [Next],
}

/// Where two checks claim one instant, the one of the earlier layer is the cause and the other its symptom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Machine,
    /// A whole process stood still.
    Process,
    Scan,
    Driver,
    Scheduler,
    Lock,
    /// What kind of code ran.
    Code,
    /// What the root waited for.
    Wait,
    /// What the rest of the program was doing meanwhile.
    Company,
    /// Whatever is left.
    Rest,
}

/// Which of a check's claims make one finding.
#[derive(Clone, Copy)]
pub enum Grouping {
    Together,
    /// Those on the subject's own programs, and those on each other one.
    ByOutsider,
    ByProgram,
}

/// To whom it can be a problem. To all others it is a fact.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    Anyone,
    /// To work whose end somebody waits for.
    Awaited,
    /// To a window or a beat.
    Deadline,
    Nobody,
}

/// How to find what removing it would save. Where there is no replay, that is its time.
#[derive(Clone, Copy)]
pub enum Cost {
    ItsTime,
    ReplayWithoutIt,
    ReplayWithout(Limit),
    /// From its time.
    Own(fn(&Case, i64) -> Option<i64>),
}

pub struct Next {
    pub query: &'static str,
    pub about: About,
    pub needs: Source,
}

#[derive(Clone, Copy)]
pub enum About {
    Victim,
    /// All the threads of the victim's process.
    Process,
    Culprit,
    Machine,
}

const fn next(query: &'static str, about: About, needs: Source) -> Next {
    Next { query, about, needs }
}

const CULPRITS_CODE: Next = next("hotspots", About::Culprit, Source::Samples);
const CULPRITS_CALLERS: Next = next("hotspots --by own-function", About::Culprit, Source::Stacks);
const CULPRITS_WAITS: Next = next("waits --include-idle", About::Culprit, Source::Switches);
const VICTIMS_THREADS: Next = next("breakdown --by thread", About::Victim, Source::Switches);

impl Check {
    /// The first source that it needs and the trace lacks.
    pub fn lacks(&self, has: impl Fn(Source) -> bool) -> Option<Source> {
        self.needs.iter().find(|any| !any.iter().copied().any(&has))?.first().copied()
    }

    /// When it finds a problem.
    pub fn threshold(&self) -> String {
        let least = super::wording::length(super::verdict::NOTICEABLE);
        let of_a_run = format!("{:.0}% of a program's time and {least}", 100.0 * self.least_share);
        match self.matters_to {
            Audience::Anyone | Audience::Awaited => format!("{of_a_run}, or a third of a freeze or a broken beat"),
            Audience::Deadline => "a third of a freeze or a broken beat".into(),
            Audience::Nobody => "never a problem".into(),
        }
    }
}
