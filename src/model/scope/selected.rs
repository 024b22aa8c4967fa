//! The part of a trace that the user means: which processes, threads and modules, and when.

use rayon::prelude::*;

use super::selection::{Selection, named_images, named_processes, named_threads, window};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::events::Source;
use crate::model::{
    Events, Location, Model, OwnerId, ProcessId, RegionScope, Sample, Span, Spell, StackId, StoredEvent, ThreadId,
    Timeline, Wakeup, to_ms,
};
use crate::parallel::in_small_jobs;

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
    /// For each stack, whether `--module`, `--exclude` and `--root` keep it; `None` without those.
    pub stacks: Option<Vec<bool>>,
    /// Whether they keep what has no stack.
    pub keeps_stackless: bool,
    /// The processes asked for, before their descendants came along. Empty for the whole machine.
    pub roots: Vec<ProcessId>,
    pub names_threads: bool,
    /// With `--not-process`.
    pub leaves_processes_out: bool,
    /// Unbounded at an end that was not given.
    pub window: Span,
    /// With `--region`. The window is then their hull, of which each thread has only some parts.
    pub regions: Option<RegionScope>,
    /// As in [`Selection`].
    pub prefers_whole_regions: bool,
    pub description: String,
}

/// Finds the program that did the most in a window, apart from some processes.
pub type Busiest<'a> = &'a dyn Fn(Span, &[ProcessId]) -> Result<Option<ProcessId>>;

impl Scope {
    pub fn new(model: &Model, selection: &Selection, default: DefaultScope, busiest: Busiest) -> Result<Self> {
        match &model.info.cut {
            None => Self::select(model, selection, default, busiest),
            Some(cut) => cut.narrow(model, Self::select(model, selection, cut.default_scope(default), busiest)?),
        }
    }

    fn select(model: &Model, selection: &Selection, default: DefaultScope, busiest: Busiest) -> Result<Self> {
        let window = window(model, selection)?;
        let left_out = named_processes(model, &selection.not_processes)?;
        let (roots, why) = match (model.info.command, default) {
            _ if !selection.processes.is_empty() => (named_processes(model, &selection.processes)?, ""),
            _ if selection.all => (Vec::new(), ""),
            (Some(command), _) => (vec![command], ", the recorded command"),
            (None, DefaultScope::BusiestTree) if selection.threads.is_empty() && selection.region.is_none() => {
                // Nothing may be running in a window that holds only a stall.
                let root = match busiest(window, &left_out)? {
                    None if window != Span::ALWAYS => busiest(Span::ALWAYS, &left_out)?,
                    root => root,
                };
                (root.into_iter().collect(), ", the busiest program")
            }
            (None, DefaultScope::Tree(root, why)) => (vec![root], why),
            (None, _) => (Vec::new(), ""),
        };
        let mut processes = vec![roots.is_empty(); model.processes.len()];
        for &root in &roots {
            processes[root] = true;
        }
        for &id in model.family.order.iter().filter(|_| !selection.no_children) {
            processes[id] |= model.processes[id].parent.is_some_and(|parent| processes[parent]);
        }
        let mut description = describe_processes(model, &roots, &processes, selection.no_children, why);
        if !left_out.is_empty() {
            left_out.iter().for_each(|&id| processes[id] = false);
            if !processes.contains(&true) {
                return Err(Error::no_match(format!("--not-process leaves nothing of {description}")));
            }
            description += &format!(", but not {}", selection.not_processes.join(" or "));
        }
        let mut threads: Vec<bool> = model.threads.iter().map(|thread| processes[thread.process]).collect();
        let of_processes = threads.clone();
        if !selection.threads.is_empty() {
            threads = named_threads(model, &threads, &selection.threads)?;
            processes.fill(false);
            for id in model.thread_ids().filter(|&id| threads[id]) {
                processes[model.threads[id].process] = true;
            }
            description += &format!(", thread {}", selection.threads.join(" or "));
        }
        let mut stacks = None;
        if !selection.modules.is_empty() {
            stacks = Some(stacks_through(model, &named_images(model, &selection.modules)?)?);
            description += &format!(", stacks through {}", selection.modules.join(" or "));
        }
        for (word, time) in [("from", window.start), ("to", window.end)] {
            if time != i64::MIN && time != i64::MAX {
                description += &format!(", {word} {} ms", to_ms(time));
            }
        }
        let (names_threads, prefers_whole_regions) = (!selection.threads.is_empty(), selection.prefers_whole_regions);
        let mut scope = Self {
            processes,
            threads,
            keeps_stackless: stacks.is_none(),
            stacks,
            roots,
            names_threads,
            leaves_processes_out: !left_out.is_empty(),
            window,
            regions: None,
            prefers_whole_regions,
            description,
        };
        if let Some(text) = &selection.region {
            scope.narrow_to_regions(model, selection, text, &of_processes)?;
        }
        Ok(scope)
    }

