//! A machine, the programs on it, and what the trace records.

use std::fs::File;
use std::io;
use std::rc::Rc;

use super::super::{Image, MS, Options, Trace};
use super::machine::Machine;
use super::{Counters, Program, Script, Truth};

/// Processes, threads, images and marks are always recorded.
#[derive(Clone, Copy, Debug)]
pub struct Recording {
    pub samples: bool,
    pub switches: bool,
    pub wakeups: bool,
    /// On switches and wake-ups. Samples always have stacks.
    pub wait_stacks: bool,
    /// With hard faults.
    pub disk: bool,
    pub files: bool,
}

impl Recording {
    pub const ALL: Self =
        Self { samples: true, switches: true, wakeups: true, wait_stacks: true, disk: true, files: true };

    pub(super) fn masks(self) -> [u32; 2] {
        let bits = |on: bool, bits: u32| if on { bits } else { 0 };
        [
            0x1_0207 | bits(self.disk, 0x2500) | bits(self.files, 0x0600_0000),
            0x80 | bits(self.samples, 0x2) | bits(self.switches, 0x4) | bits(self.wakeups, 0x200),
        ]
    }
}

#[derive(Clone)]
#[must_use]
pub struct Workload {
    /// The simulator needs 64-bit pointers, and is exact with a clock of 10 MHz or a multiple.
    pub options: Options,
    pub recording: Recording,
    pub counters: Counters,
    pub quantum: u64,
    /// What make takes to start a job.
    pub launch_time: u64,
    /// Otherwise the trace ends when nothing more can happen.
    pub stop_at: Option<u64>,
    /// Running since before the trace.
    pub existing: Vec<Rc<Program>>,
    /// Tools, and how many times as fast as their scripts say they compute.
    pub faster: Vec<(String, f64)>,
    /// Beside Windows' own.
    pub drivers: Vec<Image>,
    /// A sleep lasts until the next multiple of this.
    pub timer_tick: u64,
    /// Processes and threads get ids above this.
    pub first_id: u32,
    /// Whether reads, writes and opens never block.
    pub has_instant_io: bool,
    /// Whether a wait that a running thread has already satisfied is logged as a wake-up that came early.
    pub has_early_wakeups: bool,
}

impl Workload {
    pub fn new(cpus: u16) -> Self {
        let options = Options { cpus, ..Options::default() };
        Self {
            options,
            recording: Recording::ALL,
            counters: Counters::default(),
            quantum: 30 * MS,
            launch_time: 400 * MS / 1000,
            stop_at: None,
            existing: Vec::new(),
            faster: Vec::new(),
            drivers: Vec::new(),
            timer_tick: 1,
            first_id: 4000,
            has_instant_io: false,
            has_early_wakeups: false,
        }
    }

    pub fn existing(mut self, program: Program) -> Self {
        self.existing.push(program.into());
        self
    }

    /// Has a shell that was already running start `program`, 10 ms into the trace.
    pub fn launch(self, program: Program) -> Self {
        let cmd = Image::new(r"C:\Windows\System32\cmd.exe", 0x7FF6_5000_0000, 0x6_7000);
        let main = Script::new().at(&[cmd.at(0xC9A4), cmd.at(0x1_8ECD)]).sleep(10 * MS).spawn(program);
        self.existing(Program::with_images(&[&cmd], main.wait_for_child().wait("next command")))
    }

    pub fn faster(mut self, tool: &str, factor: f64) -> Self {
        self.faster.push((tool.into(), factor));
        self
    }

    pub fn stop_at(self, time: u64) -> Self {
        Self { stop_at: Some(time), ..self }
    }

    pub fn recording(self, recording: Recording) -> Self {
        Self { recording, ..self }
    }

    pub fn counters(self, counters: Counters) -> Self {
        Self { counters, ..self }
    }

    pub fn options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// The trace's bytes, and what really happened.
    pub fn play(&self) -> (Vec<u8>, Truth) {
        let (trace, mut truth) = Machine::new(self, Trace::with(self.options.clone()), true).run();
        let bytes;
        (bytes, truth.records) = trace.finish_and_count(truth.end);
        (bytes, truth)
    }

    /// Streams the trace and keeps no history, so that it can be of any size. Returns the number of records.
    pub fn play_into(&self, file: File) -> io::Result<u64> {
        let (trace, truth) = Machine::new(self, Trace::streaming(self.options.clone(), file), false).run();
        trace.close(truth.end)
    }
}
