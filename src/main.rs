//! The `etl-analyze` command.

/// The system's allocator spends a third of a large trace's time on page faults and locks.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    etl_analyze::run_command_line(std::env::args_os().collect())
}
