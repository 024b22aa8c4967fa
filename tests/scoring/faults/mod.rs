//! Random programs on an untidy machine, each with one planted fault of a known kind, and its healthy twin.
//!
//! The twin is the same seed without the fault, so the difference between the two is the fault's true cost.

mod machine;
mod plant;
mod shapes;

use fastrand::Rng;

use crate::synthetic::MS;
use crate::synthetic::simulator::{Recording, Truth, Workload};
pub use plant::Fault;
use plant::Plant;
pub use shapes::Shape;

/// Everything about one program. Changing one field leaves the rest of it as it was.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub shape: Shape,
    pub fault: Fault,
    pub is_planted: bool,
    /// Seeds of their own, so that tests can change only the names, or only the bystanders.
    pub names: u64,
    pub bystanders: u64,
    pub first_id: u32,
    pub recording: Recording,
    /// For a build, in place of its random number.
    pub slots: Option<usize>,
}

/// A program that is ready to be played, and what should be said of it.
pub struct Staged {
    pub workload: Workload,
    pub victim: String,
    /// The tool that does most of the computing.
    pub worker: String,
    /// Any of these, as `culprit` or in `place`. None is to blame for a machine that stood still.
    pub culprits: Vec<String>,
    /// A longer turn of the victim's loop is a freeze. `None` for a program that runs to its end.
    pub longest_usual_turn: Option<u64>,
}

impl Scenario {
    /// The faults take turns, and each meets the shapes that it can have at random.
    pub fn new(seed: u64) -> Self {
        let fault = Fault::ALL[seed as usize % Fault::ALL.len()];
        let shapes = fault.shapes();
        let shape = shapes[Rng::with_seed(seed).usize(..shapes.len())];
        let recording = Recording::ALL;
        Self {
            seed,
            shape,
            fault,
            is_planted: true,
            names: seed,
            bystanders: seed,
            first_id: 4000,
            recording,
            slots: None,
        }
    }

    pub fn healthy(&self) -> Self {
        Self { is_planted: false, ..self.clone() }
    }

    pub fn stage(&self) -> Staged {
        let mut plant = Plant::new(self);
        let drawn = shapes::draw(self, &mut plant);
        let culprits = plant.culprits(&drawn);
        let workload = plant.finish(machine::untidy(self, drawn.workload, drawn.length));
        let workload = Workload { recording: self.recording, first_id: self.first_id, ..workload };
        Staged {
            workload,
            victim: drawn.victim,
            worker: drawn.worker,
            culprits,
            longest_usual_turn: drawn.longest_usual_turn,
        }
    }
}

impl Staged {
    /// How long somebody waited: for the program's end, or while any of its loops was in a long turn.
    pub fn time(&self, truth: &Truth) -> u64 {
        let Some(longest) = self.longest_usual_turn else { return truth.elapsed(&self.victim) };
        let mut turns: Vec<std::ops::Range<u64>> = Vec::new();
        for thread in
            truth.threads_of(&truth.processes_named(&self.victim)).into_iter().filter(|it| it.name.starts_with("loop"))
        {
            let busy = thread.intervals.split(|interval| matches!(interval.kind, "ui" | "idle"));
            turns.extend(
                busy.filter_map(|turn| Some(turn.first()?.start..turn.last()?.end))
                    .filter(|it| it.end - it.start > longest),
            );
        }
        turns.sort_by_key(|turn| turn.start);
        // Loops that are frozen together count once.
        let (mut now, mut total) = (0, 0);
        for turn in turns {
            total += turn.end.saturating_sub(turn.start.max(now));
            now = turn.end.max(now);
        }
        total
    }
}

/// Names that mean nothing.
struct Names(Rng);

impl Names {
    fn next(&mut self, extension: &str) -> String {
        let letters: String = (0..self.0.usize(6..11)).map(|_| self.0.lowercase()).collect();
        format!("{letters}.{extension}")
    }
}

/// A time from this range of milliseconds, to the microsecond.
fn ms(rng: &mut Rng, range: std::ops::Range<u64>) -> u64 {
    rng.u64(range.start * 1000..range.end * 1000) * (MS / 1000)
}
