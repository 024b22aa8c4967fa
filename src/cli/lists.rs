//! `etl-analyze queries` and `etl-analyze tables`.

use std::process::ExitCode;

use super::args::OutputArgs;
use super::printer::Printer;
use crate::error::Result;
use crate::output::Format;
use crate::query::{Layout, Query, Report, built_ins};
use crate::tables::{Columns, Described, TABLES, Table};

fn print(printer: &Printer, list: Described, hint: &str) -> Result<ExitCode> {
    let layout = Layout { shows_all_rows: true, below: vec!["description".into()], ..Layout::default() };
    let notes = if printer.format == Format::Table && !hint.is_empty() { vec![hint.to_owned()] } else { Vec::new() };
    printer.print(Report { frame: list.frame, layout, notes, ..Report::default() })
}

pub fn queries(name: Option<&str>, by: Option<&str>, output: &OutputArgs) -> Result<ExitCode> {
    if let Some(name) = name {
        let query = Query::find(name, by)?;
        Printer::for_any_file(output, &[name.as_ref()])?
            .destination
            .write(|out| out.write_all(query.sql.as_bytes()))?;
        return Ok(ExitCode::SUCCESS);
    }
    let printer = Printer::new(output, &[])?;
    let rows = Vec::from_iter(built_ins().map(|query| (query, &query.header)));
    let mut list = Columns::of(&rows)
        .text("query", "", |(query, _)| query.name)
        .maybe_text("by", "", |(query, _)| query.by)
        .text("description", "", |(_, header)| &header.description);
    if printer.format != Format::Table {
        list = list.maybe_text("argument", "", |(_, header)| header.argument.as_ref()).text(
            "columns",
            "",
            |(_, header)| header.columns.join(", "),
        );
    }
    print(
        &printer,
        list.finish()?,
        "The first grouping is the default; choose another with --by. `etl-analyze queries NAME` prints the SQL.",
    )
}

fn holds(table: &Table) -> &'static str {
    if table.holds_facts() { "facts" } else { "sums" }
}

/// `name` is a table's, or `sums` or `facts` for a list of those.
pub fn tables(name: Option<&str>, output: &OutputArgs) -> Result<ExitCode> {
    let printer = Printer::new(output, &[])?;
    let holding = |what: &str| Vec::from_iter(TABLES.iter().filter(|table| holds(table).eq_ignore_ascii_case(what)));
    let listed = holding(name.unwrap_or("facts"));
    if !listed.is_empty() && printer.format == Format::Table {
        let list = Columns::of(&listed).text("table", "", |it| it.name).text("description", "", |it| it.description);
        let hint = match listed.iter().all(|table| table.holds_facts()) {
            true => {
                "These hold what happened. `etl-analyze tables sums` lists those that are worked out for one report."
            }
            false => "Each of these serves one report, and follows its options.",
        };
        return print(&printer, list.finish()?, &format!("{hint} `etl-analyze tables NAME` lists a table's columns."));
    }
    let tables = match name {
        // A program gets the whole schema, with what each table holds.
        None => TABLES.iter().collect(),
        Some(name) if listed.is_empty() => vec![Table::named(name)?],
        Some(_) => listed,
    };
    let mut rows = Vec::new();
    for table in tables {
        let Described { frame, descriptions } = table.schema()?;
        let columns = frame.columns().iter().zip(descriptions);
        rows.extend(
            columns.map(|(column, description)| {
                (table, column.name().to_string(), column.dtype().to_string(), description)
            }),
        );
    }
    let mut list = Columns::of(&rows);
    if printer.format != Format::Table {
        list = list
            .text("table", "", |(table, ..)| table.name)
            .text("table_description", "", |(table, ..)| table.description);
    }
    list = list.text("column", "", |(_, name, ..)| name).text("type", "", |(.., kind, _)| kind).text(
        "description",
        "",
        |(.., description)| *description,
    );
    if printer.format != Format::Table {
        list = list.text("table_holds", "", |(table, ..)| holds(table));
    }
    print(&printer, list.finish()?, "")
}
