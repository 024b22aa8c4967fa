//! One CPU's switches and wake-ups in time order, and what the other CPUs show to be missing from them.

use rustc_hash::FxHashMap;

use super::blocks::{Blocks, Timed};
use crate::decode::{CpuEvents, ReadyRow, SwitchRow};
use crate::model::coverage::Coverage;
use crate::model::{MS, Span};

pub struct Cpu {
    pub number: u16,
    pub switches: Blocks<SwitchRow>,
    pub readies: Blocks<ReadyRow>,
    pub breaks: usize,
}

impl Timed for SwitchRow {
    fn time(&self) -> i64 {
        self.time
    }
}

impl Timed for ReadyRow {
    fn time(&self) -> i64 {
        self.time
    }
}

pub fn is_named(tid: u32) -> bool {
    tid < SwitchRow::NEXT_BATCH
}

impl Cpu {
    pub fn new(number: u16, buffers: Vec<CpuEvents>, coverage: Coverage) -> Self {
        let (mut switches, mut readies) = (Vec::new(), Vec::new());
        for buffer in buffers {
            switches.extend(buffer.switches);
            readies.extend(buffer.readies);
        }
        let (mut switches, readies) = (Blocks::in_time_order(switches), Blocks::in_time_order(readies));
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
    pub fn tid_at(&self, time: i64) -> Option<u32> {
        let (before, mut later) = self.switches.split_at(time);
        match (before.map(|row| row.new_tid), later.next().map(|row| row.old_tid)) {
            (Some(arrived), Some(left)) => (arrived == left).then_some(left),
            (arrived, left) => arrived.or(left),
        }
    }
}

/// Whether some CPU's first switches are missing: the thread that seems to have held it until then was elsewhere.
pub fn lack_a_start(cpus: &[Cpu], since: i64) -> bool {
    let firsts = cpus.iter().filter_map(|cpu| cpu.switches.first());
    any_switches_during(cpus, firsts.map(|row| (row.old_tid, Span::new(since, row.time - MS))))
}

/// Likewise for the thread that seems to have held a CPU from its last switch on.
pub fn lack_an_end(cpus: &[Cpu]) -> bool {
    let lasts = cpus.iter().filter_map(|cpu| cpu.switches.last());
    any_switches_during(cpus, lasts.map(|row| (row.new_tid, Span::new(row.time + MS, i64::MAX))))
}

fn any_switches_during(cpus: &[Cpu], stays: impl Iterator<Item = (u32, Span)>) -> bool {
    let mut by_tid = FxHashMap::default();
    for (tid, span) in stays.filter(|&(tid, span)| tid != 0 && is_named(tid) && span.start < span.end) {
        by_tid.entry(tid).and_modify(|all: &mut Span| *all = all.hull(span)).or_insert(span);
    }
    let Some(all) = by_tid.values().copied().reduce(Span::hull) else { return false };
    let is_staying = |tid, time| by_tid.get(&tid).is_some_and(|span| span.contains(time));
    cpus.iter().any(|cpu| {
        let (_, rows) = cpu.switches.split_at(all.start);
        let mut rows = rows.take_while(|row| row.time < all.end);
        rows.any(|row| is_staying(row.old_tid, row.time) || is_staying(row.new_tid, row.time))
    })
}
