//! Reading the stored regions: one by one, and those of a thread at a time.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use crate::error::Result;
use crate::events::Source;
use crate::events::described::EventGlob;
use crate::events::families::log::{END_THREAD, FIELDS, INSTANCE, OPEN, Open, PROVIDER, REGION};
use crate::model::{Events, Model, Span, StoredEvent, ThreadId};

/// An event of [`Source::Regions`].
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub event: StoredEvent<'a>,
}

impl<'a> Region<'a> {
    #[inline]
    pub fn span(self) -> Span {
        self.event.span()
    }

    /// The one that began it.
    #[inline]
    pub fn thread(self) -> Option<ThreadId> {
        self.event.thread()
    }

    pub fn end_thread(self) -> Option<ThreadId> {
        self.event.index(END_THREAD).map(ThreadId::new)
    }

    /// The trace does not say which threads worked on such a region in between.
    pub fn crosses_threads(self) -> bool {
        self.end_thread().is_some_and(|thread| Some(thread) != self.thread())
    }

    pub fn provider(self) -> &'a str {
        self.event.text(PROVIDER)
    }

    pub fn name(self) -> &'a str {
        self.event.text(REGION)
    }

    pub fn instance(self) -> u64 {
        self.event.number(INSTANCE)
    }

    /// As `--region` takes it.
    pub fn label(self) -> String {
        format!("{}#{}", self.name(), self.instance())
    }

    #[inline]
    pub fn open(self) -> Open {
        self.event.choice(OPEN, &Open::ALL)
    }

    /// A JSON object, which is empty unless the fields were loaded.
    pub fn fields(self) -> &'a str {
        self.event.text(FIELDS)
    }

    pub fn parsed_fields(self) -> Map<String, Value> {
        serde_json::from_str(self.fields()).unwrap_or_default()
    }

    /// The field with this name in any letter case.
    pub fn field(self, name: &str) -> Option<String> {
        self.named_field(Some(name)).map(|(_, value)| value)
    }

    /// The same with its name as it was logged. With no `wanted`, the first field.
    pub fn named_field(self, wanted: Option<&str>) -> Option<(String, String)> {
        let is_wanted = |name: &str| wanted.is_none_or(|wanted| name.eq_ignore_ascii_case(wanted));
        let (name, value) = self.parsed_fields().into_iter().find(|(name, _)| is_wanted(name))?;
        Some((name, plain_text(&value)))
    }
}

/// Without the quotes that JSON puts around text.
pub fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// What the events or regions of one provider and name have in common.
#[inline]
pub fn name_key(event: StoredEvent) -> (u64, u64) {
    (event.number(PROVIDER), event.number(REGION))
}

/// Tells whether an event or a region matches a glob, trying each name only once.
pub struct NameFilter {
    glob: Option<EventGlob>,
    known: FxHashMap<(u64, u64), bool>,
}

impl NameFilter {
    pub fn new(glob: Option<&str>) -> Self {
        Self { glob: glob.map(EventGlob::new), known: FxHashMap::default() }
    }

    #[inline]
    pub fn keeps(&mut self, event: StoredEvent) -> bool {
        let Some(glob) = &self.glob else { return true };
        *self.known.entry(name_key(event)).or_insert_with(|| glob.matches(event.text(PROVIDER), event.text(REGION)))
    }
}

/// The most frequent names among events or regions, for an error that says what there is.
pub fn commonest_names<'a>(events: impl Iterator<Item = StoredEvent<'a>>) -> String {
    let mut counts: FxHashMap<(&str, &str), u64> = FxHashMap::default();
    for event in events {
        *counts.entry((event.text(PROVIDER), event.text(REGION))).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(name, count)| (std::cmp::Reverse(count), name));
    let names: Vec<String> = counts.iter().take(8).map(|((provider, name), _)| format!("{provider}/{name}")).collect();
    if names.is_empty() { "there are none".into() } else { format!("the commonest are {}", names.join(", ")) }
}

/// The regions that have a start and ended on no other thread, by their thread.
pub struct ThreadRegions<'a> {
    regions: &'a Events,
    /// The whole ones, in order of start.
    by_thread: FxHashMap<ThreadId, Vec<Reach>>,
    /// The row of the last that was begun and never stopped.
    last_open: FxHashMap<ThreadId, usize>,
}

struct Reach {
    row: usize,
    /// The latest end of any region up to this one.
    end: i64,
}

impl<'a> ThreadRegions<'a> {
    pub fn of(model: &'a Model) -> Result<Self> {
        let regions = model.events.of(Source::Regions)?;
        let mut found = Self { regions, by_thread: FxHashMap::default(), last_open: FxHashMap::default() };
        for region in
            regions.iter().map(|event| Region { event }).filter(|it| it.open() != Open::Start && !it.crosses_threads())
        {
            let (Some(thread), row) = (region.thread(), region.event.row) else { continue };
            if region.open() == Open::End {
                found.last_open.insert(thread, row);
                continue;
            }
            let earlier = found.by_thread.entry(thread).or_default();
            earlier.push(Reach { row, end: earlier.last().map_or(i64::MIN, |it| it.end).max(region.span().end) });
        }
        Ok(found)
    }

    /// The innermost of the thread's regions that holds most of `span`. One with no stop counts only for what had not
    /// ended either, since its stop may have been lost.
    pub fn around(&self, thread: ThreadId, span: Span, is_ongoing: bool) -> Option<Region<'a>> {
        let region = |row: usize| Region { event: self.regions.get(row) };
        let holds_most = |region: &Region| 2 * region.span().overlap(span) > span.length();
        if is_ongoing {
            return self.last_open.get(&thread).copied().map(region).filter(holds_most);
        }
        let (all, middle) = (self.by_thread.get(&thread)?, span.start.midpoint(span.end));
        let begun = all.get(..all.partition_point(|it| region(it.row).span().start <= middle))?;
        begun.iter().rev().take_while(|it| middle < it.end).map(|it| region(it.row)).find(holds_most)
    }
}
