//! Every thread of a pool was blocked on work for that pool, until it added a thread.

use rustc_hash::FxHashMap;

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::WaitKind;
use crate::analysis::graph::{Pool, Via};
use crate::analysis::ledger::Party;
use crate::analysis::ledger::case::{Case, Claim, Place, Reader};
use crate::analysis::ledger::wording::length;
use crate::events::Source;
use crate::model::{MS, Span, Spell, ThreadId, ThreadState};

const SHORTEST: i64 = 20 * MS;
const FEWEST_THREADS: usize = 2;

pub const CHECK: Check = Check {
    kind: "pool",
    title: "waiting for a starved thread pool",
    needs: &[&[Source::Switches]],
    layer: Layer::Process,
    grouping: Grouping::Together,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || {
        format!(
            "At least {FEWEST_THREADS} like threads, all blocked for {} or more until another is added",
            length(SHORTEST)
        )
    },
    reader,
    cost: Cost::ItsTime,
    evidence: |it| {
        format!(
            "every thread of a pool in {} was blocked for {}{}, until the pool added one",
            it.program,
            it.time,
            it.place("in")
        )
    },
    advice: |_| {
        "Do not block the pool's threads on its own work: await it, in place of Wait or Result. Failing that, raise the pool's minimum.".into()
    },
    next: &[next("waits", About::Process, Source::Switches)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let model = case.model;
    let mut pools: FxHashMap<ThreadId, Vec<ThreadId>> = FxHashMap::default();
    Some(Box::new(move |slice, claims| {
        let Some(root) = slice.wait.filter(|_| slice.span.length() >= SHORTEST) else { return };
        let waiters = case.path.chain(slice.link).filter_map(|link| Some((link.waiter, link.wait(case.waits)?)));
        let in_its_process =
            |(thread, _): &(ThreadId, Spell)| model.threads[*thread].process == model.threads[slice.thread].process;
        for (thread, wait) in [(slice.thread, root.spell)].into_iter().chain(waiters).take_while(in_its_process) {
            let pool = pools.entry(thread).or_insert_with(|| Pool::fellows(model, thread));
            if has_grown_during(case, pool, wait.span)
                && is_starved(case, pool, slice.span.start.midpoint(slice.span.end))
            {
                return claims.push(Claim {
                    culprit: Party::Thread(thread),
                    place: wait.stack.map(Place::Caller),
                    via: Some(Via::Queue),
                    ..slice.claim()
                });
            }
        }
    }))
}

fn has_grown_during(case: &Case, pool: &[ThreadId], wait: Span) -> bool {
    let is_added = |&id: &ThreadId| {
        let thread = &case.model.threads[id];
        thread.started
            && wait.contains(thread.life.start)
            && !thread.creator.is_some_and(|it| case.model.is_main_thread(it) && case.model.process_of(it).started)
    };
    pool.iter().any(is_added)
}

/// Whether none was free for work, running, or waiting for anything but another thread.
fn is_starved(case: &Case, pool: &[ThreadId], time: i64) -> bool {
    let waits = case.waits;
    let spells = pool.iter().filter_map(|&thread| Some((thread, waits.schedule.timelines[thread].at(time)?)));
    // One that shares its pool's start but runs on a timer is the one that adds threads.
    let workers: Vec<_> =
        spells.filter(|&(id, it)| it.state != ThreadState::Waiting || !waits.has_timed_out(id, it)).collect();
    let is_blocked = |&(thread, spell): &(ThreadId, Spell)| {
        spell.state == ThreadState::Waiting
            && matches!(waits.schedule.cause(thread, spell).kind, WaitKind::Other | WaitKind::Lock)
    };
    workers.len() >= FEWEST_THREADS && workers.iter().all(is_blocked)
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn workers_that_all_block_until_one_is_added_are_starved() {
        let serve = |it: Script, _| it.function(1).wait_for_work("request").function(2).compute(MS);
        let worker = Script::named("worker").repeat(15, serve).function(3).wait("continuation").repeat(2, serve);
        let listener = Script::named("listener").repeat(30, |it, _| it.idle(2 * MS).signal("request"));
        let added = Script::named("worker").signal("continuation").signal("continuation").wait_for_work("never");
        let gate =
            Script::named("gate").time_out(460 * MS).start_thread(&added).time_out(100 * MS).wait_for_work("never");
        let service = program("app.exe", listener.wait_for_work("never")).and_thread(gate);
        let busy = Script::named("other").compute(100 * MS).wait_for_work("never");
        let service = service.and_thread(worker.clone()).and_thread(worker).and_thread(busy);
        Scene::of(Workload::new(CPUS).existing(service)).problem("pool", "app.exe", 400.0);
    }
}
