//! Self and total time for whatever a stack's frames are grouped by.

use std::collections::BTreeMap;
use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Frame, FrameReader, FunctionId, StackWeight, TimeKind, View, Weight};
use crate::model::ToolId;

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// Of the stacks whose innermost key this is.
    pub own: Weight,
    /// Of the stacks that have this key, each once.
    pub total: i64,
    /// The last stack that was added to `total`.
    counted: usize,
}

impl View<'_> {
    /// Calls `add` for each of `weights`, in parallel, and gives each worker's sums.
    pub fn fold_stacks<Sums: Default + Send>(
        &self,
        weights: &[StackWeight],
        add: impl Fn(&mut Sums, &StackWeight, &mut FrameReader) + Sync,
    ) -> Vec<Sums> {
        let names = self.names();
        let chunks = weights.par_chunks(weights.len().div_ceil(4 * rayon::current_num_threads()).max(1024));
        let sum = |chunk: &[StackWeight]| {
            let (mut sums, mut reader) = (Sums::default(), FrameReader::new(self.model, names));
            chunk.iter().for_each(|weight| add(&mut sums, weight, &mut reader));
            sums
        };
        chunks.map(sum).collect()
    }

    pub fn function_profile(&self) -> Vec<(ToolId, FunctionId, Totals)> {
        self.profile(|frames, keys| keys.extend(frames.iter().map(|frame| frame.function)))
    }

    /// `keys` lists a stack's keys from the innermost out.
    pub fn profile<K: Copy + Ord + Hash + Send>(
        &self,
        keys: impl Fn(&[Frame], &mut Vec<K>) + Sync,
    ) -> Vec<(ToolId, K, Totals)> {
        if self.params.time == TimeKind::Cpu && rayon::current_num_threads() > 1 {
            // Summing samples takes one thread, and needs no names. Rayon's workers must never wait for either.
            std::thread::scope(|threads| {
                threads.spawn(|| self.process_weights());
                self.names();
            });
        }
        type Sums<K> = (FxHashMap<(ToolId, K), Totals>, Vec<K>, usize);
        let sums = self.fold_stacks(
            self.process_weights(),
            |(sums, list, serial): &mut Sums<K>, &StackWeight { thread, stack, weight }, reader| {
                let tool = self.model.process_of(thread).tool;
                list.clear();
                *serial += 1;
                keys(reader.read(stack), list);
                for (depth, &key) in list.iter().enumerate() {
                    let totals = sums.entry((tool, key)).or_default();
                    if depth == 0 {
                        totals.own += weight;
                    }
                    totals.total +=
                        if std::mem::replace(&mut totals.counted, *serial) == *serial { 0 } else { weight.time };
                }
            },
        );
        let mut merged: BTreeMap<(ToolId, K), Totals> = BTreeMap::new();
        for (key, part) in sums.into_iter().flat_map(|(sums, ..)| sums) {
            let totals = merged.entry(key).or_default();
            totals.own += part.own;
            totals.total += part.total;
        }
        merged.into_iter().map(|((tool, key), totals)| (tool, key, totals)).collect()
    }
}
