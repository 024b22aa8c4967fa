//! Which column a name means, and what the columns of an answer are called.

use super::build;

fn header(sql: &str) -> String {
    build().run(&["sql", sql, "--format", "csv"]).success().stdout.lines().next().unwrap().to_owned()
}

#[test]
fn a_name_with_two_meanings_is_an_error_that_says_what_to_write() {
    for (sql, remedy) in [
        ("SELECT process FROM samples JOIN threads USING (thread_id)", "samples.process or threads.process"),
        ("SELECT max(duration_ns) FROM (SELECT *, 7 AS duration_ns FROM thread_states)", "two columns"),
        ("SELECT cpu AS pid, count(*) FROM samples GROUP BY pid", "a column goes before an alias"),
    ] {
        build().run(&["sql", sql]).failure(1, &[remedy]);
    }
}

#[test]
fn a_star_gives_the_key_of_using_once() {
    let sides = "(SELECT 1 AS a, 2 AS k) l FULL JOIN (SELECT 3 AS k, 4 AS b) r USING (k)";
    assert_eq!(header(&format!("SELECT * FROM {sides}")), "a,k,b");
    assert_eq!(build().sql(&format!("SELECT * FROM {sides}")).sum("k"), 5.0);
    assert_eq!(header(&format!("SELECT r.* FROM {sides}")), "k,b");
}

#[test]
fn unnamed_and_repeated_columns_are_called_as_they_were_written() {
    assert_eq!(
        header("SELECT pid + 1, rank() OVER w FROM processes WINDOW w AS (ORDER BY pid)"),
        "pid + 1,rank() OVER w"
    );
    assert_eq!(header("SELECT c.pid, p.pid FROM processes c JOIN processes p ON c.parent_pid = p.pid"), "pid,pid:p");
}

#[test]
fn a_column_called_value_can_stand_anywhere() {
    let rows = build().sql("SELECT sum(CASE value WHEN 'a' THEN 1 END) AS n FROM (VALUES ('a'), ('b')) AS v (value)");
    assert_eq!(rows[0].integer("n"), 1);
}
