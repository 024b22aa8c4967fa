//! The faults, and how each is planted in a shape's work.

use fastrand::Rng;

use super::shapes::{Drawn, Shape, Shape::*};
use super::{Names, Scenario, machine};
use crate::synthetic::simulator::{Program, Script, Workload, windows};
use crate::synthetic::{Image, MS, US};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Compute,
    DebugBuild,
    Serial,
    Spawn,
    Lock,
    KernelLock,
    Hang,
    Sleep,
    SleepOnTicks,
    Polling,
    Spin,
    Disk,
    DiskQueue,
    Paging,
    Network,
    Preempted,
    Confined,
    Dpc,
    Filter,
    Scanner,
    ScanningDriver,
    Gc,
    Jit,
    Pool,
    Suspended,
}

use Fault::*;

const SCANS: [&str; 2] = [r"Global\files to scan", r"Global\files scanned"];
const GO: &str = r"Global\the nuisance's cue";
const TICK: u64 = 15_625 * US;

impl Fault {
    pub const ALL: [Self; 25] = [
        Compute,
        DebugBuild,
        Serial,
        Spawn,
        Lock,
        KernelLock,
        Hang,
        Sleep,
        SleepOnTicks,
        Polling,
        Spin,
        Disk,
        DiskQueue,
        Paging,
        Network,
        Preempted,
        Confined,
        Dpc,
        Filter,
        Scanner,
        ScanningDriver,
        Gc,
        Jit,
        Pool,
        Suspended,
    ];

    pub fn kind(self) -> &'static str {
        match self {
            Compute => "compute",
            DebugBuild => "debug-build",
            Serial => "serial",
            Spawn => "spawn",
            Lock | KernelLock => "lock",
            Hang => "hang",
            Sleep | SleepOnTicks | Polling => "sleep",
            Spin => "spin",
            Disk | DiskQueue => "disk",
            Paging => "paging",
            Network => "network",
            Preempted => "preempted",
            Confined => "confined",
            Dpc | Filter => "driver",
            Scanner | ScanningDriver => "antivirus",
            Gc => "gc",
            Jit => "jit",
            Pool => "pool",
            Suspended => "suspended",
        }
    }

    pub(super) fn shapes(self) -> &'static [Shape] {
        match self {
            Compute => &[Window, Beat],
            Serial | Confined => &[Build, ForkJoin],
            Spawn => &[Build],
            Lock => &[ForkJoin],
            KernelLock => &[Build, ForkJoin],
            Hang => &[ForkJoin, Window, Beat],
            SleepOnTicks => &[Build, ForkJoin, Pipeline, Client],
            Polling => &[Pipeline, Client],
            Gc => &[Build, Pipeline, Client, Window, Beat, Service],
            Pool => &[Service],
            _ => &[Build, ForkJoin, Pipeline, Client, Window, Beat, Service],
        }
    }
}

pub(super) struct Plant {
    fault: Fault,
    is_planted: bool,
    pub names: Names,
    rng: Rng,
    /// The names and code of those who may cause trouble.
    nuisance: String,
    driver: Image,
    runtime: Image,
    /// The time that has been planted so far, and in how many pieces.
    planted: u64,
    pieces: u64,
    scan_time: u64,
}

impl Plant {
    pub fn new(scenario: &Scenario) -> Self {
        let (mut names, rng) = (Names(Rng::with_seed(scenario.names)), Rng::with_seed(scenario.seed << 1));
        let driver =
            Image::new(&format!(r"C:\Windows\System32\drivers\{}", names.next("sys")), 0xFFFF_F803_5000_0000, 0x4_0000);
        let runtime = windows::system_image(
            if scenario.fault == Jit { "clrjit.dll" } else { "ucrtbased.dll" },
            0x7FFB_7000_0000,
            0x20_0000,
        );
        let (fault, is_planted, nuisance) = (scenario.fault, scenario.is_planted, names.next("exe"));
        Self { fault, is_planted, names, rng, nuisance, driver, runtime, planted: 0, pieces: 0, scan_time: 0 }
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.is_planted && self.fault == fault
    }

    /// Whether the twin too must be shaped for this fault.
    pub fn is_about(&self, fault: Fault) -> bool {
        self.fault == fault
    }

    pub fn program(&self, name: &str, main: Script) -> Program {
        let mut program = machine::program(name, main);
        program.images.extend([self.runtime.clone()].into_iter().filter(|_| self.has(DebugBuild) || self.has(Jit)));
        program
    }

