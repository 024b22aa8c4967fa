//! What release 0.1 offered, and what users stored with it, keeps working. Its side is in `testdata/release-0.1`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use etl_analyze::{DataFrame, Error, ErrorKind, Options, Sources, Time, Trace};

use crate::support::{TraceFile, programs, run, testdata};

fn released(name: &str) -> String {
    std::fs::read_to_string(testdata("release-0.1").join(name)).unwrap()
}

/// Each query's words on the command line, and its text as `queries NAME` printed it.
fn released_queries() -> Vec<(String, String)> {
    let file = released("queries.txt");
    let queries = file.split("== ").skip(1).map(|query| query.split_once('\n').unwrap());
    let queries: Vec<_> = queries.map(|(words, sql)| (words.to_owned(), sql.to_owned())).collect();
    assert_eq!(queries.len(), 40);
    queries
}

fn columns_in_header(sql: &str) -> String {
    sql.lines().find_map(|line| line.strip_prefix("-- columns: ")).unwrap().replace(", ", ",")
}

/// The first line of CSV.
fn columns(trace: &TraceFile, words: &[&str], sql: &str) -> String {
    let argument = sql.contains("-- argument:").then_some("parse_token");
    let args: Vec<&str> = words.iter().copied().chain(argument).chain(["--format", "csv"]).collect();
    trace.run(&args).success().stdout.lines().next().unwrap().to_owned()
}

#[test]
fn every_option_is_still_offered() {
    let mut helps = BTreeMap::new();
    for line in released("options.txt").lines() {
        let (command, option) = line.split_once(": ").unwrap();
        let words = [command, "--help"].into_iter().filter(|&word| word != "TRACE");
        let help = helps.entry(command.to_owned()).or_insert_with(|| run(words).success().stdout);
        let (flags, takes_value) = option.split_once(" <").map_or((option, false), |(flags, _)| (flags, true));
        let rests = help.lines().filter_map(|line| line.trim_start().strip_prefix(flags));
        let mut rests = rests.filter(|rest| rest.is_empty() || rest.starts_with(' '));
        assert!(rests.any(|rest| rest.starts_with(" <") == takes_value), "{line} is gone from:\n{help}");
    }
    assert_eq!(helps.len(), 5);
}

#[test]
fn every_table_still_has_its_columns_and_of_the_same_types() {
    let tables = run(["tables", "--format", "json"]).rows();
    for line in released("tables.txt").lines() {
        let mut words = line.split(' ');
        let now = tables.with("table", words.next().unwrap());
        let now: Vec<String> = now.iter().map(|row| format!("{}:{}", row.text("column"), row.text("type"))).collect();
        assert!(words.all(|column| now.iter().any(|it| it == column)), "{line}\nis now {now:?}");
    }
}

#[test]
fn every_query_has_its_columns_first_and_its_default_grouping() {
    let export = TraceFile::sample("release-0.1/export");
    let mut last_name = String::new();
    for (words, sql) in released_queries() {
        let mut words: Vec<&str> = words.split(' ').collect();
        if std::mem::replace(&mut last_name, words[0].into()) != words[0] {
            words.truncate(1);
        }
        let now = columns(&export, &words, &sql) + ",";
        assert!(now.starts_with(&(columns_in_header(&sql) + ",")), "{words:?} has {now}");
    }
}

#[test]
fn saved_queries_run_on_a_trace_and_on_the_stored_export() {
    let (trace, export) = (TraceFile::sample("mixed.etl"), TraceFile::sample("release-0.1/export"));
    let (file, symbols) = (trace.scratch("saved.sql"), programs("mixed"));
    for (words, sql) in released_queries() {
        std::fs::write(&file, &sql).unwrap();
        assert_eq!(columns(&export, &[&file], &sql), columns_in_header(&sql), "{words}");
        assert_eq!(columns(&trace, &["--symbols", &symbols, &file], &sql), columns_in_header(&sql), "{words}");
    }
}

#[test]
fn the_stored_rules_and_bundle_still_serve() {
    let rules = testdata("release-0.1/rules.toml");
    let kinds = TraceFile::sample("packets.etl").rows(&["waits", "--by", "kind", "--rules", rules.to_str().unwrap()]);
    assert_eq!(kinds[0].text("kind"), "rpc");
    let functions = TraceFile::sample("release-0.1/bundle.zip").rows(&["hotspots", "--process", "viewer"]);
    assert!(functions[0].text("function").starts_with("sub_"), "{functions:#?}");
}

#[test]
fn exit_codes_keep_their_meanings() {
    let trace = TraceFile::sample("fast.etl");
    trace.run(&["hotspots", "--strict"]).success();
    trace.run(&["hotspots", "--process", "nobody"]).failure(1, &["nobody"]);
    run(["no-such-file.etl"]).failure(1, &["no-such-file.etl"]);
    trace.run(&["no-such-query"]).failure(2, &["no-such-query"]);
    trace.run(&["--no-such-option"]).failure(2, &["--no-such-option"]);
    let whole = std::fs::read(&trace.path).unwrap();
    TraceFile::new(&whole[..whole.len() - 1000]).run(&["hotspots", "--strict"]).warned(&["cut short"]);
    let [fast, slow] = ["fast.etl", "slow.etl"].map(|name| testdata(name).to_str().unwrap().to_owned());
    run(["diff", &fast, &slow, "--process", "viewer", "--fail-above", "10%"]).warned(&["limit is 10%"]);
}

/// Most of this is checked by compiling it.
#[test]
fn a_program_written_against_the_library_still_works() -> Result<(), Error> {
    fn can_be_shared<T: Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe>(_: &T) {}

    let sources: Sources = Sources::new().symbols(&programs("mixed")).rules(testdata("release-0.1/rules.toml"));
    let trace: Trace = Trace::open_with(testdata("mixed.etl"), &sources.clone())?;
    let every_option = Options::new().by("module").process("viewer").no_children().thread("*").module("*").all();
    let every_option = every_option.from("1ms").to("2s").time(Time::Wall).include_idle().mine("*").bottom_up();
    let second = Duration::from_secs(1);
    let every_option = every_option.source(PathBuf::from(".")).min(second).step(second).param("name", "value");
    let modules: DataFrame = trace.query("hotspots", &every_option)?;
    assert!(modules.height() > 0);
    assert_eq!(trace.query("callers", &Options::default().function("parse_token"))?.width(), 4);
    assert_eq!(trace.sql("SELECT cpus FROM trace", &Options::new())?.height(), 1);
    assert_eq!(trace.table("params", &Options::new())?.height(), 1);
    can_be_shared(&(trace, every_option, sources.no_symbols(), [Time::Cpu, Time::Wait]));

    let error: Error = Trace::open("no-such-file.etl").err().unwrap();
    let others = [ErrorKind::Usage, ErrorKind::NotRecorded, ErrorKind::NoMatch, ErrorKind::Query, ErrorKind::Recording];
    assert!(error.clone().kind() == ErrorKind::File && !others.contains(&error.kind()));
    Ok(())
}
