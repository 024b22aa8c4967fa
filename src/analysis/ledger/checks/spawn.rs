//! The root was starting processes, one after another.

use rustc_hash::FxHashMap;

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::State;
use crate::analysis::ledger::case::{Case, Reader};
use crate::analysis::ledger::wording::length;
use crate::events::Source;
use crate::model::{MS, Span, ThreadId};

const FEWEST_STARTS: usize = 8;
const AROUND_A_START: i64 = 50 * MS;

pub const CHECK: Check = Check {
    kind: "spawn",
    title: "starting processes",
    needs: &[&[Source::Samples]],
    layer: Layer::Code,
    grouping: Grouping::Together,
    matters_to: Audience::Awaited,
    least_share: 0.2,
    looks_for: || {
        format!(
            "Time outside a program's own code within {} of its starting a process, of at least {FEWEST_STARTS}",
            length(AROUND_A_START)
        )
    },
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence: |it| format!("{} spent {} starting processes", it.who, it.time),
    advice: |_| {
        "Start fewer processes: give each more work, or avoid a shell for each command. Under Cygwin a fork costs most."
            .into()
    },
    next: &[next("breakdown", About::Victim, Source::Samples)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let model = case.model;
    let mut starts: FxHashMap<ThreadId, Vec<Span>> = FxHashMap::default();
    let children = case.subject.members.iter().map(|&id| &model.processes[id]).filter(|child| child.started);
    for (creator, time) in children.filter_map(|it| Some((model.threads[*it.threads.first()?].creator?, it.life.start)))
    {
        starts.entry(creator).or_default().push(Span::new(time - AROUND_A_START, time + AROUND_A_START));
    }
    if starts.values().map(Vec::len).sum::<usize>() < FEWEST_STARTS || !model.has(Source::Samples) {
        return None;
    }
    let starts: FxHashMap<_, _> = starts.into_iter().map(|(thread, spans)| (thread, Span::union(spans))).collect();
    let names = case.waits.names;
    let mut is_in_windows =
        case.by_stack(move |frames| frames.first().is_some_and(|it| !names.functions[it.function].is_own));
    Some(Box::new(move |slice, claims| {
        let Some(starts) = starts.get(&slice.thread).filter(|_| slice.state == State::Compute) else { return };
        claims.extend(slice.claims_within(starts).filter(|_| is_in_windows(slice.stack)));
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn a_slow_launcher_holds_up_its_steps() {
        let build = app(Script::new().run_jobs(steps(40, &Script::new().compute(10 * MS)), 3));
        // Forty starts of 15 ms and the last step, where three at a time take 140 ms.
        Scene::of(Workload { launch_time: 15 * MS, ..build.clone() }).problem("spawn", "app.exe", 500.0);
        Scene::of(build).has_no_problem();
    }
}
