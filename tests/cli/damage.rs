//! Damage gives a partial answer that says it is partial, and what is past a limit is refused.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use zip::CompressionMethod::Stored;

use crate::inputs::{assert_tells_the_story, clean, gzip, header, moved, patched, zip, zip_with};
use crate::support::TraceFile;
use crate::synthetic::mutate::{RecordList, buffers};
use crate::synthetic::samples::{STORY_END, add_application_events, story};
use crate::synthetic::{
    FileOperation, Image, Leaves, MS, OpenFile, Options, Process, SECOND, Thread, Trace, US, reason,
};

const BUFFER: usize = 1024;
/// A buffer of 1024 bytes has 72 of header and room for this many samples of 32.
const SAMPLES_IN_A_BUFFER: usize = 29;
const SAMPLES: usize = 20 * SAMPLES_IN_A_BUFFER;

/// Samples of app.exe, one each millisecond. Buffers 1 to 19 hold nothing else.
fn samples(options: Options) -> Vec<u8> {
    let mut trace = Trace::with(Options { buffer_size: BUFFER as u32, ..options });
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    (1..=SAMPLES as u64).for_each(|sample| _ = trace.at(sample * MS).cpu(1).sample(104, 0x1000));
    trace.finish(SECOND)
}

fn plain() -> Vec<u8> {
    samples(Options::default())
}

fn compressed() -> Vec<u8> {
    samples(Options { compress: true, ..Options::default() })
}

/// The samples that are left. The report must warn of `code`, and `diagnostics` list it with advice.
#[track_caller]
fn samples_left(file: Vec<u8>, code: &str) -> usize {
    let trace = TraceFile::new(file);
    let mut output = trace.run(&["hotspots", "--by", "thread", "--format", "json", "--strict"]);
    assert!(output.code == Some(3) && output.stderr.contains(&format!("[{code}: ")), "{output:#?}");
    let found = trace.rows(&["diagnostics"]).one("code", code);
    assert!(found.integer("count") > 0 && !found.text("advice").is_empty());
    output.code = Some(0);
    output.rows().sum("samples") as usize
}

#[test]
fn the_buffers_after_a_corrupt_one_are_found() {
    for file in [plain(), compressed()] {
        let fifth = buffers(&file)[5].clone();
        let spoilt = |at, bytes: &[u8]| patched(file.clone(), fifth.start + at, bytes);
        for damaged in [
            spoilt(0, &[0; 72]),
            spoilt(0, &vec![0xAB; fifth.len()]),
            spoilt(0, &u32::MAX.to_le_bytes()),
            spoilt(0, &(8 * BUFFER as u32).to_le_bytes()),
            spoilt(0x30, &u32::MAX.to_le_bytes()),
            [&file[..fifth.start], &file[fifth.start + 101..]].concat(),
        ] {
            assert_eq!(samples_left(damaged, "corrupt_buffer"), SAMPLES - SAMPLES_IN_A_BUFFER);
        }
    }
}

#[test]
fn bytes_lost_from_one_buffer_do_not_cost_the_next() {
    let mut file = plain();
    file.drain(6 * BUFFER - 24 - 3 * 32..6 * BUFFER);
    assert_eq!(samples_left(file, "corrupt_buffer"), SAMPLES - 3);
}

#[test]
fn a_buffer_that_does_not_decompress_is_skipped() {
    let file = compressed();
    let fifth = buffers(&file)[5].start;
    for (at, bytes) in [(72, [0xff; 4]), (0x2c, [2, 0, 0, 0])] {
        assert_eq!(
            samples_left(patched(file.clone(), fifth + at, &bytes), "corrupt_buffer"),
            SAMPLES - SAMPLES_IN_A_BUFFER
        );
    }
}

#[test]
fn a_corrupt_record_costs_the_rest_of_its_buffer_and_a_short_one_only_itself() {
    let size_of_tenth = 5 * BUFFER + 72 + 9 * 32 + 4;
    for size in [0_u16, u16::MAX] {
        assert_eq!(samples_left(patched(plain(), size_of_tenth, &size.to_le_bytes()), "corrupt_record"), SAMPLES - 20);
    }
    assert_eq!(samples_left(patched(plain(), size_of_tenth, &[25, 0]), "malformed_event"), SAMPLES - 1);
}

#[test]
fn a_cut_file_is_read_up_to_the_cut() {
    let cut = |file: Vec<u8>, at| samples_left(file[..at].to_vec(), "file_truncated");
    assert_eq!(cut(plain(), 5 * BUFFER), 4 * SAMPLES_IN_A_BUFFER);
    assert_eq!(cut(plain(), 5 * BUFFER + 10), 4 * SAMPLES_IN_A_BUFFER);
    assert_eq!(cut(plain(), 5 * BUFFER + 72 + 7 * 32 + 5), 4 * SAMPLES_IN_A_BUFFER + 7);
    let within_fifth = buffers(&compressed())[5].start + 80;
    assert_eq!(cut(compressed(), within_fifth), 4 * SAMPLES_IN_A_BUFFER);
    assert!(!TraceFile::new(&compressed()[..within_fifth]).run(&["events"]).stderr.contains("corrupt"));
}

