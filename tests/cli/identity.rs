//! Which process, thread and module an event belongs to, when ids are reused and rundowns are missing.

use crate::scenes::{A, EXE, HELPER, MAIN, PID, app, app_with, assert_rows, finish, image, sample};
use crate::support::TraceFile;
use crate::synthetic::{Leaves, MS, Options, Process, Thread, Trace};

fn start(trace: &mut Trace, at_ms: u64, process: Process, tid: u32) {
    let (pid, exe) = (process.pid, image(&format!(r"C:\bin\{}", process.name), EXE));
    trace.at(at_ms * MS).start_process(process).start_thread(Thread::new(pid, tid)).load(pid, &exe);
}

/// Three processes in turn with one pid, tid and load address. Only the first has a child, which outlives it.
fn reused_ids() -> TraceFile {
    let mut trace = Trace::new();
    start(&mut trace, 10, Process::new(200, "first.exe"), 204);
    sample(&mut trace, 204, 10..13, &[EXE]);
    start(&mut trace, 15, Process::new(300, "orphan.exe").parent(200), 304);
    trace.at(20 * MS).end_process(200, 1);
    start(&mut trace, 30, Process::new(200, "second.exe"), 204);
    sample(&mut trace, 204, 30..35, &[EXE]);
    trace.at(40 * MS).end_process(200, 2);
    sample(&mut trace, 304, 41..43, &[EXE]);
    start(&mut trace, 50, Process::new(200, "second.exe"), 204);
    sample(&mut trace, 204, 50..57, &[EXE]);
    finish(trace, 100)
}

#[test]
fn a_reused_pid_is_another_process() {
    let file = reused_ids();
    let processes = file.rows(&["processes"]).with("pid", 200);
    assert_eq!(processes.len(), 3);
    processes.one("exit_code", 1).assert(&[("start_ms", 10.0), ("end_ms", 20.0), ("cpu_ms", 3.0)]);
    processes.one("exit_code", 2).assert(&[("start_ms", 30.0), ("end_ms", 40.0), ("cpu_ms", 5.0)]);
    // 259 is only Windows's way to say that it is still running.
    processes.one("exit_code", ()).assert(&[("start_ms", 50.0), ("cpu_ms", 7.0)]);

    for by in ["process", "thread"] {
        let rows = file.rows(&["hotspots", "--by", by]);
        assert_eq!(rows.iter().map(|row| row.integer("samples")).collect::<Vec<_>>(), [7, 5, 3, 2]);
        assert_eq!(rows.texts("process"), ["second.exe", "second.exe", "first.exe", "orphan.exe"]);
    }
    let by_name = [("second.exe", 12.0), ("first.exe", 3.0), ("orphan.exe", 2.0)];
    assert_rows(&file.rows(&["hotspots", "--by", "tool"]), "tool", "samples", &by_name);
    assert_rows(&file.rows(&["hotspots", "--by", "module"]), "module", "samples", &by_name);
}

#[test]
fn a_child_stays_with_the_parent_it_had_at_its_start() {
    let file = reused_ids();
    assert_eq!(
        file.rows(&["hotspots", "--by", "tool", "--process", "first"]).texts("tool"),
        ["first.exe", "orphan.exe"]
    );
    assert_eq!(file.rows(&["hotspots", "--by", "tool", "--process", "second"]).texts("tool"), ["second.exe"]);
}

#[test]
fn a_process_is_not_the_parent_of_an_older_one_that_names_its_pid() {
    let mut trace = Trace::new();
    trace.existing(Process::new(300, "old.exe").parent(200), &[304], &[]);
    start(&mut trace, 10, Process::new(200, "young.exe"), 204);
    sample(&mut trace, 204, 11..12, &[EXE]);
    sample(&mut trace, 304, 12..14, &[EXE]);
    let rows = finish(trace, 20).rows(&["hotspots", "--by", "tool", "--process", "young"]);
    assert_eq!(rows.texts("tool"), ["young.exe"]);
}

#[test]
fn a_tid_moves_to_another_process() {
    let mut trace = app();
    trace.existing(Process::new(200, "other.exe"), &[204], &[]);
    sample(&mut trace, HELPER, 1..4, &[A]);
    trace.at(5 * MS).end_thread(HELPER);
    trace.at(6 * MS).start_thread(Thread::new(200, HELPER));
    sample(&mut trace, HELPER, 7..9, &[A]);
    let file = finish(trace, 10);
    assert_rows(&file.rows(&["hotspots", "--by", "tool"]), "tool", "samples", &[("app.exe", 3.0), ("other.exe", 2.0)]);
    // a.dll is loaded in app.exe only.
    assert_rows(&file.rows(&["hotspots"]), "function", "samples", &[("[a.dll]", 3.0), ("[unknown code]", 2.0)]);
}

