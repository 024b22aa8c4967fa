//! What a query asks for besides its scope.

use std::path::PathBuf;

use super::what_if::Changes;
use super::{Measure, Reshaping, TimeKind};
use crate::decode::Needs;

/// The options that are not about scope.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Params {
    pub time: TimeKind,
    /// What a profile counts in place of time.
    pub weight: Option<String>,
    pub include_idle: bool,
    pub mine: Vec<String>,
    pub reshaping: Reshaping,
    /// The function that `callers`, `callees` and `annotate` are about.
    pub function: Option<String>,
    /// The events or regions that `log` and `regions` are about.
    pub glob: Option<String>,
    /// What regions are grouped by.
    pub field: Option<String>,
    pub bottom_up: bool,
    /// No more will be shown, so a long table may build only those that its built-in query would show.
    pub most_rows: Option<usize>,
    pub source_folders: Vec<PathBuf>,
    /// Makes every spell at least this long a stall.
    pub min: Option<i64>,
    /// The length of a step of time; above zero.
    pub step: Option<i64>,
    /// What `what-if` is asked about.
    pub changes: Changes,
    /// Whether a file for people keeps secrets and the names of users' folders.
    pub keeps_private: bool,
    /// Whether warnings name symbol files without their folders and servers, as tables do.
    pub hides_folders: bool,
    /// A user's own, by name.
    pub custom: Vec<(String, String)>,
}

impl Params {
    /// The glob of the only logged events that a built-in query reads.
    pub fn only_events(&self) -> Option<String> {
        self.weight.as_deref().and_then(Measure::event_glob).or(self.glob.as_deref()).map(str::to_owned)
    }

    /// The stacks that a profile is made of, with the events that have them.
    pub fn stacks(&self) -> Needs {
        self.weight.as_deref().map_or(self.time.stacks(), Measure::needs)
    }
}
