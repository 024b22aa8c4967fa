//! Real recordings. These need an administrator's shell and `--test-threads 1`: a machine has one recorder.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ferrisetw::query::{ProfileSource, SessionlessInfo};
use ferrisetw::trace::TraceTrait;
use ferrisetw::{EventRecord, FileTrace, GUID, SchemaLocator};

use crate::support::{Output, TraceFile, assert_near, command, run};

/// Uses two seconds of CPU, sleeps for one, writes a megabyte and exits with 7.
const WORKLOAD: [&str; 4] = [
    "powershell",
    "-NoProfile",
    "-Command",
    "while ((Get-Process -Id $PID).TotalProcessorTime.TotalSeconds -lt 2) { 1..20000 | Measure-Object | Out-Null }; \
     Start-Sleep 1; [IO.File]::WriteAllBytes((Join-Path $PWD written.bin), [byte[]]::new(1MB)); exit 7",
];

/// When its test ends, however that went, it is copied under the test's name to the folder that `KEEP_TRACES` names.
struct Recording(TraceFile);

impl Deref for Recording {
    type Target = TraceFile;

    fn deref(&self) -> &TraceFile {
        &self.0
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if let Some(folder) = std::env::var_os("KEEP_TRACES") {
            let test = std::thread::current().name().unwrap_or("trace").replace("::", "-");
            let copy = Path::new(&folder).join(test).with_extension("etl");
            let _ = std::fs::create_dir_all(&folder).and_then(|()| std::fs::copy(&self.path, copy));
        }
    }
}

fn new_trace() -> Recording {
    let folder = tempfile::tempdir().expect("a temporary folder");
    Recording(TraceFile { path: folder.path().join("trace.etl"), folder })
}

fn record(trace: &TraceFile, options: &[&str]) -> Command {
    let mut record = command();
    record.current_dir(&trace.folder).args(["record", "-o", "trace.etl"]).args(options);
    record
}

fn run_workload(trace: &TraceFile) {
    assert_eq!(Output::of(Command::new(WORKLOAD[0]).args(&WORKLOAD[1..]).current_dir(&trace.folder)).code, Some(7));
}

/// Returns once the logger runs.
fn record_in_background(trace: &TraceFile, options: &[&str]) -> Child {
    let mut recorder = record(trace, options).spawn().expect("the recorder starts");
    while !is_logger_running() {
        assert!(matches!(recorder.try_wait(), Ok(None)), "the recorder has ended");
        std::thread::sleep(Duration::from_millis(100));
    }
    recorder
}

fn is_logger_running() -> bool {
    Output::of(Command::new("logman").args(["query", "etl-analyze", "-ets"])).code == Some(0)
}

fn sample_interval() -> u32 {
    SessionlessInfo::sample_interval(ProfileSource::ProfileTime).expect("the sample interval")
}

fn check_reports(trace: &TraceFile, scope: &[&str]) {
    let rows = |query: &[&str]| trace.rows(&[query, scope].concat());
    let shell = rows(&["breakdown"]).one("tool", "powershell.exe");
    assert!(shell.number("cpu_ms") > 1800.0 && shell.number("wait_ms") > 800.0, "{shell:?}");
    // Some virtual machines take no samples.
    if trace.sql("SELECT recorded FROM trace")[0].text("recorded").split(',').any(|source| source == "samples") {
        // Samples and context switches are independent clocks.
        let sampled = rows(&["hotspots", "--by", "tool"]).one("tool", "powershell.exe").number("self_ms");
        assert_near(sampled, shell.number("cpu_ms"), 0.3 * shell.number("cpu_ms"));
        assert!(rows(&["hotspots", "--by", "module"]).one("module", "ntdll.dll").number("total_pct") > 50.0, "stacks");
    }
    assert!(rows(&["waits", "--include-idle", "--by", "waker"]).len() > 1);
    let files = rows(&["files"]);
    let written = files.iter().find(|row| row.text("path").ends_with(r"\written.bin")).expect("the file written");
    assert!(written.text("path").contains(":\\") && written.integer("bytes") >= 1 << 20, "{written:?}");
}

