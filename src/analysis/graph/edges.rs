//! Whom a wait was for: the thread that ended it, or else the one that the trace points to.

use crate::analysis::wakers::{is_join, was_busy};
use crate::analysis::{Purpose, WaitKind, Waits};
use crate::events::{Source, WaitReason};
use crate::model::{MS, Span, Spell, ThreadId, ThreadState};
use crate::text::named_enum;

/// Without wake-ups, a thread is taken to have ended a wait if it stopped work this close to the wait's end.
const COINCIDENCE: i64 = 2 * MS;
/// A shorter wait would have too many such coincidences.
const SHORTEST_INFERRED: i64 = 5 * MS;
/// A thread that polls runs between its waits for less than one part in this many of them, and they differ by less.
const POLLS_PARTS: i64 = 8;

named_enum!(
    /// How one thread was tied to another.
    Via {
        Lock "lock",
        Message "message",
        Rpc "rpc",
        Child "child",
        Pipe "pipe",
        Network "network",
        File "file",
        Join "join",
        Queue "queue",
        Event "event",
        Poll "poll",
        Cpu "cpu",
        Disk "disk",
        Exit "exit",
    }
);

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub waker: ThreadId,
    /// When the waker had done its part. The rest of the wait is the waiter's own.
    pub time: i64,
    pub via: Via,
    /// Whether no wake-up says so.
    pub is_inferred: bool,
}

impl Waits<'_> {
    /// `None` for a wait that a timer or device ended, or nothing did.
    #[inline]
    pub fn edge(self, thread: ThreadId, wait: Spell) -> Option<Edge> {
        let model = self.schedule.model;
        let cause = self.schedule.cause(thread, wait);
        // Whichever thread completes a request only brings the news from the disk.
        if cause.evidence.is_of_the_disk() {
            return None;
        }
        let Some(waker) = wait.waker.or(cause.exited) else { return self.inferred_edge(thread, wait) };
        // A thread that was cut from an export has no timeline to follow.
        (model.threads[waker].tid != 0).then(|| Edge {
            waker,
            time: wait.span.end.min(model.threads[waker].life.end),
            via: self.via(thread, wait),
            is_inferred: wait.waker.is_none(),
        })
    }

    fn inferred_edge(self, thread: ThreadId, wait: Spell) -> Option<Edge> {
        let judgement = self.judgements.of(thread, wait);
        let Span { start, end } = wait.span;
        let has_unrecorded_waker = !self.schedule.model.has(Source::Wakeups)
            && wait.span.length() >= SHORTEST_INFERRED
            && judgement.kind.is_plain()
            && judgement.kind != WaitKind::Sleep;
        let (stopped_within, via) = match judgement.purpose {
            Purpose::ForWork if judgement.kind == WaitKind::Ui => return None,
            Purpose::Held if has_unrecorded_waker => {
                (Span::new(end - COINCIDENCE, end + COINCIDENCE), self.via(thread, wait))
            }
            Purpose::Held if is_poll(self, thread, wait) => (wait.span, Via::Poll),
            _ => return None,
        };
        let (waker, time) = finisher(self, thread, start, stopped_within)?;
        Some(Edge { waker, time: time.min(end), via, is_inferred: true })
    }

    pub fn via(self, thread: ThreadId, wait: Spell) -> Via {
        let judgement = self.judgements.of(thread, wait);
        match judgement.kind {
            // Where there is a stack, a program's lock shows as one.
            WaitKind::Lock if judgement.may_be_condition && wait.stack.is_some() => Via::Event,
            WaitKind::Lock => Via::Lock,
            WaitKind::Ui => Via::Message,
            WaitKind::Rpc => Via::Rpc,
            WaitKind::Child => Via::Child,
            WaitKind::Pipe => Via::Pipe,
            WaitKind::Network => Via::Network,
            WaitKind::Disk | WaitKind::Paging | WaitKind::File => Via::File,
            WaitKind::Idle => Via::Queue,
            _ if is_join(self.schedule.model, thread, wait) => Via::Join,
            _ => Via::Event,
        }
    }

    /// Whether a wait was for a virus scan: a scanner ended it, or a file system filter had another program do so.
    pub fn is_for_a_scan(self, thread: ThreadId, wait: Spell) -> bool {
        let (model, site) = (self.schedule.model, self.sites.of(wait.stack));
        let helper = wait.waker.map(|waker| model.threads[waker].process);
        let helper = helper.filter(|&id| id != model.threads[thread].process && !model.processes[id].is_system());
        site.antivirus.is_some() || helper.is_some_and(|id| site.is_in_filter || self.sites.is_antivirus(model, id))
    }

    /// Whether a wait ended because its time ran out, as far as the trace can tell that from a device's wake-up.
    pub fn has_timed_out(self, thread: ThreadId, wait: Spell) -> bool {
        let wakeup = || self.schedule.timelines[thread].wakeup_of(wait);
        match self.judgements.of(thread, wait).kind {
            _ if wait.waker.is_some() => false,
            WaitKind::Sleep => true,
            WaitKind::Other | WaitKind::Idle | WaitKind::Lock => {
                let is_chosen = wait.wait_reason.is_some_and(|it| it != WaitReason::EXECUTIVE && !it.is_kernel_lock());
                is_chosen && wait.stack.is_some() && wakeup().is_some_and(|wakeup| wakeup.driver.is_none())
            }
            _ => false,
        }
    }
}

