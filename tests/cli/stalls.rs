//! Spells far longer than is usual, and what was behind them.

use crate::scenes::assert_mentions;
use crate::support::{Row, TraceFile, assert_near};
use crate::synthetic::simulator::{Interval, Program, Script, Truth, Workload};
use crate::synthetic::{MS, samples, to_ms};

/// A hundred rounds of 4 ms idle and 1 ms of work, with `incident` after the sixtieth.
fn steady(name: &str, incident: impl Fn(Script) -> Script) -> Script {
    Script::named(name).repeat(100, |script, round| {
        let script = script.function(1).idle(4 * MS).function(2).compute(MS);
        if round == 60 { incident(script) } else { script }
    })
}

fn play(workload: Workload, main: Script) -> (TraceFile, Truth) {
    let (bytes, truth) = workload.launch(Program::new(r"C:\app\app.exe", main)).play();
    (TraceFile::new(bytes), truth)
}

#[track_caller]
fn assert_stall(row: &Row, thread: &str, kind: &str, spell: Interval, ongoing: bool) {
    assert_eq!((row.text("thread"), row.text("kind"), row.get("ongoing")), (thread, kind, &ongoing.into()), "{row:?}");
    row.assert(&[("start_ms", to_ms(spell.start)), ("duration_ms", to_ms(spell.len()))]);
}

#[test]
fn the_packet_programs_stall_is_on_top_with_its_cause() {
    let truth = samples::packets().play().1;
    let stalls = TraceFile::sample("packets.etl").rows(&["stalls"]);
    assert_stall(&stalls[0], "receiver", "lock", truth.thread_named("receiver").longest("lock"), false);
    stalls[0].assert(&[("waker_tid", truth.thread_named("logger").tid.into())]);
    assert!(stalls[0].number("usual_ms") < 5.0);
    assert_mentions(stalls[0].text("chain"), &["lock", "logger", "disk write", "packets.log"]);
    // The others wait longer, but for work or as they always do.
    assert!(
        stalls[1..].iter().all(|row| row.text("thread") == "logger" || row.text("kind") == "compute"),
        "{stalls:#?}"
    );
}

#[test]
fn the_packet_programs_waits_name_the_waker_and_its_summary_the_stall() {
    let file = TraceFile::sample("packets.etl");
    let wakers = file.rows(&["waits", "--by", "waker", "--thread", "receiver"]);
    assert_mentions(&format!("{:?}", wakers[0]), &["logger"]);
    let stall = samples::packets().play().1.thread_named("receiver").longest("lock");
    wakers[0].assert(&[("count", 1.0), ("total_ms", to_ms(stall.len()))]);
    assert_mentions(&file.run(&[]).success().stdout, &["packetd.exe lost", "receiver", "logger", "packets.log"]);
}

#[test]
fn a_steady_program_has_none() {
    let (file, _) = play(Workload::new(2), steady("main", |script| script.idle(900 * MS)));
    assert_eq!(*file.rows(&["stalls"]), []);
}

#[test]
fn a_spin_is_a_stall_of_kind_compute() {
    let (file, truth) = play(Workload::new(2), steady("main", |script| script.function(3).compute(150 * MS)));
    let stalls = file.rows(&["stalls"]);
    assert_stall(&stalls[0], "main", "compute", truth.thread_named("main").longest("running"), false);
    assert_near(stalls[0].number("usual_ms"), 1.0, 0.1);
    assert_eq!(stalls.len(), 1);
}

#[test]
fn a_starved_thread_is_told_who_held_the_cpu_and_at_what_priority() {
    let hog = Program::new(r"C:\other\hog.exe", Script::new().priority(13).sleep(200 * MS).compute(120 * MS));
    let (file, truth) = play(Workload::new(1).existing(hog), steady("main", |script| script));
    let stalls = file.rows(&["stalls", "--process", "app"]);
    assert_stall(&stalls[0], "main", "ready", truth.thread_named("main").longest("ready"), false);
    assert_mentions(stalls[0].text("chain"), &["hog.exe", "13", "8"]);
}

#[test]
fn a_deadlock_is_ongoing_when_the_trace_ends() {
    let takes = |name, first: &'static str, second: &'static str| {
        steady(name, move |script| script.function(3).lock(first).compute(3 * MS).function(4).lock(second))
    };
    let main = Script::named("main").start_thread(&Script::named("pool").wait_for_work("never"));
    let main = main.start_thread(&takes("left", "a", "b")).start_thread(&takes("right", "b", "a")).join_threads();
    let (file, truth) = play(Workload::new(4).stop_at(2000 * MS), main);
    let stalls = file.rows(&["stalls"]);
    for thread in ["left", "right"] {
        let stall = stalls.one("thread", thread);
        assert_stall(&stall, thread, "lock", truth.thread_named(thread).longest("lock"), true);
        assert!(stall.get("waker_tid").is_null());
    }
    // The main thread's wait for them is open too; the pool's wait for work is no stall.
    assert_eq!(stalls.len(), 3, "{stalls:#?}");
    assert_eq!(stalls.one("thread", "main").get("ongoing"), true);
    file.run(&["critical-path"]).failure(1, &["--thread"]);
}

