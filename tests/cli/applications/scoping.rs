//! `--region`, with one region and with many, against what the simulator knows.

use std::ops::Range;

use crate::scenes::assert_mentions;
use crate::support::{TraceFile, assert_near};
use crate::synthetic::logged::{START, STOP};
use crate::synthetic::simulator::{Program, Script, State, Times, Truth, Workload};
use crate::synthetic::{Logged, MS, samples, to_ms};

struct Region {
    thread: usize,
    time: Range<u64>,
}

/// Of those that stay on one thread and hold none of their own name.
fn true_regions(truth: &Truth, name: &str) -> Vec<Region> {
    let ends = |opcode| truth.logged.iter().filter(move |it| it.event.name == name && it.event.opcode == opcode);
    let stop_of = |thread, time| ends(STOP).find(|stop| stop.thread == thread && stop.time > time).unwrap().time;
    ends(START).map(|it| Region { thread: it.thread, time: it.time..stop_of(it.thread, it.time) }).collect()
}

/// The time of the intervals of these regions, by state. An empty `kind` takes all.
fn true_times(truth: &Truth, regions: &[Region], kind: &str) -> Times {
    let mut times = Times::default();
    for Region { thread, time } in regions {
        for it in truth.threads[*thread].intervals.iter().filter(|it| kind.is_empty() || it.kind == kind) {
            times.add(it.state(), it.end.min(time.end).saturating_sub(it.start.max(time.start)));
        }
    }
    times
}

fn inside(name: &str, script: Script, work: impl FnOnce(Script) -> Script) -> Script {
    work(script.log(Logged::traced("App", name, START))).log(Logged::traced("App", name, STOP))
}

/// Three threads on two CPUs. Their frames overlap, and between frames they do all that they do in them.
fn frames() -> Workload {
    let work = |script: Script, time: u64| {
        script.compute(4 * time).lock("scene").compute(9 * MS).unlock("scene").read(r"C:\a.bin", 4096, time).sleep(MS)
    };
    let thread = |number: u64| {
        Script::named(&format!("thread {number}")).repeat(6, |script, turn| {
            work(inside("Frame", script.function(1), |it| work(it, (1 + number + turn) * MS)).function(2), 3 * MS)
        })
    };
    let main = (0..3).fold(Script::named("main"), |main, number| main.start_thread(&thread(number)));
    Workload::new(2).launch(Program::new(r"C:\app\app.exe", main.join_threads()))
}

fn play(workload: &Workload) -> (TraceFile, Truth) {
    let (bytes, truth) = workload.play();
    (TraceFile::new(bytes), truth)
}

