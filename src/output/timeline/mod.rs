//! The Trace Event Format, which Perfetto and Chrome show as a timeline.

mod events;
mod size;

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::{Mask, printable};
use crate::analysis::path_steps::{self, Step};
use crate::analysis::{Names, TimeKind, Waits, parallelism};
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use crate::events::families::dotnet::{GENERATION, REASON};
use crate::events::families::log::Open;
use crate::events::schema::Request;
use crate::model::{Events, Model, PathId, ProcessId, Region, Spell, StoredEvent, ThreadId, ThreadState, US};
use crate::query::Query;
use crate::session::Question;
use events::{EventWriter, Lines, RequestFacts, SpellFacts, Track, microseconds, start_and_length, without_nulls};
pub use size::check as check_size;

/// Viewers tell processes and threads apart by id, so a reused id is replaced with one that counts up from this.
const FIRST_MADE_UP_ID: u32 = 1_000_000_000;
/// Holds what belongs to no one process.
const OVERVIEW: u32 = FIRST_MADE_UP_ID - 1;

/// Threads' states are put into words side by side, so many to a job and so many jobs between two writes.
const SPELLS_IN_A_JOB: usize = 1024;
const JOBS_AT_ONCE: usize = 32;

const OVERVIEW_TRACK: Track = Track { pid: OVERVIEW, tid: OVERVIEW };

/// A round length that cuts `length` into more steps than a screen has pixels, but not many more.
pub(super) fn fine_step(length: i64) -> i64 {
    const MOST_STEPS: i64 = 4_000;
    let mut round = (1..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power) * US));
    round.find(|step| step.saturating_mul(MOST_STEPS) >= length).unwrap_or(length)
}

/// Whether the trace tells what threads were doing, and not only when they lived.
pub(super) fn has_states(model: &Model) -> bool {
    model.has(Source::Switches) || model.has(Source::Samples)
}

/// Whether the trace tells when processes started and ended. Applications' events alone do not.
pub(super) fn has_lives(model: &Model) -> bool {
    has_states(model) || model.has(Source::Processes)
}

/// Lifetimes, regions or pauses are enough to draw. Without them, it asks for what the breakdown does.
pub fn check_recorded(picture: &str, model: &Model) -> Result<()> {
    match [Source::Processes, Source::Regions, Source::Gc].into_iter().any(|source| model.has(source)) {
        true => Ok(()),
        false => Query::for_picture(picture, "breakdown")?.check_recorded(model, TimeKind::Cpu),
    }
}

/// The families that are drawn as requests.
fn requests(model: &Model) -> Result<Vec<(&Events, &'static Request)>> {
    let with_requests = Source::families().filter_map(|(source, family)| Some((source, family.request.as_ref()?)));
    with_requests.map(|(source, request)| Ok((model.events.of(source)?, request))).collect()
}

fn is_drawn(request: &Request, event: StoredEvent) -> bool {
    request.only_if.is_none_or(|flag| event.flag(flag))
}

fn distinct_ids(ids: impl Iterator<Item = Option<u32>>) -> Vec<u32> {
    let mut used = FxHashSet::default();
    let distinct = |(spare, id): (u32, Option<u32>)| {
        id.filter(|&id| (1..OVERVIEW).contains(&id) && used.insert(id)).unwrap_or(spare)
    };
    (FIRST_MADE_UP_ID..).zip(ids).map(distinct).collect()
}

pub struct Timeline<'a> {
    waits: Waits<'a>,
    names: &'a Names,
    mask: &'a Mask,
    /// Each path and each thread's label is masked once, however many events name it.
    paths: Vec<OnceLock<Cow<'a, str>>>,
    labels: Vec<OnceLock<String>>,
    title: String,
    /// `None` where there is no critical path.
    steps: Option<Vec<Step>>,
    requests: Vec<(&'a Events, &'static Request)>,
    regions: &'a Events,
    pauses: &'a Events,
    /// For each process and each thread, its number in the file.
    pids: Vec<u32>,
    tids: Vec<u32>,
    /// The start of each step of time, and the busy cores and ready threads in it.
    cores: Vec<(i64, [f64; 2])>,
}

