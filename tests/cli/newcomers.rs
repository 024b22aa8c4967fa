//! A newcomer's slips get the obvious result or the right hint.

use crate::scenes::assert_mentions;
use crate::support::{Output, TraceFile, command, run, testdata};

#[test]
fn words_in_the_wrong_place_get_the_right_command() {
    let trace = TraceFile::sample("fast.etl");
    trace.run(&["slow.etl"]).failure(2, &["etl-analyze diff BEFORE AFTER"]);
    trace.run(&["SELECT * FROM processes"]).failure(2, &["`sql`"]);
    trace.run(&["hotspots", "viewer"]).failure(2, &["--process viewer"]);
    trace.run(&["callgraph"]).failure(2, &["calltree"]);
    trace.run(&["hotpots"]).failure(2, &["did you mean hotspots"]);
    assert_mentions(&run(["help"]).success().stdout, &["Examples:"]);
}

#[test]
fn swapped_arguments_and_a_trace_named_diff_give_the_usual_answer() {
    let trace = TraceFile::named("diff", std::fs::read(testdata("fast.etl")).unwrap());
    let usual = trace.run(&["hotspots"]).success().stdout;
    for words in [["diff", "hotspots"], ["hotspots", "diff"]] {
        assert_eq!(Output::of(command().current_dir(&trace.folder).args(words)).success().stdout, usual);
    }
}

#[test]
fn completions_know_the_options_and_queries() {
    for shell in ["bash", "zsh"] {
        assert_mentions(&run(["completions", shell]).success().stdout, &["critical-path", "own-function", "--process"]);
    }
    assert_mentions(&run(["completions", "powershell"]).success().stdout, &["Register-ArgumentCompleter", "--process"]);
}
