//! A report as a table that fits the terminal.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use polars_core::prelude::AnyValue;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::query::{Report, rows};
use crate::text::{duration, grouped, without_templates};

const GAP: usize = 2;
const BAR_WIDTHS: std::ops::RangeInclusive<usize> = 5..=10;
/// This many of the least important columns give way to a bar.
const WORTH_LESS_THAN_A_BAR: usize = 3;
/// Text is cut to this width before any column is left out.
const COMFORTABLE_TEXT: usize = 30;
/// Paths and indented trees get this much more.
const EXTRA_FOR_LONG_KEYS: usize = 12;
/// Text this short never moves below its row.
const SHORT_TEXT: usize = 16;
/// Text is cut this far only when no optional column remains.
const NARROWEST_TEXT: usize = 8;
const WIDEST_PROSE: usize = 120;
const LONGEST_WORD: usize = 110;
const BELOW_INDENT: &str = "    ";
const MOST_LINES_BELOW: usize = 4;
/// A command line is not repeated within this many rows.
const ROWS_IN_SIGHT: usize = 25;
const DEEPEST_INDENT: usize = 24;
const STACKED_MARKS: [char; 6] = ['█', '▓', '▒', '░', '·', '?'];

/// Control characters and those that reorder text would let a name in a trace take over the terminal.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// `text` in at most `width` columns, with `…` after the first `head` of them if it has to be cut.
fn elided(text: &str, head: usize, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let head = head.min(width.saturating_sub(1));
    let tail: Vec<char> = within(width.saturating_sub(head + 1), text.chars().rev()).collect();
    within(head, text.chars()).chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// `text` after `prefix`, in lines that hang below it. A path or URL stays in one piece, so that it can be copied.
pub fn wrapped(prefix: &str, text: &str, width: usize) -> String {
    let indent = " ".repeat(prefix.width());
    let options = textwrap::Options::new(width.min(WIDEST_PROSE)).initial_indent(prefix).subsequent_indent(&indent);
    let text = printable(text);
    let words: Vec<String> = text.split(' ').map(|word| elided(word, LONGEST_WORD / 2, LONGEST_WORD)).collect();
    textwrap::fill(&words.join(" "), options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
}

pub fn cell_text(column: &str, value: AnyValue) -> String {
    let is_name = ["id", "code", "line", "version", "build"].iter().any(|end| column.ends_with(end));
    match value {
        AnyValue::Null => String::new(),
        AnyValue::Boolean(flag) => if flag { "yes" } else { "no" }.into(),
        AnyValue::UInt64(address) if column == "address" || column == "base" => format!("{address:#x}"),
        AnyValue::Int64(code @ 0x1_0000..) if column == "exit_code" => format!("{code:#x}"),
        AnyValue::Int64(count @ -1_000_000_000_000_000..1_000_000_000_000_000) if !is_name => grouped(count as f64, 0),
        AnyValue::Float64(number) if !column.ends_with("_ms") && !column.ends_with("_pct") => grouped(number, 2),
        AnyValue::Float64(ms) if column.ends_with("_ms") && ms != 0.0 && ms.abs() < 0.1 => grouped(ms, 3),
        AnyValue::Float64(number) => grouped(number, 1),
        value => value.str_value().into_owned(),
    }
}

struct Column {
    name: String,
    cells: Vec<String>,
    is_number: bool,
    width: usize,
}

impl Column {
    fn new(name: &str, cells: Vec<String>, is_number: bool) -> Self {
        let name = printable(name);
        Self { width: cells.iter().map(|cell| cell.width()).fold(name.width(), usize::max), name, cells, is_number }
    }

    fn width_within(&self, text_limit: usize) -> usize {
        if self.is_number || self.name.is_empty() {
            self.width
        } else {
            self.width.min(text_limit.max(self.name.width()))
        }
    }

    fn is_constant(&self) -> bool {
        self.cells.iter().all(|cell| Some(cell) == self.cells.first())
    }

    fn says_nothing(&self) -> bool {
        let repeats_tool = self.name == "top_tool" && self.is_constant();
        repeats_tool || self.cells.iter().all(|cell| ["", "0", "0.0", "no", "[no stack]"].contains(&cell.as_str()))
    }

    fn fitted(&self, row: usize, width: usize) -> String {
        let cell = self.cells.get(row).map_or("", String::as_str);
        if cell.width() <= width {
            return cell.into();
        }
        let (cell, head) = match self.name.as_str() {
            "path" | "file" => (cell.into(), 0),
            // A method's name, at the end, tells more than its namespace.
            name if name.ends_with("function") || name == "site" => {
                let short = without_templates(cell);
                let bare = short.rfind('(').filter(|_| short.width() > width).and_then(|open| short.get(..open));
                let indent = cell.len() - cell.trim_start().len();
                let text = bare.filter(|bare| !bare.trim().is_empty()).unwrap_or(&short).to_owned();
                (text, indent + width.saturating_sub(indent) / 3)
            }
            _ => (cell.to_owned(), width),
        };
        elided(&cell, head, width)
    }

    /// A cell that stands below its row. A command line is there only to tell steps apart.
    fn shortened(&self, row: usize, width: usize) -> Option<String> {
        let cell = self.cells.get(row).filter(|cell| !cell.is_empty())?;
        let room = width.min(WIDEST_PROSE).saturating_sub(self.name.width() + BELOW_INDENT.len() + 2);
        match self.name.as_str() {
            "command_line" if self.cells[..row].iter().rev().take(ROWS_IN_SIGHT).any(|above| above == cell) => None,
            "command_line" => Some(elided(cell, room / 2, room)),
            _ if cell.width() <= room => Some(cell.clone()),
            _ => Some(elided(&without_templates(cell), MOST_LINES_BELOW * room / 2, MOST_LINES_BELOW * room)),
        }
    }
}

/// The first characters of `text` that fit in `room` columns.
fn within(mut room: usize, text: impl Iterator<Item = char>) -> impl Iterator<Item = char> {
    text.take_while(move |c| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some())
}

fn total_width(columns: &[Column], text_limit: usize) -> usize {
    columns.iter().map(|column| column.width_within(text_limit) + GAP).sum::<usize>().saturating_sub(GAP)
}

fn columns_of(report: &Report) -> Vec<Column> {
    let (frame, layout) = (&report.frame, &report.layout);
    let shown = frame.columns().iter().filter(|column| layout.indent.is_none() || column.name() != "depth");
    let column = |column: &polars_core::prelude::Column| {
        let name = column.name().as_str();
        let cell = |row: crate::query::Row| {
            let depth = if layout.indent.as_deref() == Some(name) { row.number("depth") as usize } else { 0 };
            let deeper = if depth > DEEPEST_INDENT { format!("{depth}: ") } else { String::new() };
            format!("{}{deeper}{}", " ".repeat(depth.min(DEEPEST_INDENT)), printable(&cell_text(name, row.value(name))))
        };
        Column::new(name, rows(frame).map(cell).collect(), column.dtype().is_primitive_numeric())
    };
    shown.map(column).filter(|column| !(layout.optional.contains(&column.name) && column.says_nothing())).collect()
}

/// One column is drawn against its largest value; several are stacked to fill the bar.
fn bars(report: &Report, width: usize) -> Column {
    let parts = &report.layout.bar;
    let sum = |row: crate::query::Row| parts.iter().map(|part| row.number(part).abs()).sum::<f64>();
    let largest = rows(&report.frame).map(sum).fold(0.0, f64::max);
    let bar = |row: crate::query::Row| {
        let (mut bar, mut so_far) = (Vec::new(), 0.0);
        for (part, mark) in parts.iter().zip(STACKED_MARKS) {
            so_far += row.number(part).abs() / if parts.len() == 1 { largest } else { sum(row) };
            bar.resize(((so_far * width as f64).round() as usize).min(width), mark);
        }
        bar.into_iter().collect()
    };
    Column::new("", rows(&report.frame).map(bar).collect(), false)
}

fn take(columns: &mut Vec<Column>, name: &str) -> Option<Column> {
    columns.iter().position(|column| column.name == name).map(|index| columns.remove(index))
}

pub fn write(report: &Report, width: usize, out: &mut dyn Write) -> io::Result<()> {
    for line in std::iter::once(&report.title).chain(&report.lead).filter(|line| !line.is_empty()) {
        writeln!(out, "{}", wrapped("", line, width))?;
    }
    let (layout, mut columns) = (&report.layout, columns_of(report));
    let mut below = Vec::new();
    for name in &layout.below {
        let is_long = columns.iter().any(|column| column.name == *name && column.width > SHORT_TEXT);
        if is_long && total_width(&columns, usize::MAX) > width {
            below.extend(take(&mut columns, name));
        }
    }
    let has_long_keys = layout.indent.is_some() || columns.first().is_some_and(|column| column.name == "path");
    let comfortable = COMFORTABLE_TEXT + if has_long_keys { EXTRA_FOR_LONG_KEYS } else { 0 };

    let is_constant = |name: &String| columns.iter().any(|column| column.name == *name && column.is_constant());
    let (constant, varied): (Vec<_>, Vec<_>) = layout
        .optional
        .iter()
        .partition(|name| report.frame.height() > 1 && is_constant(name) && !name.ends_with("_ms"));
    let spare = constant.len() + WORTH_LESS_THAN_A_BAR;
    for (place, name) in constant.into_iter().chain(varied).enumerate() {
        let bar = if layout.bar.is_empty() || place >= spare { 0 } else { GAP + BAR_WIDTHS.start() };
        if total_width(&columns, comfortable) + bar > width {
            take(&mut columns, name);
        }
    }
    let mut notes = Vec::new();
    let bar_width = width.saturating_sub(total_width(&columns, comfortable) + GAP).min(*BAR_WIDTHS.end());
    if !layout.bar.is_empty() && BAR_WIDTHS.contains(&bar_width) {
        columns.push(bars(report, bar_width));
        let legend =
            layout.bar.iter().zip(STACKED_MARKS).map(|(part, mark)| format!("{mark} {}", part.trim_end_matches("_ms")));
        notes.extend((layout.bar.len() > 1).then(|| legend.collect::<Vec<_>>().join("  ")));
    }
    let wanted = columns.len();
    while total_width(&columns, NARROWEST_TEXT) > width && columns.len() > 1 {
        columns.pop();
    }
    let text_limit = (NARROWEST_TEXT..=width)
        .take_while(|&limit| total_width(&columns, limit) <= width)
        .last()
        .unwrap_or(NARROWEST_TEXT);
    match report.frame.height() {
        0 if report.omitted_rows == 0 => {
            writeln!(out, "\n{}", report.layout.if_empty.as_deref().unwrap_or("Nothing in this scope."))?
        }
        height => write_rows(&columns, &below, height, text_limit, width, out)?,
    }
    notes.extend(report.notes.iter().cloned());
    notes.extend(last_line(report, wanted - columns.len()));
    for (index, note) in notes.iter().enumerate() {
        writeln!(out, "{}{}", if index == 0 { "\n" } else { "" }, wrapped("", note, width))?;
    }
    Ok(())
}

/// What was left out, and the next step.
fn last_line(report: &Report, hidden_columns: usize) -> Option<String> {
    let mut parts = Vec::new();
    if report.omitted_rows > 0 {
        let time = (report.omitted_ms > 0.0).then(|| format!(", of {} in all", duration(report.omitted_ms)));
        parts.push(format!("{} more{} (--top N).", grouped(report.omitted_rows as f64, 0), time.unwrap_or_default()));
    }
    if hidden_columns > 0 {
        parts.push("More columns: --format csv.".to_owned());
    }
    parts.extend(report.layout.hint.clone().filter(|_| report.frame.height() > 0));
    (!parts.is_empty()).then(|| parts.join(" "))
}

fn write_rows(
    columns: &[Column],
    below: &[Column],
    height: usize,
    text_limit: usize,
    width: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_row(columns.iter().map(|column| &column.name));
    table.add_rows(
        (0..height).map(|row| columns.iter().map(move |column| column.fitted(row, column.width_within(text_limit)))),
    );
    for (drawn, column) in table.column_iter_mut().zip(columns) {
        drawn.set_padding((0, GAP as u16));
        drawn.set_cell_alignment(if column.is_number { CellAlignment::Right } else { CellAlignment::Left });
    }
    writeln!(out)?;
    for (index, line) in table.lines().enumerate() {
        writeln!(out, "{}", line.trim_end())?;
        for column in below {
            if let Some(text) = index.checked_sub(1).and_then(|row| column.shortened(row, width)) {
                writeln!(out, "{}", wrapped(&format!("{BELOW_INDENT}{}: ", column.name), &text, width))?;
            }
        }
    }
    Ok(())
}
