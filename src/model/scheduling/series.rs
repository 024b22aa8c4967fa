//! Values in time order, most of which repeat: a thread waits in the same few places, for the same few others.

use rustc_hash::FxHashMap;

use crate::paged::Paged;

pub trait Repeating: Copy {
    /// All of the value in one number, which is far quicker to hash and compare than its fields are.
    fn packed(self) -> u128;
}

#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
struct Entry {
    time: i64,
    /// Of its value, among the distinct ones.
    place: u32,
}

/// Each distinct value is stored once.
#[derive(Clone, Debug)]
pub struct Series<T> {
    entries: Paged<Entry>,
    /// In the order of their first use.
    distinct: Vec<T>,
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self { entries: Paged::default(), distinct: Vec::new() }
    }
}

impl<T> Series<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn time(&self, index: usize) -> Option<i64> {
        self.entries.get(index).map(|entry| entry.time)
    }

    /// How many of the first times pass the test.
    #[inline]
    pub fn count_while(&self, is_early: impl Fn(i64) -> bool) -> usize {
        self.entries.partition_point(|entry| is_early(entry.time))
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<(i64, &T)> {
        let Entry { time, place } = *self.entries.get(index)?;
        Some((time, self.distinct.get(place as usize)?))
    }

    #[inline]
    pub fn starting_at(&self, index: usize) -> impl Iterator<Item = (i64, &T)> {
        self.entries.starting_at(index).map(|&Entry { time, place }| (time, &self.distinct[place as usize]))
    }

    /// For work that need not be done again for each use of a value.
    pub fn distinct(&self) -> &[T] {
        &self.distinct
    }

    pub(in crate::model) fn distinct_mut(&mut self) -> &mut [T] {
        &mut self.distinct
    }
}

pub struct SeriesBuilder<T> {
    series: Series<T>,
    places: FxHashMap<u128, u32>,
    /// For each distinct value, the index of its first use.
    first_uses: Vec<usize>,
}

impl<T> Default for SeriesBuilder<T> {
    fn default() -> Self {
        Self { series: Series::default(), places: FxHashMap::default(), first_uses: Vec::new() }
    }
}

impl<T: Repeating> SeriesBuilder<T> {
    #[inline(always)]
    pub fn push(&mut self, time: i64, value: T) {
        let place = match self.places.get(&value.packed()) {
            Some(&place) => place,
            None => self.add_distinct(value),
        };
        self.series.entries.push(Entry { time, place });
    }

    #[inline(never)]
    fn add_distinct(&mut self, value: T) -> u32 {
        /// Spares a short series the first few growths.
        const FEWEST: usize = 28;
        let place = self.series.distinct.len() as u32;
        if place == 0 {
            self.places.reserve(FEWEST);
            self.first_uses.reserve(FEWEST);
        }
        self.places.insert(value.packed(), place);
        self.first_uses.push(self.series.len());
        self.series.distinct.push(value);
        place
    }

    /// Removes the last value if its time is `time` or later, and says whether it did.
    #[inline(always)]
    pub fn pop_from(&mut self, time: i64) -> bool {
        let is_late = self.series.entries.last().is_some_and(|last| last.time >= time);
        if is_late {
            self.pop();
        }
        is_late
    }

    #[inline(never)]
    fn pop(&mut self) {
        let Series { entries, distinct } = &mut self.series;
        entries.pop();
        if self.first_uses.pop_if(|first_use| *first_use == entries.len()).is_some()
            && let Some(unused) = distinct.pop()
        {
            self.places.remove(&unused.packed());
        }
    }

    #[inline]
    pub fn last(&self) -> Option<&T> {
        self.series.distinct.get(self.series.entries.last()?.place as usize)
    }

    pub fn finish(mut self) -> Series<T> {
        self.series.entries.shrink_to_fit();
        self.series.distinct.shrink_to_fit();
        self.series
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Repeating for char {
        fn packed(self) -> u128 {
            self.into()
        }
    }

    #[test]
    fn a_value_is_kept_once_and_only_while_it_is_used() {
        let mut builder = SeriesBuilder::default();
        for (time, value) in [(1, 'a'), (2, 'b'), (3, 'a'), (4, 'c')] {
            builder.push(time, value);
        }
        while builder.pop_from(3) {}
        builder.push(5, 'd');
        builder.push(6, 'c');
        builder.push(7, 'b');
        let series = builder.finish();
        assert_eq!(series.distinct(), ['a', 'b', 'd', 'c']);
        assert_eq!(Vec::from_iter(series.starting_at(1)), [(2, &'b'), (5, &'d'), (6, &'c'), (7, &'b')]);
    }
}
