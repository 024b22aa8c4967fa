//! The root ran alone, in a job that is otherwise parallel or could be.

use std::collections::BTreeMap;

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::State;
use crate::analysis::ledger::Role;
use crate::analysis::ledger::case::{Case, Reader};
use crate::analysis::ledger::wording::Told;
use crate::analysis::what_if::{Changes, Speeds};
use crate::events::Source;
use crate::model::{MS, Span};

/// A job is parallel if it uses several CPUs for one part in this many of its time.
const PARALLEL_PARTS: i64 = 10;
/// A thread is still alone though another, such as make's, runs for this long.
const BRIEF_COMPANY: i64 = 3 * MS;
/// A thread that always sets the pace counts as alone if it is so for one part in this many of the run.
const STEP_PARTS: i64 = 20;
const FEWEST_STEPS: usize = 4;

pub const CHECK: Check = Check {
    kind: "serial",
    title: "running alone",
    needs: &[&[Source::Switches]],
    layer: Layer::Company,
    grouping: Grouping::Together,
    matters_to: Audience::Awaited,
    least_share: 0.25,
    looks_for: || {
        format!(
            "One thread at work, in a run that uses several CPUs for 1 part in {PARALLEL_PARTS} of its time; or a build of one step at a time"
        )
    },
    reader,
    cost: Cost::Own(cost),
    evidence,
    advice,
    next: &[next("parallelism --by time", About::Victim, Source::Switches)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let alone = match Shape::of(case)? {
        Shape::Parallel { alone, .. } => alone,
        Shape::OneAtATime { .. } => vec![Span::ALWAYS],
    };
    Some(Box::new(move |slice, claims| {
        let is_its_own = slice.state == State::Compute && case.subject.has(case.model.threads[slice.thread].process);
        claims.extend(slice.claims_within(&alone).filter(|_| is_its_own));
    }))
}

enum Shape {
    /// It usually keeps this many CPUs busy, but only one at these times.
    Parallel { width: i64, alone: Vec<Span> },
    /// A build that runs one step at a time, and would save this much with a step for each CPU.
    OneAtATime { saving: i64 },
}

impl Shape {
    fn of(case: &Case) -> Option<Self> {
        let (subject, cpus) = (case.subject, case.model.info.cpus);
        let has_threads = subject.members.len() > 1 || case.model.process_of(subject.victim).threads.len() > 1;
        if subject.role != Role::Run || !has_threads || cpus < 2 || !case.model.has(Source::Switches) {
            return None;
        }
        let (mut times, mut alone) = (BTreeMap::<i64, i64>::new(), Vec::<Span>::new());
        for (span, level) in case.levels().iter() {
            match alone.last_mut() {
                _ if level.running + level.ready + level.blocked != 1 => {}
                Some(last) if span.start - last.end < BRIEF_COMPANY => last.end = span.end,
                _ => alone.push(span),
            }
        }
        for (span, level) in case.levels().iter().filter(|(span, _)| span.overlapping(&alone).is_empty()) {
            *times.entry(i64::from(level.running + level.ready).min(cpus.into())).or_default() += span.length();
        }
        let in_parallel: i64 = times.range(2..).map(|(_, time)| time).sum();
        if in_parallel < subject.time() / PARALLEL_PARTS {
            return Self::one_at_a_time(case);
        }
        let mut left = in_parallel / 2;
        let (&width, _) = times.range(2..).find(|(_, time)| {
            left -= **time;
            left < 0
        })?;
        // The slowest stage of a pipeline is alone again and again, between the turns of the others.
        let shortest = if has_one_slowest_stage(case, &alone) { subject.time() / STEP_PARTS } else { BRIEF_COMPANY };
        alone.retain(|span| span.length() >= shortest);
        Some(Self::Parallel { width, alone })
    }

    fn one_at_a_time(case: &Case) -> Option<Self> {
        let replay =
            (case.subject.members.len() > FEWEST_STEPS).then(|| case.replay())?.filter(|it| it.slots() == Some(1))?;
        let changes = Changes { slots: Some(case.model.info.cpus), ..Changes::default() };
        let saving = replay.saving(&changes, &Speeds::default(), None)?;
        (saving as f64 >= CHECK.least_share * case.subject.time() as f64).then_some(Self::OneAtATime { saving })
    }
}

/// Whether one thread set the pace even while it had company.
fn has_one_slowest_stage(case: &Case, alone: &[Span]) -> bool {
    let mut in_company = BTreeMap::<_, i64>::new();
    for piece in &case.path.pieces {
        let by_itself: i64 = piece.span.overlapping(alone).iter().map(|span| span.overlap(piece.span)).sum();
        *in_company.entry(piece.thread).or_default() += piece.span.length() - by_itself;
    }
    3 * in_company.values().max().unwrap_or(&0) > 2 * in_company.values().sum::<i64>()
}

fn cost(case: &Case, time: i64) -> Option<i64> {
    Some(match Shape::of(case)? {
        Shape::Parallel { width, .. } => time - time / width,
        Shape::OneAtATime { saving } => saving,
    })
}

fn evidence(it: &Told) -> String {
    match Shape::of(it.case) {
        Some(Shape::Parallel { width, .. }) => {
            format!("{} ran alone, where {width} CPUs were otherwise busy", it.programs)
        }
        _ => format!("{} ran one step at a time, on {} CPUs", it.programs, it.case.model.info.cpus),
    }
}

fn advice(it: &Told) -> String {
    match Shape::of(it.case) {
        Some(Shape::OneAtATime { .. }) => format!("Run several steps at once, as with -j{}.", it.case.model.info.cpus),
        _ => "Split that work, start it earlier, or make it faster: more cores will not help it.".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn a_step_that_runs_alone_costs_what_sharing_it_would_save() {
        let worker = Script::new().compute(200 * MS);
        let scene = |alone| {
            Scene::of(app(Script::new().repeat(4, |main, _| main.start_thread(&worker)).join_threads().compute(alone)))
        };
        scene(400 * MS).problem("serial", "app.exe", 300.0);
        scene(20 * MS).fact("serial", 20.0);
    }

    #[test]
    fn a_build_of_one_step_at_a_time_could_use_every_cpu() {
        let make =
            |slots| program("make.exe", Script::new().run_jobs(steps(8, &Script::new().compute(100 * MS)), slots));
        let scene = |slots| Scene::of(Workload::new(CPUS).launch(make(slots)));
        scene(1).problem("serial", "cc.exe", 600.0);
        scene(4).has_no_problem();
    }
}
