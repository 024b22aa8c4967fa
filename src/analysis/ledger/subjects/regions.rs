//! A program's own regions as subjects: those that took far longer than others of their name.

use std::collections::BTreeMap;

use super::{Role, Subject, median, without_overlap};
use crate::analysis::Waits;
use crate::error::Result;
use crate::events::Source;
use crate::events::described::providers::is_of_windows;
use crate::events::families::log::Open;
use crate::model::{Finish, MS, Region, name_key};

/// A region is slow if it takes this long, and this many times the median of at least so many.
const SLOW: i64 = 100 * MS;
const TIMES_USUAL: i64 = 5;
const FEWEST: usize = 5;

pub fn find(waits: Waits) -> Result<Vec<Subject>> {
    let model = waits.schedule.model;
    if !model.has(Source::Switches) {
        return Ok(Vec::new());
    }
    let is_whole = |it: &Region| {
        it.open() == Open::No && !it.crosses_threads() && it.thread().is_some_and(|id| waits.scope.threads[id])
    };
    let regions = || {
        Ok::<_, crate::error::Error>(
            model.events.of(Source::Regions)?.iter().map(|event| Region { event }).filter(is_whole),
        )
    };
    let key = |region: &Region| (name_key(region.event), region.thread().map(|id| model.threads[id].process));
    let mut by_name: BTreeMap<_, (Vec<Region>, Vec<i64>)> = BTreeMap::new();
    for region in regions()?.filter(|it| it.span().length() >= SLOW && !is_of_windows(it.provider())) {
        by_name.entry(key(&region)).or_default().0.push(region);
    }
    let has_any = !by_name.is_empty();
    for region in regions()?.take_while(|_| has_any) {
        if let Some((_, lengths)) = by_name.get_mut(&key(&region)) {
            lengths.push(region.span().length());
        }
    }
    let subject = |(long, mut lengths): (Vec<Region>, Vec<i64>)| {
        let (usual, name) = (median(&mut lengths), long.iter().max_by_key(|it| it.span().length())?.label());
        let slow = long.iter().filter(|it| it.span().length() >= TIMES_USUAL * usual && lengths.len() >= FEWEST);
        let episodes =
            without_overlap(slow.filter_map(|it| Some(Finish { thread: it.thread()?, span: it.span() })).collect());
        let victim = episodes.first()?.thread;
        Some(Subject { usual, region: Some(name), ..Subject::new(waits, Role::Region, victim, episodes) })
    };
    let mut subjects: Vec<Subject> = by_name.into_values().filter_map(subject).collect();
    // Where one holds another, the outer one is told.
    subjects.sort_by(|a, b| b.time().cmp(&a.time()).then_with(|| a.region.cmp(&b.region)));
    Ok(subjects)
}
