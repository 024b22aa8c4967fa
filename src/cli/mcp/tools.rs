//! The five tools: their arguments, and the call of the library that each makes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{Arg, Args};
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::Value;

use super::folders::Folders;
use super::reply::{self, Limits};
use super::shelf::Shelf;
use super::{describe, masking};
use crate::cli::diff::SideArgs;
use crate::cli::keywords::{self, Keywords, schema};
use crate::error::{Error, Result};
use crate::output::{Mask, has_extension};
use crate::query::diff::Reader;
use crate::query::{Options, Query, Report, Sources, Trace};

/// What every question may say.
#[derive(Args)]
struct Common {
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Args)]
struct FindingsCall {
    /// An .etl file, an archive or folder that holds one, or an export
    #[arg(long, value_name = "PATH")]
    trace: PathBuf,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct QueryCall {
    /// A query's name such as hotspots, a .sql file, or a finding's `next` as it is, options and all
    #[arg(long, value_name = "TEXT")]
    query: String,
    /// The function for callers, callees and annotate; a glob for log and regions
    #[arg(long, value_name = "TEXT")]
    argument: Option<String>,
    #[command(flatten)]
    about: FindingsCall,
}

#[derive(Args)]
struct SqlCall {
    /// One SELECT statement, in DuckDB's dialect
    #[arg(long, value_name = "TEXT")]
    sql: String,
    #[command(flatten)]
    about: FindingsCall,
}

#[derive(Args)]
struct DiffCall {
    /// The trace to compare with
    #[arg(long, value_name = "PATH")]
    before: PathBuf,
    /// The later or slower one; the same again to compare two parts of it
    #[arg(long, value_name = "PATH")]
    after: PathBuf,
    /// The rows to compare: hotspots (the default), findings, breakdown, waits, regions, disk and more
    #[arg(long, value_name = "TEXT", default_value = "hotspots")]
    query: String,
    /// The function for callers and callees; a glob for regions
    #[arg(long, value_name = "TEXT")]
    argument: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    sides: SideArgs,
}

#[derive(Args)]
struct DescribeCall {
    /// A query or a table, for its columns; or `sums` for the tables that serve one query each
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// A trace, for what it holds
    #[arg(long, value_name = "PATH", conflicts_with = "name")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
}

/// What follows the trace on a command line.
#[derive(Args)]
struct Line {
    query: String,
    argument: Option<String>,
    #[command(flatten)]
    common: Common,
}

pub fn list() -> Vec<Tool> {
    // An agent pays for every word of a schema, so only `query` lists all that they take.
    let of_query = |option: &Arg| option.get_id() != "keep_private";
    let of_others = |option: &Arg| option.get_help_heading() != Some("Report");
    let tools = [
        (
            "findings",
            "Start here. Why was it slow? Gives a verdict, and the problems ranked by what removing each would save, \
             with victim, culprit, evidence and advice. Pass a row's `next` to `query` for the detail.",
            schema::<FindingsCall>(of_others),
        ),
        (
            "query",
            "Runs a built-in query, such as hotspots, callers, waits, stalls, breakdown, critical-path, files or \
             what-if. `describe` lists them all, with their groupings for `by`.",
            schema::<QueryCall>(of_query),
        ),
        (
            "sql",
            "Runs your own SELECT over the trace's tables, where no built-in query answers. `describe` lists the tables \
             and their columns. Takes the options of `query` too.",
            schema::<SqlCall>(of_others),
        ),
        (
            "diff",
            "Compares two traces, or two parts of one: what got slower, by how much, and why. Takes the options of \
             `query` too.",
            schema::<DiffCall>(of_others),
        ),
        (
            "describe",
            "With no argument, lists the queries, the tables and the traces in the server's folders. With `name`, gives \
             the columns of a query or table. With `trace`, tells what that trace holds.",
            schema::<DescribeCall>(|_| true),
        ),
    ];
    let only_reads = ToolAnnotations::new().read_only(true).open_world(false);
    let tool = |(name, about, mut schema): (&'static str, &'static str, Keywords)| {
        if let Some(symbols) = schema.get_mut("properties").and_then(|all| all.get_mut("symbols")) {
            symbols["description"] =
                "PATH: A folder with the program's binaries and PDBs, for its functions' names; give it in every call"
                    .into();
        }
        Tool::new(name, about, schema).with_annotations(only_reads.clone())
    };
    tools.map(tool).into()
}

pub struct Tools {
    pub folders: Folders,
    pub shelf: Shelf,
    pub keeps_private: bool,
}

impl Tools {
    /// The answer, or what went wrong.
    pub fn call(&mut self, tool: &str, arguments: Keywords) -> Result<Value, Value> {
        // That list holds nothing from a trace, and an agent must be able to name the paths in it.
        let is_list = tool == "describe" && arguments.get("trace").is_none_or(Value::is_null);
        let mask = Mask::new(self.keeps_private || is_list);
        let answer = self.answer(tool, arguments, &mask);
        answer.and_then(|(report, limits)| reply::of(report, limits, &mask)).map_err(|it| reply::of_error(&it, &mask))
    }

