//! Our own ids, which unlike Windows' are never reused. Each indexes the list of its things.

use std::num::NonZeroU32;

use rayon::prelude::*;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(std::num::NonZeroU32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self($crate::model::ids::one_based(index))
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl From<$name> for i64 {
            fn from(id: $name) -> i64 {
                id.index() as i64
            }
        }

        impl<T> std::ops::Index<$name> for Vec<T> {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> std::ops::IndexMut<$name> for Vec<T> {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    )*};
}
pub(crate) use ids;

/// Never zero, so that an optional id takes no more room than an id.
#[inline]
pub fn one_based(index: usize) -> NonZeroU32 {
    NonZeroU32::MIN.saturating_add(index as u32)
}

ids! {
    ProcessId,
    ThreadId,
    /// All processes with one file name, in any letter case.
    ToolId,
    ImageId,
    MethodId,
    StackId,
    PathId,
}

/// Sorts items into `count` lists, keeping their order, and frees each block as it goes.
pub fn grouped<T: Sync>(count: usize, blocks: Vec<Vec<T>>, group: impl Fn(&T) -> usize + Sync) -> Vec<Vec<T>> {
    let of_block = |block: &Vec<T>| Vec::from_iter(block.iter().map(|item| group(item) as u32));
    let (numbers, mut sizes): (Vec<_>, _) = (blocks.par_iter().map(of_block).collect(), vec![0; count]);
    numbers.iter().flatten().for_each(|&number| sizes[number as usize] += 1);
    let mut groups: Vec<Vec<T>> = sizes.into_iter().map(Vec::with_capacity).collect();
    for (block, numbers) in blocks.into_iter().zip(numbers) {
        block.into_iter().zip(numbers).for_each(|(item, number)| groups[number as usize].push(item));
    }
    groups
}
