//! How many CPUs the selection kept busy, when, and with which tools.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::states::process_states;
use super::{Schedule, State};
use crate::error::{Error, Result};
use crate::model::{MS, Model, Scope, Span, ThreadState, ToolId};

/// By default, time is cut into at most this many steps of a round length.
const USUAL_STEPS: i64 = 50;
const MAX_STEPS: i64 = 1_000_000;

/// One tool's part in one step of time.
pub struct CoreUse {
    pub step: Span,
    /// `None` in a step with nothing running or ready.
    pub tool: Option<ToolId>,
    pub running: i64,
    pub ready: i64,
}

#[derive(Clone, Copy, Default)]
pub struct ToolShare {
    pub weighted: f64,
    pub alone: i64,
}

/// For how long each number of CPUs was running selected threads.
pub fn busy_levels(model: &Model, scope: &Scope) -> Result<Vec<i64>> {
    let timelines = model.timelines()?;
    let elapsed = scope.elapsed(model);
    let runs = scope.par_threads().flat_map_iter(|thread| scope.spells(thread, &timelines[thread]));
    let runs = runs.filter(|(spell, _)| spell.state == ThreadState::Running).filter_map(|(_, part)| part.clip(elapsed));
    // The lowest bit marks a start, so that at one time ends sort first.
    let mut edges: Vec<i64> = runs.flat_map_iter(|span| [span.start << 1 | 1, span.end << 1]).collect();
    edges.par_sort_unstable();
    // Estimates from samples can overlap by more than there are CPUs.
    let most = (model.info.cpus as usize).min(edges.len());
    let (mut levels, mut busy, mut now) = (vec![0; most + 1], 0_usize, elapsed.start);
    for edge in edges {
        let (time, is_start) = (edge >> 1, edge & 1 == 1);
        levels[busy.min(most)] += time - now;
        now = time;
        busy = if is_start { busy + 1 } else { busy.saturating_sub(1) };
    }
    let between_regions = elapsed.length() - scope.selected_length(model);
    levels[0] += elapsed.end - now - between_regions;
    Ok(levels)
}

/// In time order, with at least one row for every step. With no `step_length`, a round one is chosen.
pub fn core_use(model: &Model, scope: &Scope, step_length: Option<i64>) -> Result<Vec<CoreUse>> {
    let (timelines, elapsed) = (model.timelines()?, scope.elapsed(model));
    let length = step_length.unwrap_or_else(|| round_step(elapsed.length())).max(1);
    let steps = (elapsed.length() + length - 1) / length;
    if steps > MAX_STEPS {
        return Err(Error::usage(format!("--step would make {steps} rows, and the limit is {MAX_STEPS}")));
    }
    let step =
        |index: i64| Span::new(elapsed.start + index * length, elapsed.end.min(elapsed.start + (index + 1) * length));
    type Sums = FxHashMap<(i64, Option<ToolId>), [i64; 2]>;
    let parts: Vec<Sums> = (scope.par_threads().fold(Sums::default, |mut sums, thread| {
        let tool = Some(model.process_of(thread).tool);
        // Most spells lie in the same step as the one before, and are summed apart until the step changes.
        let (mut index, mut current, mut times) = (0, step(0), [0; 2]);
        let mut add = |index: i64, [running, ready]: [i64; 2]| {
            if running + ready > 0 {
                let sum = sums.entry((index, tool)).or_default();
                *sum = [sum[0] + running, sum[1] + ready];
            }
        };
        scope.spells(thread, &timelines[thread]).for_each(|(spell, part)| {
            let is_active = matches!(spell.state, ThreadState::Running | ThreadState::Ready);
            let Some(mut span) = part.clip(elapsed).filter(|_| is_active) else { return };
            while span.start < span.end {
                if !current.contains(span.start) {
                    add(index, std::mem::take(&mut times));
                    index = (span.start - elapsed.start) / length;
                    current = step(index);
                }
                times[usize::from(spell.state == ThreadState::Ready)] += span.overlap(current);
                span.start = current.end;
            }
        });
        add(index, times);
        sums
    }))
    .collect();
    let mut sums: std::collections::BTreeMap<_, [i64; 2]> = Default::default();
    for (key, [running, ready]) in parts.into_iter().flatten() {
        let sum = sums.entry(key).or_default();
        *sum = [sum[0] + running, sum[1] + ready];
    }
    for index in 0..steps {
        if sums.range((index, None)..(index + 1, None)).next().is_none() {
            sums.insert((index, None), [0; 2]);
        }
    }
    let row = |((index, tool), [running, ready]): (_, [i64; 2])| CoreUse { step: step(index), tool, running, ready };
    Ok(sums.into_iter().map(row).collect())
}

/// For each tool: each instant shared among the processes then computing or in I/O, and its time as the only one.
pub fn tool_shares(schedule: Schedule, scope: &Scope) -> Vec<ToolShare> {
    let model = schedule.model;
    let edges = scope.par_processes().flat_map_iter(|id| {
        let tool = model.processes[id].tool;
        let active =
            process_states(schedule, scope, id).filter(|(_, state)| matches!(state, State::Compute | State::Io));
        active.flat_map(move |(span, _)| [(span.start, true, tool), (span.end, false, tool)])
    });
    let mut edges: Vec<(i64, bool, ToolId)> = edges.collect();
    edges.par_sort_unstable();
    let mut shares = vec![ToolShare::default(); model.tools.len()];
    let mut counts = vec![0_u32; shares.len()];
    // `share` is what a process that was active all along would have by now.
    let (mut now, mut active, mut share) = (0, 0, 0.0);
    // The sum of the active tools' indexes names the tool when only one is active.
    let (mut active_tools, mut index_sum) = (0, 0);
    for (time, starts, tool) in edges {
        if active > 0 {
            share += (time - now) as f64 / f64::from(active);
        }
        if active_tools == 1 {
            shares[ToolId::new(index_sum)].alone += time - now;
        }
        now = time;
        shares[tool].weighted += if starts { -share } else { share };
        (active, counts[tool]) = if starts { (active + 1, counts[tool] + 1) } else { (active - 1, counts[tool] - 1) };
        match (starts, counts[tool]) {
            (true, 1) => (active_tools, index_sum) = (active_tools + 1, index_sum + tool.index()),
            (false, 0) => (active_tools, index_sum) = (active_tools - 1, index_sum - tool.index()),
            _ => {}
        }
    }
    shares
}

fn round_step(length: i64) -> i64 {
    let mut round = (0..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power) * (MS / 100)));
    round.find(|step| step.saturating_mul(USUAL_STEPS) >= length).unwrap_or(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_step_is_the_shortest_round_one_that_gives_few_enough_rows() {
        assert_eq!([50 * MS, 51 * MS, 1_599 * MS].map(round_step), [MS, 2 * MS, 50 * MS]);
    }
}
