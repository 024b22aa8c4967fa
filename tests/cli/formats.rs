//! How results are written, and the exit status.

use std::process::Stdio;

use crate::scenes::{A, app, app_with, assert_mentions, finish, sample};
use crate::support::{TraceFile, command, run, testdata};
use crate::synthetic::samples::{self, STORY_END, story};
use crate::synthetic::{MS, Options, Process, Thread};

fn told_story() -> TraceFile {
    TraceFile::new(story(Options::default(), None).finish(STORY_END))
}

/// Forty processes, with as many samples as their number.
fn crowd() -> TraceFile {
    let mut trace = app();
    for number in 1..=40 {
        let pid = 1000 + 8 * number;
        trace.existing(Process::new(pid, &format!("tool{number:02}.exe")), &[pid + 4], &[]);
        sample(&mut trace, pid + 4, 0..number.into(), &[A]);
    }
    finish(trace, 50)
}

#[test]
fn csv_and_markdown_have_a_header_and_a_line_per_row() {
    let file = told_story();
    let text = |format| file.run(&["hotspots", "--by", "module", "--format", format]).success().stdout;
    let csv = text("csv");
    let lines: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(lines[0][..7], ["module", "samples", "self_ms", "self_pct", "total_ms", "total_pct", "interrupt_ms"]);
    let starts: Vec<_> = lines[1..].iter().map(|line| (line[0], line[1])).collect();
    assert_eq!(starts, [("app.exe", "200"), ("lib.dll", "70"), ("ntoskrnl.exe", "30")]);

    let markdown = text("markdown");
    let table = markdown.lines().filter(|line| line.starts_with('|'));
    let first_cells: Vec<&str> = table.map(|line| line.split('|').nth(1).unwrap().trim()).collect();
    assert_eq!((first_cells[0], &first_cells[2..]), ("module", &["app.exe", "lib.dll", "ntoskrnl.exe"][..]));
    assert!(first_cells[1].contains("--"), "{markdown}");
}

#[test]
fn the_extension_of_the_output_file_picks_the_format() {
    let file = told_story();
    for (name, start) in [("a.csv", "function,"), ("a.json", "["), ("a.parquet", "PAR1"), ("a.arrow", "ARROW1")] {
        let path = file.scratch(name);
        assert_eq!(file.run(&["hotspots", "-o", &path]).success().stdout, "");
        assert!(std::fs::read(&path).unwrap().starts_with(start.as_bytes()), "{name}");
    }
}

#[test]
fn a_table_shows_25_rows_and_other_formats_all() {
    let file = crowd();
    let table = file.run(&["hotspots", "--by", "tool"]).success().stdout;
    assert!(table.contains("tool16.exe") && !table.contains("tool15.exe"), "{table}");
    assert_eq!(file.rows(&["hotspots", "--by", "tool"]).len(), 40);
    let top = file.rows(&["hotspots", "--by", "tool", "--top", "2"]);
    assert_eq!(top.texts("tool"), ["tool40.exe", "tool39.exe"]);
    // Still a share of everything.
    assert!((top[0].number("self_pct") - 100.0 * 40.0 / 820.0).abs() < 0.01);
}

#[test]
fn text_from_a_trace_stays_text() {
    let command_line = "odd.exe \"a,b\" c|d\n'; DROP TABLE x \u{1b}[31m";
    let mut trace = app();
    trace
        .at(MS)
        .start_process(Process::new(200, "odd.exe").command_line(command_line))
        .start_thread(Thread::new(200, 204));
    sample(&mut trace, 204, 2..4, &[A]);
    let file = finish(trace, 10);
    let text = |format| file.run(&["processes", "--process", "odd", "--format", format]).success().stdout;
    assert_eq!(file.rows(&["processes"]).one("pid", 200).text("command_line"), command_line);
    assert!(text("csv").contains(&format!("\"{}\"", command_line.replace('"', "\"\""))));
    assert!(!text("table").contains('\u{1b}'));
    let markdown = text("markdown");
    let row = markdown.lines().find(|line| line.contains("a,b")).unwrap();
    assert!(row.contains(r"c\|d") && row.contains("DROP TABLE"), "{markdown}");
}

#[test]
fn long_names_are_elided_only_in_a_table() {
    let arguments = "std::basic_string<char,std::char_traits<char>,std::allocator<char> >,".repeat(8);
    let class = format!("store::Index<{arguments}int>");
    let mut trace = app();
    trace.at(0).by(104).method_loaded(0x5000_0000..0x5000_0100, &class, "find");
    sample(&mut trace, 104, 1..5, &[0x5000_0010]);
    let file = finish(trace, 10);
    assert!(file.rows(&["hotspots"])[0].text("function").starts_with(&class));
    let table = file.run(&["hotspots"]).success().stdout;
    assert!(table.lines().all(|line| line.chars().count() <= 200), "{table}");
    assert_mentions(&table, &["store::Index<", "find"]);
}

