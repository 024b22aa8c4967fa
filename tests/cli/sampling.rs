//! What a sample weighs, and where it counts.

use crate::scenes::{A, B, DRIVER, EXE, HELPER, KERNEL, MAIN, app, app_with, assert_rows, diagnosed, finish, sample};
use crate::support::{Rows, TraceFile};
use crate::synthetic::{MS, Options, Process, Trace, US};

fn by_module(file: &TraceFile) -> Rows {
    file.rows(&["hotspots", "--by", "module"])
}

/// `count` samples in a.dll, 250 µs apart, in a trace that does not begin by stating that.
fn unannounced(count: u64) -> Trace {
    let mut trace = app_with(Options { interval: None, ..Options::default() });
    for turn in 1..=count {
        trace.at(turn * 250 * US).sample(MAIN, A);
    }
    trace
}

#[test]
fn a_sample_weighs_the_interval_in_force() {
    let mut trace = app_with(Options { interval: Some(2 * MS), ..Options::default() });
    sample(&mut trace, MAIN, 1..4, &[A]);
    trace.at(10 * MS).interval_changes(2 * MS, 125 * US);
    sample(&mut trace, MAIN, 11..27, &[B]);
    let rows = by_module(&finish(trace, 30));
    // Time ranks the rows, not the count.
    assert_eq!(rows.texts("module"), ["a.dll", "b.dll"]);
    rows[0].assert(&[("samples", 3.0), ("self_ms", 6.0), ("self_pct", 75.0)]);
    rows[1].assert(&[("samples", 16.0), ("self_ms", 2.0), ("self_pct", 25.0)]);
}

#[test]
fn an_interval_stated_late_holds_for_the_samples_before_it() {
    let mut started = unannounced(8);
    started.at(MS + 10 * US).sampling_starts(500 * US);
    let mut ended = unannounced(8);
    ended.at(9 * MS).sampling_ends(500 * US);
    for trace in [started, ended] {
        let rows = finish(trace, 10).rows(&["hotspots", "--by", "module", "--strict"]);
        assert_rows(&rows, "module", "self_ms", &[("a.dll", 4.0)]);
    }
}

#[test]
fn an_interval_never_stated_is_measured_with_a_warning() {
    let file = finish(unannounced(2000), 600);
    assert_rows(&by_module(&file), "module", "self_ms", &[("a.dll", 500.0)]);
    assert!(diagnosed(&file, "sample_interval_estimated") > 0.0);
}

#[test]
fn one_millisecond_is_the_last_resort() {
    let file = finish(unannounced(1), 10);
    assert_rows(&by_module(&file), "module", "self_ms", &[("a.dll", 1.0)]);
    assert!(diagnosed(&file, "sample_interval_assumed") > 0.0);
}

#[test]
fn processor_counters_say_nothing_about_time() {
    let mut trace = app();
    trace.at(MS).interval_event(73, 19, 6_553_600, 6_553_600);
    sample(&mut trace, MAIN, 2..5, &[A]);
    trace.at(6 * MS).counter_sample(MAIN, B, 19);
    assert_rows(&by_module(&finish(trace, 10)), "module", "self_ms", &[("a.dll", 3.0)]);
}

#[test]
fn interrupts_stay_with_the_thread_and_idle_samples_are_dropped() {
    let mut trace = app();
    trace.existing(Process::new(0, "Idle").parent(0), &[0], &[]);
    sample(&mut trace, MAIN, 0..4, &[A]);
    trace.at(5 * MS).sample_in_dpc(MAIN, DRIVER);
    trace.at(6 * MS).sample_in_isr(MAIN, DRIVER);
    sample(&mut trace, 0, 10..50, &[KERNEL]);
    trace.at(60 * MS).sample_in_dpc(0, DRIVER);
    let file = finish(trace, 100);
    let modules = by_module(&file);
    assert_rows(&modules, "module", "self_ms", &[("a.dll", 4.0), ("net.sys", 3.0)]);
    assert_rows(&modules, "module", "interrupt_ms", &[("a.dll", 0.0), ("net.sys", 3.0)]);
    let processes = file.rows(&["hotspots", "--by", "process"]);
    processes.one("process", "app.exe").assert(&[("self_ms", 6.0), ("interrupt_ms", 2.0)]);
    processes.one("pid", 0).assert(&[("self_ms", 1.0), ("interrupt_ms", 1.0)]);
}

#[test]
fn total_counts_once_per_stack_and_callers_have_rows() {
    let mut trace = app();
    sample(&mut trace, MAIN, 0..6, &[A, B, A + 0x10, B, A + 0x20, EXE]);
    sample(&mut trace, HELPER, 6..8, &[B, EXE]);
    let file = finish(trace, 10);
    let rows = file.rows(&["hotspots"]);
    assert_eq!(rows.texts("function"), ["[a.dll]", "[b.dll]", "[app.exe]"]);
    assert_eq!(rows.texts("module"), ["a.dll", "b.dll", "app.exe"]);
    rows[0].assert(&[("samples", 6.0), ("self_pct", 75.0), ("total_ms", 6.0), ("total_pct", 75.0)]);
    rows[1].assert(&[("samples", 2.0), ("self_pct", 25.0), ("total_ms", 8.0), ("total_pct", 100.0)]);
    rows[2].assert(&[("samples", 0.0), ("self_ms", 0.0), ("total_ms", 8.0)]);
    let threads = file.rows(&["hotspots", "--by", "thread"]);
    threads.one("tid", MAIN).assert(&[("self_ms", 6.0)]);
    threads.one("tid", HELPER).assert(&[("self_ms", 2.0)]);
}

#[test]
fn a_sample_without_a_stack_keeps_its_address() {
    let mut trace = app();
    sample(&mut trace, MAIN, 0..2, &[A, EXE]);
    trace.at(5 * MS).sample(MAIN, A);
    let file = finish(trace, 10);
    assert_rows(&by_module(&file), "module", "total_ms", &[("a.dll", 3.0), ("app.exe", 2.0)]);
    assert_eq!(diagnosed(&file, "sample_without_stack"), 1.0);
}

#[test]
fn a_function_that_spans_processes_names_its_top_tool() {
    let mut trace = app();
    trace.existing(Process::new(200, "other.exe"), &[204], &[]);
    sample(&mut trace, MAIN, 0..2, &[KERNEL]);
    sample(&mut trace, 204, 2..7, &[KERNEL]);
    sample(&mut trace, MAIN, 7..8, &[DRIVER]);
    let rows = finish(trace, 10).rows(&["hotspots"]);
    assert_rows(&rows, "module", "samples", &[("ntoskrnl.exe", 7.0), ("net.sys", 1.0)]);
    assert_eq!(rows.texts("top_tool"), ["other.exe", "app.exe"]);
}
