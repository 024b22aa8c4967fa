//! Builds each thread's timeline from its runs and wake-ups, or from its samples where there are no switches.

use std::iter::Peekable;

use rayon::prelude::*;

use super::runs::{Chains, Run};
use super::wakeups::Woken;
use crate::decode::in_time_order;
use crate::events::switch::KernelState;
use crate::model::ThreadState::{Ready, Running, Unknown, Waiting};
use crate::model::coverage::Coverage;
use crate::model::{
    Interval, MS, Sample, Series, SeriesBuilder, Span, Thread, ThreadId, ThreadState, Timeline, Wakeup,
};
use crate::paged::Paged;
use crate::parallel::in_small_jobs;

/// A thread's timeline, which lasts to its last switch-out even where its end was logged before that.
#[derive(Default)]
pub struct Scheduled {
    timeline: Timeline,
    was_seen_to_end: bool,
}

impl Scheduled {
    /// Corrects the thread's life.
    pub fn into_timeline_of(self, thread: &mut Thread) -> Timeline {
        if thread.tid != 0 {
            thread.life.end = self.timeline.end;
            thread.ended |= self.was_seen_to_end;
        }
        self.timeline
    }
}

pub fn from_switches(threads: &[Thread], chains: Chains, coverage: Coverage) -> Vec<Scheduled> {
    let Chains { runs, wakeups, gaps, has_losses, .. } = chains;
    let (runs, wakeups) = rayon::join(
        || by_thread(threads, runs, |run| run.thread),
        || by_thread(threads, wakeups, |woken| woken.thread),
    );
    let build = |((thread, runs), wakeups): ((&Thread, Paged<Run>), Paged<Woken>)| {
        if thread.tid == 0 {
            return Scheduled::default();
        }
        let builder = Builder {
            intervals: Intervals::default(),
            wakeups: SeriesBuilder::default(),
            later_wakeups: sorted(wakeups, |woken| woken.time).peekable(),
            gaps: &gaps,
            coverage,
            has_losses,
            now: thread.life.start,
            previous: None,
        };
        builder.build(thread, sorted(runs, |run| (run.span.start, run.span.end)))
    };
    in_small_jobs(threads.par_iter().zip(runs).zip(wakeups)).map(build).collect()
}

fn by_thread<T>(threads: &[Thread], blocks: Vec<Vec<T>>, thread: impl Fn(&T) -> ThreadId) -> Vec<Paged<T>> {
    let mut lists: Vec<Paged<T>> = threads.iter().map(|_| Paged::default()).collect();
    for block in blocks {
        for row in block {
            lists[thread(&row)].push(row);
        }
    }
    lists
}

/// The rows come CPU by CPU, so most pages are in order already.
fn sorted<T, Time: Ord + Copy>(rows: Paged<T>, time: impl Fn(&T) -> Time) -> impl Iterator<Item = T> {
    let mut pages = rows.into_pages();
    for page in &mut pages {
        page.sort_by_key(&time);
    }
    in_time_order(pages, time)
}

/// One thread's, so far.
#[derive(Default)]
struct Intervals(SeriesBuilder<Interval>);

impl Intervals {
    /// It replaces the last if that would be empty.
    #[inline(always)]
    fn begin(&mut self, start: i64, interval: Interval) {
        self.0.pop_from(start);
        if interval.state != Unknown || self.0.last().is_none_or(|last| last.state != Unknown) {
            self.0.push(start, interval);
        }
    }

    fn close(mut self, end: i64, wakeups: Series<Wakeup>) -> Timeline {
        while self.0.pop_from(end) {}
        Timeline::new(self.0.finish(), end, wakeups)
    }
}

struct Builder<'a, W: Iterator<Item = Woken>> {
    intervals: Intervals,
    /// Those that have been passed.
    wakeups: SeriesBuilder<Wakeup>,
    later_wakeups: Peekable<W>,
    /// Those that have not been passed.
    gaps: &'a [Span],
    coverage: Coverage,
    has_losses: bool,
    now: i64,
    previous: Option<Run>,
}

