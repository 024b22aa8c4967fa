//! What a recorder must note about a binary, so that its symbols can be found later.

use std::path::Path;

use super::file::{contain_panics, map};
use super::find::check_binary;
use super::pe::Pe;
use crate::model::{Image, PdbId};

pub struct BinaryId {
    pub size_of_image: u32,
    pub timestamp: u32,
    pub pdbs: Vec<PdbId>,
}

/// `None` unless the file agrees with all that is known of `image`.
pub fn identify(path: &Path, image: &Image) -> Option<BinaryId> {
    let read = || {
        check_binary(path, image)?;
        let bytes = map(path)?;
        let pe = Pe::parse(&bytes)?;
        Ok(BinaryId { size_of_image: pe.size_of_image, timestamp: pe.timestamp, pdbs: pe.pdb_ids() })
    };
    contain_panics(read).ok()
}
