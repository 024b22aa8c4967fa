//! Real Windows traces against figures from other readers: `expected.json`, and Microsoft's TraceEvent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::scenes::diagnosed;
use crate::support::{Rows, TraceFile, assert_near};

pub const POWERPOINT: &str = "bigfiles-slow-ppt-win7.etl";
const DOTNET: &str = "perfview-net452-x64.etl";

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces").join(name)
}

pub fn real(name: &str) -> TraceFile {
    TraceFile { path: shared(name), folder: tempfile::tempdir().unwrap() }
}

fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&std::fs::read(shared("expected.json")).unwrap()).unwrap()
}

/// Each entry of an object whose keys are `name (pid)`.
fn by_process<'a>(figures: &'a Value, field: &str) -> impl Iterator<Item = (&'a str, i64, &'a Value)> {
    figures[field].as_object().into_iter().flatten().map(|(key, value)| {
        let (name, pid) = key.trim_end_matches(')').rsplit_once(" (").unwrap();
        (name, pid.parse().unwrap(), value)
    })
}

#[test]
#[ignore = "needs ../shared"]
fn records_and_samples_equal_another_readers() {
    for (name, figures) in expected() {
        let trace = real(&name);
        let events = trace.rows(&["events"]);
        assert_eq!(events.sum("count"), figures["records"].as_f64().unwrap(), "{name}");
        assert_eq!(events.with("event", "Sample").sum("count"), figures["samples_with_idle"].as_f64().unwrap());
        assert_eq!(events.with("event", "CSwitch").sum("count"), figures["context_switches"].as_f64().unwrap());
        let machine = trace.sql("SELECT cpus, windows_build FROM trace");
        assert_eq!(
            [machine[0].get("cpus"), machine[0].get("windows_build")],
            [&figures["cpus"], &figures["windows_build"]]
        );
        if figures["samples_with_idle"] == 0 {
            trace.run(&["hotspots"]).failure(1, &["samples", "record"]);
            continue;
        }
        let processes = trace.rows(&["hotspots", "--by", "process"]);
        for (process, pid, samples) in by_process(&figures, "samples_by_process") {
            assert_eq!(processes.with("process", process).one("pid", pid).get("samples"), samples, "{name}");
        }
        for (_, pid, modules) in by_process(&figures, "self_samples_by_module") {
            let found = trace.rows(&["hotspots", "--by", "module", "--process", &pid.to_string(), "--no-children"]);
            for (module, samples) in modules.as_object().unwrap() {
                let row = found.iter().find(|row| row.text("module").to_lowercase() == *module).unwrap();
                assert_eq!(row.get("samples"), samples, "{module} in {name}");
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn cpu_time_disk_and_faults_equal_another_readers() {
    for (name, figures) in expected() {
        let trace = real(&name);
        if let Some(breaks) = figures["switch_chain_breaks"].as_f64() {
            assert_eq!(diagnosed(&trace, "switch_chain_broken"), breaks, "{name}");
            let processes = trace.rows(&["breakdown", "--by", "process"]);
            for (_, pid, ms) in by_process(&figures, "cpu_ms_between_switches") {
                let after_last_switch = if (name.as_str(), pid) == (POWERPOINT, 4112) { 28.8 } else { 0.0 };
                let ms = ms.as_f64().unwrap() + after_last_switch;
                assert_near(processes.one("pid", pid).number("cpu_ms"), ms, (ms / 1000.0).max(0.05));
            }
        }
        if figures["disk_reads"] == 0 && figures["disk_writes"] == 0 {
            trace.run(&["disk"]).failure(1, &["disk I/O", "record"]);
            continue;
        }
        for by in ["file", "process", "disk"] {
            let disk = trace.rows(&["disk", "--by", by]);
            for column in ["reads", "read_bytes", "writes", "write_bytes"] {
                assert_eq!(disk.sum(column), figures[format!("disk_{column}")].as_f64().unwrap(), "{column} in {name}");
            }
            assert_eq!(disk.sum("hard_faults"), figures["hard_faults"].as_f64().unwrap(), "{name}");
        }
    }
}

/// The time and fields of each `EVENT` line of this kind.
fn baseline_events<'a>(baseline: &'a str, kind: &str) -> Vec<(f64, HashMap<&'a str, &'a str>)> {
    let event = |line: &'a str| {
        let (time, fields) = line.strip_prefix("EVENT ")?.split_once(&format!(": Windows Kernel/{kind} "))?;
        Some((number(time), fields.split("; ").filter_map(|field| field.split_once('=')).collect()))
    };
    baseline.lines().filter_map(event).collect()
}

fn number(text: &str) -> f64 {
    text.replace(',', "").parse().unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn processes_and_samples_equal_microsofts() {
    for name in [DOTNET, "perfview-net45-x86-win7.etl.zip"] {
        let (stem, _) = name.split_once(".etl").unwrap();
        let baseline =
            String::from_utf8_lossy(&std::fs::read(shared(&format!("{stem}.baseline.txt"))).unwrap()).into_owned();
        let trace = real(name);
        let samples = trace.sql("SELECT time_ns, pid, tid, cpu, address FROM samples ORDER BY time_ns");
        let count =
            baseline.lines().find_map(|line| line.strip_prefix("COUNT Windows Kernel/PerfInfo/Sample:")).unwrap();
        assert_eq!(samples.len() as f64, number(count.trim()));
        let listed = baseline_events(&baseline, "PerfInfo/Sample");
        assert_eq!(listed.len(), 5);
        for ((ms, fields), sample) in listed.iter().zip(samples.iter()) {
            assert_near(sample.number("time_ns") / 1e6, *ms, 0.001);
            sample.assert(&[
                ("pid", number(fields["PID"])),
                ("tid", number(fields["TID"])),
                ("cpu", number(fields["ProceNum"])),
            ]);
            let address = u64::from_str_radix(fields["InstructionPointer"].trim_start_matches("0x"), 16).unwrap();
            assert_eq!(sample.get("address").as_u64(), Some(address));
        }
        let processes = trace.sql("SELECT * FROM processes");
        for kind in ["Start", "Stop", "DCStart", "DCStop", "Defunct"] {
            let listed = baseline_events(&baseline, &format!("Process/{kind}"));
            assert!(!listed.is_empty() || kind == "Defunct", "{kind} in {name}");
            for (ms, fields) in listed {
                let process = processes.one("pid", number(fields["ProcessID"]) as i64);
                let listed_name = fields["ImageFileName"];
                assert!(
                    process
                        .text("process")
                        .to_lowercase()
                        .starts_with(&listed_name.trim_end_matches("...").to_lowercase())
                );
                process.assert(&[("parent_pid", number(fields["ParentID"]))]);
                match kind {
                    "Start" => assert_near(process.number("start_ns") / 1e6, ms, 0.001),
                    "Stop" => {
                        assert_near(process.number("exit_ns") / 1e6, ms, 0.001);
                        assert_eq!(process.integer("exit_code") as i32, number(fields["ExitStatus"]) as i32);
                    }
                    _ => assert_eq!(process.get("started"), kind != "DCStart" && *process.get("start_ns") != 0),
                }
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn cached_stacks_resolve_and_name_dotnet_methods() {
    let trace = real(DOTNET);
    assert_eq!([diagnosed(&trace, "stack_key_resolved"), diagnosed(&trace, "stack_key_unresolved")], [9107.0, 0.0]);
    let hottest = &trace.rows(&["hotspots", "--process", "Test.x64.exe"])[0];
    assert_eq!((hottest.text("function"), hottest.integer("samples")), ("System.DateTime.GetDatePart", 1856));
}

#[test]
#[ignore = "needs ../shared"]
fn broken_stack_keys_are_reported_and_not_believed() {
    let trace = real("filtrace-threadtime.etl");
    assert!(diagnosed(&trace, "stack_key_unresolved") >= 497.0 && diagnosed(&trace, "stack_mismatch") > 0.0);
    let innermost = trace.sql(
        "SELECT s.address, l.base, f.offset FROM samples s JOIN stacks k ON s.stack_id = k.stack_id
         JOIN frames f ON k.frame_id = f.frame_id JOIN module_loads l ON f.module_id = l.module_id
         WHERE k.depth = 0 AND (l.process_id IS NULL OR l.process_id = s.process_id)",
    );
    assert!(innermost.len() > 500);
    let field = |row: &crate::support::Row, name| row.get(name).as_u64().unwrap();
    assert!(innermost.iter().all(|row| field(row, "address") == field(row, "base") + field(row, "offset")));
}

#[test]
#[ignore = "needs ../shared"]
fn powerpoint_leads_and_its_main_thread_stalls() {
    let trace = real(POWERPOINT);
    assert_eq!(trace.rows(&["breakdown"])[0].text("tool"), "POWERPNT.EXE");
    let stalls = trace.rows(&["stalls", "--top", "10"]);
    for ms in [1304.0, 1108.0] {
        assert!(stalls.iter().any(|row| row.number("duration_ms").round() == ms && row.text("kind") != "compute"));
    }
    trace.run(&["--strict"]).success();
}

#[test]
#[ignore = "needs ../shared"]
fn filtered_traces_give_waits_and_report_their_gaps() {
    // The busiest process by samples, which the filter kept.
    for (name, pid) in [("filtrace-diskio.etl", 11112), ("filtrace-threadtime.etl", 9144)] {
        let trace = real(name);
        let output = trace.run(&["waits", "--by", "thread", "--format", "json"]);
        assert!(output.stderr.contains("switch_chain_broken"), "{output:?}");
        let waits: Rows = output.rows();
        assert!(waits.with("pid", pid).sum("total_ms") > 1000.0);
        let busiest = &trace.rows(&["breakdown", "--by", "process"])[0];
        let sampled = trace.rows(&["hotspots", "--by", "process"]).one("pid", pid).number("self_ms");
        assert_eq!(busiest.integer("pid"), pid);
        assert_near(busiest.number("cpu_ms"), sampled, sampled * 0.05);
    }
    assert!(real("filtrace-diskio.etl").rows(&["disk"])[0].text("path").ends_with("$LogFile"));
}
