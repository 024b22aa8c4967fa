//! The whole machine stood still: threads were on its CPUs, and yet nothing ran.

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::ledger::Party;
use crate::analysis::ledger::case::{Case, Claim, Reader};
use crate::diagnostics::Code;
use crate::events::Source;
use crate::model::{Span, ThreadState};

const EDGE_PARTS: i64 = 10;

pub const CHECK: Check = Check {
    kind: "suspended",
    title: "the machine standing still",
    needs: &[&[Source::Switches], &[Source::Samples]],
    layer: Layer::Machine,
    grouping: Grouping::Together,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || "A time in which threads were on CPUs, and none was sampled or switched".into(),
    reader,
    cost: Cost::ItsTime,
    evidence: |it| format!("the whole machine stood still for {}", it.time),
    advice: |_| "Keep the machine from sleeping, or its host from pausing it, and record again.".into(),
    next: &[next("parallelism --by time", About::Machine, Source::Switches)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let timelines = case.waits.schedule.timelines;
    case.model.diagnostics.has(Code::SamplesContradictSwitches).then_some(())?;
    let silences =
        timelines.iter().flat_map(|timeline| timeline.spells().filter(|it| timeline.is_silence_in_a_run(*it)));
    let mut standstills = Span::union(silences.map(|spell| spell.span).collect());
    standstills.retain(|span| {
        // The CPUs do not all stop and start at one instant.
        let middle = Span::new(span.start + span.length() / EDGE_PARTS, span.end - span.length() / EDGE_PARTS);
        timelines.iter().all(|timeline| timeline.within(middle).all(|it| it.state != ThreadState::Running))
    });
    Some(Box::new(move |slice, claims| {
        claims
            .extend(slice.claims_within(&standstills).map(|claim| Claim { culprit: Party::Machine, ..claim.at(None) }));
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn time_without_samples_or_switches_is_nobodys_computing() {
        let main = Script::new().compute(100 * MS).machine_stands_still(5000 * MS).compute(100 * MS);
        Scene::of(app(main)).problem("suspended", "", 5000.0);
    }
}
