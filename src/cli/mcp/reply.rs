//! An answer as JSON that is masked, fits its limits, and says what was cut.

use clap::Args;
use serde_json::{Map, Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::output::{self, Format, Mask};
use crate::query::Report;

const USUAL_ROWS: usize = 25;
const USUAL_BYTES: u32 = 16_000;
/// The shortest row, with its comma.
const LEAST_ROW_BYTES: usize = r#"{"a":1},"#.len();
/// No one text takes more than this part of an answer.
const PARTS: usize = 8;

#[derive(Args, Clone, Copy)]
pub struct Limits {
    /// The most rows [default: 25]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    top: Option<usize>,
    /// The most bytes in the answer [default: 16000]
    #[arg(long, value_name = "N", help_heading = "Limits", default_value_t = USUAL_BYTES)]
    #[arg(value_parser = clap::value_parser!(u32).range(2_000..=10_000_000))]
    max_bytes: u32,
}

impl Limits {
    pub fn most_rows(self) -> usize {
        self.top.unwrap_or(USUAL_ROWS).min(self.bytes() / LEAST_ROW_BYTES)
    }

    fn bytes(self) -> usize {
        self.max_bytes as usize
    }
}

pub fn of(mut report: Report, mut limits: Limits, mask: &Mask) -> Result<Value> {
    limits.top = limits.top.or(report.layout.shows_all_rows.then_some(usize::MAX));
    report.keep_top(limits.most_rows())?;
    let is_empty = report.frame.height() + report.omitted_rows == 0;
    report.notes.extend(if is_empty { report.layout.if_empty.take() } else { report.layout.hint.take() });
    mask.report(&mut report)?;
    report.notes.extend(mask.note());

    let whole = with_rows(&report, report.frame.height(), limits)?;
    if size(&whole) <= limits.bytes() {
        return Ok(whole);
    }
    let counts = Vec::from_iter(1..report.frame.height());
    let fits = |&count: &usize| with_rows(&report, count, limits).is_ok_and(|reply| size(&reply) <= limits.bytes());
    with_rows(&report, counts.partition_point(fits), limits)
}

pub fn of_error(error: &Error, mask: &Mask) -> Value {
    let mut message = Value::from(mask.text(&error.to_string()));
    shorten(&mut message, USUAL_BYTES as usize / 2);
    let mut reply = json!({ "error": message, "kind": format!("{:?}", error.kind()) });
    if matches!(error.kind(), ErrorKind::Usage | ErrorKind::Query | ErrorKind::File) {
        reply["hint"] = "The tool `describe` lists the traces, queries and tables, and their columns.".into();
    }
    reply
}

fn with_rows(report: &Report, count: usize, limits: Limits) -> Result<Value> {
    let (mut shown, mut text) = (report.clone(), Vec::new());
    shown.keep_top(count)?;
    output::write_report(&shown, Format::Json, 0, &mut text).map_err(Error::query)?;
    let rows: Value = serde_json::from_slice(&text).map_err(Error::query)?;
    let Report { title, lead, warnings, notes, omitted_rows, .. } = shown;
    let total = count + omitted_rows;
    let mut reply = json!({ "title": title, "verdict": lead, "warnings": warnings, "rows": rows, "total_rows": total, "notes": notes });

    let mut cut = Vec::new();
    if count < total {
        let limit = if limits.top.unwrap_or(USUAL_ROWS) == count { "top" } else { "max_bytes" };
        cut.push(format!("These are {count} of {total} rows. For others, raise `{limit}` or narrow the question."));
    }
    if shorten(&mut reply, limits.bytes() / PARTS) {
        cut.push("Long texts end in …; raise `max_bytes` for the whole.".into());
    }
    // Sentences leave at least half of the room to the rows, and warnings have the first claim on the rest.
    let mut room = limits.bytes() / 2;
    for name in ["warnings", "verdict", "notes"] {
        let Some(sentences) = reply[name].as_array_mut() else { continue };
        let all = sentences.len();
        sentences.retain(|sentence| room.checked_sub(size(sentence) + 1).inspect(|&left| room = left).is_some());
        if sentences.len() < all {
            cut.push(format!("`{name}` lacks {} of {all}; raise `max_bytes` for them.", all - sentences.len()));
        }
    }
    reply["cut"] = (!cut.is_empty()).then(|| cut.join(" ")).into();
    Ok(reply)
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// Cuts each text to about `most` bytes of JSON, and says whether any was longer.
fn shorten(value: &mut Value, most: usize) -> bool {
    let any = |values: &mut dyn Iterator<Item = &mut Value>| {
        values.filter_map(|it| shorten(it, most).then_some(())).count() > 0
    };
    match value {
        Value::Array(items) => any(&mut items.iter_mut()),
        Value::Object(fields) => any(&mut Map::values_mut(fields)),
        Value::String(text) => {
            let mut bytes = 0;
            let is_too_far = |&(_, c): &(usize, char)| {
                bytes += match c {
                    '\0'..' ' => r"\u0000".len(),
                    '"' | '\\' => 2,
                    _ => c.len_utf8(),
                };
                bytes > most
            };
            let end = text.char_indices().find(is_too_far);
            end.inspect(|&(end, _)| text.replace_range(end.., "…")).is_some()
        }
        _ => false,
    }
}
