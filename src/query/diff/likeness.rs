//! What differs between two sides other than the program, and would be mistaken for a change in it.

use super::elapsed;
use super::sides::SIDES;
use crate::events::Source;
use crate::model::to_ms;
use crate::session::Question;
use crate::text::duration;

/// The events that change what a comparison says.
const SOURCES: [Source; 7] = {
    use Source::*;
    [Samples, Stacks, Switches, Wakeups, WaitStacks, Disk, Files]
};

/// One machine states its speed a little differently from boot to boot.
const SPEED_TOLERANCE: f64 = 0.03;
const LENGTH_TOLERANCE: f64 = 0.1;

fn differ_by(a: i64, b: i64, share: f64) -> bool {
    a.abs_diff(b) as f64 > a.max(b) as f64 * share
}

pub fn differences(questions: &[Question; 2]) -> Vec<String> {
    let mut found = Vec::new();
    let [before, after] = questions.each_ref().map(|question| &question.model.info);
    let is_other_speed = differ_by(before.cpu_mhz.into(), after.cpu_mhz.into(), SPEED_TOLERANCE);
    if before.cpus != after.cpus || before.os_build != after.os_build || is_other_speed {
        let [before, after] = [before, after]
            .map(|info| format!("{} CPUs at {} MHz and Windows build {}", info.cpus, info.cpu_mhz, info.os_build));
        found.push(format!("The traces come from different machines: {before} before; {after} after."));
    }
    for (side, own, other) in [(SIDES[0], before, after), (SIDES[1], after, before)] {
        let extra = SOURCES.into_iter().filter(|&source| own.recorded.has(source) && !other.recorded.has(source));
        let extra = extra.map(Source::description).collect::<Vec<_>>().join(", ");
        found.extend((!extra.is_empty()).then(|| {
            format!("The traces hold different events: only {side} has {extra}. Record both in the same way.")
        }));
    }
    let [before, after] = questions.each_ref().map(|question| question.scope.elapsed(question.model).length());
    if questions.iter().any(|question| elapsed::span(question).is_none()) && differ_by(before, after, LENGTH_TOLERANCE)
    {
        let (before, after) = (duration(to_ms(before)), duration(to_ms(after)));
        found.push(format!(
            "The selection runs past a trace's edge, and is seen for {before} before but {after} after, so totals may \
             differ for that alone. Choose like parts with --from and --to, or their --before- and --after- forms."
        ));
    }
    found
}
