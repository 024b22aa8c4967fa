//! Scripted situations for the checks' tests. What a script asks for is the truth.

use crate::analysis::graph::Via;
use crate::analysis::ledger::{Finding, NEEDS};
use crate::model::{DefaultScope, to_ms};
use crate::query::{Options, Sources, Trace};
pub use crate::synthetic::simulator::{Job, Program, Script, Workload, windows};
pub use crate::synthetic::{Image, MS, US};

pub const CPUS: u16 = 4;

/// It has the libraries for windows and sockets.
pub fn program(name: &str, main: Script) -> Program {
    let mut program = Program::new(&format!(r"C:\apps\{name}"), main);
    program.images.extend(windows::more_user_images());
    program
}

/// A run of app.exe.
pub fn app(main: Script) -> Workload {
    Workload::new(CPUS).launch(program("app.exe", main))
}

/// A run of app.exe that loads one more library, and calls it for 200 of its 300 ms.
pub fn calling(library: &str) -> Workload {
    let library = windows::system_image(library, 0x7FFB_7000_0000, 0x20_0000);
    let mut app =
        program("app.exe", Script::new().function(1).compute(100 * MS).compute_under(&[library.at(0x1000)], 200 * MS));
    app.images.push(library);
    Workload::new(CPUS).launch(app)
}

/// A message loop with one turn unlike the others.
pub fn window(odd_turn: impl Fn(Script) -> Script) -> Program {
    let turn = |script: Script, turn| {
        let script = script.function(1).get_input(40 * MS).function(2).compute(MS);
        if turn == 5 { odd_turn(script) } else { script }
    };
    program("app.exe", Script::new().repeat(10, turn).function(1).get_message("never"))
}

/// So many steps of cc.exe, which need nothing of each other.
pub fn steps(count: usize, step: &Script) -> Vec<Job> {
    let job = |number| {
        let step = step.clone().create(&format!(r"C:\work\{number}.obj"));
        Job { program: program("cc.exe", step).into(), needs: Vec::new() }
    };
    (0..count).map(job).collect()
}

#[derive(Debug)]
pub struct Found {
    kind: &'static str,
    is_problem: bool,
    cost_ms: f64,
    culprit: String,
    pub via: Option<Via>,
    pub place: String,
    pub is_inferred: bool,
}

#[derive(Debug)]
pub struct Scene(Vec<Found>);

impl Scene {
    pub fn of(workload: Workload) -> Self {
        let (file, options) = (tempfile::NamedTempFile::new().expect("a file"), Options::new());
        std::fs::write(&file, workload.play().0).expect("room for the trace");
        let trace = Trace::open_with(&file, &Sources::new().no_symbols()).expect("a trace");
        let question = trace.ask(&options, DefaultScope::Machine, NEEDS).expect("a scope");
        let found = |(_, it): (_, &Finding)| Found {
            kind: it.check.kind,
            is_problem: it.is_problem,
            cost_ms: to_ms(it.cost),
            culprit: it.culprit.clone().unwrap_or_default(),
            via: it.via(),
            place: it.place.clone().unwrap_or_default(),
            is_inferred: it.is_inferred,
        };
        Self(question.ledger().expect("a ledger").findings().map(found).collect())
    }

    /// The first finding must be this problem, and its cost right within a tenth.
    #[track_caller]
    pub fn problem(&self, kind: &str, culprit: &str, cost_ms: f64) -> &Found {
        let is_it = |it: &&Found| it.is_problem && it.is(kind, cost_ms) && it.culprit == culprit;
        self.0.first().filter(is_it).unwrap_or_else(|| panic!("{self:#?}"))
    }

    /// There must be no problem, and this fact.
    #[track_caller]
    pub fn fact(&self, kind: &str, cost_ms: f64) {
        self.has_no_problem();
        assert!(self.0.iter().any(|it| it.is(kind, cost_ms)), "{self:#?}");
    }

    #[track_caller]
    pub fn has_no_problem(&self) {
        assert!(self.0.iter().all(|it| !it.is_problem), "{self:#?}");
    }
}

impl Found {
    fn is(&self, kind: &str, cost_ms: f64) -> bool {
        self.kind == kind && (self.cost_ms - cost_ms).abs() <= cost_ms / 10.0
    }
}
