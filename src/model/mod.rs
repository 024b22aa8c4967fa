//! What the events mean: processes, modules, stacks, scheduling and I/O; and the part of it that a user selects.

mod address_space;
mod builds;
mod census;
mod coverage;
mod cpu_switches;
mod cut;
mod directory;
pub(crate) mod ids;
mod image;
mod info;
mod io;
mod lives;
mod location;
mod modules;
pub mod paths;
mod pattern;
mod placed_stacks;
mod process;
mod runs;
mod samples;
mod scheduling;
mod scope;
mod selection;
mod span;
mod stack_join;
mod stacks;
mod timeline;
mod trees;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub use address_space::{AddressSpace, Mapping};
pub use cut::Cut;
pub use ids::{ImageId, MethodId, PathId, ProcessId, StackId, ThreadId, ToolId};
pub use image::{Image, PdbId};
pub use info::TraceInfo;
pub use io::{DiskRequest, FileCall, HardFault, Io};
pub use location::{Location, Place};
pub use modules::Modules;
pub use pattern::Pattern;
pub use placed_stacks::PlacedStack;
pub use process::{Family, Process, Thread};
pub use samples::Sample;
pub use scope::{DefaultScope, Scope};
pub use selection::Selection;
pub use span::{MS, Span, US, parse_duration, to_ms, to_us};
pub use stacks::Stacks;
pub use timeline::{Interval, Spell, ThreadState, Timeline, Wakeup};
pub use trees::Tree;

use crate::decode::{Decoded, InterruptRow, Needs, Source};
use crate::diagnostics::{Code, Diagnostics};
use crate::etl::EtlFile;
use crate::events::network::NetworkEvent;
use census::Census;
use coverage::Coverage;

/// A DPC or ISR.
#[derive(Clone, Copy, Debug)]
pub struct Interrupt {
    pub span: Span,
    pub image: Option<ImageId>,
    pub cpu: u16,
    pub is_isr: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Packet {
    pub time: i64,
    pub process: Option<ProcessId>,
    pub event: NetworkEvent,
}

/// A whole trace. The parts that [`Needs`] did not ask for are empty.
#[derive(Default)]
pub struct Model {
    pub info: TraceInfo,
    pub processes: Vec<Process>,
    pub family: Family,
    pub tools: Vec<String>,
    pub threads: Vec<Thread>,
    pub modules: Modules,
    pub stacks: Stacks,
    /// In blocks, in no order of time.
    pub samples: Vec<Vec<Sample>>,
    /// For each thread.
    pub timelines: Vec<Timeline>,
    pub io: Io,
    pub interrupts: Vec<Interrupt>,
    pub packets: Vec<Packet>,
    pub marks: Vec<(i64, String)>,
    /// By provider, event and version.
    pub event_counts: BTreeMap<(String, String, u16), u64>,
    pub diagnostics: Diagnostics,
}

impl Model {
    pub fn new(files: &[EtlFile], mut decoded: Decoded, needs: Needs) -> Self {
        let coverage = Coverage::new(files, &decoded.rows);
        let mut info = TraceInfo::new(files, &mut decoded.rows, coverage);
        let mut census = Census::take(&decoded, info.span);
        coverage.whole_from.into_iter().for_each(|time| census.end_the_unheard_of(&decoded.rows, time));
        let volumes = paths::Volumes::new(&decoded.rows.volumes);
        let (io_rows, join) = (io::IoRows::take(&mut decoded), stack_join::StackJoin::new(&mut decoded));
        let image_rows = modules::ImageRows::take(&mut decoded);
        let (modules, io) = rayon::join(
            || Modules::new(image_rows, &decoded, &census, &volumes),
            || Io::new(io_rows, &decoded.texts, &census, &volumes),
        );
        let mut rows = decoded.rows;
        rows.diagnostics.count(Code::UnnamedProcess, census.unnamed_processes);
        coverage.report(&mut rows, census.unnamed_processes > 0 || census.processes.iter().any(|it| it.pid.is_none()));

        let registry = stacks::StackRegistry::new(join, &modules);
        let intervals = samples::Intervals::new(&mut rows);
        let mut samples =
            samples::build(&mut rows, &census, &intervals, needs.has(Needs::SAMPLE_STACKS).then_some(&registry));
        let mut timelines = if !needs.has(Needs::SCHEDULING) {
            vec![Timeline::default(); census.threads.len()]
        } else if info.recorded.has(Source::Switches) {
            let stacks = needs.has(Needs::WAIT_STACKS).then_some(&registry);
            let walker = runs::ChainWalker { census: &census, samples: &samples, stacks, coverage, span: info.span };
            let chains = walker.walk(&mut rows);
            rows.diagnostics.count(Code::SwitchChainBroken, chains.breaks.max(u64::from(!chains.gaps.is_empty())));
            scheduling::from_switches(&mut census.threads, chains, coverage)
        } else {
            rows.diagnostics.count(Code::NoSwitches, info.recorded.has(Source::Samples).into());
            scheduling::from_samples(&mut census.threads, &samples)
        };
        let sample_stacks = samples.iter_mut().flatten().filter_map(|sample| sample.stack.as_mut());
        let waits =
            timelines.iter_mut().filter(|_| needs.has(Needs::WAIT_STACKS)).flat_map(|timeline| &mut timeline.intervals);
        let stacks = registry.finish(sample_stacks.chain(waits.filter_map(|interval| interval.stack.as_mut())));
        census.settle(&modules);

        info.sample_interval = info.recorded.has(Source::Samples).then_some(intervals.first);
        info.command = rows.commands.first().and_then(|&(time, pid)| census.pids.at(pid, time));
        let interrupt = |InterruptRow { start, time, routine, cpu, is_isr }| {
            let image = modules.kernel.find(routine, time).map(|(image, _)| image);
            Interrupt { span: Span::new(start, time), image, cpu, is_isr }
        };
        let packet =
            |(time, event): (i64, NetworkEvent)| Packet { time, process: census.pids.at(event.pid, time), event };
        let mut event_counts = BTreeMap::new();
        for ((key, version), count) in rows.event_counts {
            let (provider, event) = crate::events::names::describe(key);
            *event_counts.entry((provider, event, version)).or_default() += count;
        }
        Self {
            interrupts: rows.interrupts.into_par_iter().flatten_iter().map(interrupt).collect(),
            packets: rows.network.into_iter().map(packet).collect(),
            family: Family::new(&census.processes),
            processes: census.processes,
            tools: census.tools,
            threads: census.threads,
            marks: rows.marks,
            diagnostics: rows.diagnostics,
            info,
            modules,
            stacks,
            samples,
            timelines,
            io,
            event_counts,
        }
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

    /// Replaces `locations` with the stack's, innermost first.
    #[inline]
    pub fn read_stack(&self, stack: StackId, locations: &mut Vec<Location>) {
        self.stacks.read(stack, &self.modules, locations);
    }

    /// For each thread, its CPU time in `window`: by context switches if they were loaded, else by samples.
    pub fn cpu_times(&self, window: Span) -> Vec<i64> {
        if self.has(Source::Switches) && self.timelines.iter().any(|timeline| !timeline.intervals.is_empty()) {
            return self.timelines.par_iter().map(|timeline| timeline.running_time(window)).collect();
        }
        let mut times = vec![0; self.threads.len()];
        for sample in self.samples.iter().flatten().filter(|sample| window.contains(sample.time)) {
            times[sample.thread] += i64::from(sample.weight);
        }
        times
    }
}
