//! What lay behind a stall: the walk through its time, summed for each thread on the way.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::causes::{Cause, Operation};
use super::graph::{CpuRuns, Path, Pool, Via};
use super::{FunctionId, Schedule, WaitKind, Waits};
use crate::model::{Finish, MS, PathId, Span, Spell, ThreadId, ThreadState};

/// Thousands of threads can stall behind the same million switches, so a chain's walk takes only so many steps.
const FEWEST_STEPS: i64 = 256;
const STEPS_IN_A_MS: i64 = 32;
const MOST_STEPS: i64 = 100_000;
/// A link or an activity with less than one part in this many of the stall is not told.
const LEAST_PART: i64 = 20;
/// A thread is blamed for holding a CPU only if it has over one part in this many of what ran there.
const LEAST_PART_OF_CPU: i64 = 5;

/// What a thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Activity {
    Computing,
    Ready,
    Waiting { kind: WaitKind, operation: Option<Operation>, path: Option<PathId> },
    Unknown,
}

impl From<Cause> for Activity {
    fn from(cause: Cause) -> Self {
        Self::Waiting { kind: cause.kind, operation: cause.operation, path: cause.path }
    }
}

/// A stall's own activity, and what lay behind it from the nearest cause on.
#[derive(Clone, Debug)]
pub struct Chain {
    pub activity: Activity,
    pub links: Vec<Link>,
    /// The ready spell in which it ends, until [`name_cpu_holders`] has said who held the CPU.
    ready: Option<ReadySpell>,
}

#[derive(Clone, Copy, Debug)]
struct ReadySpell {
    span: Span,
    cpu: u16,
    priority: i8,
}

#[derive(Clone, Debug)]
pub enum Link {
    /// They were waited for, and spent that time like this, the longest first.
    Wakers {
        /// The one with the most time, and how many like threads there were.
        thread: ThreadId,
        count: usize,
        times: Vec<(Activity, i64)>,
        is_inferred: bool,
    },
    HeldCpu {
        holder: ThreadId,
        cpu: u16,
        priority: i8,
        against: i8,
    },
    /// No thread held it for much of the time.
    SharedCpu(u16),
    /// For a run: the function that was sampled most.
    MostOftenIn(FunctionId),
    /// No thread ended the wait before it.
    TimerOrDevice,
    /// The links tell only of this much of the stall's end.
    CutShort(i64),
}

impl Chain {
    /// With nothing yet of what lay behind it.
    pub(super) fn new(activity: Activity, first: Spell) -> Self {
        let ready = ReadySpell { span: first.span, cpu: first.cpu, priority: first.priority };
        Self { activity, links: Vec::new(), ready: Some(ready).filter(|_| activity == Activity::Ready) }
    }

    pub(super) fn follow(&mut self, waits: Waits, thread: ThreadId, wait: Spell) {
        let steps = (FEWEST_STEPS + wait.span.length() / MS * STEPS_IN_A_MS).min(MOST_STEPS);
        let path = Path::at_most(waits, &|_| false, Finish { thread, span: wait.span }, steps as usize);
        let walked: i64 = path.pieces.iter().map(|piece| piece.span.length()).sum();
        let tree = Tree::of(waits, &path);
        let heaviest = |node: &&Node| {
            let children = node.children.values().map(|&child| &tree.0[child]);
            children.max_by_key(|child| (child.time(), child.thread())).filter(|it| LEAST_PART * it.time() >= walked)
        };
        for node in std::iter::successors(tree.0.first(), heaviest).skip(1) {
            let mut times = node.times();
            times.sort_by_key(|&(_, time)| Reverse(time));
            times.retain(|&(_, time)| LEAST_PART * time >= node.time());
            self.ready = node.ready.filter(|_| times.first().is_some_and(|(it, _)| *it == Activity::Ready));
            let (count, is_inferred) = (node.threads.len(), node.is_inferred);
            self.links.extend(node.thread().map(|thread| Link::Wakers { thread, count, times, is_inferred }));
        }
        self.links.extend((walked < wait.span.length()).then_some(Link::CutShort(walked)));
        let kind = waits.judgements.of(thread, wait).kind;
        let is_vague = matches!(kind, WaitKind::Other | WaitKind::Lock | WaitKind::Rpc | WaitKind::Ui);
        if is_vague && wait.waker.is_none() && waits.schedule.timelines[thread].wakeup_of(wait).is_some() {
            self.links.insert(0, Link::TimerOrDevice);
        }
    }
}

/// The stalled thread is the root. A node's children are the pools of threads that it waited for.
struct Tree(Vec<Node>);

#[derive(Default)]
struct Node {
    children: FxHashMap<Pool, usize>,
    threads: BTreeMap<ThreadId, i64>,
    activities: BTreeMap<Activity, i64>,
    /// The longest.
    ready: Option<ReadySpell>,
    is_inferred: bool,
}

