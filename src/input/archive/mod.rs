//! Taking the traces and symbols out of archives, which may hold one another.

mod compound;
mod gzip;
pub mod huffman;
pub mod packed_stream;
mod seven_zip;
mod zip;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::folder::is_named_as_trace;
use super::format::{self, Container, Format};
use super::listed;
use super::symbol_files::SymbolFiles;
use crate::error::{Error, Result};
use crate::etl::{EtlFile, limits};
use crate::panics;
pub use compound::UNNAMED_FOLDER;

const MAX_NESTING: usize = 4;
const MAX_MEMBERS: usize = 100_000;
const CHUNK_SIZE: usize = 1 << 18;
const CHUNKS_AHEAD: usize = 8;

pub struct Unpacked {
    /// At least one.
    pub traces: Vec<EtlFile>,
    pub symbols: SymbolFiles,
    /// A sentence for each member that could not be read whole.
    pub damage: Vec<String>,
}

pub fn unpack(file: File, path: &Path, wants_symbols: bool) -> Result<Unpacked> {
    let size = file.metadata().map_err(|cause| Error::file(path, cause))?.len();
    unpack_within(file, path, wants_symbols, limits::most_unpacked(size))
}

fn unpack_within(mut file: File, path: &Path, wants_symbols: bool, allowance: u64) -> Result<Unpacked> {
    let failed = |cause| Error::file(path, cause);
    let (allowance, found) = (Cell::new(Some(allowance)), Found::default());
    let mut unpacker = Unpacker { path, wants_symbols, allowance: &allowance, found };
    file.rewind().map_err(failed)?;
    let start = format::start(&file).map_err(failed)?;
    match Format::of(&start) {
        Format::Container(container) => unpacker.container(container, file, Path::new(""), 1)?,
        _ => unpacker.member(&mut start.chain(file), Path::new(path.file_name().unwrap_or_default()), 0, 0)?,
    }
    unpacker.check_room_for(0)?;
    let Found { traces, symbols, others, damage, .. } = unpacker.found;
    if traces.is_empty() {
        let state = if damage.is_empty() { "the archive" } else { "what can be read of the archive" };
        let contents = listed(damage.into_iter().chain(others).collect::<Vec<_>>().into_iter());
        return Err(Error::file(path, format!("{state} holds no .etl trace{contents}")));
    }
    Ok(Unpacked { traces, symbols, damage })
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
    /// The bytes that may still be unpacked; `None` once the limit has been passed.
    allowance: &'a Cell<Option<u64>>,
    found: Found,
}

impl Unpacker<'_> {
    /// An archive that must be read out of order. Its members' names begin with `folder`.
    fn container(&mut self, container: Container, file: File, folder: &Path, depth: usize) -> Result<()> {
        let unpacked = panics::catch_on_this_thread(|| match container {
            Container::Zip => self.zip(file, folder, depth),
            Container::SevenZip => self.seven_zip(file, folder, depth),
            Container::Compound => self.compound(file, folder, depth),
        });
        unpacked.unwrap_or_else(|| {
            self.note_damage(folder, "it is damaged");
            Ok(())
        })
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
            Err(cause) => return self.check_room_for(0).map(|()| self.note_damage(name, cause)),
        };
        let format = Format::of(&start);
        let mut whole = start.chain(reader);
        match format {
            Format::Container(_) | Format::Gzip if depth >= MAX_NESTING => {
                return Err(Error::file(
                    self.path,
                    format!("archives are nested over the limit of {MAX_NESTING} deep"),
                ));
            }
            Format::Gzip => self.member(&mut gzip::Decoder::new(whole), &without_gz(name), 0, depth + 1)?,
            Format::Container(container) => {
                let file = self.save_unnamed(&mut whole, name, size)?;
                self.container(container, file, name, depth + 1)?;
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
            Format::Document(what) | Format::Foreign(what) => {
                self.found.others.push(format!("{}: {what}", name.display()))
            }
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
        self.check_room_for(size)?;
        // Writing takes about as long as inflating, so another thread does it meanwhile.
        let (read, written) = std::thread::scope(|threads| {
            let (sender, chunks) = std::sync::mpsc::sync_channel::<Vec<u8>>(CHUNKS_AHEAD);
            let writer = threads.spawn(move || chunks.iter().try_for_each(|chunk| file.write_all(&chunk)));
            let read = loop {
                let mut chunk = Vec::with_capacity(CHUNK_SIZE);
                let read = reader.take(CHUNK_SIZE as u64).read_to_end(&mut chunk);
                if sender.send(chunk).is_err() || !matches!(read, Ok(1..)) {
                    break read;
                }
            };
            drop(sender);
            (read, writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        written.map_err(|cause| self.cannot_save(cause))?;
        read.map(drop).or_else(|cause| self.check_room_for(0).map(|()| self.note_damage(name, cause)))
    }

    /// With a size of 0, fails only if the limit has been passed already.
    fn check_room_for(&self, size: u64) -> Result<()> {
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

/// Takes what is read off the allowance, at every level of nesting: bytes that are never saved still take time.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gzip_file_declares_no_size_and_is_stopped_at_the_limit() {
        let trace = include_bytes!("../../../testdata/fast.etl");
        let outcome = |allowance| {
            let mut packer = flate2::write::GzEncoder::new(tempfile::tempfile().unwrap(), flate2::Compression::fast());
            packer.write_all(trace).unwrap();
            unpack_within(packer.finish().unwrap(), Path::new("t.gz"), true, allowance)
                .map(|unpacked| unpacked.traces[0].size)
        };
        assert_eq!(outcome(3 * trace.len() as u64).unwrap(), trace.len() as u64);
        assert!(outcome(trace.len() as u64 - 1).unwrap_err().to_string().contains("expands past the limit"));
    }

    #[test]
    fn seven_zip_and_compound_files_are_stopped_at_the_limit_even_by_members_that_are_not_wanted() {
        let testdata = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
        let trace_size = testdata.join("mixed.etl").metadata().unwrap().len();
        for (name, too_little) in [("mixed.7z", 2 * trace_size), ("mixed.diagsession", trace_size - 1)] {
            let path = testdata.join(name);
            let outcome = |allowance| unpack_within(File::open(&path).unwrap(), &path, false, allowance).map(drop);
            assert!(outcome(1 << 20).is_ok(), "{name}");
            assert!(outcome(too_little).unwrap_err().to_string().contains("expands past the limit"), "{name}");
        }
    }
}
