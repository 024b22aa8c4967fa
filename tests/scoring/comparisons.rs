//! `diff` between a faulty program and its healthy twin.

use super::faults::{Fault, Scenario};
use super::findings::names_the_fault;
use super::{Played, run};

/// What is wrong with the comparisons. `None` for a program that has no end.
pub fn mistakes(scenario: &Scenario) -> Option<Vec<String>> {
    let [healthy, faulty] = [scenario.healthy(), scenario.clone()].map(|scenario| scenario.stage());
    if faulty.longest_usual_turn.is_some() || scenario.fault == Fault::Hang {
        return None;
    }
    let [before, after] = [&healthy, &faulty].map(|staged| Played::new(&staged.workload));
    let diff = |one: &Played, other: &Played, more: &[&str]| {
        run(&[&["diff", one.path(), other.path(), "--process", &faulty.victim], more].concat())
    };
    let [was, is] = [healthy.time(&before.truth), faulty.time(&after.truth)].map(|time| time as f64);
    let fails = |one, other| diff(one, other, &["--fail-above", "10%"]).0 == 3;
    let (_, rows) = diff(&before, &after, &["findings"]);
    let sum: f64 = rows.iter().filter_map(|row| row["delta_ms"].as_f64()).sum();
    let dearest = rows.iter().find(|row| row["delta_ms"].as_f64().is_some_and(|delta| delta > 0.0));
    let checks = [
        (fails(&before, &after) == (is >= 1.1 * was), "the gate is wrong from healthy to faulty".into()),
        (!fails(&after, &before), "the gate fails from faulty to healthy".into()),
        (!fails(&after, &after), "the gate fails against itself".into()),
        ((sum - (is - was) / 1e6).abs() < 0.1, format!("the rows add up to {sum} ms")),
        (dearest.is_some_and(|row| names_the_fault(row, scenario, &faulty)), format!("it names {dearest:?}")),
    ];
    Some(checks.into_iter().filter(|(holds, _)| !holds).map(|(_, mistake)| mistake).collect())
}
