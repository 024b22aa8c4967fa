//! The verdict. Each check has its own tests beside it; these are of the whole.

mod cases;
mod generated;
mod invariance;
mod lacking;

use crate::support::{Row, TraceFile};

/// The first finding, which must be a problem of this kind and culprit.
#[track_caller]
fn first_problem(trace: &TraceFile, kind: &str, culprit: &str) -> Row {
    let rows = trace.rows(&["findings"]);
    let told = |row: &Row| [row.text("verdict"), row.text("kind"), row.get("culprit").as_str().unwrap_or("")].join(" ");
    assert_eq!(rows.first().map(told), Some(format!("problem {kind} {culprit}")), "{rows:#?}");
    rows[0].clone()
}

/// The summary fits one screen, and every command that it or a finding suggests has an answer.
#[track_caller]
fn assert_suggestions_work(trace: &TraceFile) {
    let summary = trace.run(&[]).success().stdout;
    assert!(summary.lines().count() <= 40, "{summary}");
    let next = trace.rows(&["summary"]).with("topic", "next");
    let findings = trace.rows(&["findings"]);
    for command in next.texts("text").into_iter().chain(findings.texts("next")) {
        let words = shlex::split(command).unwrap();
        trace.run(&Vec::from_iter(words.iter().map(String::as_str))).success();
    }
}
