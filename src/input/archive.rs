//! Taking the traces and symbols out of zip and gzip files, which may hold one another.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use zip::read::read_zipfile_from_stream_with_compressed_size as next_member;
use zip::{CompressionMethod as Method, ZipArchive};

use super::folder::is_named_as_trace;
use super::format::{self, Format};
use super::listed;
use super::symbol_files::{SymbolFiles, relative_path};
use crate::diagnostics::Code;
use crate::error::{Error, Result};
use crate::etl::{EtlFile, limits};

const MAX_NESTING: usize = 4;
const MAX_MEMBERS: usize = 100_000;
const CHUNK_SIZE: usize = 1 << 18;

pub fn unpack(file: File, path: &Path, wants_symbols: bool) -> Result<(Vec<EtlFile>, SymbolFiles)> {
    let size = file.metadata().map_err(|cause| Error::file(path, cause))?.len();
    unpack_within(file, path, wants_symbols, limits::most_unpacked(size))
}

fn unpack_within(
    mut file: File,
    path: &Path,
    wants_symbols: bool,
    allowance: u64,
) -> Result<(Vec<EtlFile>, SymbolFiles)> {
    let failed = |cause| Error::file(path, cause);
    let (allowance, found) = (Cell::new(Some(allowance)), Found::default());
    let mut unpacker = Unpacker { path, wants_symbols, allowance: &allowance, found };
    file.rewind().map_err(failed)?;
    let start = format::start(&file).map_err(failed)?;
    match Format::of(&start) {
        Format::Zip => unpacker.zip(file, Path::new(""), 1)?,
        _ => unpacker.member(&mut start.chain(file), Path::new(path.file_name().unwrap_or_default()), 0, 0)?,
    }
    unpacker.reserve(0)?;
    let Found { mut traces, symbols, others, damage, .. } = unpacker.found;
    let Some(first) = traces.first_mut() else {
        let state = if damage.is_empty() { "the archive" } else { "what can be read of the archive" };
        let contents = listed(damage.into_iter().chain(others).collect::<Vec<_>>().into_iter());
        return Err(Error::file(path, format!("{state} holds no .etl trace{contents}")));
    };
    first.diagnostics.add(Code::ArchiveDamaged, damage.len() as u64, || damage.first().cloned().unwrap_or_default());
    Ok((traces, symbols))
}

#[derive(Default)]
struct Found {
    traces: Vec<EtlFile>,
    symbols: SymbolFiles,
    /// What else there is, for the message if there is no trace.
    others: Vec<String>,
    damage: Vec<String>,
    members: usize,
}

struct Unpacker<'a> {
    path: &'a Path,
    wants_symbols: bool,
    /// The bytes that may still be unpacked; `None` once more were.
    allowance: &'a Cell<Option<u64>>,
    found: Found,
}

