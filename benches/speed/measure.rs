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
    cpu_seconds: Vec<f64>,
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

    /// The share of its CPU time in which only one of two cores was busy.
    pub fn serial_share(&self) -> f64 {
        let share = |(wall, cpu): (&f64, &f64)| ((2.0 * wall - cpu) / cpu).clamp(0.0, 1.0);
        median(self.seconds.iter().zip(&self.cpu_seconds).map(share).collect())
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
            let Run { seconds, cpu_seconds, bytes } = run_once(words)?;
            costs.seconds.push(seconds);
            costs.cpu_seconds.push(cpu_seconds);
            costs.bytes = costs.bytes.max(bytes);
        }
    }
    Ok(all)
}

pub struct Run {
    pub seconds: f64,
    cpu_seconds: f64,
    /// The most that was resident.
    bytes: f64,
}

pub fn run_once(words: &Words) -> Result<Run> {
    let mut command = Command::new("time");
    command.args(["-f", "%U %S %M", "timeout", MOST_SECONDS]).args(words).stdout(Stdio::null());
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
    let figures = printed.lines().last().unwrap_or_default().split(' ').map(str::parse);
    match figures.collect::<std::result::Result<Vec<f64>, _>>()?[..] {
        [user, system, kib] => Ok(Run { seconds, cpu_seconds: user + system, bytes: 1024.0 * kib }),
        _ => Err("`time` is not GNU's".into()),
    }
}
