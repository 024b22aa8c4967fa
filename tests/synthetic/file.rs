//! The file around the records: the log header, and compression.

use std::io::{self, Seek, Write};

use super::options::{START_FILETIME, UPTIME_SECONDS};
use super::write::{BUFFER_HEADER_LEN, BufferWriter};
use super::{Clock, Options, Payload, Windows, xpress};

const FORMAT_XPRESS: u8 = 3;
const FLAG_COMPRESSED: u8 = 0x40;
const BUFFER_TYPE_HEADER: u8 = 4;

pub struct TraceFile<W> {
    buffers: BufferWriter<Compressor<W>>,
}

impl<W: Write + Seek> TraceFile<W> {
    pub fn create(mut out: W, options: &Options) -> io::Result<Self> {
        out.write_all(&header_buffer(options, 0, 0)?)?;
        let out = Compressor { out, enabled: options.compress };
        Ok(Self { buffers: BufferWriter::new(out, options.buffer_size, options.windows > Windows::Seven) })
    }

    pub fn push(&mut self, cpu: u16, record: &[u8]) -> io::Result<()> {
        self.buffers.push(cpu, record)
    }

    pub fn close(self, options: &Options, end: u64) -> io::Result<W> {
        let (Compressor { mut out, .. }, buffers) = self.buffers.finish()?;
        if options.closed {
            out.rewind()?;
            out.write_all(&header_buffer(options, START_FILETIME + end / 100, buffers + 1)?)?;
        }
        Ok(out)
    }
}

fn header_buffer(options: &Options, end_filetime: u64, buffers: u32) -> io::Result<Vec<u8>> {
    let payload = log_header(options, end_filetime, buffers).bytes;
    let kind = if options.pointer_size == 8 { 0x02 } else { 0x01 };
    let header = Payload::new(8).u16(2).bytes(&[kind, 0xC0]).u16(32 + payload.len() as u16).zeros(10);
    let record = header.u64(options.timestamp(0)).zeros(8).bytes(&payload);

    // Windows leaves the first buffer of a compressed file plain, but may cut it short.
    let short_size = (BUFFER_HEADER_LEN + record.bytes.len()).next_multiple_of(512) as u32;
    let size = if options.compress { short_size } else { options.buffer_size };
    let mut writer = BufferWriter::new(Vec::new(), size, options.windows > Windows::Seven);
    writer.push(0, &record.bytes)?;
    let (mut buffer, _) = writer.finish()?;
    buffer[0x36] = BUFFER_TYPE_HEADER;
    Ok(buffer)
}

fn log_header(options: &Options, end_filetime: u64, buffers: u32) -> Payload {
    let (major, minor, build) = match options.windows {
        Windows::Seven => (6, 1, 7601),
        Windows::Ten => (10, 0, 19045),
        Windows::Eleven => (10, 0, 26100),
    };
    // The fields of the clocks not in use differ from the one in use, so that a reader cannot be right by luck.
    let (clock_type, counter_hz, mhz) = match options.clock {
        Clock::Counter { hz } => (1, hz, 3_000),
        Clock::SystemTime => (2, 2_500_000, 3_000),
        Clock::Cycles { mhz } => (3, 2_500_000, mhz),
    };
    let (format, mode) = if options.compress { ([2, 0], 0x0400_0001) } else { ([1, 5], 1) };
    Payload::new(options.pointer_size)
        .u32(options.buffer_size)
        .bytes(&[major, minor])
        .bytes(&format)
        .u32(build)
        .u32(options.cpus.into())
        .u64(end_filetime)
        .u32(156_250) // clock tick
        .u32(0) // size limit
        .u32(mode)
        .u32(buffers)
        .u32(1) // buffers at the start
        .u32(options.pointer_size as u32)
        .u32(options.events_lost)
        .u32(mhz)
        .pointers(&[0, 0])
        .zeros(176) // time zone
        .u64(START_FILETIME - UPTIME_SECONDS * 10_000_000)
        .u64(counter_hz)
        .u64(START_FILETIME)
        .u32(clock_type)
        .u32(options.buffers_lost)
        .wstr("Synthetic")
        .wstr(&options.file_name)
}

pub fn compressed_buffer(buffer: &[u8]) -> Vec<u8> {
    let filled = u32::from_le_bytes([buffer[0x30], buffer[0x31], buffer[0x32], buffer[0x33]]) as usize;
    let mut packed = buffer[..BUFFER_HEADER_LEN].to_vec();
    packed.extend(xpress::compress(&buffer[BUFFER_HEADER_LEN..filled]));
    let size = packed.len() as u32;
    packed[..4].copy_from_slice(&size.to_le_bytes());
    packed[0x2C] = FORMAT_XPRESS;
    packed[0x34] |= FLAG_COMPRESSED;
    packed
}

/// Takes one whole buffer per write, which is how `BufferWriter` hands them over.
struct Compressor<W> {
    out: W,
    enabled: bool,
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        if self.enabled {
            self.out.write_all(&compressed_buffer(buffer))?;
        } else {
            self.out.write_all(buffer)?;
        }
        Ok(buffer.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
