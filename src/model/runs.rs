//! Follows each CPU's chain of context switches, to find who ran when and where the chain is broken.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::census::Census;
use super::coverage::Coverage;
use super::stacks::StackRegistry;
use super::{MS, Sample, Span, StackId, ThreadId, Wakeup};
use crate::decode::{CpuEvents, ReadyRow, Rows, StackHalves, SwitchRow};
use crate::events::switch::KernelState;

/// A thread's stay on a CPU. Where the chain is broken, only one of its two switches is known.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub span: Span,
    pub thread: ThreadId,
    pub stack: Option<StackId>,
    pub cpu: u16,
    /// How long it had been off the CPU, in scheduler ticks; `u16::MAX` if unrecorded.
    pub wait_ticks: u16,
    pub priority: i8,
    pub arrival_known: bool,
    /// Its state and wait reason on leaving.
    pub departure: Option<(KernelState, u8)>,
}

#[derive(Default)]
pub(super) struct Chains {
    pub runs: Vec<Vec<Run>>,
    pub wakeups: Vec<Vec<Wakeup>>,
    /// The times at which some CPU's thread is unknown; in order, with no overlap.
    pub gaps: Vec<Span>,
    pub breaks: u64,
    pub has_wait_ticks: bool,
}

pub(super) struct ChainWalker<'a> {
    pub census: &'a Census,
    pub samples: &'a [Vec<Sample>],
    pub stacks: Option<&'a StackRegistry<'a>>,
    pub coverage: Coverage,
    pub span: Span,
}

/// One CPU's events in time order.
struct Cpu {
    number: u16,
    switches: Vec<SwitchRow>,
    readies: Vec<ReadyRow>,
    breaks: usize,
}

fn is_named(tid: u32) -> bool {
    tid < SwitchRow::NEXT_BATCH
}

impl Cpu {
    fn new(number: u16, mut buffers: Vec<CpuEvents>, coverage: Coverage) -> Self {
        buffers.sort_by_key(|buffer| buffer.switches.first().map(|row| row.time));
        let mut switches = Vec::with_capacity(buffers.iter().map(|buffer| buffer.switches.len()).sum());
        let mut readies = Vec::with_capacity(buffers.iter().map(|buffer| buffer.readies.len()).sum());
        for buffer in buffers {
            switches.extend(buffer.switches);
            readies.extend(buffer.readies);
        }
        switches.sort_by_key(|row| row.time);
        readies.sort_by_key(|row| row.time);
        let (mut breaks, mut next) = (0, None);
        for row in switches.iter_mut().rev() {
            if let Some((tid, priority)) = next.replace((row.old_tid, row.old_priority)) {
                // After a loss, the next batch that we have need not be the next that was written.
                if row.new_tid == SwitchRow::NEXT_OUTGOING || !is_named(row.new_tid) && !coverage.middle_lost {
                    (row.new_tid, row.new_priority) = (tid, priority);
                }
                breaks += usize::from(row.new_tid != tid);
            }
        }
        Self { number, switches, readies, breaks }
    }

    /// The thread on this CPU just before `time`, if the chain is whole there.
    fn tid_at(&self, time: i64) -> Option<u32> {
        let next = self.switches.partition_point(|row| row.time < time);
        let arrived = next.checked_sub(1).and_then(|index| self.switches.get(index)).map(|row| row.new_tid);
        match (arrived, self.switches.get(next).map(|row| row.old_tid)) {
            (Some(arrived), Some(left)) => (arrived == left).then_some(left),
            (arrived, left) => arrived.or(left),
        }
    }
}

