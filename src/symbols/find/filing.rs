//! Where an image's files would be in a symbol store.

use std::path::PathBuf;

use super::recorded::is_plain_name;
use super::{Files, check_binary, store};
use crate::model::Image;
use crate::model::paths::file_name;

pub struct StoreFile {
    /// `name/key`
    pub folder: String,
    pub name: String,
    /// Where it was found, perhaps under another name.
    pub path: PathBuf,
}

impl Files {
    pub fn as_in_a_store(&self, image: &Image) -> Vec<StoreFile> {
        let filed = |owner: &str, key: &str, name: &str, path: &Option<PathBuf>| {
            let path = path.clone().filter(|_| is_plain_name(owner) && is_plain_name(name))?;
            Some(StoreFile { folder: format!("{owner}/{key}"), name: name.to_owned(), path })
        };
        let binary = self.binary.as_ref().and_then(|path| check_binary(path, image).ok());
        let (linked_pdb, debug_link) = binary.map(|binary| (binary.pdb, binary.debug_link)).unwrap_or_default();
        // A file under a key other than the trace's is still found, and checked by its contents.
        let key = store::binary_key(image).unwrap_or_else(|| format!("00000000{:x}", image.mapped_size));
        let debug = debug_link.and_then(|(name, _)| filed(&image.name, &key, &name, &self.debug));
        let pdb = image.pdb.clone().or(linked_pdb);
        let pdb = pdb.and_then(|id| filed(file_name(&id.path), &store::pdb_key(&id), file_name(&id.path), &self.pdb));
        [filed(&image.name, &key, &image.name, &self.binary), debug, pdb].into_iter().flatten().collect()
    }
}
