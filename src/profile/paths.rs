//! A tree of calls that is never built. Its paths are kept sorted, so a node is a range of them, and only the nodes
//! that are visited cost anything.

use std::collections::BinaryHeap;
use std::ops::Range;

use rayon::prelude::*;

use crate::parallel::{in_small_jobs, joined};

/// The allocator rounds a smaller block up by as much as an eighth.
const PATHS_IN_A_BLOCK: usize = 8192;

struct Path {
    /// The place of what it was read from. It also tells the block.
    id: u32,
    /// Its part of the block.
    bytes: Range<u32>,
}

pub struct Paths {
    /// How many bytes each label has. The highest comes first, so that paths sort as their bytes do.
    width: usize,
    blocks: Vec<Box<[u8]>>,
    paths: Vec<Path>,
}

/// All paths that share their first `depth` labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    first: usize,
    end: usize,
    pub depth: usize,
    /// The last of those labels; 0 for the root, which has none.
    pub label: usize,
}

/// For each sorted path and for the end, the sum of all before it.
pub struct Amounts(Vec<i64>);

impl Amounts {
    #[inline]
    pub fn of(&self, node: Node) -> i64 {
        self.0[node.end].wrapping_sub(self.0[node.first])
    }
}

impl Paths {
    /// Reads `count` paths in parallel. A reader is given a path's id, and lists its labels from the root. Every label
    /// must be below `labels`.
    pub fn read<R: FnMut(usize, &mut Vec<usize>)>(count: usize, labels: usize, reader: impl Fn() -> R + Sync) -> Self {
        let width = labels.max(1).ilog(256) as usize + 1;
        let read_block = |(read, block): &mut (R, Vec<u8>), first: usize| {
            let (mut labels, mut paths) = (Vec::new(), Vec::new());
            block.clear();
            for id in first..count.min(first + PATHS_IN_A_BLOCK) {
                labels.clear();
                read(id, &mut labels);
                let start = block.len() as u32;
                for label in &labels {
                    block.extend((0..width).rev().map(|byte| (label >> (8 * byte)) as u8));
                }
                paths.push(Path { id: id as u32, bytes: start..block.len() as u32 });
            }
            (Box::from(block.as_slice()), paths)
        };
        let firsts = (0..count).into_par_iter().step_by(PATHS_IN_A_BLOCK);
        let (blocks, paths): (_, Vec<Vec<Path>>) =
            in_small_jobs(firsts).map_init(|| (reader(), Vec::new()), read_block).unzip();
        let unsorted = Self { width, blocks, paths: Vec::new() };
        let mut paths = joined(paths);
        paths.par_sort_unstable_by(|a, b| unsorted.bytes(a).cmp(unsorted.bytes(b)));
        Self { paths, ..unsorted }
    }

    #[inline]
    fn bytes(&self, path: &Path) -> &[u8] {
        &self.blocks[path.id as usize / PATHS_IN_A_BLOCK][path.bytes.start as usize..path.bytes.end as usize]
    }

    #[inline]
    fn depth(&self, path: &Path) -> usize {
        path.bytes.len() / self.width
    }

    #[inline]
    fn label(&self, path: &Path, depth: usize) -> Option<usize> {
        let bytes = self.bytes(path).get(depth * self.width..(depth + 1) * self.width)?;
        Some(bytes.iter().fold(0, |label, &byte| label << 8 | usize::from(byte)))
    }

    /// `amount` gives that of each path, by its id.
    pub fn amounts(&self, amount: impl Fn(usize) -> i64) -> Amounts {
        let mut sum = 0_i64;
        let sums = self.paths.iter().map(|path| {
            sum = sum.wrapping_add(amount(path.id as usize));
            sum
        });
        Amounts([0].into_iter().chain(sums).collect())
    }

    pub fn root(&self) -> Node {
        Node { first: 0, end: self.paths.len(), depth: 0, label: 0 }
    }

    /// The id and the last label of each path through the node.
    pub fn through(&self, node: Node) -> impl Iterator<Item = (usize, Option<usize>)> {
        let last = |path: &Path| self.label(path, self.depth(path).checked_sub(1)?);
        self.paths[node.first..node.end].iter().map(move |path| (path.id as usize, last(path)))
    }

