//! Where threads waited for locks, and who held them meanwhile.

mod queues;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

pub use queues::Queues;

use super::{FunctionId, Note, Noted, Purpose, WaitKind, Waits};
use crate::model::{Span, StackId, ThreadId};
use queues::LockWait;

/// How far back in a holder's timeline to look for its last wait for work.
const SPELLS_LOOKED_BACK: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Thread(ThreadId),
    /// The wait was open when the trace ended.
    NotReleased,
    /// No thread ended the wait, or the one that did cannot have held the lock yet.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Contention {
    pub count: i64,
    pub total: i64,
    pub longest: i64,
    /// In one queue at one time.
    pub most_waiters: usize,
}

#[derive(Default)]
pub struct LockSite {
    pub contention: Contention,
    holders: BTreeMap<Holder, i64>,
    releases: BTreeMap<(Holder, StackId), i64>,
}

impl LockSite {
    fn top_holder(&self) -> Option<Holder> {
        self.holders.iter().max_by_key(|&(&holder, &time)| (time, Reverse(holder))).map(|(&holder, _)| holder)
    }

    /// The one that had the lock for over half of the waiting, or else all of them.
    pub fn main_holders(&self) -> Vec<Holder> {
        let mut holders = Vec::from_iter(&self.holders);
        holders.sort_by_key(|&(&holder, &time)| (Reverse(time), holder));
        match holders.first() {
            Some(&(&top, &time)) if 2 * time > self.holders.values().sum() => vec![top],
            _ => holders.into_iter().map(|(&holder, _)| holder).collect(),
        }
    }

    /// The stack on which that holder let go, after keeping others waiting longest.
    pub fn release(&self) -> Option<StackId> {
        let top = self.top_holder()?;
        let releases = self.releases.iter().filter(|((holder, _), _)| *holder == top);
        releases.max_by_key(|&(&(_, stack), &time)| (time, Reverse(stack))).map(|(&(_, stack), _)| stack)
    }
}

#[derive(Default)]
pub struct Locks {
    pub sites: BTreeMap<FunctionId, LockSite>,
    pub holders: BTreeMap<Holder, Contention>,
}

/// A selected part of a wait.
#[derive(Clone, Copy)]
struct Waiter {
    span: Span,
    site: FunctionId,
}

fn is_selected(waits: Waits, wait: &LockWait) -> bool {
    waits.scope.threads[wait.thread] && waits.scope.keeps_stack(wait.stack)
}

/// The selected time of the waits that may have been on condition variables.
fn time_in_doubt(waits: Waits, queues: &Queues) -> i64 {
    let is_in_doubt = |wait: &LockWait| {
        let spell = waits.schedule.timelines[wait.thread].get(wait.index);
        let judged = spell.map(|spell| waits.judgements.of(wait.thread, spell));
        judged.is_some_and(|judged| judged.may_be_condition && judged.purpose == Purpose::InDoubt)
    };
    let doubted = queues.waits().par_iter().filter(|wait| is_selected(waits, wait) && is_in_doubt(wait));
    doubted.map(|wait| waits.scope.overlap(wait.thread, wait.span)).sum()
}

pub fn find(waits: Waits, queues: &Queues) -> Noted<Locks> {
    let add = |mut locks: Locks, queue: Vec<&LockWait>| {
        let mut waiters = Vec::new();
        for wait in queue.iter().filter(|wait| is_selected(waits, wait)) {
            let site = waits.site_function(wait.stack);
            waiters.extend(waits.scope.parts(wait.thread, wait.span).map(|span| Waiter { span, site }));
        }
        if !waiters.is_empty() {
            locks.add_queue(&tenures(waits, &queue), waiters);
        }
        locks
    };
    let mut locks = Locks::default();
    for part in queues.par_iter().fold(Locks::default, add).collect::<Vec<_>>() {
        locks.merge(part);
    }
    let in_doubt = time_in_doubt(waits, queues);
    Noted { value: locks, notes: Vec::from_iter((in_doubt > 0).then_some(Note::MayBeConditions(in_doubt))) }
}

/// One holder's turn with the lock. It begins where the one before it ends.
struct Tenure {
    end: i64,
    holder: Holder,
    release: Option<StackId>,
}

fn tenures(waits: Waits, queue: &[&LockWait]) -> Vec<Tenure> {
    let (mut tenures, mut start) = (Vec::new(), i64::MIN);
    let first_start = queue.iter().map(|wait| wait.span.start).min().unwrap_or(i64::MIN);
    for wait in queue {
        let is_open = wait.span.end == waits.schedule.timelines[wait.thread].end;
        let holder = wait.waker.map_or(if is_open { Holder::NotReleased } else { Holder::Unknown }, Holder::Thread);
        let earliest = wait.waker.map(|waker| earliest_hold(waits, waker, Span::new(first_start, wait.span.end)));
        if let Some(end) = earliest.filter(|&earliest| earliest > start) {
            tenures.push(Tenure { end, holder: Holder::Unknown, release: None });
        }
        tenures.push(Tenure { end: wait.span.end, holder, release: wait.release });
        start = wait.span.end;
    }
    tenures
}

