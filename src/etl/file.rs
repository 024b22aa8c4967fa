//! An open `.etl` file: its header, its buffers, and reading their bodies.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::buffer::{Buffer, Compression, HEADER_SIZE};
use super::log_header::LogHeader;
use super::record::{COMPACT_64, MARKER, SYSTEM_32};
use super::{Clock, Records, limits, scan, xpress};
use crate::diagnostics::{Code, Diagnostics};
use crate::error::{Error, Result};

/// The log header is one record, so it ends within this many bytes of the start.
const LOG_HEADER_REACH: usize = HEADER_SIZE + u16::MAX as usize;

/// Read, not mapped: mapped pages count as resident memory, and a mapped file that shrank would crash the process.
pub struct EtlFile {
    file: File,
    modified: Option<SystemTime>,
    pub path: PathBuf,
    pub size: u64,
    pub header: LogHeader,
    pub clock: Clock,
    pub buffers: Vec<Buffer>,
    pub diagnostics: Diagnostics,
}

/// One reader's memory, reused from buffer to buffer.
#[derive(Default)]
pub struct BufferSpace {
    stored: Vec<u8>,
    inflated: Vec<u8>,
}

impl EtlFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::from_file(File::open(path).map_err(|cause| Error::file(path, cause))?, path)
    }

    /// Costs one read, where opening costs one for each buffer.
    pub fn header_of(path: &Path) -> Option<LogHeader> {
        let file = File::open(path).ok()?;
        log_header(read_at(&file, 0, LOG_HEADER_REACH, &mut Vec::new()).ok()?).ok().map(|(header, _)| header)
    }

    /// Whether a file's first bytes hold the start of a log header. The buffer's header before it may be damaged.
    pub fn begins_like_one(start: &[u8]) -> bool {
        matches!(start.get(HEADER_SIZE..), Some([_, 0, SYSTEM_32..=COMPACT_64, MARKER, _, _, 0, 0, ..]))
    }

    /// `path` only names the file in messages.
    pub fn from_file(file: File, path: &Path) -> Result<Self> {
        let failed = |cause| Error::file(path, cause);
        let metadata = file.metadata().map_err(failed)?;
        let (size, modified) = (metadata.len(), metadata.modified().ok());
        let (header, clock) = log_header(read_at(&file, 0, LOG_HEADER_REACH, &mut Vec::new()).map_err(failed)?)
            .map_err(|cause| Error::file(path, cause))?;
        let (buffers, diagnostics) = scan::find_buffers(&file, size, &header).map_err(failed)?;
        let mut etl = Self { file, modified, path: path.to_owned(), size, header, clock, buffers, diagnostics };
        etl.refuse_other_compression()?;
        etl.refuse_expansion()?;
        etl.count_losses();
        Ok(etl)
    }

    /// The records of a buffer, or `None` if it cannot be decompressed. A plain buffer that is cut short gives its start.
    pub fn read_body<'a>(&self, buffer: &Buffer, space: &'a mut BufferSpace) -> Result<Option<&'a [u8]>> {
        let body_size = buffer.filled as usize - HEADER_SIZE;
        let plain = buffer.compression == Compression::None;
        let stored_size = if plain { body_size } else { buffer.stored_size as usize - HEADER_SIZE };
        let stored = read_at(&self.file, buffer.file_offset + HEADER_SIZE as u64, stored_size, &mut space.stored)
            .map_err(|cause| Error::file(&self.path, cause))?;
        if stored.len() < stored_size && buffer.end_offset() <= self.size {
            return Err(Error::file(&self.path, "the file shrank while it was being read"));
        }
        Ok(match buffer.compression {
            Compression::None => Some(stored),
            // The file ends inside this buffer, which the scan has already reported.
            Compression::Xpress if stored.len() < stored_size => Some(&[]),
            Compression::Xpress => {
                let room = grown(&mut space.inflated, body_size + xpress::SLACK);
                xpress::decompress(stored, room, body_size).and(room.get(..body_size))
            }
            Compression::Other(_) => None,
        })
    }

    /// Every byte of the file, which may have no name if it came out of an archive.
    pub fn contents(&self) -> io::Result<impl io::Read> {
        io::Seek::rewind(&mut &self.file)?;
        Ok(&self.file)
    }

    /// Whether the file's size or date is no longer what it was on opening.
    pub fn has_changed(&self) -> bool {
        self.file.metadata().is_ok_and(|now| (now.len(), now.modified().ok()) != (self.size, self.modified))
    }

    /// An odd buffer among readable ones is damage; if most are odd, the file is in a format that we do not read.
    fn refuse_other_compression(&self) -> Result<()> {
        let formats = self.buffers.iter().filter_map(|buffer| match buffer.compression {
            Compression::Other(format) => Some(format),
            _ => None,
        });
        let name = match formats.clone().next().filter(|_| 2 * formats.count() >= self.buffers.len()) {
            None => return Ok(()),
            Some(2) => "LZNT1".to_owned(),
            Some(4) => "XPRESS Huffman".to_owned(),
            Some(format) => format!("format {format}"),
        };
        let remedy = "on Windows, `xperf -merge IN.etl OUT.etl` writes a plain copy";
        Err(Error::file(&self.path, format!("compressed with {name}, and only plain XPRESS is read; {remedy}")))
    }

    fn refuse_expansion(&self) -> Result<()> {
        let packed = self.buffers.iter().filter(|buffer| buffer.compression == Compression::Xpress);
        match packed.map(|buffer| u64::from(buffer.filled)).sum::<u64>() <= limits::most_unpacked(self.size) {
            true => Ok(()),
            false => Err(Error::file(&self.path, format!("its buffers expand past {}", limits::unpacking_limit()))),
        }
    }

    fn count_losses(&mut self) {
        let flagged = |flag: fn(&Buffer) -> bool| self.buffers.iter().filter(|buffer| flag(buffer)).count() as u64;
        let events = flagged(|buffer| buffer.lost_events).max(self.header.events_lost.into());
        let buffers = flagged(|buffer| buffer.lost_buffer).max(self.header.buffers_lost.into());
        self.diagnostics.count(Code::EventsLost, events);
        self.diagnostics.count(Code::BuffersLost, buffers);
        self.diagnostics.count(Code::FileNotClosed, u64::from(self.header.end_time == 0));
        for buffer in self.buffers.iter().filter(|buffer| buffer.may_hold_more) {
            let detail = || format!("the buffer at byte {} gives two lengths", buffer.file_offset);
            self.diagnostics.add(Code::Contradiction, 1, detail);
        }
    }
}

