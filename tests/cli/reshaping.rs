//! `--fold`, `--group`, `--exclude`, `--root` and `--not-process`.

use etl_analyze::{Options, Trace};

use crate::scenes::{A, B, C, EXE, HELPER, MAIN, NTDLL, app, assert_mentions, assert_rows, finish, sample};
use crate::support::{Rows, TraceFile, assert_near, programs, run};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{Image, MS};

/// 31 ms in five stacks, whose times are powers of two so that any sum tells which were counted.
fn scene() -> TraceFile {
    let mut trace = app();
    sample(&mut trace, MAIN, 0..1, &[EXE, NTDLL]);
    sample(&mut trace, MAIN, 1..3, &[A, EXE, NTDLL]);
    sample(&mut trace, MAIN, 3..7, &[B, A, EXE, NTDLL]);
    sample(&mut trace, MAIN, 7..15, &[A, C, B, A, EXE, NTDLL]);
    sample(&mut trace, HELPER, 15..31, &[C, NTDLL]);
    finish(trace, 40)
}

/// The flame graph's stacks with their milliseconds, in short and in order.
fn stacks(trace: &TraceFile, options: &[&str]) -> Vec<String> {
    let file = trace.scratch("out.folded");
    trace.run(&[&["flamegraph", "-o", &file], options].concat()).success();
    let short = |line: &str| {
        let line = line.strip_prefix("app.exe;").unwrap().strip_suffix("000").unwrap();
        line.replace(['[', ']'], "").replace(".dll", "").replace(".exe", "")
    };
    let mut lines: Vec<String> = std::fs::read_to_string(file).unwrap().lines().map(short).collect();
    lines.sort();
    lines
}

fn busy(rows: Rows) -> Rows {
    Rows(rows.iter().filter(|row| row.number("self_ms") > 0.0).cloned().collect())
}

#[test]
fn a_folded_frame_gives_its_time_to_its_caller() {
    let trace = scene();
    assert_eq!(stacks(&trace, &["--fold", "a!*"]), ["ntdll;app 3", "ntdll;app;b 4", "ntdll;app;b;c 8", "ntdll;c 16"]);
    // With no caller left, the outermost frame keeps the time.
    assert_eq!(stacks(&trace, &["--fold", "*"]), ["ntdll 31"]);
    assert_eq!(stacks(&trace, &["--fold", "ntdll!*", "--fold", "?.dll!*"]), ["app 15", "ntdll 16"]);
}

#[test]
fn neighbours_in_a_group_become_one_frame() {
    let (trace, groups) = (scene(), ["--group", "a!*=Lib", "--group", "b!*=Lib"]);
    assert_eq!(stacks(&trace, &groups), ["ntdll;app 1", "ntdll;app;Lib 6", "ntdll;app;Lib;c;Lib 8", "ntdll;c 16"]);
    let without_c = stacks(&trace, &[&groups[..], &["--fold", "c!*"]].concat());
    assert_eq!(without_c, ["ntdll 16", "ntdll;app 1", "ntdll;app;Lib 14"]);
    assert_eq!(stacks(&trace, &[&groups[..], &["--root", "Lib"]].concat()), ["Lib 6", "Lib;c;Lib 8"]);
    for (by, column) in
        [("function", "function"), ("own-line", "function"), ("module", "module"), ("address", "address")]
    {
        let rows = trace.rows(&[&["hotspots", "--by", by], &groups[..]].concat());
        rows.one(column, "Lib").assert(&[("self_ms", 14.0), ("total_ms", 14.0)]);
        assert_eq!(rows.sum("self_ms"), 31.0, "{by}");
    }
    let callers = trace.rows(&[&["callers", "Lib"], &groups[..]].concat());
    assert_rows(&callers, "function", "total_ms", &[("[app.exe]", 14.0), ("[c.dll]", 8.0)]);
}

