//! Rows for any family of events, as its schema describes them.

use std::sync::LazyLock;

use super::batch::Batch;
use super::values::Values;
use super::{FIELD_TEXT_SEED, Needs};
use crate::etl::Record;
use crate::events::Source;
use crate::events::families::interrupt;
use crate::events::schema::{Began, Event, Family, KernelEvent, Kind, Owner, Parser};

/// One batch's events of one family, a column for each thing that they hold.
#[derive(Default)]
pub struct FamilyRows {
    pub starts: Vec<i64>,
    pub ends: Vec<i64>,
    /// Windows' ids. Empty if the family has no owners.
    pub owners: Vec<Option<u32>>,
    /// For each field. A text is its slot in the interner.
    pub fields: Vec<Values>,
}

/// Where the records of one kernel event go.
#[derive(Clone, Copy)]
pub(super) struct Route {
    source: Source,
    family: &'static Family,
    event: KernelEvent,
    parse: Parser,
}

/// For each group of kernel events, the route of each opcode.
pub(super) struct Routes(Vec<Vec<Option<Route>>>);

pub(super) static ROUTES: LazyLock<Routes> = LazyLock::new(|| {
    let mut groups = vec![Vec::new(); 256];
    for (source, family) in Source::families() {
        let Some(parse) = family.parse else { continue };
        for &event in family.events {
            let opcodes = &mut groups[usize::from(event.group)];
            opcodes.resize(256, None);
            opcodes[usize::from(event.opcode)] = Some(Route { source, family, event, parse });
        }
    }
    Routes(groups)
});

impl Routes {
    #[inline(always)]
    pub fn find(&self, group: u8, opcode: u8) -> Option<&Route> {
        self.0.get(usize::from(group))?.get(usize::from(opcode))?.as_ref()
    }
}

impl Batch<'_> {
    #[inline(always)]
    pub(super) fn family_event(&mut self, record: &Record, route: &Route, time: i64) -> Option<()> {
        // An event that names a thread is always parsed, so that the trace has the same threads whatever is loaded.
        if route.family.owner == Owner::Thread || self.needs.has_source(route.source) {
            self.parse_family_event(&{ *record }, route, time)?;
        }
        self.rows.recorded.insert(route.source);
        Some(())
    }

    /// Whether it can be passed over. A thread's request that ends beyond the horizon may have begun within it.
    #[inline(always)]
    pub(super) fn is_far_family_event(&mut self, group: u8, opcode: u8, is_later: bool) -> bool {
        let route = self.routes.find(group, opcode).filter(|route| !is_later || route.family.owner != Owner::Thread);
        route.inspect(|route| self.rows.recorded.insert(route.source)).is_some()
    }

    #[inline(never)]
    fn parse_family_event(&mut self, record: &Record, route: &Route, time: i64) -> Option<()> {
        let event = (route.parse)(record, route.event)?;
        if route.family.owner == Owner::Thread
            && let Some(tid) = event.owner
        {
            self.sight_owner(record, tid, time);
        }
        if !self.needs.has_source(route.source) {
            return Some(());
        }
        let start = match event.began {
            Began::Now => time,
            Began::At(timestamp) => self.clock.time_ns(timestamp),
            Began::TicksAgo(ticks) => time - self.clock.duration_ns(ticks),
        };
        let is_too_brief = route.source == Source::Interrupts
            && time - start < interrupt::BRIEF_NS
            && !self.needs.has(Needs::EVERY_INTERRUPT);
        if let Some(start) = self.start_time(start, time).filter(|&start| !is_too_brief && start <= self.horizon.end) {
            self.keep_family_event(route, event, start, time);
        }
        Some(())
    }

    fn keep_family_event(&mut self, route: &Route, mut event: Event, start: i64, end: i64) {
        for (index, text) in &event.texts {
            let key = self.interners.texts.intern(text.as_bytes(), FIELD_TEXT_SEED, || text.clone());
            event.numbers[*index] = key.slot() as u64;
        }
        let blocks = &mut self.rows.families[route.source as usize];
        if blocks.is_empty() {
            let fields = route.family.fields.iter().map(|field| Values::for_parsed(field.kind)).collect();
            blocks.push(FamilyRows { fields, ..FamilyRows::default() });
        }
        let rows = &mut blocks[0];
        rows.starts.push(start);
        rows.ends.push(end);
        if route.family.owner != Owner::Machine {
            rows.owners.push(event.owner);
        }
        for ((field, values), number) in route.family.fields.iter().zip(&mut rows.fields).zip(event.numbers) {
            values.push(if field.kind == Kind::Cpu { self.cpu.into() } else { number });
        }
    }
}
