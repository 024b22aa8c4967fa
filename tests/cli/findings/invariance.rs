//! What is no part of a situation changes no finding, and fewer events never give another one.

use rayon::prelude::*;

use super::generated::scenarios;
use crate::scoring::Played;
use crate::scoring::faults::{Fault, Scenario};
use crate::scoring::findings::{first_problem, names_the_fault};
use crate::synthetic::simulator::Recording;

/// The kind and cost of each problem.
fn problems(scenario: &Scenario) -> Vec<(String, f64)> {
    let rows = Played::new(&scenario.stage().workload).findings();
    let problems = rows.iter().filter(|row| row["verdict"] == "problem");
    problems.map(|row| (row["kind"].to_string(), row["cost_ms"].as_f64().unwrap())).collect()
}

#[test]
fn names_and_ids_change_nothing_and_bystanders_next_to_nothing() {
    scenarios(1).par_iter().for_each(|scenario| {
        let usual = problems(scenario);
        assert_eq!(problems(&Scenario { names: 777, first_id: 20_000, ..scenario.clone() }), usual, "{scenario:?}");
        let among_others = problems(&Scenario { bystanders: 777, ..scenario.clone() });
        // A hang lasts until the last bystander is done.
        let is_close = |a: f64, b: f64| (a / b - 1.0).abs() < 0.1 || scenario.fault == Fault::Hang;
        let is_alike = usual.iter().zip(&among_others).all(|(a, b)| a.0 == b.0 && is_close(a.1, b.1));
        assert!(is_alike && usual.len() == among_others.len(), "{scenario:?}: {usual:?} {among_others:?}");
    });
}

#[test]
fn without_stacks_or_wake_ups_it_says_less_and_never_something_else() {
    let poorer = [Recording { wait_stacks: false, ..Recording::ALL }, Recording { wakeups: false, ..Recording::ALL }];
    let wrong = |scenario: &Scenario, recording: Recording| {
        let scenario = Scenario { recording, ..scenario.clone() };
        let staged = scenario.stage();
        let first = first_problem(&Played::new(&staged.workload))?;
        // Without the tie between them, a scanner's filter is only a driver, and its process only computes.
        let is_part_of_a_scan = scenario.fault == Fault::Scanner
            && (first["kind"] == "driver" || first["kind"] == "compute" && first["culprit"] == staged.culprits[0]);
        (first["kind"] != "unexplained" && !is_part_of_a_scan && !names_the_fault(&first, &scenario, &staged))
            .then_some((scenario, first))
    };
    let all: Vec<_> = scenarios(2)
        .par_iter()
        .flat_map_iter(|it| poorer.iter().filter_map(|&recording| wrong(it, recording)))
        .collect();
    assert!(all.is_empty(), "{all:#?}");
}
