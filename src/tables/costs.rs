//! Tables of what is counted beside time: collections, allocations, hardware counters and memory.

use std::collections::BTreeMap;

use super::processes::END_BYTES;
use super::{Columns, Described};
use crate::analysis::counters::{self, Count, Counts};
use crate::analysis::memory::{self, MemoryUse};
use crate::analysis::{ALLOC, Measure, Noted};
use crate::error::Result;
use crate::events::Source;
use crate::events::families::dotnet::{COLLECTIONS, TYPE};
use crate::model::{ProcessId, Span};
use crate::session::Question;

pub fn gc_totals(question: &Question) -> Result<Described> {
    let (model, scope) = (question.model, &question.scope);
    let mut by_process: BTreeMap<Option<ProcessId>, (Vec<Span>, u64)> = BTreeMap::new();
    for (span, pause) in scope.events(model.events.of(Source::Gc)?) {
        let (spans, collections) = by_process.entry(pause.process()).or_default();
        spans.push(span);
        *collections += pause.number(COLLECTIONS);
    }
    let in_scope = |process, span: Span| scope.process_parts(process, span).map(Span::length).sum::<i64>();
    let life = |process: &Option<ProcessId>| process.map_or(model.info.span, |id| model.processes[id].life);
    Columns::of(&Vec::from_iter(by_process))
        .process(model, |(process, _)| *process)
        .int("count", "Pauses", |(_, (spans, _))| spans.len())
        .int("collections", "Collections that began in them", |(_, (_, collections))| *collections)
        .int("total_ns", "The time for which it was paused", |(process, (spans, _))| {
            Span::union(spans.clone()).into_iter().map(|span| in_scope(*process, span)).sum::<i64>()
        })
        .int("max_ns", "The longest pause", |(process, (spans, _))| {
            spans.iter().map(|&span| in_scope(*process, span)).max()
        })
        .int("life_ns", "The selected part of its life", |(process, _)| in_scope(*process, life(process)))
        .finish()
}

pub fn allocated_types(question: &Question) -> Result<Described> {
    let mut sums: BTreeMap<&str, (u64, i64)> = BTreeMap::new();
    if question.model.has(Source::Allocations) {
        let measure = Measure::find(question.model, ALLOC)?;
        let notes = vec![crate::analysis::Note::AllocationsAreSampled];
        for cost in question.noted(Noted { value: measure.costs(&question.scope), notes }) {
            let (samples, bytes) = sums.entry(cost.event.text(TYPE)).or_default();
            (*samples, *bytes) = (*samples + 1, bytes.saturating_add(cost.amount));
        }
    }
    Columns::of(&Vec::from_iter(sums))
        .text(
            "type",
            "The type of the sampled objects",
            |(name, _)| if name.is_empty() { "[unknown type]" } else { name },
        )
        .int("samples", "Allocations of it that were sampled", |(_, (samples, _))| *samples)
        .int("bytes", "The bytes that those stand for", |(_, (_, bytes))| *bytes)
        .finish()
}

/// One counter of one group.
struct CountRow<'a, K> {
    key: K,
    counter: &'a str,
    count: Count,
    all: &'a Counts<'a>,
}

fn count_rows<'a, K: Copy>(groups: &'a BTreeMap<K, Counts<'a>>) -> Vec<CountRow<'a, K>> {
    let of_group = |(&key, all): (&K, &'a Counts<'a>)| {
        all.by_name.iter().map(move |(&counter, &count)| CountRow { key, counter, count, all })
    };
    groups.iter().flat_map(of_group).collect()
}

impl<K> Columns<'_, CountRow<'_, K>> {
    fn counts(self) -> Result<Described> {
        self.text("counter", "The counter's name", |row| row.counter)
            .int("count", "How many events it counted", |row| row.count.events)
            .int("counted_ns", "The time on a CPU over which it counted", |row| row.count.time)
            .float("instructions_per_cycle", "Of the group, if both were counted", |row| {
                row.all.instructions_per_cycle()
            })
            .float("per_1000", "The count for each thousand instructions", |row| {
                row.all.per_1000_instructions(row.counter)
            })
            .float("miss_pct", "Misses as a share of tries, if both were counted", |row| row.all.miss_pct(row.counter))
            .finish()
    }
}

pub fn tool_counts(question: &Question) -> Result<Described> {
    let model = question.model;
    let groups = question.noted(counters::sum(model, &question.scope, |thread| model.process_of(thread).tool)?);
    Columns::of(&count_rows(&groups))
        .text("tool", "The file name of the processes", |row| &model.tools[row.key])
        .counts()
}

pub fn process_counts(question: &Question) -> Result<Described> {
    let model = question.model;
    let groups = question.noted(counters::sum(model, &question.scope, |thread| model.threads[thread].process)?);
    Columns::of(&count_rows(&groups)).process(model, |row| Some(row.key)).counts()
}

pub fn thread_counts(question: &Question) -> Result<Described> {
    let groups = question.noted(counters::sum(question.model, &question.scope, |thread| thread)?);
    Columns::of(&count_rows(&groups)).thread(question.model, |row| Some(row.key)).counts()
}

impl<K> Columns<'_, (K, MemoryUse)> {
    fn memory_use(self) -> Self {
        self.int("commits", "Calls that committed memory", |(_, sums)| sums.commits)
            .int("committed_bytes", "What they asked for, so a page can count twice", |(_, sums)| sums.committed)
            .int("freed_bytes", "What was freed of the memory that the trace saw committed", |(_, sums)| sums.freed)
            .int("peak_growth_bytes", "The most that it had grown since the scope began", |(_, sums)| sums.peak_growth)
            .int("growth_bytes", "How much it had grown at the end", |(_, sums)| sums.growth)
    }
}

pub fn memory_by_process(question: &Question) -> Result<Described> {
    let rows = Vec::from_iter(question.noted(memory::with_doubts(question.model, &question.scope)?));
    Columns::of(&rows)
        .process(question.model, |(process, _)| *process)
        .memory_use()
        .int("end_bytes", END_BYTES, |(process, _)| question.model.processes[(*process)?].end_bytes)
        .finish()
}

pub fn memory_by_time(question: &Question) -> Result<Described> {
    question.noted(memory::with_doubts(question.model, &question.scope)?);
    let rows = memory::by_time(question.model, &question.scope, question.params.step)?;
    Columns::of(&rows)
        .int("start_ns", "When the step began; `--step` sets its length", |(start, _)| *start)
        .memory_use()
        .finish()
}
