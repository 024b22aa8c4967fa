//! Events about the recording itself: the volume table, services, marks and the recorded command.

use crate::etl::{Record, WideStr};

/// The name of our recorder's logger, which a trace's header keeps.
pub const OWN_LOGGER: &str = "etl-analyze";

/// Under our recorder's GUID: a u32 pid, the command's process at the record's time.
pub const COMMAND_OPCODE: u8 = 1;

/// In the group of the machine's configuration.
pub const SERVICE: u8 = 15;

/// Its pid, which is 0 unless it is running, and its short name.
pub fn service<'a>(record: &Record<'a>) -> Option<(u32, WideStr<'a>)> {
    let mut fields = record.fields();
    Some((fields.u32()?, fields.skip(8)?.wide_str()))
}

/// Also ours, and empty: Win32k was asked for windows' delays, so a trace without any had none.
pub const DELAYS_ENABLED_OPCODE: u8 = 2;

/// The first of the masks that say which kernel events were switched on.
pub fn enable_flags(record: &Record) -> Option<u32> {
    record.fields().u32()
}

pub fn command_pid(record: &Record) -> Option<u32> {
    record.fields().u32()
}

/// An NT path prefix and the DOS prefix that it stands for.
pub fn volume_mapping(record: &Record) -> (String, String) {
    let mut fields = record.fields();
    (fields.wide_str().decode(), fields.wide_str().decode())
}

pub fn mark(record: &Record) -> String {
    String::from_utf8_lossy(record.fields().narrow_str()).into_owned()
}
