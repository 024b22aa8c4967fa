//! Which program is meant where none is named: the trees of processes, and the busiest of them.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Facts;
use super::graph::servers;
use crate::error::Result;
use crate::events::Source;
use crate::model::{
    DefaultScope, MS, Model, Pattern, ProcessId, Scope, Selection, Span, ThreadId, ThreadState, Timelines,
};

const WINDOWS_ITSELF: &[&str] = &["Idle", "System", "Registry", "MemCompression", "Secure System", "[unknown process]"];
const TRACERS: &[&str] = &[
    "xperf",
    "wpr",
    "wprui",
    "PerfView*",
    "UIforETW*",
    "etl-analyze",
    "filtrace",
    "logman",
    "tracelog",
    "StandardCollector.Service",
    "VSDiagnostics",
];
const SHELLS: &[&str] = &["cmd", "powershell", "pwsh", "bash", "sh", "env", "timeout", "time", "py", "explorer"];
/// What these start is background work, and not a program that the user ran.
const SERVICE_HOSTS: &[&str] = &["services", "svchost", "SearchIndexer", "wininit"];

/// A program is busy if it uses a tenth of a core in some stretch of this length.
const STRETCH: i64 = 1000 * MS;
/// A process only launched its child if that has this share of the tree's CPU time.
const SHARE_BEHIND_LAUNCHER: f64 = 0.9;
/// An older process that starts this many is at work with them, as a build that began before the trace is.
const MANY_CHILDREN: usize = 8;

/// A process that could be the program that the user means.
#[derive(Clone, Copy, Debug)]
pub struct Tree {
    pub root: ProcessId,
    /// With its descendants', if it started during the trace.
    pub cpu: i64,
    /// Whether it is no part of a larger tree.
    pub is_topmost: bool,
}

pub fn scope(facts: &Facts, selection: &Selection, default: DefaultScope) -> Result<Scope> {
    Scope::new(&facts.model, selection, default, &|window, left_out| busiest(facts, window, left_out))
}

/// For each process, whether it has one of the names.
fn named(model: &Model, names: &[&str]) -> Vec<bool> {
    let patterns: Vec<Pattern> = names.iter().map(|name| Pattern::new(name)).collect();
    let tools: Vec<bool> = model.tools.iter().map(|tool| patterns.iter().any(|name| name.matches(tool))).collect();
    model.processes.iter().map(|process| tools[process.tool]).collect()
}

/// Whether a program is the scenery of a trace and never its subject: Windows, the tracer or an antivirus.
fn is_scenery_by_name(facts: &Facts, tool: &str) -> bool {
    WINDOWS_ITSELF.iter().chain(TRACERS).any(|name| Pattern::new(name).matches(tool)) || facts.rules.is_antivirus(tool)
}

/// The same for each process, counting the consoles that they open.
pub fn scenery(facts: &Facts) -> Vec<bool> {
    let model = &facts.model;
    let tools: Vec<bool> = model.tools.iter().map(|tool| is_scenery_by_name(facts, tool)).collect();
    let consoles = named(model, &["conhost"]);
    let by_name = |id: ProcessId| tools[model.processes[id].tool];
    model
        .process_ids()
        .map(|id| by_name(id) || consoles[id] && model.processes[id].parent.is_some_and(by_name))
        .collect()
}

/// The brief lives of the commands that start, flush and stop a trace. Older programs then work on their behalf.
pub fn tracer_spells(model: &Model) -> Vec<Span> {
    let tracers = named(model, TRACERS);
    let is_brief = |id: &ProcessId| tracers[*id] && 4 * model.processes[*id].life.length() < model.info.span.length();
    Span::union(model.process_ids().filter(is_brief).map(|id| model.processes[id].life).collect())
}

/// A topmost tree that somebody may have been waiting for.
#[derive(Clone, Copy)]
pub struct Program {
    pub root: ProcessId,
    /// The one that did the work, behind any that only launched it.
    pub named: ProcessId,
    /// With that of the servers that worked for it.
    pub cpu: i64,
}

