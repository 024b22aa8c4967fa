//! A query's options.

use crate::analysis::Params;
use crate::model::Selection;

/// What a query selects and how it groups. Each method is the command-line option of the same name.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) selection: Selection,
    pub(crate) params: Params,
    pub(crate) by: Option<String>,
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

    /// Adds the threads with this name, glob or tid.
    pub fn thread(mut self, name_or_tid: &str) -> Self {
        self.selection.threads.push(name_or_tid.into());
        self
    }

    /// The function that `callers`, `callees` and `annotate` are about.
    pub fn function(mut self, name: &str) -> Self {
        self.params.function = Some(name.into());
        self
    }
}
