//! Comparing regions: what is said of the rows of `regions`.

use super::amounts::{Change, Changes, delta};
use super::pair::Pair;
use super::wording;
use crate::query::{Query, rows};
use crate::text::{duration, quoted};

/// The columns of `regions` that are shown for both sides. A total can rise with either.
pub const BESIDE: [&str; 2] = ["count", "median_ms"];
/// What a narrow terminal gives up first.
pub const OPTIONAL: &[&str] = &["provider", "field", "before_median_ms", "after_median_ms"];

pub fn are_rows_of(query: &Query) -> bool {
    query.is_built_in && query.name == "regions"
}

impl Changes {
    /// A column of the query's own rows. `None` where that side has no such row, or the trace does not tell.
    pub fn beside(&self, change: &Change, side: usize, column: &str) -> Option<f64> {
        let divisor = if column == "median_ms" { 1.0 } else { self.divisors[side] };
        match change.places[side] {
            Some(place) => Some(self.frames[side].column(column).ok()?.get(place).ok()?.extract::<f64>()? / divisor),
            None => (column != "median_ms").then_some(0.0),
        }
    }
}

/// Sentences on the region whose total changed most. Nothing for any other query.
pub fn lead(pair: &Pair, query: &Query, changes: &Changes) -> Vec<String> {
    if !are_rows_of(query) {
        return Vec::new();
    }
    let largest = changes.rows.iter().max_by(|a, b| delta(&a.amounts).abs().total_cmp(&delta(&b.amounts).abs()));
    let Some(change) = largest.filter(|change| delta(&change.amounts) != 0.0) else {
        return vec!["No region's total changed.".into()];
    };
    let key = |column: &str| change.key.get(query.header.keys.iter().position(|key| key == column)?)?.as_deref();
    let condition = key("field").zip(key("value")).map(|(field, value)| format!("[{field}={value}]"));
    let name = format!("{}{}", key("region").unwrap_or_default(), condition.unwrap_or_default());
    let both = |column| [0, 1].map(|side| changes.beside(change, side, column));
    let size = duration(delta(&change.amounts).abs() / 1e6);
    let way = if delta(&change.amounts) > 0.0 { "more" } else { "less" };
    let [was, is] = both("count").map(Option::unwrap_or_default);
    let [before, after] =
        wording::numbers([was, is]).map(|count| if count == "1" { "once".into() } else { format!("{count} times") });
    let runs = if was == is { format!("{before} on each side") } else { format!("{before} before and {after} after") };
    let usually = match both("median_ms") {
        [Some(before), Some(after)] => {
            let [before, after] = wording::durations([before * 1e6, after * 1e6]);
            format!(", usually for {before} before and {after} after")
        }
        _ => String::new(),
    };
    let mut lines = vec![format!("Largest change: {size} {way} in the region {name}. It ran {runs}{usually}.")];
    let states = [("compute_ms", "compute"), ("io_ms", "I/O"), ("wait_ms", "waiting")];
    let rarer = [("ready_ms", "waiting for a CPU"), ("unknown_ms", "unknown")];
    let part = |&(column, words): &(&'static str, &str)| {
        let [before, after] = both(column);
        let delta = after? - before?;
        let is_told = delta.abs() >= 0.005 || !rarer.contains(&(column, words));
        is_told.then(|| format!("{words} {}", wording::signed(delta * 1e6)))
    };
    let has_states = |frame| rows(frame).any(|row| !row.value("compute_ms").is_null());
    if changes.frames.iter().all(has_states) {
        lines.push(format!("Of that: {}.", Vec::from_iter(states.iter().chain(&rarer).filter_map(part)).join(", ")));
        if was > 0.0 && is > 0.0 && pair.questions.iter().all(|question| question.scope.regions.is_none()) {
            lines.push(format!("For its causes, compare with --region {} and no query.", quoted(&name)));
        }
    }
    lines
}
