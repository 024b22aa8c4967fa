//! Users' own SQL. `.ci/checks/duckdb` compares its answers with another engine's.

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
        ("SELECT pid FROM samples", ["\"pid\" in samples", "it is in processes"]),
        ("SELECT pid FROM processes WHERE process = \"ld.exe\"", ["ld.exe", "single quotes"]),
        ("SELECT wanted FROM params", ["wanted", "--param wanted=VALUE"]),
    ] {
        build().run(&["sql", sql]).failure(1, &words);
    }
}

#[test]
fn what_polars_gets_wrong_is_refused_with_a_remedy() {
    for (sql, remedy) in [
        ("SELECT a.pid FROM processes a LEFT JOIN threads b ON a.pid = b.pid AND a.end_ns < b.end_ns", "equal columns"),
        ("SELECT sum(cpu_ns) / sum(sum(cpu_ns)) OVER () FROM processes GROUP BY process", "WITH clause"),
        ("SELECT a.pid FROM processes a JOIN threads b ON a.pid = b.pid AND b.started = true", "in WHERE"),
        ("SELECT avg(cpu_ns) OVER (ORDER BY pid) FROM processes", "sum, count, min or max"),
        ("SELECT sum(cpu_ns) OVER (ORDER BY process) FROM processes", "unique key"),
        ("WITH n AS (SELECT SUM(1) FROM processes GROUP BY process) SELECT * FROM n", "count(*)"),
    ] {
        build().run(&["sql", sql]).failure(1, &["wrong answer", remedy]);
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
