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
        let (mut blocks, has_stacks) = (Vec::new(), self.needs.has(Needs::SAMPLE_STACKS));
        let read = |table: &TableFile| {
            let (time, thread, cpu) = (table.ints("time_ns")?, table.ints("thread_id")?, table.ints("cpu")?);
            let (weight, stack) = (table.ints("weight_ns")?, table.ints("stack_id")?);
            let in_interrupt = table.flags("in_interrupt")?;
            table.rows(|row| {
                Some(Sample {
                    time: time.time(row)?,
                    thread: self.thread(thread.get(row)?)?,
                    stack: if has_stacks { Some(self.stack(stack.get(row)?)?) } else { None },
                    weight: weight.get(row)?,
                    cpu: cpu.get(row)?,
                    in_interrupt: in_interrupt.get(row)?,
                })
            })
        };
        self.each_piece("samples", "time_ns thread_id cpu weight_ns in_interrupt stack_id", read, |block| {
            blocks.push(block);
            Ok(())
        })?;
        self.model.samples = blocks.into();
        Ok(())
    }

    /// For each thread, with the end of its last.
    fn read_intervals(&self) -> Result<Vec<(Series<Interval>, i64)>> {
        let has_stacks = self.needs.has(Needs::WAIT_STACKS);
        let read = |table: &TableFile| {
            let (thread, waker, span) = (table.ints("thread_id")?, table.ints("waker_thread_id")?, table.spans()?);
            let (reason, cpu, priority) = (table.ints("wait_reason")?, table.ints("cpu")?, table.ints("priority")?);
            let (mut states, stack) =
                (table.texts("state")?.iter(), has_stacks.then(|| table.ints("stack_id")).transpose()?);
            table.rows(|row| {
                let (span, state) = (span(row).filter(|span| span.length() > 0)?, states.next()??);
                let interval = Interval {
                    stack: stack.map_or(Some(None), |ids| ids.optional(row, |id| self.stack(id)))?,
                    waker: waker.optional(row, |id| self.thread(id))?,
                    cpu: cpu.get(row).unwrap_or(0),
                    wait_reason: reason.get(row).map(WaitReason),
                    priority: priority.get(row).unwrap_or(0),
                    ..Interval::new(STATES.into_iter().find(|known| known.name() == state)?)
                };
                Some((self.thread(thread.get(row)?)?, interval, span))
            })
        };
        let has_gaps = self.model.info.cut.as_ref().is_some_and(|cut| !cut.regions.is_empty());
        let mut threads: Vec<_> = self.model.thread_ids().map(|_| (SeriesBuilder::default(), 0)).collect();
        let columns = "thread_id start_ns end_ns state waker_thread_id wait_reason cpu priority";
        let columns = format!("{columns} {}", if has_stacks { "stack_id" } else { "" });
        self.each_piece("thread_states", &columns, read, |rows| {
            for (thread, interval, span) in rows {
                let (intervals, end) = &mut threads[thread];
                if intervals.last().is_some() && *end != span.start {
                    if !has_gaps || span.start < *end {
                        return Err("a thread's intervals do not follow one another");
                    }
                    intervals.push(*end, Interval::new(ThreadState::Unknown));
                }
                intervals.push(span.start, interval);
                *end = span.end;
            }
            Ok(())
        })?;
        Ok(threads.into_iter().map(|(intervals, end)| (intervals.finish(), end)).collect())
    }

    /// For each thread.
    fn read_wakeups(&self) -> Result<Vec<Series<Wakeup>>> {
        let read = |table: &TableFile| {
            let [stack, driver] =
                ["waker_stack_id", "driver_module_id"].map(|it| table.if_present(it, TableFile::ints));
            let (stack, driver) = (stack?, driver?);
            let (time, thread, waker) =
                (table.ints("time_ns")?, table.ints("thread_id")?, table.ints("waker_thread_id")?);
            table.rows(|row| {
                let waker = waker.optional(row, |id| self.thread(id))?;
                let stack = stack.map_or(Some(None), |ids| ids.optional(row, |id| self.stack(id)))?;
                let driver = driver.map_or(Some(None), |ids| ids.optional(row, |id| self.image(id)))?;
                Some((self.thread(thread.get(row)?)?, time.time(row)?, Wakeup { waker, stack, driver }))
            })
        };
        let of_stacks = if self.needs.has(Needs::WAIT_STACKS) { "waker_stack_id driver_module_id" } else { "" };
        let mut threads: Vec<_> = self.model.thread_ids().map(|_| SeriesBuilder::default()).collect();
        self.each_piece("wakeups", &format!("time_ns thread_id waker_thread_id {of_stacks}"), read, |rows| {
            rows.into_iter().for_each(|(thread, time, wakeup)| threads[thread].push(time, wakeup));
            Ok(())
        })?;
        Ok(threads.into_iter().map(SeriesBuilder::finish).collect())
    }
}