#[test]
fn records_that_look_like_a_buffer_are_not_taken_for_one() {
    let file = plain();
    let lookalike = patched(file[BUFFER..BUFFER + 72].to_vec(), 0x34, &[0x60]);
    for lookalike in [&lookalike, &file[BUFFER..BUFFER + 72]] {
        let mut trace = Trace::with(Options { buffer_size: BUFFER as u32, ..Options::default() });
        let at = trace.at(MS).cpu(1);
        let payload = at.payload().bytes(lookalike).zeros(8);
        at.classic([7; 16], 1, 0, payload).sample(104, 0x1000);
        let file = trace.finish(SECOND);
        let found = TraceFile::new(&file[..file.len() - 100]).rows(&["diagnostics"]);
        assert!(found.texts("code").contains(&"file_truncated") && !found.texts("code").contains(&"corrupt_buffer"));
    }
}

#[test]
fn a_query_that_damage_leaves_without_events_is_told_of_the_damage() {
    let trace = TraceFile::new(&plain()[..BUFFER + 10]);
    trace.run(&["hotspots"]).failure(1, &["file_truncated"]);
    TraceFile::new(&plain()[..5 * BUFFER]).run(&["hotspots", "--process", "app"]).failure(1, &["file_truncated"]);
}

#[test]
fn a_damaged_header_is_refused_with_its_cause() {
    TraceFile::new(&plain()[..200]).run(&[]).failure(1, &["header", "cut short"]);
    TraceFile::new(patched(plain(), header::FREQUENCY, &[0; 8])).run(&[]).failure(1, &["header", "clock"]);
    TraceFile::new(patched(plain(), header::CPUS, &[0xff; 4])).run(&[]).failure(1, &["CPUs", "limit is 2048"]);
    assert_eq!(samples_left(patched(plain(), 0, &[0xff; 4]), "corrupt_buffer"), SAMPLES);
}

#[test]
fn a_cut_or_spoilt_archive_gives_what_is_left() {
    let stored = zip_with(Stored, &[("t.etl", &plain())]);
    let start = stored.windows(64).position(|bytes| bytes == &plain()[..64]).unwrap();
    assert_eq!(samples_left(stored[..start + 5 * BUFFER].to_vec(), "archive_damaged"), 4 * SAMPLES_IN_A_BUFFER);
    // Only the checksum can tell that a sample's address has changed.
    assert_eq!(samples_left(patched(stored, start + 5 * BUFFER + 72 + 16, &[0x55]), "archive_damaged"), SAMPLES);
    // A zip written to a pipe, as CI systems do, gives each member's size after it.
    let mut streamed = zip::ZipWriter::new_stream(Vec::new());
    streamed.start_file("t.etl", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut streamed, &plain()).unwrap();
    for packed in [gzip(&plain()), zip(&[("t.etl", &plain())]), streamed.finish().unwrap().into_inner()] {
        let left = samples_left(packed[..packed.len() * 2 / 3].to_vec(), "archive_damaged");
        assert!((SAMPLES / 3..SAMPLES).contains(&left), "{left}");
    }
    assert_eq!(samples_left(zip(&[("t.etl", &plain()), ("user.etl", b"spoilt")]), "archive_damaged"), SAMPLES);
}

#[test]
fn a_file_that_was_never_closed_is_read_to_its_last_buffer() {
    let open = story(Options { closed: false, end_rundown: false, ..Options::default() }, None).finish(STORY_END);
    let stale = patched(open.clone(), header::BUFFERS_WRITTEN, &[2]);
    for file in [[&open[..], &[0; 300_000]].concat(), stale, open] {
        let trace = TraceFile::new(&file);
        assert_eq!(trace.rows(&["diagnostics"]).with("severity", "warning").texts("code")[0], "file_not_closed");
        assert_eq!(trace.rows(&["diagnostics"]).with("code", "corrupt_buffer").len(), 0);
        assert_eq!(samples_left(file, "file_not_closed"), 300);
        trace.rows(&["breakdown"]).one("tool", "app.exe").assert(&[("wall_ms", 352.0), ("compute_ms", 300.0)]);
    }
}

