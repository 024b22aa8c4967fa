//! A simulated desktop: nothing on it is busy, stalled or waiting, until a program is.

use crate::scenes::assert_mentions;
use crate::support::{TraceFile, assert_near};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{MS, SECOND};

fn desktop() -> Workload {
    Workload::new(4).on_a_desktop(3 * SECOND)
}

#[test]
fn an_idle_machine_has_no_subject_and_no_stalls() {
    let file = TraceFile::new(desktop().play().0);
    let summary = file.run(&[]).success().stdout;
    assert_mentions(&summary, &["nothing was busy"]);
    assert!(!summary.contains("stopped for"), "{summary}");
    for process in ["svchost", "explorer", "dwm", "gzserv"] {
        assert_eq!(*file.rows(&["stalls", "--process", process]), [], "{process}");
        assert!(file.rows(&["waits", "--process", process]).sum("total_ms") < 1.0, "{process}");
    }
    assert_mentions(&file.run(&["stalls", "--process", "svchost"]).success().stdout, &["no stalls"]);
}

#[test]
fn the_scope_is_the_program_that_worked_and_not_its_launcher_or_the_tracer() {
    let worker = Program::new(r"C:\app\solver.exe", Script::new().compute(700 * MS));
    let file = TraceFile::new(desktop().launch(worker).play().0);
    assert_eq!(file.rows(&["critical-path"]).texts("tool"), ["solver.exe"]);
    assert_mentions(&file.run(&[]).success().stdout, &["solver.exe lived 700"]);
}

#[test]
fn being_idle_until_a_childs_message_comes_is_not_waiting_for_the_child() {
    const INBOX: &str = r"Global\inbox";
    let renderer = Script::new().repeat(5, |script, _| script.sleep(300 * MS).compute(MS).signal(INBOX));
    let browser = Script::new().spawn(Program::new(r"C:\web\renderer.exe", renderer.wait("never")));
    let browser = browser.repeat(6, |script, _| script.wait_for_message(INBOX).compute(2 * MS));
    let file = TraceFile::new(desktop().launch(Program::new(r"C:\web\browser.exe", browser)).play().0);
    file.rows(&["breakdown", "--process", "browser"]).one("tool", "browser.exe").assert(&[("child_ms", 0.0)]);
    assert_eq!(*file.rows(&["stalls", "--process", "browser"]), []);
}

#[test]
fn a_pipe_is_known_by_its_wakers_stack() {
    let writer = Program::new(r"C:\bin\sort.exe", Script::new().sleep(20 * MS).compute(90 * MS).signal(r"Global\line"));
    let reader = Script::new().compute(10 * MS).read_pipe(r"Global\line").compute(10 * MS);
    let file = TraceFile::new(desktop().existing(writer).launch(Program::new(r"C:\bin\head.exe", reader)).play().0);
    let wait = &file.rows(&["waits", "--process", "head"])[0];
    assert_eq!((wait.text("kind"), wait.text("evidence")), ("pipe", "waker's stack"));
    assert_near(wait.number("total_ms"), 90.0, 0.1);
}

#[test]
fn a_chain_never_blames_a_thread_for_time_before_it_existed() {
    let latecomer = Script::named("latecomer").compute(2 * MS).signal("done");
    let planner = Script::named("planner").wait_for_work("ask").compute(200 * MS).start_thread(&latecomer);
    let main = Script::named("main").start_thread(&planner).repeat(30, |script, round| {
        let script = script.function(1).idle(4 * MS).function(2).compute(MS);
        if round == 20 { script.function(3).signal("ask").wait("done") } else { script }
    });
    let file = TraceFile::new(desktop().launch(Program::new(r"C:\app\app.exe", main)).play().0);
    let stall = file.rows(&["stalls", "--process", "app"]).one("thread", "main");
    assert!(
        stall.text("chain").ends_with("planner: compute 200 ms") && !stall.text("chain").contains("latecomer"),
        "{stall:?}"
    );
}

#[test]
fn an_idle_threads_path_does_not_blame_the_idleness_of_those_who_send_it_messages() {
    let path = TraceFile::new(desktop().play().0).rows(&["critical-path", "--thread", "messages"]);
    assert!(path.with("tool", "dwm.exe").sum("path_ms") < 5.0, "{path:#?}");
    assert!(path.one("tool", "explorer.exe").number("wait_ms") > 2900.0, "{path:#?}");
}
