//! What threads do, step by step.
//!
//! Locks and events belong to a process, unless their name starts with `Global\`. An event counts its signals.

use std::rc::Rc;

use super::super::{Direction, Image, Logged, NAME_NOT_FOUND, US, reason};
use super::{Rates, windows};

pub(super) const CHILD_EXITED: &str = "child exited";
const DEFAULT_IMAGE_BASE: u64 = 0x1_4000_0000;

#[derive(Clone)]
pub struct Program {
    /// The executable first.
    pub images: Vec<Image>,
    pub command_line: String,
    /// The main thread first.
    pub threads: Vec<Script>,
    pub exit_code: u32,
    /// A global event that the process signals as it ends, as closing a pipe would.
    pub exit_signal: Option<Rc<str>>,
}

impl Program {
    /// An executable with no file behind it, in which [`Script::function`] gives addresses.
    pub fn new(path: &str, main: Script) -> Self {
        Self::with_images(&[&Image::new(path, DEFAULT_IMAGE_BASE, 0x10_0000)], main)
    }

    pub fn with_images(images: &[&Image], main: Script) -> Self {
        let command_line = images[0].name().into();
        let images = images.iter().copied().cloned().chain(windows::user_images()).collect();
        Self { images, command_line, threads: vec![main], exit_code: 0, exit_signal: None }
    }

    pub fn command_line(self, command_line: &str) -> Self {
        Self { command_line: command_line.into(), ..self }
    }

    pub fn signals_at_exit(self, event: &str) -> Self {
        Self { exit_signal: Some(event.into()), ..self }
    }

    /// Another thread that is there from the start.
    pub fn and_thread(mut self, thread: Script) -> Self {
        self.threads.push(thread);
        self
    }
}

