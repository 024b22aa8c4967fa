//! The shapes of program: builds, fork and join, pipelines, clients, windows, beats and services.

use fastrand::Rng;

use super::plant::{Fault::*, Plant};
use super::{Scenario, ms};
use crate::synthetic::simulator::{Job, Script, Workload};
use crate::synthetic::{MS, SECOND, US};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Build,
    ForkJoin,
    Pipeline,
    Client,
    Window,
    Beat,
    Service,
}

pub(super) struct Drawn {
    pub workload: Workload,
    /// About how long it takes at its worst.
    pub length: u64,
    pub victim: String,
    pub worker: String,
    /// The program in whose work the fault lies.
    pub troubled: String,
    pub longest_usual_turn: Option<u64>,
}

/// What all shapes are drawn from.
struct Drawing<'a> {
    rng: Rng,
    plant: &'a mut Plant,
    cpus: u16,
    /// The victim, and another program that it works with.
    names: [String; 2],
    /// The trouble in a run, in percent of its work.
    size: u64,
}

pub(super) fn draw(scenario: &Scenario, plant: &mut Plant) -> Drawn {
    let mut rng = Rng::with_seed(scenario.seed.rotate_left(17));
    let (cpus, size, names) =
        ([4, 6, 8, 12][rng.usize(..4)], rng.u64(60..250), [(); 2].map(|()| plant.names.next("exe")));
    let drawing = Drawing { rng, plant, cpus, names, size };
    match scenario.shape {
        Shape::Build => drawing.build(scenario.slots),
        Shape::ForkJoin => drawing.fork_and_join(),
        Shape::Pipeline => drawing.pipeline(),
        Shape::Client => drawing.client(),
        Shape::Window => drawing.window(),
        Shape::Beat => drawing.beat(),
        Shape::Service => drawing.service(),
    }
}

