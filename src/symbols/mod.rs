//! Names for addresses: finding each image's symbol file, checking its identity, and reading it.

mod binary_id;
mod cache;
mod demangle;
mod file;
mod find;
mod pe;
mod read;
mod stored;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::model::Image;
use crate::model::paths::file_name;
pub use binary_id::{BinaryId, identify};
use cache::Cache;
use find::Finder;
pub use find::StoreFile;
pub use stored::StoredImage;

/// Where to look for symbols.
#[derive(Clone, Debug, Default)]
pub struct SymbolPaths {
    /// Each `--symbols` value as typed: a folder, a file, a store or `srv*…`.
    pub given: Vec<String>,
    /// The value of `_NT_SYMBOL_PATH`.
    pub environment: Option<String>,
    /// Folders that came with the traces: their own, and what was unpacked from an archive.
    pub beside_trace: Vec<PathBuf>,
    /// Temporary folders, each with the archive that messages name in its place, so that they read the same each run.
    pub unpacked: Vec<(PathBuf, PathBuf)>,
    /// Whether downloads may draw a progress bar on a terminal.
    pub show_progress: bool,
}

/// One function at an address: the real one, or one inlined into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Demangled, or `sub_1a2b0` where only the function's bounds are known.
    pub function: Arc<str>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// Whether the name is one that we made up from the function's start.
    pub is_bounds_only: bool,
}

impl Symbol {
    pub fn named(function: impl Into<Arc<str>>) -> Self {
        Self { function: function.into(), file: None, line: None, is_bounds_only: false }
    }
}

/// What was found for one image.
#[derive(Clone, Debug, Default)]
pub struct ImageSymbols {
    /// For each address asked for, its functions from the innermost inlined one out. Empty where unknown.
    pub symbols: Vec<Vec<Symbol>>,
    pub report: SymbolReport,
}

/// What the search for one image's symbols came to.
#[derive(Clone, Debug, Default)]
pub struct SymbolReport {
    /// The source used, or what was looked for, where, and why it was refused. It goes into tables, which are passed on,
    /// so it names none of the user's folders or servers.
    pub status: String,
    /// Whether any source gave names or function bounds.
    pub found: bool,
    /// Whether the main source gives nothing better than exports and function bounds.
    pub is_from_binary_alone: bool,
    /// Files or servers that should have served and did not: a mismatch, a corrupt file, a failed download.
    pub problems: Vec<String>,
    /// The same without the user's folders and servers.
    pub shareable_problems: Vec<String>,
}

/// Something that went wrong, in words for the user and in words that may be passed on.
#[derive(Clone, PartialEq)]
struct Problem {
    full: String,
    shareable: String,
}

impl Problem {
    /// `words` is given the file's path, or its name alone.
    fn of_file(path: &Path, words: impl Fn(&str) -> String) -> Self {
        Self { full: words(&path.to_string_lossy()), shareable: words(&name_of(path)) }
    }
}

/// A zip made on Windows may unpack to files with backslashes in their names.
fn name_of(path: &Path) -> String {
    file_name(&path.to_string_lossy()).to_owned()
}

/// Resolves addresses in any number of images, from any number of threads.
pub struct Symbolizer {
    /// `None` for an export, which has only what is stored.
    finder: Option<Finder>,
    cache: Cache,
    stored: FxHashMap<Image, StoredImage>,
    unpacked: Vec<(PathBuf, PathBuf)>,
}

impl Symbolizer {
    /// Fails, with a message for the user, if a given path cannot be used.
    pub fn new(paths: SymbolPaths) -> Result<Self, String> {
        let finder = Some(Finder::new(&paths)?);
        Ok(Self { finder, cache: Cache::default(), stored: FxHashMap::default(), unpacked: paths.unpacked })
    }

    pub fn stored(stored: FxHashMap<Image, StoredImage>) -> Self {
        Self { finder: None, cache: Cache::default(), stored, unpacked: Vec::new() }
    }

    pub fn searches(&self) -> bool {
        self.finder.is_some()
    }

    /// Makes the next search ask the servers again, if a download has failed. Says whether one has.
    pub fn forget_failed_downloads(&self) -> bool {
        self.finder.as_ref().is_some_and(Finder::forget_failed_downloads)
    }

    /// One answer per request. `rvas` are sorted and distinct; return addresses are already one lower.
    pub fn resolve(&self, requests: &[(&Image, &[u32])]) -> Vec<ImageSymbols> {
        let Some(finder) = &self.finder else {
            let stored = |(image, rvas): &(&Image, &[u32])| self.stored.get(*image).map(|it| it.resolve(rvas));
            return requests.iter().map(|request| stored(request).unwrap_or_default()).collect();
        };
        finder.download_ahead(&requests.iter().map(|(image, _)| *image).collect::<Vec<_>>());
        let resolve = |(image, rvas): &(&Image, &[u32])| self.cache.resolve(image, finder.files(image), rvas);
        requests.par_iter().with_max_len(1).map(resolve).map(|found| self.naming_archives(found)).collect()
    }

    fn naming_archives(&self, mut found: ImageSymbols) -> ImageSymbols {
        for (folder, archive) in &self.unpacked {
            for text in &mut found.report.problems {
                *text = text.replace(&*folder.to_string_lossy(), &archive.to_string_lossy());
            }
        }
        found
    }

    /// The binary, debug file and PDB that match `image`, as far as they were found.
    pub fn files_for(&self, image: &Image) -> Vec<StoreFile> {
        self.finder.iter().flat_map(|finder| finder.files(image).as_in_a_store(image)).collect()
    }
}
