//! Tables of waits, stalls and the critical path.

use std::collections::BTreeMap;
use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::common::nonempty;
use super::{Columns, Described, chain_text, kind_word};
use crate::analysis::{Evidence, FunctionId, Noted, Tally, Wait, WaitKind, path_steps};
use crate::error::Result;
use crate::events::WaitReason;
use crate::model::{Region, ThreadId, ThreadRegions};
use crate::session::Question;

#[derive(Clone, Copy, Default)]
struct WaitSum {
    count: i64,
    total: i64,
    longest: i64,
}

impl WaitSum {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total += other.total;
        self.longest = self.longest.max(other.longest);
    }
}

fn sum_waits<K: Copy + Ord + Hash + Send>(
    question: &Question,
    key: impl Fn(ThreadId, &Wait) -> K + Sync,
) -> Result<Vec<(K, WaitSum)>> {
    let waits = question.waits()?;
    let parts = question.scope.par_threads().fold(
        Default::default,
        |(mut sums, mut tally): (FxHashMap<K, WaitSum>, Tally), thread| {
            for wait in waits.of(thread).filter(|wait| waits.counts(wait, &mut tally)) {
                sums.entry(key(thread, &wait)).or_default().add(WaitSum {
                    count: 1,
                    total: wait.length,
                    longest: wait.length,
                });
            }
            (sums, tally)
        },
    );
    let (parts, tallies): (Vec<_>, Vec<Tally>) = parts.unzip();
    let mut sums: Vec<(K, WaitSum)> = parts.into_iter().flatten().collect();
    sums.par_sort_unstable_by_key(|(key, _)| *key);
    sums.dedup_by(|(key, part), (kept_key, sum)| {
        if key == kept_key {
            sum.add(*part);
        }
        key == kept_key
    });
    let notes = Tally::notes_of(tallies);
    Ok(question.noted(Noted { value: sums, notes }))
}

