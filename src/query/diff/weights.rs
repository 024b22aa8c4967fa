//! Comparing profiles that count something other than time.

use super::measure::Measure;
use super::pair::Pair;
use super::sides::{SIDES, on_both};
use crate::analysis::{self, ALLOC, Note};
use crate::error::{Error, ErrorKind, Result};
use crate::query::Query;
use crate::session::Question;

fn weight<'a>(question: &Question<'a>, query: &Query) -> Result<Option<analysis::Measure<'a>>> {
    match query.is_by_type() && query.is_built_in {
        true => analysis::Measure::find(question.model, ALLOC).map(Some),
        false => question.measure(),
    }
}

/// What a built-in profile counts, if that is not time.
pub fn label(pair: &Pair, query: &Query) -> Result<Option<String>> {
    let [_, after] = &pair.questions;
    Ok(weight(after, query)?.filter(|_| query.is_built_in).map(|weight| match weight.unit() {
        unit if unit == weight.name => unit.to_owned(),
        unit => format!("{} {unit}", weight.name),
    }))
}

/// `None` without a weight. Else for each side what one sample adds to the measure, if that is sampled.
pub fn intervals(pair: &Pair, query: &Query, measure: &Measure) -> Result<Option<[Option<f64>; 2]>> {
    let [Some(before), Some(after)] = on_both(|side| weight(&pair.questions[side], query))? else { return Ok(None) };
    let sides = [(before, &pair.questions[0].scope), (after, &pair.questions[1].scope)];
    let [before, after] = sides.map(|(weight, scope)| weight.interval(scope));
    let lacks_interval = sides.map(|(weight, scope)| weight.notes(scope).contains(&Note::UnknownInterval));
    if before.is_some() && after.is_some() && lacks_interval[0] != lacks_interval[1] {
        let side = SIDES[usize::from(lacks_interval[1])];
        let problem = "the trace does not say how many events a sample stands for, so its counts cannot be compared";
        return Err(Error::new(ErrorKind::NotRecorded, format!("{side}: {problem}")));
    }
    // A side with no samples would have had the other's interval.
    let intervals = [before.or(after), after.or(before)];
    Ok(Some(match measure.name.as_str() {
        "samples" => intervals.map(|interval| interval.and(Some(1.0))),
        _ if query.is_built_in || measure.unit.is_some() || ["self", "total"].contains(&&*measure.name) => intervals,
        _ => [None; 2],
    }))
}
