//! Tables of waits, stalls and the critical path.

use std::collections::BTreeMap;
use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::common::nonempty;
use super::{Columns, Described};
use crate::analysis::{View, Wait, address_label};
use crate::decode::Source;
use crate::error::Result;
use crate::model::{StackId, ThreadId};

#[derive(Clone, Copy, Default)]
struct WaitSum {
    count: i64,
    total: i64,
    longest: i64,
}

impl WaitSum {
    fn add(&mut self, other: Self) {
        (self.count, self.total) = (self.count + other.count, self.total + other.total);
        self.longest = self.longest.max(other.longest);
    }
}

fn sum_waits<K: Copy + Ord + Hash + Send>(view: &View, key: impl Fn(ThreadId, &Wait) -> K + Sync) -> Vec<(K, WaitSum)> {
    view.prepare_waits();
    let parts =
        view.par_threads().fold(Default::default, |(mut sums, mut left_out): (FxHashMap<K, WaitSum>, i64), thread| {
            for wait in view.waits(thread) {
                match view.counts(&wait) {
                    true => sums.entry(key(thread, &wait)).or_default().add(WaitSum {
                        count: 1,
                        total: wait.length,
                        longest: wait.length,
                    }),
                    false => left_out += wait.length,
                }
            }
            (sums, left_out)
        });
    let (parts, left_out): (Vec<_>, Vec<i64>) = parts.unzip();
    view.note_left_out(left_out.iter().sum());
    let mut sums: BTreeMap<K, WaitSum> = BTreeMap::new();
    parts.into_iter().flatten().for_each(|(key, part)| sums.entry(key).or_default().add(part));
    sums.into_iter().collect()
}

impl<K> Columns<'_, (K, WaitSum)> {
    fn wait_sums(self) -> Result<Described> {
        self.int("count", "Waits", |row| row.1.count)
            .int("total_ns", "Their time", |row| row.1.total)
            .int("max_ns", "The longest", |row| row.1.longest)
            .finish()
    }
}

pub fn site_waits(view: &View) -> Result<Described> {
    let names = view.names();
    let rows = sum_waits(view, |_, wait| {
        let site = view.site(wait.spell.stack);
        let elsewhere = if wait.spell.stack.is_some() { names.not_own.1 } else { names.no_stack.1 };
        (
            site.own.map_or(elsewhere, |frame| frame.function),
            site.antivirus,
            site.blocked_in,
            wait.cause.kind,
            wait.cause.evidence,
        )
    });
    Columns::of(&rows)
        .text("site", "The innermost function of the user's own code", |((site, ..), _)| names.function_name(*site))
        .text("module", "Its module", |((site, ..), _)| names.module_name(*site))
        .text(
            "blocked_in",
            "The function that it called, or the antivirus that held it",
            |((_, antivirus, call, ..), _)| match antivirus {
                Some(antivirus) => format!("antivirus ({})", names.module_name(*antivirus)),
                None => names.function_name(call.unwrap_or(names.no_stack.1)).to_owned(),
            },
        )
        .text("kind", "What it waited for", |((.., kind, _), _)| kind.name())
        .text("evidence", "What decided the kind", |((.., evidence), _)| evidence.name())
        .wait_sums()
}

pub fn thread_waits(view: &View) -> Result<Described> {
    Columns::of(&sum_waits(view, |thread, wait| (thread, wait.cause.kind)))
        .thread(view.model, |((thread, _), _)| Some(*thread))
        .text("kind", "What it waited for", |((_, kind), _)| kind.name())
        .wait_sums()
}

pub fn waker_waits(view: &View) -> Result<Described> {
    let model = view.model;
    let rows = sum_waits(view, |thread, wait| {
        let timeline = &model.timelines[thread];
        let was_woken = || timeline.wakeups.binary_search_by_key(&wait.spell.span.end, |wakeup| wakeup.time).is_ok();
        wait.spell.waker.ok_or_else(|| match wait.spell.span.end == timeline.end {
            true => "[still waiting]",
            false if was_woken() => "[timer or device]",
            false => "[not recorded]",
        })
    });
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
}

/// Where there is no name, the address still tells one site from another.
fn site_label(view: &View, stack: Option<StackId>) -> Option<String> {
    let (names, site) = (view.names(), view.site(stack));
    match site.own {
        Some(frame) if !names.functions[frame.function].is_named => Some(address_label(view.model, frame.location)),
        own => Some(names.function_name(own.map(|frame| frame.function).or(site.blocked_in)?).to_owned()),
    }
}

pub fn stall_spells(view: &View) -> Result<Described> {
    let model = view.model;
    let rows = if model.has(Source::Switches) { view.stalls() } else { Vec::new() };
    Columns::of(&rows)
        .thread(model, |stall| Some(stall.thread))
        .span(|stall| stall.span)
        .int("usual_ns", "The median for that thread at that place", |stall| stall.usual)
        .text("kind", "A kind of wait, or ready, or compute", |stall| stall.kind)
        .maybe_text("evidence", "What decided a wait's kind", |stall| Some(stall.cause?.evidence.name()))
        .maybe_text("site", "Where in the user's own code", |stall| site_label(view, stall.stack))
        .int("waker_tid", "Windows' id of the thread that ended it", |stall| {
            stall.waker.map(|id| model.threads[id].tid)
        })
        .text("chain", "What each waker was itself doing, or who held the CPU", |stall| &stall.chain)
        .flag("ongoing", "Whether it was still open when the trace ended", |stall| stall.is_ongoing)
        .flag("is_background", "Whether the thread has next to nothing to do", |stall| stall.is_background)
        .finish()
}

pub fn path_steps(view: &View) -> Result<Described> {
    let model = view.model;
    let steps: Vec<_> = view.path_steps()?.into_iter().enumerate().collect();
    Columns::of(&steps)
        .int("step", "Counts the steps in time order", |(number, _)| *number)
        .process(model, |(_, step)| Some(step.process))
        .span(|(_, step)| step.span)
        .state_times(|(_, step)| step.times)
        .maybe_text("command_line", "With the main file that it wrote, if it shows no arguments", |(_, step)| {
            let command_line = &model.processes[step.process].command_line;
            let wrote =
                model.io.path(step.output).map(|path| format!("{command_line} [wrote {path}]").trim_start().to_owned());
            wrote.or_else(|| nonempty(command_line).map(str::to_owned))
        })
        .finish()
}
