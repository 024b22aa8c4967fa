//! Groups of columns that many tables share.

use super::Columns;
use crate::analysis::{FunctionId, Names, StateTimes};
use crate::model::{Model, ProcessId, Span, ThreadId};

pub fn nonempty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

impl<'r, R> Columns<'r, R> {
    pub fn process(self, model: &Model, id: impl Fn(&'r R) -> Option<ProcessId>) -> Self {
        self.int("process_id", "The process, by an id that is never reused", &id)
            .repeated_text("process", "The process's file name", |row| {
                id(row).map_or("[unknown process]", |id| model.process_name(id))
            })
            .int("pid", "Windows' id of the process", |row| id(row).and_then(|id| model.processes[id].pid))
    }

    /// With its process.
    pub fn thread(self, model: &Model, id: impl Fn(&'r R) -> Option<ThreadId>) -> Self {
        self.process(model, |row| id(row).map(|id| model.threads[id].process))
            .int("thread_id", "The thread, by an id that is never reused", &id)
            .repeated_text("thread", "The name that the program gave the thread", |row| {
                nonempty(&model.threads[id(row)?].name)
            })
            .int("tid", "Windows' id of the thread", |row| id(row).map(|id| model.threads[id].tid))
    }

    /// For tables too long to repeat names in.
    pub fn thread_ids(self, model: &Model, id: impl Fn(&'r R) -> ThreadId) -> Self {
        self.int("process_id", "Joins `processes`", |row| model.threads[id(row)].process).int(
            "thread_id",
            "Joins `threads`",
            id,
        )
    }

    pub fn ends(self, span: impl Fn(&'r R) -> Span) -> Self {
        self.int("start_ns", "When it began", |row| span(row).start).int("end_ns", "When it ended", |row| span(row).end)
    }

    pub fn span(self, span: impl Fn(&'r R) -> Span) -> Self {
        self.ends(&span).int("duration_ns", "From its start to its end", |row| span(row).length())
    }

    pub fn function(self, names: &Names, id: impl Fn(&'r R) -> FunctionId) -> Self {
        self.repeated_text("function", "The function, or `[module]` without symbols", |row| {
            names.function_name(id(row))
        })
        .repeated_text("module", "The file name of its module", |row| names.module_name(id(row)))
    }

    pub fn state_times(self, times: impl Fn(&'r R) -> StateTimes) -> Self {
        let columns = [
            ("compute_ns", "On a CPU"),
            ("ready_ns", "Able to run, and waiting for a CPU"),
            ("io_ns", "Waiting for the disk, paging or a file"),
            ("child_ns", "Waiting for a child process"),
            ("wait_ns", "Waiting for anything else"),
            ("unknown_ns", "Time that the trace cannot account for"),
        ];
        let all = self.int("wall_ns", "The sum of the six states", |row| times(row).iter().sum::<i64>());
        columns
            .into_iter()
            .enumerate()
            .fold(all, |all, (state, (name, what))| all.int(name, what, |row| times(row)[state]))
    }
}
