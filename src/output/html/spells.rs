//! What the details panel tells of a single run, wait or stall.

use polars_core::prelude::DataFrame;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::data::Writer;
use super::stacks::ThreadStack;
use super::texts::Listed;
use crate::analysis::chains::Link;
use crate::analysis::stalls::Stall;
use crate::analysis::{State, Waits};
use crate::error::Result;
use crate::model::{MS, Spell, ThreadId, ThreadState};
use crate::query::rows;

const LONGEST_CHAIN: usize = 4_000;

/// Why a wait was over.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
enum Ending {
    Thread,
    TimerOrDevice,
    StillWaiting,
    ThreadEnded,
    NotRecorded,
}

/// All that many spells have in common. Texts are given by their ids, and stacks by their nodes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Detail {
    state: usize,
    cpu_and_priority: Option<(u16, i8)>,
    ending: Option<Ending>,
    /// The kind, evidence, purpose, the kernel's reason, operation, path, site, what it blocked in, the waking driver.
    words: [Option<usize>; 9],
    /// Its own and its waker's.
    stacks: [Option<usize>; 2],
}

impl Detail {
    /// A list that begins with each bare state, so that a state's number is also its detail's.
    pub fn list() -> Listed<Self> {
        let mut list = Listed::default();
        for state in 0..State::ALL.len() {
            list.place(Self { state, ..Self::default() });
        }
        list
    }

    pub fn to_json(self) -> Value {
        match self.ending {
            Some(ending) => json!([self.state, null, ending, self.words, self.stacks]),
            None => json!([self.state, self.cpu_and_priority]),
        }
    }
}

/// The stacks of a wait and of its waker.
pub fn stacks_of(waits: Waits, thread: ThreadId, wait: Spell) -> [Option<ThreadStack>; 2] {
    let wakeup = waits.schedule.timelines[thread].wakeup_of(wait);
    let wakers = wakeup.and_then(|wakeup| Some((wakeup.waker?, Some(wakeup.stack?))));
    [wait.stack.map(|stack| (thread, Some(stack))), wakers]
}

/// The threads behind a stall, nearest first.
pub fn culprits(stall: &Stall) -> impl Iterator<Item = ThreadId> {
    stall.chain.links.iter().filter_map(|link| match *link {
        Link::Wakers { thread, .. } | Link::HeldCpu { holder: thread, .. } => Some(thread),
        _ => None,
    })
}

impl Writer<'_, '_> {
    /// The place of the spell's detail in the page's list.
    pub fn detail(
        &mut self,
        waits: Waits,
        thread: ThreadId,
        spell: Spell,
        nodes: &FxHashMap<ThreadStack, usize>,
    ) -> usize {
        let (model, timeline) = (waits.schedule.model, &waits.schedule.timelines[thread]);
        let mut detail = Detail { state: waits.schedule.state(thread, spell) as usize, ..Detail::default() };
        match spell.state {
            ThreadState::Unknown => {}
            ThreadState::Running | ThreadState::Ready => detail.cpu_and_priority = Some((spell.cpu, spell.priority)),
            ThreadState::Waiting => {
                let (wait, wakeup) = (waits.judge(thread, spell), timeline.wakeup_of(spell));
                detail.ending = Some(match spell.waker {
                    Some(_) => Ending::Thread,
                    None if spell.span.end == timeline.end && model.threads[thread].ended => Ending::ThreadEnded,
                    None if spell.span.end == timeline.end => Ending::StillWaiting,
                    None if wakeup.is_some() => Ending::TimerOrDevice,
                    None => Ending::NotRecorded,
                });
                let reason = spell.wait_reason.map(|reason| reason.text());
                let site = waits.sites.of(spell.stack).shown.and_then(|_| waits.site_label(spell.stack));
                let driver = wakeup.and_then(|wakeup| wakeup.driver);
                let words = [
                    Some(wait.cause.kind.name()),
                    Some(wait.cause.evidence.name()),
                    Some(wait.purpose.name()),
                    reason.as_deref(),
                    wait.cause.operation.map(|operation| operation.name()),
                    model.events.path(wait.cause.path),
                    site.as_deref(),
                    waits.blocked_in(spell.stack),
                    driver.map(|image| waits.names.code.modules.images[image].name.as_str()),
                ];
                detail.words = words.map(|word| self.texts.maybe(word));
                detail.stacks = stacks_of(waits, thread, spell).map(|stack| nodes.get(&stack?).copied());
            }
        }
        self.details.place(detail)
    }

    /// One for each row of the page's table, in its order.
    pub fn stalls(&mut self, table: &DataFrame, stalls: &[Option<&Stall>]) -> Result<Vec<Value>> {
        let waits = self.question.waits()?;
        let spell_of = |stall: &Stall| waits.schedule.timelines[stall.thread].get(stall.index);
        let mut stacks = Vec::new();
        for &stall in stalls.iter().flatten() {
            stacks.push((stall.thread, stall.stack));
            stacks.extend(spell_of(stall).and_then(|spell| stacks_of(waits, stall.thread, spell)[1]));
        }
        let nodes = self.stacks.add(stacks.into_iter().map(|stack| (stack, 1)).collect(), self.limits.spell_nodes);
        let mut values = Vec::new();
        for (row, stall) in rows(table).zip(stalls) {
            let Some((stall, spell)) = stall.and_then(|stall| Some((stall, spell_of(stall)?))) else {
                values.push(Value::Null);
                continue;
            };
            // The table gives only the part inside the report's window.
            let span = spell.span.hull(stall.span);
            // Computing can stall a thread over many runs, each with a CPU and a priority of its own.
            let detail = match spell.state != ThreadState::Waiting && span != spell.span {
                true => waits.schedule.state(stall.thread, spell) as usize,
                false => self.detail(waits, stall.thread, spell, &nodes),
            };
            values.push(json!({
                "thread": self.cast.thread(stall.thread),
                "start": span.start,
                "end": span.end,
                "usual": stall.usual,
                "chain": self.texts.id_within(row.text("chain"), LONGEST_CHAIN),
                "culprits": culprits(stall).map(|thread| self.cast.thread(thread)).collect::<Vec<_>>(),
                "detail": detail,
                "waker": stall.waker.map(|thread| self.cast.thread(thread)),
                "stack": stall.stack.and_then(|stack| nodes.get(&(stall.thread, Some(stack)))),
            }));
        }
        Ok(values)
    }
}

/// The stall that each row of the `stalls` query was made from.
pub fn stalls_of_rows<'a>(waits: Waits, table: &DataFrame, stalls: &'a [Stall]) -> Vec<Option<&'a Stall>> {
    let key = |stall: &Stall| (waits.schedule.model.threads[stall.thread].tid, stall.span.start, stall.span.length());
    let by_key: FxHashMap<_, &Stall> = stalls.iter().map(|stall| (key(stall), stall)).collect();
    let find = |row: crate::query::Row| {
        let [start, length] = ["start_ms", "duration_ms"].map(|name| (row.number(name) * MS as f64).round() as i64);
        by_key.get(&(row.number("tid") as u32, start, length)).copied()
    };
    rows(table).map(find).collect()
}
