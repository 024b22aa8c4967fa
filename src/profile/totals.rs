//! Self and total amounts for whatever a stack's frames are grouped by.

use std::collections::BTreeMap;
use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{StackWeight, Weight};
use crate::analysis::{Frame, FrameReader, FunctionId, Names};
use crate::model::{Location, Model, ToolId};

/// Weighed stacks with their names.
#[derive(Clone, Copy)]
pub struct Profile<'a> {
    pub model: &'a Model,
    pub names: &'a Names,
    pub weights: &'a [StackWeight],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// Of the stacks whose innermost key this is.
    pub own: Weight,
    /// Of the stacks that have this key, each once.
    pub total: i64,
    /// The serial number of the last stack that was added to `total`.
    counted: usize,
}

/// One worker's totals.
struct Sums<K> {
    totals: FxHashMap<(ToolId, K), Totals>,
    keys: Vec<K>,
    serial: usize,
}

impl<K> Default for Sums<K> {
    fn default() -> Self {
        Self { totals: FxHashMap::default(), keys: Vec::new(), serial: 0 }
    }
}

impl<'a> Profile<'a> {
    pub fn reader(self) -> FrameReader<'a> {
        FrameReader::reshaping(self.model, self.names)
    }

    /// Calls `add` for each weight, in parallel, and gives each worker's sums. Which weights a worker takes varies.
    pub fn fold<Sums: Default + Send>(
        self,
        add: impl Fn(&mut Sums, &StackWeight, &mut FrameReader) + Sync,
    ) -> Vec<Sums> {
        const WEIGHTS_IN_A_TURN: usize = 512;
        let sum = |mut sums: Sums, weights: &[StackWeight]| {
            let mut reader = self.reader();
            for weight in weights {
                add(&mut sums, weight, &mut reader);
            }
            sums
        };
        self.weights.chunks(WEIGHTS_IN_A_TURN).par_bridge().fold(Sums::default, sum).collect()
    }

    /// The locations of the stacks that are no return addresses.
    pub fn interrupted_locations(self) -> FxHashSet<Location> {
        let parts = self.fold(|found: &mut FxHashSet<Location>, weight, reader| {
            let locations = reader.read(weight.stack).iter().map(|frame| frame.location);
            found.extend(locations.filter(|location| weight.stack.is_some() && !location.is_return()));
        });
        parts.into_iter().flatten().collect()
    }

    pub fn by_function(self) -> Vec<(ToolId, FunctionId, Totals)> {
        self.by(|frames, keys| keys.extend(frames.iter().map(|frame| frame.function)))
    }

    /// `keys` lists a stack's keys from the innermost out.
    pub fn by<K: Copy + Ord + Hash + Send>(
        self,
        keys: impl Fn(&[Frame], &mut Vec<K>) + Sync,
    ) -> Vec<(ToolId, K, Totals)> {
        let parts = self.fold(|sums: &mut Sums<K>, &StackWeight { thread, stack, weight }, reader| {
            let tool = self.model.process_of(thread).tool;
            sums.keys.clear();
            sums.serial += 1;
            keys(reader.read(stack), &mut sums.keys);
            for (depth, &key) in sums.keys.iter().enumerate() {
                let totals = sums.totals.entry((tool, key)).or_default();
                if depth == 0 {
                    totals.own += weight;
                }
                let is_recursion = std::mem::replace(&mut totals.counted, sums.serial) == sums.serial;
                totals.total += if is_recursion { 0 } else { weight.amount };
            }
        });
        let mut merged: BTreeMap<(ToolId, K), Totals> = BTreeMap::new();
        for (key, part) in parts.into_iter().flat_map(|part| part.totals) {
            let totals = merged.entry(key).or_default();
            totals.own += part.own;
            totals.total += part.total;
        }
        merged.into_iter().map(|((tool, key), totals)| (tool, key, totals)).collect()
    }
}
