//! The workloads behind the traces in `testdata`. Tests play them again to learn the truth about those.

mod build;
mod cache;
pub mod every_type;
mod orders;
mod packets;
mod pascal;
mod request;
mod variants;
mod viewer;

pub use build::build;
pub use cache::{cache, cache_blocked};
pub use orders::orders;
pub use packets::packets;
pub use pascal::pascal;
pub use request::request;
pub use variants::{STORY_END, add_application_events, story, variants};
pub use viewer::{fast, mixed, mixed_images, slow};

use super::Stacks;
use super::simulator::Workload;

/// Each file's name and workload.
pub fn all() -> Vec<(&'static str, Workload)> {
    vec![
        ("mixed.etl", mixed("mixed")),
        ("pascal.etl", pascal()),
        ("build.etl", build()),
        ("packets.etl", packets()),
        ("fast.etl", fast()),
        ("slow.etl", slow()),
        ("request.etl", request()),
        ("cache.etl", cache()),
        ("cache-blocked.etl", cache_blocked()),
        ("orders.etl", orders()),
    ]
}

/// A machine whose traces are small enough to commit.
fn machine(cpus: u16) -> Workload {
    Workload::new(cpus).options(|options| {
        options.compress = true;
        options.stacks = Stacks::Cached;
        options.buffer_size = 64 * 1024;
    })
}
