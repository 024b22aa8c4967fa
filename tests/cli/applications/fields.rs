//! The three ways in which a trace describes an event, and what is left where it does not.

use crate::scenes::{A, EXE, HELPER, MAIN, app, assert_mentions, diagnosed, finish};
use crate::support::TraceFile;
use crate::synthetic::logged::{INFO, Property, event_info, in_type};
use crate::synthetic::samples::every_type::{self, COMPOUND_JSON, MAPPED_JSON, PROVIDER};
use crate::synthetic::{Logged, MS, Payload, Process, Trace, guid};

fn bytes() -> Payload {
    Payload::new(8)
}

fn expected(rest: &[&str]) -> String {
    let simple = every_type::simple_fields(8).into_iter().map(|field| format!("\"{}\":{}", field.name, field.json));
    format!("{{{}}}", Vec::from_iter(simple.chain(rest.iter().map(ToString::to_string))).join(","))
}

/// The event, logged by a 32-bit program and by a 64-bit one.
fn with_both_pointer_sizes(event: fn(usize) -> Logged) -> Trace {
    let mut trace = app();
    trace.at(MS).by(MAIN).pointer_size(4).log(&event(4));
    trace.at(2 * MS).by(HELPER).pointer_size(8).log(&event(8));
    trace
}

#[track_caller]
fn assert_both(file: &TraceFile, options: &[&str], rest: &[&str]) {
    let rows = file.rows(&[&["log", "Types/All"], options].concat());
    assert_eq!(rows.texts("fields"), [expected(rest), expected(rest)]);
    rows[0].assert(&[("time_ms", 1.0), ("tid", MAIN.into())]);
    rows[1].assert(&[("time_ms", 2.0), ("tid", HELPER.into())]);
}

fn log_manifest(trace: &mut Trace, tid: u32, xml: &str) {
    for (number, chunk) in (0..).zip(Logged::manifest_chunks(PROVIDER, xml, 1000)) {
        trace.at(5 * MS + 1000 * number).cpu(number as u16 % 2).by(tid).log(&chunk);
    }
}

#[test]
fn tracelogging_gives_every_type() {
    assert_both(&finish(with_both_pointer_sizes(every_type::traced), 10), &[], &[COMPOUND_JSON]);
}

#[test]
fn a_manifest_that_is_logged_later_and_in_pieces_gives_every_type() {
    let mut trace = with_both_pointer_sizes(every_type::numbered);
    log_manifest(&mut trace, MAIN, &every_type::manifest());
    assert_both(&finish(trace, 10), &[], &[COMPOUND_JSON, MAPPED_JSON]);
}

#[test]
fn a_merged_schema_gives_every_type() {
    let mut trace = with_both_pointer_sizes(every_type::numbered);
    trace.at(9 * MS).merged_event(&every_type::merged());
    for map in every_type::merged_maps() {
        trace.at(9 * MS).merged_map(&map);
    }
    assert_both(&finish(trace, 10), &[], &[COMPOUND_JSON, MAPPED_JSON]);
}

#[test]
fn a_users_manifest_describes_what_the_trace_does_not() {
    let file = finish(with_both_pointer_sizes(every_type::numbered), 10);
    assert_eq!(file.rows(&["log"]).texts("event"), ["id 7", "id 7"]);
    assert_eq!(diagnosed(&file, "undescribed_event"), 2.0);

    let (path, xml) = (file.scratch("types.man"), every_type::manifest());
    // Windows' own tools write manifests in UTF-16.
    for contents in
        [xml.as_bytes().to_vec(), format!("\u{feff}{xml}").encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        std::fs::write(&path, contents).unwrap();
        assert_both(&file, &["--manifest", &path], &[COMPOUND_JSON, MAPPED_JSON]);
    }
    for unusable in ["not XML".into(), "<a/>".into(), format!("<!DOCTYPE a [<!ENTITY name \"Types\">]>{xml}")] {
        std::fs::write(&path, unusable).unwrap();
        file.run(&["log", "--manifest", &path]).failure(1, &["types.man", "no usable instrumentation manifest"]);
    }
}

