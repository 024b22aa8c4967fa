//! An open `.etl` file: finding its buffers and reading their bodies.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::buffer::{Buffer, Compression, HEADER_SIZE};
use super::log_header::LogHeader;
use super::{Clock, Records, xpress};
use crate::diagnostics::{Code, Diagnostics};
use crate::error::{Error, Result};

/// The log header is one record, so it ends within this many bytes of the start.
const LOG_HEADER_REACH: usize = HEADER_SIZE + u16::MAX as usize;
const SEARCH_WINDOW: usize = 1 << 18;

/// Read with positioned reads, not mapped: mapped pages count as resident, and a file that shrank would be a signal.
pub struct EtlFile {
    file: File,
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

    /// Whether a file's first bytes are a buffer's header and then the start of a log header.
    pub fn begins_like_one(start: &[u8]) -> bool {
        Buffer::parse(start, 0).is_some()
            && matches!(start.get(HEADER_SIZE..), Some([_, _, 1..=4, 0xc0, _, _, 0, 0, ..]))
    }

    /// `path` only names the file in messages.
    pub fn from_file(file: File, path: &Path) -> Result<Self> {
        let failed = |cause| Error::file(path, cause);
        let size = file.metadata().map_err(failed)?.len();
        let mut space = Vec::new();
        let start = read_at(&file, 0, LOG_HEADER_REACH, &mut space).map_err(failed)?;
        if start.is_empty() {
            return Err(Error::file(path, "the file is empty"));
        }
        let header = Buffer::parse(start, 0)
            .and_then(|_| LogHeader::parse(&Records::new(start.get(HEADER_SIZE..)?).next()?.ok()?))
            .ok_or_else(|| Error::file(path, "not an ETW trace: it does not begin with a whole .etl header"))?;
        let clock = header.clock.ok_or_else(|| Error::file(path, "its header is damaged: it names no usable clock"))?;
        let (buffers, diagnostics) = Default::default();
        let mut etl = Self { file, path: path.to_owned(), size, header, clock, buffers, diagnostics };
        etl.find_buffers().map_err(failed)?;
        etl.refuse_other_compression()?;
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

    fn find_buffers(&mut self) -> io::Result<()> {
        let (mut offset, mut space) = (0, Vec::new());
        while offset < self.size {
            match self.buffer_at(offset, &mut space)? {
                Some(buffer) => {
                    self.buffers.push(buffer);
                    offset = buffer.end_offset();
                }
                None if self.size - offset < HEADER_SIZE as u64 => break,
                None => offset = self.skip_damage(offset, &mut space)?,
            }
        }
        let buffers_missing = self.buffers.len() < self.header.buffers_written as usize
            && !self.header.is_ring
            && !self.diagnostics.has(Code::CorruptBuffer);
        if offset != self.size || buffers_missing {
            self.diagnostics.add(Code::FileTruncated, 1, || format!("at byte {}", self.size));
        }
        Ok(())
    }

    fn buffer_at(&self, offset: u64, space: &mut Vec<u8>) -> io::Result<Option<Buffer>> {
        // A damaged size that is believed would hide the good buffers that it covers.
        let largest = self.buffers.first().map_or(u32::MAX, |first| first.stored_size.max(self.header.buffer_size));
        Ok(Buffer::parse(read_at(&self.file, offset, HEADER_SIZE, space)?, offset).filter(|b| b.filled <= largest))
    }

    /// The offset of the next buffer after `damaged`, or the file's end. Zeros are unused space, not damage.
    fn skip_damage(&mut self, damaged: u64, space: &mut Vec<u8>) -> io::Result<u64> {
        let (mut offset, mut only_zeros) = (damaged, true);
        let next = loop {
            let window = read_at(&self.file, offset, SEARCH_WINDOW + HEADER_SIZE, space)?;
            if window.is_empty() {
                break self.size;
            }
            if window.iter().any(|&byte| byte != 0) {
                let found = (offset..).zip(window.windows(HEADER_SIZE)).find(|&(at, bytes)| {
                    at > damaged && Buffer::parse(bytes, at).is_some_and(|buffer| self.is_typical(&buffer))
                });
                let skipped = found.map_or(window.len(), |(at, _)| (at - offset) as usize);
                only_zeros &= window.iter().take(skipped).all(|&byte| byte == 0);
                if let Some((at, _)) = found {
                    break at;
                }
            }
            offset += SEARCH_WINDOW as u64;
        };
        if !only_zeros || next < self.size {
            self.diagnostics.at_offset(Code::CorruptBuffer, damaged);
        }
        Ok(next)
    }

    /// Stricter than `Buffer::parse`, because the search tries every byte of other buffers' contents.
    fn is_typical(&self, buffer: &Buffer) -> bool {
        u32::from(buffer.cpu) < self.header.cpus
            && match buffer.compression {
                Compression::None => buffer.stored_size == self.header.buffer_size,
                Compression::Xpress => buffer.filled <= self.header.buffer_size,
                Compression::Other(_) => false,
            }
    }

    /// One odd buffer among readable ones is damage; otherwise the file is in a format that we do not read.
    fn refuse_other_compression(&self) -> Result<()> {
        if self.buffers.iter().any(|buffer| buffer.compression == Compression::Xpress) {
            return Ok(());
        }
        let format = self.buffers.iter().find_map(|buffer| match buffer.compression {
            Compression::Other(2) => Some("LZNT1".to_owned()),
            Compression::Other(4) => Some("XPRESS Huffman".to_owned()),
            Compression::Other(format) => Some(format!("format {format}")),
            _ => None,
        });
        format.map_or(Ok(()), |format| {
            let remedy = "on Windows, `xperf -merge IN.etl OUT.etl` writes a plain copy";
            Err(Error::file(&self.path, format!("compressed with {format}, and only plain XPRESS is read; {remedy}")))
        })
    }

    fn count_losses(&mut self) {
        let flagged = |flag: fn(&Buffer) -> bool| self.buffers.iter().filter(|buffer| flag(buffer)).count() as u64;
        let events = flagged(|buffer| buffer.lost_events).max(self.header.events_lost.into());
        let buffers = flagged(|buffer| buffer.lost_buffer).max(self.header.buffers_lost.into());
        self.diagnostics.count(Code::EventsLost, events);
        self.diagnostics.count(Code::BuffersLost, buffers);
        self.diagnostics.count(Code::FileNotClosed, u64::from(self.header.end_time == 0));
    }
}

fn grown(space: &mut Vec<u8>, size: usize) -> &mut [u8] {
    if space.len() < size {
        space.resize(size, 0);
    }
    space.split_at_mut(size).0
}

/// Gives fewer than `size` bytes only at the end of the file.
fn read_at<'a>(file: &File, offset: u64, size: usize, space: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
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
