//! Joining kernel and user halves, and cached keys, to their samples.

use crate::scenes::{
    A, B, C, DRIVER, EXE, HELPER, KERNEL, MAIN, app, assert_mentions, assert_rows, diagnosed, finish, image, sample,
};
use crate::support::TraceFile;
use crate::synthetic::{Half, MS, Process, Trace, US};

const KEY: u64 = 0xFFFF_C000_1234_5600;

/// Checks every module's `total_ms`, which tells in how many stacks it is.
#[track_caller]
fn assert_totals(trace: Trace, expected: &[(&str, f64)]) -> TraceFile {
    let file = finish(trace, 100);
    assert_rows(&file.rows(&["hotspots", "--by", "module"]), "module", "total_ms", expected);
    file
}

fn kernel_half(trace: &mut Trace, time: u64, tid: u32) {
    trace.at(time).sample(tid, KERNEL).stack_record(time, tid, &[KERNEL, KERNEL + 0x100]);
}

#[test]
fn one_late_user_half_completes_the_whole_kernel_visit() {
    let mut trace = app();
    for time in [10, 11, 12] {
        kernel_half(&mut trace, time * MS, MAIN);
    }
    trace.at(40 * MS).cpu(2).stack_record(10 * MS, MAIN, &[A, EXE]);
    assert_totals(trace, &[("ntoskrnl.exe", 3.0), ("a.dll", 3.0), ("app.exe", 3.0)]);
}

#[test]
fn a_user_half_completes_nothing_older_later_or_of_another_thread() {
    let mut trace = app();
    kernel_half(&mut trace, 5 * MS, MAIN);
    kernel_half(&mut trace, 10 * MS, MAIN);
    kernel_half(&mut trace, 11 * MS, HELPER);
    trace.at(12 * MS).stack_record(10 * MS, MAIN, &[A, EXE]);
    kernel_half(&mut trace, 13 * MS, MAIN);
    assert_totals(trace, &[("ntoskrnl.exe", 4.0), ("a.dll", 1.0), ("app.exe", 1.0)]);
}

#[test]
fn a_user_half_begun_by_another_event_completes_a_sample() {
    let mut trace = app();
    trace.at(10 * MS).runs(MAIN).stack_record(10 * MS, MAIN, &[DRIVER, KERNEL]);
    kernel_half(&mut trace, 11 * MS, MAIN);
    trace.at(12 * MS).stack_record(10 * MS, MAIN, &[A, EXE]);
    assert_totals(trace, &[("ntoskrnl.exe", 1.0), ("a.dll", 1.0), ("app.exe", 1.0)]);
}

#[test]
fn a_user_half_may_pass_through_the_kernel() {
    let mut trace = app();
    kernel_half(&mut trace, 10 * MS, MAIN);
    trace.at(11 * MS).stack_record(10 * MS, MAIN, &[A, DRIVER, EXE]);
    assert_totals(trace, &[("ntoskrnl.exe", 1.0), ("a.dll", 1.0), ("net.sys", 1.0), ("app.exe", 1.0)]);
}

#[test]
fn samples_of_one_instant_keep_their_own_stacks() {
    let mut trace = app();
    trace.at(MS).cpu(0).sample_with_stack(MAIN, &[A, B]);
    trace.at(MS).cpu(1).sample_with_stack(HELPER, &[A, C]);
    // The idle threads share tid 0, so only the CPU tells them apart.
    trace.at(MS).cpu(2).sample(0, KERNEL).stack(0, &[KERNEL, KERNEL + 0x10]);
    trace.at(MS).cpu(3).sample_in_dpc(0, DRIVER).stack(0, &[DRIVER, KERNEL + 0x20]);
    let totals = [("a.dll", 2.0), ("b.dll", 1.0), ("c.dll", 1.0), ("net.sys", 1.0), ("ntoskrnl.exe", 1.0)];
    let file = assert_totals(trace, &totals);
    let helper = file.rows(&["hotspots", "--by", "module", "--thread", "108"]);
    assert_eq!(helper.texts("module"), ["a.dll", "c.dll"]);
}

