//! Values in time order, most of which repeat: a thread waits in the same few places, for the same few others.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Each distinct value is stored once.
#[derive(Clone, Debug)]
pub struct Series<T> {
    times: Vec<i64>,
    /// For each time, the place of its value in `distinct`.
    places: Vec<u32>,
    /// In the order of their first use.
    distinct: Vec<T>,
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self { times: Vec::new(), places: Vec::new(), distinct: Vec::new() }
    }
}

impl<T> Series<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.times.len()
    }

    #[inline]
    pub fn times(&self) -> &[i64] {
        &self.times
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<(i64, &T)> {
        Some((*self.times.get(index)?, self.distinct.get(*self.places.get(index)? as usize)?))
    }

    #[inline]
    pub fn starting_at(&self, index: usize) -> impl Iterator<Item = (i64, &T)> {
        (index..).map_while(|index| self.get(index))
    }

    /// For work that need not be done again for each use of a value.
    pub fn distinct(&self) -> &[T] {
        &self.distinct
    }

    pub(super) fn distinct_mut(&mut self) -> &mut [T] {
        &mut self.distinct
    }
}

pub struct SeriesBuilder<T> {
    series: Series<T>,
    places: FxHashMap<T, u32>,
    /// For each distinct value, the index of its first use.
    first_uses: Vec<usize>,
}

impl<T: Copy + Eq + Hash> SeriesBuilder<T> {
    pub fn with_capacity(count: usize) -> Self {
        /// Spares a short series the table's first few growths.
        const USUAL_DISTINCT: usize = 100;
        let distinct = count.min(USUAL_DISTINCT);
        Self {
            series: Series {
                times: Vec::with_capacity(count),
                places: Vec::with_capacity(count),
                distinct: Vec::with_capacity(distinct),
            },
            places: FxHashMap::with_capacity_and_hasher(distinct, Default::default()),
            first_uses: Vec::with_capacity(distinct),
        }
    }

    #[inline]
    pub fn push(&mut self, time: i64, value: T) {
        let Series { times, places, distinct } = &mut self.series;
        let place = *self.places.entry(value).or_insert_with(|| {
            self.first_uses.push(times.len());
            distinct.push(value);
            distinct.len() as u32 - 1
        });
        times.push(time);
        places.push(place);
    }

    /// Removes the last value if its time is `time` or later, and says whether it did.
    #[inline]
    pub fn pop_from(&mut self, time: i64) -> bool {
        let Series { times, places, distinct } = &mut self.series;
        if times.pop_if(|last| *last >= time).is_none() {
            return false;
        }
        places.pop();
        if self.first_uses.pop_if(|first_use| *first_use == times.len()).is_some()
            && let Some(unused) = distinct.pop()
        {
            self.places.remove(&unused);
        }
        true
    }

    #[inline]
    pub fn last(&self) -> Option<&T> {
        self.series.distinct.get(*self.series.places.last()? as usize)
    }

    pub fn finish(mut self) -> Series<T> {
        self.series.times.shrink_to_fit();
        self.series.places.shrink_to_fit();
        self.series.distinct.shrink_to_fit();
        self.series
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_kept_once_and_only_while_it_is_used() {
        let mut builder = SeriesBuilder::with_capacity(0);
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
