//! Every table as a file: in a folder of its own, or as one trace of a dataset.

mod dataset;
mod folder;
mod knowledge;
mod staged;
mod tables;

use std::path::PathBuf;

pub use dataset::Dataset;
pub use folder::ExportFolder;
use tables::Export;

use super::Format;
use crate::error::Result;
use crate::model::DefaultScope;
use crate::query::{Options, Trace};

pub enum Target {
    Folder(ExportFolder),
    Dataset(Dataset),
}

/// What became of a trace, and the folder that holds it.
pub enum Outcome {
    Written(PathBuf),
    Added(PathBuf),
    /// The dataset had a copy that knew less.
    Replaced(PathBuf),
    /// All that the export would hold is in the dataset.
    AlreadyThere(PathBuf),
}

pub struct Exported {
    pub outcome: Outcome,
    /// In words.
    pub scope: String,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// The trace must be whole, and `format` Parquet or CSV. Nothing is masked: an export is exact within its scope.
///
/// Where no process or region is named it takes the whole machine, even of a recorded command: each query on the export
/// can then choose its scope as it does on the trace.
pub fn write(trace: &Trace, options: &Options, format: Format, target: &Target) -> Result<Exported> {
    let mut options = options.clone();
    options.selection.all |= options.selection.processes.is_empty() && options.selection.region.is_none();
    trace.without_outsiders(&options, DefaultScope::Machine, |trace| {
        let export = Export::new(trace, &options, format)?;
        let outcome = match target {
            Target::Folder(folder) => folder.write(&export).map(Outcome::Written)?,
            Target::Dataset(dataset) => dataset.add(&export)?,
        };
        let warnings = export.question.diagnostics()?.warnings().map(ToString::to_string).collect();
        let notes = Vec::from_iter(export.tree_note()?);
        Ok(Exported { outcome, scope: export.question.scope.description.clone(), notes, warnings })
    })
}
