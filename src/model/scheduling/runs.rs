//! Follows each CPU's chain of context switches, to find who ran when and where the chain is broken.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::cpu_switches::{Cpu, is_named};
use super::losses::{Ends, Losses};
use super::wakeups::{Woken, wakeups_on};
use crate::decode::{CpuEvents, Rows, StackHalves, SwitchRow};
use crate::events::WaitReason;
use crate::events::switch::KernelState;
use crate::model::code::stacks::StackRegistry;
use crate::model::coverage::Coverage;
use crate::model::processes::census::Census;
use crate::model::{MS, Sample, Span, StackId, ThreadId};
use crate::parallel::in_small_jobs;

/// A thread's stay on a CPU. Where the chain is broken, only one of its two switches is known.
#[derive(Clone, Copy)]
pub struct Run {
    pub span: Span,
    pub thread: ThreadId,
    pub stack: Option<StackId>,
    pub cpu: u16,
    /// How long it had been off the CPU, in scheduler ticks; 0 if that is unknown.
    pub wait_ticks: u16,
    pub priority: i8,
    seen: Seen,
}

/// Which of a run's switches are known. A departure has the thread's state and wait reason.
#[derive(Clone, Copy)]
enum Seen {
    Both(KernelState, WaitReason),
    Departure(KernelState, WaitReason),
    Arrival,
    Neither,
}

impl Run {
    #[inline]
    pub fn is_arrival_known(&self) -> bool {
        matches!(self.seen, Seen::Both(..) | Seen::Arrival)
    }

    #[inline]
    pub fn departure(&self) -> Option<(KernelState, WaitReason)> {
        match self.seen {
            Seen::Both(state, reason) | Seen::Departure(state, reason) => Some((state, reason)),
            Seen::Arrival | Seen::Neither => None,
        }
    }

    /// Ends it where `gap` begins, and gives what follows the gap. Neither has a switch at that end.
    pub fn split_off_after(&mut self, gap: Span) -> Self {
        let seen = self.departure().map_or(Seen::Neither, |(state, reason)| Seen::Departure(state, reason));
        let later = Self { span: Span::new(gap.end, self.span.end), stack: None, seen, ..*self };
        (self.span.end, self.seen) = (gap.start, if self.is_arrival_known() { Seen::Arrival } else { Seen::Neither });
        later
    }
}

// Only then does a block's memory serve again.
const _: () = assert!(size_of::<Run>() <= size_of::<SwitchRow>());

#[derive(Default)]
pub struct Chains {
    pub runs: Vec<Vec<Run>>,
    pub wakeups: Vec<Vec<Woken>>,
    /// The times at which some CPU's thread is unknown; in order, with no overlap.
    pub gaps: Vec<Span>,
    pub breaks: u64,
    /// Whether the gaps may hide any thread, and not only those that a filter left out.
    pub has_losses: bool,
}

/// What a part of one CPU's chain shows.
#[derive(Default)]
struct Walked {
    runs: Vec<Run>,
    /// The times at which the CPU's thread is unknown.
    gaps: Vec<Span>,
}

pub struct ChainWalker<'a> {
    pub census: &'a Census,
    pub samples: &'a [Vec<Sample>],
    pub stacks: Option<&'a StackRegistry<'a>>,
    pub coverage: Coverage,
    pub span: Span,
}

