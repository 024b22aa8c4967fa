//! Walks a run of buffers and hands each record to the decoder for its event.

use rustc_hash::FxHashMap;

use super::dating::{DISORDER_NS, Times, believable_start};
use super::families::{ROUTES, Routes};
use super::horizon::{Beyond, Horizon};
use super::profile::{Attached, CompactStacks, Owner, SampleGaps};
use super::{
    BufferTimes, CpuEvents, Extent, FileRow, Interners, Needs, ReadyRow, Rows, SampleRow, Sighting, SwitchRow, Text,
    WIDE_TEXT_SEED,
};
use crate::diagnostics::Code;
use crate::etl::{Buffer, Clock, EtlFile, EventExtras, EventKey, LARGE_RECORD, Origin, Record, Records, WideStr};
use crate::events::families::file::FileOperation;
use crate::events::families::{counter, interrupt, memory};
use crate::events::opcode::*;
use crate::events::provider::{self, *};
use crate::events::{Source, sample, stack, switch, system};
use crate::paged::rows_in_a_page;

const RECENT_TIDS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct KernelEvent {
    group: u8,
    opcode: u8,
    version: u16,
}

pub(super) struct Batch<'a> {
    pub clock: Clock,
    pub os_build: u32,
    pub needs: Needs,
    pub times: Times,
    pub horizon: Horizon,
    pub beyond: Beyond,
    pub routes: &'static Routes,
    file: usize,
    pub file_offset: u64,
    /// Worked out for a buffer only once it shows a stray time.
    has_lone_stray: Option<bool>,
    pub interners: &'a Interners,
    pub rows: Rows,
    pub cpu: u16,
    /// Those that do not yet fill a block, and all of this buffer's.
    pub samples: Vec<SampleRow>,
    /// These three are of this buffer.
    pub switches: Vec<SwitchRow>,
    pub readies: Vec<ReadyRow>,
    pub file_rows: Vec<FileRow>,
    kernel_extent: Extent,
    /// Of this buffer's samples and switches.
    pub activity: Extent,
    pub begins_asleep: bool,
    last_kernel_time: i64,
    /// The last event on this CPU that a stack may belong to.
    pub owner: Owner,
    /// Of the last record on this CPU that was not a stack.
    pub last_timestamp: i64,
    pub sample_gaps: SampleGaps,
    pub compact_stacks: CompactStacks,
    pub switches_in_buffer: u32,
    /// The thread whose allocation was the last event of .NET's, if that has no stack yet.
    pub allocator: Option<Origin>,
    profiler_interrupts: u64,
    /// Apart from the other counts, whose keys take far longer to hash.
    kernel_counts: FxHashMap<KernelEvent, u64>,
    /// Thread ids already sighted in this buffer, with whether their process was.
    recent_tids: [Option<(u32, bool)>; RECENT_TIDS],
}

/// The batch's block of one of the lists that stay in blocks.
pub(super) fn block<T>(blocks: &mut Vec<Vec<T>>) -> &mut Vec<T> {
    if blocks.is_empty() {
        blocks.push(Vec::new());
    }
    &mut blocks[0]
}

/// These rows are most of a trace's memory. Small blocks of one size waste none, and each that is freed can be reused.
fn take_blocks<T: Copy>(rows: &mut Vec<T>) -> Vec<Vec<T>> {
    let blocks = rows.chunks(rows_in_a_page::<T>()).map(<[T]>::to_vec).collect();
    rows.clear();
    blocks
}

impl<'a> Batch<'a> {
    pub fn new(
        file: &EtlFile,
        number: usize,
        needs: Needs,
        times: Times,
        horizon: Horizon,
        interners: &'a Interners,
    ) -> Self {
        Self {
            clock: file.clock,
            os_build: file.header.os_build,
            needs,
            times,
            horizon,
            beyond: Beyond::default(),
            routes: &ROUTES,
            file: number,
            file_offset: 0,
            has_lone_stray: None,
            activity: Extent::default(),
            begins_asleep: false,
            interners,
            rows: Rows::default(),
            cpu: 0,
            samples: Vec::new(),
            switches: Vec::new(),
            readies: Vec::new(),
            file_rows: Vec::new(),
            kernel_extent: Extent::default(),
            last_kernel_time: 0,
            owner: Owner::default(),
            last_timestamp: 0,
            sample_gaps: SampleGaps::default(),
            compact_stacks: CompactStacks::default(),
            switches_in_buffer: 0,
            allocator: None,
            profiler_interrupts: 0,
            kernel_counts: FxHashMap::default(),
            recent_tids: [None; RECENT_TIDS],
        }
    }

