//! What explains the time: kinds and sites of waits, stalls, parallelism and the critical path.
//!
//! Each analysis is a function of the trace's [`Facts`], a scope, the options and the earlier answers that it needs.

mod causes;
pub mod chains;
pub mod counters;
pub mod critical_path;
pub mod disk_use;
mod facts;
pub mod file_use;
mod frames;
mod function_search;
pub mod graph;
mod kinds;
pub mod ledger;
pub mod locks;
mod measure;
pub mod memory;
mod names;
mod naming;
mod notes;
mod ownership;
pub mod parallelism;
mod params;
pub mod path_steps;
mod purposes;
mod reach;
pub mod region_fields;
pub mod region_tree;
pub mod regions;
mod reshaping;
mod rules;
mod shape;
mod sites;
pub mod stalls;
pub mod states;
pub mod subject;

mod system_calls;
mod waits;
mod wakers;
pub mod what_if;

pub use facts::{Facts, Schedule};
pub use frames::FrameReader;
pub use function_search::FunctionSearch;
pub use kinds::{Evidence, Purpose, State, StateTimes, TimeKind, WaitKind};
pub use measure::{ALLOC, COMMIT, Measure};
pub use names::{Frame, Function, FunctionId, LineId, Names, Naming};
pub use naming::name_stacks;
pub use notes::{Note, Noted};
pub use params::Params;
pub use purposes::Judgements;
pub use reshaping::Reshaping;
pub use rules::Rules;
pub use shape::{Shape, reshape};
pub use sites::Sites;
pub use waits::{Tally, Wait, Waits};
