//! Exports that meet other runs, kills, full disks and changed bytes.

use std::fs;
use std::process::Stdio;

use super::{export, names};
use crate::support::{Output, TraceFile, command, programs, testdata};
use crate::synthetic::{MS, Process, Thread, Trace};

#[test]
fn the_main_thread_stays_the_main_one_though_another_is_mentioned_first() {
    let mut trace = Trace::new();
    trace.at(0).existing_process(Process::new(100, "app.exe"));
    trace.at(MS).start_thread(Thread::new(100, 108));
    trace.at(2 * MS).existing_thread(Thread::new(100, 104));
    let trace = TraceFile::new(trace.finish(3 * MS));
    for source in [&export(&trace, &[]), &trace] {
        source.sql("SELECT tid FROM threads WHERE is_main AND pid = 100").one("tid", 104);
    }
}

#[test]
fn a_dataset_never_passes_off_a_cut_as_the_whole() {
    let trace = TraceFile::sample("build.etl");
    let add =
        |dataset: &str, scope: &[&str]| trace.run(&[&["export", "--dataset", &trace.scratch(dataset)], scope].concat());
    add("cut", &["--process", "ld"]).success();
    assert!(add("cut", &["--process", "ld"]).success().stderr.contains("Already"));
    add("cut", &[]).failure(1, &["nothing was added", "ld.exe", "remove"]);
    add("cut", &["--process", "cc1"]).failure(1, &["nothing was added", "ld.exe"]);
    add("whole", &[]).success();
    assert!(add("whole", &["--process", "ld"]).success().stderr.contains("Already"));
}