impl Program {
    pub fn members(&self, model: &Model) -> Vec<ProcessId> {
        members(model, self.root)
    }
}

/// An older process's other children are programs of their own.
fn members(model: &Model, root: ProcessId) -> Vec<ProcessId> {
    let is_new_child = |id: &&ProcessId| model.processes[**id].parent == Some(root) && model.processes[**id].started;
    let children: Vec<&ProcessId> = model.family.tree(root).iter().filter(is_new_child).collect();
    let has_them = model.processes[root].started || children.len() >= MANY_CHILDREN;
    [root]
        .into_iter()
        .chain(children.into_iter().filter(|_| has_them).flat_map(|&id| model.family.tree(id)).copied())
        .collect()
}

/// A tree begins at a process that started during the trace and whose parent did not. An older process counts alone,
/// or the desktop would always win.
pub fn trees(facts: &Facts, window: Span) -> Result<Vec<Tree>> {
    let (model, scenery) = (&facts.model, scenery(facts));
    let mut times = model.process_cpu_times(window)?;
    let (hosts, mut new_children) = (named(model, SERVICE_HOSTS), vec![0; model.processes.len()]);
    for parent in model.processes.iter().filter(|process| process.started).filter_map(|process| process.parent) {
        new_children[parent] += usize::from(!hosts[parent]);
    }
    let tree = |&root: &ProcessId| {
        let is_at_work = |id: ProcessId| {
            model.processes[id].started || model.processes[root].started && new_children[id] >= MANY_CHILDREN
        };
        let parent = model.processes[root].parent.filter(|&id| is_at_work(id) && !scenery[id]);
        if let Some(parent) = parent {
            times[parent] += times[root];
        }
        Tree { root, cpu: times[root], is_topmost: parent.is_none() }
    };
    Ok(model.family.order.iter().rev().filter(|&&id| !scenery[id]).map(tree).collect())
}

/// The program that did the most work in `window`. `None` if nothing was busy.
fn busiest(facts: &Facts, window: Span, left_out: &[ProcessId]) -> Result<Option<ProcessId>> {
    Ok(programs(facts, window)?
        .iter()
        .find(|program| !left_out.contains(&program.named))
        .filter(|program| program.cpu > 0)
        .map(|program| program.named))
}

/// Those that were run, and the older ones that were busy; the busiest first. One that only served another is none.
pub fn programs(facts: &Facts, window: Span) -> Result<Vec<Program>> {
    let (model, timelines, trees) = (&facts.model, facts.model.timelines()?, trees(facts, window)?);
    let (hosts, tracing) = (named(model, SERVICE_HOSTS), tracer_spells(model));
    let has_times = model.has(Source::Switches) || model.has(Source::Samples);
    let program = |tree: &Tree| {
        let (process, mut members) = (&model.processes[tree.root], members(model, tree.root));
        let was_run = process.started && !process.parent.is_some_and(|parent| hosts[parent]);
        members.sort_unstable();
        let threads: Vec<ThreadId> = members.iter().flat_map(|&id| &model.processes[id].threads).copied().collect();
        let is_member = |id: ProcessId| members.binary_search(&id).is_ok();
        let servers = if was_run { servers(model, timelines, &threads, &is_member, window) } else { Vec::new() };
        let cpu = tree.cpu + servers.iter().map(|(_, cpu)| cpu).sum::<i64>();
        (was_run || was_busy(model, timelines, &members, window, &tracing)).then_some((*tree, cpu, servers))
    };
    let is_candidate = |tree: &&Tree| tree.is_topmost && (tree.cpu > 0 || !has_times);
    let found: Vec<_> = trees.par_iter().filter(is_candidate).filter_map(program).collect();
    let served = found
        .iter()
        .filter(|(tree, ..)| model.processes[tree.root].exited_at.is_some())
        .flat_map(|(.., servers)| servers);
    let served: FxHashSet<ProcessId> = served.map(|(id, _)| *id).collect();
    // Two programs that were both run may each have waited for the other.
    let is_a_server = |id: ProcessId| {
        served.contains(&id)
            && model.processes[id].parent.is_none_or(|parent| !model.processes[id].started || served.contains(&parent))
    };
    let launchers = Launchers::new(model, &trees);
    let kept = found.iter().filter(|(tree, ..)| !is_a_server(tree.root));
    let mut programs: Vec<_> =
        kept.map(|(tree, cpu, _)| Program { root: tree.root, named: launchers.behind(tree), cpu: *cpu }).collect();
    programs.sort_by_key(|program| (Reverse(program.cpu), program.root));
    Ok(programs)
}

