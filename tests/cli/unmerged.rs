//! The files of one recording are merged by time, and those of several are not.

use std::fs;
use std::path::Path;

use crate::inputs::{NO_WARNING, assert_tells_the_story, clean, folder, header, moved, patched, zip};
use crate::support::{TraceFile, run};
use crate::synthetic::mutate::RecordList;
use crate::synthetic::samples::{STORY_END, add_application_events};
use crate::synthetic::{Clock, MS, Options, Process, SECOND, Trace};

/// A second logger of the story's machine, started 100 ms before the kernel's. It marks the story's 50th ms.
fn earlier_logger(clock: Clock) -> Vec<u8> {
    let mut trace = Trace::with(Options { clock, interval: None, volume_table: false, ..Options::default() });
    trace.at(50 * MS).mark("from the other file");
    moved(trace.finish(STORY_END), &[header::TIMESTAMP, header::START_TIME], -100 * MS as i64)
}

#[test]
fn the_files_of_one_recording_are_merged_by_time() {
    let records = RecordList::of(&clean()).0;
    let is_classic = |record: &[u8]| record[2] == 0x14;
    let part = |classic| {
        let rest = records[1..].iter().filter(|(_, record)| is_classic(record) == classic);
        RecordList(records[..1].iter().chain(rest).cloned().collect()).to_file()
    };
    let (kernel, ids) = (part(false), part(true));
    for clock in [Options::default().clock, Clock::SystemTime] {
        let files = [("a/kernel.etl", &kernel[..]), ("a/ids.etl", &ids), ("a/user.etl", &earlier_logger(clock))];
        for trace in [folder(&files), TraceFile::new(zip(&files))] {
            assert_tells_the_story(&trace, NO_WARNING);
            trace.rows(&["processes"]).one("process", "app.exe").assert(&[("start_ms", 110.0)]);
            let marks = trace.sql("SELECT time_ns FROM marks ORDER BY time_ns");
            assert_eq!([marks[0].integer("time_ns"), marks[1].integer("time_ns")], [150_000_000, 200_000_000]);
            // Only the volume table, in the second file, knows the drive letter.
            assert_eq!(trace.rows(&["modules"]).one("module", "lib.dll").text("path"), r"C:\app\lib.dll");
        }
    }
}

#[test]
fn a_logger_that_went_on_to_a_new_file_is_one_recording() {
    let part = |start: u64| {
        let mut trace = Trace::new();
        trace.existing(Process::new(100, "app.exe"), &[104], &[]);
        (1..=10).for_each(|sample| _ = trace.at(start + sample * MS).sample(104, 0x1000));
        let file = patched(trace.finish(start + SECOND), header::MODE, &[8]);
        moved(file, &[header::TIMESTAMP, header::START_TIME], start as i64)
    };
    let trace = folder(&[("run_1.etl", &part(0)), ("run_2.etl", &part(SECOND))]);
    trace.rows(&["hotspots", "--by", "process", "--strict"]).one("process", "app.exe").assert(&[("samples", 20.0)]);
    let trace = folder(&[("run_1.etl", &part(0)), ("run_3.etl", &part(SECOND + 300 * MS))]);
    trace.run(&["hotspots", "--strict"]).warned(&["part_missing", "before run_3.etl"]);
}

#[test]
fn one_file_of_a_recording_tells_of_the_others_beside_it() {
    let user = earlier_logger(Options::default().clock);
    let mut application = Trace::with(Options { interval: None, volume_table: false, ..Options::default() });
    add_application_events(&mut application, MS);
    let parts = folder(&[("run.kernel.etl", &clean()), ("run.etl", &application.finish(SECOND)), ("run.2.etl", &user)]);
    let on = |name: &str| run([&parts.scratch(name), "hotspots", "--strict"]);
    // However many older traces lie there too.
    let older = moved(clean(), &[header::TIMESTAMP, header::START_TIME, header::END_TIME], -600 * SECOND as i64);
    (0..300).for_each(|number| fs::write(parts.scratch(&format!("older{number}.etl")), &older).unwrap());
    on("run.etl").failure(1, &["part_missing", "run.2.etl, run.kernel.etl", "give that folder"]);
    on("run.kernel.etl").warned(&["part_missing", "run.2.etl, run.etl"]);
    fs::write(parts.scratch("merged.etl"), clean()).unwrap();
    ["merged.etl", "run.kernel.etl"].into_iter().for_each(|name| drop(on(name).success()));
}

#[test]
fn identical_copies_are_one_recording() {
    let files = [("trace.etl", &clean()[..]), ("trace (1).etl", &clean()), ("trace.etl.bak", &clean())];
    for trace in [folder(&files), TraceFile::new(zip(&files))] {
        assert_tells_the_story(&trace, NO_WARNING);
    }
}

#[test]
fn unrelated_traces_are_listed_and_never_added_up() {
    let all_times = [header::TIMESTAMP, header::START_TIME, header::END_TIME];
    let user = || earlier_logger(Options::default().clock);
    for (first, second) in [
        (clean(), patched(clean(), clean().len() - 1, &[0])),
        (user(), patched(user(), user().len() - 1, &[0])),
        (clean(), moved(clean(), &all_times, SECOND as i64)),
        (clean(), moved(user(), &all_times, 3_600 * SECOND as i64)),
        (clean(), moved(user(), &[header::BOOT_TIME], 600 * SECOND as i64)),
    ] {
        let files = [("before.etl", &first[..]), ("after.etl", &second)];
        for trace in [folder(&files), TraceFile::new(zip(&files))] {
            trace.run(&["events"]).failure(1, &["not one recording", "before.etl", "after.etl"]);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_unmerged_recording_is_whole_and_its_modules_get_their_ids() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces/perfview-diaghub-unmerged.zip");
    let merged = TraceFile { path, folder: tempfile::tempdir().unwrap() };
    let mut archive = zip::ZipArchive::new(fs::File::open(&merged.path).unwrap()).unwrap();
    archive.extract(merged.folder.path()).unwrap();
    let records = |path: &Path| run([path.to_str().unwrap(), "events", "--format", "json"]).rows().sum("count");
    let parts: Vec<_> = archive.file_names().map(|name| merged.folder.path().join(&*name.unwrap())).collect();
    let by_another_walker: usize = parts.iter().map(|part| RecordList::of(&fs::read(part).unwrap()).0.len()).sum();
    assert_eq!([records(&merged.path), records(merged.folder.path())], [by_another_walker as f64; 2]);

    // The images are in the kernel's file and the names of their PDBs in another.
    let with_pdb = |path: &Path| {
        let query = "SELECT DISTINCT pdb_path FROM modules WHERE module = 'ntoskrnl.exe' AND pdb_path IS NOT NULL";
        run([path.to_str().unwrap(), "sql", query, "--format", "json"]).rows().texts("pdb_path").concat()
    };
    assert_eq!([with_pdb(&merged.path), with_pdb(&parts[1])], ["ntkrnlmp.pdb", ""]);
}
