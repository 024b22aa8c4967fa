//! How long applications' regions took, and how that time divides.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Note, Schedule, State, StateTimes};
use crate::error::{Error, Result};
use crate::events::Source;
use crate::events::families::log::Open;
use crate::model::{Events, Model, NameFilter, Region, Scope, Span, StoredEvent, ThreadId, commonest_names, name_key};

/// All events of [`Source::Log`] or [`Source::Regions`]. Fails if none of them matches the glob.
pub fn with_a_match<'a>(model: &'a Model, source: Source, glob: Option<&str>) -> Result<&'a Events> {
    let (events, mut filter) = (model.events.of(source)?, NameFilter::new(glob));
    if let Some(glob) = glob.filter(|_| !events.iter().any(|event| filter.keeps(event))) {
        let (what, known) = (if source == Source::Log { "event" } else { "region" }, commonest_names(events.iter()));
        return Err(Error::no_match(format!("no {what} matches \"{glob}\"; {known}")));
    }
    Ok(events)
}

/// Those that touch the scope and match the glob.
pub fn matching<'a>(
    model: &'a Model,
    scope: &Scope,
    source: Source,
    glob: Option<&str>,
) -> Result<impl Iterator<Item = StoredEvent<'a>>> {
    let (events, mut filter) = (with_a_match(model, source, glob)?, NameFilter::new(glob));
    let wants_inner = scope.prefers_whole_regions && scope.regions.is_some();
    let is_inner = move |event: StoredEvent| {
        event.thread().is_some_and(|thread| scope.overlap(thread, event.span()) == event.span().length())
    };
    let in_scope = scope.events(events).map(|(_, event)| event);
    Ok(in_scope.filter(move |&event| filter.keeps(event) && (!wants_inner || is_inner(event))))
}

/// Divides any stretch of a thread's life among the states, at a cost that does not grow with its length.
pub struct Divider<'a> {
    schedule: Schedule<'a>,
    /// For each thread that has regions, its time in each state before every [`STRIDE`]th interval.
    checkpoints: FxHashMap<ThreadId, Vec<StateTimes>>,
}

const STRIDE: usize = 16;

impl<'a> Divider<'a> {
    /// `None` where scheduling was not recorded.
    pub fn new(schedule: Schedule<'a>) -> Result<Option<Self>> {
        if !schedule.model.has(Source::Switches) {
            return Ok(None);
        }
        let mut has_regions = vec![false; schedule.model.threads.len()];
        for thread in schedule.model.events.of(Source::Regions)?.iter().filter_map(StoredEvent::thread) {
            has_regions[thread] = true;
        }
        let of_thread = |thread: ThreadId| {
            let (mut checkpoints, mut so_far) = (Vec::new(), StateTimes::default());
            for spell in schedule.timelines[thread].spells() {
                checkpoints.extend(spell.index.is_multiple_of(STRIDE).then_some(so_far));
                so_far[schedule.state(thread, spell) as usize] += spell.span.length();
            }
            (thread, checkpoints)
        };
        let threads: Vec<ThreadId> = schedule.model.thread_ids().filter(|&thread| has_regions[thread]).collect();
        Ok(Some(Self { schedule, checkpoints: threads.into_par_iter().map(of_thread).collect() }))
    }

    fn until(&self, thread: ThreadId, time: i64) -> Option<StateTimes> {
        let timeline = &self.schedule.timelines[thread];
        let checkpoint = timeline.before(time)?.index / STRIDE;
        let mut times = *self.checkpoints.get(&thread)?.get(checkpoint)?;
        for spell in timeline.starting_at(checkpoint * STRIDE).take_while(|spell| spell.span.start < time) {
            times[self.schedule.state(thread, spell) as usize] += spell.span.overlap(Span::new(i64::MIN, time));
        }
        Some(times)
    }

    /// All the time of a region that crosses threads is unknown.
    pub fn divide(&self, region: Region) -> StateTimes {
        let (span, mut times) = (region.span(), StateTimes::default());
        if let Some(thread) = region.thread().filter(|_| !region.crosses_threads()) {
            let [before, after] = [span.start, span.end].map(|time| self.until(thread, time).unwrap_or_default());
            times = std::array::from_fn(|state| after[state] - before[state]);
        }
        times[State::Unknown as usize] += span.length() - times.iter().sum::<i64>();
        times
    }
}

