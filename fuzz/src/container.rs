//! Buffers, records and decompression.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use crate::etl::{BufferSpace, EtlFile, Fields, Records};

#[path = "../../src/etl/xpress.rs"]
mod xpress;
#[path = "../../tests/synthetic/xpress.rs"]
mod xpress_writer;

pub fn open(data: &[u8]) -> Option<EtlFile> {
    static FILE: LazyLock<File> = LazyLock::new(|| tempfile::tempfile().unwrap());
    FILE.write_all_at(data, 0).and_then(|()| FILE.set_len(data.len() as u64)).unwrap();
    EtlFile::from_file(FILE.try_clone().unwrap(), "fuzz.etl".as_ref()).ok()
}

pub fn buffers(data: &[u8]) {
    let Some(file) = open(data) else { return };
    assert!(file.buffers.is_sorted_by(|a, b| a.file_offset < b.file_offset));
    let mut space = BufferSpace::default();
    for buffer in &file.buffers {
        let body = file.read_body(buffer, &mut space).expect("the file does not change").unwrap_or_default();
        let payloads = Records::new(body).flatten().map(|record| {
            file.clock.time_ns(record.timestamp);
            record.payload.len()
        });
        assert!(payloads.sum::<usize>() <= body.len());
    }
}

/// Two bytes of size, then the stream. The bytes also serve as plain text, which must survive a round trip.
pub fn decompression(data: &[u8]) {
    let inflate = |input: &[u8], size: usize, stale: u8| {
        let mut output = vec![stale; size + xpress::SLACK];
        xpress::decompress(input, &mut output, size).map(|()| output[..size].to_vec())
    };
    let Some((&size, stream)) = data.split_first_chunk() else { return };
    let size = u16::from_le_bytes(size).into();
    assert_eq!(inflate(stream, size, 0), inflate(stream, size, 0xff), "an earlier buffer's bytes show through");
    assert_eq!(inflate(&xpress_writer::compress(data), data.len(), 0).as_deref(), Some(data));
}
