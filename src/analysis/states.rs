//! A process's one state at a time, from those of its threads.

use super::{Schedule, State, StateTimes};
use crate::model::{ProcessId, Scope, Span, ThreadId};

/// A step from one state to another, packed so that numbers sort as their times do. `None` is no state at all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Change(i64);

impl Change {
    const STATE_BITS: u32 = 3;
    const STATE_MASK: i64 = (1 << Self::STATE_BITS) - 1;

    #[inline]
    fn new(time: i64, from: Option<State>, to: Option<State>) -> Self {
        let bits = |state: Option<State>| state.map_or(Self::STATE_MASK, |state| state as i64);
        Self((time << Self::STATE_BITS | bits(from)) << Self::STATE_BITS | bits(to))
    }

    fn time(self) -> i64 {
        self.0 >> (2 * Self::STATE_BITS)
    }

    fn apply_to(self, headcount: &mut Headcount) {
        headcount[(self.0 >> Self::STATE_BITS & Self::STATE_MASK) as usize] -= 1;
        headcount[(self.0 & Self::STATE_MASK) as usize] += 1;
    }
}

/// How many threads or processes are in each state.
type Headcount = [i32; 1 << Change::STATE_BITS];

#[inline]
fn foremost(headcount: &Headcount) -> Option<State> {
    State::ALL.into_iter().find(|&state| headcount[state as usize] > 0)
}

pub fn thread_times(schedule: Schedule, scope: &Scope, thread: ThreadId) -> StateTimes {
    let mut times = StateTimes::default();
    for (spell, part) in scope.spells(thread, &schedule.timelines[thread]) {
        times[schedule.state(thread, spell) as usize] += part.length();
    }
    times
}

/// Of its selected threads, within the window. The only gaps are those between regions.
pub fn process_states(schedule: Schedule, scope: &Scope, id: ProcessId) -> impl Iterator<Item = (Span, State)> {
    let (model, window) = (schedule.model, scope.window);
    let process = &model.processes[id];
    let threads = || process.threads.iter().copied().filter(|&thread| scope.threads[thread]);
    let life = match scope.names_threads {
        true => threads().map(|thread| model.threads[thread].life).reduce(Span::hull),
        false => Some(process.life),
    };
    let life = life.and_then(|life| life.clip(window)).filter(|_| !process.is_idle()).unwrap_or_default();
    let threads = || threads().filter(|_| life.length() > 0);
    let mut changes = Vec::with_capacity(threads().map(|id| schedule.timelines[id].intervals.len() + 1).sum());
    for thread in threads() {
        add_changes(schedule, scope, thread, &mut changes);
    }
    // This sort merges the threads' lists, which are in order already.
    changes.sort();
    let parts = move |(span, state)| scope.process_parts(Some(id), span).map(move |part| (part, state));
    foremost_states(changes, life).flat_map(parts)
}

/// Outside its selected time a thread has no say.
fn add_changes(schedule: Schedule, scope: &Scope, thread: ThreadId, changes: &mut Vec<Change>) {
    let timeline = &schedule.timelines[thread];
    for stretch in scope.parts(thread, Span::new(i64::MIN, timeline.end)) {
        let mut last = None;
        for spell in timeline.within(stretch) {
            let state = Some(schedule.state(thread, spell));
            changes.push(Change::new(spell.span.start.max(stretch.start), last, state));
            last = state;
        }
        changes.push(Change::new(stretch.end, last, None));
    }
}

/// At each time of `life`, the first in order of the threads' states. Unknown is the last.
fn foremost_states(changes: Vec<Change>, life: Span) -> impl Iterator<Item = (Span, State)> {
    let (mut changes, mut headcount) = (changes.into_iter().peekable(), Headcount::default());
    let (mut start, mut state) = (life.start, State::Unknown);
    std::iter::from_fn(move || {
        while start < life.end {
            let time = changes.peek().map_or(life.end, |change| change.time());
            while let Some(change) = changes.next_if(|change| change.time() == time) {
                change.apply_to(&mut headcount);
            }
            let next = foremost(&headcount).unwrap_or(State::Unknown);
            if next != state || time >= life.end {
                let (span, ended) = (Span::new(start, time.clamp(start, life.end)), state);
                (start, state) = (span.end, next);
                if span.length() > 0 {
                    return Some((span, ended));
                }
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::State::{Compute, Io, Unknown, Wait};
    use super::*;

    #[test]
    fn a_process_is_in_the_first_state_that_any_thread_is_in() {
        let worker = [(10, Unknown, Compute), (20, Compute, Wait), (50, Wait, Unknown)];
        let reader = [(0, Unknown, Wait), (15, Wait, Io), (30, Io, Wait), (40, Wait, Unknown)];
        let mut changes: Vec<_> =
            worker.iter().chain(&reader).map(|&(at, from, to)| Change::new(at, Some(from), Some(to))).collect();
        changes.sort();
        let states = foremost_states(changes, Span::new(5, 60)).map(|(span, state)| (span.start, span.end, state));
        let expected = [(5, 10, Wait), (10, 20, Compute), (20, 30, Io), (30, 50, Wait), (50, 60, Unknown)];
        assert_eq!(Vec::from_iter(states), expected);
    }
}
