//! All that holds for a whole trace, whatever is asked of it. It is built once and never changes.

use std::sync::Arc;

use super::Rules;
use super::causes::{Cause, Causes};
use super::kinds::State;
use super::system_calls::SystemCalls;
use crate::decode::Needs;
use crate::error::Result;
use crate::model::{Model, Scope, Spell, ThreadId, Timelines, not_loaded};
use crate::symbols::Symbolizer;

pub struct Facts {
    pub model: Model,
    pub rules: Arc<Rules>,
    /// `None` with `--no-symbols`.
    pub symbolizer: Option<Arc<Symbolizer>>,
    causes: Option<Arc<Causes>>,
    system_calls: Option<Arc<SystemCalls>>,
}

impl Facts {
    pub fn new(model: Model, rules: Rules, symbolizer: Option<Arc<Symbolizer>>) -> Result<Self> {
        let causes = model.parts.loaded.has(Needs::WAITS).then(|| Causes::find(&model)).transpose()?.map(Arc::new);
        let system_calls = match model.code(Needs::WAIT_STACKS) {
            Ok(code) => Some(SystemCalls::find(&model, code, model.timelines()?).into()),
            Err(_) => None,
        };
        Ok(Self { model, rules: rules.into(), symbolizer, causes, system_calls })
    }

    /// See [`Model::without_outsiders`].
    pub fn without_outsiders(&self, scopes: &[&Scope]) -> Option<Self> {
        let (model, rules, symbolizer) =
            (self.model.without_outsiders(scopes)?, self.rules.clone(), self.symbolizer.clone());
        Some(Self { model, rules, symbolizer, causes: self.causes.clone(), system_calls: self.system_calls.clone() })
    }

    pub fn system_calls(&self) -> Result<&SystemCalls> {
        self.system_calls.as_deref().ok_or_else(|| not_loaded("stacks of waits"))
    }

    pub fn schedule(&self) -> Result<Schedule<'_>> {
        let causes = self.causes.as_deref().ok_or_else(|| not_loaded("causes of waits"))?;
        Ok(Schedule { model: &self.model, timelines: self.model.timelines()?, causes })
    }
}

/// Every thread's timeline, with the cause of each wait.
#[derive(Clone, Copy)]
pub struct Schedule<'a> {
    pub model: &'a Model,
    pub timelines: &'a Timelines,
    causes: &'a Causes,
}

impl Schedule<'_> {
    /// Without the evidence of its stack, so that it never depends on symbols.
    #[inline(always)]
    pub fn cause(self, thread: ThreadId, wait: Spell) -> Cause {
        self.causes.of(thread, wait)
    }

    #[inline]
    pub fn state(self, thread: ThreadId, spell: Spell) -> State {
        State::of(spell.state, || self.cause(thread, spell).kind)
    }
}
