//! File operations, each put together from its start, its end and the opening of its handle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::event_store::{OwnerId, stored_id};
use super::file_names::FileNames;
use crate::decode::{FileRow, FileStep, PromptEnd, in_time_order};
use crate::events::families::file::{self, FileOperation};
use crate::events::schema::{Family, MOST_FIELDS, NO_NUMBER};
use crate::events::status::{FAST_PATH_DECLINED, is_failure};
use crate::model::paths::Target;
use crate::model::processes::census::Census;
use crate::model::{Events, PathId, Span};
use crate::parallel::for_each_made_ahead;

/// An operation that has begun.
#[derive(Clone, Copy)]
struct Call {
    row: usize,
    handle: u64,
    tid: u32,
    operation: FileOperation,
    /// Whether all that is known of it came from the event with its path.
    is_only_named: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ending {
    time: i64,
    irp: u64,
    bytes: u32,
    status: u32,
}

struct Pairing<'a> {
    census: &'a Census,
    names: &'a mut FileNames,
    calls: Events,
    /// Those whose end has not come yet, by request.
    pending: FxHashMap<u64, Call>,
    /// Ends that came with an earlier row, and wait for the rows of other CPUs that come before them.
    due: BinaryHeap<Reverse<Ending>>,
    /// Those whose fast path was just declined, by thread.
    declined: FxHashMap<u32, Call>,
    handles: FxHashMap<u64, PathId>,
}

/// Pairs each operation with the next end of its request, and follows each handle from its opening.
pub fn file_calls(family: &'static Family, rows: Vec<Vec<FileRow>>, census: &Census, names: &mut FileNames) -> Events {
    let calls = Events::new(family);
    let (pending, due, declined, handles) = Default::default();
    let mut pairing = Pairing { census, names, calls, pending, due, declined, handles };
    let mut prompt_end = None;
    for_each_made_ahead(in_time_order(rows, |row| row.time), |row| {
        pairing.end_those_due(prompt_end, row.time);
        prompt_end = pairing.add(row);
    });
    pairing.end_those_due(prompt_end, i64::MAX);
    pairing.calls
}

impl Pairing<'_> {
    /// Gives the end that came with the row.
    #[inline]
    fn add(&mut self, FileRow { time, irp, step, end }: FileRow) -> Option<Ending> {
        match step {
            FileStep::Open { object, tid, path } => {
                let path = self.names.of_path(path);
                self.handles.insert(object, path);
                self.begin(time, irp, tid, object, FileOperation::Open, Some(path));
            }
            FileStep::Use { object, key, tid, operation } => {
                let opened = match operation {
                    FileOperation::Close => self.handles.remove(&object),
                    _ => self.handles.get(&object).copied(),
                };
                let path = opened.or_else(|| self.names.of_key(key, time));
                match self.pending.get_mut(&irp).filter(|call| call.is_only_named && call.handle == object) {
                    Some(call) => call.is_only_named = false,
                    None => self.begin(time, irp, tid, object, operation, path),
                }
            }
            FileStep::Name { object, tid, operation, path } => {
                let path = self.names.of_path(path);
                self.name(time, irp, tid, object, operation, path);
            }
            FileStep::End { bytes, status } => self.end(Ending { time, irp, bytes, status }),
        }
        end.map(|PromptEnd { delay, bytes, status }| Ending { time: time + i64::from(delay), irp, bytes, status })
    }

    fn begin(&mut self, time: i64, irp: u64, tid: u32, handle: u64, operation: FileOperation, path: Option<PathId>) {
        let declined = if self.declined.is_empty() { None } else { self.declined.remove(&tid) };
        if let Some(first_try) = declined.filter(|call| call.handle == handle && call.operation == operation) {
            self.pending.insert(irp, first_try);
            return;
        }
        let Some(thread) = self.census.tids.at(tid, time) else { return };
        self.pending.insert(irp, Call { row: self.calls.len(), handle, tid, operation, is_only_named: false });
        let mut values = [0; MOST_FIELDS];
        values[file::OPERATION.index] = operation as u64;
        values[file::PATH.index] = stored_id(path.map(PathId::index));
        values[file::STATUS.index] = NO_NUMBER;
        self.calls.push(Span::new(time, time), OwnerId::Thread(Some(thread)), &values);
    }

    /// The event with the path comes beside the one that begins the operation, or in its place.
    fn name(&mut self, time: i64, irp: u64, tid: u32, handle: u64, operation: FileOperation, path: PathId) {
        // A file that is deleted on closing is named during its cleanup, which stays an operation of its own.
        let is_same = |call: &Call| call.handle == handle && call.tid == tid;
        if !self.pending.get(&irp).is_some_and(is_same) {
            self.begin(time, irp, tid, handle, operation, self.handles.get(&handle).copied());
            self.pending.entry(irp).and_modify(|call| call.is_only_named = true);
        }
        let Some(call) = self.pending.get_mut(&irp).filter(|call| is_same(call)) else { return };
        if call.operation == FileOperation::SetInfo {
            call.operation = operation;
        }
        let Call { row, operation: known_operation, .. } = *call;
        self.calls.set(row, file::OPERATION, known_operation as u64);
        if self.calls.get(row).path(file::PATH).is_none() {
            self.calls.set(row, file::PATH, stored_id(Some(path.index())));
        }
        if operation != FileOperation::Delete {
            self.calls.set(row, file::NEW_PATH, stored_id(Some(path.index())));
        }
    }

    /// `latest` nearly always comes before anything else, and then need not wait among the others.
    #[inline]
    fn end_those_due(&mut self, latest: Option<Ending>, now: i64) {
        match latest {
            Some(ending) if ending.time <= now && self.due.is_empty() => return self.end(ending),
            _ => self.due.extend(latest.map(Reverse)),
        }
        while let Some(&Reverse(ending)) = self.due.peek().filter(|Reverse(ending)| ending.time <= now) {
            self.due.pop();
            self.end(ending);
        }
    }

    fn end(&mut self, Ending { time, irp, bytes, status }: Ending) {
        let Some(call) = self.pending.remove(&irp) else { return };
        let (Call { row, operation, handle, .. }, failed) = (call, is_failure(status));
        let stored = self.calls.get(row);
        let (path, new_path) = (stored.path(file::PATH), stored.path(file::NEW_PATH));
        // On a pipe, a device or a directory watch, its length is a wait for someone to write or for a change.
        let is_on_a_file = path.is_some_and(|path| self.names.store.target(path) == Target::File);
        self.calls.spans[row].end = time;
        self.calls.set(row, file::STATUS, status.into());
        self.calls.set(row, file::FAILED, failed.into());
        self.calls.set(row, file::IS_FILE_IO, (is_on_a_file && operation != FileOperation::Watch).into());
        match (operation, new_path) {
            _ if status == FAST_PATH_DECLINED => drop(self.declined.insert(call.tid, call)),
            (FileOperation::Read | FileOperation::Write, _) if !failed => {
                self.calls.set(row, file::BYTES, bytes.into())
            }
            (FileOperation::Open, _) if failed => drop(self.handles.remove(&handle)),
            (FileOperation::Rename, Some(new_path)) if !failed => drop(self.handles.insert(handle, new_path)),
            _ => {}
        }
    }
}
