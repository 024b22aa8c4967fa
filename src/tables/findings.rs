//! The ledger's findings, and the checks behind them.

use super::{Columns, Described};
use crate::analysis::ledger::{CHECKS, Check};
use crate::error::Result;
use crate::model::to_ms;
use crate::session::Question;

pub fn findings(question: &Question) -> Result<Described> {
    let model = question.model;
    let rows: Vec<_> =
        (1_i64..).zip(question.ledger()?.findings()).map(|(rank, (account, it))| (rank, account, it)).collect();
    Columns::of(&rows)
        .int("rank", "From 1: problems first, by cost, and then facts", |(rank, ..)| *rank)
        .text("verdict", "`problem`: worth removing. `fact`: where the rest of the time goes", |(.., it)| {
            if it.is_problem { "problem" } else { "fact" }
        })
        .text("kind", "What the root was doing", |(.., it)| it.check.kind)
        .float("cost_ms", "What removing it would save the victim; for a fact, its time", |(.., it)| {
            Some(to_ms(it.cost))
        })
        .float("cost_pct", "That as a share of the subject's time", |(_, account, it)| {
            Some(100.0 * it.cost as f64 / account.time.max(1) as f64)
        })
        .int("count", "How often it happened", |(.., it)| it.count)
        .float("start_ms", "When the worst instance began", |(.., it)| Some(to_ms(it.worst.start)))
        .float("end_ms", "When it ended", |(.., it)| Some(to_ms(it.worst.end)))
        .text("victim", "The program that waited", |(_, account, _)| {
            model.process_name(model.threads[account.subject.victim].process)
        })
        .int("victim_pid", "Windows' id of its process", |(_, account, _)| model.process_of(account.subject.victim).pid)
        .int("victim_tid", "That of the thread that waited, or of its main thread", |(_, account, _)| {
            model.threads[account.subject.victim].tid
        })
        .maybe_text("culprit", "The root's program or driver, which may be the victim's own", |(.., it)| {
            it.culprit.as_ref()
        })
        .int("culprit_pid", "Windows' id of its process; null where many share the blame", |(.., it)| {
            it.culprit_process.and_then(|id| model.processes[id].pid)
        })
        .int("culprit_tid", "That of its thread, likewise", |(.., it)| {
            it.culprit_thread.map(|id| model.threads[id].tid)
        })
        .maybe_text("via", "How the victim was tied to the root; null where it was the root itself", |(.., it)| {
            Some(it.via()?.name())
        })
        .maybe_text("place", "The function, module, file or driver at the root", |(.., it)| it.place.as_ref())
        .text("evidence", "One sentence of figures from the trace", |(.., it)| &it.evidence)
        .text("advice", "What to try", |(.., it)| &it.advice)
        .text("next", "What follows the trace's name in a command that shows the detail", |(.., it)| &it.next)
        .flag("inferred", "Whether the trace only suggests it, for lack of some events", |(.., it)| it.is_inferred)
        .text(
            "subject",
            "What was waited for: run, work, window, beat, worker, region, selected or shutdown",
            |(_, account, _)| account.subject.role.name(),
        )
        .float("time_ms", "Its part of the subject's time", |(.., it)| Some(to_ms(it.time)))
        .float("subject_ms", "The subject's time", |(_, account, _)| Some(to_ms(account.time)))
        .finish()
}

pub fn checks(question: &Question) -> Result<Described> {
    let (model, ledger) = (question.model, question.ledger()?);
    let problems = |check: &Check| {
        let kind = check.kind;
        ledger.findings().filter(move |(_, it)| it.is_problem && it.check.kind == kind).map(|(_, it)| it.cost)
    };
    let lacks = |check: &Check| check.lacks(|source| model.has(source));
    Columns::of(CHECKS)
        .text("kind", "The kind that the check names", |check| check.kind)
        .text(
            "status",
            "`found` if it is a problem here; else `clear`, or `not recorded` if the trace cannot tell",
            |check| match (problems(check).next(), lacks(check)) {
                (Some(_), _) => "found",
                (None, Some(_)) => "not recorded",
                (None, None) => "clear",
            },
        )
        .float("cost_ms", "That of its dearest problem", |check| problems(check).max().map(to_ms))
        .text("looks_for", "What it takes for that kind", |check| (check.looks_for)())
        .text("threshold", "When that is a problem", |check| check.threshold())
        .maybe_text("record", "What the trace lacks for it, and the command that records that", |check| {
            lacks(check).map(|source| format!("{}: {}", source.description(), source.how_to_record()))
        })
        .finish()
}
