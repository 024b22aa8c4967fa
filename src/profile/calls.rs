//! The call tree, node by node: a million stacks can have forty million. It needs weights that tell threads apart.

use std::cmp::Reverse;

use super::paths::{Amounts, Node, Paths};
use super::{Profile, StackWeight};
use crate::analysis::{FunctionId, Names};

pub struct CallNode {
    /// Its place in the tree's order.
    pub id: usize,
    pub function: FunctionId,
    pub parent: Option<usize>,
    pub depth: u32,
    pub total: i64,
    pub own: i64,
}

/// Which nodes are among the heaviest.
struct Cutoff {
    least_total: i64,
    /// How many nodes with exactly that total are admitted, in the tree's order.
    ties: usize,
}

impl Cutoff {
    const NONE: Self = Self { least_total: i64::MIN, ties: 0 };

    /// `totals` are those of the nodes to admit, the greatest first.
    fn admitting(totals: impl Iterator<Item = i64>) -> Self {
        let next = |so_far: Self, total| Self {
            least_total: total,
            ties: if total == so_far.least_total { so_far.ties + 1 } else { 1 },
        };
        totals.fold(Self { least_total: i64::MAX, ties: 0 }, next)
    }

    fn admits(&mut self, total: i64) -> bool {
        let takes_a_tie = total == self.least_total && self.ties > 0;
        self.ties -= usize::from(takes_a_tie);
        takes_a_tie || total > self.least_total
    }
}

/// Gives each node before its children, and the heaviest of those first.
pub struct CallTree<'a> {
    names: &'a Names,
    /// A label is the index of a function.
    paths: Paths,
    amounts: Amounts,
    bottom_up: bool,
    cutoff: Cutoff,
    /// With their parents. The next to be given is the last.
    pending: Vec<(Node, Option<usize>)>,
    next_id: usize,
    /// How many nodes of the whole tree it will not give.
    pub left_out: usize,
}

impl<'a> Profile<'a> {
    /// The whole tree, or only its `most_nodes` heaviest nodes.
    pub fn call_tree(self, bottom_up: bool, most_nodes: Option<usize>) -> CallTree<'a> {
        let Self { names, weights, .. } = self;
        let paths = Paths::read(weights.len(), names.functions.len(), || {
            let (mut reader, mut functions) = (self.reader(), Vec::new());
            move |id: usize, labels: &mut Vec<usize>| {
                let StackWeight { thread, stack, .. } = weights[id];
                reader.read_rooted(stack, thread, &mut functions);
                labels.extend(functions.iter().map(|function| function.index()));
                if !bottom_up {
                    labels.reverse();
                }
            }
        });
        let amounts = paths.amounts(|id| weights[id].weight.amount);
        let heaviest = |count| Cutoff::admitting(paths.totals_from_greatest(&amounts).take(count));
        let cutoff = most_nodes.map_or(Cutoff::NONE, heaviest);
        let left_out = most_nodes.map_or(0, |count| paths.count_nodes().saturating_sub(count));
        let mut tree = CallTree { names, paths, amounts, bottom_up, cutoff, pending: Vec::new(), next_id: 0, left_out };
        tree.add_children(tree.paths.root(), None);
        tree
    }
}

impl CallTree<'_> {
    fn add_children(&mut self, node: Node, id: Option<usize>) {
        let name = |function| (self.names.function_name(function), self.names.module_name(function));
        let first = self.pending.len();
        self.pending.extend(self.paths.children(node).map(|child| (child, id)));
        self.pending[first..]
            .sort_by_key(|&(child, _)| (self.amounts.of(child), Reverse(name(FunctionId::new(child.label)))));
    }

    fn own_amount(&self, node: Node) -> i64 {
        match self.bottom_up {
            true if node.depth == 1 => self.amounts.of(node),
            true => 0,
            false => self.amounts.of(self.paths.ending_at(node)),
        }
    }
}

impl Iterator for CallTree<'_> {
    type Item = CallNode;

    fn next(&mut self) -> Option<CallNode> {
        let mut pending = std::iter::from_fn(|| self.pending.pop());
        let (node, parent) = pending.find(|&(node, _)| self.cutoff.admits(self.amounts.of(node)))?;
        let (id, function, depth) = (self.next_id, FunctionId::new(node.label), node.depth as u32 - 1);
        self.next_id += 1;
        self.add_children(node, Some(id));
        Some(CallNode { id, function, parent, depth, total: self.amounts.of(node), own: self.own_amount(node) })
    }
}
