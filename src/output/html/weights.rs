//! What the page counts beside time: each weight that has stacks in its scope, and `--weight`.

use crate::analysis::{ALLOC, COMMIT, Measure};
use crate::decode::Needs;
use crate::error::Result;
use crate::model::DefaultScope;
use crate::query::{Options, Trace};
use crate::session::Question;

pub fn needs() -> Needs {
    Measure::needs(ALLOC) | Measure::needs(COMMIT)
}

/// The options that ask for each. That of `--weight` comes first.
pub fn options(question: &Question, given: &Options) -> Result<Vec<Options>> {
    let model = question.model;
    let typed = given.params.weight.as_deref().map(|name| Measure::find(model, name)).transpose()?;
    let mut names = Vec::from_iter(typed.map(|measure| measure.name));
    for name in Measure::names(model)? {
        let has_stacks = Measure::find(model, name)?.costs(&question.scope).any(|cost| cost.stack.is_some());
        if has_stacks && !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names.into_iter().map(|name| given.clone().weight(name)).collect())
}

/// With the names of the page's own question, since all stacks go into one tree.
pub fn ask<'a>(trace: &'a Trace, options: &'a Options, needs: Needs, timed: &Question) -> Result<Question<'a>> {
    let mut question = trace.ask(options, DefaultScope::BusiestTree, needs)?;
    question.use_names(timed.names()?.clone());
    Ok(question)
}
