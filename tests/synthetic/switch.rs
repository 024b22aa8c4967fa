//! Context switches, one by one or in compact batches, and wake-ups.

use super::at::group;
use super::{At, Header, Payload, Trace, Windows};

/// The kernel's wait reasons.
pub mod reason {
    pub const EXECUTIVE: u8 = 0;
    pub const DELAY_EXECUTION: u8 = 4;
    pub const USER_REQUEST: u8 = 6;
    pub const PAGE_IN: u8 = 9;
    pub const WINDOW_MESSAGE: u8 = 13;
    pub const QUEUE: u8 = 15;
    pub const RPC_REPLY: u8 = 17;
    pub const KEYED_EVENT: u8 = 21;
    pub const TERMINATED: u8 = 22;
    pub const QUANTUM_END: u8 = 30;
    pub const PREEMPTED: u8 = 32;
    pub const ALERT_BY_THREAD_ID: u8 = 37;
}

const READY: u8 = 1;
const TERMINATED: u8 = 4;
const WAITING: u8 = 5;

/// Why the old thread leaves the CPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaves {
    Preempted,
    Waiting(u8),
    Terminated,
    Raw { state: u8, reason: u8 },
}

impl Leaves {
    fn state_and_reason(self) -> (u8, u8) {
        match self {
            Self::Preempted => (READY, reason::PREEMPTED),
            Self::Waiting(reason) => (WAITING, reason),
            Self::Terminated => (TERMINATED, reason::TERMINATED),
            Self::Raw { state, reason } => (state, reason),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Switch {
    pub old_tid: u32,
    pub new_tid: u32,
    pub leaves: Leaves,
    pub old_priority: u8,
    pub new_priority: u8,
}

impl At<'_> {
    /// A switch between threads at their base priorities. Tid 0 is idle. A stack after it is the new thread's.
    pub fn switch(self, old_tid: u32, new_tid: u32, leaves: Leaves) -> Self {
        let priority = |tid| if tid == 0 { 0 } else { self.trace.threads.get(&tid).map_or(8, |t| t.priority) };
        let (old_priority, new_priority) = (priority(old_tid), priority(new_tid));
        self.full_switch(Switch { old_tid, new_tid, leaves, old_priority, new_priority })
    }

    /// The CPU was idle and now runs `tid`.
    pub fn runs(self, tid: u32) -> Self {
        self.switch(0, tid, Leaves::Raw { state: 2, reason: 0 })
    }

    /// `tid` waits and the CPU goes idle.
    pub fn blocks(self, tid: u32, reason: u8) -> Self {
        self.switch(tid, 0, Leaves::Waiting(reason))
    }

    pub fn full_switch(self, switch: Switch) -> Self {
        if self.trace.options.compact_switches {
            self.trace.compact_switches.push((self.cpu, self.time, switch));
            return self;
        }
        // After Windows 7 the byte of the wait mode also holds each thread's quality of service.
        let (version, mode) = match self.trace.options.windows {
            Windows::Seven => (2, 1),
            Windows::Ten => (4, 0x13),
            Windows::Eleven => (5, 0x13),
        };
        let (state, reason) = switch.leaves.state_and_reason();
        let payload = self
            .payload()
            .u32(switch.new_tid)
            .u32(switch.old_tid)
            .bytes(&[switch.new_priority, switch.old_priority, 0, 0, reason, mode, state, 0])
            .zeros(if version == 5 { 12 } else { 8 });
        self.kernel(Header::PerfInfo, (group::THREAD, 36, version), payload)
    }

    /// The thread running on this CPU wakes `tid`. A stack after it is the waker's.
    pub fn ready(self, tid: u32) -> Self {
        self.ready_with_flags(tid, 0)
    }

    /// A timer or a device wakes `tid`.
    pub fn ready_from_dpc(self, tid: u32) -> Self {
        self.ready_with_flags(tid, 1)
    }

    pub fn ready_with_flags(self, tid: u32, flags: u8) -> Self {
        let payload = self.payload().u32(tid).bytes(&[1, 0, flags, 0]);
        self.kernel(Header::PerfInfo, (group::THREAD, 50, 2), payload)
    }
}

const BATCH_THREADS: usize = 16;
const BATCH_ENTRY_BYTES: usize = 900;

struct Batch {
    first: u64,
    last: u64,
    /// Tid and base priority.
    threads: Vec<(u32, u8)>,
    entries: Payload,
}

impl Batch {
    fn new(timestamp: u64) -> Self {
        Self { first: timestamp, last: timestamp, threads: Vec::new(), entries: Payload::new(8) }
    }

    fn is_full(&self, timestamp: u64) -> bool {
        self.threads.len() == BATCH_THREADS
            || self.entries.bytes.len() > BATCH_ENTRY_BYTES
            || timestamp - self.last >= 1 << 30
    }

    fn add(mut self, timestamp: u64, switch: Switch, wait_reasons: u8) -> Self {
        let delta = (timestamp - self.last) as u32;
        self.last = timestamp;
        if switch.old_tid == 0 {
            let short = delta < 1 << 14;
            self.entries = if short { self.entries.u16((delta << 2) as u16) } else { self.entries.u32(delta << 2 | 1) };
            return self;
        }
        let index = self.threads.iter().position(|thread| thread.0 == switch.old_tid).unwrap_or_else(|| {
            self.threads.push((switch.old_tid, switch.old_priority));
            self.threads.len() - 1
        });
        let (state, reason) = switch.leaves.state_and_reason();
        let code = u32::from(if state == WAITING { reason } else { wait_reasons + state });
        let boost = u32::from(switch.old_priority.wrapping_sub(self.threads[index].1));
        self.entries = if delta < 1 << 17 && boost < 8 {
            self.entries.u32(delta << 15 | code << 9 | boost << 6 | (index as u32) << 2 | 2)
        } else {
            self.entries.u32(delta << 2 | 3).u32(u32::from(switch.old_priority) << 10 | code << 4 | index as u32)
        };
        self
    }

    fn write(mut self, at: At) {
        self.threads.resize(BATCH_THREADS, (0, 0));
        let payload = self.threads.iter().fold(at.payload().u64(self.first), |payload, t| payload.u32(t.0));
        let payload = self.threads.iter().fold(payload, |payload, t| payload.u8(t.1));
        at.kernel(Header::PerfInfo, (group::THREAD, 37, 2), payload.bytes(&self.entries.bytes));
    }
}

impl Trace {
    /// Each batch is written when the switch after it finds it full, or when the trace ends.
    pub(super) fn write_switch_batches(&mut self, end: u64) {
        let wait_reasons = match self.options.windows {
            Windows::Seven => 37,
            Windows::Ten => 40,
            Windows::Eleven => 43,
        };
        let mut switches = std::mem::take(&mut self.compact_switches);
        switches.sort_by_key(|&(cpu, time, _)| (cpu, time));
        for of_one_cpu in switches.chunk_by(|a, b| a.0 == b.0) {
            let (cpu, first_time, _) = of_one_cpu[0];
            let mut batch = Batch::new(self.options.timestamp(first_time));
            for &(_, time, switch) in of_one_cpu {
                let timestamp = self.options.timestamp(time);
                if batch.is_full(timestamp) {
                    std::mem::replace(&mut batch, Batch::new(timestamp)).write(self.at(time).cpu(cpu));
                }
                batch = batch.add(timestamp, switch, wait_reasons);
            }
            batch.write(self.at(end).cpu(cpu));
        }
    }
}
