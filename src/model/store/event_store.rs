//! One store for every family of events: time, owner and fields, a column each.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::decode::{Interned, Text, Values};
use crate::error::Result;
use crate::events::Source;
use crate::events::schema::{Family, Field, Kind, NO_NUMBER, Owner};
use crate::model::paths::Target;
use crate::model::{ImageId, PathId, ProcessId, Span, StackId, ThreadId, not_loaded};
use crate::paged::Paged;

#[derive(Clone, Default)]
pub struct EventStore {
    /// For each source; `None` where it was not loaded.
    pub(in crate::model) families: [Option<Arc<Events>>; Source::ALL.len()],
    /// Paths that differ only in case share one spelling.
    pub(in crate::model) paths: Vec<String>,
    /// For each path.
    pub(in crate::model) targets: Vec<Target>,
}

impl EventStore {
    pub fn of(&self, source: Source) -> Result<&Events> {
        self.families[source as usize].as_deref().ok_or_else(|| not_loaded(source.description()))
    }

    pub fn insert(&mut self, source: Source, events: Events) {
        self.families[source as usize] = Some(events.into());
    }

    /// The stack of each event that has one, family by family.
    pub(in crate::model) fn stacks(&self) -> Vec<StackId> {
        let with_stacks = self.families.iter().flatten().filter(|events| events.stack_field.is_some());
        with_stacks.flat_map(|events| events.iter()).filter_map(StoredEvent::stack).collect()
    }

    /// Replaces what [`EventStore::stacks`] gave, while the store is being built and has no clone.
    pub(in crate::model) fn renumber_stacks(&mut self, stacks: Vec<StackId>) {
        let mut stacks = stacks.into_iter();
        for events in self.families.iter_mut().flatten().filter_map(Arc::get_mut) {
            let Some(field) = events.stack_field else { continue };
            for row in 0..events.len() {
                let renumbered = events.get(row).stack().and_then(|_| stacks.next());
                events.set(row, field, stored_id(renumbered.map(StackId::index)));
            }
        }
    }

    pub fn add_path(&mut self, path: String) -> PathId {
        self.targets.push(Target::of(&path));
        self.paths.push(path);
        PathId::new(self.paths.len() - 1)
    }

    pub fn path(&self, id: Option<PathId>) -> Option<&str> {
        id.map(|id| self.paths[id].as_str())
    }

    pub fn path_count(&self) -> usize {
        self.paths.len()
    }

    pub fn target(&self, id: PathId) -> Target {
        self.targets[id]
    }
}

/// Whose an event is. Which of these it can be follows from its family's [`Owner`].
#[derive(Clone, Copy)]
pub enum OwnerId {
    Thread(Option<ThreadId>),
    Process(Option<ProcessId>),
    Machine,
}

/// All the events of one family.
pub struct Events {
    pub family: &'static Family,
    pub(in crate::model) spans: Paged<Span>,
    /// One of these two is filled if the family has owners.
    threads: Paged<Option<ThreadId>>,
    processes: Paged<Option<ProcessId>>,
    /// For each field. A path or a driver is what [`stored_id`] gives, and a text is its place in `texts`.
    pub(in crate::model) fields: Vec<Values>,
    pub texts: Vec<String>,
    stack_field: Option<Field>,
}

/// Gives each distinct text one place among those of a family.
#[derive(Default)]
pub struct TextPlaces {
    plain: FxHashMap<String, u64>,
    interned: FxHashMap<Text, u64>,
}

impl TextPlaces {
    pub fn of(&mut self, text: &str, events: &mut Events) -> u64 {
        match self.plain.get(text) {
            Some(&place) => place,
            None => *self.plain.entry(text.to_owned()).or_insert(events.add_text(text.to_owned())),
        }
    }

    pub fn of_interned(&mut self, text: Text, texts: &Interned<String>, events: &mut Events) -> u64 {
        *self.interned.entry(text).or_insert_with(|| events.add_text(texts[text].clone()))
    }
}

