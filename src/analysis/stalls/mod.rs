//! Spells that held something up for far longer than is usual, and what lay behind each.

mod rhythm;

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::causes::Cause;
use super::chains::{Activity, Chain, Link, name_cpu_holders};
use super::graph::{Beat, turns};
use super::wakers::is_join;
use super::{FrameReader, Names, Purpose, Wait, WaitKind, Waits};
use crate::events::WaitReason;
use crate::model::{MS, Model, Span, StackId, ThreadId, ThreadState};
use crate::parallel::in_small_jobs;
use rhythm::{Candidate, Rhythm};

/// A stall lasts at least this many times what is usual.
const TIMES_USUAL: i64 = 10;
const SHORTEST: i64 = 2 * MS;

pub struct Stall {
    pub thread: ThreadId,
    /// From its first selected moment to its last.
    pub span: Span,
    /// The length of that, without any time between regions.
    pub selected: i64,
    pub unclipped: Span,
    /// Its length, or just under that of a stall that it caused, whose chain tells the whole story.
    pub rank: i64,
    pub usual: Option<i64>,
    /// The place of its first interval in its thread's timeline.
    pub index: usize,
    pub cause: Option<Cause>,
    pub stack: Option<StackId>,
    pub waker: Option<ThreadId>,
    pub chain: Chain,
    pub is_ongoing: bool,
    /// Whether it is where its thread waits for work, so that only a broken rhythm speaks for it.
    pub is_background: bool,
}

pub struct Stalls {
    /// By thread and time.
    pub kept: Vec<Stall>,
    pub left_out: usize,
}

/// With `min`, every spell at least that long. With `most`, only so many of those that a report lists first.
pub fn find(waits: Waits, min: Option<i64>, most: Option<usize>) -> Stalls {
    let finder = Finder { waits, min };
    let mut stalls: Vec<Stall> = waits.scope.par_threads().flat_map_iter(|thread| finder.of_thread(thread)).collect();
    if min.is_none() {
        stalls.extend(finder.main_threads_behind(&stalls));
    }
    give_runs_their_stacks(waits.schedule.model, waits.names, &mut stalls);
    stalls.retain(|stall| waits.scope.keeps_stack(stall.stack));
    rank_causes_after_their_victims(&mut stalls);
    let found = stalls.len();
    if let Some(most) = most.filter(|&most| most < found) {
        stalls.select_nth_unstable_by_key(most, |it| (it.is_background, Reverse(it.rank), it.span.start, it.thread));
        stalls.truncate(most);
        stalls.sort_by_key(|stall| (stall.thread, stall.span.start));
    }
    in_small_jobs(stalls.par_iter_mut()).filter(|stall| stall.cause.is_some()).for_each(|stall| {
        if let Some(wait) = waits.schedule.timelines[stall.thread].get(stall.index) {
            stall.chain.follow(waits, stall.thread, wait);
        }
    });
    name_cpu_holders(waits.schedule, stalls.iter_mut().map(|stall| &mut stall.chain).collect());
    Stalls { left_out: found - stalls.len(), kept: stalls }
}

fn rank_causes_after_their_victims(stalls: &mut [Stall]) {
    stalls.par_sort_by_cached_key(|stall| (stall.thread, stall.span.start));
    for victim in 0..stalls.len() {
        let (span, Some(waker)) = (stalls[victim].span, stalls[victim].waker) else { continue };
        let middle = (waker, span.start.midpoint(span.end));
        let Some(cause) = stalls.partition_point(|it| (it.thread, it.span.start) <= middle).checked_sub(1) else {
            continue;
        };
        let cause = &mut stalls[cause];
        if cause.thread == waker && 10 * cause.span.overlap(span) >= 9 * cause.span.length() {
            cause.rank = cause.rank.min(span.length() - 1);
        }
    }
}

#[derive(Clone, Copy)]
struct Finder<'a> {
    waits: Waits<'a>,
    min: Option<i64>,
}

/// A candidate with what is known of it.
struct Suspect<'a> {
    thread: ThreadId,
    candidate: &'a Candidate<'a>,
    wait: Option<Wait<'a>>,
    usual: Option<i64>,
    is_ongoing: bool,
}

