//! Page faults that had to read the disk, each logged at its end.

use crate::etl::Record;
use crate::events::about::{About, KernelFlag, Profile};
use crate::events::provider::MEMORY;
use crate::events::schema::{Began, Event, Family, Field, KernelEvent, Kind, Owner, Request, Timing};

pub const SOURCE: About = About {
    name: "hard_faults",
    description: "hard faults",
    xperf: "HARD_FAULTS+DISK_IO+FILENAME",
    profile: Profile::Waits,
    flags: &[KernelFlag::new(0x2000, "HARD_FAULTS", "HardFaults").listed_as("hard faults")],
    may_be_silent: true,
    on_request: None,
    family: Some(&Family {
        table: "hard_faults",
        description: "Each page fault that read the disk",
        events: &[KernelEvent::new(MEMORY, 32, "HardFault")],
        parse: Some(parse),
        timing: Timing::SpanByEnd,
        owner: Owner::Thread,
        fields: &[PATH, BYTES],
        request: Some(Request { name: "hard fault", operation: None, path: PATH, bytes: BYTES, only_if: None }),
    }),
};

pub const PATH: Field = Field::new(0, "path", Kind::Path { unknown: None }, "The file that the page was read from");
pub const BYTES: Field = Field::new(1, "bytes", Kind::Number, "Bytes read");

fn parse(record: &Record, _: KernelEvent) -> Option<Event> {
    let mut fields = record.fields();
    let start_timestamp = fields.i64()?;
    let _file_offset = fields.u64()?;
    let _address = fields.pointer()?;
    let file_key = fields.pointer()?;
    let tid = fields.u32()?;
    let bytes = fields.u32()?;
    Some(Event::new(Began::At(start_timestamp), Some(tid)).with(PATH, file_key).with(BYTES, bytes))
}