#[test]
fn excluding_and_rooting_choose_stacks_for_every_grouping() {
    let trace = scene();
    assert_eq!(stacks(&trace, &["--exclude", "b!*"]), ["ntdll;app 1", "ntdll;app;a 2", "ntdll;c 16"]);
    // It begins at the outermost call, and what is excluded is looked for in all of the stack, folded or not.
    assert_eq!(stacks(&trace, &["--root", "a!*"]), ["a 2", "a;b 4", "a;b;c;a 8"]);
    assert_eq!(stacks(&trace, &["--root", "c!*", "--exclude", "b!*", "--fold", "b!*"]), ["c 16"]);
    assert_eq!(stacks(&trace, &["--root", "b!*", "--root", "c!*"]), ["b 4", "b;c;a 8", "c 16"]);
    for by in ["function", "own-function", "line", "address", "own-address", "module", "process", "thread", "tool"] {
        let rows = trace.rows(&["hotspots", "--by", by, "--root", "a!*", "--exclude", "c!*"]);
        assert_eq!((rows.sum("self_ms"), rows.sum("self_pct").round()), (6.0, 100.0), "{by}");
    }
    let title = trace.run(&["calltree", "--root", "a!*", "--exclude", "c!*"]).success().stdout;
    assert_mentions(&title, &["rooted at a!*, excluding c!*"]);
}

#[test]
fn a_rules_file_reshapes_a_trace_and_its_export_and_loses_nothing() {
    let trace = scene();
    let (rules, export) = (trace.scratch("rules.toml"), trace.scratch("export"));
    let text = "Fold = ['app!*', 'absent*']\nGROUP = ['a!*=My Lib']\nexclude = ['C.DLL!*']\nroot = ['ntdll!*']\n";
    std::fs::write(&rules, text).unwrap();
    assert_eq!(stacks(&trace, &["--rules", &rules]), ["ntdll 1", "ntdll;My Lib 2", "ntdll;My Lib;b 4"]);
    trace.run(&["export", &export, "--rules", &rules]).success();
    for source in [&[trace.path.to_str().unwrap(), "--rules", &rules][..], &[&export]] {
        let rows = |words: &[&str]| run([source, words, &["--format", "json"]].concat()).rows();
        assert_eq!(rows(&["hotspots", "--by", "thread"]).sum("self_ms"), 7.0);
        let expected = [("[ntdll.dll]", 1.0), ("My Lib", 6.0)];
        assert_rows(&busy(rows(&["hotspots", "--fold", "b!*"])), "function", "self_ms", &expected);
    }
    trace.run(&["export", &trace.scratch("csv"), "--format", "csv", "--rules", &rules]).success();
    assert_eq!(std::fs::read_to_string(trace.scratch("csv/samples.csv")).unwrap().lines().count(), 1 + 31);
    trace.run(&["export", &trace.scratch("other"), "--fold", "a!*"]).failure(2, &["when querying"]);
    std::fs::write(&rules, "group = ['a!*']").unwrap();
    trace.run(&["hotspots", "--rules", &rules]).failure(1, &["GLOB=NAME"]);
}

#[test]
fn what_matches_nothing_is_an_error_with_the_nearest_names() {
    let (trace, symbols) = (TraceFile::sample("mixed.etl"), programs("mixed"));
    let hotspots = |option, value| trace.run(&["hotspots", option, value, "--symbols", &symbols]);
    hotspots("--root", "viewer_mian").failure(1, &["--root", "nearest are viewer_main"]);
    hotspots("--root", "gfx::").failure(1, &["gfx::blend", "name one"]);
    hotspots("--fold", "gfx::blnd*").failure(1, &["--fold", "nearest are gfx::blend"]);
    hotspots("--exclude", "codex!*").failure(1, &["nearest modules are codec.dll"]);
    hotspots("--group", "codec.dll=Codec").failure(1, &["write codec.dll!*"]);
    hotspots("--group", "operator==").failure(2, &["GLOB=NAME"]);
    hotspots("--not-process", "absent").failure(1, &["render.exe"]);
    trace.run(&["breakdown", "--fold", "*"]).failure(2, &["uses none"]);
}

#[test]
fn waits_and_inlined_functions_are_reshaped_too() {
    let (trace, symbols) = (TraceFile::sample("mixed.etl"), programs("mixed"));
    let rows = |words: &[&str]| trace.rows(&[words, &["--symbols", &symbols]].concat());
    let waits = rows(&["waits", "--fold", "run_renderer", "--exclude", "save_image"]);
    assert_eq!(waits.texts("site"), ["viewer_main", "viewer_main"]);
    assert_eq!(waits.texts("kind"), ["child", "disk"]);
    let waiting = rows(&["hotspots", "--time", "wait", "--root", "save_image"]);
    assert_near(waiting.sum("self_ms"), 35.0 + 4.0, 0.1);
    // gfx::blend and gfx::clamp are inlined into shade_row.
    for by in ["function", "address"] {
        let folded = rows(&["hotspots", "--by", by, "--fold", "gfx::blend", "--fold", "render!gfx::clamp"]);
        assert_near(folded.with("function", "gfx::Canvas::shade_row").sum("self_ms"), 300.0, 2.0);
    }
}

