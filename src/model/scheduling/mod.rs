//! Who ran when, and who woke whom.

pub mod blocks;
pub mod build;
pub mod cpu_switches;
pub mod losses;
pub mod runs;
pub mod series;
pub mod timeline;
pub mod unsampled;
pub mod wakeups;