    fn answer(&mut self, tool: &str, arguments: Keywords, mask: &Mask) -> Result<(Report, Limits)> {
        match tool {
            "findings" => {
                let (trace, options, limits) = self.open(self.parse(&arguments)?)?;
                let report = match options.by {
                    Some(_) => trace.named_report("findings", None, &options)?,
                    None => trace.summary_report(&options)?,
                };
                Ok((report, limits))
            }
            "query" => self.query(self.parse(&with_line_taken_apart(arguments)?)?, mask),
            "sql" => {
                let SqlCall { sql, about } = self.parse(&arguments)?;
                let query = Query::from_sql("sql", &sql)?;
                let (trace, options, limits) = self.open(about)?;
                Ok((masking::run(&trace, &query, &options, mask)?, limits))
            }
            "diff" => self.diff(self.parse(&with_line_taken_apart(arguments)?)?),
            "describe" => {
                let DescribeCall { name, trace, limits } = self.parse(&arguments)?;
                let report = match (trace, name) {
                    (Some(path), _) => {
                        let trace = self.shelf.open(&path, &Sources::new(), &self.folders)?;
                        describe::trace(&trace, &self.allowed(Options::new())?)?
                    }
                    (None, Some(name)) => describe::columns(&name)?,
                    (None, None) => describe::everything(&self.folders, &self.shelf)?,
                };
                Ok((report, limits))
            }
            _ => {
                let tools = Vec::from_iter(list().into_iter().map(|tool| tool.name)).join(", ");
                Err(Error::usage(format!("there is no tool \"{tool}\"; there are {tools}")))
            }
        }
    }

    fn query(&mut self, QueryCall { query, argument, about }: QueryCall, mask: &Mask) -> Result<(Report, Limits)> {
        let (name, argument) = (self.query_name(query)?, argument.as_deref());
        let (trace, mut options, limits) = self.open(about)?;
        if has_extension(Path::new(&name), "sql") {
            let (query, [options]) = Query::with_argument(&name, argument, [options])?;
            return Ok((masking::run(&trace, &query, &options, mask)?, limits));
        }
        options.params.most_rows = Some(limits.most_rows());
        Ok((trace.named_report(&name, argument, &options)?, limits))
    }

    fn diff(&mut self, call: DiffCall) -> Result<(Report, Limits)> {
        let DiffCall { before, after, query, argument, common: Common { limits, options, sources }, sides } = call;
        let (name, options) = (self.query_name(query)?, sides.options(&self.allowed(options)?));
        // An export keeps its own names, so the sources are for a side that is a trace.
        let exports = [&before, &after].map(|path| crate::tables::load::is_export(path));
        let sources = |side: usize| if exports[side] && !exports[1 - side] { Sources::new() } else { sources.clone() };
        let before = self.shelf.open(&before, &sources(0), &self.folders)?;
        let after = self.shelf.open(&after, &sources(1), &self.folders)?;
        Ok((before.diff_report(&after, &name, argument.as_deref(), options, Reader::Person)?, limits))
    }

    fn parse<T: Args>(&self, arguments: &Keywords) -> Result<T> {
        keywords::parse(arguments, |path| self.folders.locate(path))
    }

    fn query_name(&self, query: String) -> Result<String> {
        if !has_extension(Path::new(&query), "sql") {
            return Ok(query);
        }
        Ok(self.folders.locate(&query)?.to_string_lossy().into())
    }

    fn open(&mut self, FindingsCall { trace, common }: FindingsCall) -> Result<(Arc<Trace>, Options, Limits)> {
        let options = self.allowed(common.options)?;
        Ok((self.shelf.open(&trace, &common.sources, &self.folders)?, options, common.limits))
    }

    /// Text in a trace could talk an agent into asking for secrets, so only the user can allow that.
    fn allowed(&self, mut options: Options) -> Result<Options> {
        if options.params.keeps_private && !self.keeps_private {
            return Err(Error::usage("only the user can unmask answers, by starting `etl-analyze mcp --keep-private`"));
        }
        options.params.keeps_private = self.keeps_private;
        Ok(options.passed_on())
    }
}

/// `query` may be a whole command, as a finding's `next` is. An argument that is given beside it wins.
fn with_line_taken_apart(mut arguments: Keywords) -> Result<Keywords> {
    let line = arguments.get("query").and_then(Value::as_str).filter(|line| !has_extension(Path::new(line), "sql"));
    let Some(line) = line else { return Ok(arguments) };
    let form = "`query` is NAME [ARGUMENT] [--OPTION VALUE]…; a SELECT statement goes to the tool `sql`";
    let mut keywords = keywords::of_line::<Line>(line).map_err(|cause| Error::usage(format!("{cause}. {form}")))?;
    arguments.retain(|name, value| name != "query" && !value.is_null());
    keywords.extend(arguments);
    Ok(keywords)
}
