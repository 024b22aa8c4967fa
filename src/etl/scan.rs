//! Finding a file's buffers: by stepping from one to the next, and past damage by searching.

use std::fs::File;
use std::io;

use super::buffer::{Buffer, Compression, HEADER_SIZE};
use super::file::read_at;
use super::log_header::LogHeader;
use crate::diagnostics::{Code, Diagnostics};

/// A search reads little at first, since a badly damaged file needs many.
const SEARCH_WINDOWS: std::ops::Range<usize> = 1 << 10..1 << 18;

/// A header, and the bytes of its first record that give the kind.
const PROBE_SIZE: usize = HEADER_SIZE + 4;

pub fn find_buffers(file: &File, size: u64, header: &LogHeader) -> io::Result<(Vec<Buffer>, Diagnostics)> {
    let mut scan = Scan { file, size, header, space: Vec::new(), buffers: Vec::new() };
    let mut diagnostics = Diagnostics::default();
    let mut offset = 0;
    while offset != size {
        if let Some(buffer) = scan.buffer_at(offset)? {
            scan.buffers.push(buffer);
            offset = buffer.end_offset();
            continue;
        }
        // The fault may be the last buffer's size, or bytes lost from it, so the next may begin inside it.
        let inside_last = scan.buffers.last().map_or(0, |last| last.file_offset) + HEADER_SIZE as u64;
        if let Some(next) = scan.search(inside_last)? {
            diagnostics.at_offset(Code::CorruptBuffer, offset.min(next.file_offset));
            scan.buffers.last_mut().into_iter().for_each(|last| last.end_at(next.file_offset.min(offset)));
            scan.buffers.push(next);
            offset = next.end_offset();
            continue;
        }
        if offset + HEADER_SIZE as u64 > size {
            diagnostics.add(Code::FileTruncated, 1, || format!("at byte {size}"));
        } else if !scan.is_unused_from(offset)? {
            diagnostics.at_offset(Code::CorruptBuffer, offset);
        }
        break;
    }
    let is_explained = header.is_ring || diagnostics.iter().next().is_some();
    if scan.buffers.len() < header.buffers_written as usize && !is_explained {
        diagnostics.add(Code::FileTruncated, 1, || format!("at byte {offset}"));
    }
    Ok((scan.buffers, diagnostics))
}

struct Scan<'a> {
    file: &'a File,
    size: u64,
    header: &'a LogHeader,
    space: Vec<u8>,
    buffers: Vec<Buffer>,
}

impl Scan<'_> {
    fn buffer_at(&mut self, offset: u64) -> io::Result<Option<Buffer>> {
        // Whatever has been appended since the file was opened is left alone.
        if offset > self.size {
            return Ok(None);
        }
        let buffer = Buffer::parse(read_at(self.file, offset, HEADER_SIZE, &mut self.space)?, offset);
        let Some(first) = self.buffers.first() else { return Ok(buffer) };
        // A damaged size that is believed would hide the good buffers that it covers.
        let largest = first.stored_size.max(self.header.buffer_size);
        Ok(buffer.filter(|buffer| match buffer.compression {
            Compression::None => buffer.stored_size <= largest,
            _ => buffer.filled <= largest && buffer.stored_size / 2 <= largest,
        }))
    }

    /// The first likely buffer at or after `offset`.
    fn search(&mut self, mut offset: u64) -> io::Result<Option<Buffer>> {
        let mut length = SEARCH_WINDOWS.start;
        let (header, first) = (self.header, self.buffers.first());
        while offset < self.size {
            let window = read_at(self.file, offset, length + PROBE_SIZE - 1, &mut self.space)?;
            if !is_zeros(window) {
                let mut headers = (offset..self.size).zip(window.windows(PROBE_SIZE));
                if let Some(found) = headers.find_map(|(at, bytes)| typical_buffer(bytes, at, header, first)) {
                    return Ok(Some(found));
                }
            }
            offset += length as u64;
            length = SEARCH_WINDOWS.end.min(2 * length);
        }
        Ok(None)
    }

    /// A file whose space was set aside beforehand ends in zeros.
    fn is_unused_from(&mut self, offset: u64) -> io::Result<bool> {
        for offset in (offset..self.size).step_by(SEARCH_WINDOWS.end) {
            if !is_zeros(read_at(self.file, offset, SEARCH_WINDOWS.end, &mut self.space)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Stricter than `Buffer::parse`, because a search tries every byte, and plain records can pass for a header.
fn typical_buffer(bytes: &[u8], offset: u64, header: &LogHeader, first: Option<&Buffer>) -> Option<Buffer> {
    Buffer::parse(bytes, offset).filter(|buffer| u32::from(buffer.cpu) < header.cpus).filter(|buffer| {
        match buffer.compression {
            Compression::None => {
                let has_usual_size = buffer.stored_size == header.buffer_size
                    || first.is_some_and(|first| first.stored_size == buffer.stored_size);
                has_usual_size && matches!(bytes.get(HEADER_SIZE..), Some([_, _, 1..=0x15, 0xc0] | [_, _, 0, 0x90]))
            }
            Compression::Xpress => {
                header.is_compressed && buffer.filled.max(buffer.stored_size / 2) <= header.buffer_size
            }
            Compression::Other(_) => false,
        }
    })
}

fn is_zeros(bytes: &[u8]) -> bool {
    bytes.chunks(4096).all(|page| [0; 4096].starts_with(page))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::etl::EtlFile;

    #[test]
    #[ignore = "needs ../shared"]
    fn in_real_traces_a_search_finds_each_buffer_and_nothing_else() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces");
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let mut searches = 0;
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "etl")) {
            let (EtlFile { size, header, buffers, .. }, file) =
                (EtlFile::open(&path).unwrap(), File::open(&path).unwrap());
            let mut scan = Scan { file: &file, size, header: &header, space: Vec::new(), buffers: buffers.clone() };
            for [buffer, next] in buffers.array_windows() {
                let found = scan.search(buffer.file_offset + 1).unwrap().map(|found| found.file_offset);
                assert_eq!(found, Some(next.file_offset), "{path:?}");
                searches += 1;
            }
        }
        assert!(searches > 100);
    }
}
