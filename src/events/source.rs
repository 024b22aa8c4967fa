//! The kinds of event that a recording may hold: what each is called, and how it is switched on.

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
    Allocations => dotnet::ALLOCATIONS,
    WindowDelays => window_delay::SOURCE,
}

pub struct About {
    /// In query headers and tables.
    pub name: &'static str,
    /// What users call it.
    pub description: &'static str,
    /// What xperf needs beside processes and modules for it to be of use.
    pub xperf: &'static str,
    /// The least of the recorder's profiles that has it.
    pub profile: Profile,
    pub flags: &'static [KernelFlag],
    /// Whether none of it, where it was switched on, is an answer. A program served from the cache did no disk I/O.
    pub may_be_silent: bool,
    /// The command that records it, for one that a recording has only if it was asked for by name.
    pub on_request: Option<&'static str>,
    /// `None` for those that have decoders of their own, because they describe the machine or fill most of a trace.
    pub family: Option<&'static Family>,
}

impl About {
    pub const fn on_request(
        name: &'static str,
        description: &'static str,
        how: &'static str,
        family: &'static Family,
    ) -> Self {
        Self { on_request: Some(how), family: Some(family), ..tuned(name, description, "", Profile::Cpu, &[]) }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, clap::ValueEnum,
)]
pub enum Profile {
    /// Samples with stacks: hot functions only, at the least cost
    Cpu,
    /// Also context switches, wake-ups, disk and file I/O
    #[default]
    Waits,
    /// Also interrupts and network
    Full,
    /// What `waits` has, and each commit and release of memory, with stacks
    Memory,
}

/// One of the kernel logger's switches.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(all(test, windows)), allow(dead_code, reason = "some fields serve only Windows or the tests"))]
pub struct KernelFlag {
    /// Its `EnableFlags`.
    pub bits: u32,
    pub xperf: &'static str,
    /// Its keyword in a WPR profile.
    pub wpr: &'static str,
    /// How a recording's plan lists it, unless it only completes another.
    pub words: Option<&'static str>,
    /// Whether stopping the logger then lists what exists.
    pub has_rundown: bool,
    pub stack: Option<StackWalk>,
}

/// An event that is to carry a stack.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(windows), allow(dead_code, reason = "only Windows is told the event's number"))]
pub struct StackWalk {
    pub group: u8,
    pub opcode: u8,
    pub xperf: &'static str,
}

impl KernelFlag {
    pub const fn new(bits: u32, xperf: &'static str, wpr: &'static str) -> Self {
        Self { bits, xperf, wpr, words: None, has_rundown: false, stack: None }
    }

    pub const fn listed_as(self, words: &'static str) -> Self {
        Self { words: Some(words), ..self }
    }

    pub const fn with_rundown(self) -> Self {
        Self { has_rundown: true, ..self }
    }

    pub const fn with_stack(self, group: u8, opcode: u8, xperf: &'static str) -> Self {
        Self { stack: Some(StackWalk { group, opcode, xperf }), ..self }
    }
}

/// A source that has a decoder of its own, and so no family.
const fn tuned(
    name: &'static str,
    description: &'static str,
    xperf: &'static str,
    profile: Profile,
    flags: &'static [KernelFlag],
) -> About {
    About { name, description, xperf, profile, flags, may_be_silent: false, on_request: None, family: None }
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
        self.iter().any(|source| !matches!(source, Log | Regions | Gc | Allocations | WindowDelays))
    }

    pub fn iter(self) -> impl Iterator<Item = Source> {
        Source::ALL.into_iter().filter(move |&source| self.has(source))
    }
}
