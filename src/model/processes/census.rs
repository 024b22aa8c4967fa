//! Works out the processes and threads from their starts, ends and rundowns, any of which may be missing.

use rustc_hash::FxHashMap;

use super::directory::Directory;
use crate::decode::{Decoded, ProcessRow, Rows, ThreadRow};
use crate::etl::Origin;
use crate::events::Phase;
use crate::model::paths::file_name;
use crate::model::{Location, Modules, Place, Process, ProcessId, Span, Thread, ThreadId, ToolId};

const UNKNOWN_PROCESS: &str = "[unknown process]";

#[derive(Default)]
pub struct Census {
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    pub tools: Vec<String>,
    pub pids: Directory<ProcessId>,
    pub tids: Directory<ThreadId>,
    /// The threads that only applications' events tell of.
    pub loggers: FxHashMap<Origin, ThreadId>,
    /// For each thread; 0 where unknown.
    start_addresses: Vec<u64>,
    pub unnamed_processes: u64,
    names: Vec<String>,
    /// For each process that has any, its first event.
    introductions: Vec<ProcessRow>,
    unknown_process: Option<ProcessId>,
    span: Span,
}

impl Census {
    pub fn take(decoded: &Decoded, span: Span) -> Self {
        let mut census = Self { span, ..Self::default() };
        for row in &decoded.rows.processes {
            census.process_event(row, decoded);
        }
        for row in &decoded.rows.threads {
            census.thread_event(row, decoded);
        }
        census.add_threads_never_introduced(decoded);
        census.link_parents();
        census.link_creators(decoded);
        census.put_main_threads_first();
        census.add_loggers(&decoded.rows, span);
        census.respell_names(decoded);
        census.number_tools();
        census.name_services(decoded);
        census.sum_committed_memory(&decoded.rows.committed);
        census.mark_32_bit_processes(&decoded.rows);
        census
    }

    fn process_event(&mut self, row: &ProcessRow, decoded: &Decoded) {
        let time = row.time.clamp(self.span.start, self.span.end);
        let previous = self.pids.latest(row.pid);
        let same = previous.filter(|&id| {
            let first = &self.introductions[id];
            match row.phase {
                Phase::Start => false,
                Phase::End if self.processes[id].exited_at.is_some() => false,
                _ => first.object == row.object && first.name == row.name || row.pid == 0,
            }
        });
        let id = same.unwrap_or_else(|| {
            let started = row.phase == Phase::Start;
            let from =
                if started { time } else { previous.map_or(i64::MIN, |id| self.processes[id].life.end.min(time)) };
            if let Some(previous) = previous {
                self.processes[previous].life.end = self.processes[previous].life.end.min(from);
            }
            let id = self.add_process(Some(row.pid), decoded.texts[row.name].clone(), from);
            let process = &mut self.processes[id];
            process.started = started;
            process.parent_pid = Some(row.parent_pid);
            process.is_32_bit = row.wow64;
            if row.phase == Phase::Defunct {
                (process.life.end, process.exit_code) = (process.life.start, Some(row.exit_status));
            }
            self.introductions.push(*row);
            id
        });
        let process = &mut self.processes[id];
        if process.command_line.is_empty() {
            process.command_line.clone_from(&decoded.texts[row.command_line]);
        }
        if row.phase == Phase::End {
            process.life.end = time;
            process.exited_at = Some(time);
            process.exit_code = Some(row.exit_status);
        }
    }

    fn add_process(&mut self, pid: Option<u32>, name: String, from: i64) -> ProcessId {
        let id = ProcessId::new(self.processes.len());
        let next_holder = pid.and_then(|pid| self.pids.first_after(pid, from));
        let life = Span::new(from.max(self.span.start), next_holder.unwrap_or(self.span.end));
        self.processes.push(Process { pid, life, ..Process::unknown(ToolId::new(0)) });
        self.names.push(name);
        if let Some(pid) = pid {
            self.pids.insert(pid, from, id);
        }
        id
    }

    pub(in crate::model) fn add_unseen_process(&mut self, pid: u32, life: Span) -> ProcessId {
        let id = self.add_process(Some(pid), format!("[pid {pid}]"), i64::MIN);
        self.processes[id].life = life;
        id
    }

