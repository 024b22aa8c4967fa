//! A ring that wrapped keeps a different part of each CPU's events.

use std::path::Path;

use crate::damage::BUFFER;
use crate::inputs::{header, patched};
use crate::scenes::diagnosed;
use crate::support::{TraceFile, assert_near};
use crate::synthetic::mutate::{RecordList, buffers, timestamp};
use crate::synthetic::{Leaves, MS, Options, Process, SECOND, Thread, Trace, US, reason};

const CIRCULAR: u8 = 2;
/// What merging leaves of any mode.
const SEQUENTIAL: u8 = 1;

/// For four seconds, app.exe's main thread runs for 0.3 of each ms, on CPUs 0 and 1 in turn. Its helper runs on CPU 0
/// for 0.1 of each ms. brief.exe starts on CPU 0 at 1.5 s, and ends on CPU 1 at 1.6 s.
fn whole(options: Options) -> Vec<u8> {
    let mut trace = Trace::with(options);
    trace.existing(Process::new(100, "app.exe"), &[104, 108], &[]);
    for turn in 0..4_000 {
        let (start, cpu) = (turn * MS, turn as u16 % 2);
        trace.at(start).cpu(cpu).runs(104);
        trace.at(start + 300 * US).cpu(cpu).blocks(104, reason::DELAY_EXECUTION);
        trace.at(start + 500 * US).runs(108);
        trace.at(start + 600 * US).blocks(108, reason::DELAY_EXECUTION);
    }
    trace.at(1_500 * MS).start_process(Process::new(200, "brief.exe")).start_thread(Thread::new(200, 204));
    trace.at(1_600 * MS).cpu(1).end_thread(204).end_process(200, 0);
    trace.finish(4 * SECOND)
}

/// CPU 0 is left from 1 s on, and CPU 1 from 2,001 ms on.
fn wrapped(mode: u8, keeps_rundown: bool) -> TraceFile {
    let time = |ns| Options::default().timestamp(ns);
    let mut records = RecordList::of(&whole(Options::default()));
    let header = records.0[0].clone();
    records.0.retain(|(cpu, record)| {
        timestamp(record) >= time((u64::from(*cpu) + 1) * SECOND) || keeps_rundown && record[6] == 3
    });
    records.0.insert(0, header);
    TraceFile::new(patched(records.to_file(), header::MODE, &[mode]))
}

#[test]
fn what_only_some_cpus_cover_is_unknown_and_the_rest_is_exact() {
    for trace in [wrapped(CIRCULAR, false), wrapped(SEQUENTIAL, false), wrapped(CIRCULAR, true)] {
        assert_eq!(diagnosed(&trace, "ring_wrapped"), 1.0);
        trace.run(&["breakdown", "--strict"]).warned(&["ragged_start", "--from 2001ms"]);

        let early = trace.rows(&["breakdown", "--to", "2000"]).one("tool", "app.exe");
        early.assert(&[("wall_ms", 1000.0), ("compute_ms", 250.0), ("wait_ms", 0.0), ("unknown_ms", 750.0)]);
        let late = trace.rows(&["breakdown", "--from", "2001ms", "--strict"]);
        let times = [("wall_ms", 1999.0), ("compute_ms", 799.6), ("wait_ms", 1199.4), ("unknown_ms", 0.0)];
        late.one("tool", "app.exe").assert(&times);
        assert_eq!(late.texts("tool"), ["app.exe"], "brief.exe's end was overwritten, and the rundown lacks it");

        let export = TraceFile { path: trace.scratch("export").into(), folder: tempfile::tempdir().unwrap() };
        trace.run(&["export", &trace.scratch("export")]).success();
        export.run(&["breakdown", "--strict"]).warned(&["ragged_start"]);
        export.rows(&["breakdown", "--from", "2001ms", "--strict"]).one("tool", "app.exe").assert(&times);
    }
}