impl<'a> Finder<'a> {
    fn of_thread(self, thread: ThreadId) -> Vec<Stall> {
        let (shortest, mut long) = (self.min.unwrap_or(SHORTEST), Vec::new());
        rhythm::visit_candidates(self.waits, thread, |candidate| {
            if candidate.span.length() >= shortest && !self.is_plainly_idle(thread, &candidate) {
                long.push(candidate);
            }
        });
        if long.is_empty() {
            return Vec::new();
        }
        let rhythm = Rhythm::new(self.waits, thread, &long);
        let suspects = long.iter().map(|candidate| self.suspect(thread, candidate, &rhythm));
        let stall = |suspect: Suspect| {
            let usual = suspect.usual.or_else(|| rhythm.usual_idle_wait(suspect.candidate));
            self.stall(&Suspect { usual, ..suspect })
        };
        suspects.filter(|suspect| self.is_stall(suspect, &rhythm)).filter_map(stall).collect()
    }

    /// A wait on a queue or for a message breaks no rhythm, as work comes when it comes.
    fn is_plainly_idle(self, thread: ThreadId, candidate: &Candidate) -> bool {
        let judgement = self.waits.judgements.of(thread, candidate.first);
        let is_for_work = candidate.first.state == ThreadState::Waiting && judgement.purpose == Purpose::ForWork;
        is_for_work && matches!(judgement.kind, WaitKind::Idle | WaitKind::Ui) && !self.waits.include_idle
    }

    fn suspect<'s>(self, thread: ThreadId, candidate: &'s Candidate<'s>, rhythm: &Rhythm) -> Suspect<'s>
    where
        'a: 's,
    {
        let first = candidate.first;
        let wait = (first.state == ThreadState::Waiting).then(|| self.waits.judge(thread, first));
        Suspect {
            thread,
            candidate,
            wait,
            usual: rhythm.usual(candidate),
            is_ongoing: self.is_ongoing(thread, candidate),
        }
    }

    fn is_ongoing(self, thread: ThreadId, candidate: &Candidate) -> bool {
        let (model, first) = (self.waits.schedule.model, candidate.first);
        let is_never_seen_again =
            first.state == ThreadState::Waiting && self.waits.schedule.timelines[thread].is_last_known(first);
        (candidate.span.end >= model.info.span.end || is_never_seen_again) && !model.threads[thread].ended
    }

    /// A helper that only polls, and keeps no beat, may well rest in two places.
    fn may_be_a_pollers_timeout(self, thread: ThreadId, wait: Wait) -> bool {
        let (waits, is_main) = (self.waits, self.waits.schedule.model.is_main_thread(thread));
        let is_chosen = wait.cause.kind == WaitKind::Other && wait.spell.wait_reason == Some(WaitReason::USER_REQUEST);
        let mut rests = turns(waits, thread).filter(|turn| turn.rest.wait_reason.is_some()).peekable();
        is_chosen
            && wait.spell.waker.is_none()
            && !is_main
            && rests.peek().is_some()
            && rests.all(|turn| waits.judgements.of(thread, turn.rest).kind == WaitKind::Sleep)
            && Beat::of(waits, thread).is_none()
    }

    fn is_stall(self, suspect: &Suspect, rhythm: &Rhythm) -> bool {
        let Suspect { thread, candidate, wait, usual, is_ongoing } = *suspect;
        if self.min.is_some() {
            return self.waits.include_idle || wait.is_none_or(|wait| wait.purpose != Purpose::ForWork);
        }
        let length = candidate.span.length();
        let yardstick = usual.or_else(|| rhythm.usual_run().filter(|_| candidate.first.state != ThreadState::Running));
        if length < rhythm.least_felt || yardstick.is_none_or(|usual| length < TIMES_USUAL * usual) {
            return false;
        }
        // Computing, sleeping, and waiting for a child or a worker to finish, are a tool's job however long they take.
        let Some(wait) = wait else { return candidate.first.state == ThreadState::Ready || rhythm.has_routine() };
        let kind = wait.cause.kind;
        match wait.purpose {
            Purpose::Held if kind == WaitKind::Child || is_join(self.waits.schedule.model, thread, wait.spell) => {
                rhythm.has_routine() && self.ever_waits_for_work(thread)
            }
            Purpose::Held if self.may_be_a_pollers_timeout(thread, wait) => false,
            Purpose::Held => kind != WaitKind::Sleep || rhythm.has_routine(),
            Purpose::ForWork if self.waits.include_idle => true,

            Purpose::InDoubt if is_ongoing => kind == WaitKind::Lock,
            Purpose::ForWork | Purpose::InDoubt => rhythm.is_steady(candidate) && !is_ongoing,
        }
    }

