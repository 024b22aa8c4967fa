//! A long list in small pages of one size.
//!
//! Each stage of loading uses up one list while it fills another. Pages that are freed serve the next list at once,
//! where one long allocation would need fresh memory, and the two lists would both be held.

use std::ops::{Index, IndexMut};

/// The same for every type, since the allocator reuses a block only for another of its size.
const PAGE_BYTES: usize = 12 << 10;

pub const fn rows_in_a_page<T>() -> usize {
    PAGE_BYTES / size_of::<T>()
}

#[derive(Clone, Debug)]
pub struct Paged<T> {
    full: Vec<Box<[T]>>,
    /// It may be full too, and is empty only if the list is.
    last: Vec<T>,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { full: Vec::new(), last: Vec::new() }
    }
}

impl<T> Paged<T> {
    const ROWS: usize = rows_in_a_page::<T>();

    #[inline]
    pub fn len(&self) -> usize {
        self.full.len() * Self::ROWS + self.last.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        match self.full.get(index / Self::ROWS) {
            Some(page) => page.get(index % Self::ROWS),
            None => self.last.get(index - self.full.len() * Self::ROWS),
        }
    }

    #[inline]
    pub fn last(&self) -> Option<&T> {
        self.last.last()
    }

    #[inline]
    pub fn push(&mut self, value: T) {
        if self.last.len() == self.last.capacity().min(Self::ROWS) {
            self.make_room();
        }
        self.last.push(value);
    }

    /// The first page grows by doubling, as most lists are short.
    #[cold]
    fn make_room(&mut self) {
        const FEWEST: usize = 8;
        match self.last.len() {
            length if length < Self::ROWS => self.last.reserve_exact(length.max(FEWEST).min(Self::ROWS - length)),
            _ => self.full.push(std::mem::replace(&mut self.last, Vec::with_capacity(Self::ROWS)).into()),
        }
    }

    pub fn pop(&mut self) -> Option<T> {
        let value = self.last.pop();
        if self.last.is_empty()
            && let Some(page) = self.full.pop()
        {
            self.last = page.into();
        }
        value
    }

    #[inline]
    pub fn starting_at(&self, index: usize) -> impl Iterator<Item = &T> {
        let mut number = (index / Self::ROWS).min(self.full.len());
        let mut rows = self.page(number).get(index - number * Self::ROWS..).unwrap_or_default().iter();
        std::iter::from_fn(move || {
            if rows.len() == 0 && number < self.full.len() {
                number += 1;
                rows = self.page(number).iter();
            }
            rows.next()
        })
    }

    #[inline]
    fn page(&self, number: usize) -> &[T] {
        self.full.get(number).map_or(&self.last, |page| page)
    }

    /// As for a slice.
    #[inline]
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let pages = self.full.partition_point(|page| page.last().is_some_and(&is_before));
        pages * Self::ROWS + self.page(pages).partition_point(is_before)
    }

    pub fn shrink_to_fit(&mut self) {
        self.last.shrink_to_fit();
    }

    pub fn into_pages(self) -> Vec<Vec<T>> {
        self.full.into_iter().map(Vec::from).chain([self.last]).collect()
    }
}

impl<T> Index<usize> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        match self.full.get(index / Self::ROWS) {
            Some(page) => &page[index % Self::ROWS],
            None => &self.last[index - self.full.len() * Self::ROWS],
        }
    }
}

impl<T> IndexMut<usize> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let in_full_pages = self.full.len() * Self::ROWS;
        match self.full.get_mut(index / Self::ROWS) {
            Some(page) => &mut page[index % Self::ROWS],
            None => &mut self.last[index - in_full_pages],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_vector_does_across_pages() {
        let page = rows_in_a_page::<usize>();
        let (mut paged, mut plain) = (Paged::default(), Vec::new());
        for length in [1, page, 3 * page + 1, 2 * page, 0, page + 7] {
            while plain.len() < length {
                paged.push(0);
                paged[plain.len()] = 2 * plain.len();
                plain.push(2 * plain.len());
            }
            while plain.len() > length {
                assert_eq!(paged.pop(), plain.pop());
            }
            assert_eq!((paged.len(), paged.last()), (length, plain.last()));
            for index in 0..2 * length + 2 {
                assert_eq!(paged.get(index), plain.get(index));
                assert!(paged.starting_at(index).take(3).eq(plain.iter().skip(index).take(3)));
                assert_eq!(paged.partition_point(|&it| it < index), plain.partition_point(|&it| it < index));
            }
            assert_eq!(paged.clone().into_pages().concat(), plain);
        }
    }
}
