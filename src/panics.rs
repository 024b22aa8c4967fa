//! Turning other crates' panics on bad input into errors.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static CATCHING_ANYWHERE: AtomicUsize = AtomicUsize::new(0);
thread_local!(static CATCHING_HERE: Cell<bool> = const { Cell::new(false) });

/// `None` if `work` panics. It may hand work to other threads, as polars does.
pub fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    CATCHING_ANYWHERE.fetch_add(1, SeqCst);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING_ANYWHERE.fetch_sub(1, SeqCst);
    result.ok()
}

/// Like [`catch`], for work that stays on its thread. A panic elsewhere in the meantime is still shown.
pub fn catch_on_this_thread<T>(work: impl FnOnce() -> T) -> Option<T> {
    let was_catching = CATCHING_HERE.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING_HERE.set(was_catching);
    result.ok()
}

/// For the command line alone: a library leaves the panic hook to its program. `first` is called at each panic.
pub fn hide_those_caught(first: fn()) {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        first();
        if CATCHING_ANYWHERE.load(SeqCst) == 0 && !CATCHING_HERE.get() {
            print(info);
        }
    }));
}
