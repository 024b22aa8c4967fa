//! The root waited for the graphics card, or for the screen's refresh.

use super::{Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer};
use crate::analysis::ledger::case::{Case, Reader};
use crate::analysis::{Purpose, WaitKind};
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "gpu",
    title: "waiting for the graphics card",
    needs: &[&[Source::Switches], &[Source::WaitStacks]],
    layer: Layer::Wait,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Deadline,
    least_share: 0.15,
    looks_for: || "A wait in the graphics libraries".into(),
    reader,
    cost: Cost::ItsTime,
    evidence: |it| format!("{} waited {} for the graphics card or the screen{}", it.who, it.time, it.place("in")),
    advice: |_| "Look at the card's own work with a GPU profiler; this trace does not show it.".into(),
    next: &[CULPRITS_WAITS],
};

fn reader<'a>(_: &'a Case) -> Option<Reader<'a>> {
    Some(Box::new(|slice, claims| {
        claims.extend(
            slice
                .wait
                .filter(|wait| wait.cause.kind == WaitKind::Gpu && wait.purpose == Purpose::Held)
                .map(|_| slice.claim()),
        );
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn a_wait_in_the_graphics_library_can_freeze_a_window() {
        let library = windows::system_image("dxgi.dll", 0x7FFB_7000_0000, 0x20_0000);
        let mut app = window(|turn| turn.at(&[library.at(0x1000)]).time_out(600 * MS));
        app.images.push(library);
        Scene::of(Workload::new(CPUS).existing(app)).problem("gpu", "app.exe", 600.0);
    }
}
