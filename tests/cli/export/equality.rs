//! An export gives its trace's rows for every query, and `diff` finds nothing between the two.

use std::path::Path;

use rayon::prelude::*;

use super::export;
use crate::support::{Output, Row, TraceFile, command, run};
use crate::synthetic::{Image, MS, Process, Trace};

/// What the list of queries does not reach.
const WITH_OPTIONS: &[&str] = &[
    "summary",
    "waits --all --include-idle",
    "locks --all",
    "stalls --all",
    "hotspots --all --weight alloc",
    "hotspots --all --weight commit",
    "hotspots --weight CacheMisses",
    "hotspots --region *#slowest",
    "what-if --cores 1 --without io",
];

const COMPARED: &[&str] = &[
    "hotspots",
    "hotspots --weight alloc",
    "hotspots --weight commit",
    "hotspots --time wall --by thread",
    "breakdown --by thread",
    "waits --by thread",
    "parallelism",
    "critical-path",
    "disk",
    "files",
    "interrupts",
    "locks",
    "regions",
    "gc",
    "counters",
    "memory",
    "what-if",
];

/// Each built-in query and grouping, as arguments. With no glob, `log` and `regions` give all that there is.
fn every_query(function: &str) -> Vec<Vec<String>> {
    let words = |query: &Row| {
        let argument = (query.get("argument") == "FUNCTION").then(|| function.to_owned());
        let by = query.get("by").as_str().map(|by| format!("--by={by}"));
        [Some(query.text("query").to_owned()), argument, by].into_iter().flatten().collect()
    };
    let with_options = WITH_OPTIONS.iter().map(|line| line.split(' ').map(String::from).collect());
    run(["queries", "--format", "json"]).rows().iter().map(words).chain(with_options).collect()
}

fn difference(trace: &TraceFile, only_trace: &[&str], exported: &TraceFile, args: &[&str]) -> Option<String> {
    let args = [args, &["--format", "json"]].concat();
    let (original, again) = (trace.run(&[&args, only_trace].concat()), exported.run(&args));
    let what = format!("{:?} {args:?}", trace.path);
    if original.code != again.code || !matches!(original.code, Some(0 | 1)) {
        return Some(format!("{what}: {} against {}", original.stderr, again.stderr));
    }
    let first = original.stdout.lines().zip(again.stdout.lines()).find(|(ours, theirs)| ours != theirs);
    (original.stdout != again.stdout).then(|| format!("{what} differs at {first:?}"))
}

#[track_caller]
pub fn assert_same(trace: &TraceFile, only_trace: &[&str], exported: &TraceFile, args: &[&str]) {
    assert_eq!(difference(trace, only_trace, exported, args), None);
}

pub fn assert_every_query_same(trace: &TraceFile, sources: &[&str]) -> TraceFile {
    let exported = export(trace, sources);
    let sql = "SELECT module || '!' || function AS name FROM own_function_weights ORDER BY self_ns DESC, name";
    let hottest = trace.rows(&[&["sql", sql], sources].concat());
    let queries = every_query(hottest.first().map_or("main", |row| row.text("name")));
    let differ =
        |query: &Vec<String>| difference(trace, sources, &exported, &Vec::from_iter(query.iter().map(|it| &**it)));
    let differences: Vec<String> = queries.par_iter().filter_map(differ).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    exported
}

pub fn assert_no_difference(trace: &TraceFile, exported: &TraceFile) {
    let diff = |args: &[&str]| Output::of(command().arg("diff").args([&trace.path, &exported.path]).args(args));
    let has_no_answer = |output: &Output| output.stderr.contains("error: before and after: ");
    let has_changed =
        |row: &Row| row.0.iter().any(|(name, it)| name.starts_with("delta") && *it != 0.0 && !it.is_null());
    COMPARED.par_iter().for_each(|query| {
        let scope: &[&str] = if ["critical-path", "what-if"].contains(query) { &[] } else { &["--all"] };
        let args = [&Vec::from_iter(query.split(' ')), scope, &["--format", "json"]].concat();
        let output = diff(&args);
        if output.code != Some(0) && (has_no_answer(&output) || trace.run(&args).code == Some(1)) {
            return;
        }
        let changed = output.rows().iter().find(|row| has_changed(row)).cloned();
        assert_eq!(changed, None, "{:?} {query}", trace.path);
    });
    let verdict = diff(&["waits", "--all"]);
    assert!(verdict.stdout.contains("No change in any one") || has_no_answer(&verdict), "{verdict:#?}");
}

fn assert_folder_same(folder: &str, least: usize) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(folder);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "etl" || extension == "zip"));
    assert!(paths.len() >= least, "{paths:?}");
    for path in paths {
        let trace = TraceFile { path, folder: tempfile::tempdir().unwrap() };
        assert_no_difference(&trace, &assert_every_query_same(&trace, &[]));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn exports_of_real_traces_answer_the_same_and_differ_in_nothing() {
    assert_folder_same("traces", 12);
}

#[test]
#[ignore = "needs ../shared"]
fn so_do_those_of_the_scripted_cases() {
    assert_folder_same("cases", 6);
    assert_folder_same("cases/diagnosis", 10);
}

#[test]
fn a_stack_that_spans_two_pieces_of_its_table_is_read_whole() {
    let app = Image::new(r"C:\app\app.exe", 0x40_0000, 0x10_0000);
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[104], &[&app]);
    // 70,000 rows, where a piece has 65,536.
    for sample in 1..=700 {
        let stack = Vec::from_iter((0..100).map(|frame| app.at(0x1000 + 16 * (sample + frame))));
        trace.at(sample * MS).sample_with_stack(104, &stack);
    }
    let trace = TraceFile::new(trace.finish(701 * MS));
    assert_same(&trace, &[], &export(&trace, &[]), &["hotspots", "--by", "address"]);
}

#[test]
fn an_export_of_regions_holds_only_the_time_inside_them() {
    let trace = TraceFile::sample("request.etl");
    let carts = ["--region", "Request[url=/cart*]"];
    for scope in [
        &carts[..],
        &[&carts[..], &["--all"]].concat(),
        &[&carts[..], &["--thread", "price*"]].concat(),
        &["--region", "Request#37"],
    ] {
        let exported = export(&trace, scope);
        for query in
            ["breakdown --by thread", "parallelism", "files", "hotspots --by thread --time wall --include-idle"]
        {
            assert_same(&trace, scope, &exported, &Vec::from_iter(query.split(' ')));
        }
    }
    let exported = export(&trace, &carts);
    assert_eq!(exported.rows(&["hotspots"]).sum("self_ms"), 132.0);
    assert_eq!(exported.sql("SELECT region FROM regions").with("region", "Request").len(), 20);
    let stored =
        std::fs::read_to_string(export(&trace, &[&carts[..], &["--format", "csv"]].concat()).path.join("regions.csv"));
    assert!(stored.is_ok_and(|text| text.contains("/cart") && !text.contains("/catalog")));
    assert_same(&export(&exported, &[]), &[], &exported, &["breakdown"]);
    exported.run(&["hotspots", "--from", "450ms", "--to", "451ms"]).failure(1, &["outside the export"]);
}
