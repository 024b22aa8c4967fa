//! What each step of a script does to the machine, and the events that it leaves.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::rc::Rc;

use super::super::{Direction, DiskRequest, FileOperation, Leaves, Logged, OpenFile, Protocol, US, reason};
use super::machine::{Event, Machine, Timer};
use super::script::{Action, CHILD_EXITED, FileCall};
use super::truth::{LoggedAt, Transfer};
use super::{Job, Program, Script, windows};

const KERNEL_RESOURCE: u8 = 27;
/// The CPU time of any step that does not name its own.
const STEP_TIME: u64 = 2 * US;
/// A thread that spins looks this often.
const SPIN_TIME: u64 = 50 * US;

impl Machine<'_> {
    pub(super) fn next_step(&mut self, thread: usize) {
        self.load_images(thread);
        self.end_interrupt(thread);
        let live = &mut self.threads[thread];
        live.next_step -= usize::from(!live.jobs.is_empty() || std::mem::take(&mut live.repeats));
        let steps = live.steps.clone();
        let finishes_a_call = |action: &&Action| matches!(action, Action::FileEnds { .. } | Action::HardFaultEnds);
        let action = steps.get(live.next_step).map(|step| &step.action);
        let Some(action) = action.filter(|action| !live.stopping || finishes_a_call(action)) else {
            return self.end_thread(thread);
        };
        live.next_step += 1;
        self.act(thread, action);
        if self.threads[thread].kind == "running" {
            self.work(thread, self.cpu_time(thread, action));
        }
    }

    fn cpu_time(&self, thread: usize, action: &Action) -> u64 {
        let tool = &self.truth.processes[self.threads[thread].process].name;
        let is_in_kernel = self.workload.options.is_kernel_address(self.threads[thread].stack(&[])[0]);
        match (action, self.workload.faster.iter().find(|(name, _)| name == tool)) {
            (&Action::Compute(time, _), Some((_, factor))) if !is_in_kernel => (time as f64 / factor) as u64,
            (&Action::Compute(time, _) | &Action::Interrupt(time, _), _) => time,
            (Action::Poll(_, None), _) => SPIN_TIME,
            (Action::RunJobs(..), _) => self.workload.launch_time,
            _ => STEP_TIME,
        }
    }

    fn act(&mut self, thread: usize, action: &Action) {
        let process = self.threads[thread].process;
        match action {
            Action::Compute(..) => {}
            Action::Delay { kind: "file", .. } | Action::Disk { .. } | Action::HardFaultEnds
                if self.workload.has_instant_io => {}
            &Action::Delay { time, reason, kind } => {
                self.block(thread, reason, kind);
                let tick = if kind == "sleep" { self.workload.timer_tick } else { 1 };
                self.wake_at(thread, (self.now + time).next_multiple_of(tick));
            }
            &Action::Interrupt(_, routine) => self.threads[thread].interrupt = Some((self.now, routine)),
            Action::Poll(event, period) => self.poll(thread, event, *period),
            &Action::NextBeat(period) => {
                self.block(thread, reason::USER_REQUEST, "idle");
                self.wake_at(thread, (self.now + 1).next_multiple_of(period));
            }
            &Action::Standstill(time) => self.stand_still(time),
            Action::Wait { event, reason, kind } => self.wait(thread, event, *reason, kind),
            Action::ReadPipe { event, kind } => {
                if !std::mem::replace(&mut self.has_pipe_driver, true) {
                    self.trace.at(self.now).load(0, &windows::pipe_driver());
                }
                self.wait(thread, event, reason::EXECUTIVE, kind);
            }
            Action::Lock { name, is_kernels } => {
                // A lock is an event that starts with one signal.
                self.events(process, name).entry(name.clone()).or_insert(Event { signals: 1, ..Event::default() });
                let programs_reason = self.workload.options.version(reason::KEYED_EVENT, reason::ALERT_BY_THREAD_ID);
                self.wait(thread, name, if *is_kernels { KERNEL_RESOURCE } else { programs_reason }, "lock");
            }
            Action::Signal(event) => self.signal(process, event, thread),
            Action::FireTimer(timer) => {
                if let Some((sleeper, _)) = self.event(thread, timer).waiters.pop_front() {
                    self.wake_from_dpc(sleeper);
                }
            }
            Action::RunJobs(jobs, slots) => self.run_jobs(thread, jobs, *slots),
            Action::FileStarts(path, call) => self.start_file_call(thread, path, *call),
            &Action::FileEnds { status } => self.end_file_call(thread, status),
            Action::Disk { path, direction, bytes, time, paging } => {
                self.tick();
                let (tid, key) = (self.threads[thread].tid, self.file_key(path));
                let request =
                    DiskRequest { paging: *paging, ..DiskRequest::new(*direction, tid, key, *bytes, self.now) };
                self.use_disk(thread, request, path, *time);
            }
            Action::HardFaultEnds => {
                self.tick();
                let (request, _) = self.threads[thread].request.take().expect("the fault's read");
                if self.workload.recording.disk {
                    self.on(thread).hard_fault(request.tid, request.start, request.file_key, request.bytes);
                }
            }
            Action::Spawn(program) => self.spawn(thread, program),
            Action::StartThread(script) => {
                self.tick();
                self.start_thread(thread, process, script);
            }
            Action::StopOtherThreads => self.stop_other_threads(thread),
            Action::JoinThreads if self.processes[process].threads.len() == 1 => {}
            Action::JoinThreads => {
                self.processes[process].joiner = Some(thread);
                self.block(thread, reason::USER_REQUEST, "other");
            }
            &Action::Packet(direction, bytes) => {
                self.tick();
                let ends = [SocketAddr::from(([192, 0, 2, 7], 5004)), SocketAddr::from(([192, 0, 2, 1], 5004))];
                let pid = self.truth.processes[process].pid;
                self.on(thread).packet(Protocol::Udp, direction, pid, bytes, ends);
            }
            Action::Log(event) => {
                self.tick();
                self.on(thread).log(event);
                if self.keeps_history {
                    self.truth.logged.push(LoggedAt { time: self.now, thread, event: Logged::clone(event) });
                }
            }
            &Action::Memory { flags, base, bytes } => {
                self.tick();
                let (pid, live) = (self.truth.processes[process].pid, &self.threads[thread]);
                let (tid, stack) = (live.tid, live.stack(&[]));
                self.on(thread).virtual_memory(pid, flags, base, bytes).stack(tid, &stack);
            }
            Action::Mark(text) => {
                self.tick();
                self.on(thread).mark(text);
            }
        }
    }

    fn poll(&mut self, thread: usize, event: &Rc<str>, period: Option<u64>) {
        if let Some(left) = self.event(thread, event).signals.checked_sub(1) {
            self.event(thread, event).signals = left;
            return;
        }
        self.threads[thread].repeats = true;
        if let Some(period) = period {
            self.block(thread, reason::DELAY_EXECUTION, "sleep");
            self.wake_at(thread, (self.now + period).next_multiple_of(self.workload.timer_tick));
        }
    }

    pub(super) fn end_interrupt(&mut self, thread: usize) {
        if let Some((start, routine)) = self.threads[thread].interrupt.take() {
            self.tick();
            self.on(thread).dpc(start, routine);
        }
    }

    fn block(&mut self, thread: usize, reason: u8, kind: &'static str) {
        self.switch(self.threads[thread].cpu, Leaves::Waiting(reason), kind);
    }

    fn wake_at(&mut self, thread: usize, time: u64) {
        self.set_timer(time, Timer::Wake(thread, self.threads[thread].epoch));
    }

    fn events(&mut self, process: usize, name: &str) -> &mut HashMap<Rc<str>, Event> {
        if name.starts_with(r"Global\") { &mut self.global_events } else { &mut self.processes[process].events }
    }

    pub(super) fn event(&mut self, thread: usize, name: &Rc<str>) -> &mut Event {
        self.events(self.threads[thread].process, name).entry(name.clone()).or_default()
    }

    fn wait(&mut self, thread: usize, name: &Rc<str>, reason: u8, kind: &'static str) {
        if let Some(left) = self.event(thread, name).signals.checked_sub(1) {
            self.event(thread, name).signals = left;
            let last = self.event(thread, name).last_signalled_by;
            let is_racing = |waker: &usize| *waker != thread && self.threads[*waker].kind == "running";
            if let Some(waker) = last.filter(is_racing).filter(|_| self.workload.has_early_wakeups) {
                self.wake_early(thread, waker);
            }
        } else {
            self.block(thread, reason, kind);
            let epoch = self.threads[thread].epoch;
            self.event(thread, name).waiters.push_back((thread, epoch));
        }
    }

    fn signal(&mut self, process: usize, name: &Rc<str>, waker: usize) {
        loop {
            let event = self.events(process, name).entry(name.clone()).or_default();
            let Some((waiter, epoch)) = event.waiters.pop_front() else {
                event.signals += 1;
                event.last_signalled_by = Some(waker);
                return;
            };
            if self.threads[waiter].epoch == epoch {
                self.tick();
                return self.wake(waiter, waker);
            }
        }
    }

    fn file_key(&mut self, path: &Rc<str>) -> u64 {
        let fresh = 0xFFFF_E000_0000_0000 + 0x150 * self.file_keys.len() as u64;
        let key = *self.file_keys.entry(path.clone()).or_insert(fresh);
        if key == fresh {
            self.trace.at(self.now).existing_file(key, path);
        }
        key
    }

    /// As in Windows, a thread's requests keep reusing one address.
    fn irp(&self, thread: usize) -> u64 {
        0xFFFF_D000_C000_0000 + u64::from(self.threads[thread].tid) * 0x10
    }

    fn start_file_call(&mut self, thread: usize, path: &Rc<str>, call: FileCall) {
        self.tick();
        let (operation, bytes) = match call {
            FileCall::Open => (FileOperation::Open(path), 0),
            FileCall::Create => (FileOperation::Create(path), 0),
            FileCall::Transfer(direction, bytes) => (FileOperation::Transfer(direction, bytes), bytes),
            FileCall::Close => (FileOperation::Close, 0),
        };
        self.threads[thread].bytes_moved = bytes;
        let handles = &mut self.processes[self.threads[thread].process].handles;
        let object = *handles.entry(path.clone()).or_insert_with(|| {
            self.handles_made += 1;
            0xFFFF_E100_0000_0000 + 0x190 * self.handles_made
        });
        if call == FileCall::Close {
            handles.remove(path);
        }
        if self.workload.recording.files {
            let key = if matches!(call, FileCall::Open | FileCall::Create) { 0 } else { self.file_key(path) };
            let (tid, irp) = (self.threads[thread].tid, self.irp(thread));
            self.on(thread).file_operation(tid, irp, OpenFile { object, key }, operation);
        }
    }

    fn end_file_call(&mut self, thread: usize, status: u32) {
        self.tick();
        self.threads[thread].request = None;
        self.truth.failed_opens += u64::from(status != 0);
        if self.workload.recording.files {
            let (irp, bytes) = (self.irp(thread), self.threads[thread].bytes_moved);
            self.on(thread).file_operation_ends(irp, bytes, status);
        }
    }

    /// There is one disk, which serves requests in turn.
    fn use_disk(&mut self, thread: usize, request: DiskRequest, path: &Rc<str>, time: u64) {
        if self.workload.recording.disk {
            self.on(thread).disk_starts(request);
        }
        self.threads[thread].request = Some((request, path.clone()));
        match request.paging {
            true => self.block(thread, reason::PAGE_IN, "paging"),
            false => self.block(thread, reason::EXECUTIVE, "disk"),
        }
        self.disk_free_at = self.disk_free_at.max(self.now) + time;
        self.wake_at(thread, self.disk_free_at);
    }

    /// Whether the thread had a request to complete.
    pub(super) fn complete_disk_request(&mut self, thread: usize) -> bool {
        let Some((request, path)) = self.threads[thread].request.clone() else { return false };
        self.tick();
        if self.workload.recording.disk {
            self.on(thread).disk_completes(request);
        }
        if self.keeps_history {
            let DiskRequest { direction, bytes, start, paging, .. } = request;
            self.truth.disk.push(Transfer { path: path.to_string(), direction, bytes, start, end: self.now, paging });
        }
        true
    }

    /// One turn of make's loop. The step is repeated until every job has ended.
    fn run_jobs(&mut self, thread: usize, jobs: &[Job], slots: usize) {
        let mut started = std::mem::take(&mut self.threads[thread].jobs);
        started.resize(jobs.len(), None);
        let has_ended = |job: usize| started[job].is_some_and(|process| self.processes[process].threads.is_empty());
        let running = (0..jobs.len()).filter(|&job| started[job].is_some() && !has_ended(job)).count();
        let can_start = |&job: &usize| started[job].is_none() && jobs[job].needs.iter().all(|&need| has_ended(need));
        match (0..jobs.len()).find(can_start) {
            Some(job) if running < slots => {
                started[job] = Some(self.processes.len());
                self.spawn(thread, &jobs[job].program);
            }
            None if running == 0 => return,
            _ => self.wait(thread, &CHILD_EXITED.into(), reason::USER_REQUEST, "child"),
        }
        self.threads[thread].jobs = started;
    }

    fn spawn(&mut self, creator: usize, program: &Rc<Program>) {
        self.tick();
        let (process, event) = self.add_process(program, Some(self.threads[creator].process));
        self.on(creator).start_process(event);
        for (index, script) in program.threads.iter().enumerate() {
            if index > 0 {
                self.tick();
            }
            self.start_thread(creator, process, script);
        }
    }

    fn start_thread(&mut self, creator: usize, process: usize, script: &Script) {
        let (thread, event) = self.add_thread(process, script, Some(creator));
        self.on(creator).start_thread(event);
        self.wake(thread, creator);
    }

    fn load_images(&mut self, thread: usize) {
        let process = self.threads[thread].process;
        if !std::mem::replace(&mut self.processes[process].has_images, true) {
            self.tick();
            let (pid, program) = (self.truth.processes[process].pid, self.processes[process].program.clone());
            program.images.iter().fold(self.on(thread), |at, image| at.load(pid, image));
        }
    }

    /// Each is woken to end itself, once any I/O of its own is done.
    fn stop_other_threads(&mut self, thread: usize) {
        for other in self.processes[self.threads[thread].process].threads.clone() {
            self.threads[other].stopping = other != thread;
            if !matches!(self.threads[other].kind, "running" | "ready" | "disk" | "paging" | "file") {
                self.tick();
                self.wake(other, thread);
            }
        }
    }

    /// As in Windows, the thread wakes its waiters and leaves the CPU only after its End event.
    fn end_thread(&mut self, thread: usize) {
        let (tid, process) = (self.threads[thread].tid, self.threads[thread].process);
        self.tick();
        self.on(thread).end_thread(tid);
        let live = &mut self.processes[process];
        live.threads.retain(|&other| other != thread);
        let threads_left = live.threads.len();
        if let Some(joiner) = live.joiner.take_if(|_| threads_left == 1) {
            self.tick();
            self.wake(joiner, thread);
        } else if threads_left == 0 {
            self.end_process(process, thread);
        }
        self.switch(self.threads[thread].cpu, Leaves::Terminated, "ended");
        self.free_ids.push_back(tid);
    }

    fn end_process(&mut self, process: usize, last_thread: usize) {
        let (pid, program) = (self.truth.processes[process].pid, self.processes[process].program.clone());
        self.tick();
        self.on(last_thread).end_process(pid, program.exit_code);
        if let Some(parent) = self.truth.processes[process].parent {
            self.signal(parent, &CHILD_EXITED.into(), last_thread);
        }
        if let Some(event) = &program.exit_signal {
            self.signal(process, event, last_thread);
        }
        self.processes[process].handles = HashMap::new();
        self.free_ids.push_back(pid);
    }
}
