//! The two sides of a comparison, scoped alike and with names that mean the same on both.

use std::path::Path;
use std::sync::Arc;

use super::builds::{self, Builds};
use super::{likeness, program, regions};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::model::paths::is_in_windows_folder;
use crate::model::{DefaultScope, Selection, to_ms};
use crate::query::{Options, Sources, Trace};
use crate::session::Question;
use crate::tables::load::is_export;

pub const SIDES: [&str; 2] = ["before", "after"];

/// The two sides' options may differ only in what they select.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub trace: &'a Trace,
    pub options: &'a Options,
}

pub(super) fn selection(sides: [Side; 2], side: usize) -> Selection {
    sides[side].options.selection.beside(sides[side].trace.model(), sides[1 - side].trace.model())
}

fn name_the_side<T>([before, after]: [Result<T>; 2]) -> Result<[T; 2]> {
    let blame = |side: &str, error: Error| Error::new(error.kind(), format_args!("{side}: {error}"));
    match (before, after) {
        (Ok(before), Ok(after)) => Ok([before, after]),
        (Err(before), Err(after)) if before.to_string() == after.to_string() => Err(blame("before and after", before)),
        (Err(error), _) => Err(blame(SIDES[0], error)),
        (_, Err(error)) => Err(blame(SIDES[1], error)),
    }
}

/// Does the same for side 0 and side 1. An error says which it is about.
pub fn on_both<T>(work: impl Fn(usize) -> Result<T>) -> Result<[T; 2]> {
    name_the_side([0, 1].map(work))
}

fn by_side([before, after]: [Vec<String>; 2]) -> Vec<String> {
    let of_before = before.iter().map(|it| if after.contains(it) { it.clone() } else { format!("(before) {it}") });
    let of_after = after.iter().filter(|it| !before.contains(it)).map(|it| format!("(after) {it}"));
    of_before.chain(of_after).collect()
}

/// Two files read at once, or one that was given twice.
pub struct Traces {
    before: Trace,
    after: Option<Trace>,
}

impl Traces {
    pub fn load(paths: [&Path; 2], sources: &Sources, needs: Needs) -> Result<Self> {
        if paths[0].canonicalize().is_ok_and(|before| paths[1].canonicalize().is_ok_and(|after| before == after)) {
            return Ok(Self { before: Trace::load(paths[0], sources, needs)?, after: None });
        }
        let exports = paths.map(is_export);
        if exports.contains(&true) {
            // An export keeps its own names, so --symbols is for the other side, if that is a trace.
            let symbols = if exports.contains(&false) { Vec::new() } else { sources.symbols.clone() };
            let stored = Sources { symbols, ..sources.clone() };
            let load = |side: usize| Trace::load(paths[side], if exports[side] { &stored } else { sources }, needs);
            return on_both(load).map(|[before, after]| Self { before, after: Some(after) });
        }
        // Two progress bars would draw over each other.
        let quiet = Sources { show_progress: false, ..sources.clone() };
        let loaded = rayon::join(|| Trace::load(paths[0], &quiet, needs), || Trace::load(paths[1], sources, needs));
        let [mut before, mut after] = name_the_side(loaded.into())?;
        // A file that only its name and size identify must be taken from beside its own trace.
        let is_sure = |trace: &Trace| {
            let mut images = trace.model().modules().into_iter().flat_map(|modules| &modules.images);
            images.all(|image| builds::has_identity(image) || is_in_windows_folder(&image.path))
        };
        let folders = [&before, &after].map(|trace| trace.input.symbol_folders.as_slice());
        if folders[0] == folders[1] || is_sure(&before) && is_sure(&after) {
            let shared: Option<Arc<_>> = sources.symbolizer(&[&before.input, &after.input])?;
            before.session.facts.symbolizer = shared.clone();
            after.session.facts.symbolizer = shared;
        }
        Ok(Self { before, after: Some(after) })
    }

    pub fn sides<'a>(&'a self, [before, after]: &'a [Options; 2]) -> [Side<'a>; 2] {
        let later = self.after.as_ref().unwrap_or(&self.before);
        [Side { trace: &self.before, options: before }, Side { trace: later, options: after }]
    }
}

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
        let selections = regions::selections(sides);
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
        regions::note(self).into_iter().chain(self.builds.note()).collect()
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
