//! File names, file operations and their ends.

use crate::etl::{Record, WideStr};
use crate::events::about::{About, KernelFlag, Profile};
use crate::events::opcode::{FILE_CREATE, FILE_NAME};
use crate::events::schema::{Family, Field, Kind, Owner, Request, Timing};

pub const UNKNOWN_FILE: &str = "[unknown file]";

pub const SOURCE: About = About {
    name: "files",
    description: "file operations",
    xperf: "FILE_IO+FILE_IO_INIT+DISK_IO+FILENAME",
    profile: Profile::Waits,
    flags: &[
        KernelFlag::new(0x400_0000, "FILE_IO_INIT", "FileIOInit").listed_as("file I/O"),
        KernelFlag::new(0x200_0000, "FILE_IO", "FileIO"),
    ],
    may_be_silent: false,
    on_request: None,
    family: Some(&Family {
        table: "file_io",
        description: "Each file operation",
        events: &[],
        parse: None,
        timing: Timing::Span,
        owner: Owner::Thread,
        fields: &[OPERATION, PATH, BYTES, STATUS, FAILED, IS_FILE_IO, NEW_PATH],
        request: Some(Request {
            name: "file",
            operation: Some(OPERATION),
            path: PATH,
            bytes: BYTES,
            only_if: Some(IS_FILE_IO),
        }),
    }),
};

pub const OPERATION: Field =
    Field::new(0, "operation", Kind::Word(FileOperation::NAMES), "open, read, write, close and so on");
pub const PATH: Field = Field::new(1, "path", Kind::Path { unknown: Some(UNKNOWN_FILE) }, "The file, pipe or device");
pub const BYTES: Field = Field::new(2, "bytes", Kind::Number, "Bytes moved");
pub const STATUS: Field = Field::new(3, "status", Kind::Status, "Its NTSTATUS; null if its end was not recorded");
pub const FAILED: Field = Field::new(4, "failed", Kind::Flag, "Whether it failed");
pub const IS_FILE_IO: Field =
    Field::new(5, "io_ns", Kind::LengthIfSet, "Its length; null for a pipe, device, directory watch or unknown file");
pub const NEW_PATH: Field =
    Field::new(6, "new_path", Kind::Path { unknown: None }, "The name that a rename or link gave it").added();

pub const OPERATION_END: u8 = 76;
const PAGING_IO: u32 = 2;

/// Requests for an opportunistic lock or the change journal stay open until something happens, like a directory watch.
const NOTIFICATION_CONTROLS: [u32; 6] = [0x9_0000, 0x9_0004, 0x9_0008, 0x9_005c, 0x9_00bb, 0x9_0240];

pub struct FileNameEvent<'a> {
    pub key: u64,
    /// Otherwise the name held until now: keys are reused, and most are named only when deleted or run down.
    pub holds_from_now: bool,
    pub path: WideStr<'a>,
}

impl<'a> FileNameEvent<'a> {
    pub fn parse(record: &Record<'a>, opcode: u8) -> Option<Self> {
        let mut fields = record.fields();
        Some(Self {
            key: fields.pointer()?,
            holds_from_now: matches!(opcode, FILE_NAME | FILE_CREATE),
            path: fields.wide_str(),
        })
    }
}

crate::text::named_enum!(
    FileOperation {
        Open "open",
        Cleanup "cleanup",
        Close "close",
        Read "read",
        Write "write",
        SetInfo "set-info",
        Delete "delete",
        Rename "rename",
        List "list",
        Flush "flush",
        QueryInfo "query-info",
        Control "control",
        Watch "watch",
        Link "link",
    }
);

/// These repeat a delete, rename or link under the same request, and add a path.
const OPCODES_WITH_A_PATH: std::ops::RangeInclusive<u8> = 79..=81;

impl FileOperation {
    pub fn has_opcode(opcode: u8) -> bool {
        opcode == OPERATION_END || Self::of_opcode(opcode).is_some()
    }

    fn of_opcode(opcode: u8) -> Option<Self> {
        Some(match opcode {
            64 => Self::Open,
            65 => Self::Cleanup,
            66 => Self::Close,
            67 => Self::Read,
            68 => Self::Write,
            69 => Self::SetInfo,
            70 | 79 => Self::Delete,
            71 | 80 => Self::Rename,
            72 => Self::List,
            73 => Self::Flush,
            74 => Self::QueryInfo,
            75 => Self::Control,
            77 => Self::Watch,
            81 => Self::Link,
            _ => return None,
        })
    }
}

pub struct FileEvent<'a> {
    pub operation: FileOperation,
    /// The request, which its end event names too.
    pub irp: u64,
    /// One open handle.
    pub object: u64,
    /// The file; 0 for an open, which has the path instead.
    pub key: u64,
    pub tid: u32,
    /// The cache filling or emptying itself, on behalf of an operation that has its own event.
    pub is_paging: bool,
    /// What an open or a delete is about, or the new name that a rename or link gives.
    pub path: Option<WideStr<'a>>,
}

impl<'a> FileEvent<'a> {
    pub fn parse(record: &Record<'a>, opcode: u8) -> Option<Self> {
        use FileOperation::*;
        let mut operation = FileOperation::of_opcode(opcode)?;
        let moves_data = matches!(operation, Read | Write);
        let mut fields = record.fields();
        let irp = fields.skip(if moves_data { 8 } else { 0 })?.pointer()?;
        // Version 3 narrowed the thread id and moved it behind the pointers.
        let early_tid = if record.version < 3 { Some(fields.pointer()? as u32) } else { None };
        let object = fields.pointer()?;
        let key = if operation == Open { 0 } else { fields.pointer()? };
        if matches!(operation, SetInfo | Delete | Rename | Link | QueryInfo | Control) {
            let _extra_info = fields.pointer()?;
        }
        let tid = early_tid.or_else(|| fields.u32())?;
        let mut rest = fields;
        let (size_or_code, flags) = (rest.u32().unwrap_or(0), rest.u32().unwrap_or(0));
        if operation == Control && NOTIFICATION_CONTROLS.contains(&size_or_code) {
            operation = Watch;
        }
        let is_paging = moves_data && flags & PAGING_IO != 0;
        let path = match operation {
            Open => Some(fields.skip(12)?.wide_str()),
            _ if OPCODES_WITH_A_PATH.contains(&opcode) => Some(fields.skip(4)?.wide_str()),
            _ => None,
        };
        Some(Self { operation, irp, object, key, tid, is_paging, path })
    }
}

pub struct FileEndEvent {
    pub irp: u64,
    /// For a read or write, the bytes moved.
    pub information: u64,
    pub status: u32,
}

impl FileEndEvent {
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.fields();
        Some(Self { irp: fields.pointer()?, information: fields.pointer()?, status: fields.u32()? })
    }
}
