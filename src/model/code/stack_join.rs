//! Finds the stack records of an event: its kernel half, its deferred user half, and cached stacks behind keys.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::decode::{
    Decoded, Interned, Key, KeyDefinitionRow, KeyReference, LooseStack, RawStack, SplitStack, StackHalves, StackPart,
};
use crate::diagnostics::Code;
use crate::parallel::in_small_jobs;

/// Stack records by the times of their events.
#[derive(Default)]
struct ByTime {
    records: Vec<LooseStack>,
    /// For each even step of time from the first record on, how many come before it. Millions of events ask, and this
    /// spares each a long search.
    counts_before: Vec<u32>,
    /// A step is two to this power.
    step_bits: u32,
}

impl ByTime {
    fn new(mut records: Vec<LooseStack>) -> Self {
        records.par_sort_by_key(|loose| loose.event_time);
        let Some((first, last)) = records.first().zip(records.last()) else { return Self::default() };
        let usual_gap = last.event_time.abs_diff(first.event_time) / records.len() as u64;
        let step_bits = usual_gap.checked_ilog2().map_or(0, |bits| bits + 1).min(u64::BITS - 1);
        let mut counts_before = Vec::new();
        for (count, loose) in (0..).zip(&records) {
            let step = loose.event_time.abs_diff(first.event_time) >> step_bits;
            counts_before.resize(step as usize + 1, count);
        }
        Self { records, counts_before, step_bits }
    }

    /// Those before `time`, and the others.
    #[inline]
    fn split_at(&self, time: i64) -> (&[LooseStack], &[LooseStack]) {
        let Some(first) = self.records.first().filter(|first| first.event_time < time) else {
            return (&[], &self.records);
        };
        let step = (time.abs_diff(first.event_time) >> self.step_bits) as usize;
        let before = |step| self.counts_before.get(step).map_or(self.records.len(), |&count: &u32| count as usize);
        let near = before(step)..before(step.saturating_add(1));
        self.records.split_at(near.start + self.records[near].partition_point(|loose| loose.event_time < time))
    }
}

struct ThreadRecords {
    inner: ByTime,
    user: ByTime,
}

pub struct StackJoin {
    by_tid: FxHashMap<u32, ThreadRecords>,
    pub raw: Interned<RawStack>,
}

impl StackJoin {
    pub fn new(decoded: &mut Decoded) -> Self {
        let mut blocks = std::mem::take(&mut decoded.rows.loose_stacks);
        let definitions = Definitions::take(decoded);
        blocks.extend(resolve_keys(decoded, &definitions));
        blocks.push(join_split_stacks(decoded, &definitions));
        let raw = std::mem::take(&mut decoded.stacks);
        let list_of = |loose: &LooseStack| (loose.tid, raw[loose.stack].part == StackPart::User);
        blocks.par_iter_mut().for_each(|block| block.sort_by_cached_key(list_of));
        let parts_of = |block| <[_]>::chunk_by(block, |a, b| list_of(a) == list_of(b));
        let parts: Vec<&[LooseStack]> = blocks.par_iter().flat_map_iter(|block| parts_of(block)).collect();
        let mut parts_by_tid: FxHashMap<u32, [Vec<&[LooseStack]>; 2]> = FxHashMap::default();
        for (part, (tid, is_user)) in parts.into_iter().filter_map(|part| Some((part, list_of(part.first()?)))) {
            parts_by_tid.entry(tid).or_default()[usize::from(is_user)].push(part);
        }
        let of_thread = |(tid, parts): (u32, [Vec<&[LooseStack]>; 2])| {
            let [inner, user] = parts.map(|parts| ByTime::new(parts.concat()));
            (tid, ThreadRecords { inner, user })
        };
        let by_tid = in_small_jobs(Vec::from_iter(parts_by_tid).into_par_iter()).map(of_thread).collect();
        Self { by_tid, raw }
    }

