//! From a file's raw timestamps to nanoseconds since the trace began.

const NS_PER_SECOND: u128 = 1_000_000_000;

/// No time or duration is larger, in either direction, so differences and modest sums cannot overflow.
const MAX_NS: i128 = 1 << 56;
/// Two years, which is a little less.
const ORDINARY_SECONDS: u64 = 1 << 26;

/// Multiplies by a fixed-point factor: a division for each record would be the slowest step of decoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    pub zero: i64,
    factor: i64,
    shift: u32,
    /// A duration from 0 up to this many ticks is below [`MAX_NS`], and its ticks fit in `shift` bits.
    ordinary_ticks: u64,
}

impl Clock {
    pub fn new(zero: i64, ticks_per_second: u64) -> Option<Self> {
        let ticks = Some(u128::from(ticks_per_second)).filter(|&ticks| ticks > 0)?;
        let shift = 32 + ticks.ilog2().min(32);
        let factor = i64::try_from((NS_PER_SECOND << shift).div_ceil(ticks)).ok()?;
        let ordinary_ticks = ticks_per_second.saturating_mul(ORDINARY_SECONDS).min(i64::MAX as u64);
        Some(Self { zero, factor, shift, ordinary_ticks })
    }

    #[inline]
    pub fn time_ns(&self, timestamp: i64) -> i64 {
        self.duration_ns(timestamp.saturating_sub(self.zero))
    }

    #[inline]
    pub fn duration_ns(&self, ticks: i64) -> i64 {
        if ticks as u64 >= self.ordinary_ticks {
            return self.any_duration_ns(ticks);
        }
        // Shifted first, the answer is the upper word of one multiplication.
        let shifted = (ticks as u64) << (u64::BITS - self.shift);
        ((u128::from(shifted) * u128::from(self.factor as u64)) >> u64::BITS) as i64
    }

    #[cold]
    fn any_duration_ns(&self, ticks: i64) -> i64 {
        ((i128::from(ticks) * i128::from(self.factor)) >> self.shift).clamp(-MAX_NS, MAX_NS) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_exact_at_any_frequency() {
        for frequency in [1, 1_853_935, 10_000_000, 3_579_545, 4_200_000_000] {
            let clock = Clock::new(77, frequency).unwrap();
            assert_eq!(clock.time_ns(77 + 86_400 * frequency as i64), 86_400_000_000_000);
        }
    }

    #[test]
    fn the_quick_way_agrees_with_the_general_one() {
        for frequency in [1, 3, 3_579_545, 10_000_000, 1 << 32, 4_200_000_000, 1 << 40, u64::MAX] {
            let clock = Clock::new(0, frequency).unwrap();
            let edge = clock.ordinary_ticks as i64;
            for ticks in [i64::MIN, -1, 0, 1, 12_345_678, edge / 3, edge - 1, edge, i64::MAX] {
                assert_eq!(clock.duration_ns(ticks), clock.any_duration_ns(ticks), "{ticks} at {frequency}");
            }
        }
    }
}
