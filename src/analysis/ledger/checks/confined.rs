//! The root was ready to run while CPUs stood idle: it is kept to others, by affinity or as background work.

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::State;
use crate::analysis::graph::Cpus;
use crate::analysis::graph::{Blocker, Via};
use crate::analysis::ledger::case::{Case, Claim, Reader};
use crate::analysis::ledger::wording::length;
use crate::analysis::what_if::Limit;
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "confined",
    title: "waiting beside idle CPUs",
    needs: &[&[Source::Switches]],
    layer: Layer::Scheduler,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || format!("A thread that is ready for {} or more beside an idle CPU", length(Cpus::DISPATCH)),
    reader,
    cost: Cost::ReplayWithout(Limit::Confinement),
    evidence: |it| format!("{} waited {} for a CPU while others stood idle", it.who, it.time),
    advice: |_| {
        "Lift its affinity, or raise its priority or the power mode: Windows keeps background work on efficiency cores."
            .into()
    },
    next: &[next("parallelism --by time", About::Victim, Source::Switches)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let cpus = case.cpus()?;
    Some(Box::new(move |slice, claims| {
        for (blocker, time) in cpus.blockers(slice.thread, slice.span).take_while(|_| slice.state == State::Ready) {
            claims.extend((blocker == Blocker::IdleCpu).then(|| Claim { time, via: Some(Via::Cpu), ..slice.claim() }));
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn threads_that_queue_beside_idle_cpus_are_confined() {
        let scene = |cpus: u64| {
            let worker = Script::new().affinity(cpus).compute(100 * MS);
            Scene::of(app(Script::new().repeat(4, |main, _| main.start_thread(&worker)).join_threads()))
        };
        scene(0b1).problem("confined", "app.exe", 300.0);
        scene(0b1111).has_no_problem();
    }
}
