//! Turning polars' panics on bad input into errors.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Not one for each thread, since polars panics on its own threads.
static CATCHING: AtomicUsize = AtomicUsize::new(0);

/// `None` if `work` panics.
pub fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    CATCHING.fetch_add(1, SeqCst);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.fetch_sub(1, SeqCst);
    result.ok()
}

/// For the command line alone: a library leaves the panic hook to its program.
pub fn hide_those_caught() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if CATCHING.load(SeqCst) == 0 {
            print(info);
        }
    }));
}
