//! Situations from people's bug reports, in which a plausible answer is the wrong one.

use crate::scenes::{MAIN, app, assert_mentions, finish};
use crate::support::{TraceFile, assert_near};
use crate::synthetic::simulator::{Program, SERVICES_TIMER, Script, Truth, Workload};
use crate::synthetic::{
    Direction, FileOperation, Header, MS, OpenFile, Process, SECOND, Thread, Trace, US, reason, to_ms,
};

fn play(machine: Workload, main: Script) -> (TraceFile, Truth) {
    let (bytes, truth) = machine.on_a_desktop(2 * SECOND).launch(Program::new(r"C:\app\app.exe", main)).play();
    (TraceFile::new(bytes), truth)
}

fn lock_ms(truth: &Truth) -> f64 {
    let threads = truth.threads_of(&truth.tree("app.exe"));
    to_ms(threads.iter().flat_map(|thread| &thread.intervals).filter(|it| it.kind == "lock").map(|it| it.len()).sum())
}

#[test]
fn a_service_that_held_a_lock_for_a_moment_gets_only_that_moment() {
    let main = Script::new().compute(800 * MS).fire_timer(SERVICES_TIMER).compute(30 * US).hold_kernel_lock(US);
    let (file, truth) = play(Workload::new(4), main.compute(100 * MS));
    let path = file.rows(&["critical-path", "--process", "app"]);
    assert!(lock_ms(&truth) > 0.0);
    path.one("tool", "SearchIndexer.exe").assert(&[("path_ms", lock_ms(&truth))]);
    assert_near(path.one("tool", "app.exe").number("path_ms"), 900.0, 0.2);
}

#[test]
fn threads_that_compute_little_still_have_their_lock_waits_counted() {
    let holder = Script::named("refresher").repeat(5, |script, _| {
        script.function(1).lock("cache").compute(100 * MS).unlock("cache").function(2).sleep(100 * MS)
    });
    let starved = Script::new().repeat(5, |script, round| {
        let script = script.function(3).idle(if round == 0 { MS } else { 101 * MS });
        script.function(4).lock("cache").compute(50 * US).unlock("cache")
    });
    let main = Script::new().start_thread(&holder).repeat(3, |main, _| main.start_thread(&starved)).join_threads();
    let (file, truth) = play(Workload::new(8), main);
    assert!(lock_ms(&truth) > 1400.0);
    let waits = file.rows(&["waits", "--by", "kind", "--process", "app"]);
    waits.one("kind", "lock").assert(&[("count", 15.0), ("total_ms", lock_ms(&truth))]);
    assert_mentions(file.rows(&["locks"])[0].text("top_holder"), &["refresher"]);
}

#[test]
fn a_convoys_time_goes_to_the_holder_and_not_to_the_neighbours_in_the_queue() {
    let holder = Script::named("holder").function(1).lock("db").compute(500 * MS).function(5).unlock("db");
    let waiter = Script::named("waiter").function(2).sleep(MS).function(3).lock("db").compute(MS).unlock("db");
    let main = Script::new().start_thread(&holder).repeat(3, |main, _| main.start_thread(&waiter)).join_threads();
    let (file, truth) = play(Workload::new(8), main);
    let holders = file.rows(&["locks", "--by", "holder", "--process", "app"]);
    assert_near(holders.sum("total_ms"), lock_ms(&truth), 0.001);
    assert_near(holders.one("holder", "holder").number("total_ms"), 3.0 * 499.0, 0.3);
    let site = &file.rows(&["locks", "--process", "app"])[0];
    site.assert(&[("count", 3.0), ("total_ms", lock_ms(&truth)), ("max_waiters", 3.0)]);
    assert_mentions(site.text("top_holder"), &["holder"]);
    assert_eq!(site.text("released_at"), "app.exe+0x2540");
}

#[test]
fn a_chain_goes_on_through_a_ready_spell_to_whoever_held_the_cpu() {
    let worker =
        Script::named("worker").repeat(60, |script, _| script.wait_for_work("go").compute(2 * MS).signal("done"));
    let frames = Script::named("frames")
        .priority(14)
        .start_thread(&worker)
        .repeat(60, |script, _| script.function(1).sleep(8 * MS).function(2).compute(MS).signal("go").wait("done"));
    let updater = Script::new().priority(12).sleep(300 * MS).compute(150 * MS);
    let (file, _) = play(Workload::new(1).existing(Program::new(r"C:\other\updater.exe", updater)), frames);
    let stall = file.rows(&["stalls", "--process", "app"]).one("thread", "frames");
    assert_mentions(stall.text("chain"), &["worker: ready", "updater.exe", "priority 12"]);
}

