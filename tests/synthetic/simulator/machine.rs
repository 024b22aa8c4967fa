//! The scheduler: strict priorities, round robin among equals, any thread on any CPU that it may use.
//!
//! Every event takes a microsecond of its own and samples fall between those, so no two can be confused.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::rc::Rc;

use super::super::{At, DiskRequest, Leaves, MS, Process, Thread, Trace, US, reason};
use super::script::{Action, Step};
use super::truth::{ProcessTruth, Sample, ThreadTruth};
use super::{Interval, Program, Script, Truth, Workload, windows};

/// From a wake-up to the switch that it causes.
const DISPATCH_TIME: u64 = 8 * US;
const DEFERRED_READY: u8 = 7;
/// An id is reused once this many newer ones are free.
const ID_QUARANTINE: usize = 3;

/// The numbers are a thread's index and its `epoch` when the timer was set.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    NextStep(usize, u64),
    Wake(usize, u64),
    QuantumEnds(usize, u64),
    Dispatch,
}

#[derive(Default)]
pub(super) struct Event {
    pub signals: u32,
    pub last_signalled_by: Option<usize>,
    /// Each thread with its `epoch`.
    pub waiters: VecDeque<(usize, u64)>,
}

pub(super) struct LiveProcess {
    pub program: Rc<Program>,
    pub threads: Vec<usize>,
    pub events: HashMap<Rc<str>, Event>,
    pub handles: HashMap<Rc<str>, u64>,
    pub joiner: Option<usize>,
    pub has_images: bool,
}

pub(super) struct LiveThread {
    pub tid: u32,
    pub process: usize,
    pub steps: Rc<Vec<Step>>,
    pub next_step: usize,
    priority: u8,
    affinity: u64,
    /// Counts changes of state, so that a timer set in an earlier state is ignored.
    pub epoch: u64,
    pub cpu: u16,
    pub kind: &'static str,
    since: u64,
    /// CPU time left before the next step, as of `resumed`.
    work: u64,
    resumed: u64,
    /// The kernel's frames where it left the CPU; none before it has run.
    left_in: Option<&'static [u64]>,
    pub request: Option<(DiskRequest, Rc<str>)>,
    pub bytes_moved: u32,
    pub stopping: bool,
    /// Whether its step is to be taken again.
    pub repeats: bool,
    /// The start and routine of a DPC that is running on top of it.
    pub interrupt: Option<(u64, u64)>,
    /// In a step that runs jobs, the process of each that has been started. Empty in any other step.
    pub jobs: Vec<Option<usize>>,
}

impl LiveThread {
    pub fn step(&self) -> Option<&Step> {
        self.steps.get(self.next_step.saturating_sub(1))
    }

    pub fn stack(&self, top: &[u64]) -> Vec<u64> {
        [top, self.step().map_or(&windows::THREAD_BOTTOM[..], |step| &step.stack)].concat()
    }
}

pub(super) struct Machine<'a> {
    pub workload: &'a Workload,
    pub trace: Trace,
    pub truth: Truth,
    pub keeps_history: bool,
    pub now: u64,
    pub processes: Vec<LiveProcess>,
    pub threads: Vec<LiveThread>,
    pub global_events: HashMap<Rc<str>, Event>,
    pub file_keys: HashMap<Rc<str>, u64>,
    pub handles_made: u64,
    pub disk_free_at: u64,
    pub has_pipe_driver: bool,
    pub free_ids: VecDeque<u32>,
    last_id: u32,
    pub running: Vec<Option<usize>>,
    /// Each CPU's instructions, cycles and misses.
    pub totals: Vec<[u64; 3]>,
    ready: VecDeque<usize>,
    timers: BinaryHeap<Reverse<(u64, Timer)>>,
    next_sample: u64,
}

impl<'a> Machine<'a> {
    pub fn new(workload: &'a Workload, trace: Trace, keeps_history: bool) -> Self {
        Self {
            workload,
            trace,
            truth: Truth::default(),
            keeps_history,
            now: 0,
            processes: Vec::new(),
            threads: Vec::new(),
            global_events: HashMap::new(),
            file_keys: HashMap::new(),
            handles_made: 0,
            disk_free_at: 0,
            has_pipe_driver: false,
            free_ids: VecDeque::new(),
            last_id: workload.first_id,
            running: vec![None; workload.options.cpus.into()],
            totals: (0..workload.options.cpus).map(super::counters::first_totals).collect(),
            ready: VecDeque::new(),
            timers: BinaryHeap::new(),
            next_sample: 500 * US,
        }
    }

