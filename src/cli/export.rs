//! `etl-analyze TRACE export …`

use std::path::Path;
use std::process::ExitCode;

use super::args::ExportArgs;
use super::job::Job;
use super::printer::{Printer, tell};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::output::export::{self, Dataset, ExportFolder, Exported, Outcome, Target};
use crate::output::{Format, check_exportable};

fn check_options(job: &Job, args: &ExportArgs, format: Format) -> Result<()> {
    check_exportable(&job.options)?;
    let misfits = [
        (job.output.output.is_some(), "export takes no -o: name the folder after it, as in `export DIR`"),
        (job.output.top.is_some(), "export writes whole tables, so it has no --top or --by"),
        (!matches!(format, Format::Parquet | Format::Csv), "an export's --format is parquet or csv"),
        (args.dataset.is_some() && format != Format::Parquet, "a dataset is always Parquet"),
    ];
    misfits.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, why)| Err(Error::usage(why)))
}

pub fn run(job: &Job, args: &ExportArgs) -> Result<ExitCode> {
    let format = job.output.format.unwrap_or(Format::Parquet);
    check_options(job, args, format)?;
    let target = match (&job.argument, &args.dataset) {
        (Some(folder), None) => Target::Folder(ExportFolder::new(Path::new(folder), &job.path)?),
        (None, Some(root)) => Target::Dataset(Dataset::new(root, &args.label)?),
        _ => return Err(Error::usage("export needs either a folder after it or --dataset DIR")),
    };
    let trace = job.load(Needs::ALL)?;
    let Exported { outcome, scope, notes, warnings } = export::write(&trace, &job.options, format, &target)?;
    let outcome = match outcome {
        Outcome::Written(folder) => format!("Exported {scope} to {}", folder.display()),
        Outcome::Added(folder) => format!("Added {scope} as {}", folder.display()),
        Outcome::Replaced(folder) => {
            format!("Replaced {}, which had fewer names, rules or descriptions", folder.display())
        }
        Outcome::AlreadyThere(folder) => format!("Already in the dataset; to replace it, remove {}", folder.display()),
    };
    if !job.output.quiet {
        tell("", &outcome);
    }
    trace.close_before_exit();
    Ok(Printer::for_any_file(&job.output, &[])?.finish_with(&notes, &warnings))
}