#[test]
fn any_number_of_jobs_gives_the_same_bytes() {
    let (bytes, _) = samples::build().options(|options| options.buffer_size = 2048).play();
    let file = TraceFile::new(bytes);
    for query in ["hotspots", "calltree", "threads", "breakdown", "waits", "stalls", "critical-path", "files"] {
        let [one, many] = ["1", "7"].map(|jobs| file.run(&[query, "--format", "csv", "--jobs", jobs]).success());
        assert_eq!((one.stdout, one.stderr), (many.stdout, many.stderr), "{query}");
    }
}

#[test]
fn warnings_go_to_stderr_and_trip_strict() {
    let mut trace = app_with(Options { events_lost: 5, ..Options::default() });
    sample(&mut trace, 104, 0..3, &[A]);
    let file = finish(trace, 10);
    let output = file.run(&["hotspots", "--format", "json"]);
    assert_mentions(&output.stderr, &["lost"]);
    assert_eq!(output.rows().sum("samples"), 3.0);
    assert_eq!(file.run(&["hotspots", "--quiet"]).success().stderr, "");
    assert_eq!(file.run(&["hotspots", "--strict"]).code, Some(3));
    assert_eq!(file.run(&["hotspots", "--strict", "--quiet"]).code, Some(3));
}

#[test]
fn wrong_usage_is_status_2_with_the_choices() {
    let file = told_story();
    file.run(&["hotspot"]).failure(2, &["hotspots"]);
    file.run(&["hotspots", "--by", "colour"]).failure(2, &["colour", "module"]);
    file.run(&["hotspots", "--format", "yaml"]).failure(2, &["yaml", "json"]);
    file.run(&["hotspots", "--top", "many"]).failure(2, &["many"]);
    file.run(&["hotspots", "--frobnicate"]).failure(2, &["--frobnicate"]);
    file.run(&["callers"]).failure(2, &["callers"]);
}

#[test]
fn what_is_not_a_trace_gets_one_line_with_the_file_and_the_cause() {
    let empty = TraceFile::named("nothing.etl", "");
    let text = TraceFile::named("notes.etl", "Not a trace, only some words.\n".repeat(500));
    let zeros = TraceFile::named("zeros.etl", [0; 70_000]);
    let missing = empty.scratch("absent.etl");
    for (output, words) in [
        (empty.run(&["hotspots"]), ["nothing.etl", "empty"]),
        (text.run(&["hotspots"]), ["notes.etl", "not"]),
        (zeros.run(&[]), ["zeros.etl", "not"]),
        (run([&missing, "hotspots"]), ["absent.etl", "os error 2"]),
    ] {
        assert_eq!(output.failure(1, &words).stderr.lines().count(), 1, "{words:?}");
    }
}

#[test]
fn output_never_replaces_the_trace_and_a_failure_leaves_none() {
    let file = told_story();
    let before = std::fs::read(&file.path).unwrap();
    let output = file.run(&["hotspots", "--format", "csv", "-o", &file.scratch("./trace.etl")]);
    assert!(matches!(output.code, Some(1 | 2)), "{output:#?}");
    assert!(std::fs::read(&file.path).unwrap() == before);

    let result = file.scratch("result.csv");
    std::fs::write(&result, "earlier").unwrap();
    file.run(&["hotspots", "--process", "nosuch", "-o", &result]).failure(1, &["nosuch"]);
    assert_eq!(std::fs::read_to_string(&result).unwrap(), "earlier");
    file.run(&["hotspots", "-o", &file.scratch("no/such/folder.csv")]).failure(1, &["folder.csv"]);
}

#[test]
fn a_closed_pipe_is_success() {
    for format in ["table", "csv", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = command();
        command.arg(testdata("mixed.etl")).args(["threads", "--format", format]).stdout(writer).stderr(Stdio::null());
        assert_eq!(command.status().unwrap().code(), Some(0), "{format}");
    }
}

/// These reports build only the rows that they will show.
#[test]
fn the_top_rows_are_the_first_of_all_and_the_others_are_counted() {
    let reports: [(&str, &[&str]); 5] = [
        ("build.etl", &["files", "--all"]),
        ("packets.etl", &["stalls", "--min", "1ms", "--include-idle"]),
        ("build.etl", &["stalls", "--min", "2ms", "--all"]),
        ("request.etl", &["log"]),
        ("request.etl", &["regions", "--by", "instance"]),
    ];
    for (name, query) in reports {
        let trace = TraceFile::sample(name);
        let all = trace.rows(query);
        assert!(all.len() > 30, "{query:?}");
        for top in [1, 7, all.len() - 1, all.len() + 1] {
            let rows = trace.rows(&[query, &["--top", &top.to_string()]].concat());
            assert!(rows.iter().eq(all.iter().take(top)), "{query:?} --top {top}");
        }
        let table = trace.run(query).success().stdout.replace(',', "");
        assert_mentions(&table, &[&format!("{} more", all.len() - 25)]);
    }
}

#[test]
fn a_number_in_text_is_no_formula() {
    let sql = "SELECT * FROM (VALUES ('-1'), ('+2.5e-3'), ('-1+2'), ('-inf')) t(value)";
    let csv = TraceFile::sample("fast.etl").run(&["sql", sql, "--format", "csv"]).success().stdout;
    assert_eq!(csv, "value\n-1\n+2.5e-3\n'-1+2\n'-inf\n");
}