impl ChainWalker<'_> {
    pub fn walk(&self, rows: &mut Rows) -> Chains {
        let mut by_cpu: BTreeMap<u16, Vec<CpuEvents>> = rows.cpu_extents.keys().map(|&cpu| (cpu, Vec::new())).collect();
        for buffer in std::mem::take(&mut rows.cpu_events) {
            by_cpu.entry(buffer.cpu).or_default().push(buffer);
        }
        let cpus: Vec<Cpu> =
            by_cpu.into_par_iter().map(|(cpu, buffers)| Cpu::new(cpu, buffers, self.coverage)).collect();
        let breaks: usize = cpus.iter().map(|cpu| cpu.breaks).sum();
        // A trace cut to some processes lacks switches on every CPU, even where that left no visible break.
        let is_filtered = breaks > 8 && breaks * 100 > cpus.iter().map(|cpu| cpu.switches.len()).sum();
        let has_wait_ticks =
            cpus.iter().flat_map(|cpu| &cpu.switches).any(|row| ![0, u16::MAX].contains(&row.new_wait_ticks));
        let longest_runs = self.longest_believable_runs(is_filtered);
        let walk = |cpu: Cpu| {
            let last_event = rows.cpu_extents.get(&cpu.number).map_or(i64::MIN, |extent| extent.last);
            let known = match is_filtered {
                true => Span::new(i64::MAX, i64::MIN),
                false => Span::new(
                    self.coverage.whole_from.unwrap_or(rows.activity.first),
                    if self.coverage.end_lost { last_event } else { self.span.end },
                ),
            };
            (self.runs(&cpu, known, &longest_runs), self.wakeups(&cpu))
        };
        let ((runs, gaps), wakeups): ((Vec<_>, Vec<_>), Vec<_>) = cpus.into_par_iter().map(walk).collect();
        Chains { runs, wakeups, gaps: Span::union(gaps.concat()), breaks: breaks as u64, has_wait_ticks }
    }

    /// For each thread, in a filtered trace. One that was filtered out can still arrive on a CPU and, much later, leave
    /// it; only its lack of samples shows that it was not there in between.
    fn longest_believable_runs(&self, is_filtered: bool) -> Vec<i64> {
        let mut samples = self.samples.iter().filter(|_| is_filtered).flatten().peekable();
        let unsampled = samples.peek().map_or(i64::MAX, |sample| 4 * i64::from(sample.weight));
        let mut longest = vec![unsampled; self.census.threads.len()];
        samples.for_each(|sample| longest[sample.thread] = i64::MAX);
        longest
    }

    /// Within `known`, the lack of a switch before the first or after the last shows that there was none.
    fn runs(&self, cpu: &Cpu, known: Span, longest_runs: &[i64]) -> (Vec<Run>, Vec<Span>) {
        let (mut runs, mut gaps) = (Vec::with_capacity(cpu.switches.len()), Vec::new());
        let mut add = |tid: u32, span: Span, arrival: Option<&SwitchRow>, departure: Option<&SwitchRow>| {
            let Some(thread) = self.census.tids.at(tid, arrival.map_or(span.end, |row| row.time)).filter(|_| tid != 0)
            else {
                return;
            };
            let stack = arrival.zip(self.stacks).and_then(|(row, stacks)| {
                let halves = stacks.join.complete(row.stack, tid, row.time, cpu.number);
                let process = self.census.threads[thread].process;
                (halves != StackHalves::default())
                    .then(|| stacks.register(stacks.describe(halves, 0, process, row.time)))
            });
            runs.push(Run {
                span,
                thread,
                stack,
                cpu: cpu.number,
                wait_ticks: arrival.map_or(u16::MAX, |row| row.new_wait_ticks),
                priority: arrival.map(|row| row.new_priority).or(departure.map(|row| row.old_priority)).unwrap_or(0),
                arrival_known: arrival.is_some(),
                departure: departure.map(|row| (row.old_state, row.wait_reason)),
            });
        };
        if let Some(first) = cpu.switches.first() {
            add(first.old_tid, Span::new(known.start.min(first.time), first.time), None, Some(first));
            gaps.extend((known.start == i64::MAX).then_some(Span::new(self.span.start, first.time)));
        }
        for [arrival, departure] in cpu.switches.array_windows() {
            let length = departure.time - arrival.time;
            let is_too_long = || {
                let thread = self.census.tids.at(arrival.new_tid, arrival.time).filter(|_| arrival.new_tid != 0);
                thread.is_some_and(|thread| length > longest_runs[thread.index()])
            };
            if arrival.new_tid == departure.old_tid && !(length > MS && is_too_long()) {
                add(arrival.new_tid, Span::new(arrival.time, departure.time), Some(arrival), Some(departure));
            } else {
                add(arrival.new_tid, Span::new(arrival.time, arrival.time), Some(arrival), None);
                add(departure.old_tid, Span::new(departure.time, departure.time), None, Some(departure));
                gaps.push(Span::new(arrival.time, departure.time));
            }
        }
        let last = cpu.switches.last();
        let start = last.map_or(known.start, |row| row.time);
        let tail = Span::new(start, known.end.max(start));
        let tid = last
            .map(|row| row.new_tid)
            .filter(|&tid| is_named(tid))
            .or_else(|| self.only_tid_sampled(cpu.number, tail));
        tid.into_iter().for_each(|tid| add(tid, tail, last, None));
        gaps.extend((tail.end < self.span.end).then_some(Span::new(tail.end, self.span.end)));
        (runs, gaps)
    }

    /// Names the thread on a CPU that never switched, or after its last compact switch, which names only who left.
    fn only_tid_sampled(&self, cpu: u16, span: Span) -> Option<u32> {
        let mut samples =
            self.samples.iter().flatten().filter(|sample| sample.cpu == cpu && span.contains(sample.time));
        let first = samples.next()?;
        let (mut count, thread) = (1, first.thread);
        let is_alone = samples.inspect(|_| count += 1).all(|sample| sample.thread == thread);
        // Idle samples are gone, so only their number shows that it was there all along.
        (is_alone && 2 * count * i64::from(first.weight) >= span.length()).then(|| self.census.threads[thread].tid)
    }

    fn wakeups(&self, cpu: &Cpu) -> Vec<Wakeup> {
        let wakeup = |&ReadyRow { time, tid, waker_tid }: &ReadyRow| {
            let waker_tid = match waker_tid {
                ReadyRow::DPC => None,
                ReadyRow::ON_CPU => cpu.tid_at(time),
                named => Some(named),
            };
            let waker =
                waker_tid.filter(|&waker| waker != 0 && waker != tid).and_then(|tid| self.census.tids.at(tid, time));
            Some(Wakeup { time, thread: self.census.tids.at(tid, time)?, waker })
        };
        cpu.readies.iter().filter_map(wakeup).collect()
    }
}
