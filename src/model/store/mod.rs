//! The families of events, such as file operations and collections, in one store.

pub mod collections;
pub mod counters;
pub mod event_store;
pub mod families;
pub mod file_calls;
pub mod file_names;
pub mod logged;
pub mod memory;
pub mod pauses;
pub mod placing;
