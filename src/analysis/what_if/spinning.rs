//! Spinning as waiting: it lasts until the thread that it waited for is done, however fast the spinner is.

use rustc_hash::FxHashMap;

use super::links::{Link, Why};
use crate::analysis::Waits;
use crate::analysis::graph::{IsMember, Spins};
use crate::model::{Scope, Span, ThreadId};

#[derive(Default)]
pub struct Spinning {
    pub links: FxHashMap<ThreadId, Vec<Link>>,
    pub time: i64,
    /// The part after which a thread went on, with no sign of what it had waited for.
    pub unlinked: i64,
}

impl Spinning {
    /// A server's work is replayed as it was recorded, so its spinning stays unlinked.
    pub fn find(waits: Waits, scope: &Scope, takes_part: IsMember, span: Span) -> Self {
        let model = waits.schedule.model;
        let is_replayed = |thread: ThreadId| takes_part(model.threads[thread].process);
        let spins = Spins::find(waits, model.samples.iter().flatten().filter(|sample| is_replayed(sample.thread)));
        let mut spinning = Self::default();
        if spins.is_empty() {
            return spinning;
        }
        for (thread, samples) in Spins::samples_by_thread(waits, is_replayed) {
            for spin in spins.spans(&samples).into_iter().filter_map(|spin| spin.clip(span)) {
                spinning.time += spin.length();
                let went_on = samples.last().is_some_and(|last| last.time > spin.end);
                match Spins::awaited(waits, thread, spin).filter(|_| scope.processes[model.threads[thread].process]) {
                    Some((other, others_time)) => {
                        let link = Link { since: spin.start, time: spin.end, other, others_time, why: Why::Other };
                        spinning.links.entry(thread).or_default().push(link);
                    }
                    None => spinning.unlinked += if went_on { spin.length() } else { 0 },
                }
            }
        }
        spinning
    }
}
