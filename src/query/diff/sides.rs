//! The two traces of a comparison, and what each side selects.

use std::path::Path;
use std::sync::Arc;

use super::builds;
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::model::Selection;
use crate::model::paths::is_in_windows_folder;
use crate::query::{Options, Sources, Trace};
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

/// One region of one trace, given for both sides, is set beside the usual ones of its name.
pub(super) fn selections([before, after]: [Side; 2]) -> [Selection; 2] {
    let is_same = std::ptr::eq(before.trace, after.trace) && before.options.selection == after.options.selection;
    let [before, after] = [0, 1].map(|side| selection([before, after], side));
    let before = before.usual_regions().filter(|_| is_same).unwrap_or(before);
    [before, after].map(|selection| Selection { prefers_whole_regions: true, ..selection })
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

pub(super) fn by_side([before, after]: [Vec<String>; 2]) -> Vec<String> {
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