impl<K> Columns<'_, (K, WaitSum)> {
    fn wait_sums(self) -> Self {
        self.int("count", "Waits", |(_, sum)| sum.count).int("total_ns", "Their time", |(_, sum)| sum.total).int(
            "max_ns",
            "The longest",
            |(_, sum)| sum.longest,
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SiteKey<'a> {
    site: FunctionId,
    antivirus: Option<FunctionId>,
    blocked_in: Option<&'a str>,
    kind: WaitKind,
    evidence: Evidence,
    reason: Option<WaitReason>,
}

pub fn site_waits(question: &Question) -> Result<Described> {
    let waits = question.waits()?;
    let names = waits.names;
    let by_stack = sum_waits(question, |_, Wait { spell, cause, .. }| {
        (spell.stack, cause.kind, cause.evidence, spell.wait_reason)
    })?;
    let mut by_site: BTreeMap<SiteKey, WaitSum> = BTreeMap::new();
    for ((stack, kind, evidence, reason), sum) in by_stack {
        let (site, antivirus) = (waits.site_function(stack), waits.sites.of(stack).antivirus);
        let key = SiteKey { site, antivirus, blocked_in: waits.blocked_in(stack), kind, evidence, reason };
        by_site.entry(key).or_default().add(sum);
    }
    let rows = Vec::from_iter(by_site);
    Columns::of(&rows)
        .text("site", "The innermost function of the user's own code", |(key, _)| names.function_name(key.site))
        .text("module", "Its module", |(key, _)| names.module_name(key.site))
        .text("blocked_in", "The function or system call that it called, or the antivirus that held it", |(key, _)| {
            match key.antivirus {
                Some(antivirus) => format!("antivirus ({})", names.module_name(antivirus)),
                None => key.blocked_in.unwrap_or(names.function_name(names.markers.no_stack.function)).to_owned(),
            }
        })
        .text("kind", "What it waited for", |(key, _)| key.kind.name())
        .text("evidence", "What decided the kind", |(key, _)| key.evidence.name())
        .wait_sums()
        .maybe_text("reason", "The kernel's word for the wait", |(key, _)| Some(key.reason?.text()))
        .finish()
}

pub fn thread_waits(question: &Question) -> Result<Described> {
    Columns::of(&sum_waits(question, |thread, wait| (thread, wait.cause.kind))?)
        .thread(question.model, |((thread, _), _)| Some(*thread))
        .text("kind", "What it waited for", |((_, kind), _)| kind.name())
        .wait_sums()
        .finish()
}

pub fn waker_waits(question: &Question) -> Result<Described> {
    let model = question.model;
    let timelines = model.timelines()?;
    let rows = sum_waits(question, |thread, wait| {
        let timeline = &timelines[thread];
        let was_woken = || timeline.wakeup_of(wait.spell).is_some();
        wait.spell.waker.ok_or_else(|| match wait.spell.span.end == timeline.end {
            true => "[still waiting]",
            false if was_woken() => "[timer or device]",
            false => "[not recorded]",
        })
    })?;
    Columns::of(&rows)
        .int("waker_thread_id", "The thread that ended the waits", |(waker, _)| waker.ok())
        .text("waker", "Its name, else its process's; or why there is none", |(waker, _)| match *waker {
            Ok(id) => nonempty(&model.threads[id].name).unwrap_or(model.process_name(model.threads[id].process)),
            Err(why) => why,
        })
        .maybe_text("waker_process", "Its process", |(waker, _)| {
            Some(model.process_name(model.threads[waker.ok()?].process))
        })
        .int("waker_pid", "Windows' id of that process", |(waker, _)| {
            waker.ok().and_then(|id| model.process_of(id).pid)
        })
        .int("waker_tid", "Windows' id of the thread", |(waker, _)| waker.ok().map(|id| model.threads[id].tid))
        .wait_sums()
        .finish()
}

pub fn stall_spells(question: &Question) -> Result<Described> {
    let model = question.model;
    let (waits, regions) = (question.waits()?, ThreadRegions::of(model)?);
    Columns::of(&question.stalls()?)
        .thread(model, |stall| Some(stall.thread))
        .ends(|stall| stall.span)
        .int("usual_ns", "The median for that thread at that place", |stall| stall.usual)
        .text("kind", "A kind of wait, or ready, or compute", |stall| kind_word(stall.chain.activity))
        .maybe_text("evidence", "What decided a wait's kind", |stall| Some(stall.cause?.evidence.name()))
        .maybe_text("site", "Where in the user's own code", |stall| waits.site_label(stall.stack))
        .int("waker_tid", "Windows' id of the thread that ended it", |stall| {
            stall.waker.map(|id| model.threads[id].tid)
        })
        .text("chain", "What each waker was itself doing, or who held the CPU", |stall| chain_text(waits, stall))
        .flag("ongoing", "Whether it was still open when the trace ended", |stall| stall.is_ongoing)
        .flag("is_background", "Whether it is where its thread waits for work", |stall| stall.is_background)
        .maybe_text("reason", "The kernel's word for a wait", |stall| {
            Some(waits.schedule.timelines[stall.thread].get(stall.index)?.wait_reason?.text())
        })
        .int("unclipped_ns", "Its whole length, if only part of it is selected", |stall| {
            (stall.selected < stall.unclipped.length()).then(|| stall.unclipped.length())
        })
        .int("rank_ns", "Its length, or just under that of a stall that it caused", |stall| stall.rank)
        .int("duration_ns", "Its length within the selected time", |stall| stall.selected)
        .maybe_text("region", "The innermost region of its thread that holds most of it", |stall| {
            regions.around(stall.thread, stall.unclipped, stall.is_ongoing).map(Region::label)
        })
        .finish()
}

pub fn path_threads(question: &Question) -> Result<Described> {
    let model = question.model;
    let rows = match model.threads.is_empty() {
        true => Vec::new(),
        false => question.noted(path_steps::by_thread(model, question.critical_path()?)),
    };
    Columns::of(&rows).thread(model, |(thread, _)| Some(*thread)).state_times(|(_, times)| *times).finish()
}

pub fn path_steps(question: &Question) -> Result<Described> {
    let model = question.model;
    let steps = match model.threads.is_empty() {
        true => Vec::new(),
        false => question.noted(path_steps::steps(model, question.critical_path()?)?),
    };
    let steps: Vec<_> = steps.into_iter().enumerate().collect();
    Columns::of(&steps)
        .int("step", "Counts the steps in time order", |(number, _)| *number)
        .process(model, |(_, step)| Some(step.process))
        .span(|(_, step)| step.span)
        .state_times(|(_, step)| step.times)
        .maybe_text("command_line", "With the main file that it wrote, if it shows no arguments", |(_, step)| {
            let command_line = &model.processes[step.process].command_line;
            let wrote = model
                .events
                .path(step.output)
                .map(|path| format!("{command_line} [wrote {path}]").trim_start().to_owned());
            wrote.or_else(|| nonempty(command_line).map(str::to_owned))
        })
        .finish()
}
