//! Rows for things that begin and end: processes, threads and images.

use super::batch::{Batch, block};
use super::*;
use crate::etl::Record;
use crate::events::Phase;
use crate::events::Source;
use crate::events::image::{Identity, IdentityEvent, ImageEvent};
use crate::events::opcode::THREAD_NAME;
use crate::events::process::ProcessEvent;
use crate::events::thread::ThreadEvent;

impl Batch<'_> {
    pub(super) fn process(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let ProcessEvent { phase, object, pid, parent_pid, exit_status, wow64, name, command_line } =
            ProcessEvent::parse(record, opcode)?;
        let name = self.interners.texts.intern(name, NARROW_TEXT_SEED, || String::from_utf8_lossy(name).into_owned());
        let command_line = self.text(command_line);
        let row = ProcessRow { time, phase, object, pid, parent_pid, exit_status, wow64, name, command_line };
        self.rows.recorded.insert(Source::Processes);
        self.rows.processes.push(row);
        Some(())
    }

    pub(super) fn service(&mut self, record: &Record, time: i64) -> Option<()> {
        let (pid, name) = crate::events::system::service(record)?;
        if pid != 0 {
            let name = self.text(name);
            self.rows.services.push(ServiceRow { time, pid, name });
        }
        Some(())
    }

    pub(super) fn thread(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let ThreadEvent { phase, pid, tid, start_address, name } = if opcode == THREAD_NAME {
            ThreadEvent::parse_set_name(record)
        } else {
            ThreadEvent::parse(record, opcode)
        }?;
        let creator_tid = record.origin.filter(|_| phase == Phase::Start).map(|origin| origin.tid);
        let name = self.text(name);
        self.rows.threads.push(ThreadRow {
            time,
            phase,
            pid,
            tid,
            is_renaming: opcode == THREAD_NAME,
            creator_tid,
            start_address,
            name,
        });
        Some(())
    }

    pub(super) fn image(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let event = ImageEvent::parse(record, opcode)?;
        let ImageEvent { phase, base, size, pid, checksum, timestamp, path } = event;
        self.rows.recorded.insert(Source::Modules);
        self.rows.has_32_bit_kernel |= pid == 0 && record.pointer_size == 4;
        if event.is_wow64() {
            self.rows.wow64_loads.push((time, pid));
        }
        // An executable's path is the only sure spelling of its process's name.
        if self.needs.has(Needs::MODULES) || event.is_exe() {
            let seed = (u64::from(checksum) << 32 | u64::from(timestamp)) ^ size.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let make = || ImageFile { path: path.decode(), size, checksum, timestamp };
            let file = self.interners.image_files.intern(path.bytes(), seed, make);
            let before =
                block(&mut self.rows.identities).pop_if(|row| (row.time, row.base, row.pid) == (time, base, pid));
            let identities = before.map_or([None; 3], |row| row.identities);
            block(&mut self.rows.images).push(ImageRow { time, base, pid, file, phase, identities });
        }
        Some(())
    }

    pub(super) fn identity(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let IdentityEvent { base, pid, identity } = IdentityEvent::parse(record, opcode)?;
        if !self.needs.has(Needs::MODULES) {
            return Some(());
        }
        let interner = &self.interners.identities;
        let (slot, identity) = match identity {
            Identity::Header { size_of_image, timestamp } => {
                let make = || ImageIdentity::Header { size_of_image, timestamp };
                (0, interner.intern(&size_of_image.to_le_bytes(), timestamp.into(), make))
            }
            Identity::DebugEntry { timestamp } => {
                (1, interner.intern(&[], timestamp.into(), || ImageIdentity::DebugEntry { timestamp }))
            }
            Identity::Pdb { guid, age, path } => {
                let make = || ImageIdentity::Pdb { guid, age, path: String::from_utf8_lossy(path).into_owned() };
                let after_base_and_pid = record.payload.get(record.pointer_size + 4..)?;
                (2, interner.intern(after_base_and_pid, 0, make))
            }
        };
        let rows = block(&mut self.rows.identities);
        if rows.last().is_none_or(|row| (row.time, row.base, row.pid) != (time, base, pid)) {
            rows.push(IdentityRow { time, base, pid, identities: [None; 3] });
        }
        rows.last_mut()?.identities[slot].get_or_insert(identity);
        Some(())
    }
}
