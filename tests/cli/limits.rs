//! What is extreme but possible is read, and what is past a limit is refused.

use crate::damage::compressed;
use crate::inputs::{clean, gzip, header, patched, zip};
use crate::support::TraceFile;
use crate::synthetic::mutate::buffers;
use crate::synthetic::{Image, Leaves, MS, Options, Process, SECOND, Thread, Trace, US, reason};

#[test]
fn times_too_long_to_add_up_are_refused() {
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &Vec::from_iter(1..=1200), &[]);
    trace.at(0).runs(1).blocks(1, reason::USER_REQUEST);
    let trace = TraceFile::new(trace.finish(99 * 24 * 3_600 * SECOND));
    trace.run(&["waits", "--all", "--include-idle"]).failure(2, &["limit of 292 years", "--to"]);
    assert_eq!(trace.rows(&["waits", "--all", "--include-idle", "--to", "1s"]).sum("total_ms"), 1_200_000.0);
}

#[test]
fn expansion_past_the_limit_is_refused() {
    let archive = zip(&[("t.etl", &clean())]);
    let entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    let size = 0xffff_fff0_u32.to_le_bytes();
    TraceFile::new(patched(patched(archive, 22, &size), entry + 24, &size)).run(&[]).failure(1, &["expands", "limit"]);

    let size = (64_u32 << 20).to_le_bytes();
    let starts = buffers(&compressed()).into_iter().skip(1).map(|buffer| buffer.start);
    let file = starts
        .fold(patched(compressed(), header::BUFFER_SIZE, &size), |file, start| patched(file, start + 0x30, &size));
    TraceFile::new(file).run(&[]).failure(1, &["expand", "limit"]);

    let nested = (0..5).fold(clean(), |inner, _| gzip(&inner));
    TraceFile::new(nested).run(&[]).failure(1, &["nested", "limit"]);
}

#[test]
fn the_deepest_stack_that_a_record_can_hold_is_kept() {
    const DEPTH: u64 = (u16::MAX as u64 - 32) / 8;
    let app = Image::new(r"C:\app\app.exe", 0x40_0000, 0x10_0000);
    let mut trace = Trace::with(Options { buffer_size: 1 << 17, ..Options::default() });
    trace.existing(Process::new(100, "app.exe"), &[104], &[&app]);
    trace.at(MS).sample_with_stack(104, &Vec::from_iter((0..DEPTH).map(|frame| app.at(0x1000 + 16 * frame))));
    let trace = TraceFile::new(trace.finish(2 * MS));
    assert_eq!(trace.rows(&["hotspots", "--by", "address"]).len() as u64, DEPTH);
    trace.run(&["calltree"]).success();
    for (picture, name) in [("flamegraph", "f.svg"), ("report", "r.html")] {
        trace.run(&[picture, "-o", &trace.scratch(name)]).success();
    }
}

#[test]
fn cycles_of_parents_creators_and_wakers_end() {
    let mut trace = Trace::new();
    for (pid, parent) in [(100, 200), (200, 100), (300, 300)] {
        trace.at(MS).start_process(Process::new(pid, "app.exe").parent(parent));
        trace.at(MS).by(parent + 4).start_thread(Thread::new(pid, pid + 4));
    }
    for (cpu, tid, other) in [(0, 104, 204), (1, 204, 104)] {
        trace.at(2 * MS).cpu(cpu).runs(tid);
        trace.at(3 * MS).cpu(cpu).blocks(tid, reason::USER_REQUEST);
        trace.at(50 * MS).cpu(cpu).by(other).ready(tid).runs(tid);
        trace.at(60 * MS).cpu(cpu).end_process(tid - 4, 0).switch(tid, 0, Leaves::Terminated);
    }
    let trace = TraceFile::new(trace.finish(70 * MS));
    assert_eq!(trace.rows(&["processes", "--process", "app"]).len(), 3);
    assert_eq!(trace.rows(&["critical-path", "--process", "app"]).sum("path_ms"), 59.0);
    assert_eq!(trace.rows(&["stalls", "--process", "app", "--min", "40ms"]).len(), 2);
}

#[test]
fn a_line_of_descent_as_long_as_the_trace_is_followed() {
    const GENERATIONS: u32 = 20_000;
    let mut trace = Trace::with(Options { end_rundown: false, ..Options::default() });
    for pid in (1..=GENERATIONS).map(|generation| 4 * generation) {
        trace.at(u64::from(pid) * US).existing_process(Process::new(pid, "sh.exe").parent(pid - 4));
    }
    let trace = TraceFile::new(trace.finish(SECOND));
    assert_eq!(trace.rows(&["sql", "SELECT COUNT(*) AS n FROM processes", "--process", "4"])[0].integer("n"), 20_000);
}
