//! Each query has help of its own, whose example works.

use std::collections::BTreeSet;

use crate::support::{run, testdata};

const OTHER_COMMANDS: [&str; 8] = ["summary", "sql", "export", "report", "flamegraph", "timeline", "profile", "bundle"];

fn help(words: &[&str]) -> String {
    run(words).success().stdout
}

#[test]
fn a_querys_help_lists_its_groupings_and_columns() {
    for query in run(["queries", "--format", "json"]).rows().iter() {
        let page = help(&[query.text("query"), "--help"]);
        let entries: BTreeSet<&str> = page.lines().filter_map(|line| line.split_whitespace().next()).collect();
        for name in query.text("columns").split(", ").chain(query.get("by").as_str()) {
            assert!(entries.contains(name), "{name} is not in\n{page}");
        }
    }
}

#[test]
fn it_shows_only_the_options_that_apply() {
    let stalls = help(&["stalls", "--help"]);
    assert!(stalls.contains("--min <T>") && !stalls.contains("--bottom-up") && !stalls.contains("--slots"), "{stalls}");
    let tree = help(&["calltree", "--help"]);
    assert!(tree.contains("--bottom-up") && tree.contains("--weight") && !tree.contains("--min <"), "{tree}");
}

#[test]
fn it_is_found_wherever_the_query_is_named() {
    let page = help(&["waits", "--help"]);
    for words in [&["help", "waits"][..], &["any.etl", "WAITS", "--by", "kind", "-h"], &["--help", "waits"]] {
        assert_eq!(help(words), page, "{words:?}");
    }
    let general = help(&["--help"]);
    assert_eq!(help(&["any.etl", "--process", "waits", "--help"]), general);
    assert_ne!(page, general);
}

#[test]
fn every_example_runs() {
    let queries = run(["queries", "--format", "json"]).rows();
    let names: BTreeSet<&str> = queries.iter().map(|query| query.text("query")).chain(OTHER_COMMANDS).collect();
    let scratch = tempfile::tempdir().unwrap();
    for name in names {
        let page = help(&[name, "--help"]);
        let Some((_, example)) = page.split_once("Example:\n  etl-analyze ") else { panic!("no example in\n{page}") };
        let words = shlex::split(example).unwrap();
        let placed = words.iter().enumerate().map(|(place, word)| {
            let is_output = place > 0 && ["-o", "export"].contains(&words[place - 1].as_str());
            match word {
                _ if is_output => scratch.path().join(word).into_os_string(),
                _ if testdata(word).exists() => testdata(word).into_os_string(),
                _ => word.into(),
            }
        });
        let output = run(placed.collect::<Vec<_>>()).success().stdout;
        assert!(!output.contains("Nothing in this scope"), "{example}\n{output}");
    }
}
