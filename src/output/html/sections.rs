//! The page's sections as they are before anything is selected.

use polars_core::prelude::DataFrame;
use rustc_hash::FxHashSet;

use super::commands::Commands;
use super::table::Table;
use crate::analysis::TimeKind;
use crate::error::{ErrorKind, Result};
use crate::events::Source;
use crate::model::Model;
use crate::output::{Mask, printable, timeline};
use crate::query::{Options, Query};
use crate::session::Question;
use crate::text::{grouped, in_words, quoted};

/// A section that shows a query's rows.
#[derive(Clone, Copy)]
pub struct Plan {
    id: &'static str,
    title: &'static str,
    query: &'static str,
    by: Option<&'static str>,
    /// For what is recorded only on request, so that nobody misses the section.
    pub only_with: Option<Source>,
}

const fn plan(id: &'static str, title: &'static str, query: &'static str) -> Plan {
    Plan { id, title, query, by: None, only_with: None }
}

impl Plan {
    const fn by(self, key: &'static str) -> Self {
        Self { by: Some(key), ..self }
    }

    const fn only_with(self, source: Source) -> Self {
        Self { only_with: Some(source), ..self }
    }
}

const FLAMES: &str = "Callers above what they call";

pub const TOOLS: Plan = plan("tools", "Time by tool", "breakdown");
pub const THREADS: Plan = plan("threads", "Time by thread", "breakdown").by("thread");
pub const STALLS: Plan = plan("stalls", "Stalls", "stalls");
/// These come before the flame graphs.
pub const OF_TIME: [Plan; 5] = [
    plan("path", "Critical path", "critical-path"),
    plan("what-if", "What if", "what-if"),
    plan("regions", "Regions", "regions").only_with(Source::Regions),
    plan("fields", "Regions by field", "regions").by("field").only_with(Source::Regions),
    plan("gc", ".NET pauses", "gc").only_with(Source::Gc),
];
pub const OF_STACKS: [Plan; 2] = [plan("hotspots", "Hotspots", "hotspots"), plan("waits", "Waits", "waits")];
pub const OF_RESOURCES: [Plan; 7] = [
    plan("locks", "Locks", "locks"),
    plan("files", "Files", "files"),
    plan("disk", "Disk", "disk"),
    plan("types", "Allocated types", "hotspots").by("type").only_with(Source::Allocations),
    plan("memory", "Memory", "memory").only_with(Source::Memory),
    plan("counters", "Counters", "counters").only_with(Source::Counters),
    plan("diagnostics", "Diagnostics", "diagnostics"),
];

#[derive(Default)]
pub struct Section {
    pub id: String,
    pub title: String,
    pub description: String,
    /// Until a selection fills it.
    pub is_hidden: bool,
    /// Why it has nothing to show.
    pub missing: Option<String>,
    /// What would have to be recorded, if that is why.
    lacks: Option<Source>,
    is_on_request: bool,
    pub table: Option<Table>,
    pub notes: Vec<String>,
    /// Gives the same figures in a terminal, once the scope's options follow it.
    pub command: String,
}

impl Section {
    /// Turns a gap in the trace into the section's message, where any other error is the report's.
    fn unless_missing<T>(&mut self, result: Result<T>, lacks: Option<Source>, mask: &Mask) -> Result<Option<T>> {
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::NotRecorded | ErrorKind::NoMatch) => {
                (self.missing, self.lacks) = (Some(mask.text(&error.to_string()).into()), lacks);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

/// The sections that have nothing to show, which take one line in all.
#[derive(Default)]
pub struct Unfilled {
    pub sections: Vec<Section>,
    /// Several queries make the same remarks, which are worth reading once.
    said: FxHashSet<String>,
}

impl Unfilled {
    pub fn new(warnings: &[String]) -> Self {
        Self { sections: Vec::new(), said: warnings.iter().cloned().collect() }
    }

    /// Takes those, and gives the others back.
    pub fn sift(&mut self, sections: impl IntoIterator<Item = Section>) -> Vec<Section> {
        let (unfilled, mut filled): (Vec<_>, Vec<_>) = sections.into_iter().partition(|it| it.missing.is_some());
        self.sections.extend(unfilled.into_iter().filter(|section| !section.is_on_request));
        for section in &mut filled {
            section.notes.retain(|note| note.ends_with(LEFT_OUT) || self.said.insert(note.clone()));
        }
        filled
    }

    pub fn line(&self) -> String {
        let titles = |is_unrecorded: bool| {
            let sections = self.sections.iter().filter(|section| section.lacks.is_some() == is_unrecorded);
            in_words(sections.map(|section| section.title.clone()).collect(), usize::MAX)
        };
        let lacking = Source::ALL.into_iter().filter(|&source| self.sections.iter().any(|it| it.lacks == Some(source)));
        let lacking = in_words(lacking.map(|source| source.description().to_owned()).collect(), usize::MAX);
        let (unrecorded, empty) = (titles(true), titles(false));
        let mut sentences = Vec::new();
        if !unrecorded.is_empty() {
            let remedy = "`etl-analyze record -o trace.etl -- COMMAND`";
            sentences.push(format!("For {unrecorded}, record {lacking} with {remedy}."));
        }
        sentences.extend((!empty.is_empty()).then(|| format!("Nothing to show under {empty}.")));
        sentences.join(" ")
    }
}

const LEFT_OUT: &str = "more rows are left out.";

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub model: &'a Model,
    pub commands: &'a Commands,
    pub mask: &'a Mask,
    pub most_rows: usize,
}

impl Builder<'_> {
    fn empty(self, plan: Plan, query: &Query) -> Result<Section> {
        let words = if plan.by.is_some() { &query.title } else { plan.query };
        let command = self.commands.query(words, query.needs(&Options::new())?.has_stacks());
        // What follows is about the command's own arguments.
        let description = query.header.description.split(';').next().unwrap_or_default();
        let description = description.split(". For ").next().unwrap_or_default().to_owned();
        let (id, title, is_on_request) = (plan.id.into(), plan.title.into(), plan.only_with.is_some());
        Ok(Section { id, title, description, command, is_on_request, ..Section::default() })
    }

