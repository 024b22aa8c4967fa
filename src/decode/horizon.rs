//! A question about a window of a large trace needs its scheduling only near that window.
//!
//! Further off, all that is kept is each thread's last switch before and its first after, so that the waits which reach
//! into the window still have their reasons, wakers and stacks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::Batch;
use super::profile::Attached;
use super::{ReadyRow, SwitchRow};
use crate::etl::{EtlFile, Record};
use crate::events::Source;
use crate::events::families::file::FileOperation;
use crate::events::provider::{FILE, PERF_INFO, STACK_WALK, THREAD};
use crate::events::sample;
use crate::events::stack::{self, StackEvent};
use crate::events::switch::{self, ReadyEvent, SwitchEvent};

/// A smaller trace is always kept whole.
const LARGE_TRACE: u64 = 256 << 20;
/// A thread's idle loop and what is usual for it are learnt from this much on either side, in bytes and in time.
const MARGIN_BYTES: u64 = 24 << 20;
const LEAST_MARGIN_NS: i64 = 1_000_000_000;

/// The times of which everything is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Horizon {
    pub start: i64,
    pub end: i64,
}

impl Default for Horizon {
    fn default() -> Self {
        Self { start: i64::MIN, end: i64::MAX }
    }
}

impl Horizon {
    /// With a margin, or everything if the trace is small.
    pub fn widened_for(self, files: &[EtlFile]) -> Self {
        let bytes: u64 = files.iter().flat_map(|file| &file.buffers).map(|buffer| u64::from(buffer.filled)).sum();
        match files.iter().filter_map(|file| file.header.duration_ns()).max().filter(|_| bytes > LARGE_TRACE) {
            Some(length) => {
                let margin = ((length as f64 * MARGIN_BYTES as f64 / bytes as f64) as i64).max(LEAST_MARGIN_NS);
                Self { start: self.start.saturating_sub(margin), end: self.end.saturating_add(margin) }
            }
            None => Self::default(),
        }
    }

    #[inline(always)]
    pub fn holds(self, time: i64) -> bool {
        self.start <= time && time <= self.end
    }
}

/// What one batch has met beyond the horizon, by thread id.
#[derive(Default)]
pub(super) struct Beyond {
    /// Before it: the last switch away from each thread, and its CPU.
    pub departures: FxHashMap<u32, (u16, SwitchRow)>,
    /// After it: when each first got a CPU, and was first woken.
    arrivals: FxHashMap<u32, i64>,
    wakeups: FxHashMap<u32, i64>,
    /// Those whose first arrival still lacks the user half of its stack.
    unwalked: FxHashSet<u32>,
    /// Who got this buffer's CPU last.
    pub on_cpu: u32,
    /// The places of the wake-ups that came before this buffer's first switch, which will tell who made them.
    pub ownerless: Vec<usize>,
}

#[inline(always)]
fn is_first(firsts: &mut FxHashMap<u32, i64>, tid: u32, time: i64) -> bool {
    let first = firsts.entry(tid).or_insert(i64::MAX);
    time < std::mem::replace(first, time.min(*first)) && tid != 0
}

