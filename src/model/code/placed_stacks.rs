//! Stacks whose addresses were placed in their modules before, as an export keeps them.

use crate::model::{Location, StackId};

#[derive(Default)]
pub struct PlacedStacks {
    pub stacks: Vec<PlacedStack>,
    pub locations: Vec<Location>,
}

#[derive(Clone, Debug, Default)]
pub struct PlacedStack {
    /// Places in the list of locations, innermost first; never empty.
    pub frames: Box<[u32]>,
    /// Of the samples that have it; 0 for a wait's.
    pub innermost_address: u64,
    pub is_lone_address: bool,
}

impl PlacedStacks {
    #[inline]
    pub(in crate::model) fn get(&self, id: StackId) -> Option<&PlacedStack> {
        self.stacks.get(id.index())
    }

    #[inline]
    pub(in crate::model) fn location(&self, frame: u32) -> Location {
        self.locations[frame as usize]
    }
}
