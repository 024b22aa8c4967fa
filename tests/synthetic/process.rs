//! Process and thread events.

use super::at::group;
use super::{At, Header, Trace, Windows};

const START: u8 = 1;
const END: u8 = 2;
const START_RUNDOWN: u8 = 3;
const END_RUNDOWN: u8 = 4;
const STILL_ACTIVE: u32 = 259;
/// S-1-5-18, the system account.
const SID: [u8; 12] = [1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0];

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub parent_pid: u32,
    pub name: String,
    pub command_line: String,
    pub wow64: bool,
}

impl Process {
    /// Its parent is a process that the trace never saw.
    pub fn new(pid: u32, name: &str) -> Self {
        Self { pid, parent_pid: 99_996, name: name.into(), command_line: name.into(), wow64: false }
    }

    pub fn parent(self, parent_pid: u32) -> Self {
        Self { parent_pid, ..self }
    }

    pub fn command_line(self, command_line: &str) -> Self {
        Self { command_line: command_line.into(), ..self }
    }

    pub fn wow64(self) -> Self {
        Self { wow64: true, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Thread {
    pub pid: u32,
    pub tid: u32,
    pub name: String,
    pub start_address: u64,
    pub priority: u8,
}

impl Thread {
    pub fn new(pid: u32, tid: u32) -> Self {
        Self { pid, tid, name: String::new(), start_address: 0, priority: 8 }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn starting_at(self, start_address: u64) -> Self {
        Self { start_address, ..self }
    }
}

impl At<'_> {
    pub fn existing_process(self, process: Process) -> Self {
        self.trace.processes.insert(process.pid, process.clone());
        if self.trace.options.start_rundown { self.process_event(START_RUNDOWN, &process, STILL_ACTIVE) } else { self }
    }

    pub fn start_process(self, process: Process) -> Self {
        self.trace.processes.insert(process.pid, process.clone());
        self.process_event(START, &process, STILL_ACTIVE)
    }

    /// Also ends the threads and unloads the images that it still has.
    pub fn end_process(mut self, pid: u32, exit_code: u32) -> Self {
        let tids: Vec<u32> = self.trace.threads.values().filter(|t| t.pid == pid).map(|t| t.tid).collect();
        self = tids.into_iter().fold(self, Self::end_thread);
        let bases: Vec<u64> = self.trace.images.range((pid, 0)..=(pid, u64::MAX)).map(|(key, _)| key.1).collect();
        self = bases.into_iter().fold(self, |at, base| at.unload(pid, base));
        let process = self.trace.processes.remove(&pid).expect("the process is alive");
        self.process_event(END, &process, exit_code)
    }

    pub fn existing_thread(self, thread: Thread) -> Self {
        self.trace.pid_of.insert(thread.tid, thread.pid);
        self.trace.threads.insert(thread.tid, thread.clone());
        if self.trace.options.start_rundown { self.thread_event(START_RUNDOWN, &thread) } else { self }
    }

    pub fn start_thread(self, thread: Thread) -> Self {
        self.trace.pid_of.insert(thread.tid, thread.pid);
        self.trace.threads.insert(thread.tid, thread.clone());
        self.thread_event(START, &thread)
    }

    pub fn end_thread(self, tid: u32) -> Self {
        let thread = self.trace.threads.remove(&tid).expect("the thread is alive");
        self.by(tid).thread_event(END, &thread)
    }

    pub fn name_thread(self, tid: u32, name: &str) -> Self {
        self.trace.threads.get_mut(&tid).expect("the thread is alive").name = name.into();
        let payload = self.payload().u32(self.pid_of(tid)).u32(tid).wstr(name);
        self.kernel(Header::System, (group::THREAD, 72, 2), payload)
    }

    fn process_event(self, opcode: u8, process: &Process, exit_code: u32) -> Self {
        let version = self.trace.options.version(3, 4);
        let payload = self
            .payload()
            .pointer(0xFFFF_A000_8000_0000 + u64::from(process.pid) * 0x100) // kernel object
            .u32(process.pid)
            .u32(process.parent_pid)
            .u32(1) // session
            .u32(exit_code)
            .pointer(0x1AD000) // page directory
            .when(version >= 4, |payload| payload.u32(if process.wow64 { 2 } else { 0 }))
            .pointers(&[0xFFFF_A000_9000_0010, 0])
            .bytes(&SID)
            .str(&process.name)
            .wstr(&process.command_line)
            .when(version >= 4, |payload| payload.wstr("").wstr(""));
        self.kernel(Header::System, (group::PROCESS, opcode, version), payload)
    }

    fn thread_event(self, opcode: u8, thread: &Thread) -> Self {
        let payload = self
            .payload()
            .u32(thread.pid)
            .u32(thread.tid)
            .pointers(&[0xFFFF_B000_9000_6000, 0xFFFF_B000_9000_0000, 0x20_0000, 0x1F_0000]) // stacks
            .pointers(&[0xF, thread.start_address, 0x30_0000]) // with affinity and TEB
            .u32(0) // service tag
            .bytes(&[thread.priority, 5, 2, 0])
            .when(self.trace.options.windows > Windows::Seven, |payload| payload.wstr(&thread.name));
        self.kernel(Header::System, (group::THREAD, opcode, 3), payload)
    }
}

impl Trace {
    pub(super) fn write_process_rundown(&mut self, end: u64) {
        let threads = std::mem::take(&mut self.threads);
        for process in std::mem::take(&mut self.processes).values() {
            self.at(end).process_event(END_RUNDOWN, process, STILL_ACTIVE);
            for thread in threads.values().filter(|thread| thread.pid == process.pid) {
                self.at(end).thread_event(END_RUNDOWN, thread);
            }
        }
    }
}
