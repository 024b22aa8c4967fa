//! Rows for the events that fill most of a trace: samples, switches, wake-ups and their stacks.

use std::collections::BTreeMap;

use super::batch::{Batch, block};
use super::*;
use crate::etl::{Origin, Record};
use crate::events::Source;
use crate::events::sample::{IntervalEvent, SampleEvent};
use crate::events::stack::{self, Addresses, KeyDefinition, StackEvent, is_kernel_address};
use crate::events::switch::{CompactBatch, ReadyEvent, SwitchEvent};

/// A stack's user half that is written this soon after its event is that event's alone: the thread had no time to log
/// more events on another CPU.
const PROMPT_USER_HALF_NS: i64 = 50_000;

/// An event whose stack is likely to be the next record, so that it can be attached without a search.
#[derive(Clone, Copy, Default)]
pub(super) struct Owner {
    kind: OwnerKind,
    timestamp: i64,
    tid: u32,
}

impl Owner {
    #[inline(always)]
    pub fn was_logged_at(self, timestamp: i64) -> bool {
        self.timestamp == timestamp
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum OwnerKind {
    #[default]
    None,
    Sample,
    Switch,
    Ready,
    /// An event of a family, whose stack is found later.
    Other,
}

/// A stack that came right behind its event, which is row `row` of that kind.
pub(super) struct Attached<'b> {
    hash: u128,
    addresses: Addresses<'b>,
    part: StackPart,
    owner: OwnerKind,
    row: usize,
}

/// The gaps between samples on one CPU, in microseconds. A few from each buffer are enough for a median.
#[derive(Default)]
pub(super) struct SampleGaps {
    previous: Option<i64>,
    wanted: u8,
    gaps: Vec<i64>,
}

impl SampleGaps {
    pub fn start_buffer(&mut self) {
        const SAMPLES_FROM_EACH_BUFFER: u8 = 32;
        self.previous = None;
        self.wanted = SAMPLES_FROM_EACH_BUFFER;
    }

    #[inline]
    fn add(&mut self, time: i64) {
        if self.wanted > 0 {
            self.wanted -= 1;
            self.gaps.extend(self.previous.replace(time).map(|previous| (time - previous + 500) / 1000));
        }
    }

    pub fn add_to(&self, counts: &mut BTreeMap<i64, u64>) {
        for &gap in &self.gaps {
            *counts.entry(gap).or_default() += 1;
        }
    }
}

/// Finds out whether compact switches have stacks. Their batch is written later than the stacks, or right before them.
#[derive(Default)]
pub(super) struct CompactStacks {
    /// Of the latest kernel stack that followed no event of its own.
    stray_timestamp: i64,
    /// Of the latest batch's switches, in order.
    switch_timestamps: Vec<i64>,
}

#[inline(always)]
fn part_of(addresses: Addresses) -> Option<StackPart> {
    let is_kernel = |address| is_kernel_address(address, addresses.pointer_size);
    Some(match (addresses.innermost().map(is_kernel)?, addresses.outermost().map(is_kernel)?) {
        (_, true) => StackPart::Kernel,
        (true, false) => StackPart::Whole,
        (false, false) => StackPart::User,
    })
}

pub(super) fn ends_in_user_space(event: &StackEvent) -> bool {
    part_of(event.addresses).is_some_and(|part| part != StackPart::Kernel)
}

impl SwitchRow {
    #[inline(always)]
    pub(super) fn of(event: &SwitchEvent, time: i64) -> Self {
        Self {
            time,
            old_tid: event.old_tid,
            new_tid: event.new_tid,
            stack: StackHalves::default(),
            new_wait_ticks: u16::try_from(event.new_wait_ticks).unwrap_or(0),
            old_state: event.old_state,
            wait_reason: event.wait_reason,
            old_priority: event.old_priority,
            new_priority: event.new_priority,
        }
    }
}

impl Batch<'_> {
    #[inline(always)]
    pub(super) fn note_sample(&mut self, time: i64) {
        self.rows.recorded.insert(Source::Samples);
        self.activity.include(time);
        self.sample_gaps.add(time);
    }

