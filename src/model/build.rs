//! From decoded rows to the model, in the order in which its parts depend on one another.

use std::mem::take;
use std::sync::Arc;

use super::Span;
use super::busiest_providers;
use super::code::samples::{self, Intervals, Samples};
use super::code::stack_join::StackJoin;
use super::code::stacks::StackRegistry;
use super::coverage::Coverage;
use super::paths::Volumes;
use super::processes::census::Census;
use super::regions::pairing;
use super::scheduling::build::{self as scheduling, Scheduled};
use super::scheduling::runs::ChainWalker;
use super::store::families::{StoreBuilder, StoreRows};
use super::store::placing::Placer;
use super::store::{collections, counters, logged, memory, pauses};
use super::{Code, EventCounts, EventLabel, EventStore, Family, Model, Modules, Parts, Timelines, TraceInfo};
use crate::decode::{Decoded, Log, Needs, Rows};
use crate::diagnostics;
use crate::etl::EtlFile;
use crate::events::provider::is_applications;
use crate::events::{Source, names};

impl Model {
    pub fn new(files: &[EtlFile], mut decoded: Decoded, needs: Needs) -> Self {
        let coverage = Coverage::new(files, &decoded.rows);
        let mut info = TraceInfo::new(files, &mut decoded.rows, coverage);
        let mut census = Census::take(&decoded, info.span);
        if let Some(whole_from) = coverage.whole_from {
            census.end_the_unheard_of(&decoded.rows, whole_from);
        }
        let join = StackJoin::new(&mut decoded);
        let volumes = Volumes::new(&decoded.rows.volumes);
        let modules = Modules::new(&mut decoded, &census, &volumes);
        census.place_thread_starts(&modules);

        let mut rows = decoded.rows;
        rows.diagnostics.count(diagnostics::Code::UnnamedProcess, census.unnamed_processes);
        let lacks_names = census.unnamed_processes > 0 || census.processes.iter().any(|process| process.pid.is_none());
        coverage.report(&mut rows, lacks_names);

        let registry = StackRegistry::new(join, &modules, &census.processes);
        let registry_for = |stacks: Needs| needs.has(stacks).then_some(&registry);
        let intervals = Intervals::new(&mut rows);
        let store_rows = StoreRows::take(&mut rows, decoded.paths);
        let builder =
            StoreBuilder { census: &census, texts: &decoded.texts, volumes: &volumes, modules: &modules, needs };
        // Pairing file operations takes one thread, so it goes well beside the rest.
        let (mut events, (samples, scheduled)) = rayon::join(
            || builder.build(store_rows),
            || {
                let samples = samples::build(&mut rows, &census, &intervals, registry_for(Needs::SAMPLE_STACKS));
                let stacks = registry_for(Needs::WAIT_STACKS);
                let span = Span::new(rows.horizon.start, rows.horizon.end).clip(info.span).unwrap_or(info.span);
                let walker = ChainWalker { census: &census, samples: &samples.blocks, stacks, coverage, span };
                let has_chains = needs.has(Needs::SCHEDULING) && info.recorded.has(Source::Switches);
                let scheduled = has_chains.then(|| follow_switches(&walker, &mut rows));
                (samples, scheduled)
            },
        );
        let Samples { blocks: mut samples, mut first_stacks } = samples;
        let mut timelines: Option<Timelines> = needs.has(Needs::SCHEDULING).then(|| match scheduled {
            Some(scheduled) => {
                scheduled.into_iter().zip(&mut census.threads).map(|(it, thread)| it.into_timeline_of(thread)).collect()
            }
            None => {
                rows.diagnostics.count(diagnostics::Code::NoSwitches, info.recorded.has(Source::Samples).into());
                scheduling::from_samples(&census.threads, &samples)
            }
        });
        census.extend_processes_to_their_threads();

        let event_counts = needs.has(Needs::EVENT_COUNTS).then(|| event_counts(&rows, &decoded.log));
        let providers = busiest_providers(decoded.log.kinds.iter().map(|it| (it.meaning.provider.as_str(), it.count)));
        let stacks = registry_for(Needs::EVENT_STACKS);
        let placer = Placer { census: &census, stacks, texts: &decoded.texts, span: info.span };
        add_placed_families(placer, &mut rows, decoded.log, needs, &mut events);

        // Samples' stacks are numbered first and events' last, so that ids do not depend on what comes later.
        let mut event_stacks = events.stacks();
        let with_stacks = timelines.iter_mut().flatten().filter(|_| needs.has(Needs::WAIT_STACKS));
        let wait_stacks = with_stacks.flat_map(|timeline| {
            let of_intervals =
                timeline.intervals.distinct_mut().iter_mut().filter_map(|interval| interval.stack.as_mut());
            of_intervals.chain(timeline.wakeups.distinct_mut().iter_mut().filter_map(|wakeup| wakeup.stack.as_mut()))
        });
        let stacks = registry.finish(first_stacks.iter_mut().chain(wait_stacks).chain(&mut event_stacks), &mut samples);
        events.renumber_stacks(event_stacks);

        info.sample_interval = info.recorded.has(Source::Samples).then_some(intervals.first);
        if info.recorded.has(Source::Gc) {
            info.recorded.insert(Source::Collections);
        }
        info.command = rows.commands.first().and_then(|&(time, pid)| census.pids.at(pid, time));
        let parts = Parts {
            loaded: needs,
            code: needs.has(Needs::MODULES).then(|| Arc::new(Code { modules, stacks })),
            timelines: timelines.map(Arc::new),
            event_counts,
        };
        Self {
            info,
            family: Family::new(&census.processes),
            processes: census.processes,
            tools: census.tools,
            threads: census.threads,
            name_keys: Vec::new(),
            samples: samples.into(),
            marks: rows.marks,
            events,
            providers,
            diagnostics: rows.diagnostics,
            parts,
        }
    }
}

