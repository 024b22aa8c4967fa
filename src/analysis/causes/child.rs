//! Waits for a child process to finish its job, as against idleness that a child's message happens to end.

use super::Cause;
use crate::analysis::wakers::{has_just_woken, was_busy};
use crate::analysis::{Evidence, WaitKind};
use crate::error::Result;
use crate::events::Source;
use crate::model::{MS, Model, ProcessId, Span, Spell, ThreadId, ThreadState, Timelines};

/// From a child's last moment to its parent getting a CPU.
const EXIT_SLACK: i64 = 2 * MS;
/// A process closes its handles, which wakes those at their other ends, within this much of its End event.
const TIME_TO_EXIT: i64 = 50 * MS;
/// A thread that only passes a child's wake-up on needs no more CPU time than this.
const RELAY_TIME: i64 = 2 * MS;
/// How many helper threads may pass a child's wake-up on. Cygwin uses two.
const MOST_RELAYS: usize = 4;

pub(super) struct Children<'a> {
    model: &'a Model,
    timelines: &'a Timelines,
    /// By the end of their lives. Empty if wake-ups were recorded, since those tell better.
    exits: Vec<ProcessId>,
}

impl<'a> Children<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        let needs_exit = |&id: &ProcessId| !model.has(Source::Wakeups) && model.processes[id].exited_at.is_some();
        let mut exits: Vec<ProcessId> = model.process_ids().filter(needs_exit).collect();
        exits.sort_by_key(|&id| model.processes[id].life.end);
        Ok(Self { model, timelines: model.timelines()?, exits })
    }

    #[inline(always)]
    pub fn awaited(&self, thread: ThreadId, wait: Spell, by_reason: WaitKind) -> Option<Cause> {
        let has_children = self.model.family.tree(self.model.threads[thread].process).len() > 1;
        if !has_children || by_reason == WaitKind::Sleep || wait.wait_reason.is_some_and(|it| it.is_kernel_lock()) {
            return None;
        }
        match self.model.has(Source::Wakeups) {
            true => self.is_for_a_job(thread, wait, by_reason).then(|| Cause::new(WaitKind::Child, Evidence::Waker)),
            false => self.ended_by_an_exit(thread, wait),
        }
    }

    fn ended_by_an_exit(&self, thread: ThreadId, wait: Spell) -> Option<Cause> {
        let (model, processes) = (self.model, &self.model.processes);
        let earliest = wait.span.start.max(wait.span.end - EXIT_SLACK);
        let later = &self.exits[self.exits.partition_point(|&id| processes[id].life.end < earliest)..];
        let ending = &later[..later.partition_point(|&id| processes[id].life.end <= wait.span.end + TIME_TO_EXIT)];
        let is_cause = |&&id: &&ProcessId| {
            model.family.descends_from(id, model.threads[thread].process)
                && processes[id].exited_at.is_some_and(|exit| exit <= wait.span.end)
                && wait.span.end < self.timelines[thread].end
        };
        let child = ending.iter().rfind(is_cause)?;
        let exited = processes[*child].threads.iter().copied().max_by_key(|&id| model.threads[id].life.end);
        Some(Cause { exited, ..Cause::new(WaitKind::Child, Evidence::ChildExit) })
    }

    fn is_for_a_job(&self, thread: ThreadId, wait: Spell, by_reason: WaitKind) -> bool {
        let model = self.model;
        let parent = model.threads[thread].process;
        let Some((waker, woken_at)) = self.waker_beyond_relays(parent, wait) else { return false };
        let from = model.threads[waker].process;
        // A console's host is a child of its program, but a wait for it is one for the keyboard or screen.
        if !model.family.descends_from(from, parent) || model.process_name(from).eq_ignore_ascii_case("conhost.exe") {
            return false;
        }
        let mut lineage = std::iter::successors(Some(from), |&id| model.processes[id].parent);
        let Some(child) = lineage.find(|&id| model.processes[id].parent == Some(parent)) else { return false };
        let child = &model.processes[child];
        // A thread that has waited since before the child existed was waiting for any work.
        if child.life.start > wait.span.start {
            return false;
        }
        let has_started_it = child.threads.first().is_some_and(|&main| model.threads[main].creator == Some(thread));
        let is_exit = model.processes[from].exited_at.is_some_and(|exit| exit <= woken_at + TIME_TO_EXIT);
        match by_reason {
            // Ninja hears of its children through a completion port.
            WaitKind::Idle | WaitKind::Ui => is_exit && has_started_it,
            _ if is_exit => true,
            _ => {
                let has_asked = has_started_it || has_just_woken(self.timelines, thread, wait, waker);
                has_asked && was_busy(&self.timelines[waker], wait.span)
            }
        }
    }

    /// The thread of another process that ended a wait, directly or through helper threads as under Cygwin, and when.
    fn waker_beyond_relays(&self, process: ProcessId, wait: Spell) -> Option<(ThreadId, i64)> {
        let mut relayed = wait;
        for _ in 0..=MOST_RELAYS {
            let waker = relayed.waker?;
            if self.model.threads[waker].process != process {
                return Some((waker, relayed.span.end));
            }
            relayed = self.wait_just_before(waker, relayed.span.end).filter(|_| !self.model.is_main_thread(waker))?;
        }
        None
    }

    /// The wait that `thread` came out of, if it has done next to nothing since. A lock in the kernel is part of that.
    fn wait_just_before(&self, thread: ThreadId, time: i64) -> Option<Spell<'a>> {
        let timeline = &self.timelines[thread];
        let mut busy = 0;
        for spell in timeline.back_from(timeline.before(time)?.index + 1) {
            match spell.state {
                ThreadState::Waiting if spell.wait_reason.is_some_and(|reason| reason.is_kernel_lock()) => {}
                ThreadState::Waiting => return Some(spell),
                ThreadState::Running => busy += spell.span.overlap(Span::new(i64::MIN, time)),
                ThreadState::Ready => {}
                ThreadState::Unknown => return None,
            }
            if busy > RELAY_TIME {
                return None;
            }
        }
        None
    }
}
