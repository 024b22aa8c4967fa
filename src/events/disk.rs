//! Completed disk requests and hard page faults.

use crate::etl::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskOperation {
    Read,
    Write,
    Flush,
}

impl DiskOperation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Flush => "flush",
        }
    }
}

pub struct DiskEvent {
    pub operation: DiskOperation,
    pub disk: u32,
    pub bytes: u32,
    /// 0 for a flush, which belongs to no file.
    pub file_key: u64,
    /// Raw clock, queueing included.
    pub elapsed: i64,
    pub issuer_tid: Option<u32>,
}

impl DiskEvent {
    pub fn parse(record: &Record, opcode: u8) -> Option<Self> {
        let mut fields = record.fields();
        let disk = fields.u32()?;
        fields.skip(4)?;
        let (operation, bytes, file_key, elapsed) = if opcode == 14 {
            let elapsed = fields.i64()?;
            fields.skip_pointers(1)?;
            (DiskOperation::Flush, 0, 0, elapsed)
        } else {
            let operation = if opcode == 10 { DiskOperation::Read } else { DiskOperation::Write };
            (operation, fields.u32()?, fields.skip(12)?.pointer()?, fields.skip_pointers(1)?.i64()?)
        };
        let issuer_tid = if record.version >= 3 { Some(fields.u32()?) } else { record.origin.map(|origin| origin.tid) };
        Some(Self { operation, disk, bytes, file_key, elapsed, issuer_tid })
    }
}

pub struct HardFaultEvent {
    pub start_timestamp: i64,
    pub file_key: u64,
    pub tid: u32,
    pub bytes: u32,
}

impl HardFaultEvent {
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.fields();
        let start_timestamp = fields.i64()?;
        let file_key = fields.skip(8)?.skip_pointers(1)?.pointer()?;
        Some(Self { start_timestamp, file_key, tid: fields.u32()?, bytes: fields.u32()? })
    }
}
