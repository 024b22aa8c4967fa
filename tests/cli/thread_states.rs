//! Cutting a thread's life into intervals, switch by switch.

use crate::scenes::{HELPER, MAIN, PID, app, app_with, assert_mentions, diagnosed, finish};
use crate::support::TraceFile;
use crate::synthetic::{Leaves, MS, Options, Process, Thread, Windows, reason};

/// Checks each interval's state and the millisecond at which it ends, and that it starts where the last ended.
#[track_caller]
fn assert_life(file: &TraceFile, tid: u32, start_ms: u64, expected: &[(&str, u64)]) {
    let rows = file.rows(&["sql", "SELECT * FROM thread_states ORDER BY start_ns", "--thread", &tid.to_string()]);
    let found: Vec<_> = rows.iter().map(|row| (row.text("state"), row.integer("end_ns") as u64 / MS)).collect();
    assert_eq!(found, expected);
    assert_eq!(rows[0].integer("start_ns") as u64, start_ms * MS);
    assert!(rows.windows(2).all(|pair| pair[0].get("end_ns") == pair[1].get("start_ns")), "{rows:#?}");
}

#[test]
fn a_thread_waits_until_first_seen_and_the_last_one_runs_to_the_end() {
    let mut trace = app();
    trace.at(10 * MS).runs(MAIN);
    trace.at(20 * MS).switch(MAIN, HELPER, Leaves::Preempted);
    trace.at(30 * MS).cpu(1).runs(MAIN);
    trace.at(40 * MS).cpu(1).blocks(MAIN, reason::USER_REQUEST);
    trace.at(50 * MS).ready(MAIN);
    trace.at(60 * MS).cpu(1).runs(MAIN);
    let file = finish(trace, 100);
    let main = [("running", 20), ("ready", 30), ("running", 40), ("waiting", 50), ("ready", 60), ("running", 100)];
    assert_life(&file, MAIN, 0, &[&[("waiting", 10)], &main[..]].concat());
    assert_life(&file, HELPER, 0, &[("waiting", 20), ("running", 100)]);
    let process = file.rows(&["breakdown", "--strict"]).one("tool", "app.exe");
    process.assert(&[
        ("wall_ms", 100.0),
        ("compute_ms", 90.0),
        ("ready_ms", 0.0),
        ("wait_ms", 10.0),
        ("cpu_ms", 140.0),
    ]);
    let thread = file.rows(&["breakdown", "--by", "thread"]).one("tid", MAIN);
    thread.assert(&[("wall_ms", 100.0), ("compute_ms", 60.0), ("ready_ms", 20.0), ("wait_ms", 20.0)]);
}

#[test]
fn every_runnable_state_is_ready_whatever_the_stale_wait_reason() {
    for (windows, compact_switches) in [(Windows::Seven, false), (Windows::Eleven, false), (Windows::Eleven, true)] {
        let mut trace = app_with(Options { windows, compact_switches, ..Options::default() });
        trace.at(10 * MS).runs(MAIN);
        for (turn, state) in [(1, 1), (2, 2), (3, 3), (4, 7)] {
            trace.at(turn * 20 * MS).switch(MAIN, HELPER, Leaves::Raw { state, reason: reason::DELAY_EXECUTION });
            trace.at((turn * 20 + 5) * MS).switch(HELPER, MAIN, Leaves::Waiting(reason::USER_REQUEST));
        }
        trace.at(100 * MS).blocks(MAIN, reason::USER_REQUEST);
        let rows = finish(trace, 100).rows(&["breakdown", "--by", "thread"]);
        rows.one("tid", MAIN).assert(&[("compute_ms", 70.0), ("ready_ms", 20.0)]);
    }
}