    /// Adds to the halves that were found right behind the event.
    #[inline(always)]
    pub fn complete(&self, mut halves: StackHalves, tid: u32, time: i64, cpu: u16) -> StackHalves {
        let Some(records) = self.by_tid.get(&tid) else { return halves };
        if halves.inner.is_none() {
            let (_, later) = records.inner.split_at(time);
            let mut same_time = later.iter().take_while(|loose| loose.event_time == time);
            // Every CPU's idle thread has id 0.
            halves.inner = same_time.find(|loose| tid != 0 || loose.cpu == cpu).map(|loose| loose.stack);
        }
        if halves.user.is_none() && halves.inner.is_none_or(|inner| self.raw[inner].part == StackPart::Kernel) {
            // A user half serves every kernel half from its own event until it was written.
            let (so_far, _) = records.user.split_at(time.saturating_add(1));
            let serves = |loose: &&LooseStack| loose.event_time == time || halves.inner.is_some() && time <= loose.time;
            halves.user = so_far.last().filter(serves).map(|loose| loose.stack);
        }
        halves
    }
}

/// Of each key of a cached stack, in time order.
struct Definitions(FxHashMap<u64, Vec<KeyDefinitionRow>>);

impl Definitions {
    fn take(decoded: &mut Decoded) -> Self {
        let mut by_key: FxHashMap<u64, Vec<_>> = FxHashMap::default();
        for row in std::mem::take(&mut decoded.rows.key_definitions) {
            by_key.entry(row.key).or_default().push(row);
        }
        Self(by_key)
    }

    /// A reference means the first definition of its key at or after it.
    #[inline]
    fn find(&self, key: u64, time: i64) -> Option<Key<RawStack>> {
        let rows = self.0.get(&key)?;
        Some(rows.get(rows.partition_point(|row| row.time < time))?.stack)
    }
}

/// Gives providers' events their cached stacks and their late user halves, as the records that the kernel's would have.
/// Windows logs such a half in an event of its own, once it can walk it.
fn join_split_stacks(decoded: &mut Decoded, definitions: &Definitions) -> Vec<LooseStack> {
    let (mut joined, mut first_halves) = (Vec::new(), FxHashMap::default());
    for SplitStack { time, tid, cpu, match_id, key, frames } in std::mem::take(&mut decoded.rows.split_stacks) {
        let cached = definitions.find(key, time).filter(|_| key != 0);
        if key != 0 {
            let code = if cached.is_some() { Code::StackKeyResolved } else { Code::StackKeyUnresolved };
            decoded.rows.diagnostics.count(code, 1);
        }
        let user_half = cached.or(frames).filter(|&stack| decoded.stacks[stack].part == StackPart::User);
        match user_half.and_then(|stack| Some((first_halves.remove(&(tid, match_id))?, stack))) {
            Some((event_time, stack)) => joined.push(LooseStack { event_time, time, tid, cpu, stack }),
            None => {
                first_halves.extend((match_id != 0).then_some(((tid, match_id), time)));
                joined.extend(cached.map(|stack| LooseStack { event_time: time, time, tid, cpu, stack }));
            }
        }
    }
    joined
}

fn resolve_keys(decoded: &mut Decoded, definitions: &Definitions) -> Vec<Vec<LooseStack>> {
    let references = std::mem::take(&mut decoded.rows.key_references);
    let resolve = |&KeyReference { event_time, time, key, tid, cpu, is_user }: &KeyReference| {
        let stack = definitions.find(key, time)?;
        let is_of_its_kind = is_user != (decoded.stacks[stack].part == StackPart::Kernel);
        is_of_its_kind.then_some(LooseStack { event_time, time, tid, cpu, stack })
    };
    let resolved: Vec<Vec<_>> = references.par_iter().map(|block| block.iter().filter_map(resolve).collect()).collect();
    let all: usize = references.iter().map(Vec::len).sum();
    let found: usize = resolved.iter().map(Vec::len).sum();
    decoded.rows.diagnostics.count(Code::StackKeyResolved, found as u64);
    decoded.rows.diagnostics.count(Code::StackKeyUnresolved, (all - found) as u64);
    resolved
}
