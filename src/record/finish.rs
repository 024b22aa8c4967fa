//! Ending a recording, however it went: stop the loggers, restore the sample rate, keep what was recorded.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use super::control::Job;
use super::machine::{Machine, TIMER, cannot, contained, failure};
use super::merge::{Additions, Merged, Ring, merge};
use super::plan::{MAIN_LOGGER, Plan, RUNDOWN_LOGGER};
use super::session::{Recorder, Stage};
use super::summary::summary;
use super::{Line, Provider};
use crate::error::{Error, Result};
use crate::etl::EtlFile;
use crate::text::quoted;

const ATTEMPTS: usize = 3;
/// A large .NET program has hundreds of thousands of methods to list.
const RUNDOWN_PATIENCE: Duration = Duration::from_secs(60);

impl Recorder<'_> {
    /// A logger outlives the run that started it, so a killed run's recording can still be saved.
    pub(super) fn finish_abandoned_job(&mut self) -> Result<()> {
        let Some(job) = self.control.job() else {
            self.stop_logger(MAIN_LOGGER).and(self.stop_logger(RUNDOWN_LOGGER))?;
            self.warn("stopped the logger of an earlier run, whose notes cannot be read");
            return self.control.clear();
        };
        self.warn(format_args!("the run that was recording {} was killed; finishing it", job.plan.output.display()));
        self.finish(&job, Stage::Recording, None)
    }

    /// Takes every step whatever became of those before. `fault` is what ended the recording, if anything did.
    pub(super) fn finish(&mut self, job: &Job, stage: Stage, fault: Option<Error>) -> Result<()> {
        let plan = &job.plan;
        let mut faults = Vec::from_iter(fault);
        let mut rundown = None;
        if plan.is_ring && stage == Stage::Recording && !self.is_known_to_have_stopped() {
            // Started first, so that it also sees whatever ends while the ring is being written.
            rundown = self.start_rundown_logger(plan);
            faults.extend(self.save_ring(plan).err());
        }
        let mut stopped = Ok(());
        if stage != Stage::NoLogger {
            stopped = self.stop_logger(MAIN_LOGGER);
            if !plan.is_ring && stage == Stage::Recording && stopped.is_ok() && plan.has_rundown_logger() {
                rundown = self.start_rundown_logger(plan);
            }
            if let Some(handle) = rundown {
                self.run_down_providers(plan, handle);
            }
            if plan.has_rundown_logger() {
                stopped = stopped.and(self.stop_logger(RUNDOWN_LOGGER));
            }
        }
        faults.extend(self.restore_rates(job));
        if let Err(error) = stopped {
            // The job stays on file, for the next run to finish.
            faults.push(failure(format_args!("{error}. It is still running; `etl-analyze record --stop` tries again")));
            return Err(failure(joined(&faults)));
        }

        let mut lines = Vec::new();
        if stage == Stage::Recording {
            match self.save(job) {
                Ok(merged) => lines = summary(plan, &merged),
                Err(error) => faults.push(error),
            }
        } else {
            let _ = fs::remove_file(plan.raw_file());
        }
        for line in &lines {
            (self.say)(line.clone());
        }
        let outcome = if faults.is_empty() { Ok(lines) } else { Err(joined(&faults)) };
        if let Err(error) = self.control.end_job(&outcome) {
            self.warn(error);
        }
        outcome.map(drop).map_err(failure)
    }

    fn attempt<T>(&mut self, action: &str, call: impl FnOnce(&mut dyn Machine) -> io::Result<T>) -> Result<T> {
        contained(|| call(&mut *self.machine).map_err(|cause| cannot(action, &cause)))
    }

    fn insist(&mut self, action: &str, call: impl Fn(&mut dyn Machine) -> io::Result<()>) -> Result<()> {
        for _ in 1..ATTEMPTS {
            if self.attempt(action, &call).is_ok() {
                return Ok(());
            }
            self.machine.pause();
        }
        self.attempt(action, call)
    }

    fn stop_logger(&mut self, logger: &str) -> Result<()> {
        self.insist("stop the kernel's logger", |machine| machine.stop(logger))
    }

    fn is_known_to_have_stopped(&mut self) -> bool {
        matches!(self.attempt("find the ring", |machine| machine.is_running(MAIN_LOGGER)), Ok(false))
    }

    /// A recording is worth keeping without its rundown, so a failure here is only a warning.
    fn start_rundown_logger(&mut self, plan: &Plan) -> Option<u64> {
        let started = self.attempt("list what is running", |machine| machine.start(&plan.rundown_logger()));
        started.inspect_err(|error| self.warn(error)).ok()
    }

    /// A provider writes its rundown while it is being switched on, except V8, which must be asked.
    fn run_down_providers(&mut self, plan: &Plan, handle: u64) {
        for provider in plan.rundown_providers() {
            let enable = |machine: &mut dyn Machine| {
                machine.enable(handle, &provider, RUNDOWN_PATIENCE)?;
                if provider.is_script() { machine.capture_state(handle, &provider, RUNDOWN_PATIENCE) } else { Ok(()) }
            };
            if let Err(error) = self.attempt(&format!("complete {}", provider.name), enable) {
                self.warn(format_args!("{error}. Some names may be missing"));
            }
        }
    }

    fn restore_rates(&mut self, job: &Job) -> Vec<Error> {
        let of_counters =
            job.counters.iter().filter_map(|counter| Some((counter.source, counter.interval_to_restore?)));
        let rates = job.interval_to_restore.map(|interval| (TIMER, interval)).into_iter().chain(of_counters);
        let restore = |(source, interval)| {
            self.insist("restore the sample rate", |machine| machine.set_sample_interval(source, interval)).err()
        };
        rates.filter_map(restore).collect()
    }

    fn save_ring(&mut self, plan: &Plan) -> Result<()> {
        let file = plan.raw_file();
        let save = |machine: &mut dyn Machine| machine.save_ring(MAIN_LOGGER, &file);
        match self.attempt("save the ring", save) {
            // Another try would replace the part that was written.
            Err(_) if !file.exists() => self.insist("save the ring", save),
            saved => saved,
        }
    }

    fn save(&mut self, job: &Job) -> Result<Merged> {
        let plan = &job.plan;
        let (raw, merging, rundown) = (plan.raw_file(), plan.merging_file(), plan.rundown_file());
        let recorded = EtlFile::open(&raw).map_err(|error| {
            let _ = fs::remove_file(&rundown);
            failure(format_args!("Windows wrote no trace: {error}"))
        })?;
        (self.say)(Line::Progress(format!("Saving {}", plan.output.display())));
        let timer = |machine: &mut dyn Machine| machine.sample_interval(TIMER);
        let ring = plan
            .is_ring
            .then(|| Ring { interval: plan.interval.or_else(|| self.attempt("read the sample rate", timer).ok()) });
        let additions = Additions {
            marks: self.control.marks(),
            launch: job.launch,
            has_window_delays: plan.providers.iter().any(Provider::logs_window_delays),
            counters: job.counters.clone(),
            rundown: EtlFile::open(&rundown).ok().filter(|_| plan.has_rundown_logger()),
            ring,
        };
        match contained(|| merge(recorded, additions, &*self.machine, &merging)) {
            Ok(merged) => {
                let _ = fs::remove_file(&rundown);
                publish(&merging, plan)?;
                let _ = fs::remove_file(&raw);
                Ok(merged)
            }
            Err(error) => {
                let _ = fs::remove_file(&merging);
                publish(&raw, plan)?;
                let kept = quoted(&plan.output.to_string_lossy());
                let rundown = if rundown.exists() { quoted(&rundown.to_string_lossy()) + " " } else { String::new() };
                Err(failure(format_args!(
                    "{error}. The recording is kept as Windows wrote it, without marks or the ids of its modules; \
                     `xperf -merge {kept} {rundown}NEW.etl` adds the ids"
                )))
            }
        }
    }
}

fn publish(file: &Path, plan: &Plan) -> Result<()> {
    let is_taken = !plan.force && plan.output.exists();
    let moved = if is_taken { Err(io::ErrorKind::AlreadyExists.into()) } else { fs::rename(file, &plan.output) };
    moved.map_err(|cause| Error::file(&plan.output, format_args!("{cause}. The trace is kept as {}", file.display())))
}

fn joined(faults: &[Error]) -> String {
    Vec::from_iter(faults.iter().map(Error::to_string)).join("; also, ")
}
