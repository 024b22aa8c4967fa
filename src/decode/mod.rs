//! Decodes buffers in parallel into rows, then merges those in time order.

mod batch;
mod gathered;
mod interner;
mod io;
mod lifetimes;
mod needs;
mod profile;
mod rows;
mod time_order;

use std::ops::RangeInclusive;

use rayon::prelude::*;

pub use gathered::*;
pub use interner::{Interned, Interner, Key, fingerprint};
pub use needs::{Needs, Recorded, Source};
pub use rows::*;
pub use time_order::in_time_order;

use crate::diagnostics::Code;
use crate::error::Result;
use crate::etl::limits::{HOUR_NS, MAX_DURATION_NS};
use crate::etl::{Buffer, BufferSpace, EtlFile};
use batch::Batch;

/// Batches depend on the file alone, so the rows' order does not depend on the number of threads.
const BATCH_BYTES: u32 = 4 << 20;

/// What rows refer to by [`Key`], so that a repeated stack or text is stored once.
#[derive(Default)]
struct Interners {
    stacks: Interner<RawStack>,
    texts: Interner<String>,
    image_files: Interner<ImageFile>,
    identities: Interner<ImageIdentity>,
}

pub struct Decoded {
    pub rows: Rows,
    pub stacks: Interned<RawStack>,
    pub texts: Interned<String>,
    pub image_files: Interned<ImageFile>,
    pub identities: Interned<ImageIdentity>,
}

/// Decodes the files of one recording, whose clocks share a zero. `advance` is told of bytes as they are read.
pub fn decode(files: &[EtlFile], needs: Needs, advance: &(dyn Fn(u64) + Sync)) -> Result<Decoded> {
    let bytes: usize = files.iter().flat_map(|file| &file.buffers).map(|buffer| buffer.filled as usize).sum();
    let interners = Interners {
        // Threads are sampled in far more places than they wait in.
        stacks: Interner::for_about(bytes / if needs.has(Needs::SAMPLE_STACKS) { 1100 } else { 20_000 }),
        texts: Interner::for_about(bytes / 20_000),
        ..Interners::default()
    };
    let times = plausible_times(files);
    let batches: Vec<_> = files.iter().flat_map(|file| batches(file).map(move |buffers| (file, buffers))).collect();
    let decoded = batches.into_par_iter().map_init(BufferSpace::default, |space, (file, buffers)| {
        let mut batch = Batch::new(file, needs, times.clone(), &interners);
        for buffer in buffers {
            batch.add_buffer(buffer, file.read_body(buffer, space)?);
            advance(buffer.stored_size.into());
        }
        Ok(batch.finish())
    });
    let mut rows = Rows::merge(decoded.collect::<Result<_>>()?);
    for file in files {
        rows.diagnostics.merge(&file.diagnostics);
        rows.diagnostics.count(Code::FileChanged, file.has_changed().into());
    }
    Ok(Decoded {
        rows,
        stacks: interners.stacks.finish(),
        texts: interners.texts.finish(),
        image_files: interners.image_files.finish(),
        identities: interners.identities.finish(),
    })
}

fn batches(file: &EtlFile) -> impl Iterator<Item = &[Buffer]> {
    let mut bytes = 0;
    file.buffers.chunk_by(move |buffer, _| {
        bytes = if bytes >= BATCH_BYTES { 0 } else { bytes } + buffer.filled;
        bytes < BATCH_BYTES
    })
}

/// Sound records run a little past the header's end, and a ring's may precede its header.
fn plausible_times(files: &[EtlFile]) -> RangeInclusive<i64> {
    let last = |file: &EtlFile| file.header.duration_ns().unwrap_or(MAX_DURATION_NS);
    let start = |file: &EtlFile| file.header.clock.map_or(0, |own| file.clock.time_ns(own.zero));
    -HOUR_NS..=files.iter().map(|file| start(file) + last(file)).max().unwrap_or(0).clamp(0, MAX_DURATION_NS) + HOUR_NS
}
