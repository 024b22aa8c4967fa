//! The root kept a CPU busy while it was really waiting.

use super::{Audience, CULPRITS_CALLERS, Check, Cost, Grouping, Layer};
use crate::analysis::State;
use crate::analysis::graph::Spins;
use crate::analysis::ledger::case::{Case, Place, Reader};
use crate::analysis::ledger::wording::Told;
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "spin",
    title: "spinning",
    needs: &[&[Source::Stacks]],
    layer: Layer::Code,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || "Samples in a loop that yields, or in a function that the rules list as `spins`".into(),
    reader,
    cost: Cost::ItsTime,
    evidence,
    advice: |_| "Make what it waits for faster. Blocking on an event in place of spinning only frees the CPU.".into(),
    next: &[CULPRITS_CALLERS],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let spins = Spins::find(case.waits, case.samples());
    (!spins.is_empty()).then_some(Box::new(move |slice, claims| {
        let is_spinning = slice.state == State::Compute && spins.has(slice.stack);
        claims.extend(
            is_spinning.then(|| slice.claim().at(slice.stack.map(Place::Caller)).inferred_if(spins.is_inferred)),
        );
    }))
}

/// Says what it was waiting for, judging by its longest spin.
fn evidence(it: &Told) -> String {
    let (waits, model) = (it.case.waits, it.case.model);
    let until = || {
        let spin = it.share.stretches.iter().copied().max_by_key(|span| span.length())?;
        let spinner = it.case.path.pieces.iter().find(|piece| piece.span.contains(spin.start))?.thread;
        let (other, _) = Spins::awaited(waits, spinner, spin)?;
        let doing =
            match waits.schedule.state(other, waits.schedule.timelines[other].at(spin.start.midpoint(spin.end))?) {
                State::Io => "waited for the disk",
                State::Ready => "waited for a CPU",
                _ => "worked",
            };
        Some(format!(", while {} {doing}", model.thread_label(other)))
    };
    format!("{} spun for {}{}{}", it.who, it.time, it.place("in"), until().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn a_loop_that_yields_is_waiting() {
        let loader = Script::new().read(r"C:\a.pak", 4096, 300 * MS).signal("loaded");
        let main = Script::new()
            .function(1)
            .start_thread(&loader)
            .function(2)
            .spin_until("loaded")
            .function(3)
            .compute(100 * MS);
        Scene::of(app(main)).problem("spin", "app.exe", 300.0);
    }
}
