//! The rows of `findings`: as the page lists them, and with what it takes to show each one in the timeline.

use polars_core::prelude::DataFrame;
use serde_json::{Map, Value, json};

use super::data::Writer;
use crate::analysis::ledger::{Account, Finding, length, thread_in_words};
use crate::analysis::{Frame, FrameReader};
use crate::error::Result;
use crate::model::paths::file_name;
use crate::model::{Model, ProcessId, Span, StackId, ThreadId};
use crate::output::data::json_value;
use crate::output::flamegraph::Origin;
use crate::output::{Mask, printable};
use crate::query::{Query, Report, Row, Summary, rows};
use crate::session::Question;

const MOST_FINDINGS: usize = 200;
const MOST_FRAMES: usize = 100;
/// As many as a finding's evidence lists.
const MOST_EPISODES: usize = 5;

pub struct Findings {
    /// Masked.
    frame: DataFrame,
    pub left_out: usize,
    /// Those that the summary tells, and then the others.
    pub told: Vec<Entry>,
    pub others: Vec<Entry>,
}

pub struct Entry {
    pub rank: usize,
    pub kind: String,
    pub headline: String,
    /// Only for a problem. A fact's headline is all that there is to say.
    pub detail: Option<Detail>,
}

pub struct Detail {
    pub evidence: String,
    pub advice: String,
    pub next: String,
}

impl Entry {
    fn of(row: Row) -> Self {
        let text = |column| row.text(column).to_owned();
        let is_problem = row.text("verdict") == "problem";
        Self {
            rank: row.number("rank") as usize,
            kind: text("kind"),
            headline: if is_problem { Summary::headline(row) } else { Summary::sentence(row) },
            detail: is_problem.then(|| Detail {
                evidence: text("evidence"),
                advice: text("advice"),
                next: text("next"),
            }),
        }
    }
}

impl Findings {
    pub fn of(question: &Question, summary: &Summary, mask: &Mask) -> Result<Self> {
        let mut report = Report { frame: Query::find("findings", None)?.frame(question)?, ..Report::default() };
        report.keep_top(MOST_FINDINGS)?;
        mask.report(&mut report)?;
        let is_told = |entry: &Entry| rows(&summary.findings).any(|row| row.number("rank") as usize == entry.rank);
        let (told, others) = rows(&report.frame).map(Entry::of).partition(is_told);
        Ok(Self { frame: report.frame, left_out: report.omitted_rows, told, others })
    }

    /// As `findings --format json` gives them.
    pub fn to_json(&self) -> Vec<Map<String, Value>> {
        let cell = |row: Row, name: &str| match json_value(row.value(name)) {
            Value::String(text) => printable(&text).into(),
            other => other,
        };
        let names = self.frame.get_column_names();
        rows(&self.frame).map(|row| names.iter().map(|name| (name.to_string(), cell(row, name))).collect()).collect()
    }
}

/// The threads that the timeline must draw for the findings, those of the first finding first.
pub fn threads_on_trails(judged: &Question) -> Result<Vec<ThreadId>> {
    let findings = judged.ledger()?.findings().take(MOST_FINDINGS);
    Ok(findings.flat_map(|(_, finding)| &finding.trail).map(|stop| stop.thread).collect())
}

impl Writer<'_, '_> {
    /// One for each row. `judged` is the question that found them, whose scope may be wider than the page's.
    pub fn trails(&mut self, judged: &Question) -> Result<Vec<Value>> {
        let (ledger, mut trails) = (judged.ledger()?, Vec::new());
        for (account, finding) in ledger.findings().take(MOST_FINDINGS) {
            let stops: Vec<Value> = (finding.trail.iter())
                .map(|it| {
                    json!([
                        self.cast.thread(it.thread),
                        it.span.start,
                        it.span.end,
                        it.is_held_up,
                        it.via.map(|it| it.name())
                    ])
                })
                .collect();
            trails.push(json!({
                "account": ledger.accounts.iter().position(|other| std::ptr::eq(other, account)),
                "start": finding.worst.start,
                "end": finding.worst.end,
                "victim": self.cast.thread(account.subject.victim),
                "culprit": finding.culprit_thread.map(|thread| self.cast.thread(thread)),
                "stops": stops,
                "stack": self.frames(judged, finding.stack)?,
                "region": self.texts.maybe(account.subject.region.as_deref()),
                "mentions": self.mentions(account, finding),
            }));
        }
        Ok(trails)
    }