impl Node {
    fn time(&self) -> i64 {
        self.activities.values().sum()
    }

    fn thread(&self) -> Option<ThreadId> {
        self.threads.iter().max_by_key(|&(&thread, &time)| (time, Reverse(thread))).map(|(&thread, _)| thread)
    }

    /// Waits of one kind on several files are one activity.
    fn times(&self) -> Vec<(Activity, i64)> {
        let kind_of = |activity: &Activity| match *activity {
            Activity::Waiting { kind, .. } => Activity::Waiting { kind, operation: None, path: None },
            other => other,
        };
        let kinds: BTreeSet<Activity> = self.activities.keys().map(kind_of).collect();
        let sum = |kind: Activity| {
            let parts = || self.activities.iter().filter(|(activity, _)| kind_of(activity) == kind);
            let all: i64 = parts().map(|(_, time)| time).sum();
            (parts().find(|(_, time)| 10 * **time >= 9 * all).map_or(kind, |(activity, _)| *activity), all)
        };
        kinds.into_iter().map(sum).collect()
    }
}

impl Tree {
    fn of(waits: Waits, path: &Path) -> Self {
        let model = waits.schedule.model;
        let mut tree = Self(vec![Node::default()]);
        let activity = |thread: ThreadId, spell: Option<Spell>| match spell.map(|spell| (spell.state, spell)) {
            Some((ThreadState::Waiting, wait)) => waits.judge(thread, wait).cause.into(),
            Some((ThreadState::Running, _)) => Activity::Computing,
            Some((ThreadState::Ready, _)) => Activity::Ready,
            _ => Activity::Unknown,
        };
        for piece in path.pieces.iter().filter(|piece| piece.link.is_some()) {
            let links: Vec<_> = path.chain(piece.link).collect();
            let waiters = links.iter().map(|link| (link.waiter, link.wait(waits)));
            // From the root outwards: each thread, what it was doing, and the link by which it was waited for.
            let mut stops: Vec<_> =
                [(piece.thread, piece.spell(waits))].into_iter().chain(waiters).zip(&links).collect();
            // Helpers that pass a child's exit on, or work on to their like, only carry the news.
            stops.dedup_by(|((outer, _), _), ((inner, _), _)| Pool::of(model, *outer) == Pool::of(model, *inner));
            let mut node = 0;
            for ((thread, spell), link) in stops.into_iter().rev() {
                let is_relay =
                    link.via == Via::Child && model.threads[link.waiter].process == model.threads[thread].process;
                if !is_relay {
                    node = tree.child(node, Pool::of(model, thread));
                    tree.0[node].add(thread, activity(thread, spell), spell, piece.span, link.is_inferred);
                }
            }
        }
        tree
    }

    fn child(&mut self, node: usize, pool: Pool) -> usize {
        let next = self.0.len();
        let child = *self.0[node].children.entry(pool).or_insert(next);
        self.0.resize_with(next.max(child + 1), Node::default);
        child
    }
}

impl Node {
    fn add(&mut self, thread: ThreadId, activity: Activity, spell: Option<Spell>, span: Span, is_inferred: bool) {
        *self.threads.entry(thread).or_default() += span.length();
        *self.activities.entry(activity).or_default() += span.length();
        self.is_inferred |= is_inferred;
        if let Some(spell) = spell.filter(|_| activity == Activity::Ready)
            && self.ready.is_none_or(|longest| longest.span.length() < span.length())
        {
            self.ready = Some(ReadySpell { span, cpu: spell.cpu, priority: spell.priority });
        }
    }
}

/// Takes each chain on through the ready spell in which it ends.
pub(super) fn name_cpu_holders(schedule: Schedule, mut chains: Vec<&mut Chain>) {
    chains.retain(|chain| chain.ready.is_some());
    let runs = CpuRuns::during(schedule, chains.iter().filter_map(|chain| Some(chain.ready?.span)).collect());
    for chain in chains {
        let Some(ReadySpell { span, cpu, priority: against }) = chain.ready.take() else { continue };
        let mut holders: BTreeMap<(ThreadId, i8), i64> = BTreeMap::new();
        for (time, length) in CpuRuns::probes(span) {
            if let Some(run) = runs.on(cpu.into(), time) {
                *holders.entry((run.thread, run.priority)).or_default() += length;
            }
        }
        let all: i64 = holders.values().sum();
        chain.links.extend(holders.into_iter().max_by_key(|&(_, time)| time).map(|((holder, priority), time)| {
            match LEAST_PART_OF_CPU * time > all {
                true => Link::HeldCpu { holder, cpu, priority, against },
                false => Link::SharedCpu(cpu),
            }
        }));
    }
}
