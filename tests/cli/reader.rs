//! One story gives the same answers in every form that a file can take.

use crate::scenes::{A, MAIN, app, assert_rows, diagnosed, finish, image};
use crate::support::TraceFile;
use crate::synthetic::samples::{STORY_END, add_application_events, story, variants};
use crate::synthetic::{Header, Leaves, MS, Options, Process, Thread, Trace, reason};

#[track_caller]
fn assert_tells_the_story(trace: Trace) {
    let (bytes, records) = trace.finish_and_count(STORY_END);
    let file = TraceFile::new(bytes);
    assert_eq!(file.rows(&["events"]).sum("count"), records as f64);

    let app = file.rows(&["processes", "--strict"]).one("process", "app.exe");
    app.assert(&[("pid", 200.0), ("parent_pid", 100.0), ("exit_code", 7.0)]);
    app.assert(&[("start_ms", 10.0), ("end_ms", 362.0), ("cpu_ms", 300.0)]);
    assert_eq!(app.text("command_line"), "app.exe --naïve 数据");

    let modules = file.rows(&["hotspots", "--by", "module"]);
    assert_rows(&modules, "module", "self_ms", &[("app.exe", 200.0), ("lib.dll", 70.0), ("ntoskrnl.exe", 30.0)]);
    assert_rows(&modules, "module", "total_ms", &[("app.exe", 300.0), ("lib.dll", 100.0), ("ntoskrnl.exe", 30.0)]);

    let times = [("wall_ms", 352.0), ("compute_ms", 300.0), ("ready_ms", 2.0), ("io_ms", 50.0), ("unknown_ms", 0.0)];
    file.rows(&["breakdown"]).one("tool", "app.exe").assert(&times);
    file.rows(&["disk"]).one("path", r"C:\app\data.bin").assert(&[("read_bytes", 8192.0), ("io_ms", 50.0)]);
}

#[test]
fn every_windows_version_pointer_size_clock_and_buffer_form() {
    for (name, options) in variants() {
        println!("{name}");
        assert_tells_the_story(story(options, None));
    }
}

#[test]
fn kernel_events_under_every_header_kind() {
    for header in [Header::System, Header::Compact, Header::PerfInfo, Header::Classic, Header::Instance, Header::Event]
    {
        for pointer_size in [4, 8] {
            println!("{header:?}, {pointer_size}-byte pointers");
            let (bytes, records) =
                story(Options { pointer_size, ..Options::default() }, Some(header)).finish_and_count(STORY_END);
            let file = TraceFile::new(bytes);
            assert_eq!(file.rows(&["events"]).sum("count"), records as f64);
            let modules = file.rows(&["hotspots", "--by", "module", "--process", "app"]);
            assert_rows(
                &modules,
                "module",
                "total_ms",
                &[("app.exe", 300.0), ("lib.dll", 100.0), ("ntoskrnl.exe", 30.0)],
            );
        }
    }
}

#[test]
fn unknown_events_are_counted_and_change_nothing() {
    let mut trace = story(Options::default(), None);
    add_application_events(&mut trace, 50 * MS);
    let at = trace.at(60 * MS);
    let payload = at.payload().u32(1);
    at.kernel(Header::System, (0x05, 200, 2), payload.clone()).kernel(Header::PerfInfo, (0x7E, 1, 9), payload);
    assert_tells_the_story(trace);
}

#[test]
fn applications_events_are_listed_under_their_provider() {
    let mut trace = story(Options::default(), None);
    add_application_events(&mut trace, 50 * MS);
    let events = TraceFile::new(trace.finish(STORY_END)).rows(&["events"]);
    // One of the events carries its provider's name.
    let theirs =
        events.iter().filter(|row| row.text("provider") == "name" || row.text("provider").starts_with("5a17e57e"));
    assert_eq!(theirs.map(|row| row.integer("count")).sum::<i64>(), 5, "{events:#?}");
}

#[test]
fn an_event_that_windows_could_not_finish_writing_is_stepped_over() {
    let mut trace = story(Options::default(), None);
    trace.at(60 * MS).raw([&[85, 0, 0x0D, 0xC0][..], &[0xAB; 81]].concat());
    assert_tells_the_story(trace);
}

#[test]
fn newer_versions_with_more_fields_are_read() {
    let mut trace = app();
    let new = Process::new(200, "new.exe").command_line("new.exe /x");
    trace.at(MS).version(9, 24).start_process(new).start_thread(Thread::new(200, 204).named("fresh")).runs(204);
    trace.at(2 * MS).version(9, 24).load(200, &image(r"C:\new\plug.dll", A)).sample(204, A);
    trace.at(4 * MS).version(9, 24).blocks(204, reason::USER_REQUEST);
    let file = finish(trace, 10);
    let process = file.rows(&["processes", "--strict"]).one("pid", 200);
    assert_eq!((process.text("process"), process.text("command_line")), ("new.exe", "new.exe /x"));
    file.rows(&["threads"]).one("thread", "fresh").assert(&[("cpu_ms", 3.0)]);
    assert_rows(&file.rows(&["hotspots", "--by", "module"]), "module", "samples", &[("plug.dll", 1.0)]);
}

#[test]
fn processor_counters_between_header_and_payload_are_stepped_over() {
    let mut trace = app();
    trace.at(MS).counters(false, 3).runs(MAIN);
    trace.at(2 * MS).counters(true, 0).sample(MAIN, A);
    trace.at(3 * MS).counters(true, 7).sample(MAIN, A);
    trace.at(6 * MS).counters(true, 2).switch(MAIN, 0, Leaves::Waiting(reason::USER_REQUEST));
    let file = finish(trace, 10);
    assert_rows(&file.rows(&["hotspots", "--by", "module"]), "module", "samples", &[("a.dll", 2.0)]);
    file.rows(&["threads"]).one("tid", MAIN).assert(&[("cpu_ms", 5.0)]);
}

#[test]
fn each_record_has_its_own_pointer_size() {
    let mut trace = app();
    trace.at(MS).pointer_size(4).sample(MAIN, A);
    trace.at(2 * MS).sample(MAIN, A);
    assert_rows(&finish(trace, 10).rows(&["hotspots", "--by", "module"]), "module", "samples", &[("a.dll", 2.0)]);
}

#[test]
fn an_event_too_short_for_its_kind_is_skipped_counted_and_warned_of_once() {
    let mut trace = story(Options::default(), None);
    for time in [20, 30, 40] {
        let at = trace.at(time * MS);
        let half_an_address = at.payload().u32(1);
        at.kernel(Header::PerfInfo, (0x0F, 46, 2), half_an_address);
    }
    let file = TraceFile::new(trace.finish(STORY_END));
    assert_eq!(diagnosed(&file, "malformed_event"), 3.0);
    let output = file.run(&["hotspots", "--format", "json"]);
    assert_eq!(output.stderr.matches("malformed_event").count(), 1, "{output:#?}");
    assert_eq!(output.rows().sum("samples"), 300.0);
}

#[test]
fn lost_events_and_buffers_are_reported() {
    let trace = story(Options { events_lost: 12, buffers_lost: 3, ..Options::default() }, None);
    let found = TraceFile::new(trace.finish(STORY_END)).rows(&["diagnostics"]);
    for (code, count) in [("events_lost", 12), ("buffers_lost", 3)] {
        let row = found.one("code", code);
        assert_eq!((row.text("severity"), row.integer("count")), ("warning", count));
        assert!(!row.text("advice").is_empty());
    }
}