    /// `body` is `None` if the buffer could not be decompressed.
    pub fn add_buffer(&mut self, buffer: &Buffer, body: Option<&[u8]>) {
        let Some(body) = body else {
            return self.rows.diagnostics.at_offset(Code::CorruptBuffer, buffer.file_offset);
        };
        self.cpu = buffer.cpu;
        self.file_offset = buffer.file_offset;
        self.owner = Owner::default();
        self.beyond.on_cpu = 0;
        self.beyond.ownerless.clear();
        self.last_timestamp = 0;
        self.last_kernel_time = i64::MIN;
        self.has_lone_stray = None;
        let records_before = self.rows.records;
        self.recent_tids = [None; RECENT_TIDS];
        self.sample_gaps.start_buffer();
        let (mut records, mut attached) = (Records::new(body), Vec::new());
        loop {
            while let Some(record) = records.next_common() {
                self.add_record(&record, record.key, &[], body, &mut attached);
            }
            match records.next_with_bytes() {
                Some((bytes, Ok(record))) => self.add_rarer_record(&record, bytes, body, &mut attached),
                // A buffer that the file's end cuts short has been reported as that.
                Some((_, Err(_))) if buffer.is_cut_short(body) => {}
                Some((_, Err(_))) => self.note(Code::CorruptRecord),
                None => break,
            }
        }
        self.attach_stacks(attached);
        self.date_buffer(self.rows.records - records_before);
        self.end_counter_readings();
        self.rows.survey.end_buffer(self.file, buffer);
        self.end_buffer();
    }

    fn date_buffer(&mut self, records: u64) {
        let (mut extent, activity) = (std::mem::take(&mut self.kernel_extent), std::mem::take(&mut self.activity));
        let begins_asleep = std::mem::take(&mut self.begins_asleep);
        if extent.is_empty() {
            return;
        }
        // One late date must not stretch the whole trace.
        if extent.last - self.last_kernel_time > DISORDER_NS {
            extent.last = self.last_kernel_time.max(extent.first);
        }
        let Self { file, file_offset, cpu, .. } = *self;
        self.rows.buffers.push(BufferTimes { file, file_offset, cpu, records, extent, activity, begins_asleep });
    }

    #[cold]
    fn is_misdated(&mut self, key: EventKey, time: i64, body: &[u8]) -> bool {
        // Applications' loggers may be stopped long after the kernel's.
        let is_kernels = matches!(key, EventKey::Kernel { .. });
        !self.times.possible.contains(&time)
            || is_kernels && *self.has_lone_stray.get_or_insert_with(|| self.times.has_lone_stray(body, self.clock))
    }

    #[cold]
    fn note(&mut self, code: Code) {
        self.rows.diagnostics.at_offset(code, self.file_offset);
    }

