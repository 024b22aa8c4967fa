//! The root never went on: a deadlock, or a wait that nothing ended.

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::graph::Via;
use crate::analysis::ledger::case::{Case, Claim, Reader};
use crate::analysis::ledger::subjects::SHORTEST_HANG;
use crate::analysis::ledger::wording::{Told, length};
use crate::analysis::{Wait, WaitKind};
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "hang",
    title: "hanging",
    needs: &[&[Source::Switches]],
    layer: Layer::Process,
    grouping: Grouping::Together,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || {
        format!("A thread that stopped amid its work, for at least the trace's last {}", length(SHORTEST_HANG))
    },
    reader,
    cost: Cost::ItsTime,
    evidence,
    advice: |_| {
        "Take a dump of the hung process, to see what each thread waits for: a trace has no stack for a wait that never ends.".into()
    },
    next: &[next("stalls --min 100ms", About::Victim, Source::Switches)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    case.subject.is_stuck.then_some(Box::new(|slice, claims| {
        let is_open = |wait: &Wait| case.waits.schedule.timelines[slice.thread].is_last_known(wait.spell);
        let via = |wait: Wait| (wait.cause.kind == WaitKind::Lock).then_some(Via::Lock);
        claims.extend(slice.wait.filter(is_open).map(|wait| Claim { via: via(wait), ..slice.claim() }));
    }))
}

fn evidence(it: &Told) -> String {
    let what = if it.share.vias[Via::Lock as usize] > 0 { " for a lock" } else { "" };
    format!("{} waited{what} for the last {}, and had not gone on when the trace ended", it.who, it.time)
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;
    use crate::analysis::graph::Via;

    #[test]
    fn two_threads_that_wait_for_each_other_hang() {
        let other = Script::new().lock("b").compute(20 * MS).lock("a");
        let main = Script::new().lock("a").start_thread(&other).compute(40 * MS).lock("b").join_threads();
        let scene = Scene::of(app(main).stop_at(2050 * MS));
        assert_eq!(scene.problem("hang", "app.exe", 2000.0).via, Some(Via::Lock));
    }

    #[test]
    fn a_server_that_waits_for_work_does_not() {
        let main = Script::new().compute(300 * MS).wait_for_work("never");
        Scene::of(app(main).stop_at(3000 * MS)).fact("compute", 300.0);
    }
}
