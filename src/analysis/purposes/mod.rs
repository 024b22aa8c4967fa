//! Whether each wait held its thread up or was only for work, and its kind once stacks have had their say.

mod habits;
mod refine;

use rayon::prelude::*;

use super::{Evidence, Purpose, Schedule, Sites, WaitKind};
use crate::model::{MS, Scope, Span, Spell, ThreadId, ThreadState, Timeline};
use habits::Habits;
use refine::Refined;

#[derive(Clone, Copy, Debug)]
pub struct Judgement {
    pub kind: WaitKind,
    pub evidence: Evidence,
    pub purpose: Purpose,
    /// Whether its kind is `lock` only for want of anything to tell it from a condition variable.
    pub may_be_condition: bool,
    /// Whether it is part of its thread's idle loop. Even such a wait is `Held` where somebody needed the thread.
    pub is_rest: bool,
}

/// For each thread, a judgement of each of its intervals. Only a wait's means anything.
pub struct Judgements(Vec<Vec<Judgement>>);

impl Judgements {
    /// Every thread is judged, selected or not, as one thread's wait can be the evidence for another's.
    pub fn find(schedule: Schedule, sites: &Sites, scope: &Scope) -> Self {
        let threads = schedule.model.par_threads();
        let (mut judgements, awaited): (Vec<_>, Vec<_>) = threads.map(|thread| judge(schedule, sites, thread)).unzip();
        let mut spans = vec![Vec::new(); judgements.len()];
        for (waker, span) in awaited.into_iter().flatten() {
            spans[waker].push(span);
        }
        let mut regions = vec![Vec::new(); judgements.len()];
        for region in scope.regions.iter().flat_map(|regions| &regions.on_one_thread) {
            regions[region.thread].push(region.span);
        }
        (&mut judgements, spans, regions).into_par_iter().enumerate().for_each(
            |(index, (judgements, spans, regions))| {
                count_awaited(schedule, ThreadId::new(index), judgements, Span::union(spans));
                count_those_in_regions(&schedule.timelines[index], judgements, Span::union(regions));
                name_idleness(judgements);
            },
        );
        Self(judgements)
    }

    #[inline]
    pub fn of(&self, thread: ThreadId, wait: Spell) -> Judgement {
        self.0[thread][wait.index]
    }
}

/// Also gives the threads that held this one up for long, and when.
fn judge<'a>(schedule: Schedule<'a>, sites: &'a Sites, thread: ThreadId) -> (Vec<Judgement>, Vec<(ThreadId, Span)>) {
    let timeline = &schedule.timelines[thread];
    let no_wait = Judgement {
        kind: WaitKind::Other,
        evidence: Evidence::Unrecorded,
        purpose: Purpose::Held,
        may_be_condition: false,
        is_rest: false,
    };
    let mut judgements = vec![no_wait; timeline.intervals.len()];
    let refine = |(spell, wakeup): (Spell<'a>, _)| {
        let wait = Refined::new(schedule, sites, thread, spell, wakeup);
        let Refined { kind, evidence, may_be_condition, .. } = wait;
        judgements[spell.index] = Judgement { kind, evidence, may_be_condition, ..no_wait };
        wait
    };
    let habits = Habits::new(schedule, sites, thread, timeline.waits_and_wakeups().map(refine));
    // The main thread of a program that runs to its end has a job to do all the while.
    let process = schedule.model.process_of(thread);
    let has_a_job = schedule.model.is_main_thread(thread) && process.started && process.exited_at.is_some();
    let mut awaited = Vec::new();
    for spell in timeline.waits() {
        let judgement = &mut judgements[spell.index];
        let by_habit = habits.purpose(&Refined::again(sites, spell, *judgement));
        let is_its_job = has_a_job && spell.wait_reason.is_some() && !is_a_loop(judgement.kind);
        let purpose = if is_its_job { Purpose::Held } else { by_habit };
        // An open wait that may be a hang is no rest, or the turn that it froze would not show.
        let is_rest = by_habit == Purpose::ForWork || by_habit == Purpose::InDoubt && !timeline.is_last_known(spell);
        (judgement.purpose, judgement.is_rest) = (purpose, is_rest);
        if purpose == Purpose::Held && spell.span.length() >= MS {
            awaited.extend(spell.waker.map(|waker| (waker, spell.span)));
        }
    }
    (judgements, awaited)
}

/// A queue of work or a message loop.
fn is_a_loop(kind: WaitKind) -> bool {
    matches!(kind, WaitKind::Idle | WaitKind::Ui)
}

/// A thread that sleeps, or waits for a device, while another waits for it is not idle, however often it does so.
fn count_awaited(schedule: Schedule, thread: ThreadId, judgements: &mut [Judgement], awaited: Vec<Span>) {
    for span in awaited {
        for spell in schedule.timelines[thread].within(span) {
            let judgement = &mut judgements[spell.index];
            let is_own_choice =
                spell.state == ThreadState::Waiting && spell.wait_reason.is_some() && spell.waker.is_none();
            let is_mostly_within = 2 * spell.span.overlap(span) >= spell.span.length();
            if is_own_choice && is_mostly_within && !is_a_loop(judgement.kind) {
                judgement.purpose = Purpose::Held;
            }
        }
    }
}

/// A thread inside a selected region has work, unless it goes to a queue or a message loop for more.
fn count_those_in_regions(timeline: &Timeline, judgements: &mut [Judgement], regions: Vec<Span>) {
    for spell in regions.into_iter().flat_map(|region| timeline.within(region)) {
        let judgement = &mut judgements[spell.index];
        if judgement.purpose == Purpose::ForWork && !is_a_loop(judgement.kind) {
            judgement.purpose = if judgement.may_be_condition { Purpose::InDoubt } else { Purpose::Held };
        }
    }
}

/// A wait for work that nothing else has given a kind is `idle`.
fn name_idleness(judgements: &mut [Judgement]) {
    for judgement in judgements.iter_mut().filter(|judgement| judgement.purpose == Purpose::ForWork) {
        if judgement.kind == WaitKind::Other || judgement.may_be_condition {
            (judgement.kind, judgement.may_be_condition) = (WaitKind::Idle, false);
            if judgement.evidence != Evidence::Unrecorded {
                judgement.evidence = Evidence::Habit;
            }
        }
    }
}
