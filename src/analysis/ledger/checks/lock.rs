//! No one thread was the root: many took turns at one lock. Behind one long holder, the kind is what that did.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::graph::{Link, Via};
use crate::analysis::ledger::Party;
use crate::analysis::ledger::case::{Case, Claim, Place, Reader};
use crate::analysis::ledger::wording::Told;
use crate::analysis::what_if::Limit;
use crate::events::Source;
use crate::model::{ImageId, Location, Spell, ThreadId};

/// A holder takes turns if it waits this often, and for one part in this many of the time that it makes others wait.
const FEWEST_TURNS: usize = 5;
const HOLDERS_PARTS: i64 = 4;

pub const CHECK: Check = Check {
    kind: "lock",
    title: "waiting for a lock",
    needs: &[&[Source::Switches], &[Source::Wakeups]],
    layer: Layer::Lock,
    grouping: Grouping::Together,
    matters_to: Audience::Anyone,
    least_share: 0.15,
    looks_for: || {
        format!(
            "A lock with no one holder for half of the waiting, or whose holder itself waits for it {FEWEST_TURNS} times"
        )
    },
    reader,
    cost: Cost::ReplayWithout(Limit::Locks),
    evidence: |it| {
        format!(
            "{} went by in the queue for a lock{}, which threads of {} took in turn",
            it.time,
            it.place("in"),
            it.program
        )
    },
    advice,
    next: &[next("locks", About::Victim, Source::Switches)],
};

fn advice(it: &Told) -> String {
    let in_the_kernel = it.share.places.iter().filter(|(place, _)| matches!(place, Place::Module(_)));
    match 2 * in_the_kernel.map(|(_, time)| time).sum::<i64>() > it.share.time {
        true => {
            "That lock is Windows' or a driver's, so more cores will not help. Make fewer of the calls that `waits` \
                 shows it under: for the start or exit of a process, start fewer."
                .into()
        }
        false => "Hold that lock for less time, take it less often, or split it: more cores will not help.".into(),
    }
}

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let (waits, path) = (case.waits, case.path);
    // For each link, the first on its chain that waited for a lock, with the holder at the head of that queue.
    let first_lock = path.inherit(|outer: Option<Option<Link>>, link| match (outer.flatten(), link.via) {
        (Some(first), Via::Lock) if first.waker == link.waiter => Some(Link { waker: link.waker, ..first }),
        (first, via) => first.or(Some(*link).filter(|_| via == Via::Lock)),
    });
    let place_of = |wait: Spell| {
        let site = case.site(wait.stack);
        let is_kernels = wait.wait_reason.is_some_and(|reason| reason.is_kernel_lock());
        site.kernel_module.filter(|_| is_kernels).map(Place::Module).or(wait.stack.map(Place::Caller))
    };
    let lock_of = move |wait: Spell| match place_of(wait) {
        Some(Place::Module(image)) => Lock::In(image),
        _ => Lock::At(case.site(wait.stack).own.map(|frame| frame.location)),
    };
    let mut turns: FxHashMap<Lock, Turns> = FxHashMap::default();
    for piece in &path.pieces {
        if let Some((link, wait)) = piece.link.and_then(|id| first_lock[id]).and_then(|it| Some((it, it.wait(waits)?)))
        {
            let turns = turns.entry(lock_of(wait)).or_default();
            *turns.holders.entry(link.waker).or_default() += piece.span.length();
            turns.waiters.insert(link.waiter);
        }
    }

    turns.retain(|_, turns| turns.are_taken_by_many(case));
    (!turns.is_empty()).then_some(Box::new(move |slice, claims| {
        let link = slice.link.and_then(|id| first_lock[id]);
        if let Some((link, wait)) =
            link.and_then(|it| Some((it, it.wait(waits)?))).filter(|(_, it)| turns.contains_key(&lock_of(*it)))
        {
            claims.push(Claim {
                culprit: Party::Thread(link.waker),
                via: Some(Via::Lock),
                ..slice.claim().at(place_of(wait))
            });
        }
    }))
}

/// Windows never logs which lock it was, so its driver or its call site stands for it.
#[derive(PartialEq, Eq, Hash)]
enum Lock {
    In(ImageId),
    At(Option<Location>),
}

#[derive(Default)]
struct Turns {
    holders: FxHashMap<ThreadId, i64>,
    waiters: FxHashSet<ThreadId>,
}

impl Turns {
    /// The path stays with one thread, so of two that take turns it shows only one as the holder.
    fn are_taken_by_many(&self, case: &Case) -> bool {
        let (waits, all) = (case.waits, self.holders.values().sum::<i64>());
        let Some((&holder, &held)) = self.holders.iter().max_by_key(|&(thread, time)| (time, thread)) else {
            return false;
        };
        let is_behind_a_waiter = |wait: &Spell| {
            wait.waker.is_some_and(|it| self.waiters.contains(&it)) && waits.via(holder, *wait) == Via::Lock
        };
        let its_waits = waits.schedule.timelines[holder].within(case.span()).filter(is_behind_a_waiter);
        let (count, waited) = its_waits.fold((0, 0), |(count, time), wait| (count + 1, time + wait.span.length()));
        2 * held <= all || count >= FEWEST_TURNS && HOLDERS_PARTS * waited >= held
    }
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;
    use crate::analysis::graph::Via;

    #[test]
    fn threads_that_take_turns_are_held_up_by_the_lock() {
        let worker = Script::new()
            .repeat(20, |it, _| it.function(1).compute(MS).function(2).lock("a").compute(4 * MS).unlock("a"));
        let main = Script::new().repeat(4, |main, _| main.start_thread(&worker)).join_threads();
        // Eighty turns of 4 ms, where each thread alone would take 100 ms.
        Scene::of(app(main)).problem("lock", "app.exe", 220.0);
    }

    #[test]
    fn behind_one_long_holder_the_kind_is_what_it_did() {
        let holder = Script::new().lock("a").read(r"C:\big.dat", 4096, 300 * MS).unlock("a").wait_for_work("never");
        let main = Script::new().start_thread(&holder).compute(5 * MS).lock("a").compute(50 * MS).exit_process();
        assert_eq!(Scene::of(app(main)).problem("disk", "app.exe", 295.0).via, Some(Via::Lock));
    }
}
