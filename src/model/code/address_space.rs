//! What was mapped where in one process, or in the kernel, and when.

use std::ops::Range;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Span;

/// A space with more mappings than this, as of methods compiled at run time, is indexed by page.
const FEW_MAPPINGS: usize = 1024;
const PAGE_BITS: u32 = 12;

#[derive(Clone, Copy, Debug)]
pub struct Mapping<T> {
    pub base: u64,
    pub size: u32,
    pub life: Span,
    pub what: T,
}

impl<T: Copy> Mapping<T> {
    /// What it is and the offset into it, if it held `address` at `time`. `address` must not be below its base.
    #[inline(always)]
    fn holding(&self, address: u64, time: i64) -> Option<(T, u32)> {
        let offset = address - self.base;
        (offset < self.size.into() && self.life.contains(time)).then_some((self.what, offset as u32))
    }

    fn end(&self) -> u64 {
        self.base.saturating_add(self.size.into())
    }
}

pub struct AddressSpace<T> {
    /// Apart from the rest, so that a search touches few cache lines.
    bases: Vec<u64>,
    /// The part of `bases` that lies in each page; empty for a small space.
    pages: FxHashMap<u64, Range<u32>>,
    /// By base. Mappings overlap where addresses were reused; each has the highest end of any up to it.
    mappings: Vec<(Mapping<T>, u64)>,
    /// The times at which anything was mapped or unmapped, each with the [layout](Self::layout) from then on.
    changes: Vec<(i64, u64)>,
}

impl<T> Default for AddressSpace<T> {
    fn default() -> Self {
        Self { bases: Vec::new(), pages: FxHashMap::default(), mappings: Vec::new(), changes: Vec::new() }
    }
}

impl<T: Copy + Into<i64>> AddressSpace<T> {
    pub fn new(mut mappings: Vec<Mapping<T>>) -> Self {
        mappings.sort_by_key(|mapping| (mapping.base, mapping.life.start));
        let changes = changes(&mappings);
        let mut reach = 0;
        let with_reach = |mapping: &Mapping<T>| {
            reach = mapping.end().max(reach);
            (*mapping, reach)
        };
        let mut pages = FxHashMap::default();
        for (place, mapping) in (0..).zip(&mappings).filter(|_| mappings.len() > FEW_MAPPINGS) {
            pages.entry(mapping.base >> PAGE_BITS).or_insert(place..place).end = place + 1;
        }
        Self {
            bases: mappings.iter().map(|mapping| mapping.base).collect(),
            pages,
            mappings: mappings.iter().map(with_reach).collect(),
            changes,
        }
    }

    /// How many mappings begin at `address` or below.
    #[inline(always)]
    fn count_up_to(&self, address: u64) -> usize {
        let page = if self.pages.is_empty() { None } else { self.pages.get(&(address >> PAGE_BITS)) };
        let near = page.map_or(0..self.bases.len(), |page| page.start as usize..page.end as usize);
        near.start + self.bases[near].partition_point(|&base| base <= address)
    }

    /// What held `address` at `time`, and the offset into it.
    #[inline]
    pub fn find(&self, address: u64, time: i64) -> Option<(T, u32)> {
        let mut below = self.mappings.get(..self.count_up_to(address))?;
        if let Some(found) = below.last().and_then(|(last, _)| last.holding(address, time)) {
            return Some(found);
        }
        while let Some((last, _)) = below.last().filter(|(_, reach)| address < *reach) {
            // A plug-in may be loaded at one base thousands of times.
            let (rest, same_base) = below.split_at_checked(self.bases.partition_point(|&base| base < last.base))?;
            let begun = same_base.get(..same_base.partition_point(|(mapping, _)| mapping.life.start <= time))?;
            if let Some(found) = begun.last().and_then(|(latest, _)| latest.holding(address, time)) {
                return Some(found);
            }
            below = rest;
        }
        None
    }

    /// What `find` gives, or nothing where that would take a search among reused addresses.
    #[inline(always)]
    pub fn find_quickly(&self, address: u64, time: i64) -> Option<(T, u32)> {
        let (last, _) = self.mappings.get(self.count_up_to(address).wrapping_sub(1))?;
        last.holding(address, time)
    }

    /// A hash of what is mapped where at `time`. Most processes of one tool have the same.
    #[inline]
    pub fn layout(&self, time: i64) -> u64 {
        let before = self.changes.partition_point(|&(change, _)| change <= time).checked_sub(1);
        before.and_then(|index| self.changes.get(index)).map_or(0, |&(_, layout)| layout)
    }

    pub fn mappings(&self) -> impl Iterator<Item = &Mapping<T>> {
        self.mappings.iter().map(|(mapping, _)| mapping)
    }
}

fn changes<T: Copy + Into<i64>>(mappings: &[Mapping<T>]) -> Vec<(i64, u64)> {
    let edges = |&Mapping { base, size, life, what }: &Mapping<T>| {
        let hash = xxh3_64(&(u128::from(base) << 64 | u128::from(size) << 32 | what.into() as u128).to_le_bytes());
        [(life.start, hash), (life.end, hash.wrapping_neg())]
    };
    let mut changes: Vec<(i64, u64)> = mappings.iter().flat_map(edges).collect();
    changes.sort_unstable_by_key(|&(time, _)| time);
    let mut layout = 0_u64;
    for (_, step) in &mut changes {
        layout = layout.wrapping_add(*step);
        *step = layout;
    }
    changes.dedup_by(|later, earlier| {
        later.0 == earlier.0 && {
            *earlier = *later;
            true
        }
    });
    changes.shrink_to_fit();
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_spaces_have_one_layout_just_while_the_same_things_are_mapped() {
        let mapping = |base, what: u32, start, end| Mapping { base, size: 16, life: Span::new(start, end), what };
        let one = AddressSpace::new(vec![mapping(0, 1, 0, 30), mapping(16, 2, 10, 20)]);
        let other =
            AddressSpace::new(vec![mapping(16, 2, 100, 120), mapping(0, 1, 110, 140), mapping(16, 3, 130, 140)]);
        let is_same = |(time, others_time)| one.layout(time) == other.layout(others_time);
        assert_eq!(
            [(15, 115), (5, 125), (25, 125), (5, 105), (15, 135)].map(is_same),
            [true, true, true, false, false]
        );
    }

    #[test]
    fn a_large_space_finds_what_a_scan_does() {
        // With gaps, whole pages without a base, and addresses that are used again.
        let mapping = |number: u64| Mapping {
            base: number / 2 * 0x500 + number / 100 * 0x4000,
            size: if number % 100 == 99 { 0x3000 } else { 0x400 },
            life: if number.is_multiple_of(2) { Span::new(0, 10) } else { Span::new(10, 20) },
            what: number as u32,
        };
        let mappings: Vec<_> = (0..2 * FEW_MAPPINGS as u64).map(mapping).collect();
        let space = AddressSpace::new(mappings.clone());
        for (address, time) in (0..0x1a_0000).step_by(0x1f1).flat_map(|address| [(address, 5), (address, 15)]) {
            let holder = mappings.iter().find(|it| (it.base..it.end()).contains(&address) && it.life.contains(time));
            assert_eq!(space.find(address, time), holder.map(|it| (it.what, (address - it.base) as u32)));
        }
    }
}
