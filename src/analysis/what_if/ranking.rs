//! The changes that are worth trying on any run, with the best first.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::plan::Tag;
use super::{Caveat, Changes, Cost, Prediction, Replay, Speeds};
use crate::error::{Error, Result};

const MOST_TOOLS: usize = 6;
/// A tool is large if it has one part in this many of the CPU time.
const LARGE_PART: i64 = 50;

/// Also says which changes are left out, because they cannot be predicted.
pub fn ranked(replay: &Replay) -> Result<(Vec<Prediction>, Vec<Caveat>)> {
    let predict = |changes: Changes| {
        let no_function = |name: &str| Err(Error::no_match(format!("no tool is called {name}")));
        let speeds = Speeds::find(replay, &changes, &no_function)?;
        let is_scanned = || !speeds.is_unchanged() || replay.spends().any(|spend| spend.tag == Tag::Scan);
        let declined = |why| Caveat::Declined { change: changes.options(), why };
        Ok((!changes.removes(Cost::Antivirus) || is_scanned())
            .then(|| replay.predict(changes.clone(), &speeds).map_err(declined)))
    };
    let outcomes: Vec<_> = candidates(replay)
        .into_par_iter()
        .with_max_len(1)
        .map(predict)
        .filter_map(Result::transpose)
        .collect::<Result<_>>()?;
    let declined = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().cloned()).collect();
    let mut predictions: Vec<Prediction> = outcomes.into_iter().flatten().collect();
    predictions.retain(|it| !it.changes.removes(Cost::Antivirus) || it.predicted < replay.elapsed);
    predictions.sort_by_key(|prediction| prediction.predicted);
    Ok((predictions, declined))
}

fn candidates(replay: &Replay) -> Vec<Changes> {
    let faster = |tool: &str| Changes { faster: vec![(tool.to_owned(), 2.0)], ..Changes::default() };
    let without = |cost: Cost| Changes { without: vec![cost.name().into()], ..Changes::default() };
    let machine = |cores, slots| Changes { cores, slots, ..Changes::default() };

    let mut candidates: Vec<Changes> = large_tools(replay).into_iter().map(faster).collect();
    if replay.spends().any(|spend| spend.tag == Tag::Io) {
        candidates.push(without(Cost::Io));
    }
    candidates.push(without(Cost::Antivirus));
    let cores = replay.facts.model.info.cpus.max(1);
    candidates.push(machine(Some(2 * cores), None));
    if let Some(build) = replay.build() {
        let slots = cores.max(2 * build.slots);
        candidates.push(machine(None, Some(slots)));
        candidates.push(machine(Some(2 * cores), Some(slots.max(2 * cores))));
    }
    candidates
}

fn large_tools<'a>(replay: &Replay<'a>) -> Vec<&'a str> {
    let (times, tools) = (replay.cpu_times(), &replay.facts.model.tools);
    let all: i64 = times.values().sum();
    let mut large: Vec<_> = times.into_iter().filter(|&(_, time)| time > all / LARGE_PART).collect();
    large.sort_by_key(|&(tool, time)| (Reverse(time), &tools[tool]));
    large.into_iter().take(MOST_TOOLS).map(|(tool, _)| tools[tool].as_str()).collect()
}
