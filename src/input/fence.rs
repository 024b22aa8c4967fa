//! The places outside which this process reads nothing. Only the server for coding agents puts the fence up.
//!
//! The server checks each path that a call names. Code that finds files by itself, such as symbols, asks [`allows`].

use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::{Mutex, MutexGuard, PoisonError};

static FENCE: Mutex<Option<Places>> = Mutex::new(None);

/// Files and folders, each as it was given and with its links resolved.
#[derive(Clone, Default)]
pub struct Places(Vec<PathBuf>);

impl Places {
    pub fn add(&mut self, place: &Path) {
        for form in [std::path::absolute(place).ok(), resolved(place)].into_iter().flatten() {
            if !self.0.contains(&form) {
                self.0.push(form);
            }
        }
    }

    /// Where `path` really leads, if that is in one of them. It need not exist.
    pub fn find(&self, path: &Path) -> Option<PathBuf> {
        let is_inside = |path: &PathBuf| self.0.iter().any(|place| path.starts_with(place));
        // Even to look at a path on a share would send it the user's credentials.
        let path = std::path::absolute(path).ok().filter(|path| is_on_a_disk(path) || is_inside(path))?;
        resolved(&path).filter(is_inside)
    }
}

fn is_on_a_disk(path: &Path) -> bool {
    match path.components().next() {
        Some(Component::Prefix(prefix)) => matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)),
        _ => true,
    }
}

/// Follows every link and `..` in the part that exists. The rest must be plain names.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let (existing, mut real) = path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)))?;
    for part in path.strip_prefix(existing).ok()?.components() {
        let Component::Normal(name) = part else { return None };
        real.push(name);
    }
    // A link that could not be followed may lead anywhere.
    (!real.ancestors().any(Path::is_symlink)).then_some(real)
}

fn fence() -> MutexGuard<'static, Option<Places>> {
    FENCE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn put_up(places: Places) {
    *fence() = Some(places);
}

pub fn is_up() -> bool {
    fence().is_some()
}

/// For a place that the user named at the start, or that this process filled itself.
pub fn admit(place: &Path) {
    if let Some(places) = fence().as_mut() {
        places.add(place);
    }
}

pub fn allows(path: &Path) -> bool {
    fence().as_ref().is_none_or(|places| places.find(path).is_some())
}
