//! All that the page's script reads. Times are nanoseconds.

use polars_core::prelude::DataFrame;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::busy::busy_part;
use super::cast::Cast;
use super::commands::Commands;
use super::findings::{Findings, threads_on_trails};
use super::lanes::Lanes;
use super::ledger::Ledger;
use super::spells::{Detail, culprits, stalls_of_rows};
use super::stacks::Stacks;
use super::texts::{Listed, Texts};
use crate::analysis::stalls::Stall;
use crate::error::{Error, Result};
use crate::events::Source;
use crate::model::{Scope, Span};
use crate::output::Mask;
use crate::output::timeline::{has_lives, has_states};
use crate::query::rows;
use crate::session::Question;

/// With the tables and the script, the page then stays under 15 MB.
const MOST_BYTES: usize = 13_000_000;

/// How many of each thing the page holds. Few traces reach several limits at once; for those, all are lowered.
pub struct Limits {
    pub processes: usize,
    pub threads: usize,
    pub outsiders: usize,
    pub steps: usize,
    pub process_blocks: usize,
    pub thread_blocks: usize,
    pub outsider_blocks: usize,
    pub samples: usize,
    pub waits: usize,
    pub sample_nodes: usize,
    pub wait_nodes: usize,
    pub spell_nodes: usize,
    pub command_bytes: usize,
    pub regions: usize,
    pub field_bytes: usize,
    pub pauses: usize,
    pub marks: usize,
}

impl Limits {
    fn new(percent: usize) -> Self {
        let part = |whole: usize| whole * percent / 100;
        Self {
            processes: (2 * part(30_000)).min(30_000),
            threads: part(40_000),
            outsiders: part(400),
            steps: part(15_000),
            process_blocks: part(150_000),
            thread_blocks: part(300_000),
            outsider_blocks: part(80_000),
            samples: part(200_000),
            waits: part(100_000),
            sample_nodes: part(120_000),
            wait_nodes: part(40_000),
            spell_nodes: part(40_000),
            command_bytes: part(1_500_000),
            regions: part(20_000),
            field_bytes: part(1_000_000),
            pauses: part(10_000),
            marks: part(100_000),
        }
    }
}

/// What the parts of the data share while they are written.
pub struct Writer<'a, 'v> {
    pub question: &'a Question<'v>,
    /// The scope with the time between its regions put back, since a bar can have no gaps.
    pub unbroken: Scope,
    pub limits: Limits,
    pub texts: Texts<'a>,
    pub cast: Cast<'a>,
    pub stacks: Stacks<'a>,
    pub details: Listed<Detail>,
    /// What the timeline merged or left out.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    scope: Value,
    /// The rows of `findings`, and for each what it takes to show it.
    findings: Vec<Map<String, Value>>,
    trails: Vec<Value>,
    lanes: Option<Lanes>,
    cores: Option<Value>,
    /// In the order in which they are drawn.
    tools: Vec<usize>,
    /// The tools that also ran outside the scope, which `--process` could not leave out.
    shared_tools: Vec<usize>,
    marks: Vec<(i64, usize)>,
    regions: Vec<Value>,
    pauses: Vec<Value>,
    samples: Option<Vec<Ledger>>,
    weighed: Vec<Value>,
    waits: Option<Vec<Ledger>>,
    wait_keys: Vec<Value>,
    stalls: Vec<Value>,
    details: Vec<Value>,
    stacks: Value,
    processes: Vec<Value>,
    threads: Vec<Value>,
    texts: Vec<String>,
}

pub struct Contents<'a, 'v> {
    pub question: Question<'v>,
    /// The one that gave the findings.
    pub judged: Question<'v>,
    /// The same question with each weight.
    pub weighed: Vec<Question<'v>>,
    pub findings: &'a Findings,
    pub has_timeline: bool,
    /// The rows of these queries, where the trace can answer them.
    pub breakdown: Option<DataFrame>,
    pub stalls: Option<DataFrame>,
    pub most_rows: usize,
    pub commands: &'a Commands,
    pub mask: &'a Mask,
}

