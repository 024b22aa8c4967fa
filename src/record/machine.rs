//! All that the recorder asks of Windows. Each method is one call or little more, since tests cannot run them.

use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::plan::Logger;
use super::program::Shell;
use super::providers::Provider;
use crate::error::{Error, ErrorKind, Result};
use crate::etl::Guid;

/// Errors carry Windows' own code where there is one. Loggers are known by name, which outlives our process.
pub trait Machine {
    /// Enables the privilege that sampling needs. Only an elevated process has it.
    fn allow_profiling(&mut self) -> io::Result<()>;
    /// From now on, Ctrl-C and closing the console do not end this process at once.
    fn catch_interrupts(&mut self) -> io::Result<()>;
    /// Whether there has been one since the last call.
    fn take_interrupt(&mut self) -> bool;

    /// Machine-wide: in 100 ns for the timer, and in events for a counter.
    fn sample_interval(&mut self, source: u32) -> io::Result<u32>;
    fn set_sample_interval(&mut self, source: u32, interval: u32) -> io::Result<()>;
    /// A chain of `PROFILE_SOURCE_INFO`.
    fn list_counters(&mut self) -> io::Result<Vec<u8>>;
    /// Machine-wide, and of no effect until a logger logs their samples.
    fn choose_sampled_counters(&mut self, sources: &[u32]) -> io::Result<()>;

    /// Returns the logger's handle.
    fn start(&mut self, logger: &Logger) -> io::Result<u64>;
    fn walk_stacks(&mut self, handle: u64, logger: &Logger) -> io::Result<()>;
    fn log_counter_samples(&mut self, handle: u64) -> io::Result<()>;
    fn count_on_switches(&mut self, handle: u64, sources: &[u32]) -> io::Result<()>;
    /// Returns when each program that has the provider has acted on it, or fails with [`TIMED_OUT`].
    fn enable(&mut self, handle: u64, provider: &Provider, patience: Duration) -> io::Result<()>;
    /// Asks a provider that is on to log what exists, and waits likewise.
    fn capture_state(&mut self, handle: u64, provider: &Provider, patience: Duration) -> io::Result<()>;
    fn is_running(&mut self, logger: &str) -> io::Result<bool>;
    fn save_ring(&mut self, logger: &str, file: &Path) -> io::Result<()>;
    /// Succeeds if it is not running.
    fn stop(&mut self, logger: &str) -> io::Result<()>;

    /// A `PROVIDER_ENUMERATION_INFO`, of those whose manifests are installed.
    fn registered_providers(&mut self) -> io::Result<Vec<u8>>;
    /// A `TRACE_EVENT_INFO`, from an installed manifest.
    fn event_schema(&self, provider: Guid, id: u16, version: u8) -> Option<Vec<u8>>;
    /// The `EVENT_MAP_INFO` that such a schema names.
    fn value_map(&self, provider: Guid, id: u16, version: u8, name: &str) -> Option<Vec<u8>>;

    fn shell(&self) -> Shell;
    /// Returns the command's pid, which is not reused while this machine is alive.
    fn launch(&mut self, program: &Path, arguments: &[OsString]) -> io::Result<u32>;
    /// `None` while the command runs.
    fn exit_status(&mut self) -> io::Result<Option<i32>>;
    /// Sleeps for about a tenth of a second.
    fn pause(&mut self);

    /// Now, on the loggers' clock.
    fn timestamp(&self) -> i64;
    /// What a drive stands for, such as `\Device\HarddiskVolume3`.
    fn device_of(&self, drive: char) -> Option<String>;
    fn windows_folder(&self) -> Option<String>;
    /// How to open a file that the kernel names so.
    fn locate(&self, kernel_path: &str) -> PathBuf;
}

/// The source of ordinary samples. The others are counters.
pub const TIMER: u32 = 0;

pub const ACCESS_DENIED: i32 = 5;
pub const NOT_ENOUGH_MEMORY: i32 = 8;
pub const DISK_FULL: i32 = 112;
pub const CALL_NOT_IMPLEMENTED: i32 = 120;
/// Another program holds the timer that takes samples.
pub const BUSY: i32 = 170;
pub const ALREADY_EXISTS: i32 = 183;
pub const BAD_EXE_FORMAT: i32 = 193;
pub const NOT_ALL_ASSIGNED: i32 = 1300;
pub const PRIVILEGE_NOT_HELD: i32 = 1314;
pub const NO_SYSTEM_RESOURCES: i32 = 1450;
pub const TIMED_OUT: i32 = 1460;

pub fn failure(message: impl Display) -> Error {
    Error::new(ErrorKind::Recording, message)
}

/// Words the failure of a call to the kernel's tracing, with the remedy.
pub fn cannot(action: &str, cause: &io::Error) -> Error {
    let advice = match cause.raw_os_error() {
        Some(ACCESS_DENIED | NOT_ALL_ASSIGNED | PRIVILEGE_NOT_HELD) => {
            ". Recording needs an administrator: open the shell with \"Run as administrator\""
        }
        Some(DISK_FULL) => ". Free some space, or give -o a file on another drive",
        Some(CALL_NOT_IMPLEMENTED) => ". This system has no kernel tracing: recording needs real Windows, not Wine",
        Some(BUSY) => ". An antivirus or a profiler such as VTune may hold the timer that takes samples",
        Some(ALREADY_EXISTS) => ". Another user may be recording; if not, run `logman stop etl-analyze -ets`",
        Some(NOT_ENOUGH_MEMORY | NO_SYSTEM_RESOURCES) => {
            ". Ask for less memory, or stop another profiler: Windows runs only a few kernel loggers at once"
        }
        _ => "",
    };
    failure(format_args!("cannot {action}: {cause}{advice}"))
}

/// Makes a panic an error, so that the steps of cleaning up that follow are still taken.
pub fn contained<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(failure("the recorder met a bug; please report it")))
}
