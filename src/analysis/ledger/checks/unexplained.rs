//! The trace cannot tell.

use super::{Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer};
use crate::analysis::graph::Via;
use crate::analysis::ledger::Role;
use crate::analysis::ledger::case::{Case, Claim, Reader};
use crate::analysis::ledger::wording::Told;
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "unexplained",
    title: "waiting",
    needs: &[],
    layer: Layer::Rest,
    grouping: Grouping::ByProgram,
    matters_to: Audience::Deadline,
    least_share: 0.2,
    looks_for: || "Time that no other check explains".into(),
    reader,
    cost: Cost::ItsTime,
    evidence,
    advice,
    next: &[CULPRITS_WAITS],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let is_by_exits = case.subject.role == Role::Shutdown;
    Some(Box::new(move |slice, claims| {
        let claim = slice.claim();
        claims.push(if is_by_exits { Claim { via: Some(Via::Exit), ..claim } } else { claim });
    }))
}

fn evidence(it: &Told) -> String {
    match it.case.subject.role {
        Role::Shutdown => format!("{} went by with nothing ending, until {} did", it.time, it.who),
        _ if !it.case.model.has(Source::Switches) => {
            format!("the trace does not tell what {} did for {}", it.who, it.time)
        }
        _ => format!("{} waited {}{}, and the trace does not tell what for", it.who, it.time, it.place("in")),
    }
}

fn advice(it: &Told) -> String {
    let wanted = [Source::Switches, Source::Wakeups, Source::WaitStacks, Source::Disk, Source::Files];
    match wanted.into_iter().find(|&source| !it.case.model.has(source)) {
        Some(source) => format!("Record {} too: {}.", source.description(), source.how_to_record()),
        None => "See which call it waited in; symbols for Windows and for the program give that a name.".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn without_wake_ups_a_wait_for_an_outsider_has_no_culprit_but_the_victim() {
        let server = Script::new()
            .wait_for_work(r"Global\asked")
            .compute(600 * MS)
            .signal(r"Global\done")
            .wait_for_work("never");
        let client = window(|turn| turn.function(3).signal(r"Global\asked").wait(r"Global\done"));
        let mut run = Workload::new(CPUS).existing(client).existing(program("server.exe", server));
        Scene::of(run.clone()).problem("compute", "server.exe", 600.0);
        run.recording.wakeups = false;
        Scene::of(run).problem("unexplained", "app.exe", 600.0);
    }
}