#[test]
fn usual_is_judged_at_each_place_and_on_the_whole_trace() {
    let main = Script::named("main").repeat(20, |script, round| {
        let script = script.function(1).sleep(100 * MS).compute(MS);
        script.function(2).read(r"C:\data\a.bin", 512, if round == 10 { 60 * MS } else { MS }).compute(MS)
    });
    let (file, truth) = play(Workload::new(2), main);
    let slow_read = truth.thread_named("main").longest("disk");
    let stalls = file.rows(&["stalls"]);
    assert_stall(&stalls[0], "main", "disk", slow_read, false);
    assert_eq!(stalls.len(), 1);

    let from = slow_read.start / MS + 10;
    let clipped = file.rows(&["stalls", "--from", &from.to_string(), "--to", &(from + 30).to_string()]);
    assert_near(clipped[0].assert(&[("duration_ms", 30.0)]).number("usual_ms"), 1.0, 0.1);
    assert_eq!(file.rows(&["stalls", "--min", "50ms"]).len(), 21);
}

#[test]
fn a_background_thread_ranks_last() {
    let naps =
        Script::named("housekeeper").repeat(20, |script, round| script.sleep(if round == 9 { 400 * MS } else { MS }));
    let main = steady("main", |script| script.function(3).read(r"C:\data\a.bin", 512, 80 * MS));
    let program = Program::new(r"C:\app\app.exe", main).and_thread(naps);
    let stalls = TraceFile::new(Workload::new(2).launch(program).play().0).rows(&["stalls"]);
    assert_eq!(stalls.texts("thread"), ["main", "housekeeper"]);
}

#[test]
fn a_busy_threads_one_wait_for_a_pipe_or_a_child_is_a_stall() {
    let helper = Program::new(r"C:\app\helper.exe", Script::new().compute(90 * MS));
    let reader = Program::new(r"C:\other\reader.exe", Script::new().sleep(600 * MS).signal(r"Global\read"));
    let main = steady("main", |script| {
        let script = script.function(3).spawn(helper.clone()).wait_for_child();
        script.function(4).read_pipe(r"Global\read")
    });
    let (file, truth) = play(Workload::new(2).existing(reader), main);
    let stalls = file.rows(&["stalls"]);
    assert_eq!(stalls.len(), 2, "{stalls:#?}");
    for kind in ["pipe", "child"] {
        assert_stall(&stalls.one("kind", kind), "main", kind, truth.thread_named("main").longest(kind), false);
    }
}

#[test]
fn a_narrow_window_does_not_shorten_a_stall_in_the_summary() {
    let truth = samples::packets().play().1;
    let (file, window) = (TraceFile::sample("packets.etl"), ["--from", "1700ms", "--to", "1750ms"]);
    let stall = to_ms(truth.thread_named("receiver").longest("lock").len());
    let summary = file.run(&window).success().stdout.replace("\n  ", " ").replace(',', "");

    assert_mentions(&summary, &["lost 50 ms", &format!("for up to {stall:.0} ms")]);
    let stalls = file.rows(&[&["stalls"], &window[..]].concat());
    stalls.one("thread", "receiver").assert(&[("duration_ms", 50.0), ("unclipped_ms", stall)]);
}

#[test]
fn a_very_long_name_gives_no_very_long_line() {
    let name = "n".repeat(9000);
    let worker = Script::named(&name).wait_for_work("go").compute(90 * MS).signal("done");
    let main = steady("main", |script| script.function(3).signal("go").wait("done"));
    let program = Program::new(r"C:\app\app.exe", main).and_thread(worker).command_line(&format!("app {name}"));
    let file = TraceFile::new(Workload::new(2).options(|it| it.buffer_size = 64 * 1024).launch(program).play().0);
    for args in [&["stalls"][..], &["critical-path", "--by", "step"], &[]] {
        let text = file.run(args).success().stdout;
        assert!(text.contains("nnn…") && text.lines().all(|line| line.chars().count() <= 160), "{text}");
    }
}

#[test]
fn no_one_thread_is_blamed_for_a_crowded_cpu() {
    let worker = Script::new().compute(2 * MS);
    let main = Script::new().repeat(40, |script, _| script.start_thread(&worker)).join_threads();
    let (trace, _) = play(Workload::new(1), main);
    // The last in the queue waits for dozens of others, each as long.
    let stalls = trace.rows(&["stalls", "--min", "40ms"]).with("kind", "ready");
    assert_mentions(stalls[0].text("chain"), &["many threads took turns on CPU 0"]);
}

#[test]
fn a_wait_with_no_like_is_set_beside_the_threads_other_waits_and_not_its_runs() {
    let main = Script::new().repeat(40, |script, round| {
        let script = script.function(1).idle(3 * MS).function(2).compute(MS);
        if round == 30 { script.function(3).read(r"C:\big.dat", 4096, 90 * MS) } else { script }
    });
    let trace = TraceFile::new(Workload::new(2).launch(Program::new(r"C:\app.exe", main)).play().0);
    assert_near(trace.rows(&["stalls"]).one("kind", "disk").number("usual_ms"), 3.0, 0.1);
}
