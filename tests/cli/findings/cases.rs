//! The scripted cases and real traces, against their READMEs and what Windows itself logged.

use std::path::Path;

use super::{assert_suggestions_work, first_problem};
use crate::real_traces::{POWERPOINT, real};
use crate::scenes::assert_mentions;
use crate::support::{TraceFile, assert_near, run};

fn shared(path: &str) -> TraceFile {
    TraceFile {
        path: Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path),
        folder: tempfile::tempdir().unwrap(),
    }
}

fn case(name: &str) -> TraceFile {
    shared(&format!("cases/diagnosis/{name}.etl"))
}

#[test]
#[ignore = "needs ../shared"]
fn each_case_has_its_first_problem() {
    for (name, kind, culprit, cost) in [
        ("efficiency-cores", "confined", "cl.exe", 771.0),
        ("sent-message", "disk", "tray.exe", 1497.0),
        ("spin-wait", "spin", "game.exe", 900.0),
        ("pool-starvation", "pool", "service.exe", 440.0),
        ("polled-pipe", "sleep", "jam.exe", 3750.0),
        ("long-dpc", "driver", "ACPI.sys", 39.0),
        ("startup-deadlock", "hang", "console.exe", 4800.0),
        ("machine-sleeps", "suspended", "", 60_000.0),
    ] {
        assert_near(first_problem(&case(name), kind, culprit).number("cost_ms"), cost, cost / 20.0);
        assert_suggestions_work(&case(name));
    }
    let convoy = first_problem(&case("exit-convoy"), "lock", "cl.exe");
    assert!(convoy.text("place") == "win32kbase.sys" && convoy.get("culprit_pid").is_null());
    let served = case("compile-server").rows(&["findings"]);
    assert_eq!(["verdict", "kind", "culprit"].map(|column| served[0].text(column)), ["fact", "compute", "cl.exe"]);
    assert_near(case("machine-sleeps").rows(&["breakdown", "--process", "cl"]).sum("compute_ms"), 3200.0, 100.0);
}

#[test]
#[ignore = "needs ../shared"]
fn the_changed_runs_are_predicted() {
    for (name, change, real) in [
        ("exit-convoy", ["--slots", "16"], 845.0),
        ("exit-convoy", ["--faster", "cl=2"], 820.0),
        ("efficiency-cores", ["--cores", "24"], 1221.0),
        ("efficiency-cores", ["--faster", "cl=2"], 620.0),
        ("compile-server", ["--faster", "cl=2"], 745.0),
        ("compile-server", ["--slots", "8"], 736.0),
        ("spin-wait", ["--without", "io"], 104.0),
    ] {
        assert_near(case(name).rows(&["what-if", change[0], change[1]])[0].number("predicted_ms"), real, real / 20.0);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_run_that_a_scanner_slows_fails_the_gate() {
    let [before, after] = ["before", "after"].map(|it| shared(&format!("cases/slower-{it}.etl")).path);
    let [before, after] = [&before, &after].map(|path| path.to_str().unwrap());
    let output = run(["diff", before, after, "--process", "unpack", "--fail-above", "10%"]).warned(&["limit is 10%"]);
    assert_mentions(&output.stdout, &["4.8 times as long", "[antivirus: MsMpEng.exe]"]);
}

#[test]
#[ignore = "needs ../shared"]
fn powerpoints_window_froze_as_windows_logged_it() {
    let trace = real(POWERPOINT);
    let frozen = first_problem(&trace, "compute", "POWERPNT.EXE");
    frozen.assert(&[("count", 2.0), ("culprit_tid", 3308.0)]);
    assert_mentions(frozen.text("evidence"), &["1,108 ms", "1,294 ms", "WindowsCodecs.dll", "inferred"]);
    assert_suggestions_work(&trace);
}

#[test]
#[ignore = "needs ../shared"]
fn an_idle_machine_has_no_problem_and_a_real_build_has_its_serial_steps() {
    let idle = real("win10-wakeups.etl.zip");
    assert_eq!(idle.rows(&["findings"]).with("verdict", "problem").len(), 0);
    assert_suggestions_work(&idle);
    let alone = shared("builds/make-j2.etl").rows(&["findings"]).one("kind", "serial");
    assert_mentions(alone.text("evidence"), &["gen", "link", "pack"]);
}
