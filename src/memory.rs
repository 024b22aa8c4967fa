//! How much memory there is to be had.

use sysinfo::{MemoryRefreshKind, System};

/// The limit that `ulimit` or `prlimit` has set on this process, if any.
#[cfg(unix)]
pub fn process_limit() -> Option<u64> {
    let limits = [rlimit::Resource::AS, rlimit::Resource::DATA].into_iter().filter_map(|limit| limit.get_soft().ok());
    limits.filter(|&bytes| bytes != rlimit::INFINITY).min()
}

#[cfg(not(unix))]
pub fn process_limit() -> Option<u64> {
    None
}

/// The bytes that the machine, or the container, can still give.
pub fn free(system: &mut System) -> u64 {
    system.refresh_memory_specifics(MemoryRefreshKind::everything());
    if system.total_memory() == 0 {
        return u64::MAX;
    }
    // A container's own figure for what is free counts the file cache as used.
    let in_container =
        system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss) + limits.free_swap);
    (system.available_memory() + system.free_swap()).min(in_container.unwrap_or(u64::MAX))
}

/// The most that this process can hope to allocate.
pub fn available() -> u64 {
    free(&mut System::new()).min(process_limit().map_or(u64::MAX, |limit| limit.saturating_sub(used_here())))
}

/// The bytes that this process holds.
pub fn used_here() -> u64 {
    memory_stats::memory_stats().map_or(0, |held| held.physical_mem as u64)
}
