//! From the path that a user gives to the `.etl` files of one recording.

pub mod archive;
pub mod fence;
mod folder;
mod format;
mod recording;
mod symbol_files;

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::diagnostics::Code;
use crate::error::{Error, Result};
use crate::etl::EtlFile;
use archive::Unpacked;
use format::Format;

#[derive(Default)]
pub struct Input {
    /// Their clocks share one zero.
    pub files: Vec<EtlFile>,
    /// Where symbols that came with the trace may be.
    pub symbol_folders: Vec<PathBuf>,
    /// The temporary folder that holds an archive's symbols until this is dropped, and the archive's path.
    pub unpacked: Option<(TempDir, PathBuf)>,
}

impl Input {
    /// Goes by what a file holds, never by its name. An archive's symbols are unpacked only if wanted.
    pub fn open(path: &Path, wants_symbols: bool) -> Result<Self> {
        let failed = |cause| Error::io(path, cause);
        let metadata = std::fs::metadata(path).map_err(failed)?;
        if metadata.is_dir() {
            let files = recording::join(path, folder::traces(path)?)?;
            let mut symbol_folders = vec![path.to_owned()];
            let below = if wants_symbols { folder::with_symbols(path) } else { Default::default() };
            let mut known = HashSet::from([path.to_owned()]);
            let others = files.iter().map(|file| folder_of(&file.path)).chain(below);
            symbol_folders.extend(others.filter(|folder| known.insert(folder.clone())));
            return Ok(Self { files, symbol_folders, unpacked: None });
        }
        if !metadata.is_file() {
            return Err(Error::file(path, "a pipe or device cannot be read out of order; save the trace to a file"));
        }
        let file = File::open(path).map_err(failed)?;
        match Format::of_file(&file).map_err(failed)? {
            Format::Container(_) | Format::Gzip => {
                let Unpacked { traces, symbols, damage } = archive::unpack(file, path, wants_symbols)?;
                let mut files = recording::join(path, traces)?;
                if let (Some(file), Some(first)) = (files.first_mut(), damage.first()) {
                    file.diagnostics.add(Code::ArchiveDamaged, damage.len() as u64, || first.clone());
                }
                let (unpacked, mut symbol_folders) = symbols.finish();
                symbol_folders.push(folder_of(path));
                Ok(Self { files, symbol_folders, unpacked: unpacked.map(|folder| (folder, path.to_owned())) })
            }
            Format::Etl => {
                let files = vec![EtlFile::from_file(file, path)?];
                Ok(Self { files, symbol_folders: vec![folder_of(path)], unpacked: None })
            }
            other => Err(Error::file(path, other.refusal())),
        }
    }

    /// If `path` is one file of a recording that was never merged, the names of the others. Looking costs time, so it
    /// is done only for a file with no kernel events, or one named as recorders name the kernel's part.
    pub fn rest_beside(&self, path: &Path, has_kernel_events: bool) -> Option<String> {
        let [file] = self.files.as_slice() else { return None };
        let is_kernels_part = path.file_name()?.to_string_lossy().to_lowercase().contains("kernel");
        (file.path == path && (is_kernels_part || !has_kernel_events)).then(|| recording::rest_beside(file))?
    }
}

/// Whether a file is or may hold a recording, or is a program or its symbols. No output is worth the loss of one.
pub fn is_precious(path: &Path) -> std::io::Result<bool> {
    let format = match Format::of_file(&File::open(path)?)? {
        // A profile is packed too. What cannot be unpacked may be anything.
        Format::Gzip => format::start(flate2::read::MultiGzDecoder::new(File::open(path)?))
            .map_or(Format::Gzip, |start| Format::of(&start)),
        format => format,
    };
    Ok(folder::is_named_as_trace(path) || !matches!(format, Format::Document(_) | Format::Empty | Format::Unknown))
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned()
}

/// For a message: one item a line, and not too many.
fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 20;
    let more = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
    items.take(SHOWN).chain(more).map(|item| format!("\n  {}", item.replace(char::is_control, "?"))).collect()
}
