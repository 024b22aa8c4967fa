//! Makes a recording self-contained, as `xperf -merge` does.
//!
//! The file is copied and not appended to: an image's ids share its event's time, and time must not fall on a CPU.

mod header;
mod images;
mod machine_records;
mod output;
mod ring;
mod schemas;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::counters::MachineCounter;
use super::machine::Machine;
use crate::diagnostics::Code;
use crate::error::{Error, Result};
use crate::etl::{Buffer, BufferSpace, EtlFile, EventKey, Guid, Record, Records};
use crate::events::described::manifest;
use crate::events::opcode;
use crate::events::process::ProcessEvent;
use crate::events::provider::{self, CLR_RUNDOWN, IMAGE, PERF_INFO, PROCESS};
use crate::events::sample;
use crate::events::system::{COMMAND_OPCODE, DELAYS_ENABLED_OPCODE};
use header::{Header, overwrite, timestamp_offset};
use images::Images;
use opcode::{END, END_RUNDOWN, IMAGE_LOAD, START, START_RUNDOWN};
use output::{Added, Output};
use schemas::Schemas;

/// Timestamps here are on the logger's clock.
#[derive(Serialize, Deserialize)]
pub struct Mark {
    pub timestamp: i64,
    pub text: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Launch {
    pub pid: u32,
    /// Until then the pid may have been another process's.
    pub not_before: i64,
}

pub struct Ring {
    /// The sample interval, which must be added because the ring has overwritten the event that gave it.
    pub interval: Option<u32>,
}

#[derive(Default)]
pub struct Additions {
    pub marks: Vec<Mark>,
    pub launch: Option<Launch>,
    pub counters: Vec<MachineCounter>,
    /// Whether they were switched on, which Windows does not say.
    pub has_window_delays: bool,
    /// From a second logger, which ran while a ring was being saved, or after the recording.
    pub rundown: Option<EtlFile>,
    pub ring: Option<Ring>,
}

pub struct Merged {
    pub bytes: u64,
    pub duration_ns: i64,
    pub events_lost: u32,
    pub buffers_lost: u32,
    pub marks_dropped: usize,
    pub has_samples: bool,
    pub lacks_rundown: bool,
    pub is_rundown_incomplete: bool,
    /// Those that logged anything.
    pub providers: BTreeSet<Guid>,
    /// The names of programs and DLLs whose files are no longer those that ran.
    pub unidentified: Vec<String>,
}

pub fn merge(raw: EtlFile, additions: Additions, machine: &dyn Machine, path: &Path) -> Result<Merged> {
    let Additions { mut marks, launch, counters, has_window_delays, rundown, ring } = additions;
    let failed = |cause| Error::file(path, cause);
    let mut header = Header::read(&raw)?;
    let mut buffers = raw.buffers.get(1..).unwrap_or_default().to_vec();
    let mut span = raw.clock.zero..=i64::MAX;
    if ring.is_some() {
        (buffers, span) = ring::whole_part(&raw, &buffers)?;
    }
    let (start, mark_count) = (*span.start(), marks.len());

    let mut timed = machine_records::paths(machine, start);
    timed.extend(ring.as_ref().and_then(|ring| ring.interval).map(|interval| machine_records::timer(interval, start)));
    timed.extend(machine_records::counters(&counters, start));
    timed.extend(has_window_delays.then(|| Added::new(provider::RECORDER, DELAYS_ENABLED_OPCODE, start, Vec::new())));
    marks.retain(|mark| span.contains(&mark.timestamp));
    marks.sort_by_key(|mark| mark.timestamp);
    for mark in &marks {
        let payload = [mark.text.as_bytes(), &[0]].concat();
        timed.push(Added::kernel(PERF_INFO, opcode::MARK, mark.timestamp, payload));
    }

    let file = File::create(path).map_err(failed)?;
    let output = Output::new(file, &header, raw.header.buffer_size, timed).map_err(failed)?;
    let mut copier = Copier {
        output,
        images: Images::new(&raw, machine),
        schemas: Schemas::new(machine),
        launch,
        has_samples: false,
        path,
    };
    let mut damaged = u32::from([Code::FileTruncated, Code::CorruptBuffer].iter().any(|&it| raw.diagnostics.has(it)));
    let mut space = BufferSpace::default();
    for buffer in &buffers {
        let is_whole = each_record(&raw, buffer, &mut space, |record, bytes| {
            if ring.is_some() && record.timestamp < start { Ok(()) } else { copier.copy(buffer.cpu, record, bytes) }
        })?;
        damaged += u32::from(!is_whole);
    }
    let providers = copier.schemas.providers_met();
    let mut listed = Vec::new();
    if let Some(rundown) = &rundown {
        copier.copy_descriptions(rundown)?;
        if ring.is_some() {
            listed = ring::rundown_at(rundown, *span.end())?;
        }
    }
    for bytes in &listed {
        for record in Records::new(bytes).flatten() {
            copier.copy(0, &record, bytes)?;
        }
    }

    if ring.is_some() {
        header.move_to(&(start..=copier.output.latest().max(start)));
    }

    // The copy has no damage and no flagged buffers, so its header must tell of them.
    let lost = |code| raw.diagnostics.iter().find(|it| it.code == code).map_or(0, |it| it.count as u32);
    let (events_lost, buffers_lost) = (lost(Code::EventsLost), lost(Code::BuffersLost).saturating_add(damaged));
    header.set_losses(events_lost, buffers_lost);
    let end = copier.output.latest().max(start);
    Ok(Merged {
        bytes: copier.output.close(header).map_err(failed)?,
        duration_ns: raw.clock.duration_ns(end.saturating_sub(start)),
        events_lost,
        buffers_lost,
        marks_dropped: mark_count - marks.partition_point(|mark| mark.timestamp <= end),
        has_samples: copier.has_samples,
        lacks_rundown: ring.is_some() && listed.is_empty(),
        is_rundown_incomplete: rundown
            .is_some_and(|file| [Code::EventsLost, Code::BuffersLost].iter().any(|&code| file.diagnostics.has(code))),
        providers,
        unidentified: copier.images.unidentified.into_iter().collect(),
    })
}

/// Copies records, with what is to be said about each beside it.
struct Copier<'a> {
    output: Output,
    images: Images<'a>,
    schemas: Schemas<'a>,
    /// Until the command's process has been met.
    launch: Option<Launch>,
    has_samples: bool,
    path: &'a Path,
}

