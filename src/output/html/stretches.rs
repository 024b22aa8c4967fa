//! Packs bars of states for the page, merging what is too brief to see once there are too many.

use rayon::prelude::*;

use crate::analysis::{State, StateTimes, WaitKind};
use crate::model::{Span, to_us};

/// How many numbers a merged block is taken to cost.
const NUMBERS_IN_A_MIX: i64 = 4;
/// The number of values that [`Stretch::code`] may take; the script has the same.
const CODES: i64 = 32;

/// A bar's stretches follow one another with no gap.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub span: Span,
    pub state: State,
    pub kind: Option<WaitKind>,
}

impl Stretch {
    /// Its place in the list of all states, then all kinds of wait.
    fn code(self) -> i64 {
        self.kind.map_or(self.state as i64, |kind| State::ALL.len() as i64 + kind as i64)
    }
}

/// In microseconds.
#[derive(Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum Block {
    /// Its length times [`CODES`], plus its code.
    Plain(i64),
    /// Its time in each state, without the zeros at the end.
    Mix(Vec<i64>),
}

#[derive(Default)]
struct Packer {
    blocks: Vec<Block>,
    /// All time so far, so that rounding never adds up to more than a microsecond for any state.
    packed: StateTimes,
    brief: Vec<Stretch>,
}

impl Packer {
    fn microseconds(&mut self, stretch: Stretch) -> i64 {
        let sum = &mut self.packed[stretch.state as usize];
        let earlier = std::mem::replace(sum, *sum + stretch.span.length());
        to_us(*sum) - to_us(earlier)
    }

    fn add_plain(&mut self, stretch: Stretch) {
        let length = self.microseconds(stretch);
        self.blocks.extend((length > 0).then(|| Block::Plain(length * CODES + stretch.code())));
    }

    fn merge_brief(&mut self) {
        match std::mem::take(&mut self.brief).as_slice() {
            [] => {}
            &[only] => self.add_plain(only),
            several => {
                let mut times = vec![0; State::ALL.len()];
                several.iter().for_each(|&stretch| times[stretch.state as usize] += self.microseconds(stretch));
                while times.pop_if(|time| *time == 0).is_some() {}
                self.blocks.extend((!times.is_empty()).then_some(Block::Mix(times)));
            }
        }
    }
}

/// Runs of stretches shorter than `grain` become blocks about that long. Each state keeps its total.
pub fn pack(stretches: &[Stretch], grain: i64) -> Vec<Block> {
    let mut packer = Packer::default();
    for &stretch in stretches {
        if stretch.span.length() >= grain {
            packer.merge_brief();
            packer.add_plain(stretch);
            continue;
        }
        packer.brief.push(stretch);
        if packer.brief.first().is_some_and(|first| stretch.span.end - first.span.start >= grain) {
            packer.merge_brief();
        }
    }
    packer.merge_brief();
    packer.blocks
}

/// The finest grain at which all bars fit in about `budget` numbers; 0 if they do unmerged.
pub fn grain_for<B: Sync>(bars: &[B], stretches: impl Fn(&B) -> Vec<Stretch> + Sync, budget: i64) -> i64 {
    const POWERS: usize = 63;
    const FINEST: usize = 14;
    // For each power of two, the count and time of the stretches from that length to twice it.
    type Histogram = [(i64, i64); POWERS];
    let add = |sum: &mut (i64, i64), (count, time): (i64, i64)| *sum = (sum.0 + count, sum.1.saturating_add(time));
    let count = |mut histogram: Histogram, bar| {
        for length in stretches(bar).iter().map(|stretch| stretch.span.length().max(1)) {
            add(&mut histogram[length.ilog2() as usize], (1, length));
        }
        histogram
    };
    let parts: Vec<Histogram> = bars.par_iter().fold(|| [(0, 0); POWERS], count).collect();
    let below = |power: usize| {
        let mut sum = (0, 0);
        parts.iter().flat_map(|part| &part[..power]).for_each(|&bucket| add(&mut sum, bucket));
        sum
    };
    let (all, _) = below(POWERS);
    let fits = |&power: &usize| {
        let (brief, brief_time) = below(power);
        let mixes = (all - brief) + (brief_time >> power) + bars.len() as i64;
        brief == all && brief_time >> power == 0 || (all - brief) + brief.min(mixes * NUMBERS_IN_A_MIX) <= budget
    };
    if all <= budget { 0 } else { 1 << (FINEST..POWERS).find(fits).unwrap_or(POWERS - 1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bar(parts: &[(i64, State)]) -> Vec<Stretch> {
        let mut now = 0;
        let stretch = |&(length, state): &(i64, State)| {
            now += length;
            Stretch { span: Span::new(now - length, now), state, kind: None }
        };
        parts.iter().map(stretch).collect()
    }

    #[test]
    fn brief_stretches_merge_and_keep_their_totals() {
        let brief = [(1_400, State::Compute), (3_600, State::Io)];
        let stretches = bar(&[brief.repeat(4), vec![(50_000, State::Wait)]].concat());
        let long = Block::Plain(50 * CODES + State::Wait as i64);
        assert_eq!(pack(&stretches, 10_000), [Block::Mix(vec![3, 0, 7]), Block::Mix(vec![3, 0, 7]), long]);
    }

    #[test]
    fn the_grain_is_coarse_enough_for_the_budget_and_no_coarser() {
        let bars = [bar(&[(10_000, State::Compute), (30_000, State::Wait)].repeat(50_000))];
        assert_eq!(grain_for(&bars, Vec::clone, 100_000), 0);
        let blocks = pack(&bars[0], grain_for(&bars, Vec::clone, 4_000)).len();
        assert!((400..=1_000).contains(&blocks), "{blocks}");
    }
}
