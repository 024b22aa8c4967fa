//! The page's sections as they are before anything is selected.

use polars_core::prelude::DataFrame;
use rustc_hash::FxHashSet;

use super::commands::Commands;
use super::table::Table;
use crate::analysis::{Params, TimeKind};
use crate::error::{ErrorKind, Result};
use crate::events::Source;
use crate::output::{Mask, printable, timeline};
use crate::query::{Options, Query, Summary};
use crate::session::Question;
use crate::text::{grouped, quoted};

/// A section that shows a query's rows.
#[derive(Clone, Copy)]
pub struct Plan {
    id: &'static str,
    title: &'static str,
    query: &'static str,
    by: Option<&'static str>,
}

const fn plan(id: &'static str, title: &'static str, query: &'static str) -> Plan {
    Plan { id, title, query, by: None }
}

const FLAMES: &str = "Callers above what they call";

pub const TOOLS: Plan = plan("tools", "Time by tool", "breakdown");
pub const THREADS: Plan = Plan { by: Some("thread"), ..plan("threads", "Time by thread", "breakdown") };
pub const PATH: Plan = plan("path", "Critical path", "critical-path");
pub const WHAT_IF: Plan = plan("what-if", "What if", "what-if");
pub const HOTSPOTS: Plan = plan("hotspots", "Hotspots", "hotspots");
pub const WAITS: Plan = plan("waits", "Waits", "waits");
pub const STALLS: Plan = plan("stalls", "Stalls", "stalls");
pub const LOCKS_AND_IO: [Plan; 3] =
    [plan("locks", "Locks", "locks"), plan("files", "Files", "files"), plan("disk", "Disk", "disk")];
pub const DIAGNOSTICS: Plan = plan("diagnostics", "Diagnostics", "diagnostics");
/// These are recorded only on request, so nobody misses their sections.
pub const APPLICATIONS: [(Source, Plan); 2] =
    [(Source::Regions, plan("regions", "Regions", "regions")), (Source::Gc, plan("gc", ".NET pauses", "gc"))];
pub const RESOURCES: [(Source, Plan); 2] = [
    (Source::Memory, plan("memory", "Memory", "memory")),
    (Source::Counters, plan("counters", "Counters", "counters")),
];

#[derive(Default)]
pub struct Section {
    pub id: &'static str,
    pub title: String,
    pub description: String,
    /// Until a selection fills it.
    pub is_hidden: bool,
    /// Why the trace cannot fill it, and what to record.
    pub missing: Option<String>,
    pub table: Option<Table>,
    pub notes: Vec<String>,
    /// Gives the same figures in a terminal, once the scope's options follow it.
    pub command: String,
}

