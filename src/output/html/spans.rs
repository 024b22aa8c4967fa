//! Applications' regions and .NET's pauses, which the timeline draws under their processes; and marks.

use std::cmp::Reverse;

use serde_json::{Map, Value, json};

use super::data::Writer;
use crate::analysis::regions::Divider;
use crate::error::Result;
use crate::events::Source;
use crate::events::families::dotnet::{GENERATION, REASON};
use crate::events::families::log::Open;
use crate::model::{Region, StoredEvent, plain_text};
use crate::text::grouped;

/// Such a region reaches to the end of its process's life, and so takes a row for itself.
const MOST_OPEN_REGIONS: usize = 50;
const LONGEST_FIELD: usize = 200;
/// Each field costs two numbers in the JSON, beside its text if that is new.
const BYTES_FOR_A_FIELD: usize = 12;

impl<'a> Writer<'_, 'a> {
    fn events_in_scope(&self, source: Source) -> Result<Vec<StoredEvent<'a>>> {
        let events = self.question.model.events.of(source)?;
        Ok(self.question.scope.events(events).map(|(_, event)| event).collect())
    }

    /// In order of starting, the outer before the inner.
    /// Each is `[start, length, name, thread, provider, instance, open, crosses threads, times by state, fields]`.
    pub fn regions(&mut self) -> Result<Vec<Value>> {
        let mut regions = self.events_in_scope(Source::Regions)?;
        let length = |region: &StoredEvent| region.span().length();
        let mut open: Vec<_> = regions.extract_if(.., |&mut event| Region { event }.open() != Open::No).collect();
        self.keep_largest(&mut open, MOST_OPEN_REGIONS, ["regions with no start or no stop", "longest"], length);
        self.keep_largest(&mut regions, self.limits.regions, ["regions", "longest"], length);
        regions.append(&mut open);
        if regions.is_empty() {
            return Ok(Vec::new());
        }
        let divider = Divider::new(self.question.facts.schedule()?)?;
        regions.sort_by_key(|region| Reverse(length(region)));
        let (mut rows, mut with_fields, first_byte) = (Vec::new(), 0, self.texts.bytes());
        let mut field_count = 0;
        for region in regions.iter().copied().map(|event| Region { event }) {
            let has_room = self.texts.bytes() - first_byte + BYTES_FOR_A_FIELD * field_count < self.limits.field_bytes;
            let fields = has_room.then(|| self.fields(region));
            with_fields += usize::from(has_room);
            field_count += fields.as_ref().map_or(0, Vec::len);
            let (span, thread) = (region.span(), region.thread().map(|thread| self.cast.thread(thread)));
            let [name, provider] = [region.name(), region.provider()].map(|text| self.texts.id(text));
            let times = divider.as_ref().map(|divider| divider.divide(region));
            let (open, crosses) = (region.open() as u8, u8::from(region.crosses_threads()));
            let row = json!([
                span.start,
                span.length(),
                name,
                thread,
                provider,
                region.instance(),
                open,
                crosses,
                times,
                fields
            ]);
            rows.push((span.start, row));
        }
        if with_fields < rows.len() {
            self.notes.push(format!("Only the {} longest regions have their fields.", grouped(with_fields as f64, 0)));
        }
        rows.sort_by_key(|(start, _)| *start);
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    /// Each name with its value.
    fn fields(&mut self, region: Region) -> Vec<[usize; 2]> {
        let fields: Map<String, Value> =
            serde_json::from_str(&self.texts.mask.text(region.fields())).unwrap_or_default();
        fields
            .into_iter()
            .map(|(name, value)| [name, plain_text(&value)].map(|it| self.texts.id_within(&it, LONGEST_FIELD)))
            .collect()
    }

    /// In order of time. Where they are too many, those that follow another most closely give way.
    pub fn marks(&mut self) -> Vec<(i64, usize)> {
        let (model, mut last) = (self.question.model, i64::MIN);
        let elapsed = self.question.scope.elapsed(model);
        let within = model.marks.iter().filter(|(time, _)| elapsed.contains(*time));
        let gap = |time: i64| time.saturating_sub(std::mem::replace(&mut last, time));
        let mut marks: Vec<_> = within.clone().zip(within.map(|(time, _)| *time).map(gap)).collect();
        self.keep_largest(&mut marks, self.limits.marks, ["marks", "furthest apart"], |(_, gap)| *gap);
        marks.sort_by_key(|((time, _), _)| *time);
        marks.into_iter().map(|((time, mark), _)| (*time, self.texts.id(mark))).collect()
    }

    /// In order of starting. Each is `[start, length, process, generation, reason]`.
    pub fn pauses(&mut self) -> Result<Vec<Value>> {
        let mut pauses = self.events_in_scope(Source::Gc)?;
        self.keep_largest(&mut pauses, self.limits.pauses, [".NET pauses", "longest"], |it| it.span().length());
        pauses.sort_by_key(|pause| pause.row);
        let row = |pause: StoredEvent| {
            let (span, process) = (pause.span(), pause.process().map(|process| self.cast.process(process)));
            let reason = self.texts.id(pause.text(REASON));
            json!([span.start, span.length(), process, pause.optional_number(GENERATION), reason])
        };
        Ok(pauses.into_iter().map(row).collect())
    }
}
