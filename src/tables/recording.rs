//! Tables about the recording and the query themselves.

use super::{Columns, Described};
use crate::diagnostics::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::events::Source;
use crate::session::Question;

pub fn trace(question: &Question) -> Result<Described> {
    Columns::of(&[&question.model.info])
        .int("cpus", "Logical processors", |info| info.cpus)
        .int("cpu_mhz", "Their speed", |info| info.cpu_mhz)
        .text("windows_version", "Major and minor version, such as 10.0", |info| {
            format!("{}.{}", info.os_version.0, info.os_version.1)
        })
        .int("windows_build", "Windows' build number", |info| info.os_build)
        .int("start_filetime", "The moment of time zero, in 100 ns since 1601 UTC", |info| info.start_time)
        .ends(|info| info.span)
        .int("records", "Records in the file", |info| info.records)
        .int("sample_interval_ns", "The first sampling interval", |info| info.sample_interval)
        .text("recorded", "The kinds of event that it holds, with commas between", |info| {
            info.recorded.iter().map(Source::name).collect::<Vec<_>>().join(",")
        })
        .int("command_process_id", "The process that `record -- COMMAND` started", |info| info.command)
        .finish()
}

pub fn params(question: &Question) -> Result<Described> {
    let (scope, elapsed) = (&question.scope, question.scope.elapsed(question.model));
    let function = question.subject_name()?;
    let rows = [question.params];
    let columns = Columns::of(&rows)
        .text("scope", "What is selected, in words", |_| &scope.description)
        .int("from_ns", "`--from`", |_| Some(scope.window.start).filter(|&time| time != i64::MIN))
        .int("to_ns", "`--to`", |_| Some(scope.window.end).filter(|&time| time != i64::MAX))
        .ends(|_| elapsed)
        .int("elapsed_ns", "From the first selected start to the last selected end, but not between regions", |_| {
            scope.selected_length(question.model)
        })
        .text("time", "`--time`: cpu, wait or wall", |params| params.time.name())
        .flag("include_idle", "`--include-idle`", |params| params.include_idle)
        .maybe_text("function", "The function that the query's argument names", |_| function);
    let columns = question.params.custom.iter().try_fold(columns, |columns, (name, value)| match columns.has(name) {
        true => Err(Error::usage(format!("--param {name}: params has that column already; choose another name"))),
        false => Ok(columns.text(name, "From `--param`", |_| value)),
    });
    columns?.finish()
}

pub fn events(question: &Question) -> Result<Described> {
    Columns::of(&question.model.event_counts()?.iter().collect::<Vec<_>>())
        .text("provider", "The provider's name, or else its GUID", |(label, _)| &label.provider)
        .text("event", "The event's name, or else its number", |(label, _)| &label.event)
        .int("version", "The version of the event's layout", |(label, _)| label.version)
        .int("count", "Records in the whole trace", |(_, count)| **count)
        .flag("is_application", "Whether `log` lists it", |(label, _)| label.is_applications)
        .finish()
}

pub fn diagnostics(question: &Question) -> Result<Described> {
    // Faults of symbols and stacks show only once those are read.
    question.profile()?;
    let found = question.diagnostics()?;
    Columns::of(&found.iter().collect::<Vec<&Diagnostic>>())
        .text("severity", "`warning` if figures may be affected, else `info`", |found| found.severity().name())
        .text("code", "A name that does not change", |found| found.code.name())
        .int("count", "How often it was met", |found| found.count)
        .text("message", "What is wrong", |found| match found.code {
            // Its detail names the user's folders. `modules` has it without them.
            Code::SymbolProblem => found.code.message().to_owned(),
            _ => found.message(),
        })
        .text("advice", "What to do about it", |found| found.code.advice())
        .finish()
}

pub fn marks(question: &Question) -> Result<Described> {
    Columns::of(&question.model.marks)
        .int("time_ns", "When it was set", |(time, _)| *time)
        .text("mark", "Its text, which `--from` and `--to` accept", |(_, text)| text)
        .finish()
}
