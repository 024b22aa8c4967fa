//! Pairs applications' starts with their stops, within each process and name.
//!
//! A stop ends the latest start on its thread that has its tag. Only a tag lets it end one of another thread.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::event_store::{TextPlaces, stored_id};
use super::placing::Placer;
use super::region_tags::{Key, Tags};
use super::{Events, OwnerId, Span, ThreadId};
use crate::decode::{RegionEdge, RegionName, Text, in_time_order};
use crate::events::families::log::{END_THREAD, FIELDS, OPEN, Open, REGION_FAMILY};
use crate::parallel::for_each_made_ahead;

/// How far a stop looks among the open regions with its tag for one on its own thread.
const DEEPEST_SEARCH: usize = 64;

#[derive(Clone, Copy)]
struct Started {
    row: usize,
    tid: u32,
    fields: Option<Text>,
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
    open: FxHashMap<Key, Vec<Started>>,
    /// Emptied lists, since most tags are used once.
    spare: Vec<Vec<Started>>,
}

/// In the order of their starts, and then those whose start is unknown.
pub(super) fn regions(placer: Placer, names: &[RegionName], blocks: Vec<Vec<RegionEdge>>) -> Events {
    let tags = Tags::judge(names.len(), &blocks);
    let mut regions = Events::new(&REGION_FAMILY);
    let mut texts = TextPlaces::default();
    let places = names.iter().map(|it| [&it.provider, &it.name].map(|text| texts.of(text, &mut regions)));
    let names = places.map(|places| Name { places, count: 0 }).collect();
    let no_fields = texts.of("{}", &mut regions);
    let mut pairing =
        Pairing { placer, regions, texts, names, no_fields, open: FxHashMap::default(), spare: Vec::new() };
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
        self.open.entry(key).or_insert_with(|| self.spare.pop().unwrap_or_default()).push(started);
        self.add(thread, edge, Open::End);
    }

    fn take(&mut self, key: Key, tid: u32) -> Option<Started> {
        let std::collections::hash_map::Entry::Occupied(mut entry) = self.open.entry(key) else { return None };
        let open = entry.get_mut();
        let depth = open.iter().rev().take(DEEPEST_SEARCH).position(|started| started.tid == tid).unwrap_or(0);
        let started = open.remove(open.len().checked_sub(depth + 1)?);
        if open.is_empty() {
            self.spare.push(entry.remove());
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
        let mut lone_starts: Vec<Started> = std::mem::take(&mut self.open).into_values().flatten().collect();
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
