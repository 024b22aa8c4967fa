//! A Windows that keeps only what tests look at, and can fail at any call.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;

use super::synthetic::{self, Image, MS, Payload, Process, Thread, Trace};
use crate::error::Result;
use crate::etl::Guid;
use crate::record::control::Control;
use crate::record::machine::{ALREADY_EXISTS, BUSY, Machine, TIMER};
use crate::record::plan::{Logger, MAIN_LOGGER};
use crate::record::program::Shell;
use crate::record::{Options, Plan, Provider, Recorder};

pub const COMMAND_PID: u32 = 200;
pub const USUAL_INTERVAL: u32 = 10_000;
pub const COUNTERS: [(u32, &str); 3] = [(10, "CacheMisses"), (19, "TotalCycles"), (25, "InstructionRetired")];
/// The GUID of `Contoso-Driver`, whose manifest is installed.
pub const REGISTERED: Guid = Guid(0xc0170500_1111_4222_8333_444455556666);

/// On the loggers' clock.
pub fn timestamp(ns: u64) -> i64 {
    synthetic::Options::default().timestamp(ns) as i64
}

/// As the kernel writes them, without what merging adds.
pub fn unmerged() -> synthetic::Options {
    synthetic::Options { image_ids: false, volume_table: false, ..Default::default() }
}

/// Built by MinGW, with a checksum.
pub fn viewer() -> Image {
    Image::from_map("mixed/viewer.map", r"C:\demo\viewer.exe", 0x7ff7_1200_0000)
}

/// Built by an MSVC-style linker, with a PDB and no checksum.
pub fn render() -> Image {
    Image::from_map("mixed/render.map", r"C:\demo\render.exe", 0x7ff6_8400_0000)
}

/// render.exe runs on CPU 1 from 10 ms to 90 ms, under a pid that another process had until 2 ms.
pub fn run_of_render(options: synthetic::Options) -> Trace {
    let mut trace = Trace::with(options);
    trace.existing(Process::new(100, "viewer.exe"), &[101], &[&viewer()]);
    trace.existing(Process::new(COMMAND_PID, "earlier.exe"), &[202], &[]);
    trace.at(2 * MS).end_process(COMMAND_PID, 0);
    let started = trace.at(10 * MS).cpu(1).start_process(Process::new(COMMAND_PID, "render.exe"));
    started.start_thread(Thread::new(COMMAND_PID, 201)).load(COMMAND_PID, &render());
    for ms in 11..90 {
        trace.at(ms * MS).cpu(1).sample_with_stack(201, &[render().at(0x10c0), render().at(0x1040)]);
        trace.at(ms * MS).cpu(0).sample(101, viewer().at(0x1000));
    }
    trace.at(90 * MS).cpu(1).end_process(COMMAND_PID, 7);
    trace
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Error(i32),
    Panic,
}

