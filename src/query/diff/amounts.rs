//! A query's rows on both sides, matched by the keys in its header.

use std::collections::{BTreeMap, BTreeSet};

use polars_core::prelude::*;

use super::builds::{Builds, listed};
use super::measure::Measure;
use super::noise::{self, Amount, Intervals, Totals};
use super::pair::Pair;
use super::sides::on_both;
use super::{idleness, threads, weights, wording};
use crate::analysis::TimeKind;
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::model::paths::file_name;
use crate::query::Query;
use crate::session::Question;

/// Windows ignores letter case in these, and spells one file in several ways.
const FILE_NAMES: [&str; 7] = ["module", "process", "tool", "waker_process", "path", "file", "address"];

pub struct Change {
    pub key: Vec<Option<String>>,
    pub amounts: [Amount; 2],
    pub is_significant: Option<bool>,
    /// The hardware counter that it is a count of. Different counters do not add up.
    pub counter: Option<String>,
    /// Its last row in each of [`Changes::frames`].
    pub places: [Option<usize>; 2],
}

pub fn delta([before, after]: &[Amount; 2]) -> f64 {
    after.value - before.value
}

pub struct Changes {
    /// In order of their keys.
    pub rows: Vec<Change>,
    pub key_types: Vec<DataType>,
    /// What could not be matched.
    pub notes: Vec<String>,
    /// The query's own rows.
    pub frames: [DataFrame; 2],
    /// How many regions each side's amounts are the mean of.
    pub divisors: [f64; 2],
    intervals: Intervals,
    totals: Option<Totals>,
}

pub struct Total {
    pub measure: Measure,
    /// What sentences call it.
    pub label: String,
    pub counter: Option<String>,
    pub amounts: [Amount; 2],
    pub is_significant: Option<bool>,
}

impl Total {
    /// One, or one for each hardware counter. `weight` is the name of what the measure counts, if that is not its own.
    pub fn all(changes: &Changes, measure: &Measure, weight: Option<String>) -> Vec<Self> {
        let mut sums: BTreeMap<Option<String>, [Amount; 2]> = BTreeMap::new();
        for row in &changes.rows {
            for (sum, amount) in sums.entry(row.counter.clone()).or_default().iter_mut().zip(row.amounts) {
                *sum += amount;
            }
        }
        if sums.is_empty() {
            sums.insert(None, Default::default());
        }
        let total = |(counter, amounts): (Option<String>, [Amount; 2])| Self {
            measure: measure.clone(),
            label: counter.as_ref().or(weight.as_ref()).unwrap_or(&measure.name).clone(),
            counter,
            amounts,
            is_significant: changes
                .intervals
                .judge(&[amounts], changes.totals.map(|it| it.of_whole_threads()))
                .pop()
                .flatten(),
        };
        sums.into_iter().map(total).collect()
    }

    /// Of a time that was measured, in nanoseconds.
    pub fn of_time(label: &str, times: [f64; 2]) -> Self {
        let measure = Measure { name: label.into(), unit: Some(1e6), is_count: false };
        let amounts = times.map(|value| Amount { value, samples: 0.0 });
        Self { measure, label: label.into(), counter: None, amounts, is_significant: None }
    }

    pub fn describe(&self) -> String {
        let (name, delta) = (&self.label, delta(&self.amounts));
        let [before, after] = self.measure.told_apart(self.amounts.map(|amount| amount.value));
        if delta == 0.0 {
            return format!("no change in the total of {name}, {before}");
        }
        let verb = if delta > 0.0 { "rose" } else { "fell" };
        let [_, size] = self.measure.told_apart([0.0, delta.abs()]);
        let share = Some(100.0 * delta.abs() / self.amounts[0].value).filter(|share| share.is_finite());
        let share = share.map_or(String::new(), |share| format!(" ({})", wording::share(share)));
        let noise = if self.is_significant == Some(false) { ", which is within sampling noise" } else { "" };
        format!("the total of {name} {verb} from {before} to {after}, by {size}{share}{noise}")
    }
}