impl<'a> Timeline<'a> {
    pub const NEEDS: Needs = Needs::WAIT_STACKS.union(Needs::REGION_FIELDS);

    pub fn new(question: &'a Question, mask: &'a Mask) -> Result<Self> {
        let (model, elapsed) = (question.model, question.scope.elapsed(question.model));
        let (waits, names) = (question.waits()?, question.names()?);
        let has_gaps = question.scope.has_gaps();
        let step = question.params.step.unwrap_or(fine_step(elapsed.length()));
        let uses = if has_gaps { Vec::new() } else { parallelism::core_use(model, waits.scope, Some(step))? };
        let steps = uses.chunk_by(|a, b| a.step == b.step).filter_map(|tools| {
            let sums = tools.iter().fold([0; 2], |[running, ready], it| [running + it.running, ready + it.ready]);
            tools.first().map(|first| (first.step.start, sums.map(|sum| sum as f64 / first.step.length() as f64)))
        });
        let mut cores: Vec<_> = steps.chain([(elapsed.end, [0.0; 2])]).collect();
        cores.dedup_by_key(|(_, counts)| *counts);
        if !has_states(model) || has_gaps {
            cores.clear();
        }
        // A program that does not exit has no critical path, and the rest is still worth seeing.
        let path = (model.has(Source::Switches) && !has_gaps).then(|| question.critical_path().ok()).flatten();
        let steps = path.map(|path| path_steps::steps(model, path)).transpose()?.map(|steps| question.noted(steps));
        Ok(Self {
            waits,
            names,
            mask,
            paths: vec![OnceLock::new(); model.events.path_count()],
            labels: vec![OnceLock::new(); model.threads.len()],
            title: format!("Overview: {}{}", mask.text(&question.scope.description), question.diagnostics()?.caveat()),
            steps,
            requests: requests(model)?,
            regions: model.events.of(Source::Regions)?,
            pauses: model.events.of(Source::Gc)?,
            pids: distinct_ids(model.processes.iter().map(|process| process.pid)),
            tids: distinct_ids(model.threads.iter().map(|thread| Some(thread.tid))),
            cores,
        })
    }

    fn path(&self, id: Option<PathId>) -> Option<&str> {
        let path = self.waits.schedule.model.events.path(id)?;
        Some(self.paths[id?].get_or_init(|| self.mask.text(path)))
    }

    fn label(&self, thread: ThreadId) -> &str {
        self.labels[thread].get_or_init(|| self.mask.text(&self.waits.schedule.model.thread_label(thread)).into())
    }

    fn track(&self, thread: ThreadId) -> Track {
        Track { pid: self.pids[self.waits.schedule.model.threads[thread].process], tid: self.tids[thread] }
    }

    fn track_of(&self, event: StoredEvent) -> Track {
        event.thread().map_or(OVERVIEW_TRACK, |thread| self.track(thread))
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut events = EventWriter::begin(out)?;
        self.overview(&mut events)?;
        let (model, scope) = (self.waits.schedule.model, self.waits.scope);
        let is_shown = |&id: &ProcessId| {
            let process = &model.processes[id];
            scope.processes[id] && !process.is_idle() && process.life.clip(scope.window).is_some()
        };
        let shown = || model.family.order.iter().copied().filter(is_shown);
        for (place, id) in (1..).zip(shown()) {
            self.process(&mut events, id, place)?;
        }
        let threads = shown().flat_map(|id| &model.processes[id].threads).copied();
        self.states(&mut events, threads.filter(|&id| scope.threads[id] && has_states(model)))?;
        self.requests(&mut events)?;
        self.regions(&mut events)?;
        self.pauses(&mut events)?;
        events.finish()
    }