#[track_caller]
fn assert_scoped(file: &TraceFile, truth: &Truth, selector: &str, regions: &[Region]) {
    let rows = |words: &[&str]| file.rows(&[words, &["--region", selector]].concat());
    let near = |actual: f64, expected: f64| assert_near(actual, expected, 0.02);
    let times = true_times(truth, regions, "");
    let threads = rows(&["breakdown", "--by", "thread"]);
    for (column, state) in [("compute_ms", State::Compute), ("ready_ms", State::Ready), ("io_ms", State::Io)] {
        near(threads.sum(column), times.ms(state));
    }
    near(threads.sum("wall_ms"), times.total_ms());
    near(rows(&["sql", "SELECT duration_ns FROM thread_states"]).sum("duration_ns") / 1e6, times.total_ms());
    near(rows(&["critical-path", "--by", "thread"]).sum("path_ms"), times.total_ms());
    near(rows(&["what-if", "--cores", "8"])[0].number("elapsed_ms"), times.total_ms());

    let waits = rows(&["waits", "--by", "kind", "--include-idle"]);
    for kind in ["lock", "disk", "sleep"] {
        near(waits.with("kind", kind).sum("total_ms"), true_times(truth, regions, kind).total_ms());
    }
    near(rows(&["locks", "--by", "holder"]).sum("total_ms"), true_times(truth, regions, "lock").total_ms());
    near(rows(&["stalls", "--min", "1ms"]).with("kind", "disk").sum("duration_ms"), times.ms(State::Io));
    assert_eq!(rows(&["disk"]).sum("reads"), regions.len() as f64);
    assert_eq!(rows(&["log"]).len(), 2 * regions.len());
    let is_inside = |thread, time| regions.iter().any(|it| it.thread == thread && it.time.contains(&time));
    let samples = truth.samples.iter().filter(|sample| is_inside(sample.thread, sample.time)).count();
    assert_eq!(rows(&["hotspots", "--by", "thread"]).sum("samples"), samples as f64);

    let microseconds = (0..truth.end).step_by(1000);
    let while_any_is_open = microseconds.filter(|time| regions.iter().any(|it| it.time.contains(time))).count();
    let (process, levels) = (rows(&["breakdown"]), rows(&["parallelism"]));
    near(process.sum("wall_ms"), while_any_is_open as f64 / 1000.0);
    near(process.sum("cpu_ms"), times.ms(State::Compute));
    near(process.sum("unknown_ms"), 0.0);
    near(levels.sum("wall_ms"), process.sum("wall_ms"));
    near(levels.iter().map(|row| row.number("busy_cpus") * row.number("wall_ms")).sum(), times.ms(State::Compute));
}

#[test]
fn every_report_counts_only_the_time_inside_many_regions() {
    let (file, truth) = play(&frames());
    let regions = true_regions(&truth, "Frame");
    assert_scoped(&file, &truth, "frame", &regions);
    let times = true_times(&truth, &regions, "");
    assert!(times.ms(State::Ready) > 1.0 && true_times(&truth, &regions, "lock").total_ms() > 1.0);
    let divided =
        [("compute_ms", State::Compute), ("ready_ms", State::Ready), ("io_ms", State::Io), ("wait_ms", State::Wait)];
    file.rows(&["regions"])[0].assert(&divided.map(|(column, state)| (column, times.ms(state))));
}

#[test]
fn and_inside_one() {
    let (file, truth) = play(&frames());
    let regions = true_regions(&truth, "Frame");
    assert_scoped(&file, &truth, "App/Frame#5", &regions[4..5]);
    let slowest = regions.into_iter().max_by_key(|it| it.time.end - it.time.start).unwrap();
    let length = to_ms(slowest.time.end - slowest.time.start);
    file.rows(&["breakdown", "--region", "Frame#slowest"])[0].assert(&[("wall_ms", length)]);
    file.run(&["waits", "--region", "Frame#99"]).failure(1, &["from 1 to 18"]);
    file.run(&["waits", "--region", "Scene"]).failure(1, &["App/Frame"]);
    TraceFile::sample("packets.etl").run(&["waits", "--region", "Frame"]).failure(1, &["record --provider"]);
}

#[test]
fn a_thread_without_regions_or_the_whole_machine_is_seen_during_them() {
    let (file, _) = play(&frames());
    let wall = |options: &[&str]| file.rows(&[&["breakdown", "--by", "thread", "--region", "Frame"], options].concat());
    let open = file.rows(&["breakdown", "--region", "Frame"])[0].number("wall_ms");
    wall(&["--thread", "main"]).one("thread", "main").assert(&[("wall_ms", open)]);
    // The last thread outlives every frame, and has its own for only a part of that time.
    assert!(wall(&["--all"]).one("thread", "thread 2").number("wall_ms") > 0.95 * open);
}

