//! What to record, worked out from the user's options without touching the machine.

use std::collections::HashSet;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::counters::Counter;
use super::providers::Provider;
use crate::error::{Error, Result};
use crate::etl::Guid;
use crate::events::families::counter;
use crate::events::provider::PERF_INFO;
use crate::events::{KernelFlag, Profile, Source};

const KB: u64 = 1 << 10;
const MB: u64 = 1 << 20;
const BUFFER_SIZES: RangeInclusive<u64> = 64 * KB..=16 * MB;
const MOST_MEMORY: u64 = 64 << 30;

/// Windows takes no interval shorter than 122.1 microseconds, and some machines' timers none longer than 0.1 s.
const RATES: RangeInclusive<u32> = 10..=8190;
pub const INTERVAL_UNITS_PER_SECOND: u32 = 10_000_000;

/// It has no bit among the logger's flags, and is switched on by a call of its own.
pub const COUNTER_SAMPLES: KernelFlag = KernelFlag::new(0, "PMC_PROFILE", "PmcProfile")
    .listed_as("counters' samples")
    .with_stack(PERF_INFO, counter::SAMPLE, "PmcInterrupt");
/// A record's header has three bits for their number.
const MOST_COUNTED: usize = 7;

/// In UTF-16 units, without the final zero.
pub const LONGEST_PATH: usize = 1023;

/// As the user gave them. Sizes are in bytes.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub output: PathBuf,
    pub force: bool,
    pub profile: Profile,
    pub providers: Vec<Provider>,
    pub counters: Vec<Counter>,
    pub rate: Option<u32>,
    pub ring: Option<u64>,
    pub buffer_size: Option<u64>,
    pub buffers: Option<u32>,
    pub duration: Option<Duration>,
    pub command: Vec<OsString>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// Absolute, because another shell may have to finish the recording.
    pub output: PathBuf,
    pub force: bool,
    pub profile: Profile,
    #[serde(default)]
    pub providers: Vec<Provider>,
    #[serde(default)]
    pub counters: Vec<Counter>,
    /// Between samples, in 100 ns. `None` leaves the machine's as it is.
    pub interval: Option<u32>,
    /// Set once Windows has refused them.
    #[serde(default)]
    pub lacks_samples: bool,
    pub is_ring: bool,
    pub buffer_kb: u32,
    pub buffers: u32,
    #[serde(skip)]
    pub duration: Option<Duration>,
    #[serde(skip)]
    pub command: Vec<OsString>,
}

/// A logger of our own. Its name and GUID are fixed, so that one left behind can be found.
#[derive(Clone, Debug)]
#[cfg_attr(not(windows), allow(dead_code))]
pub struct Logger {
    pub name: &'static str,
    pub guid: Guid,
    /// Without any, it is not one of the kernel's loggers, of which Windows runs few.
    pub flags: Vec<KernelFlag>,
    pub buffer_kb: u32,
    pub buffers: u32,
    /// `None` for a ring in memory.
    pub file: Option<PathBuf>,
}

pub const MAIN_LOGGER: &str = crate::events::system::OWN_LOGGER;
pub const RUNDOWN_LOGGER: &str = "etl-analyze-rundown";

impl Plan {
    pub fn new(options: Options, cpus: u32) -> Result<Self> {
        if let Some(rate) = options.rate.filter(|rate| !RATES.contains(rate)) {
            let (least, most) = RATES.into_inner();
            return Err(Error::usage(format!("--rate {rate}: Windows takes {least} to {most} samples a second")));
        }
        check_counters(&options)?;
        let providers = providers(&options)?;
        let (buffer_size, buffers) = buffers(&options, cpus.into())?;
        let plan = Self {
            output: std::path::absolute(&options.output).map_err(|cause| Error::file(&options.output, cause))?,
            force: options.force,
            profile: options.profile,
            providers,
            counters: options.counters,
            interval: options.rate.map(|rate| INTERVAL_UNITS_PER_SECOND / rate),
            lacks_samples: false,
            is_ring: options.ring.is_some(),
            buffer_kb: (buffer_size / KB) as u32,
            buffers: buffers as u32,
            duration: options.duration,
            command: options.command,
        };
        match plan.raw_file().to_str().map(|path| path.encode_utf16().count()) {
            Some(..=LONGEST_PATH) => Ok(plan),
            Some(_) => Err(Error::file(&plan.output, "the path is too long for Windows to record to")),
            None => Err(Error::file(&plan.output, "the path is not valid Unicode")),
        }
    }

    pub fn flags(&self) -> Vec<KernelFlag> {
        let is_sampling_counters = self.counters.iter().any(|counter| counter.interval.is_some());
        let is_refused = |flag: &KernelFlag| self.lacks_samples && Source::Samples.is_enabled_by(flag.bits);
        self.profile
            .flags()
            .into_iter()
            .filter(|flag| !is_refused(flag))
            .chain(is_sampling_counters.then_some(COUNTER_SAMPLES))
            .collect()
    }

