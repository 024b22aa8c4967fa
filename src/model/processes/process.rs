//! Processes and threads, each with an identity of its own and a lifetime.

use crate::model::{Location, ProcessId, Span, ThreadId, ToolId};

#[derive(Clone, Debug)]
pub struct Process {
    /// `None` for the one that stands in for threads whose process the trace never tells.
    pub pid: Option<u32>,
    pub tool: ToolId,
    pub command_line: String,
    pub parent_pid: Option<u32>,
    /// Never part of a cycle.
    pub parent: Option<ProcessId>,
    pub life: Span,
    /// Whether the trace saw it start; otherwise its life is cut at the trace's edge.
    pub started: bool,
    /// The time of its End event, which its last thread outlives.
    pub exited_at: Option<i64>,
    pub exit_code: Option<u32>,
    pub is_32_bit: bool,
    /// The services that Windows listed for it, with commas between, or else what its command line says. May be empty.
    pub service: String,
    /// The private memory that it had committed when the recording ended.
    pub end_bytes: Option<u64>,
    /// The main thread first.
    pub threads: Vec<ThreadId>,
}

impl Process {
    pub fn unknown(tool: ToolId) -> Self {
        Self {
            pid: None,
            tool,
            command_line: String::new(),
            parent_pid: None,
            parent: None,
            life: Span::default(),
            started: false,
            exited_at: None,
            exit_code: None,
            is_32_bit: false,
            service: String::new(),
            end_bytes: None,
            threads: Vec::new(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.pid == Some(0)
    }

    /// The kernel's own threads.
    pub fn is_system(&self) -> bool {
        const SYSTEM_PID: u32 = 4;
        self.pid == Some(SYSTEM_PID)
    }
}

#[derive(Clone, Debug)]
pub struct Thread {
    pub tid: u32,
    pub process: ProcessId,
    /// Empty unless the program named it.
    pub name: String,
    pub creator: Option<ThreadId>,
    pub life: Span,
    pub started: bool,
    pub ended: bool,
    pub start_location: Option<Location>,
}

/// Answers "does this process descend from that one" at once, at any depth.
#[derive(Clone, Default)]
pub struct Family {
    /// Each parent before its children, and they in order of starting.
    pub order: Vec<ProcessId>,
    /// For each process, the places in `order` of itself and its descendants.
    subtrees: Vec<std::ops::Range<usize>>,
    pub depths: Vec<u32>,
}

impl Family {
    pub fn new(processes: &[Process]) -> Self {
        let mut by_start: Vec<_> = processes.iter().enumerate().collect();
        by_start.sort_by_key(|(_, process)| (process.life.start, process.pid));
        let (mut children, mut pending) = (vec![Vec::new(); processes.len()], Vec::new());
        for (index, process) in by_start.into_iter().rev() {
            process.parent.map_or(&mut pending, |parent| &mut children[parent]).push(ProcessId::new(index));
        }
        let mut family =
            Self { order: Vec::new(), subtrees: vec![0..0; processes.len()], depths: vec![0; processes.len()] };
        while let Some(id) = pending.pop() {
            family.subtrees[id] = family.order.len()..family.order.len() + 1;
            family.order.push(id);
            for &child in &children[id] {
                family.depths[child] = family.depths[id] + 1;
            }
            pending.extend(&children[id]);
        }
        for &id in family.order.iter().rev() {
            if let Some(parent) = processes[id.index()].parent {
                family.subtrees[parent].end = family.subtrees[parent].end.max(family.subtrees[id].end);
            }
        }
        family
    }

    /// `root` and its descendants.
    pub fn tree(&self, root: ProcessId) -> &[ProcessId] {
        &self.order[self.subtrees[root].clone()]
    }

    #[inline]
    pub fn descends_from(&self, process: ProcessId, ancestor: ProcessId) -> bool {
        process != ancestor && self.subtrees[ancestor].contains(&self.subtrees[process].start)
    }
}
