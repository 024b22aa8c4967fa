//! .NET had stopped the root's process to collect garbage.

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::WaitKind;
use crate::analysis::ledger::case::{Case, Reader};
use crate::analysis::ledger::wording::Told;
use crate::events::Source;
use crate::model::Pauses;

pub const CHECK: Check = Check {
    kind: "gc",
    title: "collecting garbage",
    needs: &[&[Source::Gc]],
    layer: Layer::Process,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || "The pauses that .NET logs".into(),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence,
    advice: |_| {
        "Allocate less, above all of large or long-lived objects, or try the concurrent or server collector.".into()
    },
    next: &[next("gc --by pause", About::Machine, Source::Gc)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let pauses = Pauses::of(case.model).ok().filter(|_| case.model.has(Source::Gc))?;
    Some(Box::new(move |slice, claims| {
        let paused = pauses.of_process(case.model.threads[slice.thread].process);
        // A thread that was waiting anyway lost nothing by it.
        let was_stopped = slice.wait.is_none_or(|wait| wait.cause.kind == WaitKind::Gc);
        claims.extend(slice.claims_within(paused).filter(|_| was_stopped).map(|claim| claim.at(None)));
    }))
}

fn evidence(it: &Told) -> String {
    format!(".NET paused {} {} to collect garbage, for {} in all", it.program, it.how_often, it.time)
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn pauses_are_a_problem_from_their_share_on() {
        let scene = |time| {
            Scene::of(app(
                Script::new().repeat(5, |it, number| it.compute(100 * MS).collect_garbage(number as u32, time))
            ))
        };
        scene(40 * MS).problem("gc", "app.exe", 200.0);
        scene(4 * MS).fact("gc", 20.0);
    }
}
