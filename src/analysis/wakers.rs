//! What a waker was to the thread that it woke: asked by it, at work meanwhile, or on its way out.

use crate::events::WaitReason;
use crate::model::{MS, Model, Span, Spell, ThreadId, ThreadState, Timeline, Timelines};

/// An exiting thread wakes those that wait for its end at most this long before it is gone.
const LAST_MOMENTS: i64 = 2 * MS;

/// Whether `thread` woke `other` in the run that led up to `wait`, as one who asks for something does.
pub fn has_just_woken(timelines: &Timelines, thread: ThreadId, wait: Spell, other: ThreadId) -> bool {
    let run = timelines[thread].back_from(wait.index).take_while(|spell| spell.state != ThreadState::Waiting);
    let since = run.last().map_or(wait.span.start, |spell| spell.span.start);
    let mut wakeups = timelines[other].wakeups_from(since).take_while(|&(time, _)| time <= wait.span.start);
    wakeups.any(|(_, wakeup)| wakeup.waker == Some(thread))
}

/// Whether a thread was computing, ready to, or held inside the kernel, as for I/O, for most of `span`.
///
/// It looks at a few instants, as a long wait can span millions of another thread's intervals.
pub fn was_busy(timeline: &Timeline, span: Span) -> bool {
    let is_busy = |spell: Spell| match (spell.state, spell.wait_reason) {
        (ThreadState::Running | ThreadState::Ready, _) => true,
        (_, Some(WaitReason::EXECUTIVE | WaitReason::PAGE_IN | WaitReason::WR_PAGE_IN)) => {
            spell.span.start >= span.start
        }
        (_, reason) => reason.is_some_and(WaitReason::is_kernel_lock),
    };
    let is_busy_at = |sixths: i64| timeline.at(span.start + span.length() / 6 * sixths).is_some_and(is_busy);
    match (is_busy_at(1), is_busy_at(5)) {
        (early, late) if early == late => early,
        _ => is_busy_at(3),
    }
}

/// Whether `wait` was for the end of another thread of the same process.
pub fn is_join(model: &Model, thread: ThreadId, wait: Spell) -> bool {
    let waker = wait.waker.filter(|_| wait.wait_reason == Some(WaitReason::USER_REQUEST));
    waker.is_some_and(|waker| {
        model.threads[waker].process == model.threads[thread].process && is_leaving(model, waker, wait)
    })
}

/// Whether `waker` ended the wait as the last thing that it did.
pub fn is_leaving(model: &Model, waker: ThreadId, wait: Spell) -> bool {
    model.threads[waker].ended && model.threads[waker].life.end <= wait.span.end + LAST_MOMENTS
}

/// A thread that has run for less than a millisecond in all has only started up, or looked for work.
pub fn has_worked(timeline: &Timeline) -> bool {
    timeline.running_time(Span::ALWAYS) >= MS
}
