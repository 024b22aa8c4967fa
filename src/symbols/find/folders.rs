//! Looking in folders as Windows does, ignoring case. Each is listed once, however many files are wanted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::Memo;
use crate::input::fence;
use crate::model::paths::file_name;

/// Paths by the last part of their name, in lower case; the shallowest first.
pub type Listing = HashMap<String, Vec<PathBuf>>;

#[derive(Default)]
pub struct Folders(Memo<(PathBuf, usize), Arc<Listing>>);

impl Folders {
    pub fn listing(&self, folder: &Path, depth: usize) -> Arc<Listing> {
        self.0.get(&(folder.to_owned(), depth), || Arc::new(list(folder, depth)))
    }

    pub fn forget(&self) {
        self.0.clear();
    }

    /// The files and folders called `name`, down to `depth` levels below `folder`.
    pub fn named(&self, folder: &Path, depth: usize, name: &str) -> Vec<PathBuf> {
        self.listing(folder, depth).get(&name.to_lowercase()).cloned().unwrap_or_default()
    }

    /// Everything at the top level of `folder`, in order.
    pub fn all_in(&self, folder: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.listing(folder, 1).values().flatten().cloned().collect();
        paths.sort();
        paths
    }

    /// Whatever is at `folder/a/b/…`.
    pub fn follow(&self, folder: &Path, names: &[&str]) -> Vec<PathBuf> {
        let step = |paths: Vec<PathBuf>, name: &&str| paths.iter().flat_map(|path| self.named(path, 1, name)).collect();
        names.iter().fold(vec![folder.to_owned()], step)
    }
}

fn list(folder: &Path, depth: usize) -> Listing {
    let mut listing = Listing::new();
    for entry in WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter().flatten() {
        if entry.path_is_symlink() && !fence::allows(entry.path()) {
            continue;
        }
        // A zip made on Windows may unpack elsewhere to files with the whole path, backslashes and all, as their name.
        let name = file_name(&entry.file_name().to_string_lossy()).to_lowercase();
        listing.entry(name).or_default().push(entry.into_path());
    }
    for paths in listing.values_mut().filter(|paths| paths.len() > 1) {
        paths.sort_by_cached_key(|path| (path.components().count(), path.clone()));
    }
    listing
}