#[test]
fn either_rundown_is_enough_and_the_lack_of_both_is_reported() {
    for (start_rundown, end_rundown) in [(false, true), (true, false)] {
        let trace =
            TraceFile::new(story(Options { start_rundown, end_rundown, ..Options::default() }, None).finish(STORY_END));
        assert_tells_the_story(&trace, &["--strict"]);
        trace.rows(&["processes"]).one("process", "shell.exe").assert(&[("pid", 100.0), ("cpu_ms", 2.0)]);
    }
    let neither = samples(Options { start_rundown: false, end_rundown: false, ..Options::default() });
    assert_eq!(samples_left(neither, "no_rundown"), SAMPLES);
}

#[test]
fn lost_events_and_buffers_are_counted() {
    let file = samples(Options { events_lost: 1234, buffers_lost: 5, ..Options::default() });
    let found = TraceFile::new(&file).rows(&["diagnostics"]);
    assert_eq!(["events_lost", "buffers_lost"].map(|code| found.one("code", code).integer("count")), [1234, 5]);
    assert_eq!(samples_left(file, "events_lost"), SAMPLES);
    assert_eq!(samples_left(patched(plain(), 5 * BUFFER + 0x34, &[0x22]), "events_lost"), SAMPLES);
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
fn other_compressions_are_refused_by_name() {
    for (format, name) in [(2, "LZNT1"), (4, "XPRESS Huffman")] {
        let starts = buffers(&compressed()).into_iter().skip(1).map(|buffer| buffer.start);
        let file = starts.fold(compressed(), |file, start| patched(file, start + 0x2c, &[format]));
        TraceFile::new(file).run(&[]).failure(1, &[name, "xperf -merge"]);
    }
}

#[test]
fn a_wild_timestamp_does_not_stretch_the_trace() {
    let century = 100 * 365 * 24 * 3_600 * SECOND;
    let dated = |time| patched(plain(), 5 * BUFFER + 72 + 8, &Options::default().timestamp(time).to_le_bytes());
    for (file, code, left) in
        [(dated(century), "bad_timestamp", SAMPLES - 1), (dated(600 * SECOND), "time_out_of_order", SAMPLES)]
    {
        TraceFile::new(&file).rows(&["breakdown"]).one("tool", "app.exe").assert(&[("wall_ms", 1000.0)]);
        assert_eq!(samples_left(file, code), left);
    }
}

#[test]
fn a_wild_start_or_end_in_the_header_does_not_stretch_the_trace() {
    // With no kernel events, the header's end is otherwise the recording's.
    let mut trace = Trace::with(Options { interval: None, volume_table: false, ..Options::default() });
    add_application_events(&mut trace, 7 * MS);
    let file = trace.finish(SECOND);
    let end = |file| TraceFile::new(file).sql("SELECT end_ns FROM trace")[0].integer("end_ns") as u64;
    assert_eq!(end(file.clone()), SECOND);
    let centuries = 260 * 365 * 24 * 3_600 * SECOND as i64;
    for (field, by) in [(header::END_TIME, centuries), (header::START_TIME, -centuries), (header::END_TIME, -centuries)]
    {
        assert_eq!(end(moved(file.clone(), &[field], by)), 7 * MS);
        assert_tells_the_story(&TraceFile::new(moved(clean(), &[field], by)), &["--strict"]);
    }
}

#[test]
fn a_file_operation_does_not_end_before_it_starts() {
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    trace.at(5 * MS).cpu(1).file_operation_ends(0x30, 0, 0);
    trace.at(6 * MS).cpu(1).file_operation(104, 0x30, OpenFile { object: 1, key: 2 }, FileOperation::Open(r"C:\a"));
    let mut records = RecordList::of(&trace.finish(10 * MS));
    records.0.last_chunk_mut::<2>().unwrap().reverse();
    let row = TraceFile::new(records.to_file()).rows(&["files"]).one("path", r"C:\a");
    assert!(row.integer("count") == 1 && row.get("io_ms").is_null(), "{row:?}");
}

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
    let file = starts.fold(patched(compressed(), 104, &size), |file, start| patched(file, start + 0x30, &size));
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

#[test]
fn a_file_that_changes_while_it_is_read_gives_an_error_or_a_warning() {
    let whole = RecordList::of(&plain()).to_file();
    let (trace, is_done) = (TraceFile::new(&whole), AtomicBool::new(false));
    let outputs: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                let _ = fs::write(&trace.path, &whole);
                std::thread::sleep(std::time::Duration::from_micros(300));
            }
        });
        let outputs = (0..10).map(|_| trace.run(&["hotspots", "--by", "thread", "--format", "json"])).collect();
        is_done.store(true, Relaxed);
        outputs
    });
    for output in outputs {
        match output.code {
            Some(1) => assert!(output.stderr.starts_with("error: "), "{output:#?}"),
            Some(0) if output.stderr.contains("[file_") => {}
            _ => assert_eq!(output.rows().sum("samples"), SAMPLES as f64),
        }
    }
}