/// Windows' own reader, through ferrisetw, must count what we count.
fn compare_with_windows(trace: &TraceFile) {
    const PROCESS: u128 = 0x3d6fa8d0_fe05_11d0_9dda_00c04fd7ba7c;
    const THREAD: u128 = 0x3d6fa8d1_fe05_11d0_9dda_00c04fd7ba7c;
    let counts: Arc<Mutex<BTreeMap<(u128, u8), i64>>> = Arc::default();
    let shared = counts.clone();
    let count = move |record: &EventRecord, _: &SchemaLocator| {
        let key = (GUID::to_u128(&record.provider_id()), record.opcode());
        *shared.lock().expect("the counts").entry(key).or_default() += 1;
    };
    let (mut reader, _) = FileTrace::new(trace.path.clone(), count).start().expect("Windows opens the file");
    reader.process().expect("Windows reads the file");

    let (theirs, ours) = (counts.lock().expect("the counts"), trace.rows(&["events"]));
    for (provider, event, guid, opcode) in [
        ("Process", "Start", PROCESS, 1),
        ("Process", "DCEnd", PROCESS, 4),
        ("Thread", "CSwitch", THREAD, 36),
        ("Thread", "ReadyThread", THREAD, 50),
        ("PerfInfo", "Sample", 0xce1dbfb4_137e_4da6_87b0_3f59aa102cbc, 46),
        ("StackWalk", "Stack", 0xdef2fe46_7bd6_4b80_bd94_f57fe20d0ce3, 32),
        ("FileIO", "Write", 0x90cbdc39_4a3e_11d1_84f4_0000f80464e3, 68),
        ("ImageID", "RSDS", 0xb3e675d7_2554_4f18_830b_2762732560de, 36),
    ] {
        let count = ours.with("provider", provider).with("event", event).sum("count") as i64;
        assert_eq!(count, theirs.get(&(guid, opcode)).copied().unwrap_or(0), "{provider} {event}");
        assert!(count > 0 || event == "Sample", "no {provider} {event}");
    }
}

#[test]
#[ignore = "needs an administrator"]
fn a_command_is_recorded() {
    let (trace, interval) = (new_trace(), sample_interval());
    let output = Output::of(record(&trace, &["--rate", "2000", "--"]).args(WORKLOAD));
    assert!(output.code == Some(7) && !output.stderr.contains("error"), "{output:#?}");
    assert!(!is_logger_running() && sample_interval() == interval);
    assert!(trace.rows(&["processes"]).with("process", "lsass.exe").is_empty(), "the command is the scope");
    check_reports(&trace, &[]);
    compare_with_windows(&trace);
}

#[test]
#[ignore = "needs an administrator"]
fn a_program_in_the_current_folder_is_found() {
    let trace = new_trace();
    std::fs::write(trace.scratch("here.cmd"), "@exit 7").unwrap();
    let output = Output::of(record(&trace, &["--", "here"]).env_remove("NoDefaultCurrentDirectoryInExePath"));
    assert_eq!(output.code, Some(7), "{output:#?}");
}

#[test]
#[ignore = "needs an administrator"]
fn a_ring_is_marked_and_stopped_from_another_shell() {
    let trace = new_trace();
    let mut recorder = record_in_background(&trace, &["--ring", "1GB"]);
    run_workload(&trace);
    run(["record", "--mark", "done", "--stop"]).success();
    assert!(recorder.wait().unwrap().success() && !is_logger_running());
    trace.rows(&["processes", "--all"]).one("process", "lsass.exe");
    check_reports(&trace, &["--process", "powershell", "--to", "done"]);
    compare_with_windows(&trace);
}

#[test]
#[ignore = "needs an administrator"]
fn a_ring_that_has_wrapped_still_names_its_processes() {
    let trace = new_trace();
    Output::of(&mut record(&trace, &["--ring", "4MB", "--rate", "8000", "--duration", "20s"])).success();
    let processes = trace.rows(&["processes", "--all"]);
    processes.one("process", "lsass.exe");
    assert!(trace.rows(&["breakdown", "--all"]).one("tool", "lsass.exe").number("wall_ms") < 19_000.0);
}

