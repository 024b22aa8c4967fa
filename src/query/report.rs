//! A query's answer, with what its reader should know.

use polars_core::prelude::*;

use super::Layout;
use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub struct Report {
    pub frame: DataFrame,
    /// The query and its scope.
    pub title: String,
    pub layout: Layout,
    /// Lines above the rows.
    pub lead: Vec<String>,
    /// Sentences below the rows.
    pub notes: Vec<String>,
    /// What may make the figures wrong.
    pub warnings: Vec<String>,
    /// Rows that `--top` removed.
    pub omitted_rows: usize,
    /// Their milliseconds, where rows are steps that add up.
    pub omitted_ms: f64,
}

/// One row of a dataframe.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    frame: &'a DataFrame,
    index: usize,
}

pub fn rows(frame: &DataFrame) -> impl Iterator<Item = Row<'_>> {
    (0..frame.height()).map(move |index| Row { frame, index })
}

impl<'a> Row<'a> {
    /// Null too for a column that these rows do not have.
    pub fn value(self, column: &str) -> AnyValue<'a> {
        self.frame.column(column).and_then(|values| values.get(self.index)).unwrap_or(AnyValue::Null)
    }

    /// 0 for a null.
    pub fn number(self, column: &str) -> f64 {
        self.column(column).get(self.index).ok().and_then(|value| value.extract()).unwrap_or(0.0)
    }

    /// Empty for a null.
    pub fn text(self, column: &str) -> &'a str {
        self.column(column).str().ok().and_then(|texts| texts.get(self.index)).unwrap_or_default()
    }

    /// The name comes from our own code, so a wrong one is a bug, which must not read as 0.
    fn column(self, name: &str) -> &'a Column {
        self.frame.column(name).unwrap_or_else(|_| panic!("the rows have no column {name}"))
    }
}

impl Report {
    /// Keeps the first rows; or, for rows in tree or time order, the largest.
    pub fn keep_top(&mut self, count: usize) -> Result<()> {
        if self.frame.height() <= count {
            return Ok(());
        }
        self.omitted_rows += self.frame.height() - count;
        let Some(rank) = &self.layout.rank else {
            self.frame = self.frame.head(Some(count));
            return Ok(());
        };
        let mut order: Vec<(IdxSize, f64)> = (0..).zip(rows(&self.frame).map(|row| row.number(rank))).collect();
        order.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        if self.layout.indent.is_none() && self.layout.rank.as_ref().is_some_and(|rank| rank.ends_with("_ms")) {
            self.omitted_ms += order.iter().skip(count).map(|(_, ms)| ms).sum::<f64>();
        }
        let mut kept: Vec<IdxSize> = order.into_iter().take(count).map(|(index, _)| index).collect();
        kept.sort_unstable();
        self.frame = take_rows(&self.frame, kept)?;
        Ok(())
    }
}

pub fn take_rows(frame: &DataFrame, places: Vec<IdxSize>) -> Result<DataFrame> {
    frame.take(&IdxCa::from_vec("places".into(), places)).map_err(Error::query)
}

/// Times lose the noise that division leaves below a nanosecond.
pub fn tidy(frame: DataFrame) -> Result<DataFrame> {
    let tidy = |column: &Column| match column.dtype() {
        DataType::Float64 if column.name().ends_with("_ms") => {
            Ok(column.f64()?.apply_values(|ms| (ms * 1e6).round() / 1e6).into_column())
        }

        _ => Ok(column.clone()),
    };
    let columns = frame.columns().iter().map(tidy).collect::<PolarsResult<_>>();
    columns.and_then(|columns| DataFrame::new(frame.height(), columns)).map_err(Error::query)
}
