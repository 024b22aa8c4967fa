//! Things that real Windows does, and that would each give a plausible wrong answer if read naively.

use crate::scenes::*;
use crate::support::assert_near;
use crate::synthetic::{
    Direction, FileOperation, Header, Leaves, MS, OpenFile, Options, Process, Thread, Trace, reason,
};

const CHILD: u32 = 200;
const CHILD_MAIN: u32 = 204;

/// The main thread starts a child at 10 ms and waits. The child runs on CPU 1 from then on.
fn start_child(trace: &mut Trace, name: &str) {
    trace.at(0).runs(MAIN);
    trace
        .at(10 * MS)
        .by(MAIN)
        .start_process(Process::new(CHILD, name).parent(PID))
        .start_thread(Thread::new(CHILD, CHILD_MAIN));
    trace.at(10 * MS).blocks(MAIN, reason::USER_REQUEST);
    trace.at(10 * MS).cpu(1).runs(CHILD_MAIN);
}

#[test]
fn a_waker_that_leaves_its_cpu_in_the_same_tick_is_still_the_waker() {
    let mut trace = app();
    start_child(&mut trace, "cc.exe");
    trace.at(90 * MS).cpu(1).ready(MAIN).switch(CHILD_MAIN, HELPER, Leaves::Waiting(reason::USER_REQUEST));
    trace.at(90 * MS).runs(MAIN);
    finish(trace, 100).rows(&["breakdown"]).one("tool", "app.exe").assert(&[("child_ms", 80.0)]);
}

#[test]
fn waiting_for_the_console_is_not_waiting_for_a_child() {
    let mut trace = app();
    start_child(&mut trace, "conhost.exe");
    trace.at(90 * MS).cpu(1).ready(MAIN);
    trace.at(90 * MS).runs(MAIN);
    finish(trace, 100).rows(&["breakdown"]).one("tool", "app.exe").assert(&[("child_ms", 0.0), ("wait_ms", 80.0)]);
}

#[test]
fn the_path_does_not_follow_an_idle_worker_that_completed_a_request() {
    let mut trace = app();
    trace.existing(Process::new(4, "System"), &[8], &[]);
    trace.at(0).runs(MAIN);
    trace.at(90 * MS).blocks(MAIN, reason::EXECUTIVE);
    trace.at(92 * MS).cpu(1).ready_from_dpc(8).runs(8);
    trace.at(93 * MS).cpu(1).ready(MAIN).blocks(8, reason::QUEUE);
    trace.at(93 * MS).runs(MAIN);
    let path = finish(trace, 100).rows(&["critical-path", "--thread", &MAIN.to_string()]);
    path.one("tool", "app.exe").assert(&[("compute_ms", 97.0), ("wait_ms", 2.0)]);
    path.one("tool", "System").assert(&[("path_ms", 1.0)]);
}

#[test]
fn many_equal_workers_are_not_all_background() {
    let mut trace = Trace::new();
    let tids: Vec<u32> = (0..13).map(|worker| MAIN + 4 * worker).collect();
    trace.existing(Process::new(PID, "app.exe"), &tids, &[]);
    for (turn, &tid) in (0..).zip(&tids[1..]) {
        trace.at(2 * turn * MS).runs(tid);
        trace.at((2 * turn + 2) * MS).blocks(tid, reason::ALERT_BY_THREAD_ID);
    }
    let waits = finish(trace, 1000).rows(&["waits", "--by", "kind"]);
    waits.one("kind", "lock").assert(&[("count", 12.0), ("total_ms", 12_000.0 - 156.0)]);
}

#[test]
fn without_a_start_rundown_the_main_thread_and_creators_are_still_known() {
    let mut trace = app_with(Options { start_rundown: false, ..Options::default() });
    trace.at(5 * MS).by(MAIN).start_thread(Thread::new(PID, 112));
    start_child(&mut trace, "cc.exe");
    let threads = finish(trace, 100).sql("SELECT tid, thread_id, creator_thread_id, is_main FROM threads");
    let main = threads.one("tid", MAIN);
    assert_eq!([main.get("is_main"), threads.one("tid", 112).get("is_main")], [true, false]);
    assert_eq!(threads.one("tid", CHILD_MAIN).get("creator_thread_id"), main.get("thread_id"));
}

#[test]
fn a_sample_keeps_its_user_half_when_a_wakeup_shares_its_time() {
    let mut trace = app();
    trace.at(0).runs(MAIN);
    trace.at(5 * MS).sample(MAIN, KERNEL).stack_record(5 * MS, MAIN, &[KERNEL]).ready(HELPER);
    trace.at(5 * MS + 10_000).stack_record(5 * MS, MAIN, &[A, EXE]);
    let modules = finish(trace, 10).rows(&["hotspots", "--by", "module", "--time", "wall"]);
    modules.one("module", "app.exe").assert(&[("total_ms", 1.0)]);
}

#[test]
fn a_library_reloaded_at_one_base_has_the_right_name_each_time() {
    let mut trace = app();
    let plugins = [image(r"C:\app\odd.dll", 0x5000_1000), image(r"C:\app\even.dll", 0x5000_1000)];
    for turn in 0..30 {
        trace.at((3 * turn + 1) * MS).load(PID, &plugins[usize::from(turn % 3 == 0)]);
        trace.at((3 * turn + 2) * MS).sample(MAIN, 0x5000_1000).unload(PID, 0x5000_0000);
        trace.at((3 * turn + 3) * MS).sample(MAIN, 0x5000_1000);
    }
    let modules = finish(trace, 100).rows(&["hotspots", "--by", "module"]);
    assert_rows(&modules, "module", "samples", &[("odd.dll", 20.0), ("even.dll", 10.0), ("[unknown code]", 30.0)]);
}

#[test]
fn paging_for_a_cached_read_and_a_pending_oplock_are_not_file_time() {
    const FILE_GROUP: u8 = 4;
    let (mut trace, file) = (app(), OpenFile { object: 0x10, key: 0x20 });
    trace.at(0).existing_file(file.key, r"C:\data.bin");
    let at = trace.at(MS);
    let oplock = at.payload().pointers(&[3, file.object, file.key, 0]).u32(MAIN).u32(0x9_0240);
    at.kernel(Header::System, (FILE_GROUP, 75, 3), oplock);
    trace.at(10 * MS).file_operation(MAIN, 1, file, FileOperation::Transfer(Direction::Read, 4096));
    let at = trace.at(11 * MS);
    let paging_read = at.payload().u64(0).pointers(&[2, file.object, file.key]).u32(MAIN).u32(4096).u32(2).u32(0);
    at.kernel(Header::System, (FILE_GROUP, 67, 3), paging_read);
    trace.at(19 * MS).file_operation_ends(2, 4096, 0);
    trace.at(20 * MS).file_operation_ends(1, 4096, 0);
    trace.at(90 * MS).file_operation_ends(3, 0, 0);
    let files = finish(trace, 100).rows(&["files"]);
    assert_eq!(files.sum("bytes"), 4096.0);
    assert_near(files.sum("io_ms"), 10.0, 0.001);
}
