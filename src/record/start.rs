//! The order of calls that starts a recording. The command runs only once all else is ready.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Line;
use super::control::Job;
use super::machine::{ALREADY_EXISTS, BAD_EXE_FORMAT, BUSY, TIMED_OUT, TIMER, cannot, failure};
use super::merge::Launch;
use super::session::{Recorder, Stage};
use super::{Profile, counters, describe, providers};
use crate::error::Result;

const FOR_SCRIPTS: &str = "; for a script or a shell's own command, put `cmd /c` or `sh -c` first";
const FOR_COUNTERS: &str = "A processor counts only a few at once, and another profiler may hold them";
/// How long to wait for running programs to switch a provider on.
const PATIENCE: Duration = Duration::from_secs(5);

impl Recorder<'_> {
    pub(super) fn start(&mut self, job: &mut Job, stage: &mut Stage) -> Result<()> {
        let program = job.plan.command.first().map(|name| self.find_program(name)).transpose()?;
        self.find_providers(job)?;
        self.note_rates(job)?;
        self.control.set_job(job)?;
        self.set_rates(job)?;

        *stage = Stage::Starting;
        let mut started = self.machine.start(&job.plan.main_logger());
        if started.as_ref().is_err_and(|cause| self.gives_up_samples(job, cause)) {
            started = self.machine.start(&job.plan.main_logger());
        }
        let logger = job.plan.main_logger();
        let handle = started.map_err(|cause| {
            if cause.raw_os_error() == Some(ALREADY_EXISTS) {
                *stage = Stage::NoLogger;
            }
            cannot("start the kernel's logger", &cause)
        })?;
        self.machine.walk_stacks(handle, &logger).map_err(|cause| cannot("turn on call stacks", &cause))?;
        self.start_counters(job, handle)?;
        self.start_providers(job, handle)?;

        let place = if job.plan.is_ring { format!(" to a ring of {} MB", job.plan.memory_mb()) } else { String::new() };
        (self.say)(Line::Progress(format!("Recording{place} until {}", describe::until(&job.plan))));
        job.launch = program.map(|program| self.launch(&program, job)).transpose()?;
        *stage = Stage::Recording;
        // The saved pid matters only if this run is killed and another finishes it, so a failure here is ignored.
        let _ = self.control.set_job(job);
        Ok(())
    }

    /// Drops the samples from the plan if their timer is taken and there is anything else to record.
    fn gives_up_samples(&self, job: &mut Job, cause: &io::Error) -> bool {
        let plan = &mut job.plan;
        let gives_up = cause.raw_os_error() == Some(BUSY) && !plan.lacks_samples && plan.profile != Profile::Cpu;
        if gives_up {
            plan.lacks_samples = true;
            self.warn(format_args!("{}. Recording all the rest", cannot("take CPU samples", cause)));
        }
        gives_up
    }

    /// The plan keeps those that are on.
    fn start_providers(&mut self, job: &mut Job, handle: u64) -> Result<()> {
        for provider in job.plan.providers.clone() {
            // After a time-out it is on all the same. Only some program was slow to say so.
            let failed = self.machine.enable(handle, &provider, PATIENCE).err();
            let Some(cause) = failed.filter(|cause| cause.raw_os_error() != Some(TIMED_OUT)) else { continue };
            let error = cannot(&format!("turn on {}", provider.name), &cause);
            if !provider.is_default {
                return Err(error);
            }
            self.warn(format_args!("{error}. Recording all the rest"));
            job.plan.providers.retain(|other| *other != provider);
        }
        Ok(())
    }

    fn find_program(&self, name: &OsStr) -> Result<PathBuf> {
        let not_found = || failure(format_args!("cannot find {} here or on PATH{FOR_SCRIPTS}", name.display()));
        self.machine.shell().find(name).ok_or_else(not_found)
    }

    fn find_providers(&mut self, job: &mut Job) -> Result<()> {
        for provider in job.plan.providers.iter_mut().filter(|provider| provider.is_guessed) {
            let list =
                self.machine.registered_providers().map_err(|cause| cannot("list Windows' providers", &cause))?;
            if let Some(guid) = providers::find_registered(&list, &provider.name) {
                provider.set_guid(guid);
            }
        }
        Ok(())
    }

    /// The rates of the timer and the counters are the whole machine's, so they are to be put back.
    fn note_rates(&mut self, job: &mut Job) -> Result<()> {
        if !job.plan.counters.is_empty() {
            let list = self.machine.list_counters().map_err(|cause| cannot("list the processor's counters", &cause))?;
            job.counters = counters::choose(&job.plan.counters, &list)?;
        }
        let mut current =
            |source| self.machine.sample_interval(source).map_err(|cause| cannot("read the sample rate", &cause));
        if job.plan.interval.is_some() {
            job.interval_to_restore = Some(current(TIMER)?);
        }
        for counter in job.counters.iter_mut().filter(|counter| counter.interval.is_some()) {
            counter.interval_to_restore = Some(current(counter.source)?);
        }
        Ok(())
    }

    fn set_rates(&mut self, job: &mut Job) -> Result<()> {
        let failed = |cause| cannot("set the sample rate", &cause);
        if let Some(Err(cause)) = job.plan.interval.map(|interval| self.machine.set_sample_interval(TIMER, interval)) {
            if !self.gives_up_samples(job, &cause) {
                return Err(failed(cause));
            }
            job.interval_to_restore = None;
        }
        for (source, interval) in job.counters.iter().filter_map(|counter| Some((counter.source, counter.interval?))) {
            self.machine.set_sample_interval(source, interval).map_err(failed)?;
        }
        let sampled = job.sampled_sources();
        if !sampled.is_empty() {
            let chosen = self.machine.choose_sampled_counters(&sampled);
            chosen.map_err(|cause| {
                failure(format_args!("cannot choose the counters to sample: {cause}. {FOR_COUNTERS}"))
            })?;
        }
        Ok(())
    }

    fn start_counters(&mut self, job: &Job, handle: u64) -> Result<()> {
        let failed = |cause| failure(format_args!("cannot start the counters: {cause}. {FOR_COUNTERS}"));
        let (counted, sampled) = (job.counted_sources(), job.sampled_sources());
        if !counted.is_empty() {
            self.machine.count_on_switches(handle, &counted).map_err(failed)?;
        }
        if !sampled.is_empty() {
            self.machine.log_counter_samples(handle).map_err(failed)?;
        }
        Ok(())
    }

    fn launch(&mut self, program: &Path, job: &Job) -> Result<Launch> {
        let not_before = self.machine.timestamp();
        let pid = self.machine.launch(program, job.plan.command.get(1..).unwrap_or_default()).map_err(|cause| {
            let advice = if cause.raw_os_error() == Some(BAD_EXE_FORMAT) { FOR_SCRIPTS } else { "" };
            failure(format_args!("cannot run {}: {cause}{advice}", program.display()))
        })?;
        Ok(Launch { pid, not_before })
    }
}
