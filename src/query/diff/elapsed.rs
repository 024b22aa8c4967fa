//! How long a selection took, and what it was doing meanwhile.

use crate::analysis::states::{JointStates, thread_times};
use crate::analysis::{State, StateTimes};
use crate::error::Result;
use crate::model::{Scope, Span};
use crate::session::Question;

/// `None` where an edge of the trace would stand in for the selection's start or end.
pub fn span(question: &Question) -> Option<Span> {
    let (model, scope) = (question.model, &question.scope);
    let (processes, threads) = (&model.processes, &model.threads);
    let has_exited = |id: crate::model::ProcessId| processes[id].exited_at.is_some();
    let (has_start, end) = if scope.names_threads {
        let end = scope.thread_ids().all(|id| threads[id].ended).then(|| scope.life(model).end);
        (scope.thread_ids().all(|id| threads[id].started), end)
    } else {
        let is_program = !scope.roots.is_empty();
        // A server that a build leaves behind is not part of the build's time.
        let last_exit = scope.process_ids().filter(|&id| has_exited(id)).map(|id| processes[id].life.end).max();
        let end = last_exit.filter(|_| is_program && scope.roots.iter().all(|&id| has_exited(id)));
        (is_program && scope.roots.iter().all(|&id| processes[id].started), end)
    };
    let is_start_known = has_start || scope.window.start != i64::MIN;
    let is_end_known = end.is_some() || scope.window.end != i64::MAX;
    let life = scope.life(model);
    Span::new(life.start, end.unwrap_or(life.end)).clip(scope.window).filter(|_| is_start_known && is_end_known)
}

/// The same as a length: for several regions, their mean.
pub fn length(question: &Question) -> Option<i64> {
    match question.scope.regions.as_ref().filter(|regions| regions.count > 1) {
        Some(regions) => Some(regions.total / regions.count as i64),
        None => span(question).map(Span::length),
    }
}

/// The selected time of all threads together.
fn threads_time(scope: &Scope) -> i64 {
    scope.thread_ids().map(|id| scope.overlap(id, scope.window)).fold(0, i64::saturating_add)
}

/// What the selection as a whole was doing at each instant.
pub struct Activity {
    states: JointStates,
    /// Whether the selection is regions that each keep to one thread. All that its thread does holds such a region up,
    /// whatever the others are doing.
    pub is_by_thread: bool,
}

impl Activity {
    pub fn of(question: &Question) -> Result<Self> {
        let (schedule, scope) = (question.facts.schedule()?, &*question.scope);
        if scope.regions.as_ref().is_some_and(|regions| threads_time(scope) <= regions.total) {
            return Ok(Self { states: JointStates::default(), is_by_thread: true });
        }
        Ok(Self { states: JointStates::of(schedule, scope), is_by_thread: false })
    }

    /// The part of `within` in which no selected thread is in `state` or an earlier one.
    pub fn time_without(&self, state: State, within: Span) -> i64 {
        self.states.times(within).iter().skip(state as usize + 1).sum()
    }

    /// Adds up to [`length`]. `None` where regions overlap so that no instant has one state.
    pub fn split(&self, question: &Question) -> Result<Option<StateTimes>> {
        let (schedule, scope) = (question.facts.schedule()?, &*question.scope);
        let Some(regions) = &scope.regions else { return Ok(span(question).map(|span| self.states.times(span))) };
        let mut times = StateTimes::default();
        if self.is_by_thread {
            for id in scope.thread_ids() {
                for (sum, time) in times.iter_mut().zip(thread_times(schedule, scope, id)) {
                    *sum += time;
                }
            }
            times[State::Unknown as usize] += threads_time(scope) - times.iter().sum::<i64>();
        } else {
            for &stretch in regions.any.iter() {
                for (sum, time) in times.iter_mut().zip(self.states.times(stretch)) {
                    *sum += time;
                }
            }
        }
        Ok((times.iter().sum::<i64>() == regions.total).then(|| times.map(|time| time / regions.count as i64)))
    }
}
