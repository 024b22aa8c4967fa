//! Who had the CPUs while a thread was ready to run.

use rayon::prelude::*;

use super::IsMember;
use crate::analysis::{Purpose, Schedule, State, WaitKind, Waits};
use crate::diagnostics::Code;
use crate::model::{MS, Model, Span, Spell, ThreadId, ThreadState, US};

/// A ready spell is looked at once in each stretch of this length, and at most so often.
const PROBE_EVERY: i64 = 2 * MS;
const MOST_PROBES: i64 = 32;
/// With more breaks in the chain of switches, a CPU on which no thread is seen need not be idle.
const MOST_BREAKS: u64 = 8;

#[derive(Clone, Copy)]
pub struct Run {
    pub span: Span,
    pub thread: ThreadId,
    pub priority: i8,
}

/// The runs on each CPU that overlap some stretches of time, in order.
pub struct CpuRuns(Vec<Vec<Run>>);

impl CpuRuns {
    pub fn during(schedule: Schedule, times: Vec<Span>) -> Self {
        /// A search costs about as much as reading this many intervals.
        const SEARCH: usize = 32;
        let times = Span::union(times);
        let of_thread = |thread: ThreadId| {
            let (timeline, life) = (&schedule.timelines[thread], schedule.model.threads[thread].life);
            let times = life.overlapping(&times);
            let whole = [life];
            let searched = if times.len() * SEARCH < timeline.intervals.len() { times } else { &whole[..] };
            let spells = searched.iter().filter(|_| !times.is_empty()).flat_map(|&span| timeline.within(span));
            let runs = spells.filter(|it| it.state == ThreadState::Running && !it.span.overlapping(times).is_empty());
            Vec::from_iter(runs.map(|run| (run.cpu, Run { span: run.span, thread, priority: run.priority })))
        };
        let mut by_cpu = Vec::new();
        let of_threads: Vec<_> = schedule.model.par_threads().filter(|_| !times.is_empty()).map(of_thread).collect();
        for (cpu, run) in of_threads.into_iter().flatten() {
            by_cpu.resize_with(by_cpu.len().max(usize::from(cpu) + 1), Vec::new);
            by_cpu[usize::from(cpu)].push(run);
        }
        by_cpu.par_iter_mut().for_each(|runs| runs.sort_unstable_by_key(|run| (run.span.start, run.thread)));
        Self(by_cpu)
    }

    pub fn on(&self, cpu: usize, time: i64) -> Option<&Run> {
        let runs = self.0.get(cpu)?;
        runs[..runs.partition_point(|run| run.span.start <= time)].last().filter(|run| run.span.contains(time))
    }

    fn at(&self, time: i64) -> impl Iterator<Item = &Run> {
        (0..self.0.len()).filter_map(move |cpu| self.on(cpu, time))
    }

    /// Cuts a span into even parts, each of which its middle stands for.
    pub fn probes(span: Span) -> impl Iterator<Item = (i64, i64)> {
        let count = (span.length() / PROBE_EVERY).clamp(1, MOST_PROBES);
        let edge =
            move |probe: i64| span.start + (i128::from(span.length()) * i128::from(probe) / i128::from(count)) as i64;
        (0..count).map(move |probe| (edge(probe).midpoint(edge(probe + 1)), edge(probe + 1) - edge(probe)))
    }
}

/// How many of a program's threads were running and ready, from one change to the next.
#[derive(Default)]
pub struct Levels(Vec<Level>);

#[derive(Clone, Copy, Default)]
pub struct Level {
    pub start: i64,
    pub running: i32,
    pub ready: i32,
    /// Amid work of their own, and waiting for a lock or for something other than the program's threads.
    pub blocked: i32,
}

impl Level {
    fn of_one(waits: Waits, thread: ThreadId, spell: Spell) -> Self {
        let is_blocked = spell.state == ThreadState::Waiting && {
            let judgement = waits.judgements.of(thread, spell);
            let is_on_its_own = matches!(judgement.kind, WaitKind::Sleep | WaitKind::Network | WaitKind::Rpc);
            let is_for_a_lock = judgement.kind == WaitKind::Lock && !judgement.may_be_condition;
            judgement.kind.state() == State::Io || is_for_a_lock || is_on_its_own && judgement.purpose == Purpose::Held
        };
        let [running, ready] = [ThreadState::Running, ThreadState::Ready].map(|state| (spell.state == state).into());
        Self { start: spell.span.start, running, ready, blocked: is_blocked.into() }
    }

