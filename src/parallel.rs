//! Sharing work among threads so that all finish together. Left alone, rayon may give one thread a quarter of the
//! items in one piece, and the others then idle while it gets through a busy part of the trace.

use rayon::iter::MaxLen;
use rayon::prelude::*;

const JOBS_FOR_EACH_THREAD: usize = 64;

/// For many items of very different sizes, such as threads.
pub fn in_small_jobs<I: IndexedParallelIterator>(items: I) -> MaxLen<I> {
    let most = items.len().div_ceil(JOBS_FOR_EACH_THREAD * rayon::current_num_threads());
    items.with_max_len(most)
}

/// Each thread takes the next item when it is free, and keeps one `Space` for all. The results are in order.
pub fn in_turn<T: Sync, Space: Default, R: Send, E: Send>(
    items: &[T],
    work: impl Fn(&mut Space, &T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let numbered = |space: &mut Space, (number, item)| Ok((number, work(space, item)?));
    let mut results: Vec<(usize, R)> =
        items.iter().enumerate().par_bridge().map_init(Space::default, numbered).collect::<Result<_, E>>()?;
    results.sort_unstable_by_key(|(number, _)| *number);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Frees each part as it goes, and leaves no spare room.
pub fn joined<T>(parts: Vec<Vec<T>>) -> Vec<T> {
    let mut all = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|part| all.extend(part));
    all
}

/// For two steps that must each go in order: one thread makes the next items while another visits the last.
pub fn for_each_made_ahead<T: Send>(items: impl Iterator<Item = T> + Send, mut visit: impl FnMut(T) + Send) {
    const ITEMS_IN_A_TURN: usize = 1 << 14;
    let (mut items, mut made, mut next) = (items.fuse(), Vec::new(), Vec::new());
    loop {
        rayon::join(|| next.extend(items.by_ref().take(ITEMS_IN_A_TURN)), || made.drain(..).for_each(&mut visit));
        if next.is_empty() {
            return;
        }
        std::mem::swap(&mut made, &mut next);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn items_made_ahead_are_all_visited_in_order() {
        for count in [0, 1, 1 << 14, 40_000] {
            let mut visited = Vec::new();
            super::for_each_made_ahead(0..count, |item| visited.push(item));
            assert_eq!(visited, Vec::from_iter(0..count));
        }
    }
}
