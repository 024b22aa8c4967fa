//! What Windows says of the machine and of the recording itself: services, sizes, interrupts and plain strings.

use super::fields_of;
use crate::real_traces::real;
use crate::scenes::{DRIVER, KERNEL, MAIN, PID, app, assert_rows, diagnosed, finish};
use crate::support::{run, testdata};
use crate::synthetic::{Header, Logged, MS, Process, US, guid};

#[test]
fn a_host_has_its_listed_services_or_else_those_of_its_command_line() {
    let mut trace = app();
    let processes = [
        (200, "svchost.exe", "svchost.exe -k netsvcs"),
        (300, "svchost.exe", "svchost.exe -k NetworkService -p -s Dnscache"),
        (400, "svchost.exe", "svchost.exe -k imgsvc"),
        (500, "make.exe", "make -k all"),
    ];
    for (pid, name, command_line) in processes {
        trace.existing(Process { command_line: command_line.into(), ..Process::new(pid, name) }, &[pid + 4], &[]);
    }
    trace.at(9 * MS).service(200, "Themes").service(0, "Fax").service(200, "BITS");
    let file = finish(trace, 10);
    let export = file.scratch("export");
    file.run(&["export", &export]).success();
    for path in [file.path.to_str().unwrap(), &export] {
        let sql = "SELECT service FROM processes WHERE service IS NOT NULL ORDER BY pid";
        let rows = run([path, "sql", sql, "--all", "--format", "json"]).rows();
        assert_eq!(rows.texts("service"), ["BITS, Themes", "Dnscache", "imgsvc"]);
    }
}

#[test]
fn the_last_list_of_committed_ranges_gives_a_processs_size() {
    let mut trace = app();
    trace.at(2 * MS).committed_range(PID, 0x1_0000, 0x8000, 0x8000).committed_range(PID, 0x5_0000, 0x8000, 0x8000);
    // The thread that lists them may move between CPUs.
    for (step, cpu) in [(1, 0), (2, 1), (3, 0)] {
        trace.at(8 * MS + step * US).cpu(cpu).committed_range(PID, step * 0x1_0000, 0x8000, step * 0x1000);
    }
    finish(trace, 10).rows(&["memory", "--all"]).one("pid", PID).assert(&[("end_bytes", f64::from(0x6000))]);
}

#[test]
fn the_interrupt_that_takes_a_sample_is_no_drivers() {
    let mut trace = app();
    for (time, routine, vector) in [(MS, KERNEL, 0xfd), (2 * MS, KERNEL, 0xfe), (3 * MS, DRIVER, 0xa2)] {
        let began = trace.options.timestamp(time - 20 * US);
        let at = trace.at(time);
        let payload = at.payload().u64(began).pointer(routine).u8(1).u16(vector).u8(0);
        at.kernel(Header::PerfInfo, (0x0f, 67, 2), payload);
    }
    let file = finish(trace, 10);
    assert_rows(&file.rows(&["interrupts"]), "module", "total_ms", &[("net.sys", 0.02)]);
    assert_eq!(diagnosed(&file, "profiler_interrupts"), 2.0);
}

#[test]
fn a_plain_string_needs_no_manifest() {
    let mut trace = app();
    trace.at(MS).by(MAIN).log(&Logged::string(guid(77), "Größe: 5"));
    let file = finish(trace, 10);
    assert_eq!(fields_of(&file.rows(&["log"])[0])["Message"], "Größe: 5");
    assert_eq!(diagnosed(&file, "undescribed_event"), 0.0);
}

#[test]
fn events_are_counted_under_their_readable_names_alone() {
    let columns = run(["tables", "--format", "json"]).rows().with("table", "events");
    assert_eq!(columns.texts("column"), ["provider", "event", "version", "count", "is_application"]);
    let rows = run([testdata("request.etl").to_str().unwrap(), "events", "--format", "json"]).rows();
    assert_eq!(rows.one("event", "GC/Start").text("provider"), "Microsoft-Windows-DotNETRuntime");
}

#[test]
#[ignore = "needs ../shared"]
fn real_traces_have_these_as_a_separate_reader_finds_them() {
    let slides = real("bigfiles-slow-ppt-win7.etl");
    slides.rows(&["interrupts"]).one("module", "hal.dll").assert(&[("count", 1093.0)]);
    assert_eq!(diagnosed(&slides, "profiler_interrupts"), 136_370.0);
    assert_eq!(slides.rows(&["processes", "--all"]).one("pid", 0x748).text("service"), "AdobeARMservice");
    let providers = slides.sql("SELECT DISTINCT provider FROM events WHERE is_application ORDER BY provider");
    assert_eq!(providers.texts("provider"), ["Microsoft-Windows-Win32k", "Multi-Main"]);

    let sizes = real("win10-wakeups.etl.zip").rows(&["memory", "--all"]);
    sizes.one("pid", 88).assert(&[("end_bytes", 19_202_048.0)]);
    assert_eq!(sizes.iter().filter_map(|row| row.get("end_bytes").as_i64()).sum::<i64>(), 1_330_987_008);
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_event_of_the_kernel_or_a_merge_has_a_name() {
    let unnamed = "SELECT provider, event FROM events \
                   WHERE NOT is_application AND (event LIKE 'opcode%' OR provider LIKE 'Kernel group%')";
    let paths = real("").path.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let traces: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "etl" || it == "zip")).collect();
    assert!(traces.len() >= 12);
    for path in traces {
        let rows = run([path.to_str().unwrap(), "sql", unnamed, "--format", "json"]).rows();
        assert!(rows.is_empty(), "{path:?}: {rows:?}");
    }
}
