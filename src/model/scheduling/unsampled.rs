//! Checks the context switches against the samples. A thread on a CPU is sampled, so where it was not, as while the
//! machine slept, the two records disagree and the time is unknown.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::runs::Run;
use crate::model::{Sample, Span, ThreadId};

/// Firmware and hypervisors hold interrupts off for a few samples at a time, but not for this many.
const SAMPLES_MISSED: i64 = 32;

/// A run that is long enough to be checked.
struct LongRun {
    /// Its block and its place there.
    at: (usize, usize),
    /// Its part in which samples were being taken.
    span: Span,
    sampled: i64,
    times: Vec<i64>,
}

/// Cuts each silence out of its run, and says how many runs had any.
pub fn cut_silences(runs: &mut Vec<Vec<Run>>, samples: &[Vec<Sample>]) -> u64 {
    let all = || samples.iter().flatten();
    let Some(interval) = all().nth(SAMPLES_MISSED as usize).map(|sample| i64::from(sample.weight)) else { return 0 };
    let sampling = all().map(|sample| Span::instant(sample.time)).reduce(Span::hull).unwrap_or_default();
    let mut long = long_runs(runs, sampling, SAMPLES_MISSED * interval);

    // Counting is cheap, and clears nearly every run.
    visit_samples(&mut long, samples, |run, sample| run.sampled += i64::from(sample.weight));
    for of_thread in long.values_mut() {
        of_thread.retain(|run| run.span.length() - run.sampled >= (SAMPLES_MISSED - 2) * interval);
    }
    long.retain(|_, of_thread| !of_thread.is_empty());
    visit_samples(&mut long, samples, |run, sample| run.times.push(sample.time));

    let longest_interval = all().map(|sample| i64::from(sample.weight)).max().unwrap_or(interval);
    let (mut later_parts, mut count) = (Vec::new(), 0);
    for LongRun { at: (block, place), span, mut times, .. } in long.into_values().flatten() {
        times.extend([span.start, span.end]);
        times.sort_unstable();
        let gaps = times.array_windows().filter(|[last, next]| next - last >= SAMPLES_MISSED * longest_interval);
        let silences = gaps.map(|[last, next]| Span::new(last + interval / 2, next - interval / 2));
        let before = later_parts.len();
        later_parts.extend(silences.rev().map(|silence| runs[block][place].split_off_after(silence)));
        count += u64::from(later_parts.len() > before);
    }
    runs.push(later_parts);
    count
}

/// Each thread's are in time order.
fn long_runs(runs: &[Vec<Run>], sampling: Span, least: i64) -> FxHashMap<ThreadId, Vec<LongRun>> {
    let of_block = |(block, runs): (usize, &Vec<Run>)| {
        let long = runs.iter().enumerate().filter_map(|(place, run)| {
            let span = run.span.clip(sampling).filter(|span| span.length() >= least)?;
            Some((run.thread, LongRun { at: (block, place), span, sampled: 0, times: Vec::new() }))
        });
        Vec::from_iter(long)
    };
    let mut long: Vec<_> = runs.par_iter().enumerate().flat_map_iter(of_block).collect();
    long.sort_by_key(|(_, run)| run.span.start);
    let mut by_thread: FxHashMap<ThreadId, Vec<LongRun>> = FxHashMap::default();
    for (thread, run) in long {
        by_thread.entry(thread).or_default().push(run);
    }
    by_thread
}

fn visit_samples(
    long: &mut FxHashMap<ThreadId, Vec<LongRun>>,
    samples: &[Vec<Sample>],
    visit: impl Fn(&mut LongRun, &Sample),
) {
    if long.is_empty() {
        return;
    }
    for sample in samples.iter().flatten() {
        let Some(runs) = long.get_mut(&sample.thread) else { continue };
        let next = runs.partition_point(|run| run.span.end <= sample.time);
        if let Some(run) = runs.get_mut(next).filter(|run| run.span.contains(sample.time)) {
            visit(run, sample);
        }
    }
}