#[test]
fn findings_see_the_stacks_as_recorded() {
    let (exe, runtime) = (Image::new(r"C:\app.exe", EXE, 0x1000), Image::new(r"C:\ucrtbased.dll", A, 0x1000));
    let script = Script::new().at(&[EXE + 8]).compute(100 * MS).at(&[A + 8, EXE + 8]).compute(200 * MS);
    let trace = TraceFile::new(Workload::new(2).launch(Program::with_images(&[&exe, &runtime], script)).play().0);
    for option in ["--fold", "--exclude"] {
        let found = trace.rows(&["findings", option, "ucrtbased!*"]).one("kind", "debug-build");
        assert_near(found.number("cost_ms"), 200.0, 2.0);
    }
}

#[test]
fn a_comparison_needs_a_match_on_one_side_only() {
    let (mut before, after) = (app(), scene());
    sample(&mut before, MAIN, 0..5, &[EXE, NTDLL]);
    before.at(0).existing_process(crate::synthetic::Process::new(300, "scanner.exe"));
    before.at(0).existing_image(100, &crate::scenes::image(r"C:\app\old.dll", 0x5000_1000));
    sample(&mut before, MAIN, 5..8, &[0x5000_1000, EXE, NTDLL]);
    let before = finish(before, 40);
    let diff = |options: &[&str]| {
        let sides = ["diff", before.path.to_str().unwrap(), after.path.to_str().unwrap(), "hotspots", "--all"];
        run([&sides[..], options, &["--format", "json"]].concat())
    };
    let rows = diff(&["--fold", "old!*", "--fold", "?.dll!*", "--not-process", "scanner"]).rows();
    rows.one("function", "[app.exe]").assert(&[("before_ms", 8.0), ("after_ms", 15.0)]);
    diff(&["--fold", "absent!*"]).failure(1, &["absent!*"]);
    diff(&["--not-process", "absent"]).failure(1, &["absent"]);
}

#[test]
fn a_process_is_left_out_without_its_descendants() {
    let trace = TraceFile::sample("mixed.etl");
    let export = TraceFile { path: trace.scratch("export").into(), folder: tempfile::tempdir().unwrap() };
    trace.run(&["export", &trace.scratch("export"), "--not-process", "viewer"]).success();
    for (source, options) in [(&trace, &["--not-process", "view*"][..]), (&export, &[])] {
        let rows = |words: &[&str]| source.rows(&[words, options].concat());
        assert_eq!(rows(&["hotspots", "--by", "tool"]).texts("tool"), ["render.exe"]);
        assert!(rows(&["processes"]).with("process", "viewer.exe").is_empty());
        assert!(rows(&["modules"]).with("module", "viewer.exe").is_empty());
    }
    // slow.etl has an unrelated indexer, which is the busiest program without the viewer.
    let slow = TraceFile::sample("slow.etl");
    assert!(!slow.run(&["waits", "--not-process", "viewer"]).success().stdout.contains("viewer.exe"));
    assert_eq!(slow.rows(&["findings", "--not-process", "*index*"])[0].text("victim"), "viewer.exe");
    trace.run(&["hotspots", "--process", "render", "--not-process", "render"]).failure(1, &["leaves nothing"]);
}

#[test]
fn the_library_takes_the_same_options() {
    let file = scene();
    let trace = Trace::open(&file.path).unwrap();
    let hottest = |options: Options| {
        let rows = trace.query("hotspots", &options).unwrap();
        let name = rows.column("function").unwrap().str().unwrap().get(0).unwrap().to_owned();
        (name, rows.column("self_ms").unwrap().f64().unwrap().get(0).unwrap())
    };
    assert_eq!(hottest(Options::new().root("a!*").exclude("c!*").fold("b!*").group("a!*", "x=y")), ("x=y".into(), 6.0));
    assert_eq!(hottest(Options::new()), ("[c.dll]".into(), 16.0));
    assert!(trace.query("hotspots", &Options::new().process("app").not_process("app")).is_err());
}