    fn plus(self, times: i32, other: Self) -> Self {
        Self {
            start: self.start,
            running: self.running + times * other.running,
            ready: self.ready + times * other.ready,
            blocked: self.blocked + times * other.blocked,
        }
    }
}

impl Levels {
    pub fn of(waits: Waits, threads: &[ThreadId], span: Span) -> Self {
        let changes_of = |&thread: &ThreadId| {
            let timeline = &waits.schedule.timelines[thread];
            let (mut changes, mut last) = (Vec::new(), Level::default());
            for spell in timeline.within(span) {
                let now = Level::of_one(waits, thread, spell);
                changes.push(now.plus(-1, last));
                last = now;
            }
            changes.push(Level { start: timeline.end.min(span.end), ..Level::default() }.plus(-1, last));
            changes
        };
        let mut levels: Vec<Level> = threads.par_iter().flat_map_iter(changes_of).collect();
        levels.par_sort_unstable_by_key(|change| change.start);
        let mut sum = Level::default();
        for level in &mut levels {
            sum = level.plus(1, sum);
            *level = sum;
        }
        Self(levels)
    }

    pub fn at(&self, time: i64) -> Level {
        self.0[..self.0.partition_point(|level| level.start <= time)].last().copied().unwrap_or_default()
    }

    /// Each with how long it lasted.
    pub fn iter(&self) -> impl Iterator<Item = (Span, Level)> {
        let all = self.0.array_windows().map(|[level, next]| (Span::new(level.start, next.start), *level));
        all.filter(|(span, _)| span.length() > 0)
    }
}

/// What kept a ready thread off the CPUs, if it was not its own program's other threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    /// Some CPU was idle, so the thread was not allowed there.
    IdleCpu,
    Outsider(ThreadId),
    /// Switches are missing.
    Unknown,
}

/// The CPUs as one program saw them.
pub struct Cpus<'a> {
    model: &'a Model,
    is_member: IsMember<'a>,
    levels: &'a Levels,
    runs: CpuRuns,
    sees_every_run: bool,
}

impl<'a> Cpus<'a> {
    /// Waking a CPU and switching to a thread can take this long with nothing in the way.
    pub const DISPATCH: i64 = 300 * US;

    /// It can be asked only about the `ready` spells.
    pub fn new(schedule: Schedule<'a>, is_member: IsMember<'a>, levels: &'a Levels, mut ready: Vec<Span>) -> Self {
        let model = schedule.model;
        let breaks = model.diagnostics.iter().filter(|found| found.code == Code::SwitchChainBroken);
        let sees_every_run = breaks.map(|found| found.count).sum::<u64>() <= MOST_BREAKS
            && !model.info.cut.as_ref().is_some_and(|cut| cut.names_a_program() || cut.leaves_processes_out);
        let has_all = |time| levels.at(time).running >= model.info.cpus as i32;
        ready.retain(|&span| span.length() >= Self::DISPATCH && !CpuRuns::probes(span).all(|(time, _)| has_all(time)));
        Self { model, is_member, levels, runs: CpuRuns::during(schedule, ready), sees_every_run }
    }

    /// The parts of a ready spell that the program's own threads do not explain. The CPUs that it did not have are
    /// shared out among its ready threads.
    pub fn blockers(&self, thread: ThreadId, ready: Span) -> impl Iterator<Item = (Blocker, i64)> {
        let probes = CpuRuns::probes(ready).enumerate().filter(move |_| ready.length() >= Self::DISPATCH);
        probes.filter_map(move |(turn, (time, length))| {
            let (level, cpus) = (self.levels.at(time), self.model.info.cpus as usize);
            if level.running as usize >= cpus {
                return None;
            }
            let is_outsider = |run: &&Run| {
                let process = self.model.threads[run.thread].process;
                !(self.is_member)(process) && process != self.model.threads[thread].process
            };
            let (idle, outsiders) =
                (cpus.saturating_sub(self.runs.at(time).count()), || self.runs.at(time).filter(is_outsider));
            let (blocker, cpus_lost) = match outsiders().count() {
                _ if idle > 0 && self.sees_every_run => return Some((Blocker::IdleCpu, length)),
                0 => (Blocker::Unknown, idle),
                count => (Blocker::Outsider(outsiders().nth(turn % count)?.thread), count),
            };
            let ready = i64::from(level.ready.max(1));
            Some((blocker, length * (cpus_lost as i64).min(ready) / ready)).filter(|(_, time)| *time > 0)
        })
    }
}