/// The families that are put together here, since they need the stacks or more than one record for an event.
fn add_placed_families(placer: Placer, rows: &mut Rows, mut log: Log, needs: Needs, store: &mut EventStore) {
    for source in Source::ALL.into_iter().filter(|&source| needs.has_source(source)) {
        let events = match source {
            Source::Memory => memory::changes(placer, take(&mut rows.memory)),
            Source::CounterSamples => counters::samples(placer, rows),
            Source::Counters => counters::runs(placer, rows),
            Source::Log => logged::events(placer, &log.kinds, take(&mut log.events)),
            Source::Regions => pairing::regions(placer, &log.region_names, take(&mut log.edges)),
            Source::Gc => pauses::pauses(placer, &rows.collector),
            Source::Collections => collections::collections(placer, &rows.collector),
            Source::Allocations => logged::allocations(placer, take(&mut rows.allocations)),
            Source::WindowDelays => logged::window_delays(placer, take(&mut rows.window_delays)),
            _ => continue,
        };
        store.insert(source, events);
    }
}

fn follow_switches(walker: &ChainWalker, rows: &mut Rows) -> Vec<Scheduled> {
    let mut chains = walker.walk(rows);
    let contradicted = super::scheduling::unsampled::cut_silences(&mut chains.runs, walker.samples);
    rows.diagnostics.count(diagnostics::Code::SamplesContradictSwitches, contradicted);
    let breaks = chains.breaks.max(u64::from(!chains.gaps.is_empty()));
    rows.diagnostics.count(diagnostics::Code::SwitchChainBroken, breaks);
    scheduling::from_switches(&walker.census.threads, chains, walker.coverage)
}

fn event_counts(rows: &Rows, log: &Log) -> EventCounts {
    let mut counts = EventCounts::new();
    for (&(key, version), count) in rows.event_counts.iter().filter(|((key, _), _)| !is_applications(*key)) {
        let (provider, event) = names::describe(key);
        *counts.entry(EventLabel { provider, event, version, is_applications: false }).or_default() += count;
    }
    for kind in &log.kinds {
        let (provider, event) = (kind.meaning.provider.clone(), kind.meaning.event.clone());
        *counts.entry(EventLabel { provider, event, version: kind.version, is_applications: true }).or_default() +=
            kind.count;
    }
    counts
}
