//! The families that are kept in the store of events. Each file holds the schemas and parsers of one topic.

pub mod counter;
pub mod disk;
pub mod dotnet;
pub mod file;
pub mod hard_fault;
pub mod interrupt;
pub mod log;
pub mod memory;
pub mod network;
pub mod window_delay;
