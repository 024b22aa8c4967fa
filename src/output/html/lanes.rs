//! The bars of the page's timeline: processes, threads and the critical path.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::data::Writer;
use super::spells::stacks_of;
use super::stacks::ThreadStack;
use super::stretches::{Block, Stretch, grain_for, pack};
use crate::analysis::states::process_states;
use crate::analysis::{StateTimes, Waits};
use crate::error::Result;
use crate::events::Source;
use crate::model::{ProcessId, Span, Spell, ThreadId, ThreadState, to_ms};
use crate::output::timeline::{has_lives, has_states};
use crate::text::{duration, grouped};

/// A plain block is its length, its detail and, if a thread ended it, that thread. A merged one is a list.
#[derive(Serialize)]
#[serde(untagged)]
enum Item {
    Number(i64),
    Mix(StateTimes),
}

/// Its owner's place in the cast, its start, and its blocks.
#[derive(Serialize)]
struct Bar(usize, i64, Vec<Item>);

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Bars {
    /// States shorter than this are merged.
    grain: i64,
    /// Whether none in scope was left out.
    is_whole: bool,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Path {
    bar: Bar,
    /// Each thread's part: its start, its length and the thread.
    steps: Vec<(i64, i64, usize)>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lanes {
    processes: Bars,
    /// The busiest first.
    threads: Bars,
    /// Whether the threads that are left out never ran.
    has_all_running: bool,
    /// Threads outside the scope that ended waits in it, or ended theirs.
    outsiders: Bars,
    path: Option<Path>,
}

struct Packed {
    start: i64,
    blocks: Vec<Block>,
}

/// Gives the grain too.
fn pack_all<B: Sync, S: Iterator<Item = Stretch>>(
    bars: &[B],
    budget: usize,
    window: Span,
    stretches: impl Fn(&B) -> S + Sync,
) -> (i64, Vec<Packed>) {
    let grain = grain_for(bars, &stretches, budget as i64);
    let pack_one = |bar| {
        let mut stretches = stretches(bar).peekable();
        let start = stretches.peek().map_or(0, |first| first.span.start);
        Packed { start, blocks: pack(stretches, grain, window) }
    };
    (grain, bars.par_iter().map(pack_one).collect())
}

/// Spells keep their whole lengths, even where the window cuts them.
fn pack_threads(waits: Waits, threads: &[ThreadId], budget: usize) -> (i64, Vec<Packed>) {
    let (schedule, window) = (waits.schedule, waits.scope.window);
    pack_all(threads, budget, window, |&id| {
        let spells = schedule.timelines[id].within(window);
        spells.map(move |spell| Stretch {
            span: spell.span,
            state: schedule.state(id, spell),
            spell: Some(spell.index),
        })
    })
}

/// The waits of these threads that were not merged.
fn plain_waits<'a>(
    waits: Waits<'a>,
    threads: &'a [ThreadId],
    bars: &'a [Packed],
) -> impl Iterator<Item = (ThreadId, Spell<'a>)> {
    threads.iter().zip(bars).flat_map(move |(&thread, bar)| {
        let spells = bar.blocks.iter().filter_map(move |block| waits.schedule.timelines[thread].get(block.spell()?));
        spells.filter(|spell| spell.state == ThreadState::Waiting).map(move |spell| (thread, spell))
    })
}

/// A bar whose blocks have a state and no more.
fn bar_of_states(owner: usize, packed: Packed) -> Bar {
    let mut items = Vec::new();
    for block in packed.blocks {
        match block {
            Block::Plain(plain) => items.extend([plain.span.length(), plain.state as i64].map(Item::Number)),
            Block::Mix(times) => items.push(Item::Mix(times)),
        }
    }
    Bar(owner, packed.start, items)
}

impl Writer<'_, '_> {
    /// `culprits` are drawn before any other thread.
    pub fn lanes(&mut self, culprits: Vec<ThreadId>) -> Result<Lanes> {
        let model = self.question.model;
        if !has_lives(model) {
            return Ok(Lanes::default());
        }
        let (drawn, processes) = self.processes()?;
        let mut lanes = Lanes { processes, ..Lanes::default() };
        if has_states(model) {
            self.threads(&drawn, culprits, &mut lanes)?;
        }
        if model.has(Source::Switches) && !self.question.scope.has_gaps() {
            lanes.path = self.path();
        }
        Ok(lanes)
    }

    /// `what` completes "Of 50,000 …, only the 30,000 … are drawn". Gives the rest.
    pub fn keep_largest<T>(
        &mut self,
        items: &mut Vec<T>,
        most: usize,
        what: [&str; 2],
        size: impl Fn(&T) -> i64,
    ) -> Vec<T> {
        if items.len() <= most {
            return Vec::new();
        }
        let ([things, largest], all, kept) = (what, grouped(items.len() as f64, 0), grouped(most as f64, 0));
        self.notes.push(format!("Of {all} {things}, only the {kept} {largest} are drawn."));
        items.sort_by_cached_key(|item| Reverse(size(item)));
        items.split_off(most)
    }

    fn note_grain(&mut self, whose: &str, grain: i64) {
        if grain > 0 {
            let grain = duration(to_ms(grain));
            self.notes.push(format!("{whose} states shorter than {grain} are merged, and keep their totals."));
        }
    }

    fn processes(&mut self) -> Result<(FxHashSet<ProcessId>, Bars)> {
        let (model, schedule, scope) = (self.question.model, self.question.facts.schedule()?, &*self.question.scope);
        let length = |id: &ProcessId| model.processes[*id].life.overlap(scope.window);
        let is_drawn = |id: &ProcessId| length(id) > 0 && !model.processes[*id].is_idle();
        let mut ids: Vec<_> = scope.process_ids().filter(is_drawn).collect();
        let left_out = self.keep_largest(&mut ids, self.limits.processes, ["processes", "longest"], length);
        ids.sort_by_key(|&id| (model.processes[id].life.start, id));
        let unbroken = &self.unbroken;
        let (grain, packed) = pack_all(&ids, self.limits.process_blocks, scope.window, |&id| {
            process_states(schedule, unbroken, id).map(|(span, state)| Stretch { span, state, spell: None })
        });
        self.note_grain("Processes'", grain);
        let bars = ids.iter().zip(packed).map(|(&id, packed)| bar_of_states(self.cast.process(id), packed)).collect();
        Ok((ids.into_iter().collect(), Bars { grain, is_whole: left_out.is_empty(), bars }))
    }

    fn threads(&mut self, drawn: &FxHashSet<ProcessId>, culprits: Vec<ThreadId>, lanes: &mut Lanes) -> Result<()> {
        let (model, waits) = (self.question.model, self.question.waits()?);
        let (window, cpu) = (waits.scope.window, model.cpu_times(waits.scope.window)?);
        let wanted: FxHashSet<ThreadId> = culprits.iter().copied().collect();
        let is_drawn = |&id: &ThreadId| {
            (drawn.contains(&model.threads[id].process) || wanted.contains(&id) && model.threads[id].tid != 0)
                && waits.schedule.timelines[id].within(window).next().is_some()
        };
        let mut ids: Vec<_> = waits.scope.thread_ids().filter(is_drawn).collect();
        let size = |id: &ThreadId| if wanted.contains(id) { i64::MAX } else { cpu[*id] };
        let left_out = self.keep_largest(&mut ids, self.limits.threads, ["threads", "busiest"], size);
        ids.sort_by_key(|&id| Reverse(cpu[id]));
        lanes.has_all_running = left_out.iter().all(|&id| cpu[id] == 0);
        let (grain, packed) = pack_threads(waits, &ids, self.limits.thread_blocks);
        self.note_grain("Threads'", grain);

        let outsiders = outsiders(waits, culprits, plain_waits(waits, &ids, &packed), self.limits.outsiders);
        let (outer_grain, outer) = pack_threads(waits, &outsiders, self.limits.outsider_blocks);
        let mut weights: FxHashMap<ThreadStack, i64> = FxHashMap::default();
        for (thread, wait) in plain_waits(waits, &ids, &packed).chain(plain_waits(waits, &outsiders, &outer)) {
            for stack in stacks_of(waits, thread, wait).into_iter().flatten() {
                let weight = weights.entry(stack).or_default();
                *weight = wait.span.length().max(*weight);
            }
        }
        let nodes = self.stacks.add(weights.into_iter().collect(), self.limits.spell_nodes);
        let mut bars = |threads: &[ThreadId], packed: Vec<Packed>| {
            threads.iter().zip(packed).map(|(&id, packed)| self.bar_of_spells(waits, id, packed, &nodes)).collect()
        };
        let is_whole = left_out.is_empty() && lanes.processes.is_whole;
        lanes.threads = Bars { grain, is_whole, bars: bars(&ids, packed) };
        lanes.outsiders = Bars { grain: outer_grain, is_whole: false, bars: bars(&outsiders, outer) };
        Ok(())
    }

    fn bar_of_spells(
        &mut self,
        waits: Waits,
        thread: ThreadId,
        packed: Packed,
        nodes: &FxHashMap<ThreadStack, usize>,
    ) -> Bar {
        let mut items = Vec::new();
        for block in packed.blocks {
            if let Block::Mix(times) = block {
                items.push(Item::Mix(times));
            } else if let Some(spell) = block.spell().and_then(|index| waits.schedule.timelines[thread].get(index)) {
                let detail = self.detail(waits, thread, spell, nodes);
                items.extend([spell.span.length(), detail as i64].map(Item::Number));
                if let Some(waker) = spell.waker.filter(|_| spell.state == ThreadState::Waiting) {
                    items.push(Item::Number(self.cast.thread(waker) as i64));
                }
            }
        }
        Bar(self.cast.thread(thread), packed.start, items)
    }

    /// A program that does not exit has none.
    fn path(&mut self) -> Option<Path> {
        let pieces = &self.question.critical_path().ok()?.pieces;
        let (grain, mut packed) = pack_all(&[pieces], 2 * self.limits.steps, Span::ALWAYS, |&pieces| {
            pieces.iter().map(|it| Stretch { span: it.span, state: it.state, spell: None })
        });
        self.note_grain("The critical path's", grain);
        let runs = pieces.chunk_by(|a, b| a.thread == b.thread);
        let mut steps: Vec<(Span, ThreadId)> =
            runs.filter_map(|run| Some((run.first()?.span.hull(run.last()?.span), run.first()?.thread))).collect();
        let what = ["steps of the critical path", "longest"];
        self.keep_largest(&mut steps, self.limits.steps, what, |(span, _)| span.length());
        steps.sort_by_key(|(span, _)| span.start);
        let steps = steps.into_iter().map(|(span, thread)| (span.start, span.length(), self.cast.thread(thread)));
        Some(Path { steps: steps.collect(), bar: bar_of_states(0, packed.pop()?) })
    }
}

/// The threads outside the scope to which a reader can follow a wait: those that ended the longest waits, then those
/// that ended theirs, and so on.
fn outsiders<'a>(
    waits: Waits,
    culprits: Vec<ThreadId>,
    drawn_waits: impl Iterator<Item = (ThreadId, Spell<'a>)>,
    most: usize,
) -> Vec<ThreadId> {
    let scope = waits.scope;
    if !scope.threads.contains(&false) {
        return Vec::new();
    }
    let (mut found, mut is_known) = (Vec::new(), scope.threads.clone());
    let mut next = [culprits, wakers_by_longest_wait(drawn_waits.map(|(_, wait)| wait))].concat();
    while !next.is_empty() && found.len() < most {
        let first_new = found.len();
        found.extend(next.into_iter().filter(|&thread| !std::mem::replace(&mut is_known[thread], true)));
        found.truncate(most);
        let theirs = found[first_new..].iter().flat_map(|&id| waits.schedule.timelines[id].within(scope.window));
        next = wakers_by_longest_wait(theirs);
    }
    found
}

fn wakers_by_longest_wait<'a>(spells: impl Iterator<Item = Spell<'a>>) -> Vec<ThreadId> {
    let mut longest: FxHashMap<ThreadId, i64> = FxHashMap::default();
    for spell in spells {
        if let Some(waker) = spell.waker {
            let length = longest.entry(waker).or_default();
            *length = spell.span.length().max(*length);
        }
    }
    let mut wakers: Vec<_> = longest.into_iter().collect();
    wakers.sort_unstable_by_key(|&(waker, length)| (Reverse(length), waker));
    wakers.into_iter().map(|(waker, _)| waker).collect()
}