#[test]
fn a_key_takes_the_first_definition_after_its_use_on_any_cpu() {
    let mut trace = app();
    let uses_key = |trace: &mut Trace, time: u64| {
        trace.at(time * MS).sample(MAIN, A).stack_key(Half::User, time * MS, MAIN, KEY);
    };
    trace.at(MS).stack_key_evicted(KEY, &[A, DRIVER, DRIVER, EXE]);
    uses_key(&mut trace, 10);
    trace.at(15 * MS).cpu(3).stack_key_evicted(KEY, &[A, B, B, EXE]);
    uses_key(&mut trace, 20);
    uses_key(&mut trace, 21);
    trace.at(90 * MS).cpu(1).stack_key_rundown(KEY, &[A, C, C, EXE]);
    let file = assert_totals(trace, &[("a.dll", 3.0), ("b.dll", 1.0), ("c.dll", 2.0), ("app.exe", 3.0)]);
    assert_eq!(diagnosed(&file, "stack_key_resolved"), 3.0);
}

#[test]
fn a_late_user_key_is_looked_up_at_its_own_time() {
    let mut trace = app();
    kernel_half(&mut trace, 10 * MS, MAIN);
    trace.at(12 * MS).stack_key_evicted(KEY, &[B, B, B, B]);
    trace.at(14 * MS).stack_key(Half::User, 10 * MS, MAIN, KEY);
    trace.at(16 * MS).stack_key_evicted(KEY, &[C, C, C, C]);
    assert_totals(trace, &[("ntoskrnl.exe", 1.0), ("c.dll", 1.0)]);
}

#[test]
fn one_key_means_different_modules_in_different_processes() {
    let mut trace = app();
    trace.existing(Process::new(200, "other.exe"), &[204], &[&image(r"C:\other\other.exe", A)]);
    trace.at(MS).sample(MAIN, A).stack_key(Half::User, MS, MAIN, KEY);
    trace.at(2 * MS).sample(204, A).stack_key(Half::User, 2 * MS, 204, KEY);
    trace.at(90 * MS).stack_key_rundown(KEY, &[A; 4]);
    assert_totals(trace, &[("a.dll", 1.0), ("other.exe", 1.0)]);
}

#[test]
fn a_key_never_defined_or_of_the_wrong_half_is_reported() {
    let mut trace = app();
    trace.at(MS).sample(MAIN, A).stack_key(Half::User, MS, MAIN, KEY);
    kernel_half(&mut trace, 10 * MS, MAIN);
    trace.at(10 * MS + US).stack_key(Half::User, 10 * MS, MAIN, KEY + 0x40);
    trace.at(90 * MS).stack_key_rundown(KEY + 0x40, &[DRIVER; 4]);
    let file = assert_totals(trace, &[("a.dll", 1.0), ("ntoskrnl.exe", 1.0)]);
    assert_eq!(diagnosed(&file, "stack_key_unresolved"), 2.0);
}

#[test]
fn a_stack_that_does_not_begin_at_the_sample_is_dropped() {
    let mut trace = app();
    trace.at(MS).sample(MAIN, A).stack(MAIN, &[B, EXE]);
    let file = assert_totals(trace, &[("a.dll", 1.0)]);
    assert_eq!(diagnosed(&file, "stack_mismatch"), 1.0);
}

#[test]
fn a_return_address_just_past_a_module_belongs_to_it() {
    let mut trace = app();
    let library = image(r"C:\app\b.dll", B);
    sample(&mut trace, MAIN, 1..2, &[A, library.base + u64::from(library.size)]);
    assert_totals(trace, &[("a.dll", 1.0), ("b.dll", 1.0)]);
}

