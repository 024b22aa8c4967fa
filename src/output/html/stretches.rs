//! Packs bars of states for the page, merging what is too brief to see once there are too many.

use rayon::prelude::*;

use super::grid::{FINEST_GRAIN, step_start};
use crate::analysis::{State, StateTimes};
use crate::model::Span;

/// A merged block takes as much room as this many plain ones.
const COST_OF_A_MIX: i64 = 3;

/// A bar's stretches follow one another with no gap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub span: Span,
    pub state: State,
    /// In a thread's bar, its place in the thread's timeline.
    pub spell: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Block {
    Plain(Stretch),
    /// The time in each state. It lies within one step of the grid, so the totals of whole steps stay exact.
    Mix(StateTimes),
}

impl Block {
    pub fn spell(&self) -> Option<usize> {
        match self {
            Self::Plain(stretch) => stretch.spell,
            Self::Mix(_) => None,
        }
    }
}

#[derive(Default)]
struct Packer {
    blocks: Vec<Block>,
    /// The brief stretches since the last block.
    brief: StateTimes,
    /// Set while `brief` holds just one whole stretch, which can then stay a plain block.
    only: Option<Stretch>,
    /// The end of the step in which the last brief stretch began.
    line: i64,
}

impl Packer {
    fn is_empty(&self) -> bool {
        self.brief == StateTimes::default()
    }

    fn merge_brief(&mut self) {
        match self.only.take() {
            Some(only) => self.blocks.push(Block::Plain(only)),
            None if self.is_empty() => {}
            None => self.blocks.push(Block::Mix(self.brief)),
        }
        self.brief = StateTimes::default();
    }

    fn add_brief(&mut self, stretch: Stretch, grain: i64) {
        let Span { start, end } = stretch.span;
        // Most begin in the same step as the one before, which spares a division.
        if start >= self.line {
            self.line = step_start(start, grain).saturating_add(grain);
        }
        let line = self.line;
        self.only = (self.is_empty() && end <= line).then_some(stretch);
        self.brief[stretch.state as usize] += end.min(line) - start;
        if end >= line {
            self.merge_brief();
            self.brief[stretch.state as usize] = end - line;
        }
    }
}

/// Merges the stretches that are shorter than `grain`, unless they reach out of `window`.
pub fn pack(stretches: impl IntoIterator<Item = Stretch>, grain: i64, window: Span) -> Vec<Block> {
    let mut packer = Packer { line: i64::MIN, ..Packer::default() };
    stretches.into_iter().for_each(|stretch| {
        let length = stretch.span.length();
        if length < grain && stretch.span.overlap(window) == length {
            packer.add_brief(stretch, grain);
        } else {
            packer.merge_brief();
            packer.blocks.push(Block::Plain(stretch));
        }
    });
    packer.merge_brief();
    packer.blocks
}

/// The finest grain at which all bars take about the room of `budget` plain blocks; 0 if they do unmerged.
pub fn grain_for<B: Sync, S: Iterator<Item = Stretch>>(
    bars: &[B],
    stretches: impl Fn(&B) -> S + Sync,
    budget: i64,
) -> i64 {
    const DOUBLINGS: usize = 45;
    // For each grain, the count and time of the stretches that it is the first to merge.
    type Histogram = [(i64, i64); DOUBLINGS + 1];
    let add = |sum: &mut (i64, i64), (count, time): (i64, i64)| *sum = (sum.0 + count, sum.1.saturating_add(time));
    let count = |mut histogram: Histogram, bar| {
        for length in stretches(bar).map(|stretch| stretch.span.length()) {
            let doublings = (length / FINEST_GRAIN).checked_ilog2().map_or(0, |log| log as usize + 1);
            add(&mut histogram[doublings.min(DOUBLINGS)], (1, length));
        }
        histogram
    };
    let parts: Vec<Histogram> = bars.par_iter().fold(|| [(0, 0); DOUBLINGS + 1], count).collect();
    let merged_after = |doublings: usize| {
        let mut sum = (0, 0);
        for &bucket in parts.iter().flat_map(|part| &part[..=doublings]) {
            add(&mut sum, bucket);
        }
        sum
    };
    let (all, _) = merged_after(DOUBLINGS);
    let fits = |&doublings: &usize| {
        let (brief, brief_time) = merged_after(doublings);
        let (long, steps) = (all - brief, brief_time / (FINEST_GRAIN << doublings));
        let mixes = long + steps + bars.len() as i64;
        let is_as_small_as_it_gets = long == 0 && steps <= bars.len() as i64;
        is_as_small_as_it_gets || long + brief.min(mixes * COST_OF_A_MIX) <= budget
    };
    if all <= budget { 0 } else { FINEST_GRAIN << (0..DOUBLINGS).find(fits).unwrap_or(DOUBLINGS) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bar(parts: &[(i64, State)]) -> Vec<Stretch> {
        let mut now = 0;
        let stretch = |&(length, state): &(i64, State)| {
            now += length;
            Stretch { span: Span::new(now - length, now), state, spell: None }
        };
        parts.iter().map(stretch).collect()
    }

    #[test]
    fn brief_stretches_merge_within_steps_and_keep_their_totals() {
        let stretches = bar(&[(4, State::Compute), (8, State::Io), (3, State::Compute), (50, State::Wait)]);
        let expected = [Block::Mix([4, 0, 6, 0, 0, 0]), Block::Mix([3, 0, 2, 0, 0, 0]), Block::Plain(stretches[3])];
        assert_eq!(pack(stretches, 10, Span::ALWAYS), expected);
    }

    #[test]
    fn the_grain_is_coarse_enough_for_the_budget_and_no_coarser() {
        let bars = [bar(&[(10_000, State::Compute), (30_000, State::Wait)].repeat(50_000))];
        assert_eq!(grain_for(&bars, |bar| bar.clone().into_iter(), 100_000), 0);
        let blocks = pack(bars[0].clone(), grain_for(&bars, |bar| bar.clone().into_iter(), 4_000), Span::ALWAYS).len();
        assert!((600..=1_333).contains(&blocks), "{blocks}");
    }
}
