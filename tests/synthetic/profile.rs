//! Samples, stacks and interrupts. Frames are listed innermost first.

use super::at::group;
use super::{At, Header, Stacks, Windows};

/// How long after its event [`At::stack`] writes a user half.
const USER_HALF_DELAY: u64 = 100;
const MIN_CACHED_FRAMES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Half {
    Kernel,
    User,
}

impl At<'_> {
    pub fn sample(self, tid: u32, address: u64) -> Self {
        self.flagged_sample(tid, address, 0)
    }

    pub fn sample_in_dpc(self, tid: u32, address: u64) -> Self {
        self.flagged_sample(tid, address, 1)
    }

    pub fn sample_in_isr(self, tid: u32, address: u64) -> Self {
        self.flagged_sample(tid, address, 2)
    }

    pub fn sample_with_stack(self, tid: u32, frames: &[u64]) -> Self {
        self.sample(tid, frames[0]).stack(tid, frames)
    }

    fn flagged_sample(self, tid: u32, address: u64, flags: u8) -> Self {
        let priority = if self.trace.options.windows == Windows::Seven { 0 } else { 8 << 3 };
        let payload = self.payload().pointer(address).u32(tid).u16(1).bytes(&[flags | priority, 0]);
        self.kernel(Header::PerfInfo, (group::PERF_INFO, 46, 2), payload)
    }

    /// A sample of a processor counter, which says nothing about time.
    pub fn counter_sample(self, tid: u32, address: u64, source: u16) -> Self {
        let payload = self.payload().pointer(address).u32(tid).u16(source).u16(0);
        self.kernel(Header::PerfInfo, (group::PERF_INFO, 47, 2), payload)
    }

    pub fn sampling_starts(self, interval: u64) -> Self {
        self.interval_event(73, 0, interval, interval)
    }

    pub fn interval_changes(self, old: u64, new: u64) -> Self {
        self.interval_event(72, 0, old, new)
    }

    pub fn sampling_ends(self, interval: u64) -> Self {
        self.interval_event(74, 0, interval, interval)
    }

    /// Source 0 is the timer.
    pub fn interval_event(self, opcode: u8, source: u32, old: u64, new: u64) -> Self {
        let version = self.trace.options.version(2, 3);
        let payload = self.payload().u32(source).u32((new / 100) as u32).u32((old / 100) as u32);
        let payload = payload.when(version >= 3, |p| p.wstr(if source == 0 { "Timer" } else { "Counter" }));
        self.kernel(Header::PerfInfo, (group::PERF_INFO, opcode, version), payload)
    }

    /// The stack of the event just written, in the form that the options ask for.
    pub fn stack(mut self, tid: u32, frames: &[u64]) -> Self {
        let event_time = self.time;
        if self.trace.options.stacks == Stacks::Whole {
            return self.stack_record(event_time, tid, frames);
        }
        let kernel_frames = frames.iter().take_while(|&&frame| self.trace.options.is_kernel_address(frame)).count();
        let (kernel, user) = frames.split_at(kernel_frames);
        self = self.half(Half::Kernel, event_time, tid, kernel);
        self.time += USER_HALF_DELAY;
        self = self.half(Half::User, event_time, tid, user);
        self.time = event_time;
        self
    }

    fn half(self, half: Half, event_time: u64, tid: u32, frames: &[u64]) -> Self {
        if frames.is_empty() {
            self
        } else if self.trace.options.stacks == Stacks::Cached && frames.len() >= MIN_CACHED_FRAMES {
            let fresh_key = 0xFFFF_C000_A000_0000 + 0x40 * self.trace.cached_stacks.len() as u64;
            let key = *self.trace.cached_stacks.entry(frames.to_vec()).or_insert(fresh_key);
            self.stack_key(half, event_time, tid, key)
        } else {
            self.stack_record(event_time, tid, frames)
        }
    }

    /// Exactly one record, for the event at `event_time`.
    pub fn stack_record(self, event_time: u64, tid: u32, frames: &[u64]) -> Self {
        self.owned_stack(32, event_time, tid, frames)
    }

    pub fn stack_key(self, half: Half, event_time: u64, tid: u32, key: u64) -> Self {
        self.owned_stack(if half == Half::Kernel { 37 } else { 38 }, event_time, tid, &[key])
    }

    fn owned_stack(self, opcode: u8, event_time: u64, tid: u32, words: &[u64]) -> Self {
        let owner = self.payload().u64(self.trace.options.timestamp(event_time)).u32(self.pid_of(tid)).u32(tid);
        self.kernel(Header::PerfInfo, (group::STACK, opcode, 2), owner.pointers(words))
    }

    pub fn stack_key_evicted(self, key: u64, frames: &[u64]) -> Self {
        let payload = self.payload().pointer(key).pointers(frames);
        self.kernel(Header::PerfInfo, (group::STACK, 35, 2), payload)
    }

    pub fn stack_key_rundown(self, key: u64, frames: &[u64]) -> Self {
        let payload = self.payload().pointer(key).pointers(frames);
        self.kernel(Header::PerfInfo, (group::STACK, 36, 2), payload)
    }

    /// A DPC that ends now.
    pub fn dpc(self, start: u64, routine: u64) -> Self {
        let payload = self.payload().u64(self.trace.options.timestamp(start)).pointer(routine);
        self.kernel(Header::PerfInfo, (group::PERF_INFO, 68, 2), payload)
    }

    /// An ISR that ends now.
    pub fn isr(self, start: u64, routine: u64) -> Self {
        let payload = self.payload().u64(self.trace.options.timestamp(start)).pointer(routine);
        self.kernel(Header::PerfInfo, (group::PERF_INFO, 67, 2), payload.u8(1).u16(0x60).u8(0))
    }
}