/// Of some regions with one name. The times are those of the whole ones.
pub struct RegionTotals<'a> {
    /// The slowest; or the first, if none is whole.
    pub example: Region<'a>,
    lengths: Vec<i64>,
    pub unmatched: u64,
    /// The earliest start that has no stop, and the latest stop that has no start.
    loose_ends: Span,
    crossing: u64,
    pub times: StateTimes,
}

impl<'a> RegionTotals<'a> {
    /// `first` is yet to be added.
    pub(super) fn new(first: Region<'a>) -> Self {
        let (lengths, times) = Default::default();
        Self { example: first, lengths, unmatched: 0, loose_ends: Span::new(i64::MAX, i64::MIN), crossing: 0, times }
    }

    #[inline]
    pub(super) fn add(&mut self, region: Region<'a>, divider: Option<&Divider>) {
        if region.open() != Open::No {
            return self.add_open(region);
        }
        let length = region.span().length();
        if self.lengths.is_empty() || length > self.example.span().length() {
            self.example = region;
        }
        self.lengths.push(length);
        if let Some(divider) = divider {
            self.crossing += u64::from(region.crosses_threads());
            for (sum, time) in self.times.iter_mut().zip(divider.divide(region)) {
                *sum = sum.saturating_add(time);
            }
        }
    }

    /// Once all are added, and before any length is asked for.
    pub(super) fn sort(&mut self) {
        self.lengths.par_sort_unstable();
    }

    fn add_open(&mut self, region: Region) {
        self.unmatched += 1;
        match region.open() {
            Open::End => self.loose_ends.start = self.loose_ends.start.min(region.span().start),
            _ => self.loose_ends.end = self.loose_ends.end.max(region.span().end),
        }
    }

    /// A trace normally begins with lone stops and ends with lone starts. Many in the other order mean bad pairing.
    fn may_be_mispaired(&self) -> bool {
        const MOST_WHOLE_PER_UNMATCHED: u64 = 20;
        self.loose_ends.start < self.loose_ends.end && MOST_WHOLE_PER_UNMATCHED * self.unmatched >= self.count() as u64
    }

    pub fn count(&self) -> usize {
        self.lengths.len()
    }

    pub fn total(&self) -> i64 {
        self.lengths.iter().fold(0, |total, &length| total.saturating_add(length))
    }

    pub fn median(&self) -> Option<i64> {
        let lower = self.lengths.get(self.count().checked_sub(1)? / 2)?;
        Some(lower.midpoint(*self.lengths.get(self.count() / 2)?))
    }

    pub fn longest(&self) -> Option<i64> {
        self.lengths.last().copied()
    }
}

/// In the order in which the names are first met.
pub fn by_name<'a>(regions: impl Iterator<Item = Region<'a>>, divider: Option<&Divider>) -> Vec<RegionTotals<'a>> {
    let (mut groups, mut places) = (Vec::new(), FxHashMap::default());
    for region in regions {
        let place = *places.entry(name_key(region.event)).or_insert_with(|| {
            groups.push(RegionTotals::new(region));
            groups.len() - 1
        });
        groups[place].add(region, divider);
    }
    groups.par_iter_mut().for_each(RegionTotals::sort);
    groups
}

pub fn notes<'a>(groups: impl Iterator<Item = impl Borrow<RegionTotals<'a>>>) -> Vec<Note> {
    let (mut unmatched, mut crossing, mut doubtful) = (0, 0, BTreeSet::new());
    for totals in groups {
        let totals = totals.borrow();
        unmatched += totals.unmatched;
        crossing += totals.crossing;
        if totals.may_be_mispaired() && totals.count() > 0 {
            doubtful.insert(totals.example.name().to_owned());
        }
    }
    let notes = [(unmatched, Note::UnmatchedRegions), (crossing, Note::RegionsCrossThreads)];
    let doubt = (!doubtful.is_empty()).then(|| Note::MayBeMispaired(doubtful.into_iter().collect()));
    notes.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note).chain(doubt).collect()
}