#[test]
fn a_trace_that_is_whole_is_not_taken_for_a_wrapped_ring() {
    let no_rundown = Options { start_rundown: false, interval: None, ..Options::default() };
    for (options, mode) in [(no_rundown, SEQUENTIAL), (Options::default(), CIRCULAR)] {
        let trace = TraceFile::new(patched(whole(options), header::MODE, &[mode]));
        assert_eq!(diagnosed(&trace, "ring_wrapped"), 0.0);
        let times = [("wall_ms", 4000.0), ("compute_ms", 1600.0), ("wait_ms", 2400.0)];
        trace.rows(&["breakdown", "--strict"]).one("tool", "app.exe").assert(&times);
    }
}

#[test]
fn a_ring_that_wrapped_is_put_back_in_order() {
    // Every 10 ms app.exe runs for 3 and sleeps for 7.
    let mut trace = Trace::with(Options { buffer_size: BUFFER as u32, start_rundown: false, ..Options::default() });
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    for start in (0..100).map(|turn| turn * 10 * MS) {
        trace.at(start).cpu(0).runs(104);
        trace.at(start + 3 * MS).cpu(0).blocks(104, reason::DELAY_EXECUTION);
    }
    let file = patched(trace.finish(SECOND), header::MODE, &[2]);
    let parts: Vec<_> = buffers(&file).into_iter().map(|range| &file[range]).collect();
    // The last three buffers overwrote the first three after the header's.
    let (older, newest) = parts[4..].split_at(parts.len() - 7);
    let trace = TraceFile::new([&parts[..1], newest, older].concat().concat());
    assert_eq!(trace.rows(&["diagnostics"]).one("code", "ring_wrapped").text("severity"), "info");
    let times = [("wall_ms", 500.0), ("compute_ms", 150.0), ("wait_ms", 350.0)];
    trace.rows(&["breakdown", "--from", "500"]).one("tool", "app.exe").assert(&times);
    let whole = trace.rows(&["breakdown"]).one("tool", "app.exe");
    assert!(whole.number("wall_ms") < 800.0, "what was overwritten is counted in {whole:?}");
}

#[test]
fn a_thread_is_not_ready_while_it_may_be_on_a_cpu_whose_events_are_lost() {
    let mut trace = Trace::with(Options { closed: false, end_rundown: false, ..Options::default() });
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    trace.at(MS).cpu(1).mark("the last that was saved of this CPU");
    trace.at(10 * MS).runs(104);
    trace.at(20 * MS).switch(104, 0, Leaves::Preempted);
    trace.at(900 * MS).runs(104);
    let app = TraceFile::new(trace.finish(SECOND)).rows(&["breakdown", "--from", "20"]).one("tool", "app.exe");
    app.assert(&[("ready_ms", 0.0), ("unknown_ms", 880.0)]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_later_half_of_a_real_trace_gives_what_the_whole_does_for_that_time() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces/bigfiles-slow-ppt-win7.etl");
    let file = std::fs::read(path).unwrap();
    let mut parts: Vec<_> = buffers(&file).into_iter().map(|range| &file[range]).collect();
    parts[1..].sort_by_cached_key(|part| RecordList::of(part).0.iter().map(|(_, record)| timestamp(record)).max());
    parts.drain(1..parts.len() / 2);
    let ring = TraceFile::new(patched(parts.concat(), header::BUFFERS_WRITTEN, &[parts.len() as u8]));
    let warning = ring.run(&["breakdown", "--strict"]).warned(&["ragged_start"]).stderr;
    let from = warning.split_once("--from ").unwrap().1.split_once(' ').unwrap().0;

    let [whole, ring] = [TraceFile::new(file), ring].map(|it| it.rows(&["breakdown", "--from", from, "--strict"]));
    for column in ["cpu_ms", "compute_ms", "ready_ms", "wall_ms", "unknown_ms"] {
        assert_near(ring.sum(column), whole.sum(column), 1.0);
    }
}
