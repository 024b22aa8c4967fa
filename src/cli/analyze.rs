//! `etl-analyze TRACE …`

use std::path::Path;
use std::path::PathBuf;
use std::process::ExitCode;

use super::args::Analyze;
use super::job::Job;
use super::printer::Printer;
use crate::error::{Error, Result};
use crate::model::DefaultScope;
use crate::output::Format;
use crate::query::{COMMANDS, Query, Summary, Trace, built_ins};
use crate::text::quoted;

const MORE_THAN_A_TABLE_SHOWS: usize = 100;

pub fn is_query_name(word: &str) -> bool {
    built_ins().map(|query| query.name).chain(COMMANDS.iter().copied()).any(|name| name.eq_ignore_ascii_case(word))
}

pub fn run(args: Analyze) -> Result<ExitCode> {
    let Analyze { trace, mut query, mut argument, options, mut sources, export, mut output } = args;
    let mut path = trace.unwrap_or_default();
    // The query's name was put first.
    if let Some(name) = path.to_str().filter(|name| is_query_name(name) && !path.is_file()).map(str::to_owned) {
        if argument.as_ref().is_some_and(|last| Path::new(last).exists())
            && query.as_ref().is_some_and(|word| !Path::new(word).exists())
        {
            std::mem::swap(&mut query, &mut argument);
        }
        match query.take_if(|word| !is_query_name(word) || !path.exists()) {
            Some(trace) => (path, query) = (trace.into(), Some(name)),
            None if path.exists() => {}
            None => return Err(Error::usage(format!("name the trace first: etl-analyze TRACE.etl {name}"))),
        }
    }
    (output.keep_private, sources.show_progress) = (options.params.keeps_private, !output.quiet);
    let mut job = Job { path, argument, options, sources, output };
    let name = query.unwrap_or_else(|| "summary".into());
    match name.to_lowercase().as_str() {
        "export" => super::export::run(&job, &export),
        _ if export.dataset.is_some() => Err(Error::usage("--dataset is for export")),
        "bundle" => super::bundle::run(&job),
        "summary" => summary(&job),
        "report" => super::pictures::report(&job),
        "flamegraph" => super::pictures::flamegraph(&job),
        "profile" => super::profile::run(job),
        "timeline" => super::pictures::timeline(&job),
        "sql" => {
            let sql =
                job.argument.take().ok_or_else(|| Error::usage("sql needs a SELECT statement after it, in quotes"))?;
            run_query(&Query::from_sql("sql", &sql)?, &job)
        }
        _ => {
            let query = Query::find(&name, job.options.by.as_deref())?;
            query.give_argument(&mut job.options, job.argument.take());
            if query.is_built_in {
                job.sources.only_events = query.prepare(&job.options).params.only_events();
                job.sources.only_regions =
                    job.options.params.glob.clone().filter(|_| job.options.selection.region.is_none());
            }
            run_query(&query, &job)
        }
    }
}

fn run_query(query: &Query, job: &Job) -> Result<ExitCode> {
    let needs = query.loads(&job.options)?;
    let printer = Printer::new(&job.output, &[job.inputs(), vec![Path::new(&query.title)]].concat())?;
    let trace = job.load(needs)?;
    let mut options = job.options.clone();
    let usual = (printer.format == Format::Table).then_some(MORE_THAN_A_TABLE_SHOWS);
    // A user's own SQL may read any part of a table.
    options.params.most_rows = job.output.top.or(usual).filter(|_| query.is_built_in);
    let report = printer.answer(&trace, &options, query.header.scope, |trace, options| trace.run(query, options));
    trace.close_before_exit();
    printer.print(report?)
}

fn summary(job: &Job) -> Result<ExitCode> {
    Summary::check(job.argument.as_deref(), &job.options)?;
    let printer = Printer::new(&job.output, &job.inputs())?;
    let trace = job.load(Summary::NEEDS)?;
    let summary = printer.answer(&trace, &job.options, DefaultScope::Machine, Trace::summarize)?;
    trace.close_before_exit();
    if printer.format != Format::Table {
        return printer.print(summary.report()?);
    }
    let command = format!("etl-analyze {}", quoted(&job.path.to_string_lossy()));
    printer.print_summary(summary, &command, &options_for_every_query(job))
}

/// Those without which a suggested command could disagree with the summary, each after a space.
fn options_for_every_query(job: &Job) -> String {
    let sources = &job.sources;
    let files = |option, paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|it| (option, it.display().to_string())));
    let texts = |option, texts: &[String]| Vec::from_iter(texts.iter().map(|it| (option, it.clone())));
    let options = [
        texts("--symbols", &sources.symbols),
        files("--manifest", &sources.manifests),
        files("--rules", &sources.rules),
        texts("--mine", &job.options.params.mine),
    ];
    let words: String = options.concat().iter().map(|(option, value)| format!(" {option} {}", quoted(value))).collect();
    words + if sources.no_symbols { " --no-symbols" } else { "" }
}
