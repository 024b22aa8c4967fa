//! The only part of the recorder that needs Windows. ferrisetw does what it can; windows-sys does the rest.

#![allow(unsafe_code)]

mod logger;
mod providers;
mod system;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use windows_sys::Win32::System::Diagnostics::Etw::{
    EVENT_CONTROL_CODE_CAPTURE_STATE, EVENT_CONTROL_CODE_ENABLE_PROVIDER,
};

use super::machine::Machine;
use super::plan::Logger;
use super::program::Shell;
use super::providers::Provider;
use crate::etl::Guid;

#[derive(Default)]
pub struct Windows {
    /// Its open handle keeps the pid from being reused.
    command: Option<Child>,
}

impl Machine for Windows {
    fn allow_profiling(&mut self) -> io::Result<()> {
        system::enable_profiling_privilege()
    }

    fn catch_interrupts(&mut self) -> io::Result<()> {
        system::catch_interrupts()
    }

    fn take_interrupt(&mut self) -> bool {
        system::take_interrupt()
    }

    fn sample_interval(&mut self, source: u32) -> io::Result<u32> {
        logger::sample_interval(source)
    }

    fn set_sample_interval(&mut self, source: u32, interval: u32) -> io::Result<()> {
        logger::set_sample_interval(source, interval)
    }

    fn list_counters(&mut self) -> io::Result<Vec<u8>> {
        logger::list_counters()
    }

    fn choose_sampled_counters(&mut self, sources: &[u32]) -> io::Result<()> {
        logger::choose_sampled_counters(sources)
    }

    fn start(&mut self, logger: &Logger) -> io::Result<u64> {
        logger::start(logger)
    }

    fn walk_stacks(&mut self, handle: u64, logger: &Logger) -> io::Result<()> {
        logger::walk_stacks(handle, &logger.flags)
    }

    fn log_counter_samples(&mut self, handle: u64) -> io::Result<()> {
        logger::log_counter_samples(handle)
    }

    fn count_on_switches(&mut self, handle: u64, sources: &[u32]) -> io::Result<()> {
        logger::count_on_switches(handle, sources)
    }

    fn enable(&mut self, handle: u64, provider: &Provider, patience: Duration) -> io::Result<()> {
        providers::control(handle, EVENT_CONTROL_CODE_ENABLE_PROVIDER, provider, patience)
    }

    fn capture_state(&mut self, handle: u64, provider: &Provider, patience: Duration) -> io::Result<()> {
        providers::control(handle, EVENT_CONTROL_CODE_CAPTURE_STATE, provider, patience)
    }

    fn is_running(&mut self, logger: &str) -> io::Result<bool> {
        logger::is_running(logger)
    }

    fn save_ring(&mut self, logger: &str, file: &Path) -> io::Result<()> {
        logger::flush_to(logger, file)
    }

    fn stop(&mut self, logger: &str) -> io::Result<()> {
        logger::stop(logger)
    }

    fn registered_providers(&mut self) -> io::Result<Vec<u8>> {
        providers::registered()
    }

    fn event_schema(&self, provider: Guid, id: u16, version: u8) -> Option<Vec<u8>> {
        providers::event_schema(provider, id, version)
    }

    fn value_map(&self, provider: Guid, id: u16, version: u8, name: &str) -> Option<Vec<u8>> {
        providers::value_map(provider, id, version, name)
    }

    fn shell(&self) -> Shell {
        Shell { current_folder: std::env::current_dir().unwrap_or_default(), variables: std::env::vars_os().collect() }
    }

    fn launch(&mut self, program: &Path, arguments: &[OsString]) -> io::Result<u32> {
        Ok(self.command.insert(Command::new(program).args(arguments).spawn()?).id())
    }

    fn exit_status(&mut self) -> io::Result<Option<i32>> {
        let command = self.command.as_mut().ok_or(io::ErrorKind::NotFound)?;
        Ok(command.try_wait()?.and_then(|status| status.code()))
    }

    fn pause(&mut self) {
        std::thread::sleep(Duration::from_millis(100));
    }

    fn timestamp(&self) -> i64 {
        system::performance_counter()
    }

    fn device_of(&self, drive: char) -> Option<String> {
        system::device_of(drive)
    }

    fn windows_folder(&self) -> Option<String> {
        std::env::var("SystemRoot").ok()
    }

    fn locate(&self, kernel_path: &str) -> PathBuf {
        format!(r"\\?\GLOBALROOT{kernel_path}").into()
    }
}

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
