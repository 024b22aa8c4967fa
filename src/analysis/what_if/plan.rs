//! Each replayed thread's recorded life, as a program for the model machine.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::build::Build;
use super::calls::Calls;
use super::links::{Cast, Link, Why};
use super::locks::{self, Hold, Lock};
use super::writer::Writer;
use crate::analysis::graph::{Cpus, Disks, Piece, Pool};
use crate::model::{Span, ThreadId, ThreadState};

/// Like threads are confined to some CPUs if they were ready beside idle ones for one part in this many of their runs.
const CONFINED_PARTS: i64 = 10;

#[derive(Clone, Copy)]
pub enum Op {
    Spend(Spend),
    Await {
        signal: usize,
        is_for_a_lock: bool,
    },
    Signal(usize),
    /// One of the plan's resources.
    Acquire(u32),
    Release(u32),
    /// Starts all the units of this scheduler, and waits for their end.
    Schedule(usize),
}

#[derive(Clone, Copy)]
pub struct Spend {
    pub how: How,
    pub time: i64,
    /// The thread that spent it in the recording, and the place in its timeline.
    pub by: ThreadId,
    pub spell: u32,
    pub priority: i8,
    pub tag: Tag,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum How {
    Cpu,
    /// Ready, while outsiders had the CPUs.
    Displaced,
    /// Ready, beside idle CPUs.
    Barred,
    Delay,
    /// Until a timer that runs out this often next does.
    NextBeat,
    /// Until a whole number of polls of this length has passed since the last `Await` began.
    NextPoll,
}

/// What a wait was for, where a change can take that away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    None,
    Io,
    Scan,
    Lock,
}

/// What only so many can use at once.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Resource {
    Lock(Lock),
    Disk(u64),
    /// A server's threads, by the first of them.
    Pool(ThreadId),
}

pub struct Program {
    pub thread: ThreadId,
    pub ops: Vec<Op>,
    /// Whether the run lasts until it has finished.
    pub is_goal: bool,
    /// The unit that lasts until it has finished.
    pub ends_unit: Option<usize>,
}

pub struct Plan {
    pub start: i64,
    pub programs: Vec<Program>,
    /// The first are the launches of a build's units, in their order.
    pub signal_count: usize,
    /// Each with how many can use it at once.
    pub resources: Vec<(Resource, u32)>,
    /// The threads that were kept to some CPUs, each with those.
    pub confined: FxHashMap<ThreadId, BTreeSet<u16>>,
    pub build: Option<Arc<Build>>,
}

/// Where a program is cut for an operation that takes no time. At one time, they come in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cut {
    Signal(usize),
    Release(u32),
    /// What follows up to this time is left out, since the operation there takes its place.
    SkipTo(i64),
    Await(usize, Why),
    Acquire(u32),
    Schedule(usize),
}

/// What all the plans of one replay are made from.
pub struct Ground<'a> {
    pub cpus: &'a Cpus<'a>,
    pub disks: &'a Disks,
    /// For each thread that spun, the links that stand for that.
    pub spins: &'a FxHashMap<ThreadId, Vec<Link>>,
    /// Otherwise the waits for every lock keep their recorded order.
    pub queues_at_locks: bool,
}

