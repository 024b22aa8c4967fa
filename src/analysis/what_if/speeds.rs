//! How much of each thread's time is left once some tools, modules or functions are faster, or a finding is mended.

use rayon::prelude::*;

use super::{Changes, Cost, Replay};
use crate::analysis::{Schedule, State};
use crate::decode::Needs;
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::model::{Model, Pattern, Sample, Span, Spell, ThreadId, ThreadState, Timeline, stacks_through};

/// For each stack, whether it passes through the function with this name.
pub type StacksOfFunction<'a> = &'a dyn Fn(&str) -> Result<Vec<bool>>;

/// For each thread, what is left of each spell of its timeline. A list that is missing or empty changes nothing.
#[derive(Default)]
pub struct Speeds(Vec<Vec<f32>>);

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
        let code = model.code(Needs::SAMPLE_STACKS)?;
        let is_affected = |sample: &&Sample| !by_stack.is_empty() || of_tool(sample.thread) != 1.0;
        let share = |sample: &Sample| {
            let passed = by_stack.iter().filter(|(stacks, _)| sample.stack.is_some_and(|stack| stacks[stack]));
            // A faster tool does not make Windows faster.
            let is_in_kernel =
                sample.stack.is_some_and(|it| code.stacks.innermost_address(it) >= code.modules.kernel_start);
            let of_tool = if is_in_kernel || sample.in_interrupt { 1.0 } else { of_tool(sample.thread) };
            1.0 / (of_tool * passed.map(|(_, factor)| factor).product::<f64>())
        };
        let mut of_threads = vec![Vec::new(); model.threads.len()];
        for sample in model.samples.iter().flatten().filter(is_affected) {
            of_threads[sample.thread].push((sample.time, share(sample) as f32));
        }
        let of_thread = |(index, samples)| {
            let thread = ThreadId::new(index);
            shares_of_runs(&replay.waits.schedule.timelines[thread], samples, 1.0 / of_tool(thread) as f32)
        };
        Ok(Self(of_threads.into_par_iter().enumerate().map(of_thread).collect()))
    }

    pub fn is_unchanged(&self) -> bool {
        self.0.iter().flatten().all(|&share| share == 1.0)
    }

    pub fn set(&mut self, thread: ThreadId, spell: u32, share: f64) {
        self.0.resize(self.0.len().max(thread.index() + 1), Vec::new());
        let (shares, spell) = (&mut self.0[thread], spell as usize);
        shares.resize(shares.len().max(spell + 1), 1.0);
        shares[spell] = share as f32;
    }

    #[inline]
    pub(super) fn share_of(&self, thread: ThreadId, spell: u32) -> f64 {
        self.0.get(thread.index()).and_then(|shares| shares.get(spell as usize)).map_or(1.0, |&share| share.into())
    }

    /// What is left of a thread's computing and I/O in `span`.
    pub(super) fn share_over(&self, schedule: Schedule, thread: ThreadId, span: Span) -> f64 {
        let (mut before, mut after) = (1.0, 1.0);
        for spell in schedule.timelines[thread].within(span) {
            if let State::Compute | State::Io = schedule.state(thread, spell) {
                let time = spell.span.overlap(span) as f64;
                before += time;
                after += time * self.share_of(thread, spell.index as u32);
            }
        }
        after / before
    }
}

/// A run gains what its samples do, and one with no sample what all its thread's do. `samples` has the time and the
/// share of each, and `unsampled` is for a thread with none.
fn shares_of_runs(timeline: &Timeline, mut samples: Vec<(i64, f32)>, unsampled: f32) -> Vec<f32> {
    if unsampled == 1.0 && samples.iter().all(|&(_, share)| share == 1.0) {
        return Vec::new();
    }
    samples.sort_by_key(|&(time, _)| time);
    let mean = |samples: &[(i64, f32)]| {
        let sum: f64 = samples.iter().map(|&(_, share)| f64::from(share)).sum();
        (!samples.is_empty()).then(|| (sum / samples.len() as f64) as f32)
    };
    let (of_thread, mut later) = (mean(&samples).unwrap_or(unsampled), samples.as_slice());
    let share = |spell: Spell| {
        let during;
        (during, later) = later.split_at(later.iter().take_while(|&&(time, _)| time < spell.span.end).count());
        if spell.state == ThreadState::Running { mean(during).unwrap_or(of_thread) } else { 1.0 }
    };
    timeline.spells().map(share).collect()
}

/// For each stack, whether it passes through a module whose name is wanted. `None` if the trace has no such module.
fn through_modules(model: &Model, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Vec<bool>>> {
    let images: Vec<bool> = model.modules()?.images.iter().map(|image| is_wanted(&image.name)).collect();
    images.contains(&true).then(|| stacks_through(model, &images)).transpose()
}
