//! Tables of applications' events and their fields.

use rayon::prelude::*;
use serde_json::Value;

use super::{Columns, Described, Pieces};
use crate::analysis::regions::matching;
use crate::analysis::{Frame, FrameReader, Note, Noted};
use crate::diagnostics::Code;
use crate::error::Result;
use crate::events::Source;
use crate::events::described::UNDECODED;
use crate::events::families::log::{EVENT, FIELDS, PROVIDER};
use crate::model::{Model, StoredEvent, plain_text};
use crate::session::Question;

/// Few enough that their fields take little memory, and enough to share among the threads that read them.
const EVENTS_READ_AT_ONCE: usize = 1 << 13;

#[derive(Clone, Copy)]
struct Line<'a> {
    id: usize,
    event: StoredEvent<'a>,
}

fn lines<'a>(question: &'a Question) -> Result<impl Iterator<Item = Line<'a>>> {
    let events = matching(question.model, &question.scope, Source::Log, question.params.glob.as_deref())?;
    Ok(events.enumerate().map(|(id, event)| Line { id, event }))
}

impl<'r, R> Columns<'r, R> {
    fn logged<'a>(self, model: &Model, line: impl Fn(&'r R) -> Line<'a>) -> Self {
        self.int("event_id", "Its place in time among the selected events", |row| line(row).id)
            .int("time_ns", "When it was logged", |row| line(row).event.span().end)
            .thread(model, |row| line(row).event.thread())
            .repeated_text(PROVIDER.name, PROVIDER.description, |row| line(row).event.text(PROVIDER))
            .repeated_text(EVENT.name, EVENT.description, |row| line(row).event.text(EVENT))
    }
}

pub fn log_lines<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let (model, undecoded) = (question.model, format!("\"{UNDECODED}\":"));
    let mut faults = vec![Code::UndescribedEvent, Code::MisfitEvent, Code::UndecodedBytes];
    faults.retain(|&code| model.diagnostics.has(code));
    if !faults.is_empty() && lines(question)?.any(|line| line.event.text(FIELDS).contains(&undecoded)) {
        question.noted(Noted { value: (), notes: faults.into_iter().map(Note::Fault).collect() });
    }
    if let Some(most) = question.params.most_rows {
        question.rows_left_out.set(lines(question)?.skip(most).count());
    }
    let shown = lines(question)?.take(question.params.most_rows.unwrap_or(usize::MAX));
    Ok(Pieces::new(shown, move |rows: &[Line]| {
        Columns::of(rows)
            .logged(model, |line| *line)
            .repeated_text(FIELDS.name, FIELDS.description, |line| line.event.text(FIELDS))
            .finish()
    }))
}

pub fn log_sites<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let names = question.names()?;
    let mut reader = FrameReader::reshaping(question.model, names);
    let sites = lines(question)?
        .filter_map(move |line| Some((line.id, names.own_frames(reader.read(Some(line.event.stack()?))).next()?)));
    Ok(Pieces::new(sites, move |rows: &[(usize, Frame)]| {
        Columns::of(rows)
            .int("event_id", "Joins `log_lines`", |(id, _)| *id)
            .repeated_text("site", "The innermost function of the user's own code", |(_, it)| {
                names.function_name(it.function)
            })
            .repeated_text("module", "The file name of its module", |(_, it)| names.module_name(it.function))
            .finish()
    }))
}

/// A value that is no array or struct.
struct Leaf {
    name: String,
    value: Value,
}

fn flatten(name: String, value: Value, leaves: &mut Vec<Leaf>) {
    match value {
        Value::Object(members) => {
            for (member, value) in members {
                flatten(if name.is_empty() { member } else { format!("{name}.{member}") }, value, leaves);
            }
        }
        Value::Array(items) => {
            for (place, value) in items.into_iter().enumerate() {
                flatten(format!("{name}[{place}]"), value, leaves);
            }
        }
        value => leaves.push(Leaf { name, value }),
    }
}

impl Leaf {
    /// JSON holds pointers and other hexadecimal numbers as text.
    fn whole_number(&self) -> Option<i128> {
        match &self.value {
            Value::Bool(flag) => Some((*flag).into()),
            Value::String(text) => u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(i128::from),
            value => value.as_number()?.as_i128(),
        }
    }
}

pub fn log_fields<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let of_line = |line: Line<'a>| {
        let mut leaves = Vec::new();
        flatten(String::new(), serde_json::from_str(line.event.text(FIELDS)).unwrap_or_default(), &mut leaves);
        leaves.into_iter().map(move |leaf| (line, leaf))
    };
    let (model, mut lines) = (question.model, lines(question)?);
    let batches = std::iter::from_fn(move || {
        let batch: Vec<Line> = lines.by_ref().take(EVENTS_READ_AT_ONCE).collect();
        (!batch.is_empty()).then(|| batch.into_par_iter().flat_map_iter(of_line).collect::<Vec<_>>())
    });
    Ok(Pieces::new(batches.flatten(), move |rows| describe_fields(model, rows)))
}

fn describe_fields(model: &Model, rows: &[(Line, Leaf)]) -> Result<Described> {
    Columns::of(rows)
        .logged(model, |(line, _)| *line)
        .text("field", "Its name; `a.b` in a struct and `a[0]` in an array", |(_, leaf)| &leaf.name)
        .maybe_text("value", "Its value as text", |(_, leaf)| (!leaf.value.is_null()).then(|| plain_text(&leaf.value)))
        .float("number", "Its value if that is a number; 0 or 1 for a flag", |(_, leaf)| {
            leaf.value.as_f64().or(leaf.whole_number().map(|number| number as f64))
        })
        .int("whole_number", "The same exactly, if it is an integer that fits", |(_, leaf)| {
            i64::try_from(leaf.whole_number()?).ok()
        })
        .finish()
}
