//! Stores each distinct value once, from many threads at a time.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128_with_seed;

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

struct Shard<T> {
    /// By a 128-bit hash alone: comparing the values too would cost a cache miss for each event.
    keys: FxHashMap<(u64, u64), Key<T>>,
    values: Vec<T>,
}

pub struct Interner<T>([Mutex<Shard<T>>; SHARDS]);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Mutex::new(Shard { keys: FxHashMap::default(), values: Vec::new() })))
    }
}

impl<T> Interner<T> {
    /// `bytes` and `seed` together must decide what `make` gives.
    pub fn intern(&self, bytes: &[u8], seed: u64, make: impl FnOnce() -> T) -> Key<T> {
        let hash = xxh3_128_with_seed(bytes, seed);
        let shard_index = hash as usize % SHARDS;
        let mut shard = self.0[shard_index].lock().unwrap_or_else(PoisonError::into_inner);
        let Shard { keys, values } = &mut *shard;
        *keys.entry((hash as u64, (hash >> 64) as u64)).or_insert_with(|| {
            let number = values.len() * SHARDS + shard_index;
            values.push(make());
            Key(NonZeroU32::MIN.saturating_add(number as u32), PhantomData)
        })
    }

    pub fn finish(self) -> Interned<T> {
        Interned(self.0.map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner).values))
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
}

impl<T> std::ops::Index<Key<T>> for Interned<T> {
    type Output = T;

    fn index(&self, key: Key<T>) -> &T {
        self.at_slot(key.slot())
    }
}
