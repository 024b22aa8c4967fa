//! Stacks whose addresses were placed in their modules before, as an export keeps them.

use super::Location;

#[derive(Clone, Debug, Default)]
pub struct PlacedStack {
    /// Innermost first; never empty.
    pub locations: Box<[Location]>,
    /// Of the samples that have it; 0 for a wait's.
    pub innermost_address: u64,
    pub is_lone_address: bool,
}