impl Batch<'_> {
    /// Deals with a kernel record from beyond the horizon. `false` if it is to be decoded as any other.
    #[inline(always)]
    pub(super) fn far_event<'b>(
        &mut self,
        record: &Record<'b>,
        (group, opcode): (u8, u8),
        time: i64,
        attached: &mut Vec<Attached<'b>>,
    ) -> Option<bool> {
        let is_later = time > self.horizon.end;
        match (group, opcode) {
            (STACK_WALK, stack::FRAMES | stack::KERNEL_KEY | stack::USER_KEY) => {
                if is_later && self.is_wanted_stack(record, opcode)? {
                    self.far_stack(&{ *record }, opcode, time, attached)?;
                }
            }
            (THREAD, switch::SWITCH) => {
                let row = SwitchRow::of(&SwitchEvent::parse(record)?, time);
                self.last_timestamp = record.timestamp;
                while let Some(wakeup) = self.beyond.ownerless.pop().and_then(|place| self.readies.get_mut(place)) {
                    wakeup.waker_tid = row.old_tid;
                }
                if self.far_switch(row) {
                    return Some(false);
                }
            }
            (THREAD, switch::READY) => {
                self.rows.recorded.insert(Source::Wakeups);
                if is_later && is_first(&mut self.beyond.wakeups, ReadyEvent::parse(record)?.tid, time) {
                    self.far_wakeup(&{ *record }, time)?;
                }
            }
            (PERF_INFO, sample::SAMPLE) => self.note_sample(time),
            (FILE, _) if FileOperation::has_opcode(opcode) => self.rows.recorded.insert(Source::Files),
            (STACK_WALK, _) => return Some(!is_later),
            _ => return Some(self.is_far_family_event(group, opcode, is_later)),
        }
        Some(true)
    }

    /// Says whether the switch is to be kept as an arrival.
    #[inline(always)]
    pub(super) fn far_switch(&mut self, row: SwitchRow) -> bool {
        self.note_switch(&row);
        self.beyond.on_cpu = row.new_tid;
        if row.time < self.horizon.start {
            if row.old_tid != 0 {
                let last = self.beyond.departures.entry(row.old_tid).or_insert((self.cpu, row));
                *last = if row.time >= last.1.time { (self.cpu, row) } else { *last };
            }
            return false;
        }
        let is_kept = row.new_tid < SwitchRow::NEXT_BATCH && is_first(&mut self.beyond.arrivals, row.new_tid, row.time);
        self.beyond.unwalked.extend(is_kept.then_some(row.new_tid));
        is_kept
    }

    #[inline(always)]
    fn is_wanted_stack(&mut self, record: &Record, opcode: u8) -> Option<bool> {
        let event = StackEvent::parse(record)?;
        let is_user_half =
            || opcode == stack::USER_KEY || opcode == stack::FRAMES && super::profile::ends_in_user_space(&event);
        let was_unwalked = self.beyond.unwalked.contains(&event.tid);
        if was_unwalked && is_user_half() {
            self.beyond.unwalked.remove(&event.tid);
        }
        Some(was_unwalked || self.owner.was_logged_at(event.event_timestamp))
    }

    #[inline(never)]
    fn far_stack<'b>(
        &mut self,
        record: &Record<'b>,
        opcode: u8,
        time: i64,
        attached: &mut Vec<Attached<'b>>,
    ) -> Option<()> {
        if opcode == stack::FRAMES {
            self.stack(record, time, attached)
        } else {
            self.key_reference(record, opcode, time)
        }
    }

    /// The chain of switches will not be there to tell who was on the CPU.
    #[inline(never)]
    fn far_wakeup(&mut self, record: &Record, time: i64) -> Option<()> {
        self.ready(record, time)?;
        self.last_timestamp = record.timestamp;
        if let Some(row @ ReadyRow { waker_tid: ReadyRow::ON_CPU, .. }) = self.readies.last_mut() {
            row.waker_tid = if self.beyond.on_cpu < SwitchRow::NEXT_BATCH { self.beyond.on_cpu } else { 0 };
            if row.waker_tid == 0 {
                self.beyond.ownerless.push(self.readies.len() - 1);
            }
        }
        Some(())
    }
}

#[cfg(test)]
#[allow(dead_code)]
#[path = "../../tests/scoring/faults/mod.rs"]
mod faults;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::{Needs, decode};
    use crate::model::{Model, Span, ThreadState};
    use faults::Scenario;

    const WINDOW: Span = Span { start: 200_000_000, end: 250_000_000 };

    /// Each wait that reaches into the window, in words that do not depend on our own ids.
    fn waits(files: &[EtlFile], horizon: Horizon) -> (Vec<String>, usize) {
        let decoded = decode(files, Needs::WAIT_STACKS, &Default::default(), horizon, &|_| Ok(())).expect("rows");
        let model = Model::new(files, decoded, Needs::WAIT_STACKS);
        let (timelines, code) = (model.timelines().expect("switches"), model.code(Needs::WAIT_STACKS).expect("stacks"));
        let mut told = Vec::new();
        for (thread, timeline) in model.threads.iter().zip(timelines) {
            for wait in timeline.within(WINDOW).filter(|spell| spell.state != ThreadState::Running) {
                let (waker, mut frames) = (wait.waker.map(|id| model.threads[id].tid), Vec::new());
                wait.stack.inspect(|&stack| code.read_stack(stack, &mut frames));
                told.push(format!(
                    "{} {:?} {:?} {:?} {waker:?} {frames:?}",
                    thread.tid, wait.span, wait.state, wait.wait_reason
                ));
            }
        }
        (told, timelines.iter().map(|timeline| timeline.intervals.len()).sum())
    }

    #[test]
    fn waits_that_reach_beyond_the_horizon_keep_their_reasons_wakers_and_stacks() {
        for seed in 0..12 {
            let file = tempfile::NamedTempFile::new().expect("a file");
            std::fs::write(&file, Scenario::new(seed).healthy().stage().workload.play().0).expect("room");
            let files = [EtlFile::open(file.path()).expect("a trace")];
            let (whole, all) = waits(&files, Horizon::default());
            let (near, kept) = waits(&files, Horizon { start: 150_000_000, end: 300_000_000 });
            assert!(whole.len() > 10 && 2 * kept < all, "{kept} of {all}");
            assert_eq!(near, whole, "seed {seed}");
        }
    }
}