#[derive(Default)]
pub struct State {
    pub interval: u32,
    pub counter_intervals: BTreeMap<u32, u32>,
    /// It hides the processor's counters.
    pub is_virtual: bool,
    pub is_timer_taken: bool,
    pub sampled: Vec<u32>,
    pub counted: Vec<u32>,
    /// By handle.
    pub started: Vec<Logger>,
    /// With their loggers' names.
    pub enabled: Vec<(&'static str, Provider)>,
    /// By provider, id and version.
    pub schemas: BTreeMap<(Guid, u16, u8), Vec<u8>>,
    pub maps: BTreeMap<(Guid, String), Vec<u8>>,
    /// Those running, with their files.
    pub loggers: BTreeMap<String, Option<PathBuf>>,
    /// Of the calls that can fail.
    pub calls: Vec<&'static str>,
    pub fault_at_call: Option<(usize, Fault)>,
    pub broken_call: Option<(&'static str, Fault)>,
    pub pauses: u32,
    /// What happens elsewhere on the machine, by the pause that it happens in.
    pub meanwhile: BTreeMap<u32, Box<dyn FnOnce()>>,
    pub is_interrupted: bool,
    pub pause_of_exit: u32,
    pub now_ns: u64,
    pub main_trace: Vec<u8>,
    pub rundown_trace: Vec<u8>,
    pub said: Vec<String>,
}

impl State {
    fn interval_of(&mut self, source: u32) -> &mut u32 {
        if source == TIMER {
            &mut self.interval
        } else {
            self.counter_intervals.entry(source).or_insert(USUAL_INTERVAL)
        }
    }
}

/// Clones share one machine, as shells do.
#[derive(Clone)]
pub struct Pretend {
    pub state: Rc<RefCell<State>>,
    folder: Rc<TempDir>,
}

impl Pretend {
    pub fn new() -> Self {
        let mut later = Trace::with(synthetic::Options { start_rundown: false, ..unmerged() });
        later.existing(Process::new(100, "viewer.exe"), &[101], &[&viewer()]);
        let (main_trace, rundown_trace) = (run_of_render(unmerged()).finish(100 * MS), later.finish(900 * MS));
        let (interval, now_ns) = (USUAL_INTERVAL, 9 * MS);
        let state = State { interval, now_ns, pause_of_exit: 12, main_trace, rundown_trace, ..State::default() };
        let machine = Self { state: Rc::new(state.into()), folder: Rc::new(tempfile::tempdir().unwrap()) };
        fs::create_dir(machine.folder.path().join("out")).unwrap();
        machine.install("mixed/viewer.exe", "viewer.exe", -60);
        machine.install("mixed/render.exe", "render.exe", -60);
        machine
    }

    /// Puts a program in `C:\demo`, as if written this many seconds after the trace's start.
    pub fn install(&self, program: &str, name: &str, seconds: i64) {
        const TRACE_START: i64 = 1_735_689_600;
        let path = self.folder.path().join(name);
        fs::write(&path, fs::read(synthetic::programs_folder().join(program)).unwrap()).unwrap();
        let time = UNIX_EPOCH + Duration::from_secs((TRACE_START + seconds) as u64);
        File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    }

    pub fn output(&self) -> PathBuf {
        self.folder.path().join("out").join("trace.etl")
    }

    pub fn files_written(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path().join("out")).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    pub fn options(&self) -> Options {
        Options { output: self.output(), rate: Some(4000), command: vec!["render".into()], ..Options::default() }
    }

    pub fn control(&self) -> Control {
        Control { folder: self.folder.path().join("control") }
    }

    pub fn in_a_shell<T>(&self, run: impl FnOnce(&mut Recorder) -> T) -> T {
        let say = |line: crate::record::Line| self.state.borrow_mut().said.push(line.to_string());
        run(&mut Recorder { machine: Box::new(self.clone()), control: self.control(), say: &say })
    }

    pub fn record(&self, options: Options) -> Result<i32> {
        self.in_a_shell(|recorder| recorder.record(Plan::new(options, 4).unwrap()))
    }

    pub fn during_pause(&self, pause: u32, action: impl FnOnce(&Self) + 'static) {
        let machine = self.clone();
        self.state.borrow_mut().meanwhile.insert(pause, Box::new(move || action(&machine)));
    }

    pub fn said(&self) -> String {
        self.state.borrow().said.join("\n")
    }

    pub fn has_called(&self, name: &str) -> bool {
        self.state.borrow().calls.contains(&name)
    }

    pub fn is_as_found(&self) -> bool {
        let state = self.state.borrow();
        let mut intervals = state.counter_intervals.values().chain([&state.interval]);
        state.loggers.is_empty() && intervals.all(|&interval| interval == USUAL_INTERVAL)
    }

    fn call<T>(&self, name: &'static str, effect: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        let mut state = self.state.borrow_mut();
        let once = state.fault_at_call.filter(|&(call, _)| call == state.calls.len()).map(|(_, fault)| fault);
        let always = state.broken_call.filter(|&(call, _)| call == name).map(|(_, fault)| fault);
        state.calls.push(name);
        match once.or(always) {
            Some(Fault::Error(code)) => Err(io::Error::from_raw_os_error(code)),
            Some(Fault::Panic) => panic!("a bug in {name}"),
            None => effect(&mut state),
        }
    }
}

impl Machine for Pretend {
    fn allow_profiling(&mut self) -> io::Result<()> {
        self.call("allow_profiling", |_| Ok(()))
    }

    fn catch_interrupts(&mut self) -> io::Result<()> {
        self.call("catch_interrupts", |_| Ok(()))
    }

    fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.state.borrow_mut().is_interrupted)
    }

    fn sample_interval(&mut self, source: u32) -> io::Result<u32> {
        self.call("sample_interval", |state| Ok(*state.interval_of(source)))
    }

    fn set_sample_interval(&mut self, source: u32, interval: u32) -> io::Result<()> {
        self.call("set_sample_interval", |state| {
            *state.interval_of(source) = interval;
            Ok(())
        })
    }

    fn list_counters(&mut self) -> io::Result<Vec<u8>> {
        self.call("list_counters", |state| {
            let all = [(TIMER, "Timer")].into_iter().chain(COUNTERS.into_iter().filter(|_| !state.is_virtual));
            let mut entries = Vec::from_iter(all.map(|(source, name)| {
                let rest = Payload::new(8).u32(source).u32(4096).u32(1 << 31).u64(0).wstr(name).bytes;
                Payload::new(8).u32(4 + rest.len() as u32).bytes(&rest).bytes
            }));
            entries.last_mut().unwrap()[..4].fill(0);
            Ok(entries.concat())
        })
    }

    fn choose_sampled_counters(&mut self, sources: &[u32]) -> io::Result<()> {
        self.call("choose_sampled_counters", |state| {
            state.sampled = sources.to_vec();
            Ok(())
        })
    }

