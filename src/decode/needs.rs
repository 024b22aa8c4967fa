//! Which parts of a trace a question wants decoded.

use std::ops::BitOr;

use crate::events::Source;

/// The costly parts of a trace. Processes, threads, samples and marks are always kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs(u64);

impl Needs {
    pub const NOTHING: Self = Self(0);
    pub const MODULES: Self = Self::just(Source::Modules);
    pub const SAMPLE_STACKS: Self = Self::just(Source::Stacks).union(Self::MODULES);
    pub const SCHEDULING: Self = Self::just(Source::Switches);
    /// The families that name files. They go together, since a path is spelled as the first of them spells it.
    pub const IO: Self = Self::families_with_paths();
    /// Scheduling, and the I/O and collections that explain its waits.
    pub const WAITS: Self = Self::SCHEDULING.union(Self::IO).union(Self::just(Source::Gc));
    pub const WAIT_STACKS: Self = Self::just(Source::WaitStacks).union(Self::WAITS).union(Self::MODULES);
    pub const ALL_STACKS: Self = Self::SAMPLE_STACKS.union(Self::WAIT_STACKS);
    /// What it takes to say how long a selection lived, and what else the machine did meanwhile.
    pub const SURROUNDINGS: Self = Self::SCHEDULING.union(Self::just(Source::Disk));
    pub const EVENT_COUNTS: Self = Self(1 << Source::ALL.len());
    /// The stacks of whichever families are loaded.
    pub const EVENT_STACKS: Self = Self(2 << Source::ALL.len()).union(Self::SAMPLE_STACKS);
    const FAMILIES_WITH_STACKS: Self = Self::just(Source::Memory)
        .union(Self::just(Source::CounterSamples))
        .union(Self::just(Source::Log))
        .union(Self::just(Source::Allocations));
    /// Those of samples, waits and events.
    pub const EVERY_STACK: Self = Self::ALL_STACKS.union(Self::EVENT_STACKS).union(Self::FAMILIES_WITH_STACKS);
    pub const REGIONS: Self = Self::just(Source::Regions);
    /// Regions with their fields, without which each has `{}`.
    pub const REGION_FIELDS: Self = Self(4 << Source::ALL.len()).union(Self::REGIONS);
    /// Without this, only the DPCs and ISRs that are not [brief](crate::events::families::interrupt::BRIEF_NS).
    pub const EVERY_INTERRUPT: Self = Self(8 << Source::ALL.len()).union(Self::just(Source::Interrupts));
    /// The samples' stacks, but only if a rules file leaves some out. That is not known before the trace is opened.
    pub const STACKS_IF_FILTERED: Self = Self(16 << Source::ALL.len());
    /// What follows a selected window too, since a walk back through it starts at its subject's end.
    pub const LATER_TIME: Self = Self(32 << Source::ALL.len());
    pub const ALL: Self = Self(u64::MAX);

    /// A source alone: for a family, without its stacks, paths or drivers.
    pub const fn just(source: Source) -> Self {
        Self(1 << source as u32)
    }

    const fn families_with_paths() -> Self {
        let mut needs = Self::NOTHING;
        let mut sources = Source::ALL.as_slice();
        while let [source, rest @ ..] = sources {
            if let Some(family) = source.about().family
                && family.has_paths()
            {
                needs = needs.union(Self::just(*source));
            }
            sources = rest;
        }
        needs
    }

    /// A family's events, with whatever gives their fields a meaning.
    pub fn family(source: Source) -> Self {
        match source.about().family {
            Some(family) if family.has_paths() => Self::IO,
            _ if source == Source::Interrupts => Self::EVERY_INTERRUPT | Self::MODULES,
            Some(family) if family.has_drivers() => Self::just(source) | Self::MODULES,
            Some(family) if family.stack().is_some() => Self::just(source) | Self::EVENT_STACKS,
            _ if source == Source::Collections => Self::just(source) | Self::just(Source::Gc),
            _ if source == Source::Regions => Self::REGION_FIELDS,
            _ => Self::just(source),
        }
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    #[inline]
    pub fn has_source(self, source: Source) -> bool {
        self.has(Self::just(source))
    }

    #[inline]
    pub fn has_paths(self) -> bool {
        self.0 & Self::IO.0 != 0
    }

    #[inline]
    pub fn has_stacks(self) -> bool {
        self.has_source(Source::Stacks) || self.has_source(Source::WaitStacks)
    }

    /// The kinds of stack among these.
    pub fn stacks(self) -> Self {
        let kinds = [Self::SAMPLE_STACKS, Self::WAIT_STACKS].into_iter().filter(|&kind| self.has(kind));
        let of_events = Self(self.0 & Self::FAMILIES_WITH_STACKS.0) | Self::EVENT_STACKS;
        kinds.chain(self.has(Self::EVENT_STACKS).then_some(of_events)).fold(Self::NOTHING, Self::union)
    }
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}
