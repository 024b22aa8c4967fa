//! Facts about the recording as a whole.

use super::{Cut, ProcessId, Span};
use crate::decode::{Recorded, Rows};
use crate::diagnostics::Code;
use crate::etl::EtlFile;
use crate::events::Phase;

#[derive(Clone, Debug, Default)]
pub struct TraceInfo {
    pub cpus: u32,
    pub cpu_mhz: u32,
    pub os_version: (u8, u8),
    pub os_build: u32,
    /// A FILETIME: 100 ns since 1601, UTC.
    pub start_time: i64,
    pub span: Span,
    pub records: u64,
    pub recorded: Recorded,
    /// The first sampling interval, if there are samples.
    pub sample_interval: Option<i64>,
    /// The process that `record -- COMMAND` started.
    pub command: Option<ProcessId>,
    /// For an export of less than the whole trace.
    pub cut: Option<Cut>,
}

/// How far the files can be believed to hold every event.
#[derive(Clone, Copy)]
pub(super) struct Coverage {
    /// A ring overwrote its oldest buffers, a different number for each CPU.
    pub start_lost: bool,
    pub end_lost: bool,
    pub middle_lost: bool,
    /// The scheduler's clock tick.
    pub tick_ns: i64,
}

impl Coverage {
    pub fn new(files: &[EtlFile], rows: &Rows) -> Self {
        let middle = rows.activity.first.midpoint(rows.activity.last);
        let has_start_rundown =
            rows.threads.iter().any(|row| row.phase == Phase::Present && !row.is_renaming && row.time <= middle);
        let has = |code| rows.diagnostics.has(code);
        Self {
            start_lost: files.iter().any(|file| file.header.is_ring) && !has_start_rundown,
            end_lost: has(Code::FileTruncated) || has(Code::FileNotClosed),
            middle_lost: [Code::EventsLost, Code::BuffersLost, Code::CorruptBuffer, Code::CorruptRecord]
                .into_iter()
                .any(has),
            tick_ns: files.iter().map(|file| file.header.tick_ns).max().unwrap_or(0),
        }
    }

    pub fn report(self, rows: &mut Rows, lacks_names: bool) {
        let has_activity = rows.activity.first <= rows.activity.last;
        // Either rundown will do: the one at the end lists whatever was there all along.
        let has_rundown = rows.processes.iter().any(|row| row.phase == Phase::Present);
        rows.diagnostics.count(Code::RingWrapped, (has_activity && self.start_lost).into());
        rows.diagnostics.count(Code::NoRundown, (has_activity && lacks_names && !has_rundown).into());
    }
}

impl TraceInfo {
    pub(super) fn new(files: &[EtlFile], rows: &Rows, coverage: Coverage) -> Self {
        let Some(header) = files.iter().map(|file| &file.header).min_by_key(|header| header.start_time) else {
            return Self::default();
        };
        let has_activity = rows.activity.first <= rows.activity.last;
        let start = if coverage.start_lost && has_activity { rows.activity.first } else { rows.extent.first.min(0) };
        let last_kernel_event = rows.cpu_extents.values().map(|extent| extent.last).max().filter(|&last| last > start);
        // Closing the file can take seconds in which nothing is recorded, so the header's end is the last resort.
        let end = last_kernel_event.unwrap_or(rows.extent.last.max(header.duration_ns().unwrap_or(0)));
        Self {
            cpus: header.cpus,
            cpu_mhz: header.cpu_mhz,
            os_version: header.os_version,
            os_build: header.os_build,
            start_time: header.start_time,
            span: Span::new(start, end.max(start)),
            records: rows.records,
            recorded: rows.recorded,
            sample_interval: None,
            command: None,
            cut: None,
        }
    }
}
