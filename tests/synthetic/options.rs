//! The machine and the logger that a trace pretends to come from.

use super::SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Windows {
    /// Process v3, Image v2, CSwitch v2, disk and file v2, no thread names.
    Seven,
    /// Process v4, Image v3, CSwitch v4, disk and file v3.
    Ten,
    /// As `Ten`, with CSwitch v5.
    Eleven,
}

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    Counter { hz: u64 },
    SystemTime,
    Cycles { mhz: u32 },
}

/// How [`At::stack`](super::At::stack) writes a stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stacks {
    Whole,
    /// The kernel's frames, then the user's in a record just after.
    Halves,
    /// Halves of four frames or more as keys, defined when the trace ends.
    Cached,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub windows: Windows,
    pub cpus: u16,
    pub pointer_size: usize,
    pub clock: Clock,
    pub buffer_size: u32,
    pub compress: bool,
    pub stacks: Stacks,
    /// Switches in batches, without stacks.
    pub compact_switches: bool,
    /// The sampling interval announced at the start, if any.
    pub interval: Option<u64>,
    pub start_rundown: bool,
    pub end_rundown: bool,
    /// Image ids, which only a merged trace has.
    pub image_ids: bool,
    /// The table that maps `\Device\HarddiskVolume3\` to `C:\`, which only a merged trace has.
    pub volume_table: bool,
    pub events_lost: u32,
    pub buffers_lost: u32,
    /// Without it the log header has no end time and no count of buffers.
    pub closed: bool,
    /// The trace's own path, as the log header gives it.
    pub file_name: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            windows: Windows::Ten,
            cpus: 4,
            pointer_size: 8,
            clock: Clock::Counter { hz: 10_000_000 },
            buffer_size: 16 * 1024,
            compress: false,
            stacks: Stacks::Halves,
            compact_switches: false,
            interval: Some(super::MS),
            start_rundown: true,
            end_rundown: true,
            image_ids: true,
            volume_table: true,
            events_lost: 0,
            buffers_lost: 0,
            closed: true,
            file_name: r"C:\traces\synthetic.etl".into(),
        }
    }
}

/// 2025-01-01 00:00 UTC.
pub const START_FILETIME: u64 = 133_801_632_000_000_000;
pub const UPTIME_SECONDS: u64 = 3_600;

impl Options {
    pub fn ticks_per_second(&self) -> u64 {
        match self.clock {
            Clock::Counter { hz } => hz,
            Clock::SystemTime => 10_000_000,
            Clock::Cycles { mhz } => u64::from(mhz) * 1_000_000,
        }
    }

    /// A length of time in the raw clock.
    pub fn ticks(&self, ns: u64) -> u64 {
        let hz = self.ticks_per_second();
        ns / SECOND * hz + ns % SECOND * hz / SECOND
    }

    /// A moment in the raw clock.
    pub fn timestamp(&self, ns: u64) -> u64 {
        let start = match self.clock {
            Clock::SystemTime => START_FILETIME,
            _ => UPTIME_SECONDS * self.ticks_per_second(),
        };
        start + self.ticks(ns)
    }

    pub fn is_kernel_address(&self, address: u64) -> bool {
        address >> (self.pointer_size * 8 - 1) != 0
    }

    /// The version of an event that changed after Windows 7.
    pub fn version(&self, seven: u8, later: u8) -> u8 {
        if self.windows == Windows::Seven { seven } else { later }
    }
}
