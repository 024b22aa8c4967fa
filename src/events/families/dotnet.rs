//! .NET's collector: its pauses and collections, and the allocations that it samples.

use crate::etl::{Record, WideStr};
use crate::events::about::About;
use crate::events::schema::{Family, Field, Kind, Owner, STACK_ID, Timing};

const HOW: &str = "`etl-analyze record -o trace.etl -- COMMAND` or `PerfView collect`";
const HOW_TO_SAMPLE: &str = "`etl-analyze record --profile memory -o trace.etl -- COMMAND` or `PerfView collect`";

pub const PAUSES: About = About::on_request("gc", ".NET's collections", HOW, &PAUSE_FAMILY);
pub const COLLECTED: About =
    About::on_request("collections", "the details of .NET's collections", HOW, &COLLECTION_FAMILY);
pub const ALLOCATIONS: About =
    About::on_request("allocations", ".NET's allocations", HOW_TO_SAMPLE, &ALLOCATION_FAMILY);

pub const PAUSE_FAMILY: Family = Family {
    table: "gc_pauses",
    description: "Each time that .NET stopped a process's threads to collect garbage",
    events: &[],
    parse: None,
    timing: Timing::Span,
    owner: Owner::Process,
    fields: &[GENERATION, REASON, COLLECTIONS],
    request: None,
};

pub const GENERATION: Field = Field::new(0, "generation", Kind::Long, "The oldest generation that was collected");
pub const REASON: Field = Field::new(1, "reason", Kind::Text, "Why it collected");
pub const COLLECTIONS: Field = Field::new(2, "collections", Kind::Number, "How many collections began in it");

pub const COLLECTION_FAMILY: Family = Family {
    table: "gc_collections",
    description: "Each collection of garbage by .NET, with the size of the heap",
    events: &[],
    parse: None,
    timing: Timing::Span,
    owner: Owner::Process,
    fields: &[
        GENERATION,
        REASON,
        Field::new(2, "in_background", Kind::Flag, "Whether the process's threads ran on meanwhile"),
        Field::new(3, "ended", Kind::Flag, "Whether the trace has its end; if not, it has no length"),
        Field::new(4, "before_bytes", Kind::Long, "The heap's size before it, gaps included; from .NET 4.6 on"),
        Field::new(5, "after_bytes", Kind::Long, "The same after it"),
        Field::new(6, "promoted_bytes", Kind::Long, "What survived in the generations that were collected"),
    ],
    request: None,
};

pub const ALLOCATION_FAMILY: Family = Family {
    table: "allocations",
    description: "Each allocation that .NET sampled, about one in every 100 KB",
    events: &[],
    parse: None,
    timing: Timing::Instant,
    owner: Owner::Thread,
    fields: &[TYPE, BYTES, STACK],
    request: None,
};

pub const TYPE: Field = Field::new(0, "type", Kind::Text, "The type of the sampled object");
pub const BYTES: Field =
    Field::new(1, "bytes", Kind::Long, "All that was allocated since the last sample, of any type");
pub const STACK: Field = STACK_ID.at(2);

const COLLECTION_START: u16 = 1;
const COLLECTION_STOP: u16 = 2;
const RESTART_END: u16 = 3;
const HEAP_STATS: u16 = 4;
const SUSPEND_START: u16 = 9;
const HEAP_HISTORY: u16 = 204;
pub const ALLOCATION_TICK: u16 = 10;
/// `AllocationSampled`, from .NET 10 on.
pub const RANDOM_ALLOCATION: u16 = 303;
/// The runtime's own stack, for the event that the thread logged last.
pub const STACK_WALK: u16 = 82;

const ADDRESS_SPACE: u64 = 1 << 48;

const FOR_COLLECTION: u16 = 1;
const FOR_PREPARATION: u16 = 6;
const BACKGROUND: u32 = 1;

#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub number: u32,
    pub generation: u32,
    pub reason: u32,
    pub is_background: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum CollectorEvent {
    /// The runtime also stops its threads for a debugger, and to shut down.
    Suspend {
        is_for_collector: bool,
    },
    Collect(Collection),
    /// The end of the collection with this number.
    Collected(u32),
    /// The size of one heap before a collection. A server has a heap for each CPU.
    Before(u64),
    /// Of all heaps, after the collection that has just ended.
    After {
        size: u64,
        promoted: u64,
    },
    Restart,
    Other,
}

