//! An answer does not depend on what else was loaded, or on what was asked before.

use etl_analyze::{Options, Sources, Trace};

use crate::real_traces::real;

use crate::support::{TraceFile, programs, run, testdata};
use crate::synthetic::MS;
use crate::synthetic::simulator::{Program, Script, Workload};

/// An export loads every part of a trace, and a query only those that its tables ask for.
fn assert_tables_equal_their_export(trace: &TraceFile, options: &[&str], off_cpu: &[&str]) {
    let folder = trace.scratch("all");
    trace.run(&[&["export", &folder, "--format", "csv"], options, off_cpu].concat()).success();
    let tables = run(["tables", "--format", "json"]).rows();
    let mut names = tables.texts("table");
    names.dedup();
    let mut compared = 0;
    for name in names {
        let sql = format!("SELECT * FROM {name}");
        let alone = trace.run(&[&["sql", &sql, "--format", "csv"], options, off_cpu].concat());
        // Only profiles take --time. A program that does not exit has no path or prediction, and only a build a floor.
        let may_be_refused = ["path_steps", "path_threads", "predictions", "floor_steps"].contains(&name);
        if alone.code == Some(2) && !off_cpu.is_empty() || may_be_refused && alone.code == Some(1) {
            continue;
        }
        let with_all = std::fs::read_to_string(format!("{folder}/{name}.csv")).unwrap();
        let alone = alone.success().stdout;
        let difference = alone.lines().zip(with_all.lines()).find(|(ours, theirs)| ours != theirs);
        assert!(alone == with_all, "{name} of {:?} with {options:?} differs at {difference:#?}", trace.path);
        compared += 1;
    }
    assert!(compared >= if off_cpu.is_empty() { 44 } else { 12 }, "only {compared} tables were compared");
}

#[test]
fn each_table_is_the_same_whatever_else_was_loaded() {
    let (build, mixed, symbols) = (TraceFile::sample("build.etl"), TraceFile::sample("mixed.etl"), programs("mixed"));
    assert_tables_equal_their_export(&build, &["--process", "cp"], &[]);
    assert_tables_equal_their_export(&build, &["--from", "300ms", "--to", "600ms"], &[]);
    assert_tables_equal_their_export(&mixed, &["--symbols", &symbols], &[]);
    assert_tables_equal_their_export(&mixed, &["--symbols", &symbols], &["--time", "wait"]);
}

#[test]
#[ignore = "needs ../shared"]
fn each_table_of_a_real_trace_is_the_same_whatever_else_was_loaded() {
    for name in
        ["win10-wakeups.etl.zip", "perfview-net45-x86-win7.etl.zip", "perfview-net452-x64.etl", "filtrace-diskio.etl"]
    {
        assert_tables_equal_their_export(&real(name), &[], &[]);
    }
}

#[test]
fn the_elapsed_time_reaches_the_last_switch_whatever_is_joined() {
    let work = Program::new(r"C:\app.exe", Script::new().compute(5 * MS));
    let (bytes, truth) = Workload::new(1).launch(work).play();
    let (start, end) = truth.span(&truth.tree("app.exe"));
    let trace = TraceFile::new(bytes);
    for from in ["params", "params CROSS JOIN (SELECT count(*) AS n FROM threads) AS t"] {
        let rows = trace.rows(&["sql", &format!("SELECT elapsed_ns FROM {from}"), "--process", "app"]);
        assert_eq!(rows[0].integer("elapsed_ns") as u64, end - start, "{from}");
    }
}

#[test]
fn a_later_question_reads_no_symbol_file_again() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(programs("mixed/codec.dll"), folder.path().join("codec.dll")).unwrap();
    let sources = Sources::new().symbols(folder.path().to_str().unwrap());
    let trace = Trace::open_with(testdata("mixed.etl"), &sources).unwrap();
    let hottest = |options: Options| {
        let rows = trace.query("hotspots", &options).unwrap();
        rows.column("function").unwrap().str().unwrap().get(0).unwrap().to_owned()
    };
    assert_eq!(hottest(Options::new()), "transform_block");
    folder.close().unwrap();
    assert_eq!(hottest(Options::new().process("render").by("line")), "transform_block");
}

#[test]
fn questions_asked_at_once_from_rayons_own_threads_are_all_answered() {
    use rayon::prelude::*;

    let trace = Trace::open(testdata("packets.etl")).unwrap();
    let ask = |round: usize| trace.query(["waits", "stalls", "hotspots"][round % 3], &Options::new()).unwrap();
    let answers: Vec<_> = (0..24).into_par_iter().map(ask).collect();
    assert!(answers.iter().zip(&answers[3..]).all(|(first, again)| first.height() > 0 && first.equals_missing(again)));
}
