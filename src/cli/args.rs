//! The arguments as typed.

use std::path::PathBuf;

use clap::Args;

use crate::analysis::{Params, Reshaping, TimeKind};
use crate::model::{Selection, parse_duration};
use crate::output::Format;
use crate::query::{Options, Sources};

#[derive(Args)]
pub struct Analyze {
    /// An .etl file, an archive or folder that holds one, or an export
    #[arg(required = true)]
    pub trace: Option<PathBuf>,
    /// hotspots, callers, callees, calltree, annotate, breakdown, parallelism, critical-path, waits, stalls, disk,
    /// files, regions, log, gc, counters, memory, processes, threads and more: see `etl-analyze queries`
    pub query: Option<String>,
    /// The function for callers, callees and annotate; a glob for log and regions; the SQL for sql; the folder for export
    #[arg(value_name = "ARG")]
    pub argument: Option<String>,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub sources: SourceArgs,
    #[command(flatten)]
    pub export: ExportArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Scope")]
pub struct ScopeArgs {
    /// Only these processes and their descendants; a glob, and repeatable
    #[arg(long, value_name = "NAME|PID")]
    pub process: Vec<String>,
    /// Leave out these processes, but not their descendants; a glob, and repeatable
    #[arg(long, value_name = "NAME|PID")]
    pub not_process: Vec<String>,
    /// Leave the descendants out
    #[arg(long)]
    pub no_children: bool,
    /// Only these threads
    #[arg(long, value_name = "NAME|TID")]
    pub thread: Vec<String>,
    /// Only stacks that pass through these modules
    #[arg(long, value_name = "NAME")]
    pub module: Vec<String>,
    /// The whole machine, where the default is one program
    #[arg(long, conflicts_with = "process")]
    pub all: bool,
    /// Start at this time (1.5s, 200ms) or mark
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub from: Option<String>,
    /// End at this time or mark
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub to: Option<String>,
    /// Only the time inside these regions: NAME, NAME#N, NAME#slowest, NAME#median, NAME#usual or NAME[FIELD=VALUE]
    #[arg(long, value_name = "GLOB[#N]")]
    pub region: Option<String>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Report")]
pub struct ReportArgs {
    /// The grouping, such as line, module or thread
    #[arg(long, value_name = "KEY")]
    pub by: Option<String>,
    /// The time that a profile counts: cpu (the default), wait or wall
    #[arg(long, value_name = "KIND", value_parser = time_kind)]
    pub time: Option<TimeKind>,
    /// What a profile counts in place of time: a hardware counter's name, commit, alloc or event:GLOB
    #[arg(long, value_name = "NAME")]
    pub weight: Option<String>,
    /// Count waiting for work too
    #[arg(long)]
    pub include_idle: bool,
    /// Which modules are your own code [default: those outside Windows that are no known runtime]
    #[arg(long, value_name = "GLOB")]
    pub mine: Vec<String>,
    /// Frames that match FUNCTION or MODULE!FUNCTION give their time to their caller; repeatable
    #[arg(long, value_name = "GLOB")]
    pub fold: Vec<String>,
    /// Neighbouring frames that match become one frame of that name; repeatable
    #[arg(long, value_name = "GLOB=NAME", value_parser = Reshaping::parse_group)]
    pub group: Vec<(String, String)>,
    /// Leave out the stacks with a frame that matches; repeatable
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Only stacks through this function, starting there; repeatable
    #[arg(long, value_name = "FUNCTION")]
    pub root: Vec<String>,
    /// calltree: start from the hot functions and branch to their callers
    #[arg(long)]
    pub bottom_up: bool,
    /// annotate: a folder with the source files
    #[arg(long, value_name = "DIR")]
    pub source: Vec<PathBuf>,
    /// stalls: list every spell at least this long
    #[arg(long, value_name = "T", value_parser = length)]
    pub min: Option<i64>,
    /// parallelism and memory --by time: the length of a row
    #[arg(long, value_name = "T", value_parser = length)]
    pub step: Option<i64>,
    /// Your own SQL: adds a column to the params table
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub param: Vec<(String, String)>,
    #[command(flatten)]
    pub changes: super::what_if::ChangeArgs,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Symbols and rules")]
pub struct SourceArgs {
    /// A folder, symbol store or srv*URL with binaries and PDBs; repeatable. _NT_SYMBOL_PATH is used too
    #[arg(long, value_name = "PATH")]
    pub symbols: Vec<String>,
    /// Look for no symbols
    #[arg(long, conflicts_with = "symbols")]
    pub no_symbols: bool,
    /// More rules: for the kinds of waits, for whose code a function is, and for reshaping stacks
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// The layouts of a provider's events, where the trace does not describe them; repeatable
    #[arg(long, value_name = "FILE")]
    pub manifest: Vec<PathBuf>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Export")]
pub struct ExportArgs {
    /// Add the trace to this folder of many, which DuckDB and Spark read as it is
    #[arg(long, value_name = "DIR")]
    pub dataset: Option<PathBuf>,
    /// A column that tells the dataset's traces apart, such as build=1234; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = name_and_value, requires = "dataset")]
    pub label: Vec<(String, String)>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// The number of rows [default: 25 in a table, else all]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// [default: by the extension of -o, else table]
    #[arg(long, ignore_case = true)]
    pub format: Option<Format>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Keep secrets and the names of users' folders in a report, timeline, Markdown or text file
    #[arg(long)]
    pub keep_private: bool,
    /// The most threads to use [default: all cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Print no progress or warnings
    #[arg(short, long)]
    pub quiet: bool,
    /// Exit with 3 on any warning
    #[arg(long)]
    pub strict: bool,
}

fn time_kind(text: &str) -> Result<TimeKind, &'static str> {
    TimeKind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text)).ok_or("it must be cpu, wait or wall")
}

fn length(text: &str) -> Result<i64, &'static str> {
    parse_duration(text).filter(|&ns| ns > 0).ok_or("it must be a length of time, such as 5ms or 1.5s")
}

pub fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("it must be NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

pub fn options(scope: ScopeArgs, report: ReportArgs) -> Options {
    let ScopeArgs { process, not_process, no_children, thread, module, all, from, to, region } = scope;
    let ReportArgs { by, time, weight, include_idle, mine, bottom_up, source, min, step, param, changes, .. } = report;
    let time = time.unwrap_or_default();
    Options {
        selection: Selection {
            processes: process,
            not_processes: not_process,
            no_children,
            threads: thread,
            modules: module,
            all,
            from,
            to,
            region,
            prefers_whole_regions: false,
        },
        params: Params {
            time,
            weight,
            include_idle,
            mine,
            reshaping: Reshaping { fold: report.fold, group: report.group, exclude: report.exclude, root: report.root },
            bottom_up,
            source_folders: source,
            min,
            step,
            changes: changes.into(),
            custom: param,
            ..Params::default()
        },
        by,
    }
}

impl SourceArgs {
    pub fn ready(self, output: &OutputArgs) -> Sources {
        let Self { symbols, no_symbols, rules, manifest: manifests } = self;
        Sources { symbols, no_symbols, rules, manifests, show_progress: !output.quiet, ..Sources::default() }
    }
}
