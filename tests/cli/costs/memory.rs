//! `memory`

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{MAIN, PID, assert_export_agrees, scene};
use crate::support::TraceFile;
use crate::synthetic::memory::{COMMIT, DECOMMIT, RELEASE, RESERVE, RESET};
use crate::synthetic::{MS, Process, SECOND, Thread, US};

const PAGE: u64 = 4096;
const HEAP: u64 = 0x2000_0000;

fn bytes(pages: usize) -> f64 {
    (pages as u64 * PAGE) as f64
}

#[test]
fn growth_equals_a_count_of_single_pages() {
    for seed in 0..8 {
        let (rng, mut trace) = (&mut Rng::with_seed(seed), scene());
        let (mut held, mut asked, mut freed, mut peak) = (BTreeSet::new(), 0, 0, 0);
        for turn in 1..400 {
            let first = rng.u64(..300);
            let (pages, flags) =
                (first..first + rng.u64(1..40), [COMMIT, COMMIT, DECOMMIT, RELEASE, RESERVE, RESET][rng.usize(..6)]);
            let at = trace.at(turn * MS).cpu(rng.u16(..4)).by(MAIN);
            at.virtual_memory(PID, flags, HEAP + first * PAGE, (pages.end - first) * PAGE);
            if flags == COMMIT {
                asked += pages.clone().count();
                held.extend(pages);
            } else if flags == DECOMMIT || flags == RELEASE {
                freed += pages.filter(|page| held.remove(page)).count();
            }
            peak = peak.max(held.len());
        }
        let file = TraceFile::new(trace.finish(SECOND));
        let sums = [("committed_bytes", bytes(asked)), ("freed_bytes", bytes(freed))];
        let growth = [("peak_growth_bytes", bytes(peak)), ("growth_bytes", bytes(held.len()))];
        file.rows(&["memory"]).one("pid", PID).assert(&sums).assert(&growth);
        let steps = file.rows(&["memory", "--by", "time"]);
        assert_eq!(sums.map(|(column, _)| (column, steps.sum(column))), sums);
        steps.last().unwrap().assert(&growth[1..]);
        assert_eq!(file.rows(&["hotspots", "--weight", "commit"]).sum("self"), bytes(asked));
    }
}

#[test]
fn memory_from_before_the_trace_is_not_guessed_and_a_release_need_not_state_its_size() {
    let mut trace = scene();
    trace.at(MS).by(MAIN).virtual_memory(PID, RELEASE, 0x9000_0000, 500 * PAGE);
    trace.at(2 * MS).by(MAIN).virtual_memory(PID, RESERVE, HEAP, 100 * PAGE);
    trace.at(3 * MS).by(MAIN).virtual_memory(PID, COMMIT, HEAP + 10 * PAGE, 7 * PAGE);
    trace.at(4 * MS).by(MAIN).virtual_memory(PID, RELEASE, HEAP, 0);
    let rows = TraceFile::new(trace.finish(9 * MS)).rows(&["memory"]);
    rows[0].assert(&[("freed_bytes", bytes(7)), ("peak_growth_bytes", bytes(7)), ("growth_bytes", 0.0)]);
}

#[test]
fn a_child_owns_what_its_parent_commits_for_it_and_takes_its_growth_away_at_its_exit() {
    let mut trace = scene();
    // Both have one pid, and use the same addresses.
    for (start, name, pages) in [(10 * MS, "first.exe", 50), (30 * MS, "second.exe", 20)] {
        trace.at(start - 20 * US).by(MAIN).virtual_memory(0, RESERVE | COMMIT, 0x1_0000, 32 * PAGE);
        trace.at(start - 10 * US).by(MAIN).virtual_memory(200, COMMIT, 0x10_0000, 3 * PAGE);
        trace.at(start).by(MAIN).start_process(Process::new(200, name).parent(PID)).start_thread(Thread::new(200, 204));
        trace.at(start + MS).by(204).virtual_memory(200, COMMIT, HEAP, pages * PAGE);
        trace.at(start + 12 * MS).by(204).end_thread(204).end_process(200, 0);
    }
    let file = TraceFile::new(trace.finish(50 * MS));
    let rows = file.rows(&["memory"]);
    assert_eq!(rows.texts("process"), ["first.exe", "second.exe"]);
    assert_eq!([0, 1].map(|row| rows[row].number("growth_bytes")), [85, 55].map(bytes));
    let steps = file.rows(&["memory", "--by", "time", "--step", "10ms"]);
    assert_eq!(Vec::from_iter(steps.iter().map(|row| row.number("growth_bytes"))), [35, 85, 35, 55, 0].map(bytes));
    assert_export_agrees(&file, &[], &["memory", "memory --by time", "memory --process second"]);
}

#[test]
fn only_the_growth_of_a_process_older_than_the_trace_is_in_doubt() {
    let mut trace = scene();
    trace.at(MS).start_process(Process::new(900, "new.exe")).start_thread(Thread::new(900, 904));
    trace.at(2 * MS).by(904).virtual_memory(900, COMMIT, HEAP, 5 * PAGE);
    trace.at(3 * MS).by(MAIN).virtual_memory(PID, COMMIT, HEAP, 2 * PAGE);
    let file = TraceFile::new(trace.finish(SECOND));
    assert!(file.run(&["memory"]).success().stdout.contains("In doubt: 8,192 bytes"));
    assert!(!file.run(&["memory", "--process", "new"]).success().stdout.contains("In doubt"));
}
