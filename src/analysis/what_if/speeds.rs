//! How much of each thread's time is left once some tools, modules or functions are faster, or a finding is mended.

use rustc_hash::FxHashMap;

use super::plan::{How, Spend};
use super::{Changes, Cost, Replay};
use crate::analysis::{Schedule, State};
use crate::decode::Needs;
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::model::{Model, Pattern, Sample, Span, ThreadId, stacks_through};

/// For each stack, whether it passes through the function with this name.
pub type StacksOfFunction<'a> = &'a dyn Fn(&str) -> Result<Vec<bool>>;

#[derive(Default)]
pub struct Speeds {
    /// For each spell that is known to change, by its thread and its place in the timeline.
    pub by_spell: FxHashMap<(ThreadId, u32), f64>,
    /// For a thread's other runs.
    by_thread: FxHashMap<ThreadId, f64>,
}

impl Speeds {
    /// A name is a tool's if one that is replayed has it, else a module's, else a function's.
    pub fn find(replay: &Replay, changes: &Changes, of_function: StacksOfFunction) -> Result<Self> {
        let (facts, model) = (replay.facts, &replay.facts.model);
        let (mut by_tool, mut by_stack) = (vec![1.0; model.tools.len()], Vec::new());
        for (name, factor) in &changes.faster {
            let pattern = Pattern::new(name);
            let tools: Vec<_> =
                replay.cpu_times().into_keys().filter(|&tool| pattern.matches(&model.tools[tool])).collect();
            if !tools.is_empty() {
                tools.into_iter().for_each(|tool| by_tool[tool] *= factor);
            } else if !model.has(Source::Samples) {
                let problem =
                    format!("no selected tool is called {name}, and a module or function is known only by samples");
                let remedy = Source::Samples.how_to_record();
                return Err(Error::new(ErrorKind::NotRecorded, format!("{problem}. Record with {remedy}")));
            } else {
                let stacks = through_modules(model, |module| pattern.matches(module))?;
                by_stack.push((stacks.map_or_else(|| of_function(name), Ok)?, *factor));
            }
        }
        if changes.removes(Cost::Antivirus) {
            let stacks = through_modules(model, |module| facts.rules.is_antivirus(module))?;
            by_stack.extend(stacks.map(|stacks| (stacks, f64::INFINITY)));
        }
        let of_tool = |thread: ThreadId| by_tool[model.process_of(thread).tool];
        let faster_threads = model.thread_ids().filter(|&thread| of_tool(thread) != 1.0);
        let mut speeds =
            Self { by_thread: faster_threads.map(|id| (id, 1.0 / of_tool(id))).collect(), ..Self::default() };
        let code = model.code(Needs::SAMPLE_STACKS)?;
        let is_affected = |sample: &&Sample| !by_stack.is_empty() || of_tool(sample.thread) != 1.0;
        let share = |sample: &Sample| {
            let passed = by_stack.iter().filter(|(stacks, _)| sample.stack.is_some_and(|stack| stacks[stack]));
            // A faster tool does not make Windows faster.
            let is_in_kernel =
                sample.stack.is_some_and(|it| code.stacks.innermost_address(it) >= code.modules.kernel_start);
            let of_tool = if is_in_kernel || sample.in_interrupt { 1.0 } else { of_tool(sample.thread) };
            (*sample, 1.0 / (of_tool * passed.map(|(_, factor)| factor).product::<f64>()))
        };
        speeds.weigh(replay.waits.schedule, model.samples.iter().flatten().filter(is_affected).map(share));
        Ok(speeds)
    }

    /// A run gains what its samples do, and one with no sample what all its thread's do.
    fn weigh(&mut self, schedule: Schedule, shares: impl Iterator<Item = (Sample, f64)>) {
        let (mut of_spells, mut of_threads) = (FxHashMap::default(), FxHashMap::default());
        for (Sample { thread, time, .. }, share) in shares {
            let spell = schedule.timelines[thread].begun_by(time).saturating_sub(1) as u32;
            let sums: [&mut (f64, f64); 2] =
                [of_spells.entry((thread, spell)).or_default(), of_threads.entry(thread).or_default()];
            for (sum, count) in sums {
                (*sum, *count) = (*sum + share, *count + 1.0);
            }
        }
        let is_a_run = |&(thread, spell): &(ThreadId, u32)| {
            schedule.timelines[thread]
                .get(spell as usize)
                .is_some_and(|it| schedule.state(thread, it) == State::Compute)
        };
        self.by_spell.extend(
            of_spells.into_iter().filter(|(key, _)| is_a_run(key)).map(|(key, (sum, count))| (key, sum / count)),
        );
        self.by_thread.extend(of_threads.into_iter().map(|(thread, (sum, count))| (thread, sum / count)));
    }

    pub(super) fn share_left(&self, spend: &Spend) -> f64 {
        self.share_of(spend.by, spend.spell, spend.how == How::Cpu)
    }

    fn share_of(&self, thread: ThreadId, spell: u32, is_a_run: bool) -> f64 {
        let of_thread = || self.by_thread.get(&thread).filter(|_| is_a_run);
        self.by_spell.get(&(thread, spell)).or_else(of_thread).copied().unwrap_or(1.0)
    }

    /// What is left of a thread's computing and I/O in `span`.
    pub(super) fn share_over(&self, schedule: Schedule, thread: ThreadId, span: Span) -> f64 {
        let (mut before, mut after) = (1.0, 1.0);
        for spell in schedule.timelines[thread].within(span) {
            if let state @ (State::Compute | State::Io) = schedule.state(thread, spell) {
                let time = spell.span.overlap(span) as f64;
                before += time;
                after += time * self.share_of(thread, spell.index as u32, state == State::Compute);
            }
        }
        after / before
    }
}

/// For each stack, whether it passes through a module whose name is wanted. `None` if the trace has no such module.
fn through_modules(model: &Model, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Vec<bool>>> {
    let images: Vec<bool> = model.modules()?.images.iter().map(|image| is_wanted(&image.name)).collect();
    images.contains(&true).then(|| stacks_through(model, &images)).transpose()
}
