//! The tree of calls that a flame graph draws: the profile's stacks by name, under their tools.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::analysis::{FunctionId, Names, Naming};
use crate::error::Result;
use crate::profile::paths::{Amounts, Node, Paths};
use crate::profile::{Profile, StackWeight};
use crate::session::Question;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Tool,
    /// The user's own code.
    Own,
    System,
}

impl Origin {
    pub fn of(names: &Names, function: FunctionId) -> Self {
        if names.functions[function].is_own { Self::Own } else { Self::System }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label {
    pub name: String,
    /// Only for a function with a name: a stand-in is its module.
    pub module: Option<String>,
}

impl Label {
    fn of_function(names: &Names, function: FunctionId) -> Self {
        let has_module = matches!(names.functions[function].naming, Naming::Symbol | Naming::BoundsOnly);
        let module = has_module.then(|| names.module_name(function).to_owned());
        Self { name: names.function_name(function).to_owned(), module }
    }

    /// File names match in any letter case.
    fn key(&self) -> Self {
        match &self.module {
            Some(module) => Self { name: self.name.clone(), module: Some(module.to_lowercase()) },
            None => Self { name: self.name.to_lowercase(), module: None },
        }
    }
}

/// One box of the picture. Amounts are nanoseconds, or those of a weight.
pub struct Flame<'a> {
    pub label: &'a Label,
    pub origin: Origin,
    pub depth: usize,
    pub total: i64,
    /// The part of `total` that no drawn child has.
    pub uncovered: i64,
    /// In a comparison, its total on the other side.
    pub before: i64,
}

pub struct FlameTree {
    labels: Vec<(Label, Origin)>,
    paths: Paths,
    totals: Amounts,
    /// In a comparison, the totals on the other side.
    totals_before: Amounts,
}

#[derive(Default)]
struct Labels {
    list: Vec<(Label, Origin)>,
    places: FxHashMap<Label, usize>,
}

impl Labels {
    fn place(&mut self, label: Label, origin: Origin) -> usize {
        *self.places.entry(label.key()).or_insert_with(|| {
            self.list.push((label, origin));
            self.list.len() - 1
        })
    }
}

/// One question's stacks, with the label of each of its functions and tools.
struct Side<'a> {
    profile: Profile<'a>,
    bottom_up: bool,
    of_function: Vec<Option<usize>>,
    /// All `None` if stacks do not go under their tools.
    of_tool: Vec<Option<usize>>,
}

impl<'a> Side<'a> {
    fn new(question: &'a Question, under_tools: bool, labels: &mut Labels) -> Result<Self> {
        let profile = question.thread_profile()?;
        let Profile { model, names, weights } = profile;
        let (mut of_function, mut of_tool) = (vec![None; names.functions.len()], vec![None; model.tools.len()]);
        for tool in weights.iter().filter(|_| under_tools).map(|weight| model.process_of(weight.thread).tool) {
            let label = || Label { name: model.tools[tool].clone(), module: None };
            of_tool[tool].get_or_insert_with(|| labels.place(label(), Origin::Tool));
        }
        let reached = names.locations.iter().flat_map(|&location| names.frames(location)).map(|frame| frame.function);
        let groups =
            (0..names.functions.len()).map(FunctionId::new).filter(|&id| names.functions[id].naming == Naming::Group);
        for function in
            reached.chain(groups).chain([names.markers.no_stack.function, names.markers.incomplete_stack.function])
        {
            of_function[function]
                .get_or_insert_with(|| labels.place(Label::of_function(names, function), Origin::of(names, function)));
        }
        Ok(Self { profile, bottom_up: question.params.bottom_up, of_function, of_tool })
    }

    fn reader(&self) -> impl FnMut(usize, &mut Vec<usize>) {
        let Profile { model, names, weights } = self.profile;
        let (mut reader, mut functions) = (self.profile.reader(), Vec::new());
        move |id, path| {
            let StackWeight { thread, stack, .. } = weights[id];
            reader.read_rooted(stack, thread, &mut functions);
            if !self.bottom_up {
                functions.reverse();
            }
            path.extend(self.of_tool[model.process_of(thread).tool]);
            for &function in &functions {
                let label = self.of_function[function];
                // Forty nameless frames of one module tell no more than one does.
                if path.last() != label.as_ref() || names.functions[function].is_named() {
                    path.extend(label);
                }
            }
        }
    }
}

