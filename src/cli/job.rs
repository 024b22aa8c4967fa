//! What a question about one trace works on.

use std::path::{Path, PathBuf};

use super::args::OutputArgs;
use crate::decode::Needs;
use crate::error::Result;
use crate::query::{Options, Sources, Trace};

/// The arguments, ready for any of the things that can be done with one trace.
pub struct Job {
    pub path: PathBuf,
    /// What follows the query's name.
    pub argument: Option<String>,
    pub options: Options,
    pub sources: Sources,
    pub output: OutputArgs,
}

impl Job {
    pub fn load(&self, needs: Needs) -> Result<Trace> {
        let sources = Sources { only_time: self.options.selection.horizon(), ..self.sources.clone() };
        Trace::load(&self.path, &sources, needs | self.options.selection.needs())
    }

    /// The files that no output may replace.
    pub fn inputs(&self) -> Vec<&Path> {
        std::iter::once(&self.path)
            .chain(&self.sources.rules)
            .chain(&self.sources.manifests)
            .map(PathBuf::as_path)
            .collect()
    }
}
