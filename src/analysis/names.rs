//! Functions and source lines for the locations that a scope reaches.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Shape;
use crate::model::ids::ids;
use crate::model::{Code, ImageId, Location, StackId};
use crate::symbols::SymbolReport;

ids! {
    /// All images with one file name.
    ModuleId,
    /// In the order of their modules and names, so that an order does not depend on which other stacks were named.
    FunctionId,
    /// A function at one of its source lines, or wherever in it if that is unknown. Ordered likewise.
    LineId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Naming {
    Symbol,
    /// `sub_…`: only where the function begins is known, which holds for one build alone.
    BoundsOnly,
    /// `[module]`: all code of a module without symbols.
    Module,
    /// A row that is no code of any module, such as `[no stack]`.
    Marker,
    /// Made by `--group`.
    Group,
}

/// Files of one name, such as two `index.js`, share their functions unless only one is the user's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: Arc<str>,
    pub module: ModuleId,
    pub is_own: bool,
    pub naming: Naming,
}

impl Function {
    /// Whether it has a name of its own, and does not just stand in for code that has none.
    pub fn is_named(&self) -> bool {
        matches!(self.naming, Naming::Symbol | Naming::BoundsOnly | Naming::Group)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    pub function: FunctionId,
    pub file: Option<Arc<str>>,
    pub number: Option<u32>,
}

/// A line with its function, which saves looking that up.
#[derive(Clone, Copy, Debug)]
pub struct LineInFunction {
    pub line: LineId,
    pub function: FunctionId,
}

/// One function of a stack: a real frame, or one inlined into it.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub location: Location,
    pub line: LineId,
    pub function: FunctionId,
}

/// The rows that stand for something other than a module's code.
#[derive(Clone, Copy)]
pub struct Markers {
    pub unknown_code: LineInFunction,
    pub no_stack: LineInFunction,
    pub incomplete_stack: LineInFunction,
    /// For a stack with none of the user's own code.
    pub system_code: LineInFunction,
}

#[derive(Clone, Copy)]
pub(super) struct ImageNames {
    /// Its `[module]`.
    pub stand_in: LineInFunction,
    /// Whether any of its locations has a name. Most images have none, which saves a search.
    pub has_names: bool,
}

#[derive(Clone)]
pub struct Names {
    pub code: Arc<Code>,
    /// The stacks whose locations were looked up, in order.
    pub stacks: Vec<StackId>,
    /// Those locations and the selected threads' starts, in order.
    pub locations: Vec<Location>,
    pub modules: Vec<String>,
    pub functions: Vec<Function>,
    pub lines: Vec<Line>,
    /// For each image whose symbols were looked for.
    pub reports: Vec<Option<SymbolReport>>,
    pub markers: Markers,
    /// With `--fold`, `--group`, `--exclude` or `--root`.
    pub shape: Option<Shape>,
    pub(super) images: Vec<ImageNames>,
    /// Each named location's part of `inline_chains`.
    pub(super) named: FxHashMap<Location, Range<u32>>,
    pub(super) inline_chains: Vec<LineInFunction>,
}

impl Names {
    /// The same, but each location whose image and outermost function `is_forgotten` is shown as its `[module]`.
    pub fn forgetting(&self, is_forgotten: impl Fn(ImageId, &Function) -> bool) -> Self {
        let mut names = self.clone();
        names.named.retain(|location, chain| {
            let outermost = &self.functions[self.inline_chains[chain.end as usize - 1].function];
            !location.image().is_some_and(|image| is_forgotten(image, outermost))
        });
        names
    }

    /// The functions at a location, innermost first. There is at least one.
    #[inline]
    pub fn frames(&self, location: Location) -> impl DoubleEndedIterator<Item = Frame> + Clone {
        let (stand_in, may_have_name) = match location.image() {
            Some(image) => (&self.images[image].stand_in, self.images[image].has_names),
            None => (&self.markers.unknown_code, true),
        };
        let chain = match may_have_name.then(|| self.named.get(&location)).flatten() {
            Some(range) => &self.inline_chains[range.start as usize..range.end as usize],
            None => std::slice::from_ref(stand_in),
        };
        chain.iter().map(move |&LineInFunction { line, function }| Frame { location, line, function })
    }

    /// The frames of the user's own code; or if there are none, the marker that says why.
    pub fn own_frames(&self, frames: &[Frame]) -> impl Iterator<Item = Frame> {
        let mut own = frames.iter().copied().filter(|frame| self.functions[frame.function].is_own).peekable();
        let marked = |frame: &Frame| {
            let Markers { no_stack, system_code, .. } = self.markers;
            let LineInFunction { line, function } =
                if frame.function == no_stack.function { no_stack } else { system_code };
            Frame { line, function, ..*frame }
        };
        let marker = frames.first().filter(|_| own.peek().is_none()).map(marked);
        own.chain(marker)
    }

    pub fn function_name(&self, function: FunctionId) -> &str {
        &self.functions[function].name
    }

    pub fn module_name(&self, function: FunctionId) -> &str {
        &self.modules[self.functions[function].module]
    }
}
