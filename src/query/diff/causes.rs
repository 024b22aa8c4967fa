//! Everything that a selection's threads spent time on, computing or not, and how each changed.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::elapsed::Activity;
use super::noise::{self, Amount, Intervals};
use super::pair::{Pair, on_both};
use crate::analysis::{FrameReader, FunctionId, Names, Purpose, State, Tally, WaitKind};
use crate::error::Result;
use crate::events::Source;
use crate::model::{PathId, Span, StackId, ThreadId, ThreadState};
use crate::session::Question;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doing {
    Computing,
    Ready,
    Waiting(WaitKind),
}

/// One thing that threads did in one place.
#[derive(Default)]
pub struct Cause {
    /// A function with its module, or a program.
    pub place: Option<String>,
    pub amounts: [Amount; 2],
    /// The change in the part of it that held the selection up by itself.
    own_delta: f64,
    /// The change by caller, address, file or waker, each as the words that would end a sentence.
    details: BTreeMap<String, f64>,
}

impl Cause {
    pub fn delta(&self) -> f64 {
        super::amounts::delta(&self.amounts)
    }

    /// Waiting for a thread that got slower grows too, but explains nothing.
    pub fn is_direct(&self) -> bool {
        self.own_delta / self.delta() >= 0.5
    }

    /// The one that accounts for most of the change, if any does.
    pub fn detail(&self) -> Option<&str> {
        let shares = self.details.iter().map(|(words, delta)| (delta / self.delta(), words.as_str()));
        shares.filter(|(share, _)| *share > 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, words)| words)
    }
}

/// Some of one side's time.
struct Part {
    doing: Doing,
    place: Option<String>,
    detail: Option<String>,
    amount: Amount,
    /// The part of it that held the selection up by itself.
    own: f64,
}

/// Those whose change is not sampling noise. Only what both traces recorded is looked at.
pub fn changed(pair: &Pair, activities: &[Activity; 2]) -> Result<Vec<(Doing, Cause)>> {
    let both_have = |source| pair.questions.iter().all(|question| question.model.has(source));
    let intervals = pair.questions.each_ref().map(noise::interval);
    let regions = pair.questions.each_ref().map(|question| question.scope.region_count() as f64);
    let mut causes: BTreeMap<_, Cause> = BTreeMap::new();
    for (side, (question, sign)) in pair.questions.iter().zip([-1.0, 1.0]).enumerate() {
        let mut parts = if both_have(Source::Samples) { sampled(pair, question, intervals[side])? } else { Vec::new() };
        if both_have(Source::Switches) {
            parts.extend(running(question)?.into_iter().filter(|_| !both_have(Source::Samples)));
            parts.extend(off_cpu(question, &activities[side], both_have(Source::WaitStacks))?);
        }
        for Part { doing, place, detail, amount, own } in parts {
            let (amount, own) = (Amount { value: amount.value / regions[side], ..amount }, own / regions[side]);
            let cause = causes.entry((doing, place.as_deref().map(str::to_lowercase))).or_default();
            cause.place = place;
            cause.amounts[side] += amount;
            cause.own_delta += sign * own;
            if let Some(words) = detail {
                *cause.details.entry(words).or_default() += sign * amount.value;
            }
        }
    }
    let intervals = Intervals([0, 1].map(|side| intervals[side] / regions[side]));
    let judged = intervals.judge(&causes.values().map(|cause| cause.amounts).collect::<Vec<_>>());
    let changed = causes.into_iter().zip(judged).filter(|((_, cause), it)| *it != Some(false) && cause.delta() != 0.0);
    let mut changed: Vec<_> = changed.map(|(((doing, _), cause), _)| (doing, cause)).collect();
    if both_have(Source::Switches) && activities.iter().all(|activity| activity.is_by_thread) {
        changed.extend(unplaced_computing(pair, &changed)?.map(|cause| (Doing::Computing, cause)));
    }
    Ok(changed)
}

/// A short region has too few samples to say where it computed, but context switches still say for how long.
fn unplaced_computing(pair: &Pair, known: &[(Doing, Cause)]) -> Result<Option<Cause>> {
    let [before, after] = on_both(|side| {
        let question = &pair.questions[side];
        let time: f64 = running(question)?.iter().map(|part| part.amount.value).sum();
        Ok(time / question.scope.region_count() as f64)
    })?;
    let placed: f64 = known.iter().filter(|(doing, _)| *doing == Doing::Computing).map(|(_, it)| it.delta()).sum();
    let amounts = [before, after - placed].map(|value| Amount { value, samples: 0.0 });
    let cause = Cause { amounts, own_delta: after - placed - before, ..Cause::default() };
    Ok((before != after && placed / (after - before) < 0.5).then_some(cause))
}

fn place(names: &Names, function: FunctionId) -> String {
    match names.functions[function].is_named() {
        true => format!("{} ({})", names.function_name(function), names.module_name(function)),
        false => names.function_name(function).to_owned(),
    }
}