impl Drawing<'_> {
    /// Work in a run, with its trouble. `width` threads do such work at once.
    fn work(&mut self, script: Script, time: u64, width: u64) -> Script {
        let script = script.function(self.rng.u64(1..6)).compute(time);
        let trouble = time * self.size / 100;
        match () {
            // Another program's trouble is in elapsed time, and a lock's must be shared to be one.
            () if self.plant.is_about(Preempted) => self.plant.trouble(script, trouble / width),
            () if self.plant.is_about(Lock) || self.plant.is_about(KernelLock) => {
                self.plant.trouble(script, time * (150 + self.size) / 100 / width + time / 5)
            }
            () => self.plant.trouble(script, trouble),
        }
    }

    fn affinity(&self) -> u64 {
        if self.plant.has(Confined) { (1 << (self.cpus / 4).max(1)) - 1 } else { u64::MAX }
    }

    fn drawn(&self, workload: Workload, troubled: usize, worker: usize, longest_usual_turn: Option<u64>) -> Drawn {
        let [victim, troubled, worker] = [0, troubled, worker].map(|name| self.names[name].clone());
        Drawn { workload, length: 3 * SECOND, victim, troubled, worker, longest_usual_turn }
    }

    /// Steps that read their source and write an object, and a last one that reads them all.
    fn build(mut self, other_slots: Option<usize>) -> Drawn {
        let slots = self.rng.usize(4..=usize::from(self.cpus).min(8));
        let (count, usual) = (slots * self.rng.usize(4..8), ms(&mut self.rng, 25..70));
        let object = |job: usize| format!(r"C:\work\{job}.obj");
        let mut jobs = Vec::new();
        for job in 0..count {
            let main =
                Script::new().affinity(self.affinity()).open(r"C:\work\main.c").read(r"C:\work\main.c", 4096, 200 * US);
            let time = usual * self.rng.u64(60..140) / 100;
            let main = self
                .work(main, time, slots as u64)
                .create(&object(job))
                .write(&object(job), 4096, 0)
                .close(&object(job));
            jobs.push(Job { program: self.plant.program(&self.names[1], main).into(), needs: Vec::new() });
        }
        let (in_parallel, linker) = (usual * (count / slots) as u64, self.plant.names.next("exe"));
        let link = (0..count).fold(Script::new(), |main, job| main.open(&object(job)).read(&object(job), 4096, 0));
        let more = if self.plant.has(Serial) { in_parallel * (self.size + 20) / 100 } else { 0 };
        let link = link.compute(in_parallel * self.rng.u64(3..12) / 100 + more);
        jobs.push(Job { program: self.plant.program(&linker, link).into(), needs: (0..count).collect() });

        let launch = if self.plant.has(Spawn) { usual * (130 + self.size) / 100 / slots as u64 } else { 400 * US };
        let main =
            self.plant.cue(Script::new().compute(3 * MS)).run_jobs(jobs, other_slots.unwrap_or(slots)).compute(MS);
        let workload = Workload { launch_time: launch, ..Workload::new(self.cpus) };
        let mut drawn = self.drawn(
            workload.launch(self.plant.program(&self.names[0], main)),
            usize::from(!self.plant.is_about(Spawn)),
            1,
            None,
        );
        if self.plant.is_about(Serial) {
            drawn.troubled = linker;
        }
        drawn
    }

    /// Rounds in which the main thread hands work to all its workers, and waits for them.
    fn fork_and_join(mut self) -> Drawn {
        let (width, rounds) = (self.rng.u64(4..=u64::from(self.cpus).min(8)), self.rng.u64(8..20));
        let (usual, on_conditions) = (ms(&mut self.rng, 10..35), self.rng.bool());
        let mut main = Script::new().compute(2 * MS);
        for number in 0..width {
            let cue = format!("go {number}");
            let worker =
                Script::named(&format!("worker {number}")).affinity(self.affinity()).repeat(rounds, |script, round| {
                    let script = script.function(10);
                    let script =
                        if on_conditions { script.wait_on_condition(&cue) } else { script.wait_for_work(&cue) };
                    let time = usual * self.rng.u64(85..115) / 100;
                    let script = self.work(script, time, width);
                    let deadlocks = self.plant.has(Hang) && round == rounds / 2 && number < 2;
                    let [first, second] = [number, 1 - number.min(1)].map(|lock| format!("lock {lock}"));
                    if deadlocks {
                        script.lock(&first).compute(usual).lock(&second)
                    } else {
                        script.function(11).signal("done")
                    }
                });
            main = main.start_thread(&worker);
        }
        let alone =
            usual * self.rng.u64(1..8) / 100 + if self.plant.has(Serial) { usual * (self.size + 20) / 100 } else { 0 };
        let main = self.plant.cue(main).repeat(rounds, |main, _| {
            let main = main.function(12).repeat(width, |main, number| main.signal(&format!("go {number}")));
            main.function(13).repeat(width, |main, _| main.wait("done")).function(14).compute(alone)
        });
        self.drawn(Workload::new(self.cpus).launch(self.plant.program(&self.names[0], main.join_threads())), 0, 0, None)
    }

    /// Processes that pass items on through pipes that hold only a few. One stage is the slowest.
    fn pipeline(mut self) -> Drawn {
        let (stages, items, room) = (self.rng.u64(2..5), self.rng.u64(25..60), self.rng.u64(1..4));
        let (slowest, usual) = (self.rng.u64(..stages), ms(&mut self.rng, 6..14));
        let slowest = if self.plant.is_about(Polling) { slowest.max(1) } else { slowest };
        let pipe = |stage: u64, what: &str| format!(r"Global\{what} {stage}");
        let mut main =
            Script::new().repeat((stages - 1) * room, |main, slot| main.signal(&pipe(slot % (stages - 1), "room")));
        for stage in 0..stages {
            let share = if stage == slowest { 100 } else { self.rng.u64(10..60) };
            let script = Script::new().repeat(items, |mut script, _| {
                let time = usual * share * self.rng.u64(70..130) / 10_000;
                if stage == slowest && self.plant.has(Polling) {
                    // It looks for its input only when a timeout ends.
                    script = script.function(9).time_out(usual * self.size / 100);
                }
                if stage > 0 {
                    script = script.function(7).read_pipe(&pipe(stage - 1, "item")).signal(&pipe(stage - 1, "room"));
                }
                script = if stage == slowest { self.work(script, time, 1) } else { script.function(1).compute(time) };
                if stage + 1 < stages {
                    script.function(8).read_pipe(&pipe(stage, "room")).signal(&pipe(stage, "item"))
                } else {
                    script
                }
            });
            let other = self.plant.names.next("exe");
            main = main.spawn(self.plant.program(if stage == slowest { &self.names[1] } else { &other }, script));
        }
        let main = self.plant.cue(main).repeat(stages, |main, _| main.wait_for_child());
        self.drawn(Workload::new(self.cpus).launch(self.plant.program(&self.names[0], main)), 1, 1, None)
    }

    /// A program that asks a server, which was already running, for one thing after another.
    fn client(mut self) -> Drawn {
        const ASKED: &str = r"Global\requests";
        const ANSWERED: &str = r"Global\answers";
        let (requests, usual) = (self.rng.u64(15..50), ms(&mut self.rng, 5..16));
        let server = Script::new().repeat(requests, |script, _| {
            let script = match self.plant.has(Polling) {
                true => script.function(10).poll_until(ASKED, usual * (self.size + 60) / 100),
                false => script.function(10).wait_for_work(ASKED),
            };
            let time = usual * self.rng.u64(70..130) / 100;
            self.work(script, time, 1).function(11).signal(ANSWERED)
        });
        let thinking = usual * self.rng.u64(5..40) / 100;
        let main = self
            .plant
            .cue(Script::new())
            .repeat(requests, |main, _| main.function(1).compute(thinking).function(2).signal(ASKED).wait(ANSWERED));
        let workload =
            Workload::new(self.cpus).existing(self.plant.program(&self.names[1], server.wait_for_work("never")));
        self.drawn(workload.launch(self.plant.program(&self.names[0], main)), 1, 1, None)
    }

    /// One turn's trouble, in a loop. Another program gets in the way only of what the turn then does.
    fn incident(&mut self, script: Script, time: u64) -> Script {
        if self.plant.has(Hang) {
            return script.function(22).lock("left locked").lock("left locked");
        }
        let script = self.plant.cue(script).function(6).compute(300 * US);
        self.plant.trouble(script, time)
    }

    /// A message loop. The slow turn is its own, or waits for a worker, or for another program's window.
    fn window(mut self) -> Drawn {
        const SENT: [&str; 2] = [r"Global\sent", r"Global\replied"];
        let (turns, time, way) = (self.rng.u64(8..40), ms(&mut self.rng, 300..1200), self.rng.u8(..3));
        let (slow, way) = (self.rng.u64(2..turns - 2), if self.plant.is_about(Hang) { 0 } else { way });
        let mut helper = Script::named("helper");
        if way > 0 {
            let asked = if way == 1 { helper.wait_for_work("job") } else { helper.get_message(SENT[0]) };
            helper = self.incident(asked, time).function(7).signal(if way == 1 { "done" } else { SENT[1] }).function(0);
        }
        let main = Script::named("loop").priority(10).repeat(turns, |script, turn| {
            let script =
                script.function(1).get_input(ms(&mut self.rng, 20..90)).function(2).compute(ms(&mut self.rng, 1..30));
            match way {
                _ if turn != slow => script,
                0 => self.incident(script, time),
                1 => script.function(3).signal("job").wait("done"),
                _ => script.function(3).send_message(SENT[0], SENT[1]),
            }
        });
        let (program, workload) =
            (self.plant.program(&self.names[0], main.function(1).get_message("never")), Workload::new(self.cpus));
        let workload = match way {
            2 => workload.existing(program).existing(self.plant.program(&self.names[1], helper.get_message(SENT[0]))),
            _ => workload.existing(program.and_thread(helper.wait_for_work("job"))),
        };
        self.drawn(workload, usize::from(way == 2), 0, Some(150 * MS))
    }

    /// A thread that a timer wakes. The slow turn is its own, or waits for a lock that another thread holds.
    fn beat(mut self) -> Drawn {
        let period = [3 * MS, 5 * MS, 10 * MS, 16_667 * US, 33_333 * US][self.rng.usize(..5)];
        let (turns, load) = (2400 * MS / period, self.rng.u64(8..45));
        let (slow, time) = (self.rng.u64(turns / 8..turns / 2), period * self.rng.u64(3..9) + 24 * MS);
        let by_lock = self.rng.bool() && ![Hang, Preempted, Gc].iter().any(|&fault| self.plant.is_about(fault));
        let holder = Script::named("helper").wait_for_work("save").function(4).lock("state");
        let holder = if by_lock { self.incident(holder, time) } else { holder };
        let main = Script::named("loop").priority(self.rng.u8(10..25)).repeat(turns, |script, turn| {
            let script = script.function(1).wait_for_beat(period).function(3).lock("state").unlock("state");
            let script = script.function(2).compute(period * load * self.rng.u64(80..120) / 10_000);
            match turn == slow {
                true if by_lock => script.signal("save"),
                true => self.incident(script, time),
                false => script,
            }
        });
        let program = self.plant.program(&self.names[0], main.function(1).wait_for_beat(100 * SECOND));
        let program = program.and_thread(holder.function(4).unlock("state").wait_for_work("save"));
        let mut drawn = self.drawn(Workload::new(self.cpus).existing(program), 0, 0, Some(period));
        drawn.workload.stop_at = Some(3 * SECOND).filter(|_| !self.plant.has(Suspended));
        drawn
    }

    /// A listener that hands requests to a pool of threads.
    fn service(mut self) -> Drawn {
        let (width, rounds, usual) = (self.rng.u64(2..5), self.rng.u64(40..70), ms(&mut self.rng, 2..6));
        let (slow, time, gate) = (self.rng.u64(5..15), ms(&mut self.rng, 250..800), ms(&mut self.rng, 300..500));
        let listener = Script::named("listener")
            .repeat(width * rounds, |script, _| script.idle(usual * self.rng.u64(100..400) / 100).signal("request"));
        let mut program = self.plant.program(&self.names[0], listener.wait_for_work("never"));
        let serve = |script: Script, time: u64| script.function(1).wait_for_work("request").function(2).compute(time);
        for number in 0..width {
            let worker = Script::named(&format!("loop {number}")).repeat(rounds, |script, round| {
                let script = serve(script, usual * self.rng.u64(50..150) / 100);
                match round == slow {
                    true if self.plant.has(Pool) => script.function(3).wait("continuation"),
                    true if number == 0 => self.incident(script, time),
                    _ => script,
                }
            });
            program = program.and_thread(worker.function(1).wait_for_work("request"));
        }
        // By then every worker has long come to its slow round.
        let starved_by = (slow + 2) * width * usual * 3 + 200 * MS;
        let added = Script::named(&format!("loop {width}")).function(2).compute(MS);
        let added = added.repeat(width, |script, _| script.signal("continuation")).function(1).wait_for_work("never");
        let watcher =
            Script::named("gate").repeat(starved_by.div_ceil(gate), |script, _| script.time_out(gate).compute(20 * US));
        let watcher = if self.plant.has(Pool) { watcher.start_thread(&added) } else { watcher };
        let program = program.and_thread(watcher.repeat(3, |script, _| script.time_out(gate)).wait_for_work("never"));
        self.drawn(Workload::new(self.cpus).existing(program), 0, 0, Some(100 * MS))
    }
}