impl<W: Iterator<Item = Woken>> Builder<'_, W> {
    fn build(mut self, thread: &Thread, runs: impl Iterator<Item = Run>) -> Scheduled {
        for run in runs {
            let start = run.span.start.max(self.now);
            self.off_cpu(start, Some(&run));
            self.intervals.begin(start, Interval { cpu: run.cpu, priority: run.priority, ..Interval::new(Running) });
            (self.now, self.previous) = (run.span.end.max(start), Some(run));
        }
        let (end, was_seen_to_end) = match self.previous.as_ref().and_then(Run::departure) {
            Some((KernelState::TERMINATED, _)) => (self.now, true),
            Some(_) => (thread.life.end.max(self.now), false),
            None => (self.previous.map_or(thread.life.end, |last| thread.life.end.max(last.span.start)), false),
        };
        if self.now < end {
            self.off_cpu(end, None);
        }
        for woken in self.later_wakeups {
            self.wakeups.push(woken.time, woken.wakeup);
        }
        Scheduled { timeline: self.intervals.close(end, self.wakeups.finish()), was_seen_to_end }
    }

    /// Accounts for the time from `now` to `until`, when `next` begins or the thread's life ends.
    fn off_cpu(&mut self, until: i64, next: Option<&Run>) {
        if let Some(whole_from) = self.coverage.whole_from.filter(|&time| self.now < time) {
            self.intervals.begin(self.now, Interval::new(Unknown));
            if until <= whole_from {
                return;
            }
            (self.now, self.previous) = (whole_from, None);
        }
        let span = Span::new(self.now, until);
        let (state, wait_reason) = match self.previous.map(|run| run.departure()) {
            _ if next.is_some_and(|next| !next.is_arrival_known()) => (Unknown, None),
            None => (Waiting, None),
            Some(None | Some((KernelState::TERMINATED, _))) => (Unknown, None),
            Some(Some((state, _))) if state.is_runnable() => (Ready, None),
            Some(Some((_, reason))) => (Waiting, Some(reason)),
        };
        let (cpu, priority) = next.or(self.previous.as_ref()).map_or((0, 0), |run| (run.cpu, run.priority));
        let stack = next.and_then(|run| run.stack);
        let mut known_until = if state == Unknown { span.start } else { self.known_until(span, state, next) };
        let wakeup = self.first_wakeup(Span::new(span.start, known_until)).filter(|_| state == Waiting);
        if let Some(Woken { time, .. }) = wakeup {
            known_until = known_until.min(self.known_until(Span::new(time, until), Ready, next));
        }
        let stack = stack.filter(|_| known_until == until);
        let interval = Interval { stack, cpu, priority, wait_reason, ..Interval::new(state) };
        match wakeup {
            Some(Woken { time, wakeup, .. }) => {
                self.intervals.begin(span.start, Interval { waker: wakeup.waker, ..interval });
                self.intervals.begin(time, Interval { state: Ready, wait_reason: None, ..interval });
            }
            None => self.intervals.begin(span.start, interval),
        }
        if known_until < until {
            self.intervals.begin(known_until, Interval::new(Unknown));
        }
    }

    /// While some CPU's thread is unknown, this one may have run there unseen, unless its next switch says not.
    #[inline]
    fn known_until(&mut self, span: Span, state: ThreadState, next: Option<&Run>) -> i64 {
        let is_past = |gap: &Span| gap.end <= span.start;
        if self.gaps.first().is_some_and(is_past) {
            self.gaps = &self.gaps[self.gaps.partition_point(is_past)..];
        }
        let Some(gap) = self.gaps.first().and_then(|gap| gap.clip(span)) else { return span.end };
        let stayed_off = match next {
            None => false,
            // A ready thread would have taken any free CPU, and `wait_ticks` covers only its last time off one.
            Some(_) if state == Ready && self.has_losses && span.length() > MS => false,
            Some(next) if next.wait_ticks != 0 => {
                span.length() <= (i64::from(next.wait_ticks) + 2) * self.coverage.tick_ns
            }
            // Nothing else vouches for it, and no thread stays ready for long.
            Some(_) if state == Ready => span.length() <= 2 * self.coverage.tick_ns,
            Some(_) => self.previous.is_some(),
        };
        if stayed_off { span.end } else { gap.start }
    }

    fn first_wakeup(&mut self, span: Span) -> Option<Woken> {
        while let Some(woken) = self.later_wakeups.peek().filter(|woken| woken.time < span.start) {
            self.wakeups.push(woken.time, woken.wakeup);
            self.later_wakeups.next();
        }
        self.later_wakeups.peek().copied().filter(|woken| woken.time <= span.end)
    }
}

/// An estimate: each sample stands for running through the interval before it, and the rest is unknown.
pub fn from_samples(threads: &[Thread], samples: &[Vec<Sample>]) -> Vec<Timeline> {
    let mut of_threads: Vec<Paged<(i64, u32, u16)>> = vec![Paged::default(); threads.len()];
    samples.iter().flatten().for_each(|it| of_threads[it.thread].push((it.time, it.weight, it.cpu)));
    let build = |(thread, samples): (&Thread, Paged<(i64, u32, u16)>)| {
        if thread.tid == 0 {
            return Timeline::default();
        }

        let (mut intervals, mut now) = (Intervals::default(), thread.life.start);
        intervals.begin(now, Interval::new(Unknown));
        for (time, weight, cpu) in sorted(samples, |&(time, ..)| time) {
            // Samples jitter, so one may be pushed later: that keeps the total exact.
            let start = now.max(time - i64::from(weight));
            intervals.begin(start, Interval { cpu, ..Interval::new(Running) });
            now = start + i64::from(weight);
            intervals.begin(now, Interval::new(Unknown));
        }
        intervals.close(thread.life.end, Series::default())
    };
    in_small_jobs(threads.par_iter().zip(of_threads)).map(build).collect()
}
