//! An export that is not yet in its place.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use crate::interrupt::{Aside, uninterrupted};
use crate::output::destination::create_like;
use crate::tables::load::{MANIFEST, checksum_text};

/// Until an export is whole, no reader's `*.parquet` may match its files.
const UNFINISHED: &str = ".part";

pub(super) struct Staged {
    aside: Aside,
    /// The folder whose files it may replace.
    target: PathBuf,
    /// In the order in which they are moved.
    pub files: Vec<String>,
    /// What follows each file's name for now.
    suffix: &'static str,
}

/// Hashes what passes through it.
struct Hashed {
    file: File,
    hash: Xxh3,
}

impl Write for Hashed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.hash.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Staged {
    /// Makes a hidden folder within `parent`.
    pub fn new(parent: &Path, target: &Path, files: Vec<String>) -> io::Result<Self> {
        let (aside, ()) = Aside::create(parent, |path| std::fs::create_dir(path))?;
        Ok(Self { aside, target: target.to_owned(), files, suffix: UNFINISHED })
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.aside.path().join(format!("{name}{}", self.suffix))
    }

    /// Gives the file's checksum.
    pub fn write(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
        // A table that an earlier export lacked is as private as that one's manifest.
        let earlier =
            Some(self.target.join(name)).filter(|it| it.exists()).unwrap_or_else(|| self.target.join(MANIFEST));
        let file = uninterrupted(|| create_like(&self.path_of(name), &earlier))?;
        let mut out = BufWriter::with_capacity(1 << 16, Hashed { file, hash: Xxh3::new() });
        write(&mut out)?;
        out.flush()?;
        Ok(checksum_text(out.get_ref().hash.digest()))
    }

    /// Gives each file its name in `folder`, which may be where it is.
    pub fn move_files_to(&self, folder: &Path) -> io::Result<()> {
        self.files.iter().try_for_each(|name| std::fs::rename(self.path_of(name), folder.join(name)))
    }

    /// Fails if `target` holds anything.
    pub fn rename_to(&mut self, target: &Path) -> io::Result<()> {
        uninterrupted(|| {
            self.move_files_to(self.aside.path())?;
            self.suffix = "";
            std::fs::rename(self.aside.path(), target)
        })
    }
}