impl Plan {
    pub fn new(cast: &Cast, goals: &[ThreadId], ground: &Ground) -> Self {
        let (model, span) = (cast.waits.schedule.model, cast.span);
        let members: Vec<ThreadId> = model.thread_ids().filter(|&id| cast.is_member[id]).collect();
        let holds = if ground.queues_at_locks { locks::holds(cast, &members) } else { FxHashMap::default() };
        let calls = Calls::find(cast, &members);
        let resources = resources(&holds, &calls, ground.disks);
        let resource = |wanted| resources.binary_search_by_key(&wanted, |(it, _)| *it).ok().map(|place| place as u32);

        let offspring = cast.offspring();
        let links_of = |&thread: &ThreadId| {
            let holds = holds.get(&thread).map_or(&[][..], Vec::as_slice);
            let is_queued = |link: &Link| holds.binary_search_by_key(&link.time, |hold| hold.span.start).is_ok();
            let waits =
                cast.waits.schedule.timelines[thread].within(span).filter(|it| it.state == ThreadState::Waiting);
            let to_wakers = waits.filter_map(|wait| cast.to_waker(thread, wait)).filter(|link| !is_queued(link));
            let spins = ground.spins.get(&thread).into_iter().flatten().filter_map(|&link| cast.keep(thread, link));
            let links: Vec<Link> =
                to_wakers.chain(spins).chain(cast.to_offspring(thread, &offspring[thread])).collect();
            (cast.to_creator(thread), links)
        };
        let links: Vec<(Option<Link>, Vec<Link>)> = members.par_iter().map(links_of).collect();

        let mut signal_count = cast.build.map_or(0, |build| build.units.len());
        let (mut cuts, mut starts) = (vec![Vec::new(); model.threads.len()], Vec::with_capacity(members.len()));
        for (&thread, (to_creator, links)) in members.iter().zip(links) {
            // The signal that starts the thread, and when that came in the recording.
            starts.push(match (to_creator, cast.unit_of(thread).zip(cast.build)) {
                (Some(link), _) => (Some(signal_count), link.others_time),
                (None, Some((unit, build))) => (Some(unit), build.units[unit].span.start),
                (None, None) => (None, span.start),
            });
            for link in to_creator.iter().chain(&links) {
                cuts[link.other].push((link.others_time, Cut::Signal(signal_count)));
                // The creator's signal is awaited at the program's start, and needs no cut.
                if link.why != Why::Start {
                    cuts[thread].extend([
                        (link.since, Cut::SkipTo(link.time)),
                        (link.time, Cut::Await(signal_count, link.why)),
                    ]);
                }
                signal_count += 1;
            }
            for &Hold { lock, since, span } in holds.get(&thread).into_iter().flatten() {
                let turn = |lock| {
                    [
                        (since, Cut::SkipTo(span.start)),
                        (span.start, Cut::Acquire(lock)),
                        (span.end.max(span.start + 1), Cut::Release(lock)),
                    ]
                };
                cuts[thread].extend(resource(Resource::Lock(lock)).into_iter().flat_map(turn));
            }
            if let Some((scheduler, span)) = cast.scheduling(thread) {
                cuts[thread].extend([(span.start, Cut::SkipTo(span.end)), (span.start, Cut::Schedule(scheduler))]);
            }
        }
        cuts.par_iter_mut().for_each(|cuts| cuts.sort_unstable());

        let goals: BTreeSet<ThreadId> = goals.iter().copied().collect();
        let program = |(&thread, &(launch, since)): (&ThreadId, &(Option<usize>, i64))| {
            let Ground { cpus, disks, .. } = *ground;
            let ops = Vec::from_iter(launch.map(|signal| Op::Await { signal, is_for_a_lock: false }));
            let mut writer = Writer { cast, cpus, disks, calls: &calls, resource: &resource, thread, beat: None, ops };
            let time = model.threads[thread].life.start - since;
            let delay =
                Spend { how: How::Delay, time, by: thread, spell: Piece::NO_SPELL, priority: 0, tag: Tag::None };
            writer.ops.extend((time > 0).then_some(Op::Spend(delay)));
            write(&mut writer, &cuts[thread]);
            let is_goal = goals.contains(&thread) || cast.scheduling(thread).is_some();
            let ends_in_time =
                |&unit: &usize| cast.build.is_some_and(|it| model.threads[thread].life.end <= it.units[unit].span.end);
            Program {
                thread,
                ops: writer.ops,
                is_goal,
                ends_unit: cast.unit_of(thread).filter(|_| is_goal).filter(ends_in_time),
            }
        };
        let programs: Vec<Program> = members.par_iter().zip(&starts).map(program).collect();
        let (confined, build) = (confined(cast, &programs), cast.build.cloned());
        Self { start: span.start, programs, signal_count, resources, confined, build }
    }

    pub fn spends(&self) -> impl Iterator<Item = &Spend> {
        self.programs.iter().flat_map(Program::spends)
    }
}

impl Program {
    fn spends(&self) -> impl Iterator<Item = &Spend> {
        self.ops.iter().filter_map(|op| if let Op::Spend(it) = op { Some(it) } else { None })
    }
}

/// In order.
fn resources(holds: &FxHashMap<ThreadId, Vec<Hold>>, calls: &Calls, disks: &Disks) -> Vec<(Resource, u32)> {
    let locks = holds.values().flatten().map(|hold| (Resource::Lock(hold.lock), 1));
    let pools = calls.pools.iter().map(|&(first, count)| (Resource::Pool(first), count));
    Vec::from_iter(BTreeSet::from_iter(locks.chain(pools).chain(disks.with_queues().map(|it| (Resource::Disk(it), 1)))))
}

fn write(writer: &mut Writer, cuts: &[(i64, Cut)]) {
    let Span { start: mut now, end } = writer.cast.span;
    let timeline = &writer.cast.waits.schedule.timelines[writer.thread];
    for &(time, cut) in cuts {
        writer.write(Span::new(now, time.min(end)));
        now = now.max(time);
        match cut {
            Cut::SkipTo(time) => now = now.max(time),
            Cut::Signal(signal) => writer.ops.push(Op::Signal(signal)),
            Cut::Acquire(lock) => writer.ops.push(Op::Acquire(lock)),
            Cut::Release(lock) => writer.ops.push(Op::Release(lock)),
            Cut::Schedule(scheduler) => writer.ops.push(Op::Schedule(scheduler)),
            Cut::Await(signal, why) => {
                writer.ops.push(Op::Await { signal, is_for_a_lock: why == Why::Lock });
                if let (Why::Poll(period), Some(last_poll)) = (why, timeline.before(time)) {
                    writer.spend(How::NextPoll, period, writer.thread, last_poll, Tag::None);
                }
            }
        }
    }
    writer.write(Span::new(now, end));
}

fn confined(cast: &Cast, programs: &[Program]) -> FxHashMap<ThreadId, BTreeSet<u16>> {
    let (model, timelines) = (cast.waits.schedule.model, cast.waits.schedule.timelines);
    let mut pools: FxHashMap<Pool, Vec<&Program>> = FxHashMap::default();
    programs.iter().for_each(|program| pools.entry(Pool::of(model, program.thread)).or_default().push(program));
    let excess = |spend: &Spend| match spend.how {
        How::Barred => spend.time,
        How::Cpu => -spend.time / CONFINED_PARTS,
        _ => 0,
    };
    let mut confined = FxHashMap::default();
    for pool in pools.values().filter(|pool| pool.iter().flat_map(|it| it.spends()).map(excess).sum::<i64>() > 0) {
        let intervals = pool.iter().flat_map(|program| timelines[program.thread].intervals.distinct());
        let cpus: BTreeSet<u16> = intervals.filter(|it| it.state == ThreadState::Running).map(|run| run.cpu).collect();
        confined.extend(pool.iter().map(|program| (program.thread, cpus.clone())));
    }
    confined
}
