//! What a wait was for, by the best evidence there is.

use crate::scenes::{A, B, EXE, HELPER, KERNEL, MAIN, NTDLL, app, assert_mentions, assert_rows, finish, image};
use crate::support::{Row, TraceFile, assert_near, testdata};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{Direction, DiskRequest, FileOperation, MS, OpenFile, Trace, US, reason, samples};

const FILE: OpenFile = OpenFile { object: 0xFFFF_E000_0000_1000, key: 0xFFFF_E000_0000_2000 };
const IRP: u64 = 0xFFFF_E000_0000_3000;
const READ: FileOperation = FileOperation::Transfer(Direction::Read, 4096);

/// The main thread runs from 1 ms, waits from 10 to 30, runs until 40, sleeps until 50 and runs until 60.
fn waits_once(why: u8, stack: &[u64], evidence: impl FnOnce(&mut Trace)) -> TraceFile {
    let mut trace = app();
    trace.at(MS).runs(MAIN);
    trace.at(10 * MS).blocks(MAIN, why);
    evidence(&mut trace);
    trace.at(30 * MS).ready_from_dpc(MAIN).runs(MAIN).stack(MAIN, stack);
    trace.at(40 * MS).blocks(MAIN, reason::DELAY_EXECUTION);
    trace.at(50 * MS).ready_from_dpc(MAIN).runs(MAIN).stack(MAIN, &[KERNEL, NTDLL, B, EXE]);
    finish(trace, 60)
}

fn the_wait(file: &TraceFile, options: &[&str]) -> Row {
    file.rows(&[&["sql", "SELECT * FROM thread_states"], options].concat()).one("start_ns", 10 * MS)
}

fn kind(why: u8, evidence: impl FnOnce(&mut Trace)) -> String {
    the_wait(&waits_once(why, &[KERNEL, NTDLL, A, EXE], evidence), &[]).text("kind").into()
}

/// An operation that starts just before the wait.
fn operation(path: &str, operation: FileOperation<'static>, end: u64) -> impl FnOnce(&mut Trace) {
    move |trace| {
        trace.at(2 * MS).file_operation(MAIN, IRP, FILE, FileOperation::Open(path)).file_operation_ends(IRP, 0, 0);
        trace.at(10 * MS - 20 * US).file_operation(MAIN, IRP, FILE, operation);
        trace.at(end).file_operation_ends(IRP, 4096, 0);
    }
}

fn disk_read(tid: u32, end: u64) -> impl FnOnce(&mut Trace) {
    move |trace| {
        let request = DiskRequest::new(Direction::Read, tid, FILE.key, 4096, 10 * MS - 10 * US);
        trace.at(end).existing_file(FILE.key, r"C:\data\a.bin").disk_completes(request);
    }
}

#[test]
fn the_kernels_reason_is_the_last_resort() {
    for (why, expected) in [
        (reason::DELAY_EXECUTION, "sleep"),
        (reason::QUEUE, "idle"),
        (reason::RPC_REPLY, "rpc"),
        (reason::ALERT_BY_THREAD_ID, "lock"),
        (reason::PAGE_IN, "paging"),
        (reason::USER_REQUEST, "other"),
        (reason::EXECUTIVE, "other"),
        (200, "other"),
    ] {
        assert_eq!(kind(why, |_| {}), expected, "reason {why}");
    }
}

#[test]
fn only_a_threads_own_disk_request_that_ends_its_wait_is_disk() {
    assert_eq!(kind(reason::USER_REQUEST, disk_read(MAIN, 30 * MS - 5 * US)), "disk");
    assert_eq!(kind(reason::USER_REQUEST, disk_read(HELPER, 30 * MS - 5 * US)), "other");
    // Read-ahead that is still under way when the thread wakes, or was done long before.
    assert_eq!(kind(reason::DELAY_EXECUTION, disk_read(MAIN, 55 * MS)), "sleep");
    assert_eq!(kind(reason::DELAY_EXECUTION, disk_read(MAIN, 11 * MS)), "sleep");
}

#[test]
fn a_hard_fault_is_paging_though_the_disk_served_it() {
    let fault = |trace: &mut Trace| {
        disk_read(MAIN, 30 * MS - 5 * US)(trace);
        trace.at(30 * MS + 5 * US).hard_fault(MAIN, 10 * MS - 20 * US, FILE.key, 4096);
    };
    assert_eq!(kind(reason::EXECUTIVE, fault), "paging");
}

