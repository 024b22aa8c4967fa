//! The one graph that joins threads: by wake-ups, starts and exits, and by the CPUs and disks that they share.
//!
//! The ledger, the critical path and a stall's chain all walk it, and `what-if` replays it.

mod beats;
mod cpus;
mod disks;
mod edges;
mod pools;
mod spins;
mod walk;

pub use beats::{Beat, SYSTEM_TICK, is_on_a_tick, turns};
pub use cpus::{Blocker, CpuRuns, Cpus, Levels};
pub use disks::Disks;
pub use edges::{Edge, Via, finisher, is_poll};
pub use pools::{Pool, servers};
pub use spins::{SamplesByThread, Spins};
pub use walk::{IsMember, Link, LinkId, Path, Piece};