/// Whether these processes used a tenth of a core in some second, apart from what they did for the tracer.
pub fn was_busy(model: &Model, timelines: &Timelines, members: &[ProcessId], window: Span, tracing: &[Span]) -> bool {
    let stretch = model.info.span.overlap(window).clamp(1, STRETCH);

    let threads = members.iter().flat_map(|&id| &model.processes[id].threads);
    let mut runs = threads.flat_map(|&id| timelines[id].within(window)).filter(|it| it.state == ThreadState::Running);
    let mut times = FxHashMap::<i64, i64>::default();
    runs.any(|run| {
        let later = tracing.iter().skip(tracing.partition_point(|spell| spell.end <= run.span.start));
        let for_tracer: i64 = later.take_while(|it| it.start < run.span.end).map(|it| it.overlap(run.span)).sum();
        let time = times.entry(run.span.start.div_euclid(stretch)).or_default();
        *time += run.span.overlap(window) - for_tracer;
        10 * *time >= stretch
    })
}

/// Tells a process that only started another from the one that did the work.
struct Launchers<'a> {
    model: &'a Model,
    shells: Vec<bool>,
    /// For each process, its children's trees but for its console's host, and the CPU time of that.
    children: Vec<(Vec<&'a Tree>, i64)>,
}

impl<'a> Launchers<'a> {
    fn new(model: &'a Model, trees: &'a [Tree]) -> Self {
        let (consoles, mut children) = (named(model, &["conhost"]), vec![(Vec::new(), 0); model.processes.len()]);
        for (tree, parent) in
            trees.iter().filter(|it| !it.is_topmost).filter_map(|it| Some((it, model.processes[it.root].parent?)))
        {
            let (programs, console) = &mut children[parent];
            if consoles[tree.root] { *console += tree.cpu } else { programs.push(tree) }
        }
        Self { model, shells: named(model, SHELLS), children }
    }

    fn behind(&self, top: &'a Tree) -> ProcessId {
        let next = |tree: &&'a Tree| {
            let (children, console) = &self.children[tree.root];
            let child = children.iter().copied().max_by_key(|child| child.cpu)?;
            let did_the_work = child.cpu as f64 >= SHARE_BEHIND_LAUNCHER * (tree.cpu - console) as f64;
            let only_launched =
                self.shells[tree.root] || children.len() == 1 && !self.works_with(tree.root, child.root);
            (did_the_work && only_launched).then_some(child)
        };
        std::iter::successors(Some(top), next).last().unwrap_or(top).root
    }

    /// Whether it ended any of its child's waits, beyond setting it going.
    fn works_with(&self, parent: ProcessId, child: ProcessId) -> bool {
        let (model, timelines) = (self.model, self.model.timelines().map_or(&[][..], Vec::as_slice));
        let timelines = model.processes[child].threads.iter().filter_map(|thread| timelines.get(thread.index()));
        let mut waits =
            timelines.flat_map(|timeline| timeline.intervals.distinct()).filter(|it| it.wait_reason.is_some());
        waits.any(|wait| wait.waker.is_some_and(|waker| model.threads[waker].process == parent))
    }
}
