//! What a profile counts: each cost is an amount on one thread, at one stack.

use rayon::prelude::*;

use super::{StackWeight, Weight};
use crate::analysis::{Measure, Note, Noted, Tally, Waits};
use crate::model::{Model, Sample, Scope, Spell, ThreadId, ThreadState};

#[derive(Clone, Copy)]
pub enum Costs<'a> {
    /// Time on a CPU, by samples.
    Cpu,
    /// Time spent waiting, by context switches.
    Waiting(Waits<'a>),
    /// Both, and the time spent ready to run.
    Wall(Waits<'a>),
    /// What `--weight` names.
    Measured(Measure<'a>),
}

impl Costs<'_> {
    /// Calls `add` for each cost in the scope, with its time. Samples are shared among parts, each with sums that `new` makes; a part
    /// has at least `least_samples`, or it would not be worth its sums. The parts are in order, and there is at least one.
    pub(super) fn fold<Sums: Send>(
        self,
        model: &Model,
        scope: &Scope,
        least_samples: usize,
        new: impl Fn() -> Sums + Sync,
        add: impl Fn(&mut Sums, StackWeight, i64) + Sync,
    ) -> Noted<Vec<Sums>> {
        let blocks = if matches!(self, Self::Cpu | Self::Wall(_)) { model.samples.as_slice() } else { &[] };
        let samples: usize = blocks.iter().map(Vec::len).sum();
        let count = (samples / least_samples.max(1)).clamp(1, rayon::current_num_threads());
        let part = |blocks: &[Vec<Sample>]| {
            let mut sums = new();
            let selected = blocks.iter().flatten().filter(|sample| scope.has_sample(sample));
            selected.for_each(|sample| add(&mut sums, of_sample(sample), sample.time));
            sums
        };
        let mut parts: Vec<Sums> = blocks.par_chunks(blocks.len().div_ceil(count).max(1)).map(part).collect();
        let mut last = parts.pop().unwrap_or_else(&new);
        let notes = self.each_unsampled(scope, |cost, time| add(&mut last, cost, time));
        parts.push(last);
        Noted { value: parts, notes }
    }

    fn each_unsampled(self, scope: &Scope, mut add: impl FnMut(StackWeight, i64)) -> Vec<Note> {
        if let Self::Measured(measure) = self {
            for cost in measure.costs(scope) {
                let weight = Weight { samples: 1, amount: cost.amount, ..Weight::default() };
                add(StackWeight { thread: cost.thread, stack: cost.stack, weight }, cost.event.span().start);
            }
            return measure.notes(scope);
        }
        let (Self::Waiting(waits) | Self::Wall(waits)) = self else { return Vec::new() };
        let with_ready = matches!(self, Self::Wall(_));
        let (costs, tallies): (Vec<_>, Vec<Tally>) =
            scope.par_threads().map(|thread| off_cpu(waits, thread, with_ready)).unzip();
        for cost in costs.into_iter().flatten() {
            let weight = Weight { amount: cost.time, waiting: cost.time, ..Weight::default() };
            add(StackWeight { thread: cost.thread, stack: cost.stack, weight }, cost.start.max(scope.window.start));
        }
        Tally::notes_of(tallies)
    }
}

#[inline]
fn of_sample(sample: &Sample) -> StackWeight {
    let amount = i64::from(sample.weight);
    let weight = Weight { samples: 1, amount, interrupt: if sample.in_interrupt { amount } else { 0 }, waiting: 0 };
    StackWeight { thread: sample.thread, stack: sample.stack, weight }
}

/// Smaller than a [`StackWeight`], since all of a trace's are held at once.
struct OffCpu {
    thread: ThreadId,
    stack: Option<crate::model::StackId>,
    start: i64,
    time: i64,
}

fn off_cpu(waits: Waits, thread: ThreadId, with_ready: bool) -> (Vec<OffCpu>, Tally) {
    let mut costs = Vec::new();
    let mut tally = Tally::default();
    let time = |spell: Spell| waits.scope.overlap(thread, spell.span);
    let cost = |spell: Spell| OffCpu { thread, stack: spell.stack, start: spell.span.start, time: time(spell) };
    costs.extend(waits.of(thread).filter(|wait| waits.counts(wait, &mut tally)).map(|wait| cost(wait.spell)));
    if with_ready {
        let scope = waits.scope;
        let spells = waits.schedule.timelines[thread].within(scope.window);
        let ready = spells.filter(|spell| spell.state == ThreadState::Ready && scope.keeps_stack(spell.stack));
        costs.extend(ready.map(cost));
    }
    costs.retain(|cost| cost.time > 0);
    (costs, tally)
}
