//! A profile under `--weight`. Its SQL sums the weight as if that were time, and here the columns get their true names
//! and a unit, and in a built-in query the time beside them.

use polars_core::prelude::*;
use rustc_hash::FxHashMap;

use super::{Layout, Query, Row, rows};
use crate::analysis::{ALLOC, Measure, Note, Noted, Params, TimeKind};
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::model::MS;
use crate::session::Question;

/// Each column of time, with the name that it has under a weight.
const AMOUNTS: [(&str, &str); 2] = [("self_ms", "self"), ("total_ms", "total")];

pub(super) fn weighed_name(column: &str) -> Option<&'static str> {
    AMOUNTS.iter().find(|(time, _)| *time == column).map(|(_, weight)| *weight)
}

impl Query {
    pub(super) fn is_by_type(&self) -> bool {
        self.tables.iter().any(|table| table.name == "allocated_types")
    }

    /// Whether no column of its answer can be a true time.
    fn has_only_weights(&self) -> bool {
        self.tables.iter().all(|table| table.is_profile())
    }

    /// Fails for a weight that it would silently ignore.
    pub(super) fn check_weight(&self, params: &Params) -> Result<()> {
        let (Some(weight), title) = (&params.weight, &self.title) else { return Ok(()) };
        let is_by_type = self.is_by_type();
        let has_amounts = !self.is_built_in || self.header.columns.iter().any(|column| column == "total_pct");
        match params.time {
            TimeKind::Cpu if is_by_type && weight.eq_ignore_ascii_case(ALLOC) => Ok(()),
            TimeKind::Cpu if is_by_type => Err(Error::usage("only --weight alloc has types")),
            TimeKind::Cpu if self.is_profile() && has_amounts => Ok(()),
            TimeKind::Cpu => Err(Error::usage(format!("--weight is for profiles such as hotspots, not for {title}"))),
            _ => Err(Error::usage("--weight takes the place of time, so it cannot go with --time")),
        }
    }

    pub(super) fn with_weight_named(
        &self,
        question: &Question,
        measure: Measure,
        frame: &DataFrame,
    ) -> Result<DataFrame> {
        let mut columns: Vec<Column> = Vec::new();
        for column in frame.columns().iter().filter(|column| column.name() != "interrupt_ms") {
            columns.push(match weighed_name(column.name()) {
                Some(name) => {
                    let amounts = rows(frame).map(|row| (row.number(column.name()) * MS as f64).round() as i64);
                    Column::new(name.into(), amounts.collect::<Vec<_>>())
                }
                None if self.has_only_weights() && column.name().rsplit('_').next() == Some("ms") => {
                    let (name, unit) = (column.name(), measure.unit());
                    let remedy = "call it self_ms or total_ms, which are renamed, or give it a name without ms";
                    return Err(Error::usage(format!(
                        "with --weight, {name} would count {unit} and no time; {remedy}"
                    )));
                }
                None => column.clone(),
            });
        }
        if frame.column("unit").is_err() {
            let place =
                columns.iter().position(|column| column.name() == "total_pct").map_or(columns.len(), |it| it + 1);
            columns.insert(place, Column::new("unit".into(), vec![measure.unit(); frame.height()]));
        }
        if !self.is_built_in {
            // Its rows may be limited or filtered by the weight, so those of a run by time need not match them.
            question.noted(Noted { value: (), notes: vec![Note::WeightInPlaceOfTime(measure.unit().into())] });
        } else if question.model.has(Source::Samples) {
            // Source text is long, and stays last.
            let place = columns.iter().position(|column| column.name() == "source").unwrap_or(columns.len());
            columns.splice(place..place, self.time_beside(question, frame)?);
        }
        DataFrame::new(frame.height(), columns).map_err(Error::query)
    }

    /// The CPU time of the same rows, and the weight for each millisecond of it.
    fn time_beside(&self, question: &Question, frame: &DataFrame) -> Result<[Column; 2]> {
        let columns = &self.header.columns;
        let amount = columns.iter().find(|column| weighed_name(column).is_some()).map_or("", String::as_str);
        let keys = columns.iter().take_while(|&column| column != "samples" && column != amount).collect();
        let mut identities = Identities { keys, ..Identities::default() };
        let by_time = question.by_time()?;
        let timed = match self.frame(&by_time) {
            Err(error) if matches!(error.kind(), ErrorKind::NoMatch | ErrorKind::NotRecorded) => DataFrame::default(),
            timed => timed?,
        };
        let mut times: FxHashMap<usize, f64> = FxHashMap::default();
        for row in rows(&timed) {
            *times.entry(identities.of(row)).or_default() += row.number(amount);
        }
        // A tree that was cut short does not tell that a missing node took no time.
        let if_missing = (by_time.rows_left_out.get() == 0).then_some(0.0);
        let times: Vec<_> = rows(frame).map(|row| times.get(&identities.of(row)).copied().or(if_missing)).collect();
        let rate = |(row, time): (Row, &Option<f64>)| {
            time.filter(|&time| time > 0.0).map(|time| (row.number(amount) * MS as f64).round() / time)
        };
        let rates: Vec<Option<f64>> = rows(frame).zip(&times).map(rate).collect();
        Ok([Column::new(amount.into(), times), Column::new("per_ms".into(), rates)])
    }
}

/// Gives rows the same number if they have the same keys and, in a tree, the same parent.
#[derive(Default)]
struct Identities<'a> {
    keys: Vec<&'a String>,
    known: FxHashMap<(Option<usize>, Vec<String>), usize>,
    /// The last row and its ancestors, from the root.
    path: Vec<usize>,
}

impl Identities<'_> {
    /// A tree's rows must come in their order.
    fn of(&mut self, row: Row) -> usize {
        self.path.truncate(row.value("depth").extract().unwrap_or(0));
        let key = self.keys.iter().map(|column| row.value(column).str_value().into_owned()).collect();
        let next = self.known.len();
        let identity = *self.known.entry((self.path.last().copied(), key)).or_insert(next);
        self.path.push(identity);
        identity
    }
}

impl Layout {
    pub(super) fn weighed(mut self) -> Self {
        for column in self.optional.iter_mut().chain(&mut self.rank).chain(&mut self.bar) {
            if let Some(name) = weighed_name(column) {
                *column = name.to_owned();
            }
        }
        self.optional.splice(0..0, ["unit".into(), "top_tool".into()]);
        self.optional.push(if self.indent.is_some() { "self" } else { "total_pct" }.into());
        self
    }
}
