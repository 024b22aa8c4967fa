//! SQL that polars alone answers wrongly. The truth is worked out here, from the rows of a plain `SELECT`.

use super::build;
use crate::support::{Row, TraceFile, assert_near};

fn count(from: &str) -> usize {
    build().sql(&format!("SELECT count(*) AS n FROM {from}"))[0].integer("n") as usize
}

#[test]
fn a_join_heeds_every_condition() {
    let processes = build().sql("SELECT * FROM processes");
    let parent = |child: &Row| processes.iter().find(|it| it.get("process_id") == child.get("parent_process_id"));
    let parents: Vec<&Row> = processes.iter().filter_map(parent).collect();
    let on = "processes p ON c.parent_process_id = p.process_id";
    assert_eq!(count(&format!("processes c JOIN {on} AND p.pid = p.pid")), parents.len());
    let of_make = parents.iter().filter(|parent| parent.text("process") == "make.exe").count();
    assert!(0 < of_make && of_make < parents.len());
    let on = format!("{on} AND p.process = 'make.exe'");
    assert_eq!(count(&format!("processes c JOIN {on}")), of_make);
    assert_eq!(count(&format!("processes c LEFT JOIN {on}")), processes.len());
    assert_eq!(count(&format!("processes c ANTI JOIN {on}")), processes.len() - of_make);
    let childless =
        count("processes p ANTI JOIN processes c ON c.parent_process_id = p.process_id AND p.process = 'make.exe'");
    assert_eq!(count(&format!("processes c FULL JOIN {on}")), processes.len() + childless);
}

#[test]
fn windows_see_ties_and_groups() {
    let rows = build().sql("SELECT process, pid, sum(pid) OVER (ORDER BY process) AS running FROM processes");
    for row in rows.iter() {
        let up_to_it = rows.iter().filter(|other| other.text("process") <= row.text("process"));
        assert_eq!(row.integer("running"), up_to_it.map(|other| other.integer("pid")).sum::<i64>());
    }
    let sql = "SELECT sum(1) AS runs, count(*) / sum(count(*)) OVER () AS share FROM processes GROUP BY process";
    let tools = build().sql(sql);
    assert_eq!(tools.sum("runs"), rows.len() as f64);
    assert_near(tools.sum("share"), 1.0, 1e-9);
}

#[test]
fn a_quantile_keeps_to_its_group() {
    let rows = build().sql("SELECT pid, quantile_cont(pid, 0.5) AS middle FROM processes GROUP BY pid");
    assert!(rows.iter().all(|row| row.number("middle") == row.number("pid")), "{rows:#?}");
    let rows =
        build().sql("SELECT process, pid, quantile_disc(pid, 1) OVER (PARTITION BY process) AS top FROM processes");
    for row in rows.iter() {
        let highest = rows.with("process", row.text("process")).iter().map(|it| it.integer("pid")).max();
        assert_eq!(Some(row.number("top") as i64), highest);
    }
}

#[test]
fn overflow_is_an_error() {
    let lengths = build().sql("SELECT duration_ns FROM thread_states");
    let truth: f64 = lengths.iter().map(|row| row.number("duration_ns").powi(2)).sum();
    assert!(truth > i64::MAX as f64);
    let squares = build().sql("SELECT sum(duration_ns * duration_ns) AS n FROM thread_states");
    let exact = lengths.iter().map(|row| row.integer("duration_ns").unsigned_abs().pow(2)).sum();
    assert_eq!(squares[0].get("n").as_u64(), Some(exact));
    for value in ["sum(duration_ns * duration_ns * 2)", "sum(4000000000000000000)", "max(end_ns * end_ns * 99)"] {
        build().run(&["sql", &format!("SELECT {value} FROM thread_states")]).failure(1, &["overflow", "DOUBLE"]);
    }
    let advised = build().sql("SELECT sum(CAST(duration_ns AS DOUBLE) * duration_ns) AS squares FROM thread_states");
    assert_near(advised[0].number("squares") / truth, 1.0, 1e-9);
}

#[test]
fn an_overflow_in_a_row_that_is_left_out_is_no_error() {
    let small = count("samples WHERE time_ns < 1000000000");
    let (is_small, square) = ("time_ns < 1000000000", "time_ns * time_ns * 9");
    assert!(0 < small && small < count("samples"));
    assert_eq!(count(&format!("samples WHERE {is_small} AND {square} >= 0")), small);
    for value in [
        format!("count({square}) FILTER (WHERE {is_small})"),
        format!("count(CASE WHEN {is_small} THEN {square} END)"),
        format!("count(if({is_small}, {square}, NULL))"),
    ] {
        assert_eq!(build().sql(&format!("SELECT {value} AS n FROM samples"))[0].integer("n"), small as i64);
    }
}

#[test]
fn a_sum_does_not_wrap_beside_values() {
    let sql = "SELECT sum(cpu_ns * cpu_ns * 1000) FROM processes JOIN (VALUES (1)) AS v (a) ON true";
    build().run(&["sql", sql]).failure(1, &["overflow"]);
}

