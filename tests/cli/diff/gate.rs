//! `--fail-above`

use super::{Runs, app, assert_has, computing};
use crate::support::TraceFile;
use crate::synthetic::simulator::Script;
use crate::synthetic::{MS, Process, Thread, Trace, guid};

fn status(runs: &Runs, query: &str, limit: &str) -> i32 {
    runs.run(&[query, "--process", "app", "--fail-above", limit]).code.unwrap()
}

#[test]
fn a_rise_of_the_limit_or_more_fails() {
    let runs = Runs::of([1000, 1300].map(computing));
    let statuses = ["10%", "30%", "31%", "200ms", "0.3s", "301ms"].map(|limit| status(&runs, "hotspots", limit));
    assert_eq!(statuses, [3, 3, 0, 3, 3, 0]);
    let output = runs.run(&["--process", "app", "--fail-above", "10%", "--format", "markdown", "--quiet"]);
    assert_eq!(output.code, Some(3));
    assert!(output.stdout.starts_with("Slower by 300 ms"), "{output:#?}");
    assert_has(&output.stdout, r"| \[app.exe\] | app.exe | 1,000.0 | 1,300.0 | 300.0 | 30.0 | 100.0 | yes |");
    assert_has(&output.stderr, "1,300 ms after (+30.0%). For the elapsed time, the limit is 10%");
    assert_eq!(status(&runs.swapped(), "hotspots", "0%"), 0);
}

#[test]
fn sampling_noise_does_not_fail_but_a_measured_rise_does() {
    let runs = Runs::of([20, 26].map(|ms| app(Script::new().compute(ms * MS).sleep(ms * MS))));
    assert_eq!(["hotspots", "waits", "breakdown"].map(|query| status(&runs, query, "10%")), [0, 3, 3]);
}

#[test]
fn the_scope_must_be_recorded_or_given() {
    let runs = Runs::of([100, 300].map(computing));
    runs.run(&["--fail-above", "10%"]).failure(2, &["--process"]);
    runs.run(&["--all", "--fail-above", "lots"]).failure(2, &["10% or 200ms"]);

    let recorded = Runs([100, 300].map(|samples| {
        let mut trace = Trace::new();
        trace.at(MS).start_process(Process::new(200, "app.exe"));
        trace.at(MS).start_thread(Thread::new(200, 204));
        let pid = trace.at(2 * MS).payload().u32(200);
        trace.at(2 * MS).classic(guid(0x7c5e1d42_93ab_4f60_8d17_e71a0a7a1e2e), 1, 0, pid);
        (0..samples).for_each(|index| _ = trace.at((3 + index) * MS).sample(204, 0x1000));
        TraceFile::new(trace.finish(400 * MS))
    }));
    let output = recorded.run(&["--fail-above", "10%"]);
    assert_eq!(output.code, Some(3), "{output:#?}");
    assert_has(&output.stdout, "the recorded command");
}
