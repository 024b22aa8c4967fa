//! Reports with real symbols. Times are those scripted in `synthetic::samples`; lines are those in the sources.

use crate::scenes::{MAIN, PID, app, assert_mentions, finish, sample};
use crate::support::{Output, Rows, TraceFile, assert_near, testdata};
use crate::synthetic::{MS, Process, samples};

fn run(file: &TraceFile, folder: &str, args: &[&str]) -> Output {
    file.run(&[args, &["--symbols", testdata("programs").join(folder).to_str().unwrap()]].concat())
}

fn mixed(args: &[&str]) -> Rows {
    let args = [args, &["--process", "viewer", "--format", "json"]].concat();
    run(&TraceFile::sample("mixed.etl"), "mixed", &args).rows()
}

fn pascal(args: &[&str]) -> Rows {
    run(&TraceFile::sample("pascal.etl"), "pascal", &[args, &["--format", "json"]].concat()).rows()
}

/// Each stretch of computing may gain or lose a sample at its ends.
#[track_caller]
fn assert_ms(rows: &Rows, column: &str, expected: &[(&str, f64)]) {
    for &(function, time) in expected {
        assert_near(rows.one("function", function).number(column), time, 2.0);
    }
}

#[test]
fn one_profile_spans_mingw_msvc_and_a_child_process() {
    let rows = mixed(&["hotspots"]);
    assert_eq!((rows[0].text("function"), rows[0].text("module")), ("transform_block", "codec.dll"));
    assert_ms(&rows, "self_ms", &[("transform_block", 400.0), ("pack_bits", 110.0), ("codec_checksum", 20.0)]);
    assert_ms(&rows, "self_ms", &[("gfx::Canvas::shade_row", 60.0), ("gfx::Buffer<int,1024>::fill", 30.0)]);
    assert_ms(&rows, "self_ms", &[("parse_token", 72.0), ("measure_text", 90.0), ("viewer_main", 0.0)]);
    // Inlined functions; is_space is in two.
    assert_ms(&rows, "self_ms", &[("quantize", 80.0), ("gfx::blend", 180.0), ("gfx::clamp", 60.0), ("is_space", 66.0)]);
    assert_ms(
        &rows,
        "total_ms",
        &[("transform_block", 480.0), ("gfx::blend", 240.0), ("gfx::Canvas::shade_row", 300.0)],
    );
    assert_ms(
        &rows,
        "total_ms",
        &[("layout_page", 120.0), ("viewer_main", 320.0), ("main", 940.0), ("save_image", 610.0)],
    );
    assert_near(rows.sum("self_pct"), 100.0, 0.1);
}

#[test]
fn by_line() {
    let rows = mixed(&["hotspots", "--by", "line"]);
    for (function, file, line, time) in [
        ("gfx::blend", "render.cpp", 18, 180.0),
        ("gfx::clamp", "render.cpp", 11, 60.0),
        ("hash_step", "viewer.c", 16, 72.0),
        ("parse_token", "viewer.c", 22, 72.0),
    ] {
        let row = rows.with("function", function).one("line", line);
        assert!(row.text("file").ends_with(file), "{row:?}");
        assert_near(row.number("self_ms"), time, 2.0);
    }
    // A caller's time is on the line of the call, not on the one it returns to.
    assert_near(rows.with("function", "viewer_main").one("line", 64).number("total_ms"), 200.0, 2.0);
    assert_near(rows.with("function", "gfx::Canvas::draw_scene").one("line", 47).number("total_ms"), 300.0, 2.0);
}

#[test]
fn by_own_function_charges_a_library_to_its_caller() {
    let rows = mixed(&["hotspots", "--by", "own-function", "--mine", "*.exe"]);
    assert_eq!(rows[0].text("function"), "save_image");
    assert_ms(&rows, "self_ms", &[("save_image", 610.0), ("gfx::blend", 180.0)]);
    assert_eq!(rows.with("module", "codec.dll").sum("self_ms"), 0.0);
}

#[test]
fn a_function_that_blocks_shows_in_waiting_time() {
    let rows = mixed(&["hotspots", "--by", "own-function", "--time", "wait"]);
    assert_ms(&rows, "self_ms", &[("run_renderer", 979.0), ("save_image", 35.0), ("viewer_main", 14.0)]);
    assert_mentions(mixed(&["waits"])[0].text("site"), &["run_renderer"]);
}

