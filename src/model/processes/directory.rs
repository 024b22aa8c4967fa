//! Who held one of Windows' ids at a given time.

use rustc_hash::FxHashMap;

/// An id belongs to its last holder until the next takes it: threads run on after their End event.
pub struct Directory<Id>(FxHashMap<u32, Holders<Id>>);

#[derive(Clone, Copy)]
struct Holder<Id> {
    from: i64,
    id: Id,
}

struct Holders<Id> {
    /// In time order.
    all: Vec<Holder<Id>>,
    /// The last of those again. Most ids have just one, and millions of events ask for it.
    latest: Holder<Id>,
}

impl<Id> Default for Directory<Id> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<Id: Copy> Directory<Id> {
    pub fn insert(&mut self, windows_id: u32, from: i64, id: Id) {
        let holder = Holder { from, id };
        let Holders { all, latest } = self.0.entry(windows_id).or_insert(Holders { all: Vec::new(), latest: holder });
        all.insert(all.partition_point(|holder| holder.from <= from), holder);
        if from >= latest.from {
            *latest = holder;
        }
    }

    #[inline(always)]
    pub fn at(&self, windows_id: u32, time: i64) -> Option<Id> {
        let Holders { all, latest } = self.0.get(&windows_id)?;
        if latest.from <= time {
            return Some(latest.id);
        }
        Some(all.get(all.partition_point(|holder| holder.from <= time).checked_sub(1)?)?.id)
    }

    /// When the next holder after `time` took the id.
    pub fn first_after(&self, windows_id: u32, time: i64) -> Option<i64> {
        let holders = &self.0.get(&windows_id)?.all;
        Some(holders.get(holders.partition_point(|holder| holder.from <= time))?.from)
    }

    pub fn latest(&self, windows_id: u32) -> Option<Id> {
        self.at(windows_id, i64::MAX)
    }
}
