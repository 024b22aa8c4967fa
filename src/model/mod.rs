//! What the events mean: processes, modules, stacks, scheduling and I/O; and the part of it that a user selects.

mod build;
mod code;
mod coverage;
pub(crate) mod ids;
mod info;
pub mod paths;
mod processes;
mod regions;
mod scheduling;
mod scope;
mod span;
mod store;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

pub use code::address_space::{AddressSpace, Mapping};
pub use code::image::{Image, PdbId};
pub use code::location::{Location, Place};
pub use code::methods::Declaration;
pub use code::modules::Modules;
pub use code::placed_stacks::{PlacedStack, PlacedStacks};
pub use code::samples::Sample;
pub use code::stacks::{Code, Stacks};
pub use ids::{ImageId, MethodId, PathId, ProcessId, StackId, ThreadId, ToolId};
pub use info::TraceInfo;
pub use processes::process::{Family, Process, Thread};
pub use processes::services::service_by_command_line;
pub use regions::reading::{NameFilter, Region, ThreadRegions, commonest_names, name_key, plain_text};
pub use scheduling::series::{Series, SeriesBuilder};
pub use scheduling::timeline::{Interval, Spell, ThreadState, Timeline, Timelines, Wakeup};
pub use scope::cut::Cut;
pub use scope::pattern::Pattern;
pub use scope::region_scope::{Chosen, Finish, RegionScope};
pub use scope::selected::{DefaultScope, Scope, stacks_through};
pub use scope::selection::Selection;
pub use span::{MS, Span, US, parse_duration, to_ms, to_us};
pub use store::event_store::{EventStore, Events, OwnerId, StoredEvent, stored_id};
pub use store::pauses::Pauses;

use crate::decode::Needs;
use crate::diagnostics::Diagnostics;
use crate::error::{Error, Result};
use crate::events::Source;
use crate::events::described::providers::{is_of_tracer, is_of_windows};
use crate::parallel::in_small_jobs;

pub type EventCounts = BTreeMap<EventLabel, u64>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventLabel {
    /// As we know them or the trace describes them, or else a GUID and a number.
    pub provider: String,
    pub event: String,
    pub version: u16,
    pub is_applications: bool,
}

/// For [`Model::providers`].
pub fn busiest_providers<'a>(counts: impl Iterator<Item = (&'a str, u64)>) -> Vec<(String, u64)> {
    let mut sums: BTreeMap<&str, u64> = BTreeMap::new();
    for (provider, count) in counts.filter(|(provider, _)| !is_of_tracer(provider)) {
        let sum = sums.entry(provider).or_default();
        *sum = sum.saturating_add(count);
    }
    let mut sums: Vec<(String, u64)> = sums.into_iter().map(|(provider, sum)| (provider.to_owned(), sum)).collect();
    sums.sort_by_key(|(_, sum)| std::cmp::Reverse(*sum));
    sums
}

/// A whole trace. Asking for a part that was not loaded is an error, so that it never reads as "nothing happened".
/// A clone shares all that is large.
#[derive(Clone, Default)]
pub struct Model {
    pub info: TraceInfo,
    /// Their lives, like threads', reach to the last switch-out only where scheduling is loaded.
    pub processes: Vec<Process>,
    pub family: Family,
    pub tools: Vec<String>,
    pub threads: Vec<Thread>,
    /// Empty unless some threads' names were taken out. See [`Model::name_key`].
    name_keys: Vec<u64>,
    /// In blocks, in no order of time.
    pub samples: Arc<Vec<Vec<Sample>>>,
    pub marks: Vec<(i64, String)>,
    pub events: EventStore,
    /// The providers of applications' events, each with its count, the busiest first. The tracer's are left out.
    pub providers: Vec<(String, u64)>,
    pub diagnostics: Diagnostics,
    pub parts: Parts,
}

/// What is loaded only on demand, apart from the store's families.
#[derive(Clone, Default)]
pub struct Parts {
    pub loaded: Needs,
    pub code: Option<Arc<Code>>,
    pub timelines: Option<Arc<Timelines>>,
    pub event_counts: Option<EventCounts>,
}

/// Only a fault of ours leads here: some table has not declared all that it reads.
pub fn not_loaded(what: &str) -> Error {
    Error::query(format!("the trace's {what} are needed and were not loaded; please report this"))
}

