//! The chain of work that decided when the selection finished, found by walking back from its end.

use rustc_hash::FxHashMap;

use super::{State, StateTimes, View, WaitKind};
use crate::decode::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::events::disk::DiskOperation;
use crate::events::file::FileOperation;
use crate::model::{Model, PathId, ProcessId, Span, Spell, ThreadId, ThreadState, to_ms};

/// Wake-ups at one instant can form a cycle only in a damaged trace.
const MAX_HOPS_AT_ONE_TIME: u32 = 64;
const SYSTEM_PID: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub span: Span,
    pub thread: ThreadId,
    pub state: State,
}

pub struct CriticalPath {
    /// In time order, within the window, with no gap.
    pub segments: Vec<Segment>,
    pub end_point: String,
}

impl View<'_> {
    pub(super) fn walk_critical_path(&self) -> Result<CriticalPath> {
        let (model, scope) = (self.model, &self.scope);
        let has_lifetimes =
            scope.process_ids().any(|id| model.processes[id].started || model.processes[id].exited_at.is_some());
        if !model.has(Source::Wakeups) && !has_lifetimes {
            let remedy = Source::Wakeups.how_to_record();
            let cause =
                format!("the trace has no wake-up events, and {} neither starts nor exits in it", scope.description);
            return Err(Error::new(
                ErrorKind::NotRecorded,
                format!("{cause}, so there is no path to follow. Record with {remedy}"),
            ));
        }
        let (last, end) = self.end_point()?;
        let start = scope.life(model).start;
        let mut segments = self.walk_back(last, Span::new(start.max(scope.window.start), end));
        segments.retain_mut(|segment| segment.span.clip(scope.window).map(|span| segment.span = span).is_some());
        segments.reverse();
        let (last, end) =
            segments.last().filter(|_| scope.window.end < end).map_or((last, end), |it| (it.thread, it.span.end));
        let ending = if model.threads[last].ended && end == model.threads[last].life.end { "the end of " } else { "" };
        Ok(CriticalPath {
            segments,
            end_point: format!("{ending}{} at {:.1} ms", model.thread_label(last), to_ms(end)),
        })
    }

    fn end_point(&self) -> Result<(ThreadId, i64)> {
        let (model, scope) = (self.model, &self.scope);
        let life = |id: ThreadId| model.threads[id].life;
        let exited = |id: ProcessId| model.processes[id].exited_at.is_some();
        if scope.names_threads {
            let begun = scope.thread_ids().filter(|&id| life(id).start < scope.window.end);
            let last = begun.max_by_key(|&id| (life(id).end, std::cmp::Reverse(id)));
            let last = last.ok_or_else(|| Error::no_match("that thread starts after --to"))?;
            return Ok((last, life(last).end.min(scope.window.end)));
        }
        // A server that a build leaves behind did not hold the build up.
        let finished = scope.thread_ids().filter(|&id| exited(model.threads[id].process));
        let last = finished.max_by_key(|&id| (life(id).end, model.is_main_thread(id)));
        if let Some(last) = last.filter(|_| scope.roots.iter().any(|&root| exited(root))) {
            return Ok((last, model.process_of(last).life.end));
        }
        let times = model.cpu_times(scope.window);
        let busiest = scope.thread_ids().max_by_key(|&id| times[id]).map_or(0, |id| model.threads[id].tid);
        let problem = format!("{} does not exit during the trace, so the path has no end", scope.description);
        Err(Error::no_match(format!("{problem}. Name the thread to follow, such as the busiest: --thread {busiest}")))
    }

    fn is_idle_outside(&self, thread: ThreadId, spell: Spell) -> bool {
        let is_system = self.model.process_of(thread).pid == Some(SYSTEM_PID);
        let waits_for_work = || is_system || self.causes().of(thread, spell).kind == WaitKind::Idle;
        !self.scope.processes[self.model.threads[thread].process]
            && spell.state == ThreadState::Waiting
            && waits_for_work()
    }

    fn walk_back(&self, mut thread: ThreadId, span: Span) -> Vec<Segment> {
        let (model, causes) = (self.model, self.causes());
        let (mut segments, mut now, mut hops) = (Vec::new(), span.end, 0);
        // The selected thread that the path last left, and when its wait began.
        let mut left: Option<(ThreadId, i64)> = None;
        while now > span.start {
            let timeline = &model.timelines[thread];
            let mut stay = |from: i64, state| {
                let from = from.max(span.start);
                segments.push(Segment { span: Span::new(from, now), thread, state });
                (from, 0)
            };
            let Some(spell) = timeline.before(now) else {
                match model.threads[thread].creator.filter(|_| hops < MAX_HOPS_AT_ONE_TIME) {
                    Some(creator) => (thread, hops) = (creator, hops + 1),
                    None => (now, hops) = stay(span.start, State::Unknown),
                }
                continue;
            };
            if spell.span.end < now {
                (now, hops) = stay(spell.span.end, State::Unknown);
                continue;
            }
            let is_woken = spell.state == ThreadState::Waiting && spell.span.end == now && hops < MAX_HOPS_AT_ONE_TIME;
            let exited = || (!model.has(Source::Wakeups)).then(|| causes.of(thread, spell).exited).flatten();
            // A waker that was cut from an export has no timeline to follow.
            let waker = spell.waker.filter(|&waker| model.threads[waker].tid != 0);
            match is_woken.then(|| waker.or_else(exited)).flatten() {
                Some(waker) => {
                    if self.scope.processes[model.threads[thread].process] {
                        left = Some((thread, spell.span.start));
                    }
                    let waker_end = model.threads[waker].life.end.max(spell.span.start);
                    if waker_end < now {
                        (now, hops) = stay(waker_end, State::Wait);
                    }
                    (thread, hops) = (waker, hops + 1);
                }
                // A worker that was idle since before the request, and only completed it, did not hold it up.
                None if let Some((requester, _)) =
                    left.take_if(|(_, since)| spell.span.start < *since && self.is_idle_outside(thread, spell)) =>
                {
                    (thread, hops) = (requester, MAX_HOPS_AT_ONE_TIME);
                }
                None => (now, hops) = stay(spell.span.start, causes.state(thread, spell)),
            }
        }
        segments
    }
}

