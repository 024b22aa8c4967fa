//! Tables of waits for locks.

use super::common::nonempty;
use super::{Columns, Described};
use crate::analysis::locks::{self, Contention, Holder, Locks};
use crate::error::Result;
use crate::model::{Model, ThreadId};
use crate::session::Question;

fn find(question: &Question) -> Result<Locks> {
    Ok(question.noted(locks::find(question.waits()?, question.lock_queues()?)))
}

/// As a sentence would name it.
fn holder_label(model: &Model, holder: Holder) -> String {
    match holder {
        Holder::Thread(thread) => model.thread_label(thread),
        Holder::NotReleased => "[not released]".into(),
        Holder::Unknown => "[unknown]".into(),
    }
}

fn holders_label(model: &Model, holders: &[Holder]) -> Option<String> {
    let threads: Vec<ThreadId> = holders.iter().copied().filter_map(thread_of).collect();
    let tool = |&thread: &ThreadId| model.process_of(thread).tool;
    Some(match threads.as_slice() {
        [first, _, ..] if threads.iter().all(|other| tool(other) == tool(first)) => {
            model.threads_label(*first, threads.len())
        }
        [_, _, ..] => format!("{} threads", threads.len()),
        _ => holder_label(model, *holders.first()?),
    })
}

fn thread_of(holder: Holder) -> Option<ThreadId> {
    if let Holder::Thread(thread) = holder { Some(thread) } else { None }
}

impl<'r, R> Columns<'r, R> {
    fn contention(self, of: impl Fn(&'r R) -> Contention) -> Self {
        self.int("count", "Waits", |row| of(row).count)
            .int("total_ns", "Their time", |row| of(row).total)
            .int("max_ns", "The longest", |row| of(row).longest)
            .int("max_waiters", "The most selected threads in one lock's queue at once", |row| of(row).most_waiters)
    }
}

pub fn lock_sites(question: &Question) -> Result<Described> {
    let waits = question.waits()?;
    Columns::of(&Vec::from_iter(find(question)?.sites))
        .text("site", "The innermost function of the user's own code", |(site, _)| waits.names.function_name(*site))
        .text("module", "Its module", |(site, _)| waits.names.module_name(*site))
        .contention(|(_, site)| site.contention)
        .maybe_text(
            "top_holder",
            "Who held the lock for over half of that time, or how many took turns",
            |(_, site)| holders_label(question.model, &site.main_holders()),
        )
        .maybe_text("released_at", "Where that thread let it go", |(_, site)| waits.site_label(site.release()))
        .finish()
}

pub fn lock_holders(question: &Question) -> Result<Described> {
    let model = question.model;
    Columns::of(&Vec::from_iter(find(question)?.holders))
        .int("holder_thread_id", "The thread that held the lock", |(holder, _)| thread_of(*holder))
        .text("holder", "Its name, else its process's; or why there is none", |(holder, _)| match *holder {
            Holder::Thread(id) => {
                nonempty(&model.threads[id].name).unwrap_or(model.process_name(model.threads[id].process)).to_owned()
            }
            holder => holder_label(model, holder),
        })
        .int("holder_pid", "Windows' id of its process", |(holder, _)| {
            thread_of(*holder).and_then(|id| model.process_of(id).pid)
        })
        .int("holder_tid", "Windows' id of the thread", |(holder, _)| {
            thread_of(*holder).map(|id| model.threads[id].tid)
        })
        .contention(|(_, contention)| *contention)
        .finish()
}