    /// Innermost first. Each is `[function, module, origin, whether it has a name, file, line]`.
    fn frames(&mut self, judged: &Question, stack: Option<StackId>) -> Result<Vec<Value>> {
        let names = judged.names()?;
        let mut reader = FrameReader::reshaping(judged.model, names);
        let frames = if stack.is_some() { reader.read_merged(stack) } else { &[] };
        let row = |&Frame { function, line, .. }: &Frame| {
            let [name, module] =
                [names.function_name(function), names.module_name(function)].map(|it| self.texts.id(it));
            let (line, is_named) = (&names.lines[line], names.functions[function].is_named());
            let file = self.texts.maybe(line.file.as_deref().map(file_name));
            json!([name, module, Origin::of(names, function), is_named, file, line.number])
        };
        Ok(frames.iter().take(MOST_FRAMES).map(row).collect())
    }

    /// The words in a finding's sentences that name something, each as `[words, kind, which]`.
    fn mentions(&mut self, account: &Account, finding: &Finding) -> Vec<Value> {
        let (model, subject) = (self.question.model, &account.subject);
        let sentences = format!("{} {}", finding.evidence, finding.advice).to_lowercase();
        let is_named = |words: &str| sentences.contains(&words.to_lowercase());
        let on_trail = || finding.trail.iter().rev().map(|stop| model.threads[stop.thread].process);
        let victim = model.threads[subject.victim].process;
        let mut mentions = Vec::new();
        for (tool, name) in model.tools.iter().enumerate() {
            let has_name = |id: &ProcessId| model.processes[*id].tool.index() == tool;
            if !is_named(name) && !has_name(&victim) && finding.culprit.as_deref() != Some(name) {
                continue;
            }
            let certain = finding.culprit_process.into_iter().chain([victim]).find(has_name);
            let namesakes = || model.process_ids().filter(has_name);
            let nearest = || namesakes().max_by_key(|&id| model.processes[id].life.overlap(finding.worst));
            let Some(process) = certain.or_else(|| on_trail().find(has_name)).or_else(nearest) else { continue };
            let kind = if certain.is_some() || namesakes().count() == 1 { "process" } else { "tool" };
            mentions.push(json!([self.texts.id(name), kind, self.cast.process(process)]));
            let known = finding.culprit_thread.into_iter().chain([subject.victim]);
            let threads = known.filter(|&id| has_name(&model.threads[id].process));
            for thread in threads.chain(model.processes[process].threads.iter().copied()) {
                for words in names_of(model, thread).filter(|words| is_named(words)) {
                    mentions.push(json!([self.texts.id(&words), "thread", self.cast.thread(thread)]));
                }
            }
        }
        let has_part = |span: &Span| span.overlapping(&finding.spans).iter().any(|part| part.overlap(*span) > 0);
        let episodes = subject.episodes.iter().map(|episode| episode.span).filter(|_| !subject.role.is_a_program());
        let mut episodes: Vec<_> = episodes.filter(|span| is_named(&length(span.length())) && has_part(span)).collect();
        episodes.sort_by_key(|span| -span.length());
        for span in episodes.into_iter().take(MOST_EPISODES) {
            mentions.push(json!([self.texts.id(&length(span.length())), "time", [span.start, span.end]]));
        }
        mentions
    }
}

/// The ways in which the checks name a thread. One that is alone goes by its process's name.
fn names_of(model: &Model, thread: ThreadId) -> impl Iterator<Item = String> {
    let has_siblings = model.process_of(thread).threads.len() > 1;
    let by_id = model.threads[thread].name.is_empty().then(|| model.thread_label(thread));
    has_siblings.then(|| thread_in_words(model, thread)).into_iter().chain(by_id)
}
