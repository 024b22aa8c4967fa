//! The selection's waits with all that is known of each.

use super::causes::Cause;
use super::purposes::Judgements;
use super::system_calls::SystemCalls;
use super::{FunctionId, Names, Note, Purpose, Schedule, Sites};
use crate::model::{Scope, Spell, StackId, ThreadId, ThreadState};

#[derive(Clone, Copy)]
pub struct Wait<'a> {
    pub spell: Spell<'a>,
    /// With the evidence of stacks and habits too.
    pub cause: Cause,
    pub purpose: Purpose,
    /// Its selected part.
    pub length: i64,
}

/// All that it takes to judge a scope's waits.
#[derive(Clone, Copy)]
pub struct Waits<'a> {
    pub schedule: Schedule<'a>,
    pub scope: &'a Scope,
    pub names: &'a Names,
    pub sites: &'a Sites,
    pub system_calls: &'a SystemCalls,
    pub judgements: &'a Judgements,
    pub include_idle: bool,
}

impl<'a> Waits<'a> {
    /// Of any thread, selected or not.
    #[inline(always)]
    pub fn judge(self, thread: ThreadId, spell: Spell<'a>) -> Wait<'a> {
        let judgement = self.judgements.of(thread, spell);
        Wait {
            spell,
            cause: Cause { kind: judgement.kind, evidence: judgement.evidence, ..self.schedule.cause(thread, spell) },
            purpose: judgement.purpose,
            length: self.scope.overlap(thread, spell.span),
        }
    }

    /// Those in the selected time whose stacks are in scope.
    pub fn of(self, thread: ThreadId) -> impl Iterator<Item = Wait<'a>> {
        let spells = self.schedule.timelines[thread].within(self.scope.window);
        let waits =
            spells.filter(move |spell| spell.state == ThreadState::Waiting && self.scope.keeps_stack(spell.stack));
        waits.map(move |spell| self.judge(thread, spell)).filter(|wait| wait.length > 0)
    }

    /// Whether a report counts the wait. `tally` learns what its reader must be told.
    pub fn counts(self, wait: &Wait, tally: &mut Tally) -> bool {
        match wait.purpose {
            Purpose::ForWork if !self.include_idle => {
                tally.left_out += wait.length;
                return false;
            }
            Purpose::InDoubt => tally.in_doubt += wait.length,
            _ => {}
        }
        true
    }

    pub fn system_call(self, stack: Option<StackId>) -> Option<&'a str> {
        self.system_calls.at(self.sites.of_any(stack, self).stub?)
    }

    /// The function that a wait's site called, or its system call where that would be only a module.
    pub fn blocked_in(self, stack: Option<StackId>) -> Option<&'a str> {
        let function = &self.names.functions[self.sites.of_any(stack, self).blocked_in?];
        Some(self.system_call(stack).filter(|_| !function.is_named()).unwrap_or(&function.name))
    }

    /// The innermost function of the user's own code, or the marker that says why there is none.
    pub fn site_function(self, stack: Option<StackId>) -> FunctionId {
        let markers = &self.names.markers;
        let marker = if stack.is_some() { markers.system_code } else { markers.no_stack };
        self.sites.of_any(stack, self).shown.map_or(marker.function, |frame| frame.function)
    }

    /// Where in the user's code a stack is. Where there is no name, the address still tells one site from another.
    pub fn site_label(self, stack: Option<StackId>) -> Option<String> {
        match self.sites.of_any(stack, self).shown {
            Some(frame) if self.names.functions[frame.function].is_named() => {
                Some(self.names.function_name(frame.function).to_owned())
            }
            Some(frame) => Some(self.names.code.address_label(frame.location)),
            None => self.blocked_in(stack).map(str::to_owned),
        }
    }
}

/// The time that a report on waits did not count, and the time that it counted without being sure.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    left_out: i64,
    in_doubt: i64,
}

impl Tally {
    pub fn notes_of(parts: Vec<Self>) -> Vec<Note> {
        let left_out: i64 = parts.iter().map(|part| part.left_out).sum();
        let in_doubt: i64 = parts.iter().map(|part| part.in_doubt).sum();
        let notes = [(left_out, Note::LeftOut(left_out)), (in_doubt, Note::InDoubt(in_doubt))];
        notes.into_iter().filter(|(time, _)| *time > 0).map(|(_, note)| note).collect()
    }
}
