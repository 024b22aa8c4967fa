//! A query's rows, as the page's template shows them.

use polars_core::prelude::Column;

use super::texts::{LONGEST_NAME, shortened};
use crate::output::terminal::cell_text;
use crate::query::{Report, Row, rows};

pub struct Heading {
    pub name: String,
    pub is_number: bool,
}

pub struct Cell {
    pub text: String,
    /// Unrounded, for sorting.
    pub number: Option<f64>,
    pub is_number: bool,
}

pub struct Line {
    pub cells: Vec<Cell>,
    /// Each part's state, or else its column, and its share of the bar's room in percent.
    pub bar: Vec<(String, f64)>,
}

pub struct Table {
    pub headings: Vec<Heading>,
    pub lines: Vec<Line>,
    pub has_bar: bool,
    /// Whether the bar is one of states.
    pub is_stacked: bool,
    /// Whether a column holds sentences, which a narrow screen must not push out of sight.
    pub is_wordy: bool,
}

impl Table {
    pub fn of(report: &Report) -> Self {
        let (frame, layout) = (&report.frame, &report.layout);
        let text = |row: Row, name: &str| shortened(&cell_text(name, row.value(name)), LONGEST_NAME);
        let says_nothing = |name: &str| rows(frame).all(|row| ["", "0", "0.0", "no"].contains(&&*text(row, name)));
        let is_dispensable = |name: &str| layout.optional.iter().chain(&layout.below).any(|it| it == name);
        let heading = |column: &Column| Heading {
            name: column.name().to_string(),
            is_number: column.dtype().is_primitive_numeric(),
        };
        let mut headings: Vec<Heading> = frame.columns().iter().map(heading).collect();
        headings.retain(|heading| !(is_dispensable(&heading.name) && says_nothing(&heading.name)));
        let is_stacked = layout.bar.len() > 1;
        let sum = |row: Row| layout.bar.iter().map(|part| row.number(part)).sum::<f64>();
        let largest = rows(frame).map(sum).fold(0.0, f64::max);
        let line = |row: Row| {
            let cell = |&Heading { ref name, is_number }: &Heading| Cell {
                text: text(row, name),
                number: is_number.then(|| row.value(name).extract()).flatten(),
                is_number,
            };
            let whole = if is_stacked { sum(row) } else { largest };
            let part = |name: &String| (name.trim_end_matches("_ms").to_owned(), 100.0 * row.number(name) / whole);
            Line {
                cells: headings.iter().map(cell).collect(),
                bar: layout.bar.iter().map(part).filter(|(_, share)| *share > 0.0).collect(),
            }
        };
        let (has_bar, is_wordy) = (!layout.bar.is_empty(), headings.iter().any(|it| layout.below.contains(&it.name)));
        Self { lines: rows(frame).map(line).collect(), headings, has_bar, is_stacked, is_wordy }
    }
}
