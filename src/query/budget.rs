//! Tells early, from how memory has grown so far, that a whole trace will not fit, and names a window that will.

use std::sync::OnceLock;

use crate::error::{Error, ErrorKind, Result};
use crate::etl::EtlFile;
use crate::memory;
use crate::text::grouped;

/// Growth is measured from this much on, since the first buffers bring in all the common stacks and names.
const SETTLED: u64 = 128 << 20;
const GB: f64 = 1e9;
/// A window is given this share of what there is, as the analyses need some too.
const WINDOWS_SHARE: f64 = 0.2;

pub struct Budget {
    size: u64,
    seconds: f64,
    /// The bytes read and held by then, and how many more could be had.
    settled: OnceLock<[u64; 3]>,
}

impl Budget {
    pub fn new(files: &[EtlFile]) -> Self {
        let length = files.iter().filter_map(|file| file.header.duration_ns()).max().unwrap_or(0);
        Self { size: files.iter().map(|file| file.size).sum(), seconds: length as f64 / 1e9, settled: OnceLock::new() }
    }

    pub fn check(&self, read: u64) -> Result<()> {
        if read < SETTLED || self.size < 4 * SETTLED {
            return Ok(());
        }
        let [was_read, was_held, available] =
            *self.settled.get_or_init(|| [read, memory::used_here(), memory::available()]);
        match read.saturating_sub(was_read) {
            more @ SETTLED.. => {
                let for_each_byte = memory::used_here().saturating_sub(was_held) as f64 / more as f64;
                self.judge(for_each_byte * (self.size - was_read) as f64, available as f64)
            }
            _ => Ok(()),
        }
    }

    fn judge(&self, needed: f64, available: f64) -> Result<()> {
        if needed <= available {
            return Ok(());
        }
        // The last part, since findings must read on from a window to the end.
        let from = self.seconds * (1.0 - WINDOWS_SHARE * available / needed);
        let from = if self.seconds >= 100.0 { from.ceil() } else { (from * 1000.0).ceil() / 1000.0 };
        let [needed, available] = [needed, available].map(|bytes| grouped(bytes / GB, 1));
        Err(Error::new(
            ErrorKind::Query,
            format!(
                "out of memory: this would take over {needed} GB, and {available} GB is to be had. \
                 The end of the trace will fit, such as --from {from}s of its {:.0} s",
                self.seconds
            ),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_that_it_names_takes_less_than_there_is() {
        let budget = Budget { size: 10 << 30, seconds: 1000.0, settled: OnceLock::new() };
        assert!(budget.judge(0.9e9, 1e9).is_ok());
        let refusal = budget.judge(4e9, 1e9).expect_err("four times too much").to_string();
        assert!(
            refusal.contains("over 4.0 GB, and 1.0 GB") && refusal.contains("--from 950s of its 1000 s"),
            "{refusal}"
        );
    }
}