    /// Those to switch on once the recording has ended, so that they describe what it holds. An EventSource logs its
    /// manifest only as it is switched on, and a ring will have overwritten that. JavaScript engines list their
    /// functions.
    pub fn rundown_providers(&self) -> Vec<Provider> {
        let rundown = |provider: &Provider| match provider {
            _ if provider.is_dotnet() => Some(provider.dotnet_rundown()),
            _ if provider.is_script() || self.is_ring && !provider.is_default => {
                Some(Provider { has_stacks: false, ..provider.clone() })
            }
            _ => None,
        };
        self.providers.iter().filter_map(rundown).collect()
    }

    pub fn has_rundown_logger(&self) -> bool {
        self.is_ring || !self.rundown_providers().is_empty()
    }

    pub fn main_logger(&self) -> Logger {
        Logger {
            name: MAIN_LOGGER,
            guid: Guid(0x3f0b6a1c_52d7_4c8e_9a41_e71a0a7a0001),
            flags: self.flags(),
            buffer_kb: self.buffer_kb,
            buffers: self.buffers,
            file: (!self.is_ring).then(|| self.raw_file()),
        }
    }

    /// Saving a ring does not list the processes, threads, images and files that exist; stopping this logger does.
    /// It also takes the providers' rundown, whose work is so kept out of the recording.
    pub fn rundown_logger(&self) -> Logger {
        const MEMORY_KB: u32 = 128 * 1024;
        let mut flags = self.profile.flags();
        flags.retain(|flag| flag.has_rundown && self.is_ring);
        Logger {
            name: RUNDOWN_LOGGER,
            guid: Guid(0x3f0b6a1c_52d7_4c8e_9a41_e71a0a7a0002),
            flags,
            // The same size as the main logger's, so that every record fits the merged file's buffers.
            buffer_kb: self.buffer_kb,
            buffers: MEMORY_KB / self.buffer_kb,
            file: Some(self.rundown_file()),
        }
    }

    /// What Windows writes.
    pub fn raw_file(&self) -> PathBuf {
        self.output.with_added_extension("recording")
    }

    pub fn rundown_file(&self) -> PathBuf {
        self.output.with_added_extension("rundown")
    }

    /// The finished trace, until it is whole.
    pub fn merging_file(&self) -> PathBuf {
        self.output.with_added_extension("merging")
    }

    pub fn memory_mb(&self) -> u64 {
        (u64::from(self.buffer_kb) * u64::from(self.buffers)).div_ceil(KB)
    }
}

fn check_counters(options: &Options) -> Result<()> {
    let mut seen = HashSet::new();
    if let Some(twice) = options.counters.iter().find(|counter| !seen.insert(counter.name.to_lowercase())) {
        return Err(Error::usage(format!("--counters has {} twice; a counter is either read or sampled", twice.name)));
    }
    match options.counters.iter().filter(|counter| counter.interval.is_none()).count() {
        1.. if options.profile == Profile::Cpu => Err(Error::usage(
            "counters are read at context switches, which --profile cpu leaves out; to sample one, write NAME@65536",
        )),
        ..=MOST_COUNTED => Ok(()),
        _ => Err(Error::usage(format!("--counters: Windows reads at most {MOST_COUNTED} at a context switch"))),
    }
}

fn providers(options: &Options) -> Result<Vec<Provider>> {
    let (mut providers, mut seen) = (options.providers.clone(), HashSet::new());
    for provider in &providers {
        if !seen.insert(provider.guid()) {
            return Err(Error::usage(format!("--provider names {} twice", provider.name)));
        }
    }
    let defaults = Provider::defaults().into_iter().filter(|_| options.profile != Profile::Cpu);
    providers.extend(defaults.filter(|provider| !seen.contains(&provider.guid())));
    for provider in &mut providers {
        // Stacks show which code made each allocation.
        provider.has_stacks |= provider.is_dotnet() && options.profile == Profile::Memory;
    }
    Ok(providers)
}

/// The size of each buffer, and their number.
fn buffers(options: &Options, cpus: u64) -> Result<(u64, u64)> {
    // Each CPU holds one buffer open, so a ring needs many more than that to keep much history.
    const BUFFERS_PER_CPU: u64 = 16;
    let fitting = |ring: u64| {
        let power_of_two: u64 = 1 << (ring / (BUFFERS_PER_CPU * cpus)).max(1).ilog2();
        power_of_two.clamp(*BUFFER_SIZES.start(), MB)
    };
    let size = options.buffer_size.or(options.ring.map(fitting)).unwrap_or(MB);
    if !BUFFER_SIZES.contains(&size) {
        return Err(Error::usage("--buffer-size must be from 64KB to 16MB"));
    }
    let count = match (options.ring, options.buffers) {
        (Some(ring), _) => ring / size,
        (None, Some(count)) => count.into(),
        (None, None) => ((16 * cpus).clamp(256, 1024) * MB / size).max(4 * cpus),
    };
    if options.ring.is_some() && count < 4 * cpus {
        let least = (4 * cpus * size).div_ceil(MB);
        return Err(Error::usage(format!("--ring must be at least {least}MB: four buffers for each of {cpus} CPUs")));
    }
    if count < 2 * cpus {
        return Err(Error::usage(format!("--buffers must be at least {}: two for each CPU", 2 * cpus)));
    }
    if count * size > MOST_MEMORY {
        return Err(Error::usage("the buffers may take 64GB at most, and that memory cannot be paged out"));
    }
    Ok((size, count))
}
