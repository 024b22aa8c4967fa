//! `disk`, `files`, `interrupts` and marks.

use crate::scenes::{DRIVER, HELPER, KERNEL, MAIN, app, app_with, assert_mentions, assert_rows, finish};
use crate::support::TraceFile;
use crate::synthetic::Direction::{Read, Write};
use crate::synthetic::{
    DiskRequest, FileOperation, Header, MS, NAME_NOT_FOUND, OpenFile, Options, Process, Trace, US, Windows,
};

const KEY: u64 = 0xFFFF_E000_0000_1000;
const OTHER_KEY: u64 = 0xFFFF_E000_0000_2000;
const HANDLE: OpenFile = OpenFile { object: 0xFFFF_E100_0000_1000, key: KEY };

/// Two reads of a.bin that overlap for 5 ms, one of them a hard fault, and another process's write to a second disk.
fn disk_traffic(windows: Windows) -> TraceFile {
    let mut trace = app_with(Options { windows, ..Options::default() });
    trace.existing(Process::new(200, "backup.exe"), &[204], &[]);
    trace.at(0).existing_file(KEY, r"C:\data\a.bin").existing_file(OTHER_KEY, r"C:\data\b.bin");
    trace.at(20 * MS).disk_completes(DiskRequest::new(Read, MAIN, KEY, 1000, 10 * MS));
    trace
        .at(35 * MS)
        .disk_completes(DiskRequest { paging: true, ..DiskRequest::new(Read, HELPER, KEY, 4096, 15 * MS) });
    trace.at(35 * MS + 10 * US).hard_fault(HELPER, 15 * MS, KEY, 4096);
    trace.at(38 * MS).disk_completes(DiskRequest { disk: 1, ..DiskRequest::new(Write, 204, OTHER_KEY, 70, 30 * MS) });
    finish(trace, 50)
}

#[test]
fn disk_sums_requests_and_counts_overlaps_once() {
    for windows in [Windows::Seven, Windows::Ten] {
        let file = disk_traffic(windows);
        let (files, processes) = (file.rows(&["disk"]), file.rows(&["disk", "--by", "process"]));
        assert_eq!(files.texts("path"), [r"C:\data\a.bin", r"C:\data\b.bin"]);
        assert_eq!(processes.texts("process"), ["app.exe", "backup.exe"]);
        for rows in [files, processes, file.rows(&["disk", "--by", "disk"])] {
            rows[0].assert(&[
                ("reads", 2.0),
                ("read_bytes", 5096.0),
                ("writes", 0.0),
                ("io_ms", 30.0),
                ("busy_ms", 25.0),
            ]);
            rows[1].assert(&[("reads", 0.0), ("writes", 1.0), ("write_bytes", 70.0), ("io_ms", 8.0), ("busy_ms", 8.0)]);
            assert_eq!((rows[0].integer("hard_faults"), rows[1].integer("hard_faults")), (1, 0));
        }
    }
}

#[test]
fn disk_requests_are_selected_and_clipped() {
    let file = disk_traffic(Windows::Ten);
    assert_rows(&file.rows(&["disk", "--process", "backup"]), "path", "io_ms", &[(r"C:\data\b.bin", 8.0)]);
    let clipped = file.rows(&["disk", "--from", "18", "--to", "28"]);
    assert_rows(&clipped, "path", "io_ms", &[(r"C:\data\a.bin", 12.0)]);
    clipped[0].assert(&[("busy_ms", 10.0)]);
}

#[test]
fn a_reused_file_key_has_the_name_of_its_time() {
    let mut trace = app();
    let read = |trace: &mut Trace, end: u64, bytes| {
        trace.at(end * MS).disk_completes(DiskRequest::new(Read, MAIN, KEY, bytes, (end - 1) * MS));
    };
    trace.at(0).existing_file(KEY, r"C:\old.tmp");
    read(&mut trace, 5, 1);
    trace.at(10 * MS).file_name_deleted(KEY);
    trace.at(20 * MS).file_name_created(KEY, r"C:\brief.tmp");
    read(&mut trace, 25, 2);
    trace.at(30 * MS).file_name_deleted(KEY).existing_file(KEY, r"C:\last.tmp");
    read(&mut trace, 45, 4);
    let expected = [(r"C:\old.tmp", 1.0), (r"C:\brief.tmp", 2.0), (r"C:\last.tmp", 4.0)];
    assert_rows(&finish(trace, 50).rows(&["disk"]), "path", "read_bytes", &expected);
}

