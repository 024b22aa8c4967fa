//! What a comparison works on.

use std::path::{Path, PathBuf};

use super::args::OutputArgs;
use super::printer::Printer;
use crate::decode::Needs;
use crate::error::Result;
use crate::query::diff::{self, Diff, Pair, Reader, Side, Traces};
use crate::query::{Options, Query, Sources};

/// The arguments, ready for a table or a picture.
pub struct DiffJob {
    /// Before, then after.
    pub paths: [PathBuf; 2],
    pub options: [Options; 2],
    pub sources: Sources,
    pub output: OutputArgs,
}

impl DiffJob {
    pub fn load(&self, needs: Needs) -> Result<Traces> {
        let needs = self.options.iter().fold(needs, |needs, options| needs | options.selection.needs());
        Traces::load([&self.paths[0], &self.paths[1]], &self.sources, needs)
    }

    /// What is passed on holds nothing private of the processes outside the two scopes.
    pub fn compare(&self, traces: &Traces, query: &Query, reader: Reader, printer: &Printer) -> Result<Diff> {
        let options = self.options.each_ref().map(|options| printer.options(options));
        let sides = traces.sides(&options);
        if !printer.is_passed_on() {
            return diff::compare(sides, query, reader);
        }
        let [before, after] = diff::pair_for(sides, query, Pair::NEEDS)?.questions.map(|question| question.scope);
        let copies = match std::ptr::eq(sides[0].trace, sides[1].trace) {
            true => vec![sides[0].trace.only_of(&[&before, &after])],
            false => vec![sides[0].trace.only_of(&[&before]), sides[1].trace.only_of(&[&after])],
        };
        let side = |side: usize| Side {
            trace: copies[side % copies.len()].as_ref().unwrap_or(sides[side].trace),
            ..sides[side]
        };
        diff::compare([0, 1].map(side), query, reader)
    }

    /// The files that no output may replace.
    pub fn inputs(&self) -> Vec<&Path> {
        self.paths.iter().chain(&self.sources.rules).chain(&self.sources.manifests).map(PathBuf::as_path).collect()
    }
}
