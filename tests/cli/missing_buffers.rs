//! A ring that wrapped, or a trace that lost buffers, keeps a different part of each CPU's events.

use std::path::Path;

use crate::damage::BUFFER;
use crate::inputs::{header, moved, patched};
use crate::scenes::diagnosed;
use crate::support::{TraceFile, assert_near};
use crate::synthetic::mutate::{RecordList, buffers, timestamp};
use crate::synthetic::{Leaves, MS, Options, Process, SECOND, Thread, Trace, US, reason};

const CIRCULAR: u8 = 2;
/// What merging leaves of any mode.
const SEQUENTIAL: u8 = 1;

/// The main thread is on CPU 1 then.
const MID_RUN: u64 = 2_001_100 * US;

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

/// CPU 0 is left from 1 s on, and CPU 1 from `cut` on.
fn wrapped(mode: u8, keeps_rundown: bool, cut: u64) -> TraceFile {
    let time = |ns| Options::default().timestamp(ns);
    let mut records = RecordList::of(&whole(Options::default()));
    let header = records.0[0].clone();
    records.0.retain(|(cpu, record)| {
        timestamp(record) >= time(if *cpu == 0 { SECOND } else { cut }) || keeps_rundown && record[6] == 3
    });
    records.0.insert(0, header);
    TraceFile::new(patched(records.to_file(), header::MODE, &[mode]))
}

#[test]
fn what_only_some_cpus_cover_is_unknown_and_the_rest_is_exact() {
    for (mode, keeps_rundown) in [(CIRCULAR, false), (SEQUENTIAL, false), (CIRCULAR, true)] {
        let trace = wrapped(mode, keeps_rundown, MID_RUN);
        assert_eq!(diagnosed(&trace, "ring_wrapped"), 1.0);
        trace.run(&["breakdown", "--strict"]).warned(&["ragged_start", "--from 2002ms"]);

        let early = trace.rows(&["breakdown", "--to", "2000"]).one("tool", "app.exe");
        early.assert(&[("wall_ms", 1000.0), ("compute_ms", 250.0), ("wait_ms", 0.0), ("unknown_ms", 750.0)]);
        let late = trace.rows(&["breakdown", "--from", "2002ms", "--strict"]);
        let times = [("wall_ms", 1998.0), ("compute_ms", 799.2), ("wait_ms", 1198.8), ("unknown_ms", 0.0)];
        late.one("tool", "app.exe").assert(&times);
        assert_eq!(late.texts("tool"), ["app.exe"], "brief.exe's end was overwritten, and the rundown lacks it");

        let export = TraceFile { path: trace.scratch("export").into(), folder: tempfile::tempdir().unwrap() };
        trace.run(&["export", &trace.scratch("export")]).success();
        export.run(&["breakdown", "--strict"]).warned(&["ragged_start"]);
        export.rows(&["breakdown", "--from", "2002ms", "--strict"]).one("tool", "app.exe").assert(&times);
    }
}

#[test]
fn a_cpu_that_begins_by_waking_up_costs_no_wait_that_has_both_its_switches() {
    let trace = wrapped(CIRCULAR, false, 2 * SECOND);
    assert_eq!([diagnosed(&trace, "ragged_start"), diagnosed(&trace, "switch_chain_broken")], [0.0, 1.0]);
    let helper = trace.rows(&["breakdown", "--by", "thread", "--from", "1100", "--to", "2000"]).one("tid", 108);
    helper.assert(&[("compute_ms", 90.0), ("wait_ms", 810.0)]);
}

#[test]
fn a_thread_seen_on_one_cpu_shows_that_another_lacks_its_first_or_last_switches() {
    let mut records = RecordList::of(&whole(Options::default()));
    let kept = [MID_RUN, MID_RUN + SECOND].map(|time| Options::default().timestamp(time));
    records.0.retain(|(cpu, record)| *cpu == 0 || (kept[0]..kept[1]).contains(&timestamp(record)));
    let trace = TraceFile::new(records.to_file());
    trace.run(&["breakdown", "--strict"]).warned(&["switch_chain_broken"]);
    // It is seen running 2,000 times on CPU 0, and 499 times on CPU 1.
    trace.rows(&["threads"]).one("tid", 104).assert(&[("cpu_ms", 749.7)]);
}

#[test]
fn once_a_chain_is_broken_a_cpu_that_begins_late_is_not_taken_for_idle() {
    let time = |ns| Options::default().timestamp(ns);
    let mut records = RecordList::of(&whole(Options::default()));
    records.0.retain(|(cpu, record)| *cpu == 0 || timestamp(record) >= time(SECOND));
    let unknown = |records: &RecordList| {
        let rows = TraceFile::new(records.to_file()).rows(&["breakdown", "--by", "thread", "--to", "1"]);
        rows.one("tid", 108).number("unknown_ms")
    };
    assert_eq!(unknown(&records), 0.0);
    records.0.retain(|(_, record)| timestamp(record) != time(3 * SECOND));
    // Its first wait has no switch at its start.
    assert_eq!(unknown(&records), 0.5);
}

#[test]
fn a_ring_whose_header_is_dated_at_its_saving_can_be_cut_to_its_whole_part() {
    let file = std::fs::read(&wrapped(SEQUENTIAL, false, MID_RUN).path).unwrap();
    let trace = TraceFile::new(moved(file, &[header::TIMESTAMP, header::START_TIME], 3 * SECOND as i64));
    trace.run(&["breakdown", "--strict"]).warned(&["--from -998ms"]);
    trace.rows(&["breakdown", "--from", "-998ms", "--strict"]).one("tool", "app.exe").assert(&[("compute_ms", 799.2)]);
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
    for leaves in [Leaves::Preempted, Leaves::Waiting(reason::USER_REQUEST)] {
        let mut trace = Trace::with(Options { closed: false, end_rundown: false, ..Options::default() });
        trace.existing(Process::new(100, "app.exe"), &[104], &[]);
        trace.at(MS).cpu(1).mark("the last that was saved of this CPU");
        trace.at(10 * MS).runs(104);
        trace.at(20 * MS).switch(104, 0, leaves);
        trace.at(21 * MS).ready_from_dpc(104);
        trace.at(900 * MS).runs(104);
        let app = TraceFile::new(trace.finish(SECOND)).rows(&["breakdown", "--from", "21"]).one("tool", "app.exe");
        app.assert(&[("ready_ms", 0.0), ("unknown_ms", 879.0)]);
    }
}

#[test]
fn a_lost_buffer_is_a_gap_even_if_its_cpu_is_idle_before_and_after() {
    let mut trace = Trace::with(Options { buffers_lost: 1, ..Options::default() });
    trace.existing(Process::new(100, "app.exe"), &[104, 108], &[]);
    for start in [0, 900 * MS] {
        trace.at(start + MS).cpu(1).runs(108);
        trace.at(start + 9 * MS).cpu(1).blocks(108, reason::USER_REQUEST);
        trace.at(start + 10 * MS).runs(104);
        trace.at(start + 20 * MS).switch(104, 0, Leaves::Preempted);
    }
    // In time order, which gives each of CPU 1's two stays a buffer of its own.
    let mut records = RecordList::of(&trace.finish(920 * MS));
    records.0[1..].sort_by_key(|(_, record)| timestamp(record));
    let main = TraceFile::new(records.to_file()).rows(&["breakdown", "--by", "thread", "--from", "20"]).one("tid", 104);
    main.assert(&[("ready_ms", 0.0), ("unknown_ms", 890.0)]);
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