    /// Whether the window holds time that is not selected, between regions.
    pub fn has_gaps(&self) -> bool {
        self.regions.as_ref().is_some_and(|regions| regions.count > 1)
    }

    /// What a comparison divides its sums by, so that few regions can be set beside many.
    pub fn region_count(&self) -> usize {
        self.regions.as_ref().map_or(1, |regions| regions.count)
    }

    /// The selected time of a thread, of a process or of any, in order and with no overlap.
    #[inline]
    fn stretches(&self, owner: OwnerId) -> &[Span] {
        match (&self.regions, owner) {
            (None, _) => std::slice::from_ref(&self.window),
            (Some(regions), OwnerId::Thread(Some(thread))) => &regions.of_thread[thread],
            (Some(regions), OwnerId::Process(Some(process))) => &regions.of_process[process],
            (Some(regions), _) => &regions.any,
        }
    }

    fn parts_for(&self, owner: OwnerId, span: Span) -> impl Iterator<Item = Span> {
        let within = span.clip(self.window).unwrap_or_default();
        within.overlapping(self.stretches(owner)).iter().filter_map(move |stretch| stretch.clip(within))
    }

    /// The parts of `span` that are selected time of a thread. It does not ask whether the thread is selected.
    pub fn parts(&self, thread: ThreadId, span: Span) -> impl Iterator<Item = Span> {
        self.parts_for(OwnerId::Thread(Some(thread)), span)
    }

    /// Those that are selected time of any of a process's threads.
    pub fn process_parts(&self, process: Option<ProcessId>, span: Span) -> impl Iterator<Item = Span> {
        self.parts_for(OwnerId::Process(process), span)
    }

    pub fn any_thread_parts(&self, span: Span) -> impl Iterator<Item = Span> {
        self.parts_for(OwnerId::Machine, span)
    }

