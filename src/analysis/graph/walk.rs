//! Walks a stretch of time back through the graph, and cuts it into pieces.
//!
//! Each piece ends at a *root*: a thread that was not waiting for any other. The pieces add up to the time exactly.

use rustc_hash::FxHashSet;

use super::edges::{Edge, Via};
use crate::analysis::wakers::has_just_woken;
use crate::analysis::{Purpose, State, WaitKind, Waits};
use crate::events::{Source, WaitReason};
use crate::model::ids::ids;
use crate::model::{Finish, MS, ProcessId, Span, Spell, ThreadId, ThreadState};

/// Wake-ups at one instant can form a cycle only in a damaged trace.
const MOST_HOPS_AT_ONE_TIME: u32 = 256;
/// A shorter wait is a brush with another thread, and no sign that its earlier work was needed.
const BRIEF: i64 = MS;

const REMEMBERED_THREADS: usize = 16;

ids!(LinkId);

/// Whether a process is part of the program whose time is walked.
pub type IsMember<'a> = &'a (dyn Fn(ProcessId) -> bool + Sync);

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub span: Span,
    /// The root.
    pub thread: ThreadId,
    /// The place in its timeline of what it was doing. Past the end, that is unknown.
    pub spell: u32,
    /// The last of the waits that lead to it.
    pub link: Option<LinkId>,
    pub state: State,
}

/// A wait through which the walk went from one thread to another.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The one that led to the waiter. It comes earlier in the list.
    pub outer: Option<LinkId>,
    pub waiter: ThreadId,
    /// In the waiter's timeline.
    pub wait: u32,
    pub waker: ThreadId,
    pub via: Via,
    pub is_inferred: bool,
    /// Whether the waiter was stuck until the waker went on, so that even the waker's idle loop held it up.
    pub is_urgent: bool,
}

#[derive(Default)]
pub struct Path {
    /// For each stretch that was walked, in time order and with no gap.
    pub pieces: Vec<Piece>,
    pub links: Vec<Link>,
}

impl Piece {
    pub const NO_SPELL: u32 = u32::MAX;

    pub fn spell<'a>(&self, waits: Waits<'a>) -> Option<Spell<'a>> {
        waits.schedule.timelines[self.thread].get(self.spell as usize)
    }
}

impl Link {
    pub fn wait<'a>(&self, waits: Waits<'a>) -> Option<Spell<'a>> {
        waits.schedule.timelines[self.waiter].get(self.wait as usize)
    }
}

impl Path {
    /// Each stretch is walked from its end, and only then clipped to `window`.
    pub fn of(waits: Waits, is_member: IsMember, finishes: &[Finish], window: Span) -> Self {
        let mut path = Self::default();
        for finish in finishes.iter().filter(|finish| finish.span.overlap(window) > 0) {
            let first = path.pieces.len();
            let span = Span::new(finish.span.start.max(window.start), finish.span.end);
            Walk::new(waits, is_member, finish.thread, span, window.end, &mut path).run(usize::MAX);
            path.pieces[first..].reverse();
        }
        path
    }

    /// The end of one stretch, as far back as so many steps reach.
    pub fn at_most(waits: Waits, is_member: IsMember, finish: Finish, steps: usize) -> Self {
        let mut path = Self::default();
        Walk::new(waits, is_member, finish.thread, finish.span, i64::MAX, &mut path).run(steps);
        path.pieces.reverse();
        path
    }

    /// From the one nearest the root to the one nearest the subject.
    pub fn chain(&self, link: Option<LinkId>) -> impl Iterator<Item = &Link> {
        std::iter::successors(link.map(|id| &self.links[id]), |link| link.outer.map(|id| &self.links[id]))
    }

    /// For each link, a value that follows from the link and from the value of the one before it.
    pub fn inherit<T: Copy>(&self, value: impl Fn(Option<T>, &Link) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.links.len());
        for link in &self.links {
            values.push(value(link.outer.map(|outer| values[outer]), link));
        }
        values
    }
}

/// How far before a wait's start the walk may stay with its waker.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Not at all. So a bystander moves no figure by more than the wait that it caused.
    OnlyTheWait,
    /// Along the work of a thread of the same program, back to when that last slept or was idle.
    Work,
    /// Through all of a child's life, whose sleeps are part of its job.
    Life,
}

