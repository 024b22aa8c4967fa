//! On seeded random workloads, every figure equals the simulator's. `WORKLOAD_SEEDS=500` tries more of them.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{Row, Rows, TraceFile, assert_near};
use crate::synthetic::simulator::{Program, Script, State, Times, Truth, Workload};
use crate::synthetic::{Direction, MS, Stacks, US, Windows, to_ms};

const USUAL_SEEDS: u64 = 9;
const ROOT: &str = "root.exe";
const FILES: [&str; 3] = [r"C:\data\a.bin", r"C:\data\b.bin", r"C:\data\c.bin"];

fn work(rng: &mut Rng, script: Script) -> Script {
    script.repeat(rng.u64(1..8), |script, _| {
        let (script, time, file) = (script.function(rng.u64(..6)), rng.u64(20..9000) * US, FILES[rng.usize(..3)]);
        match rng.u8(..12) {
            0 => script.sleep(time),
            1 => script.read(file, rng.u32(1..99_999), time),
            2 => script.write(file, rng.u32(1..99_999), time),
            3 => script.hard_fault(file, time),
            4 => script.open_slowly(file, time),
            5 => script.fail_to_open(r"C:\data\missing.h").read(file, 512, 0),
            6 | 7 => script.lock("lock").compute(time).unlock("lock"),
            8 => script.lock("lock").write(file, 4096, time).unlock("lock"),
            _ => script.compute(time),
        }
    })
}

fn program(rng: &mut Rng, name: &str, depth: u32) -> Program {
    let mut main = work(rng, Script::new());
    for _ in 0..rng.u8(..3) {
        let thread = Script::new().priority(rng.u8(7..11));
        main = main.start_thread(&work(rng, thread));
    }
    let has_idle_thread = rng.bool();
    if has_idle_thread {
        main = main.start_thread(&Script::new().wait_for_work("never"));
    }
    for _ in 0..if depth == 0 { 0 } else { rng.u8(1..4) } {
        let name = ["cc.exe", "ld.exe", "sh.exe"][rng.usize(..3)];
        main = main.spawn(program(rng, name, depth - 1));
        main = work(rng, main);
        // Otherwise the child may outlive its parent.
        if rng.u8(..4) > 0 {
            main = main.wait_for_child();
        }
    }
    Program::new(&format!(r"C:\bin\{name}"), if has_idle_thread { main.exit_process() } else { main.join_threads() })
}

struct Run {
    file: TraceFile,
    truth: Truth,
    cpus: u16,
    /// `ROOT` and its descendants.
    tree: Vec<usize>,
}

impl Run {
    fn rows(&self, args: &[&str]) -> Rows {
        self.file.rows(&[args, &["--process", ROOT]].concat())
    }

    /// Each tool in the tree, and its processes.
    fn tools(&self) -> Vec<(&str, Vec<usize>)> {
        let names: BTreeSet<&str> = self.tree.iter().map(|&process| &*self.truth.processes[process].name).collect();
        names.into_iter().map(|name| (name, self.truth.processes_named(name))).collect()
    }
}

fn runs() -> impl Iterator<Item = Run> {
    let seeds = std::env::var("WORKLOAD_SEEDS").map_or(USUAL_SEEDS, |count| count.parse().unwrap());
    (0..seeds).map(|seed| {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let cpus = [1, 2, 3, 8][rng.usize(..4)];
        let rival = Script::new().priority(9).repeat(20, |script, _| script.sleep(7 * MS).compute(2 * MS));
        let machine = Workload { quantum: rng.u64(1..8) * MS, ..Workload::new(cpus) }.options(|options| {
            options.windows = [Windows::Seven, Windows::Ten, Windows::Eleven][seed as usize % 3];
            options.stacks = [Stacks::Whole, Stacks::Halves, Stacks::Cached][rng.usize(..3)];
            options.compact_switches = seed / 3 % 3 == 2;
            options.buffer_size = 4096;
        });
        let machine = if seed % 2 == 1 { machine.on_a_desktop(200 * MS) } else { machine };
        let workload = machine.existing(Program::new(r"C:\bin\rival.exe", rival)).launch(program(rng, ROOT, 2));
        let (bytes, truth) = workload.play();
        Run { file: TraceFile::new(bytes), tree: truth.tree(ROOT), truth, cpus }
    })
}

#[track_caller]
pub fn assert_times(row: &Row, times: Times) {
    row.assert(&[("wall_ms", times.total_ms()), ("compute_ms", times.ms(State::Compute))]);
    row.assert(&[("ready_ms", times.ms(State::Ready)), ("io_ms", times.ms(State::Io))]);
    row.assert(&[("child_ms", times.ms(State::Child)), ("wait_ms", times.ms(State::Wait)), ("unknown_ms", 0.0)]);
}

