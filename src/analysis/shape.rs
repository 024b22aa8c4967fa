//! What reshaping does with each function of a scope, and so with any of its stacks.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::names::{Line, LineId, LineInFunction, ModuleId};
use super::{Frame, FrameReader, Function, FunctionId, FunctionSearch, Names, Naming, Reshaping};
use crate::error::{Error, Result};
use crate::model::{Model, Scope, StackId};
use crate::text::in_words;

/// How many globs of one kind a scope's description names.
const MOST_DESCRIBED: usize = 4;

#[derive(Clone, Copy, Default)]
struct Treatment {
    is_folded: bool,
    is_excluded: bool,
    is_root: bool,
    group: Option<LineInFunction>,
}

#[derive(Clone, Default)]
pub struct Shape {
    /// For each function.
    treatments: Vec<Treatment>,
    /// The options that match anything.
    applied: Reshaping,
    /// An error for each glob that the user typed and that matches nothing. It may match on a comparison's other side.
    pub unmatched: Vec<(String, Error)>,
}

impl Shape {
    /// Reshapes frames that run from the innermost out, and leaves at least one. Says whether they now begin at a root.
    #[inline]
    pub fn apply(&self, frames: &mut Vec<Frame>) -> bool {
        let is_root = |frame: &Frame| self.treatments[frame.function].is_root;
        let root = if self.applied.root.is_empty() { None } else { frames.iter().rposition(is_root) };
        let Some(outermost) = root.or(frames.len().checked_sub(1)) else { return false };
        let mut kept = 0;
        for place in 0..=outermost {
            let (mut frame, Treatment { is_folded, group, .. }) =
                (frames[place], self.treatments[frames[place].function]);
            // The outermost frame has no caller to take the time of a stack that is all folded.
            if is_folded && (place < outermost || kept > 0 && root.is_none()) {
                continue;
            }
            if let Some(LineInFunction { line, function }) = group {
                if kept > 0 && frames[kept - 1].function == function {
                    continue;
                }
                (frame.line, frame.function) = (line, function);
            }
            frames[kept] = frame;
            kept += 1;
        }
        frames.truncate(kept);
        root.is_some()
    }

    /// Whether a function's frames are folded, or give way to a group's.
    pub fn hides(&self, function: FunctionId) -> bool {
        self.treatments[function].is_folded || self.treatments[function].group.is_some()
    }

    fn keeps(&self, frames: &[Frame]) -> bool {
        let mut treatments = frames.iter().map(|frame| self.treatments[frame.function]);
        (self.applied.root.is_empty() || treatments.clone().any(|it| it.is_root))
            && (self.applied.exclude.is_empty() || !treatments.any(|it| it.is_excluded))
    }

    pub fn filters(&self) -> bool {
        self.applied.filters()
    }

    /// Leaves out the stacks that `--exclude` and `--root` do, and tells of all four options in the description.
    pub fn narrow(&self, model: &Model, names: &Names, scope: &mut Scope) {
        if self.filters() {
            let reader = || FrameReader::new(model, names);
            let is_kept = |reader: &mut FrameReader, stack: Option<StackId>| {
                scope.keeps_stack(stack) && self.keeps(reader.read(stack))
            };
            // Other stacks have no names, and so show neither a root nor anything to exclude.
            let mut stacks = scope.stacks.clone().unwrap_or_else(|| vec![true; names.code.stacks.len()]);
            if !self.applied.root.is_empty() {
                stacks.fill(false);
            }
            let verdicts: Vec<bool> =
                names.stacks.par_iter().map_init(reader, |it, &id| is_kept(it, Some(id))).collect();
            for (&stack, verdict) in names.stacks.iter().zip(verdicts) {
                stacks[stack] = verdict;
            }
            (scope.keeps_stackless, scope.stacks) = (is_kept(&mut reader(), None), Some(stacks));
        }
        let Reshaping { fold, group, exclude, root } = &self.applied;
        let groups = Vec::from_iter(BTreeSet::from_iter(group.iter().map(|(_, name)| name.clone())));
        let parts = [("rooted at", root), ("excluding", exclude), ("folding", fold), ("grouping", &groups)];
        for (words, list) in parts.into_iter().filter(|(_, list)| !list.is_empty()) {
            scope.description += &format!(", {words} {}", in_words(list.clone(), MOST_DESCRIBED));
        }
    }
}

/// Gives `names` a shape, and a function for each group. `standing` comes from rules files, which serve many traces,
/// so what matches nothing there is passed over.
pub fn reshape(names: &mut Names, typed: &Reshaping, standing: &Reshaping) -> Result<()> {
    let mut builder = Builder::new(names);
    for (glob, name) in &typed.group {
        builder.group(glob, name, true);
    }
    for (glob, name) in &standing.group {
        builder.group(glob, name, false);
    }
    for (options, is_typed) in [(typed, true), (standing, false)] {
        for glob in &options.fold {
            let found = builder.matching("--fold", glob, is_typed);
            builder.mark(&found, |it| it.is_folded = true);
            builder.shape.applied.fold.extend(found.first().map(|_| glob.clone()));
        }
        for glob in &options.exclude {
            let found = builder.matching("--exclude", glob, is_typed);
            builder.mark(&found, |it| it.is_excluded = true);
            builder.shape.applied.exclude.extend(found.first().map(|_| glob.clone()));
        }
        for function in &options.root {
            let found = builder.roots(function, is_typed)?;
            builder.mark(&found, |it| it.is_root = true);
            builder.shape.applied.root.extend(found.first().map(|_| function.clone()));
        }
    }
    names.shape = Some(builder.shape);
    Ok(())
}

