//! Where a thread goes when it has nothing to do, which is its home, and what that says about each of its waits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::refine::{Refined, Spot};
use crate::analysis::wakers::{has_just_woken, is_join, was_busy};
use crate::analysis::{Purpose, Schedule, WaitKind};
use crate::events::WaitReason;
use crate::model::{MS, Span, Spell, ThreadId, ThreadState};

/// A thread that ran for less than this has only started up or looked for work.
const SOME_WORK: i64 = MS;
/// A thread that has been at home this often has a routine.
const ROUTINE_VISITS: u32 = 10;

#[derive(Clone, Copy, Default)]
struct Visits {
    count: u32,
    time: i64,
    longest: i64,
    reason: Option<WaitReason>,
}

impl Visits {
    fn add(&mut self, wait: &Refined) {
        let length = wait.spell.span.length();
        self.count += 1;
        self.time += length;
        self.longest = self.longest.max(length);
        self.reason = self.reason.or(wait.reason);
    }

    fn average(&self) -> i64 {
        self.time / i64::from(self.count.max(1))
    }

    fn are_alike(&self) -> bool {
        const ENOUGH_TO_TELL: u32 = 5;
        self.count >= ENOUGH_TO_TELL && self.average() >= self.longest / 10 * 9
    }
}

/// The spots that a thread visits.
#[derive(Default)]
struct Round<'a> {
    spots: FxHashMap<Spot, Visits>,
    /// The time at each spot that waits for window messages.
    message_loops: FxHashMap<Spot, i64>,
    /// Whether any wait was for work by its very kind.
    has_queue: bool,
    last: Option<Refined<'a>>,
}

pub struct Habits<'a> {
    schedule: Schedule<'a>,
    thread: ThreadId,
    homes: FxHashSet<Spot>,
    /// The visits to its most frequented home.
    rests: Visits,
    /// `None` for a home whose reason is unknown.
    home_reasons: Vec<Option<WaitReason>>,
    /// Whether it has waited for a lock of its program's, rather than the kernel's.
    takes_locks: bool,
    is_main: bool,
    /// Whether it is a helper that has hardly run.
    is_idler: bool,
    /// The spots where every wait is about as long as the others, which makes them timeouts.
    polls: FxHashSet<Spot>,
}

impl<'a> Habits<'a> {
    pub fn new(schedule: Schedule<'a>, thread: ThreadId, waits: impl Iterator<Item = Refined<'a>>) -> Self {
        let is_main = schedule.model.is_main_thread(thread);
        let is_idler = !is_main && !has_run_for(schedule.timelines[thread].spells(), SOME_WORK);
        let (homes, rests, home_reasons, polls) = Default::default();
        let mut habits =
            Self { schedule, thread, homes, rests, home_reasons, takes_locks: false, is_main, is_idler, polls };
        let mut round = Round::default();
        for wait in waits {
            habits.observe(wait, &mut round);
        }
        habits.find_homes(round);
        habits
    }

    #[inline(always)]
    fn observe(&mut self, wait: Refined<'a>, round: &mut Round<'a>) {
        round.last = Some(wait);
        if wait.always_holds() {
            self.takes_locks |= wait.reason.is_some_and(WaitReason::is_lock_or_condition);
            return;
        }
        round.has_queue |= wait.kind == WaitKind::Idle;
        if wait.kind == WaitKind::Idle || self.was_found_there(&wait) {
            self.homes.insert(wait.spot);
        } else if wait.kind == WaitKind::Ui {
            *round.message_loops.entry(wait.spot).or_default() += wait.spell.span.length();
        }
        round.spots.entry(wait.spot).or_default().add(&wait);
    }

