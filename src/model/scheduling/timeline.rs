//! A thread's life, cut into intervals with no gap and no overlap.

use super::series::{Repeating, Series};
use crate::events::WaitReason;
use crate::model::store::event_store::stored_id;
use crate::model::{ImageId, Span, StackId, ThreadId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ThreadState {
    Running,
    /// Preempted, or woken and not yet on a CPU.
    Ready,
    Waiting,
    /// The chain of switches is broken or was not recorded.
    Unknown,
}

impl ThreadState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Ready => "ready",
            Self::Waiting => "waiting",
            Self::Unknown => "unknown",
        }
    }
}

/// What a thread was doing from one change to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    /// Where the thread was when it next got a CPU.
    pub stack: Option<StackId>,
    /// The thread that ended this wait. A timer or device is none.
    pub waker: Option<ThreadId>,
    /// The one it runs on; otherwise the one it gets next, or else had last.
    pub cpu: u16,
    pub state: ThreadState,
    /// `None` for a wait whose start was not recorded.
    pub wait_reason: Option<WaitReason>,
    pub priority: i8,
}

impl Interval {
    pub fn new(state: ThreadState) -> Self {
        Self { stack: None, waker: None, cpu: 0, state, wait_reason: None, priority: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wakeup {
    pub waker: Option<ThreadId>,
    /// The waker's.
    pub stack: Option<StackId>,
    /// The driver that did the waking, for a thread or for a device.
    pub driver: Option<ImageId>,
}

impl Repeating for Interval {
    #[inline(always)]
    fn packed(self) -> u128 {
        let Self { stack, waker, cpu, state, wait_reason, priority } = self;
        let reason = wait_reason.map_or(0, |reason| u64::from(reason.0) + 1);
        let rest = u64::from(cpu) << 32 | reason << 16 | (state as u64) << 8 | u64::from(priority as u8);
        with_ids(rest, stack, waker)
    }
}

impl Repeating for Wakeup {
    #[inline(always)]
    fn packed(self) -> u128 {
        let Self { waker, stack, driver } = self;
        with_ids(stored_id(driver.map(ImageId::index)), stack, waker)
    }
}

#[inline(always)]
fn with_ids(rest: u64, stack: Option<StackId>, waker: Option<ThreadId>) -> u128 {
    let ids = stored_id(stack.map(StackId::index)) << 32 | stored_id(waker.map(ThreadId::index));
    u128::from(rest) << 64 | u128::from(ids)
}

/// For each thread.
pub type Timelines = Vec<Timeline>;

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// By their starts. Each ends where the next begins, and has a length above zero.
    pub intervals: Series<Interval>,
    pub end: i64,
    pub wakeups: Series<Wakeup>,
    /// Kept, since nearly every question asks for it.
    whole_running_time: i64,
}

/// An interval with its place in its timeline.
#[derive(Clone, Copy, Debug)]
pub struct Spell<'a> {
    pub index: usize,
    pub span: Span,
    pub interval: &'a Interval,
}

impl std::ops::Deref for Spell<'_> {
    type Target = Interval;

    fn deref(&self) -> &Interval {
        self.interval
    }
}

impl Timeline {
    pub fn new(intervals: Series<Interval>, end: i64, wakeups: Series<Wakeup>) -> Self {
        let timeline = Self { intervals, end, wakeups, whole_running_time: 0 };
        Self { whole_running_time: timeline.sum_runs(Span::ALWAYS), ..timeline }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Spell<'_>> {
        let (start, interval) = self.intervals.get(index)?;
        let end = self.intervals.time(index + 1).unwrap_or(self.end);
        Some(Spell { index, span: Span::new(start, end), interval })
    }

    /// How many intervals begin at `time` or before.
    #[inline]
    pub fn begun_by(&self, time: i64) -> usize {
        self.intervals.count_while(|start| start <= time)
    }