#[test]
fn each_threads_life_is_tiled_by_its_true_intervals() {
    for run in runs() {
        let threads = run.rows(&["sql", "SELECT thread_id, tid, start_ns, end_ns FROM threads"]);
        let states = run.rows(&["sql", "SELECT * FROM thread_states ORDER BY start_ns"]);
        let id = |thread: usize| {
            let thread = &run.truth.threads[thread];
            threads
                .with("tid", thread.tid)
                .one("start_ns", thread.start())
                .assert(&[("end_ns", thread.end() as f64)])
                .integer("thread_id")
        };
        for (index, thread) in run.truth.threads.iter().enumerate().filter(|(_, t)| run.tree.contains(&t.process)) {
            let found = states.with("thread_id", id(index));
            for (row, interval) in found.iter().zip(&thread.intervals) {
                let kind = if row.text("state") == "waiting" { row.text("kind") } else { row.text("state") };
                let span = (row.integer("start_ns") as u64, row.integer("end_ns") as u64);
                assert_eq!((span, kind), ((interval.start, interval.end), interval.kind), "{row:?}");
                assert_eq!(row.get("waker_thread_id").as_i64(), interval.waker.map(id), "{row:?}");
            }
            assert_eq!(found.len(), thread.intervals.len());
        }
    }
}

#[test]
fn each_tools_states_are_true_and_add_up_to_its_wall_time() {
    for run in runs() {
        let rows = run.rows(&["breakdown"]);
        assert_eq!(rows.len(), run.tools().len());
        for (tool, processes) in run.tools() {
            let row = rows.one("tool", tool);
            assert_times(&row, processes.iter().map(|&process| run.truth.process_times(process)).sum());
            row.assert(&[("count", processes.len() as f64), ("cpu_ms", run.truth.cpu_ms(&processes))]);
        }
    }
}

#[test]
fn from_and_to_clip_intervals() {
    for mut run in runs() {
        let (start, end) = run.truth.span(&run.tree);
        let [from, to] = [1, 2].map(|thirds| (start + (end - start) * thirds / 3) / MS);
        let rows = run.rows(&["breakdown", "--from", &from.to_string(), "--to", &to.to_string()]);
        run.truth.clip(from * MS, to * MS);
        for (tool, processes) in run.tools() {
            let times: Times = processes.iter().map(|&process| run.truth.process_times(process)).sum();
            if times == Times::default() {
                assert_eq!(rows.with("tool", tool).len(), 0);
            } else {
                assert_times(rows.one("tool", tool).assert(&[("cpu_ms", run.truth.cpu_ms(&processes))]), times);
            }
        }
    }
}

#[test]
fn busy_cpus_are_true_and_never_exceed_the_machines() {
    for run in runs() {
        let levels = run.rows(&["parallelism"]);
        assert!(levels.iter().all(|row| row.integer("busy_cpus") <= run.cpus.into()));
        for (busy, time) in run.truth.busy_cpus(&run.tree) {
            levels.one("busy_cpus", busy).assert(&[("wall_ms", to_ms(time))]);
        }
        assert_near(levels.sum("wall_pct"), 100.0, 0.05);
        let tools = run.rows(&["parallelism", "--by", "tool"]);
        for (tool, weighted) in run.truth.weighted_ms(&run.tree) {
            assert_near(tools.one("tool", tool).number("weighted_ms"), weighted, 0.005);
        }
    }
}

#[test]
fn the_critical_path_adds_up_to_the_elapsed_time() {
    for run in runs() {
        let tools = run.rows(&["critical-path"]);
        // It ends with the root, or with a child that outlives it only just or does most of the work.
        let (start, root_end) = run.truth.span(&run.truth.processes_named(ROOT));
        let mut ends = run.tree.iter().map(|&process| run.truth.span(&[process]).1).filter(|&end| end >= root_end);
        assert!(ends.any(|end| (tools.sum("path_ms") - to_ms(end - start)).abs() < 0.001), "{tools:?}");
        let steps = run.rows(&["critical-path", "--by", "step"]);
        assert_near(steps.sum("path_ms"), tools.sum("path_ms"), 0.001);
        assert!(steps.is_sorted_by_key(|step| step.number("start_ms")));
    }
}

#[test]
fn disk_requests_and_samples_are_true() {
    for run in runs() {
        let files = run.file.rows(&["disk"]);
        for path in FILES {
            let requests = || run.truth.disk.iter().filter(|request| request.path == path);
            let bytes = |direction| requests().filter(|r| r.direction == direction).map(|r| f64::from(r.bytes)).sum();
            let row = files.with("path", path);
            assert_eq!(row.sum("reads") + row.sum("writes"), requests().count() as f64);
            assert_eq!(
                (row.sum("read_bytes"), row.sum("write_bytes")),
                (bytes(Direction::Read), bytes(Direction::Write))
            );
            assert_eq!(row.sum("hard_faults"), requests().filter(|request| request.paging).count() as f64);
            assert_near(row.sum("io_ms"), to_ms(requests().map(|request| request.end - request.start).sum()), 0.001);
        }
        let tools = run.rows(&["hotspots", "--by", "tool"]);
        for (tool, processes) in run.tools() {
            let samples = run.truth.samples.iter().filter(|s| processes.contains(&run.truth.threads[s.thread].process));
            assert_eq!(tools.with("tool", tool).sum("samples"), samples.count() as f64, "{tool}");
        }
    }
}
