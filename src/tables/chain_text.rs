//! A stall's chain as the text of one cell.

use crate::analysis::chains::{Activity, Link};
use crate::analysis::stalls::Stall;
use crate::analysis::{WaitKind, Waits};
use crate::events::Source;
use crate::events::families::dotnet::GENERATION;
use crate::model::paths::file_name;
use crate::model::{Model, Pauses, to_ms};
use crate::text::{duration, grouped};

/// A kind of wait, or the state.
pub fn kind_word(activity: Activity) -> &'static str {
    match activity {
        Activity::Computing => "compute",
        Activity::Ready => "ready",
        Activity::Waiting { kind, .. } => kind.name(),
        Activity::Unknown => "unknown",
    }
}

fn activity_text(model: &Model, activity: Activity) -> String {
    let Activity::Waiting { kind, operation, path } = activity else { return kind_word(activity).into() };
    let mut words = vec![if kind == WaitKind::Other { "a wait" } else { kind.name() }];
    words.extend(operation.map(|operation| operation.name()));
    words.extend(model.events.path(path).map(file_name));
    words.join(" ")
}

/// For a thread that a collection stopped, or that did the collecting.
fn pause_text(model: &Model, stall: &Stall) -> Option<String> {
    let joint = match stall.chain.activity {
        Activity::Waiting { kind: WaitKind::Gc, .. } => ",",
        Activity::Computing => " during",
        _ => return None,
    };
    let pause = Pauses::filling(model, model.threads[stall.thread].process, stall.unclipped)?;
    let generation =
        pause.optional_number(GENERATION).map(|number| format!("generation {number} ")).unwrap_or_default();
    Some(format!("{joint} a {generation}pause of {} ms", grouped(to_ms(pause.span().length()), 1)))
}

pub fn chain_text(waits: Waits, stall: &Stall) -> String {
    let (model, chain) = (waits.schedule.model, &stall.chain);
    let mut text = activity_text(model, chain.activity);
    text.extend(pause_text(model, stall));
    let has_no_kind = stall.cause.is_some_and(|cause| cause.kind == WaitKind::Other);
    if let Some(call) = waits.system_call(stall.stack).or(waits.blocked_in(stall.stack)).filter(|_| has_no_kind) {
        text += &format!(" in {call}");
    }
    for link in &chain.links {
        text += &match *link {
            Link::Wakers { thread, count, ref times, is_inferred } => {
                let who = if count > 1 { model.threads_label(thread, count) } else { model.thread_label(thread) };
                let part = |&(activity, time)| format!("{} {}", activity_text(model, activity), duration(to_ms(time)));
                let times = Vec::from_iter(times.iter().map(part)).join(", ");
                format!(" ← {who}{}: {times}", if is_inferred { " (inferred)" } else { "" })
            }
            Link::HeldCpu { holder, cpu, priority, against } => {
                format!(" ← {}: held CPU {cpu} at priority {priority} against {against}", model.thread_label(holder))
            }
            Link::SharedCpu(cpu) => format!(" ← many threads took turns on CPU {cpu}"),

            Link::MostOftenIn(function) => format!(", most often in {}", waits.names.function_name(function)),
            Link::TimerOrDevice => ", ended by a timer or device".into(),
            Link::CutShort(time) => format!(" (of its last {})", duration(to_ms(time))),
        };
    }
    if has_no_kind && chain.links.is_empty() {
        text += match (stall.is_ongoing, model.has(Source::Wakeups)) {
            (true, _) => " that nobody has ended",
            (false, true) => "; the trace does not tell what for",
            (false, false) => "; who ended it was not recorded",
        };
    }
    text
}