    pub fn run(mut self) -> (Trace, Truth) {
        self.boot();
        let stop_at = self.workload.stop_at;
        while let Some(Reverse((time, timer))) = self.timers.pop() {
            if let Timer::NextStep(thread, epoch) | Timer::Wake(thread, epoch) | Timer::QuantumEnds(thread, epoch) =
                timer
                && self.threads[thread].epoch != epoch
            {
                continue;
            }
            if stop_at.is_some_and(|stop| time >= stop) {
                break;
            }
            self.advance(time.max(self.now));
            match timer {
                Timer::NextStep(thread, _) => self.next_step(thread),
                Timer::Wake(thread, _) => self.wake_from_dpc(thread),
                Timer::QuantumEnds(thread, _) => self.end_quantum(thread),
                Timer::Dispatch => self.dispatch(),
            }
        }
        self.advance(stop_at.unwrap_or(self.now + 2 * MS).max(self.now + US));
        for thread in self.processes.iter().flat_map(|process| process.threads.clone()).collect::<Vec<_>>() {
            self.enter(thread, "ended", None);
        }
        self.truth.end = self.now;
        (self.trace, self.truth)
    }

    fn boot(&mut self) {
        self.trace.at(0).enabled(self.workload.recording.masks());
        self.announce_counters();
        self.trace.existing(Process::new(0, "Idle").parent(0).command_line(""), &[0], &[]);
        self.trace.existing(Process::new(4, "System").parent(0).command_line(""), &[8], &[]);
        for image in windows::kernel_images().iter().chain(&self.workload.drivers) {
            self.trace.at(0).existing_image(0, image);
        }
        for program in &self.workload.existing {
            let (process, event) = self.add_process(program, None);
            let images: Vec<_> = program.images.iter().collect();
            self.trace.existing(event, &[], &images);
            for script in &program.threads {
                let (thread, event) = self.add_thread(process, script, None);
                self.trace.at(0).existing_thread(event);
                self.begin_waiting(thread);
            }
        }
    }

    /// A thread older than the trace is found in its first step, if that is a wait.
    fn begin_waiting(&mut self, thread: usize) {
        let steps = self.threads[thread].steps.clone();
        self.threads[thread].left_in = Some(&windows::BLOCKING);
        self.threads[thread].kind = "other";
        match steps.first().map(|step| &step.action) {
            Some(Action::Wait { event, .. }) => self.event(thread, event).waiters.push_back((thread, 0)),
            Some(&Action::Delay { time, .. }) => self.set_timer(time, Timer::Wake(thread, 0)),
            _ => return self.set_timer(MS, Timer::Wake(thread, 0)),
        }
        self.threads[thread].next_step = 1;
    }

    fn new_id(&mut self) -> u32 {
        if self.free_ids.len() > ID_QUARANTINE {
            return self.free_ids.pop_front().expect("a free id");
        }
        self.last_id += 4;
        self.last_id
    }

    pub fn add_process(&mut self, program: &Rc<Program>, parent: Option<usize>) -> (usize, Process) {
        let (pid, name) = (self.new_id(), program.images[0].name());
        let mut event = Process::new(pid, name).command_line(&program.command_line);
        if let Some(parent) = parent {
            event = event.parent(self.truth.processes[parent].pid);
        }
        self.truth.processes.push(ProcessTruth { pid, name: name.into(), parent });
        self.processes.push(LiveProcess {
            program: program.clone(),
            threads: Vec::new(),
            events: HashMap::new(),
            handles: HashMap::new(),
            joiner: None,
            has_images: parent.is_none(),
        });
        (self.processes.len() - 1, event)
    }

    pub fn add_thread(&mut self, process: usize, script: &Script, creator: Option<usize>) -> (usize, Thread) {
        let (thread, tid, name) = (self.threads.len(), self.new_id(), script.name.clone());
        let outermost = script.steps.first().and_then(|step| step.stack.iter().nth_back(windows::THREAD_BOTTOM.len()));
        let start_address = outermost.copied().unwrap_or_default();
        let (pid, priority) = (self.truth.processes[process].pid, script.priority);
        self.truth.threads.push(ThreadTruth { tid, name: name.clone(), process, creator, intervals: Vec::new() });
        self.processes[process].threads.push(thread);
        self.threads.push(LiveThread {
            tid,
            process,
            steps: script.steps.clone(),
            next_step: 0,
            priority,
            affinity: script.affinity,
            epoch: 0,
            cpu: 0,
            kind: "new",
            since: self.now,
            work: 2 * US,
            resumed: 0,
            left_in: None,
            request: None,
            bytes_moved: 0,
            stopping: false,
            repeats: false,
            interrupt: None,
            jobs: Vec::new(),
        });
        (thread, Thread { pid, tid, name, start_address, priority })
    }

