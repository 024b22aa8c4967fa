//! The root waited for a socket, or for a file on another machine.

use super::{Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer};
use crate::analysis::ledger::Role;
use crate::analysis::ledger::case::{Case, Place, Reader};
use crate::analysis::{Purpose, Wait, WaitKind};
use crate::events::Source;
use crate::model::paths;

pub const CHECK: Check = Check {
    kind: "network",
    title: "waiting for the network",
    needs: &[&[Source::Switches], &[Source::WaitStacks]],
    layer: Layer::Wait,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Awaited,
    least_share: 0.15,
    looks_for: || "A wait for an answer in the socket libraries, or for a file on a share".into(),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence: |it| format!("{} waited {} for the network, {}{}", it.who, it.time, it.how_often, it.place("at")),
    advice: |_| "Make fewer round trips, or make them at the same time; or bring the data nearer.".into(),
    next: &[CULPRITS_WAITS],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    Some(Box::new(|slice, claims| {
        let Some(wait) = slice.wait else { return };
        let driver = || case.waits.schedule.timelines[slice.thread].wakeup_of(wait.spell)?.driver;
        let by_a_packet = || driver().and_then(|it| case.waits.sites.kind_ended_by(it)) == Some(WaitKind::Network);
        // A server that waits for requests is idle, but a server seldom runs to its end.
        let is_certain = wait.purpose == Purpose::Held || case.is_urgent(slice);
        let wants_an_answer =
            is_certain || wait.purpose == Purpose::InDoubt && matches!(case.subject.role, Role::Run | Role::Selected);
        if is_on_a_share(case, &wait) {
            claims.push(slice.claim().at(wait.cause.path.map(Place::File)));
        } else if wants_an_answer
            && wait.spell.waker.is_none()
            && (wait.cause.kind == WaitKind::Network || by_a_packet())
        {
            claims.push(slice.claim().inferred_if(!is_certain));
        }
    }))
}

pub fn is_on_a_share(case: &Case, wait: &Wait) -> bool {
    let path = case.model.events.path(wait.cause.path).filter(|_| wait.cause.kind == WaitKind::File);
    path.is_some_and(paths::is_on_a_share)
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn a_run_waits_for_its_answers() {
        let main = Script::new().repeat(10, |it, _| it.function(1).compute(10 * MS).function(2).receive(30 * MS));
        Scene::of(app(main)).problem("network", "app.exe", 300.0);
    }

    #[test]
    fn a_server_does_not_wait_for_its_requests() {
        let main = Script::new().repeat(10, |it, _| it.function(1).receive(60 * MS).function(2).compute(30 * MS));
        Scene::of(Workload::new(CPUS).existing(program("app.exe", main.wait_for_work("never")))).has_no_problem();
    }
}