#[test]
fn callers_and_callees_cross_modules_and_inlining() {
    let callers = mixed(&["callers", "is_space"]);
    assert_eq!(callers.len(), 2);
    assert_ms(&callers, "total_ms", &[("parse_token", 36.0), ("measure_text", 30.0)]);
    let callers = mixed(&["callers", "codec_encode"]);
    assert_eq!((callers.texts("function"), callers.texts("module")), (vec!["save_image"], vec!["render.exe"]));
    let callees = mixed(&["callees", "save_image"]);
    assert_eq!(callees.texts("function")[..2], ["codec_encode", "codec_checksum"]);
    assert_ms(&callees, "total_ms", &[("codec_encode", 590.0), ("codec_checksum", 20.0)]);
}

#[test]
fn recursion_counts_once_among_callers() {
    assert_ms(&mixed(&["callers", "layout_page"]), "total_ms", &[("viewer_main", 120.0), ("layout_page", 80.0)]);
    assert_ms(&mixed(&["callees", "layout_page"]), "total_ms", &[("measure_text", 120.0), ("layout_page", 80.0)]);
}

#[test]
fn a_function_not_in_the_profile_is_an_error_with_suggestions() {
    run(&TraceFile::sample("mixed.etl"), "mixed", &["callers", "parse_tokn"])
        .failure(1, &["parse_tokn", "parse_token"]);
}

/// The functions of the subtree at `root`, each with its depth below it.
fn subtree<'a>(tree: &'a Rows, root: &str) -> Vec<(i64, &'a str)> {
    let start = tree.iter().position(|row| row.text("function") == root).unwrap();
    let rows =
        tree[start..].iter().map(|row| (row.integer("depth") - tree[start].integer("depth"), row.text("function")));
    rows.enumerate().take_while(|&(index, (depth, _))| index == 0 || depth > 0).map(|(_, row)| row).collect()
}

#[test]
fn the_call_tree_is_in_tree_order_with_the_biggest_child_first() {
    let tree = mixed(&["calltree"]);
    let saving = [(0, "save_image"), (1, "codec_encode"), (2, "transform_block"), (3, "quantize"), (2, "pack_bits")];
    assert_eq!(subtree(&tree, "save_image"), [&saving[..], &[(1, "codec_checksum")]].concat());
    assert_ms(&tree, "total_ms", &[("transform_block", 480.0), ("save_image", 610.0)]);
    assert_ms(&tree, "self_ms", &[("transform_block", 400.0), ("save_image", 0.0)]);
    assert_near(tree.sum("self_ms"), 1260.0, 3.0);

    let inverted = mixed(&["calltree", "--bottom-up"]);
    assert_near(inverted[0].number("total_ms"), 400.0, 2.0);
    assert_eq!(
        subtree(&inverted, "transform_block")[..4],
        [(0, "transform_block"), (1, "codec_encode"), (2, "save_image"), (3, "main")]
    );
}

#[test]
fn annotate_puts_time_beside_the_source() {
    let sources = testdata("programs/src");
    let source = ["--source", sources.to_str().unwrap()];
    let lines = mixed(&[&["annotate", "gfx::Canvas::draw_scene"], &source[..]].concat());
    assert_near(lines.one("line", 45).number("total_ms"), 30.0, 2.0);
    assert_near(lines.one("line", 47).number("total_ms"), 300.0, 2.0);
    assert_mentions(lines.one("line", 47).text("source"), &["shade_row(row, row * 5);"]);

    let lines = pascal(&[&["annotate", "sieve.TSieve.CrossOut"], &source[..]].concat());
    for (line, time, text) in [(27, 120.0, "while Multiple"), (29, 360.0, ":= True"), (30, 120.0, "Inc(Multiple")] {
        assert_near(lines.one("line", line).number("self_ms"), time, 2.0);
        assert_mentions(lines.one("line", line).text("source"), &[text]);
    }
}

