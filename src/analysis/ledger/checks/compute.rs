//! The root ran its own code, or stood in line behind its own program's.

use super::{Audience, CULPRITS_CODE, Check, Cost, Grouping, Layer, VICTIMS_THREADS};
use crate::analysis::State;
use crate::analysis::graph::Via;
use crate::analysis::ledger::Role;
use crate::analysis::ledger::case::{Case, Reader};
use crate::analysis::ledger::wording::{Told, length};
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "compute",
    title: "computing",
    needs: &[&[Source::Samples, Source::Switches]],
    layer: Layer::Rest,
    grouping: Grouping::ByProgram,
    matters_to: Audience::Deadline,
    least_share: 0.1,
    looks_for: || "Running code of no other kind".into(),
    reader,
    cost: Cost::ItsTime,
    evidence,
    advice,
    next: &[CULPRITS_CODE, VICTIMS_THREADS],
};

fn reader<'a>(_: &'a Case) -> Option<Reader<'a>> {
    Some(Box::new(|slice, claims| {
        claims.extend(matches!(slice.state, State::Compute | State::Ready).then(|| slice.claim()));
    }))
}

fn evidence(it: &Told) -> String {
    let (time, ready) = (it.share.time, it.share.ready);
    let is_mostly = |via: Via| 2 * it.share.vias[via as usize] > time;
    let holding = if is_mostly(Via::Lock) { " with a lock that others waited for" } else { "" };
    match 10 * ready > time {
        true => format!(
            "{} computed for {}{}, and waited {} for a CPU",
            it.who,
            length(time - ready),
            it.place("in"),
            length(ready)
        ),
        false => format!("{} computed for {}{holding}{}", it.who, length(time - ready), it.place("in")),
    }
}

fn advice(it: &Told) -> String {
    match it.case.subject.role {
        _ if 2 * it.share.ready > it.share.time => "Run fewer threads at once, or use more cores.",
        Role::Window => "Make that code faster, or let the window's thread go on without waiting for it.",
        Role::Beat { .. } => "Make that code faster, or move it to a thread that has no beat to keep.",
        _ => "Make the hottest code faster, or share the work among more cores.",
    }
    .into()
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn it_is_a_fact_of_a_run() {
        Scene::of(app(Script::new().compute(900 * MS))).fact("compute", 900.0);
    }

    #[test]
    fn it_is_a_problem_once_it_freezes_a_window() {
        let scene = |time| Scene::of(Workload::new(CPUS).existing(window(|turn| turn.compute(time))));
        scene(900 * MS).problem("compute", "app.exe", 900.0);
        scene(150 * MS).has_no_problem();
    }
}