#[test]
fn a_file_operation_counts_if_it_ends_with_the_wake_up_or_in_the_run_that_follows() {
    let share = r"\Device\Mup\server\share\a.bin";
    assert_eq!(kind(reason::EXECUTIVE, operation(share, READ, 30 * MS - 5 * US)), "file");
    assert_eq!(kind(reason::EXECUTIVE, operation(share, READ, 30 * MS + 50 * US)), "file");
    assert_eq!(kind(reason::USER_REQUEST, operation(share, READ, 55 * MS)), "other");
    assert_eq!(kind(reason::USER_REQUEST, operation(share, READ, 11 * MS)), "other");
}

#[test]
fn watching_a_folder_or_reading_a_pipe_console_or_socket_is_not_file_io() {
    let end = 30 * MS + 5 * US;
    assert_eq!(kind(reason::EXECUTIVE, operation(r"\Device\NamedPipe\jobs", READ, end)), "pipe");
    assert_eq!(kind(reason::EXECUTIVE, operation(r"\Device\Afd\Endpoint", READ, end)), "network");
    for evidence in
        [operation(r"\Device\ConDrv\Input", READ, end), operation(r"C:\src", FileOperation::WatchDirectory, end)]
    {
        let file = waits_once(reason::EXECUTIVE, &[KERNEL], evidence);
        file.rows(&["breakdown"]).one("tool", "app.exe").assert(&[("io_ms", 0.0), ("wait_ms", 31.0)]);
    }
}

#[test]
fn the_row_says_which_evidence_decided() {
    let evidence = |file: TraceFile| the_wait(&file, &[]).text("evidence").to_owned();
    assert_mentions(&evidence(waits_once(0, &[KERNEL], disk_read(MAIN, 30 * MS - US))), &["disk"]);
    assert_mentions(&evidence(waits_once(0, &[KERNEL], operation(r"C:\a", READ, 30 * MS + US))), &["file"]);
    assert_mentions(&evidence(waits_once(reason::RPC_REPLY, &[KERNEL], |_| {})), &["reason"]);
}

#[test]
fn a_known_module_on_the_stack_beats_the_reason() {
    const WINSOCK: u64 = 0x7FFB_7000_1000;
    let file = waits_once(reason::USER_REQUEST, &[KERNEL, NTDLL, WINSOCK, A, EXE], |trace| {
        trace.at(0).existing_image(100, &image(r"C:\Windows\System32\mswsock.dll", WINSOCK));
    });
    let wait = the_wait(&file, &[]);
    assert_eq!(wait.text("kind"), "network");
    assert_mentions(wait.text("evidence"), &["stack"]);
}

#[test]
fn a_site_is_the_first_frame_of_the_users_own_code() {
    let file = waits_once(reason::RPC_REPLY, &[KERNEL, NTDLL, A, EXE], |_| {});
    let sites = file.rows(&["waits", "--thread", "104", "--from", "1"]);
    assert_eq!(sites.len(), 2, "{sites:#?}");
    assert_mentions(sites[0].assert(&[("count", 1.0), ("total_ms", 20.0)]).text("site"), &["a.dll"]);
    assert_mentions(sites[1].assert(&[("count", 1.0), ("total_ms", 10.0)]).text("site"), &["b.dll"]);
}

#[test]
fn waits_are_clipped_but_keep_the_kind_that_the_whole_trace_gives() {
    let file = waits_once(reason::EXECUTIVE, &[KERNEL], disk_read(MAIN, 30 * MS - US));
    let kinds = file.rows(&["waits", "--by", "kind", "--thread", "104", "--from", "15", "--to", "22"]);
    assert_rows(&kinds, "kind", "total_ms", &[("disk", 7.0)]);
}

/// The main thread computes for 60 ms in one function and sleeps for 200 in another. Two threads have nothing to do.
fn sleeper() -> TraceFile {
    let main = Script::named("main")
        .start_thread(&Script::named("pool").function(3).wait_for_work("never"))
        .start_thread(&Script::named("watchdog").function(4).repeat(2, |script, _| script.sleep(120 * MS)))
        .repeat(4, |script, _| script.function(1).compute(15 * MS).function(2).sleep(50 * MS))
        .exit_process();
    TraceFile::new(Workload::new(2).launch(Program::new(r"C:\app\app.exe", main)).play().0)
}

