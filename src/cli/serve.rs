//! What the Python package talks to, so that it needs no second build of polars and decodes each trace once.
//!
//! A request is a line of JSON. The reply is a line of JSON and then, unless it is an error, as many bytes of Arrow
//! IPC as it says. The package ships with this binary, so the protocol is private.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use serde::Deserialize;
use serde_json::json;

use super::args::{self, ReportArgs, ScopeArgs};
use super::diff::SideArgs;
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::output::{self, Format};
use crate::query::diff::{self, Reader, Side};
use crate::query::{Query, Report, Sources, Trace};
use crate::tables::Table;

#[derive(Deserialize)]
struct Request {
    /// Opened if they are not open yet.
    traces: Vec<Handle>,
    /// Traces that the package has no more use for.
    close: Vec<u64>,
    action: Action,
    /// A query's or table's name, or SQL.
    name: String,
    function: Option<String>,
    options: Vec<String>,
}

#[derive(Deserialize)]
struct Handle {
    id: u64,
    path: PathBuf,
    symbols: Vec<String>,
    no_symbols: bool,
    rules: Vec<PathBuf>,
    manifests: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Open,
    Query,
    Sql,
    Table,
    Diff,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Keywords {
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    sides: SideArgs,
    #[arg(long)]
    top: Option<usize>,
}

fn answer(request: Request, open: &mut HashMap<u64, Trace>) -> Result<Report> {
    let Request { traces, close, action, name, function, options } = request;
    open.retain(|id, _| !close.contains(id));
    let Keywords { scope, report, sides, top } = Keywords::try_parse_from(options).map_err(|cause| {
        Error::usage(cause.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
    })?;
    let mut options = args::options(scope, report);
    for Handle { id, path, symbols, no_symbols, rules, manifests } in &traces {
        if !open.contains_key(id) {
            let (symbols, rules, manifests) = (symbols.clone(), rules.clone(), manifests.clone());
            let sources = Sources { symbols, no_symbols: *no_symbols, rules, manifests, ..Sources::default() };
            open.insert(*id, Trace::load(path, &sources, Needs::ALL)?);
        }
    }
    let traces: Vec<&Trace> = traces.iter().filter_map(|handle| open.get(&handle.id)).collect();
    let mut report = match (action, traces.as_slice()) {
        (Action::Query, [trace]) => {
            let query = Query::find(&name, options.by.as_deref())?;
            query.give_argument(&mut options, function);
            trace.run(&query, &options)?
        }
        (Action::Sql, [trace]) => trace.run(&Query::from_sql("sql", &name)?, &options)?,
        (Action::Table, [trace]) => trace.run(&Query::of_table(Table::named(&name)?)?, &options)?,
        (Action::Diff, &[before, after]) => {
            let query = Query::find(&name, options.by.as_deref())?;
            query.give_argument(&mut options, function);
            let options = sides.options(&options);
            let sides = [Side { trace: before, options: &options[0] }, Side { trace: after, options: &options[1] }];
            diff::compare(sides, &query, Reader::Program)?.report
        }
        _ => Report::default(),
    };
    if let Some(top) = top {
        report.keep_top(top)?;
    }
    Ok(report)
}

fn serve() -> io::Result<()> {
    let (mut open, mut out) = (HashMap::new(), io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let mut arrow = Vec::new();
        let request = serde_json::from_str(&line?).map_err(Error::usage);
        let reply = request.and_then(|request| answer(request, &mut open)).and_then(|report| {
            output::write_report(&report, Format::Arrow, 0, &mut arrow).map_err(Error::query)?;
            Ok(json!({ "bytes": arrow.len(), "warnings": report.warnings, "notes": report.notes, "title": report.title }))
        });
        match reply {
            Ok(reply) => writeln!(out, "{reply}").and_then(|()| out.write_all(&arrow))?,
            Err(error) => {
                writeln!(out, "{}", json!({ "error": error.to_string(), "kind": format!("{:?}", error.kind()) }))?
            }
        }
        out.flush()?;
    }
    Ok(())
}

pub fn run() -> ExitCode {
    // Only the pipes can fail, and then nobody is left to tell.
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
