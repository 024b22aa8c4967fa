//! The verdict: what the trace holds, its first problems, where the rest of the time goes, and what to run next.
//!
//! It has no analysis of its own. It puts the first rows of `findings`, and where there is no time those of `regions`,
//! into sentences.

use polars_core::frame::DataFrame;

use super::{Options, Query, Row, Trace, rows};
use crate::analysis::ledger::{self, Account, CHECKS, Role};
use crate::analysis::{ALLOC, COMMIT, Measure};
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use crate::model::{DefaultScope, Model, TraceInfo, to_ms};
use crate::session::Question;
use crate::text::{duration, grouped, in_words, quoted, times};

const MOST_PROBLEMS: usize = 5;
/// Facts fill what room the problems leave, if they have this share of their subject's time.
const MOST_ENTRIES: usize = 4;
const LEAST_FACT_PCT: f64 = 5.0;
const MOST_REGIONS: usize = 3;

/// Queries for what a trace holds beside time.
const OTHER_QUERIES: [(Source, &str, &str); 4] = [
    (Source::Counters, "counters --by thread", "what the processor counted"),
    (Source::Gc, "gc", ".NET's pauses"),
    (Source::Allocations, "hotspots --by type", "what .NET allocated"),
    (Source::Memory, "memory", "which programs grew"),
];

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// A label and a line each.
    pub about: Vec<(&'static str, String)>,
    /// In one sentence.
    pub verdict: String,
    /// The rows of `findings` that it tells: at most five problems, and then the largest facts.
    pub findings: DataFrame,
    /// What else is worth knowing, in sentences.
    pub remarks: Vec<String>,
    /// What follows the trace's path on the command line, and what that tells.
    pub next: Vec<(String, &'static str)>,
    pub warnings: Vec<String>,
}

impl Trace {
    pub(crate) fn summarize(&self, options: &Options) -> Result<Summary> {
        self.retry_downloads();
        Summary::of(&self.ask(options, DefaultScope::Machine, Summary::NEEDS | options.selection.needs())?, options)
    }
}

impl Summary {
    pub const NEEDS: Needs = ledger::NEEDS.union(Needs::just(Source::CounterSamples));

    pub fn of(question: &Question, options: &Options) -> Result<Self> {
        let (model, all) = (question.model, Query::find("findings", None)?.frame(question)?);
        let problems = rows(&all).filter(|row| is_problem(*row)).count();
        let shown = problems.min(MOST_PROBLEMS);
        let is_worth_a_line = |row: &Row| match has_time(model) {
            true => row.number("cost_pct") >= LEAST_FACT_PCT && (problems == 0 || row.text("kind") != "idle"),
            false => row.text("kind") != "unexplained" || row.text("subject") == "shutdown",
        };
        let facts = (0..).zip(rows(&all)).skip(problems).filter(|(_, row)| is_worth_a_line(row));
        let told = (0..shown as u32).chain(facts.map(|(place, _)| place).take(MOST_ENTRIES.saturating_sub(shown)));
        let mut summary = Self {
            about: about(question)?,
            verdict: verdict(model, problems, all.height()),
            findings: super::report::take_rows(&all, told.collect())?,
            warnings: question.diagnostics()?.warnings().map(ToString::to_string).collect(),
            ..Self::default()
        };
        summary.add_next(question, &options.selection.arguments(), all.height())?;
        Ok(summary)
    }

    fn add_next(&mut self, question: &Question, scope: &str, findings: usize) -> Result<()> {
        let model = question.model;
        let first_fact = self.facts().next().filter(|_| self.problems().next().is_none());
        self.next.extend(first_fact.map(|fact| (fact.text("next").to_owned(), "the detail of that")));
        self.add_regions(question, scope)?;
        let counter = Measure::names(model)?.into_iter().find(|name| ![COMMIT, ALLOC].contains(name));
        let by_counter = format!("hotspots --weight {}", quoted(counter.unwrap_or_default()));
        let of_this_trace = [
            (counter.is_some(), by_counter.as_str(), "which code caused those events"),
            (findings == 0 && model.has(Source::Processes), "processes", "what ran; choose one with --process"),
            (has_time(model) && findings > self.findings.height(), "findings", "every finding"),
            (has_time(model), "findings --by check", "what was checked, and what could not be"),
            (!has_time(model) && !model.providers.is_empty(), "log", "the events, with their fields"),
            (!has_time(model), "events", "what was recorded"),
        ];
        let others = OTHER_QUERIES.map(|(source, query, tells)| (model.has(source), query, tells));
        for (_, query, tells) in of_this_trace.into_iter().chain(others).filter(|(applies, ..)| *applies) {
            self.next.push((format!("{query}{scope}"), tells));
        }
        Ok(())
    }

    pub fn problems(&self) -> impl Iterator<Item = Row<'_>> {
        rows(&self.findings).filter(|row| is_problem(*row))
    }

    pub fn facts(&self) -> impl Iterator<Item = Row<'_>> {
        rows(&self.findings).filter(|row| !is_problem(*row))
    }

    /// A finding's victim, cost and cause.
    pub fn headline(finding: Row) -> String {
        let (kind, victim) = (finding.text("kind"), finding.text("victim"));
        let title = CHECKS.iter().find(|check| check.kind == kind).map_or(kind, |check| check.title);
        let culprit = Some(finding.text("culprit")).filter(|culprit| !culprit.is_empty() && *culprit != victim);
        let (cost, culprit) =
            (duration(finding.number("cost_ms")), culprit.map(|it| format!(": {it}")).unwrap_or_default());
        let victim = if finding.text("subject") == "shutdown" { "The shutdown" } else { victim };
        let whole = match finding.text("subject") {
            "window" => " of the time frozen",
            "beat" | "worker" | "region" => " of the slow moments",
            _ => "",
        };
        format!("{victim} lost {cost} ({:.0}%{whole}) to {title} [{kind}{culprit}]", finding.number("cost_pct"))
    }

    /// A fact with its share of the subject's time.
    pub fn sentence(fact: Row) -> String {
        let (share, whole) = (fact.number("cost_pct"), duration(fact.number("subject_ms")));
        match fact.text("subject") {
            "run" | "selected" => {
                format!("{share:.0}% of {}'s {whole}: {}", fact.text("victim"), fact.text("evidence"))
            }
            "work" => format!("{share:.0}% of {}'s {whole} of work: {}", fact.text("victim"), fact.text("evidence")),
            _ => fact.text("evidence").into(),
        }
    }

    /// Where a trace has no time, its longest regions are all that there is to tell.
    fn add_regions(&mut self, question: &Question, scope: &str) -> Result<()> {
        let model = question.model;
        if !model.has(Source::Regions) || has_time(model) && model.logs_only_windows() {
            return Ok(());
        }
        self.next.push((format!("regions{scope}"), "how long the program's own regions took"));
        let totals =
            if has_time(model) { DataFrame::default() } else { Query::find("regions", None)?.frame(question)? };
        let longest = || rows(&totals).filter(|row| row.number("count") > 0.0).take(MOST_REGIONS);
        for row in longest() {
            let [total, usual, most] = ["total_ms", "median_ms", "max_ms"].map(|it| duration(row.number(it)));
            let (name, provider, count) = (row.text("region"), row.text("provider"), row.number("count") as usize);
            let spread =
                if count > 1 { format!(" in all: usually {usual}, and at most {most}") } else { String::new() };
            self.remarks.push(format!("The region {name} of {provider} ran {}, for {total}{spread}.", times(count)));
        }
        if let Some(row) =
            longest().filter(|row| row.number("count") > 1.0).max_by_key(|row| row.number("count") as u64)
        {
            let command = format!("regions {} --by instance{scope}", quoted(row.text("region")));
            self.next.push((command, "the slowest of those, with their fields"));
        }
        Ok(())
    }
}

