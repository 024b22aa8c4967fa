//! Time per thread and stack, which every profile starts from.

use std::ops::AddAssign;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{TimeKind, View};
use crate::model::{Sample, StackId, ThreadId, ThreadState};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    pub samples: i64,
    pub time: i64,
    /// The part of `time` that was sampled in a DPC or ISR.
    pub interrupt: i64,
    /// The part of `time` that was spent off the CPU, and so measured and not sampled.
    pub waiting: i64,
}

impl AddAssign for Weight {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.time += other.time;
        self.interrupt += other.interrupt;
        self.waiting += other.waiting;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StackWeight {
    pub thread: ThreadId,
    /// `None` for waits with no stack, and if stacks were not asked for.
    pub stack: Option<StackId>,
    pub weight: Weight,
}

impl Weight {
    #[inline]
    fn of_sample(sample: &Sample) -> Self {
        let time = i64::from(sample.weight);
        Self { samples: 1, time, interrupt: if sample.in_interrupt { time } else { 0 }, waiting: 0 }
    }
}

impl View<'_> {
    /// Calls `add` for each sample and each spell off the CPU that `--time` counts.
    fn each_weight(&self, mut add: impl FnMut(StackWeight)) {
        if self.params.time != TimeKind::Wait {
            for sample in self.samples() {
                add(StackWeight { thread: sample.thread, stack: sample.stack, weight: Weight::of_sample(sample) });
            }
        }
        if self.params.time != TimeKind::Cpu {
            self.prepare_waits();
            let (off_cpu, left_out): (Vec<_>, Vec<i64>) = self.par_threads().map(|thread| self.off_cpu(thread)).unzip();
            for (thread, stack, time) in off_cpu.into_iter().flatten() {
                add(StackWeight { thread, stack, weight: Weight { time, waiting: time, ..Weight::default() } });
            }
            self.note_left_out(left_out.iter().sum());
        }
    }

    /// In order of thread, then stack.
    pub(super) fn sum_stack_weights(&self) -> Vec<StackWeight> {
        let mut by_thread: Vec<FxHashMap<Option<StackId>, Weight>> =
            vec![FxHashMap::default(); self.model.threads.len()];
        self.each_weight(|part| *by_thread[part.thread].entry(part.stack).or_default() += part.weight);
        let sorted = |(thread, sums): (usize, FxHashMap<_, _>)| {
            let thread = ThreadId::new(thread);
            let mut sums: Vec<_> =
                sums.into_iter().map(|(stack, weight)| StackWeight { thread, stack, weight }).collect();
            sums.sort_unstable_by_key(|sum| sum.stack);
            sums
        };
        by_thread.into_par_iter().enumerate().flat_map_iter(sorted).collect()
    }

    /// The same over all threads of a process, which is far less work. Each has just one of its threads.
    pub(super) fn sum_process_weights(&self) -> Vec<StackWeight> {
        // A stack belongs to one process. The time with no stack follows, for each process.
        let (stacks, threads) = (self.model.stacks.len(), &self.model.threads);
        let unused = StackWeight { thread: ThreadId::new(0), stack: None, weight: Weight::default() };
        let mut sums = vec![unused; stacks + self.model.processes.len()];
        self.each_weight(|part| {
            let sum =
                &mut sums[part.stack.map_or_else(|| stacks + threads[part.thread].process.index(), StackId::index)];
            (sum.thread, sum.stack) = (part.thread, part.stack);
            sum.weight += part.weight;
        });
        sums.retain(|sum| sum.weight != Weight::default());
        sums
    }

    /// For each thread.
    pub fn thread_weights(&self) -> Vec<Weight> {
        let mut sums = vec![Weight::default(); self.model.threads.len()];
        self.each_weight(|part| sums[part.thread] += part.weight);
        sums
    }

    /// Also gives the time that was left out.
    fn off_cpu(&self, thread: ThreadId) -> (Vec<(ThreadId, Option<StackId>, i64)>, i64) {
        let (mut items, mut left_out) = (Vec::new(), 0);
        let mut add = |stack, time: i64| items.push((thread, stack, time));
        for wait in self.waits(thread) {
            if self.counts(&wait) { add(wait.spell.stack, wait.length) } else { left_out += wait.length }
        }
        if self.params.time == TimeKind::Wall {
            let spells = self.model.timelines[thread].within(self.scope.window);
            let ready = spells.filter(|spell| spell.state == ThreadState::Ready && self.keeps_stack(spell.stack));
            ready.for_each(|spell| add(spell.stack, spell.span.overlap(self.scope.window)));
        }
        (items, left_out)
    }
}
