//! Regions grouped by the value of a field. A request's id can make millions of groups, so each is only a run of
//! sorted numbers until it is read.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;

use super::regions::{Divider, RegionTotals};
use crate::decode::fingerprint;
use crate::model::{Events, Region, name_key};

pub fn field_names<'a>(regions: impl Iterator<Item = Region<'a>>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    names.extend(regions.flat_map(|region| region.parsed_fields().into_iter().map(|(name, _)| name)));
    names
}

pub struct ByField<'a> {
    events: &'a Events,
    /// Sorted. Each is a hash of what its group has in common, with the region's row in the lowest 32 bits.
    members: Vec<u128>,
    /// Parts of `members`, in the order in which they are first met.
    groups: Vec<Range<u32>>,
}

impl<'a> ByField<'a> {
    /// `regions` are some of `events`. Those that lack the field are left out.
    pub fn new(events: &'a Events, regions: impl Iterator<Item = Region<'a>>, wanted: Option<&str>) -> Self {
        let mut members: Vec<u128> = regions.map(|region| region.event.row as u128).collect();
        members.par_iter_mut().for_each(|member| {
            let region = Region { event: events.get(row(*member)) };
            let hash = region.named_field(wanted).map_or(NO_FIELD, |(name, value)| hash(region, &name, &value));
            *member |= hash << u32::BITS;
        });
        members.retain(|member| member >> u32::BITS != NO_FIELD);
        members.par_sort_unstable();
        let (mut groups, mut start) = (Vec::new(), 0);
        for group in members.chunk_by(|one, next| one >> u32::BITS == next >> u32::BITS) {
            groups.push(start..start + group.len() as u32);
            start += group.len() as u32;
        }
        groups.par_sort_unstable_by_key(|group| row(members[group.start as usize]));
        Self { events, members, groups }
    }

    pub fn count(&self) -> usize {
        self.groups.len()
    }

    /// The `most` groups with the greatest total time, and all that tie with them.
    pub fn longest(&self, most: usize) -> Vec<usize> {
        let times: Vec<i64> = (0..self.count()).into_par_iter().map(|group| self.totals(group, None).total()).collect();
        let mut ranked = times.clone();
        let least =
            if most < ranked.len() { *ranked.select_nth_unstable_by_key(most, |&it| Reverse(it)).1 } else { i64::MIN };
        (0..self.count()).filter(|&group| times[group] >= least).collect()
    }

    /// `group` is below [`Self::count`].
    pub fn totals(&self, group: usize, divider: Option<&Divider>) -> RegionTotals<'a> {
        let Range { start, end } = self.groups[group];
        let region = |place: u32| Region { event: self.events.get(row(self.members[place as usize])) };
        let mut totals = RegionTotals::new(region(start));
        for place in start..end {
            totals.add(region(place), divider);
        }
        totals.sort();
        totals
    }
}

/// In place of a hash.
const NO_FIELD: u128 = 0;

fn row(member: u128) -> usize {
    member as u32 as usize
}

/// 96 bits, and never [`NO_FIELD`].
fn hash(region: Region, name: &str, value: &str) -> u128 {
    let (provider, region_name) = name_key(region.event);
    let numbers = [provider, region_name, name.len() as u64].map(u64::to_le_bytes);
    fingerprint(&[numbers.as_flattened(), name.as_bytes(), value.as_bytes()].concat(), 0) >> u32::BITS | 1
}
