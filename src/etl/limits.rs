//! Bounds on what a damaged field can cost, each well above real use.

/// Windows allows 16 MB.
pub const MAX_BUFFER_SIZE: u32 = 64 << 20;

/// A buffer's header has 11 bits for its CPU.
pub const MAX_CPUS: u32 = 2048;

pub const HOUR_NS: i64 = 3_600_000_000_000;

/// The longest recording that we read.
pub const MAX_DURATION_NS: i64 = 100 * 24 * HOUR_NS;

const FREE_MB: u64 = 512;

/// Real traces expand about 10 times.
const MAX_EXPANSION: u64 = 200;

/// The most that a compressed trace or an archive of this size may hold.
pub fn most_unpacked(size: u64) -> u64 {
    size.saturating_mul(MAX_EXPANSION).saturating_add(FREE_MB << 20)
}

/// `most_unpacked` in words.
pub fn unpacking_limit() -> String {
    format!("the limit of {FREE_MB} MB plus {MAX_EXPANSION} times the file's size")
}
