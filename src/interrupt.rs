//! Temporary files and folders that go away on an error and on Ctrl-C alike.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// Hidden, so that readers of a dataset pass it by.
pub const ASIDE_PREFIX: &str = ".etl-analyze-";
/// What a shell reports after Ctrl-C.
const INTERRUPTED: i32 = 130;

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
}

/// Ctrl-C waits for `step`, which must be brief and must not make or drop an [`Aside`].
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _held = unfinished();
    step()
}

/// Where output is written before it is renamed into place. Whatever is still there at the end is removed.
pub struct Aside(PathBuf);

impl Aside {
    /// Only for the command line, since it takes over the process's signals.
    pub fn create<T>(folder: &Path, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| {
            // This declines where a signal is ignored, as under nohup.
            let _ = ctrlc::try_set_handler(|| {
                let paths = unfinished();
                paths.iter().for_each(|path| remove(path));
                std::process::exit(INTERRUPTED);
            });
        });
        let path = folder.join(format!("{ASIDE_PREFIX}{:016x}", RandomState::new().hash_one(std::process::id())));
        let mut paths = unfinished();
        let created = create(&path)?;
        paths.push(path.clone());
        Ok((Self(path), created))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        let mut paths = unfinished();
        remove(&self.0);
        paths.retain(|path| *path != self.0);
    }
}