#[test]
fn the_path_of_a_region_that_crosses_threads_runs_from_its_start_to_its_stop() {
    let job = |opcode| Logged::traced("App", "Job", opcode).activity(1);
    let reader = Script::named("reader").wait_for_work("read").read(r"C:\a.bin", 4096, 20 * MS).signal("parse");
    let parser = Script::named("parser").wait_for_work("parse").compute(10 * MS).log(job(STOP));
    let main = Script::named("main").start_thread(&reader).start_thread(&parser).sleep(5 * MS);
    let main = main.log(job(START)).compute(3 * MS).signal("read").sleep(80 * MS);
    let (file, _) = play(&Workload::new(4).launch(Program::new(r"C:\app\app.exe", main)));
    let path = file.rows(&["critical-path", "--by", "thread", "--region", "Job"]);
    for (thread, time) in [("main", 3.0), ("reader", 20.0), ("parser", 10.0)] {
        assert_near(path.one("thread", thread).number("path_ms"), time, 0.1);
    }
    assert_near(file.rows(&["what-if", "--without", "io", "--region", "Job"])[0].number("predicted_ms"), 13.0, 0.2);
}

#[test]
fn a_prediction_for_many_regions_is_what_a_rerun_gives() {
    let total = |workload: &Workload| {
        let truth = workload.play().1;
        to_ms(true_regions(&truth, "Request").iter().map(|it| it.time.end - it.time.start).sum())
    };
    let file = TraceFile::sample("request.etl");
    let predicted =
        |change: &[&str]| file.rows(&[&["what-if", "--region", "Request"], change].concat()).sum("predicted_ms");
    assert_near(predicted(&["--without", "io"]), total(&Workload { has_instant_io: true, ..samples::request() }), 1.0);
    assert_near(predicted(&["--faster", "shop=2"]), total(&samples::request().faster("shop.exe", 2.0)), 2.0);
}

#[test]
fn a_stall_names_the_innermost_region_that_holds_it() {
    let file = TraceFile::sample("request.etl");
    let stalls = file.rows(&["stalls"]);
    assert_eq!(stalls.one("kind", "lock").text("region"), "Price#37");
    assert!(stalls.one("kind", "disk").get("region").is_null());
    assert_mentions(&file.run(&[]).success().stdout, &["Request#37"]);
    assert_eq!(file.rows(&["stalls", "--region", "Request[url=/catalog]"]).len(), 0);
}

#[test]
fn a_deadlock_names_the_region_that_never_stopped_and_a_long_run_none_of_its_short_ones() {
    let holder = Script::named("holder").lock("a").wait("never");
    let main = Script::named("main").start_thread(&holder).sleep(MS).lock("b").unlock("b");
    let main = main.repeat(20, |it, _| inside("Step", it, |it| it.compute(MS)));
    let main = main.log(Logged::traced("App", "Step", START)).lock("a");
    let (file, _) = play(&Workload::new(2).launch(Program::new(r"C:\app\app.exe", main)).stop_at(500 * MS));
    let stalls = file.rows(&["stalls", "--min", "10ms", "--thread", "main", "--include-idle"]);
    assert_eq!(stalls.one("ongoing", true).text("region"), "Step#21");
    assert!(stalls.one("kind", "compute").get("region").is_null());
}

#[test]
fn an_export_answers_as_its_trace_does() {
    let file = TraceFile::sample("request.etl");
    let export = |name: &str, options: &[&str]| {
        file.run(&[&["export", &file.scratch(name)], options].concat()).success();
        TraceFile { path: file.scratch(name).into(), folder: tempfile::tempdir().unwrap() }
    };
    let (whole, cut) = (export("whole", &[]), export("cut", &["--region", "Request", "--all"]));
    let queries = ["summary", "log", "regions", "regions --by instance", "regions --by url", "gc --by pause", "stalls"];
    for query in queries.map(|query| Vec::from_iter(query.split(' '))) {
        assert_eq!(whole.rows(&query), file.rows(&query), "{query:?}");
    }
    for query in ["hotspots", "breakdown", "waits", "locks", "critical-path", "regions", "gc"] {
        for selector in ["Request#slowest", "Price"] {
            let query = [query, "--region", selector];
            let expected = file.rows(&query);
            assert_eq!([whole.rows(&query), cut.rows(&query)], [expected.clone(), expected], "{query:?}");
        }
    }
}
