//! What was mapped where in one process, or in the kernel, and when.

use super::Span;

#[derive(Clone, Copy, Debug)]
pub struct Mapping<T> {
    pub base: u64,
    pub size: u32,
    pub life: Span,
    pub what: T,
}

impl<T> Mapping<T> {
    fn end(&self) -> u64 {
        self.base.saturating_add(self.size.into())
    }
}

pub struct AddressSpace<T> {
    /// Apart from the rest, so that a search touches few cache lines.
    bases: Vec<u64>,
    /// By base. Mappings overlap where addresses were reused; each has the highest end of any up to it.
    mappings: Vec<(Mapping<T>, u64)>,
    /// The times at which anything was mapped or unmapped.
    changes: Vec<i64>,
}

impl<T> Default for AddressSpace<T> {
    fn default() -> Self {
        Self { bases: Vec::new(), mappings: Vec::new(), changes: Vec::new() }
    }
}

impl<T: Copy> AddressSpace<T> {
    pub fn new(mut mappings: Vec<Mapping<T>>) -> Self {
        mappings.sort_by_key(|mapping| (mapping.base, mapping.life.start));
        let mut changes: Vec<i64> =
            mappings.iter().flat_map(|mapping| [mapping.life.start, mapping.life.end]).collect();
        changes.sort_unstable();
        changes.dedup();
        changes.shrink_to_fit();
        let mut reach = 0;
        let with_reach = |mapping: &Mapping<T>| {
            reach = mapping.end().max(reach);
            (*mapping, reach)
        };
        Self {
            bases: mappings.iter().map(|m| m.base).collect(),
            mappings: mappings.iter().map(with_reach).collect(),
            changes,
        }
    }

    /// What held `address` at `time`, and the offset into it.
    #[inline]
    pub fn find(&self, address: u64, time: i64) -> Option<(T, u32)> {
        let mut below = self.mappings.get(..self.bases.partition_point(|&base| base <= address))?;
        while let Some((last, _)) = below.last().filter(|(_, reach)| address < *reach) {
            // A plug-in may be loaded at one base thousands of times.
            let (rest, same_base) = below.split_at_checked(self.bases.partition_point(|&base| base < last.base))?;
            let begun = same_base.get(..same_base.partition_point(|(mapping, _)| mapping.life.start <= time))?;
            if let Some((found, _)) = begun.last().filter(|(it, _)| address < it.end() && it.life.contains(time)) {
                return Some((found.what, (address - found.base) as u32));
            }
            below = rest;
        }
        None
    }

    /// What `find` gives, or nothing where that would take a search among reused addresses.
    #[inline(always)]
    pub fn find_quickly(&self, address: u64, time: i64) -> Option<(T, u32)> {
        let (last, _) = self.mappings.get(self.bases.partition_point(|&base| base <= address).wrapping_sub(1))?;
        let offset = address - last.base;
        (offset < last.size.into() && last.life.contains(time)).then_some((last.what, offset as u32))
    }

    /// The earliest time since which nothing has changed.
    #[inline]
    pub fn unchanged_since(&self, time: i64) -> i64 {
        let before = self.changes.partition_point(|&change| change <= time).checked_sub(1);
        before.and_then(|index| self.changes.get(index)).copied().unwrap_or(i64::MIN)
    }

    pub fn mappings(&self) -> impl Iterator<Item = &Mapping<T>> {
        self.mappings.iter().map(|(mapping, _)| mapping)
    }
}
