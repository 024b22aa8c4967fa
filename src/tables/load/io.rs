//! The disk requests, hard faults, file operations, packets and interrupts of an export.

use rustc_hash::FxHashMap;

use super::Loader;
use crate::decode::Needs;
use crate::error::Result;
use crate::events::disk::DiskOperation;
use crate::events::file::FileOperation;
use crate::events::network::NetworkEvent;
use crate::model::paths::Target;
use crate::model::{DiskRequest, FileCall, HardFault, ImageId, Interrupt, Io, Packet, PathId};
use crate::tables::io::UNKNOWN_FILE;

const DISK_OPERATIONS: [DiskOperation; 3] = [DiskOperation::Read, DiskOperation::Write, DiskOperation::Flush];

#[derive(Default)]
struct Paths {
    all: Vec<String>,
    ids: FxHashMap<String, PathId>,
}

impl Paths {
    fn id(&mut self, path: Option<&str>) -> Option<PathId> {
        let path = path.filter(|&path| path != UNKNOWN_FILE)?;
        self.ids.get(path).copied().or_else(|| {
            self.all.push(path.to_owned());
            Some(*self.ids.entry(path.to_owned()).or_insert(PathId::new(self.all.len() - 1)))
        })
    }
}

impl Loader<'_> {
    pub(super) fn io(&mut self) -> Result<()> {
        if self.needs.has(Needs::IO) {
            let mut paths = Paths::default();
            let (disk, hard_faults) = (self.disk_requests(&mut paths)?, self.hard_faults(&mut paths)?);
            let files = self.file_calls(&mut paths)?;
            let targets = paths.all.iter().map(|path| Target::of(path)).collect();
            self.model.io = Io { paths: paths.all, targets, disk, hard_faults, files };
        }
        if self.needs.has(Needs::NETWORK) {
            self.model.packets = self.packets()?;
        }
        if self.needs.has(Needs::INTERRUPTS) {
            self.model.interrupts = self.interrupts()?;
        }
        Ok(())
    }

    fn disk_requests(&self, paths: &mut Paths) -> Result<Vec<DiskRequest>> {
        let table = self.table("disk_io", "start_ns end_ns thread_id operation path disk bytes")?;
        let (span, thread, path) = (table.spans()?, table.ints("thread_id")?, table.texts("path")?);
        let (operation, disk, bytes) = (table.texts("operation")?, table.ints("disk")?, table.ints("bytes")?);
        table.rows(|row| {
            Some(DiskRequest {
                span: span(row)?,
                thread: thread.optional(row, |id| self.thread(id))?,
                path: paths.id(path.get(row)),
                operation: DISK_OPERATIONS.into_iter().find(|known| Some(known.name()) == operation.get(row))?,
                disk: disk.get(row)?,
                bytes: bytes.get(row)?,
            })
        })
    }

    fn hard_faults(&self, paths: &mut Paths) -> Result<Vec<HardFault>> {
        let table = self.table("hard_faults", "start_ns end_ns thread_id path bytes")?;
        let (span, thread) = (table.spans()?, table.ints("thread_id")?);
        let (path, bytes) = (table.texts("path")?, table.ints("bytes")?);
        table.rows(|row| {
            let (span, thread) = (span(row)?, self.thread(thread.get(row)?)?);
            Some(HardFault { span, thread, path: paths.id(path.get(row)), bytes: bytes.get(row)? })
        })
    }

    fn file_calls(&self, paths: &mut Paths) -> Result<Vec<FileCall>> {
        let table = self.table("file_io", "start_ns end_ns thread_id operation path bytes status")?;
        let (span, thread, path) = (table.spans()?, table.ints("thread_id")?, table.texts("path")?);
        let (operation, bytes, status) = (table.texts("operation")?, table.ints("bytes")?, table.ints("status")?);
        table.rows(|row| {
            let (operation, status) = (operation.get(row)?, status.get(row));
            Some(FileCall {
                span: span(row)?,
                thread: self.thread(thread.get(row)?)?,
                path: paths.id(path.get(row)),
                bytes: bytes.get(row)?,
                status: status.unwrap_or(0),
                operation: FileOperation::ALL.into_iter().find(|known| known.name() == operation)?,
                ended: status.is_some(),
            })
        })
    }

    fn packets(&self) -> Result<Vec<Packet>> {
        let table = self.table("network", "time_ns process_id pid protocol operation bytes source destination")?;
        let (time, process, pid) = (table.ints("time_ns")?, table.ints("process_id")?, table.ints("pid")?);
        let (protocol, operation, bytes) = (table.texts("protocol")?, table.texts("operation")?, table.ints("bytes")?);
        let (source, destination) = (table.texts("source")?, table.texts("destination")?);
        table.rows(|row| {
            let event = NetworkEvent {
                pid: pid.get(row).unwrap_or(u32::MAX),
                is_tcp: protocol.get(row)? == "tcp",
                is_send: operation.get(row)? == "send",
                bytes: bytes.get(row)?,
                source: source.get(row)?.parse().ok()?,
                destination: destination.get(row)?.parse().ok()?,
            };
            Some(Packet { time: time.time(row)?, process: process.optional(row, |id| self.process(id))?, event })
        })
    }

    fn interrupts(&self) -> Result<Vec<Interrupt>> {
        let table = self.table("interrupts", "start_ns end_ns kind cpu module")?;
        let (span, cpu) = (table.spans()?, table.ints("cpu")?);
        let (kind, module) = (table.texts("kind")?, table.texts("module")?);
        let images = self.model.modules.images.iter().enumerate();
        let by_name: FxHashMap<&str, ImageId> = images.map(|(id, image)| (&*image.name, ImageId::new(id))).collect();
        let blocks = table.blocks(|row| {
            let image = by_name.get(module.get(row)?).copied();
            Some(Interrupt { span: span(row)?, image, cpu: cpu.get(row)?, is_isr: kind.get(row)? == "isr" })
        })?;
        Ok(blocks.concat())
    }
}
