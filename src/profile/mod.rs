//! One engine for every profile. It sums amounts by thread and stack, and knows nothing of what they measure.

mod annotate;
mod calls;
mod costs;
mod coverage;
mod edges;
pub mod paths;
mod subject;
mod totals;
mod weights;

pub use calls::CallNode;
pub use costs::Costs;
pub use coverage::note_cut_stacks;
pub use totals::{Profile, Totals};
pub use weights::{Moment, StackWeight, Weight, by_thread, by_thread_and_stack, by_tool_and_stack, over_time};
