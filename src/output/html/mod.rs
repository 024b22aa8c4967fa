//! The report: one HTML file with the findings, charts and tables of one scope.

mod busy;
mod cast;
mod commands;
mod cores;
mod data;
mod findings;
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
mod weights;

use std::io::{self, Write};

use askama::Template;
use rayon::prelude::*;

use crate::analysis::{Params, TimeKind};
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use crate::model::DefaultScope;
use crate::output::Mask;
use crate::query::{Options, Summary, Trace};
use crate::session::Question;
use commands::Commands;
use data::Contents;
use findings::Findings;
use sections::{Builder, Plan, Section, Unfilled};

macro_rules! templates {
    ($($name:literal),* $(,)?) => { concat!($(include_str!(concat!("../../../templates/", $name))),*) };
}

const STYLE: &str = templates!("report.css", "tables.css", "charts.css", "details.css", "findings.css", "print.css");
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
    "findings.js",
    "start.js",
);

/// With more processes than this, the table of threads is hidden until a process or thread is selected.
const MOST_PROCESSES_BY_THREAD: usize = 3;

#[derive(Template)]
#[template(path = "report.html")]
pub struct Page {
    name: String,
    summary: Summary,
    findings: Findings,
    /// The program and the trace, as a command begins.
    command_start: String,
    timeline: Option<Section>,
    time_tables: Vec<Section>,
    flames: Vec<Section>,
    detail_tables: Vec<Section>,
    unfilled: Unfilled,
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
        let on_request = sections::OF_TIME.iter().chain(&sections::OF_RESOURCES).filter_map(|plan| plan.only_with);
        let always = Summary::NEEDS | Needs::REGION_FIELDS | weights::needs() | options.params.stacks();
        on_request.map(Needs::just).fold(always, Needs::union)
    }

    /// `name` is the trace's file name.
    pub fn new(trace: &Trace, name: &str, options: &Options, most_rows: usize, mask: &Mask) -> Result<Self> {
        trace.retry_downloads();
        let needs = Self::needs(options);
        // `--weight` adds sections, and the others still count time.
        let timed =
            Options { params: Params { weight: None, most_rows: None, ..options.params.clone() }, ..options.clone() };
        let question = trace.ask(&timed, DefaultScope::BusiestTree, needs)?;
        // Where nothing is selected, findings are of the whole machine and the rest is of its busiest program.
        let machine = trace.ask(&timed, DefaultScope::Machine, needs)?;
        let judged = if machine.scope.description == question.scope.description { question.again() } else { machine };
        let mut summary = Summary::of(&judged, &timed)?;
        if !options.selection.modules.is_empty() {
            summary.remarks.push("--module narrows only the sections that are made from stacks.".into());
        }
        mask.summary(&mut summary)?;
        let findings = Findings::of(&judged, &summary, mask)?;

        let (model, commands) = (question.model, Commands::new(&question, options, name, mask));
        let builder = Builder { model, commands: &commands, mask, most_rows };
        let limited = Params { most_rows: Some(most_rows), ..timed.params.clone() };
        let for_table = || {
            let mut again = question.again();
            again.params = &limited;
            again
        };
        let by_weight = weights::options(&question, options)?;
        let weighed = by_weight.iter().map(|options| weights::ask(trace, options, needs, &question));
        let weighed = weighed.collect::<Result<Vec<_>>>()?;
        let (weight_flames, weight_tables): (Vec<_>, Vec<_>) =
            weighed.iter().enumerate().map(|(place, it)| builder.weighed(place, it)).collect::<Result<_>>()?;
        let mut timeline = builder.timeline()?;
        let (tools, breakdown) = builder.table(sections::TOOLS, &question.again())?;
        let (mut stall_section, stalls) = builder.table(sections::STALLS, &for_table())?;
        stall_section.description += ". Longest first, but those where a thread waits for work come last";
        let threads = match question.scope.process_ids().count() {
            _ if tools.missing.is_some() => None,
            ..=MOST_PROCESSES_BY_THREAD => Some(builder.table(sections::THREADS, &for_table())?.0),
            _ => Some(builder.hidden(sections::THREADS)?),
        };

        work_out_what_is_shared(&question);
        let jobs = [&sections::OF_TIME[..], &sections::OF_STACKS, &sections::OF_RESOURCES].map(|plans| {
            let plans = plans.iter().filter(|plan| plan.only_with.is_none_or(|source| model.has(source)));
            plans.map(|&plan| (plan, for_table())).collect()
        });
        let fill = |jobs: Vec<(Plan, Question)>| -> Result<Vec<Section>> {
            jobs.into_par_iter().map(|(plan, question)| Ok(builder.table(plan, &question)?.0)).collect()
        };
        let contents = Contents {
            question: for_table(),
            judged,
            weighed,
            findings: &findings,
            has_timeline: timeline.missing.is_none(),
            breakdown,
            stalls: stalls.map(|rows| rows.head(Some(most_rows))),
            most_rows,
            commands: &commands,
            mask,
        };
        let (json, [of_time, of_stacks, of_resources]) = rayon::join(move || contents.to_json(), || jobs.map(fill));
        let ((data, notes), of_stacks) = (json?, of_stacks?);
        timeline.notes = notes;
        let kinds = [(TimeKind::Cpu, "CPU flame graph"), (TimeKind::Wait, "Wait flame graph")];
        let flames = kinds.into_iter().zip(&of_stacks).map(|((time, title), table)| builder.flames(time, title, table));
        let flames = flames.collect::<Result<Vec<_>>>()?;

        let mut unfilled = Unfilled::new(&summary.warnings);
        let of_costs = of_stacks.into_iter().chain(weight_tables);
        Ok(Self {
            name: name.to_owned(),
            timeline: unfilled.sift([timeline]).pop(),
            time_tables: unfilled.sift([tools].into_iter().chain(threads).chain(of_time?)),
            flames: unfilled.sift(flames.into_iter().chain(weight_flames)),
            detail_tables: unfilled.sift(of_costs.chain([stall_section]).chain(of_resources?)),
            unfilled,
            summary,
            findings,
            command_start: commands.start.clone(),
            scope_arguments: commands.scope(),
            data,
            masked: mask.note().unwrap_or_default(),
        })
    }

    pub fn warnings(&self) -> &[String] {
        &self.summary.warnings
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_into(out)
    }

    fn sections(&self) -> impl Iterator<Item = &Section> {
        self.timeline.iter().chain(&self.time_tables).chain(&self.flames).chain(&self.detail_tables)
    }
}

/// Or sections that are filled side by side would each do so. A section that needs one reports its failure.
fn work_out_what_is_shared(question: &Question) {
    let _ = question.stack_weights();
    if question.model.has(Source::Switches) && !question.scope.has_gaps() {
        let _ = question.critical_path();
    }
}
