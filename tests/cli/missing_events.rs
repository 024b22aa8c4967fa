//! A trace that lacks some events gives what can be known, and says what is missing.

use crate::random_workloads::assert_times;
use crate::scenes::{app, assert_mentions, finish};
use crate::support::{TraceFile, assert_near};
use crate::synthetic::simulator::{Program, Recording, Script, Truth, Workload};
use crate::synthetic::{MS, reason};

/// The parent computes for 20 ms, waits for its child, and sleeps for 25. The child computes for 100 and reads for 40.
fn family(recording: Recording) -> (TraceFile, Truth) {
    let child = Script::new().compute(50 * MS).read(r"C:\data\a.bin", 4096, 40 * MS).compute(50 * MS);
    let parent = Script::new().compute(20 * MS).spawn(Program::new(r"C:\app\child.exe", child));
    let parent = Program::new(r"C:\app\parent.exe", parent.wait_for_child().function(1).sleep(25 * MS));
    let (bytes, truth) = Workload::new(2).recording(recording).launch(parent).play();
    (TraceFile::new(bytes), truth)
}

#[test]
fn without_wake_ups_a_childs_exit_still_explains_the_wait() {
    let (file, truth) = family(Recording { wakeups: false, ..Recording::ALL });
    let tools = file.rows(&["breakdown"]);
    let (parent, child) = (tools.one("tool", "parent.exe"), tools.one("tool", "child.exe"));
    assert_near(parent.number("child_ms"), 140.0, 0.1);
    assert_near(parent.number("wait_ms"), 25.0, 0.1);
    assert_near(child.number("io_ms"), 40.0, 0.1);
    child.assert(&[("compute_ms", truth.cpu_ms(&truth.tree("child.exe")))]);

    let output = file.run(&["critical-path", "--format", "json"]);
    assert_mentions(&output.stderr, &["wake"]);
    let path = output.rows();
    assert_near(path.one("tool", "child.exe").number("path_ms"), 140.0, 0.1);
    assert_near(path.one("tool", "parent.exe").number("path_ms"), 45.0, 0.1);
    file.run(&["waits", "--by", "waker"]).failure(1, &["wake", "record"]);
}

#[test]
fn without_wake_ups_or_processes_to_follow_the_critical_path_refuses() {
    let mut trace = app();
    trace.at(10 * MS).runs(104);
    trace.at(20 * MS).blocks(104, reason::USER_REQUEST);
    finish(trace, 30).run(&["critical-path", "--thread", "104"]).failure(1, &["wake", "record"]);
}

#[test]
fn without_stacks_on_switches_waits_have_kinds_but_no_sites() {
    let (file, _) = family(Recording { wait_stacks: false, ..Recording::ALL });
    let kinds = file.rows(&["waits", "--by", "kind"]);
    for (kind, time) in [("child", 140.0), ("disk", 40.0), ("sleep", 25.0)] {
        assert_near(kinds.one("kind", kind).number("total_ms"), time, 0.1);
    }
    let output = file.run(&["waits", "--format", "json"]);
    assert_mentions(&output.stderr, &["stack"]);
    assert_near(output.rows().sum("total_ms"), 205.0, 0.2);
}

#[test]
fn the_breakdown_needs_no_file_events_stacks_or_samples() {
    let (file, truth) = family(Recording { files: false, wait_stacks: false, samples: false, ..Recording::ALL });
    let tools = file.rows(&["breakdown"]);
    for tool in ["parent.exe", "child.exe"] {
        assert_times(&tools.one("tool", tool), truth.process_times(truth.processes_named(tool)[0]));
    }
    file.run(&["files"]).failure(1, &["file", "record"]);
    file.run(&["hotspots"]).failure(1, &["sample", "record"]);
}

#[test]
fn without_disk_events_file_operations_tell_of_io() {
    let (file, _) = family(Recording { disk: false, ..Recording::ALL });
    assert_near(file.rows(&["breakdown"]).one("tool", "child.exe").number("io_ms"), 40.0, 0.1);
    file.run(&["disk"]).failure(1, &["disk", "record"]);
}

#[test]
fn with_neither_the_breakdown_says_that_io_is_hidden_in_waits() {
    let (file, _) = family(Recording { disk: false, files: false, ..Recording::ALL });
    let output = file.run(&["breakdown", "--format", "json"]);
    assert_mentions(&output.stderr, &["disk"]);
    assert_near(output.rows().one("tool", "child.exe").number("wait_ms"), 40.0, 0.1);
}

#[test]
fn without_switches_compute_is_estimated_and_the_rest_unknown() {
    let (file, _) = family(Recording { switches: false, wakeups: false, ..Recording::ALL });
    let output = file.run(&["breakdown", "--format", "json"]);
    assert_mentions(&output.stderr, &["estimated", "samples"]);
    let tools = output.rows();
    for (tool, compute, unknown) in [("child.exe", 100.0, 40.0), ("parent.exe", 20.0, 165.0)] {
        let row = tools.one("tool", tool);
        assert_near(row.number("compute_ms"), compute, 2.0);
        assert_near(row.number("unknown_ms"), unknown, 2.0);
        row.assert(&[("wall_ms", row.number("compute_ms") + row.number("unknown_ms")), ("wait_ms", 0.0)]);
    }
    let output = file.run(&["parallelism", "--process", "parent", "--format", "json"]);
    assert_mentions(&output.stderr, &["estimated"]);
    assert_near(output.rows().one("busy_cpus", 1).number("wall_ms"), 120.0, 3.0);
    for query in [&["waits"][..], &["stalls"], &["critical-path"], &["hotspots", "--time", "wait"]] {
        file.run(query).failure(1, &["switch", "etl-analyze record"]);
    }
}

#[test]
fn a_query_never_prints_an_empty_table_for_events_not_recorded() {
    let file = finish(app(), 10);
    for query in ["hotspots", "calltree", "breakdown", "parallelism", "disk", "files", "interrupts"] {
        file.run(&[query]).failure(1, &["record"]);
    }
    assert_mentions(&file.run(&[]).success().stdout, &["record"]);
}
