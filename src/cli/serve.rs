//! What the Python package talks to, so that it needs no second build of polars and decodes each trace once.
//!
//! A request is a line of JSON. The rows come back in pieces, so that neither process holds a second copy of them: each
//! is a line with its length, and then that many bytes of Arrow IPC. A line with a JSON object ends the reply. The
//! package ships with this binary, so the protocol is private.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::Args;
use polars_arrow::io::ipc::write::{FileWriter, WriteOptions};
use polars_core::prelude::{CompatLevel, DataFrame, PolarsResult, SchemaExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::diff::SideArgs;
use super::keywords::{self, Keywords};
use crate::error::{Error, Result};
use crate::output::Written;
use crate::query::diff::Reader;
use crate::query::{Options, Query, Report, Sources, Trace};
use crate::tables::{Pieces, Table};

#[derive(Deserialize)]
struct Request {
    /// Opened if they are not open yet.
    traces: Vec<Handle>,
    /// Traces that the package has no more use for.
    close: Vec<u64>,
    action: Action,
    /// A query's or table's name, SQL, or the path to write.
    name: String,
    function: Option<String>,
    #[serde(default)]
    labels: Vec<(String, String)>,
    #[serde(default)]
    options: Given,
}

#[derive(Deserialize)]
struct Handle {
    id: u64,
    path: PathBuf,
    sources: Given,
}

/// Keywords, and the current folder when they were given.
#[derive(Default, Deserialize)]
struct Given {
    keywords: Keywords,
    folder: PathBuf,
}

impl Given {
    fn parse<T: Args>(&self) -> Result<T> {
        keywords::parse(&self.keywords, |text| {
            let at_home = Path::new(text).strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest)));
            let path = at_home.unwrap_or_else(|| self.folder.join(text));
            let is_symbol_path = (text.contains(['*', ';']) || text.contains("://")) && !path.exists();
            Ok(if is_symbol_path { text.into() } else { path })
        })
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Open,
    /// The keywords, from which the package's type hints are generated.
    Schema,
    Summary,
    Query,
    Sql,
    Table,
    Diff,
    /// A diff with its verdict.
    Compare,
    Report,
    Flamegraph,
    Timeline,
    Profile,
    Export,
    Dataset,
}

#[derive(Args)]
struct RowOptions {
    #[command(flatten)]
    options: Options,
    /// The number of rows
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

#[derive(Args)]
struct DiffOptions {
    #[command(flatten)]
    rows: RowOptions,
    #[command(flatten)]
    sides: SideArgs,
}

fn answer(request: &Request, open: &mut HashMap<u64, Trace>, out: &mut dyn Write) -> Result<Value> {
    open.retain(|id, _| !request.close.contains(id));
    for Handle { id, path, sources } in &request.traces {
        if !open.contains_key(id) {
            open.insert(*id, Trace::open_with(path, &sources.parse()?)?);
        }
    }
    let traces: Vec<&Trace> = request.traces.iter().filter_map(|handle| open.get(&handle.id)).collect();
    match (request.action, traces.as_slice()) {
        (Action::Schema, _) => Ok(json!({
            "Options": keywords::schema::<RowOptions>(|_| true),
            "DiffOptions": keywords::schema::<SideArgs>(|_| true),
            "Sources": keywords::schema::<Sources>(|_| true),
        })),
        (_, [trace]) => answer_of_one(request, trace, out),
        (action, [before, after]) => {
            let DiffOptions { rows, sides } = request.options.parse()?;
            let reader = if matches!(action, Action::Compare) { Reader::Person } else { Reader::Program };
            let (argument, options) = (request.function.as_deref(), sides.options(&rows.options));
            send(before.diff_report(after, &request.name, argument, options, reader)?, rows.top, out)
        }
        _ => Ok(json!({})),
    }
}

fn answer_of_one(request: &Request, trace: &Trace, out: &mut dyn Write) -> Result<Value> {
    let (name, RowOptions { options, top }) = (request.name.as_str(), request.options.parse()?);
    let write = |write: &dyn Fn() -> Result<Written>| {
        if top.is_some() {
            return Err(Error::usage("top is for rows, not for a file"));
        }
        let Written { path, notes, warnings } = write()?;
        Ok(json!({ "path": path.to_string_lossy(), "notes": notes, "warnings": warnings }))
    };
    match request.action {
        Action::Summary => send(trace.summary_report(&options)?, top, out),
        Action::Query => send(trace.named_report(name, request.function.as_deref(), &options)?, top, out),
        Action::Sql => send(trace.run(&Query::from_sql("sql", name)?, &options)?, top, out),
        Action::Table => send_table(trace, Table::named(name)?, &options, top, out),
        Action::Report => write(&|| trace.report(name, &options)),
        Action::Flamegraph => write(&|| trace.flamegraph(name, &options)),
        Action::Timeline => write(&|| trace.timeline(name, &options)),
        Action::Profile => write(&|| trace.profile(name, &options)),
        Action::Export => write(&|| trace.export(name, &options)),
        Action::Dataset => {
            let labels = Vec::from_iter(request.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())));
            write(&|| trace.add_to_dataset(name, &labels, &options))
        }
        Action::Open | Action::Schema | Action::Diff | Action::Compare => Ok(json!({})),
    }
}

