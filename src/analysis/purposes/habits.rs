//! A thread's idle loop: the waits to which it goes back when it has nothing to do.

use rustc_hash::{FxHashMap, FxHashSet};

use super::refine::{Refined, Spot};
use crate::analysis::wakers::{has_just_woken, has_worked, is_join, was_busy};
use crate::analysis::{Purpose, Schedule, Sites, WaitKind};
use crate::events::WaitReason;
use crate::model::{Interval, Location, Spell, ThreadId, ThreadState};

/// A thread's waits at one call site.
#[derive(Clone, Copy, Default)]
struct Visits {
    count: u32,
    time: i64,
    longest: i64,
    reason: Option<WaitReason>,
    kind: Option<WaitKind>,
    window_call: Option<Location>,
}

impl Visits {
    fn add(&mut self, wait: &Refined) {
        let length = wait.spell.span.length();
        (self.count, self.time, self.longest) = (self.count + 1, self.time + length, self.longest.max(length));
        (self.reason, self.kind) = (self.reason.or(wait.reason), self.kind.or(Some(wait.kind)));
        self.window_call = self.window_call.or(wait.window_call);
    }

    /// Leaving the longest out keeps one hang from passing for a habit.
    fn habit(&self) -> (i64, i64) {
        (self.time - self.longest, self.time)
    }
}

pub struct Habits<'a> {
    schedule: Schedule<'a>,
    sites: &'a Sites,
    thread: ThreadId,
    idle_loop: FxHashSet<Spot>,
    /// The wait reasons of the idle loop, and the call by which it takes window messages.
    reasons: Vec<Option<WaitReason>>,
    window_call: Option<Location>,
    takes_locks: bool,
    has_worked: bool,
}

impl<'a> Habits<'a> {
    /// The idle loop is where the trace found the thread, and any queue of work. Failing a queue, it is also the
    /// message loop, or else the call site to which the thread keeps returning.
    pub fn new(
        schedule: Schedule<'a>,
        sites: &'a Sites,
        thread: ThreadId,
        waits: impl Iterator<Item = Refined<'a>>,
    ) -> Self {
        let (idle_loop, reasons, window_call, takes_locks) = Default::default();
        let has_worked = has_worked(&schedule.timelines[thread]);
        let mut habits = Self { schedule, sites, thread, idle_loop, reasons, window_call, takes_locks, has_worked };
        let (mut spots, mut open) = (FxHashMap::<Spot, Visits>::default(), None);
        for wait in waits {
            if wait.always_holds() {
                habits.takes_locks |= wait.reason.is_some_and(WaitReason::is_lock_or_condition);
            } else if wait.spell.wait_reason.is_some() && habits.is_open(wait.spell) {
                open = Some(wait);
            } else {
                spots.entry(wait.spot).or_default().add(&wait);
                if wait.kind == WaitKind::Idle || habits.was_found_in(wait.spell) {
                    habits.idle_loop.insert(wait.spot);
                }
            }
        }
        // The wait that is open at the end has no stack. It is one more visit to the likeliest site with its reason.
        if let Some(open) = open {
            let alike = spots.iter_mut().filter(|(_, visits)| visits.reason == open.reason);
            alike.max_by_key(|(spot, visits)| (visits.time, **spot)).into_iter().for_each(|(_, it)| it.add(&open));
        }
        let has_queue = spots.values().any(|visits| visits.kind == Some(WaitKind::Idle));
        let takes_messages = |spot: &Spot, it: &Visits| it.kind == Some(WaitKind::Ui) && matches!(spot, Spot::Place(_));
        let candidates = spots.iter().filter(|(spot, it)| takes_messages(spot, it) || it.count >= 2 && !has_queue);
        if let Some((spot, visits)) = candidates.max_by_key(|(spot, it)| (takes_messages(spot, it), it.habit(), **spot))
        {
            habits.idle_loop.insert(*spot);
            habits.window_call = visits.window_call;
        }
        habits.reasons = habits.idle_loop.iter().filter_map(|spot| Some(spots.get(spot)?.reason)).collect();
        habits
    }

    /// Whether the thread had been in this wait since before the trace.
    fn was_found_in(&self, wait: Spell) -> bool {
        let mut earlier = self.schedule.timelines[self.thread].back_from(wait.index);
        wait.wait_reason.is_none()
            && !self.schedule.model.threads[self.thread].started
            && earlier.all(|spell| spell.state == ThreadState::Unknown)
    }

    #[inline(always)]
    fn is_open(&self, wait: Spell) -> bool {
        wait.stack.is_none() && self.schedule.timelines[self.thread].is_last_known(wait)
    }

