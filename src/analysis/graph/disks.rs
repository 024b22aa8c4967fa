//! Each disk's queue: how much of a wait was the disk at work on this request, and whose requests were ahead of it.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::events::Source;
use crate::events::families::disk::{DISK, PATH};
use crate::model::{MS, Model, PathId, Span, ThreadId, ToolId};

/// A request ends this close to the wait that it ends.
const SLACK: i64 = 2 * MS;
/// No disk has more in its queue, and this bounds the search in a damaged trace.
const LONGEST_QUEUE: usize = 1024;

#[derive(Clone, Copy)]
pub struct Request {
    pub disk: u64,
    pub thread: Option<ThreadId>,
    pub path: Option<PathId>,
    issued: i64,
    /// From when the disk got to it.
    pub served: Span,
}

/// The requests by disk, and then by their ends.
pub struct Disks(Vec<Request>);

impl Disks {
    pub fn find(model: &Model) -> Result<Self> {
        let events = model.events.of(Source::Disk)?.iter();
        let request = |event: crate::model::StoredEvent| {
            let (served, thread) = (event.span(), event.thread());
            Request { disk: event.number(DISK), thread, path: event.path(PATH), issued: served.start, served }
        };
        let mut requests: Vec<Request> = events.map(request).collect();
        requests.sort_by_key(|request| (request.disk, request.served.end));
        for of_disk in requests.chunk_by_mut(|a, b| a.disk == b.disk) {
            find_turns(model, of_disk);
        }
        Ok(Self(requests))
    }

    /// The disks at which any request had to wait for another.
    pub fn with_queues(&self) -> impl Iterator<Item = u64> {
        self.0.iter().filter(|request| request.served.start > request.issued).map(|request| request.disk)
    }

    /// The request that ended a thread's wait, and those that the disk served meanwhile because they were ahead of it.
    pub fn during(&self, thread: ThreadId, wait: Span) -> Option<(&Request, impl Iterator<Item = &Request>)> {
        let of_disk = |requests: &'_ [Request]| {
            let ended = requests.partition_point(|it| it.served.end <= wait.end + SLACK);
            let lately = requests[..ended].iter().rev().take_while(|it| it.served.end >= wait.end - SLACK);
            let own = lately.enumerate().filter(|(_, it)| it.thread == Some(thread) && it.issued < wait.end);
            own.min_by_key(|(_, it)| (it.served.end - wait.end).abs()).map(|(back, _)| ended - 1 - back)
        };
        let mut rest = self.0.as_slice();
        while let Some(first) = rest.first() {
            let (requests, later) = rest.split_at(rest.partition_point(|it| it.disk == first.disk));
            if let Some((own, earlier)) = of_disk(requests).and_then(|place| requests[..=place].split_last()) {
                let queued_from = if own.served.start > own.issued { own.issued } else { i64::MAX };
                let ahead = earlier.iter().rev().take(LONGEST_QUEUE).take_while(move |it| it.served.end > queued_from);
                return Some((own, ahead.filter(|it| it.issued <= own.issued)));
            }
            rest = later;
        }
        None
    }
}

/// A request's turn begins when the last of those issued before it has ended. That holds only where a program's
/// requests take longer in company than alone: a solid-state disk serves many at once.
fn find_turns(model: &Model, requests: &mut [Request]) {
    let turn_of = |place: usize| {
        let own = &requests[place];
        let meanwhile = requests[..place].iter().rev().take(LONGEST_QUEUE).take_while(|it| it.served.end > own.issued);
        meanwhile.into_iter().find(|it| it.issued <= own.issued).map(|ahead| ahead.served.end)
    };
    let turns: Vec<Option<i64>> = (0..requests.len()).map(turn_of).collect();
    let tool = |request: &Request| request.thread.map(|thread| model.process_of(thread).tool);
    let mut lengths: FxHashMap<Option<ToolId>, [(i64, i64); 2]> = FxHashMap::default();
    for (request, turn) in requests.iter().zip(&turns) {
        let (time, count) = &mut lengths.entry(tool(request)).or_default()[usize::from(turn.is_some())];
        (*time, *count) = (time.saturating_add(request.served.length()), *count + 1);
    }
    for (request, turn) in requests.iter_mut().zip(turns) {
        let [alone, in_company] =
            lengths.get(&tool(request)).copied().unwrap_or_default().map(|(time, count)| time / count.max(1));
        if let Some(turn) = turn.filter(|_| in_company > alone + alone / 4) {
            request.served.start = turn;
        }
    }
}
