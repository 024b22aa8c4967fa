//! Damage gives a partial answer that says it is partial.

use std::fs;

use zip::CompressionMethod::Stored;

use crate::inputs::{assert_tells_the_story, clean, gzip, header, patched, zip, zip_with};
use crate::support::TraceFile;
use crate::synthetic::mutate::buffers;
use crate::synthetic::samples::{STORY_END, story};
use crate::synthetic::{MS, Options, Process, SECOND, Trace};

pub const BUFFER: usize = 1024;
/// A buffer of 1024 bytes has 72 of header and room for this many samples of 32.
const SAMPLES_IN_A_BUFFER: usize = 29;
pub const SAMPLES: usize = 20 * SAMPLES_IN_A_BUFFER;

/// Samples of app.exe, one each millisecond. Buffers 1 to 19 hold nothing else.
pub fn samples(options: Options) -> Vec<u8> {
    let mut trace = Trace::with(Options { buffer_size: BUFFER as u32, ..options });
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    (1..=SAMPLES as u64).for_each(|sample| _ = trace.at(sample * MS).cpu(1).sample(104, 0x1000));
    trace.finish(SECOND)
}

pub fn plain() -> Vec<u8> {
    samples(Options::default())
}

pub fn compressed() -> Vec<u8> {
    samples(Options { compress: true, ..Options::default() })
}

/// The samples that are left. The report must warn of `code`, and `diagnostics` list it with advice.
#[track_caller]
pub fn samples_left(file: Vec<u8>, code: &str) -> usize {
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
fn a_length_that_hides_whole_records_is_warned_of() {
    let file = patched(plain(), 5 * BUFFER + 0x30, &(72 + 32_u32).to_le_bytes());
    assert_eq!(samples_left(file, "contradiction"), SAMPLES - SAMPLES_IN_A_BUFFER + 1);
}

#[test]
fn a_record_whose_size_swallows_others_is_warned_of() {
    const LARGE_BUFFER: usize = 8 * BUFFER;
    let mut trace = Trace::with(Options { buffer_size: LARGE_BUFFER as u32, ..Options::default() });
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    for sample in 1..=SAMPLES as u64 {
        trace.at(sample * MS).cpu(1).sample(104, 0x1000);
    }
    let file = patched(trace.finish(SECOND), LARGE_BUFFER + 72 + 4, &(201 * 32_u16).to_le_bytes());
    assert_eq!(samples_left(file, "corrupt_record"), SAMPLES - 200);
}

#[test]
fn each_buffer_of_a_lost_stretch_is_counted() {
    let found = TraceFile::new(patched(plain(), 5 * BUFFER, &[0; 4 * BUFFER])).rows(&["diagnostics"]);
    assert_eq!(found.one("code", "corrupt_buffer").integer("count"), 4);
}

#[test]
fn a_wrong_buffer_size_at_the_start_does_not_cost_the_rest() {
    assert_eq!(samples_left(patched(plain(), 0, &(9 * BUFFER as u32).to_le_bytes()), "corrupt_buffer"), SAMPLES);
    let trace = TraceFile::new(patched(compressed(), header::BUFFER_SIZE, &[0; 4]));
    assert_eq!(trace.rows(&["hotspots", "--strict"]).sum("samples"), SAMPLES as f64);
}

#[test]
fn nothing_is_counted_twice() {
    for file in [plain(), compressed()] {
        let fifth = &file[buffers(&file)[5].clone()];
        assert_eq!(samples_left([&file[..], fifth].concat(), "repeated_buffer"), SAMPLES);
        assert_eq!(samples_left([&file[..], &[0xAB; 99], fifth].concat(), "repeated_buffer"), SAMPLES);
        let never_closed = patched(file.clone(), header::END_TIME, &[0; 8]);
        assert_eq!(samples_left([never_closed, clean()].concat(), "second_trace"), SAMPLES);
        assert_eq!(samples_left(file.repeat(2), "second_trace"), SAMPLES);
        assert_eq!(samples_left([file, clean()].concat(), "second_trace"), SAMPLES);
    }
}

#[test]
fn whatever_is_saved_of_a_damaged_trace_says_so() {
    let trace = TraceFile::new(patched(clean(), header::EVENTS_LOST, &[9]));
    for (what, name) in [("hotspots", "h.md"), ("flamegraph", "f.svg"), ("timeline", "t.json"), ("report", "r.html")] {
        trace.run(&[what, "-o", &trace.scratch(name)]).success();
        let saved = fs::read_to_string(trace.scratch(name)).unwrap();
        assert!(saved.replace('\\', "").contains("events_lost"), "{name}");
    }
    trace.run(&["bundle", "-o", &trace.scratch("b.zip"), "--strict"]).warned(&["events_lost"]);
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
    assert_eq!(samples_left(patched(plain(), size_of_tenth - 4, &[0xff; 4]), "corrupt_record"), SAMPLES - 20);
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
fn other_compressions_are_refused_by_name() {
    for (format, name) in [(2, "LZNT1"), (4, "XPRESS Huffman")] {
        let starts = buffers(&compressed()).into_iter().skip(1).map(|buffer| buffer.start);
        let file = starts.fold(compressed(), |file, start| patched(file, start + 0x2c, &[format]));
        TraceFile::new(file).run(&[]).failure(1, &[name, "xperf -merge"]);
    }
}