    /// Adds about `time` of trouble to a thread's work. Faults in the program's structure are the shapes' to plant.
    pub fn trouble(&mut self, script: Script, time: u64) -> Script {
        let script = script.function(20);
        let script = match self.fault {
            // These need something of the twin's to get in the way of.
            DiskQueue => {
                script.repeat((time / (12 * MS)).max(1), |script, _| script.read(r"C:\work\input.dat", 4096, 150 * US))
            }
            Lock | KernelLock if !self.is_planted => script.compute(time),
            _ => script,
        };
        if !self.is_planted {
            return script;
        }
        (self.planted, self.pieces) = (self.planted + time, self.pieces + 1);
        let (is_first, parts) = (self.pieces == 1, self.rng.u64(1..4).min(1 + time / (4 * MS)));
        let in_parts =
            |script: Script, part: &dyn Fn(Script, u64) -> Script| script.repeat(parts, |it, _| part(it, time / parts));
        match self.fault {
            Compute => script.compute(time),
            DebugBuild | Jit => script.compute_under(&[self.runtime.at(0x4_1234), self.runtime.at(0x8000)], time),
            Sleep => script.sleep(time),
            SleepOnTicks => script.repeat((time / TICK).max(1), |script, _| script.sleep(MS)),
            Disk => in_parts(script, &|script, time| script.read(r"C:\work\big.dat", 1 << 20, time)),
            Paging => in_parts(script, &|script, time| script.hard_fault(r"C:\pagefile.sys", time)),
            Network => in_parts(script, &|script, time| script.receive(time)),
            Dpc => in_parts(script, &|script, time| script.interrupted(self.driver.at(0x2100), time).compute(50 * US)),
            Filter => script.compute_in_filter(self.driver.at(0x3200), time),
            ScanningDriver => script.scanned_by_antivirus(time),
            Gc => script.collect_garbage(self.pieces as u32, time),
            Lock => script.lock("table").compute(time).unlock("table"),
            KernelLock => script.hold_kernel_lock(time),
            Suspended if is_first => {
                script.compute(3 * MS).machine_stands_still(self.rng.u64(2..90) * 1000 * MS).compute(3 * MS)
            }
            Scanner => {
                self.scan_time = self.planted / self.pieces;
                script.create(r"C:\work\out.dat").close_through_scanner(
                    r"C:\work\out.dat",
                    self.driver.at(0x3200),
                    SCANS,
                )
            }
            Spin => {
                let done = format!("loaded {}", self.pieces);
                let loader = Script::named("loader")
                    .function(21)
                    .compute(20 * US)
                    .open_slowly(r"C:\work\a.pak", time)
                    .signal(&done);
                script.start_thread(&loader).spin_until(&done)
            }
            _ => script,
        }
    }

    /// Sets another program going that gets in the way from here on.
    pub fn cue(&self, script: Script) -> Script {
        if self.has(Preempted) || self.has(DiskQueue) { script.signal(GO) } else { script }
    }

    /// Adds the programs and drivers that cause the trouble.
    pub fn finish(mut self, mut workload: Workload) -> Workload {
        workload.drivers.push(self.driver.clone());
        let (cpus, time) = (u64::from(workload.options.cpus), self.planted);
        let crowd = |count: u64, thread: Script| {
            let main = Script::new().priority(30).wait_for_work(GO).repeat(count, |main, _| main.start_thread(&thread));
            machine::program(&self.nuisance, main.wait_for_work("never"))
        };
        match self.fault {
            _ if !self.is_planted => workload,
            SleepOnTicks => Workload { timer_tick: TICK, ..workload },
            Preempted => workload.existing(crowd(cpus, Script::new().priority(26).compute(time))),
            DiskQueue => {
                let copy = Script::new()
                    .repeat(time / (12 * MS) + 2, |script, _| script.write(r"C:\backup\all.bak", 1 << 22, 4 * MS));
                workload.existing(crowd(3, copy))
            }
            Scanner => {
                let scan = |script: Script, _| {
                    script.wait_for_work(SCANS[0]).function(1).compute(self.scan_time).signal(SCANS[1]).function(0)
                };
                let thread = Script::new().repeat(self.pieces + 1, scan);
                let scanner = machine::program(&self.nuisance, thread.clone());
                workload.existing((1..self.rng.u8(1..4)).fold(scanner, |scanner, _| scanner.and_thread(thread.clone())))
            }
            _ => workload,
        }
    }

    pub fn culprits(&self, drawn: &Drawn) -> Vec<String> {
        match self.fault {
            Preempted | DiskQueue | Scanner => vec![self.nuisance.clone()],
            Dpc | Filter => vec![self.driver.name().into()],
            ScanningDriver => vec!["WdFilter.sys".into()],
            Suspended => Vec::new(),
            _ => vec![drawn.troubled.clone()],
        }
    }
}
