//! What tells one region from another of its name: an activity id, or the fields that both of its ends have.
//!
//! Programs fill those in as they please, so the trace itself must show which are worth anything.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::decode::{RegionEdge, in_time_order};

/// How many starts of one name show what its tags are worth.
const SAMPLE: usize = 4096;
const KINDS: usize = 4;

/// Each kind of tag, the most trusted first. 0 stands for none.
#[inline]
fn tags_of(edge: &RegionEdge) -> [u32; KINDS] {
    let (ids, texts) = (edge.identity.ids, edge.identity.texts);
    [edge.activity, ids ^ texts.rotate_left(1), ids, texts]
}

/// What one kind of tag says of the regions of one name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Distinctive,
    /// Many regions have the same one.
    Shared,
}

/// A kind of tag that is worth something.
#[derive(Clone, Copy)]
struct Usable {
    /// A place in what [`tags_of`] gives.
    kind: usize,
    worth: Worth,
}

/// What a stop has in common with its start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    name: u32,
    pid: u32,
    /// 0 for none.
    tag: u32,
    /// `None` where the region may end on any thread.
    tid: Option<u32>,
}

pub struct Tags {
    /// For each name, the best first.
    usable: Vec<Vec<Usable>>,
    /// The keys with a shared tag whose regions were seen to end on other threads.
    crossing: FxHashSet<Key>,
}

impl Tags {
    pub fn judge(names: usize, blocks: &[Vec<RegionEdge>]) -> Self {
        let mut trials: Vec<Trial> = std::iter::repeat_with(Trial::default).take(names).collect();
        for start in blocks.iter().flatten().filter(|edge| edge.is_start) {
            trials[start.name as usize].add_start(start);
        }
        for stop in blocks.iter().flatten().filter(|edge| !edge.is_start) {
            trials[stop.name as usize].add_stop(stop);
        }
        let usable = trials.iter().map(Trial::usable_kinds).collect();
        let tags = Self { usable, crossing: FxHashSet::default() };
        Self { crossing: tags.find_crossing(blocks), ..tags }
    }

    #[inline]
    pub fn key(&self, edge: &RegionEdge) -> Key {
        let tags = tags_of(edge);
        let best = self.usable[edge.name as usize].iter().find(|usable| tags[usable.kind] != 0);
        let tag = best.map_or(0, |usable| tags[usable.kind]);
        let anywhere = Key { name: edge.name, pid: edge.logger.pid, tag, tid: None };
        let may_cross = best.is_some_and(|it| it.worth == Worth::Distinctive || self.crossing.contains(&anywhere));
        if may_cross { anywhere } else { Key { tid: Some(edge.logger.tid), ..anywhere } }
    }

    /// Pairs shared tags thread by thread. An unpaired start before an unpaired stop shows a region that crossed.
    ///
    /// The ends of a trace leave some unpaired too, but with the stops first.
    fn find_crossing(&self, blocks: &[Vec<RegionEdge>]) -> FxHashSet<Key> {
        struct Open {
            depth: u32,
            since: i64,
        }
        let is_shared = |edge: &&RegionEdge| matches!(self.key(edge), Key { tag: 1.., tid: Some(_), .. });
        let shared = blocks.par_iter().map(|block| block.iter().filter(is_shared).collect()).collect();
        let (mut open, mut last_lone_stop) = (FxHashMap::<Key, Open>::default(), FxHashMap::default());
        for edge in in_time_order(shared, |edge: &&RegionEdge| edge.time) {
            let key = self.key(edge);
            if edge.is_start {
                open.entry(key).or_insert(Open { depth: 0, since: edge.time }).depth += 1;
            } else if let Some(outer) = open.remove(&key) {
                open.extend((outer.depth > 1).then_some((key, Open { depth: outer.depth - 1, ..outer })));
            } else {
                last_lone_stop.insert(Key { tid: None, ..key }, edge.time);
            }
        }
        let left_over = open.into_iter().map(|(key, open)| (Key { tid: None, ..key }, open.since));
        left_over.filter(|(key, since)| last_lone_stop.get(key) >= Some(since)).map(|(key, _)| key).collect()
    }
}

/// Whether the stops of one name repeat the tags of its first starts.
#[derive(Default)]
struct Trial {
    starts: usize,
    stops: usize,
    kinds: [Evidence; KINDS],
}

/// For one kind of tag. Only the events that have one count.
#[derive(Default)]
struct Evidence {
    distinct: FxHashSet<u32>,
    starts: usize,
    stops: usize,
    repeated: usize,
}

impl Trial {
    #[inline]
    fn add_start(&mut self, edge: &RegionEdge) {
        self.starts += 1;
        if self.starts <= SAMPLE {
            for (evidence, tag) in self.kinds.iter_mut().zip(tags_of(edge)).filter(|(_, tag)| *tag != 0) {
                evidence.distinct.insert(tag);
                evidence.starts += 1;
            }
        }
    }

    /// With thousands of regions open, the first to start may be the last to stop. So a tag that would be distinctive
    /// is looked for until it is found.
    #[inline]
    fn add_stop(&mut self, edge: &RegionEdge) {
        self.stops += 1;
        for (evidence, tag) in self.kinds.iter_mut().zip(tags_of(edge)).filter(|(_, tag)| *tag != 0) {
            if self.stops <= SAMPLE || !evidence.is_repeated() && evidence.is_distinctive() {
                evidence.stops += 1;
                evidence.repeated += usize::from(evidence.distinct.contains(&tag));
            }
        }
    }

    fn usable_kinds(&self) -> Vec<Usable> {
        let repeated = self.kinds.iter().enumerate().filter(|(_, evidence)| evidence.is_repeated());
        let worth = |evidence: &Evidence| if evidence.is_distinctive() { Worth::Distinctive } else { Worth::Shared };
        let mut usable: Vec<Usable> = repeated.map(|(kind, it)| Usable { kind, worth: worth(it) }).collect();
        usable.sort_by_key(|usable| usable.worth);
        usable
    }
}

impl Evidence {
    /// It is not for a field that gives a status.
    fn is_repeated(&self) -> bool {
        self.repeated > 0 && 4 * self.repeated >= self.stops.min(self.starts)
    }

    fn is_distinctive(&self) -> bool {
        self.distinct.len() > 1 && 10 * self.distinct.len() >= 9 * self.starts
    }
}
