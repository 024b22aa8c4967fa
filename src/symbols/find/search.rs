//! Looking for one file in every place.

mod fetch;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::MultiProgress;

use super::folders::Folders;
use super::places::{self, Place};
use super::{recorded, store};
use crate::input::archive::UNNAMED_FOLDER;
use crate::input::fence;
use crate::symbols::file::Refusal;
use crate::symbols::{Problem, SymbolPaths};

pub struct Wanted<'a> {
    pub name: &'a str,
    /// Its folder in a store.
    pub key: Option<String>,
    /// Its path on the machine that was traced or that built it.
    pub recorded: &'a str,
    /// The folder of the binary that refers to it.
    pub near: Option<&'a Path>,
    /// The extension of the module that it is for, such as `dll`.
    pub extension: &'a str,
    /// Whether the trace knows enough of it to tell it from every other file without its name.
    pub is_known_by_identity: bool,
}

/// Accepts a file, with what was learnt from it, or refuses it.
type Check<'a, T> = &'a dyn Fn(&Path) -> Result<T, Refusal>;

/// What went wrong on the way, to be told if the search ends with nothing.
#[derive(Clone, Default)]
pub struct Trail {
    pub notes: Vec<Note>,
}

#[derive(Clone)]
pub struct Note {
    pub(in crate::symbols) problem: Problem,
    pub deserves_warning: bool,
}

impl Trail {
    pub(super) fn problem(&mut self, problem: Problem) {
        self.notes.push(Note { problem, deserves_warning: true });
    }
}

/// What it means if a file is refused.
#[derive(Clone, Copy, PartialEq)]
enum Hope {
    /// The user would take it for the right one.
    Expected,
    /// This machine's Windows is seldom the traced one's.
    Possible,
    /// It has another name, or is filed under another key.
    Slight,
}

pub struct Search {
    places: Vec<Place>,
    /// Where cabinets from stores that we do not write to are unpacked.
    default_cache: PathBuf,
    /// The subfolders beside a trace that hold symbols.
    trace_stores: Vec<PathBuf>,
    folders: Folders,
    bars: Option<MultiProgress>,
    has_failed_download: AtomicBool,
}

impl Search {
    pub fn new(paths: &SymbolPaths) -> Result<Self, String> {
        let (places, folders) = (places::parse(paths)?, Folders::default());
        let mut trace_stores = Vec::new();
        for place in &places {
            match place {
                Place::File(path) | Place::Tree(path) => fence::admit(path),
                Place::Stores { stores, .. } => stores.iter().for_each(|store| fence::admit(store)),
                Place::Folder(_) | Place::BesideTrace(_) => {}
            }
            if let Place::BesideTrace(folder) = place {
                let holds_symbols = |name: &str| name == "symbols" || name.ends_with(".ngenpdb");
                let listing = folders.listing(folder, 1);
                let mut found: Vec<_> =
                    listing.iter().filter(|(name, _)| holds_symbols(name)).flat_map(|(_, paths)| paths).collect();
                found.sort();
                trace_stores.extend(found.into_iter().cloned());
            }
        }
        let bars = paths.show_progress.then(MultiProgress::new);
        Ok(Self {
            places,
            default_cache: places::default_cache(),
            trace_stores,
            folders,
            bars,
            has_failed_download: AtomicBool::new(false),
        })
    }

    pub fn has_server(&self) -> bool {
        self.places.iter().any(|place| matches!(place, Place::Stores { server: Some(_), .. }))
    }

    pub fn forget_failed_downloads(&self) -> bool {
        let had_failures = self.has_failed_download.swap(false, Ordering::Relaxed);
        if had_failures {
            // The listings are from before the downloads that did succeed.
            self.folders.forget();
            for place in &self.places {
                if let Place::Stores { server: Some(server), .. } = place {
                    server.give_another_chance();
                }
            }
        }
        had_failures
    }