impl Section {
    /// Turns a gap in the trace into the section's message, where any other error is the report's.
    fn unless_missing<T>(&mut self, result: Result<T>, mask: &Mask) -> Result<Option<T>> {
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::NotRecorded | ErrorKind::NoMatch) => {
                self.missing = Some(mask.text(&error.to_string()).into());
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

pub struct Builder<'a, 'v> {
    question: &'a Question<'v>,
    commands: &'a Commands,
    mask: &'a Mask,
    most_rows: usize,
    /// Several queries make the same remarks, which are worth reading once.
    said: FxHashSet<String>,
}

impl<'a, 'v> Builder<'a, 'v> {
    pub fn new(
        question: &'a Question<'v>,
        commands: &'a Commands,
        summary: &Summary,
        mask: &'a Mask,
        most_rows: usize,
    ) -> Self {
        Self { question, commands, mask, most_rows, said: summary.warnings.iter().cloned().collect() }
    }

    fn empty(&self, plan: Plan, query: &Query) -> Result<Section> {
        let words = if plan.by.is_some() { &query.title } else { plan.query };
        let command = self.commands.query(words, query.needs(&Options::new())?.has_stacks());
        // What follows a semicolon is about the command's own arguments.
        let description = query.header.description.split(';').next().unwrap_or_default().to_owned();
        Ok(Section { id: plan.id, title: plan.title.into(), description, command, ..Section::default() })
    }

    pub fn hidden(&self, plan: Plan) -> Result<Section> {
        Ok(Section { is_hidden: true, ..self.empty(plan, &Query::find(plan.query, plan.by)?)? })
    }

    pub fn table(&mut self, plan: Plan) -> Result<Section> {
        let query = Query::find(plan.query, plan.by)?;
        let params = Params { most_rows: Some(self.most_rows), ..self.question.params.clone() };
        let mut question = self.question.again();
        question.params = &params;
        Ok(self.fill(self.empty(plan, &query)?, &query, &question)?.0)
    }

    /// With all the query's rows, if the trace can answer it.
    pub fn table_and_rows(&mut self, plan: Plan) -> Result<(Section, Option<DataFrame>)> {
        let query = Query::find(plan.query, plan.by)?;
        self.fill(self.empty(plan, &query)?, &query, self.question)
    }

    fn fill(
        &mut self,
        mut section: Section,
        query: &Query,
        question: &Question,
    ) -> Result<(Section, Option<DataFrame>)> {
        let answer = query.report(question, query.needs(&Options::new())?);
        let Some(mut report) = section.unless_missing(answer, self.mask)? else { return Ok((section, None)) };
        let all_rows = report.frame.clone();
        report.keep_top(self.most_rows)?;
        self.mask.report(&mut report)?;
        if report.omitted_rows > 0 {
            section.notes.push(format!("{} more rows are left out.", grouped(report.omitted_rows as f64, 0)));
        }
        let remarks = report.warnings.iter().chain(&report.notes);
        section.notes.extend(remarks.filter(|&remark| self.said.insert(remark.clone())).cloned());
        section.table = Some(Table::of(&report));
        Ok((section, Some(all_rows)))
    }

    pub fn tables(&mut self, plans: &[Plan]) -> Result<Vec<Section>> {
        plans.iter().map(|&plan| self.table(plan)).collect()
    }

    /// Those that have any rows.
    pub fn recorded(&mut self, plans: &[(Source, Plan)]) -> Result<Vec<Section>> {
        let model = self.question.model;
        let plans: Vec<Plan> = plans.iter().filter(|(source, _)| model.has(*source)).map(|&(_, plan)| plan).collect();
        let mut sections = self.tables(&plans)?;
        sections.retain(|section| section.table.as_ref().is_some_and(|table| !table.lines.is_empty()));
        Ok(sections)
    }

    /// The flame graph and the hot functions of `--weight`.
    pub fn weighed(&mut self, question: &Question) -> Result<(Section, Section)> {
        let name = question.measure()?.map_or("", |measure| measure.name);
        let section = |id, title: &str, description: String, words: &str| {
            let command = self.commands.query(&format!("{words} --weight {}", quoted(name)), true);
            Section { id, title: format!("{title} by {}", printable(name)), description, command, ..Section::default() }
        };
        let flames = section("weight-flames", "Flame graph", FLAMES.into(), "flamegraph -o flames.svg");
        let table =
            section("weight", "Hotspots", "The functions that cost the most, with their CPU time".into(), "hotspots");
        let (table, _) = self.fill(table, &Query::find("hotspots", None)?, question)?;
        Ok((flames, table))
    }

    pub fn timeline(&self) -> Result<Section> {
        let model = self.question.model;
        let description = match (timeline::has_states(model), timeline::has_lives(model)) {
            (true, _) => "Cores in use, and what each process was doing",
            (false, true) => "When each process lived. The trace does not tell what they were doing",
            (false, false) => "What applications logged. The trace does not tell what their threads were doing",
        };
        let mut section = Section {
            id: "timeline",
            title: "Timeline".into(),
            description: description.into(),
            command: self.commands.query("timeline -o timeline.json", false),
            ..Section::default()
        };
        section.unless_missing(timeline::check_recorded("The timeline", model), self.mask)?;
        Ok(section)
    }

    pub fn flames(&self, time: TimeKind, id: &'static str, title: &'static str) -> Result<Section> {
        let command = self.commands.query(&format!("flamegraph --time {} -o flames.svg", time.name()), true);
        let description = FLAMES.into();
        let mut section = Section { id, title: title.into(), description, command, ..Section::default() };
        let query = Query::for_picture("The flame graph", "calltree")?;
        section.unless_missing(query.check_recorded(self.question.model, time), self.mask)?;
        Ok(section)
    }
}