impl Model {
    /// A trace in which nothing happened, with every part loaded.
    pub fn empty() -> Self {
        let mut events = EventStore::default();
        for (source, family) in Source::families() {
            events.insert(source, Events::new(family));
        }
        let parts = Parts {
            loaded: Needs::ALL,
            code: Some(Arc::default()),
            timelines: Some(Arc::default()),
            event_counts: Some(EventCounts::new()),
        };
        Self { events, parts, ..Self::default() }
    }

    /// The modules, and the kinds of stack among `stacks`.
    pub fn code(&self, stacks: Needs) -> Result<&Arc<Code>> {
        let code = self.parts.code.as_ref().filter(|_| self.parts.loaded.has(stacks));
        code.ok_or_else(|| not_loaded("modules and stacks"))
    }

    pub fn modules(&self) -> Result<&Modules> {
        Ok(&self.code(Needs::MODULES)?.modules)
    }

    pub fn timelines(&self) -> Result<&Timelines> {
        self.parts.timelines.as_deref().ok_or_else(|| not_loaded("context switches"))
    }

    pub fn event_counts(&self) -> Result<&EventCounts> {
        self.parts.event_counts.as_ref().ok_or_else(|| not_loaded("counts of events"))
    }

    pub fn logs_only_windows(&self) -> bool {
        !self.providers.is_empty() && self.providers.iter().all(|(name, _)| is_of_windows(name))
    }

    pub fn has(&self, source: Source) -> bool {
        self.info.recorded.has(source)
    }

    pub fn process_ids(&self) -> impl Iterator<Item = ProcessId> + use<> {
        (0..self.processes.len()).map(ProcessId::new)
    }

    pub fn thread_ids(&self) -> impl Iterator<Item = ThreadId> + use<> {
        (0..self.threads.len()).map(ThreadId::new)
    }

    pub fn par_threads(&self) -> impl IndexedParallelIterator<Item = ThreadId> + use<> {
        in_small_jobs((0..self.threads.len()).into_par_iter().map(ThreadId::new))
    }

    pub fn process_name(&self, process: ProcessId) -> &str {
        &self.tools[self.processes[process].tool]
    }

    pub fn process_of(&self, thread: ThreadId) -> &Process {
        &self.processes[self.threads[thread].process]
    }

    pub fn is_main_thread(&self, thread: ThreadId) -> bool {
        let process = self.process_of(thread);
        process.pid.is_some() && process.threads.first() == Some(&thread)
    }

    /// A thread as a sentence would name it: by its own name, else by its process and id.
    pub fn thread_label(&self, id: ThreadId) -> String {
        let thread = &self.threads[id];
        match thread.name.as_str() {
            "" => format!("{} thread {}", self.process_name(thread.process), thread.tid),
            name => name.to_owned(),
        }
    }

    /// The same for several threads that are like this one.
    pub fn threads_label(&self, id: ThreadId, count: usize) -> String {
        format!("{count} threads of {}", self.process_name(self.threads[id].process))
    }

    /// For each thread, its CPU time in `window`: by context switches if they were recorded, else by samples.
    pub fn cpu_times(&self, window: Span) -> Result<Vec<i64>> {
        if self.has(Source::Switches) {
            return Ok(self.timelines()?.par_iter().map(|timeline| timeline.running_time(window)).collect());
        }
        let sum = |blocks: &[Vec<Sample>]| {
            let mut times = vec![0; self.threads.len()];
            for sample in blocks.iter().flatten().filter(|sample| window.contains(sample.time)) {
                times[sample.thread] += i64::from(sample.weight);
            }
            times
        };
        let parts = self.samples.par_chunks(self.samples.len().div_ceil(rayon::current_num_threads()).max(1)).map(sum);
        Ok(parts
            .reduce_with(|all, part| all.iter().zip(part).map(|(a, b)| a + b).collect())
            .unwrap_or_else(|| sum(&[])))
    }

    /// The same for each process.
    pub fn process_cpu_times(&self, window: Span) -> Result<Vec<i64>> {
        let mut times = vec![0; self.processes.len()];
        for (thread, time) in self.threads.iter().zip(self.cpu_times(window)?) {
            times[thread.process] += time;
        }
        Ok(times)
    }
}
