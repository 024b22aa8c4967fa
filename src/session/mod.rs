//! An open trace that remembers, for the last few scopes, the answers from which tables are made.

mod question;
mod recent;

use std::sync::Arc;

use question::Answers;
pub use question::Question;
pub use recent::Recent;

use crate::analysis::{Facts, Params, Reshaping, TimeKind, subject};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::model::{DefaultScope, Selection};

/// Few, as one scope's answers can take as much memory as all the trace's distinct stacks.
const SCOPES_REMEMBERED: usize = 4;

/// All that the remembered answers depend on.
#[derive(PartialEq)]
struct Key {
    selection: Selection,
    default: DefaultScope,
    stacks: Needs,
    time: TimeKind,
    weight: Option<String>,
    include_idle: bool,
    mine: Vec<String>,
    /// `None` for stacks as they were recorded.
    reshaping: Option<Reshaping>,
}

pub struct Session {
    pub facts: Facts,
    answers: Recent<Key, Arc<Answers>>,
}

impl Session {
    pub fn new(facts: Facts) -> Self {
        Self { facts, answers: Recent::new(SCOPES_REMEMBERED) }
    }

    /// About stacks as they were recorded, whatever the options and rules say. `needs` says which kinds are given names.
    pub fn ask<'a>(
        &'a self,
        selection: &Selection,
        default: DefaultScope,
        params: &'a Params,
        needs: Needs,
    ) -> Result<Question<'a>> {
        self.question(selection, default, params, needs, None)
    }

    /// About stacks as the options and rules reshape them. [`Question::check_globs`] should follow.
    pub fn ask_reshaped<'a>(
        &'a self,
        selection: &Selection,
        default: DefaultScope,
        params: &'a Params,
        needs: Needs,
    ) -> Result<Question<'a>> {
        let (rules, typed) = (&self.facts.rules, &params.reshaping);
        let needs = rules.add_needs(needs);
        let applies = needs.has_stacks() && !(typed.is_empty() && rules.reshaping.is_empty());
        self.question(selection, default, params, needs, applies.then(|| typed.clone()))
    }

    fn question<'a>(
        &'a self,
        selection: &Selection,
        default: DefaultScope,
        params: &'a Params,
        needs: Needs,
        reshaping: Option<Reshaping>,
    ) -> Result<Question<'a>> {
        let model = &self.facts.model;
        let (stacks, time, include_idle) = (needs.stacks(), params.time, params.include_idle);
        let (weight, mine) = (params.weight.clone(), params.mine.clone());
        let key = Key { selection: selection.clone(), default, stacks, time, weight, include_idle, mine, reshaping };
        let answers = match self.answers.get(&key) {
            Some(answers) => answers,
            None => {
                let with_losses =
                    |error: Error| Error::new(error.kind(), format!("{error}{}", model.diagnostics.losses()));
                let scope = subject::scope(&self.facts, selection, default).map_err(with_losses)?;
                let answers = Arc::new(match key.reshaping {
                    None => Answers::new(Arc::new(scope), stacks),
                    Some(_) => Answers::reshaped(&self.facts, scope, stacks, params)?,
                });
                self.answers.insert(key, Arc::clone(&answers));
                answers
            }
        };
        let question = Question::new(&self.facts, params, answers);
        if needs.has(Needs::SCHEDULING) {
            question.scope.check_summable(model)?;
        }
        Ok(question)
    }

    /// Lets downloads that failed be tried again. Says whether there were any, in which case all is forgotten.
    pub fn retry_downloads(&self) -> bool {
        let had_failures =
            self.facts.symbolizer.as_ref().is_some_and(|symbolizer| symbolizer.forget_failed_downloads());
        if had_failures {
            self.answers.clear();
        }
        had_failures
    }
}
