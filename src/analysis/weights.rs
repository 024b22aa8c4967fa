//! Time per thread and stack, which every profile starts from.

use std::ops::AddAssign;

use rayon::prelude::*;

use super::{TimeKind, View};
use crate::model::{StackId, ThreadId, ThreadState};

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

/// One sample or wait, as small as it can be for sorting.
#[derive(Clone, Copy)]
struct Item {
    stack: Option<StackId>,
    thread: ThreadId,
    /// The time, above two bits that say what it is.
    packed: i64,
}

const SAMPLE: i64 = 0;
const INTERRUPT: i64 = 1;
const OFF_CPU: i64 = 2;

impl Item {
    fn weight(&self) -> Weight {
        let (time, what) = (self.packed >> 2, self.packed & 3);
        let time_if = |wanted| if what == wanted { time } else { 0 };
        Weight { samples: (what != OFF_CPU).into(), time, interrupt: time_if(INTERRUPT), waiting: time_if(OFF_CPU) }
    }
}

impl View<'_> {
    /// In order of stack, then thread.
    pub(super) fn sum_stack_weights(&self) -> Vec<StackWeight> {
        let mut items = Vec::new();
        if self.params.time != TimeKind::Wait {
            items.reserve_exact(self.model.samples.iter().map(Vec::len).sum());
            items.extend(self.samples().map(|sample| {
                let packed = i64::from(sample.weight) << 2 | if sample.in_interrupt { INTERRUPT } else { SAMPLE };
                Item { stack: sample.stack, thread: sample.thread, packed }
            }));
        }
        if self.params.time != TimeKind::Cpu {
            self.prepare_waits();
            let (off_cpu, left_out): (Vec<_>, Vec<i64>) = self.par_threads().map(|thread| self.off_cpu(thread)).unzip();
            items.extend(off_cpu.into_iter().flatten());
            self.note_left_out(left_out.iter().sum());
        }
        items.par_sort_unstable_by_key(|item| (item.stack, item.thread));
        let groups = items.par_chunk_by(|a, b| (a.stack, a.thread) == (b.stack, b.thread));
        let sum = |group: &[Item]| {
            let mut weight = Weight::default();
            group.iter().for_each(|item| weight += item.weight());
            group.first().map(|item| StackWeight { thread: item.thread, stack: item.stack, weight })
        };
        groups.filter_map(sum).collect()
    }

    /// Also gives the time that was left out.
    fn off_cpu(&self, thread: ThreadId) -> (Vec<Item>, i64) {
        let (mut items, mut left_out) = (Vec::new(), 0);
        let mut add = |stack, time: i64| items.push(Item { stack, thread, packed: time << 2 | OFF_CPU });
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
