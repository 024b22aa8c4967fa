//! `--weight`, and `--by own-address`.

use super::{BASE, MAIN, WORKER, assert_export_agrees, scene};
use crate::support::{TraceFile, assert_near, programs};
use crate::synthetic::simulator::{Counters, Program, Script, Workload};
use crate::synthetic::{MS, samples};

const CROSS_OUT: &str = "sieve.TSieve.CrossOut";
const INTERVAL: f64 = 65_536.0;

#[test]
fn misses_rank_two_functions_that_time_ranks_level() {
    let (trace, symbols) = (TraceFile::sample("cache.etl"), programs("pascal"));
    let rows = |args: &[&str]| trace.rows(&[args, &["--symbols", &symbols, "--weight", "cachemisses"]].concat());
    let functions = rows(&["hotspots"]);
    let samples = samples::cache().play().1.miss_samples.len() as f64;
    assert_eq!([functions.sum("samples"), functions.sum("self")], [samples, samples * INTERVAL]);
    // The script has 60 and 3 misses a microsecond, for 400 ms each.
    for (row, name, misses) in [(0, CROSS_OUT, 24e6), (1, "sieve.TSieve.CountPrimes", 1.2e6)] {
        let row = &functions[row];
        assert_eq!([row.text("function"), row.text("unit")], [name, "CacheMisses"]);
        assert_near(row.number("self"), misses, INTERVAL);
        row.assert(&[("self_ms", 400.0), ("per_ms", row.number("self") / 400.0)]);
    }
    let whole = [("total", functions[0].number("self")), ("total_ms", 400.0)];
    rows(&["callers", "CrossOut"]).one("function", "sieve.TSieve.Run").assert(&whole);
    rows(&["callees", "sieve.TSieve.Run"]).one("function", CROSS_OUT).assert(&whole);
    let tree = rows(&["calltree"]);
    tree.one("function", CROSS_OUT).assert(&whole);
    tree.one("function", "main").assert(&[("total", samples * INTERVAL), ("total_ms", 800.0)]);
    rows(&["annotate", "CrossOut"]).one("line", 29).assert(&whole[..1]).assert(&[("self_ms", 240.0)]);

    let summary = trace.run(&["--symbols", &symbols]).success().stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for words in ["hotspots --weight CacheMisses", "counters --by thread", "memory"] {
        assert!(summary.contains(words), "no {words:?} in {summary}");
    }
}

#[test]
fn counter_samples_never_leak_into_time() {
    let [with, without] =
        [Counters::ALL, Counters::default()].map(|it| TraceFile::new(samples::cache().counters(it).play().0));
    for query in
        [&["hotspots", "--by", "address"][..], &["calltree"], &["breakdown"], &["stack-coverage"], &["threads"]]
    {
        assert_eq!(with.rows(query), without.rows(query), "{query:?}");
    }
}

#[test]
fn each_sample_stands_for_the_interval_of_its_own_counter_at_its_time() {
    let mut trace = scene();
    trace.at(0).counter_sampling_starts(10, "CacheMisses", 1000).counter_sampling_starts(40, "DTLB misses", 7);
    trace.at(5 * MS).counter_interval_changes(10, "CacheMisses", 1000, 50_000);
    for time in [1, 2, 8] {
        trace.at(time * MS).counter_sample(MAIN, BASE + 0x1000, 10);
        trace.at(time * MS).cpu(1).counter_sample(WORKER, BASE + 0x2000, 40).counter_sample(WORKER, BASE, 11);
    }
    let file = TraceFile::new(trace.finish(10 * MS));
    let weighed = |name| file.rows(&["hotspots", "--by", "address", "--weight", name]);
    weighed("CacheMisses").one("address", "app.exe+0x1000").assert(&[("self", 52_000.0), ("self_pct", 100.0)]);
    weighed("dtlb misses").one("address", "app.exe+0x2000").assert(&[("self", 21.0)]);
    file.run(&["hotspots", "--weight", "BranchMispredictions", "--strict"]).warned(&["each counts as one"]);
    file.run(&["hotspots", "--weight", "misses"]).failure(1, &["BranchMispredictions, CacheMisses, DTLB misses"]);
    file.run(&["hotspots"]).failure(1, &["CPU samples"]);
}

