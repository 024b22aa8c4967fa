//! Users' own SQL. `.ci/checks/duckdb` compares its answers with another engine's.

mod answers;
mod names;
mod scale;

use serde_json::Value;

use crate::support::{TraceFile, run};

fn build() -> TraceFile {
    TraceFile::sample("build.etl")
}

#[test]
fn names_match_in_any_case_and_a_semicolon_may_follow() {
    let sql = "with Tools AS (Select P.Process, COUNT(*) AS Runs FROM PROCESSES p GROUP BY p.PROCESS) \
               SELECT RUNS, 'It''s PID' AS \"Odd \"\"Name\"\"\" FROM tools WHERE \"Process\" = 'cc1.exe'; -- twelve";
    let rows = build().sql(sql);
    assert_eq!((rows[0].integer("Runs"), rows[0].text("Odd \"Name\"")), (12, "It's PID"));
}

#[test]
fn unknown_names_get_suggestions() {
    for (sql, words) in [
        ("SELECT * FROM sample", ["\"sample\"", "did you mean samples?"]),
        ("SELECT comand_line FROM processes", ["\"comand_line\"", "did you mean command_line?"]),
        ("SELECT pid FROM processes p ORDER BY p.cpu_ms", ["\"cpu_ms\"", "did you mean cpu_ns?"]),
        ("SELECT pid FROM wakeups", ["\"pid\" in wakeups", "it is in processes"]),
        ("SELECT pid FROM processes WHERE process = \"ld.exe\"", ["ld.exe", "single quotes"]),
        ("SELECT wanted FROM params", ["wanted", "--param wanted=VALUE"]),
    ] {
        build().run(&["sql", sql]).failure(1, &words);
    }
}

#[test]
fn counts_do_not_wrap_and_unnamed_columns_do_not_clash() {
    let rows = build()
        .sql("SELECT count(*) - 13 AS n, 1e6 AS million, min(pid), max(pid) FROM processes WHERE process = 'cc1.exe'");
    assert_eq!((rows[0].integer("n"), rows[0].number("million")), (-1, 1e6));
    assert!(rows[0].integer("min(pid)") < rows[0].integer("max(pid)"));
}

#[test]
fn nulls_come_last_unless_asked_for_first() {
    let trace = build();
    let first = |order: &str| trace.sql(&format!("SELECT exit_ns FROM processes ORDER BY exit_ns {order}"))[0].clone();
    assert_ne!(*first("DESC").get("exit_ns"), Value::Null);
    assert_eq!(*first("DESC NULLS FIRST").get("exit_ns"), Value::Null);
}

#[test]
fn sql_neither_reads_files_nor_changes_anything() {
    let trace = build();
    let file = trace.scratch("rows.csv");
    std::fs::write(&file, "a\n1\n").unwrap();
    let shadowed = format!("WITH read_csv AS (SELECT * FROM trace) SELECT * FROM read_csv('{file}')");
    trace.run(&["sql", &shadowed]).failure(1, &["never files"]);
    trace.run(&["sql", &format!("SELECT * FROM '{file}'")]).failure(1, &["no table"]);
    for sql in ["DROP TABLE samples", "SELECT 1; SELECT 2", ""] {
        trace.run(&["sql", sql]).failure(1, &["one SELECT"]);
    }
}

#[test]
fn a_file_takes_a_scope_and_parameters_that_stay_text() {
    let trace = build();
    let file = trace.scratch("Reads.SQL");
    let sql = "\u{feff}-- Bytes moved\r\nSELECT sum(bytes) AS moved, max(note) AS note\r\n\
               FROM file_io CROSS JOIN params WHERE operation = wanted AND path LIKE '%.pak';\r\n";
    std::fs::write(&file, sql).unwrap();
    let rows = trace.rows(&[&file, "--process", "cp", "--param", "Wanted=read", "--param", "note=' OR 1=1 --"]);
    assert_eq!((rows[0].integer("moved"), rows[0].text("note")), (30 << 20, "' OR 1=1 --"));
    trace.run(&[&file, "--param", "scope=x"]).failure(2, &["scope", "another name"]);
}

