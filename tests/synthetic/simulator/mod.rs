//! Plays a workload on some CPUs, writes the trace as Windows would, and knows what really happened.
//!
//! ```ignore
//! let worker = Script::new().lock("queue").compute(5 * MS).unlock("queue");
//! let main = Script::new().start_thread(&worker).read(r"C:\data\a.bin", 4096, 3 * MS).join_threads();
//! let (bytes, truth) = Workload::new(2).launch(Program::new(r"C:\app\app.exe", main)).play();
//! ```

mod counters;
mod desktop;
mod machine;
mod script;
mod steps;
mod troubles;
mod truth;
pub mod windows;
mod workload;

pub use counters::{Counters, Rates};
pub use desktop::SERVICES_TIMER;
pub use script::{Job, Program, Script};
pub use truth::{Interval, State, Times, Truth};
pub use workload::{Recording, Workload};
