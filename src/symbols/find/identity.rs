//! Whether a file is from the very build that ran. Another build's names would look right and be wrong.

use std::path::Path;

use super::store::pdb_key;
use crate::input::archive::UNNAMED_FOLDER;
use crate::model::{Image, PdbId};
use crate::symbols::file::{Refusal, map};
use crate::symbols::pe::{Machine, Pe};
use crate::symbols::read::pdb;

/// What a matching binary says about its symbols.
pub struct Binary {
    pub machine: Machine,
    pub pdb: Option<PdbId>,
    pub debug_link: Option<(String, u32)>,
    pub has_debug_info: bool,
    pub is_cut_short: bool,
}

/// Whether the trace knows more of the image than its size, which many builds share.
pub fn is_sure(image: &Image) -> bool {
    image.timestamp.is_some() || image.checksum.is_some() || image.pdb.is_some()
}

pub fn check_binary(path: &Path, image: &Image) -> Result<Binary, Refusal> {
    let bytes = map(path)?;
    let pe = Pe::parse(&bytes)?;
    let ids = pe.pdb_ids();
    match &image.pdb {
        // Stripping and signing change the other marks, but neither this one nor any address.
        Some(wanted) if ids.iter().any(|id| (id.guid, id.age) == (wanted.guid, wanted.age)) => {}
        Some(wanted) => {
            return Err(other_build("id", ids.first().map_or("missing".to_owned(), pdb_key), pdb_key(wanted)));
        }
        None => check_headers(&pe, image)?,
    }
    // A precompiled .NET image also holds the id of the DLL that it was made from, and here no name tells them apart.
    if path.parent().is_some_and(|folder| folder.ends_with(UNNAMED_FOLDER)) {
        check_headers(&pe, image)?;
    }
    let has_debug_info = pe.has_dwarf() || pe.has_stabs();
    Ok(Binary {
        machine: pe.machine,
        pdb: ids.into_iter().next(),
        debug_link: pe.debug_link(),
        has_debug_info,
        is_cut_short: pe.is_cut_short,
    })
}

fn check_headers(pe: &Pe, image: &Image) -> Result<(), Refusal> {
    for (mark, found, wanted) in [
        ("time stamp", pe.timestamp, image.timestamp),
        ("checksum", pe.checksum, image.checksum),
        ("size in memory", pe.size_of_image, image.size_of_image),
    ] {
        if let Some(wanted) = wanted.filter(|&wanted| wanted != found) {
            return Err(other_build(mark, format!("{found:#x}"), format!("{wanted:#x}")));
        }
    }
    // Windows maps whole pages, and after some images a few more.
    const PAGE: u64 = 0x1000;
    let (size, mapped) = (u64::from(pe.size_of_image).div_ceil(PAGE), image.mapped_size.div_ceil(PAGE));
    if image.size_of_image.is_none() && (size > mapped || size < mapped && !is_sure(image)) {
        return Err(other_build(
            "size in memory",
            format!("{:#x}", pe.size_of_image),
            format!("{:#x}", image.mapped_size),
        ));
    }
    Ok(())
}

pub fn check_pdb(path: &Path, wanted: &PdbId) -> Result<pdb::Header, Refusal> {
    match pdb::header(&map(path)?)? {
        found if (found.id.guid, found.id.age) == (wanted.guid, wanted.age) => Ok(found),
        found => Err(other_build("id", pdb_key(&found.id), pdb_key(wanted))),
    }
}

pub fn check_debug_file(path: &Path, wanted_crc: u32) -> Result<(), Refusal> {
    let bytes = map(path)?;
    Pe::parse(&bytes)?;
    match crc32fast::hash(&bytes) {
        found if found == wanted_crc => Ok(()),
        found => Err(other_build("CRC", format!("{found:#x}"), format!("{wanted_crc:#x}"))),
    }
}

pub fn have_same_code(one: &Path, other: &Path) -> bool {
    let (Ok(one), Ok(other)) = (map(one), map(other)) else { return false };
    matches!((Pe::parse(&one), Pe::parse(&other)), (Ok(one), Ok(other)) if one.code().eq(other.code()))
}

fn other_build(mark: &str, found: String, wanted: String) -> Refusal {
    format!("from another build (its {mark} is {found}, not {wanted})")
}
