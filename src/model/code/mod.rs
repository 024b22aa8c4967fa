//! Code and stacks: what was loaded where, and what an address or a sample belongs to.

pub mod address_space;
pub mod builds;
pub mod image;
pub mod lives;
pub mod location;
pub mod methods;
pub mod modules;
pub mod placed_stacks;
pub mod samples;
pub mod stack_join;
pub mod stacks;
