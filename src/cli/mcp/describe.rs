//! The tool `describe`: what there is to ask, and to ask about.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::folders::Folders;
use super::shelf::Shelf;
use crate::error::{Error, Result};
use crate::query::{Layout, Options, Query, Report, Trace, built_ins, column_meaning};
use crate::tables::load::is_export;
use crate::tables::{Columns, Described, TABLES, Table};
use crate::text::suggestion;

/// The search for traces is a convenience, and must be quick in a large project.
const DEEPEST: usize = 4;
const MOST_FILES_SEEN: usize = 50_000;
const TRACE_ENDINGS: [&str; 5] = [".etl", ".etl.zip", ".etl.gz", ".etl.7z", ".diagsession"];

/// Each row is a kind of thing, its name and its description.
fn listing(title: &str, rows: &[[String; 3]], notes: Vec<String>) -> Result<Report> {
    let columns = Columns::of(rows).text("kind", "", |[kind, ..]| kind).text("name", "", |[_, name, _]| name);
    let frame = columns.text("description", "", |[.., description]| description).finish()?.frame;
    let layout = Layout { shows_all_rows: true, ..Layout::default() };
    Ok(Report { frame, title: title.into(), layout, notes, ..Report::default() })
}

fn tables(hold_facts: bool) -> impl Iterator<Item = [String; 3]> {
    let tables = TABLES.iter().filter(move |table| table.holds_facts() == hold_facts);
    tables.map(|table| ["table", table.name, table.description].map(String::from))
}

pub fn everything(folders: &Folders, shelf: &Shelf) -> Result<Report> {
    let mut rows = Vec::new();
    for groupings in Vec::from_iter(built_ins()).chunk_by(|a, b| a.name == b.name) {
        let Some(first) = groupings.first() else { continue };
        let keys = Vec::from_iter(groupings.iter().filter_map(|query| query.by)).join(", ");
        let by = if keys.is_empty() { keys } else { format!(". `by`: {keys}") };
        rows.push(["query".into(), first.name.into(), first.header.description.clone() + &by]);
    }
    rows.extend(tables(true));
    for (place, folder) in folders.list.iter().enumerate() {
        for entry in traces_in(folder) {
            let is_loaded = entry.path().canonicalize().is_ok_and(|path| shelf.paths().any(|loaded| loaded == path));
            let name = entry.path().strip_prefix(folder).ok().filter(|_| place == 0).unwrap_or(entry.path());
            let size = entry.metadata().ok().filter(|it| it.is_file()).map(|it| it.len() as f64 / 1e6);
            let what = size.map_or("an export".into(), |megabytes| format!("{megabytes:.1} MB"));
            rows.push(["trace".into(), name.display().to_string(), what + if is_loaded { ", loaded" } else { "" }]);
        }
    }
    let folders = folders.list.iter().map(|folder| format!("It reads below {}", folder.display()));
    let limit = format!("Traces are listed by their endings, to {DEEPEST} folders deep. Others can be named too.");
    listing("queries, tables and traces", &rows, folders.chain([limit]).collect())
}

fn traces_in(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let name = |entry: &DirEntry| entry.file_name().to_string_lossy().to_lowercase();
    let is_trace = move |entry: &DirEntry| match entry.file_type() {
        kind if kind.is_dir() => is_export(entry.path()),
        kind => kind.is_file() && TRACE_ENDINGS.iter().any(|ending| name(entry).ends_with(ending)),
    };
    let entries = WalkDir::new(folder).min_depth(1).max_depth(DEEPEST).sort_by_file_name().into_iter();
    entries.filter_entry(move |entry| !name(entry).starts_with('.')).flatten().take(MOST_FILES_SEEN).filter(is_trace)
}

/// A query and a table may share a name, and then both are described.
pub fn columns(name: &str) -> Result<Report> {
    let mut rows = Vec::from_iter(tables(false).filter(|_| name.eq_ignore_ascii_case("sums")));
    for grouping in built_ins().filter(|query| query.name.eq_ignore_ascii_case(name)) {
        let Query { title, header, .. } = Query::find(grouping.name, grouping.by)?;
        let argument = header.argument.map(|argument| format!(". `argument`: {argument}")).unwrap_or_default();
        rows.push(["query".into(), title, header.description + &argument]);
        for column in &header.columns {
            let row = ["query column", column, column_meaning(grouping.name, column).unwrap_or_default()];
            let row = row.map(String::from);
            if !rows.contains(&row) {
                rows.push(row);
            }
        }
    }
    if let Ok(table) = Table::named(name) {
        rows.push(["table", table.name, table.description].map(String::from));
        let Described { frame, descriptions } = table.schema()?;
        for (column, description) in frame.columns().iter().zip(descriptions) {
            rows.push(["table column".into(), column.name().to_string(), format!("{}: {description}", column.dtype())]);
        }
    }
    if rows.is_empty() {
        let meant = suggestion(name, built_ins().map(|query| query.name).chain(TABLES.iter().map(|table| table.name)));
        return Err(Error::usage(format!("there is no query or table \"{name}\"{meant}")));
    }
    listing(name, &rows, Vec::new())
}

/// The machine and the recording in sentences, and its events as rows.
pub fn trace(trace: &Trace, options: &Options) -> Result<Report> {
    let (events, summary) = (trace.named_report("events", None, options)?, trace.summarize(options)?);
    let notes = summary.about.iter().map(|(label, line)| format!("{label}: {line}")).collect();
    Ok(Report { notes, warnings: summary.warnings, ..events })
}
