//! Finds the thread and the stack of an event that was decoded with Windows' ids.

use super::event_store::stored_id;
use crate::decode::{Interned, Moment, StackHalves};
use crate::etl::Origin;
use crate::model::code::stacks::StackRegistry;
use crate::model::processes::census::Census;
use crate::model::{Span, ThreadId};

#[derive(Clone, Copy)]
pub struct Placer<'a> {
    pub census: &'a Census,
    /// `None` unless the stacks of events were asked for.
    pub stacks: Option<&'a StackRegistry<'a>>,
    pub texts: &'a Interned<String>,
    /// The whole trace's.
    pub span: Span,
}

impl Placer<'_> {
    #[inline]
    pub fn thread(self, logger: Origin, time: i64) -> Option<ThreadId> {
        self.census.thread_of(logger, time)
    }

    /// The event's stack, as a field stores it. A sample gives its `address`, which stands in for a stack that is
    /// missing or begins elsewhere.
    pub fn stack(self, moment: Moment, thread: Option<ThreadId>, address: Option<u64>) -> u64 {
        let Some((stacks, thread)) = self.stacks.zip(thread) else { return stored_id(None) };
        let mut halves = stacks.join.complete(moment.stack, moment.logger.tid, moment.time, moment.cpu);
        let innermost = halves.inner.or(halves.user).map(|half| stacks.join.raw[half].innermost);
        match (address, innermost) {
            (None, None) => return stored_id(None),
            (Some(_), Some(_)) if address != innermost => halves = StackHalves::default(),
            _ => {}
        }
        let process = self.census.threads[thread].process;
        stored_id(Some(stacks.register(stacks.describe(halves, address.unwrap_or(0), process, moment.time)).index()))
    }
}
