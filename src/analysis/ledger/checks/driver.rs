//! The root was a driver's code: a DPC or ISR that took the CPU, a filter, or one of the kernel's own threads.

use rustc_hash::FxHashMap;

use super::{About, Audience, CULPRITS_WAITS, Check, Cost, Grouping, Layer, next};
use crate::analysis::graph::Via;
use crate::analysis::ledger::Party;
use crate::analysis::ledger::case::{Case, Claim, Place, Reader};
use crate::analysis::ledger::wording::Told;
use crate::analysis::{Purpose, State, WaitKind};
use crate::events::Source;
use crate::events::families::interrupt::{BRIEF_NS, CPU, MODULE};
use crate::model::{ImageId, Span};

pub const CHECK: Check = Check {
    kind: "driver",
    title: "running a driver's code",
    needs: &[&[Source::Samples, Source::Interrupts]],
    layer: Layer::Driver,
    grouping: Grouping::ByProgram,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || {
        "DPCs and ISRs, the System process, and drivers that the rules do not list as `system_drivers`".into()
    },
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence,
    advice: |_| "Update that driver, or switch off its device or the product that it belongs to, and compare.".into(),
    next: &[
        next("hotspots --by module", About::Culprit, Source::Samples),
        next("interrupts", About::Machine, Source::Interrupts),
        CULPRITS_WAITS,
    ],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let (model, code) = (case.model, &case.waits.names.code);
    let has_events = model.has(Source::Interrupts) && model.has(Source::Switches);
    let by_cpu = if has_events { interrupts(case)? } else { FxHashMap::default() };
    let blame = |claim: Claim, driver: Option<ImageId>| Claim {
        culprit: driver.map_or(Party::Machine, Party::Driver),
        place: driver.map(Place::Module),
        ..claim
    };
    Some(Box::new(move |slice, claims| {
        let on_a_cpu = slice.spell.filter(|_| matches!(slice.state, State::Compute | State::Ready));
        let calls = on_a_cpu.and_then(|spell| by_cpu.get(&u64::from(spell.cpu))).map_or(&[][..], Vec::as_slice);
        let later = &calls[calls.partition_point(|(span, _)| span.end <= slice.span.start)..];
        for &(span, driver) in later.iter().take_while(|(span, _)| span.start < slice.span.end) {
            claims.extend(slice.claim_during(span).map(|claim| blame(Claim { via: Some(Via::Cpu), ..claim }, driver)));
        }
        let Some(stack) = slice.stack else { return };
        let (driver, innermost) = (case.site(slice.stack).driver, || code.innermost(stack).image());
        match slice.state {
            _ if slice.in_interrupt && later.first().is_some_and(|(span, _)| span.start < slice.span.end) => {}
            _ if slice.in_interrupt => {
                claims.push(blame(
                    Claim { via: Some(Via::Cpu), is_inferred: true, ..slice.claim() },
                    driver.or_else(innermost),
                ));
            }
            State::Compute if model.process_of(slice.thread).is_system() => {
                claims.push(slice.claim().at(driver.or_else(innermost).map(Place::Module)));
            }
            // A request that reached the disk passed through every filter, whichever is on its stack.
            _ if slice.wait.is_some_and(|wait| !matches!(wait.cause.kind, WaitKind::Other | WaitKind::File)) => {}
            _ if slice.wait.is_some_and(|wait| wait.purpose != Purpose::Held) => {}
            _ => claims.extend(driver.map(|driver| blame(slice.claim(), Some(driver)))),
        }
    }))
}

type Calls = Vec<(Span, Option<ImageId>)>;

/// Each CPU's during the subject's time, in order. The brief ones are left to the samples.
/// One that interrupted another is part of that.
fn interrupts(case: &Case) -> Option<FxHashMap<u64, Calls>> {
    let times = Span::union(case.subject.episodes.iter().map(|episode| episode.span).collect());
    let mut by_cpu = FxHashMap::<u64, Calls>::default();
    for call in case
        .model
        .events
        .of(Source::Interrupts)
        .ok()?
        .iter()
        .filter(|it| it.span().length() >= BRIEF_NS && !it.span().overlapping(&times).is_empty())
    {
        by_cpu.entry(call.number(CPU)).or_default().push((call.span(), call.driver(MODULE)));
    }
    for calls in by_cpu.values_mut() {
        calls.sort_by_key(|(span, _)| span.start);
        calls.dedup_by(|(inner, _), (outer, _)| inner.start < outer.end);
    }
    Some(by_cpu)
}

fn evidence(it: &Told) -> String {
    match 2 * it.share.vias[Via::Cpu as usize] > it.share.time {
        true if it.who.is_empty() => format!("interrupts (DPCs and ISRs) took its CPU for {}", it.time),
        true => format!("the interrupts (DPCs and ISRs) of {} took its CPU for {}", it.who, it.time),
        false => format!("{} went by{}, a driver", it.time, it.place("in")),
    }
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;
    use crate::analysis::graph::Via;

    fn scene(trouble: impl Fn(Script, u64) -> Script) -> Scene {
        let driver = Image::new(r"C:\Windows\System32\drivers\odd.sys", 0xFFFF_F803_5000_0000, 0x4_0000);
        let main = Script::new().repeat(10, |it, _| trouble(it.compute(10 * MS), driver.at(0x2100)).compute(MS));
        Scene::of(Workload { drivers: vec![driver], ..app(main) })
    }

    #[test]
    fn a_dpc_takes_the_cpu() {
        let scene = scene(|it, routine| it.interrupted(routine, 20 * MS));
        let found = scene.problem("driver", "odd.sys", 200.0);
        assert_eq!((found.via, found.place.as_str()), (Some(Via::Cpu), "odd.sys"));
    }

    #[test]
    fn a_filter_runs_on_the_victims_own_thread() {
        assert_eq!(
            scene(|it, filter| it.compute_in_filter(filter, 20 * MS)).problem("driver", "odd.sys", 200.0).via,
            None
        );
    }
}