    #[inline]
    pub fn starting_at(&self, index: usize) -> impl Iterator<Item = Spell<'_>> {
        let mut later = self.intervals.starting_at(index);
        let mut next = later.next();
        (index..).map_while(move |index| {
            let (start, interval) = std::mem::replace(&mut next, later.next())?;
            Some(Spell { index, span: Span::new(start, next.map_or(self.end, |(end, _)| end)), interval })
        })
    }

    #[inline]
    pub fn spells(&self) -> impl Iterator<Item = Spell<'_>> {
        self.starting_at(0)
    }

    /// Those that overlap `window`, whole.
    #[inline]
    pub fn within(&self, window: Span) -> impl Iterator<Item = Spell<'_>> {
        let first = self.begun_by(window.start).saturating_sub(1);
        let spells = self.starting_at(first).take_while(move |spell| spell.span.start < window.end);
        spells.filter(move |spell| spell.span.end > window.start)
    }

    /// The last that begins before `time`.
    pub fn before(&self, time: i64) -> Option<Spell<'_>> {
        self.get(self.intervals.count_while(|start| start < time).checked_sub(1)?)
    }

    /// The one that holds `time`.
    pub fn at(&self, time: i64) -> Option<Spell<'_>> {
        self.before(time.saturating_add(1)).filter(|spell| spell.span.contains(time))
    }

    #[inline]
    pub fn waits(&self) -> impl Iterator<Item = Spell<'_>> {
        self.spells().filter(|spell| spell.state == ThreadState::Waiting)
    }

    /// Each with the wake-up that ended it, for less than [`Self::wakeup_of`] would take.
    pub fn waits_and_wakeups(&self) -> impl Iterator<Item = (Spell<'_>, Option<&Wakeup>)> {
        let mut wakeups = self.wakeups.starting_at(0);
        let mut next = wakeups.next();
        self.waits().map(move |wait| {
            while next.is_some_and(|(time, _)| time < wait.span.end) {
                next = wakeups.next();
            }
            (wait, next.filter(|(time, _)| *time == wait.span.end).map(|(_, wakeup)| wakeup))
        })
    }

    /// Those before `index`, the latest first.
    pub fn back_from(&self, index: usize) -> impl Iterator<Item = Spell<'_>> {
        (0..index).rev().map_while(|index| self.get(index))
    }

    /// The wait that the thread was in at `time`, or had just come out of: it has since only been ready and run.
    pub fn last_wait_before(&self, time: i64) -> Option<Spell<'_>> {
        self.back_from(self.before(time)?.index + 1).take(3).find(|spell| spell.state == ThreadState::Waiting)
    }

    /// Whether the thread is never seen again after this.
    #[inline]
    pub fn is_last_known(&self, spell: Spell) -> bool {
        self.starting_at(spell.index + 1).all(|later| later.state == ThreadState::Unknown)
    }

    /// Whether it is unknown time that switches count as part of a run, though no sample was taken in it.
    pub fn is_silence_in_a_run(&self, spell: Spell) -> bool {
        let neighbours = [spell.index.wrapping_sub(1), spell.index + 1].map(|index| self.get(index));
        spell.state == ThreadState::Unknown
            && neighbours.iter().all(|it| it.is_some_and(|it| it.state == ThreadState::Running))
    }

    /// Each with its time.
    #[inline]
    pub fn wakeups_from(&self, time: i64) -> impl Iterator<Item = (i64, &Wakeup)> {
        self.wakeups.starting_at(self.wakeups.count_while(|woken| woken < time))
    }

    /// The wake-up that ended a wait.
    pub fn wakeup_of(&self, wait: Spell) -> Option<&Wakeup> {
        let (time, wakeup) = self.wakeups_from(wait.span.end).next()?;
        (time == wait.span.end).then_some(wakeup)
    }

    pub fn running_time(&self, window: Span) -> i64 {
        let is_whole = self.begun_by(window.start.saturating_sub(1)) == 0 && self.end <= window.end;
        if is_whole { self.whole_running_time } else { self.sum_runs(window) }
    }

    fn sum_runs(&self, window: Span) -> i64 {
        let running = self.within(window).filter(|spell| spell.state == ThreadState::Running);
        running.map(|spell| spell.span.overlap(window)).sum()
    }
}