#[test]
#[ignore = "needs an administrator"]
fn a_killed_recorder_is_cleared_up_after() {
    let (trace, interval) = (new_trace(), sample_interval());
    let mut recorder = record_in_background(&trace, &["--rate", "2000"]);
    run_workload(&trace);
    recorder.kill().and_then(|()| recorder.wait()).unwrap();
    assert!(is_logger_running());
    run(["record", "--stop"]).success();
    assert!(!is_logger_running() && sample_interval() == interval);
    check_reports(&trace, &["--process", "powershell"]);
}

#[test]
#[ignore = "needs an administrator"]
fn the_wpr_profile_records_what_the_reports_need() {
    let trace = new_trace();
    let profile = Path::new(env!("CARGO_MANIFEST_DIR")).join("etl-analyze.wprp!Waits");
    Output::of(Command::new("wpr").arg("-start").arg(profile).arg("-filemode")).success();
    run_workload(&trace);
    Output::of(Command::new("wpr").arg("-stop").arg(&trace.path).arg("-skipPdbGen")).success();
    check_reports(&trace, &["--process", "powershell"]);
}

/// Windows PowerShell is a .NET program.
#[test]
#[ignore = "needs an administrator"]
fn providers_and_memory_are_recorded() {
    let trace = new_trace();
    let providers = ["--provider", "dotnet", "--provider", "Microsoft-Windows-Kernel-Process:0x50"];
    let script = "foreach ($n in 1..50) { $kept = [byte[]]::new(4MB) }; [GC]::Collect()";
    let mut command = record(&trace, &providers);
    Output::of(command.args(["--profile", "memory", "--"]).args(&WORKLOAD[..3]).arg(script)).success();
    assert!(trace.rows(&["gc"]).sum("count") >= 1.0);
    assert!(trace.rows(&["memory"]).sum("committed_bytes") > 4e6);
    assert!(trace.rows(&["hotspots", "--weight", "alloc", "--by", "type"]).sum("self") > 100e6);
    let loads = trace.rows(&["log", "Microsoft-Windows-Kernel-Process/ImageLoad*"]);
    assert!(loads.texts("fields").iter().any(|fields| fields.contains("ntdll.dll")), "its schemas were copied in");
}

#[test]
#[ignore = "needs an administrator"]
fn counters_are_recorded_or_refused_as_windows_lists_them() {
    let trace = new_trace();
    let listed = Output::of(Command::new("wpr").arg("-pmcsources")).success().stdout;
    let counters = ["--counters", "InstructionRetired,TotalCycles,CacheMisses@65536", "--"];
    let output = Output::of(record(&trace, &counters).args(WORKLOAD));
    if !["InstructionRetired", "TotalCycles", "CacheMisses"].iter().all(|name| listed.contains(name)) {
        output.failure(1, &["has no counter called"]);
        return;
    }
    assert_eq!(output.code, Some(7), "{output:#?}");
    // Two seconds on any processor.
    assert!(trace.rows(&["counters"]).with("counter", "TotalCycles").sum("count") > 1e9);
    assert!(trace.rows(&["hotspots", "--weight", "CacheMisses"]).sum("samples") > 0.0);
}

#[test]
#[ignore = "needs an administrator"]
fn wpr_accepts_the_profile_that_a_dry_run_prints() {
    let trace = new_trace();
    let options = ["--dry-run", "--profile", "memory", "--provider", "dotnet", "--provider", "MyCompany.MyComponent"];
    let plan = Output::of(&mut record(&trace, &options)).success().stdout;
    std::fs::write(trace.scratch("plan.wprp"), plan.split_once("where plan.wprp is").unwrap().1.trim()).unwrap();
    let wpr = |args: &[&str]| Output::of(Command::new("wpr").args(args).current_dir(&trace.folder)).success();
    wpr(&["-start", "plan.wprp!Plan", "-filemode"]);
    run_workload(&trace);
    wpr(&["-stop", "trace.etl", "-skipPdbGen"]);
    check_reports(&trace, &["--process", "powershell"]);
}
