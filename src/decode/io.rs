//! Rows for devices and files: disk requests, hard faults, file operations, packets and interrupts.

use super::batch::{Batch, block};
use super::*;
use crate::etl::Record;
use crate::events::disk::{DiskEvent, HardFaultEvent};
use crate::events::file::{FileEndEvent, FileEvent, FileNameEvent, FileOperation};
use crate::events::interrupt::InterruptEvent;
use crate::events::network::NetworkEvent;

const NAME_DELETED: u8 = 35;
const OPERATION_END: u8 = 76;

impl Batch<'_> {
    pub(super) fn disk(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let DiskEvent { operation, disk, bytes, file_key, elapsed, issuer_tid } = DiskEvent::parse(record, opcode)?;
        self.rows.recorded.insert(Source::Disk);
        let tid = issuer_tid.filter(|&tid| tid != 0 && tid != u32::MAX);
        if let Some(tid) = tid {
            self.sight(tid, record.origin.filter(|origin| origin.tid == tid).map(|origin| origin.pid), time);
        }
        if self.needs.has(Needs::IO)
            && let Some(start) = self.start_time(time - self.clock.duration_ns(elapsed), time)
        {
            self.rows.disk.push(DiskRow { start, time, operation, disk, bytes, file_key, tid });
        }
        Some(())
    }

    pub(super) fn hard_fault(&mut self, record: &Record, time: i64) -> Option<()> {
        let HardFaultEvent { start_timestamp, file_key, tid, bytes } = HardFaultEvent::parse(record)?;
        self.rows.recorded.insert(Source::HardFaults);
        self.sight(tid, None, time);
        if self.needs.has(Needs::IO)
            && let Some(start) = self.start_time(self.clock.time_ns(start_timestamp), time)
        {
            self.rows.hard_faults.push(HardFaultRow { start, time, file_key, tid, bytes });
        }
        Some(())
    }

    pub(super) fn file_name(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        if self.needs.has(Needs::IO) {
            let FileNameEvent { key, holds_from_now, path } = FileNameEvent::parse(record, opcode)?;
            let path = self.text(path);
            self.rows.file_names.push(FileNameRow {
                time,
                key,
                holds_from_now,
                may_hold_on: opcode != NAME_DELETED,
                path,
            });
        }
        Some(())
    }

    pub(super) fn file_operation(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let wanted = self.needs.has(Needs::IO);
        if opcode == OPERATION_END {
            let FileEndEvent { irp, information, status } = FileEndEvent::parse(record)?;
            let step = FileStep::End { bytes: u32::try_from(information).unwrap_or(0), status };
            self.file_rows.extend(wanted.then_some(FileRow { time, irp, step }));
            return Some(());
        }
        let FileEvent { operation, irp, object, key, tid, is_paging, path } = FileEvent::parse(record, opcode)?;
        self.rows.recorded.insert(Source::Files);
        self.sight(tid, record.origin.filter(|origin| origin.tid == tid).map(|origin| origin.pid), time);
        if wanted && !is_paging {
            let step = match operation {
                FileOperation::Open => FileStep::Open { object, tid, path: self.text(path) },
                _ => FileStep::Use { object, key, tid, operation },
            };
            self.file_rows.push(FileRow { time, irp, step });
        }
        Some(())
    }

    pub(super) fn network(&mut self, record: &Record, group: u8, opcode: u8, time: i64) -> Option<()> {
        let event = NetworkEvent::parse(record, group, opcode)?;
        self.rows.recorded.insert(Source::Network);
        self.rows.network.extend(self.needs.has(Needs::NETWORK).then_some((time, event)));
        Some(())
    }

    #[inline(always)]
    pub(super) fn interrupt(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        self.rows.recorded.insert(Source::Interrupts);
        if self.needs.has(Needs::INTERRUPTS) {
            let InterruptEvent { is_isr, start_timestamp, routine } = InterruptEvent::parse(record, opcode)?;
            if let Some(start) = self.start_time(self.clock.time_ns(start_timestamp), time) {
                block(&mut self.rows.interrupts).push(InterruptRow { start, time, routine, cpu: self.cpu, is_isr });
            }
        }
        Some(())
    }
}
