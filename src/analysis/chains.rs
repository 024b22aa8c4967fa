//! What lay behind a stall, in words: what each waker was doing, or who held the CPU.

use rustc_hash::FxHashMap;

use super::causes::Cause;
use super::{View, WaitKind};
use crate::decode::Source;
use crate::model::paths::file_name;
use crate::model::{PathId, Span, Spell, ThreadId, ThreadState};

const MAX_WAKERS: usize = 8;
/// A waker's longer story is judged by its end.
const MAX_SPELLS: usize = 2000;
const MAX_SIBLINGS: usize = 256;

/// One CPU's runs in time order, with their threads and priorities.
pub(super) type CpuRuns = FxHashMap<u16, Vec<(Span, ThreadId, i8)>>;

/// A state or a kind of wait, with what was done to which file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Activity(&'static str, Option<&'static str>, Option<PathId>);

impl From<Cause> for Activity {
    fn from(cause: Cause) -> Self {
        Self(cause.kind.name(), cause.operation, cause.path)
    }
}

impl<'a> View<'a> {
    fn describe(&self, Activity(what, operation, path): Activity) -> String {
        let target = self.model.io.path(path).map(file_name);
        [Some(what), operation, target].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// What `thread` spent most of `span` on, and its longest spell of that.
    fn main_activity(&self, thread: ThreadId, span: Span) -> Option<(Activity, Spell<'a>)> {
        let timeline = &self.model.timelines[thread];
        let spells =
            (0..=timeline.before(span.end)?.index).rev().take(MAX_SPELLS).map_while(|index| timeline.get(index));
        let mut times: FxHashMap<Activity, (i64, Spell)> = FxHashMap::default();
        for spell in spells.take_while(|spell| spell.span.end > span.start) {
            let activity = match spell.state {
                ThreadState::Waiting => self.cause(thread, spell).into(),
                ThreadState::Running => Activity("compute", None, None),
                state => Activity(state.name(), None, None),
            };
            let (time, longest) = times.entry(activity).or_insert((0, spell));
            *time += spell.span.overlap(span);
            if spell.span.overlap(span) > longest.span.overlap(span) {
                *longest = spell;
            }
        }
        let most = times.into_iter().max_by_key(|&(activity, (time, _))| (time, activity));
        most.map(|(activity, (_, longest))| (activity, longest))
    }

    pub(super) fn wait_chain(&self, thread: ThreadId, wait: Spell, cause: Cause) -> String {
        let model = self.model;
        let (mut chain, mut span, mut waker) = (self.describe(cause.into()), wait.span, wait.waker.or(cause.exited));
        let mut waits_for_child_of = (cause.kind == WaitKind::Child).then_some(model.threads[thread].process);
        for _ in 0..MAX_WAKERS {
            let Some((id, (activity, longest))) = waker.and_then(|id| Some((id, self.main_activity(id, span)?))) else {
                break;
            };
            // The helper threads that pass a child's exit on tell nothing.
            let process = model.threads[id].process;
            if waits_for_child_of != Some(process) {
                chain += &format!(" ← {}: {}", model.thread_label(id), self.describe(activity));
                waits_for_child_of = (activity.0 == WaitKind::Child.name()).then_some(process);
            }
            (span, waker) = (longest.span.clip(span).unwrap_or(span), longest.waker);
        }
        let needs_hint = !model.has(Source::Wakeups) && cause.kind.is_plain();
        match needs_hint.then(|| self.busy_sibling(thread, wait.span)).flatten() {
            Some(sibling) => format!("{chain}, while {} computed", model.thread_label(sibling)),
            None => chain,
        }
    }

    /// Without wake-ups, the best hint is a thread of the same process that ran nearly all that time.
    fn busy_sibling(&self, thread: ThreadId, span: Span) -> Option<ThreadId> {
        let siblings = self.model.process_of(thread).threads.iter().take(MAX_SIBLINGS).copied();
        let mut busy = siblings.filter(|&id| 10 * self.model.timelines[id].running_time(span) >= 9 * span.length());
        busy.next().filter(|_| busy.next().is_none())
    }

    pub(super) fn ready_chain(&self, ready: Spell, cpu_runs: &CpuRuns) -> String {
        let runs = cpu_runs.get(&ready.cpu).map_or(&[][..], Vec::as_slice);
        let runs = runs.iter().skip(runs.partition_point(|run| run.0.end <= ready.span.start));
        let mut held: FxHashMap<(ThreadId, i8), i64> = FxHashMap::default();
        for (span, thread, priority) in runs.take_while(|run| run.0.start < ready.span.end) {
            *held.entry((*thread, *priority)).or_default() += span.overlap(ready.span);
        }
        match held.into_iter().max_by_key(|&(holder, time)| (time, holder)) {
            Some(((holder, priority), _)) => {
                let (holder, cpu, own) = (self.model.thread_label(holder), ready.cpu, ready.priority);
                format!("ready ← {holder}: held CPU {cpu} at priority {priority} against {own}")
            }
            None => "ready".into(),
        }
    }

    pub(super) fn cpu_runs(&self) -> CpuRuns {
        let mut cpus = CpuRuns::default();
        for thread in self.model.thread_ids() {
            for spell in self.model.timelines[thread].spells().filter(|spell| spell.state == ThreadState::Running) {
                cpus.entry(spell.cpu).or_default().push((spell.span, thread, spell.priority));
            }
        }
        cpus.values_mut().for_each(|runs| runs.sort_unstable_by_key(|run| (run.0.start, run.1)));
        cpus
    }
}
