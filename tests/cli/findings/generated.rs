//! A few of the programs that the benchmark of accuracy scores by the thousand: two for each fault.

use rayon::prelude::*;

use super::assert_suggestions_work;
use crate::scoring::faults::{Fault, Scenario};
use crate::scoring::findings::{Answer, score};
use crate::scoring::{comparisons, predictions};
use crate::support::TraceFile;

pub fn scenarios(rounds: u64) -> Vec<Scenario> {
    const FIRST_SEED: u64 = 25;
    (FIRST_SEED..FIRST_SEED + rounds * Fault::ALL.len() as u64).map(Scenario::new).collect()
}

#[test]
fn the_planted_fault_comes_first_and_its_twin_is_healthy() {
    scenarios(2).par_iter().for_each(|scenario| {
        let score = score(scenario);
        assert!(score.answer == Answer::Right && score.false_alarm.is_none(), "{scenario:?}: {score:#?}");
        // The script cannot tell what a standstill costs a loop that was waiting anyway.
        let is_costed = score.cost_error().is_some_and(|error| error <= 0.25) || scenario.fault == Fault::Suspended;
        assert!(is_costed, "{scenario:?}: {score:#?}");
    });
}

#[test]
fn predictions_are_close_or_declined() {
    let all: Vec<_> = scenarios(1).par_iter().flat_map_iter(predictions::predictions).collect();
    let errors: Vec<f64> = all.iter().filter_map(|prediction| prediction.error()).collect();
    let (declined, off) = (all.len() - errors.len(), errors.iter().filter(|&&error| error > 0.15).count());
    assert!(all.len() > 50 && 100 * declined <= 15 * all.len() && 100 * off <= 5 * all.len(), "{all:#?}");
}

#[test]
fn a_comparison_with_the_twin_fails_the_gate_and_names_the_fault() {
    let pairs: Vec<_> = scenarios(1).into_par_iter().filter_map(|it| Some((comparisons::mistakes(&it)?, it))).collect();
    assert!(pairs.len() > 10 && pairs.iter().all(|(mistakes, _)| mistakes.is_empty()), "{pairs:#?}");
}

#[test]
fn every_suggested_command_has_an_answer() {
    scenarios(1).par_iter().for_each(|it| assert_suggestions_work(&TraceFile::new(it.stage().workload.play().0)));
}
