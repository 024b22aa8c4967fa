//! `what-if` on a faulty program, against playing it again with the change.

use super::faults::{Fault, Scenario, Shape};
use super::{Played, run};
use crate::synthetic::simulator::Workload;
use crate::synthetic::to_ms;

#[derive(Debug)]
pub struct Prediction {
    pub change: String,
    /// `None` where it was declined.
    pub predicted_ms: Option<f64>,
    pub real_ms: f64,
}

impl Prediction {
    pub fn error(&self) -> Option<f64> {
        self.predicted_ms.map(|predicted| (predicted / self.real_ms - 1.0).abs())
    }
}

/// None for a program that has no end.
pub fn predictions(scenario: &Scenario) -> Vec<Prediction> {
    let staged = scenario.stage();
    if staged.longest_usual_turn.is_some() || scenario.fault == Fault::Hang {
        return Vec::new();
    }
    let (recorded, cpus) = (&staged.workload, staged.workload.options.cpus);
    let with_cores = |cpus: u16| (format!("--cores {cpus}"), recorded.clone().options(|options| options.cpus = cpus));
    let mut reruns = vec![
        (format!("--faster {}=2", staged.worker), recorded.clone().faster(&staged.worker, 2.0)),
        ("--without io".into(), Workload { has_instant_io: true, ..recorded.clone() }),
        with_cores(2 * cpus),
        with_cores(cpus / 2),
    ];
    if scenario.shape == Shape::Build {
        let with_slots =
            |slots| (format!("--slots {slots}"), Scenario { slots: Some(slots), ..scenario.clone() }.stage().workload);
        reruns.extend([2, 16].map(with_slots));
    }
    if scenario.fault.kind() == "antivirus" {
        reruns.push(("--without antivirus".into(), scenario.healthy().stage().workload));
    }
    let played = Played::new(recorded);
    let predict = |(change, rerun): (String, Workload)| {
        let args = Vec::from_iter(
            [played.path(), "what-if", "--process", &staged.victim].into_iter().chain(change.split(' ')),
        );
        let predicted_ms = run(&args).1.first().and_then(|row| row["predicted_ms"].as_f64());
        Prediction { predicted_ms, real_ms: to_ms(staged.time(&rerun.play().1)), change }
    };
    reruns.into_iter().map(predict).collect()
}
