//! The report, flame graphs and the timeline, as files. `tests/browser` opens them in real viewers.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{TraceFile, assert_near};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{Image, MS, Process, Thread, Trace, US, reason};

const MARKUP: &str = r#"<img src=x onerror=alert(1)>"'&<!--<script>]]>"#;

/// The browser's tests need some of these traces too, and name a folder to leave them in.
fn shared_with_browser(name: &str, bytes: Vec<u8>) -> TraceFile {
    if let Some(folder) = std::env::var_os("PICTURE_TRACES") {
        std::fs::write(std::path::Path::new(&folder).join(name), &bytes).unwrap();
    }
    TraceFile::named(name, bytes)
}

fn draw(trace: &TraceFile, args: &[&str], name: &str) -> String {
    let path = trace.scratch(name);
    trace.run(&[args, &["-o", &path]].concat()).success();
    std::fs::read_to_string(path).unwrap()
}

fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once('<').unwrap().0).unwrap()
}

fn events_of(trace: &TraceFile, args: &[&str]) -> Vec<Value> {
    let file: Value = serde_json::from_str(&draw(trace, &[&["timeline"], args].concat(), "timeline.json")).unwrap();
    file["traceEvents"].as_array().unwrap().clone()
}

/// Samples of 1 ms: three in `a` and two in `b`, both called by `main`, and one in a library that has no names.
fn profile(extra_in_a: usize) -> TraceFile {
    let (app, library) =
        (Image::new(r"C:\app\app.exe", 0x40_0000, 0x1000), Image::new(r"C:\app\z.dll", 0x50_0000, 0x1000));
    let [main, a, b] = [0x60_0000, 0x60_1000, 0x60_2000];
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[101], &[&app, &library]);
    trace.at(0).sampling_starts(MS);
    for (address, name) in [(main, "main"), (a, "a;1"), (b, "b")] {
        trace.at(1).by(101).method_loaded(address..address + 0x100, "App", name);
    }
    let [main, a, b, start] = [main + 8, a + 8, b + 8, app.at(0x10)];
    let stacks = [
        vec![vec![a, main, start]; 3 + extra_in_a],
        vec![vec![b, main, start]; 2],
        vec![vec![library.at(0x10), library.at(0x20), library.at(0x30), main, start]],
    ];
    for (time, stack) in (1..).zip(stacks.concat()) {
        trace.at(time * MS).sample_with_stack(101, &stack);
    }
    TraceFile::new(trace.finish(100 * MS))
}

/// The frames of each folded stack, without their modules, and its microseconds.
fn stacks_of(folded: &str) -> Vec<(Vec<&str>, u64)> {
    let parse = |line| {
        let (stack, time) = str::rsplit_once(line, ' ').unwrap();
        (stack.split(';').map(|frame| frame.split(" [").next().unwrap()).collect(), time.parse().unwrap())
    };
    folded.lines().map(parse).collect()
}

#[test]
fn folded_stacks_run_from_the_tool_to_the_innermost_function() {
    let folded = draw(&profile(0), &["flamegraph"], "stacks.folded");
    let stack = |innermost| vec!["app.exe", "[app.exe]", "App.main", innermost];
    assert_eq!(stacks_of(&folded), [(stack("App.a:1"), 3000), (stack("App.b"), 2000), (stack("[z.dll]"), 1000)]);
}

#[test]
fn a_flame_graph_gives_each_box_its_total() {
    let svg = draw(&profile(0), &["flamegraph"], "flames.svg");
    for text in ["6.0 ms of CPU time", "all (6,000 µs, 100%)", "(3,000 µs, 50.00%)", "[z.dll] (1,000 µs, 16.67%)"] {
        assert!(svg.contains(text), "no {text}");
    }
}

#[test]
fn flame_graphs_count_the_time_that_is_asked_for() {
    let main = Script::new().function(1).compute(30 * MS).function(2).sleep(50 * MS).compute(MS / 10);
    let trace = TraceFile::new(Workload::new(1).launch(Program::new(r"C:\app\app.exe", main)).play().0);
    for (time, expected) in [("cpu", 30.0), ("wait", 50.0), ("wall", 80.0)] {
        let folded = draw(&trace, &["flamegraph", "--process", "app", "--time", time], "stacks.folded");
        let total: u64 = stacks_of(&folded).iter().map(|(_, time)| time).sum();
        assert_near(total as f64 / 1000.0, expected, 1.5);
    }
}

