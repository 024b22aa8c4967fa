//! What decoding keeps of each event. Times are nanoseconds from the trace's start; ids are still Windows' own.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Key, Recorded};
use crate::diagnostics::Diagnostics;
use crate::etl::EventKey;
use crate::events::Phase;
use crate::events::disk::DiskOperation;
use crate::events::file::FileOperation;
use crate::events::network::NetworkEvent;
use crate::events::sample::IntervalEvent;
use crate::events::switch::KernelState;

pub type Text = Key<String>;

#[derive(Debug)]
pub struct RawStack {
    /// Innermost first; never empty.
    pub addresses: Box<[u64]>,
    /// The first address again: samples are checked against it, and this saves a cache miss.
    pub innermost: u64,
    pub part: StackPart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackPart {
    /// Ends in the kernel: the user half, if any, is walked when the thread next leaves the kernel.
    Kernel,
    User,
    /// Starts in the kernel and ends in user space.
    Whole,
}

/// The stack records found so far for one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StackHalves {
    /// A kernel half, or a whole stack.
    pub inner: Option<Key<RawStack>>,
    pub user: Option<Key<RawStack>>,
}

/// A stack record that did not come straight after its event, or that may serve later events too.
#[derive(Clone, Copy)]
pub struct LooseStack {
    pub event_time: i64,
    pub time: i64,
    pub tid: u32,
    pub cpu: u16,
    pub stack: Key<RawStack>,
}

#[derive(Clone, Copy)]
pub struct KeyReference {
    pub event_time: i64,
    pub time: i64,
    pub key: u64,
    pub tid: u32,
    pub cpu: u16,
    pub is_user: bool,
}

#[derive(Clone, Copy)]
pub struct KeyDefinitionRow {
    pub time: i64,
    pub key: u64,
    pub stack: Key<RawStack>,
}

#[derive(Clone, Copy)]
pub struct SampleRow {
    pub time: i64,
    pub address: u64,
    pub tid: u32,
    pub stack: StackHalves,
    pub cpu: u16,
    pub in_interrupt: bool,
    /// Whether `stack` is already known to begin at `address`.
    pub stack_fits: bool,
}

#[derive(Clone, Copy)]
pub struct SwitchRow {
    pub time: i64,
    pub old_tid: u32,
    /// [`SwitchRow::NEXT_OUTGOING`] in a compact batch, and [`SwitchRow::NEXT_BATCH`] at its end.
    pub new_tid: u32,
    /// The new thread's: where it had been waiting.
    pub stack: StackHalves,
    /// Saturates at `u16::MAX`, which also stands for unrecorded.
    pub new_wait_ticks: u16,
    pub old_state: KernelState,
    pub wait_reason: u8,
    pub old_priority: i8,
    pub new_priority: i8,
}

impl SwitchRow {
    pub const NEXT_OUTGOING: u32 = u32::MAX;
    pub const NEXT_BATCH: u32 = u32::MAX - 1;
}

#[derive(Clone, Copy)]
pub struct ReadyRow {
    pub time: i64,
    pub tid: u32,
    /// [`ReadyRow::ON_CPU`] where neither the header nor a stack names it.
    pub waker_tid: u32,
}

impl ReadyRow {
    pub const ON_CPU: u32 = u32::MAX;
    pub const DPC: u32 = u32::MAX - 1;
}

/// One CPU's scheduling events from one buffer.
#[derive(Default)]
pub struct CpuEvents {
    pub cpu: u16,
    pub switches: Vec<SwitchRow>,
    pub readies: Vec<ReadyRow>,
}

#[derive(Clone, Copy)]
pub struct ProcessRow {
    pub time: i64,
    pub phase: Phase,
    pub object: u64,
    pub pid: u32,
    pub parent_pid: u32,
    pub exit_status: u32,
    pub wow64: bool,
    pub name: Text,
    pub command_line: Text,
}

#[derive(Clone, Copy)]
pub struct ThreadRow {
    pub time: i64,
    pub phase: Phase,
    pub pid: u32,
    pub tid: u32,
    pub is_renaming: bool,
    pub creator_tid: Option<u32>,
    pub start_address: u64,
    pub name: Text,
}

#[derive(Debug)]
pub struct ImageFile {
    pub path: String,
    pub size: u64,
    pub checksum: u32,
    pub timestamp: u32,
}

#[derive(Clone, Copy)]
pub struct ImageRow {
    pub time: i64,
    pub base: u64,
    pub pid: u32,
    pub file: Key<ImageFile>,
    pub phase: Phase,
    /// Those that came just before it, as nearly all do.
    pub identities: Identities,
}

/// One of each kind of [`ImageIdentity`], in their order.
pub type Identities = [Option<Key<ImageIdentity>>; 3];

#[derive(Debug)]
pub enum ImageIdentity {
    Header { size_of_image: u32, timestamp: u32 },
    DebugEntry { timestamp: u32 },
    Pdb { guid: [u8; 16], age: u32, path: String },
}

#[derive(Clone, Copy)]
pub struct IdentityRow {
    pub time: i64,
    pub base: u64,
    pub pid: u32,
    pub identities: Identities,
}

