//! The report: one HTML file with the summary, charts and tables of one scope.

mod busy;
mod cast;
mod commands;
mod cores;
mod data;
mod grid;
mod lanes;
mod ledger;
mod profiles;
mod sections;
mod spans;
mod spells;
mod stacks;
mod stretches;
mod table;
mod texts;

use std::io::{self, Write};

use askama::Template;

use crate::analysis::{Params, TimeKind};
use crate::decode::Needs;
use crate::error::Result;
use crate::model::DefaultScope;
use crate::output::Mask;
use crate::output::timeline::has_states;
use crate::query::{Options, Summary, Trace};
use commands::Commands;
use data::Contents;
use sections::{Builder, Section};

macro_rules! templates {
    ($($name:literal),* $(,)?) => { concat!($(include_str!(concat!("../../../templates/", $name))),*) };
}

const STYLE: &str = templates!("report.css", "tables.css", "charts.css", "details.css");
/// In order: each may use those before it as it loads.
const SCRIPT: &str = templates!(
    "page.js",
    "bars.js",
    "cast.js",
    "spans.js",
    "stacks.js",
    "view.js",
    "profile.js",
    "commands.js",
    "tables.js",
    "figures.js",
    "canvas.js",
    "cores.js",
    "picks.js",
    "rows.js",
    "lanes.js",
    "timeline.js",
    "flames.js",
    "functions.js",
    "details.js",
    "start.js",
);

/// With more processes than this, the table of threads is hidden until a process or thread is selected.
const MOST_PROCESSES_BY_THREAD: usize = 3;

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page {
    name: String,
    summary: Summary,
    timeline: Section,
    time_tables: Vec<Section>,
    flames: Vec<Section>,
    detail_tables: Vec<Section>,
    /// What follows a command to give it the report's scope.
    scope_arguments: String,
    /// JSON in which no `<` can end the script element.
    data: String,
    /// What was masked, or nothing.
    masked: String,
}

mod filters {
    /// The template escapes markup, but not the characters that hide or reorder text.
    #[askama::filter_fn]
    pub fn printable(text: impl std::fmt::Display, _: &dyn askama::Values) -> askama::Result<String> {
        Ok(crate::output::printable(&text.to_string()))
    }
}

impl Page {
    pub fn needs(options: &Options) -> Needs {
        let on_request =
            sections::APPLICATIONS.iter().chain(&sections::RESOURCES).map(|(source, _)| Needs::just(*source));
        on_request.fold(Summary::NEEDS | Needs::REGION_FIELDS | options.params.stacks(), Needs::union)
    }

    /// `name` is the trace's file name.
    pub fn new(trace: &Trace, name: &str, options: &Options, most_rows: usize, mask: &Mask) -> Result<Self> {
        let asked = trace.ask(options, DefaultScope::BusiestTree, Self::needs(options))?;
        // `--weight` adds sections, and the others still count time.
        let weighed = asked.measure()?.map(|_| &asked);
        let timed_params = Params { weight: None, ..options.params.clone() };
        let mut question = asked.by_time()?;
        question.params = &timed_params;
        let mut summary = trace.summarize(&Options { params: timed_params.clone(), ..options.clone() })?;
        if !options.selection.modules.is_empty() {
            summary.remarks.push("--module narrows only the sections that are made from stacks.".into());
        }
        mask.summary(&mut summary)?;
        question.take_notes();
        let commands = Commands::new(&question, options, name, mask);
        let mut builder = Builder::new(&question, &commands, &summary, mask, most_rows);

        let mut timeline = builder.timeline()?;
        let (tools, breakdown) = builder.table_and_rows(sections::TOOLS)?;
        let mut time_tables = vec![tools];
        if breakdown.is_some() {
            time_tables.push(match question.scope.process_ids().count() {
                ..=MOST_PROCESSES_BY_THREAD => builder.table(sections::THREADS)?,
                _ => builder.hidden(sections::THREADS)?,
            });
        }
        time_tables.extend(builder.tables(&[sections::PATH, sections::WHAT_IF])?);
        let events = builder.recorded(&sections::APPLICATIONS)?;
        // Where they are all that there is, they come before the sections that only say what is missing.
        let place = if has_states(question.model) { time_tables.len() } else { 0 };
        time_tables.splice(place..place, events);
        let (weight_flames, weight_table) = weighed.map(|weighed| builder.weighed(weighed)).transpose()?.unzip();
        let mut flames = Vec::from_iter(weight_flames);
        flames.push(builder.flames(TimeKind::Cpu, "cpu-flames", "CPU flame graph")?);
        flames.push(builder.flames(TimeKind::Wait, "wait-flames", "Wait flame graph")?);
        let mut detail_tables = Vec::from_iter(weight_table);
        detail_tables.extend(builder.tables(&[sections::HOTSPOTS, sections::WAITS])?);
        let (mut stall_section, stalls) = builder.table_and_rows(sections::STALLS)?;
        stall_section.description += ". Longest first, but those where a thread waits for work come last";
        detail_tables.push(stall_section);
        detail_tables.extend(builder.tables(&sections::LOCKS_AND_IO)?);
        detail_tables.extend(builder.recorded(&sections::RESOURCES)?);
        detail_tables.push(builder.table(sections::DIAGNOSTICS)?);

        let stalls = stalls.map(|rows| rows.head(Some(most_rows)));
        let contents = Contents {
            question: &question,
            weighed,
            has_timeline: timeline.missing.is_none(),
            breakdown: breakdown.as_ref(),
            stalls: stalls.as_ref(),
            most_rows,
            commands: &commands,
            mask,
        };
        let (data, notes) = contents.to_json()?;
        timeline.notes = notes;
        let (name, scope_arguments) = (name.to_owned(), commands.scope());
        let masked = mask.note().unwrap_or_default();
        Ok(Self { name, summary, timeline, time_tables, flames, detail_tables, scope_arguments, data, masked })
    }

    pub fn warnings(&self) -> &[String] {
        &self.summary.warnings
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_into(out)
    }

    fn sections(&self) -> impl Iterator<Item = &Section> {
        std::iter::once(&self.timeline).chain(&self.time_tables).chain(&self.flames).chain(&self.detail_tables)
    }
}
