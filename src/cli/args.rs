//! The arguments that only the command line has. The others are in `query/options.rs`.

use std::path::PathBuf;

use clap::Args;

use crate::output::Format;
use crate::query::{Options, Sources, name_and_value};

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
    pub options: Options,
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub export: ExportArgs,
    #[command(flatten)]
    pub output: OutputArgs,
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
    /// As the options say.
    #[arg(skip)]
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