impl Unpacker<'_> {
    fn zip(&mut self, mut file: File, folder: &Path, depth: usize) -> Result<()> {
        let Ok(mut zip) = ZipArchive::new(BufReader::new(&file)) else {
            // The list of members comes last, so a cut archive has none; but each member has a header of its own.
            self.note_damage(folder, "it is cut short or damaged, and its list of members is missing");
            file.rewind().map_err(|cause| Error::file(self.path, cause))?;
            let mut stream = BufReader::new(file);
            // A member whose size was to follow it is taken to run to the cut.
            while let Ok(Some(mut member)) = next_member(&mut stream, u64::MAX) {
                let name = folder.join(relative_path(&member.name().unwrap_or_default()));
                self.member(&mut member, &name, 0, depth)?;
            }
            return Ok(());
        };
        // Visual Studio's packages spell their members' names as URLs do.
        let is_package = zip.index_for_name("[Content_Types].xml").is_some();
        for index in 0..zip.len() {
            let name = zip.name_for_index(index).and_then(Result::ok).unwrap_or_default().into_owned();
            if name.ends_with(['/', '\\']) {
                continue;
            }
            let decoded = percent_encoding::percent_decode_str(&name).decode_utf8_lossy();
            let name = folder.join(relative_path(if is_package { &decoded } else { &name }));
            if let Some(obstacle) =
                zip.by_index_data(index).ok().and_then(|it| obstacle(it.encrypted(), it.compression()))
            {
                self.note_damage(&name, format_args!("{obstacle}; unpack it with another tool, such as 7-Zip"));
                continue;
            }
            match zip.by_index(index) {
                Ok(mut member) => {
                    let size = member.size();
                    self.member(&mut member, &name, size, depth)?;
                }
                Err(cause) => self.note_damage(&name, cause),
            }
        }
        Ok(())
    }

    /// `size` is what the archive claims, or 0.
    fn member(&mut self, reader: &mut dyn Read, name: &Path, size: u64, depth: usize) -> Result<()> {
        self.found.members += 1;
        if self.found.members > MAX_MEMBERS {
            return Err(Error::file(self.path, format!("the archive is over the limit of {MAX_MEMBERS} members")));
        }
        let mut reader = Metered { reader, allowance: self.allowance };
        let start = match format::start(&mut reader) {
            Ok(start) => start,
            Err(cause) => return self.reserve(0).map(|()| self.note_damage(name, cause)),
        };
        let format = Format::of(&start);
        let mut whole = start.chain(reader);
        match format {
            Format::Zip | Format::Gzip if depth >= MAX_NESTING => {
                return Err(Error::file(
                    self.path,
                    format!("archives are nested over the limit of {MAX_NESTING} deep"),
                ));
            }
            Format::Gzip => self.member(&mut MultiGzDecoder::new(whole), &without_gz(name), 0, depth + 1)?,
            Format::Zip => {
                let file = self.save_unnamed(&mut whole, name, size)?;
                self.zip(file, name, depth + 1)?;
            }
            Format::Etl => {
                let file = self.save_unnamed(&mut whole, name, size)?;
                self.found.traces.push(EtlFile::from_file(file, &self.path.join(name))?);
            }
            Format::Symbols(_) => {
                self.found.others.push(name.display().to_string());
                if self.wants_symbols
                    && let Some(file) = self.found.symbols.create(name).map_err(|cause| self.cannot_save(cause))?
                {
                    self.save(&mut whole, &file, name, size)?;
                }
            }
            _ if is_named_as_trace(name) => self.note_damage(name, format.refusal()),
            Format::Foreign(what) => self.found.others.push(format!("{}: {what}", name.display())),
            Format::Empty | Format::Unknown => self.found.others.push(name.display().to_string()),
        }
        Ok(())
    }

    /// The system removes such a file however the program ends.
    fn save_unnamed(&mut self, reader: &mut dyn Read, name: &Path, size: u64) -> Result<File> {
        let file = tempfile::tempfile().map_err(|cause| self.cannot_save(cause))?;
        self.save(reader, &file, name, size).map(|()| file)
    }

    /// Keeps what comes before any damage.
    fn save(&mut self, reader: &mut dyn Read, mut file: &File, name: &Path, size: u64) -> Result<()> {
        self.reserve(size)?;
        let mut chunk = Vec::with_capacity(CHUNK_SIZE);
        loop {
            chunk.clear();
            let read = reader.take(CHUNK_SIZE as u64).read_to_end(&mut chunk);
            file.write_all(&chunk).map_err(|cause| self.cannot_save(cause))?;
            match read {
                Ok(0) => return Ok(()),
                Ok(_) => {}
                Err(cause) => return self.reserve(0).map(|()| self.note_damage(name, cause)),
            }
        }
    }

    fn reserve(&self, size: u64) -> Result<()> {
        if self.allowance.get().is_some_and(|left| size <= left) {
            return Ok(());
        }
        let limit = limits::unpacking_limit();
        Err(Error::file(self.path, format!("the archive expands past {limit}; if it is sound, unpack it first")))
    }

    fn note_damage(&mut self, name: &Path, cause: impl std::fmt::Display) {
        let separator = if name.as_os_str().is_empty() { "" } else { ": " };
        self.found.damage.push(format!("{}{separator}{cause}", name.display()));
    }

    fn cannot_save(&self, cause: io::Error) -> Error {
        let (folder, variable) = (std::env::temp_dir(), if cfg!(windows) { "TMP" } else { "TMPDIR" });
        Error::file(
            self.path,
            format!("cannot unpack into {}: {cause}; set {variable} to use another", folder.display()),
        )
    }
}

/// Counts at every level of nesting, so that bytes which no file receives cost their time too.
struct Metered<'a> {
    reader: &'a mut dyn Read,
    allowance: &'a Cell<Option<u64>>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.allowance.set(self.allowance.get().and_then(|left| left.checked_sub(count as u64)));
        self.allowance.get().map(|_| count).ok_or(io::ErrorKind::FileTooLarge.into())
    }
}

fn without_gz(name: &Path) -> PathBuf {
    let is_gz = name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    if is_gz { name.with_extension("") } else { name.to_owned() }
}

fn obstacle(is_encrypted: bool, method: Method) -> Option<&'static str> {
    Some(match method {
        _ if is_encrypted => "encrypted",
        Method::STORE | Method::DEFLATE | Method::DEFLATE64 => return None,
        Method::BZIP2 => "packed with bzip2",
        Method::LZMA | Method::XZ => "packed with LZMA",
        Method::ZSTD => "packed with Zstandard",
        _ => "packed by a method other than Deflate",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gzip_file_declares_no_size_and_is_stopped_at_the_limit() {
        let trace = include_bytes!("../../testdata/fast.etl");
        let outcome = |allowance| {
            let mut packer = flate2::write::GzEncoder::new(tempfile::tempfile().unwrap(), flate2::Compression::fast());
            packer.write_all(trace).unwrap();
            unpack_within(packer.finish().unwrap(), Path::new("t.gz"), true, allowance)
                .map(|(traces, _)| traces[0].size)
        };
        assert_eq!(outcome(3 * trace.len() as u64).unwrap(), trace.len() as u64);
        assert!(outcome(trace.len() as u64 - 1).unwrap_err().to_string().contains("expands past the limit"));
    }
}
