//! Rows for file names, and for the starts and ends of file operations.

use super::batch::Batch;
use super::{FileNameRow, FileRow, FileStep, Key, Needs, NtPath, PromptEnd};
use crate::etl::{Record, WideStr};
use crate::events::Source;
use crate::events::families::file::{FileEndEvent, FileEvent, FileNameEvent, FileOperation, OPERATION_END};
use crate::events::opcode::FILE_DELETE;

impl Batch<'_> {
    fn path(&self, path: WideStr) -> Key<NtPath> {
        self.interners.paths.intern(path.bytes(), 0, || NtPath(path.decode()))
    }

    pub(super) fn file_name(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        if self.needs.has_paths() {
            let FileNameEvent { key, holds_from_now, path } = FileNameEvent::parse(record, opcode)?;
            let path = self.path(path);
            self.rows.file_names.push(FileNameRow {
                time,
                key,
                holds_from_now,
                may_hold_on: opcode != FILE_DELETE,
                path,
            });
        }
        Some(())
    }

    pub(super) fn file_operation(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let wanted = self.needs.has(Needs::IO);
        if opcode == OPERATION_END {
            let FileEndEvent { irp, information, status } = FileEndEvent::parse(record)?;
            if wanted {
                self.end_file_operation(time, irp, u32::try_from(information).unwrap_or(0), status);
            }
            return Some(());
        }
        let FileEvent { operation, irp, object, key, tid, is_paging, path } = FileEvent::parse(record, opcode)?;
        self.rows.recorded.insert(Source::Files);
        self.sight_owner(record, tid, time);
        if wanted && !is_paging {
            let step = match (operation, path.map(|path| self.path(path))) {
                (FileOperation::Open, Some(path)) => FileStep::Open { object, tid, path },
                (_, Some(path)) => FileStep::Name { object, tid, operation, path },
                (_, None) => FileStep::Use { object, key, tid, operation },
            };
            self.file_rows.push(FileRow { time, irp, step, end: None });
        }
        Some(())
    }

    fn end_file_operation(&mut self, time: i64, irp: u64, bytes: u32, status: u32) {
        if let Some(last) = self.file_rows.last_mut().filter(|last| last.irp == irp && last.end.is_none())
            && let Ok(delay) = u32::try_from(time - last.time)
        {
            last.end = Some(PromptEnd { delay, bytes, status });
        } else {
            self.file_rows.push(FileRow { time, irp, step: FileStep::End { bytes, status }, end: None });
        }
    }
}