/// A rule of a makefile.
pub struct Job {
    pub program: Rc<Program>,
    /// The places in the list of the jobs that must have ended first.
    pub needs: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub action: Action,
    /// Down to the thread's start.
    pub stack: Rc<[u64]>,
    pub rates: Rates,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileCall {
    Open,
    Create,
    Transfer(Direction, u32),
    Close,
}

#[derive(Clone)]
pub(super) enum Action {
    /// Samples take turns among the innermost addresses, if there are any.
    Compute(u64, Rc<[u64]>),
    /// Computes in a driver's DPC, which only interrupted the thread.
    Interrupt(u64, u64),
    /// Looks for the event's signal until it is there: after sleeping so long, or else after yielding.
    Poll(Rc<str>, Option<u64>),
    /// Waits for a timer that runs out at every multiple of this.
    NextBeat(u64),
    /// The whole machine stands still for so long.
    Standstill(u64),
    /// A wait that a timer or a device ends.
    Delay {
        time: u64,
        reason: u8,
        kind: &'static str,
    },
    Wait {
        event: Rc<str>,
        reason: u8,
        kind: &'static str,
    },
    /// Blocks in a read until the event. Windows logs no file events for it.
    ReadPipe {
        event: Rc<str>,
        kind: &'static str,
    },
    Signal(Rc<str>),
    /// Signals the event as a timer would, so that no thread is the waker.
    FireTimer(Rc<str>),
    Lock {
        name: Rc<str>,
        is_kernels: bool,
    },
    RunJobs(Rc<[Job]>, usize),
    FileStarts(Rc<str>, FileCall),
    FileEnds {
        status: u32,
    },
    Disk {
        path: Rc<str>,
        direction: Direction,
        bytes: u32,
        time: u64,
        paging: bool,
    },
    HardFaultEnds,
    Spawn(Rc<Program>),
    StartThread(Script),
    StopOtherThreads,
    JoinThreads,
    Packet(Direction, u32),
    Mark(Rc<str>),
    Log(Rc<Logged>),
    Memory {
        flags: u32,
        base: u64,
        bytes: u64,
    },
}

#[derive(Clone)]
#[must_use]
pub struct Script {
    pub(super) name: String,
    pub(super) priority: u8,
    /// A bit for each CPU that it may run on.
    pub(super) affinity: u64,
    pub(super) steps: Rc<Vec<Step>>,
    /// The program's own frames for the steps that follow.
    frames: Vec<u64>,
    rates: Rates,
}

impl Script {
    pub fn new() -> Self {
        Self {
            name: String::new(),
            priority: 8,
            affinity: u64::MAX,
            steps: Rc::default(),
            frames: Vec::new(),
            rates: Rates::USUAL,
        }
        .function(0)
    }

    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::new() }
    }

    pub fn priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    pub fn affinity(self, affinity: u64) -> Self {
        Self { affinity, ..self }
    }

    /// The stack of the steps that follow, innermost first. Windows's frames are added above and below.
    pub fn at(self, frames: &[u64]) -> Self {
        Self { frames: frames.into(), ..self }
    }

    /// What the processor counts in the steps that follow.
    pub fn rates(self, rates: Rates) -> Self {
        Self { rates, ..self }
    }

    /// A stack of its own for each `number`, inside the executable of [`Program::new`].
    pub fn function(self, number: u64) -> Self {
        self.at(&[DEFAULT_IMAGE_BASE + 0x2040 + 0x100 * number, DEFAULT_IMAGE_BASE + 0x1040])
    }

    pub fn repeat(self, times: u64, steps: impl FnMut(Self, u64) -> Self) -> Self {
        (0..times).fold(self, steps)
    }

    pub(super) fn step(mut self, call: &[u64], action: Action) -> Self {
        let stack = [call, &self.frames, &windows::THREAD_BOTTOM].concat().into();
        Rc::make_mut(&mut self.steps).push(Step { action, stack, rates: self.rates });
        self
    }

    pub fn compute(self, time: u64) -> Self {
        self.compute_in(time, &[])
    }

    /// Computes in a function called from the current stack, at each of its `addresses` in turn.
    pub fn compute_in(self, time: u64, addresses: &[u64]) -> Self {
        self.step(&[], Action::Compute(time, addresses.into()))
    }

    pub fn scanned_by_antivirus(self, time: u64) -> Self {
        self.step(windows::ANTIVIRUS_SCAN, Action::Compute(time, Rc::new([])))
    }

    pub fn sleep(self, time: u64) -> Self {
        self.step(windows::SLEEP_CALL, Action::Delay { time, reason: reason::DELAY_EXECUTION, kind: "sleep" })
    }

    /// Waits on a work queue, in vain, until it times out.
    pub fn idle(self, time: u64) -> Self {
        self.step(windows::WAIT_CALL, Action::Delay { time, reason: reason::QUEUE, kind: "idle" })
    }

    pub(super) fn wait_as(self, call: &[u64], event: &str, reason: u8, kind: &'static str) -> Self {
        self.step(call, Action::Wait { event: event.into(), reason, kind })
    }

    pub fn wait(self, event: &str) -> Self {
        self.wait_as(windows::WAIT_CALL, event, reason::USER_REQUEST, "other")
    }

    pub fn wait_for_work(self, queue: &str) -> Self {
        self.wait_as(windows::WAIT_CALL, queue, reason::QUEUE, "idle")
    }

    /// Waits for any child process to end.
    pub fn wait_for_child(self) -> Self {
        self.wait_for_child_through(CHILD_EXITED)
    }

    /// Waits for an event by which another thread passes on the news of a child's end.
    pub fn wait_for_child_through(self, event: &str) -> Self {
        self.wait_as(windows::WAIT_CALL, event, reason::USER_REQUEST, "child")
    }

    /// A message loop with no message.
    pub fn wait_for_message(self, queue: &str) -> Self {
        self.wait_as(windows::WAIT_CALL, queue, reason::WINDOW_MESSAGE, "ui")
    }

    /// Waits for work on a condition variable, which has a lock's wait reason.
    pub fn wait_on_condition(self, condition: &str) -> Self {
        self.wait_as(windows::CONDITION_CALL, condition, reason::ALERT_BY_THREAD_ID, "idle")
    }

    /// Sleeps until another script has [`Script::fire_timer`] end it.
    pub fn sleep_until(self, timer: &str) -> Self {
        self.wait_as(windows::SLEEP_CALL, timer, reason::DELAY_EXECUTION, "sleep")
    }

    /// Arranges a coincidence: a sleeper's timer runs out just now.
    pub fn fire_timer(self, timer: &str) -> Self {
        self.step(&[], Action::FireTimer(timer.into()))
    }

    pub fn read_pipe(self, event: &str) -> Self {
        self.step(windows::PIPE_CALL, Action::ReadPipe { event: event.into(), kind: "pipe" })
    }

    /// Reads a pipe that closes when a child ends, as Cygwin does.
    pub fn read_pipe_of_child(self, event: &str) -> Self {
        self.step(windows::PIPE_CALL, Action::ReadPipe { event: event.into(), kind: "child" })
    }

    pub fn signal(self, event: &str) -> Self {
        self.step(windows::SIGNAL_CALL, Action::Signal(event.into()))
    }

    pub fn lock(self, lock: &str) -> Self {
        self.step(windows::LOCK_CALL, Action::Lock { name: lock.into(), is_kernels: false })
    }

    /// Computes in a system call, under a lock that all processes share.
    pub fn hold_kernel_lock(self, time: u64) -> Self {
        const NAME: &str = r"Global\a lock of the kernel's";
        self.step(windows::CREATE_CALL, Action::Lock { name: NAME.into(), is_kernels: true })
            .step(windows::CREATE_CALL, Action::Compute(time, Rc::new([])))
            .step(windows::CREATE_CALL, Action::Signal(NAME.into()))
    }

    pub fn unlock(self, lock: &str) -> Self {
        self.signal(lock)
    }

    fn file_call(self, path: &str, call: FileCall, status: u32, work: Action) -> Self {
        let frames = match call {
            FileCall::Open | FileCall::Create => windows::OPEN_CALL,
            FileCall::Transfer(Direction::Read, _) => windows::READ_CALL,
            FileCall::Transfer(..) => windows::WRITE_CALL,
            FileCall::Close => windows::CLOSE_CALL,
        };
        self.step(frames, Action::FileStarts(path.into(), call))
            .step(frames, work)
            .step(frames, Action::FileEnds { status })
    }

    fn cached_call(self, path: &str, call: FileCall, status: u32) -> Self {
        self.file_call(path, call, status, Action::Compute(20 * US, Rc::new([])))
    }

    pub fn open(self, path: &str) -> Self {
        self.cached_call(path, FileCall::Open, 0)
    }

    /// An open that blocks with no disk request, as on a network share.
    pub fn open_slowly(self, path: &str, time: u64) -> Self {
        self.file_call(path, FileCall::Open, 0, Action::Delay { time, reason: reason::EXECUTIVE, kind: "file" })
    }

    pub fn fail_to_open(self, path: &str) -> Self {
        self.cached_call(path, FileCall::Open, NAME_NOT_FOUND)
    }

    pub fn create(self, path: &str) -> Self {
        self.cached_call(path, FileCall::Create, 0)
    }

    pub fn close(self, path: &str) -> Self {
        self.cached_call(path, FileCall::Close, 0)
    }

    /// The disk takes `time` once it gets to the request. With 0 the cache serves it.
    pub fn read(self, path: &str, bytes: u32, time: u64) -> Self {
        self.transfer(path, Direction::Read, bytes, time)
    }

    pub fn write(self, path: &str, bytes: u32, time: u64) -> Self {
        self.transfer(path, Direction::Write, bytes, time)
    }

    fn transfer(self, path: &str, direction: Direction, bytes: u32, time: u64) -> Self {
        let call = FileCall::Transfer(direction, bytes);
        match time {
            0 => self.cached_call(path, call, 0),
            _ => {
                self.file_call(path, call, 0, Action::Disk { path: path.into(), direction, bytes, time, paging: false })
            }
        }
    }

    pub fn hard_fault(self, path: &str, time: u64) -> Self {
        let read = Action::Disk { path: path.into(), direction: Direction::Read, bytes: 0x8000, time, paging: true };
        self.step(windows::PAGE_FAULT, read).step(windows::PAGE_FAULT, Action::HardFaultEnds)
    }

    pub fn spawn(self, program: impl Into<Rc<Program>>) -> Self {
        self.step(windows::CREATE_CALL, Action::Spawn(program.into()))
    }

    /// Does as `make -j`: whenever a slot is free, starts the first job whose needs are met.
    pub fn run_jobs(self, jobs: Vec<Job>, slots: usize) -> Self {
        self.step(windows::WAIT_CALL, Action::RunJobs(jobs.into(), slots))
    }

    pub fn start_thread(self, thread: &Script) -> Self {
        self.step(windows::CREATE_CALL, Action::StartThread(thread.clone()))
    }

    /// Waits until this is the process's only thread.
    pub fn join_threads(self) -> Self {
        self.step(windows::WAIT_CALL, Action::JoinThreads)
    }

    /// Ends the other threads. Without it a process lives until the last of its scripts has run out.
    pub fn exit_process(self) -> Self {
        self.step(windows::EXIT_CALL, Action::StopOtherThreads).step(windows::EXIT_CALL, Action::JoinThreads)
    }

    /// VirtualAlloc or VirtualFree, with the flags of [`memory`](super::super::memory).
    pub fn virtual_memory(self, flags: u32, base: u64, bytes: u64) -> Self {
        self.step(windows::CREATE_CALL, Action::Memory { flags, base, bytes })
    }

    /// A UDP packet.
    pub fn packet(self, direction: Direction, bytes: u32) -> Self {
        self.step(&[], Action::Packet(direction, bytes))
    }

    pub fn log(self, event: Logged) -> Self {
        self.step(&[], Action::Log(event.into()))
    }

    /// Stands still until the thread that collects garbage signals the event.
    pub fn wait_for_collector(self, event: &str) -> Self {
        self.wait_as(windows::WAIT_CALL, event, reason::USER_REQUEST, "gc")
    }

    pub fn mark(self, text: &str) -> Self {
        self.step(&[], Action::Mark(text.into()))
    }
}
