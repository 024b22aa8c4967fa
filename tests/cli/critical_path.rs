//! Where the critical path starts, ends and goes.

use crate::scenes::assert_mentions;
use crate::support::{Rows, TraceFile, assert_near};
use crate::synthetic::MS;
use crate::synthetic::simulator::{Program, Script, Workload};

#[track_caller]
fn assert_tools(rows: &Rows, expected: &[(&str, f64)]) {
    assert_eq!(rows.len(), expected.len(), "{rows:#?}");
    for &(tool, time) in expected {
        assert_near(rows.one("tool", tool).number("path_ms"), time, 0.1);
    }
}

/// From 10 ms on the client computes for 20, waits 50 for a server that is not its child, and computes for 30.
fn client_and_server() -> TraceFile {
    let server =
        Script::new().wait_for_work(r"Global\request").compute(50 * MS).signal(r"Global\reply").compute(70 * MS);
    let client = Script::new().compute(20 * MS).mark("asking").signal(r"Global\request").wait(r"Global\reply");
    let client = Program::new(r"C:\app\client.exe", client.mark("answered").compute(30 * MS));
    TraceFile::new(Workload::new(2).existing(Program::new(r"C:\db\server.exe", server)).launch(client).play().0)
}

#[test]
fn it_follows_a_waker_outside_the_selection_and_states_its_end() {
    let file = client_and_server();
    assert_tools(&file.rows(&["critical-path", "--process", "client"]), &[("client.exe", 50.0), ("server.exe", 50.0)]);
    let steps = file.rows(&["critical-path", "--process", "client", "--by", "step"]);
    for (step, (start, time)) in steps.iter().zip([(10.0, 20.0), (30.0, 50.0), (80.0, 30.0)]) {
        assert_near(step.number("start_ms"), start, 0.1);
        assert_near(step.number("path_ms"), time, 0.1);
    }
    assert_eq!(steps.len(), 3);
    assert_mentions(&file.run(&["critical-path", "--process", "client"]).success().stdout, &["110"]);
}

#[test]
fn from_and_to_are_its_ends() {
    let file = client_and_server();
    let between = |from, to| file.rows(&["critical-path", "--process", "client", "--from", from, "--to", to]);
    assert_tools(&between("60", "90"), &[("client.exe", 10.0), ("server.exe", 20.0)]);
    assert_tools(&between("asking", "answered"), &[("client.exe", 0.0), ("server.exe", 50.0)]);
}

#[test]
fn a_wake_up_from_a_dpc_does_not_lead_to_the_thread_it_interrupted() {
    let bystander = Program::new(r"C:\other\bystander.exe", Script::new().priority(4).compute(300 * MS));
    let main = Script::new().compute(10 * MS).sleep(40 * MS).read(r"C:\data\a.bin", 512, 30 * MS);
    let workload = Workload::new(1).existing(bystander).launch(Program::new(r"C:\app\app.exe", main));
    let path = TraceFile::new(workload.play().0).rows(&["critical-path", "--process", "app"]);
    assert_tools(&path, &[("app.exe", 80.0)]);
    for (column, time) in [("compute_ms", 10.0), ("wait_ms", 40.0), ("io_ms", 30.0)] {
        assert_near(path[0].number(column), time, 0.1);
    }
}

#[test]
fn a_program_that_does_not_exit_has_a_path_to_a_thread() {
    let worker = Script::named("worker").repeat(100, |script, _| script.compute(8 * MS).sleep(2 * MS));
    let main = Script::new().compute(15 * MS).start_thread(&worker).join_threads();
    let file =
        TraceFile::new(Workload::new(2).launch(Program::new(r"C:\app\app.exe", main)).stop_at(220 * MS).play().0);
    file.run(&["critical-path"]).failure(1, &["--thread"]);
    let path = file.rows(&["critical-path", "--thread", "worker", "--from", "100"]);
    assert_tools(&path, &[("app.exe", 120.0)]);
    assert_near(path[0].number("compute_ms"), 96.0, 0.5);
}
