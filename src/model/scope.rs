//! The part of a trace that the user means: which processes, threads and modules, and when.

use std::cmp::Reverse;

use super::{MS, Model, Pattern, ProcessId, Span, ThreadId, parse_duration, to_ms};
use crate::error::{Error, Result};

/// Never the program that the user means, however busy.
const NOT_THE_PROGRAM: &[&str] = &[
    "Idle",
    "System",
    "Registry",
    "MemCompression",
    "Secure System",
    "[unknown process]",
    "xperf",
    "wpr",
    "wprui",
    "PerfView*",
    "UIforETW*",
    "etl-analyze",
    "filtrace",
    "StandardCollector.Service",
    "VSDiagnostics",
];

/// The scope options as given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub processes: Vec<String>,
    pub no_children: bool,
    pub threads: Vec<String>,
    pub modules: Vec<String>,
    pub all: bool,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// What is selected where neither the user nor the recording names a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DefaultScope {
    #[default]
    Machine,
    BusiestTree,
    /// This process, with the words that say why.
    Tree(ProcessId, &'static str),
}

/// A process that could be the program that the user means.
#[derive(Clone, Copy, Debug)]
pub struct Tree {
    pub root: ProcessId,
    /// With its descendants', if it started during the trace.
    pub cpu: i64,
    /// Whether it is no part of a larger tree.
    pub is_topmost: bool,
}

#[derive(Clone, Debug)]
pub struct Scope {
    /// For each process.
    pub processes: Vec<bool>,
    /// For each thread.
    pub threads: Vec<bool>,
    /// For each image, if stacks must pass through one.
    pub images: Option<Vec<bool>>,
    /// The processes asked for, before their descendants came along. Empty for the whole machine.
    pub roots: Vec<ProcessId>,
    pub names_threads: bool,
    /// Unbounded at an end that was not given.
    pub window: Span,
    pub description: String,
}

impl Scope {
    pub fn new(model: &Model, selection: &Selection, default: DefaultScope) -> Result<Self> {
        match &model.info.cut {
            None => Self::select(model, selection, default),
            Some(cut) => cut.narrow(Self::select(model, selection, cut.default_scope(default))?),
        }
    }

    fn select(model: &Model, selection: &Selection, default: DefaultScope) -> Result<Self> {
        let window = window(model, selection)?;
        let (roots, why) = match (model.info.command, default) {
            _ if !selection.processes.is_empty() => (named_processes(model, &selection.processes)?, ""),
            _ if selection.all => (Vec::new(), ""),
            (Some(command), _) => (vec![command], ", the recorded command"),
            (None, DefaultScope::BusiestTree) if selection.threads.is_empty() => {
                // Nothing may be running in a window that holds only a stall.
                let root = Self::busiest_root(model, window).or_else(|| Self::busiest_root(model, Span::ALWAYS));
                (root.into_iter().collect(), ", the busiest program")
            }
            (None, DefaultScope::Tree(root, why)) => (vec![root], why),
            (None, _) => (Vec::new(), ""),
        };
        let mut processes = vec![roots.is_empty(); model.processes.len()];
        roots.iter().for_each(|&root| processes[root] = true);
        for &id in model.family.order.iter().filter(|_| !selection.no_children) {
            processes[id] |= model.processes[id].parent.is_some_and(|parent| processes[parent]);
        }
        let mut threads: Vec<bool> = model.threads.iter().map(|thread| processes[thread.process]).collect();
        let mut description = describe_processes(model, &roots, &processes, why);
        if !selection.threads.is_empty() {
            threads = named_threads(model, &threads, &selection.threads)?;
            processes.fill(false);
            model.thread_ids().filter(|&id| threads[id]).for_each(|id| processes[model.threads[id].process] = true);
            description += &format!(", thread {}", selection.threads.join(" or "));
        }
        let images = (!selection.modules.is_empty()).then(|| named_images(model, &selection.modules)).transpose()?;
        if images.is_some() {
            description += &format!(", stacks through {}", selection.modules.join(" or "));
        }
        for (word, time) in [("from", window.start), ("to", window.end)] {
            if time != i64::MIN && time != i64::MAX {
                description += &format!(", {word} {} ms", to_ms(time));
            }
        }
        Ok(Self {
            processes,
            threads,
            images,
            roots,
            names_threads: !selection.threads.is_empty(),
            window,
            description,
        })
    }