const FILE: OpenFile = OpenFile { object: 0xFFFF_E000_0000_1000, key: 0xFFFF_E000_0000_2000 };
const IRP: u64 = 0xFFFF_E000_0001_0000;

#[test]
fn any_number_of_reads_may_be_pending() {
    const PENDING: u64 = 300;
    let read = FileOperation::Transfer(Direction::Read, 4096);
    let mut trace = app();
    trace
        .at(MS)
        .runs(MAIN)
        .file_operation(MAIN, IRP, FILE, FileOperation::Open(r"C:\a.bin"))
        .file_operation_ends(IRP, 0, 0);
    for request in 0..PENDING {
        trace.at(2 * MS + request * US).file_operation(MAIN, IRP + 16 * request, FILE, read);
    }
    for oldest in 0..100 {
        let start = 3 * MS + oldest * 3 * MS;
        trace.at(start).blocks(MAIN, reason::USER_REQUEST);
        trace.at(start + 2 * MS).file_operation_ends(IRP + 16 * oldest, 4096, 0).ready_from_dpc(MAIN).runs(MAIN);
    }
    finish(trace, 310).rows(&["breakdown"]).one("tool", "app.exe").assert(&[("io_ms", 200.0)]);
}

/// The event that gives the path of a deletion or the new path of a renaming.
fn name_in_operation(trace: &mut Trace, time: u64, tid: u32, opcode: u8, file: OpenFile, path: &str) {
    const FILE_GROUP: u8 = 4;
    let at = trace.at(time).by(tid);
    let payload = at.payload().pointers(&[IRP, file.object, file.key, 0]).u32(tid).u32(0).wstr(path);
    at.kernel(Header::System, (FILE_GROUP, opcode, 3), payload);
}

#[test]
fn a_declined_fast_path_a_rename_and_a_delete_are_each_one_named_operation() {
    const FAST_PATH_DECLINED: u32 = 0xC01C_0004;
    const DELETE_PATH: u8 = 79;
    const RENAME_PATH: u8 = 80;
    const OLD_FILE: OpenFile = OpenFile { object: 0xFFFF_E000_0000_5000, key: 0xFFFF_E000_0000_6000 };
    let (pid, tid, write) = (200, 204, FileOperation::Transfer(Direction::Write, 4096));
    let mut trace = app();
    trace.at(MS).by(MAIN).start_process(Process::new(pid, "saver.exe")).start_thread(Thread::new(pid, tid));
    trace.at(2 * MS).ready_from_dpc(tid).runs(tid);
    trace.at(3 * MS).file_operation(tid, IRP, FILE, FileOperation::Create(r"C:\a.tmp")).file_operation_ends(IRP, 0, 0);
    trace.at(4 * MS).file_operation(tid, IRP, FILE, write).file_operation_ends(IRP, 0, FAST_PATH_DECLINED);
    trace.at(5 * MS).file_operation(tid, IRP, FILE, write).file_operation_ends(IRP, 4096, 0);
    name_in_operation(&mut trace, 6 * MS, tid, RENAME_PATH, FILE, r"C:\report.dat");
    trace.at(7 * MS).file_operation_ends(IRP, 0, 0);
    name_in_operation(&mut trace, 9 * MS, tid, DELETE_PATH, OLD_FILE, r"C:\old.dat");
    trace.at(10 * MS).blocks(tid, reason::EXECUTIVE);
    trace.at(60 * MS).file_operation_ends(IRP, 0, 0).ready_from_dpc(tid).runs(tid);
    trace.at(61 * MS).end_thread(tid).end_process(pid, 0);
    let file = finish(trace, 62);

    let rows = |args: &[&str]| file.rows(&[args, &["--process", "saver"]].concat());
    rows(&["files", "--by", "operation"]).one("operation", "write").assert(&[("count", 1.0), ("failed", 0.0)]);
    rows(&["files"]).one("path", r"C:\old.dat").assert(&[("count", 1.0)]);
    rows(&["breakdown"])[0].assert(&[("io_ms", 50.0)]);
    assert_mentions(
        rows(&["critical-path", "--by", "step"]).one("process", "saver.exe").text("command_line"),
        &["wrote", "report.dat"],
    );
}
