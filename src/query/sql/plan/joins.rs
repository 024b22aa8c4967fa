//! One join. polars joins on equal columns, so any other condition becomes a filter around that.

use polars_lazy::prelude::JoinArgs;
use polars_ops::prelude::{JoinCoalesce, MaintainOrderJoin};

use super::*;

pub struct Sides {
    pub left: View,
    pub right: View,
    /// The columns of each side that must be equal.
    pub keys: Vec<[Term; 2]>,
    /// Whether a null equals a null.
    pub pairs_nulls: bool,
}

impl Sides {
    pub fn new(left: View, right: View, keys: Vec<[Term; 2]>) -> Self {
        Self { left, right, keys, pairs_nulls: false }
    }

    /// `pairs` is the most rows that can match.
    pub fn joined(&self, how: JoinType, pairs: f64) -> View {
        let (left, right) = (self.left.clone(), self.right.clone());
        let (ids, most_rows) = match how {
            JoinType::Semi | JoinType::Anti => (left.ids, left.most_rows),
            JoinType::Inner => ([left.ids, right.ids].concat(), pairs),
            _ => ([left.ids, right.ids].concat(), pairs + left.most_rows + right.most_rows),
        };
        if self.keys.is_empty() {
            return View::new(left.frame.cross_join(right.frame, None), ids, most_rows);
        }
        let [ours, theirs] = [0, 1].map(|side| Vec::from_iter(self.keys.iter().map(|key| key[side].expr())));
        let (coalesce, maintain_order) = (JoinCoalesce::KeepColumns, MaintainOrderJoin::LeftRight);
        let options = JoinArgs { coalesce, maintain_order, nulls_equal: self.pairs_nulls, ..JoinArgs::new(how) };
        View::new(left.frame.join(right.frame, ours, theirs, options), ids, most_rows)
    }

    /// Makes a key of `condition` if it says that something on the left equals something on the right.
    fn take_key(&mut self, condition: &Term) -> bool {
        let (Node::Polars(Named("=", _)), [a, b]) = (&condition.node, condition.parts.as_slice()) else { return false };
        let sides = [[a, b], [b, a]].map(|[a, b]| self.left.expr(a).ok().zip(self.right.expr(b).ok()));
        let Some((left, right)) = sides.into_iter().flatten().next() else { return false };
        // Copies, since polars takes a column for a key only once.
        self.keys.push([self.left.add(a.kind, left), self.right.add(a.kind, right)]);
        true
    }
}

/// Gives `view` a column that tells its rows apart. They are worked out now, so that every reader finds the same.
fn identify_rows(view: &mut View) -> Result<Term> {
    let (number, rows) = (view.number(), view.collect()?);
    (view.most_rows, view.frame) = (rows.height() as f64, rows.lazy());
    Ok(number)
}

/// The columns of `side` in `pairs`, and a copy of `number` to join them by.
fn half_of(mut pairs: View, side: &View, number: &Term) -> (View, Term) {
    let copy = pairs.add(number.kind, number.expr());
    let ids = Vec::from_iter(side.ids.iter().chain(pairs.ids.last()).cloned());
    (View::new(pairs.frame.select(Vec::from_iter(ids.iter().cloned().map(col))), ids, pairs.most_rows), copy)
}

impl Planner {
    pub(super) fn join(&mut self, left: View, how: JoinType, right: View, mut conditions: Vec<Term>) -> Result<View> {
        if how == JoinType::Right {
            return self.join(right, JoinType::Left, left, conditions);
        }
        let on_right = conditions.extract_if(.., |it| how != JoinType::Full && right.covers(it)).collect();
        let may_filter_left = matches!(how, JoinType::Inner | JoinType::Semi);
        let on_left = conditions.extract_if(.., |it| may_filter_left && left.covers(it)).collect();
        let mut sides = Sides::new(left.filter(on_left)?, right.filter(on_right)?, Vec::new());
        conditions.retain(|condition| !sides.take_key(condition));
        let is_by_keys_alone = conditions.is_empty() && !sides.keys.is_empty();
        match how {
            JoinType::Inner => self.pairs(&sides, conditions),
            JoinType::Semi | JoinType::Anti if is_by_keys_alone => Ok(sides.joined(how, 0.0)),
            _ if is_by_keys_alone => Ok(sides.joined(how, self.check_join_size(&sides, &[])?)),
            JoinType::Full => self.full_join_through_pairs(sides, conditions),
            _ => self.join_to_pairs(sides, how, conditions),
        }
    }

    fn pairs(&mut self, sides: &Sides, conditions: Vec<Term>) -> Result<View> {
        let most_rows = self.check_join_size(sides, &conditions)?;
        sides.joined(JoinType::Inner, most_rows).filter(conditions)
    }

    /// Finds the pairs that match, and joins the left side to them by its rows' numbers.
    fn join_to_pairs(&mut self, mut sides: Sides, how: JoinType, conditions: Vec<Term>) -> Result<View> {
        let number = identify_rows(&mut sides.left)?;
        let (right, same_number) = half_of(self.pairs(&sides, conditions)?, &sides.right, &number);
        Ok(Sides::new(sides.left, right, vec![[number, same_number]]).joined(how, 0.0))
    }

    /// A left join tells which rows of the right side each row matches, and the full join is on their numbers.
    fn full_join_through_pairs(&mut self, mut sides: Sides, conditions: Vec<Term>) -> Result<View> {
        let number = identify_rows(&mut sides.right)?;
        let (left, right) = (sides.left.clone(), sides.right.clone());
        let (left, same_number) = half_of(self.join_to_pairs(sides, JoinType::Left, conditions)?, &left, &number);
        Ok(Sides::new(left, right, vec![[same_number, number]]).joined(JoinType::Full, 0.0))
    }
}
