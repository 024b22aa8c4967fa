//! How far the files can be believed to hold every event.

use std::collections::BTreeMap;

use super::MS;
use crate::decode::{Extent, Rows};
use crate::diagnostics::Code;
use crate::etl::EtlFile;
use crate::events::Phase;
use crate::events::sample::IntervalChange;

/// Real loggers take some 30 ms to begin. A silence shows a loss only if it is far longer, and would have been busy.
const LONG_SILENCE: i64 = 250 * MS;
const MANY_RECORDS: i128 = 1_000;

#[derive(Clone, Copy)]
pub(super) struct Coverage {
    /// If a ring overwrote its oldest buffers, a different number for each CPU: the time by which all have begun.
    pub whole_from: Option<i64>,
    pub end_lost: bool,
    pub middle_lost: bool,
    /// The scheduler's clock tick.
    pub tick_ns: i64,
}

/// One CPU's samples and switches, and the records of the buffers that hold any.
#[derive(Clone, Copy, Default)]
struct Activity {
    extent: Extent,
    records: u64,
}

impl Activity {
    fn add(&mut self, extent: Extent, records: u64) {
        self.extent.merge(extent);
        self.records += records;
    }

    fn was_silent_after(&self, time: i64) -> bool {
        let (silence, length) = (self.extent.first - time, self.extent.last - self.extent.first);
        let records = i128::from(self.records);
        silence > LONG_SILENCE
            && records >= MANY_RECORDS
            && records * i128::from(silence) >= MANY_RECORDS * i128::from(length)
    }
}

impl Coverage {
    pub fn new(files: &[EtlFile], rows: &Rows) -> Self {
        let has = |code| rows.diagnostics.has(code);
        let middle_losses =
            [Code::EventsLost, Code::BuffersLost, Code::CorruptBuffer, Code::CorruptRecord, Code::PartMissing];
        Self {
            whole_from: whole_from(files.iter().any(|file| file.header.is_ring), rows),
            end_lost: has(Code::FileTruncated) || has(Code::FileNotClosed),
            middle_lost: middle_losses.into_iter().any(has),
            tick_ns: files.iter().map(|file| file.header.tick_ns).max().unwrap_or(0),
        }
    }

    pub fn report(self, rows: &mut Rows, lacks_names: bool) {
        // Either rundown will do: the one at the end lists whatever was there all along.
        let has_rundown = rows.processes.iter().any(|row| row.phase == Phase::Present);
        let Extent { first, last } = rows.activity;
        rows.diagnostics.count(Code::NoRundown, (first <= last && lacks_names && !has_rundown).into());
        let Some(whole_from) = self.whole_from else { return };
        rows.diagnostics.count(Code::RingWrapped, 1);
        if whole_from > first {
            let whole_ms = (whole_from + MS - 1).div_euclid(MS);
            rows.diagnostics.add(Code::RaggedStart, 1, || format!("--from {whole_ms}ms leaves that out"));
            rows.diagnostics.confine(Code::RaggedStart, whole_from, (whole_from - first) * 100 < last - first);
        }
    }
}

/// Merging drops the header's mark of a ring, so in a merged file only the records can tell.
fn whole_from(is_ring: bool, rows: &Rows) -> Option<i64> {
    let (mut cpus, mut all) = (BTreeMap::<u16, Activity>::new(), Activity::default());
    for buffer in rows.buffers.iter().filter(|buffer| !buffer.activity.is_empty()) {
        cpus.entry(buffer.cpu).or_default().add(buffer.activity, buffer.records);
        all.add(buffer.activity, buffer.records);
    }
    let all_begun = cpus.values().map(|cpu| cpu.extent.first).max()?;
    let is_early = |time: &i64| *time <= all.extent.first.midpoint(all.extent.last);
    let listed = rows.threads.iter().filter(|row| row.phase == Phase::Present && !row.is_renaming);
    let rundown_end = listed.map(|row| row.time).take_while(is_early).last();
    let sampling_starts =
        rows.intervals.iter().any(|(time, event)| event.change == IntervalChange::CollectionStart && is_early(time));
    let has_wrapped = match (is_ring, rundown_end) {
        (true, None) => true,
        (true, Some(time)) => all.was_silent_after(time),
        (false, None) => !sampling_starts && cpus.values().any(|cpu| cpu.was_silent_after(0)),
        (false, Some(_)) => false,
    };
    has_wrapped.then_some(all_begun)
}
