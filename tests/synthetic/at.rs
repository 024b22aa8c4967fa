//! A place in a trace, and the record headers that can be written there. Other files add the events.

use super::write::ClassicHeader;
use super::{Payload, Trace, guid};

pub mod group {
    pub const HEADER: u8 = 0x00;
    pub const DISK: u8 = 0x01;
    pub const MEMORY: u8 = 0x02;
    pub const PROCESS: u8 = 0x03;
    pub const FILE: u8 = 0x04;
    pub const THREAD: u8 = 0x05;
    pub const TCP: u8 = 0x06;
    pub const UDP: u8 = 0x08;
    pub const CONFIG: u8 = 0x0B;
    pub const PERF_INFO: u8 = 0x0F;
    pub const IMAGE: u8 = 0x14;
    pub const STACK: u8 = 0x18;
}

/// The headers that a kernel event can come under.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Header {
    System,
    Compact,
    PerfInfo,
    Classic,
    Instance,
    Event,
}

const MARKER: u8 = 0xC0;
const FILLER: u64 = 0x5A5A_5A5A_5A5A_5A5A;
const NO_ID: u32 = u32::MAX;

/// Every method returns the place again, so that events of one moment can be chained.
pub struct At<'a> {
    pub(super) trace: &'a mut Trace,
    pub(super) time: u64,
    pub(super) cpu: u16,
    pub(super) tid: u32,
    pid: u32,
    pub(super) pointer_size: usize,
    header: Option<Header>,
    version: Option<u8>,
    extra_bytes: usize,
    pebs: bool,
    counters: Vec<u64>,
}

impl<'a> At<'a> {
    pub(super) fn new(trace: &'a mut Trace, time: u64) -> Self {
        Self {
            pointer_size: trace.options.pointer_size,
            trace,
            time,
            cpu: 0,
            tid: NO_ID,
            pid: NO_ID,
            header: None,
            version: None,
            extra_bytes: 0,
            pebs: false,
            counters: Vec::new(),
        }
    }

    pub fn cpu(self, cpu: u16) -> Self {
        Self { cpu, ..self }
    }

    /// The thread named in the header: for a start, the creator.
    pub fn by(self, tid: u32) -> Self {
        Self { tid, pid: self.pid_of(tid), ..self }
    }

    /// Another header than Windows usually gives the event.
    pub fn header(self, header: Header) -> Self {
        Self { header: Some(header), ..self }
    }

    pub fn pointer_size(self, pointer_size: usize) -> Self {
        Self { pointer_size, ..self }
    }

    /// Another version number, with `extra_bytes` of new fields after the usual payload.
    pub fn version(self, version: u8, extra_bytes: usize) -> Self {
        Self { version: Some(version), extra_bytes, ..self }
    }

    /// A PEBS index and PMC values between a system, compact or perfinfo header and its payload.
    pub fn counters(self, pebs: bool, counters: u8) -> Self {
        Self { pebs, counters: vec![FILLER; counters.into()], ..self }
    }

    /// The CPU's running totals, in the header of the events that follow.
    pub fn counter_values(self, values: &[u64]) -> Self {
        Self { counters: values.into(), ..self }
    }

    pub fn payload(&self) -> Payload {
        Payload::new(self.pointer_size)
    }

    pub(super) fn pid_of(&self, tid: u32) -> u32 {
        self.trace.pid_of.get(&tid).copied().unwrap_or(NO_ID)
    }

    pub(super) fn timestamp(&self) -> u64 {
        self.trace.options.timestamp(self.time)
    }

    fn kind(&self, narrow: u8, wide: u8) -> u8 {
        if self.pointer_size == 8 { wide } else { narrow }
    }

    /// Any bytes as a record.
    pub fn raw(self, record: Vec<u8>) -> Self {
        self.trace.push(self.time, self.cpu, record);
        self
    }

    /// Any kernel event, under its `usual` header unless [`At::header`] chose one.
    pub fn kernel(self, usual: Header, (group, opcode, version): (u8, u8, u8), payload: Payload) -> Self {
        let version = self.version.unwrap_or(version);
        let payload = payload.zeros(self.extra_bytes);
        // An image load is the one event whose GUID is not its group's.
        let provider = || group_guid(if (group, opcode) == (group::PROCESS, 10) { group::IMAGE } else { group });
        let (kind, header_len) = match self.header.unwrap_or(usual) {
            Header::System => (self.kind(0x01, 0x02), 32),
            Header::Compact => (self.kind(0x03, 0x04), 24),
            Header::PerfInfo => (self.kind(0x10, 0x11), 16),
            Header::Classic => return self.classic(provider(), opcode, version, payload),
            Header::Instance => return self.instance(provider(), opcode, version, payload),
            Header::Event => return self.event(provider(), (0, opcode, version), &[], payload),
        };
        let words = self.pebs.then_some(FILLER).into_iter().chain(self.counters.iter().copied());
        let words: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        let record = self
            .payload()
            .bytes(&[version, u8::from(self.pebs) << 7 | self.counters.len() as u8, kind, MARKER])
            .u16(record_size(header_len + words.len() + payload.bytes.len()))
            .bytes(&[opcode, group])
            .when(header_len >= 24, |header| header.u32(self.tid).u32(self.pid))
            .u64(self.timestamp())
            .when(header_len == 32, |header| header.zeros(8))
            .bytes(&words)
            .bytes(&payload.bytes);
        self.raw(record.bytes)
    }

