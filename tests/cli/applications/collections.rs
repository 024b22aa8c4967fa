//! .NET's collections one by one, and the spread of its pauses.

use serde_json::{Value, json};

use super::fields_of;
use crate::real_traces::real;
use crate::scenes::{HELPER, MAIN, app, finish};
use crate::support::{Rows, run, testdata};
use crate::synthetic::{Logged, MS, US};

const COLUMNS: [&str; 6] = ["start_ms", "duration_ms", "generation", "before_bytes", "after_bytes", "promoted_bytes"];

fn figures(rows: &Rows) -> Value {
    rows.iter().map(|row| Value::from_iter(COLUMNS.map(|column| row.get(column).clone()))).collect()
}

#[test]
fn sizes_go_to_their_own_collection_while_another_runs_in_the_background() {
    let after = |size| Logged::heap_after([(size, 1), (10, 2), (20, 0), (30, 0), (40, 4)]);
    let events = [
        // The end of one that began before the trace.
        (1, MAIN, Logged::heap_before(8, &[9999])),
        (2, MAIN, Logged::collection_ends(6)),
        (3, MAIN, after(9999)),
        (10, MAIN, Logged::collection_begins(7, 2, 0, true)),
        (11, MAIN, Logged::collection_begins(8, 0, 1, false)),
        (12, MAIN, Logged::collection_begins(8, 0, 1, false)),
        // A server's two heaps.
        (13, MAIN, Logged::heap_before(8, &[1000, 200])),
        (14, MAIN, Logged::heap_before(8, &[3000, 400])),
        (15, MAIN, Logged::collection_ends(8)),
        (16, MAIN, after(500)),
        (30, HELPER, Logged::collection_ends(7)),
        (31, HELPER, after(300)),
        (32, HELPER, Logged::heap_before(8, &[7000])),
        (40, MAIN, Logged::collection_begins(9, 1, 0, false)),
    ];
    let mut trace = app();
    for (time, tid, event) in events {
        trace.at(time * MS).by(tid).log(&event);
    }
    let file = finish(trace, 50);
    let export = file.scratch("export");
    file.run(&["export", &export]).success();
    for path in [file.path.to_str().unwrap(), &export] {
        let rows = run([path, "gc", "--by", "collection", "--format", "json"]).rows();
        let expected =
            json!([[10.0, 20.0, 2, 7000, 400, 7], [11.0, 4.0, 0, 4600, 600, 7], [40.0, null, 1, null, null, null]]);
        assert_eq!(figures(&rows), expected);
        assert_eq!(rows.texts("reason")[..2], ["small allocation, in the background", "induced"]);
    }
    run([testdata("release-0.1/export").to_str().unwrap(), "gc", "--by", "collection"]).failure(1, &["has none"]);
}

#[test]
fn percentiles_are_pauses_that_happened() {
    let mut trace = app();
    for tenths in 1..=100 {
        trace.at(20 * tenths * MS).by(MAIN).log(&Logged::suspension_begins(1));
        trace.at(20 * tenths * MS + tenths * 100 * US).by(MAIN).log(&Logged::restart_ends());
    }
    finish(trace, 2100).rows(&["gc"])[0].assert(&[
        ("median_ms", 5.05),
        ("p95_ms", 9.5),
        ("p99_ms", 9.9),
        ("max_ms", 10.0),
    ]);
}

#[test]
#[ignore = "needs ../shared"]
fn real_collections_have_the_sizes_that_traceevent_reads() {
    let rows = real("perfview-gcevents.etl").rows(&["gc", "--by", "collection"]);
    rows[0].assert(&[("generation", 1.0), ("after_bytes", 657_192.0), ("promoted_bytes", 310_952.0)]);
    // Nothing was allocated between the two.
    rows[1].assert(&[("before_bytes", 657_192.0), ("after_bytes", 436_504.0), ("promoted_bytes", 419_624.0)]);
}

/// `log` decodes the same events by another path, from their layouts.
#[test]
#[ignore = "needs ../shared"]
fn real_collections_add_up_to_their_events() {
    let trace = real("dotnet-dynamic-events.etl");
    let rows = trace.rows(&["gc", "--by", "collection"]);
    assert_eq!((rows.len(), rows.with("generation", 2).len()), (1217, 1));
    let sum = |event, of: &dyn Fn(Value) -> f64| trace.rows(&["log", event]).iter().map(fields_of).map(of).sum::<f64>();
    let before = |it: Value| it["Values"].as_array().unwrap().iter().map(|it| it["SizeBefore"].as_f64().unwrap()).sum();
    assert_eq!(rows.sum("before_bytes"), sum("GC/PerHeapHistory", &before));
    assert_eq!(rows.sum("after_bytes"), sum("GC/HeapStats", &|it| it["TotalHeapSize"].as_f64().unwrap()));
    assert_eq!(rows.sum("promoted_bytes"), sum("GC/HeapStats", &|it| it["TotalPromoted"].as_f64().unwrap()));
}