fn is_problem(finding: Row) -> bool {
    finding.text("verdict") == "problem"
}

fn has_time(model: &Model) -> bool {
    model.has(Source::Samples) || model.has(Source::Switches)
}

fn verdict(model: &Model, problems: usize, findings: usize) -> String {
    match problems {
        0 if !has_time(model) => {
            let (whose, remedy) = match model.diagnostics.faults().next() {
                None => ("This trace", "Record"),
                Some(_) => ("What could be read", "Unless the warnings explain that, record"),
            };
            let how = Source::Samples.how_to_record();
            format!(
                "{whose} has no CPU samples or context switches, so it cannot tell which code took the time. {remedy} with {how}."
            )
        }
        0 if findings == 0 => "No problem found: apart from the tracing itself, nothing was busy or held up.".into(),
        0 if model.has(Source::Wakeups) => "No problem found.".into(),
        0 => "No problem found in what was recorded.".into(),
        1 => "1 problem found.".into(),
        2..=MOST_PROBLEMS => format!("{problems} problems found."),
        _ => format!("{problems} problems found; these are the {MOST_PROBLEMS} dearest."),
    }
}

fn about(question: &Question) -> Result<Vec<(&'static str, String)>> {
    let (model, info, scope) = (question.model, &question.model.info, &question.scope);
    let shutdown = question.ledger()?.accounts.iter().find(|account| account.subject.role == Role::Shutdown);
    let start =
        shutdown.and_then(|account| account.subject.episodes.first()).map_or(info.span.start, |it| it.span.start);
    let (length, silence) = (duration(to_ms(info.span.end - start)), to_ms(start - info.span.start) / 60_000.0);
    let cpus = if info.cpus == 1 { "1 CPU".into() } else { format!("{} CPUs", info.cpus) };
    let mut trace =
        format!("{length} of {} on {cpus}; {} records", windows_name(info), grouped(info.records as f64, 0));
    trace.extend((silence >= 1.0).then(|| format!(", after {} minutes of silence", grouped(silence, 0))));
    // Nobody misses what is recorded only on request.
    let lacking = |source: &Source| {
        source.about().on_request.is_none() && CHECKS.iter().any(|it| it.lacks(|it| model.has(it)) == Some(*source))
    };
    let missing =
        in_words(Source::ALL.into_iter().filter(lacking).map(|it| it.description().to_owned()).collect(), usize::MAX);
    let is_narrow = !scope.is_whole_machine() || scope.window != crate::model::Span::ALWAYS;
    let lines = [
        ("Trace", trace),
        ("Program", question.ledger()?.accounts.first().and_then(|it| program(question, it)).unwrap_or_default()),
        ("Logged", if has_time(model) { String::new() } else { providers(model) }),
        ("Missing", missing),
        ("Scope", if is_narrow { scope.description.clone() } else { String::new() }),
    ];
    Ok(lines.into_iter().filter(|(_, line)| !line.is_empty()).collect())
}

