//! Finding the traces and the symbols in a folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::format::{self, Format};
use super::listed;
use super::symbol_files::folder_to_search;
use crate::error::{Error, Result};
use crate::etl::EtlFile;

/// An unpacked `.diagsession` keeps its traces two levels down.
const DEEPEST: usize = 3;

/// So that naming a home folder by mistake costs little.
const MAX_FILES: usize = 20_000;

/// Those of the shallowest level that has any.
pub fn traces(folder: &Path) -> Result<Vec<EtlFile>> {
    std::fs::read_dir(folder).map_err(|cause| Error::file(folder, cause))?;
    let (mut archives, mut seen) = (Vec::new(), 0);
    for depth in 1..=DEEPEST {
        let (mut traces, mut has_packed_trace) = (Vec::new(), false);
        for entry in WalkDir::new(folder).min_depth(depth).max_depth(depth).sort_by_file_name().into_iter().flatten() {
            seen += 1;
            if seen > MAX_FILES {
                return Err(Error::file(folder, format!("a folder of over {MAX_FILES} files; name the trace itself")));
            }
            let path = entry.path();
            if !path.is_file() {
                continue;
            }
            match File::open(path).and_then(format::start).map(|start| Format::of(&start)) {
                Ok(Format::Container(_) | Format::Gzip) => {
                    has_packed_trace |= is_named_as_trace(&path.with_extension("")) || is_named_as_trace(path);
                    archives.push(path.display().to_string());
                }
                Ok(Format::Etl) => traces.push(EtlFile::open(path)?),
                // Leaving out a part of the recording in silence would give a wrong answer.
                Ok(other) if is_named_as_trace(path) => return Err(Error::file(path, other.refusal())),
                Err(cause) if is_named_as_trace(path) => return Err(Error::file(path, cause)),
                _ => {}
            }
        }
        if !traces.is_empty() {
            return Ok(traces);
        }
        // An older trace further down is not what was meant.
        if has_packed_trace {
            break;
        }
    }
    let advice =
        if archives.is_empty() { format!(" within {DEEPEST} levels") } else { "; name one of its archives:".into() };
    Err(Error::file(folder, format!("the folder holds no .etl trace{advice}{}", listed(archives.into_iter()))))
}

/// The folders below `folder` that have programs or PDBs, as if it were an archive. Names decide, to spare opening all.
pub fn with_symbols(folder: &Path) -> BTreeSet<PathBuf> {
    const EXTENSIONS: [&str; 9] = ["exe", "dll", "sys", "pyd", "node", "pdb", "pd_", "debug", "dbg"];
    let has_symbols = |path: &PathBuf| {
        path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    };
    let entries = WalkDir::new(folder).into_iter().flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
    let searched = |file: PathBuf| Some(folder.join(folder_to_search(file.strip_prefix(folder).ok()?)?));
    files.filter(has_symbols).filter_map(searched).collect()
}

/// macOS keeps the attributes of `x.etl` in `._x.etl`.
pub fn is_named_as_trace(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".etl") && !name.starts_with("._")
}