#[test]
fn the_timeline_shows_a_stall_its_cause_and_its_waker() {
    let events = events_of(&TraceFile::sample("packets.etl"), &[]);
    let tid = |name: &str| {
        &events.iter().find(|it| it["name"] == "thread_name" && it["args"]["name"] == name).unwrap()["tid"]
    };
    let number = |event: &Value, field: &str| event[field].as_f64().unwrap();
    let longest = |thread: &str, name: &str| {
        let tid = tid(thread);
        let found = events.iter().filter(|it| &it["tid"] == tid && it["name"] == name);
        found.max_by(|a, b| number(a, "dur").total_cmp(&number(b, "dur"))).unwrap()
    };
    let (stall, write) = (longest("receiver", "waiting: lock"), longest("logger", "waiting: disk"));
    assert_near(number(write, "dur"), 180_000.0, 100.0);
    assert_near(number(stall, "dur"), 178_000.0, 2_100.0);
    assert_eq!(write["args"]["path"], r"C:\ProgramData\packetd\packets.log");
    let end = number(stall, "ts") + number(stall, "dur");
    let arrow = events.iter().filter(|it| it["cat"] == "wakeup" && number(it, "ts") == end);
    let arrow: Vec<_> = arrow.map(|it| (it["ph"].as_str().unwrap(), &it["tid"])).collect();
    assert_eq!(arrow, [("s", tid("logger")), ("f", tid("receiver"))]);
    let request: Vec<_> = events.iter().filter(|it| it["name"] == "disk write").map(|it| number(it, "ts")).collect();
    assert_near(request[1] - request[0], 180_000.0, 100.0);
}

