//! The matched rows as a dataframe.

use polars_core::prelude::*;

use super::amounts::{Change, Changes, Total, delta};
use super::measure::Measure;
use super::{Reader, regions};
use crate::error::{Error, Result};
use crate::query::Query;

/// A row may change by this many times as much as the total before shares of the total stop meaning anything.
const LARGEST_SHARE: f64 = 1.5;

fn is_noise(row: &Change) -> bool {
    row.is_significant == Some(false) && delta(&row.amounts) != 0.0
}

pub fn noise_note(changes: &Changes) -> Option<String> {
    let has_signal = changes.rows.iter().any(|row| !is_noise(row) && delta(&row.amounts) != 0.0);
    changes.rows.iter().any(is_noise).then(|| match has_signal {
        true => "Changes that are not significant may be sampling noise, and come after the others.".into(),
        false => "No row changed by more than sampling noise.".into(),
    })
}

fn percent(part: f64, whole: f64) -> Option<f64> {
    // Adding zero turns -0 into 0.
    (whole != 0.0).then(|| 100.0 * part / whole + 0.0)
}

pub fn frame(
    mut changes: Changes,
    measure: &Measure,
    totals: &[Total],
    query: &Query,
    reader: Reader,
) -> Result<DataFrame> {
    let mut rows = std::mem::take(&mut changes.rows);
    let change = |row: &Change| delta(&row.amounts).abs();
    let size = |row: &Change| row.amounts[0].value + row.amounts[1].value;
    let is_demoted = |row: &Change| reader == Reader::Person && (is_noise(row) || delta(&row.amounts) == 0.0);
    rows.sort_by(|a, b| {
        let by_size = change(b).total_cmp(&change(a)).then(size(b).total_cmp(&size(a)));
        is_demoted(a).cmp(&is_demoted(b)).then(by_size)
    });
    let mut columns = Vec::new();
    for (index, (name, kind)) in query.header.keys.iter().zip(&changes.key_types).enumerate() {
        let texts: StringChunked = rows.iter().map(|row| row.key[index].as_deref()).collect();
        let texts = texts.with_name(name.into()).into_column();
        columns.push(if kind.is_primitive_numeric() { texts.cast(kind).map_err(Error::query)? } else { texts });
    }
    let numbers = |name: &str, is_whole: bool, value: &dyn Fn(&Change) -> Option<f64>| match is_whole {
        true => Column::new(name.into(), Vec::from_iter(rows.iter().map(|row| value(row).map(|it| it as i64)))),
        false => Column::new(name.into(), Vec::from_iter(rows.iter().map(value))),
    };
    let net = |row: &Change| totals.iter().find(|it| it.counter == row.counter).map_or(0.0, |it| delta(&it.amounts));
    let has_shares = rows.iter().all(|row| delta(&row.amounts).abs() <= LARGEST_SHARE * net(row).abs());
    columns.extend([
        numbers(&measure.column("before"), measure.is_count, &|row| Some(measure.shown(row.amounts[0].value))),
        numbers(&measure.column("after"), measure.is_count, &|row| Some(measure.shown(row.amounts[1].value))),
        numbers(&measure.column("delta"), measure.is_count, &|row| Some(measure.shown(delta(&row.amounts)))),
        numbers("delta_pct", false, &|row| percent(delta(&row.amounts), row.amounts[0].value)),
        numbers("share_pct", false, &|row| percent(delta(&row.amounts), net(row)).filter(|_| has_shares)),
    ]);
    let significant: BooleanChunked = rows.iter().map(|row| row.is_significant).collect();
    columns.push(significant.with_name("significant".into()).into_column());
    for name in regions::BESIDE.into_iter().filter(|_| regions::are_rows_of(query)) {
        for (side, prefix) in super::sides::SIDES.into_iter().enumerate() {
            let is_whole = name == "count" && changes.divisors == [1.0; 2];
            columns.push(numbers(&format!("{prefix}_{name}"), is_whole, &|row| changes.beside(row, side, name)));
        }
    }
    DataFrame::new(rows.len(), columns).map_err(Error::query)
}
