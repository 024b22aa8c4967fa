//! Rows in time order that stay in the blocks in which they were decoded, since joining them would take as much again.

pub trait Timed {
    fn time(&self) -> i64;
}

/// No block is empty.
pub struct Blocks<T>(Vec<Vec<T>>);

impl<T> Default for Blocks<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Timed> Blocks<T> {
    pub fn in_time_order(mut blocks: Vec<Vec<T>>) -> Self {
        blocks.retain(|block| !block.is_empty());
        blocks.sort_by_key(|block| block.first().map(T::time));
        if blocks.iter().flatten().is_sorted_by_key(T::time) {
            return Self(blocks);
        }
        let mut all: Vec<T> = blocks.into_iter().flatten().collect();
        all.sort_by_key(T::time);
        Self(vec![all])
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    pub fn first(&self) -> Option<&T> {
        self.0.first()?.first()
    }

    pub fn last(&self) -> Option<&T> {
        self.0.last()?.last()
    }

    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> {
        self.0.iter_mut().flatten()
    }

    /// The last row before `time`, and those from `time` on.
    pub fn split_at(&self, time: i64) -> (Option<&T>, impl Iterator<Item = &T>) {
        let begun = self.0.partition_point(|block| block.first().is_some_and(|row| row.time() < time));
        let (begun, later) = self.0.split_at(begun);
        let block = begun.last().map_or(&[][..], Vec::as_slice);
        let (before, rest) = block.split_at(block.partition_point(|row| row.time() < time));
        (before.last(), rest.iter().chain(later.iter().flatten()))
    }

    pub fn into_blocks(self) -> Vec<Vec<T>> {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Timed for i64 {
        fn time(&self) -> i64 {
            *self
        }
    }

    #[test]
    fn a_split_is_the_same_however_the_rows_are_divided() {
        let apart = vec![vec![5, 7], vec![], vec![1, 3, 5]];
        let overlapping = vec![vec![1, 5, 7], vec![3, 5]];
        for blocks in [apart, overlapping].map(Blocks::<i64>::in_time_order) {
            let split = |time| {
                let (before, rest) = blocks.split_at(time);
                (before.copied(), Vec::from_iter(rest.copied()))
            };
            assert_eq!(split(1), (None, vec![1, 3, 5, 5, 7]));
            assert_eq!(split(5), (Some(3), vec![5, 5, 7]));
            assert_eq!(split(6), (Some(5), vec![7]));
            assert_eq!(split(8), (Some(7), vec![]));
        }
    }
}
