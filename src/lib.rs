//! Analysis of Windows ETW traces (`.etl`) on any OS, into polars dataframes.
//!
//! ```
//! use etl_analyze::{Options, Trace};
//!
//! let trace = Trace::open("testdata/build.etl")?;
//! let summary = trace.summary(&Options::new())?;
//! println!("{:?} {:?}", summary.verdict, summary.warnings);
//! let tools = trace.query("breakdown", &Options::new().process("make"))?;
//! assert_eq!(tools.column("tool")?.str()?.get(0), Some("cc1.exe"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod analysis;
mod cli;
mod decode;
mod diagnostics;
mod error;
mod etl;
mod events;
mod input;
mod interrupt;
mod memory;
mod model;
mod output;
mod paged;
mod panics;
mod parallel;
mod profile;
mod query;
mod record;
mod session;
mod symbols;
#[cfg(test)]
#[allow(clippy::duplicate_mod)]
#[path = "../tests/synthetic/mod.rs"]
mod synthetic;
mod tables;
mod text;

/// The binary's entry point, and no part of the library's interface.
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::{Error, ErrorKind};
pub use output::Written;
pub use polars_core::frame::DataFrame;
pub use query::{Answer, Options, Sources, Time, Trace};
