//! Masking for an agent's own SQL, which could otherwise part a secret from the name that gives it away.

use polars_core::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::error::{Error, Result};
use crate::output::Mask;
use crate::query::{Options, Query, Report, Trace};

/// Where a table has the column `field`, these hold that field's value.
const VALUES_OF_A_FIELD: [&str; 3] = ["value", "number", "whole_number"];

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
        let table = without_secret_fields(&table, mask)?;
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

/// For rows that each have a field's name and its value, as those of `log_fields` and `regions --by FIELD` do.
pub fn without_secret_fields(rows: &DataFrame, mask: &Mask) -> Result<DataFrame> {
    let Ok(fields) = rows.column("field").and_then(Column::str) else { return Ok(rows.clone()) };
    let mut known = FxHashMap::default();
    // The name of a field in a struct or an array is a path, such as `login.tokens[0]`.
    let has_secret_part = |field: &str| field.split(['.', '[']).any(|part| mask.json(&mut json!({ part: "***" })));
    let is_secret = |field| *known.entry(field).or_insert_with(|| has_secret_part(field));
    let secrets = Vec::from_iter(fields.iter().map(Option::unwrap_or_default).map(is_secret));
    let others: IdxCa = (0..).zip(&secrets).map(|(row, is_secret)| (!is_secret).then_some(row)).collect();
    let hidden = |column: &Column| match column.str() {
        _ if !VALUES_OF_A_FIELD.contains(&column.name().as_str()) => Ok(column.clone()),
        Ok(texts) => {
            let texts = texts.iter().zip(&secrets).map(|(text, &is_secret)| if is_secret { Some("***") } else { text });
            Ok(StringChunked::from_iter_options(column.name().clone(), texts).into_column())
        }
        Err(_) => column.take(&others),
    };
    let columns = rows.columns().iter().map(hidden).collect::<PolarsResult<_>>();
    columns.and_then(|columns| DataFrame::new(rows.height(), columns)).map_err(Error::query)
}
