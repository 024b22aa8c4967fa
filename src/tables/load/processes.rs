//! The processes and threads of an export.

use rustc_hash::FxHashMap;

use super::file::TableFile;
use super::manifest::StoredRegion;
use super::{Loader, Manifest};
use crate::error::{Error, Result};
use crate::model::{Chosen, Cut, Family, Process, ProcessId, Span, Thread, ThreadId, ToolId, service_by_command_line};

const OUTSIDE: &str = "[outside the export]";

impl Loader<'_> {
    pub(super) fn processes_and_threads(&mut self, manifest: &Manifest) -> Result<()> {
        self.read_processes(manifest)?;
        self.read_threads(manifest)?;
        self.model.family = Family::new(&self.model.processes);
        match self.model.family.order.len() == self.model.processes.len() {
            true => Ok(()),
            false => Err(Error::file(self.folder, "the export is damaged: a process is its own ancestor")),
        }
    }

    fn read_processes(&mut self, manifest: &Manifest) -> Result<()> {
        let columns = "process_id process pid parent_process_id parent_pid start_ns end_ns started exit_ns exit_code \
                       command_line is_32_bit service end_bytes";
        let table = self.table("processes", columns)?;
        let (id, parent, life) = (table.ints("process_id")?, table.ints("parent_process_id")?, table.spans()?);
        let (pid, parent_pid) = (table.ints("pid")?, table.ints("parent_pid")?);
        let (exit, exit_code) = (table.ints("exit_ns")?, table.ints("exit_code")?);
        let (name, command_line) = (table.texts("process")?, table.texts("command_line")?);
        let (started, is_32_bit) = (table.flags("started")?, table.flags("is_32_bit")?);
        let service = table.if_present("service", TableFile::texts)?;
        let end_bytes = table.if_present("end_bytes", TableFile::ints)?;
        let (mut rows, numbers) = table.numbered("process_id", |row| {
            let command_line = command_line.get(row).unwrap_or_default();
            let service = match service {
                Some(stored) => stored.get(row).unwrap_or_default(),
                None => service_by_command_line(name.get(row)?, command_line),
            };
            let process = Process {
                pid: pid.get(row),
                command_line: command_line.to_owned(),
                service: service.to_owned(),
                end_bytes: end_bytes.and_then(|bytes| bytes.get(row)),
                parent_pid: parent_pid.get(row),
                life: life(row)?,
                started: started.get(row)?,
                exited_at: exit.time(row),
                exit_code: exit_code.get(row),
                is_32_bit: is_32_bit.get(row)?,
                ..Process::unknown(ToolId::new(0))
            };
            let ancestor = manifest.cut.as_ref().and_then(|cut| cut.ancestors.get(&id.get(row)?).copied());
            Some((name.get(row)?, ancestor.or(parent.get(row)), process))
        })?;
        if manifest.cut.is_some() {
            rows.push((OUTSIDE, None, Process::unknown(ToolId::new(0))));
        }
        let mut tools = FxHashMap::default();
        for (name, parent, process) in rows {
            let tool = *tools.entry(name).or_insert_with(|| {
                self.model.tools.push(name.to_owned());
                ToolId::new(self.model.tools.len() - 1)
            });
            let parent = parent.and_then(|id| numbers.get(id)).map(ProcessId::new);
            self.model.processes.push(Process { tool, parent, ..process });
        }
        self.processes = numbers;
        Ok(())
    }

    fn read_threads(&mut self, manifest: &Manifest) -> Result<()> {
        let columns = "thread_id process_id thread tid creator_thread_id start_ns end_ns started ended is_main";
        let table = self.table("threads", columns)?;
        let (process, tid, creator) = (table.ints("process_id")?, table.ints("tid")?, table.ints("creator_thread_id")?);
        let (name, life) = (table.texts("thread")?, table.spans()?);
        let (started, ended, is_main) = (table.flags("started")?, table.flags("ended")?, table.flags("is_main")?);
        let outside = manifest.cut.as_ref().map(|_| ProcessId::new(self.processes.count()));
        let (rows, numbers) = table.numbered("thread_id", |row| {
            let thread = Thread {
                tid: tid.get(row)?,
                name: name.get(row).unwrap_or_default().to_owned(),
                life: life(row)?,
                started: started.get(row)?,
                ended: ended.get(row)?,
                ..unknown_thread(self.processes.get(process.get(row)?).map(ProcessId::new).or(outside)?)
            };
            Some((is_main.get(row)?, (creator.get(row), thread)))
        })?;
        let (is_main, rows): (Vec<bool>, Vec<_>) = rows.into_iter().unzip();
        let with_creator = |(creator, thread): (Option<i64>, Thread)| Thread {
            creator: creator.and_then(|id| numbers.get(id)).map(ThreadId::new),
            ..thread
        };
        self.model.threads = rows.into_iter().map(with_creator).collect();
        if let Some((cut, outside)) = manifest.cut.as_ref().zip(outside) {
            self.model.threads.push(unknown_thread(outside));
            let roots = cut.root_process_ids.iter().filter_map(|&id| self.processes.get(id)).map(ProcessId::new);
            let mut roots: Vec<ProcessId> = roots.collect();
            // The selected processes ended before the cut's start, and left descendants.
            if roots.is_empty() && !cut.root_process_ids.is_empty() {
                roots.extend(self.model.process_ids().filter(|&id| id != outside));
            }
            let thread = |id| ThreadId::new(numbers.get(id).unwrap_or(numbers.count()));
            let chosen = |it: &StoredRegion| Chosen {
                span: Span::new(it.start_ns, it.end_ns),
                thread: thread(it.thread_id),
                end_thread: thread(it.end_thread_id),
                is_whole: it.is_whole,
            };
            self.model.info.cut = Some(Cut {
                description: manifest.scope.clone(),
                window: Span::new(cut.from_ns.unwrap_or(i64::MIN), cut.to_ns.unwrap_or(i64::MAX)),
                roots,
                names_threads: cut.names_threads,
                regions: cut.regions.iter().map(chosen).collect(),
                leaves_processes_out: cut.leaves_processes_out,
                outside_process: outside,
                outside_thread: ThreadId::new(numbers.count()),
            });
        }
        let mut ids: Vec<ThreadId> = self.model.thread_ids().collect();
        // A process lists its main thread first.
        ids.sort_by_key(|id| is_main.get(id.index()) != Some(&true));
        for id in ids {
            self.model.processes[self.model.threads[id].process].threads.push(id);
        }
        self.threads = numbers;
        Ok(())
    }
}

fn unknown_thread(process: ProcessId) -> Thread {
    Thread {
        tid: 0,
        process,
        name: OUTSIDE.into(),
        creator: None,
        life: Span::default(),
        started: false,
        ended: false,
        start_location: None,
    }
}
