//! The root waited for pages of its memory or code to be read from the disk.

use super::{About, Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer, next};
use crate::analysis::WaitKind;
use crate::analysis::ledger::case::{Case, Place, Reader};
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "paging",
    title: "paging",
    needs: &[&[Source::Switches]],
    layer: Layer::Wait,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Anyone,
    least_share: 0.15,
    looks_for: || "A wait for a page fault that reads the disk".into(),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence: |it| format!("{} waited {} for pages{}", it.who, it.time, it.place("of")),
    advice: |_| {
        "If that is the page file, free or add memory. If it is a program or a mapped file, read it ahead, or keep it in use.".into()
    },
    next: &[next("disk", About::Culprit, Source::Disk), CULPRITS_WAITS],
};

fn reader<'a>(_: &'a Case) -> Option<Reader<'a>> {
    Some(Box::new(|slice, claims| {
        let fault = slice.wait.filter(|wait| wait.cause.kind == WaitKind::Paging);
        claims.extend(fault.map(|wait| slice.claim().at(wait.cause.path.map(Place::File))));
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn a_hard_fault_names_its_file() {
        let main = Script::new().repeat(10, |it, _| it.compute(10 * MS).hard_fault(r"C:\pagefile.sys", 20 * MS));
        assert_eq!(Scene::of(app(main)).problem("paging", "app.exe", 200.0).place, r"C:\pagefile.sys");
    }
}
