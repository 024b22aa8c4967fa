//! Regions and pauses of real traces, against a separate reader's figures.

use super::fields_of;
use crate::real_traces::real;
use crate::scenes::{assert_mentions, assert_rows};
use crate::support::assert_near;

#[test]
#[ignore = "needs ../shared"]
fn msbuilds_targets_and_tasks_are_all_paired() {
    let trace = real("msbuild-usermode.etl");
    let regions = trace.rows(&["regions"]);
    regions.one("region", "Target").assert(&[("count", 393.0), ("unmatched", 0.0)]);
    regions.one("region", "ExecuteTask").assert(&[("unmatched", 0.0)]);
    assert_near(regions.one("region", "Evaluate").assert(&[("count", 6.0)]).number("total_ms"), 743.0, 0.5);
    assert!(regions.with("provider", "PerfView").is_empty());
    let crossing = "SELECT instance FROM regions WHERE region = 'Target' AND thread_id <> end_thread_id";
    // Four go from one thread to the other and one back, so the threads' own starts and stops differ by three.
    assert_eq!(trace.sql(crossing).len(), 5);
    let slowest = &trace.rows(&["regions", "Target", "--by", "instance"])[0];
    assert_eq!(fields_of(slowest)["targetName"], "_GetProjectReferenceTargetFrameworkProperties");
    // A task that runs no others takes two ids, wherever it ends.
    for task in trace.rows(&["regions", "ExecuteTask", "--by", "instance"]).iter().map(fields_of) {
        let ids = task["taskID_at_stop"].as_i64().unwrap() - task["taskID"].as_i64().unwrap();
        assert!(task["taskName_at_stop"].is_null() && (task["taskName"] != "MSBuild" || ids == 2), "{task}");
    }
    let summary = trace.run(&[]).success().stdout;
    assert!(summary.contains("MSBuildExe") && !summary.contains("Rundown"), "{summary}");
}

#[test]
#[ignore = "needs ../shared"]
fn win32ks_regions_are_divided_as_their_threads_are() {
    let trace = real("win10-wakeups.etl.zip");
    let regions = trace.rows(&["regions"]);
    // Of 1,733 starts and as many stops, 11 threads' first is a stop and their last a start.
    regions.one("region", "AppMessagePump").assert(&[("count", 1722.0), ("unmatched", 22.0)]);
    let dispatch = regions.one("region", "DispatchMessage");
    dispatch.assert(&[("count", 7.0), ("unknown_ms", 0.0)]);
    assert!(dispatch.number("compute_ms") > 0.0 && dispatch.number("wait_ms") > 0.0);
    let breakdown = trace.rows(&["breakdown", "--region", "DispatchMessage"]);
    for column in ["compute_ms", "ready_ms", "wait_ms"] {
        assert_near(breakdown.sum(column), dispatch.number(column), 0.001);
    }
    let path = trace.rows(&["critical-path", "--region", "DispatchMessage"]);
    assert_near(path.sum("path_ms"), dispatch.number("total_ms"), 0.001);
}

#[test]
#[ignore = "needs ../shared"]
fn pauses_are_another_readers() {
    for (name, pid, count, total) in
        [("dotnet-dynamic-events.etl", 7608, 1217.0, 849.6), ("perfview-net452-x64.etl", 3676, 263.0, 28.97)]
    {
        let row = real(name).rows(&["gc"]).one("pid", pid);
        assert_near(row.assert(&[("count", count), ("collections", count)]).number("total_ms"), total, total / 5000.0);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_cases_of_a_pause_and_of_javascript_hold() {
    let stall = real("../cases/gc-pause.etl").rows(&["stalls"]).one("thread", "request");
    assert_eq!(stall.text("kind"), "gc");
    assert_mentions(stall.text("chain"), &["generation 2 pause of 204.5 ms"]);
    let functions = real("../cases/javascript.etl").rows(&["hotspots"]).with("module", "app.js");
    assert_rows(&functions, "function", "samples", &[("parseRows", 70.0), ("render", 30.0)]);
}