#[test]
fn no_string_in_the_timeline_ends_in_the_escape_that_perfetto_trips_on() {
    let main = Script::new().compute(MS).open(r"C:\").close(r"C:\").compute(MS);
    let program = Program::new(r"C:\app\app.exe", main).command_line(r"app.exe C:\");
    let text = draw(&TraceFile::new(Workload::new(1).launch(program).play().0), &["timeline"], "timeline.json");
    let file: Value = serde_json::from_str(&text).unwrap();
    assert!(file["traceEvents"].as_array().unwrap().iter().any(|event| event["args"]["labels"] == r"app.exe C:\"));
    assert!(!text.contains(r#"\\""#));
}

/// Processes that reuse 16 pids, one after another on each of 8 CPUs, each running ten times for 100 µs.
fn build_of(processes: u64) -> Vec<u8> {
    let mut trace = Trace::new();
    trace.existing(Process::new(8, "make.exe"), &[12], &[]);
    for index in 0..processes {
        let (cpu, start) = ((index % 8) as u16, (1 + index / 8 * 3) * MS);
        let (pid, tid) = (100 + index as u32 % 16 * 4, 1000 + index as u32 % 16 * 12);
        let command = format!(r"cc.exe {}-c C:\src\{index}.c", r"-IC:\some\folder\of\headers ".repeat(12));
        trace.at(start).cpu(cpu).by(12).start_process(Process::new(pid, "cc.exe").parent(8).command_line(&command));
        for tid in [tid, tid + 4, tid + 8] {
            trace.at(start).cpu(cpu).by(12).start_thread(Thread::new(pid, tid));
            trace.at(start + 2_900 * US).cpu(cpu).end_thread(tid);
        }
        for turn in 0..10 {
            trace.at(start + (100 + turn * 250) * US).cpu(cpu).runs(tid);
            trace.at(start + (200 + turn * 250) * US).cpu(cpu).blocks(tid, reason::DELAY_EXECUTION);
        }
        trace.at(start + 2_950 * US).cpu(cpu).end_process(pid, 0);
    }
    trace.finish((5 + processes / 8 * 3) * MS)
}

#[test]
fn the_timeline_keeps_processes_with_one_pid_apart_and_counts_their_cores() {
    let events = events_of(&shared_with_browser("reused.etl", build_of(40)), &["--process", "cc"]);
    let running: Vec<_> = events.iter().filter(|it| it["name"] == "running").collect();
    assert_eq!(running.len(), 400);
    assert_eq!(running.iter().map(|it| it["pid"].as_u64()).collect::<BTreeSet<_>>().len(), 40);
    assert_eq!(events.iter().filter(|it| it["args"]["name"] == "cc.exe (100)").count(), 2);
    let cores = events.iter().filter(|it| it["name"] == "busy cores");
    let cores: Vec<_> = cores.map(|it| (it["ts"].as_f64().unwrap(), it["args"]["average"].as_f64().unwrap())).collect();
    assert_near(cores.windows(2).map(|pair| pair[0].1 * (pair[1].0 - pair[0].0)).sum(), 40_000.0, 0.01);
}

#[test]
fn the_timeline_is_clipped_to_the_window() {
    let events = events_of(&TraceFile::new(build_of(8)), &["--from", "1.15", "--to", "1.375"]);
    let running = events.iter().filter(|it| it["name"] == "running");
    let spans: Vec<_> = running.map(|it| (it["ts"].as_f64().unwrap(), it["dur"].as_f64().unwrap())).collect();
    assert_eq!(spans, [(1150.0, 50.0), (1350.0, 25.0)].repeat(8));
}

#[test]
fn a_report_of_20000_processes_is_small_keeps_their_totals_and_says_what_it_merged() {
    let page = draw(&TraceFile::new(build_of(20_000)), &["report", "--process", "cc"], "report.html");
    assert!(page.len() < 15_000_000, "{} bytes", page.len());
    assert!(
        page.contains("are merged") && page.contains("Command lines are cut") && page.contains("Of 60,000 threads")
    );
    let data = data_of(&page);
    let bars = data["lanes"]["processes"]["bars"].as_array().unwrap();
    assert_eq!(bars.len(), 20_000);
    for bar in bars {
        let (mut items, mut computing) = (bar[2].as_array().unwrap().iter(), 0);
        while let Some(item) = items.next() {
            computing += match item.as_u64() {
                Some(length) if items.next().unwrap() == 0 => length,
                Some(_) => 0,
                None => item[0].as_u64().unwrap(),
            };
        }
        assert_eq!(computing, MS, "{bar}");
    }
}

#[test]
fn names_that_are_markup_stay_text() {
    let path = format!(r"C:\{MARKUP}.txt");
    let main = Script::named(&format!("</script>{MARKUP}\u{1b}\u{202e}")).mark(MARKUP).function(1).compute(20 * MS);
    let main = main
        .open(&path)
        .repeat(8, |main, turn| main.read(&path, 100, if turn == 7 { 90 * MS } else { MS }).compute(MS));
    let program = Program::new(&format!("C:\\{MARKUP}\u{ffff}\u{1}.exe"), main.close(&path));
    let program = program.command_line(&format!("</script><script>alert(1)</script>{MARKUP}"));
    let trace = shared_with_browser("markup.etl", Workload::new(1).launch(program).play().0);
    let (page, svg) = (draw(&trace, &["report"], "report.html"), draw(&trace, &["flamegraph"], "flames.svg"));
    for (file, scripts) in [(&page, 2), (&svg, 1)] {
        assert!(file.contains("img src=x onerror=alert(1)"));
        assert!(!file.contains("<img") && !file.contains(['\u{1}', '\u{1b}', '\u{202e}']));
        assert_eq!((file.matches("<script").count(), file.matches("</script").count()), (scripts, scripts));
    }
    let texts = data_of(&page)["texts"].clone();
    assert!(texts.as_array().unwrap().contains(&format!("</script><script>alert(1)</script>{MARKUP}").into()));
}

#[test]
fn the_sections_that_the_trace_cannot_fill_are_one_line_that_says_what_to_record() {
    let page = draw(&profile(0), &["report"], "report.html");
    let unfilled = page.split_once(r#"<details id="unfilled">"#).unwrap().1.split_once("</details>").unwrap().0;
    let (line, reasons) = unfilled.split_once("</summary>").unwrap();
    for (id, title) in [("waits", "Waits"), ("stalls", "Stalls"), ("wait-flames", "Wait flame"), ("files", "Files")] {
        assert!(line.contains(title) && !page.contains(&format!(r#"<section id="{id}""#)), "{id}: {line}");
    }
    assert!(line.contains("context switches") && line.contains("etl-analyze record"), "{line}");
    assert!(reasons.contains("CSWITCH") && reasons.contains("FILE_IO"), "{reasons}");
    assert!(page.contains("<td>App.a;1</td>") && page.contains(">50.0<"));
}

#[test]
fn the_report_has_the_findings_of_the_command_line() {
    let whole: &[&str] = &[];
    let scopes = [
        ("packets.etl", whole),
        ("build.etl", whole),
        ("request.etl", whole),
        ("cache.etl", whole),
        ("build.etl", &["--all", "--from", "600", "--to", "1100"]),
        ("request.etl", &["--region", "Request#slowest"]),
    ];
    for (name, scope) in scopes {
        let trace = TraceFile::sample(name);
        let expected = trace.run(&[&["findings", "--format", "json", "--top", "200"], scope].concat()).success().stdout;
        let expected: Value = serde_json::from_str(&expected).unwrap();
        let page = draw(&trace, &[&["report"], scope].concat(), "report.html");
        assert_eq!(data_of(&page)["findings"], expected, "{name} {scope:?}");
        let count = expected.as_array().unwrap().len();
        assert!(count > 0 && page.matches("<li data-rank=").count() == count, "{name} {scope:?}");
    }
}

#[test]
fn a_timeline_that_no_viewer_could_load_is_refused_with_a_window_that_fits() {
    // Each turn is a run, a wait, a time ready and an arrow's two ends.
    const TURNS: u64 = 820_000;
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[101, 102], &[]);
    for turn in 0..TURNS {
        let (time, [first, second]) = (MS + turn * 10 * US, if turn % 2 == 0 { [101, 102] } else { [102, 101] });
        trace.at(time).runs(first);
        trace.at(time + 4 * US).by(first).ready(second);
        trace.at(time + 6 * US).blocks(first, reason::USER_REQUEST);
    }
    let trace = TraceFile::new(trace.finish(8_300 * MS));
    let refusal = trace.run(&["timeline", "-o", &trace.scratch("t.json")]).failure(2, &["4,000,000", "--from"]).stderr;
    assert!(!trace.folder.path().join("t.json").exists());
    let words = Vec::from_iter(refusal.split_whitespace());
    let end = words[words.iter().position(|&word| word == "--to").unwrap() + 1].trim_end_matches("ms;");
    let turns = end.parse::<f64>().unwrap() * 100.0;
    assert!((2_000_000.0..=4_000_000.0).contains(&(5.0 * turns)), "{refusal}");
}

#[test]
fn a_trace_with_nothing_to_draw_gets_a_report_but_no_other_picture() {
    let trace = shared_with_browser("empty.etl", Trace::new().finish(MS));
    assert!(draw(&trace, &["report"], "report.html").contains("has no CPU samples or context switches"));
    for (picture, name) in [("flamegraph", "flames.svg"), ("timeline", "timeline.json")] {
        trace.run(&[picture, "-o", &trace.scratch(name)]).failure(1, &[picture, "record with"]);
        assert!(!trace.folder.path().join(name).exists());
    }
    profile(0).run(&["flamegraph", "--from", "50", "-o", &trace.scratch("flames.svg")]).failure(1, &["no CPU time"]);
}

#[test]
fn wrong_usage_is_refused() {
    let trace = profile(0);
    trace.run(&["report", "-o", &trace.scratch("report.pdf")]).failure(2, &[".html"]);
    trace.run(&["flamegraph", "-o", &trace.scratch("flames.png")]).failure(2, &[".svg", ".folded"]);
    trace.run(&["report", "report.html"]).failure(2, &["-o"]);
    trace.run(&["report", "--time", "wait"]).failure(2, &["--time"]);
    trace.run(&["timeline", "--format", "csv"]).failure(2, &["--format"]);
    trace.run(&["report", "-o", trace.path.to_str().unwrap()]).failure(2, &["input"]);
}

#[test]
fn pictures_are_the_same_bytes_for_any_number_of_jobs() {
    let trace = TraceFile::sample("build.etl");
    for picture in ["report", "flamegraph", "timeline"] {
        let [one, three] = ["1", "3"].map(|jobs| trace.run(&[picture, "--jobs", jobs]).success().stdout);
        assert!(one == three && one.contains("cc1.exe"), "{picture}");
    }
}

fn draw_change(before: &TraceFile, after: &TraceFile, args: &[&str]) -> String {
    let (file, paths) = (after.scratch("change.svg"), [before, after].map(|it| it.path.to_str().unwrap()));
    crate::support::run([&["diff", paths[0], paths[1], "-o", &file], args].concat()).success();
    std::fs::read_to_string(file).unwrap()
}

/// Of the first box whose name starts so: the rest of its title, and how much redder than blue it is.
fn box_of<'a>(svg: &'a str, name: &str) -> (&'a str, i32) {
    let (title, rest) = svg.split_once(&format!("<title>{name}")).unwrap().1.split_once("</title>").unwrap();
    let colour = rest.split_once("rgb(").unwrap().1.split_once(')').unwrap().0;
    let colour: Vec<i32> = colour.split(',').map(|part| part.parse().unwrap()).collect();
    (title, colour[0] - colour[2])
}

#[test]
fn a_differential_flame_graph_names_and_colours_each_change() {
    let (fast, slow) = (profile(0), profile(20));
    for (svg, change, sign) in
        [(draw_change(&fast, &slow, &[]), "+20 ms", 1), (draw_change(&slow, &fast, &[]), "-20 ms", -1)]
    {
        for name in ["App.main", "App.a:1"] {
            let (title, redness) = box_of(&svg, name);
            assert!(title.contains(change) && redness * sign > 100, "{name}{title}: {redness}");
        }
        let (title, redness) = box_of(&svg, "App.b");
        assert!(!title.contains(" ms") && redness == 0, "{title}: {redness}");
    }
}

#[test]
fn a_differential_flame_graph_tells_of_calls_on_one_side_only() {
    let trace = profile(0);
    let svg = draw_change(&trace, &trace, &["--before-to", "3.5", "--after-from", "3.5"]);
    assert!(svg.contains("Not drawn: 3.0 ms in calls made only before"));
    assert!(box_of(&svg, "App.b").0.contains("+2.0 ms, new"));
}

#[test]
fn no_critical_path_is_drawn_from_samples_alone() {
    let mut trace = Trace::new();
    trace.at(0).sampling_starts(MS);
    trace.at(MS).start_process(Process::new(100, "app.exe")).start_thread(Thread::new(100, 101));
    trace.at(3 * MS).sample(101, 0x40_1000);
    trace.at(5 * MS).end_thread(101).end_process(100, 0);
    let trace = TraceFile::new(trace.finish(10 * MS));
    let timeline = &data_of(&draw(&trace, &["report"], "report.html"))["lanes"];
    assert!(timeline["processes"]["bars"][0].is_array() && timeline["path"].is_null(), "{timeline}");
    assert!(events_of(&trace, &["--process", "app"]).iter().all(|event| event["cat"] != "path"));
}

/// `a` calls `b`, which calls `a` again. The thread then waits for good.
#[test]
fn the_report_holds_recursive_stacks_and_a_wait_that_never_ends() {
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[101], &[]);
    trace.at(0).sampling_starts(MS);
    let [main, a, b] = [("main", 0x60_0000), ("a", 0x60_1000), ("b", 0x60_2000)].map(|(name, address)| {
        trace.at(1).by(101).method_loaded(address..address + 0x100, "App", name);
        address + 8
    });
    trace.at(MS / 2).runs(101);
    let stacks: [&[u64]; 4] = [&[a, main], &[a, b, a, b, a, main], &[b, a, main], &[a, b, a, main]];
    for (time, stack) in (1..).zip(stacks.repeat(3)) {
        trace.at(time * MS).sample_with_stack(101, stack);
    }
    trace.at(20 * MS).blocks(101, reason::DELAY_EXECUTION);
    let trace = shared_with_browser("functions.etl", trace.finish(100 * MS));
    let data = data_of(&draw(&trace, &["report"], "report.html"));
    assert!(data["details"].as_array().unwrap().iter().any(|detail| detail[2] == "stillWaiting"));
}

#[test]
fn lifetimes_alone_are_drawn_and_a_long_trace_opens_where_its_records_are() {
    const HOUR: u64 = 3_600_000 * MS;
    let mut trace = Trace::new();
    for step in 0..20 {
        let (pid, start) = (100 + 4 * step as u32, HOUR + step * 100 * MS);
        trace.at(start).start_process(Process::new(pid, &format!("step{step}.exe")));
        trace.at(start + 100 * MS).end_process(pid, 0);
    }
    trace.existing(Process::new(8, "services.exe"), &[], &[]);
    let trace = shared_with_browser("boot.etl", trace.finish(8 * HOUR));
    let events = events_of(&trace, &[]);
    let life = events.iter().find(|event| event["cat"] == "life" && event["name"] == "step5.exe").unwrap();
    assert_eq!((life["ts"].as_f64(), life["dur"].as_f64()), (Some(3_600_500_000.0), Some(100_000.0)));
    assert!(events.iter().all(|event| event["name"] != "busy cores"));
    let data = data_of(&draw(&trace, &["report"], "report.html"));
    let [start, end] = [0, 1].map(|side| data["scope"]["busyPart"][side].as_u64().unwrap());
    assert!(start <= HOUR && HOUR + 2_000 * MS <= end && end - start < 3_000 * MS, "{start} to {end}");
}

#[test]
fn the_report_ranks_what_would_make_a_build_faster() {
    let trace = TraceFile::sample("build.etl");
    let page = draw(&trace, &["report"], "report.html");
    let section = page.split("<section ").find(|it| it.starts_with(r#"id="what-if""#)).unwrap();
    assert!(section.contains("cc1.exe") && section.contains(r#"data-column="predicted_ms""#), "{section}");
}

#[test]
fn a_report_keeps_every_mark_and_every_field() {
    let mut trace = crate::scenes::app();
    for number in 1..=1500 {
        trace.at(number * 10 * US).mark(&format!("mark {number}"));
    }
    let event = |opcode| crate::synthetic::Logged::traced("App", "Work", opcode);
    let start = (1..=30).fold(event(1), |start, number| start.number(&format!("field {number}"), number));
    trace.at(20 * MS).by(crate::scenes::MAIN).log(&start);
    trace.at(30 * MS).by(crate::scenes::MAIN).log(&event(2));
    let data = data_of(&draw(&crate::scenes::finish(trace, 40), &["report"], "r.html"));
    assert_eq!([&data["marks"], &data["regions"][0][9]].map(|list| list.as_array().unwrap().len()), [1500, 30]);
}

#[test]
fn a_report_has_sections_for_memory_and_counters_with_no_weight_given() {
    let page = draw(&TraceFile::sample("cache.etl"), &["report"], "r.html");
    for id in ["memory", "counters", "weight", "weight-flames"] {
        assert!(page.contains(&format!(r#"<section id="{id}""#)), "{id}");
    }
    assert!(page.contains("Flame graph by commit"));
    let page = draw(&TraceFile::sample("request.etl"), &["report"], "r.html");
    assert!(page.contains(r#"<section id="types""#) && page.contains(r#"<section id="fields""#));
}

/// For the browser, whose panel must hold them.
#[test]
fn the_report_keeps_long_names_whole() {
    let mut trace = Trace::new();
    trace.existing(Process::new(100, &format!("{}.exe", "program".repeat(20))), &[101], &[]);
    trace.at(0).sampling_starts(MS);
    let stack = [("Leaf", 0x60_0000), ("Middle", 0x60_1000), ("Outer", 0x60_2000)].map(|(name, address)| {
        trace.at(1).by(101).method_loaded(address..address + 0x100, "App", &name.repeat(50));
        address + 8
    });
    for time in 1..90 {
        trace.at(time * MS).sample_with_stack(101, &stack);
    }
    let page = draw(&shared_with_browser("long-names.etl", trace.finish(100 * MS)), &["report"], "r.html");
    assert!(page.contains(&"Middle".repeat(50)));
}
