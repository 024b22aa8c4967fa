//! How long each module or method held its addresses.

use std::collections::BTreeMap;

use crate::events::Phase;
use crate::model::Mapping;

/// Pairs loads with unloads, given in time order.
pub struct Lives<T> {
    pub all: Vec<Mapping<T>>,
    /// The latest mapping at each base.
    by_base: BTreeMap<u64, usize>,
    /// The mapping that the latest event was about.
    pub last: usize,
}

impl<T> Default for Lives<T> {
    fn default() -> Self {
        Self { all: Vec::new(), by_base: BTreeMap::new(), last: 0 }
    }
}

impl<T: Copy> Lives<T> {
    pub fn add(&mut self, mut mapping: Mapping<T>, phase: Phase, time: i64, is_same: impl Fn(&T) -> bool) {
        let known = self.by_base.get(&mapping.base).copied().filter(|&index| {
            let known = &self.all[index];
            known.life.end == i64::MAX && known.size == mapping.size && is_same(&known.what)
        });
        self.last = known.unwrap_or_else(|| {
            // If its load was not seen, it has been there since the previous holder of its addresses left.
            mapping.life.start = if phase == Phase::Start { time } else { i64::MIN };
            for (_, &index) in self.by_base.range(..mapping.base.saturating_add(mapping.size.into())).rev() {
                let other = &mut self.all[index];
                if other.base.saturating_add(other.size.into()) <= mapping.base {
                    break;
                }
                other.life.end = other.life.end.min(time);
                mapping.life.start = mapping.life.start.max(other.life.end);
            }
            self.by_base.insert(mapping.base, self.all.len());
            self.all.push(mapping);
            self.all.len() - 1
        });
        if phase == Phase::End {
            self.all[self.last].life.end = time + 1;
        }
    }
}
