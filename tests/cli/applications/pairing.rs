//! Which stop ends which start.

use crate::scenes::{HELPER, MAIN, app, assert_mentions, finish};
use crate::support::TraceFile;
use crate::synthetic::logged::{START, STOP};
use crate::synthetic::{Logged, MS, Payload, Process, US, guid};

fn start() -> Logged {
    Logged::traced("App", "Work", START)
}

fn stop() -> Logged {
    Logged::traced("App", "Work", STOP)
}

/// Each event with its millisecond and its thread, in a trace of 100 ms.
fn trace_of(events: impl IntoIterator<Item = (u64, u32, Logged)>) -> TraceFile {
    let mut trace = app();
    trace.existing(Process::new(200, "other.exe"), &[204], &[]);
    for (time, tid, event) in events {
        trace.at(time * MS).cpu(time as u16 % 3).by(tid).log(&event);
    }
    finish(trace, 100)
}

/// Such as `10-20`, with `?` for an end that is open.
fn spans(events: impl IntoIterator<Item = (u64, u32, Logged)>) -> Vec<String> {
    let rows = trace_of(events).sql("SELECT start_ns, end_ns, open FROM regions ORDER BY start_ns, end_ns");
    let end = |row: &crate::support::Row, end: &str| match row.text("open") == end {
        true => "?".to_owned(),
        false => (row.integer(&format!("{end}_ns")) / MS as i64).to_string(),
    };
    rows.iter().map(|row| format!("{}-{}", end(row, "start"), end(row, "end"))).collect()
}

#[test]
fn a_recursive_region_ends_before_the_one_around_it_and_threads_keep_their_own() {
    let main = [(10, MAIN, start()), (20, MAIN, start()), (30, MAIN, stop()), (50, MAIN, stop())];
    let helper = [(25, HELPER, start()), (60, HELPER, stop())];
    assert_eq!(spans(main.into_iter().chain(helper)), ["10-50", "20-30", "25-60"]);
}

#[test]
fn an_activity_id_is_followed_out_of_order_and_across_threads_but_not_processes() {
    let starts = [10, 20, 30].map(|time| (time, MAIN, start().activity(time.into())));
    let stops = [(40, MAIN, stop().activity(10)), (50, HELPER, stop().activity(20)), (60, 204, stop().activity(30))];
    assert_eq!(spans(starts.into_iter().chain(stops)), ["?-60", "10-40", "20-50", "30-?"]);
}

#[test]
fn an_id_in_a_field_serves_beside_a_status_that_differs_and_an_activity_that_never_does() {
    let with = |event: Logged, id, status| event.number("jobId", id).text("status", status).activity(7);
    let starts = [(10, MAIN, with(start(), 1, "new")), (20, MAIN, with(start(), 2, "new"))];
    let stops = [(30, MAIN, with(stop(), 1, "done")), (45, HELPER, with(stop(), 2, "done"))];
    assert_eq!(spans(starts.into_iter().chain(stops)), ["10-30", "20-45"]);
}

/// As MSBuild's tasks do.
#[test]
fn regions_that_share_a_name_and_hop_between_threads_are_not_paired_by_thread() {
    let with = |event: Logged, id| event.text("task", "Copy").number("taskId", id);
    let events = [
        (10, MAIN, with(start(), 1)),
        (20, HELPER, with(stop(), 2)),
        (30, HELPER, with(start(), 3)),
        (40, MAIN, with(stop(), 4)),
        (50, MAIN, with(start(), 5)),
        (60, HELPER, with(stop(), 6)),
        (70, MAIN, with(start(), 7)),
        (80, HELPER, with(stop(), 8)),
    ];
    assert_eq!(spans(events), ["10-20", "30-40", "50-60", "70-80"]);
}

/// As Win32k's do, which give the provider's GUID for an activity.
#[test]
fn a_stop_from_before_the_trace_does_not_end_another_threads_region() {
    let with = |event: Logged| Logged { activity: u128::from_le_bytes(event.provider), ..event };
    assert_eq!(spans([(10, MAIN, with(start())), (20, HELPER, with(stop()))]), ["?-20", "10-?"]);

    let with = |event: Logged| event.text("url", "/");
    let events = [(10, MAIN, with(start())), (20, HELPER, with(stop())), (30, MAIN, with(stop()))];
    assert_eq!(spans(events.into_iter().chain([(40, MAIN, with(start()))])), ["?-20", "10-30", "40-?"]);
}

