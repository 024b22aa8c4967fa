//! Prints the verdict on a trace, and then its findings with tabs between the cells.
//!
//!     cargo run --release --example why-slow -- testdata/packets.etl

use etl_analyze::{Options, Trace};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = Trace::open(std::env::args_os().nth(1).ok_or("usage: why-slow TRACE")?)?;
    let answer = trace.summary(&Options::new())?;
    println!("{}\n", answer.verdict.join("\n"));
    let text = |name| answer.rows.column(name)?.str();
    let (kinds, evidence, costs) = (text("kind")?, text("evidence")?, answer.rows.column("cost_ms")?.f64()?);
    for ((kind, evidence), cost_ms) in kinds.iter().zip(evidence.iter()).zip(costs.iter()) {
        println!("{}\t{}\t{}", kind.unwrap_or_default(), cost_ms.unwrap_or_default(), evidence.unwrap_or_default());
    }
    for warning in &answer.warnings {
        eprintln!("warning: {warning}");
    }
    Ok(())
}
