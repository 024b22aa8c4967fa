//! What `-o` may replace, and how.

use std::fs;

use crate::inputs::{gzip, zip};
use crate::support::{Output, TraceFile, command, run, testdata};

#[test]
fn a_recording_is_known_by_what_it_holds_and_never_replaced() {
    let trace = TraceFile::sample("fast.etl");
    let recording = fs::read(testdata("slow.etl")).unwrap();
    let packed = zip(&[("slow.etl", &recording)]);
    for (name, bytes) in
        [("s.diagsession", &packed), ("s.csv", &recording), ("s.gz", &gzip(&recording)), ("x.etl.zip", &packed)]
    {
        let path = trace.scratch(name);
        fs::write(&path, bytes).unwrap();
        let words: &[&str] = if name.ends_with("zip") { &["bundle"] } else { &["processes", "--format", "csv"] };
        trace.run(&[words, &["-o", &path]].concat()).failure(2, &[name, "recording", "not be overwritten"]);
        assert!(fs::read(&path).unwrap() == *bytes);
    }
    // A result may take the place of an earlier one, packed or not.
    fs::write(trace.scratch("p.gz"), gzip(b"a profile")).unwrap();
    for name in ["p.parquet", "p.parquet", "p.gz"] {
        trace.run(&["processes", "--format", "parquet", "-o", &trace.scratch(name)]).success();
    }
}

#[test]
fn no_file_of_an_export_is_replaced() {
    let trace = TraceFile::sample("fast.etl");
    let folder = trace.scratch("out");
    trace.run(&["export", &folder]).success();
    let inside = |args: &[&str]| Output::of(command().current_dir(&folder).args(args));
    inside(&[".", "processes", "-o", "processes.parquet"]).failure(2, &["part of an export"]);
    trace.run(&["processes", "-o", &format!("{folder}/_export.json")]).failure(2, &["part of an export"]);
    for _ in 0..2 {
        inside(&[".", "processes", "-o", "mine.parquet"]).success();
    }
    run([&folder, "diagnostics"]).success();
}

#[test]
fn a_target_that_cannot_be_written_is_found_before_the_trace_is_read() {
    let no_trace = TraceFile::new("not a trace");
    let path = no_trace.scratch("kept.csv");
    fs::write(&path, "kept").unwrap();
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    no_trace.run(&["processes", "-o", &path]).failure(1, &["read-only"]);
    // Not even root can make a file there.
    if cfg!(target_os = "linux") {
        for args in
            [&["report", "-o", "/proc/r.html"][..], &["export", "/proc/a/b"], &["export", "--dataset", "/proc/a"]]
        {
            no_trace.run(args).failure(1, &["/proc/", "nothing can be written"]);
        }
    }
}

#[test]
#[cfg(unix)]
fn a_replaced_file_is_as_private_as_it_was() {
    use std::os::unix::fs::PermissionsExt;

    let trace = TraceFile::sample("fast.etl");
    let [file, folder, table] = ["p.csv", "out", "out/processes.parquet"].map(|name| trace.scratch(name));
    for (args, path) in [(&["processes", "-o", &file][..], &file), (&["export", &folder], &table)] {
        trace.run(args).success();
        for mode in [0o600, 0o660] {
            fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
            trace.run(args).success();
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, mode, "{path}");
        }
    }
}