impl FlameTree {
    pub fn of(question: &Question) -> Result<Self> {
        let mut labels = Labels::default();
        let side = Side::new(question, true, &mut labels)?;
        let paths = Paths::read(side.profile.weights.len(), labels.list.len(), || side.reader());
        let (totals, totals_before) =
            (paths.amounts(|id| side.profile.weights[id].weight.amount), paths.amounts(|_| 0));
        Ok(Self { labels: labels.list, paths, totals, totals_before })
    }

    /// The second question's tree, with the first's times beside its own.
    pub fn of_change([before, after]: &[Question; 2]) -> Result<Self> {
        let has_one_tool = |profile: Profile| {
            let mut tools = profile.weights.iter().map(|weight| profile.model.process_of(weight.thread).tool);
            tools.next().is_none_or(|first| tools.all(|tool| tool == first))
        };
        // One program on each side is the same program, whatever it is called.
        let under_tools = !has_one_tool(before.thread_profile()?) || !has_one_tool(after.thread_profile()?);
        // Several regions are compared by their average, as in `diff`'s tables.
        let [regions_before, regions_after] = [before, after].map(|side| side.scope.region_count() as i64);
        let mut labels = Labels::default();
        let after = Side::new(after, under_tools, &mut labels)?;
        let before = Side::new(before, under_tools, &mut labels)?;
        let (weights, weights_before) = (after.profile.weights, before.profile.weights);
        // The earlier side's paths are numbered after the later one's.
        let id_before = |id: usize| id.checked_sub(weights.len());
        let paths = Paths::read(weights.len() + weights_before.len(), labels.list.len(), || {
            let (mut read_before, mut read_after) = (before.reader(), after.reader());
            move |id, path: &mut Vec<usize>| match id_before(id) {
                Some(id) => read_before(id, path),
                None => read_after(id, path),
            }
        });
        let totals = paths.amounts(|id| weights.get(id).map_or(0, |it| it.weight.amount / regions_after));
        let totals_before =
            paths.amounts(|id| id_before(id).map_or(0, |id| weights_before[id].weight.amount / regions_before));
        Ok(Self { labels: labels.list, paths, totals, totals_before })
    }

    pub fn total(&self) -> i64 {
        self.totals.of(self.paths.root())
    }

    pub fn total_before(&self) -> i64 {
        self.totals_before.of(self.paths.root())
    }

    /// The earlier time of the calls that have none now.
    pub fn vanished(&self) -> i64 {
        let (mut pending, mut vanished) = (vec![self.paths.root()], 0);
        while let Some(node) = pending.pop() {
            match (self.totals.of(node), self.totals_before.of(node)) {
                (0, before) => vanished += before,
                (_, before) if before == 0 || self.paths.is_one_path(node) => {}
                _ => pending.extend(self.paths.children(node)),
            }
        }
        vanished
    }

    /// The boxes with a total of at least `least`: each before its children, and the widest of those first.
    pub fn flames(&self, least: i64) -> impl Iterator<Item = Flame<'_>> {
        let total = |node: &Node| self.totals.of(*node);
        let push_children = move |node: Node, pending: &mut Vec<Node>| {
            let first = pending.len();
            pending.extend(self.paths.children(node).filter(|child| total(child) >= least.max(1)));
            pending[first..].sort_by_key(|child| {
                let (label, _) = &self.labels[child.label];
                (total(child), Reverse(label))
            });
            pending[first..].iter().map(total).sum::<i64>()
        };
        let mut pending = Vec::new();
        push_children(self.paths.root(), &mut pending);
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            let (label, origin) = &self.labels[node.label];
            let (total, before) = (self.totals.of(node), self.totals_before.of(node));
            let uncovered = total - push_children(node, &mut pending);
            Some(Flame { label, origin: *origin, depth: node.depth - 1, total, uncovered, before })
        })
    }
}
