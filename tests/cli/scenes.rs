//! The beginnings that scripted traces share.

use crate::support::{Rows, TraceFile};
use crate::synthetic::{Image, MS, Options, Process, Trace};

pub const PID: u32 = 100;
pub const MAIN: u32 = 104;
pub const HELPER: u32 = 108;

// One address in each module of `app`. With no symbols, the module's name stands for the function.
pub const EXE: u64 = 0x1_4000_1000;
pub const A: u64 = 0x1000_1000;
pub const B: u64 = 0x2000_1000;
pub const C: u64 = 0x3000_1000;
pub const NTDLL: u64 = 0x7FFB_9000_1000;
pub const KERNEL: u64 = 0xFFFF_F800_0000_1000;
pub const DRIVER: u64 = 0xFFFF_F800_1000_1000;

/// An image with no file behind it that holds `address`.
pub fn image(path: &str, address: u64) -> Image {
    Image::new(path, address - 0x1000, 0x1_0000)
}

/// app.exe, older than the trace, with two threads and three libraries of its own.
pub fn app() -> Trace {
    app_with(Options::default())
}

pub fn app_with(options: Options) -> Trace {
    let mut trace = Trace::with(options);
    trace.at(0).existing_image(0, &image(r"C:\Windows\System32\ntoskrnl.exe", KERNEL));
    trace.at(0).existing_image(0, &image(r"C:\Windows\System32\drivers\net.sys", DRIVER));
    let images = [
        &image(r"C:\app\app.exe", EXE),
        &image(r"C:\app\a.dll", A),
        &image(r"C:\app\b.dll", B),
        &image(r"C:\app\c.dll", C),
        &image(r"C:\Windows\System32\ntdll.dll", NTDLL),
    ];
    trace.existing(Process::new(PID, "app.exe"), &[MAIN, HELPER], &images);
    trace
}

/// A sample with this stack in each of `milliseconds`.
pub fn sample(trace: &mut Trace, tid: u32, milliseconds: std::ops::Range<u64>, frames: &[u64]) {
    for millisecond in milliseconds {
        trace.at(millisecond * MS + MS / 2).sample_with_stack(tid, frames);
    }
}

pub fn finish(trace: Trace, end_ms: u64) -> TraceFile {
    TraceFile::new(trace.finish(end_ms * MS))
}

/// Checks that the rows are exactly these, in any order: each one's `key`, and its number in `column`.
#[track_caller]
pub fn assert_rows(rows: &Rows, key: &str, column: &str, expected: &[(&str, f64)]) {
    assert_eq!(rows.len(), expected.len(), "expected {expected:?} in {rows:#?}");
    for &(name, value) in expected {
        rows.one(key, name).assert(&[(column, value)]);
    }
}

/// How often `diagnostics` counts `code`.
#[track_caller]
pub fn diagnosed(file: &TraceFile, code: &str) -> f64 {
    file.rows(&["diagnostics"]).with("code", code).sum("count")
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.to_lowercase().contains(&word.to_lowercase()), "no {word:?} in:\n{text}");
    }
}
