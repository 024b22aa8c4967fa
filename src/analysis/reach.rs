//! The stacks and addresses that a scope reaches. Only these are given names.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::decode::Needs;
use crate::error::Result;
use crate::model::{Code, Location, Model, Scope, StackId, ThreadState, Timeline};

/// The scope's stacks of the `kinds` asked for, in order.
pub fn stacks_in_scope(model: &Model, scope: &Scope, kinds: Needs) -> Result<Vec<StackId>> {
    let is_used: Vec<AtomicBool> = (0..model.code(kinds)?.stacks.len()).map(|_| false.into()).collect();
    // Reading first keeps a busy stack's cache line from travelling between cores.
    let mark = |stack: StackId| {
        if !is_used[stack].load(Relaxed) {
            is_used[stack].store(true, Relaxed);
        }
    };
    if kinds.has(Needs::SAMPLE_STACKS) {
        model.samples.par_iter().for_each(|block| {
            block.iter().filter(|sample| scope.has_sample(sample)).filter_map(|sample| sample.stack).for_each(mark);
        });
    }
    if kinds.has(Needs::WAIT_STACKS) {
        let timelines = model.timelines()?;
        scope.par_threads().filter(|&thread| scope.has_thread_alive(model, thread)).for_each(|thread| {
            let Timeline { intervals, wakeups, .. } = &timelines[thread];
            let off_cpu = intervals.distinct().iter().filter(|interval| interval.state != ThreadState::Running);
            off_cpu.filter_map(|interval| interval.stack).for_each(mark);
            wakeups.distinct().iter().filter_map(|wakeup| scope.stack_of_waker(model, wakeup)).for_each(mark);
        });
    }
    Ok((0..is_used.len()).map(StackId::new).filter(|&stack| is_used[stack].load(Relaxed)).collect())
}

/// The distinct locations of `stacks` and of the selected threads' starts, in order.
pub fn locations_in_scope(model: &Model, code: &Code, scope: &Scope, stacks: &[StackId]) -> Vec<Location> {
    const STACKS_IN_A_TURN: usize = 512;
    // Each thread keeps one set for all its turns.
    let sets = stacks.chunks(STACKS_IN_A_TURN).par_bridge().fold(FxHashSet::default, |mut distinct, stacks| {
        let mut locations = Vec::new();
        for &stack in stacks {
            code.read_stack(stack, &mut locations);
            for &location in &locations {
                distinct.insert(location);
            }
        }
        distinct
    });
    let mut locations: Vec<Location> = sets.flatten_iter().collect();
    locations.extend(scope.thread_starts(model));
    locations.par_sort_unstable();
    locations.dedup();
    locations
}
