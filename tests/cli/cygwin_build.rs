//! `testdata/build.etl`: the reports name the serial step, the I/O-bound tool and the cores left idle.

use std::sync::LazyLock;

use crate::random_workloads::assert_times;
use crate::scenes::assert_mentions;
use crate::support::{Rows, TraceFile, assert_near};
use crate::synthetic::simulator::{Recording, Truth};
use crate::synthetic::{samples, to_ms};

static TRUTH: LazyLock<Truth> = LazyLock::new(|| samples::build().play().1);
const TOOLS: [&str; 6] = ["make.exe", "gcc.exe", "cc1.exe", "as.exe", "cp.exe", "ld.exe"];

fn rows(args: &[&str]) -> Rows {
    TraceFile::sample("build.etl").rows(&[args, &["--process", "make"]].concat())
}

fn linkers_life_ms() -> f64 {
    TRUTH.process_times(TRUTH.processes_named("ld.exe")[0]).total_ms()
}

#[test]
fn the_tree_stays_whole_though_stubs_die_and_their_pids_are_reused() {
    let processes = rows(&["processes"]);
    assert_eq!(processes.len(), TRUTH.tree("make.exe").len());
    assert_eq!(processes.with("process", "cc1.exe").len(), 12);
}

#[test]
fn the_breakdown_sees_through_helper_threads_and_pipe_reads() {
    let tools = rows(&["breakdown"]);
    for tool in TOOLS {
        let processes = TRUTH.processes_named(tool);
        let times = processes.iter().map(|&process| TRUTH.process_times(process)).sum();
        assert_times(&tools.one("tool", tool), times);
        tools.one("tool", tool).assert(&[("count", processes.len() as f64)]);
    }
    assert_eq!(tools[0].text("tool"), "cc1.exe");
    let copy = tools.one("tool", "cp.exe");
    assert!(copy.number("io_ms") > 0.9 * copy.number("wall_ms"));
}

#[test]
fn without_wake_ups_make_still_waits_for_its_children() {
    let workload = samples::build().recording(Recording { wakeups: false, ..Recording::ALL });
    let file = TraceFile::new(workload.play().0);
    let make = file.rows(&["breakdown", "--by", "process", "--process", "make"]).with("process", "make.exe");
    let real_make = make.iter().max_by_key(|row| row.number("wall_ms") as u64).unwrap();
    assert!(real_make.number("child_ms") > 0.85 * real_make.number("wall_ms"), "{real_make:?}");
    let path = file.rows(&["critical-path"]);
    assert_near(path.one("tool", "ld.exe").number("path_ms"), linkers_life_ms(), 1.0);
}

#[test]
fn parallelism_shows_idle_cores_and_the_linker_alone() {
    let tree = TRUTH.tree("make.exe");
    let levels = rows(&["parallelism"]);
    for (busy, time) in TRUTH.busy_cpus(&tree) {
        levels.one("busy_cpus", busy).assert(&[("wall_ms", to_ms(time))]);
    }
    let tools = rows(&["parallelism", "--by", "tool"]);

    assert_near(tools.one("tool", "ld.exe").number("alone_ms"), linkers_life_ms(), 1.0);

    let strip = rows(&["parallelism", "--by", "time"]);
    assert!(strip.is_sorted_by_key(|row| row.number("start_ms")));
    let (early, late) = (&strip[strip.len() / 5], &strip[strip.len() * 4 / 5]);
    assert!(early.number("busy_cpus") > 2.0 && late.number("busy_cpus") <= 1.0, "{early:?} {late:?}");
    assert_eq!((early.text("top_tool"), late.text("top_tool")), ("cc1.exe", "ld.exe"));
}

#[test]
fn the_critical_path_needs_no_options_and_names_what_each_step_wrote() {
    let file = TraceFile::sample("build.etl");
    let tools = file.rows(&["critical-path"]);
    assert_near(tools.sum("path_ms"), to_ms(TRUTH.elapsed("make.exe")), 0.001);
    // Nothing runs beside the link, and nothing waits for the scanner.
    assert_near(tools.one("tool", "ld.exe").number("path_ms"), linkers_life_ms(), 1.0);
    assert_eq!(*tools.with("tool", "MsMpEng.exe"), []);
    let steps = file.rows(&["critical-path", "--by", "step"]);
    let longest = steps.iter().max_by_key(|step| step.number("path_ms") as u64).unwrap();
    assert_mentions(longest.text("command_line"), &["ld.exe", "app.exe"]);
}

#[test]
fn disk_and_files_name_the_big_library_and_the_path_searches() {
    let disk = rows(&["disk"]);
    assert_eq!(disk[0].text("path"), r"C:\src\app\lib\libbig.a");
    disk[0].assert(&[("reads", 35.0), ("read_bytes", 35.0 * 2_097_152.0), ("writes", 0.0)]);
    let files = rows(&["files"]);
    assert_eq!(files[0].text("path"), r"C:\src\app\lib\libbig.a", "reading a pipe is not file I/O");
    assert_eq!(files.sum("failed"), TRUTH.failed_opens as f64);
    files.one("path", r"C:\src\app\include\stdio.h").assert(&[("count", 12.0), ("failed", 12.0)]);
}

#[test]
fn the_summary_names_the_slow_read_the_serial_step_and_the_cores() {
    let summary = TraceFile::sample("build.etl").run(&[]).success().stdout;
    let (start, end) = TRUTH.span(&TRUTH.tree("make.exe"));
    let cores = format!("{:.1} of 8", TRUTH.cpu_ms(&TRUTH.tree("make.exe")) / to_ms(end - start));
    assert_mentions(&summary, &[&cores, "ld.exe", "libbig.a", "ran alone", "etl-analyze"]);
}

#[test]
fn a_report_states_its_scope() {
    let report = TraceFile::sample("build.etl").run(&["breakdown", "--process", "make"]).success().stdout;
    assert_mentions(&report, &["make.exe (4020) and 76 descendants"]);
}

#[test]
fn tools_that_do_their_job_have_no_stalls_however_long_it_takes() {
    let file = TraceFile::sample("build.etl");
    assert_eq!(*file.rows(&["stalls"]), []);
    let longest = &file.rows(&["stalls", "--min", "300ms"]).with("kind", "child")[0];
    assert_eq!(longest.text("process"), "make.exe");
    // Its 35 reads are each shorter than its one write.
    assert_mentions(longest.text("chain"), &["ld.exe", "disk read libbig.a"]);
}
