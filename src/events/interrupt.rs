//! Deferred procedure calls and interrupt service routines, each logged at its end.

use super::stack::code_address;
use crate::etl::Record;

pub struct InterruptEvent {
    pub is_isr: bool,
    pub start_timestamp: i64,
    pub routine: u64,
}

impl InterruptEvent {
    pub fn parse(record: &Record, opcode: u8) -> Option<Self> {
        let mut fields = record.fields();
        let (start_timestamp, routine) = (fields.i64()?, code_address(fields.pointer()?));
        Some(Self { is_isr: matches!(opcode, 50 | 67), start_timestamp, routine })
    }
}
