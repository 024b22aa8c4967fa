//! Runs a plan's programs on a model machine.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use super::jobs::{Jobs, Next};
use super::plan::{How, Op, Plan, Resource, Spend, Tag};
use super::processors::Processors;
use super::{Changes, Cost, Speeds};
use crate::analysis::Schedule;
use crate::model::Span;

/// The priority of a scheduler's own work: that of a thread which has just been woken.
const LAUNCH_PRIORITY: i8 = 9;

/// A limit that only a finding's cost takes away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Locks,
    Outsiders,
    Confinement,
}

pub struct Setting<'a> {
    schedule: Schedule<'a>,
    cores: u32,
    slots: u32,
    has_added_cores: bool,
    speeds: Option<&'a Speeds>,
    without: Vec<Tag>,
    lifted: Option<Limit>,
}

impl<'a> Setting<'a> {
    pub fn unchanged(schedule: Schedule<'a>, plan: &Plan) -> Self {
        let (cores, slots) = (schedule.model.info.cpus.max(1), plan.build.as_ref().map_or(1, |build| build.slots));
        Self { schedule, cores, slots, has_added_cores: false, speeds: None, without: Vec::new(), lifted: None }
    }

    pub fn changed(self, changes: &Changes, speeds: &'a Speeds, lifted: Option<Limit>) -> Self {
        let cores = changes.cores.unwrap_or(self.cores);
        let removed = [
            (Tag::Io, changes.removes(Cost::Io)),
            (Tag::Scan, changes.removes(Cost::Antivirus)),
            (Tag::Lock, lifted == Some(Limit::Locks)),
        ];
        Self {
            cores,
            slots: changes.slots.unwrap_or(self.slots),
            has_added_cores: cores > self.cores,
            speeds: Some(speeds),
            without: removed.into_iter().filter(|(_, is_removed)| *is_removed).map(|(tag, _)| tag).collect(),
            lifted,
            ..self
        }
    }
}

pub struct Outcome {
    /// When the last goal finished. `None` where the programs got stuck, as a damaged trace can make them.
    pub end: Option<i64>,
    /// When each unit of a build ran.
    pub units: Vec<Span>,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    next_op: usize,
    /// The unit that it is working to start.
    launching: Option<usize>,
    /// The next in the list of those that await its signal.
    next_waiter: Option<usize>,
    awaiting_since: i64,
}

#[derive(Clone, Copy)]
enum Signal {
    /// With the first program that awaits it.
    Pending(Option<usize>),
    Given,
}

struct Machine<'a> {
    plan: &'a Plan,
    setting: &'a Setting<'a>,
    now: f64,
    /// The first has all the CPUs, and each other some to which threads are confined.
    processors: Vec<Processors>,
    /// For each thread, a place among those.
    allowed: Vec<usize>,
    timers: BinaryHeap<Reverse<(i64, usize)>>,
    progress: Vec<Progress>,
    signals: Vec<Signal>,
    /// For each resource, how many more can use it, and the programs that wait to.
    queues: Vec<(u32, VecDeque<usize>)>,
    /// For each scheduler, its work for one unit.
    launch_times: Vec<i64>,
    /// The programs that can go on at this instant.
    woken: Vec<usize>,
    goals_left: usize,
    jobs: Option<Jobs<'a>>,
    units: Vec<Span>,
}

pub fn run(plan: &Plan, setting: &Setting) -> Outcome {
    let mut machine = Machine::new(plan, setting);
    loop {
        while let Some(program) = machine.woken.pop() {
            machine.resume(program);
        }
        if machine.goals_left == 0 || !machine.pass_time() {
            return Outcome { end: (machine.goals_left == 0).then_some(machine.now as i64), units: machine.units };
        }
    }
}

impl<'a> Machine<'a> {
    fn new(plan: &'a Plan, setting: &'a Setting<'a>) -> Self {
        let confined = plan.confined.iter().filter(|_| setting.lifted != Some(Limit::Confinement));
        let sets = Vec::from_iter(BTreeSet::from_iter(confined.clone().map(|(_, cpus)| cpus)));
        let mut allowed = vec![0; setting.schedule.model.threads.len()];
        for (&thread, cpus) in confined {
            allowed[thread] = sets.binary_search(&cpus).map_or(0, |place| place + 1);
        }
        let capacity = |&(resource, count): &(Resource, u32)| match resource {
            Resource::Lock(_) if setting.lifted == Some(Limit::Locks) => u32::MAX,
            _ => count,
        };
        let schedulers = plan.build.iter().flat_map(|build| &build.schedulers);
        let share = |it: &super::build::Scheduler| {
            setting.speeds.map_or(1.0, |speeds| speeds.share_over(setting.schedule, it.launcher, it.span))
        };
        Self {
            plan,
            setting,
            now: 0.0,
            processors: [setting.cores]
                .into_iter()
                .chain(sets.iter().map(|it| it.len() as u32))
                .map(Processors::new)
                .collect(),
            allowed,
            timers: BinaryHeap::new(),
            progress: vec![Progress::default(); plan.programs.len()],
            signals: vec![Signal::Pending(None); plan.signal_count],
            queues: plan.resources.iter().map(|resource| (capacity(resource), VecDeque::new())).collect(),
            launch_times: schedulers.map(|it| (it.launch_time as f64 * share(it)) as i64).collect(),
            woken: (0..plan.programs.len()).rev().collect(),
            goals_left: plan.programs.iter().filter(|program| program.is_goal).count(),
            jobs: plan.build.as_ref().map(|build| Jobs::new(build, &plan.programs, setting.slots)),
            units: vec![Span::default(); plan.build.as_ref().map_or(0, |build| build.units.len())],
        }
    }

