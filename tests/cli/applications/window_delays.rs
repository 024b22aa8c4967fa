//! Win32k's events about windows that took no messages.

use crate::real_traces::real;
use crate::support::{Rows, TraceFile, run, testdata};
use crate::synthetic::logged::WIN32K_OF_WINDOWS_7;
use crate::synthetic::{Logged, MS, Process, Trace};

const DELAYS: &str = "SELECT tid, event, start_ns, end_ns FROM window_delays ORDER BY end_ns";

/// Each with its thread, its event and its length in milliseconds.
fn lengths(rows: &Rows) -> Vec<(i64, &str, i64)> {
    let length = |row: &crate::support::Row| (row.integer("end_ns") - row.integer("start_ns")) / MS as i64;
    rows.iter().map(|row| (row.integer("tid"), row.text("event"), length(row))).collect()
}

#[test]
fn a_delay_ends_at_its_event_in_a_trace_and_in_its_export() {
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[104, 108], &[]);
    trace.at(300 * MS).by(104).log(&Logged::message_check_delay(250));
    trace.at(301 * MS).by(104).log(&Logged::input_process_delay(9000, 210));
    trace.at(500 * MS).by(108).log(&Logged { id: 172, ..Logged::input_process_delay(220, 400) });
    trace.at(600 * MS).by(108).log(&Logged { provider: WIN32K_OF_WINDOWS_7, ..Logged::message_check_delay(90_000) });
    trace.at(700 * MS).by(108).log(&Logged { id: 36, ..Logged::message_check_delay(1) });
    let file = TraceFile::new(trace.finish(800 * MS));

    let rows = file.sql(DELAYS);
    let (check, input) = ("MessageCheckDelay", "InputProcessDelay");
    assert_eq!(lengths(&rows), [(104, check, 250), (104, input, 210), (108, input, 220), (108, check, 90_000)]);
    assert_eq!(rows[0].integer("end_ns"), 300 * MS as i64);

    let export = file.scratch("export");
    file.run(&["export", &export]).success();
    assert_eq!(run([&export, "sql", DELAYS, "--format", "json"]).rows(), rows);
}

#[test]
fn an_export_from_before_the_table_still_opens() {
    let export = testdata("release-0.1/export");
    let output = run([export.to_str().unwrap(), "sql", "SELECT count(*) AS n FROM window_delays", "--format", "json"]);
    output.rows()[0].assert(&[("n", 0.0)]);
}

#[test]
#[ignore = "needs ../shared"]
fn powerpoints_freezes_are_as_long_as_windows_says() {
    let rows = real("bigfiles-slow-ppt-win7.etl").sql(DELAYS);
    let (check, input) = ("MessageCheckDelay", "InputProcessDelay");
    assert_eq!(lengths(&rows), [(5984, check, 1108), (5984, input, 967), (5984, check, 1294), (5984, input, 1154)]);
    // Of its thousands of Win32k's events, none is a delay.
    assert!(real("win10-wakeups.etl.zip").sql(DELAYS).is_empty());
}