#[test]
fn either_rundown_alone_names_what_was_there_all_along() {
    for (start_rundown, end_rundown) in [(true, false), (false, true)] {
        let mut trace = app_with(Options { start_rundown, end_rundown, ..Options::default() });
        sample(&mut trace, MAIN, 1..4, &[A]);
        let file = finish(trace, 10);
        assert_rows(&file.rows(&["hotspots", "--by", "tool"]), "tool", "samples", &[("app.exe", 3.0)]);
        assert_rows(&file.rows(&["hotspots", "--by", "module"]), "module", "samples", &[("a.dll", 3.0)]);
        assert_eq!(file.rows(&["threads"]).with("pid", PID).len(), 2);
    }
}

#[test]
fn what_is_first_met_at_its_end_was_there_from_the_start() {
    let mut trace = app_with(Options { start_rundown: false, ..Options::default() });
    sample(&mut trace, MAIN, 1..4, &[A]);
    trace.at(5 * MS).end_process(PID, 0);
    start(&mut trace, 6, Process::new(PID, "next.exe"), MAIN);
    sample(&mut trace, MAIN, 7..9, &[EXE]);
    let file = finish(trace, 10);
    assert_rows(&file.rows(&["hotspots", "--by", "tool"]), "tool", "samples", &[("app.exe", 3.0), ("next.exe", 2.0)]);
    assert_rows(&file.rows(&["hotspots", "--by", "module"]), "module", "samples", &[("a.dll", 3.0), ("next.exe", 2.0)]);
}

#[test]
fn a_process_never_named_goes_by_its_pid() {
    let mut trace = app_with(Options { start_rundown: false, end_rundown: false, ..Options::default() });
    sample(&mut trace, MAIN, 1..4, &[A]);
    assert_rows(&finish(trace, 10).rows(&["hotspots", "--by", "process"]), "process", "samples", &[("[pid 100]", 3.0)]);
}

#[test]
fn a_thread_and_its_process_live_until_the_last_switch_out() {
    let mut trace = Trace::new();
    start(&mut trace, 10, Process::new(200, "brief.exe"), 204);
    trace.at(10 * MS).runs(204);
    trace.at(20 * MS).end_process(200, 0);
    sample(&mut trace, 204, 21..23, &[EXE]);
    trace.at(23 * MS).switch(204, 0, Leaves::Terminated);
    let file = finish(trace, 50);
    file.rows(&["threads"]).one("tid", 204).assert(&[("end_ms", 23.0), ("cpu_ms", 13.0)]);
    file.rows(&["processes"]).one("pid", 200).assert(&[("end_ms", 23.0), ("cpu_ms", 13.0)]);
    assert_rows(&file.rows(&["hotspots", "--by", "tool"]), "tool", "samples", &[("brief.exe", 2.0)]);
}

#[test]
fn an_address_belongs_to_the_module_loaded_at_that_time() {
    let mut trace = app();
    let (old, new) = (image(r"C:\app\a.dll", A), image(r"C:\app\replacement.dll", A));
    sample(&mut trace, MAIN, 1..4, &[A]);
    trace.at(10 * MS).unload(PID, old.base);
    trace.at(20 * MS).load(PID, &new);
    sample(&mut trace, MAIN, 21..26, &[A]);
    sample(&mut trace, MAIN, 26..27, &[new.base + u64::from(new.size)]);
    let expected = [("[a.dll]", 3.0), ("[replacement.dll]", 5.0), ("[unknown code]", 1.0)];
    let file = finish(trace, 30);
    assert_rows(&file.rows(&["hotspots"]), "function", "samples", &expected);
    let module = file.rows(&["modules"]).one("module", "replacement.dll");
    assert_eq!((module.text("path"), module.integer("samples")), (r"C:\app\replacement.dll", 5));
}

#[test]
fn threads_are_named_at_their_start_or_later() {
    let mut trace = app();
    trace.at(MS).by(MAIN).start_thread(Thread::new(PID, 112).named("naïve 工人").starting_at(A));
    trace.at(2 * MS).name_thread(HELPER, "renamed");
    sample(&mut trace, 112, 3..5, &[EXE]);
    let threads = finish(trace, 10).rows(&["threads"]);
    let started = threads.one("tid", 112);
    assert_eq!(started.assert(&[("start_ms", 1.0), ("cpu_ms", 2.0)]).text("thread"), "naïve 工人");
    assert!(started.text("start_function").contains("a.dll"), "{started:?}");
    assert_eq!(started.text("top_function"), "[app.exe]");
    assert_eq!(threads.one("tid", HELPER).text("thread"), "renamed");
}
