//! .NET's pauses: from the moment it begins to suspend a process's threads until it has restarted them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::event_store::TextPlaces;
use super::placing::Placer;
use crate::decode::CollectorRow;
use crate::error::Result;
use crate::events::Source;
use crate::events::families::dotnet::{Collection, CollectorEvent, PAUSE_FAMILY, reason_text};
use crate::events::schema::NO_NUMBER;
use crate::model::{Events, Model, OwnerId, ProcessId, Span, StoredEvent};

struct Pause {
    span: Span,
    tid: u32,
    collections: Vec<Collection>,
}

/// One process's collector.
#[derive(Default)]
struct Collector {
    /// More than one thread can be asking for a pause.
    begun: Vec<Pause>,
    ended: Vec<Pause>,
    /// Some versions log each collection twice.
    numbers: FxHashSet<u32>,
}

impl Collector {
    fn add(&mut self, &CollectorRow { time, logger, event }: &CollectorRow) {
        let own = self.begun.iter().position(|pause| pause.tid == logger.tid);
        match event {
            CollectorEvent::Suspend { is_for_collector } => {
                self.begun.retain(|pause| pause.tid != logger.tid);
                if is_for_collector {
                    self.begun.push(Pause { span: Span::instant(time), tid: logger.tid, collections: Vec::new() });
                }
            }
            // A server's collector logs this on a thread of its own.
            CollectorEvent::Collect(collection) => {
                if let Some(pause) = self.begun.get_mut(own.unwrap_or(0))
                    && self.numbers.insert(collection.number)
                {
                    pause.collections.push(collection);
                }
            }
            CollectorEvent::Restart => {
                if let Some(pause) = own.map(|place| self.begun.remove(place)) {
                    self.ended.push(Pause { span: Span::new(pause.span.start, time), ..pause });
                }
            }
            _ => {}
        }
    }
}

/// In the order of their starts.
pub fn pauses(placer: Placer, rows: &[CollectorRow]) -> Events {
    let mut collectors: FxHashMap<Option<ProcessId>, Collector> = FxHashMap::default();
    for row in rows {
        let process = placer.thread(row.logger, row.time).map(|thread| placer.census.threads[thread].process);
        collectors.entry(process).or_default().add(row);
    }
    let of_process = |(process, collector): (_, Collector)| collector.ended.into_iter().map(move |it| (process, it));
    let mut pauses: Vec<(Option<ProcessId>, Pause)> = collectors.into_iter().flat_map(of_process).collect();
    pauses.sort_by_key(|(process, pause)| (pause.span.start, *process));

    let (mut events, mut texts) = (Events::new(&PAUSE_FAMILY), TextPlaces::default());
    let mut in_background: FxHashMap<Option<ProcessId>, Collection> = FxHashMap::default();
    for (process, Pause { span, collections, .. }) in pauses {
        in_background.extend(collections.iter().filter(|it| it.is_background).map(|it| (process, *it)));
        // What runs in the background is not what the threads waited for, unless nothing else began.
        let cause = collections.iter().max_by_key(|collection| (!collection.is_background, collection.generation));
        let (generation, reason) = match (cause, in_background.get(&process)) {
            (Some(cause), _) if !cause.is_background => (cause.generation.into(), reason_text(cause.reason)),
            (Some(cause), _) | (None, Some(cause)) => {
                (cause.generation.into(), format!("{}, in the background", reason_text(cause.reason)))
            }
            (None, None) => (NO_NUMBER, "unknown".to_owned()),
        };
        let values = [generation, texts.of(&reason, &mut events), collections.len() as u64];
        events.push(span, OwnerId::Process(process), &values);
    }
    events
}

/// The times at which each process was paused.
#[derive(Default)]
pub struct Pauses(FxHashMap<ProcessId, Vec<Span>>);

impl Pauses {
    pub fn of(model: &Model) -> Result<Self> {
        let mut spans: FxHashMap<ProcessId, Vec<Span>> = FxHashMap::default();
        for pause in model.events.of(Source::Gc)?.iter() {
            if let Some(process) = pause.process() {
                spans.entry(process).or_default().push(pause.span());
            }
        }
        Ok(Self(spans.into_iter().map(|(process, spans)| (process, Span::union(spans))).collect()))
    }

    /// In order, and with no overlap among them.
    pub fn of_process(&self, process: ProcessId) -> &[Span] {
        self.0.get(&process).map_or(&[], Vec::as_slice)
    }

    /// The one of [`Source::Gc`] that fills most of `span`, if any does.
    pub fn filling(model: &Model, process: ProcessId, span: Span) -> Option<StoredEvent<'_>> {
        let (pauses, middle) = (model.events.of(Source::Gc).ok()?, span.start.midpoint(span.end));
        let begun = (0..pauses.spans.partition_point(|pause| pause.start <= middle)).map(|row| pauses.get(row));
        let latest = begun.rev().find(|pause| pause.process() == Some(process));
        latest.filter(|pause| 2 * pause.span().overlap(span) > span.length())
    }
}
