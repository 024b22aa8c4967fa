//! The parts of a record's header that few events need. They are read from the record's own bytes, on demand.

use super::Fields;
use super::record::{COMPACT_32, COMPACT_64, PERF_INFO_32, PERF_INFO_64, SYSTEM_32, SYSTEM_64};

const STACK_32: u16 = 5;
const STACK_64: u16 = 6;
const TRACELOGGING_SCHEMA: u16 = 11;
const PROVIDER_TRAITS: u16 = 12;
const STACK_KEY_32: u16 = 17;
const STACK_KEY_64: u16 = 18;

const HAS_ITEMS: u16 = 0x1;
const STRING_ONLY: u16 = 0x4;

/// What an `EVENT_HEADER` and its extended items hold beside the event's key. An item that is absent is empty.
#[derive(Clone, Copy, Default)]
pub struct EventExtras<'a> {
    pub task: u16,
    /// Whether the payload is one string.
    pub is_text: bool,
    /// 0 for none.
    pub activity: u128,
    pub schema: &'a [u8],
    pub traits: &'a [u8],
    pub stack: &'a [u8],
    pub stack_pointer_size: usize,
    /// What stands for a cached stack; 0 for none.
    pub stack_key: u64,
    /// What the two halves of a stack share if they are in separate events; 0 for none.
    pub stack_match_id: u64,
}

impl<'a> EventExtras<'a> {
    /// `record` begins with an `EVENT_HEADER`.
    #[inline]
    pub fn parse(record: &'a [u8]) -> Option<Self> {
        let mut fields = Fields::new(record);
        let flags = fields.skip(4)?.u16()?;
        let mut item_follows = flags & HAS_ITEMS != 0;
        let task = fields.skip(40)?.u16()?;
        let activity = u128::from_le_bytes(fields.skip(16)?.array()?);
        let mut extras = Self { task, activity, is_text: flags & STRING_ONLY != 0, ..Self::default() };
        while item_follows {
            let (item_size, kind) = (usize::from(fields.u16()?), fields.u16()?);
            item_follows = fields.u16()? & 1 != 0;
            let data_size = usize::from(fields.u16()?);
            let data = fields.bytes(item_size.checked_sub(8)?)?.get(..data_size)?;
            match kind {
                TRACELOGGING_SCHEMA => extras.schema = data,
                PROVIDER_TRAITS => extras.traits = data,
                STACK_32 | STACK_64 => {
                    extras.stack_match_id = Fields::new(data).u64()?;
                    extras.stack = data.get(8..)?;
                    extras.stack_pointer_size = if kind == STACK_32 { 4 } else { 8 };
                }
                STACK_KEY_32 | STACK_KEY_64 => {
                    let mut item = Fields::with_pointers(data, if kind == STACK_KEY_32 { 4 } else { 8 });
                    (extras.stack_match_id, extras.stack_key) = (item.u64()?, item.pointer()?);
                }
                _ => {}
            }
        }
        Some(extras)
    }
}

/// The processor's counters, which lie between a kernel record's header and its payload.
pub fn counter_values(record: &[u8]) -> Option<impl ExactSizeIterator<Item = u64>> {
    let [_, extras, kind, _] = *record.first_chunk()?;
    let header_size = match kind {
        SYSTEM_32 | SYSTEM_64 => 32,
        COMPACT_32 | COMPACT_64 => 24,
        PERF_INFO_32 | PERF_INFO_64 => 16,
        _ => return None,
    };
    let (pebs_words, count) = (usize::from(extras >> 7), usize::from(extras & 7));
    let values = record.get(header_size + 8 * pebs_words..)?.as_chunks().0.get(..count)?;
    (count > 0).then(|| values.iter().copied().map(u64::from_le_bytes))
}
