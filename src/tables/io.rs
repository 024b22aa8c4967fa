//! Tables of disk requests, hard faults, file operations, packets and interrupts.

use std::collections::BTreeMap;

use super::{Columns, Described};
use crate::analysis::View;
use crate::error::Result;
use crate::events::disk::DiskOperation;
use crate::model::{DiskRequest, HardFault, PathId, Span, ThreadId};

pub const UNKNOWN_FILE: &str = "[unknown file]";

/// The selected ones, with their times clipped.
macro_rules! selected {
    ($view:expr, $all:expr) => {
        $all.iter().filter(|item| $view.scope.has_thread(item.thread.into())).filter_map(|item| {
            let mut item = *item;
            item.span = item.span.clip_event($view.scope.window)?;
            Some(item)
        })
    };
}

pub fn disk_io(view: &View) -> Result<Described> {
    let io = &view.model.io;
    Columns::of(&selected!(view, io.disk).collect::<Vec<_>>())
        .span(|request| request.span)
        .thread(view.model, |request| request.thread)
        .text("operation", "read, write or flush", |request| request.operation.name())
        .maybe_text("path", "The file", |request| io.path(request.path))
        .int("disk", "The disk's number", |request| request.disk)
        .int("bytes", "Bytes moved", |request| request.bytes)
        .finish()
}

pub fn hard_faults(view: &View) -> Result<Described> {
    let io = &view.model.io;
    Columns::of(&selected!(view, io.hard_faults).collect::<Vec<_>>())
        .span(|fault| fault.span)
        .thread(view.model, |fault| Some(fault.thread))
        .maybe_text("path", "The file that the page was read from", |fault| io.path(fault.path))
        .int("bytes", "Bytes read", |fault| fault.bytes)
        .finish()
}

pub fn file_io(view: &View) -> Result<Described> {
    let io = &view.model.io;
    Columns::of(&selected!(view, io.files).collect::<Vec<_>>())
        .span(|call| call.span)
        .thread(view.model, |call| Some(call.thread))
        .text("operation", "open, read, write, close and so on", |call| call.operation.name())
        .text("path", "The file, pipe or device", |call| io.path(call.path).unwrap_or(UNKNOWN_FILE))
        .int("bytes", "Bytes moved", |call| call.bytes)
        .int("status", "Its NTSTATUS; null if its end was not recorded", |call| call.ended.then_some(call.status))
        .flag("failed", "Whether it failed", |call| call.failed())
        .int("io_ns", "Its length; null for a pipe, device, directory watch or unknown file", |call| {
            io.is_file_io(call).then_some(call.span.length())
        })
        .finish()
}

#[derive(Default)]
struct DiskUse {
    /// Requests and bytes, for each [`DiskOperation`].
    moved: [(i64, i64); 3],
    spans: Vec<Span>,
    hard_faults: i64,
}

fn disk_use<K: Ord>(
    view: &View,
    of_request: impl Fn(&DiskRequest) -> K,
    of_fault: impl Fn(&HardFault) -> K,
) -> Vec<(K, DiskUse)> {
    let mut sums: BTreeMap<K, DiskUse> = BTreeMap::new();
    for request in selected!(view, view.model.io.disk) {
        let sum = sums.entry(of_request(&request)).or_default();
        let (count, bytes) = &mut sum.moved[request.operation as usize];
        (*count, *bytes) = (*count + 1, *bytes + i64::from(request.bytes));
        sum.spans.push(request.span);
    }
    selected!(view, view.model.io.hard_faults)
        .for_each(|fault| sums.entry(of_fault(&fault)).or_default().hard_faults += 1);
    sums.into_iter().collect()
}