const NTDLL_32: u64 = 0x7700_1000;
const NTDLL_64: u64 = 0x7FFB_9000_1000;
const WOW64: u64 = 0x7FFB_8000_1000;
/// Above 2 GB, where a 32-bit kernel would be.
const HIGH_LIBRARY: u64 = 0xF000_1000;
const EXE_32: u64 = 0x40_1000;

fn wow64_app() -> Trace {
    let mut trace = app();
    let images = [
        &image(r"C:\old\old.exe", EXE_32),
        &image(r"C:\old\high.dll", HIGH_LIBRARY),
        &image(r"C:\Windows\SysWOW64\ntdll.dll", NTDLL_32),
        &image(r"C:\Windows\System32\ntdll.dll", NTDLL_64),
        &image(r"C:\Windows\System32\wow64.dll", WOW64),
    ];
    trace.existing(Process::new(200, "old.exe").wow64(), &[204], &images);
    trace
}

#[test]
fn wow64_stacks_mix_both_widths_and_two_ntdlls() {
    let mut trace = wow64_app();
    sample(&mut trace, 204, 0..3, &[KERNEL, NTDLL_64, WOW64, NTDLL_32, HIGH_LIBRARY, EXE_32, NTDLL_32 + 0x80]);
    sample(&mut trace, 204, 3..5, &[HIGH_LIBRARY, EXE_32, NTDLL_32 + 0x80]);
    sample(&mut trace, 204, 5..6, &[NTDLL_32, EXE_32, NTDLL_32 + 0x80]);
    let file = finish(trace, 10);
    let rows = file.rows(&["hotspots", "--by", "module"]);
    for (module, total) in [("old.exe", 6.0), ("high.dll", 5.0), ("wow64.dll", 3.0), ("ntoskrnl.exe", 3.0)] {
        rows.one("module", module).assert(&[("total_ms", total)]);
    }
    file.rows(&["modules"]).one("path", r"C:\Windows\SysWOW64\ntdll.dll").assert(&[("samples", 1.0)]);
    assert_eq!(diagnosed(&file, "incomplete_stacks"), 0.0);
}

#[test]
fn stacks_cut_short_in_32_bit_code_are_set_apart_with_the_flag_that_helps() {
    let mut trace = wow64_app();
    sample(&mut trace, 204, 0..30, &[HIGH_LIBRARY, EXE_32, NTDLL_32]);
    sample(&mut trace, 204, 30..100, &[HIGH_LIBRARY, HIGH_LIBRARY + 0x100]);
    let file = finish(trace, 100);
    let output = file.run(&["calltree", "--process", "old", "--format", "json"]);
    assert_mentions(&output.stderr, &["old.exe", "30", "-fno-omit-frame-pointer"]);
    let tree = output.rows();
    let roots = tree.with("depth", tree[0].integer("depth"));
    assert_rows(&roots, "function", "total_ms", &[("[incomplete stack]", 70.0), ("[ntdll.dll]", 30.0)]);
}

#[test]
fn a_sample_keeps_its_stack_when_its_thread_wakes_another_or_blocks_in_the_same_instant() {
    use crate::scenes::{EXE, HELPER, KERNEL, MAIN, app, finish};

    let mut trace = app();
    trace.at(MS).sample(MAIN, KERNEL).by(MAIN).ready(HELPER).stack(MAIN, &[KERNEL, EXE]);
    trace
        .at(2 * MS)
        .sample(MAIN, KERNEL)
        .blocks(MAIN, crate::synthetic::reason::USER_REQUEST)
        .stack(MAIN, &[KERNEL, EXE]);
    let file = finish(trace, 3);
    // The second loads the wake-ups too.
    for tables in ["samples", "samples WHERE NOT EXISTS (SELECT 1 FROM wakeups WHERE time_ns < 0)"] {
        let rows = file.sql(&format!("SELECT has_stack FROM {tables}"));
        assert_eq!(rows.with("has_stack", true).len(), 2, "{tables}");
    }
}
