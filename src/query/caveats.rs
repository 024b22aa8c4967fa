//! What the reader of a prediction must be told, in words.

use crate::analysis::what_if::Caveat;
use crate::events::Source;
use crate::model::to_ms;
use crate::text::{duration, grouped};

pub fn sentence(caveat: &Caveat) -> String {
    let length = |time: &i64| duration(to_ms(*time));
    match caveat {
        Caveat::Replayed { steps: Some(steps), time } => format!(
            "Replayed unchanged, its {} steps take {}. A step may need another in a way that the trace does not show, \
             so a gain can be too large.",
            grouped(*steps as f64, 0),
            length(time)
        ),
        Caveat::Replayed { steps: None, time } => format!(
            "Replayed unchanged, it takes {}. Only the waits that happened are seen, so a gain can be too large; work \
             stays with its thread, so one from more cores can be too small.",
            length(time)
        ),
        Caveat::Missed { replayed, recorded } => format!(
            "A replay of the unchanged run takes {} and the run took {}, so predictions may be as far off",
            length(replayed),
            length(recorded)
        ),
        Caveat::MuchUnknown(share) => {
            format!("The trace does not tell what threads did for {share}% of their time, which no change shortens")
        }
        Caveat::WithoutWakeups => {
            "Wake-ups were not recorded, so all waits but those for a child keep their length, and a gain can be too small.".into()
        }
        Caveat::WithoutFiles => format!(
            "Steps keep their recorded order, as no file operations tell what each needs. Record with {}.",
            Source::Files.how_to_record()
        ),
        Caveat::Declined { change, why } => format!("Left out, as it cannot be predicted: {change}. With it, {why}."),
 Caveat::Floor(time) => format!("More slots (-j) or cores, with no further change, cannot take it below {}.", length(time)),
    }
}
