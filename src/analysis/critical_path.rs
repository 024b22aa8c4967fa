//! The chain of work that decided when the selection finished, found by walking back from its end.

use super::Waits;
use super::graph::{Path, Piece};
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::model::{Finish, MS, Model, ProcessId, Scope, Span, ThreadId};

pub struct CriticalPath {
    /// In time order, within the window, with no gap. Several regions have a path each, one after another.
    pub pieces: Vec<Piece>,
    /// Of the last path.
    pub end: PathEnd,
    pub paths: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathEnd {
    pub thread: ThreadId,
    pub time: i64,
    pub is_end_of_thread: bool,
}

pub fn walk(waits: Waits) -> Result<CriticalPath> {
    let (model, scope) = (waits.schedule.model, waits.scope);
    let has_lifetimes =
        scope.process_ids().any(|id| model.processes[id].started || model.processes[id].exited_at.is_some());
    if !model.has(Source::Wakeups) && !has_lifetimes {
        let remedy = Source::Wakeups.how_to_record();
        let cause = "the trace has no wake-up events, and no selected process starts or exits in it";
        return Err(Error::new(
            ErrorKind::NotRecorded,
            format!("{cause}, so there is no path to follow. Record with {remedy}"),
        ));
    }
    let finishes = finishes(model, scope)?;
    let pieces = Path::of(waits, &|process| scope.processes[process], &finishes, scope.window).pieces;
    let last = finishes.last().ok_or_else(|| Error::no_match("nothing that is selected ran at that time"))?;
    let cut_by_window = pieces.last().filter(|_| scope.window.end < last.span.end);
    let (thread, time) = cut_by_window.map_or((last.thread, last.span.end), |it| (it.thread, it.span.end));
    let is_end_of_thread = model.threads[thread].ended && time == model.threads[thread].life.end;
    Ok(CriticalPath { pieces, end: PathEnd { thread, time, is_end_of_thread }, paths: finishes.len() })
}

/// What a selection waits for: each of its regions, or else its end.
pub fn finishes(model: &Model, scope: &Scope) -> Result<Vec<Finish>> {
    if scope.regions.is_some() {
        return finishes_of_regions(model, scope);
    }
    let (thread, end) = end_point(model, scope)?;
    Ok(vec![Finish { thread, span: Span::new(scope.life(model).start, end) }])
}

/// Each selected region with the thread that ended it, or else with the one that `--thread` names.
pub fn finishes_of_regions(model: &Model, scope: &Scope) -> Result<Vec<Finish>> {
    let Some(regions) = &scope.regions else { return Ok(Vec::new()) };
    let in_window = |finish: Finish| Some(Finish { span: finish.span.clip(scope.window)?, ..finish });
    let selected = regions.outermost.iter().copied().filter(|finish| scope.threads[finish.thread]);
    let finishes: Vec<Finish> = selected.filter_map(in_window).collect();
    if !finishes.is_empty() {
        return Ok(finishes);
    }
    let (thread, _) = end_point(model, scope)?;
    Ok(scope.parts(thread, model.threads[thread].life).map(|span| Finish { span, thread }).collect())
}

fn end_point(model: &Model, scope: &Scope) -> Result<(ThreadId, i64)> {
    let life = |id: ThreadId| model.threads[id].life;

    if scope.names_threads {
        let begun = scope.thread_ids().filter(|&id| life(id).start < scope.window.end);
        let last = begun.max_by_key(|&id| (life(id).end, std::cmp::Reverse(id)));
        let last = last.ok_or_else(|| Error::no_match("that thread starts after --to"))?;
        return Ok((last, life(last).end.min(scope.window.end)));
    }
    if let Some(Finish { thread, span }) = finish_of(model, &scope.roots, &Vec::from_iter(scope.process_ids())) {
        return Ok((thread, span.end));
    }
    let times = model.cpu_times(scope.window)?;
    let busiest = scope.thread_ids().max_by_key(|&id| times[id]).map_or(0, |id| model.threads[id].tid);
    let problem =
        format!("the selection ({}) does not exit during the trace, so the path has no end", scope.description);
    Err(Error::no_match(format!("{problem}. Name the thread to follow, such as the busiest: --thread {busiest}")))
}

/// From a program's start to its end, with the thread that ended it. `None` unless one of its `roots` exits.
///
/// It ends with its roots. What they leave behind, such as a server, is no part of its time, unless it winds down with
/// them or they only launched it, so that it did most of the work.
pub fn finish_of(model: &Model, roots: &[ProcessId], members: &[ProcessId]) -> Option<Finish> {
    const WINDING_DOWN: i64 = 50 * MS;
    let has_exited = |id: &&ProcessId| model.processes[**id].exited_at.is_some();
    let end_of = |id: &ProcessId| model.processes[*id].life.end;
    let roots_end = roots.iter().filter(has_exited).map(end_of).max()?;
    let is_left_behind = |id: &&ProcessId| end_of(id) > roots_end + WINDING_DOWN;
    let timelines = model.timelines().ok()?;
    let cpu = |id: &ProcessId| -> i64 {
        model.processes[*id].threads.iter().map(|&thread| timelines[thread].running_time(Span::ALWAYS)).sum()
    };
    let left_behind: i64 = members.iter().filter(has_exited).filter(is_left_behind).map(cpu).sum();
    let was_only_launched = left_behind > 0 && 2 * left_behind > members.iter().map(cpu).sum();
    let awaited = members.iter().filter(has_exited).filter(|id| was_only_launched || !is_left_behind(id));
    let threads = awaited.flat_map(|&id| &model.processes[id].threads).copied();
    let thread = threads.max_by_key(|&id| (model.threads[id].life.end, model.is_main_thread(id)))?;
    let start = members.iter().map(|&id| model.processes[id].life.start).min()?;
    Some(Finish { thread, span: Span::new(start, model.process_of(thread).life.end) })
}
