//! Fills the store with applications' events, .NET's allocations and windows' delays.

use rustc_hash::FxHashSet;

use super::event_store::TextPlaces;
use super::placing::Placer;
use crate::decode::{AllocationRow, Kind, LoggedRow, WindowDelayRow, in_time_order};
use crate::events::families::{dotnet, log, window_delay};
use crate::model::{Events, MS, OwnerId, Span};

pub fn events(placer: Placer, kinds: &[Kind], blocks: Vec<Vec<LoggedRow>>) -> Events {
    let mut events = Events::new(&log::EVENT_FAMILY);
    let mut places = TextPlaces::default();
    let names = |Kind { meaning, .. }: &Kind| [&meaning.provider, &meaning.event].map(|it| places.of(it, &mut events));
    let names: Vec<[u64; 2]> = kinds.iter().map(names).collect();
    let no_activity = places.of("", &mut events);
    for LoggedRow { moment, kind, fields, activity } in in_time_order(blocks, |row| row.moment.time) {
        let (thread, [provider, event]) = (placer.thread(moment.logger, moment.time), names[kind as usize]);
        let fields = places.of_interned(fields, placer.texts, &mut events);
        let activity = activity.map_or(no_activity, |id| places.of_interned(id, placer.texts, &mut events));
        let values = [provider, event, fields, placer.stack(moment, thread, None), activity];
        events.push(Span::instant(moment.time), OwnerId::Thread(thread), &values);
    }
    events
}

pub fn allocations(placer: Placer, rows: Vec<AllocationRow>) -> Events {
    let mut events = Events::new(&dotnet::ALLOCATION_FAMILY);
    let mut places = TextPlaces::default();
    // A process may log both kinds of sample, and each kind alone stands for all its bytes.
    let random: FxHashSet<u32> = rows.iter().filter(|row| row.is_random).map(|row| row.moment.logger.pid).collect();
    let counted = rows.into_iter().filter(|row| row.is_random || !random.contains(&row.moment.logger.pid));
    for AllocationRow { moment, bytes, type_name, .. } in counted {
        let thread = placer.thread(moment.logger, moment.time);
        let values =
            [places.of_interned(type_name, placer.texts, &mut events), bytes, placer.stack(moment, thread, None)];
        events.push(Span::instant(moment.time), OwnerId::Thread(thread), &values);
    }
    events
}

/// In the order of their ends. One may have begun before the recording did.
pub fn window_delays(placer: Placer, rows: Vec<WindowDelayRow>) -> Events {
    let mut events = Events::new(&window_delay::FAMILY);
    for WindowDelayRow { time, logger, delay, milliseconds } in rows {
        let span = Span::new(time - i64::from(milliseconds) * MS, time);
        events.push(span, OwnerId::Thread(placer.thread(logger, time)), &[delay as u64]);
    }
    events
}
