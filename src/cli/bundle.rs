//! `etl-analyze TRACE bundle -o FILE.zip`

use std::process::ExitCode;

use super::job::Job;
use super::printer::{Printer, tell};
use crate::error::{Error, Result};
use crate::model::Selection;
use crate::output::{Bundle, has_extension};
use crate::text::quoted;

const MODULES_LISTED: usize = 8;

pub fn run(job: &Job) -> Result<ExitCode> {
    let Some(path) = job.output.output.as_deref().filter(|path| has_extension(path, "zip") && job.argument.is_none())
    else {
        return Err(Error::usage("bundle needs -o FILE.zip"));
    };
    if job.output.format.is_some() || job.output.top.is_some() || job.options.by.is_some() {
        return Err(Error::usage("bundle takes no --format, --top or --by"));
    }
    let selection = Selection { all: false, ..job.options.selection.clone() };
    if selection != Selection::default() {
        return Err(Error::usage(format!(
            "a bundle holds the whole machine's trace, with every command line and file name, so it takes no scope. To \
             send only a part, with its function names, write an export: etl-analyze {} export DIR{}",
            quoted(&job.path.to_string_lossy()),
            selection.arguments()
        )));
    }
    if crate::tables::load::is_export(&job.path) {
        return Err(Error::usage("an export has its names already, and no trace to bundle; send the folder itself"));
    }
    let printer = Printer::for_any_file(&job.output, &job.inputs())?;
    let trace = job.load(Bundle::NEEDS)?;
    let bundle = Bundle::new(&trace, &job.options)?;
    printer.destination.write(|out| bundle.write(out))?;

    if !job.output.quiet {
        let count = bundle.symbol_files();
        let files = if count == 1 { "file" } else { "files" };
        tell("", &format!("Wrote {}: the whole machine's trace, and {count} {files} for its symbols", path.display()));
        if !bundle.missing.is_empty() && !job.sources.no_symbols {
            let (listed, others) = bundle.missing.split_at(bundle.missing.len().min(MODULES_LISTED));
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let advice = "`modules` says why, and --symbols adds places to look";
            tell("note: ", &format!("Nothing was found for {}{others}; {advice}.", listed.join(", ")));
        }
    }
    Ok(printer.finish(&bundle.warnings))
}
