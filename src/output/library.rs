//! The files that a program can write from an open trace.

use std::path::{Path, PathBuf};

use super::export::{self, Dataset, ExportFolder, Exported, Outcome, Target};
use super::pictures::{self, Remarks};
use super::profile::Viewer;
use super::{Destination, Format, has_extension};
use crate::analysis::TimeKind;
use crate::error::{Error, Result};
use crate::query::{Options, Trace};

/// A file or folder that was written, with all that the command line would say of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// For a dataset, the trace's folder in it.
    pub path: PathBuf,
    /// What the trace lacks, and what was masked.
    pub notes: Vec<String>,
    /// What may make the figures wrong.
    pub warnings: Vec<String>,
}

impl Trace {
    /// Writes the report, to `FILE.html`.
    pub fn report(&self, file: impl AsRef<Path>, options: &Options) -> Result<Written> {
        self.picture("report", file.as_ref(), &[".html", ".htm"], options, |destination| {
            pictures::report(self, options, None, destination)
        })
    }

    /// Writes a flame graph to `FILE.svg`, or its stacks to `FILE.folded`.
    pub fn flamegraph(&self, file: impl AsRef<Path>, options: &Options) -> Result<Written> {
        let is_folded = has_extension(file.as_ref(), "folded");
        self.picture("flamegraph", file.as_ref(), &[".svg", ".folded"], options, |destination| {
            pictures::flamegraph(self, options, is_folded, destination)
        })
    }

    /// Writes every thread's states to `FILE.json`, for Perfetto.
    pub fn timeline(&self, file: impl AsRef<Path>, options: &Options) -> Result<Written> {
        self.picture("timeline", file.as_ref(), &[".json"], options, |destination| {
            pictures::timeline(self, options, destination)
        })
    }

    /// Writes the profile to `FILE.pb.gz` for pprof, or to `FILE.json` or `FILE.json.gz` for the Firefox Profiler.
    pub fn profile(&self, file: impl AsRef<Path>, options: &Options) -> Result<Written> {
        let viewer = Viewer::of_file(file.as_ref()).unwrap_or(Viewer::Pprof);
        self.picture("profile", file.as_ref(), &[".pb.gz", ".json", ".json.gz"], options, |destination| {
            Ok(pictures::profile(self, options, viewer, destination)?.1)
        })
    }

    /// Writes the tables as Parquet, to a folder that [`Trace::open`] can read.
    pub fn export(&self, folder: impl AsRef<Path>, options: &Options) -> Result<Written> {
        self.export_to(&Target::Folder(ExportFolder::new(folder.as_ref(), self.path())?), options)
    }

    /// Adds the tables to a folder of many traces. Each label, such as `("build", "1234")`, becomes a column.
    pub fn add_to_dataset(
        &self,
        folder: impl AsRef<Path>,
        labels: &[(&str, &str)],
        options: &Options,
    ) -> Result<Written> {
        let labels = Vec::from_iter(labels.iter().map(|&(key, value)| (key.into(), value.into())));
        self.export_to(&Target::Dataset(Dataset::new(folder.as_ref(), &labels)?), options)
    }

    fn export_to(&self, target: &Target, options: &Options) -> Result<Written> {
        check_exportable(options)?;
        self.retry_downloads();
        let Exported { outcome, mut notes, warnings, .. } = export::write(self, options, Format::Parquet, target)?;
        let (path, note) = match outcome {
            Outcome::Written(path) | Outcome::Added(path) => (path, None),
            Outcome::Replaced(path) => (path, Some("It replaced a copy with fewer names, rules or descriptions.")),
            Outcome::AlreadyThere(path) => (path, Some("It was already in the dataset.")),
        };
        notes.extend(note.map(String::from));
        Ok(Written { path, notes, warnings })
    }

    fn picture(
        &self,
        name: &str,
        file: &Path,
        endings: &[&str],
        options: &Options,
        write: impl FnOnce(&Destination) -> Result<Remarks>,
    ) -> Result<Written> {
        check_drawable(name, options)?;
        if !endings.iter().any(|ending| file.to_string_lossy().to_lowercase().ends_with(ending)) {
            return Err(Error::usage(format!("{name} needs a file whose name ends in {}", endings.join(" or "))));
        }
        let destination = Destination::new(Some(file), &Vec::from_iter(self.named.iter().map(PathBuf::as_path)))?;
        self.retry_downloads();
        let Remarks { notes, warnings } = write(&destination)?;
        Ok(Written { path: file.to_owned(), notes, warnings })
    }
}

/// Refuses the options that this picture would ignore.
pub fn check_drawable(name: &str, Options { by, params, .. }: &Options) -> Result<()> {
    let unwanted = [
        (by.is_some(), "--by"),
        (params.time != TimeKind::Cpu && !["flamegraph", "profile"].contains(&name), "--time"),
        (params.weight.is_some() && name == "timeline", "--weight"),
        (!params.changes.is_empty(), "--cores, --slots, --faster or --without"),
        (params.bottom_up && name != "flamegraph", "--bottom-up"),
    ];
    let given = unwanted.into_iter().find(|(is_given, _)| *is_given);
    given.map_or(Ok(()), |(_, option)| Err(Error::usage(format!("{name} takes no {option}"))))
}

/// Refuses the options that an export would ignore.
pub fn check_exportable(Options { by, selection, params }: &Options) -> Result<()> {
    let misfits = [
        (by.is_some(), "export writes whole tables, so it has no --top or --by"),
        (!selection.modules.is_empty(), "export takes no --module; give that when querying the export"),
        (!params.reshaping.is_empty(), "an export holds stacks as recorded; reshape them when querying it"),
        (params.weight.is_some(), "export takes no --weight; give that when querying the export"),
    ];
    misfits.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, why)| Err(Error::usage(why)))
}
