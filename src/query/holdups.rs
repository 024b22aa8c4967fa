//! The summary's sentences on what held threads up: the longest stall, and the most contended lock.

use super::Summary;
use crate::analysis::chains::Activity;
use crate::analysis::locks::{self, Holder};
use crate::analysis::stalls::{Stall, Wanted};
use crate::analysis::{WaitKind, subject};
use crate::error::Result;
use crate::events::Source;
use crate::model::{MS, Model, ThreadId, ThreadRegions, to_ms};
use crate::session::Question;
use crate::tables::{chain_text, holder_label};
use crate::text::{duration, grouped, without_templates};

/// Less waiting at one lock than this, or than a twentieth of the elapsed time, is not worth a sentence.
const LEAST_LOCK_TIME: i64 = 20 * MS;
/// A scope with more processes than this is taken for a build.
const MOST_PROCESSES_OF_A_PROGRAM: usize = 10;

pub fn add(question: &Question, summary: &mut Summary) -> Result<()> {
    if let Some(sentence) = longest_stall(question)? {
        summary.say(sentence);
        summary.suggest("stalls", "unusually long waits, and what was behind them");
    }
    if let Some(sentence) = worst_lock(question)? {
        summary.say(sentence);
        summary.suggest("locks", "where threads waited for locks, and who held them");
    }
    summary.suggest("waits", "where it waited, and for what");
    Ok(())
}

fn thread_in_words(model: &Model, id: ThreadId) -> String {
    let thread = &model.threads[id];
    let (process, tid) = (model.process_name(thread.process), thread.tid);
    match thread.name.as_str() {
        "" if model.is_main_thread(id) && model.has(Source::Processes) => {
            format!("the main thread of {process} (thread {tid})")
        }
        "" => format!("thread {tid} of {process}"),
        name => format!("thread \"{name}\" of {process}"),
    }
}

fn longest_stall(question: &Question) -> Result<Option<String>> {
    let (model, scope) = (question.model, &question.scope);
    // A build's steps wait for children and have hiccups that do not matter, and long computing is in the profile.
    let is_build = scope.process_ids().count() > MOST_PROCESSES_OF_A_PROGRAM;
    let least = if is_build { scope.selected_length(model) / 50 } else { 0 };
    let (scenery, tracing) = (subject::scenery(question.facts), subject::tracer_spells(model));
    let is_notable = |stall: &Stall| {
        let is_routine = match stall.chain.activity {
            Activity::Computing | Activity::Waiting { kind: WaitKind::Child, .. } => true,
            Activity::Waiting { kind: WaitKind::Pipe, .. } => is_build,
            _ => false,
        };
        let is_tracers = scenery[model.threads[stall.thread].process]
            || tracing.iter().any(|spell| spell.contains(stall.span.start));
        !(is_routine || is_tracers && scope.is_whole_machine())
    };
    let notable: Vec<Stall> =
        question.find_stalls(Wanted::AtLeast(least))?.kept.into_iter().filter(is_notable).collect();
    let Some(stall) = notable.iter().min_by_key(|it| (it.is_background, -it.rank, it.span.start, it.thread)) else {
        return Ok(None);
    };
    let [length, start, usual] =
        [stall.unclipped.length(), stall.unclipped.start, stall.usual.unwrap_or(0)].map(|time| duration(to_ms(time)));
    let (who, chain) = (thread_in_words(model, stall.thread), chain_text(question.waits()?, stall));
    let what = match stall.is_ongoing {
        true => format!("stopped at {start}, and had not gone on when the trace ended {length} later"),
        false => format!("stopped for {length} at {start}, against a usual {usual}"),
    };
    let region = ThreadRegions::of(model)?.around(stall.thread, stall.unclipped, stall.is_ongoing);
    let region = region.map(|region| format!(", in the region {}", region.label())).unwrap_or_default();
    let is_alike = |other: &&Stall| other.thread == stall.thread && 2 * other.selected >= stall.selected;
    let again = match notable.iter().filter(is_alike).count() - 1 {
        0 => String::new(),
        1 => " It stopped once more for at least half as long.".into(),
        count => format!(" It stopped {} more times for at least half as long.", grouped(count as f64, 0)),
    };
    Ok(Some(format!("The longest unusual wait: {who} {what}{region} ({chain}).{again}")))
}

fn worst_lock(question: &Question) -> Result<Option<String>> {
    let (model, waits, queues) = (question.model, question.waits()?, question.lock_queues()?);
    let least = LEAST_LOCK_TIME.max(question.scope.selected_length(model) / 20) + locks::time_in_doubt(waits, queues);
    if locks::total_time(waits, queues) < least {
        return Ok(None);
    }
    let locks = locks::find(waits, queues);
    let worst = locks.value.sites.iter().max_by_key(|(_, site)| site.contention.total);
    // A single wait is a stall, and has had its sentence.
    let worst = worst.filter(|(_, site)| site.contention.count > 1 && site.contention.total >= least);
    Ok(worst.map(|(&function, site)| {
        let (count, time) = (grouped(site.contention.count as f64, 0), duration(to_ms(site.contention.total)));
        let place = without_templates(waits.names.function_name(function));
        let holder = site.top_holder().filter(|holder| matches!(holder, Holder::Thread(_)));
        let holder = holder.map(|holder| format!(", held mostly by {}", holder_label(model, holder)));
        format!("Threads waited {count} times, for {time} in all, for a lock in {place}{}.", holder.unwrap_or_default())
    }))
}
