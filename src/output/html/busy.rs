//! Where a long and nearly empty trace has its records, so that the page can open there.

use crate::error::Result;
use crate::events::Source;
use crate::model::{MS, Model, Scope, Span, ThreadState};

/// A shorter trace can be taken in at a glance.
const SHORTEST_TRACE: i64 = 60_000 * MS;
const FEWEST_RECORDS: usize = 10;
const MOST_RECORDS: usize = 20_000;
/// The busy part may miss one record in this many, and may last the trace's length divided by this.
const PARTS: usize = 20;

/// The times of the records in scope.
fn times<'a>(model: &'a Model, scope: &'a Scope) -> Result<impl Iterator<Item = i64>> {
    let timelines = model.timelines()?;
    let processes = scope.process_ids().map(|id| &model.processes[id]);
    let processes = processes.flat_map(|it| [it.started.then_some(it.life.start), it.exited_at]);
    let threads = scope.thread_ids().map(|id| &model.threads[id]);
    let threads = threads.flat_map(|it| [it.started.then_some(it.life.start), it.ended.then_some(it.life.end)]);
    let runs = scope.thread_ids().flat_map(|id| timelines[id].spells());
    let runs = runs.filter(|it| it.state == ThreadState::Running).map(|it| it.span.start);
    let families = Source::families().filter_map(|(source, _)| model.events.of(source).ok());
    let events = families.flat_map(|events| scope.events(events)).map(|(span, _)| span.start);
    let all =
        processes.chain(threads).flatten().chain(runs).chain(events).chain(scope.samples(model).map(|it| it.time));
    Ok(all.filter(|&time| scope.window.contains(time)))
}

/// Evenly spaced ones of them, no more than [`MOST_RECORDS`], in one pass.
fn thinned(times: impl Iterator<Item = i64>) -> Vec<i64> {
    let (mut kept, mut stride) = (Vec::new(), 1);
    times.enumerate().for_each(|(place, time)| {
        // The stride is a power of two.
        if place & (stride - 1) == 0 {
            kept.push(time);
            if kept.len() == MOST_RECORDS {
                (kept, stride) = (kept.iter().copied().step_by(2).collect(), 2 * stride);
            }
        }
    });
    kept
}

/// A small part of the scope's time that holds nearly all its records, if there is one.
pub fn busy_part(model: &Model, scope: &Scope) -> Result<Option<Span>> {
    let elapsed = scope.elapsed(model);
    if elapsed.length() < SHORTEST_TRACE {
        return Ok(None);
    }
    let mut times = thinned(times(model, scope)?);
    if times.len() < FEWEST_RECORDS {
        return Ok(None);
    }
    times.sort_unstable();
    let nearly_all = times.len() - times.len().div_ceil(PARTS);
    let spans = times.windows(nearly_all).filter_map(|part| Some(Span::new(*part.first()?, *part.last()?)));
    let shortest = spans.min_by_key(|span| span.length()).filter(|it| it.length() <= elapsed.length() / PARTS as i64);
    let with_neighbours = |core: Span| {
        // The rest of the same burst lies close by.
        let reach = Span::new(core.start - core.length(), core.end + core.length() + 1);
        let near = times.iter().filter(|&&time| reach.contains(time));
        let burst = near.fold(core, |span, &time| span.hull(Span::new(time, time)));
        let margin = burst.length() / 50 + MS;
        Span::new(burst.start - margin, burst.end + margin).clip(elapsed)
    };
    Ok(shortest.and_then(with_neighbours))
}
