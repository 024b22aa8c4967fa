//! Applications' own events, and the three ways in which a trace describes them.

use super::{At, Payload, guid};

pub const INFO: u8 = 0;
pub const START: u8 = 1;
pub const STOP: u8 = 2;

/// `TDH_IN_TYPE`.
pub mod in_type {
    pub const WIDE_TEXT: u8 = 1;
    pub const TEXT: u8 = 2;
    pub const I8: u8 = 3;
    pub const U8: u8 = 4;
    pub const I16: u8 = 5;
    pub const U16: u8 = 6;
    pub const I32: u8 = 7;
    pub const U32: u8 = 8;
    pub const I64: u8 = 9;
    pub const U64: u8 = 10;
    pub const FLOAT: u8 = 11;
    pub const DOUBLE: u8 = 12;
    pub const BOOLEAN: u8 = 13;
    pub const BINARY: u8 = 14;
    pub const GUID: u8 = 15;
    pub const POINTER: u8 = 16;
    pub const FILE_TIME: u8 = 17;
    pub const SYSTEM_TIME: u8 = 18;
    pub const SID: u8 = 19;
    pub const HEX32: u8 = 20;
    pub const HEX64: u8 = 21;
    pub const COUNTED_WIDE_TEXT: u8 = 22;
    pub const COUNTED_TEXT: u8 = 23;
    pub const STRUCT: u8 = 24;
    pub const COUNTED_BINARY: u8 = 25;

    /// TraceLogging's flags beside a type.
    pub const FIXED_ARRAY: u8 = 0x20;
    pub const COUNTED_ARRAY: u8 = 0x40;
    pub const OUT_TYPE_FOLLOWS: u8 = 0x80;
}

pub const DOTNET: [u8; 16] = guid(0xe13c0d23_ccbc_4e12_931b_d9cc2eee27e4);
const SCRIPT: [u8; 16] = guid(0x57277741_3638_4a4b_bdba_0ac6e45da56c);
pub const WIN32K: [u8; 16] = guid(0x8c416c79_d49b_4f01_a467_e56d3aa8234c);
pub const WIN32K_OF_WINDOWS_7: [u8; 16] = guid(0xe7ef96be_969f_414f_97d7_3ddb7b558ccc);
const MERGED_SCHEMAS: [u8; 16] = guid(0xbbccf6c1_6cd1_48c4_80ff_839482e37671);

/// An event under an `EVENT_HEADER`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Logged {
    pub provider: [u8; 16],
    pub id: u16,
    pub opcode: u8,
    pub version: u8,
    pub task: u16,
    pub activity: u128,
    /// TraceLogging's names of the provider and the event. Other events have neither.
    pub provider_name: String,
    pub name: String,
    pub field_types: Vec<u8>,
    pub payload: Vec<u8>,
    pub stack: Vec<u64>,
    /// What stands for a cached stack, and what the halves of a split one share.
    pub stack_key: u64,
    pub stack_match_id: u64,
    /// Whether the payload is one string.
    pub is_text: bool,
}

fn bytes() -> Payload {
    Payload::new(8)
}

/// TraceLogging's items begin with their own size.
fn sized(body: Payload) -> Vec<u8> {
    bytes().u16(2 + body.bytes.len() as u16).bytes(&body.bytes).bytes
}

impl Logged {
    /// A TraceLogging event, which carries its own description.
    pub fn traced(provider_name: &str, name: &str, opcode: u8) -> Self {
        let provider =
            guid(provider_name.bytes().fold(1, |hash: u128, byte| hash.wrapping_mul(257) ^ u128::from(byte)));
        Self { provider, opcode, provider_name: provider_name.into(), name: name.into(), ..Self::default() }
    }

    /// An event that is described elsewhere, if at all.
    pub fn numbered(provider: [u8; 16], id: u16, opcode: u8, payload: Payload) -> Self {
        Self { provider, id, opcode, payload: payload.bytes, ..Self::default() }
    }

    /// As from `EventWriteString`.
    pub fn string(provider: [u8; 16], text: &str) -> Self {
        Self { is_text: true, ..Self::numbered(provider, 0, INFO, bytes().wstr(text)) }
    }

