//! Regions under the ones that hold them.

use crate::real_traces::real;
use crate::scenes::{HELPER, MAIN, app, assert_mentions, finish};
use crate::support::{TraceFile, assert_near};
use crate::synthetic::logged::{START, STOP};
use crate::synthetic::{Logged, MS};

/// Each region's name, its milliseconds, and the threads of its start and its stop.
fn trace_of(regions: &[(&str, std::ops::Range<u64>, [u32; 2])]) -> TraceFile {
    let mut events = Vec::new();
    for (id, (name, span, [first, last])) in (1..).zip(regions) {
        events.push((span.start, *first, Logged::traced("App", name, START).activity(id)));
        events.push((span.end, *last, Logged::traced("App", name, STOP).activity(id)));
    }
    events.sort_by_key(|(time, ..)| *time);
    let mut trace = app();
    for (time, tid, event) in events {
        trace.at(time * MS).by(tid).log(&event);
    }
    finish(trace, 200)
}

/// A line for each row: its indented name, then its count, its total and its self time.
fn tree(trace: &TraceFile, options: &[&str]) -> Vec<String> {
    let line = |row: &crate::support::Row| {
        let [count, total, own] = ["count", "total_ms", "self_ms"].map(|column| row.number(column));
        format!("{}{} {count} {total} {own}", " ".repeat(row.integer("depth") as usize), row.text("region"))
    };
    trace.rows(&[&["regions", "--by", "tree"], options].concat()).iter().map(line).collect()
}

#[test]
fn a_region_is_under_the_innermost_of_its_thread_that_holds_all_of_it() {
    let here = [MAIN, MAIN];
    let trace = trace_of(&[
        ("Project", 10..100, here),
        ("Target", 10..40, here),
        ("Task", 15..25, here),
        ("Target", 50..90, here),
        ("Project", 60..80, here),
        // It overlaps a target, and so fills the project for only 5 ms more.
        ("Download", 30..45, here),
        ("Task", 20..22, [HELPER, HELPER]),
    ]);
    let whole = [
        "Project 1 90 15",
        " Target 2 70 40",
        "  Project 1 20 20",
        "  Task 1 10 10",
        " Download 1 15 15",
        "Task 1 2 2",
    ];
    assert_eq!(tree(&trace, &[]), whole);
    // A region is counted whole, so those in it that are outside the window still fill it.
    assert_eq!(tree(&trace, &["--from", "85ms"]), ["Project 1 90 15", " Target 1 40 20"]);
    assert_eq!(
        tree(&trace, &["Project|Task", "--thread", "104"]),
        ["Project 1 90 60", " Project 1 20 20", " Task 1 10 10"]
    );
}

#[test]
fn one_that_changes_threads_holds_those_of_both_unless_a_surer_one_does() {
    let trace = trace_of(&[
        ("Request", 10..100, [MAIN, HELPER]),
        ("Parse", 12..15, [MAIN, MAIN]),
        ("Other", 5..30, [HELPER, HELPER]),
        ("Step", 20..25, [HELPER, HELPER]),
        ("Reply", 90..99, [HELPER, HELPER]),
    ]);
    assert_eq!(tree(&trace, &[]), ["Request 1 90 78", " Reply 1 9 9", " Parse 1 3 3", "Other 1 25 20", " Step 1 5 5"]);
    assert_mentions(&trace.run(&["regions", "--by", "tree"]).success().stdout, &["In doubt: some regions"]);
}

#[test]
#[ignore = "needs ../shared"]
fn msbuilds_tasks_are_in_its_targets_and_those_in_its_projects() {
    let trace = real("msbuild-usermode.etl");
    let (rows, mut path) = (trace.rows(&["regions", "--by", "tree"]), Vec::new());
    for row in rows.iter() {
        path.truncate(row.integer("depth") as usize);
        match row.text("region") {
            // The task CallTarget runs more targets.
            "Target" => {
                assert!(matches!(path[..], [.., "BuildProject"] | [.., "BuildProject", "Target", "ExecuteTask"]))
            }
            // One task began on a thread on which its target neither began nor ended.
            "ExecuteTask" if path.is_empty() => assert_eq!(row.integer("count"), 1),
            "ExecuteTask" => assert_eq!(path.last(), Some(&"Target")),
            _ => {}
        }
        path.push(row.text("region"));
    }
    for flat in trace.rows(&["regions"]).iter() {
        let nodes = rows.with("region", flat.text("region"));
        assert_eq!(nodes.sum("count"), flat.number("count"));
        assert_near(nodes.sum("total_ms"), flat.number("total_ms"), 0.001);
    }
}
