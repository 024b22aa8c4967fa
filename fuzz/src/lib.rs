//! The fuzz targets' bodies. The product's modules are included by path, since most of them are private.

#![allow(dead_code, unused_imports)]

#[path = "../../src/analysis/mod.rs"]
mod analysis;
#[path = "../../src/decode/mod.rs"]
mod decode;
#[path = "../../src/diagnostics.rs"]
mod diagnostics;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/etl/mod.rs"]
mod etl;
#[path = "../../src/events/mod.rs"]
mod events;
#[path = "../../src/input/mod.rs"]
mod input;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../tests/synthetic/mutate.rs"]
mod mutate;
#[path = "../../src/paged.rs"]
mod paged;
#[path = "../../src/panics.rs"]
mod panics;
#[path = "../../src/parallel.rs"]
mod parallel;
#[path = "../../src/profile/mod.rs"]
mod profile;
#[path = "../../src/session/mod.rs"]
mod session;
#[path = "../../src/symbols/mod.rs"]
mod symbols;
#[path = "../../src/text.rs"]
mod text;

mod container;
mod names;
mod packed;
mod reports;
mod schemas;

pub use container::{buffers, decompression};
use etl::write;
pub use names::{pascal_names, stabs, symbol_paths};
pub use packed::{huffman, packed_stream};
pub use reports::{events, mutate_events};
pub use schemas::schemas;

/// So that a run can be repeated, and coverage is not blurred by scheduling.
fn use_one_thread() {
    static POOL: std::sync::Once = std::sync::Once::new();
    POOL.call_once(|| {
        // The fuzzer's own hook would abort on the panics of other crates that the product contains.
        panics::hide_those_caught(|| ());
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    });
}
