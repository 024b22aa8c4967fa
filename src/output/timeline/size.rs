//! How many events a timeline would have, so that one too large to view is refused before any work is done.

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::events::Source;
use crate::model::{Model, Scope, Span, ThreadId, US, to_ms};
use crate::text::grouped;

/// About 600 MB. Perfetto loads that within the 2 GB that a browser's tab can count on.
const MOST_EVENTS: usize = 4_000_000;

/// Those of states, arrows, requests, regions and pauses. The others are few.
fn count(model: &Model, scope: &Scope) -> Result<usize> {
    let timelines = model.timelines()?;
    let of_thread = |thread: ThreadId| -> usize {
        let spells = scope.spells(thread, &timelines[thread]).filter(|(spell, _)| scope.keeps_stack(spell.stack));
        spells.map(|(spell, _)| if spell.waker.is_some_and(|waker| scope.threads[waker]) { 3 } else { 1 }).sum()
    };
    let mut count: usize = scope.par_threads().map(of_thread).sum();
    for (family, request) in super::requests(model)? {
        count += 2 * scope.events(family).filter(|&(_, event)| super::is_drawn(request, event)).count();
    }
    for source in [Source::Regions, Source::Gc] {
        count += 2 * scope.events(model.events.of(source)?).count();
    }
    Ok(count)
}

pub fn check(model: &Model, scope: &Scope) -> Result<()> {
    let all = count(model, scope)?;
    if all <= MOST_EVENTS {
        return Ok(());
    }
    let elapsed = scope.elapsed(model);
    let start = elapsed.start - elapsed.start.rem_euclid(US);
    let count_until =
        |end| count(model, &Scope { window: Span::new(start.max(scope.window.start), end), ..scope.clone() });
    let end = end_that_fits(Span::new(start, elapsed.end), all, MOST_EVENTS, count_until)?;
    let ([all, most], [from, to]) = ([all, MOST_EVENTS].map(|it| grouped(it as f64, 0)), [start, end].map(to_ms));
    Err(Error::usage(format!(
        "the timeline of {} would have {all} events, and a viewer loads about {most}. A part of its time fits, such as \
         --from {from}ms --to {to}ms; so may one --process. `report` shows all of it",
        scope.description
    )))
}

/// A round time up to which there are at most `most` events, and if it can be, not far fewer. `whole` has `all`.
fn end_that_fits(whole: Span, all: usize, most: usize, count_until: impl Fn(i64) -> Result<usize>) -> Result<i64> {
    let (mut fits, mut too_late) = (whole.start, whole.end);
    // Events are most often spread evenly, and then the first guess is right.
    let mut guess = whole.start + (whole.length() as f64 * 0.9 * most as f64 / all as f64) as i64;
    loop {
        let unit = 10_i64.pow(((too_late - fits) / 100).max(US).ilog10());
        let end = guess - guess.rem_euclid(unit);
        if end <= fits {
            guess = fits.midpoint(too_late);
            if too_late - fits <= 2 * US {
                return Ok(fits.max(whole.start + US));
            }
            continue;
        }
        match count_until(end)? {
            count if count > most => too_late = end,
            count if 2 * count >= most => return Ok(end),
            _ => fits = end,
        }
        guess = fits.midpoint(too_late);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MS;

    #[test]
    fn the_window_that_is_named_fits_wherever_the_events_lie() {
        let whole = Span::new(0, 3_600_000 * MS);
        // A million events, evenly spread over the burst.
        for burst in [whole, Span::new(0, 10 * MS), Span::new(1_000_000 * MS, 1_000_050 * MS)] {
            let until = |end| (Span::new(0, end).overlap(burst) as f64 * 1e6 / burst.length() as f64) as usize;
            let end = end_that_fits(whole, 1_000_000, 1_000, |end| Ok(until(end))).expect("a window");
            assert!((500..=1_000).contains(&until(end)), "{burst:?}: {end}");
        }
        assert!(end_that_fits(whole, 2_000, 1_000, |_| Ok(2_000)).is_ok_and(|end| end == US));
    }
}
