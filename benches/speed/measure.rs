//! Timing whole processes against one another.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Result;

const USUAL_ROUNDS: usize = 5;
const MOST_SECONDS: &str = "120";
const TIMED_OUT: i32 = 124;

/// A program and its arguments.
pub type Words = Vec<OsString>;

/// One command's cost in each round.
#[derive(Clone, Default)]
pub struct Costs {
    seconds: Vec<f64>,
    /// The most resident memory of any round.
    pub bytes: f64,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Costs {
    pub fn seconds(&self) -> f64 {
        median(self.seconds.clone())
    }

    /// The median of the rounds' ratios, so that a slow spell of the machine touches both sides.
    pub fn ratio_to(&self, other: &Self) -> f64 {
        median(self.seconds.iter().zip(&other.seconds).map(|(ours, theirs)| ours / theirs).collect())
    }
}

pub fn rounds() -> Result<usize> {
    Ok(std::env::var("ROUNDS").map_or(Ok(USUAL_ROUNDS), |rounds| rounds.parse())?)
}

/// Runs the commands in turn, round after round, with `files` cached.
pub fn in_turns(files: &[&Path], commands: &[Words]) -> Result<Vec<Costs>> {
    for file in files.iter().filter(|file| file.is_file()) {
        std::io::copy(&mut std::fs::File::open(file)?, &mut std::io::sink())?;
    }
    let mut all = vec![Costs::default(); commands.len()];
    for _ in 0..rounds()? {
        for (words, costs) in commands.iter().zip(&mut all) {
            let (seconds, bytes) = run_once(words)?;
            costs.seconds.push(seconds);
            costs.bytes = costs.bytes.max(bytes);
        }
    }
    Ok(all)
}

/// Its seconds and its most resident bytes.
pub fn run_once(words: &Words) -> Result<(f64, f64)> {
    let mut command = Command::new("time");
    command.args(["-f", "%M", "timeout", MOST_SECONDS]).args(words).stdout(Stdio::null());
    let start = Instant::now();
    let output = command.output()?;
    let seconds = start.elapsed().as_secs_f64();
    let printed = String::from_utf8_lossy(&output.stderr);
    if output.status.code() == Some(TIMED_OUT) {
        return Err(format!("over {MOST_SECONDS} s").into());
    }
    if !output.status.success() {
        return Err(printed.lines().next().unwrap_or("it failed").into());
    }
    Ok((seconds, 1024.0 * printed.lines().last().unwrap_or_default().parse::<f64>()?))
}
