//! The root was compiling .NET code.

use super::{About, Audience, Check, Cost, Grouping, Layer, next};
use crate::analysis::State;
use crate::analysis::ledger::case::{Case, Place, Reader};
use crate::events::Source;

const COMPILERS: [&str; 3] = ["clrjit.dll", "mscorjit.dll", "protojit.dll"];

pub const CHECK: Check = Check {
    kind: "jit",
    title: "compiling .NET code",
    needs: &[&[Source::Samples]],
    layer: Layer::Code,
    grouping: Grouping::ByOutsider,
    matters_to: Audience::Anyone,
    least_share: 0.15,
    looks_for: || format!("Samples under {}", COMPILERS.join(" or ")),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence: |it| format!("{} spent {} compiling .NET methods", it.who, it.time),
    advice: |_| "Compile ahead of time, with ReadyToRun or NGen, or keep the process running between uses.".into(),
    next: &[next("hotspots --by module", About::Culprit, Source::Samples)],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let is_compiler = case.images_named(|name| COMPILERS.iter().any(|it| it.eq_ignore_ascii_case(name)))?;
    let mut compiler_of = case.by_stack(move |frames| {
        frames.iter().filter_map(|frame| frame.location.image()).find(|&image| is_compiler[image])
    });
    Some(Box::new(move |slice, claims| {
        let compiler = compiler_of(slice.stack.filter(|_| slice.state == State::Compute));
        claims.extend(compiler.map(|image| slice.claim().at(Some(Place::Module(image)))));
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn samples_under_the_compiler_are_compiling() {
        Scene::of(calling("clrjit.dll")).problem("jit", "app.exe", 200.0);
        Scene::of(calling("coreclr.dll")).fact("compute", 300.0);
    }
}