    fn overview(&self, events: &mut EventWriter) -> io::Result<()> {
        let (model, scope) = (self.waits.schedule.model, self.waits.scope);
        events.describe("process", Track { pid: OVERVIEW, tid: 0 }, &self.title, 0)?;
        for &(time, counts) in &self.cores {
            for (name, count) in ["busy cores", "ready threads"].into_iter().zip(counts) {
                let ts = microseconds(time);
                events.add(json!({"ph": "C", "name": name, "pid": OVERVIEW, "ts": ts, "args": {"average": count}}))?;
            }
        }
        for (time, mark) in model.marks.iter().filter(|(time, _)| scope.window.contains(*time)) {
            let (name, ts) = (printable(&self.mask.text(mark)), microseconds(*time));
            events.add(json!({"ph": "i", "s": "g", "name": name, "pid": OVERVIEW, "tid": OVERVIEW, "ts": ts}))?;
        }
        let Some(steps) = &self.steps else { return Ok(()) };
        events.describe("thread", OVERVIEW_TRACK, "critical path", 0)?;
        for step in steps {
            let (process, name) = (&model.processes[step.process], printable(model.process_name(step.process)));
            let (ts, dur) = start_and_length(step.span);
            let args = json!({"pid": process.pid, "command_line": self.mask.text(&process.command_line)});
            events.add(json!({"ph": "X", "cat": "path", "name": name, "pid": OVERVIEW, "tid": OVERVIEW, "ts": ts,
                "dur": dur, "args": args}))?;
        }
        Ok(())
    }

    fn process(&self, events: &mut EventWriter, id: ProcessId, place: usize) -> io::Result<()> {
        let (model, scope) = (self.waits.schedule.model, self.waits.scope);
        let (process, pid) = (&model.processes[id], self.pids[id]);
        let with_true_id = |name: &str, shown: u32, real: Option<u32>| match real.filter(|&real| real != shown) {
            Some(real) => format!("{name} ({real})"),
            None => name.to_owned(),
        };
        events.describe(
            "process",
            Track { pid, tid: 0 },
            &with_true_id(model.process_name(id), pid, process.pid),
            place,
        )?;
        if !process.command_line.is_empty() {
            let args = json!({"labels": printable(&self.mask.text(&process.command_line))});
            events.add(json!({"ph": "M", "name": "process_labels", "pid": pid, "tid": 0, "args": args}))?;
        }
        if !has_lives(model) {
            return Ok(());
        }
        if !has_states(model) {
            let (ts, dur) = start_and_length(process.life.clip(scope.window).unwrap_or_default());
            let (name, args) = (printable(model.process_name(id)), json!({"exit_code": process.exit_code}));
            return events.add(json!({"ph": "X", "cat": "life", "name": name, "pid": pid, "tid": 0, "ts": ts,
                "dur": dur, "args": args}));
        }
        for (place, &id) in process.threads.iter().filter(|&&id| scope.threads[id]).enumerate() {
            let thread = &model.threads[id];
            let unnamed = if model.is_main_thread(id) { "main" } else { "thread" };
            let name = if thread.name.is_empty() { unnamed } else { self.label(id) };
            events.describe("thread", self.track(id), &with_true_id(name, self.tids[id], Some(thread.tid)), place)?;
        }
        Ok(())
    }

    fn states(&self, events: &mut EventWriter, threads: impl Iterator<Item = ThreadId>) -> io::Result<()> {
        let (timelines, scope) = (self.waits.schedule.timelines, self.waits.scope);
        // Each is some of one thread's spells, and the id of its first arrow.
        let (mut jobs, mut arrows): (Vec<(ThreadId, Range<usize>, usize)>, usize) = (Vec::new(), 0);
        for thread in threads {
            let [first, end] = [scope.window.start, scope.window.end].map(|time| timelines[thread].begun_by(time));
            for start in (first.saturating_sub(1)..end).step_by(SPELLS_IN_A_JOB) {
                let spells = start..end.min(start + SPELLS_IN_A_JOB);
                arrows += spells.len();
                jobs.push((thread, spells.clone(), arrows - spells.len()));
            }
        }
        let mut parts: Vec<Lines> = std::iter::repeat_with(Lines::default).take(JOBS_AT_ONCE).collect();
        for jobs in jobs.chunks(JOBS_AT_ONCE) {
            parts.par_iter_mut().zip(jobs).try_for_each(|(lines, (thread, spells, first_arrow))| {
                let numbered = (*first_arrow..).zip(timelines[*thread].starting_at(spells.start).take(spells.len()));
                let mut kept =
                    numbered.filter(|(_, it)| it.span.overlap(scope.window) > 0 && scope.keeps_stack(it.stack));
                kept.try_for_each(|(arrow, spell)| self.spell(lines, *thread, spell, arrow))
            })?;
            parts.iter_mut().try_for_each(|lines| events.take(lines))?;
        }
        Ok(())
    }