    /// The event in which Windows logs the user half of an earlier event's stack.
    pub fn late_user_half(stack_match_id: u64, stack: Vec<u64>) -> Self {
        let provider = guid(0xb675ec37_bdb6_4648_bc92_f3fdc74d3ca2);
        Self { stack, stack_match_id, ..Self::numbered(provider, 18, 24, bytes()) }
    }

    /// `types` is what follows the field's name in the schema.
    pub fn field(mut self, name: &str, types: &[u8], value: Payload) -> Self {
        self.field_types.extend(bytes().str(name).bytes(types).bytes);
        self.payload.extend(value.bytes);
        self
    }

    pub fn text(self, name: &str, value: &str) -> Self {
        self.field(name, &[in_type::WIDE_TEXT], bytes().wstr(value))
    }

    pub fn number(self, name: &str, value: u32) -> Self {
        self.field(name, &[in_type::U32], bytes().u32(value))
    }

    pub fn activity(self, activity: u128) -> Self {
        Self { activity, ..self }
    }

    pub fn schema(&self) -> Vec<u8> {
        const NO_TAGS: u8 = 0;
        sized(bytes().u8(NO_TAGS).str(&self.name).bytes(&self.field_types))
    }

    /// The events in which an EventSource logs its manifest.
    pub fn manifest_chunks(provider: [u8; 16], xml: &str, chunk_size: usize) -> Vec<Self> {
        let chunks = xml.as_bytes().chunks(chunk_size);
        let header = bytes().bytes(&[1, 1, 0, 0x5B]).u16(chunks.len() as u16);
        let event = |(number, text)| Self::numbered(provider, 0xFFFE, 0xFE, header.clone().u16(number).bytes(text));
        (0..).zip(chunks).map(event).collect()
    }

    fn dotnet(id: u16, opcode: u8, payload: Payload) -> Self {
        const RUNTIME_INSTANCE: u16 = 1;
        Self { version: 1, ..Self::numbered(DOTNET, id, opcode, payload.u16(RUNTIME_INSTANCE)) }
    }

    /// The reason is 1 for a collection, 6 for the end of one in the background, and 5 for a debugger.
    pub fn suspension_begins(reason: u32) -> Self {
        Self::dotnet(9, 10, bytes().u32(reason).u32(0))
    }

    /// The reason is 0 for an allocation, and 1 if the program asked.
    pub fn collection_begins(number: u32, generation: u32, reason: u32, is_background: bool) -> Self {
        Self::dotnet(1, START, bytes().u32(number).u32(generation).u32(reason).u32(is_background.into()))
    }

    pub fn collection_ends(number: u32) -> Self {
        Self::dotnet(2, STOP, bytes().u32(number).u32(0))
    }

    /// One heap's generations before a collection.
    pub fn heap_before(pointer_size: usize, sizes: &[u64]) -> Self {
        let head = Payload::new(pointer_size).u16(1).pointers(&[7; 6]).zeros(24).pointer(7).u32(sizes.len() as u32);
        let payload = sizes.iter().fold(head, |payload, &size| payload.pointer(size).pointers(&[7; 9]));
        Self { version: 3, ..Self::numbered(DOTNET, 204, INFO, payload) }
    }

    /// Each generation's size and what was promoted from it. The last is the heap of pinned objects.
    pub fn heap_after(generations: [(u64, u64); 5]) -> Self {
        let add = |payload: Payload, &(size, promoted): &(u64, u64)| payload.u64(size).u64(promoted);
        let others = generations[..4].iter().fold(bytes(), add).u64(7).u64(7).u32(7).u32(7).u32(7).u16(1);
        Self { version: 2, ..Self::numbered(DOTNET, 4, INFO, add(others, &generations[4])) }
    }

    pub fn exception(type_name: &str, message: &str, stack: Vec<u64>) -> Self {
        let thrown = bytes().wstr(type_name).wstr(message).pointer(0).u32(0x8013_1500).u16(16);
        Self { stack, ..Self::dotnet(80, START, thrown) }
    }

