//! Costs summed by thread and stack, which every profile starts from.

use std::ops::AddAssign;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Costs;
use crate::analysis::Noted;
use crate::model::{Code, Model, Scope, StackId, ThreadId};
use crate::parallel::joined;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    pub samples: i64,
    /// In the unit of its costs.
    pub amount: i64,
    /// The part of `amount` that was sampled in a DPC or ISR.
    pub interrupt: i64,
    /// The part of `amount` that was spent off the CPU, and so measured and not sampled.
    pub waiting: i64,
}

impl AddAssign for Weight {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.amount = self.amount.saturating_add(other.amount);
        self.interrupt += other.interrupt;
        self.waiting += other.waiting;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StackWeight {
    pub thread: ThreadId,
    /// `None` for costs with no stack.
    pub stack: Option<StackId>,
    pub weight: Weight,
}

/// Summing in parallel pays where each sum takes in this many samples.
const SAMPLES_IN_A_SUM: usize = 16;

/// In order of thread, then stack.
pub fn by_thread_and_stack(model: &Model, code: &Code, scope: &Scope, costs: Costs) -> Noted<Vec<StackWeight>> {
    type Sums = Vec<FxHashMap<Option<StackId>, Weight>>;
    let new = || vec![FxHashMap::default(); model.threads.len()];
    let add = |sums: &mut Sums, cost: StackWeight, _| *sums[cost.thread].entry(cost.stack).or_default() += cost.weight;
    let least_samples = SAMPLES_IN_A_SUM * (code.stacks.len() + model.threads.len());
    let Noted { value: mut parts, notes } = costs.fold(model, scope, least_samples, new, add);
    let last = parts.pop().unwrap_or_default();
    let sorted = |(thread, mut sums): (usize, FxHashMap<_, Weight>)| {
        for (&stack, &weight) in parts.iter().flat_map(|part| &part[thread]) {
            *sums.entry(stack).or_default() += weight;
        }
        let thread = ThreadId::new(thread);
        let mut sums: Vec<_> = sums.into_iter().map(|(stack, weight)| StackWeight { thread, stack, weight }).collect();
        sums.sort_unstable_by_key(|sum| sum.stack);
        sums
    };
    Noted { value: joined(last.into_par_iter().enumerate().map(sorted).collect()), notes }
}

/// The same over all threads of a tool, which is far less work. Each sum names just one of its threads.
pub fn by_tool_and_stack(model: &Model, code: &Code, scope: &Scope, costs: Costs) -> Noted<Vec<StackWeight>> {
    // A stack belongs to one tool. The costs with no stack follow the stacks, one for each process.
    let (stacks, places) = (code.stacks.len(), code.stacks.len() + model.processes.len());
    let unused = StackWeight { thread: ThreadId::new(0), stack: None, weight: Weight::default() };
    let add = |sums: &mut Vec<StackWeight>, cost: StackWeight, _| {
        let place = cost.stack.map_or_else(|| stacks + model.threads[cost.thread].process.index(), StackId::index);
        let sum = &mut sums[place];
        (sum.thread, sum.stack) = (cost.thread, cost.stack);
        sum.weight += cost.weight;
    };
    let is_used = |sum: &StackWeight| sum.weight != Weight::default();
    let merge = |mut sums: Vec<StackWeight>, later: Vec<StackWeight>| {
        later.into_iter().filter(is_used).for_each(|sum| add(&mut sums, sum, 0));
        sums
    };
    let Noted { value: parts, notes } =
        costs.fold(model, scope, SAMPLES_IN_A_SUM * places, || vec![unused; places], add);
    let mut sums = parts.into_iter().reduce(merge).unwrap_or_default();
    sums.retain(is_used);
    Noted { value: sums, notes }
}

/// One cost of a thread.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: i64,
    pub amount: i64,
    pub stack: Option<StackId>,
    pub is_waiting: bool,
}

/// For each thread, its costs one by one in time order.
pub fn over_time(model: &Model, scope: &Scope, costs: Costs) -> Noted<Vec<Vec<Moment>>> {
    let new = || vec![Vec::new(); model.threads.len()];
    let add = |lists: &mut Vec<Vec<Moment>>, StackWeight { thread, stack, weight }, time| {
        lists[thread].push(Moment { time, amount: weight.amount, stack, is_waiting: weight.waiting > 0 });
    };
    let Noted { value: parts, notes } = costs.fold(model, scope, SAMPLES_IN_A_SUM * model.threads.len(), new, add);
    let mut parts = parts.into_iter();
    let mut lists = parts.next().unwrap_or_default();
    for part in parts {
        lists.par_iter_mut().zip(part).for_each(|(list, later)| list.extend(later));
    }
    lists.par_iter_mut().for_each(|list| list.sort_by_key(|moment| moment.time));
    Noted { value: lists, notes }
}

/// For each thread.
pub fn by_thread(model: &Model, scope: &Scope, costs: Costs) -> Noted<Vec<Weight>> {
    let new = || vec![Weight::default(); model.threads.len()];
    let add = |sums: &mut Vec<Weight>, cost: StackWeight, _| sums[cost.thread] += cost.weight;
    let Noted { value: parts, notes } = costs.fold(model, scope, SAMPLES_IN_A_SUM * model.threads.len(), new, add);
    let mut sums = new();
    for (thread, weight) in parts.into_iter().flat_map(|part| part.into_iter().enumerate()) {
        sums[thread] += weight;
    }
    Noted { value: sums, notes }
}
