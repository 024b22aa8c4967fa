//! Spells that held something up for far longer than is usual, and what lay behind each.

mod rhythm;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::causes::Cause;
use super::chains::{Activity, Chain, Link, name_cpu_holders};
use super::graph::{Beat, turns};
use super::wakers::is_join;
use super::{FrameReader, Purpose, Wait, WaitKind, Waits};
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
    let (finder, model) = (Finder { waits, min }, waits.schedule.model);
    let of_thread = |(thread, &is_selected): (usize, &bool)| match is_selected {
        true => finder.of_thread(ThreadId::new(thread)),
        false => Vec::new(),
    };
    let mut found: Vec<Vec<Found>> = in_small_jobs(waits.scope.threads.par_iter().enumerate()).map(of_thread).collect();
    if min.is_none() {
        for (thread, last) in finder.main_threads_behind(&found) {
            found[thread].push(last);
        }
    }
    found.par_iter_mut().for_each(|found| found.sort_unstable_by_key(|it| (it.span.start, it.index)));
    give_runs_their_stacks(model, &mut found);
    found.iter_mut().for_each(|found| found.retain(|it| waits.scope.keeps_stack(it.stack)));
    rank_causes_after_their_victims(&mut found);
    let all = || model.thread_ids().zip(&found).flat_map(|(thread, found)| found.iter().map(move |it| (thread, it)));
    let order =
        |(thread, it): (ThreadId, &Found)| (it.is_background, Reverse(it.rank), it.span.start, thread, it.index);
    let mut first = BinaryHeap::new();
    let last_kept = most.map(|most| {
        for key in all().map(order) {
            if first.len() < most {
                first.push(key);
            } else if let Some(mut last) = first.peek_mut().filter(|last| key < **last) {
                *last = key;
            }
        }
        first.peek().copied()
    });
    let kept = Vec::from_iter(all().filter(|&it| last_kept.is_none_or(|last| Some(order(it)) <= last)));
    let mut stalls: Vec<Stall> =
        in_small_jobs(kept.into_par_iter()).filter_map(|(thread, found)| explain(waits, thread, found)).collect();
    name_cpu_holders(waits.schedule, stalls.iter_mut().map(|stall| &mut stall.chain).collect());
    Stalls { left_out: all().count() - stalls.len(), kept: stalls }
}

/// The least that it takes to rank a stall. There can be millions, of which a report explains a few.
struct Found {
    span: Span,
    unclipped: Span,
    selected: i64,
    rank: i64,
    usual: Option<i64>,
    index: usize,
    stack: Option<StackId>,
    waker: Option<ThreadId>,
    state: ThreadState,
    is_ongoing: bool,
    is_background: bool,
}

fn explain(waits: Waits, thread: ThreadId, found: &Found) -> Option<Stall> {
    let Found { span, unclipped, selected, rank, usual, index, stack, waker, state, is_ongoing, is_background } =
        *found;
    let first = waits.schedule.timelines[thread].get(index)?;
    let cause = (state == ThreadState::Waiting).then(|| waits.judge(thread, first).cause);
    let on_cpu = if state == ThreadState::Ready { Activity::Ready } else { Activity::Computing };
    let mut chain = Chain::new(cause.map_or(on_cpu, Into::into), first);
    if cause.is_some() {
        chain.follow(waits, thread, first);
    } else if state == ThreadState::Running && stack.is_some() {
        let mut reader = FrameReader::reshaping(waits.schedule.model, waits.names);
        chain.links.extend(reader.read(stack).first().map(|frame| Link::MostOftenIn(frame.function)));
    }
    Some(Stall {
        thread,
        span,
        selected,
        unclipped,
        rank,
        usual,
        index,
        cause,
        stack,
        waker,
        chain,
        is_ongoing,
        is_background,
    })
}

