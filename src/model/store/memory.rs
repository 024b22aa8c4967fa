//! Follows which pages each process has been seen to commit, so that a page committed twice counts once.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::event_store::stored_id;
use super::placing::Placer;
use crate::decode::{CommittedRow, MemoryRow};
use crate::events::families::memory::{FAMILY, MemoryEvent, Operation};
use crate::model::processes::census::Census;
use crate::model::{Events, OwnerId, ProcessId, Span};

const PAGE: u64 = 4096;

#[derive(Default)]
struct Pages {
    /// The end of each committed range, by its start. None overlap.
    committed: BTreeMap<u64, u64>,
    /// The size of each reservation, by its start. A release need not state it.
    reserved: FxHashMap<u64, u64>,
}

impl Pages {
    /// Gives how many bytes of `range` had been committed.
    fn remove(&mut self, range: &Range<u64>) -> u64 {
        let mut removed = 0;
        while let Some((&start, &end)) = self.committed.range(..range.end).next_back().filter(|it| *it.1 > range.start)
        {
            self.committed.remove(&start);
            removed += end.min(range.end) - start.max(range.start);
            let outside = [(start, range.start), (range.end, end)];
            self.committed.extend(outside.into_iter().filter(|(start, end)| start < end));
        }
        removed
    }

    /// Gives the bytes whose state it is known to have changed.
    fn apply(&mut self, operation: Operation, MemoryEvent { base, bytes, reserves, .. }: MemoryEvent) -> u64 {
        let whole = if bytes == 0 { self.reserved.get(&base).copied().unwrap_or(0) } else { bytes };
        if reserves {
            self.reserved.insert(base, bytes);
        } else if operation == Operation::Release {
            self.reserved.remove(&base);
        }
        let end = base.saturating_add(whole).checked_next_multiple_of(PAGE).unwrap_or(u64::MAX);
        let range = base - base % PAGE..end;
        match operation {
            _ if whole == 0 => 0,
            Operation::Reserve => 0,
            Operation::Commit => {
                let known = self.remove(&range);
                self.committed.insert(range.start, range.end);
                range.end - range.start - known
            }
            Operation::Decommit | Operation::Release => self.remove(&range),
        }
    }
}

/// The process that a call is about, if its parent is still setting it up. It starts only afterwards.
fn unborn_owner(placer: Placer, MemoryRow { moment, event }: &MemoryRow) -> Option<ProcessId> {
    let Census { pids, processes, threads, .. } = placer.census;
    if pids.at(event.pid, moment.time).is_some_and(|id| processes[id].life.end > moment.time) {
        return None;
    }
    let next = pids.at(event.pid, pids.first_after(event.pid, moment.time)?)?;
    let caller = threads[placer.thread(moment.logger, moment.time)?].process;
    (processes[next].parent == Some(caller)).then_some(next)
}

/// Each row's owner. A new process's first commit has pid 0, and only the same thread's next call tells whose it was.
fn owners(placer: Placer, rows: &[MemoryRow]) -> Vec<Option<ProcessId>> {
    let mut next_unborn: FxHashMap<u32, Option<ProcessId>> = FxHashMap::default();
    let owner = |row: &MemoryRow| {
        let next = next_unborn.entry(row.moment.logger.tid).or_default();
        if row.event.pid == 0 {
            return *next;
        }
        *next = unborn_owner(placer, row);
        next.or_else(|| placer.census.pids.at(row.event.pid, row.moment.time))
    };
    let mut owners: Vec<_> = rows.iter().rev().map(owner).collect();
    owners.reverse();
    owners
}

pub fn changes(placer: Placer, rows: Vec<MemoryRow>) -> Events {
    let mut events = Events::new(&FAMILY);
    // By owner, or by pid where that is unknown.
    let mut pages: FxHashMap<Result<ProcessId, u32>, Pages> = FxHashMap::default();
    for (owner, MemoryRow { moment, event }) in owners(placer, &rows).into_iter().zip(rows) {
        let Some(operation) = event.operation else { continue };
        let thread = placer.thread(moment.logger, moment.time);
        let values = [
            operation as u64,
            event.base,
            event.bytes,
            pages.entry(owner.ok_or(event.pid)).or_default().apply(operation, event),
            stored_id(owner.map(ProcessId::index)),
            placer.stack(moment, thread, None),
        ];
        events.push(Span::instant(moment.time), OwnerId::Thread(thread), &values);
    }
    events
}

impl Census {
    /// Only the last rundown counts. Each begins again at a process's lowest range.
    pub(in crate::model) fn sum_committed_memory(&mut self, rows: &[CommittedRow]) {
        let mut first_bases: FxHashMap<ProcessId, u64> = FxHashMap::default();
        for row in rows.iter().filter(|row| row.pid != 0) {
            let Some(id) = self.pids.at(row.pid, row.time) else { continue };
            let (base, sum) = (*row.bases.start(), self.processes[id].end_bytes.get_or_insert(0));
            if first_bases.get(&id).is_none_or(|&first| base <= first) {
                first_bases.insert(id, base);
                *sum = 0;
            }
            *sum = sum.saturating_add(row.bytes).min(i64::MAX as u64);
        }
    }
}
