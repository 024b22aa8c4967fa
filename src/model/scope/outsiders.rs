//! The one rule for a file that is made for a scope: a process outside it keeps its name, ids, times and kind of
//! activity. Its command line, its files and its threads' names are gone from the model that the file is made from,
//! so no column or sentence can tell them. Its events, with their fields, are rows that no scope of the file selects.

use xxhash_rust::xxh3::xxh3_64;

use crate::events::schema::Kind;
use crate::model::paths::is_on_a_share;
use crate::model::{Location, Model, OwnerId, ProcessId, Scope, ThreadId};

const COMMAND_LINE: &str = "[outside the scope]";
const FILE: &str = "[a file outside the scope]";
/// A wait for such a file is one for the network.
const FILE_ON_A_SHARE: &str = r"\\[a file outside the scope]";

impl Model {
    /// `None` if every process is in one of the scopes. Every figure is the same in the copy.
    pub fn without_outsiders(&self, scopes: &[&Scope]) -> Option<Self> {
        let is_inside = |id| scopes.iter().any(|scope| scope.has_process(self, id));
        let insiders: Vec<bool> = self.process_ids().map(is_inside).collect();
        if !insiders.contains(&false) {
            return None;
        }
        let mut model = self.clone();
        for id in self.process_ids().filter(|&id| !insiders[id]) {
            model.processes[id].command_line = COMMAND_LINE.into();
        }
        model.name_keys = self.thread_ids().map(|id| self.name_key(id)).collect();
        // The one with id 0 is nobody's, and may stand for those that an export left out.
        for thread in model.threads.iter_mut().filter(|thread| !insiders[thread.process] && thread.tid != 0) {
            thread.name.clear();
        }
        let is_used = self.paths_used(&insiders, scopes.iter().any(|scope| scope.is_whole_machine()));
        for (path, _) in model.events.paths.iter_mut().zip(is_used).filter(|(_, is_used)| !is_used) {
            *path = if is_on_a_share(path) { FILE_ON_A_SHARE } else { FILE }.into();
        }
        Some(model)
    }

    /// The same for threads whose names differ only in their digits, even once the names are gone.
    pub fn name_key(&self, id: ThreadId) -> u64 {
        let without_digits = || xxh3_64(self.threads[id].name.replace(|c: char| c.is_ascii_digit(), "").as_bytes());
        self.name_keys.get(id.index()).copied().unwrap_or_else(without_digits)
    }

    /// For each path, whether one of these processes used it.
    fn paths_used(&self, processes: &[bool], with_unowned: bool) -> Vec<bool> {
        let mut is_used = vec![false; self.events.paths.len()];
        for events in self.events.families.iter().flatten() {
            for &field in events.family.fields.iter().filter(|field| matches!(field.kind, Kind::Path { .. })) {
                for (path, event) in events.iter().filter_map(|event| Some((event.path(field)?, event))) {
                    is_used[path] |= match event.owner() {
                        OwnerId::Thread(Some(thread)) => processes[self.threads[thread].process.index()],
                        OwnerId::Process(Some(process)) => processes[process.index()],
                        _ => with_unowned,
                    };
                }
            }
        }
        is_used
    }
}

impl Scope {
    /// Whether it is selected, and lived in the selected time.
    pub fn has_process(&self, model: &Model, id: ProcessId) -> bool {
        self.processes[id] && model.processes[id].life.clip_event(self.window).is_some()
    }

    /// The same for a thread.
    pub fn has_thread_alive(&self, model: &Model, id: ThreadId) -> bool {
        self.threads[id] && model.threads[id].life.clip_event(self.window).is_some()
    }

    /// Where each such thread began.
    pub fn thread_starts(&self, model: &Model) -> impl Iterator<Item = Location> {
        let alive = self.thread_ids().filter(|&id| self.has_thread_alive(model, id));
        alive.filter_map(|id| model.threads[id].start_location)
    }
}
