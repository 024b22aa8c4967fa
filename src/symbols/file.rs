//! Opening files that may be corrupt.

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use memmap2::Mmap;

/// Why a file is of no use, worded to follow its path and a colon.
pub type Refusal = String;

pub fn corrupt(cause: impl Display) -> Refusal {
    format!("corrupt ({cause})")
}

/// Symbol files run to gigabytes and we read a small part, so they are mapped.
#[allow(unsafe_code)]
pub fn map(path: &Path) -> Result<Mmap, Refusal> {
    // SAFETY: the bytes are only read. Our own cache replaces files by renaming, which leaves a mapping intact;
    // another program that truncates a symbol file in the middle of a run is the accepted risk.
    File::open(path).and_then(|file| unsafe { Mmap::map(&file) }).map_err(|error| format!("cannot be read ({error})"))
}

thread_local!(static CONTAINING: Cell<bool> = const { Cell::new(false) });

/// Runs another crate's parser. Some panic on corrupt input, which must cost one module its names and print nothing.
pub fn contain_panics<T>(parse: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CONTAINING.get() {
                report(info);
            }
        }));
    });
    let outer = CONTAINING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    CONTAINING.set(outer);
    result.unwrap_or_else(|_| Err(corrupt("its tables contradict each other")))
}

pub fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The bytes before the first zero.
pub fn c_string(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
