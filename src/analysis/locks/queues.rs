//! The waits for one lock, found along its hand-overs. Windows logs who woke whom, and never which lock it was.

use rayon::prelude::*;

use crate::analysis::{WaitKind, Waits};
use crate::model::{Span, Spell, StackId, ThreadId, ThreadState};
use crate::parallel::in_small_jobs;

/// A holder's wait for the lock is among its last few: those in between were for locks that it took inside this one.
const MOST_NESTED: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct LockWait {
    pub thread: ThreadId,
    /// In its thread's timeline.
    pub index: usize,
    pub span: Span,
    pub stack: Option<StackId>,
    /// The thread that let the lock go.
    pub waker: Option<ThreadId>,
    /// Where it did.
    pub release: Option<StackId>,
}

/// Every thread's waits for locks, selected or not, as a lock may pass through any of them.
pub struct Queues {
    /// By thread, then time.
    waits: Vec<LockWait>,
    order: Vec<Turn>,
}

/// They sort by queue and then by end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    queue: usize,
    end: i64,
    /// In the list of waits.
    place: usize,
}

impl Queues {
    pub fn find(judge: Waits) -> Self {
        let threads = judge.schedule.model.par_threads();
        let waits: Vec<LockWait> = threads.flat_map_iter(|thread| lock_waits(judge, thread)).collect();
        let ahead: Vec<_> = in_small_jobs(waits.par_iter()).map(|wait| handed_on_from(judge, &waits, wait)).collect();
        let mut groups = Groups((0..waits.len()).collect());
        for (place, ahead) in ahead.into_iter().enumerate() {
            if let Some(ahead) = ahead {
                groups.join(place, ahead);
            }
        }
        join_those_behind_one_holder(judge, &waits, &mut groups);
        let queue_of: Vec<usize> = (0..waits.len()).map(|place| groups.first(place)).collect();
        let turn = |(place, wait): (usize, &LockWait)| Turn { queue: queue_of[place], end: wait.span.end, place };
        let mut order: Vec<Turn> = waits.par_iter().enumerate().map(turn).collect();
        order.par_sort();
        Self { waits, order }
    }

    pub(super) fn waits(&self) -> &[LockWait] {
        &self.waits
    }

    /// Each queue's waits, in the order of their ends.
    pub fn par_iter(&self) -> impl ParallelIterator<Item = Vec<&LockWait>> {
        let queues = self.order.par_chunk_by(|a, b| a.queue == b.queue);
        queues.map(|turns| turns.iter().map(|turn| &self.waits[turn.place]).collect())
    }
}

#[inline]
fn is_for_a_lock(judge: Waits, thread: ThreadId, spell: Spell) -> bool {
    spell.state == ThreadState::Waiting && judge.judgements.of(thread, spell).kind == WaitKind::Lock
}

fn lock_waits(judge: Waits, thread: ThreadId) -> impl Iterator<Item = LockWait> {
    let timeline = &judge.schedule.timelines[thread];
    let waits = timeline.waits_and_wakeups().filter(move |&(spell, _)| is_for_a_lock(judge, thread, spell));
    waits.map(move |(spell, wakeup)| {
        let release = wakeup.and_then(|wakeup| judge.scope.stack_of_waker(judge.schedule.model, wakeup));
        LockWait { thread, index: spell.index, span: spell.span, stack: spell.stack, waker: spell.waker, release }
    })
}

/// The wait by which the waker itself got the lock, if it stood in the same queue.
fn handed_on_from(judge: Waits, waits: &[LockWait], wait: &LockWait) -> Option<usize> {
    let waker = wait.waker?;
    let end = waits.partition_point(|it| (it.thread, it.span.end) <= (waker, wait.span.end));
    let is_meanwhile = |&place: &usize| waits[place].thread == waker && waits[place].span.end > wait.span.start;
    (0..end).rev().take(MOST_NESTED).take_while(is_meanwhile).find(|&place| is_same_lock(judge, &waits[place], wait))
}

fn is_same_lock(judge: Waits, wakers: &LockWait, wait: &LockWait) -> bool {
    let reason = |it: &LockWait| judge.schedule.timelines[it.thread].get(it.index)?.wait_reason;
    let [theirs, ours, release] = [wakers.stack, wait.stack, wait.release].map(|stack| judge.sites.of(stack));
    let location = |site: &crate::analysis::sites::Site| site.own.map(|frame| frame.location);
    let is_same_site = theirs.place == ours.place || theirs.own.is_some() && location(theirs) == location(ours);
    // A lock is let go at the depth at which it was taken, and seldom goes to one who came later.
    let is_nested = release.own.is_some() && theirs.depth > release.depth || wakers.span.start > wait.span.start;
    let is_same_reason = reason(wakers).zip(reason(wait)).is_none_or(|(theirs, ours)| theirs == ours);
    is_same_reason && (is_same_site || !is_nested)
}

/// A holder that takes its lock again at once wakes its waiters one by one, and they hand nothing on.
fn join_those_behind_one_holder(judge: Waits, waits: &[LockWait], groups: &mut Groups) {
    let keyed = |(place, wait): (usize, &LockWait)| {
        let (waker, spot) = (wait.waker?, judge.sites.of(wait.stack).place);
        (spot != 0).then_some(((waker, spot), wait.span.end, place))
    };
    let mut keyed: Vec<_> = waits.par_iter().enumerate().filter_map(keyed).collect();
    keyed.par_sort();
    for &[(key, end, earlier), (next_key, _, later)] in keyed.array_windows() {
        if key == next_key && waits[later].span.start < end {
            groups.join(earlier, later);
        }
    }
}

/// Disjoint sets: for each member, an earlier one of its set, or itself.
struct Groups(Vec<usize>);

impl Groups {
    fn first(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.first(one), self.first(other));
        self.0[one.max(other)] = one.min(other);
    }
}
