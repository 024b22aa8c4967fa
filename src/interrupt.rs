//! Temporary files and folders that go away on an error and on Ctrl-C alike, or after a kill, with the next run.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

/// Hidden, so that readers of a dataset pass it by.
pub const ASIDE_PREFIX: &str = ".etl-analyze-";
const NAME_DIGITS: usize = 16;
/// The extension of the file beside an [`Aside`] that its process keeps locked for as long as it lives.
const CLAIM: &str = "claim";
/// What a shell reports after Ctrl-C.
const INTERRUPTED: i32 = 130;

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

static OWNS_SIGNALS: AtomicBool = AtomicBool::new(false);

/// For the command line alone: a library leaves the signals to its program.
pub fn clean_up_on_signals() {
    OWNS_SIGNALS.store(true, Relaxed);
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The claim goes last, so that whatever stays can still be known as abandoned.
fn remove(aside: &Path) {
    let _ = std::fs::remove_file(aside).or_else(|_| std::fs::remove_dir_all(aside));
    let _ = std::fs::remove_file(aside.with_extension(CLAIM));
}

/// Removes all unfinished output, and ends the process.
pub fn abandon_and_exit(status: i32) -> ! {
    let paths = unfinished();
    for path in paths.iter() {
        remove(path);
    }
    std::process::exit(status)
}

/// Ctrl-C waits for `step`, which must be brief and must not make or drop an [`Aside`].
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _held = unfinished();
    step()
}

fn is_aside_or_claim(path: &Path) -> bool {
    let digits = path.file_stem().and_then(|stem| stem.to_str()?.strip_prefix(ASIDE_PREFIX));
    digits.is_some_and(|digits| digits.len() == NAME_DIGITS && digits.chars().all(|c| c.is_ascii_hexdigit()))
        && path.extension().is_none_or(|extension| extension == CLAIM)
}

/// Removes what killed runs have left in `folder`. Failing to is no reason to stop this one.
pub fn remove_abandoned(folder: &Path) {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for aside in paths.filter(|path| is_aside_or_claim(path)).map(|path| path.with_extension("")) {
        if let Ok(claim) = File::options().write(true).open(aside.with_extension(CLAIM))
            && claim.try_lock().is_ok()
        {
            remove(&aside);
        }
    }
}

/// Where output is written before it is renamed into place. Whatever is still there at the end is removed.
pub struct Aside {
    path: PathBuf,
    _claim: File,
}

impl Aside {
    pub fn create<T>(folder: &Path, create: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        static HANDLER: Once = Once::new();
        if OWNS_SIGNALS.load(Relaxed) {
            // This declines where a signal is ignored, as under nohup.
            HANDLER.call_once(|| drop(ctrlc::try_set_handler(|| abandon_and_exit(INTERRUPTED))));
        }
        remove_abandoned(folder);
        let number = RandomState::new().hash_one(std::process::id());
        let path = folder.join(format!("{ASIDE_PREFIX}{number:0NAME_DIGITS$x}"));
        let claim = {
            let mut paths = unfinished();
            let claim = File::create_new(path.with_extension(CLAIM))?;
            paths.push(path.clone());
            claim
        };
        // On a file system without locks, other runs cannot take the claim either.
        let _ = claim.lock();
        let aside = Self { path, _claim: claim };
        let created = uninterrupted(|| create(&aside.path))?;
        Ok((aside, created))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        let mut paths = unfinished();
        remove(&self.path);
        paths.retain(|path| *path != self.path);
    }
}
