//! All the rows of a batch, and the batches merged into those of the whole trace.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::FamilyRows;
use super::Horizon;
use super::log::Survey;
use super::rows::*;
use crate::diagnostics::Diagnostics;
use crate::etl::EventKey;
use crate::events::sample::IntervalEvent;
use crate::events::{Recorded, Source};

/// The first that was seen of a thread id, for threads that the trace never introduces.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub time: i64,
    pub pid: Option<u32>,
}

/// The first and last time of some set of records.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub first: i64,
    pub last: i64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { first: i64::MAX, last: i64::MIN }
    }
}

impl Extent {
    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    #[inline]
    pub fn include(&mut self, time: i64) {
        self.merge(Self { first: time, last: time });
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
    }
}

/// A buffer that holds kernel records.
pub struct BufferTimes {
    /// The file's place among those of the recording.
    pub file: usize,
    pub file_offset: u64,
    pub cpu: u16,
    pub records: u64,
    /// Of its kernel records.
    pub extent: Extent,
    /// Of its samples and switches.
    pub activity: Extent,
    /// Whether the first of those is a switch away from the idle thread.
    pub begins_asleep: bool,
}

impl BufferTimes {
    pub fn is_same_stream(&self, other: &Self) -> bool {
        (self.file, self.cpu) == (other.file, other.cpu)
    }
}

#[derive(Default)]
pub struct Rows {
    // In time order once merged; records at the same time keep the file's order.
    pub processes: Vec<ProcessRow>,
    pub threads: Vec<ThreadRow>,
    pub intervals: Vec<(i64, IntervalEvent)>,
    pub methods: Vec<MethodRow>,
    pub key_definitions: Vec<KeyDefinitionRow>,
    pub file_names: Vec<FileNameRow>,
    pub marks: Vec<(i64, String)>,
    /// The time and pid of each command that our recorder ran.
    pub commands: Vec<(i64, u32)>,
    pub scripts: Vec<ScriptRow>,
    pub assemblies: Vec<AssemblyRow>,
    pub services: Vec<ServiceRow>,
    pub committed: Vec<CommittedRow>,
    pub split_stacks: Vec<SplitStack>,
    pub collector: Vec<CollectorRow>,
    pub allocations: Vec<AllocationRow>,
    pub window_delays: Vec<WindowDelayRow>,
    pub memory: Vec<MemoryRow>,
    pub counter_samples: Vec<CounterSampleRow>,
    pub counter_names: Vec<(i64, Vec<String>)>,

    // In the file's order, a block for each batch: these are too many to copy, and are regrouped by their users.
    pub images: Vec<Vec<ImageRow>>,
    pub identities: Vec<Vec<IdentityRow>>,
    pub loose_stacks: Vec<Vec<LooseStack>>,
    pub key_references: Vec<Vec<KeyReference>>,
    /// For each source.
    pub families: [Vec<FamilyRows>; Source::ALL.len()],
    /// In smaller blocks.
    pub samples: Vec<Vec<SampleRow>>,
    /// In smaller blocks, each within one buffer.
    pub files: Vec<Vec<FileRow>>,
    pub cpu_events: Vec<CpuEvents>,
    /// Beyond the horizon: switches away from threads before it, and to threads after it, each with its CPU.
    pub earlier_departures: Vec<(u16, SwitchRow)>,
    pub later_arrivals: Vec<(u16, SwitchRow)>,
    pub horizon: Horizon,
    pub counter_readings: Vec<CounterReadings>,
    pub survey: Survey,

    /// Once merged, by file, CPU and time.
    pub buffers: Vec<BufferTimes>,

    /// The time and pid of each load of WOW64's library.
    pub wow64_loads: Vec<(i64, u32)>,
    pub corruptions: Vec<CorruptionRow>,
    /// NT path prefixes, each with its DOS prefix.
    pub volumes: Vec<(String, String)>,
    pub sightings: FxHashMap<u32, Sighting>,
    pub event_counts: FxHashMap<(EventKey, u16), u64>,
    /// How often each gap between two samples on one CPU occurred, in microseconds, idle samples included.
    pub sample_gaps: BTreeMap<i64, u64>,
    /// Of the kernel's records on each CPU.
    pub cpu_extents: BTreeMap<u16, Extent>,
    /// Of the records that are not the kernel's.
    pub extent: Extent,
    /// Of samples and switches, which begin only once the start rundown is under way.
    pub activity: Extent,
    pub records: u64,
    pub has_32_bit_kernel: bool,
    pub recorded: Recorded,
    /// Those that may be silent and were switched on.
    pub enabled: Recorded,
    pub diagnostics: Diagnostics,
}

impl Rows {
    pub(super) fn merge(mut batches: Vec<Self>) -> Self {
        let mut all = Self::default();
        macro_rules! join {
            ($($field:ident $(by $time:expr)?),*) => {$(
                all.$field.reserve_exact(batches.iter().map(|batch| batch.$field.len()).sum());
                for batch in &mut batches {
                    all.$field.extend(std::mem::take(&mut batch.$field));
                }
                $(all.$field.par_sort_by_key($time);)?
            )*};
        }
        join!(processes by |row| row.time, threads by |row| row.time, intervals by |&(time, _)| time);
        join!(methods by |row| row.time, key_definitions by |row| row.time);
        join!(file_names by |row| row.time);
        join!(earlier_departures by |(_, row)| (row.time, row.old_tid), later_arrivals by |(_, row)| row.time);
        join!(marks by |&(time, _)| time, commands by |&(time, _)| time);
        join!(samples, images, identities, loose_stacks, key_references, wow64_loads, files, cpu_events, volumes);
        join!(scripts by |row| row.time, collector by |row| row.time, allocations by |row| row.moment.time);
        join!(window_delays by |row| row.time, assemblies by |row| row.time, split_stacks by |row| row.time);
        join!(services by |row| row.time, committed by |row| (row.time, *row.bases.start()));
        join!(memory by |row| row.moment.time, counter_samples by |row| row.moment.time);
        join!(counter_names by |&(time, _)| time, corruptions, counter_readings);
        join!(buffers by |it| (it.file, it.cpu, it.extent.first, it.extent.last));
        for buffer in &all.buffers {
            all.cpu_extents.entry(buffer.cpu).or_default().merge(buffer.extent);
            all.activity.merge(buffer.activity);
        }
        for batch in batches {
            for (blocks, more) in all.families.iter_mut().zip(batch.families) {
                blocks.extend(more);
            }
            for (tid, seen) in batch.sightings {
                all.sight(tid, seen);
            }
            for (event, count) in batch.event_counts {
                *all.event_counts.entry(event).or_default() += count;
            }
            for (gap, count) in batch.sample_gaps {
                *all.sample_gaps.entry(gap).or_default() += count;
            }
            all.survey.merge(batch.survey);
            all.extent.merge(batch.extent);
            all.records += batch.records;
            all.has_32_bit_kernel |= batch.has_32_bit_kernel;
            all.recorded.insert_all(batch.recorded);
            all.enabled.insert_all(batch.enabled);
            all.diagnostics.merge(&batch.diagnostics);
        }
        if !all.activity.is_empty() {
            all.recorded.insert_all(all.enabled);
        }
        all
    }

    #[inline]
    pub(super) fn sight(&mut self, tid: u32, seen: Sighting) {
        let first = self.sightings.entry(tid).or_insert(seen);
        first.pid = if seen.time < first.time { seen.pid.or(first.pid) } else { first.pid.or(seen.pid) };
        first.time = first.time.min(seen.time);
    }
}
