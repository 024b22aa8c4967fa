//! What a change would gain, by replaying the run on a model machine.
//!
//! The selection's threads become programs of plain operations, which `machine` runs. A build's scheduler is not
//! replayed as recorded: it starts each step when the files that the step read are there and a slot is free.

mod build;
mod calls;
mod changes;
mod dependencies;
mod gates;
mod jobs;
mod links;
mod locks;
mod machine;
mod plan;
mod processors;
mod ranking;
mod runs;
mod speeds;
mod spinning;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::graph::{Cpus, Disks, Levels, servers};
use super::{Facts, Waits};
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::model::{PathId, ProcessId, Scope, Span, ThreadId, ThreadState, ToolId, to_ms};
use crate::text::duration;
use build::Build;
pub use changes::{Changes, Cost};
use links::Cast;
pub use machine::Limit;
use machine::Setting;
use plan::{Ground, How, Plan, Resource, Spend, Tag};
pub use ranking::ranked;
use runs::Run;
pub use speeds::Speeds;
use spinning::Spinning;

/// A replay of the unchanged run that misses the recorded time by a larger share earns a warning.
const TRUSTED_MISS: f64 = 0.05;
/// Beyond this share, missed or unknown, there is no answer.
const USELESS_SHARE: f64 = 0.3;
/// What the model leaves out matters once it takes this share of the time.
const NOTABLE_SHARE: f64 = 0.1;

/// What the reader of a prediction must be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// The unchanged run was replayed by its wake-ups, or by this many steps, and took this long.
    Replayed {
        steps: Option<usize>,
        time: i64,
    },
    /// That is too far from the recorded time.
    Missed {
        replayed: i64,
        recorded: i64,
    },
    /// The trace does not tell what threads did for this share of their time, in percent.
    MuchUnknown(i64),
    WithoutWakeups,
    /// Steps keep their recorded order for want of file operations.
    WithoutFiles,
    /// No number of slots or cores takes the build below this.
    Floor(i64),
    /// A usual change is left out of the ranking.
    Declined {
        change: String,
        why: String,
    },
}

impl Caveat {
    pub fn is_warning(&self) -> bool {
        matches!(self, Self::Missed { .. } | Self::MuchUnknown(_))
    }
}

pub struct Prediction {
    pub changes: Changes,
    pub predicted: i64,
    /// The slots that a build had.
    pub slots: Option<u32>,
    pub cores: u32,
}

/// A step of the longest chain of a build's dependencies.
pub struct FloorStep {
    pub process: ProcessId,
    /// From the selection's start, with a slot and a core for every step.
    pub span: Span,
    /// What it read of the step before it. `None` too where it waited for that step and no file shows why.
    pub needed: Option<PathId>,
}

/// A run that is ready to be replayed.
pub struct Replay<'a> {
    facts: &'a Facts,
    waits: Waits<'a>,
    /// One, unless several regions are selected. Each of those is replayed by itself.
    plans: Vec<Plan>,
    pub elapsed: i64,
    /// The model's time for the unchanged run.
    replayed: i64,
    /// The time in which threads spun, and the part of it for which the trace shows no end.
    spun: i64,
    spun_for_nothing_known: i64,
    /// The CPU time of the programs that are not replayed.
    outsiders: i64,
    pub caveats: Vec<Caveat>,
}