    fn process_at(&mut self, pid: Option<u32>, time: i64) -> ProcessId {
        match pid {
            Some(pid) => self.pids.at(pid, time).unwrap_or_else(|| {
                self.unnamed_processes += u64::from(pid != 0);
                self.add_process(Some(pid), if pid == 0 { "Idle".into() } else { format!("[pid {pid}]") }, i64::MIN)
            }),
            None => {
                let id =
                    self.unknown_process.unwrap_or_else(|| self.add_process(None, UNKNOWN_PROCESS.into(), i64::MIN));
                *self.unknown_process.insert(id)
            }
        }
    }

    fn thread_event(&mut self, row: &ThreadRow, decoded: &Decoded) {
        let time = row.time.clamp(self.span.start, self.span.end);
        let process = self.process_at(Some(row.pid), time);
        let previous = self.tids.latest(row.tid);
        let same = previous.filter(|&id| match row.phase {
            _ if row.tid == 0 => true,
            Phase::Start => false,
            Phase::End if self.threads[id].ended => false,
            _ => self.threads[id].process == process,
        });
        let id = same.unwrap_or_else(|| {
            let started = row.phase == Phase::Start;
            let earliest = self.processes[process].life.start;
            let from = match previous {
                _ if started => time,
                Some(previous) => self.threads[previous].life.end.min(time).max(earliest),
                None if self.processes[process].started => earliest,
                None => i64::MIN,
            };
            if let Some(previous) = previous {
                self.threads[previous].life.end = self.threads[previous].life.end.min(from);
            }

            let id = self.add_thread(row.tid, process, from);
            self.threads[id].started = started;
            id
        });
        let thread = &mut self.threads[id];
        if !decoded.texts[row.name].is_empty() {
            thread.name.clone_from(&decoded.texts[row.name]);
        }
        if row.start_address != 0 {
            self.start_addresses[id] = row.start_address;
        }
        if row.phase == Phase::End {
            (thread.life.end, thread.ended) = (time, true);
        }
    }

    fn add_thread(&mut self, tid: u32, process: ProcessId, from: i64) -> ThreadId {
        let start = from.max(self.processes[process].life.start);
        let end = self.tids.first_after(tid, from).unwrap_or(i64::MAX).min(self.processes[process].life.end);
        let id = self.new_thread(tid, process, Span::new(start, end.max(start)));
        self.tids.insert(tid, from, id);
        id
    }

    pub(in crate::model) fn new_thread(&mut self, tid: u32, process: ProcessId, life: Span) -> ThreadId {
        let id = ThreadId::new(self.threads.len());
        self.threads.push(Thread {
            tid,
            process,
            name: String::new(),
            creator: None,
            life,
            started: false,
            ended: false,
            start_location: None,
        });
        self.start_addresses.push(0);
        self.processes[process].threads.push(id);
        id
    }

    fn add_threads_never_introduced(&mut self, decoded: &Decoded) {
        let mut sightings: Vec<_> = decoded.rows.sightings.iter().map(|(&tid, &seen)| (tid, seen)).collect();
        sightings.retain(|&(tid, seen)| self.tids.at(tid, seen.time).is_none());
        sightings.sort_unstable_by_key(|&(tid, seen)| (seen.time, tid));
        for (tid, seen) in sightings {
            // Where the id was reused, the process seen with it may be the later holder's.
            let pid = if tid == 0 { Some(0) } else { seen.pid.filter(|_| self.tids.latest(tid).is_none()) };
            let process = self.process_at(pid, seen.time);
            self.add_thread(tid, process, i64::MIN);
        }
    }

    /// Needs every thread to be known, since without a start rundown a creator is first met at its end.
    fn link_creators(&mut self, decoded: &Decoded) {
        for row in &decoded.rows.threads {
            let creator =
                row.creator_tid.filter(|&tid| tid != 0 && tid != row.tid).and_then(|tid| self.tids.at(tid, row.time));
            if let Some(id) = self.tids.at(row.tid, row.time).filter(|_| creator.is_some()) {
                self.threads[id].creator = creator;
            }
        }
    }

    /// Without a start rundown, the first thread mentioned may be a worker that came or went during the trace.
    fn put_main_threads_first(&mut self) {
        for process in self.processes.iter_mut().filter(|process| !process.started) {
            let lives_on = process.exited_at.is_none();
            process.threads.sort_by_key(|&id| (self.threads[id].started, self.threads[id].ended && lives_on));
        }
    }

