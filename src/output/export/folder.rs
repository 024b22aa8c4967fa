//! A folder that holds one export and nothing else.

use std::path::{Path, PathBuf};

use super::Export;
use crate::error::{Error, Result};
use crate::interrupt::{ASIDE_PREFIX, remove_abandoned, uninterrupted};
use crate::output::destination::{check_writable, folder_of};
use crate::tables::load::{DATASET_MANIFEST, MANIFEST, Manifest, Turn, read_versioned};

/// What file managers leave in any folder that was looked at.
const LITTER: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];

/// The names in a folder, in order, without litter and what other runs have put aside.
pub(super) fn contents(folder: &Path) -> Result<Vec<String>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let entries = entries.map_err(|cause| Error::file(folder, cause))?;
    let mut names: Vec<String> = entries.iter().map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.retain(|name| !name.starts_with(ASIDE_PREFIX) && !LITTER.contains(&name.as_str()));
    names.sort();
    Ok(names)
}

pub struct ExportFolder(pub(super) PathBuf);

impl ExportFolder {
    /// Fails at once, before any work is done for nothing.
    pub fn new(path: &Path, input: &Path) -> Result<Self> {
        if path.as_os_str().is_empty() {
            return Err(Error::usage("export needs a folder's name after it"));
        }
        if path.canonicalize().is_ok_and(|path| input.canonicalize().is_ok_and(|input| input == path)) {
            return Err(Error::usage(format!("{} is the input, and will not be overwritten", path.display())));
        }
        let folder = Self(path.to_owned());
        // A listing made while another run replaces the files may not fit the manifest.
        if folder.earlier_files().is_err() {
            let _turn = Turn::take(path);
            folder.earlier_files()?;
        }
        check_writable(path)?;
        Ok(folder)
    }

    /// Those of the export that the folder holds, if it holds nothing else.
    fn earlier_files(&self) -> Result<Vec<String>> {
        let path = &self.0;
        if !path.is_dir() {
            return if path.exists() { Err(Error::file(path, "it is a file; name a folder")) } else { Ok(Vec::new()) };
        }
        let (names, mut known) = (contents(path)?, Vec::new());
        if names.iter().any(|name| name == DATASET_MANIFEST) {
            return Err(Error::file(path, "it is a dataset; add to it with --dataset"));
        }
        if names.iter().any(|name| name == MANIFEST) {
            let Manifest { tables, format, .. } = read_versioned(&path.join(MANIFEST))?;
            known.extend(tables.iter().map(|table| format!("{table}.{format}")).chain([MANIFEST.into()]));
        }
        match names.iter().find(|name| !known.contains(name) || path.join(name).is_dir()) {
            Some(other) => {
                Err(Error::file(path, format!("it holds other things, such as {other}; name a new or empty folder")))
            }
            None => Ok(names),
        }
    }

    /// Gives its path.
    pub(super) fn write(&self, export: &Export) -> Result<PathBuf> {
        let path = &self.0;
        let failed = |cause| Error::file(path, cause);
        let staged = if path.exists() {
            // The folder itself stays: it may be a mount point, or someone's current folder.
            remove_abandoned(folder_of(path));
            export.stage(path, path)?
        } else {
            std::fs::create_dir_all(folder_of(path)).map_err(failed)?;
            let mut staged = export.stage(folder_of(path), path)?;
            match staged.rename_to(path) {
                // Another run has made the folder meanwhile.
                Err(_) if path.is_dir() => staged,
                renamed => return renamed.map(|()| path.clone()).map_err(failed),
            }
        };
        uninterrupted(|| {
            let _turn = Turn::take(path).map_err(failed)?;
            // At each step the manifest lists every file, so what a kill leaves is still known as ours.
            for name in self.earlier_files()?.iter().filter(|name| !staged.files.contains(name)) {
                std::fs::remove_file(path.join(name)).map_err(failed)?;
            }
            staged.move_files_to(path).map(|()| path.clone()).map_err(failed)
        })
    }
}