    /// Where a search looks, to follow "looked for x".
    pub fn description(&self) -> String {
        let mut names = Vec::from_iter(cfg!(windows).then_some("the recorded path"));
        for place in &self.places {
            let name = match place {
                Place::File(_) | Place::Tree(_) => "--symbols",
                Place::Folder(_) => "_NT_SYMBOL_PATH",
                Place::BesideTrace(_) => "the trace's folder",
                Place::Stores { server: Some(_), .. } => "a symbol server",
                Place::Stores { .. } => "a symbol store",
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
        if names.is_empty() {
            "nowhere, as no --symbols was given".to_owned()
        } else {
            format!("in {}", names.join(", "))
        }
    }

    pub fn first_local<T>(&self, wanted: &Wanted, check: Check<T>, trail: &mut Trail) -> Option<(PathBuf, T)> {
        self.candidates(wanted).into_iter().find_map(|(path, hope)| examine(path, hope, check, trail))
    }

    pub fn all_local<T>(&self, wanted: &Wanted, check: Check<T>, trail: &mut Trail) -> Vec<(PathBuf, T)> {
        self.candidates(wanted).into_iter().filter_map(|(path, hope)| examine(path, hope, check, trail)).collect()
    }

    fn candidates(&self, wanted: &Wanted) -> Vec<(PathBuf, Hope)> {
        let name = wanted.name;
        if !recorded::is_plain_name(name) {
            return Vec::new();
        }
        let mut found: Vec<(PathBuf, Hope)> = Vec::new();
        let mut add = |paths: Vec<PathBuf>, hope| {
            for path in paths {
                if fence::allows(&path) && path.is_file() && found.iter().all(|(known, _)| *known != path) {
                    found.push((path, hope));
                }
            }
        };
        let in_store = |store: &Path, file: &str| match &wanted.key {
            Some(key) => store::look_up(&self.folders, store, name, key, file),
            None => Vec::new(),
        };
        let pointed_to =
            |store: &Path| in_store(store, "file.ptr").iter().filter_map(|path| store::pointer_target(path)).collect();
        // Files under other keys are tried last, since a trace may lack the key.
        let below = |folder: &Path, depth| -> (Vec<PathBuf>, Vec<PathBuf>) {
            let depth = if store::is_marked_as_store(&self.folders, folder) { 1 } else { depth };
            self.folders.named(folder, depth, name).into_iter().partition(|path| !is_filed_under_a_key(path))
        };

        if let Some(folder) = wanted.near.map(places::current_if_empty) {
            add(self.folders.follow(&folder, &[name]), Hope::Expected);
            add(self.folders.follow(&folder, &[".debug", name]), Hope::Expected);
        }
        for place in &self.places {
            let (folder, depth) = match place {
                Place::File(path) => {
                    let has_name =
                        path.file_name().is_some_and(|own| own.to_string_lossy().to_lowercase() == name.to_lowercase());
                    // A renamed PDB still proves itself; a binary's size alone would not.
                    if has_name || is_pdb(path) && is_pdb(name.as_ref()) {
                        add(vec![path.clone()], if has_name { Hope::Expected } else { Hope::Slight });
                    }
                    continue;
                }
                Place::Stores { stores, .. } => {
                    for store in stores {
                        add(in_store(store, name), Hope::Expected);
                        add(pointed_to(store), Hope::Expected);
                    }
                    continue;
                }
                Place::BesideTrace(folder) if folder.ends_with(UNNAMED_FOLDER) => {
                    if wanted.is_known_by_identity {
                        add(self.folders.all_in(folder), Hope::Slight);
                    }
                    continue;
                }
                Place::Folder(folder) => {
                    add(self.folders.follow(folder, &["symbols", wanted.extension, name]), Hope::Expected);
                    add(self.folders.follow(folder, &[wanted.extension, name]), Hope::Expected);
                    (folder, 1)
                }
                Place::Tree(folder) => (folder, usize::MAX),
                Place::BesideTrace(folder) => (folder, 1),
            };
            let (loose, filed) = below(folder, depth);
            add(in_store(folder, name), Hope::Expected);
            add(loose, Hope::Expected);
            add(filed, Hope::Slight);
            if !matches!(place, Place::BesideTrace(_)) {
                add(pointed_to(folder), Hope::Expected);
            }
        }
        for folder in &self.trace_stores {
            const STORE_DEPTH: usize = 3; // name/key/name
            let (loose, filed) = below(folder, STORE_DEPTH);
            add(in_store(folder, name), Hope::Expected);
            add(loose, Hope::Expected);
            add(filed, Hope::Slight);
        }
        let is_windows_own =
            wanted.recorded.to_lowercase().contains(r"\windows\") || wanted.recorded.starts_with(r"\SystemRoot\");
        add(
            Vec::from_iter(recorded::local_path(wanted.recorded)),
            if is_windows_own { Hope::Possible } else { Hope::Expected },
        );
        found
    }
}

fn examine<T>(path: PathBuf, hope: Hope, check: Check<T>, trail: &mut Trail) -> Option<(PathBuf, T)> {
    match check(&path) {
        Ok(learnt) => return Some((path, learnt)),
        Err(_) if hope == Hope::Slight => {}
        Err(refusal) => {
            let problem = Problem::of_file(&path, |file| format!("{file}: {refusal}"));
            trail.notes.push(Note { problem, deserves_warning: hope == Hope::Expected });
        }
    }
    None
}

fn is_pdb(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdb"))
}

/// `name/key/name`.
fn is_filed_under_a_key(path: &Path) -> bool {
    let outer = path.parent().and_then(Path::parent).and_then(Path::file_name);
    outer.zip(path.file_name()).is_some_and(|(outer, name)| outer.eq_ignore_ascii_case(name))
}