    /// `Held` unless the wait is part of the idle loop, or may be.
    #[inline(always)]
    pub fn purpose(&self, wait: &Refined) -> Purpose {
        let (model, spell) = (self.schedule.model, wait.spell);
        let rests_if = |is_so: bool| if is_so { Purpose::ForWork } else { Purpose::Held };
        match wait.kind {
            _ if wait.always_holds() || is_join(model, self.thread, spell) => Purpose::Held,
            WaitKind::Idle => Purpose::ForWork,
            // A thread that is created suspended waits for its creator.
            _ if spell.wait_reason.is_none() => rests_if(!model.threads[self.thread].started || self.is_open(spell)),
            // A dialog has a loop of its own.
            WaitKind::Ui => rests_if(self.takes_messages_in(wait) || !self.was_sent(spell)),
            _ if self.is_open(spell) => self.of_open_wait(wait),
            _ if wait.reason == Some(WaitReason::WR_LPC_REPLY) || self.is_answer(spell) => Purpose::Held,
            _ if !self.is_in_its_loop(wait) && (self.has_worked || model.is_main_thread(self.thread)) => Purpose::Held,
            // A server waits for requests in the same call in which a client waits for answers.
            WaitKind::Network => Purpose::InDoubt,
            _ if wait.may_be_condition && self.waker_was_busy(spell) => Purpose::InDoubt,
            _ => Purpose::ForWork,
        }
    }

    /// Now and then a wait has no stack, and is known only by its reason.
    fn is_in_its_loop(&self, wait: &Refined) -> bool {
        self.idle_loop.contains(&wait.spot)
            || matches!(wait.spot, Spot::Reason(reason) if self.reasons.contains(&reason))
    }

    fn takes_messages_in(&self, wait: &Refined) -> bool {
        self.is_in_its_loop(wait) || wait.window_call.is_some() && wait.window_call == self.window_call
    }

    /// Whether its waker was away from its own messages meanwhile, as one is for which a sent message waits.
    fn was_sent(&self, wait: Spell) -> bool {
        const MOST_SENDERS: usize = 3;
        let (timelines, middle) = (self.schedule.timelines, wait.span.start.midpoint(wait.span.end));
        let is_for_messages = |interval: &Interval| interval.wait_reason == Some(WaitReason::WR_USER_REQUEST);
        let meanwhile = |(_, wait): &(ThreadId, Spell<'a>)| {
            let waker = wait.waker.filter(|_| is_for_messages(wait))?;
            Some((waker, timelines[waker].at(middle)?))
        };
        let first = wait.waker.and_then(|waker| Some((waker, timelines[waker].at(middle)?)));
        std::iter::successors(first, meanwhile).take(MOST_SENDERS).any(|(waker, spell)| {
            let has_windows = timelines[waker].intervals.distinct().iter().any(is_for_messages);
            let is_away = spell.wait_reason.is_some()
                && !is_for_messages(&spell)
                && self.sites.of(spell.stack).window_call.is_none();
            was_busy(&timelines[waker], wait.span) || has_windows && is_away
        })
    }

    fn waker_was_busy(&self, wait: Spell) -> bool {
        wait.waker.is_some_and(|waker| was_busy(&self.schedule.timelines[waker], wait.span))
    }

    /// Whether its waker was working on something for it. Each of two threads that take turns seems to ask the other,
    /// so the one who asks is a main thread among its workers, or else the one whose partner serves a queue.
    fn is_answer(&self, wait: Spell) -> bool {
        let (model, timelines) = (self.schedule.model, self.schedule.timelines);
        let Some(waker) = wait.waker else { return false };
        let serves_a_queue = || {
            let last_wait = timelines[waker].last_wait_before(wait.span.start);
            last_wait.is_some_and(|last| self.schedule.cause(waker, last).kind == WaitKind::Idle)
        };
        let is_own_worker =
            model.is_main_thread(self.thread) && model.threads[waker].process == model.threads[self.thread].process;
        (is_own_worker || has_just_woken(timelines, self.thread, wait, waker) && serves_a_queue())
            && self.waker_was_busy(wait)
    }

    /// Only its reason is known, as a wait's stack is taken when it ends.
    fn of_open_wait(&self, wait: &Refined) -> Purpose {
        let knows_its_loop = !self.reasons.is_empty() && !self.reasons.contains(&None);
        match wait.kind {
            kind if kind == WaitKind::Sleep || self.reasons.contains(&wait.reason) => Purpose::ForWork,
            WaitKind::Rpc => Purpose::Held,
            WaitKind::Lock if knows_its_loop || self.takes_locks => Purpose::Held,
            kind if (knows_its_loop || kind == WaitKind::Lock) && self.has_worked => Purpose::InDoubt,
            _ => Purpose::ForWork,
        }
    }
}
