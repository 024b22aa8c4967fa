//! One thread's stacks as a tree, which is how the Firefox Profiler's format holds them.

use rustc_hash::FxHashMap;

use crate::analysis::{FrameReader, FunctionId, Names};
use crate::model::{Model, StackId, ThreadId};
use crate::profile::Moment;
use crate::profile::paths::Paths;

pub struct Calls {
    /// Each node's depth from 0, and its function. A node's caller is the nearest before it with one less.
    pub nodes: Vec<(u32, FunctionId)>,
    /// For each moment, the place of its innermost node.
    pub innermost: Vec<u32>,
}

impl Calls {
    pub fn of(model: &Model, names: &Names, thread: ThreadId, moments: &[Moment]) -> Self {
        let (mut ids, mut stacks) = (FxHashMap::<Option<StackId>, u32>::default(), Vec::new());
        let id = |moment: &Moment| {
            *ids.entry(moment.stack).or_insert_with(|| {
                stacks.push(moment.stack);
                stacks.len() as u32 - 1
            })
        };
        let mut innermost: Vec<u32> = moments.iter().map(id).collect();
        let paths = Paths::read(stacks.len(), names.functions.len(), || {
            let (mut reader, mut functions, stacks) = (FrameReader::reshaping(model, names), Vec::new(), &stacks);
            move |id: usize, labels: &mut Vec<usize>| {
                reader.read_rooted(stacks[id], thread, &mut functions);
                labels.extend(functions.iter().rev().map(|function| function.index()));
            }
        });
        let (mut nodes, mut places) = (Vec::new(), vec![0; stacks.len()]);
        for (id, added) in paths.added_nodes() {
            nodes.extend(added.map(|(depth, label)| (depth as u32, FunctionId::new(label))));
            // A path that adds nothing is the same as the one before it.
            places[id] = nodes.len() as u32 - 1;
        }
        innermost.iter_mut().for_each(|id| *id = places[*id as usize]);
        Self { nodes, innermost }
    }
}