    /// The node with only the paths that end at it, which sort first.
    #[inline]
    pub fn ending_at(&self, node: Node) -> Node {
        let ends_here = |path: &Path| path.bytes.len() == node.depth * self.width;
        Node { end: node.first + self.paths[node.first..node.end].partition_point(ends_here), ..node }
    }

    /// Whether all paths through the node are the same.
    pub fn is_one_path(&self, node: Node) -> bool {
        let paths = &self.paths[node.first..node.end];
        paths.first().map(|path| self.bytes(path)) == paths.last().map(|path| self.bytes(path))
    }

    /// In the order of their labels.
    #[inline]
    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> {
        let mut first = self.ending_at(node).end;
        std::iter::from_fn(move || {
            let (leader, rest) = self.paths[first..node.end].split_first()?;
            let label = self.label(leader, node.depth)?;
            let end = first + 1 + rest.partition_point(|path| self.label(path, node.depth) == Some(label));
            Some(Node { first: std::mem::replace(&mut first, end), end, depth: node.depth + 1, label })
        })
    }

    /// How many labels two paths begin with alike.
    fn shared(&self, a: &Path, b: &Path) -> usize {
        self.bytes(a).iter().zip(self.bytes(b)).take_while(|(a, b)| a == b).count() / self.width
    }

    /// Without the root. Each path adds the nodes after those that it shares with the one before.
    pub fn count_nodes(&self) -> usize {
        let all: usize = self.paths.iter().map(|path| self.depth(path)).sum();
        all - self.paths.par_windows(2).map(|pair| self.shared(&pair[0], &pair[1])).sum::<usize>()
    }

    /// Each path's id, with the depth from 0 and the label of each of those nodes.
    pub fn added_nodes(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = (usize, usize)>)> {
        self.paths.iter().enumerate().map(move |(place, path)| {
            let shared = place.checked_sub(1).map_or(0, |before| self.shared(&self.paths[before], path));
            (path.id as usize, (shared..).map_while(move |depth| Some((depth, self.label(path, depth)?))))
        })
    }

    /// The totals of the nodes below the root, the greatest first. No node outweighs its parent, so the heaviest not
    /// yet met is always a child of one that has been.
    pub fn totals_from_greatest(&self, amounts: &Amounts) -> impl Iterator<Item = i64> {
        // There can be half a million, so they are kept narrow.
        let narrow = |node: Node| (amounts.of(node), [node.first, node.end, node.depth].map(|number| number as u32));
        let mut met: BinaryHeap<_> = self.children(self.root()).map(narrow).collect();
        std::iter::from_fn(move || {
            let (total, node) = met.pop()?;
            let [first, end, depth] = node.map(|number| number as usize);
            met.extend(self.children(Node { first, end, depth, label: 0 }).map(narrow));
            Some(total)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Labels are multiples of `step`, which decides how many bytes each takes.
    fn paths(step: usize) -> (Paths, Amounts) {
        let rows: [(&[usize], i64); 5] = [(&[1, 3], 5), (&[2], 1), (&[1], 2), (&[1, 3], 4), (&[1, 4, 5], 0)];
        let read = |id: usize, labels: &mut Vec<usize>| labels.extend(rows[id].0.iter().map(|label| label * step));
        let paths = Paths::read(rows.len(), 5 * step + 1, || read);
        let amounts = paths.amounts(|id| rows[id].1);
        (paths, amounts)
    }

    #[test]
    fn a_node_has_the_sum_of_the_paths_through_it() {
        for step in [1, 51, 52, 255, 20_000, 5_000_000] {
            let (paths, amounts) = paths(step);
            let totals = |node| Vec::from_iter(paths.children(node).map(|it| (it.label / step, amounts.of(it))));
            let first = paths.children(paths.root()).next().unwrap();
            assert_eq!(totals(paths.root()), [(1, 11), (2, 1)]);
            assert_eq!(totals(first), [(3, 9), (4, 0)]);
            assert_eq!(amounts.of(paths.ending_at(first)), 2);
            assert_eq!(paths.count_nodes(), 5);
            assert_eq!(Vec::from_iter(paths.totals_from_greatest(&amounts)), [11, 9, 1, 0, 0]);
        }
    }
}
