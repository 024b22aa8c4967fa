//! The root was ready to run while another program had the CPU.

use super::{About, Audience, CULPRITS_CODE, Check, Cost, Grouping, Layer, next};
use crate::analysis::State;
use crate::analysis::graph::{Blocker, Via};
use crate::analysis::ledger::Party;
use crate::analysis::ledger::case::{Case, Claim, Reader};
use crate::analysis::what_if::Limit;
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "preempted",
    title: "waiting for a free CPU",
    needs: &[&[Source::Switches]],
    layer: Layer::Scheduler,
    grouping: Grouping::ByProgram,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || "A ready thread, with no CPU idle and other programs on some".into(),
    reader,
    cost: Cost::ReplayWithout(Limit::Outsiders),
    evidence: |it| format!("{} kept it off a CPU for {}", it.who, it.time),
    advice: |_| "Stop that program, or lower its priority below the victim's.".into(),
    next: &[CULPRITS_CODE, next("breakdown", About::Machine, Source::Switches)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let cpus = case.cpus()?;
    Some(Box::new(move |slice, claims| {
        for (blocker, time) in cpus.blockers(slice.thread, slice.span).take_while(|_| slice.state == State::Ready) {
            if let Blocker::Outsider(holder) = blocker {
                claims.push(Claim { time, culprit: Party::Thread(holder), via: Some(Via::Cpu), ..slice.claim() });
            }
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn only_a_program_that_takes_the_victims_cpu_is_blamed() {
        let hog = Script::new().priority(15).sleep(50 * MS).compute(400 * MS).wait_for_work("never");
        let run = app(Script::new().compute(200 * MS)).existing(program("hog.exe", hog));
        Scene::of(run.clone().options(|it| it.cpus = 1)).problem("preempted", "hog.exe", 400.0);
        Scene::of(run).fact("compute", 200.0);
    }
}
