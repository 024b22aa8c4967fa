//! Which of a thread's waits were for another replayed thread, and so last as long as that one takes.

use std::sync::Arc;

use super::build::Build;
use crate::analysis::graph::{Edge, Via, is_poll};
use crate::analysis::wakers::{is_join, is_leaving, was_busy};
use crate::analysis::{WaitKind, Waits};
use crate::model::{MS, ProcessId, Scope, Span, Spell, ThreadId, ThreadState};

/// A shorter wait for a lock is a chance meeting, whose order the next run would not repeat.
const BRIEF: i64 = MS;

/// At `time` in its recorded life, a thread cannot go on until `other` has reached `others_time` in its own.
#[derive(Clone, Copy)]
pub struct Link {
    /// It had only waited for that since this time.
    pub since: i64,
    pub time: i64,
    pub other: ThreadId,
    pub others_time: i64,
    pub why: Why,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Start,
    Lock,
    /// It looks this often.
    Poll(i64),
    Other,
}

/// The threads that are replayed.
pub struct Cast<'a> {
    pub waits: Waits<'a>,
    pub span: Span,
    pub build: Option<&'a Arc<Build>>,
    /// For each thread.
    pub is_member: Vec<bool>,
}

impl<'a> Cast<'a> {
    /// With `--thread` the other threads of its process take part too. Of a scheduler only its launcher does.
    pub fn new(waits: Waits<'a>, scope: &Scope, span: Span, build: Option<&'a Arc<Build>>) -> Self {
        let model = waits.schedule.model;
        let is_member = |id: ThreadId| {
            let thread = &model.threads[id];
            let scheduler = build.and_then(|build| Some(&build.schedulers[build.scheduler_of[thread.process]?]));
            scope.processes[thread.process]
                && thread.life.overlap(span) > 0
                && scheduler.is_none_or(|it| it.launcher == id)
        };
        Self { waits, span, build, is_member: model.thread_ids().map(is_member).collect() }
    }

    pub fn unit_of(&self, thread: ThreadId) -> Option<usize> {
        self.build?.unit_of[self.waits.schedule.model.threads[thread].process]
    }

    /// The scheduler that the thread is, and the time in which it is not replayed as recorded.
    pub fn scheduling(&self, thread: ThreadId) -> Option<(usize, Span)> {
        let build = self.build?;
        let scheduler = build.scheduler_of[self.waits.schedule.model.threads[thread].process]?;
        Some((scheduler, build.schedulers[scheduler].span))
    }

    pub fn is_as_recorded(&self, thread: ThreadId, time: i64) -> bool {
        self.scheduling(thread).is_none_or(|(_, span)| !span.contains(time))
    }

    /// Units run in a new order, so nothing but files can tie two of them together.
    pub fn can_link(&self, thread: ThreadId, other: ThreadId) -> bool {
        self.is_member[other] && other != thread && self.unit_of(other) == self.unit_of(thread)
    }

    /// The link, if both its ends are replayed.
    pub fn keep(&self, thread: ThreadId, link: Link) -> Option<Link> {
        let holds = self.can_link(thread, link.other)
            && self.span.start <= link.others_time
            && link.time <= self.span.end
            && self.is_as_recorded(thread, link.time)
            && self.is_as_recorded(link.other, link.others_time);
        holds.then_some(link)
    }

    /// To the thread that created this one, or else its process.
    pub fn to_creator(&self, id: ThreadId) -> Option<Link> {
        let model = self.waits.schedule.model;
        let time = model.threads[id].life.start;
        let created = |by: &ThreadId| {
            let (other, others_time) = (model.threads[*by].creator?, model.threads[*by].life.start.min(time));
            self.keep(id, Link { since: time, time, other, others_time, why: Why::Start })
        };
        created(&id).or_else(|| created(model.process_of(id).threads.first()?))
    }

    /// To the thread that ended a wait, or whose work it polled for.
    pub fn to_waker(&self, thread: ThreadId, wait: Spell) -> Option<Link> {
        let Edge { waker, time, via, .. } = self.waits.edge(thread, wait)?;
        let link =
            Link { since: wait.span.start, time: wait.span.end, other: waker, others_time: time, why: Why::Other };
        let link = match via {
            Via::Poll => self.over_all_its_polls(thread, wait, link),
            Via::Lock if wait.span.length() < BRIEF => return None,
            Via::Lock => Link { why: Why::Lock, ..link },
            Via::File => return None,
            _ if self.waits.schedule.cause(thread, wait).kind == WaitKind::Sleep => return None,
            _ if is_leaving(self.waits.schedule.model, waker, wait) && self.was_killed(waker) => return None,
            _ => link,
        };
        self.keep(thread, link)
    }