/// A link from which the walk has not yet come back.
#[derive(Clone, Copy)]
struct Detour {
    link: LinkId,
    /// The wait's start, or the limit of a detour around this one if that is later.
    since: i64,
    reach: Reach,
    /// Whether the waiter was in its idle loop or in I/O, so that the waker's idleness explains nothing.
    wants_only_work: bool,
}

struct Walk<'a> {
    waits: Waits<'a>,
    is_member: IsMember<'a>,
    start: i64,
    /// Nothing later is kept.
    until: i64,
    thread: ThreadId,
    now: i64,
    /// The innermost last.
    detours: Vec<Detour>,
    waiters: FxHashSet<ThreadId>,
    hops: u32,
    last_places: [(Option<ThreadId>, usize); REMEMBERED_THREADS],
    /// Its pieces come latest first.
    path: &'a mut Path,
}

impl<'a> Walk<'a> {
    fn new(
        waits: Waits<'a>,
        is_member: IsMember<'a>,
        thread: ThreadId,
        span: Span,
        until: i64,
        path: &'a mut Path,
    ) -> Self {
        let (detours, waiters, last_places) = Default::default();
        Self {
            waits,
            is_member,
            start: span.start,
            until,
            thread,
            now: span.end,
            detours,
            waiters,
            hops: 0,
            last_places,
            path,
        }
    }

    fn run(mut self, mut steps: usize) {
        while self.now > self.start && steps > 0 {
            self.step();
            steps -= 1;
        }
    }

    fn step(&mut self) {
        if self.limit().is_some_and(|limit| self.now <= limit) {
            return self.return_to_waiter();
        }
        let Some(spell) = self.spell_before_now() else {
            return self.leave_by_the_start();
        };
        match spell.state {
            _ if spell.span.end < self.now => self.stay(spell.span.end, None),
            ThreadState::Waiting => self.pass_wait(spell),
            // Nothing says that the waker was at work there.
            ThreadState::Unknown if self.detours.last().is_some_and(|it| it.wants_only_work) => self.return_to_waiter(),
            ThreadState::Unknown => self.stay_while_awaited(spell),
            ThreadState::Running | ThreadState::Ready => self.stay(spell.span.start, Some(spell)),
        }
    }