impl CollectorEvent {
    pub fn has_id(id: u16) -> bool {
        matches!(id, COLLECTION_START | COLLECTION_STOP | RESTART_END | HEAP_STATS | SUSPEND_START | HEAP_HISTORY)
    }

    pub fn parse(record: &Record, id: u16) -> Option<Self> {
        let mut fields = record.fields();
        Some(match id {
            // The reason has 16 bits in version 0 and 32 later.
            SUSPEND_START => {
                Self::Suspend { is_for_collector: matches!(fields.u16()?, FOR_COLLECTION | FOR_PREPARATION) }
            }
            COLLECTION_START if record.version > 0 => Self::Collect(Collection {
                number: fields.u32()?,
                generation: fields.u32()?,
                reason: fields.u32()?,
                is_background: fields.u32()? == BACKGROUND,
            }),
            // Version 0 does not say which generation, so its pauses have none.
            COLLECTION_START => Self::Other,
            COLLECTION_STOP => Self::Collected(fields.u32()?),
            HEAP_STATS => Self::heap_stats(record)?,
            HEAP_HISTORY if record.version >= 3 => Self::heap_history(record)?,
            RESTART_END => Self::Restart,
            _ => Self::Other,
        })
    }

    /// Four generations, then counts of other things, and from version 2 on the heap of pinned objects.
    fn heap_stats(record: &Record) -> Option<Self> {
        let (mut fields, mut size, mut promoted) = (record.fields(), 0, 0);
        for generation in 0..if record.version < 2 { 4 } else { 5 } {
            size += plausible(fields.skip(if generation == 4 { 30 } else { 0 })?.u64()?)?;
            promoted += plausible(fields.u64()?)?;
        }
        Some(Self::After { size, promoted })
    }

    /// It ends with ten sizes for each generation, of which the first is that before the collection.
    fn heap_history(record: &Record) -> Option<Self> {
        let (mut fields, mut size) = (record.fields(), 0_u64);
        for _ in 0..fields.skip(26)?.skip_pointers(7)?.u32()? {
            size = plausible(size.checked_add(fields.pointer()?)?)?;
            fields.skip_pointers(9)?;
        }
        Some(Self::Before(size))
    }
}

fn plausible(size: u64) -> Option<u64> {
    (size < ADDRESS_SPACE).then_some(size)
}

pub fn reason_text(reason: u32) -> String {
    let words = match reason {
        0 => "small allocation",
        1 | 7 | 10 => "induced",
        2 | 9 | 11 | 13 => "low memory",
        4 => "large allocation",
        5 => "small object heap full",
        6 => "large object heap full",
        other => return format!("reason {other}"),
    };
    words.to_owned()
}

/// The bytes since the last tick, and the type if this version names one.
pub fn allocation<'a>(record: &Record<'a>) -> Option<(u64, WideStr<'a>)> {
    let mut fields = record.fields();
    let short_amount = fields.u32()?;
    match record.version {
        0 | 1 => Some((short_amount.into(), WideStr::default())),
        _ => {
            let bytes = fields.skip(6)?.u64().filter(|&bytes| bytes < ADDRESS_SPACE)?;
            Some((bytes, fields.skip_pointers(1)?.wide_str()))
        }
    }
}

/// The bytes that such a sample stands for, and its type.
///
/// Each byte is drawn with the same small chance, but an object at most once. So a sample stands for the mean distance
/// between two, and for the rest of its object, in which no other could fall.
pub fn random_allocation<'a>(record: &Record<'a>) -> Option<(u64, WideStr<'a>)> {
    const MEAN_DISTANCE: u64 = 100 << 10;
    let mut fields = record.fields();
    let type_name = fields.skip(6)?.skip_pointers(1)?.wide_str();
    let (size, drawn_offset) = (fields.skip_pointers(1)?.u64().filter(|&size| size < ADDRESS_SPACE)?, fields.u64()?);
    Some((MEAN_DISTANCE + size.saturating_sub(drawn_offset), type_name))
}

/// The addresses of a [`STACK_WALK`].
pub fn stack<'a>(record: &Record<'a>) -> Option<&'a [u8]> {
    let mut fields = record.fields();
    let count = fields.skip(4)?.u32()? as usize;
    Some(fields.rest().get(..count.checked_mul(record.pointer_size)?).unwrap_or(fields.rest()))
}
