//! The scope that an export was cut to, which no query on it can widen.

use crate::error::{Error, Result};
use crate::model::{Chosen, DefaultScope, Model, ProcessId, RegionScope, Scope, Span, ThreadId};

#[derive(Clone, Debug)]
pub struct Cut {
    pub description: String,
    pub window: Span,
    /// Empty if every process was selected.
    pub roots: Vec<ProcessId>,
    pub names_threads: bool,
    /// Empty unless it holds only the time inside these.
    pub regions: Vec<Chosen>,
    pub leaves_processes_out: bool,
    /// These stand for all that were left out. Like Idle's, the thread's tid is 0.
    pub outside_process: ProcessId,
    pub outside_thread: ThreadId,
}

impl Cut {
    /// Whether it chose some processes or threads, so that no query need choose again.
    pub fn names_a_program(&self) -> bool {
        !self.roots.is_empty() || self.names_threads
    }

    pub(in crate::model) fn default_scope(&self, usual: DefaultScope) -> DefaultScope {
        if self.names_a_program() { DefaultScope::Machine } else { usual }
    }

    pub(in crate::model) fn narrow(&self, model: &Model, mut scope: Scope) -> Result<Scope> {
        let (process, thread) = (self.outside_process, self.outside_thread);
        scope.description = match scope.is_whole_machine() && scope.window == Span::ALWAYS && scope.stacks.is_none() {
            true => format!("{}, as exported", self.description),
            false => format!("{}, in an export of {}", scope.description, self.description),
        };
        (scope.processes[process], scope.threads[thread]) = (false, false);
        let outside = || Error::no_match(format!("that time is outside the export, which holds {}", self.description));
        scope.window = scope.window.clip(self.window).ok_or_else(outside)?;
        scope.names_threads |= self.names_threads;
        scope.leaves_processes_out |= self.leaves_processes_out;
        if scope.roots.is_empty() {
            scope.roots.clone_from(&self.roots);
        }
        if !self.regions.is_empty() {
            let in_window = self.regions.iter().filter(|region| region.span.clip_event(scope.window).is_some());
            let kept = RegionScope::of(model, in_window.copied().collect(), &scope, !self.names_threads);
            let is_kept = |span: &Span| {
                let parts = span.overlapping(&kept.any).iter();
                parts.map(|part| part.overlap(*span)).sum::<i64>() == span.overlap(scope.window)
            };
            if kept.any.is_empty() || scope.regions.as_ref().is_some_and(|asked| !asked.any.iter().all(is_kept)) {
                return Err(outside());
            }
            scope.regions.get_or_insert(kept);
        }
        Ok(scope)
    }
}
