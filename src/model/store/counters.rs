//! Hardware counters: what each sample stands for, and the rise of each counter over each run of a thread.

use std::collections::BTreeMap;

use super::event_store::TextPlaces;
use super::placing::Placer;
use crate::decode::{CounterReading, CounterReadings, CounterSampleRow, Rows};
use crate::diagnostics::Code;
use crate::events::families::counter::{COUNT_FAMILY, SAMPLE_FAMILY, usual_name};
use crate::events::sample::IntervalChange;
use crate::events::schema::NO_NUMBER;
use crate::model::{Events, OwnerId, Span};

/// No counter rises by more in one run, so a greater rise is a counter that was reset, or damage.
const LARGEST_RISE: u64 = 1 << 48;

/// One counter as it was sampled.
#[derive(Default)]
struct Sampling {
    name: Option<String>,
    /// Each interval, from the time at which it holds.
    intervals: Vec<(i64, u32)>,
}

fn samplings(rows: &Rows) -> BTreeMap<u32, Sampling> {
    let mut found: BTreeMap<u32, Sampling> = BTreeMap::new();
    for (time, event) in rows.intervals.iter().filter(|(_, event)| !event.is_timer() && event.new > 0) {
        let sampling = found.entry(event.source).or_default();
        sampling.name = sampling.name.take().or(event.name.clone());
        // Samples begin before the event that states their interval.
        if sampling.intervals.is_empty() {
            let was_changed = event.change == IntervalChange::Set && event.old > 0;
            sampling.intervals.push((i64::MIN, if was_changed { event.old } else { event.new }));
        }
        if event.change != IntervalChange::CollectionEnd {
            sampling.intervals.push((*time, event.new));
        }
    }
    found
}

pub fn samples(placer: Placer, rows: &mut Rows) -> Events {
    let mut samplings = samplings(rows);
    let mut events = Events::new(&SAMPLE_FAMILY);
    let mut texts = TextPlaces::default();
    for CounterSampleRow { moment, address, source } in std::mem::take(&mut rows.counter_samples) {
        let Sampling { name, intervals } = samplings.entry(source).or_default();
        let name = texts.of(name.get_or_insert_with(|| usual_name(source)), &mut events);
        let begun = intervals.get(..intervals.partition_point(|(from, _)| *from <= moment.time)).unwrap_or_default();
        let interval = begun.last().map_or(NO_NUMBER, |(_, interval)| u64::from(*interval));
        let thread = placer.thread(moment.logger, moment.time);
        let values = [name, interval, placer.stack(moment, thread, Some(address))];
        events.push(Span::instant(moment.time), OwnerId::Thread(thread), &values);
    }
    events
}

/// A reading with its counters' values.
type Read<'a> = (&'a CounterReading, &'a [u64]);

fn readings(series: &CounterReadings) -> impl DoubleEndedIterator<Item = Read<'_>> + Clone {
    series.readings.iter().zip(series.values.chunks_exact(series.width))
}

/// The two readings around the start of `later`, if no switch is known to lie between them.
fn across<'a>(earlier: &'a CounterReadings, later: &'a CounterReadings) -> Option<(Read<'a>, Read<'a>)> {
    let adjoin =
        (earlier.cpu, earlier.width) == (later.cpu, later.width) && !earlier.precedes_unread && !later.follows_unread;
    readings(earlier).next_back().zip(readings(later).next()).filter(|_| adjoin)
}

/// In time order. The values are running totals of a CPU, so a rise belongs to the thread that held it throughout.
pub fn runs(placer: Placer, rows: &mut Rows) -> Events {
    let mut all = std::mem::take(&mut rows.counter_readings);
    all.sort_by_key(|series| (series.cpu, series.readings.first().map(|reading| reading.time)));
    let seams: Vec<_> = all.array_windows().filter_map(|[earlier, later]| across(earlier, later)).collect();
    // A lost buffer need not break the chain: the same thread may have been on the CPU at both of its ends.
    let may_lack_buffers =
        rows.diagnostics.faults().any(|fault| fault.code.may_hide_buffers() || fault.code == Code::FileTruncated)
            || seams.iter().any(|((arrival, _), (departure, _))| arrival.new_tid != departure.old_tid);

    let (mut counted, mut left_out) = (Vec::new(), 0);
    for (place, series) in all.iter().enumerate() {
        let earlier = place.checked_sub(1).and_then(|place| all.get(place)).filter(|it| it.cpu == series.cpu);
        let seam = earlier.and_then(|earlier| across(earlier, series)).filter(|_| !may_lack_buffers);
        left_out += u64::from(earlier.is_some() && seam.is_none());
        let corruptions: Vec<_> = rows.corruptions.iter().filter(|it| it.cpu == u32::from(series.cpu)).collect();
        for ((arrival, before), (departure, after)) in
            seam.into_iter().chain(readings(series).zip(readings(series).skip(1)))
        {
            let is_sound = arrival.new_tid == departure.old_tid
                && arrival.time <= departure.time
                && before.iter().zip(after).all(|(before, after)| after.wrapping_sub(*before) < LARGEST_RISE)
                && !corruptions.iter().any(|it| it.last_good < departure.time && arrival.time <= it.noticed);
            if !is_sound {
                left_out += 1;
            } else if departure.old_tid != 0 {
                counted.push((Span::new(arrival.time, departure.time), departure.old_tid, before, after));
            }
        }
    }
    rows.diagnostics.count(Code::CountersCorrupted, rows.corruptions.len() as u64);
    rows.diagnostics.count(Code::CounterGap, left_out);
    counted.sort_by_key(|(span, ..)| span.end);

    let mut events = Events::new(&COUNT_FAMILY);
    let mut texts = TextPlaces::default();
    for (span, tid, before, after) in counted {
        let names = names_at(rows, span.end).filter(|names| names.len() == after.len());
        let thread = placer.census.tids.at(tid, span.start);
        for (place, (before, after)) in before.iter().zip(after).enumerate() {
            let name = match names.and_then(|names| names.get(place)) {
                Some(name) => texts.of(name, &mut events),
                None => texts.of(&format!("counter{}", place + 1), &mut events),
            };
            let values = [name, after.wrapping_sub(*before), span.length() as u64];
            events.push(Span::instant(span.end), OwnerId::Thread(thread), &values);
        }
    }
    events
}

/// A ring may have kept only the names that were logged at its end.
fn names_at(rows: &Rows, time: i64) -> Option<&Vec<String>> {
    let stated = rows.counter_names.partition_point(|(from, _)| *from <= time);
    rows.counter_names.get(stated.saturating_sub(1)).map(|(_, names)| names)
}
