//! What the user is told once a recording is saved.

use super::Line;
use super::merge::Merged;
use super::plan::Plan;
use crate::events::Profile;
use crate::text::quoted;

pub fn summary(plan: &Plan, merged: &Merged) -> Vec<Line> {
    let mut warnings = Vec::new();
    if merged.events_lost > 0 || merged.buffers_lost > 0 {
        let more = if plan.is_ring {
            format!("--ring {}MB", 2 * plan.memory_mb())
        } else {
            format!("--buffers {}, a file on a faster disk", 2 * plan.buffers)
        };
        let less = if plan.profile == Profile::Cpu { "a lower --rate" } else { "--profile cpu" };
        warnings.push(format!(
            "Windows lost {} events and {} buffers, so totals will be too low. Record again with {more} or {less}",
            merged.events_lost, merged.buffers_lost
        ));
    }
    if !merged.has_samples {
        let cause = if plan.lacks_samples {
            "another program held their timer"
        } else {
            "some virtual machines have no timer for them"
        };
        warnings.push(format!("Windows took no CPU samples, so there will be no hot functions: {cause}"));
    }
    if merged.lacks_rundown {
        warnings.push("processes and modules that were there before the ring's start will have no names".to_owned());
    }
    if merged.is_rundown_incomplete {
        warnings.push(
            "Windows lost part of the closing list of what was running, so some names will be missing".to_owned(),
        );
    }
    for provider in
        plan.providers.iter().filter(|provider| !provider.is_default && !merged.providers.contains(&provider.guid()))
    {
        let advice = if provider.is_guessed { "; check the name, or give its GUID" } else { "" };
        warnings.push(format!("{} logged no events{advice}", provider.name));
    }
    if merged.marks_dropped > 0 {
        warnings.push(format!("marks left out as they are outside the time recorded: {}", merged.marks_dropped));
    }
    if let [first, others @ ..] = &merged.unidentified[..] {
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let first = first.escape_debug();
        warnings.push(format!("deleted, rebuilt or unreadable, so perhaps without function names: {first}{others}"));
    }
    let held = if plan.is_ring { "the ring held the last " } else { "" };
    let (seconds, megabytes) = (merged.duration_ns as f64 / 1e9, merged.bytes.div_ceil(1 << 20));
    let mut lines = Vec::from_iter(warnings.into_iter().map(Line::Warning));
    lines.push(Line::Progress(format!("Saved {} ({megabytes} MB): {held}{seconds:.1} s", plan.output.display())));
    lines.push(Line::Progress(format!("Next: etl-analyze {}", quoted(&plan.output.to_string_lossy()))));
    lines
}
