//! Seeded damage through the real binary, as far as the SQL and the output, which the fuzz targets do not reach.

use rayon::prelude::*;

use crate::inputs::{gzip, zip};
use crate::support::TraceFile;
use crate::synthetic::Options;
use crate::synthetic::mutate::{Dice, RecordList, spoil};
use crate::synthetic::samples::{STORY_END, fast, story};

const REPORTS: &[&[&str]] = &[
    &[],
    &["processes"],
    &["threads"],
    &["modules"],
    &["hotspots", "--time", "wall"],
    &["calltree"],
    &["breakdown", "--by", "thread"],
    &["parallelism", "--by", "time"],
    &["waits", "--all", "--include-idle"],
    &["stalls", "--all", "--min", "1ms"],
    &["critical-path", "--by", "step"],
    &["disk"],
    &["files"],
    &["interrupts"],
    &["diagnostics"],
    &["flamegraph", "-o", "-"],
    &["timeline", "-o", "-"],
    &["report", "-o", "-"],
];

/// Each seed's file must give an answer or an error, never a panic or a signal.
fn survives(seeds: usize, make: impl Fn(&mut Dice) -> Vec<u8> + Sync) {
    let answered = (0..seeds).into_par_iter().filter(|&seed| {
        let output = TraceFile::new(make(&mut Dice(seed as u64))).run(REPORTS[seed % REPORTS.len()]);
        let is_error = output.code == Some(1) && output.stderr.starts_with("error: ");
        assert!(output.code == Some(0) || is_error, "seed {seed}: {output:#?}");
        !is_error
    });
    assert!(answered.count() > seeds / 3, "too few of the files get as far as a report");
}

#[test]
fn edited_records() {
    let played = fast().options(|options| options.compress = false).play().0;
    let sources = [story(Options::default(), None).finish(STORY_END), played].map(|file| RecordList::of(&file));
    survives(60, |dice| {
        let mut records = sources[dice.below(2)].clone();
        (0..150).for_each(|_| records.mutate(dice));
        // So many edits would leave no file a usable header.
        records.0[0].clone_from(&sources[0].0[0]);
        records.to_file()
    });
}

#[test]
fn spoilt_files_and_archives() {
    let file = |compress| story(Options { buffer_size: 2048, compress, ..Options::default() }, None).finish(STORY_END);
    let sources = [file(false), file(true), zip(&[("t.etl", &file(true))]), gzip(&file(false))];
    survives(60, |dice| {
        let mut file = sources[dice.below(4)].clone();
        spoil(&mut file, dice);
        file
    });
}