    #[inline(never)]
    fn add_rarer_record<'b>(
        &mut self,
        record: &Record<'b>,
        bytes: &[u8],
        body: &[u8],
        attached: &mut Vec<Attached<'b>>,
    ) {
        if record.payload.len() > LARGE_RECORD && self.times.has_records_within(record.payload, self.clock) {
            self.note(Code::CorruptRecord);
        }
        let switches_before = self.switches_in_buffer;
        self.add_record(record, provider::canonical(record.key), bytes, body, attached);
        if self.switches_in_buffer != switches_before {
            self.counters_on_switch(record, bytes);
        }
    }

    /// Calls that are not inlined get a copy, `&{ *record }`, so that the record itself can stay in registers.
    /// `bytes` begin with the record, or are empty for one from `next_common`.
    #[inline(always)]
    fn add_record<'b>(
        &mut self,
        record: &Record<'b>,
        key: EventKey,
        bytes: &[u8],
        body: &[u8],
        attached: &mut Vec<Attached<'b>>,
    ) {
        self.rows.records += 1;
        if self.needs.has(Needs::EVENT_COUNTS) {
            match key {
                EventKey::Kernel { group, opcode } => {
                    *self.kernel_counts.entry(KernelEvent { group, opcode, version: record.version }).or_default() += 1
                }
                _ => self.count_other(key, record.version),
            }
        }
        let time = if record.timestamp == 0 { 0 } else { self.clock.time_ns(record.timestamp) };
        if (time < *self.times.stated.start() || time > *self.times.stated.end()) && self.is_misdated(key, time, body) {
            return self.note(Code::BadTimestamp);
        }
        let decoded = match key {
            EventKey::Kernel { group, opcode } if group != HEADER => {
                if time + DISORDER_NS < self.last_kernel_time {
                    self.note(Code::TimeOutOfOrder);
                } else {
                    self.kernel_extent.include(time);
                }
                self.last_kernel_time = time;
                let is_done = if self.horizon.holds(time) {
                    Some(false)
                } else {
                    self.far_event(record, (group, opcode), time, attached)
                };
                match (is_done, group, opcode) {
                    (Some(false), STACK_WALK, stack::FRAMES) => self.stack(record, time, attached),
                    (Some(false), ..) => self.kernel_event(record, group, opcode, time),
                    _ => is_done.map(drop),
                }
            }
            _ => self.other_event(&{ *record }, key, bytes, time),
        };
        if decoded.is_none() {
            self.note(Code::MalformedEvent);
        }
    }

    #[inline(never)]
    fn count_other(&mut self, key: EventKey, version: u16) {
        *self.rows.event_counts.entry((key, version)).or_default() += 1;
    }

    fn end_buffer(&mut self) {
        let whole_blocks = self.samples.chunks_exact(rows_in_a_page::<SampleRow>());
        let taken = self.samples.len() - whole_blocks.remainder().len();
        self.rows.samples.extend(whole_blocks.map(<[SampleRow]>::to_vec));
        self.samples.drain(..taken);
        // They are in order already, unless a time is damaged.
        self.file_rows.sort_by_key(|row| row.time);
        self.rows.files.extend(take_blocks(&mut self.file_rows));
        if self.horizon.end < i64::MAX {
            let (cpu, end) = (self.cpu, self.horizon.end);
            self.rows.later_arrivals.extend(self.switches.extract_if(.., |row| row.time > end).map(|row| (cpu, row)));
        }
        let (switches, readies) = (take_blocks(&mut self.switches), take_blocks(&mut self.readies));
        if !switches.is_empty() || !readies.is_empty() {
            self.rows.cpu_events.push(CpuEvents { cpu: self.cpu, switches, readies });
        }
    }

    pub fn finish(mut self) -> Rows {
        for (KernelEvent { group, opcode, version }, count) in self.kernel_counts {
            self.rows.event_counts.insert((EventKey::Kernel { group, opcode }, version), count);
        }
        self.rows.diagnostics.count(Code::ProfilerInterrupts, self.profiler_interrupts);
        for (cpu, row) in self.beyond.departures.into_values() {
            self.rows.sight(row.old_tid, Sighting { time: row.time, pid: None });
            self.rows.earlier_departures.push((cpu, row));
        }
        self.sample_gaps.add_to(&mut self.rows.sample_gaps);
        self.rows.samples.extend(take_blocks(&mut self.samples));
        self.rows.loose_stacks.iter_mut().for_each(Vec::shrink_to_fit);
        self.rows.images.iter_mut().for_each(Vec::shrink_to_fit);
        self.rows
    }

    #[inline(always)]
    fn kernel_event(&mut self, record: &Record, group: u8, opcode: u8, time: i64) -> Option<()> {
        let decoded = match (group, opcode) {
            (PERF_INFO, sample::SAMPLE) => self.sample(record, time),
            (THREAD, switch::SWITCH) => self.switch(record, time),
            (THREAD, switch::READY) => self.ready(record, time),
            (STACK_WALK, stack::KERNEL_KEY | stack::USER_KEY) => return self.key_reference(&{ *record }, opcode, time),
            (STACK_WALK, stack::KEY_DELETED | stack::KEY_RUNDOWN) => return self.key_definition(&{ *record }, time),
            (DISK | FILE, _) | (PROCESS | THREAD, START..=END_RUNDOWN) if record.version < 2 => {
                self.unsupported_version()
            }
            (PERF_INFO, interrupt::ISR) if interrupt::is_profilers(record) => {
                self.rows.recorded.insert(Source::Interrupts);
                self.profiler_interrupts += 1;
                Some(())
            }
            _ => match self.routes.find(group, opcode) {
                Some(route) => self.family_event(record, route, time),
                None => self.rarer_kernel_event(&{ *record }, group, opcode, time),
            },
        };
        // A batch of switches has no stack, though it may share its time with a switch that has one.
        if (group, opcode) != (THREAD, switch::COMPACT_SWITCHES) {
            self.last_timestamp = record.timestamp;
        }
        decoded
    }

    #[cold]
    fn unsupported_version(&mut self) -> Option<()> {
        self.rows.diagnostics.count(Code::UnsupportedVersion, 1);
        Some(())
    }

    #[inline(never)]
    fn rarer_kernel_event(&mut self, record: &Record, group: u8, opcode: u8, time: i64) -> Option<()> {
        match (group, opcode) {
            (PROCESS, START..=END_RUNDOWN | DEFUNCT) => self.process(record, opcode, time)?,
            (THREAD, START..=END_RUNDOWN | THREAD_NAME) => self.thread(record, opcode, time)?,
            (PROCESS | IMAGE, IMAGE_LOAD) | (IMAGE, END..=END_RUNDOWN) => self.image(record, opcode, time)?,
            (THREAD, switch::COMPACT_SWITCHES) => self.compact_switches(record)?,
            (PERF_INFO, counter::SAMPLE) => self.counter_sample(record, time)?,
            (PERF_INFO, counter::NAMES) => self.counter_names(record, time)?,
            (PERF_INFO, counter::CORRUPTION) => self.counter_corruption(record, time)?,
            (MEMORY, memory::ALLOCATE | memory::FREE) => self.memory_event(record, time)?,
            (MEMORY, memory::END_RUNDOWN) => self.committed_range(record, time)?,
            (CONFIG, system::SERVICE) if record.version >= 2 => self.service(record, time)?,
            (PERF_INFO, sample::INTERVAL_SET..=sample::COLLECTION_END) => self.interval(record, opcode, time)?,
            (PERF_INFO, MARK) => self.rows.marks.push((time, system::mark(record))),
            (FILE, FILE_NAME | FILE_CREATE | FILE_DELETE | FILE_RUNDOWN) => self.file_name(record, opcode, time)?,
            (FILE, _) if FileOperation::has_opcode(opcode) => self.file_operation(record, opcode, time)?,
            _ => {}
        }
        Some(())
    }

    #[inline(never)]
    fn other_event(&mut self, record: &Record, key: EventKey, bytes: &[u8], time: i64) -> Option<()> {
        match key {
            EventKey::Kernel { opcode: ENABLED_AT_START | ENABLED_AT_END, .. } => {
                self.enable(system::enable_flags(record).unwrap_or(0))
            }
            EventKey::Kernel { .. } => {}
            _ => self.rows.extent.include(time),
        }
        match key {
            EventKey::Classic {
                provider: IMAGE_ID,
                opcode: opcode @ (IMAGE_HEADER | IMAGE_PDB | IMAGE_DEBUG_ENTRY),
            } => {
                self.identity(record, opcode, time)?;
            }
            EventKey::Classic { provider: SYSTEM_INFO, opcode: VOLUME } => {
                self.rows.volumes.push(system::volume_mapping(record));
            }
            EventKey::Classic { provider: RECORDER, opcode: system::COMMAND_OPCODE } => {
                self.rows.commands.push((time, system::command_pid(record)?));
            }
            EventKey::Classic { provider: RECORDER, opcode: system::DELAYS_ENABLED_OPCODE } => {
                self.rows.recorded.insert(Source::WindowDelays);
            }
            EventKey::Classic { provider: MERGED_SCHEMAS, opcode } => {
                self.rows.survey.add_merged(opcode, record.payload)
            }
            EventKey::Manifest { provider, id, .. } => {
                let extras = EventExtras::parse(bytes).unwrap_or_default();
                self.survey(record, &extras, time);
                self.split_stack(record, &extras, time);
                self.runtime_event(record, &extras, (provider, id), time)?;
            }
            _ if is_applications(key) => self.survey(record, &EventExtras::default(), time),
            _ => {}
        }
        Some(())
    }

    fn enable(&mut self, flags: u32) {
        for source in Source::ALL {
            if source.about().may_be_silent && source.is_enabled_by(flags) {
                self.rows.enabled.insert(source);
            }
        }
    }

    /// Sights a thread that a payload names. The header tells its process, if it is of the same thread.
    #[inline]
    pub fn sight_owner(&mut self, record: &Record, tid: u32, time: i64) {
        let pid = record.origin.filter(|origin| origin.tid == tid).map(|origin| origin.pid);
        self.sight(tid, pid, time);
    }

    /// Every thread id that a row holds must be sighted, so that the model has a thread for it.
    #[inline(always)]
    pub fn sight(&mut self, tid: u32, pid: Option<u32>, time: i64) {
        // Windows' ids are multiples of four.
        let recent = &mut self.recent_tids[(tid / 4) as usize % RECENT_TIDS];
        if !recent.is_some_and(|(seen, with_pid)| seen == tid && (with_pid || pid.is_none())) {
            *recent = Some((tid, pid.is_some()));
            self.rows.sight(tid, Sighting { time, pid });
        }
    }

    pub fn text(&self, text: WideStr) -> Text {
        self.interners.texts.intern(text.bytes(), WIDE_TEXT_SEED, || text.decode())
    }

    /// When something that is logged at its end began; `None`, and counted, if that cannot be right.
    #[inline]
    pub fn start_time(&mut self, start: i64, end: i64) -> Option<i64> {
        believable_start(start, end).or_else(|| {
            self.note(Code::BadTimestamp);
            None
        })
    }
}