    /// Time only goes back, so it is most often near where the walk last left this thread.
    fn spell_before_now(&mut self) -> Option<Spell<'a>> {
        const NEAR: usize = 8;
        let (timeline, now) = (&self.waits.schedule.timelines[self.thread], self.now);
        let (thread, last) = &mut self.last_places[self.thread.index() % REMEMBERED_THREADS];
        let mut near = timeline.back_from(*last + 1).take(if *thread == Some(self.thread) { NEAR } else { 0 });
        let spell = near.find(|spell| spell.span.start < now).or_else(|| timeline.before(now))?;
        (*thread, *last) = (Some(self.thread), spell.index);
        Some(spell)
    }

    /// The time at which the walk must be back with a waiter.
    fn limit(&self) -> Option<i64> {
        self.detours.last().filter(|detour| detour.reach == Reach::OnlyTheWait).map(|detour| detour.since)
    }

    /// Gives the present thread the time back to `from`, or as far as the walk may go with it.
    fn stay(&mut self, from: i64, spell: Option<Spell>) {
        let from = from.max(self.start).max(self.limit().unwrap_or(i64::MIN));
        if from < self.now.min(self.until) {
            self.path.pieces.push(Piece {
                span: Span::new(from, self.now.min(self.until)),
                thread: self.thread,
                spell: spell.map_or(Piece::NO_SPELL, |spell| spell.index as u32),
                link: self.detours.last().map(|detour| detour.link),
                state: spell.map_or(State::Unknown, |spell| self.waits.schedule.state(self.thread, spell)),
            });
        }
        if from < self.now {
            (self.now, self.hops) = (from, 0);
        }
    }

    fn stay_while_awaited(&mut self, spell: Spell) {
        match self.detours.last().filter(|detour| detour.reach != Reach::Life) {
            Some(detour) if self.now <= detour.since => self.return_to_waiter(),
            Some(detour) if self.outlasted_the_waiters_work(detour, spell) => self.stay(spell.span.start, Some(spell)),
            detour => self.stay(spell.span.start.max(detour.map_or(i64::MIN, |it| it.since)), Some(spell)),
        }
    }

    /// Whether the waker handed over work, and then paused until after the waiter had done it and come back for more.
    fn outlasted_the_waiters_work(&self, detour: &Detour, pause: Spell) -> bool {
        let waiter = &self.waits.schedule.timelines[self.path.links[detour.link].waiter];
        let is_handover =
            |wait: Spell| wait.waker == Some(self.thread) && (wait.span.end - pause.span.start).abs() < BRIEF;
        pause.state == ThreadState::Waiting
            && pause.span.start < detour.since
            && detour.reach == Reach::Work
            && waiter.last_wait_before(detour.since).is_some_and(is_handover)
    }

    fn end_detour(&mut self) -> Option<(Detour, Link)> {
        let detour = self.detours.pop()?;
        let link = self.path.links[detour.link];
        self.waiters.remove(&link.waiter);
        Some((detour, link))
    }

    /// Whatever is left of the wait is the waiter's own.
    fn return_to_waiter(&mut self) {
        if let Some((detour, link)) = self.end_detour() {
            self.thread = link.waiter;
            self.stay(detour.since, link.wait(self.waits));
        }
    }

    fn go_to(&mut self, thread: ThreadId) {
        // Back with a waiter, its detour and those inside it are over.
        while self.waiters.contains(&thread) && self.end_detour().is_some() {}
        (self.thread, self.hops) = (thread, self.hops + 1);
    }

    fn leave_by_the_start(&mut self) {
        let model = self.waits.schedule.model;
        // Windows adds a pool's threads on the program's behalf.
        let main = model.process_of(self.thread).threads.first().copied().filter(|&main| main != self.thread);
        let on_whose_behalf = |creator| main.filter(|_| model.process_of(creator).is_system()).unwrap_or(creator);
        let creator = model.threads[self.thread].creator.map(on_whose_behalf);
        match creator.filter(|&id| model.threads[id].tid != 0 && self.hops < MOST_HOPS_AT_ONE_TIME) {
            Some(creator) if !self.is_holding_a_lock() => self.go_to(creator),
            _ if self.detours.is_empty() => self.stay(self.start, None),
            _ => self.return_to_waiter(),
        }
    }

    fn is_holding_a_lock(&self) -> bool {
        let link = self.detours.last().map(|detour| &self.path.links[detour.link]);
        link.is_some_and(|link| link.via == Via::Lock && link.waker == self.thread)
    }

    fn pass_wait(&mut self, wait: Spell) {
        let judgement = self.waits.judgements.of(self.thread, wait);
        let is_idle = judgement.purpose == Purpose::ForWork;
        let detour = self.detours.last().copied().filter(|detour| detour.reach != Reach::Life);
        if is_idle && self.is_holding_a_lock() {
            // It had not taken the lock yet.
            return self.return_to_waiter();
        }
        let edge = self.waits.edge(self.thread, wait).filter(|edge| self.explains(edge, wait));
        match (edge, detour) {
            // An idle thread only passes on what its own waker brought.
            (Some(edge), Some(detour)) if is_idle && (self.limit().is_some() || self.is_of_the_program(edge)) => {
                // Behind a message loop may be only the user.
                self.path.links[detour.link].is_urgent &= judgement.kind != WaitKind::Ui;
                self.go_to(edge.waker);
            }
            (Some(edge), _) if !is_idle || self.is_of_the_program(edge) || self.has_asked(edge, wait) => {
                self.follow(wait, edge, is_idle);
            }
            (_, Some(detour)) if is_idle && detour.wants_only_work => self.return_to_waiter(),
            _ if judgement.kind.is_plain() => self.stay_while_awaited(wait),
            _ => self.stay(wait.span.start, Some(wait)),
        }
    }

    fn is_of_the_program(&self, edge: Edge) -> bool {
        (self.is_member)(self.waits.schedule.model.threads[edge.waker].process)
    }

    fn has_asked(&self, edge: Edge, wait: Spell) -> bool {
        has_just_woken(self.waits.schedule.timelines, self.thread, wait, edge.waker)
    }

    /// Where the walk comes upon the middle of a wait, its waker counts only if it was at work by then. For one of the
    /// program's own threads, a wait for a timer or a device is part of that.
    fn explains(&self, edge: &Edge, wait: Spell) -> bool {
        let schedule = self.waits.schedule;
        let is_at_work = |spell: Spell| match schedule.state(edge.waker, spell) {
            State::Wait => {
                spell.waker.is_none() && schedule.model.has(Source::Wakeups) && self.is_of_the_program(*edge)
            }
            state => state != State::Unknown,
        };
        self.hops < MOST_HOPS_AT_ONE_TIME
            && (edge.time.min(wait.span.end) <= self.now
                || schedule.timelines[edge.waker].at(self.now - 1).is_some_and(is_at_work))
    }

    fn follow(&mut self, wait: Spell, edge: Edge, is_idle: bool) {
        let since = wait.span.start.max(self.limit().unwrap_or(i64::MIN));
        self.stay(edge.time.max(since), Some(wait));
        if self.now <= since {
            return;
        }
        let (reach, Edge { waker, via, is_inferred, .. }) = (self.reach(wait, edge), edge);
        let outer = self.detours.last().copied();
        let is_urgent = !is_idle && !matches!(via, Via::Child | Via::Join | Via::Poll);
        let is_for_a_device = via == Via::File || self.waits.schedule.model.process_of(waker).is_system();
        let (waiter, index) = (self.thread, wait.index as u32);
        let mut link = Link { outer: outer.map(|it| it.link), waiter, wait: index, waker, via, is_inferred, is_urgent };
        let mut detour = Detour {
            link: LinkId::new(self.path.links.len()),
            since,
            reach,
            wants_only_work: is_idle || is_for_a_device || outer.is_some_and(|it| it.wants_only_work),
        };
        // A lock's time goes to its holder, and not to the neighbour in the queue who hands it on.
        if via == Via::Lock
            && self.stood_in_the_same_queue(wait)
            && let Some((first, first_link)) = self.end_detour()
        {
            (detour, link) = (Detour { link: detour.link, ..first }, Link { waker, ..first_link });
        }
        self.waiters.insert(link.waiter);
        self.path.links.push(link);
        self.detours.push(detour);
        self.go_to(waker);
    }

    fn stood_in_the_same_queue(&self, wait: Spell) -> bool {
        let behind = self.detours.last().and_then(|detour| self.path.links[detour.link].wait(self.waits));
        // Any code of any program can come upon one of the kernel's locks.
        let is_programs = !wait.wait_reason.is_some_and(WaitReason::is_kernel_lock);
        let caller = |spell: Spell| self.waits.sites.of(spell.stack).own.map(|it| it.location).filter(|_| is_programs);
        let site = |spell: Spell| (spell.wait_reason, caller(spell));
        self.is_holding_a_lock() && behind.is_some_and(|behind| site(behind) == site(wait))
    }

    fn reach(&self, wait: Spell, edge: Edge) -> Reach {
        let model = self.waits.schedule.model;
        let [waiting, waking] = [self.thread, edge.waker].map(|thread| model.threads[thread].process);
        let is_kin = waiting == waking
            || model.family.descends_from(waiting, waking)
            || model.family.descends_from(waking, waiting);
        // The steps of a pipeline are no kin, and block inside the kernel.
        let is_pipeline = wait.wait_reason == Some(WaitReason::EXECUTIVE) && model.processes[waking].started;
        match edge.via {
            _ if self.limit().is_some() || !(self.is_member)(waking) => Reach::OnlyTheWait,
            Via::Child if model.processes[waking].started && waiting != waking => Reach::Life,
            Via::Child | Via::Poll => Reach::Work,
            Via::Lock | Via::File => Reach::OnlyTheWait,
            _ if self.waits.schedule.cause(self.thread, wait).kind == WaitKind::Gc => Reach::OnlyTheWait,
            _ if wait.span.length() >= BRIEF && (is_kin || is_pipeline) => Reach::Work,
            _ => Reach::OnlyTheWait,
        }
    }
}
