//! The recorder on a pretend Windows, which writes scripted traces about the real programs in `testdata`.

mod counters;
mod merging;
mod planning;
mod pretend;
mod programs;
mod providers;
mod reports;
mod ring;
mod sessions;

use std::path::Path;

use crate::etl::{BufferSpace, EtlFile, EventKey, Record, Records};
use crate::events::provider::canonical;
use crate::synthetic;

/// A record, kept.
#[derive(Clone, Debug, PartialEq)]
struct Event {
    cpu: u16,
    time_ns: i64,
    key: EventKey,
    version: u16,
    payload: Vec<u8>,
}

impl Event {
    fn record(&self) -> Record<'_> {
        let Self { key, version, .. } = *self;
        Record { key, version, timestamp: 0, origin: None, pointer_size: 8, payload: &self.payload }
    }
}

/// By CPU, then in file order. The file must be sound, with time never falling on any CPU.
fn read(path: &Path) -> Vec<Event> {
    let file = EtlFile::open(path).unwrap();
    assert_eq!(file.header.buffers_written as usize, file.buffers.len());
    let (mut events, mut space) = (Vec::new(), BufferSpace::default());
    for buffer in &file.buffers {
        for record in Records::new(file.read_body(buffer, &mut space).unwrap().unwrap()).map(Result::unwrap) {
            let (key, version, payload) = (canonical(record.key), record.version, record.payload.to_vec());
            events.push(Event {
                cpu: buffer.cpu,
                time_ns: file.clock.time_ns(record.timestamp),
                key,
                version,
                payload,
            });
        }
    }
    events.sort_by_key(|event| event.cpu);
    assert!(events.is_sorted_by_key(|event| (event.cpu, event.time_ns)), "time falls in {}", path.display());
    events
}

fn of_kind(events: &[Event], key: EventKey) -> Vec<&Event> {
    events.iter().filter(|event| event.key == key).collect()
}

fn kernel(group: u8, opcode: u8) -> EventKey {
    EventKey::Kernel { group, opcode }
}

/// For `.ci/checks/recorder-merge`, which has an independent reader count the records.
fn export(path: &Path, name: &str, records: usize) {
    if let Some(folder) = std::env::var_os("MERGED_TRACES") {
        std::fs::copy(path, Path::new(&folder).join(format!("{name}-{records}.etl"))).unwrap();
    }
}
