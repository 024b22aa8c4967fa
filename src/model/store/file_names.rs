//! The paths of files, which most events name only by a key.

use std::mem::take;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::decode::{FileNameRow, Interned, Key, NtPath, fingerprint};
use crate::model::paths::Volumes;
use crate::model::{EventStore, PathId};

/// One way in which the trace writes a file's path.
struct Spelling {
    /// As the user knows it. The store takes it when it is first used.
    path: String,
    /// The slot of the spelling that keeps the `id` for all that differ only in case or prefix.
    keeper: u32,
    id: Option<PathId>,
}

pub struct FileNames {
    /// Each file key's namings, in time order.
    namings: FxHashMap<u64, Vec<FileNameRow>>,
    /// By the slot of each path's key.
    spellings: Vec<Spelling>,
    /// Gains each path when it is first used.
    pub store: EventStore,
}

fn spellings(paths: Interned<NtPath>, volumes: &Volumes) -> Vec<Spelling> {
    let spelling = |NtPath(path)| Spelling { path: volumes.dos_path(path), keeper: 0, id: None };
    let mut spellings: Vec<Spelling> = paths.into_slots().into_par_iter().map(spelling).collect();
    // Compared by hash, as there may be millions of long ones.
    let hashed = |(slot, it): (usize, &Spelling)| (fingerprint(it.path.to_lowercase().as_bytes(), 0), slot as u32);
    let mut hashes: Vec<(u128, u32)> = spellings.par_iter().enumerate().map(hashed).collect();
    hashes.par_sort_unstable();
    for same in hashes.chunk_by(|(hash, _), (next, _)| hash == next) {
        for &(_, slot) in same {
            spellings[slot as usize].keeper = same[0].1;
        }
    }
    spellings
}

impl FileNames {
    pub fn new(rows: Vec<FileNameRow>, paths: Interned<NtPath>, volumes: &Volumes) -> Self {
        let mut namings: FxHashMap<u64, Vec<FileNameRow>> = FxHashMap::default();
        for row in rows {
            namings.entry(row.key).or_default().push(row);
        }
        Self { namings, spellings: spellings(paths, volumes), store: EventStore::default() }
    }

    pub fn of_path(&mut self, path: Key<NtPath>) -> PathId {
        let keeper = self.spellings[path.slot()].keeper as usize;
        let id = self.spellings[keeper].id;
        let id = id.unwrap_or_else(|| self.store.add_path(take(&mut self.spellings[path.slot()].path)));
        *self.spellings[keeper].id.insert(id)
    }

    /// A key's name holds forwards from its creation, and backwards from its deletion or a rundown.
    pub fn of_key(&mut self, key: u64, time: i64) -> Option<PathId> {
        let namings = self.namings.get(&key)?;
        let (before, after) = namings.split_at(namings.partition_point(|naming| naming.time <= time));
        let created = before.last().filter(|naming| naming.holds_from_now);
        let named_later = after.first().filter(|naming| !naming.holds_from_now);
        let listed_earlier = before.last().filter(|naming| naming.may_hold_on);
        let path = created.or(named_later).or(listed_earlier)?.path;
        Some(self.of_path(path))
    }
}