    /// How many polls come before the last depends on how long the other thread takes.
    fn over_all_its_polls(&self, thread: ThreadId, last: Spell, link: Link) -> Link {
        let timelines = self.waits.schedule.timelines;
        let is_in_vain = |poll: &Spell| {
            is_poll(self.waits, thread, *poll)
                && was_busy(&timelines[link.other], poll.span)
                && self.waits.edge(thread, *poll).is_none()
        };
        let earlier = |poll: &Spell| timelines[thread].last_wait_before(poll.span.start).filter(is_in_vain);
        let (more, first) = std::iter::successors(Some(last), earlier).enumerate().last().unwrap_or((0, last));
        let period = (last.span.end - first.span.start) / (more as i64 + 1);
        Link { since: first.span.start, why: Why::Poll(period), ..link }
    }

    /// Whether a thread only ticked along until its process's exit stopped it, so that its time bounds nothing.
    fn was_killed(&self, thread: ThreadId) -> bool {
        let (model, timeline) = (self.waits.schedule.model, &self.waits.schedule.timelines[thread]);
        let mut earlier = timeline.back_from(timeline.intervals.len()).filter(|it| it.state == ThreadState::Waiting);
        earlier.next().is_some_and(|last| {
            let was_cut_short =
                last.waker.is_some_and(|waker| model.threads[waker].process == model.threads[thread].process);
            let was_on_a_timer = self.waits.schedule.cause(thread, last).kind == WaitKind::Sleep
                || earlier.next().is_some_and(|wait| wait.waker.is_none() && wait.wait_reason == last.wait_reason);
            was_cut_short && was_on_a_timer && timeline.end - last.span.end < BRIEF
        })
    }

    /// For each thread, the last thread of each process that it started, and each thread that it started in its own.
    pub fn offspring(&self) -> Vec<Vec<ThreadId>> {
        let model = self.waits.schedule.model;
        let mut offspring = vec![Vec::new(); model.threads.len()];
        let last_of =
            |id: ProcessId| model.processes[id].threads.iter().copied().max_by_key(|&id| model.threads[id].life.end);
        for id in model.thread_ids().filter(|&id| self.is_member[id]) {
            let thread = &model.threads[id];
            let Some(creator) = thread.creator else { continue };
            if model.threads[creator].process == thread.process {
                offspring[creator].extend((thread.ended && !self.was_killed(id)).then_some(id));
            } else if model.is_main_thread(id) && model.process_of(id).exited_at.is_some() {
                offspring[creator].extend(last_of(thread.process));
            }
        }
        offspring
    }

    /// A wait for something that has already ended leaves no trace. It is put at the creator's next wait for any of its
    /// offspring, or else at its end.
    pub fn to_offspring(&self, thread: ThreadId, offspring: &[ThreadId]) -> Vec<Link> {
        let (model, timeline) = (self.waits.schedule.model, &self.waits.schedule.timelines[thread]);
        if offspring.is_empty() {
            return Vec::new();
        }
        let ends_of = |is_wanted: &dyn Fn(Spell) -> bool| -> Vec<i64> {
            timeline.waits().filter(|&wait| is_wanted(wait)).map(|wait| wait.span.end).chain([timeline.end]).collect()
        };
        let for_children = ends_of(&|wait| self.waits.schedule.cause(thread, wait).kind == WaitKind::Child);
        let for_threads = ends_of(&|wait| is_join(model, thread, wait));
        let link = |&other: &ThreadId| {
            let end = model.threads[other].life.end;
            let is_sibling = model.threads[other].process == model.threads[thread].process;
            let waits = if is_sibling { &for_threads } else { &for_children };
            let time = *waits.get(waits.partition_point(|&time| time < end))?;
            self.keep(thread, Link { since: time, time, other, others_time: end, why: Why::Other })
        };
        offspring.iter().filter_map(link).collect()
    }
}
