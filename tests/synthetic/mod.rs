//! Traces with known truth. Times are nanoseconds from the trace's start.
//!
//! A test scripts events one by one, in any order:
//!
//! ```ignore
//! let app = Image::new(r"C:\app\app.exe", 0x40_0000, 0x1_0000);
//! let mut trace = Trace::new();
//! trace.existing(Process::new(100, "app.exe"), &[101], &[&app]);
//! trace.at(5 * MS).cpu(1).switch(0, 101, Leaves::Preempted);
//! trace.at(6 * MS).cpu(1).sample_with_stack(101, &[app.at(0x1010), app.at(0x2020)]);
//! let bytes = trace.finish(10 * MS);
//! ```
//!
//! Uses only the standard library and random numbers, and shares no code with the reader.

// Tests, examples and benchmarks each use a part.
#![allow(dead_code, unused_imports)]

#[path = "../../src/etl/write.rs"]
pub mod write;

mod at;
mod costs;
mod file;
mod image;
mod io;
pub mod logged;
pub mod mutate;
mod options;
mod payload;
mod process;
mod profile;
pub mod samples;
pub mod simulator;
mod switch;
mod trace;
pub mod xpress;

pub use at::{At, Header};
pub use costs::memory;
pub use file::compressed_buffer;
pub use image::{Image, Pdb, programs_folder};
pub use io::{Direction, DiskRequest, FileOperation, NAME_NOT_FOUND, OpenFile, Protocol};
pub use logged::Logged;
pub use options::{Clock, Options, Stacks, Windows};
pub use payload::Payload;
pub use process::{Process, Thread};
pub use profile::Half;
pub use switch::{Leaves, Switch, reason};
pub use trace::Trace;
pub use write::guid;

pub const US: u64 = 1_000;
pub const MS: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

/// In the unit of the reports.
pub fn to_ms(ns: u64) -> f64 {
    ns as f64 / MS as f64
}