struct Builder<'a> {
    names: &'a mut Names,
    /// The functions that a frame may have, each with its name in lower case.
    candidates: Vec<(FunctionId, String)>,
    /// For each function. It is false for the `[module]` of one that was only loaded, and for markers.
    is_on_a_stack: Vec<bool>,
    shape: Shape,
}

impl<'a> Builder<'a> {
    fn new(names: &'a mut Names) -> Self {
        let no_frames = [names.markers.system_code.function, names.markers.incomplete_stack.function];
        let ids = (0..names.functions.len()).into_par_iter().map(FunctionId::new).filter(|id| !no_frames.contains(id));
        let candidates = ids.map(|id| (id, names.function_name(id).to_lowercase())).collect();
        let mut is_on_a_stack: Vec<bool> = names.functions.iter().map(Function::is_named).collect();
        for (image, report) in names.images.iter().zip(&names.reports) {
            is_on_a_stack[image.stand_in.function] |= report.is_some();
        }
        let shape = Shape { treatments: vec![Treatment::default(); names.functions.len()], ..Shape::default() };
        Self { names, candidates, is_on_a_stack, shape }
    }

    fn ids(&self) -> impl Iterator<Item = FunctionId> + Clone {
        self.candidates.iter().map(|(id, _)| *id)
    }

    fn no_match(&self, option: &str, search: &FunctionSearch, typed: &str) -> Error {
        let advice = search.advice(self.ids().filter(|&id| self.is_on_a_stack[id]));
        Error::no_match(format!("{option}: no function on the selected stacks matches \"{typed}\"; {advice}"))
    }

    fn matching(&mut self, option: &str, glob: &str, is_typed: bool) -> Vec<FunctionId> {
        let search = FunctionSearch::new(self.names, glob);
        let found = self.candidates.par_iter().filter(|(id, name)| search.matches(*id, name));
        let found: Vec<FunctionId> = found.map(|(id, _)| *id).collect();
        if found.is_empty() && is_typed {
            self.shape.unmatched.push((glob.into(), self.no_match(option, &search, glob)));
        }
        found
    }

    /// A root is found as the argument of `callers` is, but a glob may stand for many.
    fn roots(&self, typed: &str, is_typed: bool) -> Result<Vec<FunctionId>> {
        let search = FunctionSearch::new(self.names, typed);
        let found = search.closest(self.ids());
        let distinct = BTreeSet::from_iter(found.iter().map(|&id| self.names.function_name(id)));
        match distinct.len() {
            0 if is_typed => Err(self.no_match("--root", &search, typed)),
            count @ 2.. if !typed.contains(['*', '?']) => {
                let some = in_words(distinct.into_iter().map(str::to_owned).collect(), 2 * MOST_DESCRIBED);
                let advice = "name one, or write a glob for all";
                Err(Error::no_match(format!("--root: \"{typed}\" matches {count} functions, {some}; {advice}")))
            }
            _ => Ok(found),
        }
    }

    /// Marks the functions, which are in order, and the members of the groups among them.
    fn mark(&mut self, found: &[FunctionId], mark: impl Fn(&mut Treatment)) {
        for (index, treatment) in self.shape.treatments.iter_mut().enumerate() {
            let is_found = |id: FunctionId| found.binary_search(&id).is_ok();
            if is_found(FunctionId::new(index)) || treatment.group.is_some_and(|group| is_found(group.function)) {
                mark(treatment);
            }
        }
    }

    fn group(&mut self, glob: &str, name: &str, is_typed: bool) {
        let mut members = self.matching("--group", glob, is_typed);
        members.retain(|&id| self.shape.treatments[id].group.is_none());
        members.retain(|&id| {
            self.names.functions[id].naming != Naming::Group && id != self.names.markers.no_stack.function
        });
        if members.is_empty() {
            return;
        }
        let mut known = self.shape.treatments.iter().filter_map(|treatment| treatment.group);
        let group =
            known.find(|it| self.names.function_name(it.function) == name).unwrap_or_else(|| self.add_group(name));
        for id in members {
            self.shape.treatments[id].group = Some(group);
            self.names.functions[group.function].is_own |= self.is_on_a_stack[id] && self.names.functions[id].is_own;
        }
        self.shape.applied.group.push((glob.into(), name.into()));
    }

    /// A group is a module too, so that a profile by module shows it.
    fn add_group(&mut self, name: &str) -> LineInFunction {
        let Names { modules, functions, lines, .. } = self.names;
        let module = modules.iter().position(|known| known == name).unwrap_or_else(|| {
            modules.push(name.into());
            modules.len() - 1
        });
        let (function, line) = (FunctionId::new(functions.len()), LineId::new(lines.len()));
        functions.push(Function {
            name: name.into(),
            module: ModuleId::new(module),
            is_own: false,
            naming: Naming::Group,
        });
        lines.push(Line { function, file: None, number: None });
        self.candidates.push((function, name.to_lowercase()));
        self.is_on_a_stack.push(true);
        self.shape.treatments.push(Treatment::default());
        LineInFunction { line, function }
    }
}
