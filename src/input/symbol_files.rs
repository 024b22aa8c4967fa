//! Where an archive's programs and PDBs are unpacked, keeping their folders, which may be a symbol store's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

#[derive(Default)]
pub struct SymbolFiles {
    root: Option<TempDir>,
    folders: BTreeSet<PathBuf>,
}

/// Other users of the machine have no business with an archive's programs.
fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("etl-analyze-").tempdir()
}

impl SymbolFiles {
    /// `None` if the name is taken, or is one that this system cannot give a file.
    pub fn create(&mut self, member: &Path) -> io::Result<Option<File>> {
        let root = match &mut self.root {
            Some(root) => root,
            empty => empty.insert(private_folder()?),
        };
        let path = root.path().join(member);
        let Some(folder) = path.parent().filter(|_| member.file_name().is_some()) else { return Ok(None) };
        match fs::create_dir_all(folder).and_then(|()| File::create_new(&path)) {
            Ok(file) => {
                self.folders.extend(folder_to_search(member).map(|folder| root.path().join(folder)));
                Ok(Some(file))
            }
            Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// What keeps the files alive, and the folders to search.
    pub fn finish(mut self) -> (Option<TempDir>, Vec<PathBuf>) {
        // With the root listed, its `symbols` folder is searched too, just as one beside a trace would be.
        self.folders.extend(self.root.as_ref().map(|root| root.path().to_owned()));
        (self.root, self.folders.into_iter().collect())
    }
}

/// The folder that holds `file`, or the store's root if it is filed as `name/key/name`.
pub fn folder_to_search(file: &Path) -> Option<&Path> {
    let is_in_store = file.ancestors().nth(2).and_then(Path::file_stem) == file.file_stem();
    file.ancestors().nth(if is_in_store { 3 } else { 1 })
}

/// A member's name as a relative path that cannot lead out of the folder it is joined to.
pub fn relative_path(name: &str) -> PathBuf {
    let parts = name.split(['/', '\\']).filter(|part| !part.trim_matches(['.', ' ']).is_empty());
    parts.map(|part| part.replace(|c: char| c == ':' || c.is_control(), "_")).collect()
}
