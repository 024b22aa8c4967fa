//! The folders that the server was started with, and the paths that calls name in them.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};
use crate::input::fence::{self, Places};

/// As deep as traces are looked for in a folder.
const DEEPEST: usize = 3;

pub struct Folders {
    pub list: Vec<PathBuf>,
    places: Places,
}

impl Folders {
    /// From now on this process reads nothing else, but for what was named at its start.
    pub fn fence_in(given: &[PathBuf]) -> Result<Self> {
        let (mut list, mut places) = (Vec::new(), Places::default());
        for folder in given {
            std::fs::read_dir(folder).map_err(|cause| Error::io(folder, cause))?;
            list.push(std::path::absolute(folder).map_err(|cause| Error::io(folder, cause))?);
            places.add(folder);
        }
        fence::put_up(places.clone());
        Ok(Self { list, places })
    }

    /// The real path of a file or folder that exists. It is absolute, so as symbols it cannot name a server.
    pub fn locate(&self, text: &str) -> Result<PathBuf> {
        let named = Path::new(text);
        if text.contains("://") || text.contains('*') {
            return Err(Error::usage(format!(
                "{text} is no plain path. A symbol server can be named only at the start: etl-analyze mcp --symbols …"
            )));
        }
        let whole = self.list.first().map_or_else(|| named.to_owned(), |first| first.join(named));
        let path = self.places.find(&whole).ok_or_else(|| Error::file(named, format!("it {}", self.refusal())))?;
        let found = path.metadata().map_err(|cause| Error::io(&whole, cause))?;
        match found.is_file() || found.is_dir() {
            true => Ok(path),
            false => Err(Error::file(named, "it is a pipe or a device; name a file or a folder")),
        }
    }

    /// A file itself, or the files that may be read to open a folder as a trace or an export.
    pub fn files_of(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let entries = WalkDir::new(path).max_depth(DEEPEST).sort_by_file_name().into_iter().flatten();
        let files = Vec::from_iter(entries.filter(|entry| entry.path().is_file()));
        match files.iter().find(|file| file.path_is_symlink() && self.places.find(file.path()).is_none()) {
            Some(link) => {
                let (link, refusal) = (link.path().display(), self.refusal());
                Err(Error::file(path, format!("name the trace itself, since the folder's link {link} {refusal}")))
            }
            None => Ok(files.into_iter().map(DirEntry::into_path).collect()),
        }
    }

    fn refusal(&self) -> String {
        let folders = Vec::from_iter(self.list.iter().map(|folder| folder.display().to_string())).join(", ");
        format!(
            "leads outside the folders that this server reads ({folders}). Ask the user to copy it there, or to add \
             its folder to `etl-analyze mcp FOLDER…`"
        )
    }
}