    /// A parent may die and its pid be reused, so it must be shown to be the older of the two.
    fn link_parents(&mut self) {
        // For each process, some ancestor, or itself if it has none. Searches shorten the paths that they take.
        let mut above: Vec<ProcessId> = (0..self.processes.len()).map(ProcessId::new).collect();
        for (index, row) in self.introductions.iter().enumerate() {
            let child = ProcessId::new(index);
            let born = if row.phase == Phase::Start { row.time } else { i64::MIN };
            let parent = self.pids.at(row.parent_pid, born).filter(|&parent| {
                // A rundown lists the living in order of birth.
                let listed_later = parent > child
                    && row.phase == Phase::Present
                    && self.introductions.get(parent.index()).is_some_and(|first| first.phase == Phase::Present);
                let mut root = parent;
                while above[root] != root {
                    above[root] = above[above[root]];
                    root = above[root];
                }
                row.parent_pid != 0 && !listed_later && root != child
            });
            above[child] = parent.unwrap_or(child);
            self.processes[child].parent = parent;
        }
    }

    /// A process event's name is in an unknown code page, so any but plain ASCII is taken from the executable's path.
    fn respell_names(&mut self, decoded: &Decoded) {
        let is_garbled = |name: &str| !name.is_ascii() || name.contains('?');
        if !self.names.iter().any(|name| is_garbled(name)) {
            return;
        }
        for row in decoded.rows.images.iter().flatten() {
            let name = file_name(&decoded.image_files[row.file].path);
            if let Some(id) = self.pids.at(row.pid, row.time)
                && is_garbled(&self.names[id])
                && !name.is_ascii()
                && name.to_lowercase().ends_with(".exe")
            {
                self.names[id] = name.to_owned();
            }
        }
    }

    /// Ends the threads and processes that nothing mentions from `whole_from` on, not even the end rundown.
    /// A ring may have overwritten their End events.
    pub fn end_the_unheard_of(&mut self, rows: &Rows, whole_from: i64) {
        let later_threads = || rows.threads.iter().filter(|row| row.time >= whole_from);
        if !later_threads().any(|row| row.phase == Phase::Present && !row.is_renaming) {
            return;
        }
        let (mut threads, mut processes) = (vec![false; self.threads.len()], vec![false; self.processes.len()]);
        let sighted =
            rows.sightings.iter().map(|(&tid, seen)| (tid, seen.time)).filter(|(_, time)| *time >= whole_from);
        for (tid, time) in later_threads().map(|row| (row.tid, row.time)).chain(sighted) {
            if let Some(id) = self.tids.at(tid, time) {
                (threads[id], processes[self.threads[id].process]) = (true, true);
            }
        }
        for row in rows.processes.iter().filter(|row| row.time >= whole_from) {
            if let Some(id) = self.pids.at(row.pid, row.time) {
                processes[id] = true;
            }
        }
        let threads = self.threads.iter_mut().map(|thread| &mut thread.life).zip(threads);
        let processes = self.processes.iter_mut().map(|process| &mut process.life).zip(processes);
        for (life, _) in threads.chain(processes).filter(|(_, is_heard_of)| !is_heard_of) {
            life.end = life.end.min(whole_from).max(life.start);
        }
    }

    fn mark_32_bit_processes(&mut self, rows: &Rows) {
        for &(time, pid) in &rows.wow64_loads {
            if let Some(id) = self.pids.at(pid, time).filter(|_| pid != 0) {
                self.processes[id].is_32_bit = true;
            }
        }
        for process in &mut self.processes {
            process.is_32_bit |= rows.has_32_bit_kernel;
        }
    }

    /// A process lives until its last thread does.
    pub fn extend_processes_to_their_threads(&mut self) {
        for thread in &self.threads {
            let life = &mut self.processes[thread.process].life;
            life.end = life.end.max(thread.life.end);
        }
    }

    pub fn place_thread_starts(&mut self, modules: &Modules) {
        for (thread, &address) in self.threads.iter_mut().zip(&self.start_addresses) {
            // A process's first thread starts before its modules are loaded.
            let mut places = [thread.life.start, thread.life.start.midpoint(thread.life.end), thread.life.end - 1]
                .into_iter()
                .map(|time| modules.place(thread.process, address, time));
            let place = places.find(|place| !matches!(place, Place::Unknown(_))).filter(|_| address != 0);
            thread.start_location = place.map(|place| Location::new(place, false));
        }
    }

    fn number_tools(&mut self) {
        let mut known = FxHashMap::default();
        for (process, name) in self.processes.iter_mut().zip(std::mem::take(&mut self.names)) {
            process.tool = *known.entry(name.to_lowercase()).or_insert_with(|| {
                self.tools.push(name);
                ToolId::new(self.tools.len() - 1)
            });
        }
    }
}
