//! .NET's collections, each put together from its start, its stop and the sizes that the runtime logs around them.

use rustc_hash::FxHashMap;

use super::event_store::TextPlaces;
use super::placing::Placer;
use crate::decode::CollectorRow;
use crate::events::families::dotnet::{COLLECTION_FAMILY, Collection, CollectorEvent, reason_text};
use crate::events::schema::NO_NUMBER;
use crate::model::{Events, OwnerId, ProcessId, Span};

struct Entry {
    process: Option<ProcessId>,
    collection: Collection,
    start: i64,
    end: Option<i64>,
    before: Option<u64>,
    /// The heap's size, and what was promoted.
    after: Option<(u64, u64)>,
}

/// One process's collections, by their places among those of all.
#[derive(Default)]
struct Collector {
    by_number: FxHashMap<u32, usize>,
    in_background: Option<usize>,
    /// The ones that the next sizes are about.
    awaits_before: Option<usize>,
    awaits_after: Option<usize>,
}

impl Collector {
    fn add(&mut self, process: Option<ProcessId>, row: &CollectorRow, all: &mut Vec<Entry>) {
        match row.event {
            // Some versions log each start twice.
            CollectorEvent::Collect(collection) if !self.by_number.contains_key(&collection.number) => {
                self.by_number.insert(collection.number, all.len());
                self.awaits_before = Some(all.len());
                if collection.is_background {
                    self.in_background = Some(all.len());
                }
                all.push(Entry { process, collection, start: row.time, end: None, before: None, after: None });
            }
            CollectorEvent::Collected(number) => {
                let ended = self.by_number.get(&number).copied();
                if let Some(place) = ended {
                    all[place].end = Some(row.time);
                }
                // A collection in the background logs its size before only once it has stopped.
                let unfinished = self.in_background.filter(|&place| all[place].end.is_none());
                self.awaits_before = ended.filter(|&place| all[place].before.is_none()).or(unfinished);
                self.awaits_after = ended;
            }
            CollectorEvent::Before(size) => {
                if let Some(place) = self.awaits_before {
                    all[place].before = Some(all[place].before.unwrap_or(0).saturating_add(size));
                }
            }
            CollectorEvent::After { size, promoted } => {
                if let Some(place) = self.awaits_after.take() {
                    all[place].after = Some((size, promoted));
                }
            }
            _ => {}
        }
    }
}

/// In the order of their starts.
pub fn collections(placer: Placer, rows: &[CollectorRow]) -> Events {
    let (mut collectors, mut all) = (FxHashMap::<_, Collector>::default(), Vec::new());
    for row in rows {
        let process = placer.thread(row.logger, row.time).map(|thread| placer.census.threads[thread].process);
        collectors.entry(process).or_default().add(process, row, &mut all);
    }
    let (mut events, mut texts) = (Events::new(&COLLECTION_FAMILY), TextPlaces::default());
    for Entry { process, collection, start, end, before, after } in all {
        let (after, promoted) = after.unwrap_or((NO_NUMBER, NO_NUMBER));
        let values = [
            collection.generation.into(),
            texts.of(&reason_text(collection.reason), &mut events),
            collection.is_background.into(),
            end.is_some().into(),
            before.unwrap_or(NO_NUMBER),
            after,
            promoted,
        ];
        events.push(Span::new(start, end.unwrap_or(start)), OwnerId::Process(process), &values);
    }
    events
}