    #[inline(always)]
    pub(super) fn sample(&mut self, record: &Record, time: i64) -> Option<()> {
        let SampleEvent { address, tid, in_interrupt } = SampleEvent::parse(record)?;
        self.note_sample(time);
        if tid != 0 || in_interrupt {
            self.sight(tid, None, time);
            self.owner = Owner { kind: OwnerKind::Sample, timestamp: record.timestamp, tid };
            let row = SampleRow {
                time,
                address,
                tid,
                stack: StackHalves::default(),
                cpu: self.cpu,
                in_interrupt,
                stack_fits: false,
            };
            self.samples.push(row);
        }
        Some(())
    }

    /// Keeps the stack of an event that has no row to attach it to.
    pub(super) fn expect_loose_stack(&mut self, tid: u32, timestamp: i64) {
        if self.needs.has(Needs::EVENT_STACKS) {
            self.owner = Owner { kind: OwnerKind::Other, timestamp, tid };
        }
    }

    pub(super) fn interval(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        self.rows.intervals.push((time, IntervalEvent::parse(record, opcode)?));
        Some(())
    }

    #[inline(always)]
    pub(super) fn switch(&mut self, record: &Record, time: i64) -> Option<()> {
        let event = SwitchEvent::parse(record)?;
        self.owner = Owner { kind: OwnerKind::Switch, timestamp: record.timestamp, tid: event.new_tid };
        self.switches_in_buffer += 1;
        self.sight(event.new_tid, None, time);
        self.add_switch(SwitchRow::of(&event, time));
        Some(())
    }

    #[inline(always)]
    pub(super) fn note_switch(&mut self, row: &SwitchRow) {
        self.rows.recorded.insert(Source::Switches);
        if row.time < self.activity.first {
            self.begins_asleep = row.old_tid == 0;
        }
        self.activity.include(row.time);
    }

    #[inline(always)]
    fn add_switch(&mut self, row: SwitchRow) {
        self.note_switch(&row);
        self.sight(row.old_tid, None, row.time);
        if self.needs.has(Needs::SCHEDULING) {
            self.switches.push(row);
        }
    }