fn sampled(pair: &Pair, question: &Question, interval: f64) -> Result<Vec<Part>> {
    let names = question.names()?;
    let mut reader = FrameReader::new(question.model, names);
    let mut stacks = vec![0; names.code.stacks.len()];
    for sample in question.scope.samples(question.model) {
        if let Some(stack) = sample.stack {
            stacks[stack] += i64::from(sample.weight);
        }
    }
    let mut sums = BTreeMap::new();
    for (index, &time) in stacks.iter().enumerate().filter(|(_, time)| **time > 0) {
        let frames = reader.read(Some(StackId::new(index)));
        let Some(innermost) = frames.first() else { continue };
        let function = &names.functions[innermost.function];
        let own = frames.iter().map(|frame| frame.function).find(|&function| names.functions[function].is_own);
        let address = (function.is_own && !function.is_named()).then_some(innermost.location);
        *sums.entry((innermost.function, own.filter(|_| !function.is_own), address)).or_insert(0) += time;
    }
    let part = |((function, caller, address), time): ((_, Option<_>, Option<_>), i64)| {
        let address = address.filter(|_| pair.builds.has_same_addresses(names.module_name(function)));
        let address = address.map(|location| format!("at {}", names.code.address_label(location)));
        Part {
            doing: Doing::Computing,
            place: Some(place(names, function)),
            detail: caller.map(|caller| format!("called from {}", place(names, caller))).or(address),
            amount: Amount { value: time as f64, samples: time as f64 / interval },
            own: time as f64,
        }
    };
    Ok(sums.into_iter().map(part).collect())
}

/// Without samples, only the program that computed is known.
fn running(question: &Question) -> Result<Vec<Part>> {
    let timelines = question.model.timelines()?;
    let parts = question.scope.thread_ids().filter(|&id| question.model.threads[id].tid != 0).map(|id| {
        let time = question.scope.running_time(id, &timelines[id]) as f64;
        let place = Some(question.model.process_name(question.model.threads[id].process).to_owned());
        Part { doing: Doing::Computing, place, detail: None, amount: Amount { value: time, samples: 0.0 }, own: time }
    });
    Ok(parts.collect())
}

fn off_cpu(question: &Question, activity: &Activity, has_sites: bool) -> Result<Vec<Part>> {
    type Key = (Option<WaitKind>, Option<FunctionId>, Option<PathId>, Option<ThreadId>);
    let (model, window) = (question.model, question.scope.window);
    let (names, waits, queues) = (question.names()?, question.waits()?, question.lock_queues()?);
    let of_thread = |thread: ThreadId| {
        let mut sums: FxHashMap<Key, [i64; 2]> = FxHashMap::default();
        let mut add = |key, span: Span, own: &dyn Fn(Span) -> i64| {
            for part in waits.scope.parts(thread, span) {
                let [time, own_time] = sums.entry(key).or_default();
                *time += part.length();
                *own_time += if activity.is_by_thread { part.length() } else { own(part) };
            }
        };
        for wait in waits.of(thread) {
            let delays_a_region = activity.is_by_thread && waits.scope.keeps_stack(wait.spell.stack);
            if !delays_a_region && !waits.counts(&wait, &mut Tally::default()) {
                continue;
            }
            let kind = wait.cause.kind;
            let waker = queues.holder(waits, thread, wait.spell);
            let is_handed_on = kind == WaitKind::Child || waker.is_some_and(|waker| waits.scope.threads[waker]);
            // Workers that the main thread sets going look just like workers that it locks out.
            let is_of_own_process = |waker: &ThreadId| model.threads[*waker].process == model.threads[thread].process;
            let may_be_parked = waker.filter(is_of_own_process).is_some_and(|waker| model.is_main_thread(waker));
            let is_contended = kind == WaitKind::Lock && wait.purpose == Purpose::Held && !may_be_parked;
            let own = |span: Span| match kind {
                _ if is_contended || kind.state() == State::Io => span.length(),
                _ if is_handed_on => 0,
                _ => activity.time_without(State::Io, span),
            };
            let site = waits.sites.of(wait.spell.stack).own.map(|frame| frame.function).filter(|_| has_sites);
            add((Some(kind), site, wait.cause.path, waker), wait.spell.span, &own);
        }
        for spell in waits.schedule.timelines[thread].within(window) {
            if spell.state == ThreadState::Ready && waits.scope.keeps_stack(spell.stack) {
                add(Key::default(), spell.span, &|span| activity.time_without(State::Compute, span));
            }
        }
        sums
    };
    let waker_words = |id: ThreadId| match model.threads[id].name.as_str() {
        "" => format!("behind a thread of {}", model.process_name(model.threads[id].process)),
        name => format!("behind the thread {name}"),
    };
    let part = |((kind, site, path, waker), [time, own]): (Key, [i64; 2])| Part {
        doing: kind.map_or(Doing::Ready, Doing::Waiting),
        place: site.map(|function| place(names, function)),
        detail: model.events.path(path).map(|path| format!("on {path}")).or_else(|| waker.map(waker_words)),
        amount: Amount { value: time as f64, samples: 0.0 },
        own: own as f64,
    };
    Ok(waits.scope.par_threads().filter(|&id| model.threads[id].tid != 0).flat_map_iter(of_thread).map(part).collect())
}
