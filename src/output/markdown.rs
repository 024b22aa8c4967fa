//! A report as Markdown, such as for a pull request.

use std::io::{self, Write};

use super::terminal::{cell_text, printable};
use crate::query::{Report, rows};

/// Names are other people's text, so nothing in them may become markup.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '@' | '#' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for line in &report.lead {
        writeln!(out, "{}\n", escaped(line))?;
    }
    let columns = report.frame.columns();
    let mut write_row = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
    // An underscore within a word is no markup.
    write_row(columns.iter().map(|column| escaped(column.name()).replace("\\_", "_")).collect())?;
    write_row(
        columns
            .iter()
            .map(|column| if column.dtype().is_primitive_numeric() { "---:" } else { "---" }.into())
            .collect(),
    )?;
    for row in rows(&report.frame) {
        write_row(columns.iter().map(|column| escaped(&cell_text(column.name(), row.value(column.name())))).collect())?;
    }
    report.notes.iter().try_for_each(|note| writeln!(out, "\n{}", escaped(note)))?;
    report.warnings.iter().try_for_each(|warning| writeln!(out, "\n**Warning:** {}", escaped(warning)))
}
