//! Every option, once. An entry of these tables is a method in Rust, an option of the command line, a keyword in Python
//! and an argument of the server's tools.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint;
use clap::builder::PossibleValuesParser;

use super::Sources;
use super::option_table::{Field, flag, option_table, parsed, path, text};
use crate::analysis::what_if::Cost;
use crate::analysis::{Params, Reshaping, TimeKind};
use crate::model::{Selection, parse_duration};

/// What a query selects and how it groups. Each method is the command-line option of the same name, and one that
/// is repeatable adds to what it was given before.
///
/// ```
/// use etl_analyze::{Options, Time, Trace};
///
/// let trace = Trace::open("testdata/packets.etl")?;
/// let options = Options::new().by("thread").thread("receiver").time(Time::Wait).from("1s").to("2s");
/// assert_eq!(trace.query("hotspots", &options)?.height(), 1);
/// # Ok::<(), etl_analyze::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) selection: Selection,
    pub(crate) params: Params,
    pub(crate) by: Option<String>,
}

option_table!(Options {
    "Scope" {
        /// Only these processes and their descendants; a glob, and repeatable
        process(name_or_pid: &str) => selection.processes, text("NAME|PID");
        /// Leave out these processes, but not their descendants; a glob, and repeatable
        not_process(name_or_pid: &str) => selection.not_processes, text("NAME|PID");
        /// Leave the descendants out
        no_children() => selection.no_children, flag();
        /// Only these threads
        thread(name_or_tid: &str) => selection.threads, text("NAME|TID");
        /// Only stacks that pass through these modules
        module(name: &str) => selection.modules, text("NAME");
        /// The whole machine, where the default is one program
        all() => selection.all, flag().conflicts_with("process");
        /// Start at this time (1.5s, 200ms) or mark
        from(time_or_mark: &str) => selection.from, text("T").allow_hyphen_values(true);
        /// End at this time or mark
        to(time_or_mark: &str) => selection.to, text("T").allow_hyphen_values(true);
        /// Only the time inside these regions: NAME, NAME#N, NAME#slowest, NAME#median, NAME#usual or NAME[FIELD=VALUE]
        region(glob: &str) => selection.region, text("GLOB[#N]");
    }
    "Report" {
        /// The grouping, such as line, module or thread
        by(key: &str) => by, text("KEY");
        /// The time that a profile counts: cpu (the default), wait or wall
        time(time: Time) => params.time, parsed("KIND", time_kind);
        /// What a profile counts in place of time: a hardware counter's name, commit, alloc or event:GLOB
        weight(name: &str) => params.weight, text("NAME");
        /// Count waiting for work too
        include_idle() => params.include_idle, flag();
        /// Which modules are your own code [default: those outside Windows that are no known runtime]
        mine(glob: &str) => params.mine, text("GLOB");
        /// Frames that match FUNCTION or MODULE!FUNCTION give their time to their caller; repeatable
        fold(glob: &str) => params.reshaping.fold, text("GLOB");
        /// Neighbouring frames that match become one frame of that name; repeatable
        group(glob: &str, name: &str) => params.reshaping.group, parsed("GLOB=NAME", Reshaping::parse_group);
        /// Leave out the stacks with a frame that matches; repeatable
        exclude(glob: &str) => params.reshaping.exclude, text("GLOB");
        /// Only stacks through this function, starting there; repeatable
        root(function: &str) => params.reshaping.root, text("FUNCTION");
        /// calltree: start from the hot functions and branch to their callers
        bottom_up() => params.bottom_up, flag();
        /// annotate: a folder with the source files
        source(folder: impl Into<PathBuf>) => params.source_folders, path("DIR");
        /// stalls: list every spell at least this long
        min(length: Duration as nanoseconds) => params.min, parsed("T", length);
        /// parallelism and memory --by time: the length of a row
        step(length: Duration as nanoseconds) => params.step, parsed("T", length);
        /// Your own SQL: adds a column to the params table
        param(name: &str, value: &str) => params.custom, parsed("NAME=VALUE", name_and_value);
        /// what-if: on a machine with this many CPUs
        cores(count: u32) => params.changes.cores, parsed("N", clap::value_parser!(u32).range(1..));
        /// what-if: with this many steps of a build at once, as make -j
        slots(count: u32) => params.changes.slots, parsed("N", clap::value_parser!(u32).range(1..));
        /// what-if: with a tool, module or function that computes this many times as fast; repeatable
        faster(name: &str, factor: f64) => params.changes.faster, parsed("TOOL=FACTOR", name_and_factor);
        /// what-if: with this cost taken away; repeatable
        without(cost: &str) => params.changes.without,
            parsed("COST", PossibleValuesParser::new(Cost::NAMES)).value_delimiter(',').ignore_case(true);
        /// Keep secrets and the names of users' folders in a report, timeline, Markdown or text file
        keep_private() => params.keeps_private, flag();
    }
});

option_table!(Sources {
    "Symbols and rules" {
        /// A folder, symbol store or srv*URL with binaries and PDBs; repeatable. _NT_SYMBOL_PATH is used too
        symbols(path: &str) => symbols, text("PATH").value_hint(ValueHint::AnyPath);
        /// Look for no symbols
        no_symbols() => no_symbols, flag().conflicts_with("symbols");
        /// More rules: for the kinds of waits, for whose code a function is, and for reshaping stacks
        rules(file: impl Into<PathBuf>) => rules, path("FILE");
        /// The layouts of a provider's events, where the trace does not describe them; repeatable
        manifest(file: impl Into<PathBuf>) => manifests, path("FILE");
    }
});

impl Options {
    /// The query's default scope and grouping.
    pub fn new() -> Self {
        Self::default()
    }

    /// The function that `callers`, `callees` and `annotate` take as their argument.
    pub fn function(mut self, name: &str) -> Self {
        self.params.function = Some(name.into());
        self
    }

    /// The glob of `provider/name` that `log` and `regions` take as their argument.
    pub fn matching(mut self, glob: &str) -> Self {
        self.params.glob = Some(glob.into());
        self
    }

    /// For an answer whose warnings are passed on with it.
    pub(crate) fn passed_on(mut self) -> Self {
        self.params.hides_folders = !self.params.keeps_private;
        self
    }
}

/// The time that a profile counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Time {
    /// On a CPU, by samples. The default.
    Cpu,
    /// Waiting, by context switches.
    Wait,
    /// Both, and the time spent ready to run.
    Wall,
}

impl From<Time> for TimeKind {
    fn from(time: Time) -> Self {
        match time {
            Time::Cpu => Self::Cpu,
            Time::Wait => Self::Wait,
            Time::Wall => Self::Wall,
        }
    }
}

/// At least 1, and small enough to add to any time.
fn nanoseconds(length: Duration) -> i64 {
    length.as_nanos().clamp(1, 1 << 60) as i64
}

fn time_kind(text: &str) -> Result<TimeKind, &'static str> {
    TimeKind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text)).ok_or("it must be cpu, wait or wall")
}

fn length(text: &str) -> Result<i64, &'static str> {
    parse_duration(text).filter(|&ns| ns > 0).ok_or("it must be a length of time, such as 5ms or 1.5s")
}

pub fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("it must be NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

/// The last `=` divides them, as a function may be called `operator==`.
fn name_and_factor(text: &str) -> Result<(String, f64), &'static str> {
    const FORM: &str = "it must be a name and a number, such as ld=2";
    let (name, factor) = text.rsplit_once('=').filter(|(name, _)| !name.is_empty()).ok_or(FORM)?;
    Ok((name.into(), factor.trim_end_matches(['x', 'X']).parse().map_err(|_| FORM)?))
}