#[test]
fn a_broken_chain_is_unknown_time() {
    let mut trace = app();
    trace.at(10 * MS).runs(MAIN);
    trace.at(20 * MS).blocks(MAIN, reason::USER_REQUEST);
    trace.at(30 * MS).runs(MAIN);
    // The switch from the main thread to the helper is missing.
    trace.at(60 * MS).blocks(HELPER, reason::USER_REQUEST);
    trace.at(70 * MS).runs(MAIN);
    trace.at(80 * MS).blocks(MAIN, reason::USER_REQUEST);
    trace.at(90 * MS).runs(MAIN);
    let file = finish(trace, 90);
    let output = file.run(&["breakdown", "--by", "thread", "--from", "10", "--format", "json"]);
    assert_mentions(&output.stderr, &["unknown"]);
    let rows = output.rows();
    rows.one("tid", MAIN).assert(&[("compute_ms", 20.0), ("wait_ms", 20.0), ("unknown_ms", 40.0)]);
    let helper = rows.one("tid", HELPER);
    assert!(helper.assert(&[("compute_ms", 0.0)]).number("unknown_ms") >= 30.0, "{helper:?}");
    assert_eq!(diagnosed(&file, "switch_chain_broken"), 1.0);
}

#[test]
fn a_thread_that_leaves_twice_was_not_waiting_all_the_while() {
    let mut trace = app();
    trace.at(10 * MS).runs(MAIN);
    trace.at(20 * MS).blocks(MAIN, reason::DELAY_EXECUTION);
    trace.at(50 * MS).blocks(MAIN, reason::DELAY_EXECUTION);
    trace.at(60 * MS).runs(MAIN);
    let rows = finish(trace, 60).rows(&["breakdown", "--by", "thread", "--from", "10"]);
    rows.one("tid", MAIN).assert(&[("compute_ms", 10.0), ("wait_ms", 10.0), ("unknown_ms", 30.0)]);
}

#[test]
fn a_compact_batch_does_not_say_who_ran_after_its_last_entry() {
    let mut trace = app_with(Options { compact_switches: true, ..Options::default() });
    trace.at(10 * MS).runs(MAIN);
    trace.at(20 * MS).switch(MAIN, HELPER, Leaves::Waiting(reason::USER_REQUEST));
    trace.at(30 * MS).switch(HELPER, MAIN, Leaves::Waiting(reason::USER_REQUEST));
    let rows = finish(trace, 100).rows(&["breakdown", "--by", "thread"]);
    rows.one("tid", MAIN).assert(&[("compute_ms", 10.0)]);
    rows.one("tid", HELPER).assert(&[("compute_ms", 10.0)]);
}

#[test]
fn the_first_wake_up_names_the_waker_and_one_from_a_dpc_names_none() {
    let mut trace = app();
    trace.existing(Process::new(4, "System"), &[8], &[]);
    trace.at(MS).cpu(1).runs(HELPER);
    trace.at(MS).cpu(2).runs(8);
    trace.at(MS).runs(MAIN);
    trace.at(10 * MS).blocks(MAIN, reason::USER_REQUEST);
    // Its stack was swapped out, so the swapper readies it once more.
    trace.at(20 * MS).cpu(1).ready_with_flags(MAIN, 2);
    trace.at(22 * MS).cpu(2).ready(MAIN);
    trace.at(25 * MS).runs(MAIN);
    trace.at(30 * MS).blocks(MAIN, reason::USER_REQUEST);
    trace.at(40 * MS).cpu(1).ready_from_dpc(MAIN);
    trace.at(41 * MS).runs(MAIN);
    let file = finish(trace, 50);
    let helper = file.sql("SELECT thread_id, tid FROM threads").one("tid", HELPER).integer("thread_id");
    let states = file.sql("SELECT * FROM thread_states WHERE state = 'waiting'");
    assert_eq!(states.one("start_ns", 10 * MS).get("waker_thread_id").as_i64(), Some(helper));
    assert_eq!(states.one("start_ns", 30 * MS).get("waker_thread_id").as_i64(), None);
}

#[test]
fn a_wake_up_that_overtakes_the_switch_out_leaves_no_wait() {
    let mut trace = app();
    trace.at(0).cpu(1).runs(HELPER);
    trace.at(5 * MS).by(HELPER).start_thread(Thread::new(PID, 112)).runs(112);
    trace.at(10 * MS).cpu(1).ready(112);
    trace.at(10 * MS).blocks(112, reason::USER_REQUEST);
    trace.at(30 * MS).runs(112);
    assert_life(&finish(trace, 40), 112, 5, &[("running", 10), ("ready", 30), ("running", 40)]);
}
