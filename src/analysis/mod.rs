//! What explains the time: profiles, wait kinds and sites, stalls, parallelism and the critical path.

mod annotate;
mod anomalies;
mod calls;
mod causes;
mod chains;
mod critical_path;
mod frames;
mod kinds;
mod names;
mod ownership;
mod parallelism;
mod params;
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
pub use params::Params;
pub use profile::Totals;
pub use rules::Rules;
pub use view::View;
pub use waits::Wait;
pub use weights::{StackWeight, Weight};