    /// The top of the tree that used the most CPU. A tree begins at a process that started during the trace and whose
    /// parent did not; an older process counts alone, or the desktop would always win.
    pub fn busiest_root(model: &Model, window: Span) -> Option<ProcessId> {
        let trees = Self::trees(model, window).into_iter().filter(|tree| tree.is_topmost && tree.cpu > 0);
        trees.max_by_key(|tree| (tree.cpu, Reverse(tree.root))).map(|tree| tree.root)
    }

    pub fn trees(model: &Model, window: Span) -> Vec<Tree> {
        let excluded: Vec<Pattern> = NOT_THE_PROGRAM.iter().map(|name| Pattern::new(name)).collect();
        let is_eligible: Vec<bool> =
            model.tools.iter().map(|tool| !excluded.iter().any(|name| name.matches(tool))).collect();
        let is_eligible = |id: ProcessId| is_eligible[model.processes[id].tool];
        let mut times = process_cpu_times(model, window);
        let tree = |&root: &ProcessId| {
            let parent = model.processes[root].parent.filter(|&id| model.processes[id].started && is_eligible(id));
            parent.into_iter().for_each(|parent| times[parent] += times[root]);
            Tree { root, cpu: times[root], is_topmost: parent.is_none() }
        };
        model.family.order.iter().rev().filter(|&&id| is_eligible(id)).map(tree).collect()
    }

    /// Reports add times up in 64-bit nanoseconds, which hold 292 years.
    pub fn check_summable(&self, model: &Model) -> Result<()> {
        let threads = self.thread_ids().map(|id| model.threads[id].life);
        let mut lives = threads.chain(self.process_ids().map(|id| model.processes[id].life));
        let total = lives.try_fold(0_i64, |total, life| total.checked_add(life.overlap(self.window)));
        let problem =
            "the selected lifetimes add up to more than the limit of 292 years; narrow it with --process or --to";
        total.map(drop).ok_or_else(|| Error::usage(problem))
    }

    pub fn is_whole_machine(&self) -> bool {
        self.roots.is_empty() && !self.names_threads
    }

    pub fn process_ids(&self) -> impl Iterator<Item = ProcessId> {
        (0..self.processes.len()).map(ProcessId::new).filter(|&id| self.processes[id])
    }

    pub fn thread_ids(&self) -> impl Iterator<Item = ThreadId> {
        (0..self.threads.len()).map(ThreadId::new).filter(|&id| self.threads[id])
    }

    /// Work with no known thread belongs only to the whole machine.
    pub fn has_thread(&self, thread: Option<ThreadId>) -> bool {
        thread.map_or(self.is_whole_machine(), |thread| self.threads[thread])
    }

    /// From the first selected start to the last selected end.
    pub fn life(&self, model: &Model) -> Span {
        let hull = match self.names_threads {
            true => self.thread_ids().map(|id| model.threads[id].life).reduce(Span::hull),
            false => self
                .process_ids()
                .map(|id| model.processes[id].life)
                .filter(|life| life.length() > 0)
                .reduce(Span::hull),
        };
        hull.unwrap_or(model.info.span)
    }

    /// [`Scope::life`] within the window.
    pub fn elapsed(&self, model: &Model) -> Span {
        self.life(model).clip(self.window).unwrap_or_default()
    }
}

fn process_cpu_times(model: &Model, window: Span) -> Vec<i64> {
    let mut times = vec![0; model.processes.len()];
    model.threads.iter().zip(model.cpu_times(window)).for_each(|(thread, time)| times[thread.process] += time);
    times
}

fn no_match<'a>(what: &str, pattern: &str, known: impl Iterator<Item = (&'a str, i64)>) -> Error {
    let mut times: std::collections::BTreeMap<&str, i64> = Default::default();
    known.for_each(|(name, time)| *times.entry(name).or_default() += time);
    let mut names: Vec<&str> = times.keys().copied().filter(|name| !name.is_empty() && *name != "Idle").collect();
    names.sort_by_key(|name| Reverse(times.get(name)));
    names.truncate(8);
    match names.is_empty() {
        true => Error::no_match(format!("no {what} matches \"{pattern}\": the trace names none")),
        false => Error::no_match(format!("no {what} matches \"{pattern}\"; the busiest are {}", names.join(", "))),
    }
}

