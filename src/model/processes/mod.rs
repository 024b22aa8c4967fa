//! Processes and threads: who they are, and when they lived.

pub mod census;
pub mod directory;
pub mod loggers;
pub mod process;
pub mod services;
