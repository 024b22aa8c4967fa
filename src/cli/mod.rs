//! From arguments to calls.

mod allocator;
mod analyze;
mod args;
mod bundle;
mod command;
mod diff;
mod diff_job;
mod export;
mod help;
mod idle;
mod job;
mod keywords;
mod lists;
mod mcp;
mod memory;
mod pictures;
mod printer;
mod profile;
mod record;
mod serve;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, Parser};

use crate::error::{Error, ErrorKind, Result};
use crate::output::Destination;
use crate::query::{COMMANDS, built_ins};
use command::{Cli, Command};

const WRONG_USAGE: u8 = 2;

/// Runs the command line, whose first item is the program's name.
pub fn main(mut words: Vec<OsString>) -> ExitCode {
    crate::panics::hide_those_caught(memory::exit_if_run_out);
    crate::interrupt::clean_up_on_signals();
    if let [_, first, rest @ ..] = words.as_mut_slice()
        && is_trace_named_like_a_command(first, rest.first())
    {
        *first = Path::new(".").join(&first).into();
    }
    if let Some(query) = help::subject(&words) {
        return exit_code(help::print(&query).map(|()| ExitCode::SUCCESS));
    }
    if let [_, first] = words.as_mut_slice()
        && first == "help"
        && !Path::new(first).exists()
    {
        *first = "--help".into();
    }
    let cli = match Cli::try_parse_from(&words) {
        Ok(cli) => cli,
        Err(help_or_error) => {
            let _ = help_or_error.print();
            return ExitCode::from(if help_or_error.use_stderr() { WRONG_USAGE } else { 0 });
        }
    };
    // A recording holds little memory, and must not be left running.
    if !matches!(cli.command, Some(Command::Record(_))) {
        if let Some(status) = memory::run_under_limit(&words) {
            return status;
        }
        // A server is idle for most of its life, and hands memory back after each answer.
        if !matches!(cli.command, Some(Command::Serve | Command::Mcp(_))) {
            memory::watch();
        }
    }
    exit_code(run(cli))
}

fn exit_code(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        if matches!(error.kind(), ErrorKind::File | ErrorKind::Query) {
            memory::exit_if_run_out();
        }
        printer::tell("error: ", &error.to_string());
        ExitCode::from(if error.kind() == ErrorKind::Usage { WRONG_USAGE } else { 1 })
    })
}

/// `etl-analyze diff hotspots` can only mean a trace called `diff`, if there is such a file.
fn is_trace_named_like_a_command(first: &OsString, second: Option<&OsString>) -> bool {
    let is_query = |word: &OsString| word.to_str().is_some_and(analyze::is_query_name) && !Path::new(word).exists();
    let fits_no_command = match first.to_str() {
        Some("diff" | "record" | "completions") => second.is_none_or(is_query),
        Some("mcp") => second.is_some_and(is_query),
        _ => false,
    };
    fits_no_command && Path::new(first).is_file()
}

/// The real command takes any word as a query, since it may be a file's path.
fn completable_command() -> clap::Command {
    let names: BTreeSet<_> = built_ins().map(|query| query.name).chain(COMMANDS.iter().copied()).collect();
    let keys: BTreeSet<_> = built_ins().filter_map(|query| query.by).collect();
    let with_values = |command: clap::Command| {
        command.mut_args(|arg| match arg.get_id().as_str() {
            "query" => arg.value_parser(PossibleValuesParser::new(names.clone())),
            "by" => arg.value_parser(PossibleValuesParser::new(keys.clone())),
            _ => arg,
        })
    };
    with_values(Cli::command()).mut_subcommand("diff", with_values)
}

/// polars takes the size of its pool only from the environment, which cannot be changed safely. So the threads beyond
/// `jobs` are put to sleep for good.
fn bound_polars(jobs: usize) {
    polars_core::runtime::THREAD_POOL.spawn_broadcast(move |thread| {
        while thread.index() >= jobs.max(1) {
            std::thread::park();
        }
    });
}

fn use_threads(jobs: Option<u16>) -> Result<()> {
    if let Some(jobs) = jobs {
        bound_polars(jobs.into());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, usize::from));
    pool.build_global().map_err(|cause| Error::query(format!("cannot start threads: {cause}")))
}

fn run(cli: Cli) -> Result<ExitCode> {
    match cli.command {
        None => {
            use_threads(cli.analyze.output.jobs)?;
            analyze::run(cli.analyze)
        }
        Some(Command::Record(args)) => args.run(),
        Some(Command::Diff(args)) => {
            use_threads(args.output.jobs)?;
            diff::run(*args)
        }
        Some(Command::Serve) => Ok(serve::run()),
        Some(Command::Mcp(args)) => mcp::run(*args),
        Some(Command::Queries { name, by, output }) => lists::queries(name.as_deref(), by.as_deref(), &output),
        Some(Command::Tables { name, output }) => lists::tables(name.as_deref(), &output),
        Some(Command::Completions { shell }) => {
            // Generating straight to a closed pipe would panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut completable_command(), "etl-analyze", &mut script);
            Destination::Stdout.write(|out| out.write_all(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}