    fn ever_waits_for_work(self, thread: ThreadId) -> bool {
        self.waits.schedule.timelines[thread].waits().any(|wait| {
            let judgement = self.waits.judgements.of(thread, wait);
            wait.wait_reason.is_some() && (judgement.purpose == Purpose::ForWork || judgement.kind == WaitKind::Sleep)
        })
    }

    /// A main thread's last wait looks like idleness, until its program proves to be stuck.
    fn main_threads_behind(self, stalls: &[Stall]) -> Vec<Stall> {
        let model = self.waits.schedule.model;
        let stuck =
            || stalls.iter().filter(|stall| stall.is_ongoing && stall.cause.is_some()).map(|stall| stall.thread);
        let mut mains: std::collections::BTreeSet<ThreadId> =
            stuck().filter_map(|thread| model.process_of(thread).threads.first().copied()).collect();
        for thread in stuck() {
            mains.remove(&thread);
        }
        let last_wait = |thread: ThreadId| {
            let mut last = None;
            rhythm::visit_candidates(self.waits, thread, |candidate| last = Some(candidate));
            let suspect = self.suspect(thread, last.as_ref()?, &Rhythm::new(self.waits, thread, last.as_slice()));
            let is_plain = self.waits.schedule.cause(thread, suspect.wait?.spell).kind == WaitKind::Other;
            self.stall(&suspect).filter(|stall| stall.is_ongoing && is_plain)
        };
        mains.into_iter().filter(|&thread| self.waits.scope.threads[thread]).filter_map(last_wait).collect()
    }

    fn stall(self, suspect: &Suspect) -> Option<Stall> {
        let Suspect { thread, candidate, wait, usual, is_ongoing } = *suspect;
        let (scope, first) = (self.waits.scope, candidate.first);
        let span = scope.parts(thread, candidate.span).reduce(Span::hull)?;
        let selected = scope.overlap(thread, span);
        let activity = match wait {
            Some(wait) => wait.cause.into(),
            None if first.state == ThreadState::Ready => Activity::Ready,
            None => Activity::Computing,
        };
        let chain = Chain::new(activity, first);
        Some(Stall {
            thread,
            span,
            unclipped: candidate.span,
            selected,
            rank: selected,
            usual,
            index: first.index,
            cause: wait.map(|wait| wait.cause),
            stack: first.stack,
            waker: first.waker,
            chain,
            is_ongoing,
            is_background: wait.is_some_and(|wait| wait.purpose == Purpose::ForWork),
        })
    }
}

/// A long run's site is the stack that was sampled most during it.
fn give_runs_their_stacks(model: &Model, names: &Names, stalls: &mut [Stall]) {
    let mut runs: Vec<Vec<usize>> = vec![Vec::new(); model.threads.len()];
    for (index, stall) in stalls.iter().enumerate() {
        if stall.chain.activity == Activity::Computing {
            runs[stall.thread].push(index);
        }
    }
    let mut counts: FxHashMap<(usize, StackId), u32> = FxHashMap::default();
    for sample in model.samples.iter().flatten() {
        let runs = &runs[sample.thread];
        let run = runs.get(runs.partition_point(|&run| stalls[run].span.end <= sample.time));
        if let Some((&run, stack)) = run.filter(|&&run| stalls[run].span.contains(sample.time)).zip(sample.stack) {
            *counts.entry((run, stack)).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().map(|((run, stack), count)| (count, stack, run)).collect();
    counts.sort_unstable();
    let commonest: FxHashMap<usize, StackId> = counts.into_iter().map(|(_, stack, run)| (run, stack)).collect();
    let mut reader = FrameReader::reshaping(model, names);
    for (run, stack) in commonest {
        stalls[run].stack = Some(stack);
        if let Some(frame) = reader.read(Some(stack)).first() {
            stalls[run].chain.links.push(Link::MostOftenIn(frame.function));
        }
    }
}