    /// Goes to the next moment at which a program can go on. Says whether there is one.
    fn pass_time(&mut self) -> bool {
        let timer = self.timers.peek().map(|&Reverse((time, _))| (time as f64 - self.now).max(0.0));
        let next_of = |(place, processors): (usize, &mut Processors)| Some((processors.next_done()?, place));
        let done = self.processors.iter_mut().enumerate().filter_map(next_of).min_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let (time, program) = match (done, timer) {
            (Some(((time, priority), place)), _) if timer.is_none_or(|timer| time <= timer) => {
                (time, self.processors[place].take_done(priority))
            }
            (_, Some(time)) => (time, self.timers.pop().map(|Reverse((_, program))| program)),
            _ => return false,
        };
        self.processors.iter_mut().for_each(|processors| processors.advance(time));
        self.now += time;
        self.woken.extend(program);
        true
    }

    /// Runs a program until it has to wait, or ends.
    fn resume(&mut self, program: usize) {
        while let Some(&op) = self.plan.programs[program].ops.get(self.progress[program].next_op) {
            self.progress[program].next_op += 1;
            let goes_on = match op {
                Op::Spend(spend) => !self.spend(program, spend),
                Op::Await { is_for_a_lock: true, .. } if self.setting.lifted == Some(Limit::Locks) => true,
                Op::Await { signal, .. } => self.is_given(program, signal),
                Op::Acquire(resource) => self.acquire(program, resource),
                Op::Schedule(scheduler) => self.schedule(program, scheduler),
                Op::Signal(signal) => {
                    self.give(signal);
                    true
                }
                Op::Release(resource) => {
                    self.release(resource);
                    true
                }
            };
            if !goes_on {
                // A scheduler comes back to the same operation until all its units have ended.
                self.progress[program].next_op -= usize::from(matches!(op, Op::Schedule(_)));
                return;
            }
        }
        let finished = &self.plan.programs[program];
        self.goals_left -= usize::from(finished.is_goal);
        if let Some(unit) = finished.ends_unit
            && self.jobs.as_mut().is_some_and(|jobs| jobs.finish_program(unit))
        {
            self.finish_unit(unit);
        }
    }

    /// Says whether it takes any time.
    fn spend(&mut self, program: usize, spend: Spend) -> bool {
        let (setting, now) = (self.setting, self.now as i64);
        let share = setting.speeds.map_or(1.0, |speeds| speeds.share_of(spend.by, spend.spell));
        let time = (spend.time as f64 * share) as i64;
        if time <= 0 || setting.without.contains(&spend.tag) {
            return false;
        }
        let allowed = if self.processors.len() > 1 { self.allowed[spend.by] } else { 0 };
        let until = match spend.how {
            // The outsider would have had the idle core.
            How::Displaced if setting.has_added_cores && self.processors[0].has_idle_core() => return false,
            How::Displaced if setting.lifted == Some(Limit::Outsiders) => return false,
            How::Barred if allowed > 0 || setting.lifted == Some(Limit::Confinement) => return false,
            How::Cpu | How::Displaced => {
                self.processors[allowed].add(program, time, spend.priority);
                return true;
            }
            How::Barred | How::Delay => now.saturating_add(time),
            How::NextBeat => {
                let recorded =
                    setting.schedule.timelines[spend.by].get(spend.spell as usize).map_or(0, |it| it.span.end);
                now + (recorded - self.plan.start - now).rem_euclid(time)
            }
            How::NextPoll => {
                let since = self.progress[program].awaiting_since;
                since + ((now - since - 1).max(0) / time + 1) * time
            }
        };
        self.timers.push(Reverse((until, program)));
        true
    }

    fn is_given(&mut self, program: usize, signal: usize) -> bool {
        self.progress[program].awaiting_since = self.now as i64;
        let Signal::Pending(first) = &mut self.signals[signal] else { return true };
        self.progress[program].next_waiter = first.replace(program);
        false
    }

    fn give(&mut self, signal: usize) {
        if let Signal::Pending(mut waiter) = std::mem::replace(&mut self.signals[signal], Signal::Given) {
            while let Some(program) = waiter {
                self.woken.push(program);
                waiter = self.progress[program].next_waiter;
            }
        }
    }

    fn acquire(&mut self, program: usize, resource: u32) -> bool {
        let (free, waiting) = &mut self.queues[resource as usize];
        let is_free = *free > 0;
        if is_free {
            *free -= 1
        } else {
            waiting.push_back(program)
        }
        is_free
    }

    fn release(&mut self, resource: u32) {
        let (free, waiting) = &mut self.queues[resource as usize];
        match waiting.pop_front() {
            Some(next) => self.woken.push(next),
            None => *free = free.saturating_add(1),
        }
    }

    /// Takes a scheduler's next step. Says whether all its units have ended.
    fn schedule(&mut self, program: usize, scheduler: usize) -> bool {
        if let Some(unit) = self.progress[program].launching.take() {
            self.units[unit].start = self.now as i64;
            self.give(unit);
            if self.jobs.as_ref().is_some_and(|jobs| jobs.is_done(unit)) {
                self.finish_unit(unit);
            }
        }
        let Some(jobs) = &mut self.jobs else { return true };
        match jobs.next(scheduler, program) {
            Next::Launch(unit) => {
                self.progress[program].launching = Some(unit);
                self.processors[0].add(program, self.launch_times[scheduler], LAUNCH_PRIORITY);
                false
            }
            Next::Wait => false,
            Next::AllDone => true,
        }
    }

    fn finish_unit(&mut self, unit: usize) {
        self.units[unit].end = self.now as i64;
        self.woken.extend(self.jobs.as_mut().map(|jobs| jobs.finish_unit(unit)).unwrap_or_default());
    }
}
