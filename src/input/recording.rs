//! Whether several `.etl` files are one recording, and putting them on one clock if so.

use std::path::Path;

use super::listed;
use crate::error::{Error, Result};
use crate::etl::{BufferSpace, EtlFile, EventKey, Records};
use crate::events::provider::{self, DISK, FILE, PERF_INFO, THREAD};
use crate::text;

/// In FILETIME units.
const SECOND: i64 = 10_000_000;

/// The loggers of a recording start and stop one after another, and a rundown may follow them all.
const LONGEST_GAP: i64 = 60 * SECOND;

/// The boot time is worked out anew for each file.
const BOOT_TIME_ERROR: i64 = 5 * SECOND;

/// `container` is the archive or folder.
pub fn join(container: &Path, mut files: Vec<EtlFile>) -> Result<Vec<EtlFile>> {
    files.sort_by(|a, b| (a.header.start_time, &a.path).cmp(&(b.header.start_time, &b.path)));
    if files.len() > 1 && !is_one_recording(&files)? {
        let list = listed(files.iter().map(|file| describe(container, file)));
        let advice = if container.is_dir() { "name one" } else { "unpack it and name one" };
        return Err(Error::file(container, format!("it holds traces that are not one recording; {advice}:{list}")));
    }
    if let [first, later @ ..] = &mut files[..] {
        later.iter_mut().for_each(|file| file.clock.zero = file.header.timestamp_at_start_of(&first.header));
    }
    Ok(files)
}

/// `files` are in order of their start.
fn is_one_recording(files: &[EtlFile]) -> Result<bool> {
    let Some(first) = files.first().map(|file| &file.header) else { return Ok(true) };
    let mut reach = first.start_time;
    let mut kernel_file: Option<&EtlFile> = None;
    for (index, file) in files.iter().enumerate() {
        let header = &file.header;
        let is_same_machine = (header.cpus, header.os_build) == (first.cpus, first.os_build)
            && header.boot_time.abs_diff(first.boot_time) <= BOOT_TIME_ERROR.unsigned_abs();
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
    let is_activity = |key| match provider::canonical(key) {
        EventKey::Kernel { group, opcode } => {
            matches!((group, opcode), (THREAD, 1 | 2 | 36 | 37) | (PERF_INFO, 46) | (DISK, 10 | 11) | (FILE, 64..))
        }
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