impl<'a> Replay<'a> {
    /// With `needs_build` it fails where the run cannot be replayed by its steps.
    pub fn new(facts: &'a Facts, waits: Waits<'a>, scope: &Scope, needs_build: bool) -> Result<Self> {
        let (schedule, model) = (waits.schedule, &facts.model);
        let runs = runs::of(waits, scope)?;
        let span = runs.iter().map(|run| run.span).reduce(Span::hull).unwrap_or_default();
        let elapsed = runs.iter().map(|run| run.span.length()).sum();
        let (build, lacks_files) = match Build::find(schedule, scope, span) {
            Ok(build) if needs_build || build.is_certain => (Some(Arc::new(build)), false),
            Err(error) if needs_build => return Err(error),
            other => (None, other.is_err_and(|error| error.kind() == ErrorKind::NotRecorded)),
        };

        let threads: Vec<ThreadId> = scope.process_ids().flat_map(|id| &model.processes[id].threads).copied().collect();
        let mut takes_part = scope.processes.clone();
        for (server, _) in servers(model, schedule.timelines, &threads, &|id| scope.processes[id], span) {
            takes_part[server] = true;
        }
        let spells = threads.iter().flat_map(|&id| schedule.timelines[id].within(span));
        let ready = spells.filter(|spell| spell.state == ThreadState::Ready).filter_map(|spell| spell.span.clip(span));
        let (levels, is_own) = (Levels::of(waits, &threads, span), |id: ProcessId| takes_part[id]);
        let (cpus, disks) = (Cpus::new(schedule, &is_own, &levels, ready.collect()), Disks::find(model)?);
        let spinning = Spinning::find(waits, scope, &is_own, span);
        let outsiders = model.process_cpu_times(span)?.into_iter().zip(&takes_part).filter(|(_, is_own)| !**is_own);
        let outsiders = outsiders.map(|(time, _)| time).sum();

        let replay = |build: Option<&Arc<Build>>, queues_at_locks: bool| {
            let ground = Ground { cpus: &cpus, disks: &disks, spins: &spinning.links, queues_at_locks };
            let plan = |run: &Run| Plan::new(&Cast::new(waits, scope, run.span, build), &run.goals, &ground);
            let plans: Vec<Plan> = runs.iter().map(plan).collect();
            let ends = plans.iter().map(|plan| machine::run(plan, &Setting::unchanged(schedule, plan)).end);
            let (replayed, spun, spun_for_nothing_known) =
                (ends.sum::<Option<i64>>().unwrap_or(0), spinning.time, spinning.unlinked);
            Self {
                facts,
                waits,
                plans,
                elapsed,
                replayed,
                spun,
                spun_for_nothing_known,
                outsiders,
                caveats: Vec::new(),
            }
        };
        // The freest model that gives the recorded time is the one that can best tell of another.
        let mut best = replay(build.as_ref(), true);
        let has_locks = best.plans.iter().flat_map(|plan| &plan.resources).any(|it| matches!(it.0, Resource::Lock(_)));
        let may_drop_build = build.is_some() && !needs_build;
        let stricter = [
            (None, true, may_drop_build),
            (build.as_ref(), false, has_locks),
            (None, false, may_drop_build && has_locks),
        ];
        for (build, queues_at_locks, applies) in stricter {
            if applies && best.miss() > TRUSTED_MISS {
                best = std::cmp::min_by(best, replay(build, queues_at_locks), |a, b| a.miss().total_cmp(&b.miss()));
            }
        }
        best.caveats = best.check(runs::unknown_share(schedule, scope, span))?;
        best.caveats.extend(lacks_files.then_some(Caveat::WithoutFiles));
        Ok(best)
    }

    /// Whether a finding's cost can rest on it.
    pub fn is_close(&self) -> bool {
        self.miss() <= NOTABLE_SHARE
    }

    fn miss(&self) -> f64 {
        (self.replayed - self.elapsed).abs() as f64 / self.elapsed.max(1) as f64
    }

    fn check(&self, unknown: f64) -> Result<Vec<Caveat>> {
        let (replayed, recorded) = (self.replayed, self.elapsed);
        let refusal = |why: String| Err(Error::no_match(format!("{why}, so no prediction could be trusted")));
        if unknown > USELESS_SHARE {
            return refusal(format!(
                "the trace does not tell what threads did for {:.0}% of their time",
                100.0 * unknown
            ));
        }
        if self.miss() > USELESS_SHARE {
            let [replayed, recorded] = [replayed, recorded].map(|time| duration(to_ms(time)));
            return refusal(format!("a replay of the unchanged run takes {replayed} and the run took {recorded}"));
        }
        if self.is_notable(self.spun_for_nothing_known) {
            let time = duration(to_ms(self.spun_for_nothing_known));
            return refusal(format!("threads spun for {time}, and the trace does not show what for"));
        }
        let steps = self.build().map(Build::step_count);
        let caveats = [
            Some(Caveat::Replayed { steps, time: replayed }),
            (self.miss() > TRUSTED_MISS).then_some(Caveat::Missed { replayed, recorded }),
            (unknown > TRUSTED_MISS).then_some(Caveat::MuchUnknown((100.0 * unknown) as i64)),
            (!self.facts.model.has(Source::Wakeups)).then_some(Caveat::WithoutWakeups),
        ];
        Ok(caveats.into_iter().flatten().collect())
    }

    fn build(&self) -> Option<&Build> {
        self.plans.first()?.build.as_deref()
    }

    /// How many steps ran at once, if it is a build.
    pub fn slots(&self) -> Option<u32> {
        self.build().map(|build| build.slots)
    }

    fn is_notable(&self, time: i64) -> bool {
        time as f64 >= NOTABLE_SHARE * self.elapsed as f64
    }

    fn spends(&self) -> impl Iterator<Item = &Spend> {
        self.plans.iter().flat_map(Plan::spends)
    }

    /// Of each tool that is replayed, and each that worked for them.
    fn cpu_times(&self) -> BTreeMap<ToolId, i64> {
        let model = &self.facts.model;
        let mut times = vec![None; model.tools.len()];
        let launches = self.build().into_iter().flat_map(|build| &build.schedulers);
        let launches = launches.map(|it| (it.launcher, it.launch_time * it.unit_count as i64));
        for (thread, time) in self.spends().filter(|it| it.how == How::Cpu).map(|it| (it.by, it.time)).chain(launches) {
            *times[model.process_of(thread).tool].get_or_insert(0) += time;
        }
        times.into_iter().enumerate().filter_map(|(tool, time)| Some((ToolId::new(tool), time?))).collect()
    }

