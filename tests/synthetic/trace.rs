//! A trace being scripted. It remembers what is alive, to write the end rundown.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Cursor};

use super::file::TraceFile;
use super::{At, Image, Options, Process, Switch, Thread};

pub struct Trace {
    pub options: Options,
    destination: Destination,
    /// The log header included.
    records: u64,
    pub(super) processes: BTreeMap<u32, Process>,
    pub(super) threads: BTreeMap<u32, Thread>,
    /// Outlives the thread, which runs on after its End event.
    pub(super) pid_of: HashMap<u32, u32>,
    pub(super) images: BTreeMap<(u32, u64), Image>,
    pub(super) file_names: BTreeMap<u64, String>,
    pub(super) cached_stacks: BTreeMap<Vec<u64>, u64>,
    /// Switches that wait to be batched: CPU, time, switch.
    pub(super) compact_switches: Vec<(u16, u64, Switch)>,
}

enum Destination {
    /// Time, CPU and record, sorted at the end.
    Memory(Vec<(u64, u16, Vec<u8>)>),
    /// The first error ends the writing and is reported on closing.
    File(io::Result<TraceFile<File>>),
}

impl Trace {
    /// Windows 10, x64, four CPUs, merged, sampling every millisecond.
    pub fn new() -> Self {
        Self::with(Options::default())
    }

    pub fn with(options: Options) -> Self {
        Self::start(options, Destination::Memory(Vec::new()))
    }

    /// For traces too large for memory. Each CPU's events must come in time order. End it with [`Trace::close`].
    pub fn streaming(options: Options, file: File) -> Self {
        let file = TraceFile::create(file, &options);
        Self::start(options, Destination::File(file))
    }

    fn start(options: Options, destination: Destination) -> Self {
        let mut trace = Self {
            options: options.clone(),
            destination,
            records: 1,
            processes: BTreeMap::new(),
            threads: BTreeMap::new(),
            pid_of: HashMap::from([(0, 0)]),
            images: BTreeMap::new(),
            file_names: BTreeMap::new(),
            cached_stacks: BTreeMap::new(),
            compact_switches: Vec::new(),
        };
        if options.volume_table {
            trace.at(0).system_paths().volume(r"\Device\HarddiskVolume3\", r"C:\");
            trace.at(0).volume(r"\SystemRoot\", r"C:\Windows\").volume(r"\??\", "");
        }
        if let Some(interval) = options.interval {
            trace.at(0).sampling_starts(interval);
        }
        trace
    }

    /// Where to write events: at this time, on CPU 0 unless told otherwise.
    pub fn at(&mut self, time: u64) -> At<'_> {
        At::new(self, time)
    }

    /// A process that was running before the trace began, with its threads and images.
    pub fn existing(&mut self, process: Process, tids: &[u32], images: &[&Image]) {
        let pid = process.pid;
        self.at(0).existing_process(process);
        for &tid in tids {
            self.at(0).existing_thread(Thread::new(pid, tid));
        }
        for image in images {
            self.at(0).existing_image(pid, image);
        }
    }

    pub(super) fn push(&mut self, time: u64, cpu: u16, record: Vec<u8>) {
        self.records += 1;
        match &mut self.destination {
            Destination::Memory(records) => records.push((time, cpu, record)),
            Destination::File(Ok(file)) => {
                if let Err(error) = file.push(cpu, &record) {
                    self.destination = Destination::File(Err(error));
                }
            }
            Destination::File(Err(_)) => {}
        }
    }

    /// Ends the trace at `end` and returns the file's bytes.
    pub fn finish(self, end: u64) -> Vec<u8> {
        self.finish_and_count(end).0
    }

    /// The file's bytes, and the number of records in it.
    pub fn finish_and_count(mut self, end: u64) -> (Vec<u8>, u64) {
        self.stop(end);
        let Destination::Memory(mut records) = self.destination else { panic!("a streaming trace ends with close") };
        records.sort_by_key(|&(time, ..)| time);
        let mut file = TraceFile::create(Cursor::new(Vec::new()), &self.options).expect("the log header fits");
        for (_, cpu, record) in records {
            file.push(cpu, &record).expect("the record fits a buffer");
        }
        (file.close(&self.options, end).expect("memory takes any write").into_inner(), self.records)
    }

    /// Ends a streaming trace at `end` and returns the number of records in it.
    pub fn close(mut self, end: u64) -> io::Result<u64> {
        self.stop(end);
        let Destination::File(file) = self.destination else { panic!("a trace in memory ends with finish") };
        file?.close(&self.options, end)?;
        Ok(self.records)
    }

    fn stop(&mut self, end: u64) {
        self.write_switch_batches(end);
        if !self.options.end_rundown {
            return;
        }
        self.write_process_rundown(end);
        self.write_image_rundown(end);
        for (key, path) in std::mem::take(&mut self.file_names) {
            self.at(end).file_name_rundown(key, &path);
        }
        for (frames, key) in std::mem::take(&mut self.cached_stacks) {
            self.at(end).stack_key_rundown(key, &frames);
        }
    }
}
