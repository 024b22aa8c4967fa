//! Whether several `.etl` files are one recording, and putting them on one clock if so.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::folder::is_named_as_trace;
use super::listed;
use crate::diagnostics::Code;
use crate::error::{Error, Result};
use crate::etl::{BufferSpace, EtlFile, EventKey, LogHeader, Records};
use crate::events::provider::{self, DISK, FILE, PERF_INFO, THREAD};
use crate::events::sample::SAMPLE;
use crate::events::switch::{COMPACT_SWITCHES, SWITCH};
use crate::text;

/// In FILETIME units.
const SECOND: i64 = 10_000_000;

/// The loggers of a recording start and stop one after another, and a rundown may follow them all.
const LONGEST_GAP: i64 = 60 * SECOND;

/// From one file of a series to the next.
const LONGEST_CHANGEOVER: i64 = SECOND / 10;

/// The boot time is worked out anew for each file.
const BOOT_TIME_ERROR: i64 = 5 * SECOND;

/// `container` is the archive or folder.
pub fn join(container: &Path, mut files: Vec<EtlFile>) -> Result<Vec<EtlFile>> {
    files.sort_by(|a, b| (a.header.start_time, &a.path).cmp(&(b.header.start_time, &b.path)));
    let mut files = without_copies(files)?;
    if files.len() > 1 && !is_one_recording(&Vec::from_iter(&files))? {
        let list = listed(files.iter().map(|file| describe(container, file)));
        let advice = if container.is_dir() { "name one" } else { "unpack it and name one" };
        return Err(Error::file(container, format!("it holds traces that are not one recording; {advice}:{list}")));
    }
    let gap = gap_in_series(&files);
    if let [first, later @ ..] = &mut files[..] {
        if let Some(gap) = gap {
            first.diagnostics.add(Code::PartMissing, 1, || gap);
        }
        for file in later {
            file.clock.zero = file.header.timestamp_at_start_of(&first.header);
        }
    }
    Ok(files)
}

/// A file and its backup, or the same download twice, are one recording.
fn without_copies(files: Vec<EtlFile>) -> Result<Vec<EtlFile>> {
    let mut kept: Vec<EtlFile> = Vec::new();
    for file in files {
        // Only the first that looks alike is compared, so that many near copies cannot cost the square of their number.
        let alike = kept.iter().find(|other| (&other.header, other.size) == (&file.header, file.size));
        let is_copy = alike.map_or(Ok(false), |other| have_same_bytes(other, &file));
        if !is_copy.map_err(|cause| Error::file(&file.path, cause))? {
            kept.push(file);
        }
    }
    Ok(kept)
}

fn have_same_bytes(one: &EtlFile, other: &EtlFile) -> io::Result<bool> {
    const READ_SIZE: usize = 1 << 18;
    let mut one = BufReader::with_capacity(READ_SIZE, one.contents()?);
    let mut other = BufReader::with_capacity(READ_SIZE, other.contents()?);
    loop {
        let (these, those) = (one.fill_buf()?, other.fill_buf()?);
        let count = these.len().min(those.len());
        if count == 0 || these.get(..count) != those.get(..count) {
            return Ok(these.is_empty() && those.is_empty());
        }
        one.consume(count);
        other.consume(count);
    }
}

/// Names the first file that does not follow straight on from the last of its series.
fn gap_in_series(files: &[EtlFile]) -> Option<String> {
    let mut series: Vec<_> = files.iter().filter(|file| file.header.is_in_series).collect();
    series.sort_by_key(|file| (&file.header.logger, file.header.start_time));
    let has_gap = |[earlier, later]: &&[&EtlFile; 2]| {
        let (earlier, later) = (&earlier.header, &later.header);
        let gap = later.start_time.saturating_sub(earlier.end_time);
        earlier.logger == later.logger && earlier.end_time != 0 && gap > LONGEST_CHANGEOVER
    };
    series.array_windows().find(has_gap).map(|[_, later]| format!("the one before {}", name(&later.path)))
}

