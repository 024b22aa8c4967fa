//! The root had nothing to do: it waited for input, for work, or for its next beat.

use super::{Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer};
use crate::analysis::ledger::case::{Case, Reader};
use crate::analysis::{Purpose, Wait, WaitKind};
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "idle",
    title: "waiting for input or work",
    needs: &[&[Source::Switches]],
    layer: Layer::Company,
    grouping: Grouping::Together,
    matters_to: Audience::Nobody,
    least_share: 1.0,
    looks_for: || "Waiting in an idle loop, when nothing was waiting for the thread".into(),
    reader,
    cost: Cost::ItsTime,
    evidence: |it| format!("{} waited {} for input, work or a beat", it.who, it.time),
    advice: |_| "Nothing: it was not working, so select the time in which it was slow with --from and --to.".into(),
    next: &[CULPRITS_WAITS],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    Some(Box::new(|slice, claims| {
        let is_idle = |wait: &Wait| {
            let is_unneeded = wait.purpose != Purpose::Held && !case.is_urgent(slice);
            let waits_for_the_time = case.waits.has_timed_out(slice.thread, wait.spell);
            let is_rest = case.waits.judgements.of(slice.thread, wait.spell).is_rest;
            waits_for_the_time || is_rest && (is_unneeded || wait.cause.kind == WaitKind::Ui)
        };
        claims.extend(slice.wait.filter(is_idle).map(|_| slice.claim()));
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn waiting_for_input_is_no_problem_however_long() {
        let main = Script::new().repeat(5, |it, _| it.function(1).get_input(400 * MS).function(2).compute(20 * MS));
        Scene::of(app(main)).fact("idle", 2000.0);
    }
}