/// One process's unbroken part of the path.
pub struct Step {
    pub process: ProcessId,
    pub span: Span,
    pub times: StateTimes,
    /// The file that it wrote most to, if its command line has no arguments to tell it by.
    pub output: Option<PathId>,
}

impl View<'_> {
    pub fn path_steps(&self) -> Result<Vec<Step>> {
        if self.model.threads.is_empty() {
            return Ok(Vec::new());
        }
        let (model, path) = (self.model, self.critical_path()?);
        self.note(format!("The path leads up to {}.", path.end_point));
        if !model.has(Source::Wakeups) {
            self.note("Wake-ups were not recorded, so the path follows only process starts and exits.".into());
        }
        let mut steps: Vec<Step> = Vec::new();
        for &Segment { span, thread, state } in &path.segments {
            let process = model.threads[thread].process;
            if steps.last().is_none_or(|step| step.process != process) {
                steps.push(Step { process, span, times: StateTimes::default(), output: None });
            }
            if let Some(step) = steps.last_mut() {
                step.span.end = span.end;
                step.times[state as usize] += span.length();
            }
        }
        let outputs = main_outputs(model);
        steps.iter_mut().for_each(|step| step.output = outputs[step.process].map(|(_, path)| path));
        Ok(steps)
    }
}

fn has_arguments(command_line: &str) -> bool {
    let command_line = command_line.trim();
    match command_line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').is_some_and(|(_, rest)| !rest.is_empty()),
        None => command_line.contains(' '),
    }
}

/// For each process with no arguments, the most bytes that it wrote to one file, and the file.
fn main_outputs(model: &Model) -> Vec<Option<(u64, PathId)>> {
    let is_bare: Vec<bool> = model.processes.iter().map(|process| !has_arguments(&process.command_line)).collect();
    let calls =
        model.io.files.iter().filter(|call| call.operation == FileOperation::Write && model.io.is_file_io(call));
    let requests =
        model.io.disk.iter().filter(|request| request.operation == DiskOperation::Write && !model.has(Source::Files));
    let writes = calls
        .map(|call| (Some(call.thread), call.path, call.bytes))
        .chain(requests.map(|it| (it.thread, it.path, it.bytes)));
    let mut written: FxHashMap<(ProcessId, PathId), u64> = FxHashMap::default();
    for (thread, path, bytes) in writes {
        if let Some(key) = thread.map(|thread| model.threads[thread].process).filter(|&id| is_bare[id]).zip(path) {
            *written.entry(key).or_default() += u64::from(bytes);
        }
    }
    let mut outputs = vec![None; model.processes.len()];
    written
        .into_iter()
        .for_each(|((process, path), bytes)| outputs[process] = outputs[process].max(Some((bytes, path))));
    outputs
}
