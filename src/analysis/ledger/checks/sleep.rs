//! The root slept, or polled on a timer, while it was needed.

use std::cell::OnceCell;

use super::{Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer};
use crate::analysis::Purpose;
use crate::analysis::graph::Beat;
use crate::analysis::ledger::Role;
use crate::analysis::ledger::case::{Case, Reader};
use crate::analysis::ledger::wording::Told;
use crate::events::Source;
use crate::model::{Span, ThreadId};

pub const CHECK: Check = Check {
    kind: "sleep",
    title: "sleeping",
    needs: &[&[Source::Switches]],
    layer: Layer::Wait,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Awaited,
    least_share: 0.15,
    looks_for: || "A sleep or timeout, in a thread that had work or was waited for".into(),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence,
    advice: |_| {
        "Wait for the event itself in place of a timer. A sleep can last until the next tick of the clock, 15.6 ms on."
            .into()
    },
    next: &[CULPRITS_WAITS],
};

/// Names another program that was stuck behind the longest sleep.
fn evidence(it: &Told) -> String {
    let (model, path) = (it.case.model, it.case.path);
    let stuck = || {
        let sleep = it.share.stretches.iter().max_by_key(|span| span.length())?;
        let piece = path.pieces.iter().find(|piece| piece.span.contains(sleep.start))?;
        let [waiter, sleeper] = [path.links[piece.link?].waiter, piece.thread].map(|id| model.threads[id].process);
        let is_news = waiter != sleeper && waiter != it.case.subject.root(model);
        is_news.then(|| format!(", while {} waited for it", model.process_label(waiter)))
    };
    let (place, stuck) = (it.place("in"), stuck().unwrap_or_default());
    format!("{} slept or timed out {}{place}, for {} in all{stuck}", it.who, it.how_often, it.time)
}

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let (waits, subject) = (case.waits, case.subject);
    let cpu = |thread: ThreadId| waits.schedule.timelines[thread].running_time(Span::ALWAYS);
    let keeping_time = OnceCell::new();
    let find_those_keeping_time = move || {
        let keeps_time = |&thread: &ThreadId| Beat::of(waits, thread).is_some_and(|beat| beat.keeps_time);
        subject.threads(case.model).into_iter().filter(keeps_time).map(cpu).sum::<i64>()
    };
    Some(Box::new(move |slice, claims| {
        let Some(wait) = slice.wait.filter(|wait| waits.has_timed_out(slice.thread, wait.spell)) else { return };
        let is_rest = waits.judgements.of(slice.thread, wait.spell).is_rest;
        let has_a_job = matches!(subject.role, Role::Run | Role::Selected) && wait.purpose == Purpose::Held;
        // A program whose work keeps a beat lasts as long as it means to.
        let paces_itself = || {
            subject.role == Role::Run && *keeping_time.get_or_init(find_those_keeping_time) >= cpu(slice.thread).max(1)
        };
        if case.is_urgent(slice) || (!is_rest || has_a_job) && !paces_itself() {
            claims.push(slice.claim());
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn sleeps_amid_work_are_a_problem() {
        let main =
            Script::new().repeat(10, |it, round| it.function(1).compute((5 + round) * MS).function(2).sleep(30 * MS));
        Scene::of(app(main)).problem("sleep", "app.exe", 300.0);
    }

    #[test]
    fn a_program_that_keeps_a_beat_means_to_last() {
        let main = Script::new()
            .repeat(50, |it, round| it.function(1).compute((2 + round % 5) * MS).function(2).wait_for_beat(20 * MS));
        Scene::of(app(main)).has_no_problem();
    }
}
