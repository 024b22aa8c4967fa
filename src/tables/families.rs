//! The table of any family of events, as its schema describes it.

use super::{Columns, Described, Pieces};
use crate::error::Result;
use crate::events::schema::{Field, Kind, Owner, Timing};
use crate::events::{Source, status};
use crate::model::{Model, Span, StoredEvent};
use crate::session::Question;

pub const UNKNOWN_CODE: &str = "[unknown code]";

/// An event with the part of it that is in the window.
pub(super) type Row<'a> = (Span, StoredEvent<'a>);

pub(super) fn pieces<'a>(question: &'a Question, source: Source) -> Result<Pieces<'a>> {
    let model = question.model;
    Ok(Pieces::new(question.scope.events(model.events.of(source)?), move |rows| of_rows(model, source, rows)))
}

pub(super) fn of_rows(model: &Model, source: Source, rows: &[Row]) -> Result<Described> {
    let events = model.events.of(source)?;
    // A region is about its length, so the window never cuts it.
    let span = |(in_window, event): &Row| if source == Source::Regions { event.span() } else { *in_window };
    let mut columns = match events.family.timing {
        Timing::Instant => Columns::of(rows).int("time_ns", "When it was logged", |(span, _)| span.end),

        Timing::Span | Timing::SpanByEnd => Columns::of(rows).span(span),
    };
    columns = match events.family.owner {
        Owner::Thread => columns.thread(model, |(_, event)| event.thread()),
        Owner::Process => columns.process(model, |(_, event)| event.process()),
        Owner::Machine => columns,
    };
    for &field in events.family.fields {
        columns = add_field(columns, model, field)?;
    }
    for &field in events.family.fields.iter().filter(|field| field.kind == Kind::Status) {
        let text = |(_, event): &Row| event.optional_number(field).map(|number| status::text(number as u32));
        columns = columns.maybe_text(&format!("{}_name", field.name), "The status in words", text);
    }

    columns.finish()
}

fn add_field<'r, 'a>(columns: Columns<'r, Row<'a>>, model: &Model, field: Field) -> Result<Columns<'r, Row<'a>>> {
    let Field { name, description, .. } = field;
    Ok(match field.kind {
        Kind::Number | Kind::Cpu => columns.int(name, description, |(_, event)| event.number(field)),
        Kind::Address => columns.address(name, description, |(_, event)| Some(event.number(field))),
        Kind::Stack | Kind::Thread | Kind::Process => columns.int(name, description, |(_, event)| event.index(field)),
        Kind::Status | Kind::Long => columns.int(name, description, |(_, event)| event.optional_number(field)),
        Kind::Flag => columns.flag(name, description, |(_, event)| event.flag(field)),
        Kind::LengthIfSet => columns.int(name, description, |(span, event)| event.flag(field).then(|| span.length())),
        Kind::Word(_) | Kind::Text => columns.repeated_text(name, description, |(_, event)| event.text(field)),
        Kind::Path { unknown } => {
            columns.repeated_text(name, description, |(_, event)| model.events.path(event.path(field)).or(unknown))
        }
        Kind::Driver => {
            let images = &model.modules()?.images;
            columns
                .text(name, description, |(_, event)| event.driver(field).map_or(UNKNOWN_CODE, |id| &images[id].name))
        }
    })
}
