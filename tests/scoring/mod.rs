//! Scores the real binary on generated programs, for the tests and for the benchmark of accuracy.

#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

pub mod comparisons;
pub mod faults;
pub mod findings;
pub mod predictions;

use std::process::Command;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::synthetic::simulator::{Truth, Workload};

/// A workload that has been played into a file.
pub struct Played {
    file: NamedTempFile,
    pub truth: Truth,
}

impl Played {
    pub fn new(workload: &Workload) -> Self {
        let (file, (bytes, truth)) =
            (tempfile::Builder::new().suffix(".etl").tempfile().expect("a file"), workload.play());
        std::fs::write(file.path(), bytes).expect("the trace is written");
        Self { file, truth }
    }

    pub fn path(&self) -> &str {
        self.file.path().to_str().expect("a UTF-8 path")
    }

    pub fn findings(&self) -> Vec<Value> {
        run(&[self.path(), "findings"]).1
    }
}

/// The exit status, and the rows.
pub fn run(args: &[&str]) -> (i32, Vec<Value>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_etl-analyze"));
    let output = command.args(args).args(["--format", "json", "--no-symbols"]).output().expect("the binary starts");
    let status = output.status.code().filter(|code| [0, 1, 3].contains(code));
    let status = status.unwrap_or_else(|| panic!("{args:?} failed: {}", String::from_utf8_lossy(&output.stderr)));
    (status, serde_json::from_slice(&output.stdout).unwrap_or_default())
}
