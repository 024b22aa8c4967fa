//! The command line as a whole: its commands, and the first page of help.

use clap::{Parser, Subcommand};

use super::args::{Analyze, OutputArgs};

const USAGE: &str = "etl-analyze TRACE                        a summary, and what to run next
       etl-analyze TRACE QUERY [ARG] [OPTIONS]  a named query, or a .sql file
       etl-analyze TRACE sql \"SELECT ...\"
       etl-analyze TRACE export DIR
       etl-analyze TRACE report|flamegraph|timeline|profile|bundle -o FILE
       etl-analyze COMMAND ...";

const EXAMPLES: &str = "Examples:
  etl-analyze record -o build.etl -- make -j8     record (Windows, elevated)
  etl-analyze build.etl                           where did the time go?
  etl-analyze build.etl breakdown                 compute, I/O, wait per tool
  etl-analyze app.etl hotspots --process app --symbols out/
  etl-analyze app.etl callers Parser::parse
  etl-analyze app.etl stalls                      what stalled, behind whom?
  etl-analyze diff fast.etl slow.etl              what got slower?

`etl-analyze QUERY --help` tells of one query.
Exit status: 0 done, 1 failed, 2 wrong usage, 3 --strict or --fail-above.";

/// Finds where the time went in a Windows ETW trace (.etl), on any OS.
#[derive(Parser)]
#[command(name = "etl-analyze", version, override_usage = USAGE, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
#[command(disable_help_subcommand = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub analyze: Analyze,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compare two traces, or two parts of one: what got slower, and why
    Diff(Box<super::diff::DiffArgs>),
    /// Record a trace, touching no program (Windows, as administrator)
    Record(super::record::RecordArgs),
    /// List the queries, or print one's SQL
    Queries {
        name: Option<String>,
        /// The grouping whose SQL to print
        #[arg(long, value_name = "KEY", requires = "name")]
        by: Option<String>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// List the tables of facts that SQL can read, the `sums`, or one table's columns
    Tables {
        name: Option<String>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Answer a coding agent over the Model Context Protocol, on standard input and output
    Mcp(Box<super::mcp::McpArgs>),
    /// Print a script that completes options in a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = "serve-python", hide = true)]
    Serve,
}
