//! What decoding keeps of each event. Times are nanoseconds from the trace's start; ids are still Windows' own.

use super::{Key, PackedAddresses};
use crate::etl::Origin;
use crate::events::families::dotnet::CollectorEvent;
use crate::events::families::file::FileOperation;
use crate::events::families::memory::MemoryEvent;
use crate::events::families::window_delay::Delay;
use crate::events::script::SourceKey;
use crate::events::switch::KernelState;
use crate::events::{Phase, WaitReason};

pub type Text = Key<String>;

/// A file's path as the kernel writes it.
#[derive(Debug, Default)]
pub struct NtPath(pub String);

#[derive(Debug)]
pub struct RawStack {
    /// Innermost first; never empty.
    pub addresses: PackedAddresses,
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

/// A provider's event whose stack is not all in it: it is cached, or one half of a pair.
#[derive(Clone, Copy)]
pub struct SplitStack {
    pub time: i64,
    pub tid: u32,
    pub cpu: u16,
    /// The same in both halves.
    pub match_id: u64,
    /// 0 for none.
    pub key: u64,
    pub frames: Option<Key<RawStack>>,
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
    /// 0 means unknown: Windows logs it for many long waits, and we store it if the count is missing or does not fit.
    pub new_wait_ticks: u16,
    pub old_state: KernelState,
    pub wait_reason: WaitReason,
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
    /// Of whatever ran on the CPU.
    pub stack: StackHalves,
}

impl ReadyRow {
    pub const ON_CPU: u32 = u32::MAX;
    pub const DPC: u32 = u32::MAX - 1;
}

/// One CPU's scheduling events from one buffer, in blocks.
pub struct CpuEvents {
    pub cpu: u16,
    pub switches: Vec<Vec<SwitchRow>>,
    pub readies: Vec<Vec<ReadyRow>>,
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
    pub name: MethodName,
}

#[derive(Clone, Copy)]
pub enum MethodName {
    DotNet { module: u64, type_name: Text, method: Text },
    Script { function: Text, source: SourceKey, line: u32 },
}

pub struct AssemblyRow {
    pub time: i64,
    pub pid: u32,
    pub module: u64,
    pub path: Text,
}

pub struct ScriptRow {
    pub time: i64,
    pub pid: u32,
    pub source: SourceKey,
    pub url: Text,
}

/// When and where an event that may have a stack was logged.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: i64,
    pub logger: Origin,
    pub cpu: u16,
    pub stack: StackHalves,
}

pub struct CollectorRow {
    pub time: i64,
    pub logger: Origin,
    pub event: CollectorEvent,
}

pub struct AllocationRow {
    pub moment: Moment,
    pub bytes: u64,
    pub type_name: Text,
    /// Whether it was drawn at random, and is no tick of the collector's.
    pub is_random: bool,
}

pub struct WindowDelayRow {
    /// Of its end.
    pub time: i64,
    pub logger: Origin,
    pub delay: Delay,
    pub milliseconds: u32,
}

pub struct MemoryRow {
    pub moment: Moment,
    pub event: MemoryEvent,
}

/// What some of a process's ranges held as the recording ended. Windows lists them from the lowest up.
pub struct CommittedRow {
    pub time: i64,
    pub pid: u32,
    pub bases: std::ops::RangeInclusive<u64>,
    pub bytes: u64,
    /// The offset of its buffer in the file.
    pub(super) buffer: u64,
}

pub struct ServiceRow {
    pub time: i64,
    pub pid: u32,
    pub name: Text,
}

pub struct CounterSampleRow {
    pub moment: Moment,
    pub address: u64,
    pub source: u32,
}

pub struct CorruptionRow {
    pub cpu: u32,
    pub last_good: i64,
    pub noticed: i64,
}

pub struct CounterReading {
    pub time: i64,
    pub old_tid: u32,
    pub new_tid: u32,
}

/// Context switches with counters that follow one another in one buffer.
#[derive(Default)]
pub struct CounterReadings {
    pub cpu: u16,
    pub readings: Vec<CounterReading>,
    /// `width` values for each reading. The width is at least one.
    pub values: Vec<u64>,
    pub width: usize,
    /// Whether the buffer has another switch just before the first, and just after the last.
    pub follows_unread: bool,
    pub precedes_unread: bool,
    /// The buffer's offset in its file, and the number in it of the last reading's switch.
    pub(super) buffer: u64,
    pub(super) switches_so_far: u32,
}

#[derive(Clone, Copy)]
pub struct FileNameRow {
    pub time: i64,
    pub key: u64,
    pub holds_from_now: bool,
    /// A rundown, unlike a deletion, leaves the name in force.
    pub may_hold_on: bool,
    pub path: Key<NtPath>,
}

#[derive(Clone, Copy)]
pub struct FileRow {
    pub time: i64,
    pub irp: u64,
    pub step: FileStep,
    /// The next row of its CPU, if that ends the same request, as it nearly always does. This saves a row.
    pub end: Option<PromptEnd>,
}

#[derive(Clone, Copy)]
pub struct PromptEnd {
    /// Nanoseconds after its row.
    pub delay: u32,
    pub bytes: u32,
    pub status: u32,
}

#[derive(Clone, Copy)]
pub enum FileStep {
    Open {
        object: u64,
        tid: u32,
        path: Key<NtPath>,
    },
    Use {
        object: u64,
        key: u64,
        tid: u32,
        operation: FileOperation,
    },
    /// A delete, rename or link, with its path.
    Name {
        object: u64,
        tid: u32,
        operation: FileOperation,
        path: Key<NtPath>,
    },
    End {
        bytes: u32,
        status: u32,
    },
}