    pub(super) fn compact_switches(&mut self, record: &Record) -> Option<()> {
        let mut entries = CompactBatch::parse(record, self.os_build)?.peekable();
        self.compact_stacks.switch_timestamps.clear();
        while let Some(entry) = entries.next() {
            self.compact_stacks.switch_timestamps.push(entry.timestamp);
            if entry.timestamp == self.compact_stacks.stray_timestamp {
                self.rows.recorded.insert(Source::WaitStacks);
            }
            let time = Some(self.clock.time_ns(entry.timestamp)).filter(|time| self.times.possible.contains(time))?;
            // These are older than the records before them, which the cache of sighted ids does not expect.
            self.rows.sight(entry.old_tid, Sighting { time, pid: None });
            let row = SwitchRow {
                time,
                old_tid: entry.old_tid,
                new_tid: if entries.peek().is_some() { SwitchRow::NEXT_OUTGOING } else { SwitchRow::NEXT_BATCH },
                stack: StackHalves::default(),
                new_wait_ticks: 0,
                old_state: entry.old_state,
                wait_reason: entry.wait_reason,
                old_priority: entry.old_priority,
                new_priority: 0,
            };
            let named = SwitchRow { new_tid: entries.peek().map_or(SwitchRow::NEXT_BATCH, |next| next.old_tid), ..row };
            if self.horizon.holds(time) {
                self.add_switch(row);
            } else if self.far_switch(named) {
                self.add_switch(named);
            }
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn ready(&mut self, record: &Record, time: i64) -> Option<()> {
        let ReadyEvent { tid, from_dpc } = ReadyEvent::parse(record)?;
        self.rows.recorded.insert(Source::Wakeups);
        self.sight(tid, None, time);
        // Even with no row, so that its stack never goes to a sample of the same time.
        self.owner = Owner { kind: OwnerKind::Ready, timestamp: record.timestamp, tid };
        if self.needs.has(Needs::SCHEDULING) {
            // Where a switch has the same time, only the order of the records tells who was on the CPU.
            let arrived = self.switches.last().filter(|row| row.time == time && row.new_tid < SwitchRow::NEXT_BATCH);
            let named =
                record.origin.map(|origin| origin.tid).or(arrived.map(|row| row.new_tid)).unwrap_or(ReadyRow::ON_CPU);
            self.readies.push(ReadyRow {
                time,
                tid,
                waker_tid: if from_dpc { ReadyRow::DPC } else { named },
                stack: StackHalves::default(),
            });
        }
        Some(())
    }

    /// Notes what a stack or key reference tells whether or not its frames are wanted. Gives the event that it
    /// follows, if that is its owner.
    #[inline(always)]
    fn note_stack(&mut self, event: &StackEvent, time: i64) -> OwnerKind {
        if event.tid != 0 && event.pid != Origin::NOBODY.pid {
            self.sight(event.tid, Some(event.pid), time);
        }
        match self.owner {
            Owner { timestamp, .. } if timestamp != event.event_timestamp => return OwnerKind::None,
            Owner { kind: OwnerKind::Ready, .. } => {
                if let Some(ready @ ReadyRow { waker_tid: ReadyRow::ON_CPU, .. }) = self.readies.last_mut() {
                    ready.waker_tid = event.tid;
                }
            }
            Owner { tid, .. } if tid != event.tid => return OwnerKind::None,
            Owner { kind: OwnerKind::Sample, .. } => self.rows.recorded.insert(Source::Stacks),
            Owner { kind: OwnerKind::Switch, .. } => self.rows.recorded.insert(Source::WaitStacks),
            Owner { kind: OwnerKind::None | OwnerKind::Other, .. } => {}
        }
        self.owner.kind
    }

    #[inline(never)]
    fn note_stray_kernel_stack(&mut self, event_timestamp: i64) {
        self.compact_stacks.stray_timestamp = event_timestamp;
        if self.compact_stacks.switch_timestamps.binary_search(&event_timestamp).is_ok() {
            self.rows.recorded.insert(Source::WaitStacks);
        }
    }

    #[inline(always)]
    pub(super) fn stack<'b>(&mut self, record: &Record<'b>, time: i64, attached: &mut Vec<Attached<'b>>) -> Option<()> {
        let event = StackEvent::parse(record)?;
        let owner = self.note_stack(&event, time);
        let follows_its_event = event.event_timestamp == self.last_timestamp;
        let is_idle_sample = event.tid == 0 && owner == OwnerKind::None && follows_its_event;
        let is_stray = owner == OwnerKind::None && !follows_its_event;
        if is_stray && part_of(event.addresses).is_some_and(|part| part != StackPart::User) {
            self.note_stray_kernel_stack(event.event_timestamp);
        }
        if is_idle_sample || !self.needs.has_stacks() {
            return Some(());
        }
        let Some(part) = part_of(event.addresses) else { return Some(()) };
        let event_time = self.clock.time_ns(event.event_timestamp);
        // Another event of the same instant may have come between a sample and its stack.
        let is_a_samples_too =
            owner != OwnerKind::Sample && self.samples.last().is_some_and(|row| row.time == event_time);
        if is_a_samples_too && part != StackPart::User {
            self.attach_to_last_sample(&event, part, attached);
        }
        let serves_one_event = match part {
            StackPart::User => follows_its_event && time - event_time < PROMPT_USER_HALF_NS && !is_a_samples_too,
            _ => follows_its_event || owner != OwnerKind::None,
        };
        if !serves_one_event || owner == OwnerKind::Other {
            let stack = intern_stack(self.interners, event.addresses, part, hash_of(event.addresses));
            block(&mut self.rows.loose_stacks).push(LooseStack {
                event_time,
                time,
                tid: event.tid,
                cpu: self.cpu,
                stack,
            });
            return Some(());
        }
        let rows = match owner {
            OwnerKind::Sample if self.needs.has(Needs::SAMPLE_STACKS) => self.samples.len(),
            OwnerKind::Switch if self.needs.has(Needs::WAIT_STACKS) => self.switches.len(),
            OwnerKind::Ready if self.needs.has(Needs::WAIT_STACKS) => self.readies.len(),
            _ => return Some(()),
        };
        attached.push(Attached {
            hash: hash_of(event.addresses),
            addresses: event.addresses,
            part,
            owner,
            row: rows.checked_sub(1)?,
        });
        Some(())
    }

    #[cold]
    fn attach_to_last_sample<'b>(&self, event: &StackEvent<'b>, part: StackPart, attached: &mut Vec<Attached<'b>>) {
        let (addresses, owner) = (event.addresses, OwnerKind::Sample);
        let fits = |sample: &SampleRow| sample.tid == event.tid && addresses.innermost() == Some(sample.address);
        if self.needs.has(Needs::SAMPLE_STACKS) && self.samples.last().is_some_and(fits) {
            attached.push(Attached { hash: hash_of(addresses), addresses, part, owner, row: self.samples.len() - 1 });
        }
    }

