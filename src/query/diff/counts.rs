//! What hardware counters add to a comparison: whether the code did more, or did the same more slowly.

use super::elapsed;
use super::pair::Pair;
use super::sides::on_both;
use crate::analysis::counters::{self, Counts, NEARLY_ALL};
use crate::error::Result;
use crate::events::Source;
use crate::session::Question;
use crate::text::grouped;

/// Two counts within this factor of each other are called the same.
const SAME: f64 = 1.05;
/// A rate of misses, or the clock, is named once it changes by this factor.
const NOTABLE: f64 = 1.2;

/// One side's figures, for each region if it has several.
struct Work<'a> {
    instructions: f64,
    cycles: f64,
    /// The share of the CPU time for which the counts are exact.
    covered: f64,
    gigahertz: f64,
    counts: Counts<'a>,
}

impl<'a> Work<'a> {
    fn of(question: &Question<'a>) -> Result<Option<Self>> {
        let (model, scope) = (question.model, &question.scope);
        let counts = counters::sum(model, scope, |_| ())?.value.remove(&()).unwrap_or_default();
        let positive = |count: Option<i64>| count.filter(|&count| count > 0).map(|count| count as f64);
        let Some((instructions, cycles)) = positive(counts.instructions()).zip(positive(counts.cycles())) else {
            return Ok(None);
        };
        let regions = scope.region_count() as f64;
        Ok(Some(Self {
            instructions: instructions / regions,
            cycles: cycles / regions,
            covered: counts.exact_time() as f64 / counters::cpu_time(model, scope)?.max(1) as f64,
            gigahertz: cycles / counts.time().max(1) as f64,
            counts,
        }))
    }

    fn per_cycle(&self) -> f64 {
        self.instructions / self.cycles
    }
}

fn differ(before: f64, after: f64, factor: f64) -> bool {
    before.max(after) > before.min(after) * factor
}

/// As in `2.0 times the cycles`.
fn times(before: f64, after: f64, what: &str) -> String {
    match after / before {
        _ if !differ(before, after, SAME) => format!("the same {what}"),
        ratio @ 2.0.. => format!("{} times the {what}", grouped(ratio, 1)),
        ratio @ 1.0.. => format!("{:.0}% more {what}", 100.0 * (ratio - 1.0)),
        ratio => format!("{:.0}% fewer {what}", 100.0 * (1.0 - ratio)),
    }
}

fn went(before: f64, after: f64) -> String {
    format!("{} from {} to {}", if after > before { "rose" } else { "fell" }, grouped(before, 2), grouped(after, 2))
}

/// Nothing unless both traces counted instructions and cycles.
pub fn lines(pair: &Pair) -> Result<Vec<String>> {
    if !pair.questions.iter().all(|question| question.model.has(Source::Counters)) {
        return Ok(Vec::new());
    }
    let [Some(before), Some(after)] = on_both(|side| Work::of(&pair.questions[side]))? else { return Ok(Vec::new()) };
    let covered = before.covered.min(after.covered);
    if covered < NEARLY_ALL {
        let share = (100.0 * covered).floor();
        return Ok(vec![format!("Counters are not compared: they are exact for only {share}% of the CPU time.")]);
    }
    // Amounts of work can be compared only between whole runs: a trace of part of one holds an arbitrary share.
    let is_whole = pair.questions.iter().all(|question| elapsed::span(question).is_some());
    let mut lines = Vec::from_iter(is_whole.then(|| kind_of_change(&before, &after)).flatten());
    if differ(before.per_cycle(), after.per_cycle(), SAME) {
        let rate = |name: &&str| {
            let (was, is) = (before.counts.per_1000_instructions(name)?, after.counts.per_1000_instructions(name)?);
            differ(was, is, NOTABLE).then(|| format!("; {name} per 1,000 instructions {}", went(was, is)))
        };
        let rates: String = after.counts.by_name.keys().filter_map(rate).collect();
        lines.push(format!("Instructions per cycle {}{rates}.", went(before.per_cycle(), after.per_cycle())));
    }
    if differ(before.gigahertz, after.gigahertz, NOTABLE) {
        lines.push(format!("The processor's clock {} GHz.", went(before.gigahertz, after.gigahertz)));
    }
    Ok(lines)
}

fn kind_of_change(before: &Work, after: &Work) -> Option<String> {
    let amount = differ(before.instructions, after.instructions, SAME)
        .then_some(if after.instructions > before.instructions { "More work" } else { "Less work" });
    let pace = differ(before.per_cycle(), after.per_cycle(), SAME)
        .then_some(if after.per_cycle() < before.per_cycle() { "less efficiently" } else { "more efficiently" });
    let kind = match (amount, pace) {
        (None, None) => return None,
        (Some(amount), None) => amount.to_owned(),
        (amount, Some(pace)) => format!("{}, done {pace}", amount.unwrap_or("The same work")),
    };
    let instructions = times(before.instructions, after.instructions, "instructions");
    Some(format!("{kind}: {instructions}, in {}.", times(before.cycles, after.cycles, "cycles")))
}
