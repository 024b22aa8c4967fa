//! What an analysis has to tell beside its rows. The `query` stage puts it into words.

use std::path::PathBuf;
use std::sync::Arc;

use super::critical_path::PathEnd;
use super::what_if::Caveat;
use crate::diagnostics::Code;
use crate::events::Source;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// This much waiting for work was not counted.
    LeftOut(i64),
    /// This much was counted, and may be waiting for work.
    InDoubt(i64),
    /// This much was counted as waiting for locks, and may be for condition variables.
    MayBeConditions(i64),
    /// The function that was asked for is in several modules; these are the busiest, as `module!function`.
    CountedTogether(Vec<String>),
    /// No `--source` folder holds this file.
    NoSource(Arc<str>),
    /// This file ends before a line that has time.
    SourceTooShort(PathBuf),
    PathLeadsTo(PathEnd),
    /// This many regions have a path each.
    PathsAddedUp(usize),
    PathWithoutWakeups,
    /// `--exclude` and `--root` were not applied.
    EveryStackCounts,
    Replay(Caveat),
    /// A fault of the trace that matters only to some reports, of which this is one.
    Fault(Code),
    UnmatchedRegions,
    /// Regions with these names seem to end on other threads than they began on, with nothing to pair them by.
    MayBeMispaired(Vec<String>),
    OpenRegions,
    RegionsCrossThreads,
    /// A region that crosses threads is taken to hold others.
    NestedByTime,
    AllocationsAreSampled,
    /// This much growth is that of processes whose earlier pages are unknown.
    GrowthInDoubt(i64),
    /// The trace does not say how many events a counter's sample stands for.
    UnknownInterval,
    CostsWithoutStacks(Source),
    /// Some runs are only partly in scope.
    CountsDivided,
    /// Only this much of the selected CPU time was counted.
    CountsPartial {
        counted: i64,
        cpu: i64,
    },
    /// A user's own SQL finds this unit in the columns that are named for nanoseconds.
    WeightInPlaceOfTime(String),
}

impl Note {
    /// Whether it casts doubt on the figures, so that `--strict` fails on it.
    pub fn is_warning(&self) -> bool {
        match self {
            Self::Replay(caveat) => caveat.is_warning(),
            Self::Fault(Code::CounterGap | Code::CountersCorrupted) | Self::UnknownInterval => true,
            _ => false,
        }
    }
}

/// An answer with its notes.
#[derive(Clone, Debug)]
pub struct Noted<T> {
    pub value: T,
    pub notes: Vec<Note>,
}

impl<T> Noted<T> {
    pub fn plain(value: T) -> Self {
        Self { value, notes: Vec::new() }
    }
}