impl Copier<'_> {
    /// Moves the runtimes' lists of methods and EventSources' manifests to the recording's end.
    fn copy_descriptions(&mut self, rundown: &EtlFile) -> Result<()> {
        let (end, mut space) = (self.output.latest(), BufferSpace::default());
        for buffer in &rundown.buffers {
            each_record(rundown, buffer, &mut space, |record, bytes| match record.key {
                EventKey::Manifest { provider, id, .. }
                    if matches!(provider, CLR_RUNDOWN | provider::SCRIPT) || id == manifest::CHUNK_ID =>
                {
                    let mut bytes = bytes.to_vec();
                    overwrite(&mut bytes, timestamp_offset(record), &end.to_le_bytes());
                    self.output.push(0, end, &[], &bytes).map_err(|cause| Error::file(self.path, cause))
                }
                _ => Ok(()),
            })?;
        }
        Ok(())
    }

    fn copy(&mut self, cpu: u16, record: &Record, bytes: &[u8]) -> Result<()> {
        let mut notes = Vec::new();
        match provider::canonical(record.key) {
            EventKey::Kernel { group: PROCESS | IMAGE, opcode: opcode @ IMAGE_LOAD }
            | EventKey::Kernel { group: IMAGE, opcode: opcode @ (END | START_RUNDOWN | END_RUNDOWN) } => {
                notes = self.images.ids(record, opcode);
            }
            // Its start, or in a ring that no longer holds that, its end or the rundown.
            EventKey::Kernel { group: PROCESS, opcode: opcode @ (START | END | END_RUNDOWN) } => {
                let pid = ProcessEvent::parse(record, opcode).map(|process| process.pid);
                let launch = self.launch.take_if(|it| Some(it.pid) == pid && record.timestamp >= it.not_before);
                notes.extend(launch.map(|launch| {
                    Added::new(provider::RECORDER, COMMAND_OPCODE, record.timestamp, launch.pid.to_le_bytes().into())
                }));
            }
            EventKey::Kernel { group: PERF_INFO, opcode: sample::SAMPLE } => self.has_samples = true,
            EventKey::Manifest { provider, id, .. } => notes = self.schemas.of(record, provider, id),
            _ => {}
        }
        self.output.push(cpu, record.timestamp, &notes, bytes).map_err(|cause| Error::file(self.path, cause))
    }
}

/// Visits each record with its bytes. Returns whether the buffer could be read to its end.
fn each_record(
    file: &EtlFile,
    buffer: &Buffer,
    space: &mut BufferSpace,
    mut visit: impl FnMut(&Record, &[u8]) -> Result<()>,
) -> Result<bool> {
    let Some(body) = file.read_body(buffer, space)? else { return Ok(false) };
    let mut records = Records::new(body);
    loop {
        let start = records.offset();
        match records.next() {
            Some(Ok(record)) => visit(&record, body.get(start..records.offset().min(body.len())).unwrap_or_default())?,
            rest => return Ok(rest.is_none()),
        }
    }
}
