//! Joins that would not fit in memory, and the way round them.

use std::collections::BTreeMap;

use super::build;
use crate::support::{Row, TraceFile};
use crate::synthetic::{Process, Trace, US, reason};

/// The first SQL under this heading of the manual.
fn recipe() -> &'static str {
    let (_, section) = include_str!("../../../docs/sql.md").split_once("## What a thread was doing").unwrap();
    section.split("```").nth(1).unwrap().trim_start_matches("sql").trim_start().split_once('\n').unwrap().1
}

#[test]
fn the_recipe_finds_the_state_at_each_event() {
    let trace = build();
    let states = trace.sql("SELECT thread_id, start_ns, end_ns, state FROM thread_states");
    let operations = trace.sql("SELECT thread_id, start_ns, end_ns, operation FROM file_io");
    let mut truth: BTreeMap<(&str, &str), i64> = BTreeMap::new();
    for operation in operations.iter() {
        let middle = operation.integer("start_ns").midpoint(operation.integer("end_ns"));
        let holds_it = |state: &&Row| {
            state.get("thread_id") == operation.get("thread_id")
                && (state.integer("start_ns")..state.integer("end_ns")).contains(&middle)
        };
        if let Some(state) = states.iter().find(holds_it) {
            *truth.entry((operation.text("operation"), state.text("state"))).or_default() += 1;
        }
    }
    let rows = trace.sql(recipe());
    let found = rows.iter().map(|row| ((row.text("operation"), row.text("state")), row.integer("operations")));
    assert!(truth.len() > 2);
    assert_eq!(BTreeMap::from_iter(found), truth);
}

/// One thread with 60,000 samples, and twice as many intervals.
fn busy_thread() -> TraceFile {
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    for start in (0..60_000).map(|turn| turn * 1000 * US) {
        trace.at(start).runs(104);
        trace.at(start + 100 * US).sample(104, 0x1000);
        trace.at(start + 200 * US).blocks(104, reason::USER_REQUEST);
    }
    TraceFile::new(trace.finish(60_000_000 * US))
}

/// Runs the statement with this much memory, so that the outcome does not depend on how much the machine has free.
#[cfg(target_os = "linux")]
fn in_500_mb(trace: &TraceFile, sql: &str) -> crate::support::Output {
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -d 500000 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_etl-analyze")]);
    crate::support::Output::of(limited.arg(&trace.path).args(["sql", sql, "--jobs", "2"]))
}

#[test]
#[cfg(target_os = "linux")]
fn a_join_too_large_for_memory_is_refused() {
    let trace = busy_thread();
    for join in [
        "JOIN thread_states t ON s.thread_id = t.thread_id AND s.time_ns BETWEEN t.start_ns AND t.end_ns",
        "CROSS JOIN thread_states t",
        "CROSS JOIN (SELECT state FROM thread_states LIMIT 500) t",
    ] {
        let sql = format!("SELECT s.time_ns, t.state FROM samples s {join} ORDER BY 1 LIMIT 2");
        in_500_mb(&trace, &sql).failure(1, &["too large", "--process", "What a thread was doing"]);
    }
}

#[test]
fn the_recipe_answers_where_a_join_would_have_billions_of_rows() {
    let of_samples = recipe()
        .replace("start_ns + duration_ns // 2, NULL, operation FROM file_io", "time_ns, NULL, 'sample' FROM samples");
    assert_eq!(busy_thread().sql(&of_samples).one("state", "running").integer("operations"), 60_000);
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_ends_in_one_line_of_advice() {
    let longer = |text: String, _| format!("replace({text}, 'e', '{}')", "e".repeat(1000));
    let sql = format!("SELECT {} FROM processes", (0..4).fold("process".into(), longer));
    let output = in_500_mb(&build(), &sql).failure(1, &["error: out of memory", "--process"]);
    assert_eq!(output.stderr.lines().count(), 1, "{output:#?}");
}
