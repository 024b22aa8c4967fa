//! Disk requests, hard faults and file operations, with their threads and paths.

use rustc_hash::FxHashMap;

use super::census::Census;
use super::paths::{Target, Volumes};
use super::{PathId, Span, ThreadId};
use crate::decode::{Decoded, FileNameRow, FileRow, FileStep, Interned, Text, in_time_order};
use crate::events::disk::DiskOperation;
use crate::events::file::FileOperation;

#[derive(Clone, Copy, Debug)]
pub struct DiskRequest {
    /// Queueing included.
    pub span: Span,
    pub thread: Option<ThreadId>,
    pub path: Option<PathId>,
    pub operation: DiskOperation,
    pub disk: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct HardFault {
    pub span: Span,
    pub thread: ThreadId,
    pub path: Option<PathId>,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct FileCall {
    /// An instant unless it `ended`.
    pub span: Span,
    pub thread: ThreadId,
    pub path: Option<PathId>,
    pub bytes: u32,
    /// An `NTSTATUS`.
    pub status: u32,
    pub operation: FileOperation,
    pub ended: bool,
}

impl FileCall {
    /// Reaching a file's end is how reading ends, and no failure.
    pub fn failed(&self) -> bool {
        const END_OF_FILE: u32 = 0xc000_0011;
        self.status >> 30 == 3 && self.status != END_OF_FILE
    }
}

#[derive(Default)]
pub struct Io {
    /// Paths that differ only in case share one spelling.
    pub paths: Vec<String>,
    /// For each path.
    pub targets: Vec<Target>,
    /// By their ends.
    pub disk: Vec<DiskRequest>,
    pub hard_faults: Vec<HardFault>,
    /// By their starts.
    pub files: Vec<FileCall>,
}

struct PathTable<'a> {
    texts: &'a Interned<String>,
    volumes: &'a Volumes,
    /// Each file key's namings, in time order.
    namings: FxHashMap<u64, Vec<FileNameRow>>,
    by_text: Vec<Option<PathId>>,
    by_lower_case: FxHashMap<String, PathId>,
    paths: Vec<String>,
}

impl PathTable<'_> {
    fn id(&mut self, text: Text) -> PathId {
        *self.by_text[text.slot()].get_or_insert_with(|| {
            let path = self.volumes.dos_path(&self.texts[text]);
            *self.by_lower_case.entry(path.to_lowercase()).or_insert_with(|| {
                self.paths.push(path);
                PathId::new(self.paths.len() - 1)
            })
        })
    }

    /// A key's name holds forwards from its creation, and backwards from its deletion or a rundown.
    fn of_key(&mut self, key: u64, time: i64) -> Option<PathId> {
        let namings = self.namings.get(&key)?;
        let (before, after) = namings.split_at(namings.partition_point(|naming| naming.time <= time));
        let naming = before.last().filter(|naming| naming.holds_from_now);
        let naming = naming.or(after.first().filter(|naming| !naming.holds_from_now));
        let text = naming.or(before.last().filter(|naming| naming.may_hold_on))?.path;
        Some(self.id(text))
    }
}

impl Io {
    pub(super) fn new(rows: IoRows, texts: &Interned<String>, census: &Census, volumes: &Volumes) -> Self {
        let mut namings: FxHashMap<u64, Vec<FileNameRow>> = FxHashMap::default();
        rows.names.into_iter().for_each(|row| namings.entry(row.key).or_default().push(row));
        let by_text = vec![None; texts.slots()];
        let mut table =
            PathTable { texts, volumes, namings, by_text, by_lower_case: FxHashMap::default(), paths: Vec::new() };
        let mut io = Self::default();
        for row in rows.disk {
            let thread = row.tid.and_then(|tid| census.tids.at(tid, row.start).or(census.tids.at(tid, row.time)));
            let (span, path) = (Span::new(row.start, row.time), table.of_key(row.file_key, row.time));
            io.disk.push(DiskRequest {
                span,
                thread,
                path,
                operation: row.operation,
                disk: row.disk,
                bytes: row.bytes,
            });
        }
        for row in rows.hard_faults {
            let Some(thread) = census.tids.at(row.tid, row.time) else { continue };
            let (span, path) = (Span::new(row.start, row.time), table.of_key(row.file_key, row.time));
            io.hard_faults.push(HardFault { span, thread, path, bytes: row.bytes });
        }
        io.files = file_calls(rows.files, census, &mut table);
        io.targets = table.paths.iter().map(|path| Target::of(path)).collect();
        io.paths = table.paths;
        io
    }

    pub fn path(&self, id: Option<PathId>) -> Option<&str> {
        id.map(|id| self.paths[id].as_str())
    }

    /// `None` for a handle that the trace never names, which is most often a pipe or a device.
    pub fn target(&self, call: &FileCall) -> Option<Target> {
        call.path.map(|path| self.targets[path])
    }

    /// Whether the call's length is time spent on a file, and not a wait for someone to write or for a change.
    pub fn is_file_io(&self, call: &FileCall) -> bool {
        call.ended && call.operation != FileOperation::Watch && self.target(call) == Some(Target::File)
    }
}

pub(super) struct IoRows {
    names: Vec<FileNameRow>,
    disk: Vec<crate::decode::DiskRow>,
    hard_faults: Vec<crate::decode::HardFaultRow>,
    files: Vec<Vec<FileRow>>,
}

impl IoRows {
    pub fn take(decoded: &mut Decoded) -> Self {
        use std::mem::take;
        let rows = &mut decoded.rows;
        Self {
            names: take(&mut rows.file_names),
            disk: take(&mut rows.disk),
            hard_faults: take(&mut rows.hard_faults),
            files: take(&mut rows.files),
        }
    }
}

/// Pairs each operation with the next end of its request, and follows each handle from its opening.
fn file_calls(rows: Vec<Vec<FileRow>>, census: &Census, table: &mut PathTable) -> Vec<FileCall> {
    let mut calls: Vec<FileCall> = Vec::with_capacity(rows.iter().map(Vec::len).sum::<usize>() / 2);
    let mut pending: FxHashMap<u64, (usize, u64)> = FxHashMap::default();
    let mut handles: FxHashMap<u64, PathId> = FxHashMap::default();
    for FileRow { time, irp, step } in in_time_order(rows, |row| row.time) {
        let (operation, object, tid, path) = match step {
            FileStep::End { bytes, status } => {
                let Some((index, object)) = pending.remove(&irp) else { continue };
                let call = &mut calls[index];
                (call.span.end, call.status, call.ended) = (time, status, true);
                match call.operation {
                    FileOperation::Read | FileOperation::Write if !call.failed() => call.bytes = bytes,
                    FileOperation::Open if call.failed() => drop(handles.remove(&object)),
                    _ => {}
                }
                continue;
            }
            FileStep::Open { object, tid, path } => {
                let path = table.id(path);
                handles.insert(object, path);
                (FileOperation::Open, object, tid, Some(path))
            }
            FileStep::Use { object, key, tid, operation } => {
                let opened = if operation == FileOperation::Close {
                    handles.remove(&object)
                } else {
                    handles.get(&object).copied()
                };
                (operation, object, tid, opened.or_else(|| table.of_key(key, time)))
            }
        };
        let Some(thread) = census.tids.at(tid, time) else { continue };
        pending.insert(irp, (calls.len(), object));
        calls.push(FileCall {
            span: Span::new(time, time),
            thread,
            path,
            bytes: 0,
            status: 0,
            operation,
            ended: false,
        });
    }
    calls
}
