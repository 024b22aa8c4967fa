//! Lists without repeats, so that the page's data can name a thing by its place.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::output::{Mask, printable};

/// Tables and the data cut names alike, so that the script can find a cell's function.
pub const LONGEST_NAME: usize = 400;

pub struct Listed<T> {
    pub list: Vec<T>,
    places: FxHashMap<T, usize>,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { list: Vec::new(), places: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Listed<T> {
    /// Lists it if it is new.
    pub fn place(&mut self, item: T) -> usize {
        *self.places.entry(item).or_insert_with_key(|item| {
            self.list.push(item.clone());
            self.list.len() - 1
        })
    }

    pub fn find(&self, item: &T) -> Option<usize> {
        self.places.get(item).copied()
    }
}

/// Each is masked, and then shortened.
pub struct Texts<'a> {
    pub mask: &'a Mask,
    listed: Listed<String>,
    /// The ids of those that masking changed, since one path can be that of many waits.
    masked: FxHashMap<String, usize>,
    bytes: usize,
}

impl<'a> Texts<'a> {
    pub fn new(mask: &'a Mask) -> Self {
        Self { mask, listed: Listed::default(), masked: FxHashMap::default(), bytes: 0 }
    }

    pub fn id(&mut self, text: &str) -> usize {
        self.id_within(text, LONGEST_NAME)
    }

    pub fn id_within(&mut self, text: &str, most: usize) -> usize {
        if let Some(&id) = self.listed.places.get(text).or_else(|| self.masked.get(text)).filter(|_| text.len() <= most)
        {
            return id;
        }
        let masked = self.mask.text(text);
        let (shown, count) = (shortened(&masked, most), self.listed.list.len());
        let (length, id) = (shown.len(), self.listed.place(shown));
        self.bytes += if id == count { length } else { 0 };
        self.masked.extend((masked != text).then(|| (text.to_owned(), id)));
        id
    }

    /// The length of them all.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn into_list(self) -> Vec<String> {
        self.listed.list
    }

    pub fn maybe(&mut self, text: Option<&str>) -> Option<usize> {
        text.map(|text| self.id(text))
    }
}

/// Without its middle if it has more than `most` characters, since a name or command is told by both its ends.
pub fn shortened(text: &str, most: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= most {
        return text;
    }
    let chars: Vec<char> = text.chars().collect();
    chars[..most / 2].iter().chain(&['…']).chain(&chars[chars.len() - most / 2..]).collect()
}
