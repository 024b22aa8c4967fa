//! Sentences that put a report in context: what the trace lacks, and cores over time.

use polars_core::frame::DataFrame;
use rustc_hash::FxHashSet;

use super::{Query, Row, rows};

use crate::analysis::{COMMIT, Names, Naming, TimeKind, parallelism};
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use crate::model::paths::is_in_windows_folder;
use crate::model::{MS, to_ms};
use crate::session::Question;
use crate::text::{duration, grouped};

const MICROSOFT_SYMBOLS: &str = "--symbols \"srv*https://msdl.microsoft.com/download/symbols\"";

pub fn what_is_missing(question: &Question, query: &Query, needs: Needs, frame: &DataFrame) -> Vec<String> {
    let lacks = |source| !question.model.has(source);
    let uses_waits =
        query.is_built_in && needs.has(Needs::WAITS) && !query.header.needs.is_empty() && !lacks(Source::Switches);
    let uses_samples = query.is_profile()
        && question.params.weight.is_none()
        && needs.has(Needs::SAMPLE_STACKS)
        && !lacks(Source::Samples);
    let gaps = [
        (
            uses_waits && lacks(Source::Wakeups),
            "wake-ups (time spent ready after a wait counts as waiting, and wakers are unknown)",
        ),
        (uses_waits && lacks(Source::Disk), "disk I/O (waits for the disk count as other waiting)"),
        (uses_waits && lacks(Source::Files), "file operations (only waits for the disk itself count as I/O)"),
        (
            uses_waits && needs.has(Needs::WAIT_STACKS) && lacks(Source::WaitStacks),
            "stacks on waits (their sites are unknown)",
        ),
        (uses_samples && lacks(Source::Stacks), "stacks on samples (totals hold no callees)"),
    ];
    let gaps: Vec<&str> = gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, gap)| gap).collect();
    let mut notes = Vec::new();
    if !gaps.is_empty() {
        notes.push(format!("Not in this trace: {}. `etl-analyze record` records them.", gaps.join("; ")));
    }
    let is_by_commit = question.params.weight.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(COMMIT));
    if is_by_commit && query.header.note_on_waits.is_some() {
        notes.push("Every commit happens inside Windows; --by own-function gives it to your code.".into());
    }
    notes.extend(query.header.note_on_waits.clone().filter(|_| question.params.time != TimeKind::Cpu));
    let nameless = question.names_if_read().map(Nameless::of).unwrap_or_default();
    let is_unnamed = |cell: &str| nameless.has(cell);
    let took_time = |row: Row| row.value("self_pct").is_null() || row.number("self_pct") > 0.0;
    let shows_unnamed = |row: Row| {
        took_time(row)
            && ["function", "top_function", "site"]
                .iter()
                .any(|column| row.value(column).extract_str().is_some_and(is_unnamed))
    };
    if frame.height() == 0
        && question.scope.regions.is_none()
        && question.scope.window.end.saturating_sub(question.scope.window.start) < 10 * MS
    {
        notes.push("A bare number after --from or --to is milliseconds; write seconds as 1.5s.".into());
    }
    notes.extend(unnamed_modules(question).filter(|_| rows(frame).any(shows_unnamed)));
    notes
}

/// How code without symbols is shown in a report's cells.
#[derive(Default)]
struct Nameless<'a> {
    functions: FxHashSet<&'a str>,
    modules: FxHashSet<&'a str>,
}

impl<'a> Nameless<'a> {
    fn of(names: &'a Names) -> Self {
        let functions =
            names.functions.iter().filter(|function| matches!(function.naming, Naming::Module | Naming::BoundsOnly));
        let (functions, modules) =
            functions.map(|function| (&*function.name, &*names.modules[function.module])).unzip();
        Self { functions, modules }
    }

    /// A site without a name is its module and an offset.
    fn has(&self, cell: &str) -> bool {
        self.functions.contains(cell) || cell.rsplit_once('+').is_some_and(|(module, _)| self.modules.contains(module))
    }
}

pub fn unnamed_modules(question: &Question) -> Option<String> {
    let names = question.names_if_read()?;
    let reports = names.reports.iter().zip(&names.code.modules.images);
    // On Windows its own binaries are at hand, but they name only their exports.
    let unnamed = reports.filter_map(|(report, image)| {
        let report = report.as_ref()?;
        (!report.found || report.is_from_binary_alone && is_in_windows_folder(&image.path)).then_some(image)
    });
    let (windows, others): (Vec<_>, Vec<_>) = unnamed.partition(|image| is_in_windows_folder(&image.path));
    let advice = [
        (!others.is_empty()).then(|| {
            "for your own, add --symbols FOLDER (the binaries alone help; `modules` says where it looked)".to_owned()
        }),
        (!windows.is_empty()).then(|| format!("for Windows', add {MICROSOFT_SYMBOLS}")),
    ];
    let advice: Vec<String> = advice.into_iter().flatten().collect();
    (!advice.is_empty() && question.facts.symbolizer.as_ref().is_some_and(|symbolizer| symbolizer.searches()))
        .then(|| format!("Some modules have no symbols: {}.", advice.join("; ")))
}

/// The average number of busy cores, and a strip of them over time.
pub fn core_strip(question: &Question) -> Result<[String; 2]> {
    const HEIGHTS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    const WIDTH: i64 = 60;
    let elapsed = question.scope.elapsed(question.model);
    let uses = parallelism::core_use(question.model, &question.scope, Some((elapsed.length() + WIDTH - 1) / WIDTH))?;
    let steps = uses.chunk_by(|a, b| a.step == b.step);
    let busy: Vec<f64> =
        steps.map(|tools| tools.iter().map(|it| it.running as f64 / it.step.length() as f64).sum()).collect();
    // Both the scale and the bars round up. The small subtractions keep a slight excess from adding a whole step.
    let peak = busy.iter().map(|busy| busy - 0.2).fold(1.0, f64::max).ceil();
    let strip: String =
        busy.iter().filter_map(|busy| HEIGHTS.get((busy.min(peak) / peak * 8.0 - 0.05).ceil() as usize)).collect();
    let selected = question.scope.selected_length(question.model);
    let average = uses.iter().map(|it| it.running as f64).sum::<f64>() / selected.max(1) as f64;
    let (cpus, length) = (question.model.info.cpus, duration(to_ms(selected)));
    Ok([
        format!(
            "{} of {} {} busy on average, over {length}.",
            grouped(average, if average < 0.1 { 2 } else { 1 }),
            cpus,
            if cpus == 1 { "core was" } else { "cores were" },
        ),
        format!("|{strip}| █ = {peak} busy"),
    ])
}
