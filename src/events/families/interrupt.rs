//! Deferred procedure calls and interrupt service routines, each logged at its end.

use crate::etl::Record;
use crate::events::about::{About, KernelFlag, Profile};
use crate::events::provider::PERF_INFO;
use crate::events::schema::{Began, Event, Family, Field, KernelEvent, Kind, Owner, Timing};
use crate::events::stack::code_address;

const ISR_MSI: u8 = 50;
pub const ISR: u8 = 67;

/// Nearly all take less than this.
pub const BRIEF_NS: i64 = 20_000;

pub const SOURCE: About = About {
    name: "interrupts",
    description: "interrupts",
    xperf: "DPC+INTERRUPT",
    profile: Profile::Waits,
    flags: &[
        KernelFlag::new(0x20, "DPC", "DPC"),
        KernelFlag::new(0x40, "INTERRUPT", "Interrupt").listed_as("interrupts"),
    ],
    may_be_silent: false,
    on_request: None,
    family: Some(&Family {
        table: "interrupts",
        description: "Each DPC and ISR, on the whole machine, except those that took the samples",
        events: &[
            KernelEvent::new(PERF_INFO, ISR_MSI, "ISR-MSI"),
            KernelEvent::new(PERF_INFO, 66, "ThreadedDPC"),
            KernelEvent::new(PERF_INFO, ISR, "ISR"),
            KernelEvent::new(PERF_INFO, 68, "DPC"),
            KernelEvent::new(PERF_INFO, 69, "TimerDPC"),
        ],
        parse: Some(parse),
        timing: Timing::Span,
        owner: Owner::Machine,
        fields: &[KIND, CPU, MODULE],
        request: None,
    }),
};

const KIND: Field = Field::new(0, "kind", Kind::Word(&["dpc", "isr"]), "dpc or isr");
pub const CPU: Field = Field::new(1, "cpu", Kind::Cpu, "The CPU");
pub const MODULE: Field = Field::new(2, "module", Kind::Driver, "The driver");

/// Whether an ISR is the one that takes a sample, by the timer or by a counter. No device gets a vector so high.
#[inline]
pub fn is_profilers(record: &Record) -> bool {
    const TIMER_VECTOR: u16 = 0xfd;
    const COUNTER_VECTOR: u16 = 0xfe;
    let vector = || record.fields().skip(8)?.skip_pointers(1)?.skip(1)?.u16();
    matches!(vector(), Some(TIMER_VECTOR | COUNTER_VECTOR))
}

fn parse(record: &Record, event: KernelEvent) -> Option<Event> {
    let mut fields = record.fields();
    let start_timestamp = fields.i64()?;
    let routine = code_address(fields.pointer()?);
    let is_isr = matches!(event.opcode, ISR | ISR_MSI);
    Some(Event::new(Began::At(start_timestamp), None).with(KIND, is_isr).with(MODULE, routine))
}