/// A table of facts can be far larger than its trace, so each piece is sent as it is built.
fn send_table(
    trace: &Trace,
    table: &Table,
    options: &Options,
    top: Option<usize>,
    out: &mut dyn Write,
) -> Result<Value> {
    let query = Query::of_table(table)?;
    if top.is_some() || table.is_profile() {
        return send(trace.run(&query, options)?, top, out);
    }
    Ok(sentences(&trace.run_with(&query, options, |question| send_pieces(table.pieces(question)?, out))?))
}

fn send(mut report: Report, top: Option<usize>, out: &mut dyn Write) -> Result<Value> {
    report.keep_top(top.unwrap_or(usize::MAX))?;
    send_pieces(Pieces::of_frame(report.frame.clone()), out)?;
    Ok(sentences(&report))
}

fn sentences(Report { title, lead, notes, warnings, .. }: &Report) -> Value {
    json!({ "title": title, "verdict": lead, "notes": notes, "warnings": warnings })
}

/// Gives one of them, as a sample of the rows.
fn send_pieces(pieces: Pieces, out: &mut dyn Write) -> Result<DataFrame> {
    let sample = OnceLock::new();
    let encode = |frame: DataFrame| {
        sample.get_or_init(|| frame.clone());
        arrow(frame).map_err(io::Error::other)
    };
    let write = |bytes: Vec<u8>| writeln!(out, "{}", bytes.len()).and_then(|()| out.write_all(&bytes));
    pieces.for_each(encode, write).map_err(Error::query)?;
    Ok(sample.into_inner().unwrap_or_default())
}

/// In polars' own layout, in which a text that many rows share is sent once and stays shared.
fn arrow(mut frame: DataFrame) -> PolarsResult<Vec<u8>> {
    let (level, mut bytes) = (CompatLevel::newest(), Vec::with_capacity(frame.estimated_size()));
    let mut writer =
        FileWriter::try_new(&mut bytes, frame.schema().to_arrow(level).into(), None, WriteOptions::default())?;
    for batch in frame.align_chunks().iter_chunks(level, false) {
        writer.write(&batch, None)?;
    }
    writer.finish()?;
    Ok(bytes)
}

fn serve() -> io::Result<()> {
    let (mut open, mut out) = (HashMap::new(), io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let request = serde_json::from_str(&line?).map_err(Error::usage);
        let reply = request.and_then(|request| answer(&request, &mut open, &mut out));
        let failure = |error: Error| json!({ "error": error.to_string(), "kind": format!("{:?}", error.kind()) });
        writeln!(out, "{}", reply.unwrap_or_else(failure))?;
        out.flush()?;
        super::idle::hand_memory_back();
    }
    Ok(())
}

pub fn run() -> ExitCode {
    // Only the pipes can fail, and then nobody is left to tell.
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
