//! Who calls whom: the call tree, the edges of the call graph, and finding the function that a user means.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::names::is_bounds_only;
use super::{FrameReader, FunctionId, StackWeight, View};
use crate::error::{Error, Result};
use crate::model::{Pattern, ProcessId};

pub struct CallNode {
    pub function: FunctionId,
    /// Its place in the tree's list.
    pub parent: Option<usize>,
    pub depth: u32,
    pub total: i64,
    pub own: i64,
}

/// The time of a process's stacks, and of those among them that reach their thread's start.
#[derive(Clone, Copy, Default)]
pub struct StackCoverage {
    pub samples: i64,
    pub whole_samples: i64,
    pub time: i64,
    pub whole_time: i64,
}

impl View<'_> {
    /// Each node before its children, and the heaviest of those first.
    pub fn call_tree(&self) -> Vec<CallNode> {
        let names = self.names();
        let (mut reader, mut path) = (FrameReader::new(self.model, names), Vec::new());
        let mut nodes: Vec<CallNode> = Vec::new();
        let mut known: FxHashMap<(u32, FunctionId), usize> = FxHashMap::default();
        for &StackWeight { thread, stack, weight } in self.stack_weights() {
            reader.read_rooted(stack, thread, &mut path);
            let innermost = if self.params.bottom_up { 0 } else { path.len() as u32 - 1 };
            if !self.params.bottom_up {
                path.reverse();
            }
            let mut parent = None;
            for (depth, &function) in (0..).zip(&path) {
                let index =
                    *known.entry((parent.map_or(u32::MAX, |index| index as u32), function)).or_insert_with(|| {
                        nodes.push(CallNode { function, parent, depth, total: 0, own: 0 });
                        nodes.len() - 1
                    });
                nodes[index].total += weight.time;
                nodes[index].own += if depth == innermost { weight.time } else { 0 };
                parent = Some(index);
            }
        }
        let mut siblings: Vec<usize> = (0..nodes.len()).collect();
        siblings.sort_unstable_by_key(|&index| {
            let CallNode { parent, total, function, .. } = nodes[index];
            (parent, total, Reverse((names.function_name(function), names.module_name(function))))
        });
        let children = |parent: Option<usize>| {
            let rest = siblings.iter().skip(siblings.partition_point(|&index| nodes[index].parent < parent));
            rest.copied().take_while({
                let nodes = &nodes;
                move |&index| nodes[index].parent == parent
            })
        };
        let mut pending: Vec<(usize, Option<usize>)> = children(None).map(|index| (index, None)).collect();
        let mut ordered = Vec::with_capacity(nodes.len());
        while let Some((index, parent)) = pending.pop() {
            pending.extend(children(Some(index)).map(|child| (child, Some(ordered.len()))));
            ordered.push(CallNode { parent, ..nodes[index] });
        }
        ordered
    }

    /// The time of the stacks in which one function calls another. With `around`, only calls by or of those.
    pub fn call_edges(&self, around: Option<&[FunctionId]>) -> BTreeMap<(FunctionId, FunctionId), i64> {
        type Sums = (FxHashMap<(FunctionId, FunctionId), i64>, Vec<FunctionId>);
        let sums = self.fold_stacks(self.stack_weights(), |(sums, path): &mut Sums, weight, reader| {
            reader.read_rooted(weight.stack, weight.thread, path);
            let edges = path.array_windows().map(|&[callee, caller]| (caller, callee));
            let is_wanted =
                |(caller, callee): &_| around.is_none_or(|around| around.contains(caller) || around.contains(callee));
            let mut edges: Vec<_> = edges.filter(is_wanted).collect();
            edges.sort_unstable();
            edges.dedup();
            edges.into_iter().for_each(|edge| *sums.entry(edge).or_default() += weight.weight.time);
        });
        let mut edges = BTreeMap::new();
        sums.into_iter().flat_map(|(sums, _)| sums).for_each(|(edge, time)| *edges.entry(edge).or_default() += time);
        edges
    }

    pub fn stack_coverage(&self) -> BTreeMap<ProcessId, StackCoverage> {
        let add = |sum: &mut StackCoverage, part: StackCoverage| {
            (sum.samples, sum.whole_samples) = (sum.samples + part.samples, sum.whole_samples + part.whole_samples);
            (sum.time, sum.whole_time) = (sum.time + part.time, sum.whole_time + part.whole_time);
        };
        let sums = self.fold_stacks(
            self.stack_weights(),
            |sums: &mut FxHashMap<ProcessId, StackCoverage>, &StackWeight { thread, stack, weight }, reader| {
                reader.read(stack);
                let whole = i64::from(stack.is_some_and(|stack| !reader.is_cut(stack, thread)));
                let (samples, time) = (weight.samples, weight.time);
                let part = StackCoverage { samples, whole_samples: whole * samples, time, whole_time: whole * time };
                add(sums.entry(self.model.threads[thread].process).or_default(), part);
            },
        );
        let mut coverage = BTreeMap::new();
        sums.into_iter().flatten().for_each(|(process, part)| add(coverage.entry(process).or_default(), part));
        coverage
    }

    /// The functions, all of one name, that `FUNCTION` or `MODULE!FUNCTION` means. The closest way of matching wins.
    pub(super) fn find_function(&self, typed: &str) -> Result<Vec<FunctionId>> {
        let names = self.names();
        let mut totals: BTreeMap<FunctionId, i64> = BTreeMap::new();
        for (_, function, sums) in self.function_profile() {
            *totals.entry(function).or_default() += sums.total;
        }
        let (module, wanted) = match typed.split_once('!').filter(|(module, _)| !module.ends_with("operator")) {
            Some((module, function)) => (Some(Pattern::new(module)), function),
            None => (None, typed),
        };
        totals.retain(|&id, _| module.as_ref().is_none_or(|module| module.matches(names.module_name(id))));
        let bare = |name: &str| name.split('(').next().unwrap_or(name).to_lowercase();
        let (lower, glob) = (wanted.to_lowercase(), Pattern::new(wanted));
        let ways: [&dyn Fn(&str) -> bool; 5] = [
            &|name| name == wanted,
            &|name| bare(name) == lower,
            &|name| bare(name).strip_suffix(&lower).is_some_and(|scope| scope.ends_with([':', '.', ' '])),
            &|name| glob.matches(name),
            &|name| name.to_lowercase().contains(&lower),
        ];
        let matching = |way: &&dyn Fn(&str) -> bool| -> Vec<FunctionId> {
            totals.keys().copied().filter(|&id| way(names.function_name(id))).collect()
        };
        let mut found = ways.iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default();
        let distinct: BTreeSet<&str> = found.iter().map(|&id| names.function_name(id)).collect();
        let list = |ids: &mut Vec<FunctionId>| {
            ids.sort_by_key(|id| Reverse(totals.get(id)));
            let label = |&id: &FunctionId| format!("{}!{}", names.module_name(id), names.function_name(id));
            ids.iter().take(8).map(label).collect::<Vec<_>>().join(", ")
        };
        match distinct.first() {
            None => {
                let mut named: Vec<_> = totals.keys().copied().filter(|&id| names.functions[id].is_named).collect();
                let hint = match crate::text::suggestion(wanted, named.iter().map(|&id| names.function_name(id))) {
                    _ if named.is_empty() => "; no function has a name, so give --symbols FOLDER".into(),
                    hint if hint.is_empty() => format!("; the busiest are {}", list(&mut named)),
                    hint => hint,
                };
                Err(Error::no_match(format!("no function on the selected stacks matches \"{typed}\"{hint}")))
            }
            Some(name) if distinct.len() > 1 || found.len() > 1 && is_bounds_only(name) => Err(Error::no_match(
                format!("\"{typed}\" matches {} functions; name one of {}", found.len(), list(&mut found)),
            )),
            Some(_) => {
                if found.len() > 1 {
                    self.note(format!("Counted together: {}.", list(&mut found)));
                }
                Ok(found)
            }
        }
    }
}
