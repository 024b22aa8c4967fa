//! Stores each distinct value once, from many threads at a time.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

const SHARDS: usize = 256;

/// Equal keys mean equal values. A key's number depends on thread timing, so it must never order a result.
#[derive(Debug)]
pub struct Key<T>(NonZeroU32, PhantomData<fn() -> T>);

impl<T> Key<T> {
    /// A small number, for keeping something about each value in an array.
    #[inline]
    pub fn slot(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T> Clone for Key<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Key<T> {}

impl<T> PartialEq for Key<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Key<T> {}

impl<T> std::hash::Hash for Key<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// `seed` is part of the value. It is mixed in afterwards, because as XXH3's own seed it could cancel out a difference
/// between two short inputs.
#[inline]
pub fn fingerprint(bytes: &[u8], seed: u64) -> u128 {
    xxh3_128(bytes) ^ u128::from(seed).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
}

struct Shard<T> {
    /// By a 128-bit hash alone: comparing the values too would cost a cache miss for each event.
    keys: FxHashMap<(u64, u64), Key<T>>,
    values: Vec<T>,
}

pub struct Interner<T> {
    shards: [Mutex<Shard<T>>; SHARDS],
    /// Answers most lookups with no lock, whose cache line would travel between cores. Each of an entry's words holds
    /// the key and half of a tag, so an entry that two threads wrote at once matches nothing.
    recent: Box<[[AtomicU64; 2]]>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self::for_about(0)
    }
}

impl<T> Interner<T> {
    /// `values` is a guess at how many distinct ones there will be.
    pub fn for_about(values: usize) -> Self {
        let entries = values.clamp(1 << 12, 1 << 19).next_power_of_two();
        Self {
            shards: std::array::from_fn(|_| Mutex::new(Shard { keys: FxHashMap::default(), values: Vec::new() })),
            recent: std::iter::repeat_with(Default::default).take(entries).collect(),
        }
    }

    /// `bytes` and `seed` together must decide what `make` gives.
    #[inline]
    pub fn intern(&self, bytes: &[u8], seed: u64, make: impl FnOnce() -> T) -> Key<T> {
        self.intern_hashed(fingerprint(bytes, seed), make)
    }

    /// A tight loop of these overlaps their cache misses, which a loop that also hashes cannot.
    #[inline]
    pub fn intern_hashed(&self, hash: u128, make: impl FnOnce() -> T) -> Key<T> {
        let (low, tag) = (hash as u64, (hash >> 64) as u64);
        let entry = &self.recent[(low >> 8) as usize & (self.recent.len() - 1)];
        let words = |number: u32| [tag << 32, tag >> 32 << 32].map(|half| half | u64::from(number));
        let found = entry.each_ref().map(|word| word.load(Relaxed));
        if let Some(number) = NonZeroU32::new(found[0] as u32).filter(|number| words(number.get()) == found) {
            return Key(number, PhantomData);
        }
        let key = self.intern_in_shard(low, tag, make);
        for (word, value) in entry.iter().zip(words(key.0.get())) {
            word.store(value, Relaxed);
        }
        key
    }

    #[inline(never)]
    fn intern_in_shard(&self, low: u64, high: u64, make: impl FnOnce() -> T) -> Key<T> {
        let shard_index = low as usize % SHARDS;
        let mut shard = self.shards[shard_index].lock().unwrap_or_else(PoisonError::into_inner);
        let Shard { keys, values } = &mut *shard;
        *keys.entry((low, high)).or_insert_with(|| {
            let number = values.len() * SHARDS + shard_index;
            values.push(make());
            Key(NonZeroU32::MIN.saturating_add(number as u32), PhantomData)
        })
    }

    pub fn finish(self) -> Interned<T> {
        Interned(self.shards.map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner).values))
    }
}

pub struct Interned<T>([Vec<T>; SHARDS]);

impl<T> Default for Interned<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Vec::new()))
    }
}

impl<T> Interned<T> {
    #[inline]
    pub fn at_slot(&self, slot: usize) -> &T {
        &self.0[slot % SHARDS][slot / SHARDS]
    }

    /// Every key's [`Key::slot`] is below this.
    pub fn slots(&self) -> usize {
        self.0.iter().map(Vec::len).max().unwrap_or(0) * SHARDS
    }

    /// Each value at its slot, and a default where there is none.
    pub fn into_slots(self) -> Vec<T>
    where
        T: Default,
    {
        let (slots, mut shards) = (self.slots(), self.0.map(Vec::into_iter));
        (0..slots).map(|slot| shards[slot % SHARDS].next().unwrap_or_default()).collect()
    }
}

impl<T> std::ops::Index<Key<T>> for Interned<T> {
    type Output = T;

    fn index(&self, key: Key<T>) -> &T {
        self.at_slot(key.slot())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_numbers_with_small_seeds_stay_apart() {
        let interner = Interner::default();
        for (number, seed) in (0..200_u128).flat_map(|number| (0..200).map(move |seed| (number, seed))) {
            for bytes in [&(number << 64).to_le_bytes()[..], &(number as u32).to_le_bytes()] {
                let mut is_new = false;
                interner.intern(bytes, seed, || is_new = true);
                assert!(is_new, "{bytes:?} with {seed}");
            }
        }
    }
}