#[test]
fn a_dataset_keeps_a_key_that_has_since_become_a_column() {
    let trace = TraceFile::sample("fast.etl");
    fs::write(trace.scratch("_dataset.json"), r#"{"format_version": 1, "labels": ["duration_ns"]}"#).unwrap();
    trace.run(&["export", "--dataset", &trace.scratch(""), "--label", "duration_ns=5"]).success();
}

#[test]
fn writers_take_turns_and_a_reader_sees_one_trace_or_the_other() {
    let traces = ["fast.etl", "packets.etl"].map(TraceFile::sample);
    let folder = traces[0].scratch("out");
    let query = ["hotspots", "--by", "thread", "--all", "--format", "csv"];
    let answers = traces.each_ref().map(|trace| trace.run(&query).success().stdout);
    let export_both = || {
        let start = |trace: &TraceFile| command().arg(&trace.path).args(["export", &folder, "-q"]).spawn().unwrap();
        for mut child in traces.each_ref().map(start) {
            assert!(child.wait().unwrap().success());
        }
    };
    export_both();
    std::thread::scope(|threads| {
        let writers = threads.spawn(|| (0..6).for_each(|_| export_both()));
        while !writers.is_finished() {
            let answer = Output::of(command().arg(&folder).args(query)).success().stdout;
            assert!(answers.contains(&answer), "{answer}");
        }
    });
    assert_eq!(names(traces[0].folder.path()), ["out"]);
    assert!(!names(&folder).iter().any(|name| name.starts_with('.')));
}

#[test]
fn the_next_export_removes_what_a_killed_one_left() {
    let trace = TraceFile::sample("build.etl");
    let (parent, folder) = (trace.folder.path(), trace.scratch("out"));
    let has_hidden_folder = || names(parent).iter().any(|name| name.starts_with('.') && parent.join(name).is_dir());
    while !has_hidden_folder() {
        let _ = fs::remove_dir_all(&folder);
        let mut child = command().arg(&trace.path).args(["export", &folder, "-q"]).spawn().unwrap();
        while !has_hidden_folder() && child.try_wait().unwrap().is_none() {}
        let _ = child.kill();
        child.wait().unwrap();
    }
    trace.run(&["export", &folder]).success();
    assert_eq!(names(parent), ["out"]);
}

#[test]
fn a_changed_byte_is_noticed_in_any_file() {
    let exported = export(&TraceFile::sample("fast.etl"), &[]);
    let with_change = |name: &str, query: &str, change: &dyn Fn(&mut Vec<u8>)| {
        let path = exported.path.join(name);
        let whole = fs::read(&path).unwrap();
        let mut changed = whole.clone();
        change(&mut changed);
        fs::write(&path, changed).unwrap();
        exported.run(&[query]).failure(1, &[name, "checksum"]);
        fs::write(&path, whole).unwrap();
    };
    with_change("samples.parquet", "hotspots", &|bytes| bytes[40] ^= 1);
    with_change("call_tree.parquet", "diagnostics", &|bytes| bytes[40] ^= 1);
    for (word, changed) in
        [("\"checksums", "\"checksumz"), ("manifest_checksum", "manifest_checksun"), ("whole", "whale")]
    {
        with_change("_export.json", "hotspots", &|bytes| {
            *bytes = String::from_utf8_lossy(bytes).replacen(word, changed, 1).into();
        });
    }
    exported.run(&["diagnostics"]).success();
}

#[test]
fn a_closed_pipe_is_success_in_every_format() {
    for format in ["parquet", "arrow", "csv", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = command();
        run.arg(testdata("build.etl"))
            .args(["sql", "SELECT a.time_ns * b.pid AS n FROM samples a CROSS JOIN processes b"]);
        Output::of(run.args(["--format", format]).stdout(Stdio::from(writer))).success();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_called_that() {
    let sql = "SELECT a.time_ns * b.pid AS n FROM samples a CROSS JOIN processes b";
    let output = TraceFile::sample("build.etl").run(&["sql", sql, "--format", "parquet", "-o", "/dev/full"]);
    assert_eq!(output.stderr, "error: /dev/full: No space left on device (os error 28)\n");
}

#[test]
fn a_dataset_keeps_the_copy_that_knows_more() {
    let trace = TraceFile::sample("mixed.etl");
    let dataset = trace.scratch("nightly");
    let add = |options: &[&str]| trace.run(&[&["export", "--dataset", &dataset], options].concat());
    let has_names = || {
        let folder = std::path::Path::new(&dataset).join(names(&dataset).pop().unwrap());
        Output::of(command().arg(folder).arg("hotspots")).success().stdout.contains("parse_token")
    };
    let (all, one) = (programs("mixed"), programs("mixed/viewer.exe"));
    add(&[]).success();
    assert!(!has_names());
    add(&["--symbols", &one, "--process", "viewer"]).failure(1, &["nothing was added", "uncut"]);
    assert!(add(&["--symbols", &one]).success().stderr.contains("Replaced") && has_names());
    add(&["--symbols", &programs("mixed/codec.dll")]).failure(1, &["nothing was added", "names in viewer.exe"]);
    assert!(add(&["--symbols", &all]).success().stderr.contains("Replaced"));
    for options in [&[][..], &["--symbols", &all]] {
        assert!(add(options).success().stderr.contains("Already") && has_names());
    }
    assert_eq!(names(&dataset).len(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn under_any_cap_on_memory_a_run_ends_well_or_says_that_it_ran_out() {
    let trace = TraceFile::sample("fast.etl");
    let mut codes = std::collections::BTreeSet::new();
    for megabytes in (8..64).step_by(4).chain([1000]) {
        for words in [&["export", &trace.scratch("out")][..], &["summary"]] {
            let (mut limited, script) =
                (std::process::Command::new("sh"), format!(r#"ulimit -d {megabytes}000 && exec "$@""#));
            limited.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_etl-analyze")]).arg(&trace.path);
            let output = Output::of(limited.args(words).args(["--jobs", "2", "--quiet"]));
            assert!(
                output.code == Some(0) || output.stderr.starts_with("error: out of memory"),
                "{megabytes}: {output:#?}"
            );
            codes.insert(output.code);
        }
    }
    assert_eq!(Vec::from_iter(codes), [Some(0), Some(1)]);
}
