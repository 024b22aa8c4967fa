//! Writes records into per-CPU buffers. A trace is just such buffers laid end to end, after one with the log header.
//!
//! Uses only the standard library, because the tests include this file by path.

use std::collections::BTreeMap;
use std::io::{self, Write};

pub const BUFFER_HEADER_LEN: usize = 72;
const CLASSIC_HEADER_LEN: usize = 48;
const RECORD_ALIGNMENT: usize = 8;
const RECORD_MARKER: u8 = 0xC0;
const UNUSED_BYTE: u8 = 0xFF;
const STATE_FLUSHED: u32 = 3;
const FLAG_WIDE_CPU: u16 = 0x20;

/// A GUID in its order on disk, from its digits as usually written: `guid(0x68fdd900_4a3e_11d1_84f4_0000f80464e3)`.
pub const fn guid(digits: u128) -> [u8; 16] {
    let b = digits.to_be_bytes();
    [b[3], b[2], b[1], b[0], b[5], b[4], b[7], b[6], b[8], b[9], b[10], b[11], b[12], b[13], b[14], b[15]]
}

/// `EVENT_TRACE_HEADER`, under which merging tools add image ids and the volume table.
#[derive(Clone, Copy, Debug)]
pub struct ClassicHeader {
    pub guid: [u8; 16],
    pub opcode: u8,
    pub version: u16,
    pub pid: u32,
    pub tid: u32,
    /// In the trace's raw clock.
    pub timestamp: i64,
    /// Whether the payload's pointers take 8 bytes.
    pub is_64_bit: bool,
}

impl ClassicHeader {
    /// This header followed by `payload`.
    pub fn record(&self, payload: &[u8]) -> io::Result<Vec<u8>> {
        let len = CLASSIC_HEADER_LEN + payload.len();
        let size = u16::try_from(len).map_err(|_| invalid(format!("a record of {len} bytes is too long")))?;
        let kind = if self.is_64_bit { 0x14 } else { 0x0A };
        let mut record = Vec::with_capacity(len);
        record.extend(size.to_le_bytes());
        record.extend([kind, RECORD_MARKER, self.opcode, 0]);
        record.extend(self.version.to_le_bytes());
        record.extend(self.tid.to_le_bytes());
        record.extend(self.pid.to_le_bytes());
        record.extend(self.timestamp.to_le_bytes());
        record.extend(self.guid);
        record.resize(CLASSIC_HEADER_LEN, 0);
        record.extend_from_slice(payload);
        Ok(record)
    }
}

/// Keeps a buffer open for each CPU and writes it out when it is full.
pub struct BufferWriter<W> {
    out: W,
    buffer_size: usize,
    wide_cpu: bool,
    open: BTreeMap<u16, Vec<u8>>,
    written: u32,
}

impl<W: Write> BufferWriter<W> {
    /// `buffer_size` must be the log header's. `wide_cpu` marks CPU numbers as 16 bits, as Windows 8 and later do.
    pub fn new(out: W, buffer_size: u32, wide_cpu: bool) -> Self {
        Self { out, buffer_size: buffer_size as usize, wide_cpu, open: BTreeMap::new(), written: 0 }
    }

    /// Adds a whole record, header included. Within a buffer, readers expect time never to fall.
    pub fn push(&mut self, cpu: u16, record: &[u8]) -> io::Result<()> {
        let padded_len = record.len().next_multiple_of(RECORD_ALIGNMENT);
        if BUFFER_HEADER_LEN + padded_len > self.buffer_size {
            let (len, size) = (record.len(), self.buffer_size);
            return Err(invalid(format!("a record of {len} bytes does not fit a buffer of {size}")));
        }
        if cpu > u16::from(u8::MAX) && !self.wide_cpu {
            return Err(invalid(format!("CPU {cpu} does not fit a one-byte CPU number")));
        }
        if self.open.get(&cpu).is_some_and(|buffer| buffer.len() + padded_len > self.buffer_size) {
            self.flush_cpu(cpu)?;
        }
        let buffer = self.open.entry(cpu).or_insert_with(|| vec![0; BUFFER_HEADER_LEN]);
        let end = buffer.len() + padded_len;
        buffer.extend_from_slice(record);
        buffer.resize(end, 0);
        Ok(())
    }

    /// As `push`, and dates the buffer by its latest record as the kernel does, for Windows' own reader to go by.
    pub fn push_at(&mut self, cpu: u16, timestamp: i64, record: &[u8]) -> io::Result<()> {
        self.push(cpu, record)?;
        if let Some(buffer) = self.open.get_mut(&cpu).filter(|_| timestamp != 0) {
            buffer[0x10..0x18].copy_from_slice(&timestamp.to_le_bytes());
        }
        Ok(())
    }

    /// Writes the open buffers. Returns the output and the number of buffers written, which the log header counts.
    pub fn finish(mut self) -> io::Result<(W, u32)> {
        while let Some(&cpu) = self.open.keys().next() {
            self.flush_cpu(cpu)?;
        }
        self.out.flush()?;
        Ok((self.out, self.written))
    }

    fn flush_cpu(&mut self, cpu: u16) -> io::Result<()> {
        let Some(mut buffer) = self.open.remove(&cpu) else { return Ok(()) };
        let filled = (buffer.len() as u32).to_le_bytes();
        let flags = if self.wide_cpu { FLAG_WIDE_CPU } else { 0 };
        let mut set = |offset: usize, field: &[u8]| buffer[offset..offset + field.len()].copy_from_slice(field);
        set(0x00, &(self.buffer_size as u32).to_le_bytes());
        set(0x04, &filled); // SavedOffset
        set(0x08, &filled); // CurrentOffset
        set(0x18, &i64::from(self.written).to_le_bytes()); // SequenceNumber
        set(0x28, &cpu.to_le_bytes());
        set(0x2C, &STATE_FLUSHED.to_le_bytes());
        set(0x30, &filled); // FilledBytes
        set(0x34, &flags.to_le_bytes());
        buffer.resize(self.buffer_size, UNUSED_BYTE);
        self.out.write_all(&buffer)?;
        self.written += 1;
        Ok(())
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