#[test]
fn the_traces_own_file_is_labelled() {
    let mut trace = app();
    trace.at(0).existing_file(KEY, r"C:\traces\synthetic.etl");
    trace.at(20 * MS).disk_completes(DiskRequest::new(Write, MAIN, KEY, 65_536, 10 * MS));
    let row = format!("{:?}", finish(trace, 30).rows(&["disk"])[0]);
    assert_mentions(&row.replace("traces", ""), &["synthetic.etl", "trace"]);
}

#[test]
fn files_follow_handles_and_requests_that_are_reused() {
    for (windows, pointer_size) in [(Windows::Seven, 8), (Windows::Seven, 4), (Windows::Ten, 8)] {
        let mut trace = app_with(Options { windows, pointer_size, ..Options::default() });
        let mut call = |start: u64, time: u64, key, operation, bytes, status| {
            trace.at(start * MS).file_operation(MAIN, 0x9000_0000, OpenFile { key, ..HANDLE }, operation);
            trace.at((start + time) * MS).cpu(1).file_operation_ends(0x9000_0000, bytes, status);
        };
        call(1, 1, 0, FileOperation::Open(r"C:\missing.h"), 0, NAME_NOT_FOUND);
        call(5, 1, 0, FileOperation::Open(r"C:\in.c"), 1, 0);
        call(10, 8, KEY, FileOperation::Transfer(Read, 4096), 4096, 0);
        call(20, 1, KEY, FileOperation::Close, 0, 0);
        call(25, 2, 0, FileOperation::Create(r"C:\out.o"), 2, 0);
        call(30, 3, OTHER_KEY, FileOperation::Transfer(Write, 500), 500, 0);
        let file = finish(trace, 50);
        let files = file.rows(&["files"]);
        assert_eq!(files.texts("path"), [r"C:\in.c", r"C:\out.o", r"C:\missing.h"]);
        files[0].assert(&[("count", 3.0), ("failed", 0.0), ("bytes", 4096.0), ("io_ms", 10.0)]);
        files[1].assert(&[("count", 2.0), ("failed", 0.0), ("bytes", 500.0), ("io_ms", 5.0)]);
        files[2].assert(&[("count", 1.0), ("failed", 1.0), ("bytes", 0.0), ("io_ms", 1.0)]);
        if windows == Windows::Ten {
            let operations = file.rows(&["files", "--by", "operation"]);
            operations.one("operation", "read").assert(&[("count", 1.0), ("bytes", 4096.0), ("io_ms", 8.0)]);
            assert_rows(&file.rows(&["files", "--by", "process"]), "process", "io_ms", &[("app.exe", 16.0)]);
        }
    }
}

#[test]
fn interrupts_by_module_and_cpu() {
    let mut trace = app();
    trace.at(12 * MS).dpc(10 * MS, DRIVER);
    trace.at(21 * MS).cpu(3).isr(20 * MS, DRIVER + 0x40);
    trace.at(30 * MS + 500 * US).cpu(3).dpc(30 * MS, KERNEL);
    let file = finish(trace, 50);
    let modules = file.rows(&["interrupts"]);
    assert_eq!(modules.texts("module"), ["net.sys", "ntoskrnl.exe"]);
    modules[0].assert(&[("count", 2.0), ("total_ms", 3.0), ("max_ms", 2.0)]);
    modules[1].assert(&[("count", 1.0), ("total_ms", 0.5), ("max_ms", 0.5)]);
    let cpus = file.rows(&["interrupts", "--by", "cpu"]);
    cpus.one("cpu", 0).assert(&[("count", 1.0), ("total_ms", 2.0)]);
    cpus.one("cpu", 3).assert(&[("count", 2.0), ("total_ms", 1.5), ("max_ms", 1.0)]);
    assert_rows(&file.rows(&["interrupts", "--from", "11", "--to", "25"]), "module", "total_ms", &[("net.sys", 2.0)]);
}

#[test]
fn marks_are_a_table() {
    let mut trace = app();
    trace.at(7 * MS).cpu(2).mark("first");
    trace.at(9 * MS).header(Header::Classic).mark("second");
    let marks = finish(trace, 10).sql("SELECT * FROM marks ORDER BY time_ns");
    for (mark, (time, text)) in marks.iter().zip([(7 * MS, "first"), (9 * MS, "second")]) {
        assert!(mark.assert(&[("time_ns", time as f64)]).0.values().any(|value| value == text), "{mark:?}");
    }
    assert_eq!(marks.len(), 2);
}