/// `found` is by thread, and then by time.
fn rank_causes_after_their_victims(found: &mut [Vec<Found>]) {
    for thread in 0..found.len() {
        for victim in 0..found[thread].len() {
            let Found { span, waker: Some(waker), .. } = found[thread][victim] else { continue };
            let begun = found[waker.index()].partition_point(|it| it.span.start <= span.start.midpoint(span.end));
            let is_within = |cause: &&mut Found| 10 * cause.span.overlap(span) >= 9 * cause.span.length();
            if let Some(cause) = found[waker.index()][..begun].last_mut().filter(is_within) {
                cause.rank = cause.rank.min(span.length() - 1);
            }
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
    fn of_thread(self, thread: ThreadId) -> Vec<Found> {
        let shortest = self.min.unwrap_or(SHORTEST);
        let is_long = |it: &Candidate| it.span.length() >= shortest && !self.is_plainly_idle(thread, it);
        let (mut places, mut found) = (FxHashSet::default(), Vec::new());
        rhythm::visit_candidates(self.waits, thread, |it| places.extend(is_long(&it).then(|| it.key())));
        if places.is_empty() {
            return found;
        }
        let rhythm = Rhythm::new(self.waits, thread, places);
        rhythm::visit_candidates(self.waits, thread, |candidate| {
            let suspect = is_long(&candidate).then(|| self.suspect(thread, &candidate, &rhythm));
            if let Some(suspect) = suspect.filter(|suspect| self.is_stall(suspect, &rhythm)) {
                let usual = suspect.usual.or_else(|| rhythm.usual_idle_wait(&candidate));
                found.extend(self.found(&Suspect { usual, ..suspect }));
            }
        });
        found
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
    fn main_threads_behind(self, found: &[Vec<Found>]) -> Vec<(ThreadId, Found)> {
        let model = self.waits.schedule.model;
        let is_stuck = |&thread: &ThreadId| {
            found[thread.index()].iter().any(|it| it.is_ongoing && it.state == ThreadState::Waiting)
        };
        let main_of = |thread| model.process_of(thread).threads.first().copied();
        let mains = BTreeSet::from_iter(model.thread_ids().filter(is_stuck).filter_map(main_of));
        let last_wait = |thread: ThreadId| {
            let mut last = None;
            rhythm::visit_candidates(self.waits, thread, |candidate| last = Some(candidate));
            let last = last?;
            let suspect = self.suspect(thread, &last, &Rhythm::new(self.waits, thread, [last.key()]));
            let is_plain = self.waits.schedule.cause(thread, suspect.wait?.spell).kind == WaitKind::Other;
            Some((thread, self.found(&suspect).filter(|found| found.is_ongoing && is_plain)?))
        };
        mains
            .into_iter()
            .filter(|main| self.waits.scope.threads[*main] && !is_stuck(main))
            .filter_map(last_wait)
            .collect()
    }

    fn found(self, suspect: &Suspect) -> Option<Found> {
        let Suspect { thread, candidate, wait, usual, is_ongoing } = *suspect;
        let (scope, first) = (self.waits.scope, candidate.first);
        let span = scope.parts(thread, candidate.span).reduce(Span::hull)?;
        let selected = scope.overlap(thread, span);
        Some(Found {
            span,
            unclipped: candidate.span,
            selected,
            rank: selected,
            usual,
            index: first.index,
            stack: first.stack,
            waker: first.waker,
            state: first.state,
            is_ongoing,
            is_background: wait.is_some_and(|wait| wait.purpose == Purpose::ForWork),
        })
    }
}

/// A long run's site is the stack that was sampled most during it.
fn give_runs_their_stacks(model: &Model, found: &mut [Vec<Found>]) {
    let places_of_runs =
        |found: &Vec<Found>| (0..found.len()).filter(|&it| found[it].state == ThreadState::Running).collect();
    let runs: Vec<Vec<usize>> = found.iter().map(places_of_runs).collect();
    let mut counts: FxHashMap<(ThreadId, usize, StackId), u32> = FxHashMap::default();
    for sample in model.samples.iter().flatten() {
        let (runs, found) = (&runs[sample.thread], &found[sample.thread.index()]);
        let run = runs.get(runs.partition_point(|&run| found[run].span.end <= sample.time));
        if let Some((&run, stack)) = run.filter(|&&run| found[run].span.contains(sample.time)).zip(sample.stack) {
            *counts.entry((sample.thread, run, stack)).or_default() += 1;
        }
    }
    let mut counts =
        Vec::from_iter(counts.into_iter().map(|((thread, run, stack), count)| (count, stack, thread, run)));
    counts.sort_unstable();
    for (_, stack, thread, run) in counts {
        found[thread.index()][run].stack = Some(stack);
    }
}
