//! Which kinds of event a query wants decoded, and which a trace holds.

use std::ops::BitOr;

/// The costly parts of decoding. Processes, threads, samples and marks are always kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs(u8);

impl Needs {
    pub const NOTHING: Self = Self(0);
    pub const MODULES: Self = Self(1);
    pub const SAMPLE_STACKS: Self = Self(2).and(Self::MODULES);
    pub const IO: Self = Self(4);
    pub const SCHEDULING: Self = Self(8);
    /// Scheduling, and the I/O that explains its waits.
    pub const WAITS: Self = Self::SCHEDULING.and(Self::IO);
    pub const INTERRUPTS: Self = Self(16).and(Self::MODULES);
    pub const NETWORK: Self = Self(32);
    pub const EVENT_COUNTS: Self = Self(64);
    pub const WAIT_STACKS: Self = Self(128).and(Self::WAITS).and(Self::MODULES);
    pub const ALL: Self = Self(255);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    #[inline]
    pub fn has_stacks(self) -> bool {
        self.has(Self::SAMPLE_STACKS) || self.has(Self::WAIT_STACKS)
    }
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.and(other)
    }
}

/// A kind of event that a recording may or may not have switched on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Processes,
    Modules,
    Samples,
    Stacks,
    WaitStacks,
    Switches,
    Wakeups,
    Disk,
    Files,
    HardFaults,
    Interrupts,
    Network,
}

impl Source {
    pub const ALL: [Self; 12] = {
        use Source::*;
        [
            Processes, Modules, Samples, Stacks, WaitStacks, Switches, Wakeups, Disk, Files, HardFaults, Interrupts,
            Network,
        ]
    };

    /// Its name in query headers and tables, what users call it, and xperf's flags for it.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Processes => ("processes", "processes and threads", "PROC_THREAD"),
            Self::Modules => ("modules", "module loads", "LOADER"),
            Self::Samples => ("samples", "CPU samples", "PROFILE -stackwalk Profile"),
            Self::Stacks => ("stacks", "stacks on samples", "PROFILE -stackwalk Profile"),
            Self::WaitStacks => ("wait_stacks", "stacks on waits", "CSWITCH+DISPATCHER -stackwalk CSwitch"),
            Self::Switches => ("switches", "context switches", "CSWITCH+DISPATCHER -stackwalk CSwitch"),
            Self::Wakeups => ("wakeups", "wake-ups", "CSWITCH+DISPATCHER"),
            Self::Disk => ("disk", "disk I/O", "DISK_IO+FILENAME+HARD_FAULTS"),
            Self::Files => ("files", "file operations", "FILE_IO+FILE_IO_INIT+DISK_IO+FILENAME"),
            Self::HardFaults => ("hard_faults", "hard faults", "HARD_FAULTS+DISK_IO+FILENAME"),
            Self::Interrupts => ("interrupts", "interrupts", "DPC+INTERRUPT"),
            Self::Network => ("network", "network I/O", "NETWORKTRACE"),
        }
    }

    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub fn description(self) -> &'static str {
        self.words().1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|source| source.name().eq_ignore_ascii_case(name))
    }

    /// The commands that would record it.
    pub fn how_to_record(self) -> String {
        let profile = if matches!(self, Self::Interrupts | Self::Network) { " --profile full" } else { "" };
        let flags = if matches!(self, Self::Processes | Self::Modules) {
            String::new()
        } else {
            format!("+{}", self.words().2)
        };
        format!("`etl-analyze record{profile} -o trace.etl -- COMMAND` or `xperf -on PROC_THREAD+LOADER{flags}`")
    }
}

/// The sources of which a trace holds at least one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recorded(u16);

impl Recorded {
    #[inline]
    pub fn insert(&mut self, source: Source) {
        self.0 |= 1 << source as u16;
    }

    pub fn has(self, source: Source) -> bool {
        self.0 & 1 << source as u16 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Source> {
        Source::ALL.into_iter().filter(move |&source| self.has(source))
    }
}
