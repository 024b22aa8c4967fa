//! Traces that lack events get what they can support, and `--by check` tells what they cannot.

use super::{assert_suggestions_work, first_problem};
use crate::scenes::assert_mentions;
use crate::support::{TraceFile, assert_near};
use crate::synthetic::simulator::{Program, Recording, Script, Workload, windows};
use crate::synthetic::{Image, MS, Process, SECOND, Trace};

fn sampled(workload: Workload) -> TraceFile {
    let only_samples =
        Recording { samples: true, switches: false, wakeups: false, wait_stacks: false, disk: false, files: false };
    let trace = TraceFile::new(workload.recording(only_samples).play().0);
    assert_suggestions_work(&trace);
    trace
}

fn app(main: Script) -> Program {
    Program::new(r"C:\app\app.exe", main)
}

#[test]
fn samples_alone_show_a_debug_runtime() {
    let runtime = windows::system_image("ucrtbased.dll", 0x7FFB_7000_0000, 0x20_0000);
    let mut program = app(Script::new().compute(100 * MS).compute_under(&[runtime.at(0x1000)], 200 * MS));
    program.images.push(runtime);
    let trace = sampled(Workload::new(2).launch(program));
    assert_near(first_problem(&trace, "debug-build", "app.exe").number("cost_ms"), 200.0, 2.0);

    let checks = trace.rows(&["findings", "--by", "check"]);
    let status = |kind: &str| checks.one("kind", kind).text("status").to_owned();
    assert_eq!(["debug-build", "jit", "disk"].map(status), ["found", "clear", "not recorded"]);
    assert_mentions(checks.one("kind", "disk").text("record"), &["context switches", "etl-analyze record"]);
}

#[test]
fn samples_alone_show_spinning_and_a_drivers_dpcs() {
    let loader = Script::new().sleep(300 * MS).signal("loaded");
    let spinner = Script::new().start_thread(&loader).function(1).spin_until("loaded").function(2).compute(100 * MS);
    let spin = first_problem(&sampled(Workload::new(2).launch(app(spinner))), "spin", "app.exe");
    assert_near(spin.number("cost_ms"), 300.0, 3.0);

    let driver = Image::new(r"C:\Windows\System32\drivers\card.sys", 0xFFFF_F803_5000_0000, 0x4_0000);
    let main = Script::new().repeat(20, |it, _| it.compute(17 * MS).interrupted(driver.at(0x2100), 5 * MS));
    let trace = sampled(Workload { drivers: vec![driver], ..Workload::new(2).launch(app(main)) });
    let dpcs = first_problem(&trace, "driver", "card.sys");
    assert_near(dpcs.number("cost_ms"), 100.0, 5.0);
    assert_eq!(dpcs.get("inferred"), true);
}

#[test]
fn lifetimes_alone_show_whom_a_shutdown_waited_for() {
    const BEGINNING: u64 = 8 * 3600 * SECOND;
    let mut trace = Trace::new();
    for (number, end) in (0..).zip([0, 50, 100, 150, 3150, 3200, 3250]) {
        let (pid, name) =
            (100 + 8 * number, if end == 3150 { "stubborn.exe".into() } else { format!("p{number}.exe") });
        trace.existing(Process::new(pid, &name), &[pid + 4], &[]);
        trace.at(BEGINNING + end * MS).end_thread(pid + 4);
        trace.at(BEGINNING + end * MS).end_process(pid, 0);
    }
    let trace = TraceFile::new(trace.finish(BEGINNING + 3250 * MS));
    assert_near(first_problem(&trace, "unexplained", "stubborn.exe").number("cost_ms"), 3000.0, 1.0);
    assert_mentions(
        &trace.run(&[]).success().stdout,
        &["The shutdown lost", "3,250 ms of Windows", "480 minutes of silence"],
    );
    assert_suggestions_work(&trace);
}

#[test]
fn a_profile_is_named_for_its_program_and_not_for_the_console_that_stays_open() {
    let console = Script::new().compute(MS).spawn(app(Script::new().compute(500 * MS))).wait_for_child().wait("a key");
    let trace = sampled(Workload::new(2).launch(Program::new(r"C:\VS\VsDebugConsole.exe", console)));
    assert_eq!(trace.rows(&["findings"])[0].text("victim"), "app.exe");
    assert_mentions(&trace.run(&[]).success().stdout, &["app.exe lived 500 ms"]);
}