#[derive(Clone, Copy)]
pub struct MethodRow {
    pub time: i64,
    pub phase: Phase,
    pub pid: u32,
    pub start: u64,
    pub size: u32,
    pub type_name: Text,
    pub method_name: Text,
}

#[derive(Clone, Copy)]
pub struct DiskRow {
    pub start: i64,
    pub time: i64,
    pub operation: DiskOperation,
    pub disk: u32,
    pub bytes: u32,
    pub file_key: u64,
    pub tid: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct HardFaultRow {
    pub start: i64,
    pub time: i64,
    pub file_key: u64,
    pub tid: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy)]
pub struct FileNameRow {
    pub time: i64,
    pub key: u64,
    pub holds_from_now: bool,
    /// A rundown, unlike a deletion, leaves the name in force.
    pub may_hold_on: bool,
    pub path: Text,
}

#[derive(Clone, Copy)]
pub struct FileRow {
    pub time: i64,
    pub irp: u64,
    pub step: FileStep,
}

#[derive(Clone, Copy)]
pub enum FileStep {
    Open { object: u64, tid: u32, path: Text },
    Use { object: u64, key: u64, tid: u32, operation: FileOperation },
    End { bytes: u32, status: u32 },
}

#[derive(Clone, Copy)]
pub struct InterruptRow {
    pub start: i64,
    pub time: i64,
    pub routine: u64,
    pub cpu: u16,
    pub is_isr: bool,
}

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
    #[inline]
    pub fn include(&mut self, time: i64) {
        self.merge(Self { first: time, last: time });
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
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
    pub disk: Vec<DiskRow>,
    pub hard_faults: Vec<HardFaultRow>,
    pub file_names: Vec<FileNameRow>,

    pub network: Vec<(i64, NetworkEvent)>,
    pub marks: Vec<(i64, String)>,
    pub commands: Vec<(i64, u32)>,

    // In the file's order, a block for each batch: these are too many to copy, and are regrouped by their users.
    pub samples: Vec<Vec<SampleRow>>,
    pub images: Vec<Vec<ImageRow>>,
    pub identities: Vec<Vec<IdentityRow>>,
    pub loose_stacks: Vec<Vec<LooseStack>>,
    pub key_references: Vec<Vec<KeyReference>>,
    pub interrupts: Vec<Vec<InterruptRow>>,
    /// A block for each buffer.
    pub files: Vec<Vec<FileRow>>,
    pub cpu_events: Vec<CpuEvents>,

    pub volumes: Vec<(String, String)>,
    pub sightings: FxHashMap<u32, Sighting>,
    pub event_counts: FxHashMap<(EventKey, u16), u64>,
    /// How often each gap between two samples on one CPU occurred, in microseconds, idle samples included.
    pub sample_gaps: BTreeMap<i64, u64>,
    /// Of the kernel's records on each CPU.
    pub cpu_extents: BTreeMap<u16, Extent>,
    pub extent: Extent,
    /// Of samples and switches, which begin only once the start rundown is under way.
    pub activity: Extent,
    pub records: u64,
    pub has_32_bit_kernel: bool,
    pub recorded: Recorded,
    /// Switched on, whether or not anything happened.
    pub enabled: Recorded,
    pub diagnostics: Diagnostics,
}

impl Rows {
    pub(super) fn merge(mut batches: Vec<Self>) -> Self {
        let mut all = Self::default();
        macro_rules! join {
            ($($field:ident $(by $time:expr)?),*) => {$(
                all.$field.reserve_exact(batches.iter().map(|batch| batch.$field.len()).sum());
                batches.iter_mut().for_each(|batch| all.$field.extend(std::mem::take(&mut batch.$field)));
                $(all.$field.par_sort_by_key($time);)?
            )*};
        }
        join!(processes by |row| row.time, threads by |row| row.time, intervals by |row| row.0);
        join!(methods by |row| row.time, key_definitions by |row| row.time, disk by |row| row.time);
        join!(hard_faults by |row| row.time, file_names by |row| row.time);
        join!(network by |row| row.0, marks by |row| row.0, commands by |row| row.0);
        join!(samples, images, identities, loose_stacks, key_references, interrupts, files, cpu_events, volumes);
        for batch in batches {
            for (tid, seen) in batch.sightings {
                all.sight(tid, seen);
            }
            for (event, count) in batch.event_counts {
                *all.event_counts.entry(event).or_default() += count;
            }
            for (gap, count) in batch.sample_gaps {
                *all.sample_gaps.entry(gap).or_default() += count;
            }
            for (cpu, extent) in batch.cpu_extents {
                all.cpu_extents.entry(cpu).or_default().merge(extent);
            }
            all.extent.merge(batch.extent);
            all.activity.merge(batch.activity);
            all.records += batch.records;
            all.has_32_bit_kernel |= batch.has_32_bit_kernel;
            batch.recorded.iter().for_each(|source| all.recorded.insert(source));
            batch.enabled.iter().for_each(|source| all.enabled.insert(source));
            all.diagnostics.merge(&batch.diagnostics);
        }
        // A program served from the cache did no disk I/O, which is an answer and no reason to record again.
        if all.activity.first <= all.activity.last {
            all.enabled.iter().for_each(|source| all.recorded.insert(source));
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
