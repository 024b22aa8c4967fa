//! Regions summed by name under the ones that hold them.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::regions::{self, Divider, RegionTotals};
use super::{Note, Noted};
use crate::error::Result;
use crate::events::Source;
use crate::events::families::log::Open;
use crate::model::{Model, NameFilter, Region, Scope, ThreadId, name_key};

/// The selected regions of one name that lie in regions of one path of names.
pub struct Node<'a> {
    pub depth: usize,
    pub totals: RegionTotals<'a>,
    /// The part of their time in which no region that they hold was open.
    pub own: i64,
    children: Vec<usize>,
    /// Whether any region of it, or below it, is selected.
    is_shown: bool,
    parent: Option<usize>,
}

/// A region that may hold later ones.
struct Holder {
    end: i64,
    /// Until when the regions in it have been open so far.
    filled_until: i64,
    node: u32,
    is_selected: bool,
    crosses_threads: bool,
}

/// Places among the holders: the latest start last, and each ending no later than the one before it.
#[derive(Default)]
struct Holders(Vec<usize>);

impl Holders {
    /// The innermost that lasts until `end`. Those that end sooner are dropped, since the region that ends then is
    /// closer to anything that they could still hold.
    fn lasting_until(&mut self, end: i64, all: &[Holder]) -> Option<usize> {
        while self.0.pop_if(|&mut last| all[last].end < end).is_some() {}
        self.0.last().copied()
    }
}

/// One thread's holders.
#[derive(Default)]
struct Thread {
    begun_here: Holders,
    only_ended_here: Holders,
}

#[derive(Default)]
struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    by_path: FxHashMap<(Option<usize>, (u64, u64)), usize>,
    holders: Vec<Holder>,
    threads: FxHashMap<Option<ThreadId>, Thread>,
    is_in_doubt: bool,
}

impl<'a> Tree<'a> {
    /// A region that stayed on the thread is surely the holder. Of others, the latest is likeliest.
    fn holder_of(&mut self, region: Region) -> Option<usize> {
        // One that takes no time is not inside a region that ends at that very moment.
        let (span, thread) = (region.span(), self.threads.entry(region.thread()).or_default());
        let end = span.end.max(span.start.saturating_add(1));
        let begun = thread.begun_here.lasting_until(end, &self.holders);
        let ended = thread.only_ended_here.lasting_until(end, &self.holders);
        if begun.is_some_and(|place| !self.holders[place].crosses_threads) { begun } else { begun.max(ended) }
    }

    /// Regions must come in the order of their starts, and the longer of two first.
    fn add(&mut self, region: Region<'a>, is_selected: bool, divider: Option<&Divider>) {
        let (span, is_whole) = (region.span(), region.open() == Open::No);
        let holder = if is_whole { self.holder_of(region) } else { None }.map(|place| &mut self.holders[place]);
        let parent = holder.as_ref().map(|holder| holder.node as usize);
        if let Some(holder) = holder {
            let newly_filled = (span.end - span.start.max(holder.filled_until)).max(0);
            holder.filled_until = holder.filled_until.max(span.end);
            let own = &mut self.nodes[holder.node as usize].own;
            *own = own.saturating_sub(if holder.is_selected { newly_filled } else { 0 });
            self.is_in_doubt |= holder.crosses_threads && is_selected;
        }
        let node = self.node(parent, region);
        if is_selected {
            let node = &mut self.nodes[node];
            node.totals.add(region, divider);
            (node.own, node.is_shown) = (node.own.saturating_add(if is_whole { span.length() } else { 0 }), true);
        }
        if !is_whole {
            return;
        }
        let (place, crosses_threads) = (self.holders.len(), region.crosses_threads());
        self.holders.push(Holder {
            end: span.end,
            filled_until: span.start,
            node: node as u32,
            is_selected,
            crosses_threads,
        });
        self.threads.entry(region.thread()).or_default().begun_here.0.push(place);
        if crosses_threads {
            let holders = &mut self.threads.entry(region.end_thread()).or_default().only_ended_here;
            holders.lasting_until(span.end, &self.holders);
            holders.0.push(place);
        }
    }

    fn node(&mut self, parent: Option<usize>, region: Region<'a>) -> usize {
        *self.by_path.entry((parent, name_key(region.event))).or_insert_with(|| {
            let (depth, totals) = (parent.map_or(0, |it| self.nodes[it].depth + 1), RegionTotals::new(region));
            self.nodes.push(Node { depth, totals, own: 0, children: Vec::new(), is_shown: false, parent });
            self.nodes.len() - 1
        })
    }

    /// Each node before its children, and the longest of those first.
    fn in_order(mut self) -> Vec<Node<'a>> {
        let mut pending = Vec::new();
        // A node is made after its parent, so this meets its children first.
        for place in (0..self.nodes.len()).rev() {
            let node = &mut self.nodes[place];
            node.totals.sort();
            match (node.is_shown || !node.children.is_empty(), node.parent) {
                (false, _) => {}
                (true, Some(parent)) => self.nodes[parent].children.push(place),
                (true, None) => pending.push(place),
            }
        }
        let key = |node: &Node<'a>| {
            (node.totals.total(), Reverse((node.totals.example.provider(), node.totals.example.name())))
        };
        let keys: Vec<_> = self.nodes.iter().map(key).collect();
        let (mut nodes, mut ordered): (Vec<_>, _) = (self.nodes.into_iter().map(Some).collect(), Vec::new());
        pending.sort_by_key(|&place| keys[place]);
        while let Some(mut node) = pending.pop().and_then(|place| nodes[place].take()) {
            node.children.sort_by_key(|&place| keys[place]);
            pending.append(&mut node.children);
            ordered.push(node);
        }
        ordered
    }
}

/// Regions outside the scope are not counted, but still hold others and fill their holders.
pub fn find<'a>(
    model: &'a Model,
    scope: &Scope,
    glob: Option<&str>,
    divider: Option<&Divider>,
) -> Result<Noted<Vec<Node<'a>>>> {
    let (events, mut filter) = (model.events.of(Source::Regions)?, NameFilter::new(glob));
    let mut is_selected = vec![false; events.len()];
    for event in regions::matching(model, scope, Source::Regions, glob)? {
        is_selected[event.row] = true;
    }
    let mut rows: Vec<usize> = events.iter().filter(|&event| filter.keeps(event)).map(|event| event.row).collect();
    rows.par_sort_by_key(|&row| (events.get(row).span().start, Reverse(events.get(row).span().end)));
    let mut tree = Tree::default();
    for row in rows {
        tree.add(Region { event: events.get(row) }, is_selected[row], divider);
    }
    let doubt = tree.is_in_doubt.then_some(Note::NestedByTime);
    let nodes = tree.in_order();
    let notes = regions::notes(nodes.iter().map(|node| &node.totals)).into_iter().chain(doubt).collect();
    Ok(Noted { value: nodes, notes })
}
