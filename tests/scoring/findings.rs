//! Whether the first problem is the planted fault.

use serde_json::Value;

use super::Played;
use super::faults::{Scenario, Staged};
use crate::synthetic::to_ms;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Right,
    /// No problem was found.
    Silent,
    Wrong,
}

#[derive(Debug)]
pub struct Score {
    pub answer: Answer,
    pub first: Option<Value>,
    pub true_cost_ms: f64,
    /// The first problem of the healthy twin.
    pub false_alarm: Option<Value>,
}

impl Score {
    /// As a share of the true cost, for a right answer.
    pub fn cost_error(&self) -> Option<f64> {
        let cost = self.first.as_ref().filter(|_| self.answer == Answer::Right)?["cost_ms"].as_f64()?;
        Some((cost / self.true_cost_ms - 1.0).abs())
    }
}

pub fn first_problem(played: &Played) -> Option<Value> {
    played.findings().into_iter().next().filter(|finding| finding["verdict"] == "problem")
}

pub fn names_the_fault(finding: &Value, scenario: &Scenario, staged: &Staged) -> bool {
    let is_named = |name: &String| finding["culprit"] == name.as_str();
    finding["kind"] == scenario.fault.kind() && (staged.culprits.is_empty() || staged.culprits.iter().any(is_named))
}

pub fn score(scenario: &Scenario) -> Score {
    let [faulty, healthy] = [scenario.clone(), scenario.healthy()].map(|scenario| scenario.stage());
    let [with, without] = [&faulty, &healthy].map(|staged| Played::new(&staged.workload));
    let first = first_problem(&with);
    let answer = match &first {
        Some(first) if names_the_fault(first, scenario, &faulty) => Answer::Right,
        Some(_) => Answer::Wrong,
        None => Answer::Silent,
    };
    let true_cost_ms = to_ms(faulty.time(&with.truth)) - to_ms(healthy.time(&without.truth));
    Score { answer, first, true_cost_ms, false_alarm: first_problem(&without) }
}