    pub fn set_timer(&mut self, time: u64, timer: Timer) {
        self.timers.push(Reverse((time.next_multiple_of(US), timer)));
    }

    /// Moves on to the moment of the next event.
    pub fn tick(&mut self) {
        self.advance(self.now + US);
    }

    /// The present moment, on the CPU that `thread` is on or was last on.
    pub fn on(&mut self, thread: usize) -> At<'_> {
        self.trace.at(self.now).cpu(self.threads[thread].cpu).by(self.threads[thread].tid)
    }

    fn advance(&mut self, time: u64) {
        while self.workload.recording.samples && self.next_sample < time {
            let interval = self.workload.options.interval.unwrap_or(MS);
            for thread in self.running.clone().into_iter().flatten() {
                self.sample(thread, self.next_sample / interval);
            }
            self.next_sample += interval;
        }
        self.count_until(time);
        self.now = time;
    }

    fn sample(&mut self, thread: usize, turn: u64) {
        let live = &self.threads[thread];
        let stack = match live.step().map(|step| &step.action) {
            Some(Action::Compute(_, leaves)) if !leaves.is_empty() => {
                live.stack(&[leaves[turn as usize % leaves.len()]])
            }
            Some(Action::Poll(_, None)) if !turn.is_multiple_of(4) => live.stack(windows::YIELD_CALL),
            _ => live.stack(&[]),
        };
        let time = self.next_sample + 200 + u64::from(live.cpu % 7) * 100;
        let at = self.trace.at(time).cpu(live.cpu);
        match live.interrupt {
            Some((_, routine)) => at.sample_in_dpc(live.tid, routine).stack(live.tid, &[routine, windows::TIMER_DPC]),
            None => at.sample_with_stack(live.tid, &stack),
        };
        if self.keeps_history {
            self.truth.samples.push(Sample { thread, time, stack });
        }
    }

    /// Ends the thread's present interval and begins one of `kind`.
    fn enter(&mut self, thread: usize, kind: &'static str, waker: Option<usize>) {
        let live = &mut self.threads[thread];
        if self.keeps_history && live.since < self.now {
            let interval = Interval { start: live.since, end: self.now, kind: live.kind, waker };
            self.truth.threads[thread].intervals.push(interval);
        }
        (live.kind, live.since) = (kind, self.now);
        live.epoch += 1;
    }

    /// Has a running thread compute for `time` before its next step.
    pub fn work(&mut self, thread: usize, time: u64) {
        let live = &mut self.threads[thread];
        (live.work, live.resumed) = (time, self.now);
        let timer = Timer::NextStep(thread, live.epoch);
        self.set_timer(self.now + time, timer);
    }

    /// At the present moment, so that a new thread is ready from its start.
    pub fn wake(&mut self, thread: usize, waker: usize) {
        self.write_wakeup(thread, waker);
        self.make_ready(thread, Some(waker));
    }

    /// The wake-up comes while the thread is still on its way off the CPU, so it leaves without waiting.
    pub fn wake_early(&mut self, thread: usize, waker: usize) {
        self.tick();
        self.write_wakeup(thread, waker);
        let leaves = Leaves::Raw { state: DEFERRED_READY, reason: reason::USER_REQUEST };
        self.switch(self.threads[thread].cpu, leaves, "ready");
        self.set_timer(self.now + DISPATCH_TIME, Timer::Dispatch);
    }

    fn write_wakeup(&mut self, thread: usize, waker: usize) {
        let recording = self.workload.recording;
        if !recording.wakeups {
            return;
        }
        let (tid, waker_tid) = (self.threads[thread].tid, self.threads[waker].tid);
        let top: &[u64] = match self.threads[thread].step().map(|step| &step.action) {
            Some(Action::ReadPipe { .. }) => &windows::WAKING_A_PIPES_READER,
            _ => &windows::WAKING,
        };
        let stack = self.threads[waker].stack(top);
        let at = self.on(waker).ready(tid);
        if recording.wait_stacks {
            at.stack(waker_tid, &stack);
        }
    }

    pub fn wake_from_dpc(&mut self, thread: usize) {
        let (recording, start) = (self.workload.recording, self.now);
        let routine = if self.complete_disk_request(thread) { windows::DISK_DPC } else { windows::TIMER_DPC };
        self.tick();
        if recording.wakeups {
            let bystander = self.running[usize::from(self.threads[thread].cpu)].map_or(0, |t| self.threads[t].tid);
            let tid = self.threads[thread].tid;
            let at = self.on(thread).ready_from_dpc(tid);
            if recording.wait_stacks {
                at.stack(bystander, &[windows::WAKING[0], windows::WAKING[1], routine + 0x30]);
            }
        }
        self.make_ready(thread, None);
        self.tick();
        self.on(thread).dpc(start, routine);
    }

    fn make_ready(&mut self, thread: usize, waker: Option<usize>) {
        self.enter(thread, "ready", waker);
        self.ready.push_back(thread);
        self.set_timer(self.now + DISPATCH_TIME, Timer::Dispatch);
    }

    /// The place in the queue and the priority of the thread that should run next on a CPU.
    fn best_ready(&self, cpu: u16) -> Option<(usize, u8)> {
        let allowed =
            self.ready.iter().enumerate().filter(|(_, thread)| self.threads[**thread].affinity >> (cpu % 64) & 1 == 1);
        allowed
            .map(|(place, &thread)| (place, self.threads[thread].priority))
            .min_by_key(|&(_, priority)| Reverse(priority))
    }

    fn dispatch(&mut self) {
        loop {
            let priorities =
                (0..).zip(self.running.iter().map(|thread| thread.map_or(0, |t| self.threads[t].priority)));
            let outranked =
                priorities.filter(|&(cpu, priority)| self.best_ready(cpu).is_some_and(|(_, best)| best > priority));
            let Some((cpu, _)) = outranked.min_by_key(|&(_, priority)| priority) else { return };
            self.switch(cpu, Leaves::Preempted, "ready");
        }
    }

    fn end_quantum(&mut self, thread: usize) {
        let live = &self.threads[thread];
        if self.best_ready(live.cpu).is_some_and(|(_, priority)| priority >= live.priority) {
            self.switch(live.cpu, Leaves::Raw { state: 1, reason: reason::QUANTUM_END }, "ready");
            self.dispatch();
        } else {
            self.set_timer(self.now + self.workload.quantum, Timer::QuantumEnds(thread, live.epoch));
        }
    }

    /// Nothing happens meanwhile, and no sample is taken.
    pub fn stand_still(&mut self, time: u64) {
        let time = time.next_multiple_of(MS);
        self.timers = self.timers.drain().map(|Reverse((due, timer))| Reverse((due + time, timer))).collect();
        self.threads.iter_mut().for_each(|thread| thread.resumed += time);
        (self.now, self.next_sample, self.disk_free_at) =
            (self.now + time, self.next_sample + time, self.disk_free_at + time);
    }

    /// Gives `cpu` to the best ready thread, if any. The one that had it begins an interval of `kind`.
    pub fn switch(&mut self, cpu: u16, leaves: Leaves, kind: &'static str) {
        if let Some(old) = self.running[usize::from(cpu)] {
            self.end_interrupt(old);
        }
        self.tick();
        let new = self.best_ready(cpu).and_then(|(place, _)| self.ready.remove(place));
        let old = std::mem::replace(&mut self.running[usize::from(cpu)], new);
        self.write_switch(cpu, old, new, leaves);
        if let Some(old) = old {
            self.enter(old, kind, None);
            let live = &mut self.threads[old];
            live.work = live.work.saturating_sub(self.now - live.resumed).max(2 * US);
            live.left_in = Some(if kind == "ready" { &windows::PREEMPTED } else { &windows::BLOCKING });
            if kind == "ready" {
                self.ready.push_back(old);
            }
        }
        if let Some(new) = new {
            self.enter(new, "running", None);
            self.threads[new].cpu = cpu;
            self.work(new, self.threads[new].work);
            self.set_timer(self.now + self.workload.quantum, Timer::QuantumEnds(new, self.threads[new].epoch));
        }
    }

    fn write_switch(&mut self, cpu: u16, old: Option<usize>, new: Option<usize>, leaves: Leaves) {
        if !self.workload.recording.switches {
            return;
        }
        let [old, new] = [old, new].map(|thread| thread.map(|thread| &self.threads[thread]));
        let values = self.counter_values(cpu);
        let (at, new_tid) = (self.trace.at(self.now).cpu(cpu).counter_values(&values), new.map_or(0, |new| new.tid));
        let at = match old {
            Some(old) => at.switch(old.tid, new_tid, leaves),
            None => at.runs(new_tid),
        };
        if let Some(new) = new
            && self.workload.recording.wait_stacks
        {
            at.counter_values(&[])
                .stack(new_tid, &new.left_in.map_or(windows::THREAD_STARTUP.into(), |top| new.stack(top)));
        }
    }
}
