//! The polars dataframes and their documented schema. Each holds only what is in scope.

mod chain_text;
mod columns;
mod common;
mod costs;
mod disk;
mod families;
mod files;
mod findings;
pub mod load;
mod locks;
mod log;
pub mod parquet;
mod pieces;
mod processes;
mod profiles;
mod recording;
mod regions;
mod scheduling;
mod stacks;
mod waits;
mod what_if;

use std::sync::LazyLock;

pub use chain_text::{chain_text, kind_word};
pub use columns::{Columns, Described};

pub use pieces::Pieces;

use crate::analysis::{Facts, Params, Rules, TimeKind, ledger};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::events::Source;
use crate::events::schema::Family;
use crate::model::{DefaultScope, Model, Selection};
use crate::session::{Question, Session};

/// What a table is made from.
#[derive(Clone, Copy)]
enum Input {
    Fixed(Needs),
    /// The samples or waits that `--time` chooses.
    Weights,
    /// Those and their stacks.
    Stacks,
}

#[derive(Clone, Copy)]
pub struct Table {
    pub name: &'static str,
    pub description: &'static str,
    /// The events without which it is empty.
    pub source: Option<Source>,
    input: Input,
    /// Parts that it does not report on, but without which some of its times or ids would differ.
    depends_on: Needs,
    builder: Builder,
}

#[derive(Clone, Copy)]
enum Builder {
    Whole(fn(&Question) -> Result<Described>),
    InPieces(for<'a> fn(&'a Question) -> Result<Pieces<'a>>),
    Family(Source),
}

macro_rules! tables {
    ($($builder:ident($module:ident::$name:ident), $input:expr, $(also $also:expr,)? => $source:expr, $description:literal;)*) => {
        const OWN_TABLES: &[Table] = {
            use Input::*;
            use Source::*;
            &[$(Table {
                name: stringify!($name),
                description: $description,
                source: $source,
                input: $input,
                depends_on: Needs::NOTHING$(.union($also))?,
                builder: Builder::$builder($module::$name),
            }),*]
        };
    };
}

/// A thread's or process's life ends at its last context switch, so its length depends on scheduling.
const LIVES: Needs = Needs::SCHEDULING;
/// The samples' stacks are numbered before all others.
const STACK_IDS: Needs = Needs::SAMPLE_STACKS;

/// With the CPU time, to tell how much of it was counted.
const COUNTS: Needs = Needs::just(Source::Counters).union(Needs::SCHEDULING);
const ALLOCATIONS: Needs =
    Needs::just(Source::Allocations).union(Needs::just(Source::CounterSamples)).union(Needs::EVENT_STACKS);

/// With the families of events, these hold what happened. The other tables hold what was worked out for one report.
const FACTS: &str = "trace params marks processes threads modules module_loads samples stacks frames thread_states \
                     process_states wakeups log_fields findings";

pub static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
    let families = Source::families().map(|(source, family)| Table::of_family(source, family));
    OWN_TABLES.iter().copied().chain(families).collect()
});

