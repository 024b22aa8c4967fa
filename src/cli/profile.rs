//! `etl-analyze TRACE profile -o FILE`

use std::process::ExitCode;

use super::job::Job;
use super::printer::Printer;
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::output::pictures::Remarks;
use crate::output::profile::Viewer;
use crate::output::write_profile;
use crate::query::Query;

fn viewer(job: &Job) -> Result<Viewer> {
    crate::output::check_drawable("profile", &job.options)?;
    let unwanted = [
        (job.argument.is_some(), "argument; name its file with -o"),
        (job.output.format.is_some(), "--format"),
        (job.output.top.is_some(), "--top"),
    ];
    if let Some((_, what)) = unwanted.into_iter().find(|(is_given, _)| *is_given) {
        return Err(Error::usage(format!("profile takes no {what}")));
    }
    job.output.output.as_deref().and_then(Viewer::of_file).ok_or_else(|| {
        let files = "-o FILE.pb.gz for pprof, or -o FILE.json or -o FILE.json.gz for the Firefox Profiler";
        Error::usage(format!("profile needs {files}; `hotspots` shows a profile here"))
    })
}

pub fn run(mut job: Job) -> Result<ExitCode> {
    let (viewer, query) = (viewer(&job)?, Query::for_picture("profile", "hotspots")?);
    let printer = Printer::for_any_file(&job.output, &job.inputs())?;
    let for_markers = if viewer == Viewer::Pprof { Needs::NOTHING } else { Needs::REGION_FIELDS };
    job.sources.only_events = job.options.params.only_events();
    let trace = job.load(query.loads(&job.options)? | for_markers)?;
    let (file, Remarks { notes, warnings }) = write_profile(&trace, &job.options, viewer, &printer.destination)?;
    // Freeing these takes time that nobody should wait for.
    std::mem::forget(file);
    trace.close_before_exit();
    Ok(printer.finish_with(&notes, &warnings))
}
