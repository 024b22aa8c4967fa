//! The samples and the threads' timelines of an export.

use std::sync::Arc;

use super::Loader;
use super::file::TableFile;
use crate::decode::Needs;
use crate::error::Result;
use crate::events::WaitReason;
use crate::model::{Interval, Sample, Series, SeriesBuilder, ThreadState, Timeline, Wakeup};

const STATES: [ThreadState; 4] = [ThreadState::Running, ThreadState::Ready, ThreadState::Waiting, ThreadState::Unknown];

impl Loader<'_> {
    pub(super) fn activity(&mut self) -> Result<()> {
        self.read_samples()?;
        if self.needs.has(Needs::SCHEDULING) {
            let parts = self.read_intervals()?.into_iter().zip(self.read_wakeups()?);
            let timelines = parts.map(|((intervals, end), wakeups)| Timeline::new(intervals, end, wakeups));
            self.model.parts.timelines = Some(Arc::new(timelines.collect()));
        }
        Ok(())
    }

    fn read_samples(&mut self) -> Result<()> {
        let table = self.table("samples", "time_ns thread_id cpu weight_ns in_interrupt stack_id")?;
        let (time, thread, cpu) = (table.ints("time_ns")?, table.ints("thread_id")?, table.ints("cpu")?);
        let (weight, stack) = (table.ints("weight_ns")?, table.ints("stack_id")?);
        let (in_interrupt, has_stacks) = (table.flags("in_interrupt")?, self.needs.has(Needs::SAMPLE_STACKS));
        let blocks = table.blocks(|row| {
            Some(Sample {
                time: time.time(row)?,
                thread: self.thread(thread.get(row)?)?,
                stack: if has_stacks { Some(self.stack(stack.get(row)?)?) } else { None },
                weight: weight.get(row)?,
                cpu: cpu.get(row)?,
                in_interrupt: in_interrupt.get(row)?,
            })
        })?;
        self.model.samples = blocks.into();
        Ok(())
    }

    /// For each thread, with the end of its last.
    fn read_intervals(&self) -> Result<Vec<(Series<Interval>, i64)>> {
        let columns = "thread_id start_ns end_ns state waker_thread_id wait_reason cpu priority stack_id";
        let table = self.table("thread_states", columns)?;
        let (thread, waker, span) = (table.ints("thread_id")?, table.ints("waker_thread_id")?, table.spans()?);
        let (state, reason, stack) = (table.texts("state")?, table.ints("wait_reason")?, table.ints("stack_id")?);
        let (cpu, priority) = (table.ints("cpu")?, table.ints("priority")?);
        let has_stacks = self.needs.has(Needs::WAIT_STACKS);
        let blocks = table.blocks(|row| {
            let (span, state) = (span(row).filter(|span| span.length() > 0)?, state.get(row)?);
            let interval = Interval {
                stack: if has_stacks { stack.optional(row, |id| self.stack(id))? } else { None },
                waker: waker.optional(row, |id| self.thread(id))?,
                cpu: cpu.get(row).unwrap_or(0),
                wait_reason: reason.get(row).map(WaitReason),
                priority: priority.get(row).unwrap_or(0),
                ..Interval::new(STATES.into_iter().find(|known| known.name() == state)?)
            };
            Some((self.thread(thread.get(row)?)?, interval, span))
        })?;
        let has_gaps = self.model.info.cut.as_ref().is_some_and(|cut| !cut.regions.is_empty());
        let mut threads: Vec<_> = self.model.thread_ids().map(|_| (SeriesBuilder::default(), 0)).collect();
        for (thread, interval, span) in blocks.into_iter().flatten() {
            let (intervals, end) = &mut threads[thread];
            if intervals.last().is_some() && *end != span.start {
                if !has_gaps || span.start < *end {
                    return Err(table.fault("a thread's intervals do not follow one another"));
                }
                intervals.push(*end, Interval::new(ThreadState::Unknown));
            }
            intervals.push(span.start, interval);
            *end = span.end;
        }
        Ok(threads.into_iter().map(|(intervals, end)| (intervals.finish(), end)).collect())
    }

    /// For each thread.
    fn read_wakeups(&self) -> Result<Vec<Series<Wakeup>>> {
        let table = self.table("wakeups", "time_ns thread_id waker_thread_id waker_stack_id driver_module_id")?;
        let with_stacks =
            |name| Ok(table.if_present(name, TableFile::ints)?.filter(|_| self.needs.has(Needs::WAIT_STACKS)));
        let (stack, driver) = (with_stacks("waker_stack_id")?, with_stacks("driver_module_id")?);
        let (time, thread, waker) = (table.ints("time_ns")?, table.ints("thread_id")?, table.ints("waker_thread_id")?);
        let blocks = table.blocks(|row| {
            let waker = waker.optional(row, |id| self.thread(id))?;
            let stack = stack.map_or(Some(None), |ids| ids.optional(row, |id| self.stack(id)))?;
            let driver = driver.map_or(Some(None), |ids| ids.optional(row, |id| self.image(id)))?;
            Some((self.thread(thread.get(row)?)?, time.time(row)?, Wakeup { waker, stack, driver }))
        })?;
        let mut threads: Vec<_> = self.model.thread_ids().map(|_| SeriesBuilder::default()).collect();
        for (thread, time, wakeup) in blocks.into_iter().flatten() {
            threads[thread].push(time, wakeup);
        }
        Ok(threads.into_iter().map(SeriesBuilder::finish).collect())
    }
}
