//! The turns of a thread's loop, and whether they keep a beat.

use crate::analysis::{WaitKind, Waits};
use crate::events::Source;
use crate::model::{MS, Span, Spell, ThreadId, ThreadState, US};

/// Unless some program asks for better, Windows' timers run out only this often.
pub const SYSTEM_TICK: i64 = 15_625 * US;
/// How far from a tick a timer's wake-up may be.
const TICK_SLACK: i64 = 200 * US;

const FEWEST_BEATS: usize = 20;
/// Sound, frames and packets come at least this often. What is slower is housekeeping.
const LONGEST_PERIOD: i64 = 50 * MS;
/// A thread that works for less than one part in this many of its period merely sleeps.
const LEAST_WORK_PARTS: i64 = 40;
/// Two thirds of the periods are within one part in this many of the median.
const STEADY_PARTS: i64 = 5;

/// A thread's work between two waits of its idle loop.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub span: Span,
    /// The wait that it came out of.
    pub rest: Spell<'a>,
    /// Whether the trace ended before the thread was back in its idle loop.
    pub is_open: bool,
}

/// In time order. A turn in which switches are missing may have been several, and is left out.
pub fn turns<'a>(waits: Waits<'a>, thread: ThreadId) -> impl Iterator<Item = Turn<'a>> {
    let timeline = &waits.schedule.timelines[thread];
    let (mut spells, mut rest) = (timeline.spells(), None::<Spell>);
    std::iter::from_fn(move || {
        for spell in spells.by_ref() {
            if spell.state == ThreadState::Waiting && waits.judgements.of(thread, spell).is_rest {
                if let Some(rest) = rest.replace(spell) {
                    return Some(Turn { span: Span::new(rest.span.end, spell.span.start), rest, is_open: false });
                }
            } else if spell.state == ThreadState::Unknown && !timeline.is_silence_in_a_run(spell) {
                rest = None;
            }
        }
        let rest = rest.take().filter(|_| !waits.schedule.model.threads[thread].ended)?;
        Some(Turn { span: Span::new(rest.span.end, timeline.end), rest, is_open: true })
    })
}

/// A loop that a timer, a device or an older program sets going at even intervals.
#[derive(Clone, Copy, Debug)]
pub struct Beat {
    pub period: i64,
    /// The median turn.
    pub work: i64,
    /// Whether it waits for the next beat. Otherwise it sleeps for a fixed time, and would go faster without that.
    pub keeps_time: bool,
}

impl Beat {
    pub fn of(waits: Waits, thread: ThreadId) -> Option<Self> {
        let model = waits.schedule.model;
        let is_from_outside = |rest: &Spell| match rest.waker {
            Some(waker) => {
                !model.process_of(waker).started && model.threads[waker].process != model.threads[thread].process
            }
            None => model.has(Source::Wakeups) || model.process_of(thread).exited_at.is_none(),
        };
        let (mut periods, mut works, mut rests) = (Vec::new(), Vec::new(), Vec::new());
        let (mut last_start, mut from_outside, mut sleeps) = (None, 0, 0);
        for turn in turns(waits, thread).filter(|turn| !turn.is_open) {
            periods.extend(last_start.replace(turn.span.start).map(|last| turn.span.start - last));
            works.push(turn.span.length());
            rests.push(turn.rest.span.length());
            from_outside += usize::from(is_from_outside(&turn.rest));
            sleeps += usize::from(waits.judgements.of(thread, turn.rest).kind == WaitKind::Sleep);
        }
        let is_most = |count: usize| 3 * count >= 2 * works.len();
        if works.len() < FEWEST_BEATS || !is_most(from_outside) {
            return None;
        }
        let ((period, period_spread), (_, rest_spread)) = (middle(&mut periods), middle(&mut rests));
        let is_steady = is_most(periods.iter().filter(|&&it| (it - period).abs() <= period / STEADY_PARTS).count());
        let is_ticking = (period - SYSTEM_TICK).abs() < TICK_SLACK || (period - 2 * SYSTEM_TICK).abs() < TICK_SLACK;
        // With work of varying length, either the period or the wait stays the same.
        let is_steadier = |one: i64, other: i64| 2 * one + TICK_SLACK < other;
        let keeps_time = match is_most(sleeps) {
            true => !is_ticking && is_steadier(period_spread, rest_spread),
            false => !is_steadier(rest_spread, period_spread),
        };
        let (work, _) = middle(&mut works);
        (is_steady && period <= LONGEST_PERIOD && work >= period / LEAST_WORK_PARTS).then_some(Self {
            period,
            work,
            keeps_time,
        })
    }
}

/// The median, and the range of the middle half. There must be at least one.
fn middle(lengths: &mut [i64]) -> (i64, i64) {
    let count = lengths.len();
    let mut quartile = |number: usize| *lengths.select_nth_unstable(count * number / 4).1;
    (quartile(2), quartile(3) - quartile(1))
}

/// Whether a timeout ended a whole number of ticks from the thread's timeout before or after it.
pub fn is_on_a_tick(waits: Waits, thread: ThreadId, wait: Spell) -> bool {
    const SPELLS_SEARCHED: usize = 32;
    let timeline = &waits.schedule.timelines[thread];
    let is_timeout = |spell: &Spell| spell.state == ThreadState::Waiting && waits.has_timed_out(thread, *spell);
    let earlier = timeline.back_from(wait.index).take(SPELLS_SEARCHED).find(is_timeout);
    let later = timeline.starting_at(wait.index + 1).take(SPELLS_SEARCHED).find(is_timeout);
    let is_in_step = |other: &Spell| {
        let apart = (other.span.end - wait.span.end).abs() + TICK_SLACK;
        apart >= SYSTEM_TICK && apart % SYSTEM_TICK <= 2 * TICK_SLACK
    };
    let mut others = earlier.iter().chain(&later).peekable();
    others.peek().is_some() && others.all(is_in_step)
}
