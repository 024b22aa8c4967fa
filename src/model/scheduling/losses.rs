//! Which context switches a trace lacks, and so when the silence of a CPU shows that nothing happened on it.

use std::collections::BTreeMap;

use super::cpu_switches::{Cpu, lack_a_start, lack_an_end};
use crate::decode::{Extent, Rows};
use crate::model::Span;
use crate::model::coverage::{Activity, Coverage, holes};

/// More breaks than this, and in more than one switch of a hundred, come from a filter and not from lost buffers.
const MOST_BREAKS_BY_CHANCE: usize = 8;

pub struct Losses {
    /// How often the thread that left a CPU was not the one that had arrived on it.
    pub breaks: usize,
    /// A trace cut to some processes lacks switches on every CPU, even where that left no visible break.
    pub is_filtered: bool,
    coverage: Coverage,
    /// From when every CPU should have been recorded, to the trace's end.
    recorded: Span,
    /// Once one CPU is caught lacking its first or last switches, all are suspect: an idle one cannot be caught.
    lacks_start: bool,
    lacks_end: bool,
    activities: BTreeMap<u16, Activity>,
    extents: BTreeMap<u16, Extent>,
}

/// What a CPU's thread did before its first switch and after its last.
#[derive(Clone, Copy)]
pub struct Ends {
    /// Since when the thread that left first had held the CPU; `None` if earlier switches may be missing.
    pub held_since: Option<i64>,
    /// Until when the thread that arrived last is known to have stayed; `None` if not even for a moment.
    pub held_until: Option<i64>,
}

impl Losses {
    pub fn find(cpus: &[Cpu], rows: &Rows, coverage: Coverage, trace: Span) -> Self {
        let breaks: usize = cpus.iter().map(|cpu| cpu.breaks).sum();
        let switches: usize = cpus.iter().map(|cpu| cpu.switches.len()).sum();
        let start = coverage.whole_from.unwrap_or(rows.activity.first).max(rows.horizon.start);
        Self {
            breaks,
            is_filtered: breaks > MOST_BREAKS_BY_CHANCE && breaks * 100 > switches,
            coverage,
            recorded: Span::new(start, trace.end),
            lacks_start: lack_a_start(cpus, start),
            lacks_end: coverage.end_lost || lack_an_end(cpus),
            activities: Activity::of_each_cpu(rows),
            extents: rows.cpu_extents.clone(),
        }
    }

    pub fn ends_of(&self, cpu: &Cpu) -> Ends {
        if self.is_filtered {
            return Ends { held_since: None, held_until: None };
        }
        let begins_late = cpu.switches.first().is_some_and(|first| first.time > self.recorded.start);
        let start_is_unknown = begins_late && (self.lacks_start || self.may_be_overwritten(cpu));
        let last_event = self.extents.get(&cpu.number).map(|extent| extent.last.min(self.recorded.end));
        Ends {
            held_since: if start_is_unknown { None } else { Some(self.recorded.start) },
            held_until: if self.lacks_end { last_event } else { Some(self.recorded.end) },
        }
    }

    /// Whether a ring may have dropped the CPU's first buffers.
    fn may_be_overwritten(&self, cpu: &Cpu) -> bool {
        let Some(activity) = self.activities.get(&cpu.number) else { return false };
        let is_late_in_a_ring = self.coverage.whole_from.is_some() && activity.extent.first > self.recorded.start;
        is_late_in_a_ring || self.breaks > 0 && activity.was_silent_after(self.recorded.start)
    }

    /// Where whole buffers may be missing, though no chain of switches shows it.
    pub fn unseen_gaps(&self, rows: &Rows) -> Vec<Span> {
        let lacks_buffers = self.coverage.middle_lost || self.breaks > 0 || self.lacks_start;
        if lacks_buffers && !self.is_filtered { holes(rows).collect() } else { Vec::new() }
    }

    /// Whether a gap may hide any thread, and not only those that a filter left out.
    pub fn may_hide_any_thread(&self) -> bool {
        self.coverage.end_lost || self.coverage.middle_lost || !self.is_filtered
    }
}