#[test]
fn totals_leave_open_regions_out_and_group_by_a_field() {
    let region = |from, to, page| [(from, MAIN, start().text("page", page)), (to, MAIN, stop().number("bytes", 9))];
    let whole = [region(10, 12, "home"), region(20, 27, "cart"), region(30, 33, "home")].concat();
    let file = trace_of(whole.into_iter().chain([(5, HELPER, stop()), (90, HELPER, start())]));
    let all = [("count", 3.0), ("total_ms", 12.0), ("median_ms", 3.0), ("max_ms", 7.0), ("unmatched", 2.0)];
    assert!(file.rows(&["regions"])[0].assert(&all).get("compute_ms").is_null());
    file.rows(&["regions", "--by", "Page"]).one("value", "home").assert(&[("count", 2.0), ("total_ms", 5.0)]);
    assert_eq!(file.rows(&["regions", "--by", "instance"])[0].text("fields"), r#"{"page":"cart","bytes":9}"#);
    file.run(&["regions", "--by", "colour"]).failure(1, &["no field", "page"]);
    assert_mentions(&file.run(&[]).success().stdout, &["region Work of App ran 3 times", "App (8)"]);
}

#[test]
fn regions_that_hop_between_threads_with_nothing_to_pair_them_by_are_in_doubt() {
    let notes = |events: &[(u64, u32, Logged)]| trace_of(events.to_vec()).run(&["regions"]).success().stdout;
    let whole = [(40, MAIN, start()), (50, MAIN, stop())];
    assert_mentions(&notes(&[&whole[..], &[(10, MAIN, start()), (20, HELPER, stop())]].concat()), &["In doubt: Work"]);
    assert!(!notes(&[&whole[..], &[(10, MAIN, stop()), (60, HELPER, start())]].concat()).contains("In doubt"));
}

#[test]
fn regions_are_summed_by_a_field_and_the_top_rows_keep_their_order_through_ties() {
    let jobs = [("d", 4), ("b", 5), ("a", 2), ("c", 5), ("a", 7), ("e", 5), ("f", 1)];
    let events = (1..).zip(jobs).flat_map(|(number, (job, length))| {
        [(10 * number, MAIN, start().text("job", job)), (10 * number + length, MAIN, stop())]
    });
    let trace = trace_of(events.chain([(90, MAIN, start()), (98, MAIN, stop())]));
    let expected = ["a 2 9", "b 1 5", "c 1 5", "e 1 5", "d 1 4", "f 1 1"];
    for top in 1..=expected.len() + 1 {
        let rows = trace.rows(&["regions", "--by", "JOB", "--top", &top.to_string()]);
        let words = |row: &crate::support::Row| {
            format!("{} {} {}", row.text("value"), row.integer("count"), row.number("total_ms"))
        };
        assert_eq!(Vec::from_iter(rows.iter().map(words)), expected[..top.min(expected.len())]);
    }
    assert_mentions(&trace.run(&["regions", "--by", "job", "--top", "2"]).success().stdout, &["4 more"]);
}

#[test]
fn two_ids_that_swap_their_values_are_two_regions() {
    let with = |event: Logged, from, to| event.number("fromId", from).number("toId", to);
    let starts = [(10, MAIN, with(start(), 1, 2)), (20, MAIN, with(start(), 2, 1))];
    let stops = [(30, MAIN, with(stop(), 1, 2)), (60, MAIN, with(stop(), 2, 1))];
    assert_eq!(spans(starts.into_iter().chain(stops)), ["10-30", "20-60"]);
}

#[test]
fn a_stop_finds_the_start_of_its_own_thread_under_any_number_of_others() {
    let mut trace = app();
    let with = |event: Logged| event.text("url", "/");
    // This one shows that they can change threads.
    trace.at(MS).by(HELPER).log(&with(start()));
    trace.at(2 * MS).by(MAIN).log(&with(stop()));
    trace.at(10 * MS).by(MAIN).log(&with(start()));
    trace.at(50 * MS).by(MAIN).log(&with(stop()));
    for number in 0..200 {
        trace.at(20 * MS + number * US).by(HELPER).log(&with(start()));
        trace.at(60 * MS + number * US).by(HELPER).log(&with(stop()));
    }
    let own = finish(trace, 100).sql(&format!("SELECT end_ns FROM regions WHERE tid = {MAIN}"));
    assert_eq!(own.sum("end_ns"), (50 * MS) as f64);
}

#[test]
fn ids_are_followed_when_the_first_thousands_to_start_are_the_last_to_stop() {
    const COUNT: u64 = 10_000;
    let mut trace = app();
    for id in 0..COUNT {
        trace.at(MS + id * US).by(MAIN).log(&start().number("jobId", id as u32));
        trace.at(50 * MS - id * US).by(HELPER).log(&stop().number("jobId", id as u32));
    }
    finish(trace, 100).rows(&["regions"])[0].assert(&[("count", COUNT as f64), ("unmatched", 0.0), ("max_ms", 49.0)]);
}

/// As an EventSource writes it when a stop's id does not follow its start's.
#[test]
fn a_stop_with_a_task_of_its_own_ends_its_start_and_a_lone_end_is_counted() {
    let provider = guid(0x1234_5678);
    let xml = r#"<provider name="Build" guid="{00000000-0000-0000-0000-000012345678}"><events>
        <event value="1" opcode="win:Start" task="Evaluate"/><event value="9" opcode="win:Stop" task="EvaluateStop"/>
        <event value="2" opcode="win:Start" task="ColdStart"/><event value="3" opcode="win:Stop" task="ColdStart"/>
        <event value="4" opcode="win:Stop" task="Orphan"/></events></provider>"#;
    let manifest = Logged::manifest_chunks(provider, xml, 1000).into_iter().map(|chunk| (1, MAIN, chunk));
    let events = [(10, 1, START), (15, 9, STOP), (20, 2, START), (27, 3, STOP), (30, 4, STOP)];
    let events = events.map(|(time, id, opcode)| (time, MAIN, Logged::numbered(provider, id, opcode, Payload::new(8))));
    let rows = trace_of(manifest.chain(events)).rows(&["regions"]);
    rows.one("region", "Evaluate").assert(&[("total_ms", 5.0), ("unmatched", 0.0)]);
    rows.one("region", "ColdStart").assert(&[("total_ms", 7.0), ("unmatched", 0.0)]);
    rows.one("region", "Orphan").assert(&[("count", 0.0), ("unmatched", 1.0)]);
}

#[test]
fn the_tracers_own_events_are_listed_but_are_no_regions_and_no_subject() {
    let tracer = |opcode| Logged::traced("PerfView", "Tracing", opcode);
    let events = [(1, 204, tracer(START)), (2, 204, tracer(0)), (99, 204, tracer(STOP))];
    let file = trace_of(events.into_iter().chain([(10, MAIN, start()), (20, MAIN, stop())]));
    assert_eq!(file.rows(&["regions"]).texts("region"), ["Work"]);
    assert_eq!(file.rows(&["log", "PerfView"]).len(), 3);
    assert!(!file.run(&[]).success().stdout.contains("PerfView"));
}

#[test]
fn an_id_serves_after_an_array_and_after_any_number_of_fields() {
    const ARRAY_OF_U32: u8 = 0x40 | 8;
    let after_an_array = |event: Logged, id: u32| {
        event.field("sizes", &[ARRAY_OF_U32], Payload::new(8).u16(id as u16).zeros(4 * id as usize)).number("jobId", id)
    };
    let after_many = |event: Logged, id| {
        (0..70).fold(event, |it, number| it.number(&format!("size{number}"), 0)).number("jobId", id)
    };
    for with in [&after_an_array as &dyn Fn(Logged, u32) -> Logged, &after_many] {
        let starts = [(10, MAIN, with(start(), 1)), (20, MAIN, with(start(), 2))];
        let stops = [(30, MAIN, stop().number("jobId", 1)), (60, MAIN, stop().number("jobId", 2))];
        assert_eq!(spans(starts.into_iter().chain(stops)), ["10-30", "20-60"]);
    }
}

#[test]
fn long_names_that_differ_only_at_their_ends_are_two_regions() {
    let named = |end: &str, opcode| Logged::traced("App", &format!("{}{end}", "x".repeat(300)), opcode);
    let events = [(10, named("a", START)), (20, named("b", START)), (30, named("a", STOP)), (60, named("b", STOP))];
    assert_eq!(spans(events.map(|(time, event)| (time, MAIN, event))), ["10-30", "20-60"]);
}
