//! Masking for an agent's own SQL, which could otherwise part a secret from the name that gives it away.

use polars_core::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::output::Mask;
use crate::query::{Options, Query, Report, Trace};

/// Masks the tables before the statement reads them. That takes time, so a column that it cannot read is left.
pub fn run(trace: &Trace, query: &Query, options: &Options, mask: &Mask) -> Result<Report> {
    if options.params.keeps_private {
        return trace.run(query, options);
    }
    let sql = query.sql.to_lowercase().replace("count(*)", "");
    let masked = |column: &Column| match column.str() {
        Ok(texts) if sql.contains('*') || sql.contains(column.name().as_str()) => masked_texts(texts, mask),
        _ => column.clone(),
    };
    let adjust = |table: DataFrame| {
        let table = mask.without_secret_fields(&table)?;
        DataFrame::new(table.height(), table.columns().iter().map(masked).collect()).map_err(Error::query)
    };
    trace.run_with(query, options, |question| query.frame_with(question, adjust))
}

/// A long table repeats a few texts, so each is masked once.
fn masked_texts(texts: &StringChunked, mask: &Mask) -> Column {
    let mut known = FxHashMap::default();
    for text in texts.iter().flatten() {
        known.entry(text).or_insert_with(|| mask.text(text));
    }
    known.retain(|text, masked| text != masked);
    match known.is_empty() {
        true => texts.clone().into_column(),
        false => texts.apply_values(|text| known.get(text).cloned().unwrap_or(text.into())).into_column(),
    }
}