    /// Each recorded spell that takes time in the replay, by its thread and its place in the timeline.
    pub fn spells(&self) -> impl Iterator<Item = (ThreadId, u32)> {
        let timelines = self.waits.schedule.timelines;
        let schedulers = self.build().into_iter().flat_map(|build| &build.schedulers);
        let of_launchers = schedulers
            .flat_map(|it| timelines[it.launcher].within(it.span).map(|spell| (it.launcher, spell.index as u32)));
        let spent = self.spends().filter(|it| !matches!(it.how, How::Barred | How::Displaced));
        spent.map(|spend| (spend.by, spend.spell)).chain(of_launchers)
    }

    /// The model's time on the scale of the recorded one, which cancels an error that both replays share.
    fn calibrated(&self, time: i64) -> i64 {
        (time as f64 * self.elapsed as f64 / self.replayed.max(1) as f64).round() as i64
    }

    /// `speeds` are those of `changes`. Fails with the reason why the model cannot tell.
    pub fn predict(&self, changes: Changes, speeds: &Speeds) -> Result<Prediction, String> {
        let cores = changes.cores.unwrap_or(self.facts.model.info.cpus.max(1));
        if let Some(objection) = self.objection_to(cores, changes.slots) {
            return Err(objection.into());
        }
        let predicted =
            self.time_with(&changes, speeds, None).ok_or("its threads would wait for each other for ever")?;
        Ok(Prediction { slots: self.slots().map(|slots| changes.slots.unwrap_or(slots)), changes, predicted, cores })
    }

    fn objection_to(&self, cores: u32, slots: Option<u32>) -> Option<&'static str> {
        let has_fewer_cores = cores < self.facts.model.info.cpus;
        let has_other_slots = slots.is_some() && slots != self.slots();
        let for_locks = || self.spends().filter(|it| it.tag == Tag::Lock).map(|it| it.time).sum::<i64>();
        let objections = [
            (
                (has_fewer_cores || has_other_slots) && self.is_notable(self.spun),
                "spinning threads would take the CPUs from those that they wait for",
            ),
            (
                has_fewer_cores && self.plans.iter().any(|plan| !plan.confined.is_empty()),
                "it was kept to some CPUs, and which of those would remain is unknown",
            ),
            (
                has_fewer_cores && self.is_notable(self.outsiders / i64::from(cores)),
                "other programs were busy, and what they would get of fewer CPUs is unknown",
            ),
            (
                has_other_slots && self.is_notable(for_locks() / i64::from(self.slots().unwrap_or(1))),
                "its steps waited for each other's locks, in no pattern that shows how long each held them",
            ),
        ];
        objections.into_iter().find(|(applies, _)| *applies).map(|(_, why)| why)
    }

    /// What the run would gain with these speeds, and with a limit lifted.
    pub fn saving(&self, changes: &Changes, speeds: &Speeds, lifted: Option<Limit>) -> Option<i64> {
        Some((self.elapsed - self.time_with(changes, speeds, lifted)?).max(0))
    }

    fn time_with(&self, changes: &Changes, speeds: &Speeds, lifted: Option<Limit>) -> Option<i64> {
        let setting = |plan| Setting::unchanged(self.waits.schedule, plan).changed(changes, speeds, lifted);
        let ends = self.plans.iter().map(|plan| machine::run(plan, &setting(plan)).end);
        ends.sum::<Option<i64>>().map(|time| self.calibrated(time))
    }

    /// A build's time with a slot and a core for every step, and the chain of steps that sets it.
    pub fn floor(&self, changes: &Changes, speeds: &Speeds) -> Option<(i64, Vec<FloorStep>)> {
        let (plan, build) = (self.plans.first()?, self.build()?);
        let unlimited = Changes { cores: Some(u32::MAX), slots: Some(u32::MAX), ..changes.clone() };
        let setting = Setting::unchanged(self.waits.schedule, plan).changed(&unlimited, speeds, None);
        let outcome = machine::run(plan, &setting);
        let steps = (0..build.units.len()).filter(|&unit| build.units[unit].is_step);
        let (mut next, mut chain) = (steps.max_by_key(|&unit| outcome.units[unit].end), Vec::new());
        while let Some(unit) = next {
            let by_files = build.units[unit].needs.iter().map(|need| (need.unit, Some(need.path)));
            let by_gate = build.units[unit].gate.iter().flat_map(|&gate| &build.gates[gate].opened_by);
            let awaited =
                by_gate.map(|&unit| (unit, None)).chain(by_files).max_by_key(|(unit, _)| outcome.units[*unit].end);
            let Span { start, end } = outcome.units[unit];
            let span = Span::new(self.calibrated(start), self.calibrated(end));
            chain.push(FloorStep {
                process: build.units[unit].busiest,
                span,
                needed: awaited.and_then(|(_, path)| path),
            });
            next = awaited.map(|(unit, _)| unit);
        }
        chain.reverse();
        Some((self.calibrated(outcome.end?), chain))
    }
}