/// The names of the files in `file`'s folder that make one recording with it, if they all do.
pub fn rest_beside(file: &EtlFile) -> Option<String> {
    let others = std::fs::read_dir(super::folder_of(&file.path)).ok()?.flatten().map(|entry| entry.path());
    let others = others.filter(|path| is_named_as_trace(path) && path.is_file() && name(path) != name(&file.path));
    let others = others.filter(|path| super::fence::allows(path));
    let overlaps = |other: LogHeader| {
        let own = &file.header;
        // A file that was never closed states no end.
        let end = |stated| if stated == 0 { i64::MAX } else { stated };
        own.start_time < end(other.end_time) && other.start_time < end(own.end_time)
    };
    let mut others: Vec<_> = others.filter(|path| EtlFile::header_of(path).is_some_and(overlaps)).collect();
    others.sort();
    let others: Vec<_> = others.iter().filter_map(|path| EtlFile::open(path).ok()).collect();
    let mut all: Vec<_> = others.iter().chain([file]).collect();
    all.sort_by_key(|file| file.header.start_time);
    let names: Vec<_> = others.iter().map(|other| name(&other.path)).collect();
    (!others.is_empty() && is_one_recording(&all).ok()?).then(|| names.join(", "))
}

fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// `files` are in order of their start.
fn is_one_recording(files: &[&EtlFile]) -> Result<bool> {
    let Some(first) = files.first().map(|file| &file.header) else { return Ok(true) };
    let mut reach = first.start_time;
    let mut kernel_file: Option<&EtlFile> = None;
    for (index, file) in files.iter().enumerate() {
        let header = &file.header;
        let is_same_machine = (header.cpus, header.os_build) == (first.cpus, first.os_build)
            && header.boot_time.abs_diff(first.boot_time) <= BOOT_TIME_ERROR.unsigned_abs();
        // Exact copies are gone by now, so this is one that was changed, and there is no telling which to believe.
        let is_copy = files.iter().take(index).any(|other| (&other.header, other.size) == (header, file.size));
        if !is_same_machine || is_copy || header.start_time > reach.saturating_add(LONGEST_GAP) {
            return Ok(false);
        }
        reach = reach.max(if header.end_time == 0 { i64::MAX } else { header.end_time });
        // Two kernel logs are a "before" and an "after", or a file and its merged copy, unless one continues the other.
        if has_kernel_activity(file)? && kernel_file.replace(file).is_some_and(|last| !continues(last, file)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A logger that starts a new file whenever one is full leaves no gap between them.
fn continues(earlier: &EtlFile, later: &EtlFile) -> bool {
    let (earlier, later) = (&earlier.header, &later.header);
    earlier.is_in_series
        && later.is_in_series
        && later.start_time > earlier.start_time
        && later.start_time.abs_diff(earlier.end_time) <= SECOND.unsigned_abs()
}

/// Rundowns and image ids do not count: they may well be in a file of their own.
fn has_kernel_activity(file: &EtlFile) -> Result<bool> {
    const THREAD_START: u8 = 1;
    const THREAD_END: u8 = 2;
    const DISK_READ: u8 = 10;
    const DISK_WRITE: u8 = 11;
    /// Lower opcodes only name files.
    const FIRST_FILE_OPERATION: u8 = 64;
    let is_activity = |key| match provider::canonical(key) {
        EventKey::Kernel { group: THREAD, opcode } => {
            matches!(opcode, THREAD_START | THREAD_END | SWITCH | COMPACT_SWITCHES)
        }
        EventKey::Kernel { group: PERF_INFO, opcode } => opcode == SAMPLE,
        EventKey::Kernel { group: DISK, opcode } => matches!(opcode, DISK_READ | DISK_WRITE),
        EventKey::Kernel { group: FILE, opcode } => opcode >= FIRST_FILE_OPERATION,
        _ => false,
    };
    let mut space = BufferSpace::default();
    for buffer in &file.buffers {
        let body = file.read_body(buffer, &mut space)?.unwrap_or_default();
        if Records::new(body).flatten().any(|record| is_activity(record.key)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn describe(container: &Path, file: &EtlFile) -> String {
    let name = file.path.strip_prefix(container).ok().filter(|_| !container.is_dir()).unwrap_or(&file.path);
    let length = file.header.duration_ns().map_or("length unknown".into(), |ns| text::duration(ns as f64 / 1e6));
    format!("{} ({length}, {} MB)", name.display(), text::grouped(file.size as f64 / 1e6, 1))
}
