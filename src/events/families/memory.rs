//! VirtualAlloc and VirtualFree.

use crate::etl::Record;
use crate::events::about::{About, KernelFlag, Profile};
use crate::events::provider::MEMORY;
use crate::events::schema::{Family, Field, Kind, Owner, STACK_ID, Timing};
use crate::text::named_enum;

pub const ALLOCATE: u8 = 98;
pub const FREE: u8 = 99;
/// One for each range of private memory, as a logger stops.
pub const END_RUNDOWN: u8 = 129;

pub const SOURCE: About = About {
    name: "memory",
    description: "memory commits",
    xperf: "VIRT_ALLOC -stackwalk VirtualAlloc",
    profile: Profile::Memory,
    flags: &[KernelFlag::new(0x4000, "VIRT_ALLOC", "VirtualAllocation").listed_as("memory commits").with_stack(
        MEMORY,
        ALLOCATE,
        "VirtualAlloc",
    )],
    may_be_silent: true,
    on_request: Some(
        "`etl-analyze record --profile memory -o trace.etl -- COMMAND` or \
         `xperf -on PROC_THREAD+LOADER+VIRT_ALLOC -stackwalk VirtualAlloc`",
    ),
    family: Some(&FAMILY),
};

pub const FAMILY: Family = Family {
    table: "virtual_memory",
    description: "Each reservation, commit and release of address space",
    events: &[],
    parse: None,
    timing: Timing::Instant,
    owner: Owner::Thread,
    fields: &[OPERATION, BASE, BYTES, CHANGED, OWNER, STACK],
    request: None,
};

pub const OPERATION: Field =
    Field::new(0, "operation", Kind::Word(Operation::NAMES), "reserve, commit, decommit or release");
pub const BASE: Field = Field::new(1, "base", Kind::Address, "The first address");
pub const BYTES: Field = Field::new(2, "bytes", Kind::Long, "The size of the range");
pub const CHANGED: Field = Field::new(
    3,
    "changed_bytes",
    Kind::Long,
    "Of a commit, the part that the trace had not seen committed; of a decommit or release, the part that it had",
);
pub const OWNER: Field =
    Field::new(4, "owner_process_id", Kind::Process, "Whose memory it is, which is not always the caller's");
pub const STACK: Field = STACK_ID.at(5);

/// No address space is larger.
const MOST_BYTES: u64 = 1 << 48;

named_enum!(Operation { Reserve "reserve", Commit "commit", Decommit "decommit", Release "release" });

#[derive(Clone, Copy, Debug)]
pub struct MemoryEvent {
    pub base: u64,
    pub bytes: u64,
    pub pid: u32,
    /// `None` for one that changes neither, such as MEM_RESET.
    pub operation: Option<Operation>,
    /// A commit can reserve its range too.
    pub reserves: bool,
}

impl MemoryEvent {
    pub fn parse(record: &Record) -> Option<Self> {
        const RESERVE: u32 = 0x2000;
        const FLAGS: [(u32, Operation); 4] = [
            (0x8000, Operation::Release),
            (0x4000, Operation::Decommit),
            (0x1000, Operation::Commit),
            (RESERVE, Operation::Reserve),
        ];
        let mut fields = record.fields();
        let (base, bytes) = (fields.pointer()?, fields.pointer().filter(|&bytes| bytes <= MOST_BYTES)?);
        let (pid, flags) = (fields.u32()?, fields.u32()?);
        let operation = FLAGS.iter().find(|(flag, _)| flags & flag != 0).map(|(_, operation)| *operation);
        Some(Self { base, bytes, pid, operation, reserves: flags & RESERVE != 0 })
    }
}

/// How much of an [`END_RUNDOWN`]'s range is committed. `None` where the payload ends before that.
pub fn committed_bytes(record: &Record) -> Option<u64> {
    record.fields().skip_pointers(2)?.skip(8)?.pointer().filter(|&bytes| bytes <= MOST_BYTES)
}