impl Contents<'_, '_> {
    /// JSON in which no `<` can end the script element, and the timeline's notes.
    pub fn to_json(&self) -> Result<(String, Vec<String>)> {
        let table = self.stalls.as_ref().filter(|table| table.height() > 0);
        let stalls = table.map(|_| self.question.stalls()).transpose()?.unwrap_or_default();
        let stalls = match table {
            Some(table) => stalls_of_rows(self.question.waits()?, table, &stalls),
            None => Vec::new(),
        };
        let mut percent = 100;
        loop {
            let (data, notes) = self.data(Limits::new(percent), &stalls)?;
            let json = serde_json::to_string(&data).map_err(Error::query)?.replace('<', "\\u003c");
            if json.len() <= MOST_BYTES || percent == 1 {
                return Ok((json, notes));
            }
            percent = (percent * MOST_BYTES / json.len() * 3 / 4).max(1);
        }
    }

    fn scope(&self) -> Result<Value> {
        let (model, scope) = (self.question.model, &self.question.scope);
        let ends = |span: Span| [span.start, span.end];
        Ok(json!({
            "elapsed": ends(scope.elapsed(model)),
            "busyPart": if self.has_timeline { busy_part(model, scope)?.map(ends) } else { None },
            "includesIdle": self.question.params.include_idle,
            "hasStates": has_states(model),
            "hasLives": has_lives(model),
            "hasGaps": scope.has_gaps(),
            "hasSwitches": model.has(Source::Switches),
            "commands": self.commands,
            "isForWindows": cfg!(windows),
            "mostRows": self.most_rows,
        }))
    }

    fn data(&self, limits: Limits, stalls: &[Option<&Stall>]) -> Result<(Data, Vec<String>)> {
        let (question, model, scope) = (&self.question, self.question.model, &*self.question.scope);
        let mut writer = Writer {
            question,
            unbroken: Scope { regions: None, ..scope.clone() },
            limits,
            texts: Texts::new(self.mask),
            cast: Cast::new(model, scope),
            stacks: Stacks::new(model, question.names()?),
            details: Detail::list(),
            notes: Vec::new(),
        };
        let behind_stalls = stalls.iter().flatten().flat_map(|stall| culprits(stall).chain(stall.waker));
        let culprits = threads_on_trails(&self.judged)?.into_iter().chain(behind_stalls).collect();
        let lanes = self.has_timeline.then(|| writer.lanes(culprits)).transpose()?;
        let (regions, pauses, marks) = (writer.regions()?, writer.pauses()?, writer.marks());
        let cores = has_states(model).then(|| writer.cores()).transpose()?;
        let samples = model.has(Source::Samples).then(|| writer.samples()).transpose()?;
        let weighed = (self.weighed.iter().enumerate())
            .map(|(place, weighed)| writer.weighed(weighed, place, self.weighed.len()))
            .collect::<Result<_>>()?;
        let (waits, wait_keys) = model.has(Source::Switches).then(|| writer.waits()).transpose()?.unzip();
        let stalls = self.stalls.as_ref().map(|table| writer.stalls(table, stalls)).transpose()?.unwrap_or_default();
        let trails = writer.trails(&self.judged)?;

        let Writer { limits, mut texts, cast, stacks, details, mut notes, .. } = writer;
        let cut = cast.cut_for_commands(limits.command_bytes);
        notes
            .extend(cut.map(|most| format!("Command lines are cut to {most} characters; `processes` has them whole.")));
        if !notes.is_empty() {
            notes.push("A report with --from and --to, or --process, has more detail.".into());
        }
        if scope.has_gaps() {
            notes.push(
                "The timeline also shows the time between the regions, which the other sections leave out.".into(),
            );
        }
        let mut is_shared = vec![false; model.tools.len()];
        for id in model.process_ids().filter(|&id| !scope.processes[id]) {
            is_shared[model.processes[id].tool] = true;
        }
        let shared = scope.process_ids().filter(|&id| std::mem::take(&mut is_shared[model.processes[id].tool]));
        let shared_tools = shared.map(|id| texts.id(model.process_name(id))).collect();
        let data = Data {
            scope: self.scope()?,
            findings: self.findings.to_json(),
            trails,
            lanes,
            cores,
            tools: self.breakdown.iter().flat_map(rows).map(|row| texts.id(row.text("tool"))).collect(),
            shared_tools,
            marks,
            regions,
            pauses,
            samples,
            weighed,
            waits,
            wait_keys: wait_keys.unwrap_or_default(),
            stalls,
            details: details.list.into_iter().map(Detail::to_json).collect(),
            stacks: stacks.to_json(&mut texts),
            processes: cast.process_rows(&mut texts, cut),
            threads: cast.thread_rows(&mut texts),
            texts: texts.into_list(),
        };
        Ok((data, notes))
    }
}
