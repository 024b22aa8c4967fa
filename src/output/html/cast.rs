//! The processes and threads that the page mentions, whether it draws them or not.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::texts::{Listed, Texts};
use crate::model::{Model, ProcessId, Scope, ThreadId};

pub struct Cast<'a> {
    model: &'a Model,
    scope: &'a Scope,
    processes: Listed<ProcessId>,
    threads: Listed<ThreadId>,
}

/// Bits of a row's `flags`; the script has the same.
const STARTED: u8 = 1;
const ENDED: u8 = 2;
const IN_SCOPE: u8 = 4;
/// Its id alone does not tell it from every other.
const SHARES_ID: u8 = 8;

fn flags(all: [(bool, u8); 4]) -> u8 {
    all.into_iter().filter(|(is_set, _)| *is_set).map(|(_, bit)| bit).sum()
}

fn counts<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> FxHashMap<K, usize> {
    let mut counts = FxHashMap::default();
    for key in keys {
        *counts.entry(key).or_default() += 1;
    }
    counts
}

impl<'a> Cast<'a> {
    pub fn new(model: &'a Model, scope: &'a Scope) -> Self {
        Self { model, scope, processes: Listed::default(), threads: Listed::default() }
    }

    pub fn process(&mut self, id: ProcessId) -> usize {
        self.processes.place(id)
    }

    pub fn thread(&mut self, id: ThreadId) -> usize {
        self.process(self.model.threads[id].process);
        self.threads.place(id)
    }

    /// The length to which command lines must be cut to fit `budget` bytes, if any is longer.
    pub fn cut_for_commands(&self, budget: usize) -> Option<usize> {
        let mut commands: Vec<&str> =
            self.processes.list.iter().map(|&id| self.model.processes[id].command_line.as_str()).collect();
        commands.sort_unstable();
        commands.dedup();
        let fits = |&most: &usize| commands.iter().map(|it| it.len().min(most)).sum::<usize>() <= budget;
        let most = [33_000, 8_000, 2_000, 1_000, 500, 300, 200, 150, 100, 70].into_iter().find(fits).unwrap_or(50);
        commands.iter().any(|command| command.chars().count() > most).then_some(most)
    }

    /// Each is `[name, pid, start, length, flags, parent, command line, exit code]`.
    pub fn process_rows(&self, texts: &mut Texts, cut: Option<usize>) -> Vec<Value> {
        let pids = counts(self.model.processes.iter().map(|process| process.pid));
        let row = |&id: &ProcessId| {
            let (process, name) = (&self.model.processes[id], texts.id(self.model.process_name(id)));
            let flags = flags([
                (process.started, STARTED),
                (process.exited_at.is_some(), ENDED),
                (self.scope.processes[id], IN_SCOPE),
                (pids.get(&process.pid) > Some(&1), SHARES_ID),
            ]);
            let parent = process.parent.and_then(|parent| self.processes.find(&parent));
            let command = texts.id_within(&process.command_line, cut.unwrap_or(usize::MAX));
            let life = process.life;
            json!([name, process.pid, life.start, life.length(), flags, parent, command, process.exit_code])
        };
        self.processes.list.iter().map(row).collect()
    }

    /// Each is `[name, tid, start, length, flags, process, whether it is the main one]`.
    pub fn thread_rows(&self, texts: &mut Texts) -> Vec<Value> {
        let model = self.model;
        let key = |id: ThreadId| (model.process_of(id).pid, model.threads[id].tid);
        let ids = counts(model.thread_ids().map(key));
        let row = |&id: &ThreadId| {
            let thread = &model.threads[id];

            let flags = flags([
                (thread.started, STARTED),
                (thread.ended, ENDED),
                (self.scope.threads[id], IN_SCOPE),
                (ids.get(&key(id)) > Some(&1), SHARES_ID),
            ]);
            let process = self.processes.find(&thread.process);
            let (name, is_main) = (texts.id(&thread.name), u8::from(model.is_main_thread(id)));
            json!([name, thread.tid, thread.life.start, thread.life.length(), flags, process, is_main])
        };
        self.threads.list.iter().map(row).collect()
    }
}