tables! {
    Whole(recording::trace), Fixed(Needs::NOTHING), => None, "One row: the machine and the recording";
    Whole(recording::params), Fixed(Needs::NOTHING), also LIVES, => None, "One row: the scope and options, and a column for each `--param`";
    Whole(recording::events), Fixed(Needs::EVENT_COUNTS), => None, "How many records there are of each event";
    Whole(recording::diagnostics), Fixed(Needs::EVERY_STACK), also Needs::ALL, => None, "What is wrong with the trace or missing from it";
    Whole(recording::marks), Fixed(Needs::NOTHING), => None, "Marks set while recording";
    Whole(processes::processes), Fixed(Needs::SCHEDULING), => None, "Each process";
    Whole(processes::threads), Fixed(Needs::SCHEDULING), => None, "Each thread";
    Whole(processes::thread_functions), Input::Stacks, also LIVES, => None, "Where each thread began and spent most time";
    Whole(processes::modules), Fixed(Needs::EVERY_STACK), => Some(Modules), "Each executable file";
    Whole(processes::module_loads), Fixed(Needs::MODULES), => Some(Modules), "Each load of one into a process";
    InPieces(stacks::samples), Fixed(Needs::SAMPLE_STACKS), => Some(Samples), "Each CPU sample";
    InPieces(stacks::stacks), Fixed(Needs::EVERY_STACK), => None, "Each frame of each distinct stack";
    Whole(stacks::frames), Fixed(Needs::EVERY_STACK), => None, "Each distinct address, with a row for each function inlined there";
    Whole(stacks::stack_coverage), Input::Stacks, => None, "How many of each process's stacks are whole";
    InPieces(profiles::stack_weights), Input::Stacks, also STACK_IDS, => None, "Time for each thread and stack";
    Whole(profiles::thread_weights), Weights, => None, "Time for each thread";
    Whole(profiles::function_weights), Input::Stacks, => None, "Time for each function and tool";
    Whole(profiles::own_function_weights), Input::Stacks, => None, "The same, counting only the user's own code";
    Whole(profiles::line_weights), Input::Stacks, => None, "Time for each source line and tool";
    Whole(profiles::own_line_weights), Input::Stacks, => None, "The same, counting only the user's own code";
    Whole(profiles::address_weights), Input::Stacks, => None, "Time for each address and tool";
    Whole(profiles::own_address_weights), Input::Stacks, => None, "The same, counting only the user's own code";
    Whole(profiles::module_weights), Input::Stacks, => None, "Time for each module and tool";
    InPieces(profiles::call_tree), Input::Stacks, => None, "Each path through the calls";
    Whole(profiles::call_edges), Input::Stacks, => None, "Each pair of caller and callee; with an argument, only that function's";
    Whole(profiles::source_lines), Input::Stacks, => None, "The lines of the function that the query's argument names";
    InPieces(scheduling::thread_states), Fixed(Needs::WAIT_STACKS), also STACK_IDS, => Some(Switches), "Each thread's life, in intervals";
    InPieces(scheduling::process_states), Fixed(Needs::WAITS), => Some(Switches), "Each process's life, in intervals";
    Whole(scheduling::thread_times), Fixed(Needs::WAITS), => Some(Switches), "Each thread's time in each state";
    Whole(scheduling::process_times), Fixed(Needs::WAITS), => Some(Switches), "Each process's time in each state";
    InPieces(scheduling::wakeups), Fixed(Needs::SCHEDULING), also Needs::ALL_STACKS, => Some(Wakeups), "Each wake-up of a thread";
    Whole(scheduling::busy_levels), Fixed(Needs::SCHEDULING), => Some(Switches), "For how long each number of CPUs was busy";
    Whole(scheduling::core_use), Fixed(Needs::SCHEDULING), => Some(Switches), "Each tool's CPU time in each step of time";
    Whole(scheduling::tool_shares), Fixed(Needs::WAITS), => Some(Switches), "Each tool's share of the elapsed time";
    Whole(waits::site_waits), Fixed(Needs::WAIT_STACKS), => Some(Switches), "Waits summed by site and kind";
    Whole(waits::thread_waits), Fixed(Needs::WAIT_STACKS), => Some(Switches), "Waits summed by thread and kind";
    Whole(waits::waker_waits), Fixed(Needs::WAIT_STACKS), => Some(Switches), "Waits summed by the thread that ended them";
    Whole(locks::lock_sites), Fixed(Needs::WAIT_STACKS), => Some(Switches), "Waits for locks summed by site";
    Whole(locks::lock_holders), Fixed(Needs::WAIT_STACKS), => Some(Wakeups), "Waits for locks summed by who held them";
    Whole(findings::findings), Fixed(ledger::NEEDS), => None, "Each problem, and each other large part of a subject's time";
    Whole(findings::checks), Fixed(ledger::NEEDS), => None, "Each check behind the findings";
    Whole(waits::stall_spells), Fixed(Needs::ALL_STACKS.union(Needs::REGIONS)), => Some(Switches), "Each stall";
    Whole(waits::path_steps), Fixed(Needs::WAIT_STACKS), also Needs::LATER_TIME, => Some(Switches), "Each step of the critical path";
    Whole(waits::path_threads), Fixed(Needs::WAIT_STACKS), also Needs::LATER_TIME, => Some(Switches), "Each thread's time on the critical path";
    Whole(what_if::predictions), Fixed(Needs::ALL_STACKS), also Needs::LATER_TIME, => Some(Switches), "The time that each change would give";
    Whole(what_if::floor_steps), Fixed(Needs::ALL_STACKS), also Needs::LATER_TIME, => Some(Switches), "Each step of a build's longest chain of dependencies";
    Whole(disk::disk_by_file), Fixed(Needs::IO), => Some(Disk), "Disk requests summed by file";
    Whole(disk::disk_by_process), Fixed(Needs::IO), => Some(Disk), "Disk requests summed by process";
    Whole(disk::disk_by_disk), Fixed(Needs::IO), => Some(Disk), "Disk requests summed by disk";
    Whole(files::files_by_file), Fixed(Needs::IO), => Some(Files), "File operations summed by file";
    Whole(files::files_by_operation), Fixed(Needs::IO), => Some(Files), "File operations summed by operation";
    Whole(files::files_by_process), Fixed(Needs::IO), => Some(Files), "File operations summed by process";
    InPieces(log::log_lines), Fixed(Needs::just(Log)), => Some(Log), "The events of `log` that the query's argument matches, without stacks";
    InPieces(log::log_fields), Fixed(Needs::just(Log)), => Some(Log), "Each field of the events of `log`, as text and as a number";
    InPieces(log::log_sites), Fixed(Needs::just(Log).union(Needs::EVENT_STACKS)), => Some(Log), "Where those events of `log_lines` that have a stack were logged";
    Whole(regions::region_totals), Fixed(Needs::REGIONS), also Needs::WAITS, => Some(Regions), "Regions summed by name";
    Whole(regions::region_tree), Fixed(Needs::REGIONS), also Needs::WAITS, => Some(Regions), "The same under the regions that hold them";
    InPieces(regions::region_field_totals), Fixed(Needs::REGION_FIELDS), also Needs::WAITS, => Some(Regions), "Regions summed by the value of a field";
    InPieces(regions::region_instances), Fixed(Needs::REGION_FIELDS), also Needs::WAITS, => Some(Regions), "Each region, and how its time divides";
    Whole(costs::gc_totals), Fixed(Needs::just(Gc)), also LIVES, => Some(Gc), "Pauses summed by process";
    Whole(costs::allocated_types), Fixed(ALLOCATIONS), => Some(Allocations), "Allocations summed by type";
    Whole(costs::tool_counts), Fixed(COUNTS), => Some(Counters), "Hardware counters summed by tool";
    Whole(costs::process_counts), Fixed(COUNTS), => Some(Counters), "The same by process";
    Whole(costs::thread_counts), Fixed(COUNTS), => Some(Counters), "The same by thread";
    Whole(costs::memory_by_process), Fixed(Needs::just(Memory)), => Some(Memory), "Commits and releases summed by process";
    Whole(costs::memory_by_time), Fixed(Needs::just(Memory)), also LIVES, => Some(Memory), "The same by step of time";
}