/// How long the selected or busiest program took, and how many CPUs it used.
fn program(question: &Question, account: &Account) -> Option<String> {
    let (model, subject) = (question.model, &account.subject);
    let span = subject.episodes.first().filter(|_| has_time(model))?.span;
    let verb = match subject.role {
        Role::Run if !subject.is_stuck => "lived",
        Role::Run | Role::Work { .. } => "was seen for",
        _ => return None,
    };
    let selected = span.clip(question.scope.window)?;
    let times = model.process_cpu_times(selected).ok()?;
    let cores = subject.members.iter().map(|&id| times[id]).sum::<i64>() as f64 / selected.length() as f64;
    let (name, cpus) = (model.process_label(model.threads[subject.victim].process), model.info.cpus);
    let with = match subject.members.len() {
        ..=1 => String::new(),
        count => format!(" ({} processes)", grouped(count as f64, 0)),
    };
    let part = if selected == span {
        String::new()
    } else {
        format!(" in the {} selected", duration(to_ms(selected.length())))
    };
    Some(format!("{name}{with} {verb} {}, and used {cores:.1} of {cpus} CPUs{part}", duration(to_ms(span.length()))))
}

fn providers(model: &Model) -> String {
    const MOST_NAMED: usize = 6;
    in_words(
        model.providers.iter().map(|(name, count)| format!("{name} ({})", grouped(*count as f64, 0))).collect(),
        MOST_NAMED,
    )
}

fn windows_name(info: &TraceInfo) -> String {
    let name = match (info.os_version, info.os_build) {
        ((6, 1), _) => "7",
        ((6, 2), _) => "8",
        ((6, 3), _) => "8.1",
        ((10, _), 20348) => "Server 2022",
        ((10, _), 22000..) => "11",
        ((10, _), _) => "10",
        _ => return format!("Windows {}.{} (build {})", info.os_version.0, info.os_version.1, info.os_build),
    };
    format!("Windows {name} (build {})", info.os_build)
}