fn column<'a>(frame: &'a DataFrame, name: &str) -> Result<&'a Column> {
    let found = frame.columns().iter().find(|column| column.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| Error::query(format!("the query's header names \"{name}\", which is not one of its columns")))
}

fn numbers(frame: &DataFrame, name: &str) -> Result<Vec<Option<f64>>> {
    let column = column(frame, name)?;
    if !column.dtype().is_primitive_numeric() {
        return Err(Error::query(format!("the query's measure, {name}, is not a number")));
    }
    let numbers = column.cast(&DataType::Float64).and_then(|numbers| Ok(numbers.f64()?.iter().collect()));
    numbers.map_err(Error::query)
}

fn texts(frame: &DataFrame, name: &str) -> Result<StringChunked> {
    column(frame, name)?.cast(&DataType::String).and_then(|texts| texts.str().cloned()).map_err(Error::query)
}

fn is_sampled_time(query: &Query, question: &Question, measure: &Measure) -> bool {
    let reads_samples = query.is_profile() || query.tables.iter().any(|table| table.name == "samples");
    reads_samples && question.params.time != TimeKind::Wait && (measure.unit.is_some() || measure.name == "samples")
}

/// For each row. `interval` is `None` if the measure is not sampled.
fn amounts(frame: &DataFrame, question: &Question, measure: &Measure, interval: Option<f64>) -> Result<Vec<Amount>> {
    let values = numbers(frame, &measure.name)?;
    if !values.is_empty() && values.iter().all(Option::is_none) {
        return Err(Error::new(
            ErrorKind::NotRecorded,
            format!("the trace does not tell {} for any row", measure.name),
        ));
    }
    // Without a count, all of a row's time is taken to be sampled, which can only overstate its noise.
    let counts = numbers(frame, "samples").ok().filter(|_| question.params.time == TimeKind::Wall).unwrap_or_default();
    let amount = |(row, value): (usize, Option<f64>)| {
        let value = value.filter(|value| value.is_finite()).unwrap_or(0.0);
        let value = measure.unit.map_or(value, |unit| (value * unit).round());
        let samples = interval.map_or(0.0, |interval| counts.get(row).copied().flatten().unwrap_or(value / interval));
        Amount { value: value / question.scope.region_count() as f64, samples }
    };
    Ok(values.into_iter().enumerate().map(amount).collect())
}

/// The form of a key's value that must be equal on both sides.
fn comparable(builds: &Builds, column: &str, value: &str) -> String {
    match column {
        // Each build may be made in a folder of its own.
        "file" => file_name(value).to_lowercase(),
        _ if FILE_NAMES.contains(&column) || builds.is_stand_in(value) => value.to_lowercase(),
        _ => value.to_owned(),
    }
}

