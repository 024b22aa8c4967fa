//! What `--weight` counts in place of time.

use std::collections::BTreeSet;

use super::Note;
use super::regions::with_a_match;
use crate::decode::Needs;
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::events::families::memory::Operation;
use crate::events::families::{counter, dotnet, memory};
use crate::model::{Events, Model, NameFilter, Scope, StackId, StoredEvent, ThreadId};

pub const COMMIT: &str = "commit";
pub const ALLOC: &str = "alloc";
/// Before a glob of logged events.
const EVENT: &str = "event:";

/// A weight that the trace has.
#[derive(Clone, Copy)]
pub struct Measure<'a> {
    /// As the trace spells it.
    pub name: &'a str,
    source: Source,
    events: &'a Events,
}

/// An amount of a measure.
#[derive(Clone, Copy)]
pub struct Cost<'a> {
    pub event: StoredEvent<'a>,
    pub thread: ThreadId,
    pub stack: Option<StackId>,
    pub amount: i64,
}

fn source_of(name: &str) -> Source {
    match name.to_lowercase().as_str() {
        COMMIT => Source::Memory,
        ALLOC => Source::Allocations,
        name if name.starts_with(EVENT) => Source::Log,
        _ => Source::CounterSamples,
    }
}

impl<'a> Measure<'a> {
    /// The counters' samples are always among them, so that an error can say which there are.
    pub fn needs(name: &str) -> Needs {
        Needs::family(source_of(name)) | Needs::just(Source::CounterSamples)
    }

    pub fn event_glob(name: &str) -> Option<&str> {
        name.get(EVENT.len()..).filter(|_| source_of(name) == Source::Log)
    }

    /// Every weight that the trace has, but for its logged events.
    pub fn names(model: &Model) -> Result<Vec<&str>> {
        let counters = BTreeSet::from_iter(model.events.of(Source::CounterSamples)?.texts.iter().map(String::as_str));
        let others = [COMMIT, ALLOC].into_iter().filter(|name| model.has(source_of(name)));
        Ok(counters.into_iter().chain(others).collect())
    }

    pub fn find(model: &'a Model, typed: &'a str) -> Result<Self> {
        if let Some(glob) = Self::event_glob(typed).filter(|_| model.has(Source::Log)) {
            return Ok(Self {
                name: typed,
                source: Source::Log,
                events: with_a_match(model, Source::Log, Some(glob))?,
            });
        }
        let (known, source) = (Self::names(model)?, source_of(typed));
        if let Some(name) = known.iter().find(|name| name.eq_ignore_ascii_case(typed)) {
            return Ok(Self { name, source, events: model.events.of(source)? });
        }
        let known = if known.is_empty() { "nothing but time".into() } else { known.join(", ") };
        let problem = format!("this trace cannot be weighed by \"{typed}\"; it has {known}");
        if model.has(source) {
            return Err(Error::no_match(problem));
        }
        let is_counted = source == Source::CounterSamples && model.has(Source::Counters);
        let counted =
            if is_counted { " Its counters were read without stacks, and `counters` shows them." } else { "" };
        let (what, how) = (source.description(), source.how_to_record());
        Err(Error::new(ErrorKind::NotRecorded, format!("{problem}.{counted} Record {what} with {how}")))
    }

    pub fn unit(self) -> &'a str {
        match self.source {
            Source::CounterSamples => self.name,
            Source::Log => "events",
            _ => "bytes",
        }
    }

    /// The mean amount of the selected samples. `None` if there are none, or if every event was recorded.
    pub fn interval(self, scope: &Scope) -> Option<f64> {
        let (count, sum) = self.costs(scope).fold((0.0, 0.0), |(count, sum), it| (count + 1.0, sum + it.amount as f64));
        (sum > 0.0 && ![Source::Memory, Source::Log].contains(&self.source)).then(|| sum / count)
    }

    fn amount(self, event: StoredEvent) -> Option<u64> {
        match self.source {
            Source::Memory => (event.choice(memory::OPERATION, &Operation::ALL) == Operation::Commit)
                .then(|| event.optional_number(memory::BYTES))?,
            Source::Log => Some(1),
            Source::Allocations => event.optional_number(dotnet::BYTES),
            _ => (event.text(counter::COUNTER) == self.name)
                .then(|| event.optional_number(counter::INTERVAL).unwrap_or(1)),
        }
    }

    /// In time order.
    pub fn costs(self, scope: &Scope) -> impl Iterator<Item = Cost<'a>> {
        let mut filter = NameFilter::new(Self::event_glob(self.name));
        scope.events(self.events).filter(move |&(_, event)| filter.keeps(event)).filter_map(move |(_, event)| {
            let amount = self.amount(event)?.try_into().ok()?;
            Some(Cost { event, thread: event.thread()?, stack: event.stack(), amount })
        })
    }

    pub fn notes(self, scope: &Scope) -> Vec<Note> {
        let lacks_interval = |cost: Cost| cost.event.optional_number(counter::INTERVAL).is_none();
        let mut notes = Vec::new();
        match self.source {
            Source::Allocations => notes.push(Note::AllocationsAreSampled),
            Source::CounterSamples if self.costs(scope).any(lacks_interval) => notes.push(Note::UnknownInterval),
            _ => {}
        }
        if self.costs(scope).next().is_some() && self.costs(scope).all(|cost| cost.stack.is_none()) {
            notes.push(Note::CostsWithoutStacks(self.source));
        }
        notes
    }
}
