//! The bare `diff BEFORE AFTER` names the real cause first.

use super::{Runs, app, assert_has, computing, number_after};
use crate::support::{assert_near, programs};
use crate::synthetic::samples::mixed_images;
use crate::synthetic::simulator::{Program, Script, Workload, windows};
use crate::synthetic::{Image, MS, US};

fn inside(script: Script, viewer: &Image, function: &str) -> Script {
    script.at(&[viewer.inside(function), viewer.function("viewer_main").start + 0x10])
}

/// viewer.exe computes for 300 ms beside idle threads, and then does `more`.
fn viewer(more: &dyn Fn(Script, &Image) -> Script) -> Workload {
    let [viewer, ..] = mixed_images("mixed");
    let pool = Script::new().at(&[windows::POOL_WORKER]).wait_for_work("pool");
    let watcher = inside(Script::new(), &viewer, "run_renderer").wait("never");
    let ticker = inside(Script::new(), &viewer, "run_renderer").repeat(99, |s, _| s.sleep(50 * MS).compute(20 * US));
    let main = inside(Script::new(), &viewer, "parse_token");
    let main = [&pool, &pool, &watcher, &watcher, &ticker].into_iter().fold(main, Script::start_thread);
    let main = inside(main.compute(200 * MS), &viewer, "measure_text").compute(100 * MS);
    Workload::new(4).launch(Program::with_images(&[&viewer], more(main, &viewer).exit_process()))
}

/// The bystander is in both runs, and in the slow one uses far more CPU than the program.
fn runs(fast: &dyn Fn(Script, &Image) -> Script, slow: &dyn Fn(Script, &Image) -> Script) -> Runs {
    let indexer = |ms: u64| {
        let busy = Script::new().compute(ms * MS).wait("more");
        Program::new(r"C:\tools\indexer.exe", busy.clone()).and_thread(busy)
    };
    Runs::of([viewer(fast).existing(indexer(2)), viewer(slow).existing(indexer(1200))])
}

/// `cause` is 500 ms more of what, with symbols. `kind` is its kind, which takes none.
#[track_caller]
fn assert_named_first(runs: Runs, cause: &str, kind: &str) -> String {
    let texts = [runs.text(&["--symbols", &programs("mixed")]), runs.text(&[])];
    let first = |text: &str| text.split_once("Largest cause: ").unwrap().1.split_once(']').unwrap().0.to_owned();
    for text in &texts {
        assert_near(number_after(text, "Slower by "), 500.0, 3.0);
        assert_near(number_after(text, "Largest cause: "), 500.0, 3.0);
        assert!(first(text).ends_with(&format!("[{kind}: viewer.exe")), "{text}");
        let verdict = text.split_once("hotspots --by").unwrap().0;
        assert!(!verdict.contains("indexer") && !verdict.contains("run_renderer"), "{text}");
    }
    assert_has(&first(&texts[0]), &format!("more {cause}"));
    assert_eq!(first(&runs.swapped().text(&[])), first(&texts[1]).replace("more", "less"));
    texts[0].clone()
}

#[test]
fn a_hotter_function() {
    let runs = runs(&|main, _| main, &|main, _| main.compute(500 * MS));
    assert_near(
        number_after(&assert_named_first(runs, "computing in measure_text", "compute"), "compute +"),
        500.0,
        1.0,
    );
}

#[test]
fn a_new_function() {
    let runs = runs(&|main, _| main, &|main, viewer| inside(main, viewer, "layout_page").compute(500 * MS));
    let first = &runs.rows(&["--symbols", &programs("mixed")])[0];
    assert_eq!(first.assert(&[("before_ms", 0.0), ("after_ms", 500.0)]).text("function"), "layout_page");
    assert_named_first(runs, "computing in layout_page", "compute");
}

#[test]
fn a_lock() {
    let behind = |ms: u64| {
        move |main: Script, viewer: &Image| {
            let holder = inside(Script::named("logger"), viewer, "parse_document").lock("log").sleep(ms * MS);
            inside(main.start_thread(&holder.unlock("log")).compute(2 * MS), viewer, "layout_page").lock("log")
        }
    };
    let text =
        assert_named_first(runs(&behind(10), &behind(510)), "sleeping in parse_document, by way of a lock", "sleep");
    assert_near(number_after(&text, "waiting +"), 500.0, 1.0);
}

