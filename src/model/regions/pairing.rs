//! Pairs applications' starts with their stops, within each process and name.
//!
//! A stop ends the latest start on its thread that has its tag. Only a tag lets it end one of another thread.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::region_tags::{Key, Tags};
use crate::decode::{RegionEdge, RegionName, Text, in_time_order};
use crate::events::families::log::{END_THREAD, FIELDS, OPEN, Open, REGION_FAMILY};
use crate::model::store::event_store::{TextPlaces, stored_id};
use crate::model::store::placing::Placer;
use crate::model::{Events, OwnerId, Span, ThreadId};
use crate::parallel::for_each_made_ahead;

#[derive(Clone, Copy)]
struct Started {
    row: usize,
    tid: u32,
    fields: Option<Text>,
}

/// The open regions that have one key.
enum Unended {
    One(Started),
    Many(Box<Crowd>),
}

#[derive(Default)]
struct Crowd {
    by_row: BTreeMap<usize, Started>,
    /// The thread and the row of each.
    by_thread: BTreeSet<(u32, usize)>,
}

impl Crowd {
    fn add(&mut self, started: Started) {
        self.by_row.insert(started.row, started);
        self.by_thread.insert((started.tid, started.row));
    }

    /// The latest of that thread, or else the latest of all.
    fn take(&mut self, tid: u32) -> Option<Started> {
        let own = self.by_thread.range((tid, 0)..=(tid, usize::MAX)).next_back().map(|(_, row)| row);
        let row = *own.or(self.by_row.keys().next_back())?;
        let started = self.by_row.remove(&row)?;
        self.by_thread.remove(&(started.tid, row));
        Some(started)
    }
}

struct Name {
    /// The places of its provider and of itself among the texts.
    places: [u64; 2],
    /// How many regions have had it so far.
    count: u64,
}

struct Pairing<'a> {
    placer: Placer<'a>,
    regions: Events,
    texts: TextPlaces,
    names: Vec<Name>,
    no_fields: u64,
    open: FxHashMap<Key, Unended>,
}

/// In the order of their starts, and then those whose start is unknown.
pub fn regions(placer: Placer, names: &[RegionName], blocks: Vec<Vec<RegionEdge>>) -> Events {
    let tags = Tags::judge(names.len(), &blocks);
    let mut regions = Events::new(&REGION_FAMILY);
    let mut texts = TextPlaces::default();
    let places = names.iter().map(|it| [&it.provider, &it.name].map(|text| texts.of(text, &mut regions)));
    let names = places.map(|places| Name { places, count: 0 }).collect();
    let no_fields = texts.of("{}", &mut regions);
    let mut pairing = Pairing { placer, regions, texts, names, no_fields, open: FxHashMap::default() };
    let mut lone_stops = Vec::new();
    let place = |edge: RegionEdge| (tags.key(&edge), placer.thread(edge.logger, edge.time), edge);
    for_each_made_ahead(in_time_order(blocks, |edge| edge.time).map(place), |(key, thread, edge)| {
        if edge.is_start {
            pairing.start(key, thread, edge);
        } else if let Some(started) = pairing.take(key, edge.logger.tid) {
            pairing.stop(started, thread, edge);
        } else {
            lone_stops.push(edge);
        }
    });
    pairing.finish(lone_stops)
}

impl Pairing<'_> {
    /// The life in the trace of the thread's process.
    fn life(&self, thread: Option<ThreadId>) -> Span {
        let census = self.placer.census;
        thread.map_or(self.placer.span, |thread| census.processes[census.threads[thread].process].life)
    }

    fn add(&mut self, thread: Option<ThreadId>, edge: RegionEdge, open: Open) {
        let life = self.life(thread);
        let Name { places: [provider, name], count } = &mut self.names[edge.name as usize];
        *count += 1;
        let (span, end_thread) = match open {
            Open::Start => (Span::new(life.start.min(edge.time), edge.time), thread),
            _ => (Span::new(edge.time, life.end.max(edge.time)), None),
        };
        let values =
            [*provider, *name, self.no_fields, *count, open as u64, stored_id(end_thread.map(ThreadId::index))];
        self.regions.push(span, OwnerId::Thread(thread), &values);
    }

    fn start(&mut self, key: Key, thread: Option<ThreadId>, edge: RegionEdge) {
        let started = Started { row: self.regions.len(), tid: edge.logger.tid, fields: edge.fields };
        match self.open.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(Unended::One(started));
            }
            Entry::Occupied(mut entry) => match entry.get_mut() {
                Unended::Many(crowd) => crowd.add(started),
                &mut Unended::One(first) => {
                    let mut crowd = Box::<Crowd>::default();
                    crowd.add(first);
                    crowd.add(started);
                    entry.insert(Unended::Many(crowd));
                }
            },
        }
        self.add(thread, edge, Open::End);
    }

    fn take(&mut self, key: Key, tid: u32) -> Option<Started> {
        let Entry::Occupied(mut entry) = self.open.entry(key) else { return None };
        let (started, is_last) = match entry.get_mut() {
            Unended::One(started) => (*started, true),
            Unended::Many(crowd) => (crowd.take(tid)?, crowd.by_row.is_empty()),
        };
        if is_last {
            entry.remove();
        }
        Some(started)
    }

    fn stop(&mut self, Started { row, fields, .. }: Started, thread: Option<ThreadId>, edge: RegionEdge) {
        self.regions.spans[row].end = edge.time;
        self.regions.set(row, OPEN, Open::No as u64);
        self.regions.set(row, END_THREAD, stored_id(thread.map(ThreadId::index)));
        self.set_fields(row, fields, edge.fields);
    }

    fn set_fields(&mut self, row: usize, at_start: Option<Text>, at_stop: Option<Text>) {
        let (texts, Some(first)) = (self.placer.texts, at_start.or(at_stop)) else { return };
        let place = match at_stop.filter(|&last| last != first).and_then(|last| joined(&texts[first], &texts[last])) {
            Some(both) => self.regions.add_text(both),
            None => self.texts.of_interned(first, texts, &mut self.regions),
        };
        self.regions.set(row, FIELDS, place);
    }

    /// What is left stays open.
    fn finish(mut self, lone_stops: Vec<RegionEdge>) -> Events {
        let mut lone_starts = Vec::new();
        for unended in std::mem::take(&mut self.open).into_values() {
            match unended {
                Unended::One(started) => lone_starts.push(started),
                Unended::Many(crowd) => lone_starts.extend(crowd.by_row.into_values()),
            }
        }
        lone_starts.sort_unstable_by_key(|started| started.row);
        for started in lone_starts {
            self.set_fields(started.row, started.fields, None);
        }
        for edge in lone_stops {
            self.add(self.placer.thread(edge.logger, edge.time), edge, Open::Start);
            self.set_fields(self.regions.len() - 1, None, edge.fields);
        }
        self.regions
    }
}

/// The start's fields, then what the stop adds. `None` if it adds nothing.
fn joined(at_start: &str, at_stop: &str) -> Option<String> {
    let mut fields: Map<String, Value> = serde_json::from_str(at_start).ok()?;
    let known = fields.len();
    for (name, value) in serde_json::from_str::<Map<String, Value>>(at_stop).ok()? {
        match fields.get(&name) {
            None => fields.insert(name, value),
            Some(first) if *first != value => fields.insert(format!("{name}_at_stop"), value),
            Some(_) => None,
        };
    }
    (fields.len() > known).then(|| Value::Object(fields).to_string())
}
