//! Ends a run that is out of memory with one line of advice, where the system would kill it or Rust would abort.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Once;
use std::time::Duration;

use super::allocator::Returner;
use super::printer::tell;
use crate::interrupt::abandon_and_exit;
use crate::memory;

const ADVICE: &str = "out of memory. Ask about less at once with --process, --from and --to, use fewer --jobs, or in SQL \
                      sum each table before joining it";
const PAUSE: Duration = Duration::from_millis(10);
/// Asking what the machine has left is slower. A run cannot use up [`RESERVE`] bytes between two times.
const PAUSES_BETWEEN_CHECKS: usize = 5;
const RESERVE: u64 = 200 << 20;
/// A run is stopped only if it holds this many times what is left.
const LEAD: u64 = 10;

/// For a panic or an error, which would blame whatever happened to ask for memory or a thread last. Each crate has its
/// own words for that, so this tries whether a thread can still be had.
pub fn exit_if_run_out() {
    const STACK: usize = 16 << 20;
    static TOLD: Once = Once::new();
    if std::thread::Builder::new().stack_size(STACK).spawn(|| ()).is_err() {
        let other_cause = if memory::process_limit().is_none() { "at a limit on threads, or " } else { "" };
        TOLD.call_once(|| {
            tell(&format!("error: {other_cause}"), ADVICE);
            abandon_and_exit(1)
        });
    }
}

/// From another thread, hands freed memory back, and watches for the machine or the container to run out because of
/// this process.
pub fn watch() {
    let mut returner = Returner::new();
    std::thread::spawn(move || {
        let mut system = sysinfo::System::new();
        loop {
            let mut held = 0;
            for _ in 0..PAUSES_BETWEEN_CHECKS {
                std::thread::sleep(PAUSE);
                held = memory::used_here();
                returner.look(held);
            }
            let free = memory::free(&mut system);
            // A small run on a full machine is not the one that the system would kill.
            if free < RESERVE && held > LEAD * free.max(RESERVE / 4) {
                tell("error: ", ADVICE);
                abandon_and_exit(1);
            }
        }
    });
}

#[cfg(not(unix))]
pub fn run_under_limit(_: &[OsString]) -> Option<ExitCode> {
    None
}

/// Under `ulimit` an allocation simply fails, and nothing within a Rust program can catch that. So the command runs in
/// a child, and this gives its status. It gives `None` if the command is to run here.
#[cfg(unix)]
pub fn run_under_limit(words: &[OsString]) -> Option<ExitCode> {
    use std::io::{BufRead, BufReader, Write};
    use std::os::unix::process::{ExitStatusExt, parent_id};
    use std::process::{Command, Stdio};

    const PARENT: &str = "ETL_ANALYZE_PARENT";
    /// A shell reports this plus the number of the signal that ended a program.
    const SIGNALLED: i32 = 128;

    memory::process_limit()?;
    if let Some(parent) = std::env::var(PARENT).ok().and_then(|id| id.parse::<u32>().ok()) {
        // Whoever stops the parent means to stop the work.
        std::thread::spawn(move || {
            while parent_id() == parent {
                std::thread::sleep(PAUSE);
            }
            abandon_and_exit(1)
        });
        return None;
    }
    let mut command = Command::new(std::env::current_exe().ok()?);
    command.args(words.get(1..)?).env(PARENT, std::process::id().to_string());
    let mut child = command.stderr(Stdio::piped()).spawn().ok()?;
    let mut has_run_out = false;
    for line in child.stderr.take().into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n').map_while(Result::ok))
    {
        has_run_out |= String::from_utf8_lossy(&line).contains("memory allocation of ");
        if !has_run_out {
            let _ = std::io::stderr().write_all(&[line.as_slice(), b"\n"].concat());
        }
    }
    let status =
        child.wait().ok().and_then(|status| status.code().or(status.signal().map(|signal| SIGNALLED + signal)));
    if has_run_out {
        tell("error: ", ADVICE);
    }
    Some(status.filter(|_| !has_run_out).map_or(ExitCode::FAILURE, |status| ExitCode::from(status as u8)))
}
