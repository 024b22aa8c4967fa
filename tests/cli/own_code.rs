//! The standard library that is compiled into a program is not the user's own code.

use crate::scenes::{assert_mentions, assert_rows};
use crate::support::{Rows, TraceFile, assert_near, programs};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{Image, MS};

/// 200 ms in `std::__adjust_heap` under `std::sort_heap`, and 100 ms in `std::max_element`. `ranking.lines` has the
/// addresses.
fn ranking(folder: &str) -> impl Fn(&[&str]) -> Rows {
    let image = Image::from_map(&format!("{folder}/ranking.map"), r"C:\src\demo\ranking.exe", 0x1_4000_0000);
    let script = Script::new().at(&[0x1110, 0x10A7, 0x10E0].map(|offset| image.at(offset))).compute(200 * MS);
    let script = script.at(&[0x1010, 0x10F0].map(|offset| image.at(offset))).compute(100 * MS);
    let trace = TraceFile::new(Workload::new(1).launch(Program::with_images(&[&image], script)).play().0);
    let symbols = programs(&format!("{folder}/ranking.exe"));
    move |words| trace.rows(&[words, &["--symbols", &symbols]].concat())
}

#[test]
fn time_in_templates_goes_to_the_users_function_and_line() {
    let rows = ranking("variants");
    assert_mentions(rows(&["hotspots"])[0].text("function"), &["std::__adjust_heap"]);
    let lines = rows(&["hotspots", "--by", "own-line"]);
    for (row, (function, line, time)) in lines.iter().zip([("rank_scores", 18, 200.0), ("core::best_score", 11, 100.0)])
    {
        assert_eq!((row.text("function"), row.integer("line")), (function, line));
        assert_near(row.number("self_ms"), time, 2.0);
    }
    assert_eq!(rows(&["hotspots", "--by", "own-address"]).texts("function")[..2], ["rank_scores", "core::best_score"]);
    let finding = rows(&["findings"]).one("kind", "compute");
    assert_eq!(finding.text("place"), "rank_scores (ranking.cpp:18)");
    assert_mentions(finding.text("evidence"), &["rank_scores (ranking.cpp:18)"]);
}

#[test]
fn without_source_files_the_names_tell() {
    let own = ranking("variants/coff")(&["hotspots", "--by", "own-function"]);
    assert_eq!(own.texts("function")[..2], ["rank_scores", "core::best_score"]);
}

#[test]
fn rules_add_libraries_by_namespace_or_by_source() {
    let (rows, folder) = (ranking("variants"), tempfile::tempdir().unwrap());
    let file = folder.path().join("rules.toml");
    let own = |rule: &str| {
        std::fs::write(&file, rule).unwrap();
        rows(&["hotspots", "--by", "own-function", "--rules", file.to_str().unwrap()])
    };
    assert_eq!(own("library_namespaces = ['Core']").texts("function")[..2], ["rank_scores", "ranking_main"]);
    assert_eq!(own(r"library_sources = ['C:\src\demo\*']").texts("function"), ["[system code]"]);
    // A name counts only where no source file speaks against it.
    assert_eq!(own("library_functions = ['rank_*']")[0].text("function"), "rank_scores");
}

#[test]
fn pascals_runtime_library_is_not_the_users() {
    use crate::scenes::{MAIN, PID, finish, sample};

    let image = Image::from_map("pascal/primes.map", r"C:\src\demo\primes.exe", 0x1_0000_0000);
    let mut trace = crate::synthetic::Trace::new();
    trace.existing(crate::synthetic::Process::new(PID, "primes.exe"), &[MAIN], &[&image]);
    // The linker puts the runtime's code after the program's, which takes less than a page.
    for (place, offset) in (0..).zip((0x2000..0x6000).step_by(0x400)) {
        sample(&mut trace, MAIN, place..place + 1, &[image.at(offset), image.inside("primes.FindPrimes")]);
    }
    let rows = finish(trace, 20).rows(&["hotspots", "--by", "own-function", "--symbols", &programs("pascal")]);
    assert_rows(&rows, "function", "self_ms", &[("primes.FindPrimes", 16.0)]);
}