#[test]
fn each_process_is_read_by_its_own_version_of_a_manifest() {
    let manifest = |field: &str| {
        let data = format!(r#"<template tid="T"><data name="{field}" inType="win:UInt32"/></template>"#);
        let provider = r#"name="Types" guid="{7e570000-0000-4000-8000-000000000001}""#;
        format!(r#"<provider {provider}><event value="1" task="Load" template="T"/>{data}</provider>"#)
    };
    let mut trace = app();
    trace.existing(Process::new(200, "newer.exe"), &[204], &[]);
    for (tid, field) in [(MAIN, "bytes"), (204, "items")] {
        log_manifest(&mut trace, tid, &manifest(field));
        trace.at(MS + u64::from(tid) * 1000).by(tid).log(&Logged::numbered(PROVIDER, 1, INFO, bytes().u32(5)));
    }
    assert_eq!(finish(trace, 10).rows(&["log", "Load"]).texts("fields"), [r#"{"bytes":5}"#, r#"{"items":5}"#]);
}

#[test]
fn an_event_that_does_not_fit_keeps_its_time_thread_and_bytes() {
    let mut trace = app();
    let cut_short = Logged::traced("Shop", "Sale", INFO).field("total", &[in_type::U64], bytes().u16(0x0201));
    trace.at(3 * MS).by(HELPER).log(&cut_short);
    let file = finish(trace, 10);
    let row = file.rows(&["log"]).one("event", "Sale");
    assert_eq!(row.assert(&[("time_ms", 3.0), ("tid", HELPER.into())]).text("fields"), r#"{"undecoded_bytes":"0102"}"#);
    assert_eq!(diagnosed(&file, "misfit_event"), 1.0);
}

#[test]
fn schemas_that_never_end_or_lack_a_piece_are_not_used() {
    let mut trace = app();
    let nested = [in_type::STRUCT | in_type::OUT_TYPE_FOLLOWS, 1];
    let deep = (0..2000).fold(Logged::traced("Deep", "Event", INFO), |event, _| event.field("s", &nested, bytes()));
    let numbered = Logged::numbered(PROVIDER, 7, INFO, bytes().u8(1));
    let its_own_member = Property { name: "s", flags: Property::IS_STRUCT, out_type: 1, ..Property::default() };
    trace.at(MS).by(MAIN).log(&deep.number("n", 1)).log(&numbered);
    trace.at(2 * MS).merged_event(&event_info(&numbered, "Types", "Cycle", &[its_own_member], 1));
    trace.at(3 * MS).by(MAIN).log(&Logged::manifest_chunks(PROVIDER, &every_type::manifest(), 1000)[0]);
    let file = finish(trace, 10);
    assert_eq!(
        file.rows(&["log"]).texts("fields")[..2],
        [r#"{"undecoded_bytes":"01000000"}"#, r#"{"undecoded_bytes":"01"}"#]
    );
    assert_eq!([diagnosed(&file, "bad_schema"), diagnosed(&file, "undescribed_event")], [2.0, 2.0]);
}

#[test]
fn sql_reaches_an_events_fields_as_numbers_and_its_stack_and_activity() {
    let mut trace = app();
    for (time, total) in [(1, 5), (2, 70), (3, 900)] {
        let sale = Logged::traced("Shop", "Sale", INFO).number("total", total).activity(0xAB << 120);
        trace.at(time * MS).by(MAIN).log(&Logged { stack: vec![A, EXE], ..sale });
    }
    trace.at(4 * MS).by(MAIN).log(&every_type::traced(8));
    let file = finish(trace, 10);
    file.sql("SELECT sum(number) AS sold FROM log_fields WHERE field = 'total' AND number > 10")[0]
        .assert(&[("sold", 970.0)]);
    file.sql("SELECT whole_number FROM log_fields WHERE field = 'points[1].at'")[0].assert(&[("whole_number", 32.0)]);
    let frames = "log JOIN stacks USING (stack_id) JOIN frames USING (frame_id)";
    let rows = file.sql(&format!("SELECT module, activity_id FROM {frames} WHERE time_ns = 2000000 ORDER BY module"));
    assert_eq!(rows.texts("module"), ["a.dll", "app.exe"]);
    assert_eq!(rows[0].text("activity_id"), "00000000-0000-0000-0000-0000000000ab");
}

#[test]
fn a_glob_chooses_events_and_says_what_there_is() {
    let mut trace = app();
    trace.at(MS).by(MAIN).log(&Logged::traced("Shop", "Sale", INFO)).log(&Logged::traced("Bank", "Sale", INFO));
    let file = finish(trace, 10);
    for (glob, count) in [("sale", 2), ("Shop", 1), ("Bank/S*", 1)] {
        assert_eq!(file.rows(&["log", glob]).len(), count, "{glob}");
    }
    file.run(&["log", "Refund"]).failure(1, &["no event matches", "Shop/Sale"]);
}

#[test]
fn windows_providers_have_names_and_are_not_called_applications() {
    let mut trace = Trace::new();
    trace.at(MS).log(&Logged::numbered(guid(0x22fb2cd6_0e7b_422b_a0c7_2fad1fd0e716), 1, INFO, bytes()));
    let file = finish(trace, 10);
    let row = file.rows(&["events"]).one("provider", "Microsoft-Windows-Kernel-Process");
    assert_eq!(row.text("event"), "id 1");
    let summary = file.run(&[]).success().stdout;
    assert_mentions(&summary, &["Microsoft-Windows-Kernel-Process"]);
    assert!(!summary.contains("application") && !file.run(&["hotspots"]).stderr.contains("application"), "{summary}");
}
