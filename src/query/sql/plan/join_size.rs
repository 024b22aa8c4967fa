//! Refuses a join that would not fit in memory, before it is tried.

use polars_core::prelude::IdxSize;

use super::*;
use crate::text::grouped;

/// So few pairs fit in any machine, and are not worth counting.
const FEW_PAIRS: f64 = 1e6;
/// Filtering and grouping the pairs takes memory too.
const SHARE_OF_MEMORY: f64 = 0.5;
/// polars lists the row of each side before it copies their columns.
const BYTES_TO_LIST_A_PAIR: f64 = 16.0;
/// A number takes 8, and text 16.
const BYTES_OF_A_VALUE: f64 = 12.0;

fn measure(view: &View, amount: Expr) -> Result<f64> {
    let frame = view.clone().then(|rows| rows.select([amount])).collect()?;
    Ok(frame.columns().first().and_then(|column| column.get(0).ok()?.extract()).unwrap_or(0.0))
}

/// From how often each key occurs on each side.
fn count_pairs(sides: &Sides) -> Result<f64> {
    let counts = |view: &View, side: usize, name: &str| {
        let keys = Vec::from_iter(sides.keys.iter().map(|key| key[side].expr()));
        view.clone().then(|rows| rows.group_by(keys).agg([len().cast(DataType::Float64).alias(name)]))
    };
    let both = Sides::new(counts(&sides.left, 0, "left"), counts(&sides.right, 1, "right"), sides.keys.clone());
    measure(&both.joined(JoinType::Inner, 0.0), (col("left") * col("right")).sum())
}

/// Without keys, polars holds only the pairs that pass. A sample tells how many.
fn estimate_passing(sides: &Sides, pairs: f64, conditions: &[Term]) -> Result<f64> {
    let stride = (pairs / FEW_PAIRS).sqrt().ceil() as i64;
    let [left, right] = [sides.left.clone(), sides.right.clone()].map(|mut view| {
        let number = view.number().expr();
        view.then(|rows| rows.filter((number % lit(stride)).eq(lit(0))))
    });
    let sampled = measure(&left, len())? * measure(&right, len())?;
    let passing = Sides::new(left, right, Vec::new()).joined(JoinType::Inner, 0.0).filter(conditions.to_vec())?;
    Ok(pairs * measure(&passing, len())? / sampled)
}

impl Planner {
    /// Gives the most pairs that there can be. `conditions` are those beside the keys.
    pub(super) fn check_join_size(&mut self, sides: &Sides, conditions: &[Term]) -> Result<f64> {
        let (left, right) = (&sides.left, &sides.right);
        let most = left.most_rows * right.most_rows;
        if most <= FEW_PAIRS.max(left.most_rows).max(right.most_rows) {
            return Ok(most);
        }
        let has_keys = !sides.keys.is_empty();
        let pairs = if has_keys { count_pairs(sides)? } else { measure(left, len())? * measure(right, len())? };
        let is_countable = pairs < f64::from(IdxSize::MAX);
        let is_sifted = !has_keys && !conditions.is_empty() && pairs > FEW_PAIRS && is_countable;
        let held = if is_sifted { estimate_passing(sides, pairs, conditions)? } else { pairs };
        let columns = left.ids.iter().chain(&right.ids).filter(|id| self.named.contains(id)).count();
        let bytes = held * (BYTES_TO_LIST_A_PAIR + BYTES_OF_A_VALUE * columns as f64);
        if pairs <= FEW_PAIRS || is_countable && bytes <= SHARE_OF_MEMORY * crate::memory::available() as f64 {
            return Ok(pairs);
        }
        let how = if has_keys { "rows with equal keys, before other conditions," } else { "all rows" };
        mistake(format_args!(
            "a join is too large for memory: pairing {how} gives {} rows, or about {} GB. Narrow it with --process, \
             --from and --to, name fewer columns, or sum each side first. To find what a thread was doing at an event, \
             see \"What a thread was doing\" in docs/sql.md",
            grouped(held, 0),
            grouped(bytes / 1e9, 1),
        ))
    }
}
