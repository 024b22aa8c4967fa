//! The root ran in a debug runtime, so the profile is not that of the program as it is shipped.

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::State;
use crate::analysis::ledger::case::{Case, Place, Reader};
use crate::events::Source;

pub const CHECK: Check = Check {
    kind: "debug-build",
    title: "running debug code",
    needs: &[&[Source::Samples]],
    layer: Layer::Code,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Anyone,
    least_share: 0.05,
    looks_for: || "Samples in a module that the rules list as `debug_runtimes`".into(),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence: |it| format!("{} ran for {}{}, a debug runtime", it.who, it.time, it.place("in")),
    advice: |_| {
        "Build with optimisation and the release runtime, and record again: the rest of this profile will change too."
            .into()
    },
    next: &[next("hotspots --by module", About::Culprit, Source::Samples)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let (names, is_debug) = (case.waits.names, case.images_named(|name| case.facts.rules.is_debug_runtime(name))?);
    // Further out than the user's code, the runtime only started the thread.
    let mut runtime_of = case.by_stack(move |frames| {
        let called = frames.iter().take_while(|frame| !names.functions[frame.function].is_own);
        called.filter_map(|frame| frame.location.image()).find(|&image| is_debug[image])
    });
    Some(Box::new(move |slice, claims| {
        let runtime = runtime_of(slice.stack.filter(|_| slice.state == State::Compute));
        claims.extend(runtime.map(|image| slice.claim().at(Some(Place::Module(image)))));
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn only_the_debug_runtime_counts() {
        assert_eq!(Scene::of(calling("ucrtbased.dll")).problem("debug-build", "app.exe", 200.0).place, "ucrtbased.dll");
        Scene::of(calling("ucrtbase.dll")).fact("compute", 300.0);
    }
}
