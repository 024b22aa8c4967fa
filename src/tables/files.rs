//! Tables of file operations, summed by file, operation and process.

use super::{Columns, Described};
use crate::analysis::file_use::{self, FileUse};
use crate::error::Result;
use crate::events::families::file::{OPERATION, PATH, UNKNOWN_FILE};
use crate::events::{Source, status};
use crate::model::StoredEvent;
use crate::session::Question;

impl Columns<'_, FileUse> {
    fn file_sums(self) -> Result<Described> {
        self.int("count", "Operations", |sum| sum.count)
            .int("failed", "Those that failed", |sum| sum.failed)
            .int("bytes", "Bytes moved", |sum| sum.bytes)
            .int("io_ns", "The time of those on files; null if there were none", |sum| sum.io_time)
            .maybe_text("top_failure", "The status with which most failed", |sum| sum.top_failure.map(status::text))
            .finish()
    }
}

pub fn files_by_file(question: &Question) -> Result<Described> {
    let (store, calls) = (&question.model.events, question.model.events.of(Source::Files)?);
    let path = |sum: &FileUse| store.path(calls.get(sum.example).path(PATH)).unwrap_or(UNKNOWN_FILE);
    let mut sums = file_use::sum(question.model, &question.scope, |call| call.number(PATH) as usize)?;
    if let Some(most) = question.params.most_rows.filter(|&most| most < sums.len()) {
        question.rows_left_out.set(sums.len() - most);
        sums.select_nth_unstable_by(most, |a, b| b.io_time.cmp(&a.io_time).then_with(|| path(a).cmp(path(b))));
        sums.truncate(most);
    }
    Columns::of(&sums).text(PATH.name, PATH.description, path).file_sums()
}

pub fn files_by_operation(question: &Question) -> Result<Described> {
    let calls = question.model.events.of(Source::Files)?;
    Columns::of(&file_use::sum(question.model, &question.scope, |call| call.number(OPERATION) as usize)?)
        .text(OPERATION.name, OPERATION.description, |sum| calls.get(sum.example).text(OPERATION))
        .file_sums()
}

pub fn files_by_process(question: &Question) -> Result<Described> {
    let (model, calls) = (question.model, question.model.events.of(Source::Files)?);
    let process = |call: StoredEvent| call.thread().map(|thread| model.threads[thread].process);
    Columns::of(&file_use::sum(model, &question.scope, |call| process(call).map_or(0, |id| id.index() + 1))?)
        .process(model, |sum| process(calls.get(sum.example)))
        .file_sums()
}
