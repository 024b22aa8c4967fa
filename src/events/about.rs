//! How a kind of event describes itself to users and to the recorder.

use super::schema::Family;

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
    /// Also context switches, wake-ups, disk and file I/O, interrupts, frozen windows and .NET
    #[default]
    Waits,
    /// Also network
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
pub(super) const fn tuned(
    name: &'static str,
    description: &'static str,
    xperf: &'static str,
    profile: Profile,
    flags: &'static [KernelFlag],
) -> About {
    About { name, description, xperf, profile, flags, may_be_silent: false, on_request: None, family: None }
}