/// Whether a wait is one of a series of like timeouts, with next to nothing done between them.
pub fn is_poll(waits: Waits, thread: ThreadId, wait: Spell) -> bool {
    let (timeline, slack) = (&waits.schedule.timelines[thread], wait.span.length() / POLLS_PARTS);
    let is_alike = |other: Spell| {
        let between = (other.span.start - wait.span.end).max(wait.span.start - other.span.end);
        other.stack == wait.stack
            && other.wait_reason == wait.wait_reason
            && between < slack
            && waits.has_timed_out(thread, other)
            // The first of a series may begin anywhere between two ticks of the clock.
            && (other.span.length() - wait.span.length()).abs() < slack.max(super::SYSTEM_TICK.min(8 * slack))
    };
    let next = || timeline.starting_at(wait.index + 1).take(4).find(|spell| spell.state == ThreadState::Waiting);
    waits.has_timed_out(thread, wait)
        && (timeline.last_wait_before(wait.span.start).is_some_and(is_alike) || next().is_some_and(is_alike))
}

/// The thread of the same program that had been at work since `since`, and last stopped within `window`, and when.
///
/// It stands in for the waker where there is no wake-up, as for a thread that polls or spins.
pub fn finisher(waits: Waits, thread: ThreadId, since: i64, window: Span) -> Option<(ThreadId, i64)> {
    const SPELLS_LOOKED_BACK: usize = 16;
    let (model, timelines) = (waits.schedule.model, waits.schedule.timelines);
    let stop_of = |other: ThreadId| {
        let timeline = &timelines[other];
        let is_stop = |spell: &Spell| {
            spell.state == ThreadState::Waiting
                && waits.schedule.cause(other, *spell).kind.state() != crate::analysis::State::Io
                && !waits.has_timed_out(other, *spell)
        };
        let begun = timeline.back_from(timeline.begun_by(window.end)).take(SPELLS_LOOKED_BACK);
        let blocked = || begun.take_while(|it| it.span.start >= window.start).find(is_stop).map(|it| it.span.start);
        let ended = Some(timeline.end).filter(|&end| model.threads[other].ended && window.contains(end));
        let time = ended.or_else(blocked).filter(|&time| time > since)?;
        was_busy(timeline, Span::new(since, time)).then_some((other, time))
    };
    let program = model.family.tree(model.threads[thread].process).iter().map(|&id| &model.processes[id]);
    let others = program.filter(|process| process.life.overlap(window) > 0).flat_map(|process| &process.threads);
    others.copied().filter(|&other| other != thread).filter_map(stop_of).max_by_key(|&(_, time)| time)
}
