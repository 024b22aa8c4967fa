//! Predictions for runs that are simple enough to work out by hand.

use super::programs::{job, make};
use crate::scenes::assert_mentions;
use crate::support::{TraceFile, assert_near};
use crate::synthetic::simulator::{Job, Program, Recording, Script, Workload};
use crate::synthetic::{MS, SECOND};

fn play(cpus: u16, program: Program) -> TraceFile {
    TraceFile::new(Workload::new(cpus).on_a_desktop(SECOND).launch(program).play().0)
}

#[track_caller]
fn assert_predicts(file: &TraceFile, changes: &[&str], time_ms: f64) {
    let rows = file.rows(&[&["what-if"], changes].concat());
    assert_eq!(rows.len(), 1);
    assert_near(rows[0].number("predicted_ms"), time_ms, 4.0);
}

/// Make takes 6 ms. A generator takes 100, and four compilations that need it 200 each. A manual takes 250, and then a
/// link that needs them all computes for 100 and waits 50 for a file.
fn jobs() -> Vec<Job> {
    let computes = |ms: u64| move |script: Script| script.compute(ms * MS);
    let mut jobs = vec![job(0, "gen.exe", &[], computes(100))];
    jobs.extend((1..=4).map(|number| job(number, "cc.exe", &[0], computes(200))));
    jobs.push(job(5, "doc.exe", &[], computes(250)));
    jobs.push(job(6, "ld.exe", &[1, 2, 3, 4, 5], |script| script.compute(100 * MS).open_slowly(r"C:\lib.a", 50 * MS)));
    jobs
}

#[test]
fn a_serial_build_is_rescheduled_by_the_files_that_its_steps_pass_on() {
    let file = play(8, make(jobs(), 1));
    assert_predicts(&file, &["--slots", "1"], 1306.0);
    assert_predicts(&file, &["--slots", "2"], 806.0);
    assert_predicts(&file, &["--slots", "64"], 456.0);
    assert_predicts(&file, &["--slots", "64", "--without", "io", "--faster", "gen=2"], 406.0 - 50.0);
    let floor = file.rows(&["what-if", "--by", "floor"]);
    assert_eq!(floor.texts("process"), ["gen.exe", "cc.exe", "ld.exe"]);
    assert_eq!(floor[1].text("needed"), r"C:\src\0.out");
}

#[test]
fn a_tool_off_the_path_gains_nothing_and_a_gain_ends_where_another_path_takes_over() {
    let file = play(8, make(jobs(), 8));
    assert_predicts(&file, &["--faster", "doc=10"], 456.0);
    assert_predicts(&file, &["--faster", "cc=1.25"], 416.0);
    for factor in ["cc=2", "cc=100"] {
        assert_predicts(&file, &["--faster", factor], 406.0);
    }
}

#[test]
fn a_step_that_sat_out_free_slots_needs_what_it_waited_for_though_no_file_shows_it() {
    let mut jobs = jobs();
    jobs[6] = Job { needs: vec![1, 2, 3, 4, 5], ..job(6, "ld.exe", &[], |script| script.compute(150 * MS)) };
    let file = play(8, make(jobs, 3));
    assert_predicts(&file, &["--slots", "64"], 456.0);
}

#[test]
fn with_no_options_it_ranks_the_usual_changes_and_the_summary_gives_the_best() {
    let file = play(8, make(jobs(), 1));
    let rows = file.rows(&["what-if"]);
    assert!(rows.is_sorted_by_key(|row| row.number("predicted_ms")));
    assert_mentions(rows[0].text("change"), &["slots"]);
    assert_near(rows.one("change", "faster cc.exe=2").number("predicted_ms"), 906.0, 4.0);
    assert_near(rows.one("change", "without io").number("predicted_ms"), 1256.0, 4.0);
    assert_near(rows.one("change", "cores 16").number("change_pct"), 0.0, 0.5);
    assert_mentions(&file.run(&[]).success().stdout, &["one step at a time", "-j8"]);
}

#[test]
fn a_module_and_the_antivirus_gain_by_their_share_of_the_samples() {
    let main = Script::new().compute(300 * MS).scanned_by_antivirus(100 * MS);
    let file = play(2, Program::new(r"C:\app\app.exe", main));
    assert_predicts(&file, &["--without", "antivirus"], 300.0);
    assert_predicts(&file, &["--faster", "WdFilter.sys=2"], 350.0);
    file.run(&["what-if", "--faster", "nothing=2"]).failure(1, &["nothing"]);
}

#[test]
fn what_cannot_be_predicted_is_refused_with_a_remedy() {
    let without_files = Workload::new(2).recording(Recording { files: false, ..Recording::ALL });
    let file = TraceFile::new(without_files.launch(make(jobs(), 1)).play().0);
    file.run(&["what-if", "--slots", "2"]).failure(1, &["file operations", "record"]);
    file.run(&["what-if", "--faster", "cc"]).failure(2, &["ld=2"]);

    let endless = Script::named("loop").repeat(100, |script, _| script.compute(8 * MS).sleep(2 * MS));
    let workload = Workload::new(2).launch(Program::new(r"C:\app\app.exe", endless)).stop_at(510 * MS);
    let file = TraceFile::new(workload.play().0);
    file.run(&["what-if", "--cores", "4"]).failure(1, &["--region", "--thread"]);
    assert_predicts(&file, &["--thread", "loop", "--faster", "app=2"], 300.0);
}
