//! Tables of predictions.

use super::common::nonempty;
use super::{Columns, Described};
use crate::analysis::what_if::{self, Caveat, Cost, Prediction, Replay, Speeds};
use crate::analysis::{FrameReader, Note, Noted};
use crate::error::{Error, Result};
use crate::model::StackId;
use crate::session::Question;

/// `None` for the empty trace from which a table's columns are found.
fn replay<'q>(question: &'q Question, needs_build: bool) -> Result<Option<Replay<'q>>> {
    question.params.changes.check()?;
    if question.model.threads.is_empty() {
        return Ok(None);
    }
    let waits = question.unfiltered_waits()?;
    let replay = Replay::new(question.facts, waits, waits.scope, needs_build)?;
    let notes = replay.caveats.iter().cloned().map(Note::Replay).collect();
    Ok(Some(question.noted(Noted { value: replay, notes })))
}

fn speeds(question: &Question, replay: &Replay) -> Result<Speeds> {
    let stacks_of_function = |name: &str| {
        let (functions, names) = (question.noted(question.profile()?.find_function(name)?), question.names()?);
        let mut reader = FrameReader::reshaping(question.model, names);
        let passes =
            |index| reader.read(Some(StackId::new(index))).iter().any(|frame| functions.contains(&frame.function));
        Ok((0..names.code.stacks.len()).map(passes).collect())
    };
    Speeds::find(replay, &question.params.changes, &stacks_of_function)
}

/// What a prediction takes for granted.
fn assumptions(question: &Question, prediction: &Prediction) -> String {
    let (changes, mut parts) = (&prediction.changes, Vec::new());
    if !changes.faster.is_empty() {
        parts.push("only its own computing is faster, not Windows'".to_owned());
    }
    if changes.removes(Cost::Io) {
        parts.push("no wait for a file, disk or page takes time".into());
    }
    if changes.removes(Cost::Antivirus) {
        parts.push("its drivers take no CPU time, and nothing waits for it".into());
    }
    if let Some(slots) = prediction.slots.filter(|_| changes.slots.is_none() && changes.cores.is_some()) {
        parts.push(format!("still -j{slots}"));
    }
    if changes.slots.is_some() {
        parts.push("a step needs only what it read or was seen to wait for".into());
    }
    if changes.slots.is_some() || prediction.cores > question.model.info.cpus {
        parts.push("sharing memory and disks slows nothing".into());
    } else if changes.cores.is_some() {
        parts.push("a core is as fast as before".into());
    }
    parts.join("; ")
}

pub fn predictions(question: &Question) -> Result<Described> {
    let changes = &question.params.changes;
    let (mut rows, mut elapsed) = (Vec::new(), 0);
    if let Some(replay) = replay(question, changes.slots.is_some())? {
        let speeds = speeds(question, &replay)?;
        elapsed = replay.elapsed;
        let declined = |why| Error::no_match(format!("{} cannot be predicted: {why}", changes.options()));
        let predict = || match changes.is_empty() {
            true => what_if::ranked(&replay),
            false => Ok((vec![replay.predict(changes.clone(), &speeds).map_err(declined)?], Vec::new())),
        };
        let tells_floor = changes.is_empty() || changes.slots.is_some();
        let (floor, predicted) = rayon::join(|| tells_floor.then(|| replay.floor(changes, &speeds)).flatten(), predict);
        let ((value, caveats), floor) = (predicted?, floor.map(|(floor, _)| Caveat::Floor(floor)));
        rows = question.noted(Noted { value, notes: caveats.into_iter().chain(floor).map(Note::Replay).collect() });
    }
    let rows: Vec<_> = rows.into_iter().enumerate().collect();
    Columns::of(&rows)
        .int("place", "0 for the best", |(place, _)| *place)
        .text("change", "The options of `what-if`, without their dashes", |(_, row)| row.changes.options())
        .int("elapsed_ns", "The recorded time", |_| elapsed)
        .int("predicted_ns", "The time with the change", |(_, row)| row.predicted)
        .text("note", "What it assumes", |(_, row)| assumptions(question, row))
        .finish()
}

pub fn floor_steps(question: &Question) -> Result<Described> {
    let model = question.model;
    let floor = match replay(question, true)? {
        Some(replay) => replay.floor(&question.params.changes, &speeds(question, &replay)?),
        None => None,
    };
    let notes = floor.iter().map(|(floor, _)| Note::Replay(Caveat::Floor(*floor))).collect();
    let steps = question.noted(Noted { value: floor.map(|(_, steps)| steps).unwrap_or_default(), notes });
    Columns::of(&steps)
        .process(model, |step| Some(step.process))
        .span(|step| step.span)
        .maybe_text("needed", "The file that it read of the step before it", |step| model.events.path(step.needed))
        .maybe_text("command_line", "That of its busiest process", |step| {
            nonempty(&model.processes[step.process].command_line)
        })
        .finish()
}