#[test]
fn a_lock_around_work_that_has_not_grown() {
    let sharing = |lock: &'static str| {
        move |main: Script, viewer: &Image| {
            let worker = Script::named("worker").at(&[viewer.inside("parse_document")]).lock("a").compute(502 * MS);
            let main = main.start_thread(&worker.unlock("a")).compute(2 * MS);
            inside(main, viewer, "layout_page").lock(lock).compute(510 * MS)
        }
    };
    let text = assert_named_first(
        runs(&sharing("b"), &sharing("a")),
        "computing in parse_document, by way of a lock",
        "compute",
    );
    assert_has(&text, "the work has not grown");
    assert!(!text.contains("Then:"), "{text}");
}

#[test]
fn extra_disk_reads() {
    let reading = |times: u64| {
        move |main: Script, viewer: &Image| {
            inside(main, viewer, "layout_page").repeat(times, |main, _| main.read(r"C:\fonts\a.ttf", 4096, 10 * MS))
        }
    };
    let text = assert_named_first(runs(&reading(2), &reading(52)), r"waiting for the disk on C:\fonts\a.ttf", "disk");
    assert_near(number_after(&text, "I/O +"), 500.0, 1.0);
}

#[test]
fn threads_that_wait_for_a_hotter_function_are_not_its_cause() {
    // Workers parked on a condition variable, which looks like a lock, and one that polls.
    let parked = |ms: u64| {
        let worker = Script::new().function(1).lock("go").unlock("go").compute(40 * MS);
        let poller = Script::new().function(2).repeat(ms / 10, |s, _| s.sleep(9800 * US).compute(200 * US));
        let main = [&worker, &worker, &poller].into_iter().fold(Script::new().lock("go"), Script::start_thread);
        app(main.compute(ms * MS).unlock("go").join_threads())
    };
    let joined = |ms: u64| app(Script::new().start_thread(&Script::new().compute(ms * MS)).join_threads());
    for runs in [Runs::of([100, 600].map(parked)), Runs::of([100, 600].map(joined))] {
        let text = runs.text(&[]);
        // Each of the fifty further polls may add a sample.
        assert!((499.0..=551.0).contains(&number_after(&text, "Largest cause: ")), "{text}");
        assert!(text.contains("more computing [compute: app.exe]") && !text.contains("Then:"), "{text}");
    }
}

#[test]
fn work_that_no_longer_overlaps_is_told_from_more_work() {
    let worker = Script::new().compute(300 * MS).signal("done");
    let main = Script::new().start_thread(&worker);
    let runs = Runs::of([main.clone().compute(300 * MS).wait("done"), main.wait("done").compute(300 * MS)].map(app));
    assert_has(&runs.text(&[]), "300 ms more computing [compute: app.exe]; the work has not grown, but less of it");
}

#[test]
fn a_busy_machine_is_named_as_such() {
    let hog = Program::new(r"C:\tools\hog.exe", Script::new().priority(15).sleep(50 * MS).compute(400 * MS));
    let alone = computing(200).options(|options| options.cpus = 1);
    let text = Runs::of([alone.clone(), alone.existing(hog)]).text(&[]);
    assert_has(&text, "Largest cause: 400 ms more waiting for a free CPU");
    assert_has(&text, "[preempted: hog.exe]");
}

#[test]
fn traces_with_fewer_events_say_less() {
    let without = |switches: bool| {
        Runs::of([100, 600].map(|ms| {
            let mut workload = computing(ms);
            let recording = &mut workload.recording;
            (recording.switches, recording.wakeups, recording.samples) = (!switches, !switches, switches);
            workload
        }))
    };
    let text = without(true).text(&[]);
    assert_near(number_after(&text, "Slower by "), 500.0, 1.0);
    assert_has(&text, "Largest cause: 500 ms more computing [compute: app.exe]");
    assert!(text.contains("Waiting is not compared") && !text.contains("I/O"), "{text}");
    assert_has(&without(false).text(&["breakdown"]), "Largest cause: 500 ms more computing [compute: app.exe]");
}

#[test]
fn elapsed_time_is_never_the_length_of_the_trace() {
    let lingering = Program::new(r"C:\tools\idle.exe", Script::new().sleep(5000 * MS));
    let text = Runs::of([computing(200), computing(200).existing(lingering)]).text(&[]);
    assert!(text.starts_with("No change in elapsed time: app.exe took 200 ms."), "{text}");

    let server = Program::new(r"C:\app\server.exe", Script::new().repeat(99, |s, _| s.compute(5 * MS).sleep(5 * MS)));
    let runs = Runs::of([300, 600].map(|ms| Workload::new(2).existing(server.clone()).stop_at(ms * MS)));
    let output = runs.run(&[]).success();
    assert!(output.stdout.starts_with("Elapsed time is not compared"), "{output:#?}");
    assert_has(&output.stderr, "seen for 300 ms before but 600 ms after");
}