impl<K> Columns<'_, (K, DiskUse)> {
    fn disk_sums(self) -> Result<Described> {
        let moved = |row: &(K, DiskUse), operation: DiskOperation| row.1.moved[operation as usize];
        let time = |spans: &[Span]| spans.iter().fold(0_i64, |sum, span| sum.saturating_add(span.length()));
        self.int("reads", "Read requests", |row| moved(row, DiskOperation::Read).0)
            .int("read_bytes", "Bytes read", |row| moved(row, DiskOperation::Read).1)
            .int("writes", "Write requests", |row| moved(row, DiskOperation::Write).0)
            .int("write_bytes", "Bytes written", |row| moved(row, DiskOperation::Write).1)
            .int("flushes", "Flush requests", |row| moved(row, DiskOperation::Flush).0)
            .int("io_ns", "The sum of the requests' times, queueing included", |row| time(&row.1.spans))
            .int("busy_ns", "The time with at least one of them open", |row| time(&Span::union(row.1.spans.clone())))
            .int("hard_faults", "Page faults that had to read the disk", |row| row.1.hard_faults)
            .finish()
    }
}

pub fn disk_by_file(view: &View) -> Result<Described> {
    let name = |path: Option<PathId>| view.model.io.path(path).unwrap_or(UNKNOWN_FILE);
    let of_request =
        |request: &DiskRequest| if request.operation == DiskOperation::Flush { "[flush]" } else { name(request.path) };
    Columns::of(&disk_use(view, of_request, |fault| name(fault.path)))
        .text("path", "The file", |row| row.0)
        .flag("is_trace", "Whether it is an .etl file being written, as this trace was", |(path, sum)| {
            path.to_lowercase().ends_with(".etl") && sum.moved[DiskOperation::Write as usize].0 > 0
        })
        .disk_sums()
}

pub fn disk_by_process(view: &View) -> Result<Described> {
    let process = |thread: ThreadId| view.model.threads[thread].process;
    Columns::of(&disk_use(view, |request| request.thread.map(process), |fault| Some(process(fault.thread))))
        .process(view.model, |row| row.0)
        .disk_sums()
}

pub fn disk_by_disk(view: &View) -> Result<Described> {
    // A hard fault names its file but no disk.
    let disks: BTreeMap<PathId, u32> =
        view.model.io.disk.iter().filter_map(|request| Some((request.path?, request.disk))).collect();
    Columns::of(&disk_use(view, |request| Some(request.disk), |fault| disks.get(&fault.path?).copied()))
        .int("disk", "The disk's number; null for hard faults on an unknown one", |row| row.0)
        .disk_sums()
}

pub fn network(view: &View) -> Result<Described> {
    let scope = &view.scope;
    let packets = view.model.packets.iter().filter(|packet| scope.window.contains(packet.time));
    let rows: Vec<_> =
        packets.filter(|packet| packet.process.map_or(scope.is_whole_machine(), |id| scope.processes[id])).collect();
    Columns::of(&rows)
        .int("time_ns", "When it was logged", |packet| packet.time)
        .process(view.model, |packet| packet.process)
        .text("protocol", "tcp or udp", |packet| if packet.event.is_tcp { "tcp" } else { "udp" })
        .text("operation", "send or receive", |packet| if packet.event.is_send { "send" } else { "receive" })
        .int("bytes", "Bytes moved", |packet| packet.event.bytes)
        .text("source", "The source address and port, as Windows logs them", |packet| packet.event.source.to_string())
        .text("destination", "The destination, likewise", |packet| packet.event.destination.to_string())
        .finish()
}

pub fn interrupts(view: &View) -> Result<Described> {
    let clipped = view.model.interrupts.iter().filter_map(|it| Some((it.span.clip_event(view.scope.window)?, it)));
    Columns::of(&clipped.collect::<Vec<_>>())
        .span(|row| row.0)
        .text("kind", "dpc or isr", |row| if row.1.is_isr { "isr" } else { "dpc" })
        .int("cpu", "The CPU", |row| row.1.cpu)
        .text("module", "The driver", |row| {
            row.1.image.map_or("[unknown code]", |id| &view.model.modules.images[id].name)
        })
        .finish()
}
