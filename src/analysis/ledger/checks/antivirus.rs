//! The root was a virus scan: in a scanner's process, or in its driver on the victim's own thread.

use rustc_hash::FxHashSet;

use super::{About, Audience, CULPRITS_CODE, Check, Cost, Grouping, Layer, next};
use crate::analysis::graph::Link;
use crate::analysis::ledger::Party;
use crate::analysis::ledger::case::{Case, Claim, Place, Reader};
use crate::events::Source;
use crate::model::ThreadId;

pub const CHECK: Check = Check {
    kind: "antivirus",
    title: "waiting for virus scans",
    needs: &[&[Source::Wakeups], &[Source::Stacks, Source::WaitStacks]],
    layer: Layer::Scan,
    grouping: Grouping::Together,
    matters_to: Audience::Anyone,
    least_share: 0.1,
    looks_for: || "Code that the rules list as `antivirus`, or a program that a file system filter waits for".into(),
    reader,
    cost: Cost::ReplayWithoutIt,
    evidence: |it| {
        format!("{} spent {} scanning", if it.program.is_empty() { "an antivirus" } else { &it.program }, it.time)
    },
    advice: |_| "Exclude the working folders from real-time scanning, or use a Dev Drive.".into(),
    next: &[next("files", About::Victim, Source::Files), next("waits", About::Victim, Source::Switches), CULPRITS_CODE],
};

fn reader<'a>(case: &'a Case) -> Option<Reader<'a>> {
    let (model, waits) = (case.model, case.waits);
    let is_a_scan = |link: &Link| link.wait(waits).is_some_and(|wait| waits.is_for_a_scan(link.waiter, wait));
    let in_a_scan = case.path.inherit(|outer, link| outer == Some(true) || is_a_scan(link));
    let process_of = |thread: ThreadId| model.threads[thread].process;
    let wakers = case.path.links.iter().filter(|link| is_a_scan(link)).map(|link| process_of(link.waker));
    let scanners: FxHashSet<_> =
        wakers.filter(|&id| !case.subject.has(id) && !model.processes[id].is_system()).collect();
    Some(Box::new(move |slice, claims| {
        let (process, site) = (process_of(slice.thread), case.site(slice.stack));
        let is_known = waits.sites.is_antivirus(model, process) && !case.subject.has(process);
        if is_known || scanners.contains(&process) || slice.link.is_some_and(|link| in_a_scan[link]) {
            claims.push(slice.claim().at(None).inferred_if(!is_known));
        } else if site.antivirus.is_some() {
            let culprit = site.driver.map_or(Party::Machine, Party::Driver);
            claims.push(Claim { culprit, ..slice.claim().at(site.driver.map(Place::Module)) });
        } else if let Some(scanner) =
            slice.wait.filter(|it| waits.is_for_a_scan(slice.thread, it.spell)).and_then(|it| it.spell.waker)
        {
            claims.push(Claim { culprit: Party::Thread(scanner), ..slice.claim().at(None) });
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::super::scene::*;

    #[test]
    fn a_known_driver_is_a_scan() {
        Scene::of(app(Script::new().compute(100 * MS).scanned_by_antivirus(200 * MS))).problem(
            "antivirus",
            "WdFilter.sys",
            200.0,
        );
    }

    #[test]
    fn so_is_any_program_that_a_filter_waits_for() {
        const QUEUES: [&str; 2] = [r"Global\asked", r"Global\scanned"];
        let filter = Image::new(r"C:\Windows\System32\drivers\guard.sys", 0xFFFF_F803_5000_0000, 0x4_0000);
        let scanner = Script::new().repeat(11, |it, _| it.wait_for_work(QUEUES[0]).compute(20 * MS).signal(QUEUES[1]));
        let close = |it: Script, _| it.compute(10 * MS).close_through_scanner(r"C:\a.obj", filter.at(0x3200), QUEUES);
        let run = app(Script::new().repeat(10, close)).existing(program("guard.exe", scanner));
        assert!(
            Scene::of(Workload { drivers: vec![filter], ..run }).problem("antivirus", "guard.exe", 200.0).is_inferred
        );
    }
}
