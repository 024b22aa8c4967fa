//! The summary, as text or as rows.

use std::io::{self, Write};

use super::{printable, wrapped};
use crate::query::Summary;

/// The others are only named, so that it fits one screen.
const MOST_COMMANDS: usize = 2;

/// `command` is how a suggested command line begins and `options` how it ends.
pub fn write_summary(
    summary: &Summary,
    command: &str,
    options: &str,
    width: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let whole = |arguments: &str| printable(&format!("{command} {arguments}{options}"));
    writeln!(out, "{}", wrapped("", &summary.verdict, width))?;
    for (number, problem) in (1..).zip(summary.problems()) {
        writeln!(out, "\n{}", wrapped(&format!("{number}. "), &Summary::headline(problem), width))?;
        writeln!(out, "{}", wrapped("   ", problem.text("evidence"), width))?;
        writeln!(out, "{}", wrapped("   Try: ", problem.text("advice"), width))?;
        writeln!(out, "   {}", whole(problem.text("next")))?;
    }
    let facts = summary.facts().map(Summary::sentence);
    for (place, fact) in facts.chain(summary.remarks.iter().cloned()).enumerate() {
        let heading = if place == 0 { "\nWhere the time goes:\n" } else { "" };
        writeln!(out, "{heading}{}", wrapped("- ", &fact, width))?;
    }
    writeln!(out)?;
    for (label, line) in &summary.about {
        writeln!(out, "{}", wrapped(&format!("{label:9}"), line, width))?;
    }
    let (first, others) = summary.next.split_at(summary.next.len().min(MOST_COMMANDS));
    for (place, (arguments, tells)) in first.iter().enumerate() {
        writeln!(out, "{:9}{}  # {tells}", if place == 0 { "Next" } else { "" }, whole(arguments))?;
    }
    if !others.is_empty() {
        let queries = Vec::from_iter(others.iter().map(|(arguments, _)| arguments.as_str()));
        writeln!(out, "{}", wrapped("Also     ", &queries.join("; "), width))?;
    }
    Ok(())
}
