//! Sampling noise is not reported as a change, and a real change is.

use super::{Runs, assert_has, diff};
use crate::support::TraceFile;
use crate::synthetic::{Image, MS, Options, Process, Trace};

/// So many samples at each of app.exe+0x1000, +0x1010 and so on.
fn sampled(counts: &[u64]) -> TraceFile {
    let app = Image::new(r"C:\app\app.exe", 0x40_0000, 0x1_0000);
    let mut trace = Trace::with(Options { buffer_size: 1 << 16, ..Options::default() });
    trace.existing(Process::new(200, "app.exe"), &[204], &[&app]);
    let mut time = 0;
    for (offset, &count) in (0x1000..).step_by(0x10).zip(counts) {
        for _ in 0..count {
            time += MS;
            trace.at(time).sample(204, app.at(offset));
        }
    }
    TraceFile::new(trace.finish(time + MS))
}

/// How many events of a Poisson process fall within `mean`.
fn draw(random: &mut fastrand::Rng, mean: f64) -> u64 {
    let arrivals = std::iter::successors(Some(0.0), |time| Some(time - (1.0 - random.f64()).ln()));
    arrivals.skip(1).take_while(|&time| time < mean).count() as u64
}

#[test]
fn noise_is_rarely_marked_and_a_tenth_more_of_ten_thousand_samples_nearly_always() {
    let (mut false_alarms, mut found) = (0, 0);
    for seed in 0..200 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let [before, again, slower] = [10_000.0, 10_000.0, 11_000.0].map(|hottest| {
            let means = [hottest].into_iter().chain((1..=100).map(|rank| 10.0 + 200.0 / f64::from(rank)));
            sampled(&means.map(|mean| draw(random, mean)).collect::<Vec<_>>())
        });
        let marked = |after: &TraceFile| {
            diff(&before.path, &after.path, &["--by", "address", "--format", "json"]).rows().with("significant", true)
        };
        false_alarms += u32::from(!marked(&again).is_empty());
        found += marked(&slower).with("address", "app.exe+0x1000").len();
    }
    println!("{false_alarms} false alarms and {found} rises found in 200 pairs");
    assert!(false_alarms <= 10 && found >= 190);
}

#[test]
fn noise_does_not_top_the_terminal_table() {
    let runs = Runs([sampled(&[5000, 10]), sampled(&[5100, 70])]);
    assert_eq!(runs.rows(&["--by", "address"]).texts("address"), ["app.exe+0x1000", "app.exe+0x1010"]);
    assert_has(&runs.text(&["--by", "address"]), "significant app.exe+0x1010");
}
