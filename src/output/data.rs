//! The formats that programs read. All are exact, but for CSV's guard against formulas.

use std::borrow::Cow;
use std::io::{self, Write};

use polars_arrow::io::ipc::write::{FileWriter, WriteOptions};
use polars_core::prelude::*;
use polars_io::SerWriter;
use polars_io::prelude::CsvWriter;
use serde_json::Value;

use crate::tables::Pieces;

/// Keeps the kind of an I/O error, so that a closed pipe is still known as one.
fn io_error(error: PolarsError) -> io::Error {
    match error {
        PolarsError::IO { error, .. } => io::Error::new(error.kind(), error),
        other => io::Error::other(other),
    }
}

/// The same frame, with no text that a spreadsheet would run as a formula.
fn defused(frame: &DataFrame) -> PolarsResult<DataFrame> {
    fn defuse(text: &str) -> Cow<'_, str> {
        let is_number = || text.parse().is_ok_and(f64::is_finite);
        if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number() {
            format!("'{text}").into()
        } else {
            text.into()
        }
    }
    let column = |column: &Column| match column.str() {
        Ok(texts) => texts.apply_values(defuse).into_column(),
        Err(_) => column.clone(),
    };
    DataFrame::new(frame.height(), frame.columns().iter().map(column).collect())
}

pub fn write_csv(frame: &DataFrame, out: &mut dyn Write) -> io::Result<()> {
    write_csv_pieces(Pieces::of_frame(frame.clone()), out)
}

pub fn write_csv_pieces(pieces: Pieces, out: &mut dyn Write) -> io::Result<()> {
    let mut is_first = true;
    let write = |mut frame: DataFrame| {
        let writer = CsvWriter::new(&mut *out).include_header(std::mem::take(&mut is_first));
        writer.with_float_scientific(Some(false)).finish(&mut frame).map_err(io_error)
    };
    pieces.for_each(|frame| defused(&frame).map_err(io_error), write)
}

pub fn write_parquet(frame: &DataFrame, out: &mut dyn Write) -> io::Result<()> {
    crate::tables::parquet::write(Pieces::of_frame(frame.clone()), out)
}

pub fn write_arrow(frame: &DataFrame, out: &mut dyn Write) -> io::Result<()> {
    let level = CompatLevel::oldest();
    let mut frame = frame.clone();
    let mut write = || {
        let mut writer =
            FileWriter::try_new(&mut *out, frame.schema().to_arrow(level).into(), None, WriteOptions::default())?;
        for batch in frame.align_chunks().iter_chunks(level, false) {
            writer.write(&batch, None)?;
        }
        writer.finish()
    };
    write().map_err(io_error)
}

pub fn json_value(value: AnyValue) -> Value {
    match value {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(flag) => flag.into(),
        AnyValue::UInt64(number) => number.into(),

        value if value.is_integer() => value.extract::<i64>().into(),
        value if value.is_float() => value.extract::<f64>().into(),
        value => value.str_value().into(),
    }
}

/// One array, with a line for each row.
pub fn write_json(frame: &DataFrame, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(b"[")?;
    for (index, row) in crate::query::rows(frame).enumerate() {
        out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        let field = |column: &Column| (column.name().to_string(), json_value(row.value(column.name())));
        serde_json::to_writer(&mut *out, &frame.columns().iter().map(field).collect::<serde_json::Map<_, _>>())?;
    }
    out.write_all(b"\n]\n")
}
