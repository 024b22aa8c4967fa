//! Regions in a comparison: between traces, and one beside the usual ones.

use super::{Runs, app, assert_has, diff, number_after};
use crate::real_traces::real;
use crate::support::{TraceFile, assert_near};
use crate::synthetic::logged::{Logged, START, STOP};
use crate::synthetic::simulator::{Script, Workload};
use crate::synthetic::{MS, US};

fn region(script: Script, name: &str, work: impl FnOnce(Script) -> Script) -> Script {
    work(script.log(Logged::traced("App", name, START))).log(Logged::traced("App", name, STOP))
}

/// Two threads serve `each` requests at the same time. Each computes for 4 ms and sleeps, and 5 ms of other work follow.
fn server(each: u64, sleep: u64) -> Workload {
    let request = |script: Script| script.function(1).compute(4 * MS).function(2).sleep(sleep);
    let worker = Script::new().repeat(each, |script, _| region(script, "Request", request).function(3).compute(5 * MS));
    // The last one never ends.
    let main = Script::new().start_thread(&worker).sleep(3 * MS).start_thread(&worker).join_threads();
    app(main.log(Logged::traced("App", "Request", START)).compute(300 * MS))
}

fn twice(name: &str) -> Runs {
    Runs([name, name].map(TraceFile::sample))
}

#[test]
fn regions_are_compared_with_their_counts_and_usual_lengths() {
    let runs = Runs::of([server(10, 2 * MS), server(15, 8 * MS)]);
    let row = runs.rows(&["regions", "Req*"]).one("region", "Request");
    assert_eq!([row.integer("before_count"), row.integer("after_count")], [20, 30]);
    for (column, ms) in [("before_median_ms", 6.0), ("after_median_ms", 12.0)] {
        assert_near(row.number(column), ms, 0.05);
    }
    assert_near(row.number("delta_ms"), 240.0, 1.0);
    let text = runs.text(&["regions"]);
    assert_has(
        &text,
        "more in the region Request. It ran 20 times before and 30 times after, usually for 6.0 ms before",
    );
    assert_near(number_after(&text, "compute +"), 40.0, 1.0);
    assert_near(number_after(&text, "waiting +"), 200.0, 1.0);
    runs.run(&["regions", "Request", "--fail-above", "100%"]).warned(&["rose"]);
    runs.run(&["regions", "Nothing"]).failure(1, &["no region matches"]);
}

#[test]
fn a_scope_of_regions_is_compared_for_one_of_them_however_many_there_are() {
    let runs = Runs::of([server(10, 2 * MS), server(40, 8 * MS)]);
    let text = runs.text(&["--region", "Request"]);
    assert_has(&text, "Slower by 6.0 ms: the region took 6.0 ms before and 12 ms after");
    assert_has(&text, "waiting +6.0 ms");
    assert_has(&text, "Largest cause: 6.0 ms more sleeping");
    assert_has(&text, "the mean of 20 before and 80 after");
    assert!(!text.contains("Then:"), "{text}");
    let row = runs.rows(&["--region", "Request", "--by", "address"]).one("address", "app.exe+0x2140");
    assert_eq!(row.get("significant"), false);
    assert_near(row.number("before_ms"), 4.0, 0.1);
    assert_near(row.number("after_ms"), 4.0, 0.1);
    assert_near(runs.rows(&["waits", "--region", "Request"]).sum("delta_ms"), 6.0, 0.01);
}

#[test]
fn one_slow_region_is_set_beside_the_usual_ones() {
    // In the script it waits 120 ms for a lock and computes for 45 ms more. Another is slow for another reason.
    let runs = twice("request.etl");
    let text = runs.text(&["--region", "Request#slowest"]);
    assert_near(number_after(&text, "Slower by "), 165.0, 2.0);
    assert_has(&text, r"120 ms more waiting for the disk on C:\shop\prices.db, by way of a lock");
    assert_has(&text, "Then: 45 ms more computing in Shop.Tax.Recalculate");
    assert_has(&text, "Before: 30 regions Request#usual");
    assert_eq!(text, runs.text(&["--before-region", "Request#usual", "--after-region", "Request#slowest"]));
    assert_has(&runs.text(&["--region", "Request#16"]), "more collecting garbage");

    let inner = runs.rows(&["regions", "--region", "Price#slowest"]);
    assert_eq!(inner.texts("region"), ["Price"], "the request around it is no part of it");
}

#[test]
fn computing_that_is_too_short_for_samples_is_still_a_cause() {
    let frame = |script: Script, turn| region(script, "Frame", |it| it.compute(if turn == 5 { 900 } else { 100 } * US));
    let file = TraceFile::new(app(Script::new().repeat(12, frame)).play().0);
    let text = diff(&file.path, &file.path, &["--region", "Frame#slowest"]).success().stdout;
    assert_has(&text, "Largest cause: 0.80 ms more computing [compute: app.exe]");
}

#[test]
#[ignore = "needs ../shared"]
fn regions_are_compared_in_a_trace_with_no_kernel_events() {
    let runs = Runs(["msbuild-usermode.etl"; 2].map(real));
    let row = runs.rows(&["regions", "Target"]).one("region", "Target");
    row.assert(&[("before_count", 393.0), ("after_count", 393.0), ("delta_ms", 0.0)]);
    assert_has(&runs.text(&["regions", "--region", "Target#slowest"]), "Functions are not compared");
}
