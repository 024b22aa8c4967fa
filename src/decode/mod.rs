//! Decodes buffers in parallel into rows, then merges those in time order.

mod batch;
mod costs;
mod dating;
mod families;
mod files;
mod gathered;
mod horizon;
mod interner;
mod lifetimes;
mod log;
mod needs;
mod packed;
mod profile;
mod rows;
mod runtimes;
mod time_order;
mod values;

pub use families::FamilyRows;
pub use gathered::*;
pub use horizon::Horizon;
pub use interner::{Interned, Interner, Key, fingerprint};
pub use log::{Kind, Log, LogRequest, LoggedRow, RegionEdge, RegionName};
pub use needs::Needs;
pub use packed::PackedAddresses;
pub use rows::*;
pub use time_order::in_time_order;
pub use values::Values;

use crate::diagnostics::Code;
use crate::error::Result;
use crate::etl::{Buffer, BufferSpace, EtlFile};
use crate::parallel::in_turn;
use batch::Batch;
use dating::Times;

/// Batches depend on the file alone, so the rows' order does not depend on the number of threads.
const BATCH_BYTES: u32 = 4 << 20;

// These keep apart texts that have the same bytes in different encodings. A field's text is UTF-8.
const WIDE_TEXT_SEED: u64 = 0;
const NARROW_TEXT_SEED: u64 = 1;
const FIELD_TEXT_SEED: u64 = 2;

/// What rows refer to by [`Key`], so that a repeated stack or text is stored once.
#[derive(Default)]
struct Interners {
    stacks: Interner<RawStack>,
    texts: Interner<String>,
    /// Apart from the texts, so that the model can take them over. They can be most of a trace.
    paths: Interner<NtPath>,
    image_files: Interner<ImageFile>,
    identities: Interner<ImageIdentity>,
}

pub struct Decoded {
    pub rows: Rows,
    pub log: Log,
    pub stacks: Interned<RawStack>,
    pub texts: Interned<String>,
    pub paths: Interned<NtPath>,
    pub image_files: Interned<ImageFile>,
    pub identities: Interned<ImageIdentity>,
}

/// Decodes the files of one recording, whose clocks share a zero. `advance` is told of bytes as they are read, and can stop that.
pub fn decode(
    files: &[EtlFile],
    needs: Needs,
    request: &LogRequest,
    horizon: Horizon,
    advance: &(dyn Fn(u64) -> Result<()> + Sync),
) -> Result<Decoded> {
    let bytes: usize = files.iter().flat_map(|file| &file.buffers).map(|buffer| buffer.filled as usize).sum();
    // Guesses at how much of a trace goes to each distinct value. Threads are sampled in more places than they wait in.
    let bytes_per_stack = if needs.has(Needs::SAMPLE_STACKS) { 1100 } else { 20_000 };
    let bytes_per_text = 20_000;
    let interners = Interners {
        stacks: Interner::for_about(bytes / bytes_per_stack),
        texts: Interner::for_about(bytes / bytes_per_text),
        paths: Interner::for_about(bytes / bytes_per_text),
        ..Interners::default()
    };
    let times = Times::of(files);
    let numbered = files.iter().enumerate();
    let batches: Vec<_> =
        numbered.flat_map(|(number, file)| batches(file).map(move |buffers| (number, file, buffers))).collect();
    let decoded = in_turn(&batches, |space: &mut BufferSpace, &(number, file, buffers)| -> Result<Rows> {
        let mut batch = Batch::new(file, number, needs, times.clone(), horizon, &interners);
        for buffer in buffers {
            batch.add_buffer(buffer, file.read_body(buffer, space)?);
        }
        advance(buffers.iter().map(|buffer| u64::from(buffer.stored_size)).sum())?;
        Ok(batch.finish())
    });
    let mut rows = Rows { horizon, ..Rows::merge(decoded?) };
    times.check(&mut rows);
    dating::check_pace(files, &mut rows);
    let mut log = Log::plan(&mut rows, needs, request);
    log::read(&mut log, &mut rows, files, needs, &times, &interners)?;
    for file in files {
        rows.diagnostics.merge(&file.diagnostics);
        rows.diagnostics.count(Code::FileChanged, file.has_changed().into());
    }
    Ok(Decoded {
        rows,
        log,
        stacks: interners.stacks.finish(),
        texts: interners.texts.finish(),
        paths: interners.paths.finish(),
        image_files: interners.image_files.finish(),
        identities: interners.identities.finish(),
    })
}

fn batches(file: &EtlFile) -> impl Iterator<Item = &[Buffer]> {
    let mut bytes = 0;
    file.buffers.chunk_by(move |buffer, _| {
        if bytes >= BATCH_BYTES {
            bytes = 0;
        }
        bytes += buffer.filled;
        bytes < BATCH_BYTES
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_that_grows_while_it_is_read_gets_a_warning() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(include_bytes!("../../testdata/fast.etl")).unwrap();
        let files = [EtlFile::open(file.path()).unwrap()];
        let is_warned_of = |added: &[u8]| {
            let grow = |_| file.as_file().write_all(added).map_err(crate::error::Error::query);
            let decoded = decode(&files, Needs::NOTHING, &LogRequest::default(), Horizon::default(), &grow).unwrap();
            decoded.rows.diagnostics.has(Code::FileChanged)
        };
        assert_eq!([is_warned_of(b""), is_warned_of(b"more")], [false, true]);
    }
}
