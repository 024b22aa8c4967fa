//! A recording from end to end, and what another shell can do to it.

use std::fs::{self, File};
use std::time::Instant;

use super::Line;
use super::Say;
use super::control::{Control, Job};
use super::machine::{ACCESS_DENIED, Machine, cannot, contained, failure};
use super::merge::Mark;
use super::plan::{MAIN_LOGGER, Plan};
use crate::error::{Error, Result};

const LONGEST_MARK: usize = 1000;
const PAUSES_BETWEEN_LOGGER_CHECKS: u64 = 10;

pub struct Recorder<'a> {
    pub(super) machine: Box<dyn Machine>,
    pub(super) control: Control,
    pub(super) say: Say<'a>,
}

/// How far a recording got, which says how much there is to undo or to keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Any logger of our name is someone else's.
    NoLogger,
    Starting,
    Recording,
}

impl Recorder<'_> {
    /// Returns the command's exit status, or 0 if there is no command.
    pub fn record(&mut self, plan: Plan) -> Result<i32> {
        self.require_elevation()?;
        let lock = self.control.try_lock()?;
        let lock =
            lock.ok_or_else(|| failure("a recording is running already; `etl-analyze record --stop` ends it"))?;
        self.machine.catch_interrupts().map_err(|cause| cannot("catch Ctrl-C", &cause))?;
        if self.control.has_job() {
            match self.finish_abandoned_job() {
                Err(error) if self.control.has_job() => return Err(error),
                Err(error) => self.warn(error),
                Ok(()) => {}
            }
        }
        check_output(&plan)?;
        self.control.clear()?;

        let mut job = Job { plan, interval_to_restore: None, counters: Vec::new(), launch: None };
        let mut stage = Stage::NoLogger;
        let watched = contained(|| {
            self.start(&mut job, &mut stage)?;
            self.watch(&job)
        });
        let finished = self.finish(&job, stage, watched.err());
        drop(lock);

        let status = if job.launch.is_some() { self.wait_for_command(&job.plan) } else { Ok(0) };
        match (finished, status) {
            (Ok(()), status) => status,
            (Err(error), Ok(0) | Err(_)) => Err(error),
            (Err(error), Ok(status)) => {
                (self.say)(Line::Error(error.to_string()));
                Ok(status)
            }
        }
    }

    /// Ends the recording of another shell, and returns once its file is saved.
    pub fn stop(&mut self) -> Result<()> {
        let mut was_running = false;
        let _lock = loop {
            match self.control.try_lock()? {
                Some(lock) => break lock,
                None => self.control.request_stop()?,
            }
            was_running = true;
            self.machine.pause();
        };
        if self.control.has_job() {
            self.require_elevation()?;
            return self.finish_abandoned_job();
        }
        let lines =
            self.control.outcome().filter(|_| was_running).ok_or_else(|| self.not_recording())?.map_err(failure)?;
        for line in lines {
            (self.say)(line);
        }
        Ok(())
    }

    /// Names this moment in the recording of another shell.
    pub fn mark(&mut self, text: &str) -> Result<()> {
        let timestamp = self.machine.timestamp();
        if text.is_empty() || text.len() > LONGEST_MARK {
            return Err(Error::usage(format!("--mark takes a text of 1 to {LONGEST_MARK} bytes")));
        }
        if !self.control.has_job() {
            return Err(self.not_recording());
        }
        self.control.add_mark(&Mark { timestamp, text: text.to_owned() })
    }

    /// Only an administrator may look at a logger, but anyone is told if there is none.
    fn not_recording(&mut self) -> Error {
        let is_running = self.machine.is_running(MAIN_LOGGER);
        if !is_running.unwrap_or_else(|cause| cause.raw_os_error() == Some(ACCESS_DENIED)) {
            return failure("this user has no recording running; start one with `etl-analyze record -o FILE`");
        }
        failure(
            "the recording belongs to another account, as an elevated shell's does under Administrator protection; \
             run this in an administrator's shell",
        )
    }

    pub(super) fn warn(&self, warning: impl std::fmt::Display) {
        (self.say)(Line::Warning(warning.to_string()));
    }

    fn require_elevation(&mut self) -> Result<()> {
        self.machine.allow_profiling().map_err(|cause| cannot("get the right to profile the system", &cause))
    }

    /// Returns when it is time to stop.
    fn watch(&mut self, job: &Job) -> Result<()> {
        let began = Instant::now();
        for pauses in 1.. {
            self.machine.pause();
            if self.machine.take_interrupt()
                || self.control.is_stop_requested()
                || job.plan.duration.is_some_and(|duration| began.elapsed() >= duration)
                || job.launch.is_some() && self.exit_status()?.is_some()
            {
                break;
            }
            if pauses % PAUSES_BETWEEN_LOGGER_CHECKS == 0 && matches!(self.machine.is_running(MAIN_LOGGER), Ok(false)) {
                return Err(failure("the recording ended early: the disk is full, or another program stopped it"));
            }
        }
        Ok(())
    }

    fn exit_status(&mut self) -> Result<Option<i32>> {
        self.machine.exit_status().map_err(|cause| failure(format_args!("cannot wait for the command: {cause}")))
    }

    /// The command is never stopped by us: it gets the console's Ctrl-C for itself.
    fn wait_for_command(&mut self, plan: &Plan) -> Result<i32> {
        let program = plan.command.first().cloned().unwrap_or_default();
        let mut is_announced = false;
        loop {
            let is_interrupted = self.machine.take_interrupt();
            match self.exit_status()? {
                Some(status) => return Ok(status),
                None if is_interrupted => return Err(failure(format_args!("{} is still running", program.display()))),
                None if is_announced => {}
                None => (self.say)(Line::Progress(format!("Waiting for {} to end", program.display()))),
            }
            is_announced = true;
            self.machine.pause();
        }
    }
}

/// Finds out now, and not after a day's recording, that the file cannot be saved.
fn check_output(plan: &Plan) -> Result<()> {
    let raw = plan.raw_file();
    for path in [&plan.output, &raw, &plan.rundown_file(), &plan.merging_file()] {
        if path.is_dir() {
            return Err(Error::file(path, "is a folder; -o takes the name of a file"));
        }
        if path.exists() && !plan.force {
            return Err(Error::file(path, "exists already; --force replaces it"));
        }
    }
    // An old rundown must not be taken for this recording's.
    let _ = fs::remove_file(plan.rundown_file());
    File::create(&raw).map(drop).and_then(|()| fs::remove_file(&raw)).map_err(|cause| Error::file(&plan.output, cause))
}
