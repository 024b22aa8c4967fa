//! What is replayed: each stretch of time, and the threads whose finishing ends it.

use rayon::prelude::*;

use crate::analysis::graph::Path;
use crate::analysis::{Schedule, Waits, critical_path};
use crate::error::{Error, Result};
use crate::model::{Finish, ProcessId, Scope, Span, ThreadId, ThreadState};

/// Each region's plan holds all the threads of its process.
const MOST_REGIONS: usize = 10_000;

pub struct Run {
    pub goals: Vec<ThreadId>,
    pub span: Span,
}

pub fn of(waits: Waits, scope: &Scope) -> Result<Vec<Run>> {
    let regions = critical_path::finishes_of_regions(waits.schedule.model, scope)?;
    match regions.len() {
        0 => Ok(vec![whole_run(waits, scope)?]),
        1..=MOST_REGIONS => Ok(regions.iter().map(|it| Run { goals: vec![it.thread], span: it.span }).collect()),
        count => Err(Error::no_match(format!(
            "--region matches {count} regions, and at most {MOST_REGIONS} can be replayed; narrow it with --from and --to"
        ))),
    }
}

fn whole_run(waits: Waits, scope: &Scope) -> Result<Run> {
    let model = waits.schedule.model;
    let life = |id: ThreadId| model.threads[id].life;
    let finish = match scope.names_threads {
        true => scope.thread_ids().max_by_key(|&id| life(id).end).map(|id| Finish { thread: id, span: life(id) }),
        false => critical_path::finish_of(model, &scope.roots, &Vec::from_iter(scope.process_ids())),
    };
    let Some(Finish { thread, span: Span { end, .. } }) = finish else {
        let problem = format!("the run has no end to predict, as nothing exits in {}", scope.description);
        return Err(Error::no_match(format!("{problem}. Name what is to finish with --region or --thread")));
    };
    let whole = Span::new(scope.life(model).start, end);
    let span = whole.clip(scope.window).ok_or_else(|| Error::no_match("nothing that is selected ran at that time"))?;
    let has_ended = |id: &ProcessId| model.processes[*id].exited_at.is_some() && model.processes[*id].life.end <= end;
    let last_thread = |id: ProcessId| {
        model.processes[id]
            .threads
            .iter()
            .copied()
            .max_by_key(|&thread| (life(thread).end, model.is_main_thread(thread)))
    };
    let goals = if scope.names_threads {
        scope.thread_ids().collect()
    } else if span.end < end {
        // A range that ends amid work is over when the thread on the critical path has got that far.
        let last_moment = Span::new(span.end - 1, span.end);
        let path = Path::of(waits, &|id| scope.processes[id], &[Finish { thread, span: whole }], last_moment);
        let on_path =
            path.pieces.iter().flat_map(|it| [it.thread].into_iter().chain(path.chain(it.link).map(|it| it.waiter)));
        on_path.filter(|&id| scope.processes[model.threads[id].process]).take(1).collect()
    } else {
        scope.process_ids().filter(has_ended).filter_map(last_thread).collect()
    };
    Ok(Run { goals, span })
}

/// Of the selected threads' time in `span`.
pub fn unknown_share(schedule: Schedule, scope: &Scope, span: Span) -> f64 {
    let of_thread = |thread: ThreadId| {
        scope.spells(thread, &schedule.timelines[thread]).fold([0, 0], |[unknown, all], (spell, part)| {
            let length = i128::from(part.overlap(span));
            [unknown + if spell.state == ThreadState::Unknown { length } else { 0 }, all + length]
        })
    };
    let [unknown, all] = scope.par_threads().map(of_thread).reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    unknown as f64 / all.max(1) as f64
}
