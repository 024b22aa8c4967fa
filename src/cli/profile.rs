//! `etl-analyze TRACE profile -o FILE`

use std::process::ExitCode;

use super::job::Job;
use super::pictures::{check_no_argument, check_options};
use super::printer::Printer;
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::output::pictures::{self, Remarks, profile_query};
use crate::output::profile::Viewer;

fn viewer(job: &Job) -> Result<Viewer> {
    check_no_argument(job, "profile")?;
    check_options(&job.options, &job.output, "profile")?;
    job.output.output.as_deref().and_then(Viewer::of_file).ok_or_else(|| {
        let files = "-o FILE.pb.gz for pprof, or -o FILE.json or -o FILE.json.gz for the Firefox Profiler";
        Error::usage(format!("profile needs {files}; `hotspots` shows a profile here"))
    })
}

pub fn run(mut job: Job) -> Result<ExitCode> {
    let (viewer, query) = (viewer(&job)?, profile_query()?);
    let printer = Printer::for_any_file(&job.output, &job.inputs())?;
    let for_markers = if viewer == Viewer::Pprof { Needs::NOTHING } else { Needs::REGION_FIELDS };
    job.sources.only_events = job.options.params.only_events();
    let trace = job.load(query.loads(&job.options)? | for_markers)?;
    let (file, Remarks { notes, warnings }) = pictures::profile(&trace, &job.options, viewer, &printer.destination)?;
    // Freeing these takes time that nobody should wait for.
    std::mem::forget(file);
    trace.close_before_exit();
    Ok(printer.finish_with(&notes, &warnings))
}
