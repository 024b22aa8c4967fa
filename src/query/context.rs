//! Sentences that put a report in context: what the trace lacks, what ran outside the scope, cores over time.

use polars_core::frame::DataFrame;

use super::{Query, Row, rows};
use crate::analysis::{TimeKind, View};
use crate::decode::{Needs, Source};
use crate::error::Result;
use crate::model::paths::is_in_windows_folder;
use crate::model::{MS, ToolId, to_ms};
use crate::text::{duration, grouped};

const MICROSOFT_SYMBOLS: &str = "--symbols \"srv*https://msdl.microsoft.com/download/symbols\"";

pub fn what_is_missing(view: &View, query: &Query, needs: Needs, frame: &DataFrame) -> Vec<String> {
    let lacks = |source| !view.model.has(source);
    let uses_waits =
        query.is_built_in && needs.has(Needs::WAITS) && !query.header.needs.is_empty() && !lacks(Source::Switches);
    let uses_samples = query.is_profile() && needs.has(Needs::SAMPLE_STACKS) && !lacks(Source::Samples);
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
    if view.params.time != TimeKind::Cpu && query.title == "hotspots --by function" {
        notes.push("Every wait ends inside Windows; --by own-function gives its time to your code.".into());
    }
    let is_unnamed =
        |name: &str| name.contains("+0x") || name.starts_with("sub_") || name.starts_with('[') && name.contains('.');
    let took_time = |row: Row| row.value("self_ms").is_null() || row.number("self_ms") > 0.0;
    let shows_unnamed = |row: Row| {
        took_time(row) && ["function", "top_function", "site"].iter().any(|column| is_unnamed(row.text(column)))
    };
    if frame.height() == 0 && view.scope.window.end.saturating_sub(view.scope.window.start) < 10 * MS {
        notes.push("A bare number after --from or --to is milliseconds; write seconds as 1.5s.".into());
    }
    notes.extend(unnamed_modules(view).filter(|_| rows(frame).any(shows_unnamed)));
    notes
}

pub fn unnamed_modules(view: &View) -> Option<String> {
    let reports = view.names_so_far()?.reports.iter().zip(&view.model.modules.images);
    // On Windows its own binaries are at hand, but they name only their exports.
    let unnamed = reports.filter_map(|(report, image)| {
        let report = report.as_ref()?;
        (!report.found || crate::symbols::is_from_binary_alone(&report.status) && is_in_windows_folder(&image.path))
            .then_some(image)
    });
    let (windows, others): (Vec<_>, Vec<_>) = unnamed.partition(|image| is_in_windows_folder(&image.path));
    let advice = [
        (!others.is_empty()).then(|| {
            "for your own, add --symbols FOLDER (the binaries alone help; `modules` says where it looked)".to_owned()
        }),
        (!windows.is_empty()).then(|| format!("for Windows', add {MICROSOFT_SYMBOLS}")),
    ];
    let advice: Vec<String> = advice.into_iter().flatten().collect();
    (!advice.is_empty() && view.looks_for_symbols())
        .then(|| format!("Some modules have no symbols: {}.", advice.join("; ")))
}

/// The busiest other program while the selection ran, if it was big beside it, and any antivirus.
pub fn outside_scope(view: &View) -> Option<String> {
    let (model, scope) = (view.model, &view.scope);
    if scope.is_whole_machine() {
        return None;
    }
    let (elapsed, mut inside) = (scope.elapsed(model), [0; 2]);
    let mut outside = vec![[0; 2]; model.tools.len()];
    let cpu = model.thread_ids().zip(model.cpu_times(elapsed)).map(|(thread, time)| (thread, 0, time));
    let disk = model.io.disk.iter().filter_map(|request| Some((request.thread?, 1, request.span.overlap(elapsed))));
    for (thread, resource, time) in cpu.chain(disk).filter(|(thread, ..)| model.threads[*thread].tid != 0) {
        let sum = if scope.threads[thread] { &mut inside } else { &mut outside[model.process_of(thread).tool] };
        sum[resource] = time.saturating_add(sum[resource]);
    }
    let mut tools: Vec<ToolId> = (0..outside.len()).map(ToolId::new).collect();
    tools.sort_by_key(|&tool| std::cmp::Reverse(outside[tool][0].max(outside[tool][1])));
    let describe = |tool: ToolId| {
        let is_antivirus = view.rules.is_antivirus(&model.tools[tool]);
        let least = (10 * MS).max(inside[0].max(inside[1]) / if is_antivirus { 50 } else { 5 });
        let large = outside[tool].iter().zip(["CPU", "disk time"]).filter(|(time, _)| **time >= least);
        let uses: Vec<_> = large.map(|(time, what)| format!("{} of {what}", duration(to_ms(*time)))).collect();
        let label = if is_antivirus { " (antivirus)" } else { "" };
        (!uses.is_empty()).then(|| format!("{}{label} used {}", model.tools[tool], uses.join(" and ")))
    };
    let large: Vec<String> = tools.into_iter().filter_map(describe).take(3).collect();
    (!large.is_empty())
        .then(|| format!("Outside this scope, meanwhile: {} (--all shows everything).", large.join("; ")))
}

/// The average number of busy cores, and a strip of them over time.
pub fn core_strip(view: &View) -> Result<Vec<String>> {
    const HEIGHTS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    const WIDTH: i64 = 60;
    let elapsed = view.scope.elapsed(view.model);
    let uses = view.core_use_by((elapsed.length() + WIDTH - 1) / WIDTH)?;
    let steps = uses.chunk_by(|a, b| a.step == b.step);
    let busy: Vec<f64> =
        steps.map(|tools| tools.iter().map(|it| it.running as f64 / it.step.length() as f64).sum()).collect();
    let peak = busy.iter().map(|busy| busy - 0.2).fold(1.0, f64::max).ceil();
    let strip: String =
        busy.iter().filter_map(|busy| HEIGHTS.get((busy.min(peak) / peak * 8.0 - 0.05).ceil() as usize)).collect();
    let average = uses.iter().map(|it| it.running as f64).sum::<f64>() / elapsed.length().max(1) as f64;
    let (cpus, length) = (view.model.info.cpus, duration(to_ms(elapsed.length())));
    Ok(vec![
        format!(
            "{} of {cpus} cores were busy on average, over {length}.",
            grouped(average, if average < 0.1 { 2 } else { 1 })
        ),
        format!("|{strip}| █ = {peak} busy"),
    ])
}