fn named_processes(model: &Model, patterns: &[String]) -> Result<Vec<ProcessId>> {
    let mut found = Vec::new();
    for text in patterns {
        let pattern = Pattern::new(text);
        let tools: Vec<bool> = model.tools.iter().map(|tool| pattern.matches(tool)).collect();
        let before = found.len();
        found.extend(
            model.process_ids().filter(|&id| tools[model.processes[id].tool] || pattern.is_id(model.processes[id].pid)),
        );
        if found.len() == before {
            let names = model.process_ids().map(|id| model.process_name(id));
            return Err(no_match("process", text, names.zip(process_cpu_times(model, Span::ALWAYS))));
        }
    }
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

fn named_threads(model: &Model, candidates: &[bool], patterns: &[String]) -> Result<Vec<bool>> {
    let mut selected = vec![false; candidates.len()];
    let candidates: Vec<ThreadId> = model.thread_ids().filter(|id| candidates[id.index()]).collect();
    for text in patterns {
        let pattern = Pattern::new(text);
        let matches =
            |id: &&ThreadId| pattern.is_id(Some(model.threads[**id].tid)) || pattern.matches(&model.threads[**id].name);
        if candidates.iter().filter(matches).map(|&id| selected[id] = true).count() == 0 {
            let times = model.cpu_times(Span::ALWAYS);
            let label = |id: ThreadId| match &model.threads[id] {
                thread if thread.name.is_empty() => thread.tid.to_string(),
                thread => thread.name.clone(),
            };
            let known: Vec<_> = candidates.iter().map(|&id| (label(id), times[id])).collect();
            return Err(no_match("thread", text, known.iter().map(|(name, time)| (name.as_str(), *time))));
        }
    }
    Ok(selected)
}

fn named_images(model: &Model, patterns: &[String]) -> Result<Vec<bool>> {
    let images = &model.modules.images;
    let mut selected = vec![false; images.len()];
    for text in patterns {
        let pattern = Pattern::new(text);
        let matching = images.iter().zip(&mut selected).filter(|(image, _)| pattern.matches(&image.name));
        if matching.map(|(_, selected)| *selected = true).count() == 0 {
            let sampled = model.samples.iter().flatten().filter_map(|sample| {
                Some((images[model.stacks.innermost(sample.stack?, &model.modules).image()?].name.as_str(), 1))
            });
            return Err(no_match("module", text, sampled.chain(images.iter().map(|image| (image.name.as_str(), 0)))));
        }
    }
    Ok(selected)
}

fn window(model: &Model, selection: &Selection) -> Result<Span> {
    let time = |text: &str, after: i64| {
        let mut marks = model.marks.iter().filter(|(_, mark)| mark.eq_ignore_ascii_case(text)).map(|(time, _)| *time);
        let first = marks.clone().next();
        parse_duration(text).or_else(|| marks.find(|&time| time > after)).or(first).ok_or_else(|| {
            let marks: Vec<&str> = model.marks.iter().take(8).map(|(_, mark)| mark.as_str()).collect();
            let known =
                if marks.is_empty() { "the trace has none".into() } else { format!("it has {}", marks.join(", ")) };
            Error::usage(format!("\"{text}\" is neither a time, such as 1.5s or 200ms, nor a mark; {known}"))
        })
    };
    let start = selection.from.as_deref().map_or(Ok(i64::MIN), |text| time(text, i64::MIN))?;
    let end = selection.to.as_deref().map_or(Ok(i64::MAX), |text| time(text, start))?;
    let trace = model.info.span;
    if start >= end {
        return Err(Error::usage(format!("--from ({} ms) must come before --to ({} ms)", to_ms(start), to_ms(end))));
    }
    if start > trace.end || end <= trace.start {
        let (first, last) = (trace.start / MS, trace.end / MS);
        return Err(Error::no_match(format!("that time is outside the trace, which runs from {first} to {last} ms")));
    }
    Ok(Span::new(start, end))
}

fn describe_processes(model: &Model, roots: &[ProcessId], selected: &[bool], why: &str) -> String {
    let is_top = |id: &&ProcessId| model.processes[**id].parent.is_none_or(|parent| !selected[parent.index()]);
    let tops: Vec<ProcessId> = roots.iter().filter(is_top).copied().collect();
    let mut names: Vec<&str> = tops.iter().map(|&id| model.process_name(id)).collect();
    names.sort_unstable();
    names.dedup();
    let who = match (tops.as_slice(), names.len()) {
        ([], _) => return "the whole machine".into(),
        (&[only], _) => match model.processes[only].pid {
            Some(pid) if !model.process_name(only).starts_with('[') => format!("{} ({pid})", model.process_name(only)),
            _ => model.process_name(only).to_owned(),
        },
        (_, ..=3) => format!("{} processes of {}", tops.len(), names.join(", ")),
        (_, programs) => format!("{} processes of {programs} programs", tops.len()),
    };
    match selected.iter().filter(|&&is_selected| is_selected).count() - tops.len() {
        0 => format!("{who}{why}"),
        1 => format!("{who} and 1 descendant{why}"),
        descendants => format!("{who} and {descendants} descendants{why}"),
    }
}
