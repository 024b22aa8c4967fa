//! Hands freed memory back to the system during a run.
//!
//! Each stage frees small blocks while it fills large lists, which cannot reuse them. Left alone, the allocator keeps
//! both. Handing each block back as it is freed would take half as long again.

use std::time::{Duration, Instant};

use mimalloc::sys::{mi_option_arena_purge_min_size, mi_option_page_max_reclaim};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// After this, pauses grow with the run: later work mostly reuses what it frees, and should not have to fetch it again.
const LOADING: Duration = Duration::from_millis(700);
const PAUSES_IN_A_RUN: u32 = 8;
/// The allocator would wait for 2 MB in one piece, which freed pages that lie among others seldom make.
const LEAST_KIB_RETURNED: std::ffi::c_long = 64;

pub fn return_freed_memory() {
    // Otherwise a thread that frees a block takes over its page, which only that thread can then hand back.
    mimalloc::option_set(mi_option_page_max_reclaim, 0);
    mimalloc::option_set(mi_option_arena_purge_min_size, LEAST_KIB_RETURNED);
    let start = Instant::now();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(
                (start.elapsed().saturating_sub(LOADING) / PAUSES_IN_A_RUN).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            );
            mimalloc::collect(true);
        }
    });
}
