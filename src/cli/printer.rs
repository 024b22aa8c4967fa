//! Sends results to their destination and warnings to stderr, and decides the exit status.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use super::args::OutputArgs;
use crate::error::{Error, Result};
use crate::model::DefaultScope;
use crate::output::{self, Destination, Format, Mask, wrapped};
use crate::query::{Options, Report, Summary, Trace, rows};

const TERMINAL_ROWS: usize = 25;
const FEWEST_ROWS: usize = 5;
const NARROWEST_WIDTH: usize = 40;
const LEAST_SHARE_SHOWN: f64 = 0.005;
/// Where there is no terminal to ask.
const FILE_WIDTH: usize = 160;
pub const GATE_TRIPPED: u8 = 3;

pub struct Printer {
    pub destination: Destination,
    pub format: Format,
    pub width: usize,
    args: OutputArgs,
}

/// A closed stderr is no reason to fail.
pub fn tell(prefix: &str, text: &str) {
    let width = terminal_size::terminal_size_of(std::io::stderr()).map(|(width, _)| usize::from(width.0));
    for (index, line) in text.lines().enumerate() {
        let prefix = if index == 0 { prefix } else { "  " };
        let line =
            width.map_or_else(|| format!("{prefix}{}", output::printable(line)), |width| wrapped(prefix, line, width));
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}

/// Of steps in time order, those too brief to matter would only hide the others.
fn rows_worth_showing(report: &Report) -> usize {
    let Some(rank) = report.layout.rank.as_ref().filter(|_| report.layout.indent.is_none()) else {
        return TERMINAL_ROWS;
    };
    let all: f64 = rows(&report.frame).map(|row| row.number(rank)).sum();
    rows(&report.frame)
        .filter(|row| row.number(rank) >= LEAST_SHARE_SHOWN * all)
        .count()
        .clamp(FEWEST_ROWS, TERMINAL_ROWS)
}

impl Printer {
    /// For output in a format of its own, whatever `--format` and the extension say.
    pub fn for_any_file(args: &OutputArgs, inputs: &[&Path]) -> Result<Self> {
        let destination = Destination::new(args.output.as_deref(), inputs)?;
        let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let terminal =
            terminal_size::terminal_size_of(std::io::stdout()).filter(|_| matches!(destination, Destination::Stdout));
        let width = asked.or(terminal.map(|(width, _)| width.0)).map_or(FILE_WIDTH, usize::from).max(NARROWEST_WIDTH);
        Ok(Self { destination, format: args.format.unwrap_or(Format::Table), width, args: args.clone() })
    }

    pub fn new(args: &OutputArgs, inputs: &[&Path]) -> Result<Self> {
        let mut printer = Self::for_any_file(args, inputs)?;
        match (&printer.destination, args.format) {
            (Destination::File(path), None) if path.extension().is_some() => {
                printer.format = Format::of_file(path).ok_or_else(|| {
                    let known = "use .txt, .md, .csv, .json, .parquet or .arrow, or give --format";
                    Error::usage(format!("the extension of {} names no format for this; {known}", path.display()))
                })?;
            }
            (Destination::Stdout, Some(format)) if format.is_binary() && std::io::stdout().is_terminal() => {
                return Err(Error::usage("that format is not text; give -o FILE"));
            }
            _ => {}
        }
        Ok(printer)
    }

    /// Whether the result is a file, or Markdown, which is made to be pasted.
    pub fn is_passed_on(&self) -> bool {
        matches!(self.destination, Destination::File(_)) || self.format == Format::Markdown
    }

    /// What programs read is exact.
    fn is_masked(&self) -> bool {
        self.is_passed_on() && self.format.is_prose() && !self.args.keep_private
    }

    /// Those with which to work out what is printed.
    pub fn options(&self, options: &Options) -> Options {
        if self.is_masked() { options.clone().passed_on() } else { options.clone() }
    }

    /// Does the work, for what is passed on without the processes outside the scope.
    pub fn answer<T>(
        &self,
        trace: &Trace,
        options: &Options,
        default: DefaultScope,
        work: impl FnOnce(&Trace, &Options) -> Result<T>,
    ) -> Result<T> {
        let options = &self.options(options);
        match self.is_passed_on() {
            true => trace.without_outsiders(options, default, |trace| work(trace, options)),
            false => work(trace, options),
        }
    }

    /// `command` is how a suggested command line begins and `options` how it ends.
    pub fn print_summary(&self, mut summary: Summary, command: &str, options: &str) -> Result<ExitCode> {
        let mask = Mask::new(!self.is_masked());
        mask.summary(&mut summary)?;
        let [command, options] = [command, options].map(|words| mask.text(words));
        self.destination.write(|out| output::write_summary(&summary, &command, &options, self.width, out))?;
        Ok(self.finish_with(mask.note().as_slice(), &summary.warnings))
    }

    pub fn print(&self, mut report: Report) -> Result<ExitCode> {
        let usual =
            (self.format == Format::Table && !report.layout.shows_all_rows).then(|| rows_worth_showing(&report));
        if let Some(top) = self.args.top.or(usual) {
            report.keep_top(top)?;
        }
        if self.format == Format::Table && !report.layout.shown.is_empty() {
            report.frame = report.frame.select(&report.layout.shown).map_err(Error::query)?;
        }
        let mask = Mask::new(!self.is_masked());
        mask.report(&mut report)?;
        self.destination.write(|out| output::write_report(&report, self.format, self.width, out))?;
        let notes = if self.format.is_prose() { Vec::from_iter(mask.note()) } else { report.notes };
        Ok(self.finish_with(&notes, &report.warnings))
    }

    pub fn finish_with(&self, notes: &[String], warnings: &[String]) -> ExitCode {
        for note in notes.iter().filter(|_| !self.args.quiet) {
            tell("note: ", note);
        }
        self.finish(warnings)
    }

    /// Warnings come last, where they are seen.
    pub fn finish(&self, warnings: &[String]) -> ExitCode {
        if !self.args.quiet || self.args.strict {
            for warning in warnings {
                tell("warning: ", warning);
            }
        }
        if self.args.strict && !warnings.is_empty() { ExitCode::from(GATE_TRIPPED) } else { ExitCode::SUCCESS }
    }
}
