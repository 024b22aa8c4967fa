//! How often `findings`, `what-if` and `diff` are right about generated programs whose truth is known.
//!
//! `cargo bench --bench accuracy -- [findings] [what-if] [diff] [--seeds FIRST..END] [--misses] [--keep FOLDER]`

#[path = "../../tests/scoring/mod.rs"]
mod scoring;
#[path = "../../tests/synthetic/mod.rs"]
mod synthetic;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use clap::Parser;
use rayon::prelude::*;
use scoring::faults::Scenario;
use scoring::findings::{Answer, Score};
use scoring::predictions::Prediction;

const CLOSE_COST: f64 = 0.25;
const CLOSE_PREDICTION: f64 = 0.15;

#[derive(Parser)]
struct Args {
    /// findings, what-if or diff; all three by default
    parts: Vec<String>,
    /// The tests use seeds from 0
    #[arg(long, default_value = "2000000..2001000", value_parser = seeds)]
    seeds: Range<u64>,
    /// Print each miss
    #[arg(long)]
    misses: bool,
    /// Write the traces there, and score nothing
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn seeds(text: &str) -> Result<Range<u64>, &'static str> {
    let (first, end) = text.split_once("..").ok_or("write FIRST..END")?;
    first.parse().and_then(|first| Ok(first..end.parse()?)).map_err(|_| "write FIRST..END")
}

fn main() -> std::io::Result<()> {
    let args = Args::parse();
    let scenarios: Vec<Scenario> = args.seeds.clone().map(Scenario::new).collect();
    if let Some(folder) = &args.keep {
        for scenario in scenarios.iter().flat_map(|it| [it.clone(), it.healthy()]) {
            let name = format!("{}{}.etl", scenario.seed, if scenario.is_planted { "" } else { "-healthy" });
            std::fs::write(folder.join(name), scenario.stage().workload.play().0)?;
        }
        return Ok(());
    }
    let is_wanted = |part: &str| args.parts.is_empty() || args.parts.iter().any(|it| it == part);
    if is_wanted("findings") {
        findings(&scenarios, args.misses);
    }
    if is_wanted("what-if") {
        what_if(&scenarios, args.misses);
    }
    if is_wanted("diff") {
        diff(&scenarios, args.misses);
    }
    Ok(())
}

/// The results for each kind, and last for all.
fn by_kind<'a, T>(results: impl Iterator<Item = (&'a Scenario, &'a T)>) -> Vec<(&'static str, Vec<&'a T>)> {
    let (mut kinds, mut all) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (scenario, result) in results {
        kinds.entry(scenario.fault.kind()).or_default().push(result);
        all.push(result);
    }
    kinds.into_iter().chain([("all", all)]).collect()
}

fn label(scenario: &Scenario) -> String {
    format!("seed {} {:?} in {:?}", scenario.seed, scenario.fault, scenario.shape)
}

fn findings(scenarios: &[Scenario], shows_misses: bool) {
    let scores: Vec<Score> = scenarios.par_iter().map(scoring::findings::score).collect();
    let is_costed = |score: &Score| score.cost_error().is_some_and(|error| error <= CLOSE_COST);
    println!(
        "\n| Kind | Programs | Right | Silent | Wrong | Cost within 25% | Twins with a problem |\n|---|{}",
        "---:|".repeat(6)
    );
    for (kind, scores) in by_kind(scenarios.iter().zip(&scores)) {
        let count = |is_so: &dyn Fn(&Score) -> bool| scores.iter().filter(|score| is_so(score)).count();
        let [right, silent, wrong] =
            [Answer::Right, Answer::Silent, Answer::Wrong].map(|it| count(&|score| score.answer == it));
        let (costed, alarms) = (count(&is_costed), count(&|score| score.false_alarm.is_some()));
        println!("| {kind} | {} | {right} | {silent} | {wrong} | {costed} | {alarms} |", scores.len());
    }
    let told = |it: &serde_json::Value| {
        format!("{} {} for {} ms: {}", it["kind"], it["victim"], it["cost_ms"], it["evidence"])
    };
    for (scenario, score) in scenarios.iter().zip(&scores).filter(|_| shows_misses) {
        if !is_costed(score) {
            let first = score.first.as_ref().map(told).unwrap_or_default();
            println!("{}, {:.0} ms: {:?} {first}", label(scenario), score.true_cost_ms, score.answer);
        }
        score.false_alarm.iter().for_each(|alarm| println!("{}, healthy: {}", label(scenario), told(alarm)));
    }
}

fn what_if(scenarios: &[Scenario], shows_misses: bool) {
    let predictions: Vec<Vec<Prediction>> = scenarios.par_iter().map(scoring::predictions::predictions).collect();
    let each =
        || scenarios.iter().zip(&predictions).flat_map(|(scenario, all)| all.iter().map(move |it| (scenario, it)));
    let is_off = |prediction: &Prediction| prediction.error().is_some_and(|error| error > CLOSE_PREDICTION);
    println!(
        "\n| Fault | Predictions | Within 15% | Declined | Further off | Median error |\n|---|{}",
        "---:|".repeat(5)
    );
    for (kind, all) in by_kind(each()) {
        let mut errors: Vec<f64> = all.iter().filter_map(|prediction| prediction.error()).collect();
        errors.sort_by(f64::total_cmp);
        let (declined, off) = (all.len() - errors.len(), all.iter().filter(|it| is_off(it)).count());
        let median = errors.get(errors.len() / 2).map_or(String::new(), |error| format!("{:.1}%", 100.0 * error));
        println!("| {kind} | {} | {} | {declined} | {off} | {median} |", all.len(), errors.len() - off);
    }
    for (scenario, prediction) in each().filter(|(_, it)| shows_misses && (is_off(it) || it.predicted_ms.is_none())) {
        println!(
            "{}: {} {:.0?} for {:.0}",
            label(scenario),
            prediction.change,
            prediction.predicted_ms,
            prediction.real_ms
        );
    }
}

fn diff(scenarios: &[Scenario], shows_misses: bool) {
    let mistakes: Vec<_> =
        scenarios.par_iter().filter_map(|it| Some((it, scoring::comparisons::mistakes(it)?))).collect();
    let right = mistakes.iter().filter(|(_, mistakes)| mistakes.is_empty()).count();
    println!("\ndiff: the gate and the named fault are right for {right} of {} pairs", mistakes.len());
    for (scenario, mistakes) in mistakes.iter().filter(|(_, mistakes)| shows_misses && !mistakes.is_empty()) {
        println!("{}: {}", label(scenario), mistakes.join("; "));
    }
}
