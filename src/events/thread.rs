//! Thread start, end, rundown and naming.

use super::Phase;
use crate::etl::{Record, WideStr};

pub struct ThreadEvent<'a> {
    pub phase: Phase,
    pub pid: u32,
    pub tid: u32,
    pub start_address: u64,
    pub name: WideStr<'a>,
}

impl<'a> ThreadEvent<'a> {
    pub fn parse(record: &Record<'a>, opcode: u8) -> Option<Self> {
        let mut fields = record.fields();
        let (pid, tid) = (fields.u32()?, fields.u32()?);
        let start_address = fields.skip_pointers(5)?.pointer()?;
        // The name was appended without a new version, so only the length tells.
        let name = fields.skip_pointers(1)?.skip(8).map(|rest| rest.wide_str()).unwrap_or_default();
        Some(Self { phase: Phase::of_opcode(opcode), pid, tid, start_address, name })
    }

    pub fn parse_set_name(record: &Record<'a>) -> Option<Self> {
        let mut fields = record.fields();
        let (pid, tid) = (fields.u32()?, fields.u32()?);
        Some(Self { phase: Phase::Present, pid, tid, start_address: 0, name: fields.wide_str() })
    }
}