    /// Done for a whole buffer at once, so that the lookups' cache misses overlap.
    pub(super) fn attach_stacks(&mut self, attached: Vec<Attached>) {
        let keys: Vec<_> =
            attached.iter().map(|it| intern_stack(self.interners, it.addresses, it.part, it.hash)).collect();
        for (Attached { addresses, part, owner, row, .. }, key) in attached.into_iter().zip(keys) {
            let halves = if owner == OwnerKind::Sample {
                let sample = &mut self.samples[row];
                if sample.stack.inner.is_none() && (sample.stack.user.is_none() || part != StackPart::User) {
                    sample.stack_fits = addresses.innermost() == Some(sample.address);
                }
                &mut sample.stack
            } else if owner == OwnerKind::Ready {
                &mut self.readies[row].stack
            } else {
                &mut self.switches[row].stack
            };
            let half = if part == StackPart::User { &mut halves.user } else { &mut halves.inner };
            half.get_or_insert(key);
        }
    }

    pub(super) fn key_reference(&mut self, record: &Record, opcode: u8, time: i64) -> Option<()> {
        let event = StackEvent::parse(record)?;
        let is_user = opcode == stack::USER_KEY;
        let owner = self.note_stack(&event, time);
        let is_stray = owner == OwnerKind::None && event.event_timestamp != self.last_timestamp;
        if is_stray && !is_user {
            self.note_stray_kernel_stack(event.event_timestamp);
        }
        if self.needs.has_stacks() {
            let (event_time, key) = (self.clock.time_ns(event.event_timestamp), event.key()?);
            let row = KeyReference { event_time, time, key, tid: event.tid, cpu: self.cpu, is_user };
            block(&mut self.rows.key_references).push(row);
        }
        Some(())
    }

    pub(super) fn key_definition(&mut self, record: &Record, time: i64) -> Option<()> {
        let KeyDefinition { key, addresses } = KeyDefinition::parse(record)?;
        if let Some(part) = part_of(addresses).filter(|_| self.needs.has_stacks()) {
            let stack = intern_stack(self.interners, addresses, part, hash_of(addresses));
            self.rows.key_definitions.push(KeyDefinitionRow { time, key, stack });
        }
        Some(())
    }
}

/// The stack that an event holds within itself, if stacks of events are wanted.
pub(super) fn carried_stack(interners: &Interners, needs: Needs, bytes: &[u8], pointer_size: usize) -> StackHalves {
    let addresses = Addresses { bytes, pointer_size };
    let is_wanted = !bytes.is_empty() && needs.has(Needs::EVENT_STACKS);
    let Some(part) = is_wanted.then(|| part_of(addresses)).flatten() else { return StackHalves::default() };
    let key = Some(intern_stack(interners, addresses, part, hash_of(addresses)));
    if part == StackPart::User {
        StackHalves { inner: None, user: key }
    } else {
        StackHalves { inner: key, user: None }
    }
}

#[inline]
fn hash_of(addresses: Addresses) -> u128 {
    fingerprint(addresses.bytes, (addresses.pointer_size != 8).into())
}

#[inline(always)]
fn intern_stack(interners: &Interners, addresses: Addresses, part: StackPart, hash: u128) -> Key<RawStack> {
    let make = || RawStack {
        addresses: PackedAddresses::new(addresses.iter()),
        innermost: addresses.innermost().unwrap_or(0),
        part,
    };
    interners.stacks.intern_hashed(hash, make)
}
