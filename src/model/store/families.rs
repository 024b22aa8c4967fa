//! Fills the store of events from decoded rows: Windows' ids become ours, file keys paths, and addresses drivers.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::event_store::{OwnerId, stored_id};
use super::file_calls::file_calls;
use super::file_names::FileNames;
use crate::decode::{FamilyRows, FileNameRow, FileRow, Interned, Needs, NtPath, Rows};
use crate::events::Source;
use crate::events::schema::{Family, Kind, MOST_FIELDS, Owner, Timing};
use crate::model::paths::Volumes;
use crate::model::processes::census::Census;
use crate::model::{EventStore, Events, ImageId, Modules, PathId, Span};

/// The decoded rows that go into the store.
pub struct StoreRows {
    families: [Vec<FamilyRows>; Source::ALL.len()],
    file_names: Vec<FileNameRow>,
    files: Vec<Vec<FileRow>>,
    paths: Interned<NtPath>,
}

pub struct StoreBuilder<'a> {
    pub census: &'a Census,
    pub texts: &'a Interned<String>,
    pub volumes: &'a Volumes,
    pub modules: &'a Modules,
    pub needs: Needs,
}

impl StoreRows {
    pub fn take(rows: &mut Rows, paths: Interned<NtPath>) -> Self {
        use std::mem::take;
        Self {
            families: take(&mut rows.families),
            file_names: take(&mut rows.file_names),
            files: take(&mut rows.files),
            paths,
        }
    }
}

impl StoreBuilder<'_> {
    pub fn build(&self, mut rows: StoreRows) -> EventStore {
        let mut names = FileNames::new(rows.file_names, rows.paths, self.volumes);
        for (source, family) in self.wanted().filter(|(_, family)| family.parse.is_some()) {
            let blocks = std::mem::take(&mut rows.families[source as usize]);
            let driver =
                |address, time| self.modules.kernel.find(address, time).map(|(image, _)| ImageId::index(image));
            let events = match family.has_drivers() {
                true => self.events(family, blocks, driver),
                false => self.events(family, blocks, |key, time| names.of_key(key, time).map(PathId::index)),
            };
            names.store.insert(source, events);
        }
        if let Some((source, family)) = self.wanted().find(|(source, _)| *source == Source::Files) {
            let calls = file_calls(family, rows.files, self.census, &mut names);
            names.store.insert(source, calls);
        }
        names.store
    }

    fn wanted(&self) -> impl Iterator<Item = (Source, &'static Family)> {
        Source::families().filter(|&(source, _)| self.needs.has_source(source))
    }

    /// `resolve` gives the index of the path or driver that a parsed value meant at some time.
    fn events(
        &self,
        family: &'static Family,
        blocks: Vec<FamilyRows>,
        mut resolve: impl FnMut(u64, i64) -> Option<usize>,
    ) -> Events {
        let mut events = Events::new(family);
        let mut text_places: FxHashMap<u64, u64> = FxHashMap::default();
        let mut add = |block: &FamilyRows, row: usize| {
            let span = Span::new(block.starts[row], block.ends[row]);
            let mut values = [0; MOST_FIELDS];
            for (field, parsed) in family.fields.iter().zip(&block.fields) {
                let parsed = parsed.get(row);
                values[field.index] = match field.kind {
                    Kind::Path { .. } | Kind::Driver => stored_id(resolve(parsed, span.end)),
                    Kind::Text => *text_places
                        .entry(parsed)
                        .or_insert_with(|| events.add_text(self.texts.at_slot(parsed as usize).clone())),
                    _ => parsed,
                };
            }
            let owner = self.owner(family.owner, block.owners.get(row).copied().flatten(), span);
            events.push(span, owner, &values);
        };
        if family.timing == Timing::Span {
            for block in blocks {
                for row in 0..block.ends.len() {
                    add(&block, row);
                }
            }
        } else {
            let mut order: Vec<(&FamilyRows, usize)> =
                blocks.iter().flat_map(|block| (0..block.ends.len()).map(move |row| (block, row))).collect();
            order.par_sort_by_key(|(block, row)| block.ends[*row]);
            for (block, row) in order {
                add(block, row);
            }
        }
        events
    }

    fn owner(&self, owner: Owner, windows_id: Option<u32>, span: Span) -> OwnerId {
        let Census { tids, pids, .. } = self.census;
        match owner {
            Owner::Thread => {
                OwnerId::Thread(windows_id.and_then(|tid| tids.at(tid, span.start).or_else(|| tids.at(tid, span.end))))
            }
            Owner::Process => OwnerId::Process(windows_id.and_then(|pid| pids.at(pid, span.end))),
            Owner::Machine => OwnerId::Machine,
        }
    }
}
