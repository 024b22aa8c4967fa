//! The processor's counters: sampled every so many events, or read at each context switch.

use crate::etl::Record;
use crate::events::about::About;
use crate::events::schema::{Family, Field, Kind, Owner, STACK_ID, Timing};
use crate::events::stack::code_address;

pub const SAMPLE: u8 = 47;
pub const NAMES: u8 = 48;
pub const CORRUPTION: u8 = 49;

const HOW_TO_SAMPLE: &str = "`etl-analyze record --counters CacheMisses@65536 -o trace.etl -- COMMAND`";
const HOW_TO_COUNT: &str = "`etl-analyze record --counters InstructionRetired,TotalCycles -o trace.etl -- COMMAND`";

pub const SAMPLES: About =
    About::on_request("counter_samples", "samples of hardware counters", HOW_TO_SAMPLE, &SAMPLE_FAMILY);
pub const COUNTS: About =
    About::on_request("counters", "hardware counters on context switches", HOW_TO_COUNT, &COUNT_FAMILY);

pub const SAMPLE_FAMILY: Family = Family {
    table: "counter_samples",
    description: "Each sample of a hardware counter",
    events: &[],
    parse: None,
    timing: Timing::Instant,
    owner: Owner::Thread,
    fields: &[COUNTER, INTERVAL, STACK],
    request: None,
};

pub const COUNT_FAMILY: Family = Family {
    table: "counter_runs",
    description: "Each counter's rise over one stay of a thread on a CPU, logged at the stay's end",
    events: &[],
    parse: None,
    timing: Timing::Instant,
    owner: Owner::Thread,
    fields: &[COUNTER, COUNT, LENGTH],
    request: None,
};

pub const COUNTER: Field = Field::new(0, "counter", Kind::Text, "The counter's name");
pub const INTERVAL: Field = Field::new(1, "count", Kind::Long, "How many events it stands for, if the trace says");
pub const STACK: Field = STACK_ID.at(2);
pub const COUNT: Field = Field::new(1, "count", Kind::Long, "How many events there were");
pub const LENGTH: Field = Field::new(2, "run_ns", Kind::Long, "How long the stay had lasted");

pub struct CounterSample {
    pub address: u64,
    pub tid: u32,
    pub source: u32,
}

impl CounterSample {
    pub fn parse(record: &Record) -> Option<Self> {
        let mut fields = record.fields();
        Some(Self { address: code_address(fields.pointer()?), tid: fields.u32()?, source: fields.u16()?.into() })
    }
}

/// Of the values on context switches, in their order.
pub fn names(record: &Record) -> Option<Vec<String>> {
    const MOST_ON_A_RECORD: u32 = 7;
    let mut fields = record.fields();
    Some((0..fields.u32()?.min(MOST_ON_A_RECORD)).map(|_| fields.wide_str().decode()).collect())
}

/// Windows found that other software had reprogrammed a counter.
#[derive(Clone, Copy, Debug)]
pub struct Corruption {
    pub cpu: u32,
    pub last_good_timestamp: i64,
}

impl Corruption {
    pub fn parse(record: &Record) -> Option<Vec<Self>> {
        let mut fields = record.fields();
        let (cpu, count) = (fields.u32()?, fields.u32()?);
        // The time may be aligned to eight bytes.
        let padding = if fields.rest().len() as u64 >= 16 * u64::from(count) { 4 } else { 0 };
        // Each entry begins with its source, whose place among the values on a switch is unknown.
        (0..count).map(|_| Some(Self { cpu, last_good_timestamp: fields.skip(4 + padding)?.i64()? })).collect()
    }
}

/// For a trace that does not name a source. These few have the same number on every machine.
pub fn usual_name(source: u32) -> String {
    let name = match source {
        2 => "TotalIssues",
        6 => "BranchInstructions",
        8 => "DcacheMisses",
        9 => "IcacheMisses",
        10 => "CacheMisses",
        11 => "BranchMispredictions",
        19 => "TotalCycles",
        other => return format!("source{other}"),
    };
    name.to_owned()
}