/// How an optional id, given by its index, is kept in a field.
#[inline]
pub fn stored_id(index: Option<usize>) -> u64 {
    index.map_or(0, |index| index as u64 + 1)
}

impl Events {
    pub fn new(family: &'static Family) -> Self {
        Self {
            family,
            spans: Paged::default(),
            threads: Paged::default(),
            processes: Paged::default(),
            fields: family.fields.iter().map(|field| Values::for_stored(field.kind)).collect(),
            texts: Vec::new(),
            stack_field: family.stack(),
        }
    }

    /// Gives its place, which is the value of a field that has this text.
    pub(in crate::model) fn add_text(&mut self, text: String) -> u64 {
        self.texts.push(text);
        self.texts.len() as u64 - 1
    }

    #[inline]
    pub(in crate::model) fn set(&mut self, row: usize, field: Field, value: u64) {
        self.fields[field.index].set(row, value);
    }

    /// `values` has one for each field, in their order.
    #[inline]
    pub fn push(&mut self, span: Span, owner: OwnerId, values: &[u64]) {
        self.spans.push(span);
        match owner {
            OwnerId::Thread(thread) => self.threads.push(thread),
            OwnerId::Process(process) => self.processes.push(process),
            OwnerId::Machine => {}
        }
        for (field, &value) in self.fields.iter_mut().zip(values) {
            field.push(value);
        }
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> StoredEvent<'_> {
        StoredEvent { events: self, row }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = StoredEvent<'_>> + Clone {
        (0..self.len()).map(|row| self.get(row))
    }
}

/// One row of [`Events`].
#[derive(Clone, Copy)]
pub struct StoredEvent<'a> {
    events: &'a Events,
    pub row: usize,
}

impl<'a> StoredEvent<'a> {
    #[inline]
    pub fn span(self) -> Span {
        self.events.spans[self.row]
    }

    #[inline]
    pub fn thread(self) -> Option<ThreadId> {
        self.events.threads.get(self.row).copied().flatten()
    }

    /// Only for a family whose owners are processes.
    pub fn process(self) -> Option<ProcessId> {
        self.events.processes.get(self.row).copied().flatten()
    }

    #[inline]
    pub fn owner(self) -> OwnerId {
        match self.events.family.owner {
            Owner::Thread => OwnerId::Thread(self.thread()),
            Owner::Process => OwnerId::Process(self.process()),
            Owner::Machine => OwnerId::Machine,
        }
    }

    #[inline]
    pub fn number(self, field: Field) -> u64 {
        self.events.fields[field.index].get(self.row)
    }

    #[inline]
    pub fn optional_number(self, field: Field) -> Option<u64> {
        Some(self.number(field)).filter(|&number| number != NO_NUMBER)
    }

    #[inline]
    pub fn flag(self, field: Field) -> bool {
        self.number(field) != 0
    }

    /// The value of a [`Kind::Word`] field, from all values in the order of its words.
    #[inline]
    pub fn choice<T: Copy>(self, field: Field, all: &[T]) -> T {
        all[self.number(field) as usize]
    }

    /// Of a [`Kind::Word`] or [`Kind::Text`] field.
    #[inline]
    pub fn text(self, field: Field) -> &'a str {
        match field.kind {
            Kind::Word(words) => self.choice(field, words),
            _ => &self.events.texts[self.number(field) as usize],
        }
    }

    /// What [`stored_id`] was given.
    #[inline]
    pub fn index(self, field: Field) -> Option<usize> {
        (self.number(field) as usize).checked_sub(1)
    }

    #[inline]
    pub fn path(self, field: Field) -> Option<PathId> {
        self.index(field).map(PathId::new)
    }

    #[inline]
    pub fn driver(self, field: Field) -> Option<ImageId> {
        self.index(field).map(ImageId::new)
    }

    #[inline]
    pub fn stack(self) -> Option<StackId> {
        self.index(self.events.stack_field?).map(StackId::new)
    }
}
