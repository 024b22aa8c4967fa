//! Which program, and which part of it, each side is.

use super::{Runs, app, assert_has, computing, diff};
use crate::support::TraceFile;
use crate::synthetic::MS;
use crate::synthetic::simulator::{Program, Script, Workload};

#[test]
fn two_parts_of_one_trace() {
    let child = |name: &str, ms: u64| Program::new(&format!(r"C:\app\{name}.exe"), Script::new().compute(ms * MS));
    let main = Script::new().mark("a").compute(100 * MS).mark("b").compute(250 * MS).mark("c");
    let main = main.start_thread(&Script::named("quick").compute(30 * MS));
    let main = main.start_thread(&Script::named("slow").compute(90 * MS)).join_threads();
    let main = main.spawn(child("old", 40)).wait_for_child().spawn(child("new", 240)).wait_for_child();
    let trace = TraceFile::new(app(main).play().0);
    let parts = [
        ("--before-from a --before-to b --after-from b --after-to c", 100.0, 250.0),
        ("--from a --to c --before-to b", 100.0, 350.0),
        ("--before-thread quick --after-thread slow", 30.0, 90.0),
        ("--before-process old --after-process new", 40.0, 240.0),
        ("--process old --after-process new", 40.0, 240.0),
    ];
    for (args, before, after) in parts {
        let args: Vec<&str> = args.split(' ').collect();
        let rows = diff(&trace.path, &trace.path, &[&args[..], &["--format", "json"]].concat()).rows();
        assert_eq!((rows.sum("before_ms"), rows.sum("after_ms")), (before, after), "{args:?}");
        let text = diff(&trace.path, &trace.path, &args).success().stdout;
        assert_has(&text, &format!("took {before} ms before and {after} ms after"));
    }
}

#[test]
fn a_scope_that_matches_nothing_on_one_side_is_an_error() {
    let runs = Runs::fast_and_slow();
    runs.run(&["--process", "SearchIndexer"]).failure(1, &["error: before: ", "no process matches"]);
    runs.run(&["--after-thread", "nobody"]).failure(1, &["error: after: ", "no thread matches"]);
    runs.run(&["--from", "2s"]).failure(1, &["error: before: ", "outside the trace"]);
    runs.run(&["--process", "viewer", "--after-to", "5ms"]).failure(1, &["error: after: ", "nothing runs"]);
    runs.run(&["--after-process", "SearchIndexer"]).failure(1, &["error: before: ", "--before-process"]);
    runs.run(&["--process", "nobody"]).failure(1, &["no process matches"]);
}

#[test]
fn one_sides_program_names_the_others() {
    let rows = Runs::fast_and_slow().rows(&["--by", "process", "--before-process", "viewer"]);
    assert_eq!(rows.texts("process"), ["viewer.exe"]);
    assert_has(&Runs::fast_and_slow().rows(&["--by", "process", "--all"]).texts("process").join(" "), "SearchIndexer");
}

#[test]
fn two_different_programs_are_not_passed_over_for_what_the_traces_share() {
    let desktop = Program::new(r"C:\Windows\dwm.exe", Script::new().compute(5 * MS).wait("frame"));
    let other = Workload::new(4).launch(Program::new(r"C:\app\other.exe", Script::new().compute(300 * MS)));
    let runs = Runs::of([computing(300), other].map(|workload| workload.existing(desktop.clone())));
    runs.run(&[]).failure(1, &["app.exe before and other.exe after", "--before-process"]);
}

#[test]
fn a_window_that_holds_only_a_stall_keeps_the_program() {
    let trace = TraceFile::new(app(Script::new().compute(200 * MS).sleep(300 * MS).compute(MS)).play().0);
    let args = ["--before-from", "50", "--before-to", "150", "--after-from", "300", "--after-to", "400"];
    let text = diff(&trace.path, &trace.path, &args).success().stdout;
    assert_has(&text, "Both parts last 100 ms.");
    assert_has(&text, "100 ms less computing [compute: app.exe]");
    assert_has(&text, "100 ms more sleeping in app.exe+0x");
}