#[test]
fn a_weight_is_refused_where_it_would_be_ignored() {
    let trace = TraceFile::sample("cache.etl");
    trace.run(&["waits", "--weight", "commit"]).failure(2, &["is for profiles"]);
    trace.run(&["hotspots", "--weight", "commit", "--time", "wait"]).failure(2, &["--time"]);
    trace.run(&["hotspots", "--weight", "commit", "--by", "type"]).failure(2, &["only --weight alloc"]);
    trace.run(&["hotspots", "--weight", "alloc"]).failure(1, &["it has CacheMisses, commit", "--profile memory"]);
    trace.run(&["export", &trace.scratch("export"), "--weight", "commit"]).failure(2, &["no --weight"]);
    let own = trace.run(&["sql", "SELECT sum(self_ns) AS n FROM function_weights", "--weight", "commit"]).success();
    assert!(own.stdout.contains("419,430,400") && own.stdout.contains("With --weight"), "{own:#?}");
}

#[test]
fn allocations_are_summed_by_type_and_called_an_estimate() {
    let mut trace = scene();
    for (time, name, bytes) in
        [(1, "System.String", 102_400), (2, "System.Byte[]", 5 << 30), (3, "System.String", 110_000)]
    {
        trace.at(time * MS).by(MAIN).allocation_tick(name, bytes);
    }
    let file = TraceFile::new(trace.finish(10 * MS));
    let types = file.rows(&["hotspots", "--weight", "alloc", "--by", "type"]);
    types[0].assert(&[("self", (5_u64 << 30) as f64)]);
    types.one("type", "System.String").assert(&[("samples", 2.0), ("self", 212_400.0)]);
    assert!(file.run(&["hotspots", "--by", "type"]).stdout.contains("estimate"));
    assert_export_agrees(&file, &[], &["hotspots --by type", "hotspots --weight alloc --by thread"]);
}

#[test]
fn own_address_ranks_the_calls_through_which_time_in_windows_comes() {
    let main = Script::new().function(1).scanned_by_antivirus(30 * MS).function(2).scanned_by_antivirus(70 * MS);
    let file = TraceFile::new(Workload::new(2).launch(Program::new(r"C:\app\app.exe", main)).play().0);
    let rows = file.rows(&["hotspots", "--by", "own-address"]);
    assert_eq!(rows.texts("address"), ["app.exe+0x2240", "app.exe+0x2140", "app.exe+0x1040"]);
    assert_eq!([0, 1, 2].map(|row| rows[row].number("self_ms")), [70.0, 30.0, 0.0]);
    rows[2].assert(&[("total_ms", 100.0)]);
}

#[test]
fn an_export_answers_as_its_trace_does() {
    let commands = [
        "hotspots --weight CacheMisses --by line",
        "hotspots --weight CacheMisses --by own-address --from 300 --to 600",
        "hotspots --weight commit --by own-function",
        "calltree --weight commit",
        "callers CrossOut --weight CacheMisses",
        "annotate CrossOut --weight CacheMisses",
        "counters --by thread",
        "counters --process primes --to 500",
        "memory",
        "memory --by time",
    ];
    assert_export_agrees(&TraceFile::sample("cache.etl"), &["--symbols", &programs("pascal")], &commands);
}

#[test]
fn a_weight_in_ones_own_sql_carries_its_unit() {
    let (trace, weight) = (TraceFile::sample("cache.etl"), ["--weight", "CacheMisses"]);
    let (saved, misses) = (trace.scratch("saved.sql"), samples::cache().play().1.miss_samples.len() as f64 * INTERVAL);
    std::fs::write(&saved, crate::support::run(["queries", "hotspots"]).success().stdout).unwrap();
    let rows = trace.rows(&[&saved, weight[0], weight[1]]);
    assert_eq!((rows.sum("self"), rows[0].text("unit")), (misses, "CacheMisses"));
    assert!(!rows[0].0.keys().any(|column| column.ends_with("_ms")), "{rows:?}");
    let path = trace.path.to_str().unwrap();
    let compared = crate::support::run(["diff", path, path, &saved, weight[0], weight[1], "--format", "json"]).rows();
    assert_eq!(compared.sum("after_self"), misses);
    let sql = "SELECT sum(self_ns) / 1e6 AS cpu_ms FROM function_weights";
    trace.run(&["sql", sql, weight[0], weight[1]]).failure(2, &["cpu_ms would count CacheMisses"]);
}
