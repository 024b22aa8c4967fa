//! The selection's waits with their causes and sites, and which of them are only waiting for work.

use super::causes::Cause;
use super::{State, View, WaitKind};
use crate::model::{MS, Span, Spell, ThreadId, ThreadState};

/// A wait with all that is known of it.
#[derive(Clone, Copy)]
pub struct Wait<'a> {
    pub spell: Spell<'a>,
    pub cause: Cause,
    /// The part within the window.
    pub length: i64,
    pub is_for_work: bool,
}

impl<'a> View<'a> {
    /// With the stack's evidence too.
    pub fn cause(&self, thread: ThreadId, wait: Spell) -> Cause {
        self.site(wait.stack).refine(self.causes().of(thread, wait))
    }

    /// Those in the window whose stacks pass `--module`.
    pub fn waits(&self, thread: ThreadId) -> impl Iterator<Item = Wait<'a>> {
        let (window, is_background) = (self.scope.window, self.background_threads()[thread.index()]);
        let spells = self.model.timelines[thread].within(window);
        spells.filter(|spell| spell.state == ThreadState::Waiting && self.keeps_stack(spell.stack)).map(move |spell| {
            let cause = self.cause(thread, spell);
            // Whoever does it, I/O is never waiting for work.
            let is_for_work = cause.kind == WaitKind::Idle || is_background && cause.kind.state() != State::Io;
            Wait { spell, cause, length: spell.span.overlap(window), is_for_work }
        })
    }

    pub fn counts(&self, wait: &Wait) -> bool {
        self.params.include_idle || !wait.is_for_work
    }

    pub fn note_left_out(&self, time: i64) {
        if time > 0 {
            let time = crate::text::duration(crate::model::to_ms(time));
            self.note(format!(
                "Left out: {time} of waiting for work, by idle and background threads (--include-idle)."
            ));
        }
    }

    /// For each thread: whether it uses next to no CPU, and is neither a main thread nor on the critical path.
    pub(super) fn find_background_threads(&self) -> Vec<bool> {
        let model = self.model;
        let cpu = model.cpu_times(Span::ALWAYS);
        let mut busiest = vec![0; model.processes.len()];
        model
            .threads
            .iter()
            .zip(&cpu)
            .for_each(|(thread, &time)| busiest[thread.process] = time.max(busiest[thread.process]));
        let mut on_path = vec![0; model.threads.len()];
        if let Some(path) = self.critical_path().ok().filter(|_| !self.scope.names_threads) {
            path.segments.iter().for_each(|segment| on_path[segment.thread] += segment.span.length());
        }
        // A thread that only relays wake-ups is on the path too, but for next to none of it.
        let least_on_path = MS.max(on_path.iter().sum::<i64>() / 1000);
        let is_background = |id: ThreadId| {
            let thread = &model.threads[id];
            let is_slight =
                cpu[id] * 100 < thread.life.length() && (cpu[id] < MS || cpu[id] * 10 < busiest[thread.process]);
            let is_asked_for = self.scope.names_threads && self.scope.threads[id];
            // A helper process that never ran at all is not what the selected program is waiting with.
            let is_dormant_child = cpu[id] == 0
                && !self.scope.roots.is_empty()
                && self.scope.roots.binary_search(&thread.process).is_err();
            is_slight && !is_asked_for && (!model.is_main_thread(id) || is_dormant_child) && on_path[id] < least_on_path
        };
        model.thread_ids().map(is_background).collect()
    }
}