    fn classic_record(&self, guid: [u8; 16], opcode: u8, version: u8, payload: &Payload) -> Vec<u8> {
        let (pid, tid, timestamp, is_64_bit) = (self.pid, self.tid, self.timestamp() as i64, self.pointer_size == 8);
        let header = ClassicHeader { guid, opcode, version: version.into(), pid, tid, timestamp, is_64_bit };
        header.record(&payload.bytes).expect("the payload fits a record")
    }

    pub fn classic(self, guid: [u8; 16], opcode: u8, version: u8, payload: Payload) -> Self {
        let record = self.classic_record(guid, opcode, version, &payload);
        self.raw(record)
    }

    pub fn instance(self, guid: [u8; 16], opcode: u8, version: u8, payload: Payload) -> Self {
        let ids_and_payload = self.payload().u32(1).zeros(20).bytes(&payload.bytes);
        let mut record = self.classic_record(guid, opcode, version, &ids_and_payload);
        record[2] = self.kind(0x0B, 0x15);
        self.raw(record)
    }

    /// An `EVENT_HEADER` record. `items` are its extended data, each a type and its bytes.
    pub fn event(self, provider: [u8; 16], key: (u16, u8, u8), items: &[(u16, &[u8])], payload: Payload) -> Self {
        let record = self.event_record(provider, key, items, payload);
        self.raw(record)
    }

    pub(super) fn event_record(
        &self,
        provider: [u8; 16],
        (id, opcode, version): (u16, u8, u8),
        items: &[(u16, &[u8])],
        payload: Payload,
    ) -> Vec<u8> {
        let mut body = self.payload();
        for (index, &(item_type, data)) in items.iter().enumerate() {
            let padded = data.len().next_multiple_of(8);
            body = body.u16(record_size(8 + padded)).u16(item_type).u16((index + 1 < items.len()).into());
            body = body.u16(record_size(data.len())).bytes(data).zeros(padded - data.len());
        }
        let body = body.bytes(&payload.bytes).bytes;
        let record = self
            .payload()
            .u16(record_size(80 + body.len()))
            .bytes(&[self.kind(0x12, 0x13), MARKER])
            .u16((!items.is_empty()).into())
            .u16(0) // properties
            .u32(self.tid)
            .u32(self.pid)
            .u64(self.timestamp())
            .bytes(&provider)
            .u16(id)
            .bytes(&[version, 0, 4, opcode]) // with channel and level
            .zeros(34) // task, keywords, ticks, activity
            .bytes(&body);
        record.bytes
    }

    /// A WPP message with a GUID, a time and a thread.
    pub fn wpp(self, guid: [u8; 16], number: u16, payload: Payload) -> Self {
        let options = 0x2A | u16::from(self.kind(0x40, 0x80));
        let header = self.payload().u16(record_size(40 + payload.bytes.len())).bytes(&[0, 0x90]).u16(number);
        let record = header.u16(options).bytes(&guid).u64(self.timestamp()).u32(self.tid).u32(self.pid);
        self.raw(record.bytes(&payload.bytes).bytes)
    }

    /// Announces which kernel events are on: the first two of the eight group masks.
    pub fn enabled(self, masks: [u32; 2]) -> Self {
        let payload = self.payload().u32(masks[0]).u32(masks[1]).zeros(24).u32(70);
        self.kernel(Header::System, (group::HEADER, 5, 2), payload)
    }

    /// One line of the list of services that Windows adds as a logger stops. A stopped one has pid 0.
    pub fn service(self, pid: u32, name: &str) -> Self {
        let state = if pid == 0 { 1 } else { 4 };
        let payload = self.payload().u32(pid).u32(state).u32(7).wstr(name).wstr("Its long name").wstr("svchost.exe");
        self.kernel(Header::System, (group::CONFIG, 15, 3), payload.wstr("").wstr(""))
    }

    /// One range in the list of private memory that Windows adds as a logger stops.
    pub fn committed_range(self, pid: u32, base: u64, size: u64, committed: u64) -> Self {
        let payload = self.payload().pointer(base).pointer(size).u32(pid).u32(0x2000).pointer(committed);
        self.kernel(Header::PerfInfo, (group::MEMORY, 129, 2), payload)
    }

    pub fn mark(self, text: &str) -> Self {
        let payload = self.payload().str(text);
        self.kernel(Header::PerfInfo, (group::PERF_INFO, 34, 2), payload)
    }
}

fn record_size(len: usize) -> u16 {
    u16::try_from(len).expect("the payload fits a record")
}

fn group_guid(group: u8) -> [u8; 16] {
    guid(match group {
        group::HEADER => 0x68fdd900_4a3e_11d1_84f4_0000f80464e3,
        group::DISK => 0x3d6fa8d4_fe05_11d0_9dda_00c04fd7ba7c,
        group::MEMORY => 0x3d6fa8d3_fe05_11d0_9dda_00c04fd7ba7c,
        group::PROCESS => 0x3d6fa8d0_fe05_11d0_9dda_00c04fd7ba7c,
        group::FILE => 0x90cbdc39_4a3e_11d1_84f4_0000f80464e3,
        group::THREAD => 0x3d6fa8d1_fe05_11d0_9dda_00c04fd7ba7c,
        group::TCP => 0x9a280ac0_c8e0_11d1_84e2_00c04fb998a2,
        group::UDP => 0xbf3a50c5_a9c9_4988_a005_2df0b7c80f80,
        group::PERF_INFO => 0xce1dbfb4_137e_4da6_87b0_3f59aa102cbc,
        group::IMAGE => 0x2cb15d1d_5fc1_11d2_abe1_00a0c911f518,
        group::STACK => 0xdef2fe46_7bd6_4b80_bd94_f57fe20d0ce3,
        _ => panic!("group {group:#x} has no known GUID"),
    })
}
