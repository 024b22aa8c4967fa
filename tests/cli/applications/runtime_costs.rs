//! `jit`, `exceptions`, `--weight event:GLOB` and `network`.

use std::net::SocketAddr;

use crate::real_traces::real;
use crate::scenes::{HELPER, MAIN, PID, app, assert_mentions, assert_rows, finish};
use crate::support::{TraceFile, assert_near};
use crate::synthetic::{Direction, Logged, MS, Protocol, US};

fn begins(method: &str) -> Logged {
    Logged::compiling_begins(u64::from(method.as_bytes()[0]) << 24, "App", method)
}

fn ends(method: &str) -> Logged {
    Logged::method_compiled(u64::from(method.as_bytes()[0]) << 24, 16, "App", method)
}

#[test]
fn compiling_within_compiling_counts_once() {
    let nested =
        [(10, begins("A")), (12, begins("B")), (13, begins("A")), (16, ends("A")), (17, ends("B")), (30, ends("A"))];
    // One that fails, one that was compiled ahead of time, one that takes no time, and one after all those.
    let odd =
        [(31, begins("F")), (32, ends("P")), (33, begins("Z")), (33, ends("Z")), (33, begins("C")), (37, ends("C"))];
    let mut trace = app();
    for (time, event) in nested.into_iter().chain(odd) {
        trace.at(time * MS).by(MAIN).log(&event);
    }
    trace.at(11 * MS).cpu(1).by(HELPER).log(&begins("B"));
    trace.at(19 * MS).cpu(1).by(HELPER).log(&ends("B"));
    let file = finish(trace, 50);
    let methods = file.rows(&["jit"]);
    assert_rows(&methods, "method", "total_ms", &[("App.A", 18.0), ("App.B", 10.0), ("App.C", 4.0), ("App.Z", 0.0)]);
    assert_rows(&methods, "method", "count", &[("App.A", 2.0), ("App.B", 2.0), ("App.C", 1.0), ("App.Z", 1.0)]);
    file.rows(&["jit", "--by", "process"])[0].assert(&[("count", 6.0), ("total_ms", 32.0)]);
    file.run(&["exceptions"]).failure(1, &["Exception/Start", "record --provider dotnet"]);
}

#[test]
fn few_rows_still_sum_all_the_events() {
    let mut trace = app();
    for turn in 0..200 {
        trace.at(turn * MS).by(MAIN).log(&begins("A"));
        trace.at(turn * MS + 500 * US).by(MAIN).log(&ends("A"));
    }
    finish(trace, 200).rows(&["jit", "--top", "1"])[0].assert(&[("count", 200.0), ("total_ms", 100.0)]);
}

#[test]
fn an_exception_is_filed_under_the_users_function_that_led_to_it() {
    let trace = TraceFile::sample("orders.etl");
    let types = trace.rows(&["exceptions"]);
    assert_eq!(types.texts("type"), ["System.FormatException", "Orders.OutOfStock"]);
    assert_eq!(types.texts("site"), ["Orders.Order.Parse", "Orders.Stock.Find"]);
    assert_eq!(types[0].text("message"), "The quantity is no number.");
    types[0].assert(&[("count", 8.0), ("variants", 1.0)]);
    types[1].assert(&[("count", 4.0), ("variants", 4.0)]);
    let folded = trace.rows(&["exceptions", "--by", "site", "--fold", "*.Find", "--exclude", "System.*"]);
    assert_eq!(folded.texts("site"), ["Orders.Importer.Run"; 4]);
}

#[test]
fn events_weigh_one_each() {
    let trace = TraceFile::sample("orders.etl");
    let rows = trace.rows(&["hotspots", "--weight", "event:Exception/*"]);
    rows.one("function", "System.Int32.Parse").assert(&[("self", 8.0)]);
    rows.one("function", "Orders.Importer.Run").assert(&[("self", 0.0), ("total", 12.0)]);
    assert_eq!(rows[0].text("unit"), "events");
    assert_mentions(&trace.run(&["hotspots", "--weight", "event:GC/Start"]).success().stdout, &["no stacks"]);
    trace.run(&["hotspots", "--weight", "event:Exeption"]).failure(1, &["Exception/Start"]);
    TraceFile::sample("mixed.etl").run(&["hotspots", "--weight", "event:*"]).failure(1, &["--provider"]);
}

#[test]
fn a_peer_is_the_far_end_whichever_way_the_bytes_went() {
    let [near, server, sender] =
        ["192.0.2.1:5000", "192.0.2.7:443", "192.0.2.9:53"].map(|it| it.parse::<SocketAddr>().unwrap());
    // As in real traces, the first is the destination: for TCP always the far end, and for UDP the packet's own.
    let packets = [
        (Protocol::Tcp, Direction::Write, 100, [server, near]),
        (Protocol::Tcp, Direction::Read, 9000, [server, near]),
        (Protocol::Udp, Direction::Write, 30, [sender, near]),
        (Protocol::Udp, Direction::Read, 400, [near, sender]),
    ];
    let mut trace = app();
    for (protocol, direction, bytes, ends) in packets {
        trace.at(MS).packet(protocol, direction, PID, bytes, ends);
    }
    let file = finish(trace, 5);
    file.rows(&["network"])[0].assert(&[("count", 4.0), ("sent_bytes", 130.0), ("received_bytes", 9400.0)]);
    let peers = file.rows(&["network", "--by", "peer"]);
    assert_rows(&peers, "peer", "received_bytes", &[("192.0.2.7:443", 9000.0), ("192.0.2.9:53", 400.0)]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_program_compiles_throws_and_sends() {
    let trace = real("perfview-net452-x64.etl");
    for by in ["method", "process"] {
        let rows = trace.rows(&["jit", "--by", by, "--process", "Test.x64"]);
        assert_eq!(rows.sum("count"), 288.0);
        assert_near(rows.sum("total_ms"), 218.0, 0.5);
    }
    assert_eq!(trace.rows(&["exceptions"]).texts("type"), ["System.IO.FileNotFoundException"]);
    assert_eq!(trace.rows(&["hotspots", "--weight", "event:GC/AllocationTick"]).sum("self"), 10_382.0);
    // Its four connections to a file server are one peer.
    assert!(trace.rows(&["network", "--by", "peer"])[0].text("peer").ends_with("]:445"));
    assert_eq!(trace.rows(&["network", "--by", "peer"]).with("protocol", "tcp").sum("count"), 490.0);
}
