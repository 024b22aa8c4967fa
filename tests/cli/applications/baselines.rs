//! Names, fields and counts against what Microsoft's TraceEvent read from the same traces.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::fields_of;
use crate::real_traces::real;
use crate::support::{Row, assert_near};

fn lines_of(name: &str, prefix: &str) -> Vec<String> {
    let text = std::fs::read_to_string(real(&format!("perfview-{name}.baseline.txt")).path).unwrap();
    let is_kernels =
        |line: &&str| ["Windows Kernel/", "MSNT_", "KernelTraceControl/"].iter().any(|it| line.contains(it));
    text.lines().filter_map(|line| line.strip_prefix(prefix)).filter(|line| !is_kernels(line)).map(Into::into).collect()
}

/// TraceEvent groups digits, cuts long values short, and spells flags and dates in its own way.
fn is_same(theirs: &str, ours: &Value) -> bool {
    let ours = ours.as_str().map_or_else(|| ours.to_string(), str::to_owned);
    let number = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.replace(',', "").parse().ok(),
    };
    let spellings = [ours.replace('|', ", "), ours.replacen("20", "", 1).replace('-', "/").replace('T', " ")];
    match theirs.strip_suffix("...") {
        Some(start) => spellings.iter().any(|ours| ours.starts_with(start)),
        None => {
            theirs.eq_ignore_ascii_case(&spellings[0]) || number(theirs).is_some_and(|it| Some(it) == number(&ours))
        }
    }
}

/// Gives how many fields are the same, and each other one with its two values.
fn compare(name: &str) -> (usize, Vec<(String, String, Value)>) {
    let log = real(&format!("perfview-{name}.etl")).rows(&["log"]);
    let (mut same, mut different, mut seen) = (0, Vec::new(), BTreeMap::<String, usize>::new());
    for line in lines_of(name, "EVENT ") {
        let (time, rest) = line.split_once(": ").unwrap();
        let (event, rest) = rest.split_once(' ').unwrap();
        let count = seen.entry(event.into()).or_default();
        let is_it = |row: &&Row| format!("{}/{}", row.text("provider"), row.text("event")) == event;
        let row = log.iter().filter(is_it).nth(*count).unwrap();
        *count += 1;
        assert_near(row.number("time_ms"), time.replace(',', "").parse().unwrap(), 0.001);
        assert!(rest.starts_with(&format!("PID={}; TID={};", row.get("pid"), row.get("tid"))), "{line}");
        let (ours, after_header) = (fields_of(row), rest.split("; ").skip(5));
        for (field, theirs) in after_header.filter_map(|pair| pair.split_once('=')) {
            // TraceEvent lists, with no value, some fields that this version of the event lacks.
            if theirs.is_empty() && ours[field].is_null() || is_same(theirs, &ours[field]) {
                same += 1;
            } else {
                different.push((field.into(), theirs.into(), ours[field].clone()));
            }
        }
    }
    (same, different)
}

#[test]
#[ignore = "needs ../shared"]
fn the_collectors_fields_are_traceevents() {
    let (same, different) = compare("gcevents");
    assert_eq!(different, []);
    assert!(same > 250, "{same}");
}

#[test]
#[ignore = "needs ../shared"]
fn primitive_types_are_traceevents_but_for_its_two_faults() {
    let (same, different) = compare("primitive-types");
    assert_eq!((same, different.len()), (50, 10));
    for (field, theirs, ours) in different {
        match field.as_str() {
            // Its schema says UINT64, which TraceEvent shows as signed.
            "int64_type" => assert_eq!(theirs.parse::<i64>().unwrap().cast_unsigned(), ours.as_u64().unwrap()),
            // TraceEvent shows the seconds again in place of the milliseconds.
            "system_time_type" => assert!(is_same(&theirs.replace(".03...", "..."), &ours), "{theirs} {ours}"),
            _ => panic!("{field}: {theirs} against {ours}"),
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn counts_are_traceevents_by_name() {
    // We know no names for the runtime's private provider, and so compare its total.
    const PRIVATE: &str = "Microsoft-Windows-DotNETRuntimePrivate";
    // TraceEvent takes these in for its own books and leaves them out.
    const CONSUMED: [&str; 4] = ["ClrStack/Walk", "ILToNativeMap", "ILToNativeMapDCStop", "DCStopVerbose"];
    let key = |name: String| if name.starts_with(PRIVATE) { PRIVATE.into() } else { name };
    for file in ["primitive-types.etl", "gcevents.etl", "net452-x64.etl", "net45-x86-win7.etl.zip"] {
        let (mut theirs, mut ours) = (BTreeMap::<String, i64>::new(), BTreeMap::<String, i64>::new());
        for line in lines_of(file.split('.').next().unwrap(), "COUNT ") {
            let (name, count) = line.rsplit_once(':').unwrap();
            let name = name.replace("EventID(", "id ").replace(')', "");
            *theirs.entry(key(name)).or_default() += count.parse::<i64>().unwrap();
        }
        let trace = real(&format!("perfview-{file}"));
        for row in trace.sql("SELECT * FROM events WHERE is_application").iter() {
            let name = format!("{}/{}", row.text("provider"), row.text("event"));
            *ours.entry(key(name)).or_default() += row.integer("count");
        }
        ours.retain(|name, _| !CONSUMED.iter().any(|consumed| name.ends_with(consumed)));
        // It leaves out the loads of precompiled methods too.
        if let Some(loads) = ours.get_mut("Microsoft-Windows-DotNETRuntime/Method/LoadVerbose") {
            let all = trace.rows(&["log", "Method/LoadVerbose"]);
            *loads -= all.iter().filter(|row| !row.text("fields").contains("Jitted")).count() as i64;
        }
        let names = BTreeSet::from_iter(theirs.keys().chain(ours.keys()));
        assert!(!names.is_empty());
        for name in names {
            assert_eq!(ours.get(name), theirs.get(name), "{name} in {file}");
        }
    }
}