    fn find_homes(&mut self, Round { mut spots, message_loops, has_queue, last }: Round) {
        self.polls = spots.iter().filter(|(_, visits)| visits.are_alike()).map(|(spot, _)| *spot).collect();
        // The wait that is open at the end has no stack. It is one more visit to the likeliest spot with its reason.
        if let Some(open) = last.filter(|wait| self.is_open(wait.spell) && !wait.always_holds()) {
            let alike = spots.iter_mut().filter(|(spot, visits)| **spot != open.spot && visits.reason == open.reason);
            if let Some((_, visits)) = alike.max_by_key(|(spot, visits)| (visits.time, **spot)) {
                visits.add(&open);
            }
        }
        let has_loop = !message_loops.is_empty();
        self.homes.extend(message_loops.into_iter().max_by_key(|&(spot, time)| (time, spot)).map(|(spot, _)| spot));
        if !has_loop && !has_queue {
            // Leaving the longest visit out keeps one hang from making a home.
            let revisited = spots.iter().filter(|(_, visits)| visits.count >= 2);
            let likeliest = revisited.max_by_key(|(spot, visits)| (visits.time - visits.longest, **spot));
            self.homes.extend(likeliest.map(|(spot, _)| *spot));
        }
        let at_home = || self.homes.iter().filter_map(|home| spots.get(home));
        self.home_reasons = at_home().map(|visits| visits.reason).collect();
        self.rests = at_home().copied().max_by_key(|visits| (visits.count, visits.time)).unwrap_or_default();
    }

    /// Whether it had been waiting there since before the trace.
    fn was_found_there(&self, wait: &Refined) -> bool {
        let is_first_known = || {
            self.schedule.timelines[self.thread].back_from(wait.spell.index).all(|it| it.state == ThreadState::Unknown)
        };
        wait.spell.wait_reason.is_none() && !self.schedule.model.threads[self.thread].started && is_first_known()
    }

    fn is_open(&self, wait: Spell) -> bool {
        let mut later = self.schedule.timelines[self.thread].starting_at(wait.index + 1);
        later.all(|spell| spell.state == ThreadState::Unknown)
    }

    #[inline(always)]
    pub fn purpose(&self, wait: &Refined) -> Purpose {
        let model = self.schedule.model;
        match wait.kind {
            _ if wait.always_holds() || is_join(model, self.thread, wait.spell) => Purpose::Held,
            WaitKind::Idle => Purpose::ForWork,
            // A thread that is created suspended waits for its creator.
            _ if wait.spell.wait_reason.is_none() => {
                match wait.spell.index == 0 && model.threads[self.thread].started {
                    true if !self.is_open(wait.spell) => Purpose::Held,
                    _ => Purpose::ForWork,
                }
            }
            // A dialog has a loop of its own, but a message that was sent waits for its answer.
            WaitKind::Ui if !self.homes.contains(&wait.spot) && self.is_reply(wait.spell) => Purpose::Held,
            WaitKind::Ui => Purpose::ForWork,
            _ if self.is_open(wait.spell) => self.of_open_wait(wait),
            _ if wait.reason == Some(WaitReason::WR_LPC_REPLY) => Purpose::Held,
            _ if self.homes.contains(&wait.spot) => self.at_home(wait),
            _ if self.may_be_a_rest(wait) => Purpose::InDoubt,
            _ if !self.homes.is_empty() => Purpose::Held,
            _ => self.with_no_home(wait),
        }
    }

    /// Whether a helper's wait away from home may be one more way to rest, as in a thread that polls in two places.
    ///
    /// It is not if it broke a routine, or is far shorter than the thread's rests.
    fn may_be_a_rest(&self, wait: &Refined) -> bool {
        let is_chosen = wait.kind == WaitKind::Sleep
            || wait.kind == WaitKind::Other && wait.reason == Some(WaitReason::USER_REQUEST);
        if self.is_main || self.homes.is_empty() || !is_chosen || wait.spell.waker.is_some() {
            return false;
        }
        let (length, usual_rest) = (wait.spell.span.length(), self.rests.average());
        let breaks_routine = self.rests.count >= ROUTINE_VISITS && length > 2 * usual_rest;
        self.is_idler || 2 * length >= usual_rest && !breaks_routine
    }