    /// [`Logged::method_compiled`] with the same `start` ends it.
    pub fn compiling_begins(start: u64, type_name: &str, method: &str) -> Self {
        let code = bytes().u64(start ^ 0x10_0000).u64(0x7000).u32(0x0600_0001).u32(20);
        Self::dotnet(145, 42, code.wstr(type_name).wstr(method).wstr("void  ()"))
    }

    pub fn restart_ends() -> Self {
        Self::dotnet(3, 132, bytes())
    }

    /// `bytes_since` the last such event; the latest object was of this type.
    pub fn allocation(type_name: &str, bytes_since: u32, stack: Vec<u64>) -> Self {
        let amount = bytes().u32(bytes_since).u32(0).u16(1).u64(bytes_since.into());
        Self { version: 2, stack, ..Self::numbered(DOTNET, 10, 11, amount.pointer(0x7000).wstr(type_name).u32(0)) }
    }

    /// One that .NET 10 drew at random, at `offset` bytes into the object.
    pub fn random_allocation(type_name: &str, size: u64, offset: u64) -> Self {
        let object = bytes().u32(0).u16(1).pointer(0x7000).wstr(type_name).pointer(0x9000);
        Self::numbered(DOTNET, 303, INFO, object.u64(size).u64(offset))
    }

    pub fn assembly_loaded(module: u64, path: &str) -> Self {
        Self::dotnet(152, 33, bytes().u64(module).u64(0x6000).u32(8).u32(0).wstr(path).wstr(""))
    }

    pub fn method_compiled(start: u64, size: u32, type_name: &str, method: &str) -> Self {
        Self::method_of(0x7000, start, size, type_name, method)
    }

    pub fn method_of(module: u64, start: u64, size: u32, type_name: &str, method: &str) -> Self {
        let code = bytes().u64(start ^ 0x10_0000).u64(module).u64(start).u32(size).u32(0x0600_0001).u32(8);
        Self::dotnet(143, 37, code.wstr(type_name).wstr(method).wstr("void  ()"))
    }

    /// A window's thread logs this as it looks for messages, if it last did so `milliseconds` ago.
    pub fn message_check_delay(milliseconds: u32) -> Self {
        Self::window_delay(38, &[milliseconds, milliseconds, 0])
    }

    /// And this as it takes input that has lain waiting.
    pub fn input_process_delay(ms_since_input_was_taken: u32, ms_since_oldest_input: u32) -> Self {
        Self::window_delay(37, &[ms_since_input_was_taken, ms_since_oldest_input])
    }

    fn window_delay(id: u16, times: &[u32]) -> Self {
        const THREAD_FLAGS: u32 = 0x51b;
        let payload = times.iter().copied().fold(bytes().u32(THREAD_FLAGS), Payload::u32);
        let window_and_message = payload.wstr("Edit").wstr("Frame").wstr(r"C:\app\app.exe").u32(0x201).u64(1);
        Self { task: id, ..Self::numbered(WIN32K, id, INFO, window_and_message) }
    }

    pub fn script_loaded(pointer_size: usize, source: u64, url: &str) -> Self {
        Self::numbered(SCRIPT, 41, 12, Payload::new(pointer_size).u64(source).pointer(0x5000).u32(0).wstr(url))
    }

    pub fn function_compiled(
        pointer_size: usize,
        code: std::ops::Range<u64>,
        source: u64,
        line: u32,
        name: &str,
    ) -> Self {
        let place = Payload::new(pointer_size).pointer(0x5000).pointer(code.start).u64(code.end - code.start);
        Self::numbered(SCRIPT, 9, 10, place.zeros(8).u64(source).u32(line).u32(1).wstr(name))
    }
}

/// An `EVENT_PROPERTY_INFO` of a merged-in schema. A struct has its first member and their number as its two types.
#[derive(Clone, Copy, Default)]
pub struct Property<'a> {
    pub name: &'a str,
    pub flags: u32,
    pub in_type: u16,
    pub out_type: u16,
    pub map: &'a str,
    pub count: u16,
    pub length: u16,
}

impl<'a> Property<'a> {
    pub const IS_STRUCT: u32 = 1;
    pub const LENGTH_IN_FIELD: u32 = 2;
    pub const COUNT_IN_FIELD: u32 = 4;

    pub fn new(name: &'a str, in_type: u8) -> Self {
        Self { name, in_type: in_type.into(), count: 1, ..Self::default() }
    }
}

