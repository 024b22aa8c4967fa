//! The part of a trace that the user means: which processes, threads and modules, and when.

use super::selection::{Selection, named_images, named_processes, named_threads, window};
use super::{Model, ProcessId, Span, ThreadId, to_ms};
use crate::error::{Error, Result};

/// What is selected where neither the user nor the recording names a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DefaultScope {
    #[default]
    Machine,
    BusiestTree,
    /// This process, with the words that say why.
    Tree(ProcessId, &'static str),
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
