//! The critical path as steps that a person can follow: one for each process's unbroken part.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::critical_path::CriticalPath;
use super::graph::Piece;
use super::{Note, Noted, StateTimes};
use crate::error::Result;
use crate::events::Source;
use crate::events::families::disk::{self, DiskOperation};
use crate::events::families::file::{self, FileOperation};
use crate::model::{Model, PathId, ProcessId, Span, StoredEvent, ThreadId};

/// One process's unbroken part of the path.
pub struct Step {
    pub process: ProcessId,
    pub span: Span,
    pub times: StateTimes,
    /// The file that it wrote most to, if its command line has no arguments to tell it by.
    pub output: Option<PathId>,
}

fn notes(model: &Model, path: &CriticalPath) -> Vec<Note> {
    let subject = if path.paths > 1 { Note::PathsAddedUp(path.paths) } else { Note::PathLeadsTo(path.end) };
    [subject].into_iter().chain((!model.has(Source::Wakeups)).then_some(Note::PathWithoutWakeups)).collect()
}

/// Each thread's time on the path.
pub fn by_thread(model: &Model, path: &CriticalPath) -> Noted<Vec<(ThreadId, StateTimes)>> {
    let mut times: BTreeMap<ThreadId, StateTimes> = BTreeMap::new();
    for piece in &path.pieces {
        times.entry(piece.thread).or_default()[piece.state as usize] += piece.span.length();
    }
    Noted { value: times.into_iter().collect(), notes: notes(model, path) }
}

pub fn steps(model: &Model, path: &CriticalPath) -> Result<Noted<Vec<Step>>> {
    let mut steps: Vec<Step> = Vec::new();
    for &Piece { span, thread, state, .. } in &path.pieces {
        let process = model.threads[thread].process;
        if steps.last().is_none_or(|step| step.process != process || step.span.end != span.start) {
            steps.push(Step { process, span, times: StateTimes::default(), output: None });
        }
        if let Some(step) = steps.last_mut() {
            step.span.end = span.end;
            step.times[state as usize] += span.length();
        }
    }
    let outputs = main_outputs(model)?;
    for step in &mut steps {
        step.output = outputs[step.process].map(|(_, path)| path);
    }
    Ok(Noted { value: steps, notes: notes(model, path) })
}

fn has_arguments(command_line: &str) -> bool {
    let command_line = command_line.trim();
    match command_line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').is_some_and(|(_, rest)| !rest.is_empty()),
        None => command_line.contains(' '),
    }
}

/// For each process with no arguments, the most bytes that it wrote to one file, and the file.
fn main_outputs(model: &Model) -> Result<Vec<Option<(u64, PathId)>>> {
    let is_bare: Vec<bool> = model.processes.iter().map(|process| !has_arguments(&process.command_line)).collect();
    let mut written: FxHashMap<(ProcessId, PathId), u64> = FxHashMap::default();
    let mut add = |write: StoredEvent, path, bytes| {
        let process = write.thread().map(|thread| model.threads[thread].process).filter(|&id| is_bare[id]);
        if let Some(key) = process.zip(write.path(path)) {
            *written.entry(key).or_default() += write.number(bytes);
        }
    };
    // Careful programs write a temporary file, and give it its real name when it is whole.
    let mut renamed = FxHashMap::default();
    if model.has(Source::Files) {
        for call in model.events.of(Source::Files)?.iter() {
            if let (Some(thread), Some(old), Some(new)) =
                (call.thread(), call.path(file::PATH), call.path(file::NEW_PATH))
                && !call.flag(file::FAILED)
            {
                renamed.insert((model.threads[thread].process, old), new);
            }
            if call.choice(file::OPERATION, &FileOperation::ALL) == FileOperation::Write && call.flag(file::IS_FILE_IO)
            {
                add(call, file::PATH, file::BYTES);
            }
        }
    } else {
        for request in model.events.of(Source::Disk)?.iter() {
            if request.choice(disk::OPERATION, &DiskOperation::ALL) == DiskOperation::Write {
                add(request, disk::PATH, disk::BYTES);
            }
        }
    }
    let mut outputs = vec![None; model.processes.len()];
    for ((process, path), bytes) in written {
        let path = renamed.get(&(process, path)).copied().unwrap_or(path);
        outputs[process] = outputs[process].max(Some((bytes, path)));
    }
    Ok(outputs)
}

#[cfg(test)]
mod tests {
    use super::has_arguments;

    #[test]
    fn a_quoted_path_with_spaces_is_no_argument() {
        assert!(!has_arguments(r#""C:\Program Files\cc1.exe" "#));
        assert!(has_arguments(r#""C:\Program Files\cc1.exe" a.c"#));
        assert!(has_arguments("cc1 a.c"));
    }
}