pub fn changes(pair: &Pair, query: &Query, measure: &Measure) -> Result<Changes> {
    let keys = &query.header.keys;
    let intervals = match weights::intervals(pair, query, measure)? {
        Some(intervals) => intervals,
        None => pair.questions.each_ref().map(|question| {
            let interval = || if measure.unit.is_some() { noise::interval(question) } else { 1.0 };
            is_sampled_time(query, question, measure).then(interval)
        }),
    };
    let sides = on_both(|side| {
        let question = &pair.questions[side];
        if measure.name.starts_with("peak_") && question.scope.has_gaps() {
            return Err(Error::usage("a peak has no mean over regions; add #N, #slowest or #median to --region"));
        }
        let labels = if threads::are_keys_of(query) { threads::labels(question)? } else { Vec::new() };
        let frame = query
            .frame_with(question, |table| threads::relabel(idleness::leave_out(table, query, question)?, &labels))?;
        let keys = keys.iter().map(|key| texts(&frame, key)).collect::<Result<Vec<_>>>()?;
        Ok((amounts(&frame, question, measure, intervals[side])?, keys, frame))
    })?;
    let position = |name: &str| keys.iter().position(|key| key == name);
    let (address, module, line) = (position("address"), position("module"), position("line"));
    let counter = position("counter");
    let (mut matched, mut unlike) = (BTreeMap::<_, Change>::new(), BTreeSet::new());
    for (side, (amounts, columns, _)) in sides.iter().enumerate() {
        for (row, amount) in amounts.iter().enumerate().filter(|(_, amount)| amount.value != 0.0) {
            let mut key: Vec<Option<String>> = columns.iter().map(|texts| texts.get(row).map(Into::into)).collect();
            if let Some(module) = module.and_then(|index| key[index].clone()) {
                let has_line = line.is_some_and(|index| key[index].is_some());
                let address = address.filter(|_| !pair.builds.has_same_addresses(&module));
                if let Some(index) = address {
                    key[index] = None;
                }
                if address.is_some() || has_line && pair.builds.is_rebuilt(&module) {
                    unlike.insert(module);
                }
            }
            let values =
                keys.iter().zip(&key).map(|(column, value)| Some(comparable(&pair.builds, column, value.as_deref()?)));
            let new = || Change {
                key: key.clone(),
                amounts: Default::default(),
                is_significant: None,
                counter: counter.and_then(|index| key[index].clone()),
                places: [None; 2],
            };
            let change = matched.entry(values.collect::<Vec<_>>()).or_insert_with(new);
            change.amounts[side] += *amount;
            change.places[side] = Some(row);
            // The spelling shown must not depend on which side came first.
            change.key = key.max(std::mem::take(&mut change.key));
        }
    }
    let effect = if address.is_some() { "addresses are left out" } else { "lines may have moved" };
    let note = listed(&unlike)
        .map(|modules| format!("The code of {modules} is not known to be the same on both sides, so {effect}."));
    let mut rows = Vec::from_iter(matched.into_values());
    let notes = note.into_iter().chain(keep_shared_counters(pair, &mut rows)).collect();
    let divisors = pair.questions.each_ref().map(|question| question.scope.region_count() as f64);
    let intervals = Intervals([0, 1].map(|side| intervals[side].unwrap_or(1.0) / divisors[side]));
    let is_cpu_time = |question: &Question| {
        is_sampled_time(query, question, measure)
            && question.params.time == TimeKind::Cpu
            && question.params.weight.is_none()
    };
    let are_whole_threads = keys.iter().all(|key| ["process", "thread", "tool"].contains(&key.as_str()));
    let totals = pair.questions.iter().all(is_cpu_time).then(|| Totals::of(&pair.questions, are_whole_threads));
    // Only switches show that no samples of a function are missing.
    let is_checked = are_whole_threads || pair.questions.iter().all(|it| it.model.has(Source::Switches));
    let judged =
        intervals.judge(&rows.iter().map(|row| row.amounts).collect::<Vec<_>>(), totals.filter(|_| is_checked));
    for (row, is_significant) in rows.iter_mut().zip(judged) {
        row.is_significant = is_significant;
    }
    let frames = sides.map(|(.., frame)| frame);
    let key_types = keys.iter().map(|key| Ok(column(&frames[0], key)?.dtype().clone())).collect::<Result<_>>()?;
    Ok(Changes { rows, key_types, notes, frames, divisors, intervals, totals })
}

/// Drops the counters that only one trace read, which would seem to be 0 in the other. Gives a note if there are any.
fn keep_shared_counters(pair: &Pair, rows: &mut Vec<Change>) -> Option<String> {
    if rows.iter().all(|row| row.counter.is_none()) {
        return None;
    }
    // A user's own query may have a key of that name with no hardware counter behind it.
    let read = |question: &Question| -> BTreeSet<String> {
        question.model.events.of(Source::Counters).into_iter().flat_map(|events| events.texts.clone()).collect()
    };
    let [before, after] = pair.questions.each_ref().map(read);
    let lone: BTreeSet<String> = before.symmetric_difference(&after).cloned().collect();
    rows.retain(|row| row.counter.as_ref().is_none_or(|counter| !lone.contains(counter)));
    listed(&lone).map(|names| format!("Left out, as only one trace counted them: {names}."))
}
