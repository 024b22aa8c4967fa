//! `etl-analyze TRACE report|flamegraph|timeline -o FILE`

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use super::args::OutputArgs;
use super::diff_job::DiffJob;
use super::job::Job;
use super::printer::Printer;
use crate::error::{Error, Result};
use crate::output::flamegraph::{self, FlameTree, Unit};
use crate::output::html::Page;
use crate::output::pictures::{self, Remarks, check_not_empty, flame_query};
use crate::output::timeline::Timeline;
use crate::output::{Destination, Mask, check_drawable};
use crate::query::Options;
use crate::query::diff::{Pair, on_both};

fn extension(output: &OutputArgs) -> Option<String> {
    Some(output.output.as_ref()?.extension()?.to_string_lossy().to_lowercase())
}

pub fn check_no_argument(job: &Job, name: &str) -> Result<()> {
    match job.argument {
        Some(_) => Err(Error::usage(format!("{name} takes no argument; name its file with -o"))),
        None => Ok(()),
    }
}

/// Refuses the options that a picture would ignore.
pub fn check_options(options: &Options, output: &OutputArgs, name: &str) -> Result<()> {
    check_drawable(name, options)?;
    let unwanted = [(output.format.is_some(), "--format"), (output.top.is_some() && name != "report", "--top")];
    let given = unwanted.into_iter().find(|(is_given, _)| *is_given);
    given.map_or(Ok(()), |(_, option)| Err(Error::usage(format!("{name} takes no {option}"))))
}

fn printer(job: &Job, name: &str, extensions: &[&str]) -> Result<Printer> {
    check_no_argument(job, name)?;
    checked_printer(&job.options, &job.output, &job.inputs(), name, extensions)
}

/// Also refuses a file name that promises another format.
fn checked_printer(
    options: &Options,
    output: &OutputArgs,
    inputs: &[&Path],
    name: &str,
    extensions: &[&str],
) -> Result<Printer> {
    check_options(options, output, name)?;
    let printer = Printer::for_any_file(output, inputs)?;
    let is_terminal = matches!(printer.destination, Destination::Stdout) && std::io::stdout().is_terminal();
    if is_terminal || extension(output).is_some_and(|extension| !extensions.contains(&extension.as_str())) {
        return Err(Error::usage(format!("{name} needs -o FILE.{}", extensions.join(" or -o FILE."))));
    }
    Ok(printer)
}

pub fn report(job: &Job) -> Result<ExitCode> {
    let printer = printer(job, "report", &["html", "htm"])?;
    let trace = job.load(Page::needs(&job.options))?;
    let Remarks { notes, warnings } = pictures::report(&trace, &job.options, job.output.top, &printer.destination)?;
    Ok(printer.finish_with(&notes, &warnings))
}

pub fn flamegraph(job: &Job) -> Result<ExitCode> {
    let printer = printer(job, "flamegraph", &["svg", "folded"])?;
    let trace = job.load(flame_query()?.loads(&job.options)?)?;
    let is_folded = extension(&job.output).is_some_and(|extension| extension == "folded");
    let Remarks { notes, warnings } = pictures::flamegraph(&trace, &job.options, is_folded, &printer.destination)?;
    Ok(printer.finish_with(&notes, &warnings))
}

/// `etl-analyze diff BEFORE AFTER -o FILE.svg`
pub fn change(job: &DiffJob) -> Result<ExitCode> {
    let ([options, _], query) = (&job.options, flame_query()?);
    let printer = checked_printer(options, &job.output, &job.inputs(), "flamegraph", &["svg"])?;
    let needs = query.needs(options)? | Pair::NEEDS;
    let traces = job.load(needs | Pair::LOADS)?;
    let sides = traces.sides(&job.options);
    on_both(|side| query.check_answerable(sides[side].trace.model(), &options.params))?;
    let pair = Pair::new(sides, needs)?;
    let (tree, [before, after]) = (FlameTree::of_change(&pair.questions)?, &pair.questions);
    let unit = Unit::of(after)?;
    check_not_empty(&tree, unit, after).map_err(|error| Error::no_match(format_args!("after: {error}")))?;
    let mut caveats = vec![before.diagnostics()?.caveat(), after.diagnostics()?.caveat()];
    caveats.dedup();
    let each = if before.scope.has_gaps() || after.scope.has_gaps() { ", per region" } else { "" };
    let mask = Mask::new(job.output.keep_private);
    let scope = format!("{}{each}{}", mask.text(&after.scope.description), caveats.concat());
    printer.destination.write(|out| flamegraph::write_change_svg(&tree, unit, &scope, out))?;
    let notes = pair.sentences(|question| query.picture_notes(question, needs))?;
    let notes = [pair.describe_scopes().into(), pair.notes(), notes, Vec::from_iter(mask.note())].concat();
    let warnings = pair.sentences(|question| query.warnings(question, needs))?;
    Ok(printer.finish_with(&notes, &[pair.warnings(), warnings].concat()))
}

pub fn timeline(job: &Job) -> Result<ExitCode> {
    let printer = printer(job, "timeline", &["json"])?;
    let Remarks { notes, warnings } =
        pictures::timeline(&job.load(Timeline::NEEDS)?, &job.options, &printer.destination)?;
    Ok(printer.finish_with(&notes, &warnings))
}
