//! Analyses' notes as sentences.

use std::collections::BTreeSet;

use super::caveats;
use crate::analysis::critical_path::PathEnd;
use crate::analysis::{Note, Noted};
use crate::events::Source;
use crate::model::{Model, to_ms};
use crate::session::Question;
use crate::text::{duration, grouped};

/// The notes that a question has gathered so far, each once and in an order that does not depend on its tables'.
pub fn take_sentences(question: &Question) -> Vec<String> {
    sentences(question, &question.take_notes())
}

/// The same for those that are warnings. The others stay.
pub fn take_warnings(question: &Question) -> Vec<String> {
    let (warnings, notes): (Vec<_>, _) = question.take_notes().into_iter().partition(Note::is_warning);
    question.noted(Noted { value: sentences(question, &warnings), notes })
}

fn sentences(question: &Question, notes: &[Note]) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(notes.iter().map(|note| sentence(question.model, note))))
}

fn sentence(model: &Model, note: &Note) -> String {
    match note {
        Note::LeftOut(time) => {
            let time = duration(to_ms(*time));
            format!("Left out: {time} of waiting for work (--include-idle).")
        }
        Note::InDoubt(time) => {
            format!("In doubt: {} of this may be only waiting for work; the trace fits both.", duration(to_ms(*time)))
        }
        Note::MayBeConditions(time) => format!(
            "In doubt: {} of this may be for condition variables, which Windows logs as it does locks. Symbols for \
             ntdll.dll settle it.",
            duration(to_ms(*time))
        ),
        Note::CountedTogether(functions) => format!("Counted together: {}.", functions.join(", ")),
        Note::NoSource(file) => format!("No source for {file}: give --source with a folder that holds one such file."),
        Note::SourceTooShort(path) => {
            format!("{} is shorter than the file that was compiled: is it another version?", path.display())
        }
        Note::PathLeadsTo(PathEnd { thread, time, is_end_of_thread }) => {
            let ending = if *is_end_of_thread { "the end of " } else { "" };
            format!("The path leads up to {ending}{} at {:.1} ms.", model.thread_label(*thread), to_ms(*time))
        }
        Note::PathsAddedUp(count) => format!("The paths through {} regions are added up.", grouped(*count as f64, 0)),
        Note::Fault(code) => {
            let found = model.diagnostics.iter().find(|found| found.code == *code);
            found.map_or_else(|| code.message().into(), ToString::to_string)
        }
        Note::UnmatchedRegions => {
            "`unmatched` regions lack their start or their stop, and are in no other column.".into()
        }
        Note::MayBeMispaired(names) => format!(
            "In doubt: {} may end on other threads, and so be paired wrongly. Log an id with each start and stop.",
            names.join(", ")
        ),
        Note::OpenRegions => {
            "Regions whose start or stop was not recorded come last, and reach to that end of their process's life."
                .into()
        }
        Note::RegionsCrossThreads => "The time of a region that ends on another thread is counted as unknown.".into(),
        Note::AllocationsAreSampled => {
            ".NET samples one allocation in about 100 KB, so each share is an estimate.".into()
        }
        Note::GrowthInDoubt(bytes) => format!(
            "In doubt: {} bytes of growth are in processes older than the trace, which may have had those pages already.",
            grouped(*bytes as f64, 0)
        ),
        Note::UnknownInterval => {
            "The trace does not say how many events a sample stands for, so each counts as one. Shares hold.".into()
        }
        Note::CostsWithoutStacks(Source::Log) => {
            "Those events have no stacks. Record with `etl-analyze record --provider NAME:::stack`.".into()
        }
        Note::NestedByTime => {
            "In doubt: some regions are under one that ends on another thread, which may only have been open meanwhile."
                .into()
        }
        Note::CostsWithoutStacks(source) => {
            format!("The {} have no stacks. Record with {}.", source.description(), source.how_to_record())
        }
        Note::CountsDivided => {
            "Counters are read only at context switches, so a run that is partly in scope is divided by time.".into()
        }
        Note::CountsPartial { counted, cpu } => format!(
            "The counts cover {} of {} on a CPU: a run is counted only if the switches at both its ends have readings.",
            duration(to_ms(*counted)),
            duration(to_ms(*cpu))
        ),
        Note::WeightInPlaceOfTime(unit) => {
            format!("With --weight, the profile tables' self_ns, total_ns and time_ns hold {unit}, not nanoseconds.")
        }
        Note::EveryStackCounts => {
            "Findings, the critical path and predictions count every stack, whatever is excluded or rooted.".into()
        }
        Note::Replay(caveat) => caveats::sentence(caveat),
        Note::PathWithoutWakeups => {
            "Wake-ups were not recorded, so the path follows only process starts and exits.".into()
        }
    }
}