#[test]
fn free_pascal_has_a_flat_profile_and_a_call_graph() {
    let rows = pascal(&["hotspots"]);
    assert_ms(&rows, "self_ms", &[("sieve.TSieve.CrossOut", 600.0), ("sieve.TSieve.CountPrimes", 240.0)]);
    assert_ms(
        &rows,
        "total_ms",
        &[("sieve.TSieve.Run", 640.0), ("primes.FindPrimes", 880.0), ("sieve.DigitSum", 80.0)],
    );
    // Pascal ignores case, and its programmers leave out the unit.
    assert_eq!(pascal(&["callers", "crossout"]).texts("function"), ["sieve.TSieve.Run"]);
    assert_eq!(
        pascal(&["callees", "primes.FindPrimes"]).texts("function"),
        ["sieve.TSieve.Run", "sieve.TSieve.CountPrimes"]
    );
}

#[test]
fn stripped_programs_still_rank_their_functions() {
    let file = TraceFile::new(samples::mixed("stripped").play().0);
    let rows = run(&file, "stripped", &["hotspots", "--format", "json"]).rows();
    let expected = [
        ("codec.dll", "sub_1060", 480.0),
        ("render.exe", "sub_10f0", 300.0),
        ("viewer.exe", "sub_1000", 180.0),
        ("viewer.exe", "sub_10c0", 120.0),
        ("codec.dll", "sub_1390", 110.0),
        ("render.exe", "sub_10c0", 30.0),
    ];
    for (rank, (module, function, time)) in expected.into_iter().enumerate() {
        assert_eq!((rows[rank].text("module"), rows[rank].text("function")), (module, function));
        assert_near(rows[rank].number("self_ms"), time, 2.0);
    }
    assert_ms(&rows, "total_ms", &[("codec_encode", 590.0), ("codec_checksum", 20.0)]);
}

#[test]
fn without_the_binaries_addresses_are_ranked() {
    let file = TraceFile::sample("pascal.etl");
    let rows = run(&file, "pascal", &["hotspots", "--by", "address", "--format", "json"]).rows();
    assert_near(rows.one("address", "primes.exe+0x9a40").number("self_ms"), 120.0, 2.0);
    assert_near(file.rows(&["hotspots", "--by", "address", "--no-symbols"])[0].number("self_ms"), 120.0, 2.0);
    assert_ms(&file.rows(&["hotspots", "--no-symbols"]), "self_ms", &[("[primes.exe]", 960.0)]);
}

#[test]
fn modules_say_which_symbols_were_used_or_refused() {
    let modules = mixed(&["modules"]);
    assert_mentions(modules.one("module", "render.exe").text("symbols"), &["render.pdb"]);
    assert_mentions(modules.one("module", "codec.dll").text("symbols"), &["dwarf"]);
    assert_near(modules.one("module", "codec.dll").number("samples"), 610.0, 2.0);
    // Another build of the same program.
    let other = run(&TraceFile::sample("mixed.etl"), "variants/x86", &["hotspots", "--format", "json"]);
    assert_mentions(&other.stderr, &["symbol"]);
    assert_eq!(other.rows().texts("function")[..3], ["[codec.dll]", "[render.exe]", "[viewer.exe]"]);
}

#[test]
fn dotnet_methods_are_named_by_process_and_time() {
    const CODE: u64 = 0x5000_0000;
    let mut trace = app();
    trace.existing(Process::new(PID + 100, "native.exe"), &[204], &[]);
    trace.at(MS).by(MAIN).method_loaded(CODE..CODE + 0x40, "Shop.Cart", "Add");
    sample(&mut trace, MAIN, 2..3, &[CODE + 0x3F, CODE + 0x110]);
    trace.at(4 * MS).by(MAIN).method_unloaded(CODE..CODE + 0x40, "Shop.Cart", "Add");
    trace.at(5 * MS).by(MAIN).method_loaded(CODE..CODE + 0x20, "Shop.Cart", "Total");
    sample(&mut trace, MAIN, 6..8, &[CODE, CODE + 0x110]);
    sample(&mut trace, MAIN, 8..12, &[CODE + 0x20]);
    sample(&mut trace, 204, 12..20, &[CODE]);
    // Compiled before the trace began, so named only at its end.
    trace.at(29 * MS).by(MAIN).method_rundown(CODE + 0x100..CODE + 0x180, "Shop.Program", "Main");
    let rows = finish(trace, 30).rows(&["hotspots"]);
    for (function, time) in
        [("Shop.Cart.Add", 1.0), ("Shop.Cart.Total", 2.0), ("Shop.Program.Main", 3.0), ("[unknown code]", 12.0)]
    {
        rows.one("function", function).assert(&[("total_ms", time)]);
    }
}