impl ChainWalker<'_> {
    pub fn walk(&self, rows: &mut Rows) -> Chains {
        let mut by_cpu: BTreeMap<u16, Vec<CpuEvents>> = rows.cpu_extents.keys().map(|&cpu| (cpu, Vec::new())).collect();
        for buffer in std::mem::take(&mut rows.cpu_events) {
            by_cpu.entry(buffer.cpu).or_default().push(buffer);
        }
        let cpus: Vec<Cpu> =
            by_cpu.into_par_iter().map(|(cpu, buffers)| Cpu::new(cpu, buffers, self.coverage)).collect();
        let losses = Losses::find(&cpus, rows, self.coverage, self.span);
        let longest_runs = self.longest_believable_runs(losses.is_filtered);
        let walk = |mut cpu: Cpu| {
            let (wakeups, ends) = (wakeups_on(&mut cpu, self.census, self.stacks), losses.ends_of(&cpu));
            (wakeups, self.walk_cpu(cpu, ends, &longest_runs))
        };
        let (wakeups, walked): (Vec<_>, Vec<_>) = in_small_jobs(cpus.into_par_iter()).map(walk).collect();
        let wakeups = wakeups.into_iter().flatten().collect();
        let (mut runs, mut gaps): (Vec<_>, Vec<_>) =
            walked.into_iter().flatten().map(|it| (it.runs, it.gaps)).collect();
        gaps.push(losses.unseen_gaps(rows));
        runs.push(self.beyond_the_horizon(rows));
        let (gaps, breaks) = (Span::union(gaps.concat()), losses.breaks as u64);
        Chains { runs, wakeups, gaps, breaks, has_losses: losses.may_hide_any_thread() }
    }

    /// Each thread's last switch before the horizon and its first after it, as runs of no length.
    fn beyond_the_horizon(&self, rows: &Rows) -> Vec<Run> {
        let (mut left, mut arrived) = (FxHashSet::default(), FxHashSet::default());
        let last = rows.earlier_departures.iter().rev().filter(|(_, row)| left.insert(row.old_tid));
        let first = rows.later_arrivals.iter().filter(|(_, row)| arrived.insert(row.new_tid));
        let last = last.filter_map(|(cpu, row)| self.run(*cpu, row.old_tid, Span::instant(row.time), None, Some(row)));
        let first =
            first.filter_map(|(cpu, row)| self.run(*cpu, row.new_tid, Span::instant(row.time), Some(row), None));
        last.chain(first).collect()
    }

    /// For each thread, the longest run to believe. A thread that a filter left out can still be seen to arrive on a
    /// CPU and, much later, to leave it; only its lack of samples shows that it was not there in between.
    fn longest_believable_runs(&self, is_filtered: bool) -> Vec<i64> {
        const MOST_MISSED_SAMPLES: i64 = 4;
        let mut samples = self.samples.iter().filter(|_| is_filtered).flatten().peekable();
        let unsampled = samples.peek().map_or(i64::MAX, |sample| MOST_MISSED_SAMPLES * i64::from(sample.weight));
        let mut longest = vec![unsampled; self.census.threads.len()];
        for sample in samples {
            longest[sample.thread] = i64::MAX;
        }
        longest
    }

    fn walk_cpu(&self, cpu: Cpu, ends: Ends, longest_runs: &[i64]) -> Vec<Walked> {
        let (head, tail) = (self.before_first_switch(&cpu, ends), self.after_last_switch(&cpu, ends));
        let blocks = cpu.switches.into_blocks();
        let lasts = blocks.iter().map(|block| block.last().copied());
        let lasts_before: Vec<Option<SwitchRow>> = [None].into_iter().chain(lasts).collect();
        let walk = |(block, mut last): (Vec<SwitchRow>, Option<SwitchRow>)| {
            let mut breaks = Walked::default();
            let ended_by = |departure: SwitchRow| {
                self.between(cpu.number, &last.replace(departure)?, &departure, longest_runs, &mut breaks)
            };
            // Collecting in this way writes the runs over the switches.
            let runs = block.into_iter().filter_map(ended_by).collect();
            [breaks, Walked { runs, gaps: Vec::new() }]
        };
        let middle: Vec<[Walked; 2]> = blocks.into_par_iter().zip(lasts_before).map(walk).collect();
        [head].into_iter().chain(middle.into_iter().flatten()).chain([tail]).collect()
    }

    fn before_first_switch(&self, cpu: &Cpu, ends: Ends) -> Walked {
        let Some(first) = cpu.switches.first() else { return Walked::default() };
        let start = ends.held_since.map_or(first.time, |since| since.min(first.time));
        Walked {
            runs: Vec::from_iter(self.run(cpu.number, first.old_tid, Span::new(start, first.time), None, Some(first))),
            gaps: Vec::from_iter(ends.held_since.is_none().then(|| Span::new(self.span.start, first.time))),
        }
    }

    /// The run that begins with `arrival`. If `departure` ends another, that one and the gap go to `breaks`.
    #[inline]
    fn between(
        &self,
        cpu: u16,
        arrival: &SwitchRow,
        departure: &SwitchRow,
        longest_runs: &[i64],
        breaks: &mut Walked,
    ) -> Option<Run> {
        let span = Span::new(arrival.time, departure.time);
        let is_too_long = || {
            let thread = self.census.tids.at(arrival.new_tid, arrival.time).filter(|_| arrival.new_tid != 0);
            thread.is_some_and(|thread| span.length() > longest_runs[thread.index()])
        };
        if arrival.new_tid == departure.old_tid && !(span.length() > MS && is_too_long()) {
            return self.run(cpu, arrival.new_tid, span, Some(arrival), Some(departure));
        }
        breaks.runs.extend(self.run(cpu, departure.old_tid, Span::instant(span.end), None, Some(departure)));
        breaks.gaps.push(span);
        self.run(cpu, arrival.new_tid, Span::instant(span.start), Some(arrival), None)
    }

    fn after_last_switch(&self, cpu: &Cpu, ends: Ends) -> Walked {
        let last = cpu.switches.last();
        let Some(start) = last.map(|row| row.time).or(ends.held_since) else { return Walked::default() };
        let tail = Span::new(start, ends.held_until.map_or(start, |until| until.max(start)));
        let named = last.map(|row| row.new_tid).filter(|&tid| is_named(tid));
        let tid = named.or_else(|| self.only_tid_sampled(cpu.number, tail));
        Walked {
            runs: Vec::from_iter(tid.and_then(|tid| self.run(cpu.number, tid, tail, last, None))),
            gaps: Vec::from_iter((tail.end < self.span.end).then(|| Span::new(tail.end, self.span.end))),
        }
    }

    /// `None` for the idle thread.
    #[inline(always)]
    fn run(
        &self,
        cpu: u16,
        tid: u32,
        span: Span,
        arrival: Option<&SwitchRow>,
        departure: Option<&SwitchRow>,
    ) -> Option<Run> {
        if tid == 0 {
            return None;
        }
        let thread = self.census.tids.at(tid, arrival.map_or(span.end, |row| row.time))?;
        let stack = arrival.zip(self.stacks).and_then(|(row, stacks)| {
            let halves = stacks.join.complete(row.stack, tid, row.time, cpu);
            let process = self.census.threads[thread].process;
            (halves != StackHalves::default()).then(|| stacks.register(stacks.describe(halves, 0, process, row.time)))
        });
        Some(Run {
            span,
            thread,
            stack,
            cpu,
            wait_ticks: arrival.map_or(0, |row| row.new_wait_ticks),
            priority: arrival.map(|row| row.new_priority).or(departure.map(|row| row.old_priority)).unwrap_or(0),
            seen: match (arrival, departure) {
                (Some(_), Some(row)) => Seen::Both(row.old_state, row.wait_reason),
                (None, Some(row)) => Seen::Departure(row.old_state, row.wait_reason),
                (Some(_), None) => Seen::Arrival,
                (None, None) => Seen::Neither,
            },
        })
    }

    /// Names the thread on a CPU that never switched, or after its last compact switch, which names only who left.
    fn only_tid_sampled(&self, cpu: u16, span: Span) -> Option<u32> {
        let mut samples =
            self.samples.iter().flatten().filter(|sample| sample.cpu == cpu && span.contains(sample.time));
        let first = samples.next()?;
        let (mut count, thread) = (1, first.thread);
        let is_alone = samples.inspect(|_| count += 1).all(|sample| sample.thread == thread);
        // The idle thread's samples are not kept, so this thread's must cover at least half of the span.
        (is_alone && 2 * count * i64::from(first.weight) >= span.length()).then(|| self.census.threads[thread].tid)
    }
}