/// The texts at the end of one of tdh.h's structures, which refers to them by their offsets.
struct Texts {
    start: usize,
    all: Vec<u8>,
}

impl Texts {
    fn offset(&mut self, text: &str) -> u32 {
        if text.is_empty() {
            return 0;
        }
        let offset = self.start + self.all.len();
        self.all.extend(bytes().wstr(text).bytes);
        offset as u32
    }
}

/// A `TRACE_EVENT_INFO` for events like `event`. The first `top_level` properties are in no struct.
pub fn event_info(event: &Logged, provider: &str, task: &str, properties: &[Property], top_level: usize) -> Vec<u8> {
    let mut texts = Texts { start: 112 + 24 * properties.len(), all: Vec::new() };
    let descriptor = bytes().u16(event.id).bytes(&[event.version, 0, 4, event.opcode]).u16(event.task).u64(0);
    let mut info = bytes().bytes(&event.provider).zeros(16).bytes(&descriptor.bytes).u32(0);
    // Level, channel and keywords lie between the two names. The opcode's name, messages and XML follow.
    info = info.u32(texts.offset(provider)).zeros(12).u32(texts.offset(task)).zeros(28);
    info = info.u32(properties.len() as u32).u32(top_level as u32).u32(0);
    for it in properties {
        info = info.u32(it.flags).u32(texts.offset(it.name)).u16(it.in_type).u16(it.out_type);
        info = info.u32(texts.offset(it.map)).u16(it.count).u16(it.length).u32(0);
    }
    info.bytes(&texts.all).bytes
}

/// The provider and an `EVENT_MAP_INFO`.
pub fn map_info(provider: [u8; 16], name: &str, is_bits: bool, entries: &[(u32, &str)]) -> Vec<u8> {
    let mut texts = Texts { start: 16 + 8 * entries.len(), all: Vec::new() };
    let mut info = bytes().bytes(&provider).u32(texts.offset(name));
    info = info.u32(if is_bits { 2 } else { 1 }).u32(entries.len() as u32).u32(0);
    for &(value, name) in entries {
        info = info.u32(texts.offset(name)).u32(value);
    }
    info.bytes(&texts.all).bytes
}

impl At<'_> {
    pub fn log(self, event: &Logged) -> Self {
        const FLAGS_AT: usize = 4;
        const STRING_ONLY: u8 = 4;
        const TASK_AT: usize = 46;
        const ACTIVITY_AT: usize = 64;
        const SCHEMA_ITEM: u16 = 11;
        const TRAITS_ITEM: u16 = 12;
        let stack_item = if self.pointer_size == 8 { 6 } else { 5 };
        let (traits, schema) = (sized(bytes().str(&event.provider_name)), event.schema());
        let stack = self.payload().u64(event.stack_match_id).pointers(&event.stack).bytes;
        let stack_key = bytes().u64(event.stack_match_id).u64(event.stack_key).bytes;
        let mut items: Vec<(u16, &[u8])> = Vec::new();
        if !event.name.is_empty() {
            items.extend([(TRAITS_ITEM, &traits[..]), (SCHEMA_ITEM, &schema[..])]);
        }
        if event.stack_key != 0 {
            items.push((stack_item + 12, &stack_key));
        } else if !event.stack.is_empty() || event.stack_match_id != 0 {
            items.push((stack_item, &stack));
        }
        let key = (event.id, event.opcode, event.version);
        let mut record = self.event_record(event.provider, key, &items, bytes().bytes(&event.payload));
        record[FLAGS_AT] |= if event.is_text { STRING_ONLY } else { 0 };
        record[TASK_AT..][..2].copy_from_slice(&event.task.to_le_bytes());
        record[ACTIVITY_AT..][..16].copy_from_slice(&event.activity.to_le_bytes());
        self.raw(record)
    }

    pub fn merged_event(self, info: &[u8]) -> Self {
        self.classic(MERGED_SCHEMAS, 32, 0, bytes().bytes(info))
    }

    pub fn merged_map(self, info: &[u8]) -> Self {
        self.classic(MERGED_SCHEMAS, 33, 0, bytes().bytes(info))
    }
}
