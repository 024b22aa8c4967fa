//! The polars dataframes and their documented schema. Each holds only what is in scope.

mod columns;
mod common;
mod io;
pub mod load;
mod processes;
mod profiles;
mod recording;
mod scheduling;
mod stacks;
mod waits;

pub use columns::{Columns, Described};

use crate::analysis::{Params, Rules, TimeKind, View};
use crate::decode::{Needs, Source};
use crate::error::{Error, Result};
use crate::model::{DefaultScope, Model, Scope, Selection};

/// What a table is made from.
#[derive(Clone, Copy)]
enum Input {
    Fixed(Needs),
    /// The samples or waits that `--time` chooses.
    Weights,
    /// Those and their stacks.
    Stacks,
}

pub struct Table {
    pub name: &'static str,
    pub description: &'static str,
    /// The events without which it is empty.
    pub source: Option<Source>,
    input: Input,
    pub build: fn(&View) -> Result<Described>,
}

macro_rules! tables {
    ($($module:ident::$name:ident, $input:expr, $source:expr, $description:literal;)*) => {
        pub const TABLES: &[Table] = {
            use Input::*;
            use Source::*;
            &[$(Table { name: stringify!($name), description: $description, source: $source, input: $input, build: $module::$name }),*]
        };
    };
}

const BOTH_STACKS: Needs = Needs::SAMPLE_STACKS.and(Needs::WAIT_STACKS);

tables! {
    recording::trace, Fixed(Needs::NOTHING), None, "One row: the machine and the recording";
    recording::params, Fixed(Needs::NOTHING), None, "One row: the scope and options, and a column for each `--param`";
    recording::events, Fixed(Needs::EVENT_COUNTS), None, "How many records there are of each event";
    recording::diagnostics, Fixed(BOTH_STACKS.and(Needs::INTERRUPTS)), None, "What is wrong with the trace or missing from it";
    recording::marks, Fixed(Needs::NOTHING), None, "Marks set while recording";
    processes::processes, Fixed(Needs::SCHEDULING), None, "Each process";
    processes::threads, Fixed(Needs::SCHEDULING), None, "Each thread";
    processes::thread_functions, Input::Stacks, None, "Where each thread began and spent most time";
    processes::modules, Fixed(BOTH_STACKS), Some(Modules), "Each executable file";
    processes::module_loads, Fixed(Needs::MODULES), Some(Modules), "Each load of one into a process";
    stacks::samples, Fixed(Needs::SAMPLE_STACKS), Some(Samples), "Each CPU sample";
    stacks::stacks, Fixed(BOTH_STACKS), None, "Each frame of each distinct stack";
    stacks::frames, Fixed(BOTH_STACKS), None, "Each distinct address, with a row for each function inlined there";
    stacks::stack_coverage, Input::Stacks, None, "How many of each process's stacks are whole";
    profiles::stack_weights, Input::Stacks, None, "Time for each thread and stack";
    profiles::thread_weights, Weights, None, "Time for each thread";
    profiles::function_weights, Input::Stacks, None, "Time for each function and tool";
    profiles::own_function_weights, Input::Stacks, None, "The same, counting only the user's own code";
    profiles::line_weights, Input::Stacks, None, "Time for each source line and tool";
    profiles::address_weights, Input::Stacks, None, "Time for each address and tool";
    profiles::module_weights, Input::Stacks, None, "Time for each module and tool";
    profiles::call_tree, Input::Stacks, None, "Each path through the calls";
    profiles::call_edges, Input::Stacks, None, "Each pair of caller and callee; with an argument, only that function's";
    profiles::source_lines, Input::Stacks, None, "The lines of the function that the query's argument names";
    scheduling::thread_states, Fixed(Needs::WAIT_STACKS), Some(Switches), "Each thread's life, in intervals";
    scheduling::process_states, Fixed(Needs::WAITS), Some(Switches), "Each process's life, in intervals";
    scheduling::thread_times, Fixed(Needs::WAITS), Some(Switches), "Each thread's time in each state";
    scheduling::process_times, Fixed(Needs::WAITS), Some(Switches), "Each process's time in each state";
    scheduling::wakeups, Fixed(Needs::SCHEDULING), Some(Wakeups), "Each wake-up of a thread";
    scheduling::busy_levels, Fixed(Needs::SCHEDULING), Some(Switches), "For how long each number of CPUs was busy";
    scheduling::core_use, Fixed(Needs::SCHEDULING), Some(Switches), "Each tool's CPU time in each step of time";
    scheduling::tool_shares, Fixed(Needs::WAITS), Some(Switches), "Each tool's share of the elapsed time";
    waits::site_waits, Fixed(Needs::WAIT_STACKS), Some(Switches), "Waits summed by site and kind";
    waits::thread_waits, Fixed(Needs::WAIT_STACKS), Some(Switches), "Waits summed by thread and kind";
    waits::waker_waits, Fixed(Needs::WAIT_STACKS), Some(Switches), "Waits summed by the thread that ended them";
    waits::stall_spells, Fixed(BOTH_STACKS), Some(Switches), "Each stall";
    waits::path_steps, Fixed(Needs::WAITS), Some(Switches), "Each step of the critical path";
    io::disk_io, Fixed(Needs::IO), Some(Disk), "Each disk request";
    io::disk_by_file, Fixed(Needs::IO), Some(Disk), "Disk requests summed by file";
    io::disk_by_process, Fixed(Needs::IO), Some(Disk), "Disk requests summed by process";
    io::disk_by_disk, Fixed(Needs::IO), Some(Disk), "Disk requests summed by disk";
    io::hard_faults, Fixed(Needs::IO), Some(HardFaults), "Each page fault that read the disk";
    io::file_io, Fixed(Needs::IO), Some(Files), "Each file operation";
    io::network, Fixed(Needs::NETWORK), Some(Network), "Each TCP or UDP send and receive";
    io::interrupts, Fixed(Needs::INTERRUPTS), Some(Interrupts), "Each DPC and ISR, on the whole machine";
}

impl Table {
    pub fn named(name: &str) -> Result<&'static Self> {
        TABLES.iter().find(|table| table.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let hint = crate::text::suggestion(name, TABLES.iter().map(|table| table.name));
            Error::query(format!("there is no table \"{name}\"{hint} (`etl-analyze tables` lists them)"))
        })
    }

    /// Whether `--time` changes it.
    pub fn is_profile(&self) -> bool {
        !matches!(self.input, Input::Fixed(_))
    }

    /// `filters_stacks` is whether `--module` was given.
    pub fn needs(&self, time: TimeKind, filters_stacks: bool) -> Needs {
        match (self.input, time) {
            (Input::Fixed(needs), _) => needs,
            (Input::Weights, TimeKind::Cpu) if !filters_stacks => Needs::NOTHING,
            (_, TimeKind::Cpu) => Needs::SAMPLE_STACKS,
            (_, TimeKind::Wait) => Needs::WAIT_STACKS,
            (_, TimeKind::Wall) => BOTH_STACKS,
        }
    }

    /// The table of an empty trace, for its columns.
    pub fn schema(&self) -> Result<Described> {
        let (model, params, rules) = (Model::default(), Params::default(), Rules::default());
        let scope = Scope::new(&model, &Selection::default(), DefaultScope::Machine)?;
        (self.build)(&View::new(&model, scope, &params, &rules, None, Needs::ALL))
    }
}
