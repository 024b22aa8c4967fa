//! Waits for a thread that is not replayed, such as a server's or a scanner's. Its work is replayed as the caller's.

use rustc_hash::FxHashMap;

use super::links::Cast;
use crate::analysis::graph::{Path, Pool, Via};
use crate::analysis::wakers::was_busy;
use crate::analysis::{Purpose, WaitKind};
use crate::model::{Finish, Span, Spell, ThreadId, ThreadState, US};

/// A shorter wait keeps its length.
const SHORTEST: i64 = 200 * US;

pub struct Calls {
    /// For each thread that answered, when it did, and the first of the threads that are like it.
    answers: FxHashMap<ThreadId, (Vec<i64>, ThreadId)>,
    /// For each such first thread, how many there are.
    pub pools: Vec<(ThreadId, u32)>,
}

pub struct Call {
    /// The work for this call, without the time in which it stood in the queue.
    pub work: Path,
    /// The pool of which it kept one thread busy throughout.
    pub pool: Option<ThreadId>,
}

impl Calls {
    pub fn find(cast: &Cast, members: &[ThreadId]) -> Self {
        let (model, timelines) = (cast.waits.schedule.model, cast.waits.schedule.timelines);
        let mut times: FxHashMap<ThreadId, Vec<i64>> = FxHashMap::default();
        for &thread in members {
            for wait in timelines[thread].within(cast.span) {
                if let Some(server) = server_of(cast, thread, wait) {
                    times.entry(server).or_default().push(wait.span.end);
                }
            }
        }
        let (mut answers, mut pools) = (FxHashMap::default(), Vec::new());
        for (server, mut times) in times {
            let mut fellows = Pool::fellows(model, server);
            fellows.retain(|&id| id == server || model.threads[id].life.overlap(cast.span) > 0);
            let first = fellows.first().copied().unwrap_or(server);
            times.sort_unstable();
            answers.insert(server, (times, first));
            pools.push((first, fellows.len() as u32));
        }
        Self { answers, pools }
    }

    /// `part` is the part of the wait that is replayed.
    pub fn of(&self, cast: &Cast, thread: ThreadId, wait: Spell, part: Span) -> Option<Call> {
        let (waits, server) = (cast.waits, server_of(cast, thread, wait)?);
        let ((times, pool), timeline) = (self.answers.get(&server)?, &waits.schedule.timelines[server]);
        let is_kept_busy = |span: Span| {
            let mut rests = timeline.within(span).filter(|it| it.state == ThreadState::Waiting);
            !rests.any(|rest| waits.judgements.of(server, rest).is_rest)
        };
        let earlier = times[..times.partition_point(|&time| time < wait.span.end)].last().copied();
        let turn_came = earlier.filter(|&time| {
            time > part.start
                && is_kept_busy(Span::new(time, wait.span.end))
                && was_busy(timeline, Span::new(part.start, time))
        });
        let served = Span::new(turn_came.unwrap_or(part.start), wait.span.end);
        let work = Path::of(waits, &|_| false, &[Finish { thread, span: served }], part);
        let is_served = waits.via(thread, wait) != Via::Lock && is_kept_busy(served);
        Some(Call { work, pool: Some(*pool).filter(|_| is_served) })
    }
}

fn server_of(cast: &Cast, thread: ThreadId, wait: Spell) -> Option<ThreadId> {
    let waker = wait.waker.filter(|_| wait.state == ThreadState::Waiting && wait.span.length() >= SHORTEST)?;
    let judgement = cast.waits.judgements.of(thread, wait);
    let is_call = judgement.purpose == Purpose::Held
        && judgement.kind != WaitKind::Sleep
        && !cast.can_link(thread, waker)
        && cast.is_as_recorded(thread, wait.span.end);
    is_call.then(|| cast.waits.edge(thread, wait)).flatten().map(|edge| edge.waker)
}
