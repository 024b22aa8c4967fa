//! Where .NET put each compiled method, and which assembly it is from.

use super::Phase;
use super::provider::{CLR_RUNDOWN, CLR_RUNTIME};
use crate::etl::{Guid, Record, WideStr};

/// The rundown provider uses the same two ids for the lists at the start and at the end.
pub const METHOD_LOAD: u16 = 143;
pub const METHOD_UNLOAD: u16 = 144;

pub struct MethodEvent<'a> {
    pub phase: Phase,
    pub pid: u32,
    pub module: u64,
    pub start: u64,
    pub size: u32,
    pub type_name: WideStr<'a>,
    pub method_name: WideStr<'a>,
}

impl<'a> MethodEvent<'a> {
    pub fn parse(record: &Record<'a>, provider: Guid, id: u16) -> Option<Self> {
        let phase = match (provider, id) {
            (CLR_RUNTIME, METHOD_LOAD) => Phase::Start,
            (CLR_RUNTIME, _) => Phase::End,
            _ => Phase::Present,
        };
        let mut fields = record.fields();
        let (module, start, size) = (fields.skip(8)?.u64()?, fields.u64()?, fields.u32()?);
        let (type_name, method_name) = (fields.skip(8)?.wide_str(), fields.wide_str());
        Some(Self { phase, pid: record.origin?.pid, module, start, size, type_name, method_name })
    }
}

/// The file of an assembly, which the runtime calls a module.
pub struct AssemblyEvent<'a> {
    pub module: u64,
    /// Only a name, for one that was made in memory.
    pub path: WideStr<'a>,
}

impl<'a> AssemblyEvent<'a> {
    /// A load, an unload, or either of the two rundowns.
    pub fn is_one(event: (Guid, u16)) -> bool {
        matches!(event, (CLR_RUNTIME, 152 | 153) | (CLR_RUNDOWN, 153 | 154))
    }

    pub fn parse(record: &Record<'a>) -> Option<Self> {
        let mut fields = record.fields();
        Some(Self { module: fields.u64()?, path: fields.skip(16)?.wide_str() })
    }
}
