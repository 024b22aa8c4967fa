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
