//! The page's stacks: one tree of source lines under their tools, in which a stack is its innermost node.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::texts::{Listed, Texts};
use crate::analysis::{Frame, FrameReader, FunctionId, Names};
use crate::model::{Model, StackId, ThreadId, ToolId};
use crate::output::flamegraph::Origin;
use crate::profile::StackWeight;
use crate::profile::paths::Paths;

/// Stands for the frames that there was no room for.
const RARE_CALLS: usize = usize::MAX;

/// Whether a stack is whole depends on its thread.
pub type ThreadStack = (ThreadId, Option<StackId>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Function(FunctionId),
    Tool(ToolId),
    RareCalls,
}

/// A path that lost its middle.
struct RarePath {
    /// Of its `[rare calls]` node.
    place: u32,
    innermost: u32,
    id: u32,
}

impl RarePath {
    fn key(&self) -> (u32, u32) {
        (self.place, self.innermost)
    }
}

pub struct Stacks<'a> {
    model: &'a Model,
    names: &'a Names,
    /// Each node's parent and label. A label is the index of a line; those of tools come after the last line's.
    nodes: Listed<(Option<usize>, usize)>,
}

impl<'a> Stacks<'a> {
    pub fn new(model: &'a Model, names: &'a Names) -> Self {
        Self { model, names, nodes: Listed::default() }
    }

    fn read(&self, reader: &mut FrameReader, (thread, stack): ThreadStack, labels: &mut Vec<usize>) {
        for &Frame { line, function, .. } in reader.read(stack) {
            let label = line.index();
            if labels.last() != Some(&label) || self.names.functions[function].is_named() {
                labels.push(label);
            }
        }
        if stack.is_some_and(|stack| reader.is_cut(stack, thread)) {
            labels.push(self.names.markers.incomplete_stack.line.index());
        }
        labels.push(self.names.lines.len() + self.model.process_of(thread).tool.index());
        labels.reverse();
    }

    /// Gives each stack's node. Past `budget` nodes, the lightest stacks lose their middles.
    pub fn add(&mut self, mut weights: Vec<(ThreadStack, i64)>, budget: usize) -> FxHashMap<ThreadStack, usize> {
        weights.sort_unstable();
        self.add_sorted(&weights, |&weight| weight, budget)
    }

    /// The same for a profile's weights, which are too many to copy.
    pub fn add_profile(&mut self, weights: &[StackWeight], budget: usize) -> FxHashMap<ThreadStack, usize> {
        self.add_sorted(weights, |it| ((it.thread, it.stack), it.weight.amount), budget)
    }

    fn add_sorted<W: Sync>(
        &mut self,
        weights: &[W],
        stack_and_amount: impl Fn(&W) -> (ThreadStack, i64) + Sync,
        budget: usize,
    ) -> FxHashMap<ThreadStack, usize> {
        let (stack, amount) =
            (|id: usize| stack_and_amount(&weights[id]).0, |id: usize| stack_and_amount(&weights[id]).1);
        let paths = Paths::read(weights.len(), self.names.lines.len() + self.model.tools.len(), || {
            let (mut reader, this) = (FrameReader::reshaping(self.model, self.names), &*self);
            move |id: usize, labels: &mut Vec<usize>| this.read(&mut reader, stack(id), labels)
        });
        let nodes = self.add_paths(paths, amount, budget);
        nodes.into_iter().enumerate().map(|(id, node)| (stack(id), node as usize)).collect()
    }

    /// Gives the node of each path, by its id.
    fn add_paths(&mut self, paths: Paths, amount: impl Fn(usize) -> i64, budget: usize) -> Vec<u32> {
        let amounts = paths.amounts(&amount);
        let least_for = |count| paths.totals_from_greatest(&amounts).nth(count).map_or(0, |total| total + 1);
        let least = if least_for(budget) == 0 { 0 } else { least_for(budget / 2) };
        let mut nodes = vec![0; paths.through(paths.root()).count()];
        let mut rare = Vec::with_capacity(if least > 0 { nodes.len() } else { 0 });
        let mut pending: Vec<_> = paths.children(paths.root()).map(|tool| (None, tool)).collect();
        while let Some((parent, node)) = pending.pop() {
            if parent.is_none() || amounts.of(node) >= least {
                let place = self.nodes.place((parent, node.label));
                for (id, _) in paths.through(paths.ending_at(node)) {
                    nodes[id] = place as u32;
                }
                pending.extend(paths.children(node).map(|child| (Some(place), child)));
                continue;
            }
            let place = self.nodes.place((parent, RARE_CALLS)) as u32;
            for (id, innermost) in paths.through(node) {
                nodes[id] = place;
                rare.extend(innermost.map(|innermost| RarePath { place, innermost: innermost as u32, id: id as u32 }));
            }
        }
        drop((paths, amounts));
        // The innermost frame is what a table of hot functions counts, so it is the last to go.
        rare.sort_unstable_by_key(RarePath::key);
        let total = |group: &[RarePath]| group.iter().map(|path| amount(path.id as usize)).sum::<i64>();
        let mut groups: Vec<_> = rare.chunk_by(|a, b| a.key() == b.key()).map(|group| (total(group), group)).collect();
        groups.sort_by_key(|(total, _)| Reverse(*total));
        for path in groups.into_iter().take(budget / 2).flat_map(|(_, group)| group) {
            nodes[path.id as usize] = self.nodes.place((Some(path.place as usize), path.innermost as usize)) as u32;
        }
        nodes
    }

    /// `nodes` has two numbers for each: how far back its parent is, or 0; and its line.
    /// A line is `[function, file, number]`, and a function `[name, module, origin, whether it has a name]`.
    pub fn to_json(&self, texts: &mut Texts) -> Value {
        let names = self.names;
        let (mut labels, mut callees) = (Listed::default(), Listed::default());
        let mut nodes = Vec::new();
        for (place, &(parent, label)) in self.nodes.list.iter().enumerate() {
            nodes.extend([parent.map_or(0, |parent| place - parent), labels.place(label)]);
        }
        let rare = callees.place(Callee::RareCalls);
        let incomplete = callees.place(Callee::Function(names.markers.incomplete_stack.function));
        let line_row = |&label: &usize| match names.lines.as_slice().get(label) {
            Some(line) => {
                json!([callees.place(Callee::Function(line.function)), texts.maybe(line.file.as_deref()), line.number])
            }
            None if label == RARE_CALLS => json!([rare]),
            None => json!([callees.place(Callee::Tool(ToolId::new(label - names.lines.len())))]),
        };
        let lines: Vec<Value> = labels.list.iter().map(line_row).collect();
        let function_row = |&callee: &Callee| match callee {
            Callee::Function(id) => {
                let [name, module] = [names.function_name(id), names.module_name(id)].map(|text| texts.id(text));
                json!([name, module, Origin::of(names, id), names.functions[id].is_named()])
            }
            Callee::Tool(id) => json!([texts.id(&self.model.tools[id]), null, Origin::Tool, false]),
            Callee::RareCalls => json!([texts.id("[rare calls]"), null, Origin::System, false]),
        };
        let functions: Vec<Value> = callees.list.iter().map(function_row).collect();
        json!({"nodes": nodes, "lines": lines, "functions": functions, "rare": rare, "incomplete": incomplete})
    }
}
