//! Any family of events in an export, read as its schema describes it.

use polars_core::prelude::{BooleanChunked, StringChunked, UInt64Chunked};
use rustc_hash::FxHashMap;

use super::Loader;
use super::file::{Ints, TableFile};
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use crate::events::schema::{Family, Field, Kind, MOST_FIELDS, NO_NUMBER, Owner, Timing};
use crate::model::{EventStore, Events, OwnerId, PathId, ProcessId, Span, StackId, ThreadId, stored_id};

/// One field's column.
enum Stored<'a> {
    Ints(Ints<'a>),
    Addresses(&'a UInt64Chunked),
    Flags(&'a BooleanChunked),
    Texts(&'a StringChunked),
    Absent,
}

impl<'a> Stored<'a> {
    fn of(table: &'a TableFile, field: Field) -> Result<Self> {
        Ok(match field.kind {
            _ if field.is_added && !table.has(field.name) => Self::Absent,
            Kind::Number | Kind::Long | Kind::Status | Kind::Cpu | Kind::LengthIfSet => {
                Self::Ints(table.ints(field.name)?)
            }
            Kind::Stack | Kind::Thread | Kind::Process => Self::Ints(table.ints(field.name)?),
            Kind::Address => Self::Addresses(table.addresses(field.name)?),
            Kind::Flag => Self::Flags(table.flags(field.name)?),
            Kind::Word(_) | Kind::Text | Kind::Path { .. } | Kind::Driver => Self::Texts(table.texts(field.name)?),
        })
    }
}

/// Turns the texts of columns back into ids.
#[derive(Default)]
struct Dictionary {
    store: EventStore,
    paths: FxHashMap<String, PathId>,
    drivers: FxHashMap<String, usize>,
    /// Of the family that is being read.
    texts: FxHashMap<String, usize>,
}

impl Dictionary {
    /// `None` for a value that cannot be right.
    fn value(&mut self, field: Field, column: &Stored, row: usize, texts: &mut Vec<String>) -> Option<u64> {
        match (column, field.kind) {
            (Stored::Absent, _) => Some(0),
            (Stored::Flags(flags), _) => flags.get(row).map(u64::from),
            (Stored::Ints(ints), Kind::LengthIfSet) => Some(ints.get::<i64>(row).is_some().into()),
            (Stored::Ints(ints), Kind::Status) => Some(ints.get::<u32>(row).map_or(NO_NUMBER, u64::from)),
            (Stored::Ints(ints), Kind::Long) => Some(ints.get(row).unwrap_or(NO_NUMBER)),
            (Stored::Addresses(addresses), _) => addresses.get(row),
            (Stored::Ints(ints), _) => ints.get::<u32>(row).map(u64::from),
            (Stored::Texts(column), Kind::Word(words)) => {
                let text = column.get(row)?;
                words.iter().position(|&word| word == text).map(|place| place as u64)
            }
            (Stored::Texts(column), Kind::Path { unknown }) => {
                let path = column.get(row).filter(|&path| Some(path) != unknown);
                Some(stored_id(path.map(|path| self.path(path).index())))
            }
            (Stored::Texts(column), Kind::Driver) => Some(stored_id(self.drivers.get(column.get(row)?).copied())),
            (Stored::Texts(column), _) => {
                let place = self.texts.entry(column.get(row)?.to_owned()).or_insert_with_key(|text| {
                    texts.push(text.clone());
                    texts.len() - 1
                });
                Some(*place as u64)
            }
        }
    }

    fn path(&mut self, path: &str) -> PathId {
        if let Some(&id) = self.paths.get(path) {
            return id;
        }
        let id = self.store.add_path(path.to_owned());
        self.paths.insert(path.to_owned(), id);
        id
    }
}

impl Loader<'_> {
    pub(super) fn families(&mut self) -> Result<()> {
        let images = self.code.modules.images.iter().enumerate();
        let drivers = images.map(|(index, image)| (image.name.clone(), index)).collect();
        let mut dictionary = Dictionary { drivers, ..Dictionary::default() };
        for (source, family) in Source::families().filter(|&(source, _)| self.needs.has_source(source)) {
            dictionary.texts.clear();
            // An older export has no table for these.
            let is_absent = source.about().on_request.is_some() && !self.model.has(source);
            let events = if is_absent { Events::new(family) } else { self.family(family, &mut dictionary)? };
            dictionary.store.insert(source, events);
        }
        self.model.events = dictionary.store;
        Ok(())
    }

    fn id(&self, kind: Kind, ids: Ints, row: usize) -> Option<u64> {
        let index = match kind {
            Kind::Stack if !self.needs.has(Needs::EVENT_STACKS) => None,
            Kind::Stack => ids.optional(row, |id| self.stack(id))?.map(StackId::index),
            Kind::Thread => ids.optional(row, |id| self.thread(id))?.map(ThreadId::index),
            _ => ids.optional(row, |id| self.process(id))?.map(ProcessId::index),
        };
        Some(stored_id(index))
    }

    fn family(&self, family: &'static Family, dictionary: &mut Dictionary) -> Result<Events> {
        let (start, end) =
            if family.timing == Timing::Instant { ("time_ns", "time_ns") } else { ("start_ns", "end_ns") };
        let owner = match family.owner {
            Owner::Thread => Some("thread_id"),
            Owner::Process => Some("process_id"),
            Owner::Machine => None,
        };
        let mut names: Vec<&str> = [start, end].into_iter().chain(owner).collect();
        names.dedup();
        names.extend(family.fields.iter().map(|field| field.name));
        let table = self.table(family.table, &names.join(" "))?;
        let (start, end) = (table.ints(start)?, table.ints(end)?);
        let owners = owner.map(|name| table.ints(name)).transpose()?;
        let columns = family.fields.iter().map(|&field| Stored::of(&table, field)).collect::<Result<Vec<_>>>()?;

        let mut events = Events::new(family);
        table.rows(|row| {
            let span = Some(Span::new(start.time(row)?, end.time(row)?)).filter(|span| span.start <= span.end)?;
            let owner = match (family.owner, owners) {
                (Owner::Thread, Some(ids)) => OwnerId::Thread(ids.optional(row, |id| self.thread(id))?),
                (Owner::Process, Some(ids)) => OwnerId::Process(ids.optional(row, |id| self.process(id))?),
                _ => OwnerId::Machine,
            };
            let mut values = [0; MOST_FIELDS];
            for (&field, column) in family.fields.iter().zip(&columns) {
                values[field.index] = match (column, field.kind) {
                    (Stored::Ints(ids), Kind::Stack | Kind::Thread | Kind::Process) => {
                        self.id(field.kind, *ids, row)?
                    }
                    _ => dictionary.value(field, column, row, &mut events.texts)?,
                };
            }
            events.push(span, owner, &values);
            Some(())
        })?;
        Ok(events)
    }
}
