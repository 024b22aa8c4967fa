//! The sentences that lead a comparison: how much longer, doing what, and the largest causes.

use super::causes::{self, Cause};
use super::pair::Pair;
use super::sides::on_both;
use super::{counts, elapsed, wording};
use crate::analysis::graph::Via;
use crate::analysis::ledger::Check;
use crate::analysis::{State, StateTimes};
use crate::error::Result;
use crate::events::Source;
use crate::model::{MS, Span, ThreadId, US};
use crate::session::Question;
use crate::text::{duration, grouped};

const MOST_CAUSES: usize = 3;
/// Two runs are never quite equal, so a change below this share of the longer one is not worth a sentence.
const SLIGHT: f64 = 0.01;

/// How much longer the selection took.
pub fn headline(pair: &Pair) -> String {
    let sides = match pair.questions.each_ref().map(elapsed::length) {
        [Some(before), Some(after)] => return elapsed_line(pair, before, after),
        [Some(_), _] => "the trace after",
        [_, Some(_)] => "the trace before",
        _ => "either trace",
    };
    format!("Elapsed time is not compared, since {} does not start and end within {sides}.", subject(pair))
}

pub fn verdict(pair: &Pair, causes: &[Cause]) -> Result<Vec<String>> {
    let lengths = pair.questions.each_ref().map(elapsed::length);
    let both_have = |source| pair.questions.iter().all(|question| question.model.has(source));
    let seen = |question: &Question| question.scope.elapsed(question.model).length();
    let longest = pair.questions.iter().zip(lengths).map(|(question, length)| length.unwrap_or(seen(question))).max();
    // A whole region may take less than a millisecond.
    let floor = if pair.questions.iter().all(|question| question.scope.regions.is_some()) { 10 * US } else { MS };
    let least = (longest.unwrap_or(0) as f64 * SLIGHT).max(floor as f64);
    let change =
        lengths[0].zip(lengths[1]).map(|(before, after)| (after - before) as f64).filter(|it| it.abs() >= least);

    let mut lines = vec![headline(pair)];
    if let ([Some(before), Some(after)], true) =
        (on_both(|side| causes::states(&pair.questions[side]))?, both_have(Source::Switches))
    {
        lines.extend(split_line(before, after, floor));
    }
    let pulls_along =
        |cause: &&Cause| change.is_none_or(|change| change * cause.delta() > 0.0) && cause.delta().abs() >= least;
    let top = causes.iter().find(pulls_along).map_or(0.0, |cause| cause.delta().abs());
    let told = causes.iter().filter(pulls_along).take(MOST_CAUSES).filter(|cause| cause.delta().abs() >= top / 10.0);
    let first = if change.is_some() { "Largest cause" } else { "Main change" };
    for (index, cause) in told.clone().enumerate() {
        lines.push(format!("{}: {}.", if index == 0 { first } else { "Then" }, describe(pair, cause)?));
    }
    let rest = change
        .map(|change| change - told.map(Cause::delta).sum::<f64>())
        .filter(|rest| rest.abs() >= least.max(top / 10.0));
    lines.extend(rest.filter(|_| top > 0.0).map(|rest| format!("All else: {}.", wording::signed(rest))));
    lines.extend(counts::lines(pair)?);
    if !both_have(Source::Samples) && !both_have(Source::Switches) {
        lines.push("Functions are not compared by time: that takes CPU samples in both traces.".into());
    } else if top == 0.0 {
        lines.push("No change in any one cause stands out.".into());
    }
    if !both_have(Source::Switches) {
        lines.push("Waiting is not compared: that takes context switches in both traces.".into());
    }
    Ok(lines)
}

fn subject<'a>(pair: &Pair<'a>) -> &'a str {
    fn program<'a>(question: &Question<'a>) -> Option<&'a str> {
        let is_whole = !question.scope.names_threads && question.scope.window == Span::ALWAYS;
        let mut names = question.scope.roots.iter().map(|&root| question.model.process_name(root));
        names.next().filter(|&first| is_whole && names.all(|name| name == first))
    }
    match pair.questions.each_ref().map(program) {
        [Some(before), Some(after)] if before.eq_ignore_ascii_case(after) => after,
        _ if pair.questions.iter().all(|question| question.scope.regions.is_some()) => "the region",
        _ => "the selection",
    }
}

