//! Finding the binary, debug file and PDB that belong to an image.

mod filing;
mod folders;
mod identity;
mod places;
mod recorded;
mod search;
mod server;
mod store;

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::file::{corrupt, map};
use super::pe::Machine;
use super::read::pdb;
use super::{Problem, SymbolPaths};
use crate::model::paths::{file_name, is_in_windows_folder};
use crate::model::{Image, PdbId};
pub use filing::StoreFile;
use identity::Binary;
pub use identity::check_binary;
use search::{Search, Trail, Wanted};

/// The files whose identity matches an image's.
#[derive(Clone, Default, PartialEq)]
pub struct Files {
    pub binary: Option<PathBuf>,
    /// What the binary's `.gnu_debuglink` names.
    pub debug: Option<PathBuf>,
    pub pdb: Option<PathBuf>,
    /// What was looked for in vain and where, what was refused, and any doubt about what was accepted.
    pub notes: Vec<String>,
    /// The refusals that deserve a warning.
    pub(super) problems: Vec<Problem>,
    /// Why the names from these files may be wrong. They deserve a warning once the files have given one.
    pub(super) doubts: Vec<Problem>,
}

impl Files {
    fn doubt(&mut self, path: &Path, words: &str, deserves_warning: bool) {
        let doubt = Problem::of_file(path, |file| format!("{file} {words}"));
        self.notes.push(doubt.shareable.clone());
        self.doubts.extend(deserves_warning.then_some(doubt));
    }
}

/// A PDB's identity, and its binary's extension and folder.
type PdbSearch = (PdbId, String, Option<PathBuf>);
type FoundPdb = (PathBuf, pdb::Header);

pub struct Finder {
    search: Search,
    files: Memo<Image, Arc<Files>>,
    /// Images at several paths can share a PDB, which is downloaded once.
    pdbs: Memo<PdbSearch, (Option<FoundPdb>, Trail)>,
}

impl Finder {
    pub fn new(paths: &SymbolPaths) -> Result<Self, String> {
        Ok(Self { search: Search::new(paths)?, files: Memo::default(), pdbs: Memo::default() })
    }

    pub fn files(&self, image: &Image) -> Arc<Files> {
        self.files.get(image, || Arc::new(self.find(image)))
    }

    pub fn forget_failed_downloads(&self) -> bool {
        let had_failures = self.search.forget_failed_downloads();
        if had_failures {
            self.files.clear();
            self.pdbs.clear();
        }
        had_failures
    }