    /// Whether the thread woke its waker, which then worked until it ended the wait.
    fn is_reply(&self, wait: Spell) -> bool {
        let timelines = self.schedule.timelines;
        let is_answer =
            |waker| has_just_woken(timelines, self.thread, wait, waker) && was_busy(&timelines[waker], wait.span);
        wait.waker.is_some_and(is_answer)
    }

    fn at_home(&self, wait: &Refined) -> Purpose {
        let (model, timelines, spell) = (self.schedule.model, self.schedule.timelines, wait.spell);
        let process = model.process_of(self.thread);
        // A program that runs to its end has a job to do all the while, and a main thread sleeps on purpose.
        if self.is_main && (process.started && process.exited_at.is_some() || wait.kind == WaitKind::Sleep) {
            return Purpose::Held;
        }
        // A server waits for requests in the same call in which a client waits for answers.
        let by_kind = if wait.kind == WaitKind::Network { Purpose::InDoubt } else { Purpose::ForWork };
        let Some(waker) = spell.waker else {
            return if self.polls.contains(&wait.spot) { Purpose::ForWork } else { by_kind };
        };
        let is_sibling = model.threads[waker].process == model.threads[self.thread].process;
        let was_busy = || was_busy(&timelines[waker], spell.span);
        if is_sibling && self.is_main && was_busy() {
            Purpose::Held
        } else if is_sibling && model.is_main_thread(waker) {
            // A worker that reports to the main thread, and is handed more, looks just like one that asks.
            by_kind
        } else if self.is_reply(spell) {
            if self.has_left_a_queue(waker, spell) { Purpose::Held } else { Purpose::InDoubt }
        } else if wait.may_be_condition && was_busy() {
            Purpose::InDoubt
        } else {
            by_kind
        }
    }

    /// Whether the waker's last wait before `wait` was for work by its very reason, which makes it the server.
    fn has_left_a_queue(&self, waker: ThreadId, wait: Spell) -> bool {
        let timeline = &self.schedule.timelines[waker];
        let earlier =
            timeline.before(wait.span.start).into_iter().flat_map(|spell| timeline.back_from(spell.index + 1));
        // Three spells reach back over its run and its time ready.
        let last_wait = earlier.take(3).find(|spell| spell.state == ThreadState::Waiting);
        last_wait.is_some_and(|spell| self.schedule.cause(waker, spell).kind == WaitKind::Idle)
    }

    fn with_no_home(&self, wait: &Refined) -> Purpose {
        let (timeline, span) = (&self.schedule.timelines[self.thread], wait.spell.span);
        let has_worked = |span| has_run_for(timeline.within(span), SOME_WORK);
        let is_amid_work = || has_worked(Span::new(i64::MIN, span.start)) && has_worked(Span::new(span.end, i64::MAX));
        if self.is_main || self.is_reply(wait.spell) || is_amid_work() {
            Purpose::Held
        } else if wait.may_be_condition && wait.spell.waker.is_some() {
            Purpose::InDoubt
        } else {
            Purpose::ForWork
        }
    }

    /// Only its reason is known, as a wait's stack is taken when it ends.
    fn of_open_wait(&self, wait: &Refined) -> Purpose {
        let has_known_homes = !self.home_reasons.is_empty() && !self.home_reasons.contains(&None);
        let has_worked = || has_run_for(self.schedule.timelines[self.thread].spells(), SOME_WORK);
        match wait.kind {
            WaitKind::Sleep => Purpose::ForWork,
            _ if self.home_reasons.contains(&wait.reason) => Purpose::ForWork,
            WaitKind::Rpc => Purpose::Held,
            WaitKind::Lock if has_known_homes || self.takes_locks => Purpose::Held,
            _ if (has_known_homes || wait.kind == WaitKind::Lock) && has_worked() => Purpose::InDoubt,
            _ => Purpose::ForWork,
        }
    }
}

fn has_run_for<'a>(spells: impl Iterator<Item = Spell<'a>>, time: i64) -> bool {
    let mut total = 0;
    spells.filter(|spell| spell.state == ThreadState::Running).any(|spell| {
        total += spell.span.length();
        total >= time
    })
}