fn elapsed_line(pair: &Pair, before: i64, after: i64) -> String {
    let who = subject(pair);
    let [was, is] = wording::durations([before as f64, after as f64]);
    let [_, by] = wording::durations([0.0, (after - before).abs() as f64]);
    let ratio = after as f64 / before.max(1) as f64;
    let size = match ratio {
        2.0.. => format!("{} times as long", grouped(ratio, 1)),
        1.0005.. => format!("+{}", wording::share(100.0 * (ratio - 1.0))),
        _ => wording::share(100.0 * (ratio - 1.0)),
    };
    match after - before {
        0 if pair.questions.iter().all(elapsed::is_the_window) => format!("Both parts last {was}."),
        0 => format!("No change in elapsed time: {who} took {was}."),
        1.. => format!("Slower by {by}: {who} took {was} before and {is} after ({size})."),
        _ => format!("Faster by {by}: {who} took {was} before and {is} after ({size})."),
    }
}

/// The rarer states are told only if they change by `least` or more, and by a hundredth of what the whole does.
fn split_line(before: StateTimes, after: StateTimes, least: i64) -> Option<String> {
    let least = least.max((after.iter().sum::<i64>() - before.iter().sum::<i64>()).abs() / 100);
    let parts: [(_, &[State], _); 5] = [
        ("compute", &[State::Compute], true),
        ("I/O", &[State::Io], true),
        ("waiting", &[State::Child, State::Wait], true),
        ("waiting for a CPU", &[State::Ready], false),
        ("unknown", &[State::Unknown], false),
    ];
    let part = |(name, states, is_always_told): (&str, &[State], bool)| {
        let delta: i64 = states.iter().map(|&state| after[state as usize] - before[state as usize]).sum();
        (is_always_told || delta.abs() >= least).then(|| format!("{name} {}", wording::signed(delta as f64)))
    };
    (before != after).then(|| format!("Of that: {}.", Vec::from_iter(parts.into_iter().filter_map(part)).join(", ")))
}

fn describe(pair: &Pair, cause: &Cause) -> Result<String> {
    let (size, way) = (duration(cause.delta().abs() / 1e6), if cause.delta() > 0.0 { "more" } else { "less" });
    let place = cause.place().filter(|&place| Some(place) != cause.culprit.as_deref());
    let place = place.map(|place| format!(" {} {place}", if place.contains('\\') { "on" } else { "in" }));
    let via = cause.via().filter(|via| matches!(via, Via::Lock | Via::Message | Via::Rpc | Via::Pipe));
    let via = via.filter(|via| via.name() != cause.check.kind).map(|via| format!(", by way of a {}", via.name()));
    let culprit = cause.culprit.as_ref().map(|culprit| format!(": {culprit}")).unwrap_or_default();
    let novelty = match cause.times.map(|time| time > 0.0) {
        [false, _] => "; there was none before",
        [_, false] => "; there is none after",
        _ => "",
    };
    let remark = match cause.is_computing() && is_only_overlap(pair, cause)? {
        true if cause.delta() > 0.0 => "; the work has not grown, but less of it runs side by side",
        true => "; the work has not shrunk, but more of it runs side by side",
        false => novelty,
    };
    let (Check { title, kind, .. }, [place, via]) = (cause.check, [place, via].map(Option::unwrap_or_default));
    Ok(format!("{size} {way} {title}{place}{via} [{kind}{culprit}]{remark}"))
}

/// Whether the culprit's CPU time changed by less than a quarter of what its time on the path did.
fn is_only_overlap(pair: &Pair, cause: &Cause) -> Result<bool> {
    let cpu = |side: usize| {
        let Question { model, scope, .. } = &pair.questions[side];
        let is_culprit = |id: &ThreadId| {
            let name = model.process_name(model.threads[*id].process);
            cause.culprit.as_ref().is_some_and(|culprit| culprit.eq_ignore_ascii_case(name))
        };
        let times = model.cpu_times(scope.window)?;
        Ok(model.thread_ids().filter(is_culprit).map(|id| times[id]).sum::<i64>())
    };
    let is_whole_run =
        |it: &Question| it.scope.regions.is_none() && it.model.has(Source::Switches) && elapsed::span(it).is_some();
    let [before, after] = on_both(cpu)?;
    Ok(pair.questions.iter().all(is_whole_run) && ((after - before) as f64 / cause.delta()) < 0.25)
}
