//! Rows for the kernel's events that count something other than time: hardware counters and memory.

use super::batch::Batch;
use super::{
    CommittedRow, CorruptionRow, CounterReading, CounterReadings, CounterSampleRow, MemoryRow, Moment, StackHalves,
};
use crate::etl::{Origin, Record, counter_values};
use crate::events::Source;
use crate::events::families::counter::{self, Corruption, CounterSample};
use crate::events::families::memory::{self, MemoryEvent};
use crate::events::switch::SwitchEvent;

impl Batch<'_> {
    /// Its stack is in the records that follow, and is found later.
    fn moment(&mut self, logger: Origin, record: &Record, time: i64) -> Moment {
        self.expect_loose_stack(logger.tid, record.timestamp);
        Moment { time, logger, cpu: self.cpu, stack: StackHalves::default() }
    }

    pub(super) fn memory_event(&mut self, record: &Record, time: i64) -> Option<()> {
        let event = MemoryEvent::parse(record)?;
        let logger = record.origin.unwrap_or(Origin::NOBODY);
        self.rows.recorded.insert(Source::Memory);
        if logger.tid != Origin::NOBODY.tid {
            self.sight_owner(record, logger.tid, time);
        }
        if self.needs.has_source(Source::Memory) {
            let moment = self.moment(logger, record, time);
            self.rows.memory.push(MemoryRow { moment, event });
        }
        Some(())
    }

    /// These can be a third of a trace, so each run of them is summed at once.
    pub(super) fn committed_range(&mut self, record: &Record, time: i64) -> Option<()> {
        let MemoryEvent { base, pid, .. } = MemoryEvent::parse(record)?;
        let (Some(bytes), buffer) = (memory::committed_bytes(record), self.file_offset) else { return Some(()) };
        self.rows.recorded.insert(Source::Memory);
        match self.rows.committed.last_mut() {
            Some(run) if (run.pid, run.buffer) == (pid, buffer) && base > *run.bases.end() => {
                (run.bases, run.bytes) = (*run.bases.start()..=base, run.bytes.saturating_add(bytes));
            }
            _ => self.rows.committed.push(CommittedRow { time, pid, bases: base..=base, bytes, buffer }),
        }
        Some(())
    }

    pub(super) fn counter_sample(&mut self, record: &Record, time: i64) -> Option<()> {
        let CounterSample { address, tid, source } = CounterSample::parse(record)?;
        self.rows.recorded.insert(Source::CounterSamples);
        self.sight(tid, None, time);
        if self.needs.has_source(Source::CounterSamples) && tid != 0 {
            let moment = self.moment(Origin { tid, ..Origin::NOBODY }, record, time);
            self.rows.counter_samples.push(CounterSampleRow { moment, address, source });
        }
        Some(())
    }

    pub(super) fn counter_names(&mut self, record: &Record, time: i64) -> Option<()> {
        self.rows.counter_names.push((time, counter::names(record)?));
        Some(())
    }

    pub(super) fn counter_corruption(&mut self, record: &Record, time: i64) -> Option<()> {
        for Corruption { cpu, last_good_timestamp } in Corruption::parse(record)? {
            let last_good = self.clock.time_ns(last_good_timestamp);
            self.rows.corruptions.push(CorruptionRow { cpu, last_good, noticed: time });
        }
        Some(())
    }

    /// For a context switch that has just been decoded from `bytes`.
    pub(super) fn counters_on_switch(&mut self, record: &Record, bytes: &[u8]) -> Option<()> {
        let (values, switch) = (counter_values(bytes)?, SwitchEvent::parse(record)?);
        self.rows.recorded.insert(Source::Counters);
        if !self.needs.has_source(Source::Counters) {
            return Some(());
        }
        let (cpu, width, buffer) = (self.cpu, values.len(), self.file_offset);
        let series = &mut self.rows.counter_readings;
        let continues = |last: &CounterReadings| {
            (last.buffer, last.width) == (buffer, width) && last.switches_so_far + 1 == self.switches_in_buffer
        };
        if !series.last().is_some_and(continues) {
            let follows_unread = self.switches_in_buffer > 1;
            series.push(CounterReadings { cpu, width, buffer, follows_unread, ..CounterReadings::default() });
        }
        let last = series.last_mut()?;
        last.switches_so_far = self.switches_in_buffer;
        let time = self.clock.time_ns(record.timestamp);
        last.readings.push(CounterReading { time, old_tid: switch.old_tid, new_tid: switch.new_tid });
        last.values.extend(values);
        Some(())
    }

    /// Marks the buffer's last series if switches without counters came after it.
    pub(super) fn end_counter_readings(&mut self) {
        let switches = std::mem::take(&mut self.switches_in_buffer);
        if let Some(last) = self.rows.counter_readings.last_mut().filter(|last| last.buffer == self.file_offset) {
            last.precedes_unread = last.switches_so_far < switches;
        }
    }
}
