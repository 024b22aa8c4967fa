//! The options that select processes, threads, modules and times.

use crate::scenes::{A, B, EXE, HELPER, MAIN, NTDLL, PID, app, assert_mentions, assert_rows, finish, image, sample};
use crate::support::TraceFile;
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{MS, Process};

/// Every part has its own power of two of samples, so a sum tells which parts were selected.
fn machine() -> TraceFile {
    let mut trace = app();
    trace.at(0).name_thread(HELPER, "Decoder 1");
    trace.existing(Process::new(200, "Child.exe").parent(PID), &[204], &[&image(r"C:\app\a.dll", A)]);
    trace.existing(Process::new(300, "grandchild.exe").parent(200), &[304], &[]);
    trace.existing(Process::new(400, "application.exe"), &[404], &[]);
    sample(&mut trace, MAIN, 0..1, &[NTDLL, A, EXE]);
    sample(&mut trace, HELPER, 1..3, &[B, EXE]);
    trace.at(3 * MS).mark("begin work");
    sample(&mut trace, 204, 3..7, &[A]);
    sample(&mut trace, 304, 7..15, &[EXE]);
    trace.at(15 * MS).mark("done");
    sample(&mut trace, 404, 15..31, &[EXE]);
    finish(trace, 40)
}

#[track_caller]
fn assert_selects(cases: &[(&[&str], u32)]) {
    let file = machine();
    for &(options, samples) in cases {
        let rows = file.rows(&[&["hotspots", "--by", "thread"], options].concat());
        assert_eq!(rows.sum("samples"), f64::from(samples), "{options:?}");
        assert!((rows.sum("self_pct") - 100.0).abs() < 0.1, "shares are of the selection: {options:?} {rows:#?}");
    }
}

#[test]
fn processes_by_name_pid_or_glob_with_their_descendants() {
    assert_selects(&[
        (&[], 31),
        (&["--process", "app"], 15),
        (&["--process", "APP.EXE", "--no-children"], 3),
        (&["--process", "child"], 12),
        (&["--process", "200", "--no-children"], 4),
        (&["--process", "app*", "--no-children"], 19),
        (&["--process", "grandchild", "--process", "400"], 24),
        (&["--process", "app", "--process", "child"], 15),
    ]);
}

#[test]
fn threads_and_modules() {
    assert_selects(&[
        (&["--thread", "decoder*"], 2),
        (&["--thread", "104", "--thread", "304"], 9),
        (&["--module", "A.DLL"], 5),
        (&["--module", "a.dll", "--module", "b.*"], 7),
        (&["--module", "a.dll", "--process", "child"], 4),
    ]);
}

#[test]
fn times_and_marks() {
    assert_selects(&[
        (&["--from", "7"], 24),
        (&["--to", "7ms"], 7),
        (&["--from", "0.001s", "--to", "0.015s"], 14),
        (&["--from", "begin work", "--to", "done"], 12),
        (&["--from", "done", "--to", "1000s"], 16),
    ]);
}

#[test]
fn what_matches_nothing_is_an_error_that_lists_what_there_is() {
    let file = machine();
    file.run(&["hotspots", "--process", "nosuch"]).failure(1, &["nosuch", "application.exe", "grandchild.exe"]);
    file.run(&["hotspots", "--process", "app", "--process", "typo"]).failure(1, &["typo"]);
    file.run(&["hotspots", "--thread", "nosuch"]).failure(1, &["nosuch", "Decoder 1"]);
    file.run(&["hotspots", "--module", "nosuch.dll"]).failure(1, &["nosuch.dll", "a.dll"]);
    file.run(&["hotspots", "--from", "nosuch"]).failure(2, &["nosuch", "begin work"]);
}

#[test]
fn an_empty_span_of_time_is_an_error() {
    let file = machine();
    file.run(&["hotspots", "--from", "20", "--to", "10"]).failure(2, &["--from", "--to"]);
    file.run(&["hotspots", "--from", "5s", "--to", "6s"]).failure(1, &["outside", "40 ms"]);
}

#[test]
fn own_code_is_outside_windows_unless_told_otherwise() {
    let file = machine();
    let own =
        |options: &[&str]| file.rows(&[&["hotspots", "--by", "own-function", "--thread", "104"], options].concat());
    assert_rows(&own(&[]).with("samples", 1), "module", "self_ms", &[("a.dll", 1.0)]);
    assert_rows(&own(&["--mine", "*.exe"]).with("samples", 1), "module", "self_ms", &[("app.exe", 1.0)]);
}

#[test]
fn waits_default_to_the_busiest_tree_and_profiles_to_the_machine() {
    let works = |compute_ms, sleep_ms| Script::new().compute(compute_ms * MS).sleep(sleep_ms * MS).compute(10 * MS);
    let child = Program::new(r"C:\app\child.exe", works(100, 30));
    let parent = Program::new(r"C:\app\parent.exe", Script::new().compute(20 * MS).spawn(child).wait_for_child());
    let bystander = Program::new(r"C:\other\bystander.exe", works(40, 70));
    let tracer = Program::new(r"C:\tools\xperf.exe", works(400, 50));
    let file = TraceFile::new(Workload::new(4).existing(bystander).existing(tracer).launch(parent).play().0);

    let waiters = |options: &[&str]| {
        let rows = file.rows(&[&["waits", "--by", "thread"], options].concat());
        let mut names: Vec<String> = rows.texts("process").into_iter().map(String::from).collect();
        names.sort();
        names
    };
    assert_eq!(waiters(&[]), ["child.exe", "parent.exe"]);
    assert!(waiters(&["--all"]).contains(&"bystander.exe".into()));
    assert_mentions(&file.run(&["waits"]).success().stdout, &["parent.exe"]);
    assert_eq!(
        file.rows(&["hotspots", "--by", "tool"]).texts("tool"),
        ["xperf.exe", "child.exe", "bystander.exe", "parent.exe"]
    );
}

#[test]
fn a_window_in_which_nothing_runs_keeps_the_busiest_tree() {
    let app = Program::new(r"C:\app\app.exe", Script::new().compute(20 * MS).sleep(100 * MS));
    let file = TraceFile::new(Workload::new(1).launch(app).play().0);
    let waits = file.rows(&["waits", "--by", "thread", "--from", "50", "--to", "80"]);
    assert_rows(&waits, "process", "total_ms", &[("app.exe", 30.0)]);
}
