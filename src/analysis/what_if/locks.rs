//! Locks that threads take in turn. The next run would not repeat their order, but would still queue.

use rustc_hash::FxHashMap;

use super::links::Cast;
use crate::analysis::graph::Via;
use crate::events::WaitReason;
use crate::model::{ProcessId, Span, ThreadId, ThreadState};

/// With fewer hand-overs from one waiter to the next, the waits keep their recorded order.
const FEWEST_HAND_OVERS: usize = 8;

const MOST_OUTSIDERS_IN_A_ROW: usize = 8;

/// Windows never logs which lock a wait was for. A process's own are taken to be one, as are the kernel's of one sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lock(Option<ProcessId>, Option<WaitReason>);

/// A thread's turn with a lock.
#[derive(Clone, Copy)]
pub struct Hold {
    pub lock: Lock,
    /// When it began to wait.
    pub since: i64,
    pub span: Span,
}

#[derive(Clone, Copy)]
struct Waited {
    thread: ThreadId,
    span: Span,
    waker: ThreadId,
}

/// Each thread's, in time order and with no overlap. A turn that made nobody wait, and did not wait, is not seen.
pub fn holds(cast: &Cast, members: &[ThreadId]) -> FxHashMap<ThreadId, Vec<Hold>> {
    let (waits, model) = (cast.waits, cast.waits.schedule.model);
    let mut by_lock: FxHashMap<Lock, Vec<Waited>> = FxHashMap::default();
    for &thread in members {
        let spells = waits.schedule.timelines[thread].within(cast.span).filter(|it| it.state == ThreadState::Waiting);
        for wait in spells.filter(|&wait| waits.via(thread, wait) == Via::Lock && wait.span.end <= cast.span.end) {
            let takes_part = |id: ThreadId| cast.is_member[id] && cast.is_as_recorded(id, wait.span.end);
            let is_kernels = wait.wait_reason.is_some_and(WaitReason::is_kernel_lock);
            let lock = Lock(Some(model.threads[thread].process).filter(|_| !is_kernels), wait.wait_reason);
            // An outsider that stood in the same queue only handed the lock on.
            let ahead = |other: &ThreadId| {
                let its_wait = waits.schedule.timelines[*other].last_wait_before(wait.span.end)?;
                its_wait.waker.filter(|_| its_wait.wait_reason == wait.wait_reason)
            };
            let mut wakers = std::iter::successors(wait.waker, ahead).take(MOST_OUTSIDERS_IN_A_ROW);
            if let Some(waker) = wakers.find(|&waker| takes_part(waker)).filter(|_| takes_part(thread)) {
                by_lock.entry(lock).or_default().push(Waited { thread, span: wait.span, waker });
            }
        }
    }
    let mut holds: FxHashMap<ThreadId, Vec<Hold>> = FxHashMap::default();
    for (lock, mut queue) in by_lock {
        queue.sort_by_key(|waited| waited.span.end);
        for (thread, hold) in turns(lock, &queue) {
            holds.entry(thread).or_default().push(hold);
        }
    }
    for holds in holds.values_mut() {
        holds.sort_by_key(|hold| (hold.since, hold.lock));
        // Of nested locks the outer one sets the pace.
        holds.dedup_by(|inner, outer| inner.since < outer.span.end);
    }
    holds
}

/// `queue` is in the order in which its waits ended.
fn turns(lock: Lock, queue: &[Waited]) -> Vec<(ThreadId, Hold)> {
    let mut last_wait: FxHashMap<ThreadId, usize> = FxHashMap::default();
    // For each wait, the one by which its waker had last got the lock.
    let ahead_of = |(place, waited): (usize, &Waited)| {
        let ahead = last_wait.remove(&waited.waker);
        last_wait.insert(waited.thread, place);
        ahead
    };
    let ahead: Vec<Option<usize>> = queue.iter().enumerate().map(ahead_of).collect();
    let pairs = || queue.iter().zip(&ahead).filter_map(|(waited, ahead)| Some((queue[(*ahead)?], *waited)));
    let handed_on = pairs().filter(|(ahead, next)| next.span.start <= ahead.span.end);
    let mut lengths: Vec<i64> = handed_on.map(|(ahead, next)| next.span.end - ahead.span.end).collect();
    if lengths.len() < FEWEST_HAND_OVERS || 2 * lengths.len() < queue.len() {
        return Vec::new();
    }
    let middle = lengths.len() / 2;
    let usual = *lengths.select_nth_unstable(middle).1;

    let hold = |waited: &Waited| {
        (
            waited.thread,
            Hold { lock, since: waited.span.start, span: Span::new(waited.span.end, waited.span.end + usual) },
        )
    };
    let mut holds: Vec<(ThreadId, Hold)> = queue.iter().map(hold).collect();
    for (next, ahead) in queue.iter().zip(ahead) {
        let release = next.span.end;
        match ahead.filter(|&ahead| next.span.start <= queue[ahead].span.end + usual) {
            Some(ahead) => holds[ahead].1.span.end = release,
            // It had found the lock free.
            None => {
                let start = release - usual;
                holds.push((next.waker, Hold { lock, since: start, span: Span::new(start, release) }));
            }
        }
    }
    holds
}
