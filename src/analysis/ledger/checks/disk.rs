//! The root waited for a disk. If another program had filled its queue, that one is the culprit.

use super::{About, Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer, next};
use crate::analysis::graph::Via;
use crate::analysis::ledger::case::{Case, Claim, Place, Reader};
use crate::analysis::ledger::wording::Told;
use crate::analysis::ledger::{Party, Role};
use crate::analysis::{State, WaitKind};
use crate::events::Source;
use crate::model::ThreadId;

pub const CHECK: Check = Check {
    kind: "disk",
    title: "waiting for the disk",
    needs: &[&[Source::Switches], &[Source::Disk, Source::Files]],
    layer: Layer::Wait,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Awaited,
    least_share: 0.15,
    looks_for: || "A wait for a disk request or a file operation".into(),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence,
    advice,
    next: &[next("disk", About::Culprit, Source::Disk), next("files", About::Culprit, Source::Files), CULPRITS_WAITS],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    Some(Box::new(|slice, claims| {
        let Some(wait) = slice.wait.filter(|wait| wait.cause.kind.state() == State::Io) else { return };
        let own = case.model.threads[slice.thread].process;
        let ahead = case.disks.during(slice.thread, wait.spell.span).into_iter().flat_map(|(_, ahead)| ahead);
        for request in ahead {
            let is_another = |id: &ThreadId| {
                case.model.threads[*id].process != own && !case.subject.has(case.model.threads[*id].process)
            };
            if let Some(thread) = request.thread.filter(is_another) {
                let claim = slice.claim_during(request.served).map(|claim| claim.at(request.path.map(Place::File)));
                claims.extend(claim.map(|claim| Claim {
                    culprit: Party::Thread(thread),
                    via: Some(Via::Disk),
                    ..claim
                }));
            }
        }
        if wait.cause.kind != WaitKind::Paging && !super::network::is_on_a_share(case, &wait) {
            claims.push(slice.claim().at(wait.cause.path.map(Place::File)));
        }
    }))
}

fn is_a_queue(it: &Told) -> bool {
    2 * it.share.vias[Via::Disk as usize] > it.share.time
}

fn evidence(it: &Told) -> String {
    match is_a_queue(it) {
        true => {
            format!("its requests stood {} in the disk's queue behind those of {}{}", it.time, it.who, it.place("for"))
        }
        false => format!("{} waited {} for the disk{}", it.who, it.time, it.place("on")),
    }
}

fn advice(it: &Told) -> String {
    match it.case.subject.role {
        _ if is_a_queue(it) => "Stop that program, lower its I/O priority, or move one of the two to another disk.",
        Role::Window | Role::Beat { .. } => {
            "Do that I/O ahead of time, or on a thread that this one does not wait for."
        }
        _ => "Read and write less, in larger blocks or beside other work, or use a faster disk.",
    }
    .into()
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;
    use crate::analysis::graph::Via;

    #[test]
    fn it_is_a_problem_from_its_share_on() {
        let scene = |time| Scene::of(app(Script::new().compute(900 * MS).read(r"C:\big.dat", 4096, time)));
        assert_eq!(scene(300 * MS).problem("disk", "app.exe", 300.0).place, r"C:\big.dat");
        scene(100 * MS).fact("disk", 100.0);
    }

    #[test]
    fn a_program_that_fills_the_queue_is_the_culprit() {
        let backup = Script::new().repeat(30, |it, _| it.write(r"C:\all.bak", 1 << 22, 20 * MS)).wait_for_work("never");
        let reads = Script::new().repeat(20, |it, _| it.read(r"C:\a.dat", 4096, 100 * US).compute(MS));
        let scene = Scene::of(app(reads).existing(program("backup.exe", backup)));
        assert_eq!(scene.problem("disk", "backup.exe", 370.0).via, Some(Via::Disk));
    }
}