impl Table {
    fn of_family(source: Source, family: &Family) -> Self {
        Self {
            name: family.table,
            description: family.description,
            source: Some(source),
            input: Input::Fixed(Needs::family(source)),
            depends_on: match source {
                _ if family.stack().is_some() => Needs::EVERY_STACK,
                // One with no stop lasts as long as its process.
                Source::Regions => LIVES,
                _ => Needs::NOTHING,
            },
            builder: Builder::Family(source),
        }
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        TABLES.iter().find(|table| table.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let hint = crate::text::suggestion(name, TABLES.iter().map(|table| table.name));
            Error::query(format!("there is no table \"{name}\"{hint} (`etl-analyze tables` lists them)"))
        })
    }

    pub fn holds_facts(&self) -> bool {
        matches!(self.builder, Builder::Family(_)) || FACTS.split_whitespace().any(|name| name == self.name)
    }

    /// Whether `--time` changes it.
    pub fn is_profile(&self) -> bool {
        !matches!(self.input, Input::Fixed(_))
    }

    /// What it reports on. `filters_stacks` is whether an option selects or reshapes stacks.
    pub fn needs(&self, params: &Params, filters_stacks: bool) -> Needs {
        match self.input {
            Input::Fixed(needs) => needs,
            Input::Weights if params.time == TimeKind::Cpu && params.weight.is_none() && !filters_stacks => {
                Needs::STACKS_IF_FILTERED
            }
            Input::Weights | Input::Stacks => params.stacks(),
        }
    }

    /// What must be loaded beside its needs.
    pub fn depends_on(&self) -> Needs {
        self.depends_on
    }

    pub fn build(&self, question: &Question) -> Result<Described> {
        match self.builder {
            Builder::Whole(build) => build(question),
            Builder::InPieces(_) | Builder::Family(_) => self.pieces(question)?.whole(),
        }
    }

    pub fn pieces<'a>(&self, question: &'a Question) -> Result<Pieces<'a>> {
        match self.builder {
            Builder::Whole(build) => Ok(Pieces::of_frame(build(question)?.frame)),
            Builder::InPieces(build) => build(question),
            Builder::Family(source) => families::pieces(question, source),
        }
    }

    /// The table of an empty trace, for its columns.
    pub fn schema(&self) -> Result<Described> {
        let session = Session::new(Facts::new(Model::empty(), Rules::default(), None)?);
        self.build(&session.ask(&Selection::default(), DefaultScope::Machine, &Params::default(), Needs::ALL)?)
    }
}
