//! What processes committed and freed, and how their memory grew.

use std::collections::BTreeMap;

use super::{Note, Noted};
use crate::error::Result;
use crate::events::Source;
use crate::events::families::memory::{BYTES, CHANGED, OPERATION, OWNER, Operation};
use crate::model::{Model, ProcessId, Scope, StoredEvent};

#[derive(Clone, Copy, Default)]
pub struct MemoryUse {
    pub commits: u64,
    /// As asked for, so that a page committed twice counts twice.
    pub committed: i64,
    /// Only what the trace saw committed.
    pub freed: i64,
    /// Since the scope began: at the end, and at the highest.
    pub growth: i64,
    pub peak_growth: i64,
}

impl MemoryUse {
    fn add(&mut self, event: StoredEvent) {
        let bytes = |field| i64::try_from(event.number(field)).unwrap_or(0);
        match event.choice(OPERATION, &Operation::ALL) {
            Operation::Reserve => {}
            Operation::Commit => {
                self.commits += 1;
                self.committed = self.committed.saturating_add(bytes(BYTES));
                self.growth = self.growth.saturating_add(bytes(CHANGED));
                self.peak_growth = self.peak_growth.max(self.growth);
            }
            Operation::Decommit | Operation::Release => {
                self.freed = self.freed.saturating_add(bytes(CHANGED));
                self.growth = self.growth.saturating_sub(bytes(CHANGED));
            }
        }
    }
}

/// The changes to the selected processes' memory, whoever made them, unless threads were named.
fn changes<'a>(model: &'a Model, scope: &Scope) -> Result<impl Iterator<Item = (Option<ProcessId>, StoredEvent<'a>)>> {
    let all = model.events.of(Source::Memory)?.iter().map(|event| (event.index(OWNER).map(ProcessId::new), event));
    Ok(all.filter(|&(owner, event)| {
        let is_selected = owner.map_or(scope.is_whole_machine(), |owner| scope.processes[owner])
            && (!scope.names_threads || scope.has_thread(event.thread()));
        is_selected && scope.clip_event(event.thread(), event.span()).is_some()
    }))
}

pub fn by_process(model: &Model, scope: &Scope) -> Result<BTreeMap<Option<ProcessId>, MemoryUse>> {
    // One that changed nothing still has a size, if the scope is of whole processes and reaches the end.
    let shows_sizes = !scope.names_threads && scope.window.end >= model.info.span.end;
    let sized = scope.process_ids().filter(|&id| shows_sizes && model.processes[id].end_bytes.is_some());
    let mut uses: BTreeMap<_, MemoryUse> = sized.map(|id| (Some(id), MemoryUse::default())).collect();
    for (owner, event) in changes(model, scope)? {
        uses.entry(owner).or_default().add(event);
    }
    Ok(uses)
}

/// The same. Windows does not list the pages that a process had when the trace began, so a commit of one looks new.
pub fn with_doubts(model: &Model, scope: &Scope) -> Result<Noted<BTreeMap<Option<ProcessId>, MemoryUse>>> {
    let value = by_process(model, scope)?;
    let older = value.iter().filter(|(owner, _)| owner.is_none_or(|id| !model.processes[id].started));
    let in_doubt = older.fold(0_i64, |sum, (_, it)| sum.saturating_add(it.peak_growth));
    Ok(Noted { value, notes: Vec::from_iter((in_doubt > 0).then_some(Note::GrowthInDoubt(in_doubt))) })
}

/// What happens to the selected memory at one time.
enum Change<'a> {
    Call(StoredEvent<'a>),
    /// A process ends, and takes this much growth with it. Windows logs no release of that.
    Exit(i64),
}

/// In time order.
fn changes_and_exits<'a>(model: &'a Model, scope: &Scope) -> Result<Vec<(i64, Change<'a>)>> {
    let (mut all, mut last_calls) = (Vec::new(), BTreeMap::new());
    for (owner, event) in changes(model, scope)? {
        last_calls.insert(owner, event.span().end);
        all.push((event.span().end, Change::Call(event)));
    }
    for (owner, MemoryUse { growth, .. }) in by_process(model, scope)? {
        let exit = owner.and_then(|owner| model.processes[owner].exited_at).filter(|&at| scope.window.contains(at));
        if let Some((exit, &last_call)) = exit.zip(last_calls.get(&owner)).filter(|_| growth > 0) {
            all.push((exit.max(last_call), Change::Exit(growth)));
        }
    }
    all.sort_by_key(|(time, _)| *time);
    Ok(all)
}

/// Each step in which anything changed, by its start. Without `step`, a round length gives at most two dozen.
pub fn by_time(model: &Model, scope: &Scope, step: Option<i64>) -> Result<Vec<(i64, MemoryUse)>> {
    const MOST_STEPS: i64 = 24;
    let length = scope.elapsed(model).length();
    let mut round = (3..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    let step = step.or_else(|| round.find(|step| length / step < MOST_STEPS)).unwrap_or(i64::MAX);
    let mut steps: Vec<(i64, MemoryUse)> = Vec::new();
    for (time, change) in changes_and_exits(model, scope)? {
        let start = time.div_euclid(step) * step;
        let growth = steps.last().map_or(0, |(_, last)| last.growth);
        let fresh = (start, MemoryUse { growth, peak_growth: growth, ..MemoryUse::default() });
        let (_, mut sums) = steps.pop_if(|(last_start, _)| *last_start == start).unwrap_or(fresh);
        match change {
            Change::Call(event) => sums.add(event),
            Change::Exit(growth) => sums.growth = sums.growth.saturating_sub(growth),
        }
        steps.push((start, sums));
    }
    Ok(steps)
}