#[test]
fn a_comment_ends_at_every_kind_of_line_end() {
    let trace = build();
    let file = trace.scratch("compilers.sql");
    for end in ["\n", "\r\n", "\r"] {
        let sql = "SELECT count(*) AS n FROM processes -- compilers\nWHERE process = 'cc1.exe'\n".replace('\n', end);
        std::fs::write(&file, &sql).unwrap();
        assert_eq!(trace.rows(&[&file])[0].integer("n"), 12, "{end:?}");
        assert_eq!(trace.sql(&sql)[0].integer("n"), 12, "{end:?}");

        let sql = format!("-- description: Pauses{end}-- needs: gc{end}{sql}");
        std::fs::write(&file, &sql).unwrap();
        trace.run(&[&file]).failure(1, &["this trace has none"]);
        trace.run(&["sql", "--", &sql]).failure(1, &["this trace has none"]);
        assert_eq!(trace.sql(&format!("SELECT 'a{end}b' AS text"))[0].text("text"), format!("a{end}b"));
    }
}

#[test]
fn a_printed_query_is_a_working_starting_point() {
    let trace = build();
    let file = trace.scratch("mine.sql");
    std::fs::write(&file, run(["queries", "waits", "--by", "kind"]).success().stdout).unwrap();
    let (mine, built_in) = (trace.rows(&[&file]), trace.rows(&["waits", "--by", "kind"]));
    assert_eq!(mine.texts("kind"), built_in.texts("kind"));
    mine.one("kind", "child").assert(&[("total_ms", built_in.one("kind", "child").number("total_ms"))]);
}

#[test]
fn only_csv_guards_against_formulas() {
    let (trace, sql) = (build(), "SELECT '=1+1' AS a, -1 AS b FROM trace");
    assert_eq!(trace.run(&["sql", sql, "--format", "csv"]).success().stdout, "a,b\n'=1+1,-1\n");
    assert_eq!(trace.sql(sql)[0].text("a"), "=1+1");
}

#[test]
fn the_list_of_tables_has_the_sums_only_on_request() {
    let has = |list: &str, table: &str| list.lines().any(|line| line.starts_with(&format!("{table} ")));
    let (facts, sums) = (run(["tables"]).success().stdout, run(["tables", "sums"]).success().stdout);
    assert!(["samples", "thread_states", "file_io"].iter().all(|table| has(&facts, table) && !has(&sums, table)));
    assert!(has(&sums, "function_weights") && !has(&facts, "function_weights") && facts.contains("tables sums"));
    let columns = run(["tables", "--format", "json"]).rows();
    assert_eq!(columns.with("table", "file_io")[0].text("table_holds"), "facts");
    assert_eq!(columns.with("table", "site_waits")[0].text("table_holds"), "sums");
}

#[test]
fn every_interval_has_its_duration() {
    let columns = run(["tables", "--format", "json"]).rows();
    let with_ends = columns.with("column", "end_ns");
    for table in with_ends.texts("table").into_iter().filter(|table| !["trace", "params"].contains(table)) {
        let sql = format!("SELECT * FROM {table} WHERE duration_ns <> end_ns - start_ns");
        let wrong = build().rows(&["sql", &sql, "--process", "make"]);
        assert!(wrong.is_empty(), "{table}: {wrong:?}");
    }
}

#[test]
fn samples_and_intervals_name_their_threads() {
    for table in ["samples", "thread_states"] {
        let named = build().sql(&format!("SELECT DISTINCT thread_id, process, pid, thread, tid FROM {table}"));
        let threads = build().sql("SELECT thread_id, process, pid, thread, tid FROM threads");
        assert!(named.len() > 10 && named.iter().all(|row| threads.contains(row)), "{named:#?}");
    }
}

#[test]
#[ignore = "needs util-linux's script, for a terminal"]
fn no_format_passes_escape_codes_to_a_terminal() {
    for format in ["csv", "table", "markdown", "json"] {
        let sql = "SELECT 'a\x1b]0;b\x07\u{9b}c' AS text FROM trace";
        let line = format!(r#""$BINARY" "$TRACE" sql "{sql}" --format {format}"#);
        let mut terminal = std::process::Command::new("script");
        terminal.args(["-qec", &line, "/dev/null"]).env("BINARY", env!("CARGO_BIN_EXE_etl-analyze"));
        let shown = crate::support::Output::of(terminal.env("TRACE", build().path)).success().stdout;
        assert!(shown.contains("0;b") && !shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9b}']), "{shown:?}");
    }
}
