//! Merges rows from many buffers by time, without copying them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// Each block is in time order. Rows at one time keep the blocks' order, and a block is freed once it is used up.
pub fn in_time_order<T, Time: Ord + Copy>(blocks: Vec<Vec<T>>, time: impl Fn(&T) -> Time) -> impl Iterator<Item = T> {
    let starts = blocks.iter().enumerate().filter_map(|(index, block)| Some(Reverse((time(block.first()?), index))));
    let mut unopened: Vec<_> = starts.collect();
    unopened.sort_unstable();
    let mut blocks: Vec<_> = blocks.into_iter().map(Vec::into_iter).collect();
    // Only about one block for each CPU is open at a time, which keeps the heap shallow.
    let mut open = BinaryHeap::new();
    std::iter::from_fn(move || {
        let due = unopened.pop_if(|next| open.peek().is_none_or(|first| *next > *first));
        open.extend(due);
        let mut first = open.peek_mut()?;
        let Reverse((_, index)) = *first;
        let row = blocks[index].next();
        match blocks[index].as_slice().first() {
            Some(next) => *first = Reverse((time(next), index)),
            None => {
                blocks[index] = Vec::new().into_iter();
                PeekMut::pop(first);
            }
        }
        row
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn ties_keep_the_blocks_order() {
        let blocks = vec![vec![(5, 'c'), (9, 'f')], vec![], vec![(1, 'a'), (5, 'd'), (5, 'e')], vec![(2, 'b')]];
        assert_eq!(super::in_time_order(blocks, |row| row.0).map(|row| row.1).collect::<String>(), "abcdef");
    }
}