fn log_header(start: &[u8]) -> Result<(LogHeader, Clock), String> {
    if !EtlFile::begins_like_one(start) {
        return Err(if start.is_empty() { "the file is empty" } else { "it does not begin with an .etl header" }.into());
    }
    let header = start.get(HEADER_SIZE..).and_then(|body| LogHeader::parse(&Records::new(body).next()?.ok()?));
    let damaged = |how: &str| format!("its header is damaged: {how}. Copy the file again, in binary mode");
    let header = header.ok_or_else(|| damaged("it is cut short"))?;
    let clock = header.clock.ok_or_else(|| damaged("it names no usable clock"))?;
    if header.cpus > limits::MAX_CPUS {
        return Err(damaged(&format!("it claims {} CPUs, and the limit is {}", header.cpus, limits::MAX_CPUS)));
    }
    Ok((header, clock))
}

fn grown(space: &mut Vec<u8>, size: usize) -> &mut [u8] {
    if space.len() < size {
        space.resize(size, 0);
    }
    space.split_at_mut(size).0
}

/// Gives fewer than `size` bytes only at the end of the file.
pub(super) fn read_at<'a>(file: &File, offset: u64, size: usize, space: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    let room = grown(space, size);
    let mut filled = 0;
    while let Some(unfilled @ [_, ..]) = room.get_mut(filled..) {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, unfilled, offset + filled as u64)?;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, unfilled, offset + filled as u64)?;
        if read == 0 {
            break;
        }
        filled += read;
    }
    Ok(room.split_at(filled).0)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_that_shrinks_once_open_is_an_error() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(include_bytes!("../../testdata/fast.etl")).unwrap();
        let etl = EtlFile::from_file(file.try_clone().unwrap(), Path::new("t.etl")).unwrap();
        assert!(!etl.has_changed());
        file.set_len(etl.size - 1).unwrap();
        assert!(etl.has_changed());
        let error = etl.read_body(etl.buffers.last().unwrap(), &mut BufferSpace::default()).unwrap_err();
        assert_eq!(error.to_string(), "t.etl: the file shrank while it was being read");
    }
}