    /// Downloads wait on the network, not on a core, so they get threads of their own.
    pub fn download_ahead(&self, images: &[&Image]) {
        const DOWNLOADS_AT_ONCE: usize = 8;
        if !self.search.has_server() {
            return;
        }
        let next = AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for _ in 0..DOWNLOADS_AT_ONCE.min(images.len()) {
                scope.spawn(|| {
                    while let Some(image) = images.get(next.fetch_add(1, Ordering::Relaxed)) {
                        self.files(image);
                    }
                });
            }
        });
    }

    fn find(&self, image: &Image) -> Files {
        let mut files = Files::default();
        let extension = image.name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let wanted = Wanted {
            name: &image.name,
            key: store::binary_key(image),
            recorded: &image.path,
            near: None,
            extension,
            is_known_by_identity: image.pdb.is_some() || image.checksum.is_some(),
        };
        let check = |path: &Path| match identity::check_binary(path, image)? {
            binary if binary.is_cut_short => Err(corrupt("cut short")),
            binary => Ok(binary),
        };
        let (mut binary_trail, mut pdb_trail) = (Trail::default(), Trail::default());
        let mut binary =
            best_binary(self.search.all_local(&wanted, &check, &mut binary_trail), image, &mut binary_trail);

        let pdb_id = |binary: &Option<(PathBuf, Binary)>| {
            let id = image.pdb.clone().or_else(|| binary.as_ref().and_then(|(_, binary)| binary.pdb.clone()));
            id.filter(|id| !id.path.is_empty())
        };
        let mut find_pdb = |id: &PdbId, binary: &Option<(PathBuf, Binary)>| {
            let found;
            (found, pdb_trail) = self.find_pdb(id, extension, binary.as_ref().and_then(|(path, _)| path.parent()));
            found
        };
        let known_id = pdb_id(&binary);
        let mut pdb = known_id.as_ref().and_then(|id| find_pdb(id, &binary));
        // A public symbol has no length: only the binary's unwind table says which code is its function's.
        let needs_bounds = pdb.as_ref().is_some_and(|(_, header)| header.is_stripped);
        if binary.is_none() && (pdb.is_none() || needs_bounds) {
            binary = self.search.fetch(&wanted, &check, &mut binary_trail);
            if known_id.is_none() {
                pdb = pdb_id(&binary).and_then(|id| find_pdb(&id, &binary));
            }
        }
        // Windows' own PDBs have a public symbol for nearly every function.
        let has_bounds =
            binary.as_ref().is_some_and(|(_, binary)| matches!(binary.machine, Machine::X64 | Machine::Arm64));
        if let Some((path, _)) = pdb.as_ref().filter(|_| needs_bounds && !has_bounds) {
            let doubt = "has public symbols only and no unwind table bounds them, so a private function may take the \
                         name before it";
            files.doubt(path, doubt, !is_in_windows_folder(&image.path));
        }
        files.pdb = pdb.map(|(path, _)| path);

        let mut missing = Vec::new();
        if let Some((path, binary)) = &binary {
            if !identity::is_sure(image) {
                let doubt = "is matched by name and size alone, and may be another build";
                files.doubt(path, doubt, true);
            }
            if binary.machine == Machine::Other && files.pdb.is_none() {
                files
                    .notes
                    .push("its code is ARM64EC or for another CPU, which only debug information can name".into());
            }
            if let Some((name, crc)) = binary.debug_link.as_ref().filter(|_| !binary.has_debug_info) {
                let wanted = Wanted {
                    name,
                    key: None,
                    recorded: "",
                    near: path.parent(),
                    extension,
                    is_known_by_identity: true,
                };
                let mut trail = Trail::default();
                let found =
                    self.search.first_local(&wanted, &|path| identity::check_debug_file(path, *crc), &mut trail);
                files.debug = found.map(|(path, ())| path);
                missing.extend(files.debug.is_none().then(|| (name.clone(), trail)));
            }
        }
        if let Some(id) = pdb_id(&binary).filter(|_| files.pdb.is_none()) {
            missing.push((format!("{} ({})", file_name(&id.path), store::pdb_key(&id)), pdb_trail));
        }
        if binary.is_none() && files.pdb.is_none() {
            missing.push((image.name.clone(), binary_trail));
        }
        files.binary = binary.map(|(path, _)| path);
        self.explain(missing, &mut files);
        files
    }

    fn find_pdb(&self, id: &PdbId, extension: &str, near: Option<&Path>) -> (Option<FoundPdb>, Trail) {
        self.pdbs.get(&(id.clone(), extension.to_lowercase(), near.map(Path::to_owned)), || {
            let wanted = Wanted {
                name: file_name(&id.path),
                key: Some(store::pdb_key(id)),
                recorded: &id.path,
                near,
                extension,
                is_known_by_identity: true,
            };
            let check = |path: &Path| identity::check_pdb(path, id);
            let mut trail = Trail::default();
            let found = self.search.first_local(&wanted, &check, &mut trail);
            // What enters a cache stays there, so it is looked at more closely.
            let check_closely = |path: &Path| {
                let header = check(path)?;
                pdb::check_tables(&map(path)?).map(|()| header)
            };
            (found.or_else(|| self.search.fetch(&wanted, &check_closely, &mut trail)), trail)
        })
    }

    fn explain(&self, missing: Vec<(String, Trail)>, files: &mut Files) {
        if !missing.is_empty() {
            let names: Vec<&str> = missing.iter().map(|(name, _)| name.as_str()).collect();
            files.notes.push(format!("looked for {} {}", names.join(" and "), self.search.description()));
        }
        for (_, trail) in missing {
            for note in trail.notes {
                if !files.notes.contains(&note.problem.shareable) {
                    files.notes.push(note.problem.shareable.clone());
                }
                if note.deserves_warning && !files.problems.contains(&note.problem) {
                    files.problems.push(note.problem);
                }
            }
        }
    }
}

/// Of the copies that match, the first with the most to tell.
fn best_binary(mut copies: Vec<(PathBuf, Binary)>, image: &Image, trail: &mut Trail) -> Option<(PathBuf, Binary)> {
    if let Some(((first, _), others)) = copies.split_first().filter(|_| !identity::is_sure(image))
        && let Some((other, _)) = others.iter().find(|(other, _)| !identity::have_same_code(first, other))
    {
        let (first, other) = (first.display(), other.display());
        let words = |copies: String| format!("{copies} differ, and the trace cannot tell which ran: name only one");
        let shareable = words(format!("two copies of {}", image.name));
        trail.problem(Problem { full: words(format!("{first} and {other}")), shareable });
        return None;
    }
    copies.sort_by_key(|(_, binary)| !binary.has_debug_info);
    copies.into_iter().next()
}

/// Works out each key's value once; other threads that want it meanwhile wait.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    fn get(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_default().clone();
        cell.get_or_init(compute).clone()
    }

    fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
