//! What explains the time: profiles, wait kinds and sites, stalls, parallelism and the critical path.

mod annotate;
mod calls;
mod causes;
mod chains;
mod critical_path;
mod frames;
mod kinds;
mod names;
mod parallelism;
mod profile;
mod rules;
mod sites;
mod stalls;
mod states;
mod view;
mod waits;
mod weights;

pub use frames::FrameReader;
pub use kinds::{Evidence, State, StateTimes, TimeKind, WaitKind};
pub use names::{Frame, Function, FunctionId, Names, address_label, is_bounds_only};
pub use profile::Totals;
pub use rules::Rules;
pub use view::{Params, View};
pub use waits::Wait;
pub use weights::{StackWeight, Weight};