/// The earliest time at which `holder` can have had the lock: not before it existed, nor while it waited for work.
/// `queued` runs from the queue's first wait until it let go.
fn earliest_hold(waits: Waits, holder: ThreadId, queued: Span) -> i64 {
    let (timeline, release) = (&waits.schedule.timelines[holder], queued.end);
    let earlier = timeline.before(release).into_iter().flat_map(|spell| timeline.back_from(spell.index));
    let is_idle = |&spell: &crate::model::Spell| {
        spell.wait_reason.is_some() && waits.schedule.cause(holder, spell).kind == WaitKind::Idle
    };
    let idle_until = earlier
        .take(SPELLS_LOOKED_BACK)
        .take_while(|spell| spell.span.end > queued.start)
        .find(is_idle)
        .map(|spell| spell.span.end);
    idle_until.unwrap_or(waits.schedule.model.threads[holder].life.start).min(release)
}

impl Locks {
    fn merge(&mut self, other: Self) {
        for (holder, contention) in other.holders {
            self.holders.entry(holder).or_default().merge(contention);
        }
        for (function, part) in other.sites {
            let site = self.sites.entry(function).or_default();
            site.contention.merge(part.contention);
            for (holder, time) in part.holders {
                *site.holders.entry(holder).or_default() += time;
            }
            for (release, time) in part.releases {
                *site.releases.entry(release).or_default() += time;
            }
        }
    }

    /// Goes through the queue's time, stopping wherever a waiter comes or goes or the lock changes hands.
    fn add_queue(&mut self, tenures: &[Tenure], mut waiters: Vec<Waiter>) {
        waiters.sort_by_key(|waiter| waiter.span.start);
        let mut queue = Waiting::default();
        let (mut arrivals, mut start) = (waiters.iter().enumerate().peekable(), i64::MIN);
        for tenure in tenures {
            let (mut now, mut charged) = (start, Contention::default());
            queue.let_go(now);
            charged.count = queue.ends.len() as i64;
            while now < tenure.end {
                while let Some((number, waiter)) = arrivals.next_if(|(_, waiter)| waiter.span.start <= now) {
                    queue.join(number, *waiter);
                    self.sites.entry(waiter.site).or_default().contention.add(1, waiter.span.length());
                    charged.count += 1;
                }
                let next_arrival = arrivals.peek().map(|(_, waiter)| waiter.span.start);
                let next_end = queue.ends.first().map(|first| first.end);
                let next = [next_arrival, next_end].into_iter().flatten().fold(tenure.end, i64::min);
                if let Some(&(first_start, _)) = queue.starts.first() {
                    self.charge_sites(&queue, tenure, next - now);
                    charged.total += (next - now) * queue.ends.len() as i64;
                    charged.longest = charged.longest.max(next - first_start.max(start));
                    charged.most_waiters = charged.most_waiters.max(queue.ends.len());
                }
                now = next;
                queue.let_go(now);
            }
            if charged.total > 0 {
                self.holders.entry(tenure.holder).or_default().merge(charged);
            }
            start = start.max(tenure.end);
        }
    }

    fn charge_sites(&mut self, queue: &Waiting, tenure: &Tenure, time: i64) {
        for (&function, &waiters) in &queue.by_site {
            let site = self.sites.entry(function).or_default();
            site.contention.most_waiters = site.contention.most_waiters.max(queue.ends.len());
            *site.holders.entry(tenure.holder).or_default() += time * waiters;
            if let Some(stack) = tenure.release {
                *site.releases.entry((tenure.holder, stack)).or_default() += time * waiters;
            }
        }
    }
}

/// Those who stand in a queue at one time. Each has a number, which tells equal times apart.
#[derive(Default)]
struct Waiting {
    starts: BTreeSet<(i64, usize)>,
    ends: BTreeSet<Departure>,
    by_site: BTreeMap<FunctionId, i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Departure {
    end: i64,
    number: usize,
    start: i64,
    site: FunctionId,
}

impl Waiting {
    fn join(&mut self, number: usize, Waiter { span, site }: Waiter) {
        self.starts.insert((span.start, number));
        self.ends.insert(Departure { end: span.end, number, start: span.start, site });
        *self.by_site.entry(site).or_default() += 1;
    }

    fn let_go(&mut self, now: i64) {
        while let Some(&Departure { number, start, site, .. }) = self.ends.first().filter(|first| first.end <= now) {
            self.ends.pop_first();
            self.starts.remove(&(start, number));
            let left = self.by_site.entry(site).or_default();
            *left -= 1;
            if *left == 0 {
                self.by_site.remove(&site);
            }
        }
    }
}

impl Contention {
    fn add(&mut self, count: i64, time: i64) {
        self.merge(Self { count, total: time, longest: time, most_waiters: 0 });
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.total += other.total;
        self.longest = self.longest.max(other.longest);
        self.most_waiters = self.most_waiters.max(other.most_waiters);
    }
}