#[test]
fn waiting_for_work_is_left_out_unless_asked_for() {
    let file = sleeper();
    let threads = file.rows(&["waits", "--by", "thread"]);
    assert_near(threads.one("thread", "main").number("total_ms"), 200.0, 0.1);
    assert_near(threads.sum("total_ms"), 200.0, 0.1);
    let output = file.run(&["waits"]).success();
    assert_mentions(&(output.stdout + &output.stderr), &["--include-idle", "500"]);

    let kinds = file.rows(&["waits", "--by", "kind", "--include-idle"]);
    assert_near(kinds.one("kind", "idle").number("total_ms"), 260.0, 0.2);
    let sleeps = kinds.one("kind", "sleep");
    assert_near(sleeps.assert(&[("count", 6.0)]).number("total_ms"), 440.0, 0.1);
    assert_near(sleeps.number("max_ms"), 120.0, 0.01);
}

#[test]
fn hotspots_count_cpu_waiting_or_both() {
    let file = sleeper();
    let total = |options: &[&str]| {
        let rows = file.rows(&[&["hotspots", "--by", "module", "--process", "app"], options].concat());
        let total = rows.one("module", "app.exe").number("total_ms");
        assert_near(rows.sum("self_ms"), total, 0.2);
        total
    };
    assert_near(total(&["--time", "cpu"]), 60.0, 1.0);
    assert_near(total(&["--time", "wait"]), 200.0, 0.2);
    assert_near(total(&["--time", "wall"]), 260.0, 1.2);
    assert_near(total(&["--time", "wait", "--include-idle"]), 700.0, 0.5);
    assert_near(total(&["--time", "wait", "--from", "30", "--to", "60"]), 30.0, 0.01);
}

#[test]
fn users_rules_refine_waits_and_never_the_breakdown() {
    let file = waits_once(reason::USER_REQUEST, &[KERNEL, NTDLL, A, EXE], |_| {});
    let rules = file.scratch("rules.toml");
    std::fs::write(&rules, "[[wait]]\nkind = 'network'\nmodules = ['A.*']\n").unwrap();
    assert_eq!(the_wait(&file, &[]).text("kind"), "other");
    assert_eq!(the_wait(&file, &["--rules", &rules]).text("kind"), "network");
    assert_eq!(file.rows(&["breakdown", "--rules", &rules]), file.rows(&["breakdown"]));

    let on_disk = waits_once(reason::EXECUTIVE, &[KERNEL, NTDLL, A, EXE], disk_read(MAIN, 30 * MS - US));
    assert_eq!(the_wait(&on_disk, &["--rules", &rules]).text("kind"), "disk");
}

#[test]
fn a_rule_can_name_a_function_and_call_it_waiting_for_work() {
    let [viewer, ..] = samples::mixed_images("mixed");
    let main = Script::new().at(&[viewer.inside("run_renderer")]).compute(MS).sleep(40 * MS);
    let trace = TraceFile::new(Workload::new(1).launch(Program::with_images(&[&viewer], main)).play().0);
    let (rules, symbols) = (trace.scratch("rules.toml"), testdata("programs/mixed"));
    std::fs::write(&rules, "[[wait]]\nkind = 'idle'\nfunctions = ['run_*']\n").unwrap();
    let waits = ["waits", "--by", "kind", "--symbols", symbols.to_str().unwrap(), "--rules", &rules];
    assert_eq!(trace.rows(&waits[..5]).texts("kind"), ["sleep"]);
    assert_eq!(*trace.rows(&waits), []);
    assert_eq!(trace.rows(&[&waits[..], &["--include-idle"]].concat()).texts("kind"), ["idle"]);
}

#[test]
fn bad_rules_are_an_error_that_names_the_file_and_the_fault() {
    let file = waits_once(reason::USER_REQUEST, &[KERNEL], |_| {});
    let rules = file.scratch("my-rules.toml");
    file.run(&["waits", "--rules", &rules]).failure(1, &["my-rules.toml"]);
    for (text, fault) in [("[[wait]]\nkind = 'disk'", "lock"), ("[[wait]]\nkind = 'ui'\nmodule = ['a']", "modules")] {
        std::fs::write(&rules, text).unwrap();
        file.run(&["waits", "--rules", &rules]).failure(1, &["my-rules.toml", fault]);
    }
}
