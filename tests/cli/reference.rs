//! `docs/reference.md` is what the queries and tables say of themselves, and they say the truth.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use crate::support::{Row, Rows, TraceFile, run, testdata};

const INTRODUCTION: &str = "# Reference: queries and tables

Generated from the queries' headers, `queries/columns.txt` and the tables' own descriptions. After changing one, run
`UPDATE_DOCS=1 cargo test --release --test cli reference`.
";

fn list(what: &str) -> Rows {
    run([what, "--format", "json"]).rows()
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|")
}

/// By `QUERY.COLUMN` from the headers, and by `COLUMN` from the list of shared ones.
fn meanings() -> BTreeMap<String, String> {
    let mut meanings = BTreeMap::new();
    for file in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("queries")).unwrap().map(Result::unwrap) {
        let (name, text) = (file.file_name().into_string().unwrap(), std::fs::read_to_string(file.path()).unwrap());
        let (start, key) = match name.split_once('.').unwrap() {
            (query, ending) if ending.ends_with("sql") => ("-- column ", format!("{query}.")),
            _ => ("", String::new()),
        };
        let entries = text.lines().filter_map(|line| line.strip_prefix(start)?.split_once(": "));
        meanings.extend(entries.map(|(column, meaning)| (format!("{key}{column}"), meaning.to_owned())));
    }
    meanings
}

fn reference() -> Result<String, std::fmt::Error> {
    let glossary = meanings();
    let (mut page, mut used) = (String::from(INTRODUCTION), BTreeSet::new());
    writeln!(page, "\n## Queries\n\nTimes are milliseconds (`_ms`), and shares run from 0 to 100 (`_pct`).")?;
    for groupings in list("queries").chunk_by(|a, b| a.text("query") == b.text("query")) {
        let (first, name) = (&groupings[0], groupings[0].text("query"));
        let argument = first.get("argument").as_str().map(|argument| format!(" {argument}")).unwrap_or_default();
        writeln!(page, "\n### {name}{argument}\n")?;
        if first.get("by").is_null() {
            writeln!(page, "{}.", first.text("description"))?;
        } else {
            writeln!(page, "| `--by` | Answers | Columns |\n|---|---|---|")?;
            for (index, query) in groupings.iter().enumerate() {
                let (by, default) = (query.text("by"), if index == 0 { " (default)" } else { "" });
                writeln!(
                    page,
                    "| `{by}`{default} | {} | `{}` |",
                    cell(query.text("description")),
                    query.text("columns")
                )?;
            }
        }
        writeln!(page, "\n| Column | Meaning |\n|---|---|")?;
        let mut seen = BTreeSet::new();
        let columns = groupings.iter().flat_map(|query| query.text("columns").split(", "));
        for column in columns.filter(|column| seen.insert(*column)) {
            let entry = glossary.get_key_value(format!("{name}.{column}").as_str()).or(glossary.get_key_value(column));
            let Some((key, meaning)) = entry else {
                panic!("the header of {name} lacks `-- column {column}: its meaning`")
            };
            used.insert(key);
            writeln!(page, "| `{column}` | {} |", cell(meaning))?;
        }
    }
    let unused: Vec<_> = glossary.keys().filter(|key| !used.contains(*key)).collect();
    assert!(unused.is_empty(), "no query has these columns: {unused:?}");

    writeln!(
        page,
        "\n## Tables\n\nEach holds only what is in scope. Times are nanoseconds from the trace's start (`_ns`)."
    )?;
    for columns in list("tables").chunk_by(|a, b| a.text("table") == b.text("table")) {
        writeln!(page, "\n### Table {}\n\n{}.\n", columns[0].text("table"), columns[0].text("table_description"))?;
        writeln!(page, "| Column | Type | Meaning |\n|---|---|---|")?;
        for column in columns {
            let meaning = cell(column.text("description"));
            assert!(!meaning.is_empty(), "{column:?}");
            writeln!(page, "| `{}` | {} | {meaning} |", column.text("column"), column.text("type"))?;
        }
    }
    Ok(page)
}

fn assert_is_current(name: &str, page: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == page;
    assert!(is_current, "{name} is out of date: run `UPDATE_DOCS=1 cargo test --release --test cli reference`");
}

#[test]
fn the_reference_is_current() {
    assert_is_current("docs/reference.md", &reference().unwrap());
}

#[test]
fn the_list_of_sql_functions_is_current() {
    const HEADING: &str = "| For | Functions |\n|---|---|\n";
    let (_, table) = include_str!("../../src/query/sql/functions/table.rs").split_once("\nfunctions! {").unwrap();
    let mut rows = String::new();
    for (topic, entries) in table.split("\n    // ").skip(1).map(|part| part.split_once('\n').unwrap()) {
        let signatures =
            entries.lines().filter_map(|line| line.strip_prefix("    \"")?.split_once('"')?.0.split_once('('));
        let listed = signatures.map(|(names, parameters)| format!("`{}({parameters}`", names.replace(' ', "` or `")));
        writeln!(rows, "| {topic} | {} |", Vec::from_iter(listed).join(", ")).unwrap();
    }
    let (before, rest) = include_str!("../../docs/sql.md").split_once(HEADING).unwrap();
    assert_is_current("docs/sql.md", &format!("{before}{HEADING}{rows}\n{}", rest.split_once("\n\n").unwrap().1));
}

#[test]
fn each_query_gives_the_columns_that_its_header_lists() {
    let samples = ["mixed.etl", "build.etl", "request.etl", "cache.etl", "orders.etl"].map(TraceFile::sample);
    let symbols = testdata("programs/mixed");
    let output = |query: &Row| {
        let mut args = vec![query.text("query"), "--format", "csv", "--symbols", symbols.to_str().unwrap()];
        args.extend(query.get("by").as_str().into_iter().flat_map(|by| ["--by", by]));
        args.extend((query.get("argument") == "FUNCTION").then_some("parse_token"));
        let answer = samples.iter().map(|sample| sample.run(&args)).find(|output| output.code == Some(0));
        answer.unwrap_or_else(|| panic!("no sample answers {args:?}")).stdout
    };
    for query in list("queries").iter() {
        assert_eq!(output(query).lines().next().unwrap().replace(',', ", "), query.text("columns"), "{query:?}");
    }
}
