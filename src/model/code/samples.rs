//! CPU samples: whose each is, what it weighs, and its stack.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::stacks::StackRegistry;
use crate::decode::{Rows, SampleRow, StackHalves};
use crate::diagnostics::Code;
use crate::events::Source;
use crate::events::sample::IntervalChange;
use crate::model::processes::census::Census;
use crate::model::{MS, StackId, ThreadId, US, to_ms};
use crate::parallel::in_small_jobs;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub time: i64,
    pub thread: ThreadId,
    /// `None` only if stacks were not asked for.
    pub stack: Option<StackId>,
    /// The sampling interval in force, in nanoseconds.
    pub weight: u32,
    pub cpu: u16,
    pub in_interrupt: bool,
}

/// Windows samples at most every 122 microseconds, so a stated interval below this is damage.
const SHORTEST_INTERVAL: i64 = 10 * US;
/// So is one that is more than this many times the usual gap between samples.
const MOST_GAPS_IN_AN_INTERVAL: i64 = 8;

/// The sampling interval over time.
pub struct Intervals {
    pub first: i64,
    changes: Vec<(i64, i64)>,
}

impl Intervals {
    pub fn new(rows: &mut Rows) -> Self {
        let stated: Vec<_> = rows.intervals.iter().filter(|(_, event)| event.is_timer() && event.new_ns > 0).collect();
        // Samples begin before the event that states their interval.
        let first = stated.first().map(|(_, event)| match event.change {
            IntervalChange::Set if event.old_ns > 0 => event.old_ns,
            _ => event.new_ns,
        });
        let changes = stated.iter().filter(|(_, event)| event.change != IntervalChange::CollectionEnd);
        let changes = changes.map(|(time, event)| (*time, event.new_ns)).collect();
        let shortest = stated.iter().map(|(_, event)| event.new_ns).chain(first).min();
        if let Some(interval) = shortest {
            Self::check(interval, rows);
        }
        Self { first: first.unwrap_or_else(|| Self::estimate(rows)), changes }
    }

    fn usual_gap(rows: &Rows) -> Option<i64> {
        let mut rest = rows.sample_gaps.values().sum::<u64>().div_ceil(2);
        let median = rows.sample_gaps.iter().find(|(_, count)| {
            rest = rest.saturating_sub(**count);
            rest == 0
        });
        median.map(|(&gap, _)| gap * US).filter(|&gap| gap > 0)
    }

    fn estimate(rows: &mut Rows) -> i64 {
        let (code, interval) =
            Self::usual_gap(rows).map_or((Code::IntervalAssumed, MS), |gap| (Code::IntervalEstimated, gap));
        rows.diagnostics.count(code, rows.recorded.has(Source::Samples).into());
        interval
    }

    /// Samples may be rarer than stated, as sleeping CPUs take none, but not far more frequent.
    fn check(stated: i64, rows: &mut Rows) {
        let contradicts = |gap: &i64| stated > MOST_GAPS_IN_AN_INTERVAL * gap || stated < SHORTEST_INTERVAL;
        if let Some(gap) = Self::usual_gap(rows).filter(contradicts) {
            let [stated, gap] = [stated, gap].map(to_ms);
            let detail = || format!("it claims a sample every {stated} ms, and has one every {gap} ms");
            rows.diagnostics.add(Code::Contradiction, 1, detail);
        }
    }

    #[inline]
    fn at(&self, time: i64) -> u32 {
        let change = self.changes.partition_point(|(from, _)| *from <= time).checked_sub(1);
        let interval = change.and_then(|index| self.changes.get(index)).map_or(self.first, |(_, interval)| *interval);
        u32::try_from(interval).unwrap_or(u32::MAX)
    }
}

pub struct Samples {
    /// In the file's order.
    pub blocks: Vec<Vec<Sample>>,
    /// Their stacks in that order, without most of the repeats.
    pub first_stacks: Vec<StackId>,
}

/// The stacks that one worker has met lately.
struct RecentStacks(Vec<Option<StackId>>);

impl RecentStacks {
    const PLACES: usize = 1 << 14;

    fn new() -> Self {
        Self(vec![None; Self::PLACES])
    }

    #[inline]
    fn may_be_new(&mut self, stack: StackId) -> bool {
        self.0[stack.index() % Self::PLACES].replace(stack) != Some(stack)
    }
}

pub fn build(rows: &mut Rows, census: &Census, intervals: &Intervals, stacks: Option<&StackRegistry>) -> Samples {
    let (mismatched, missing) = (AtomicU64::new(0), AtomicU64::new(0));
    let block = |recent: &mut RecentStacks, block: Vec<SampleRow>| {
        let (mut block_mismatched, mut block_missing) = (0, 0);
        let mut described = Vec::with_capacity(stacks.map_or(0, |_| block.len()));
        let of_row = |SampleRow { time, address, tid, stack, cpu, in_interrupt, stack_fits }| {
            let thread = census.tids.at(tid, time)?;
            if let Some(stacks) = stacks {
                let mut halves = stacks.join.complete(stack, tid, time, cpu);
                match halves.inner.or(halves.user) {
                    None => block_missing += 1,
                    Some(_) if stack_fits && halves.inner == stack.inner => {}
                    Some(first) if stacks.join.raw[first].innermost == address => {}
                    Some(_) => (block_mismatched, halves) = (block_mismatched + 1, StackHalves::default()),
                }
                described.push(stacks.describe(halves, address, census.threads[thread].process, time));
            }
            Some(Sample { time, thread, stack: None, weight: intervals.at(time), cpu, in_interrupt })
        };
        // Samples are smaller than their rows, whose memory `collect` would keep.
        let mut samples = Vec::with_capacity(block.len());
        samples.extend(block.into_iter().filter_map(of_row));
        // In a loop of its own, so that the lookups' cache misses overlap.
        for (sample, stack) in samples.iter_mut().zip(described) {
            sample.stack = stacks.map(|stacks| stacks.register(stack));
        }
        mismatched.fetch_add(block_mismatched, Relaxed);
        missing.fetch_add(block_missing, Relaxed);
        let stacks = samples.iter().filter_map(|sample| sample.stack);
        let first_stacks = Vec::from_iter(stacks.filter(|&stack| recent.may_be_new(stack)));
        (samples, first_stacks)
    };
    let blocks = in_small_jobs(std::mem::take(&mut rows.samples).into_par_iter());
    let (blocks, first_stacks): (Vec<_>, Vec<_>) = blocks.map_init(RecentStacks::new, block).unzip();
    rows.diagnostics.count(Code::StackMismatch, mismatched.into_inner());
    rows.diagnostics.weigh_against(Code::StackMismatch, blocks.iter().map(|block| block.len() as u64).sum());
    rows.diagnostics.count(Code::SampleWithoutStack, missing.into_inner());
    Samples { blocks, first_stacks: first_stacks.concat() }
}
