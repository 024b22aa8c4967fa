//! `etl-analyze diff BEFORE AFTER …`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::args::OutputArgs;
use super::diff_job::DiffJob;
use super::printer::{GATE_TRIPPED, Printer, tell};
use crate::error::{Error, Result};
use crate::output::has_extension;
use crate::query::diff::{self, Gated, Limit, Reader};
use crate::query::{Options, Query, Sources};
use crate::text::quoted;

#[derive(Args)]
pub struct DiffArgs {
    /// The trace to compare with
    before: PathBuf,
    /// The later or slower one; the same file again to compare two parts of it
    after: PathBuf,
    /// hotspots (the default), findings, breakdown, waits, regions, counters, disk and more, or a .sql file with keys and a measure
    query: Option<String>,
    /// The function for callers and callees; a glob for regions
    #[arg(value_name = "ARG")]
    argument: Option<String>,
    /// Exit with 3 if the elapsed time, or a named query's total, rises by this much (10% or 200ms)
    #[arg(long, value_name = "LIMIT")]
    fail_above: Option<Limit>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    sides: SideArgs,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Scope of one side")]
pub struct SideArgs {
    /// In place of --process, for BEFORE
    #[arg(long, value_name = "NAME|PID")]
    before_process: Vec<String>,
    /// In place of --thread, for BEFORE
    #[arg(long, value_name = "NAME|TID")]
    before_thread: Vec<String>,
    /// In place of --from, for BEFORE
    #[arg(long, value_name = "T")]
    before_from: Option<String>,
    /// In place of --to, for BEFORE
    #[arg(long, value_name = "T")]
    before_to: Option<String>,
    /// In place of --region, for BEFORE
    #[arg(long, value_name = "GLOB[#N]")]
    before_region: Option<String>,
    /// In place of --process, for AFTER
    #[arg(long, value_name = "NAME|PID")]
    after_process: Vec<String>,
    /// In place of --thread, for AFTER
    #[arg(long, value_name = "NAME|TID")]
    after_thread: Vec<String>,
    /// In place of --from, for AFTER
    #[arg(long, value_name = "T")]
    after_from: Option<String>,
    /// In place of --to, for AFTER
    #[arg(long, value_name = "T")]
    after_to: Option<String>,
    /// In place of --region, for AFTER
    #[arg(long, value_name = "GLOB[#N]")]
    after_region: Option<String>,
}

impl SideArgs {
    pub fn options(self, both: &Options) -> [Options; 2] {
        let before = (self.before_process, self.before_thread, self.before_from, self.before_to, self.before_region);
        let after = (self.after_process, self.after_thread, self.after_from, self.after_to, self.after_region);
        [before, after].map(|(processes, threads, from, to, region)| {
            let mut options = both.clone();
            let selection = &mut options.selection;
            if !processes.is_empty() {
                selection.processes = processes;
            }
            if !threads.is_empty() {
                selection.threads = threads;
            }
            selection.from = from.or(selection.from.take());
            selection.to = to.or(selection.to.take());
            selection.region = region.or(selection.region.take());
            options
        })
    }
}

/// Fails for `diff QUERY BEFORE AFTER`, with the command that was meant.
fn check_order(args: &DiffArgs) -> Result<()> {
    let Some(first) = args.before.to_str() else { return Ok(()) };
    let is_query = super::analyze::is_query_name(first) && !args.before.exists() || has_extension(&args.before, "sql");
    if !is_query {
        return Ok(());
    }
    let second = args.after.to_string_lossy();
    let words = match (args.query.as_deref(), args.argument.as_deref()) {
        (Some(before), Some(after)) if !args.after.exists() => vec![before, after, first, &second],
        (Some(after), argument) => [&second, after, first].into_iter().chain(argument).collect(),
        (None, _) => vec!["BEFORE", "AFTER", first],
    };
    let words: Vec<String> = words.into_iter().map(quoted).collect();
    Err(Error::usage(format!("name the two traces first: etl-analyze diff {}", words.join(" "))))
}

pub fn run(args: DiffArgs) -> Result<ExitCode> {
    check_order(&args)?;
    let DiffArgs { before, after, query, argument, fail_above, options, sides, mut sources, mut output } = args;
    (output.keep_private, sources.show_progress) = (options.params.keeps_private, !output.quiet);
    let mut job = DiffJob { paths: [before, after], options: sides.options(&options), sources, output };
    let is_svg =
        job.output.format.is_none() && job.output.output.as_deref().is_some_and(|path| has_extension(path, "svg"));
    let gate = fail_above.map(|limit| (limit, Gated::of(query.as_deref(), &job.options[0].params)));
    let name = query.unwrap_or_else(|| if is_svg { "flamegraph" } else { "hotspots" }.into());
    if name.eq_ignore_ascii_case("flamegraph") || is_svg && name.eq_ignore_ascii_case("hotspots") {
        return match fail_above {
            None if argument.is_some() => Err(Error::usage("a flame graph takes no argument; name its file with -o")),
            Some(_) => Err(Error::usage("--fail-above is for tables, not for a flame graph")),
            None => super::pictures::change(&job),
        };
    }
    let query = Query::find(&name, job.options[0].by.as_deref())?;
    job.options.iter_mut().for_each(|options| query.give_argument(options, argument.clone()));
    table(&query, &job, gate)
}

fn table(query: &Query, job: &DiffJob, gate: Option<(Limit, Gated)>) -> Result<ExitCode> {
    let printer = Printer::new(&job.output, &[job.inputs(), vec![Path::new(&query.title)]].concat())?;
    let reader = if printer.format.is_prose() { Reader::Person } else { Reader::Program };
    let traces = job.load(diff::loads(query, &job.options[0], reader)?)?;
    let mut diff = job.compare(&traces, query, reader, &printer)?;
    let excess = gate.map(|(limit, gated)| diff.excess(limit, gated)).transpose()?.flatten();
    let status = printer.print(diff.report)?;
    Ok(excess.map_or(status, |excess| {
        tell("failed: ", &excess);
        ExitCode::from(GATE_TRIPPED)
    }))
}
