//! A query's options.

use std::path::PathBuf;
use std::time::Duration;

use crate::analysis::{Params, TimeKind};
use crate::model::Selection;

/// What a query selects and how it groups. Each method is the command-line option of the same name.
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

/// At least 1, and small enough to add to any time.
fn nanoseconds(length: Duration) -> i64 {
    length.as_nanos().clamp(1, 1 << 60) as i64
}

impl Options {
    /// The query's default scope and grouping.
    pub fn new() -> Self {
        Self::default()
    }

    /// The grouping, such as `module` for `hotspots`.
    pub fn by(mut self, key: &str) -> Self {
        self.by = Some(key.into());
        self
    }

    /// Adds the processes with this name, glob or pid, and their descendants.
    pub fn process(mut self, name_or_pid: &str) -> Self {
        self.selection.processes.push(name_or_pid.into());
        self
    }

    /// Leaves out the processes with this name, glob or pid, but not their descendants.
    pub fn not_process(mut self, name_or_pid: &str) -> Self {
        self.selection.not_processes.push(name_or_pid.into());
        self
    }

    /// Leaves the processes' descendants out.
    pub fn no_children(mut self) -> Self {
        self.selection.no_children = true;
        self
    }

    /// Adds the threads with this name, glob or tid.
    pub fn thread(mut self, name_or_tid: &str) -> Self {
        self.selection.threads.push(name_or_tid.into());
        self
    }

    /// Adds the stacks that pass through a module with this name or glob.
    pub fn module(mut self, name: &str) -> Self {
        self.selection.modules.push(name.into());
        self
    }

    /// The whole machine, where the default is one program. [`Options::process`] overrides it.
    pub fn all(mut self) -> Self {
        self.selection.all = true;
        self
    }

    /// Starts at a time, such as `1.5s` or `200ms`, or at a mark.
    pub fn from(mut self, time_or_mark: &str) -> Self {
        self.selection.from = Some(time_or_mark.into());
        self
    }

    /// Ends at a time or a mark.
    pub fn to(mut self, time_or_mark: &str) -> Self {
        self.selection.to = Some(time_or_mark.into());
        self
    }

    /// Only the time inside the regions that match a glob. `#N`, `#slowest` or `#median` after it chooses one,
    /// `#usual` the middle half by length, and `[FIELD=VALUE]` those with that field.
    pub fn region(mut self, glob: &str) -> Self {
        self.selection.region = Some(glob.into());
        self
    }

    /// The glob of `provider/name` that `log` and `regions` take as their argument.
    pub fn matching(mut self, glob: &str) -> Self {
        self.params.glob = Some(glob.into());
        self
    }

    /// What a profile counts in place of time: a hardware counter's name, `commit`, `alloc` or `event:GLOB`.
    pub fn weight(mut self, name: &str) -> Self {
        self.params.weight = Some(name.into());
        self
    }

    /// The function that `callers`, `callees` and `annotate` are about.
    pub fn function(mut self, name: &str) -> Self {
        self.params.function = Some(name.into());
        self
    }

    /// The time that a profile counts.
    pub fn time(mut self, time: Time) -> Self {
        self.params.time = match time {
            Time::Cpu => TimeKind::Cpu,
            Time::Wait => TimeKind::Wait,
            Time::Wall => TimeKind::Wall,
        };
        self
    }

    /// Counts waiting for work too.
    pub fn include_idle(mut self) -> Self {
        self.params.include_idle = true;
        self
    }

    /// Adds the modules that match this glob to the user's own code, in place of the default.
    pub fn mine(mut self, glob: &str) -> Self {
        self.params.mine.push(glob.into());
        self
    }

    /// Frames that match `FUNCTION` or `MODULE!FUNCTION` give their time to their caller.
    pub fn fold(mut self, glob: &str) -> Self {
        self.params.reshaping.fold.push(glob.into());
        self
    }

    /// Neighbouring frames that match become one frame of that name.
    pub fn group(mut self, glob: &str, name: &str) -> Self {
        self.params.reshaping.group.push((glob.into(), name.into()));
        self
    }

    /// Leaves out the stacks with a frame that matches.
    pub fn exclude(mut self, glob: &str) -> Self {
        self.params.reshaping.exclude.push(glob.into());
        self
    }

    /// Adds the stacks through this function, starting there.
    pub fn root(mut self, function: &str) -> Self {
        self.params.reshaping.root.push(function.into());
        self
    }

    /// Makes `calltree` start from the hot functions and branch to their callers.
    pub fn bottom_up(mut self) -> Self {
        self.params.bottom_up = true;
        self
    }

    /// Adds a folder in which `annotate` looks for source files.
    pub fn source(mut self, folder: impl Into<PathBuf>) -> Self {
        self.params.source_folders.push(folder.into());
        self
    }

    /// Makes `stalls` list every spell at least this long.
    pub fn min(mut self, length: Duration) -> Self {
        self.params.min = Some(nanoseconds(length));
        self
    }

    /// The length of a row of `parallelism` by `time`.
    pub fn step(mut self, length: Duration) -> Self {
        self.params.step = Some(nanoseconds(length));
        self
    }

    /// Has `what-if` predict the run on a machine with this many CPUs.
    pub fn cores(mut self, count: u32) -> Self {
        self.params.changes.cores = Some(count);
        self
    }

    /// Has `what-if` predict a build that runs this many steps at once.
    pub fn slots(mut self, count: u32) -> Self {
        self.params.changes.slots = Some(count);
        self
    }

    /// Adds a tool, module or function that computes `factor` times as fast, for `what-if`.
    pub fn faster(mut self, name: &str, factor: f64) -> Self {
        self.params.changes.faster.push((name.into(), factor));
        self
    }

    /// Takes a cost away for `what-if`: `io` or `antivirus`.
    pub fn without(mut self, cost: &str) -> Self {
        self.params.changes.without.push(cost.into());
        self
    }

    /// For an answer whose warnings are passed on with it.
    pub(crate) fn passed_on(mut self) -> Self {
        self.params.hides_folders = !self.params.keeps_private;
        self
    }

    /// Adds a text column to the `params` table.
    pub fn param(mut self, name: &str, value: &str) -> Self {
        self.params.custom.push((name.into(), value.into()));
        self
    }
}
