//! What somebody waits for. A thread that merely sleeps is no subject.

mod loops;
mod programs;
mod regions;

pub use programs::SHORTEST_HANG;

use crate::analysis::{Facts, Waits};
use crate::error::Result;
use crate::model::{Finish, Model, ProcessId, Scope, Span, ThreadId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A program that runs to its end, or should have.
    Run,
    /// A busy program with no end in the trace. It is awaited if it was started there, or selected.
    Work { is_awaited: bool },
    /// Many programs that end one after another, with nothing recorded but that.
    Shutdown,
    /// The regions that the user selected.
    Selected,
    /// A window's thread, in the turns of its message loop that were long enough to freeze it.
    Window,
    /// A thread with a steady beat, in the turns that broke it.
    Beat { period: i64, keeps_time: bool },
    /// A busy program's workers, in the turns that took far longer than is usual.
    Worker,
    /// The same for the regions of one name.
    Region,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Work { .. } => "work",
            Self::Shutdown => "shutdown",
            Self::Selected => "selected",
            Self::Window => "window",
            Self::Beat { .. } => "beat",
            Self::Worker => "worker",
            Self::Region => "region",
        }
    }

    /// Of two subjects that one root held up for about as long, the one with more is the victim.
    pub fn urgency(self) -> i64 {
        match self {
            Self::Work { .. } => 4,
            Self::Worker => 5,
            Self::Run | Self::Shutdown | Self::Selected | Self::Region => 6,
            Self::Window | Self::Beat { .. } => 7,
        }
    }

    /// Whether its time is one stretch. Otherwise it is episodes.
    pub fn is_a_program(self) -> bool {
        matches!(self, Self::Run | Self::Work { .. } | Self::Shutdown)
    }
}

pub struct Subject {
    pub role: Role,
    /// The thread that waited, or the main one of the program that did the work.
    pub victim: ThreadId,
    /// The processes that it began with, and in order all those that are part of it.
    pub roots: Vec<ProcessId>,
    pub members: Vec<ProcessId>,
    /// Its time, in order. Only selected regions can overlap.
    pub episodes: Vec<Finish>,
    /// The part of that which is selected.
    selected: i64,
    /// How long a turn or a region usually takes.
    pub usual: i64,
    /// Whether it ends in a wait that should have ended.
    pub is_stuck: bool,
    /// The slowest of its regions, as `--region` names it.
    pub region: Option<String>,
}

/// The selected or busiest program comes first.
pub fn find(facts: &Facts, waits: Waits) -> Result<Vec<Subject>> {
    let mut subjects = programs::find(facts, waits)?;
    if waits.scope.regions.is_none() {
        subjects.extend(loops::find(facts, waits)?);
        subjects.extend(regions::find(waits)?);
    }
    subjects.retain(|subject| subject.selected > 0);
    Ok(subjects)
}

impl Subject {
    /// Of the victim's process alone.
    fn new(waits: Waits, role: Role, victim: ThreadId, episodes: Vec<Finish>) -> Self {
        let roots = vec![waits.schedule.model.threads[victim].process];
        let selected = episodes.iter().map(|episode| episode.span.overlap(waits.scope.window)).sum();
        Self {
            role,
            victim,
            members: roots.clone(),
            roots,
            episodes,
            selected,
            usual: 0,
            is_stuck: false,
            region: None,
        }
    }

    pub fn time(&self) -> i64 {
        self.selected
    }

    #[inline]
    pub fn has(&self, process: ProcessId) -> bool {
        self.members.binary_search(&process).is_ok()
    }

    pub fn threads(&self, model: &Model) -> Vec<ThreadId> {
        self.members.iter().flat_map(|&id| &model.processes[id].threads).copied().collect()
    }

    /// The process by which a command selects it.
    pub fn root(&self, model: &Model) -> ProcessId {
        self.roots.first().copied().unwrap_or(model.threads[self.victim].process)
    }

    /// For a replay. `None` unless it has an end.
    pub fn scope(&self, waits: Waits) -> Option<Scope> {
        let model = waits.schedule.model;
        match self.role {
            Role::Run if self.is_stuck => None,
            Role::Run if waits.scope.names_no_program() => {
                let processes: Vec<bool> = model.process_ids().map(|id| self.has(id)).collect();
                let threads = model.threads.iter().map(|thread| processes[thread.process]).collect();
                Some(Scope { processes, threads, roots: self.roots.clone(), ..waits.scope.clone() })
            }
            Role::Run | Role::Selected => Some(waits.scope.clone()),
            _ => None,
        }
    }
}

/// Where several threads were held up at once, that time counts once: each episode gives way to those that end first.
fn without_overlap(mut episodes: Vec<Finish>) -> Vec<Finish> {
    episodes.sort_by_key(|episode| (episode.span.end, episode.thread));
    let mut last_end = i64::MIN;
    episodes.retain_mut(|episode| {
        episode.span = Span::new(episode.span.start.max(last_end), episode.span.end);
        last_end = episode.span.end;
        episode.span.length() > 0
    });
    episodes
}

/// There must be at least one.
fn median(lengths: &mut [i64]) -> i64 {
    *lengths.select_nth_unstable(lengths.len() / 2).1
}