    /// A thread's spells, each with its selected part. One that reaches into several regions comes once for each.
    #[inline]
    pub fn spells<'t>(&self, thread: ThreadId, timeline: &'t Timeline) -> impl Iterator<Item = (Spell<'t>, Span)> {
        self.parts(thread, self.window).flat_map(move |stretch| {
            timeline.within(stretch).filter_map(move |spell| Some((spell, spell.span.clip(stretch)?)))
        })
    }

    pub fn running_time(&self, thread: ThreadId, timeline: &Timeline) -> i64 {
        self.parts(thread, self.window).map(|part| timeline.running_time(part)).sum()
    }

    /// The length of [`Scope::parts`].
    #[inline]
    pub fn overlap(&self, thread: ThreadId, span: Span) -> i64 {
        match self.regions {
            None => span.overlap(self.window),
            Some(_) => self.parts(thread, span).map(Span::length).sum(),
        }
    }

    /// Whether `time` is selected time of the thread.
    #[inline]
    pub fn holds(&self, thread: ThreadId, time: i64) -> bool {
        self.window.contains(time)
            && (self.regions.is_none() || self.clip_event(Some(thread), Span::instant(time)).is_some())
    }

    /// From the first to the last selected moment of an event.
    #[inline]
    pub fn clip_event(&self, thread: Option<ThreadId>, span: Span) -> Option<Span> {
        self.clip_for(OwnerId::Thread(thread), span)
    }

    #[inline]
    fn clip_for(&self, owner: OwnerId, span: Span) -> Option<Span> {
        let span = span.clip_event(self.window)?;
        if self.regions.is_none() {
            return Some(span);
        }
        let touched = span.overlapping(self.stretches(owner));
        span.clip_event(touched.first()?.hull(*touched.last()?))
    }

    /// For each thread, its selected time on a CPU: by context switches if they were recorded, else by samples.
    pub fn cpu_times(&self, model: &Model) -> Result<Vec<i64>> {
        if !self.has_gaps() {
            return model.cpu_times(self.window);
        }
        let mut times = vec![0; model.threads.len()];
        if model.has(Source::Switches) {
            for thread in self.thread_ids() {
                times[thread] = self.running_time(thread, &model.timelines()?[thread.index()]);
            }
        } else {
            for sample in model.samples.iter().flatten().filter(|sample| self.holds(sample.thread, sample.time)) {
                times[sample.thread] += i64::from(sample.weight);
            }
        }
        Ok(times)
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
        self.names_no_program() && !self.leaves_processes_out
    }

    /// Whether it is the whole machine, or that without some processes.
    pub fn names_no_program(&self) -> bool {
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

    pub fn par_threads(&self) -> impl IndexedParallelIterator<Item = ThreadId> + use<> {
        in_small_jobs(self.thread_ids().collect::<Vec<_>>().into_par_iter())
    }

    pub fn par_processes(&self) -> impl IndexedParallelIterator<Item = ProcessId> + use<> {
        in_small_jobs(self.process_ids().collect::<Vec<_>>().into_par_iter())
    }

    #[inline]
    pub fn keeps_stack(&self, stack: Option<StackId>) -> bool {
        self.stacks.as_ref().is_none_or(|kept| stack.map_or(self.keeps_stackless, |stack| kept[stack]))
    }

    /// The stack of a waker whose process is selected.
    pub fn stack_of_waker(&self, model: &Model, wakeup: &Wakeup) -> Option<StackId> {
        wakeup.stack.filter(|_| wakeup.waker.is_some_and(|waker| self.has_process(model, model.threads[waker].process)))
    }

    /// The selected samples, in no order of time.
    pub fn samples<'a>(&self, model: &'a Model) -> impl Iterator<Item = &'a Sample> {
        model.samples.iter().flatten().filter(|sample| self.has_sample(sample))
    }

    #[inline]
    pub fn has_sample(&self, sample: &Sample) -> bool {
        self.threads[sample.thread] && self.holds(sample.thread, sample.time) && self.keeps_stack(sample.stack)
    }

    /// The selected events of a family, each with the part of it that is in the window.
    pub fn events<'a>(&self, events: &'a Events) -> impl Iterator<Item = (Span, StoredEvent<'a>)> {
        events.iter().filter_map(|event| {
            let is_selected = match event.owner() {
                OwnerId::Thread(thread) => self.has_thread(thread),
                OwnerId::Process(process) => process.map_or(self.is_whole_machine(), |id| self.processes[id]),
                OwnerId::Machine => true,
            };
            let passes_modules =
                self.stacks.is_none() || events.family.stack().is_none() || self.keeps_stack(event.stack());
            let span = self.clip_for(event.owner(), event.span()).or_else(|| self.if_stop(event));
            Some((span.filter(|_| is_selected && passes_modules)?, event))
        })
    }

    /// Keeps an event at the very end of a region, such as its stop, although a span excludes its end.
    #[inline]
    fn if_stop(&self, event: StoredEvent) -> Option<Span> {
        let span = Some(event.span()).filter(|span| self.regions.is_some() && span.length() == 0)?;
        self.holds(event.thread()?, span.start - 1).then_some(span)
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

    /// The length of [`Scope::elapsed`], without the time between regions.
    pub fn selected_length(&self, model: &Model) -> i64 {
        self.any_thread_parts(self.elapsed(model)).map(Span::length).sum()
    }
}

/// For each stack, whether it passes through one of the selected images.
pub fn stacks_through(model: &Model, images: &[bool]) -> Result<Vec<bool>> {
    let code = model.code(Needs::MODULES)?;
    let passes = |locations: &mut Vec<Location>, index| {
        code.read_stack(StackId::new(index), locations);
        locations.iter().filter_map(|&location| code.modules.file_of(location)).any(|image| images[image.index()])
    };
    Ok((0..code.stacks.len()).into_par_iter().map_init(Vec::new, passes).collect())
}

fn describe_processes(model: &Model, roots: &[ProcessId], selected: &[bool], no_children: bool, why: &str) -> String {
    let is_top =
        |id: &&ProcessId| no_children || model.processes[**id].parent.is_none_or(|parent| !selected[parent.index()]);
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