#[test]
fn a_natural_join_is_on_every_shared_column() {
    assert_eq!(count("file_io NATURAL JOIN (SELECT max(duration_ns) AS duration_ns FROM file_io) m"), 1);
    let of_linker = build().sql("SELECT process FROM samples").with("process", "ld.exe").len();
    assert_eq!(count("samples NATURAL JOIN (SELECT 'ld.exe' AS process) p"), of_linker);
}

/// The values are those that DuckDB 2.0.1 gives, except for the bare hex number.
#[test]
fn expressions_have_duckdbs_values() {
    for (expression, value) in [
        ("CAST(1700000000 / 1e9 AS INT)", "2"),
        ("CAST(2.5e0 AS INT) || CAST(5 * 0.5 AS INT)", "23"),
        ("round(3 / 40, 2) || ' ' || round(-1 / 8, 2)", "0.07 -0.13"),
        ("0.1 + 0.2 = 0.3", "true"),
        ("replace('abc', '', 'x')", "abc"),
        ("1 IS DISTINCT FROM 2 AND false", "false"),
        ("'a' || 1 + 2", "a3"),
        (r"'a''''b\'''", r"a''b\'"),
        (r"(SELECT '\'') || ''x')", r"\') || 'x"),
        ("0xC0000034", "3221225524"),
        ("0xFFFFF80000001000 >> 12 & 0xFF", "1"),
        ("3221225524 = '0xC0000034' AND 42 = '42'", "true"),
        (r"regexp_extract('C:\src\a.c', '(\w+)\.c$', 1)", "a"),
        (r"regexp_replace('a1b22', '(\d+)', '<\1>', 'g')", "a<1>b<22>"),
        ("trim('--a-b-', '-')", "a-b"),
        (r#"'{"a": {"b": [1, "x"]}}' ->> '$.a.b[1]' = 'x'"#, "true"),
        (r#"json_extract('{"a": "x"}', '$.a')"#, r#""x""#),
    ] {
        let rows = build().sql(&format!("SELECT CAST(({expression}) AS VARCHAR) AS text"));
        assert_eq!(rows[0].text("text"), value, "{expression}");
    }
}

#[test]
fn aggregates_pick_the_right_rows() {
    let sql = "SELECT arg_max(name, n) AS most, arg_min(name, n) AS least, first(name ORDER BY n DESC) AS top, \
               mode(name) AS usual, count_if(n > 1) AS large, percentile_cont(0.5) WITHIN GROUP (ORDER BY n) AS middle \
               FROM (VALUES ('a', 2), ('b', 9), ('a', 3), ('c', 1), (NULL, 0), ('d', NULL)) AS v (name, n)";
    let row = &build().sql(sql)[0];
    assert_eq!(["most", "least", "top", "usual"].map(|name| row.text(name)), ["b", "c", "b", "a"]);
    row.assert(&[("large", 3.0), ("middle", 2.0)]);
}

#[test]
fn the_manuals_example_reads_the_fields_of_regions() {
    let (_, section) = include_str!("../../../docs/sql.md").split_once("## The dialect").unwrap();
    let trace = TraceFile::sample("request.etl");
    let rows = trace.sql(section.split("```").nth(1).unwrap().trim_start_matches("sql"));
    let requests = trace.sql("SELECT fields FROM regions WHERE region = 'Request'");
    assert!(rows.len() > 1);
    for row in rows.iter() {
        let field = format!(r#""url":"{}""#, row.text("url"));
        let count = requests.iter().filter(|request| request.text("fields").contains(&field)).count();
        assert_eq!(row.integer("requests"), count as i64);
    }
}

#[test]
fn a_chain_too_long_for_the_stack_is_refused() {
    let sum = |count| format!("SELECT {} AS n FROM trace", vec!["cpus / cpus"; count].join(" + "));
    assert_eq!(build().sql(&sum(240))[0].number("n"), 240.0);
    build().run(&["sql", &sum(1000)]).failure(1, &["250 operations deep"]);
}

#[test]
fn a_refusal_names_the_construct_and_a_remedy() {
    for (sql, construct, remedy) in [
        ("SELECT (SELECT count(*) FROM threads t WHERE t.pid = p.pid) FROM processes p", "subquery", "WITH clause"),
        ("SELECT median(cpu_ns) OVER (ORDER BY pid) FROM processes", "median()", "sum, count, avg, min or max"),
        ("SELECT sum(cpu_ns) OVER (ORDER BY pid ROWS 2 PRECEDING) FROM processes", "frame", "lag()"),
        ("SELECT process FROM processes GROUP BY ROLLUP (process)", "ROLLUP (process) is", "UNION ALL"),
        ("SELECT reverse(process) FROM processes", "reverse()", "docs/sql.md"),
        ("SELECT CAST(pid AS FLOAT) FROM processes", "FLOAT", "DOUBLE"),
        ("SELECT exit_ns ISNULL FROM processes", "ISNULL", "docs/sql.md"),
        ("SELECT * FROM samples ASOF JOIN threads USING (tid)", "ASOF", "docs/sql.md"),
    ] {
        build().run(&["sql", sql]).failure(1, &[construct, "is not supported", remedy, "trace.duckdb()"]);
    }
}