    fn start(&mut self, logger: &Logger) -> io::Result<u64> {
        self.call("start", |state| {
            if state.loggers.contains_key(logger.name) {
                return Err(io::Error::from_raw_os_error(ALREADY_EXISTS));
            }
            if state.is_timer_taken && logger.flags.iter().any(|flag| flag.xperf == "PROFILE") {
                return Err(io::Error::from_raw_os_error(BUSY));
            }
            if let Some(file) = &logger.file {
                fs::write(file, "")?;
            }
            state.loggers.insert(logger.name.into(), logger.file.clone());
            state.started.push(logger.clone());
            Ok(state.started.len() as u64 - 1)
        })
    }

    fn walk_stacks(&mut self, _: u64, _: &Logger) -> io::Result<()> {
        self.call("walk_stacks", |_| Ok(()))
    }

    fn log_counter_samples(&mut self, _: u64) -> io::Result<()> {
        self.call("log_counter_samples", |_| Ok(()))
    }

    fn count_on_switches(&mut self, _: u64, sources: &[u32]) -> io::Result<()> {
        self.call("count_on_switches", |state| {
            state.counted = sources.to_vec();
            Ok(())
        })
    }

    fn enable(&mut self, handle: u64, provider: &Provider, _: Duration) -> io::Result<()> {
        self.call("enable", |state| {
            let logger = state.started[handle as usize].name;
            assert!(state.loggers.contains_key(logger), "only a running logger takes a provider");
            state.enabled.push((logger, provider.clone()));
            Ok(())
        })
    }

    fn capture_state(&mut self, _: u64, _: &Provider, _: Duration) -> io::Result<()> {
        self.call("capture_state", |_| Ok(()))
    }

    fn is_running(&mut self, logger: &str) -> io::Result<bool> {
        self.call("is_running", |state| Ok(state.loggers.contains_key(logger)))
    }

    fn save_ring(&mut self, logger: &str, file: &Path) -> io::Result<()> {
        self.call("save_ring", |state| {
            assert_eq!(state.loggers.get(logger), Some(&None), "only a running ring can be saved");
            fs::write(file, &state.main_trace)
        })
    }

    fn stop(&mut self, logger: &str) -> io::Result<()> {
        self.call("stop", |state| match state.loggers.remove(logger).flatten() {
            Some(file) => fs::write(file, if logger == MAIN_LOGGER { &state.main_trace } else { &state.rundown_trace }),
            None => Ok(()),
        })
    }

    /// Ours is the last.
    fn registered_providers(&mut self) -> io::Result<Vec<u8>> {
        const NAMES_AT: u32 = 8 + 2 * 24;
        let first = Payload::new(8).u32(2).u32(0).bytes(&synthetic::guid(1)).u32(0).u32(NAMES_AT);
        let both = first.bytes(&synthetic::guid(REGISTERED.0)).u32(0).u32(NAMES_AT + 4);
        self.call("registered_providers", |_| Ok(both.wstr("A").wstr("Contoso-Driver").bytes))
    }

    fn event_schema(&self, provider: Guid, id: u16, version: u8) -> Option<Vec<u8>> {
        self.state.borrow().schemas.get(&(provider, id, version)).cloned()
    }

    fn value_map(&self, provider: Guid, _: u16, _: u8, name: &str) -> Option<Vec<u8>> {
        self.state.borrow().maps.get(&(provider, name.to_owned())).cloned()
    }

    fn shell(&self) -> Shell {
        Shell { current_folder: self.folder.path().to_owned(), variables: Vec::new() }
    }

    fn launch(&mut self, program: &Path, _: &[OsString]) -> io::Result<u32> {
        assert_eq!(program, self.folder.path().join("render.exe"));
        self.call("launch", |_| Ok(COMMAND_PID))
    }

    fn exit_status(&mut self) -> io::Result<Option<i32>> {
        self.call("exit_status", |state| Ok((state.pauses >= state.pause_of_exit).then_some(7)))
    }

    fn pause(&mut self) {
        let mut state = self.state.borrow_mut();
        state.pauses += 1;
        let pause = state.pauses;
        let action = state.meanwhile.remove(&pause);
        drop(state);
        assert!(pause < 1000, "nothing ends the wait");
        if let Some(action) = action {
            action();
        }
    }

    fn timestamp(&self) -> i64 {
        timestamp(self.state.borrow().now_ns)
    }

    fn device_of(&self, drive: char) -> Option<String> {
        match drive {
            'C' => Some(r"\Device\HarddiskVolume3".into()),
            'S' => Some(r"\??\C:\demo".into()),
            _ => None,
        }
    }

    fn windows_folder(&self) -> Option<String> {
        Some(r"C:\Windows".into())
    }

    fn locate(&self, kernel_path: &str) -> PathBuf {
        self.folder.path().join(kernel_path.strip_prefix(r"\Device\HarddiskVolume3\demo\").unwrap_or("elsewhere"))
    }
}
