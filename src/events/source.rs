//! The kinds of event that a recording may hold: what each is called, and how it is switched on.

use super::about::{About, KernelFlag, Profile, tuned};
use super::families::{counter, disk, dotnet, file, hard_fault, interrupt, log, memory, network, window_delay};
use super::provider::{PERF_INFO, THREAD};
use super::schema::Family;
use super::{sample, switch};

macro_rules! sources {
    ($($variant:ident => $about:expr,)*) => {
        /// A kind of event that a recording may or may not have switched on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Source { $($variant),* }

        impl Source {
            pub const ALL: [Self; [$(Source::$variant),*].len()] = [$(Self::$variant),*];

            pub const fn about(self) -> &'static About {
                match self { $(Self::$variant => &$about),* }
            }
        }
    };
}

sources! {
    Processes => PROCESSES,
    Modules => MODULES,
    Samples => SAMPLES,
    Stacks => STACKS,
    WaitStacks => WAIT_STACKS,
    Switches => SWITCHES,
    Wakeups => WAKEUPS,
    Disk => disk::SOURCE,
    Files => file::SOURCE,
    HardFaults => hard_fault::SOURCE,
    Interrupts => interrupt::SOURCE,
    Network => network::SOURCE,
    Memory => memory::SOURCE,
    CounterSamples => counter::SAMPLES,
    Counters => counter::COUNTS,
    Log => log::EVENTS,
    Regions => log::REGIONS,
    Gc => dotnet::PAUSES,
    Collections => dotnet::COLLECTED,
    Allocations => dotnet::ALLOCATIONS,
    WindowDelays => window_delay::SOURCE,
}

const FOR_SAMPLES: &str = "PROFILE -stackwalk Profile";
const FOR_WAITS: &str = "CSWITCH+DISPATCHER -stackwalk CSwitch";

const PROCESS_FLAG: KernelFlag =
    KernelFlag::new(0x3, "PROC_THREAD", "ProcessThread").listed_as("processes, threads").with_rundown();
const LOADER_FLAG: KernelFlag = KernelFlag::new(0x4, "LOADER", "Loader").listed_as("modules").with_rundown();
const SAMPLE_FLAG: KernelFlag = KernelFlag::new(0x100_0000, "PROFILE", "SampledProfile")
    .listed_as("samples")
    .with_stack(PERF_INFO, sample::SAMPLE, "Profile");
const SWITCH_FLAG: KernelFlag = KernelFlag::new(0x10, "CSWITCH", "CSwitch").listed_as("context switches").with_stack(
    THREAD,
    switch::SWITCH,
    "CSwitch",
);
const WAKEUP_FLAG: KernelFlag = KernelFlag::new(0x800, "DISPATCHER", "ReadyThread").listed_as("wake-ups").with_stack(
    THREAD,
    switch::READY,
    "ReadyThread",
);

const PROCESSES: About = tuned("processes", "processes and threads", "", Profile::Cpu, &[PROCESS_FLAG]);
const MODULES: About = tuned("modules", "module loads", "", Profile::Cpu, &[LOADER_FLAG]);
const SAMPLES: About = tuned("samples", "CPU samples", FOR_SAMPLES, Profile::Cpu, &[SAMPLE_FLAG]);
const STACKS: About = tuned("stacks", "stacks on samples", FOR_SAMPLES, Profile::Cpu, &[]);
const WAIT_STACKS: About = tuned("wait_stacks", "stacks on waits", FOR_WAITS, Profile::Waits, &[]);
const SWITCHES: About = tuned("switches", "context switches", FOR_WAITS, Profile::Waits, &[SWITCH_FLAG]);
const WAKEUPS: About = tuned("wakeups", "wake-ups", "CSWITCH+DISPATCHER", Profile::Waits, &[WAKEUP_FLAG]);

impl Source {
    pub fn name(self) -> &'static str {
        self.about().name
    }

    pub fn description(self) -> &'static str {
        self.about().description
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|source| source.name().eq_ignore_ascii_case(name))
    }

    /// Those that are kept in the store of events, in the order in which it is filled: those with a parser first.
    pub fn families() -> impl Iterator<Item = (Self, &'static Family)> + Clone {
        let all = Self::ALL.into_iter().filter_map(|source| Some((source, source.about().family?)));
        let parsed = all.clone().filter(|(_, family)| family.parse.is_some());
        parsed.chain(all.filter(|(_, family)| family.parse.is_none()))
    }

    /// Whether a logger with these `EnableFlags` would have recorded it.
    pub fn is_enabled_by(self, enable_flags: u32) -> bool {
        self.about().flags.first().is_some_and(|flag| flag.bits & enable_flags != 0)
    }

    /// The commands that would record it.
    pub fn how_to_record(self) -> String {
        let About { xperf, profile, on_request, .. } = *self.about();
        if let Some(command) = on_request {
            return command.to_owned();
        }
        let profile = if profile == Profile::Full { " --profile full" } else { "" };
        let plus = if xperf.is_empty() { "" } else { "+" };
        format!("`etl-analyze record{profile} -o trace.etl -- COMMAND` or `xperf -on PROC_THREAD+LOADER{plus}{xperf}`")
    }
}

impl Profile {
    fn includes(self, other: Self) -> bool {
        other <= self && (self, other) != (Self::Memory, Self::Full)
    }

    pub fn flags(self) -> Vec<KernelFlag> {
        let sources = Source::ALL.into_iter().filter(|source| self.includes(source.about().profile));
        sources.flat_map(|source| source.about().flags).copied().collect()
    }
}

/// A set of sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recorded(u64);

impl Recorded {
    #[inline]
    pub fn insert(&mut self, source: Source) {
        self.0 |= 1 << source as u32;
    }

    pub fn insert_all(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn has(self, source: Source) -> bool {
        self.0 & 1 << source as u32 != 0
    }

    pub fn has_kernel_events(self) -> bool {
        use Source::*;
        self.iter().any(|source| !matches!(source, Log | Regions | Gc | Collections | Allocations | WindowDelays))
    }

    pub fn iter(self) -> impl Iterator<Item = Source> {
        Source::ALL.into_iter().filter(move |&source| self.has(source))
    }
}