    /// `arrow` is the id for the one from its waker.
    fn spell(&self, lines: &mut Lines, thread: ThreadId, spell: Spell, arrow: usize) -> io::Result<()> {
        let Self { waits, names, .. } = *self;
        let (scope, track) = (waits.scope, self.track(thread));
        let mut parts = scope.parts(thread, spell.span);
        if spell.state != ThreadState::Waiting {
            let cpu = (spell.state != ThreadState::Unknown).then_some(spell.cpu);
            let (state, facts) = (waits.schedule.state(thread, spell), SpellFacts { cpu, ..SpellFacts::default() });
            return parts.try_for_each(|part| lines.slice(track, part, &[spell.state.name()], state, &facts));
        }
        let (cause, site) = (waits.judge(thread, spell).cause, waits.sites.of(spell.stack));
        let facts = SpellFacts {
            cpu: None,
            path: self.path(cause.path),
            site: site.shown.map(|frame| names.function_name(frame.function)),
            blocked_in: waits.blocked_in(spell.stack),
            evidence: Some(cause.evidence.name()),
            waker: spell.waker.map(|waker| self.label(waker)),
        };
        let name = ["waiting: ", cause.kind.name()];
        parts.try_for_each(|part| lines.slice(track, part, &name, cause.kind.state(), &facts))?;
        let is_drawn = |thread: ThreadId| scope.threads[thread] && scope.holds(thread, spell.span.end);
        match spell.waker.filter(|&waker| is_drawn(waker) && is_drawn(thread)) {
            Some(waker) => lines.wake_up(self.track(waker), track, spell.span.end, arrow),
            None => Ok(()),
        }
    }

    fn requests(&self, events: &mut EventWriter) -> io::Result<()> {
        let scope = self.waits.scope;
        for &(family, request) in &self.requests {
            for (span, event) in scope.events(family).filter(|&(_, event)| is_drawn(request, event)) {
                let name = match request.operation {
                    Some(operation) => format!("{} {}", request.name, event.text(operation)),
                    None => request.name.to_owned(),
                };
                let args =
                    RequestFacts { path: self.path(event.path(request.path)), bytes: event.number(request.bytes) };
                events.overlapping("request", self.track_of(event), span, &name, &args)?;
            }
        }
        Ok(())
    }

    fn regions(&self, events: &mut EventWriter) -> io::Result<()> {
        for (span, event) in self.waits.scope.events(self.regions) {
            let region = Region { event };
            let name = match region.open() {
                Open::No => region.name().to_owned(),
                Open::Start => format!("{} (no start)", region.name()),
                Open::End => format!("{} (no stop)", region.name()),
            };
            let thread = region.thread().map(|thread| self.label(thread));
            let mut fields = region.parsed_fields().into();
            self.mask.json(&mut fields);
            let args = json!({"provider": region.provider(), "instance": region.instance(), "thread": thread,
                "fields": fields});
            events.overlapping("region", self.track_of(event), span, &name, &without_nulls(args))?;
        }
        Ok(())
    }

    fn pauses(&self, events: &mut EventWriter) -> io::Result<()> {
        for (span, pause) in self.waits.scope.events(self.pauses) {
            let track = pause.process().map_or(OVERVIEW_TRACK, |process| Track { pid: self.pids[process], tid: 0 });
            let args = json!({"generation": pause.optional_number(GENERATION), "reason": pause.text(REASON)});
            events.overlapping("gc", track, span, ".NET pause", &without_nulls(args))?;
        }
        Ok(())
    }
}
