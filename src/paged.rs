//! A long list in small pages of one size.
//!
//! Each stage of loading uses up one list while it fills another. Pages that are freed serve the next list at once,
//! where one long allocation would need fresh memory, and the two lists would both be held.

use std::ops::{Index, IndexMut};

pub const ROWS_IN_A_PAGE: usize = 512;

#[derive(Clone, Debug)]
pub struct Paged<T> {
    full: Vec<Box<[T; ROWS_IN_A_PAGE]>>,
    /// It may be full too, and is empty only if the list is.
    last: Vec<T>,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { full: Vec::new(), last: Vec::new() }
    }
}

impl<T> Paged<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.full.len() * ROWS_IN_A_PAGE + self.last.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        match self.full.get(index / ROWS_IN_A_PAGE) {
            Some(page) => Some(&page[index % ROWS_IN_A_PAGE]),
            None => self.last.get(index - self.full.len() * ROWS_IN_A_PAGE),
        }
    }

    #[inline]
    pub fn last(&self) -> Option<&T> {
        self.last.last()
    }

    #[inline]
    pub fn push(&mut self, value: T) {
        if self.last.len() == ROWS_IN_A_PAGE {
            self.turn_page();
        }
        self.last.push(value);
    }

    #[cold]
    fn turn_page(&mut self) {
        let page = std::mem::replace(&mut self.last, Vec::with_capacity(ROWS_IN_A_PAGE));
        self.full.extend(page.try_into().ok());
    }

    pub fn pop(&mut self) -> Option<T> {
        let value = self.last.pop();
        if self.last.is_empty()
            && let Some(page) = self.full.pop()
        {
            self.last = <[T]>::into_vec(page);
        }
        value
    }

    /// As for a slice.
    #[inline]
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let pages = self.full.partition_point(|page| is_before(&page[ROWS_IN_A_PAGE - 1]));
        let page = self.full.get(pages).map_or(self.last.as_slice(), |page| page.as_slice());
        pages * ROWS_IN_A_PAGE + page.partition_point(is_before)
    }

    pub fn shrink_to_fit(&mut self) {
        self.last.shrink_to_fit();
    }

    pub fn into_pages(self) -> Vec<Vec<T>> {
        self.full.into_iter().map(|page| <[T]>::into_vec(page)).chain([self.last]).collect()
    }
}

impl<T> Index<usize> for Paged<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        match self.full.get(index / ROWS_IN_A_PAGE) {
            Some(page) => &page[index % ROWS_IN_A_PAGE],
            None => &self.last[index - self.full.len() * ROWS_IN_A_PAGE],
        }
    }
}

impl<T> IndexMut<usize> for Paged<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let in_full_pages = self.full.len() * ROWS_IN_A_PAGE;
        match self.full.get_mut(index / ROWS_IN_A_PAGE) {
            Some(page) => &mut page[index % ROWS_IN_A_PAGE],
            None => &mut self.last[index - in_full_pages],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_vector_does_across_pages() {
        let (mut paged, mut plain) = (Paged::default(), Vec::new());
        for length in [1, ROWS_IN_A_PAGE, 3 * ROWS_IN_A_PAGE + 1, 2 * ROWS_IN_A_PAGE, 0, ROWS_IN_A_PAGE + 7] {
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
                assert_eq!(paged.partition_point(|&it| it < index), plain.partition_point(|&it| it < index));
            }
            assert_eq!(paged.clone().into_pages().concat(), plain);
        }
    }
}
