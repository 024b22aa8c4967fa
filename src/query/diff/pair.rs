//! The two sides of a comparison, scoped alike and with names that mean the same on both.

use super::builds::Builds;
use super::sides::{Side, by_side, on_both, selections};
use super::{likeness, program};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::model::{DefaultScope, to_ms};
use crate::session::Question;
use crate::text::grouped;

/// Equal function and module names in the two questions are the same code, but for letter case in a module's name. Names
/// that would not be, such as `sub_…` in two builds of one file, have become `[module]` in both.
pub struct Pair<'a> {
    /// Before, then after.
    pub questions: [Question<'a>; 2],
    pub(super) builds: Builds,
    pub(super) is_scope_guessed: bool,
}

impl<'a> Pair<'a> {
    /// What picking the program takes, beside the needs of whatever is compared.
    pub const NEEDS: Needs = Needs::SCHEDULING;
    /// What must be loaded beside those.
    pub const LOADS: Needs = Needs::SURROUNDINGS;

    pub fn new(sides: [Side<'a>; 2], needs: Needs) -> Result<Self> {
        let pair = Self::with_defaults(sides, program::defaults(sides)?, needs)?;
        Ok(Self { is_scope_guessed: !sides.into_iter().all(program::is_stated), ..pair })
    }

    /// Takes the whole machine where no program is named.
    pub(super) fn unguessed(sides: [Side<'a>; 2], needs: Needs) -> Result<Self> {
        Self::with_defaults(sides, [DefaultScope::Machine; 2], needs)
    }

    fn with_defaults(sides: [Side<'a>; 2], defaults: [DefaultScope; 2], needs: Needs) -> Result<Self> {
        for side in sides {
            side.trace.retry_downloads();
        }
        let selections = selections(sides);
        let mut questions = on_both(|side| {
            let Side { trace, options } = sides[side];
            let question = trace.session.ask_reshaped(&selections[side], defaults[side], &options.params, needs)?;
            check_not_empty(&question).map(|()| question)
        })?;
        Question::check_globs(&questions)?;
        let builds = if needs.has_stacks() { Builds::align(&mut questions)? } else { Builds::default() };
        Ok(Self { questions, builds, is_scope_guessed: false })
    }

    /// Sentences about each side, of which those that are true of both stand once.
    pub fn sentences(&self, about: impl Fn(&Question) -> Result<Vec<String>>) -> Result<Vec<String>> {
        on_both(|side| about(&self.questions[side])).map(by_side)
    }

    pub fn describe_scopes(&self) -> [String; 2] {
        let [before, after] = self.questions.each_ref().map(|question| &question.scope.description);
        [format!("Before: {before}."), format!("After: {after}.")]
    }

    /// How names and regions were matched, where that is not plain.
    pub fn notes(&self) -> Vec<String> {
        regions_note(self).into_iter().chain(self.builds.note()).collect()
    }

    /// How the two sides are not alike.
    pub fn warnings(&self) -> Vec<String> {
        likeness::differences(&self.questions).into_iter().chain(self.builds.warning()).collect()
    }
}

fn check_not_empty(question: &Question) -> Result<()> {
    let (model, scope) = (question.model, &question.scope);
    if scope.is_whole_machine() || scope.thread_ids().any(|id| model.threads[id].life.clip(scope.window).is_some()) {
        return Ok(());
    }
    let (start, end) = (to_ms(scope.life(model).start), to_ms(scope.life(model).end));
    Err(Error::no_match(format!("nothing runs in {}; it lives from {start:.1} to {end:.1} ms", scope.description)))
}

/// For sides that stand for several regions.
fn regions_note(pair: &Pair) -> Option<String> {
    let counts = pair.questions.each_ref().map(|question| question.scope.region_count());
    let [before, after] = counts.map(|count| grouped(count as f64, 0));
    (counts != [1, 1]).then(|| format!("Figures are for one region: the mean of {before} before and {after} after."))
}
