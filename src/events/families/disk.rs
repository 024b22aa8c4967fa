//! Disk requests, each logged when it completes.

use crate::etl::Record;
use crate::events::about::{About, KernelFlag, Profile};
use crate::events::provider::DISK as GROUP;
use crate::events::schema::{Began, Event, Family, Field, KernelEvent, Kind, Owner, Request, Timing};

const READ: u8 = 10;
const WRITE: u8 = 11;
const FLUSH: u8 = 14;

pub const SOURCE: About = About {
    name: "disk",
    description: "disk I/O",
    xperf: "DISK_IO+FILENAME+HARD_FAULTS",
    profile: Profile::Waits,
    flags: &[
        KernelFlag::new(0x100, "DISK_IO", "DiskIO").listed_as("disk I/O").with_rundown(),
        KernelFlag::new(0x400, "DISK_IO_INIT", "DiskIOInit"),
        KernelFlag::new(0x200, "FILENAME", "Filename").with_rundown(),
    ],
    may_be_silent: true,
    on_request: None,
    family: Some(&Family {
        table: "disk_io",
        description: "Each disk request",
        events: &[
            KernelEvent::new(GROUP, READ, "Read"),
            KernelEvent::new(GROUP, WRITE, "Write"),
            KernelEvent::new(GROUP, FLUSH, "Flush"),
        ],
        parse: Some(parse),
        timing: Timing::SpanByEnd,
        owner: Owner::Thread,
        fields: &[OPERATION, PATH, DISK, BYTES],
        request: Some(Request { name: "disk", operation: Some(OPERATION), path: PATH, bytes: BYTES, only_if: None }),
    }),
};

pub const OPERATION: Field = Field::new(0, "operation", Kind::Word(DiskOperation::NAMES), "read, write or flush");
pub const PATH: Field = Field::new(1, "path", Kind::Path { unknown: None }, "The file");
pub const DISK: Field = Field::new(2, "disk", Kind::Number, "The disk's number");
pub const BYTES: Field = Field::new(3, "bytes", Kind::Number, "Bytes moved");

crate::text::named_enum!(DiskOperation { Read "read", Write "write", Flush "flush" });

fn parse(record: &Record, event: KernelEvent) -> Option<Event> {
    let mut fields = record.fields();
    let disk = fields.u32()?;
    let _irp_flags = fields.u32()?;
    // A flush belongs to no file.
    let (mut operation, mut bytes, mut file_key) = (DiskOperation::Flush, 0, 0);
    let elapsed;
    if event.opcode == FLUSH {
        elapsed = fields.i64()?;
        let _irp = fields.pointer()?;
    } else {
        operation = if event.opcode == READ { DiskOperation::Read } else { DiskOperation::Write };
        bytes = fields.u32()?;
        let _reserved = fields.u32()?;
        let _disk_offset = fields.u64()?;
        file_key = fields.pointer()?;
        let _irp = fields.pointer()?;
        elapsed = fields.i64()?;
    }
    let issuer = if record.version >= 3 { Some(fields.u32()?) } else { record.origin.map(|origin| origin.tid) };
    let issuer = issuer.filter(|&tid| tid != 0 && tid != u32::MAX);
    let event = Event::new(Began::TicksAgo(elapsed), issuer);
    Some(event.with(OPERATION, operation as u8).with(PATH, file_key).with(DISK, disk).with(BYTES, bytes))
}