    pub fn hidden(self, plan: Plan) -> Result<Section> {
        Ok(Section { is_hidden: true, ..self.empty(plan, &Query::find(plan.query, plan.by)?)? })
    }

    /// With the query's rows, if the trace can answer it.
    pub fn table(self, plan: Plan, question: &Question) -> Result<(Section, Option<DataFrame>)> {
        let query = Query::find(plan.query, plan.by)?;
        self.fill(self.empty(plan, &query)?, &query, question)
    }

    fn fill(self, mut section: Section, query: &Query, question: &Question) -> Result<(Section, Option<DataFrame>)> {
        let answer = query.report(question, query.needs(&Options::new())?);
        let unmet = query.header.needs.iter().find(|any| !any.iter().any(|&source| self.model.has(source)));
        let lacks = unmet.and_then(|any| any.first().copied());
        let Some(mut report) = section.unless_missing(answer, lacks, self.mask)? else { return Ok((section, None)) };
        let all_rows = report.frame.clone();
        report.keep_top(self.most_rows)?;

        self.mask.report(&mut report)?;
        if report.omitted_rows > 0 {
            section.notes.push(format!("{} {LEFT_OUT}", grouped(report.omitted_rows as f64, 0)));
        }
        section.notes.extend(report.warnings.iter().chain(&report.notes).cloned());
        if all_rows.height() == 0 {
            let if_empty = report.layout.if_empty.as_deref().unwrap_or("Nothing in this scope.");
            section.missing = Some([&[if_empty.to_owned()], section.notes.as_slice()].concat().join(" "));
        }
        section.table = Some(Table::of(&report));
        Ok((section, Some(all_rows)))
    }

    /// The flame graph and the hot functions of the page's weight at that place.
    pub fn weighed(self, place: usize, question: &Question) -> Result<(Section, Section)> {
        let name = question.measure()?.map_or("", |measure| measure.name);
        let section = |id, title: &str, description: &str, words: &str| Section {
            id,
            title: format!("{title} by {}", printable(name)),
            description: description.into(),
            command: self.commands.query(&format!("{words} --weight {}", quoted(name)), true),
            ..Section::default()
        };
        let id = weight_id(place);
        let flames = section(format!("{id}-flames"), "Flame graph", FLAMES, "flamegraph -o flames.svg");
        let table = section(id, "Hotspots", "The functions that cost the most, with their CPU time", "hotspots");
        let (table, _) = self.fill(table, &Query::find("hotspots", None)?, question)?;
        Ok((Section { missing: table.missing.clone(), ..flames }, table))
    }

    pub fn timeline(self) -> Result<Section> {
        let description = match (timeline::has_states(self.model), timeline::has_lives(self.model)) {
            (true, _) => "Cores in use, and what each process was doing",
            (false, true) => "When each process lived. The trace does not tell what they were doing",
            (false, false) => "What applications logged. The trace does not tell what their threads were doing",
        };
        let mut section = Section {
            id: "timeline".into(),
            title: "Timeline".into(),
            description: description.into(),
            command: self.commands.query("timeline -o timeline.json", false),
            ..Section::default()
        };
        let is_recorded = timeline::check_recorded("The timeline", self.model);
        section.unless_missing(is_recorded, Some(Source::Switches), self.mask)?;
        Ok(section)
    }

    /// `table` is the section that sums the same costs.
    pub fn flames(self, time: TimeKind, title: &str, table: &Section) -> Result<Section> {
        let command = self.commands.query(&format!("flamegraph --time {} -o flames.svg", time.name()), true);
        let (id, title, missing) = (format!("{}-flames", time.name()), title.into(), table.missing.clone());
        let mut section = Section { id, title, description: FLAMES.into(), command, missing, ..Section::default() };
        let stacks = if time == TimeKind::Cpu { Source::Stacks } else { Source::WaitStacks };
        let is_recorded = Query::for_picture("The flame graph", "calltree")?.check_recorded(self.model, time);
        section.unless_missing(is_recorded, table.lacks.or(Some(stacks)), self.mask)?;
        Ok(section)
    }
}

/// Of a weight's table, and in the URL.
pub fn weight_id(place: usize) -> String {
    if place == 0 { "weight".into() } else { format!("weight{}", place + 1) }
}
