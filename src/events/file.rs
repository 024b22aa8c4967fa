//! File names, file operations and their ends.

use crate::etl::{Record, WideStr};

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
        Some(Self { key: fields.pointer()?, holds_from_now: matches!(opcode, 0 | 32), path: fields.wide_str() })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FileOperation {
    Open,
    Cleanup,
    Close,
    Read,
    Write,
    SetInfo,
    Delete,
    Rename,
    List,
    Flush,
    QueryInfo,
    Control,
    Watch,
}

impl FileOperation {
    /// In the order of their opcodes, from 64, with a gap at 76.
    pub const ALL: [Self; 13] = {
        use FileOperation::*;
        [Open, Cleanup, Close, Read, Write, SetInfo, Delete, Rename, List, Flush, QueryInfo, Control, Watch]
    };

    fn of_opcode(opcode: u8) -> Option<Self> {
        Self::ALL.get(usize::from(opcode.checked_sub(if opcode > 76 { 65 } else { 64 })?)).copied()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Cleanup => "cleanup",
            Self::Close => "close",
            Self::Read => "read",
            Self::Write => "write",
            Self::SetInfo => "set-info",
            Self::Delete => "delete",
            Self::Rename => "rename",
            Self::List => "list",
            Self::Flush => "flush",
            Self::QueryInfo => "query-info",
            Self::Control => "control",
            Self::Watch => "watch",
        }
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
    pub path: WideStr<'a>,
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
        fields.skip_pointers(usize::from(matches!(operation, SetInfo | Delete | Rename | QueryInfo | Control)))?;
        let tid = early_tid.or_else(|| fields.u32())?;
        let mut rest = fields;
        let (size_or_code, flags) = (rest.u32().unwrap_or(0), rest.u32().unwrap_or(0));
        if operation == Control && NOTIFICATION_CONTROLS.contains(&size_or_code) {
            operation = Watch;
        }
        let is_paging = moves_data && flags & PAGING_IO != 0;
        let path = if operation == Open { fields.skip(12)?.wide_str() } else { WideStr::default() };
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
