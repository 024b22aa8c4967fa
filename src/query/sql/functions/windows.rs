//! Functions of a row's place in its partition. The rows are in the window's order.

use super::*;

pub struct Over<'a> {
    pub call: &'a Call,
    /// A column for each argument.
    pub values: Vec<Expr>,
    pub partition: Vec<Expr>,
    /// The keys of the partition and of the order. Rows that agree in all are peers.
    pub peers: Vec<Expr>,
    /// The row's place in its partition, from 1.
    pub number: Term,
    /// That of its first peer.
    pub rank: Term,
    /// That of the partition's last row.
    pub size: Term,
}

pub fn within(value: Expr, keys: &[Expr]) -> Result<Expr> {
    if keys.is_empty() { Ok(value) } else { value.over(keys).map_err(from_polars) }
}

impl Over<'_> {
    pub fn in_partition(&self, value: Expr) -> Result<Expr> {
        within(value, &self.partition)
    }

    pub fn at_frame_end(&self, value: Expr) -> Result<Expr> {
        match self.call.frame {
            Some(Frame::UpToThisRow) => Ok(value),
            Some(Frame::UpToLastPeer) => within(value.last(), &self.peers),
            _ => self.in_partition(value.last()),
        }
    }

    pub fn dense_rank(&self) -> Result<Expr> {
        self.in_partition(self.number.expr().eq(self.rank.expr()).cast(DataType::Int64).cum_sum(false))
    }

    /// `direction` is 1 for earlier rows, and -1 for later ones.
    pub fn neighbour(&self, direction: i64) -> Result<Expr> {
        let steps = self.call.arguments.get(1).map_or(Some(1), |steps| i32::try_from(steps.value()?.exact()?).ok());
        let Some(steps) = steps.map(|steps| lit(direction * i64::from(steps))) else {
            return refuse("lag() or lead() by a varying number of rows", "Give a constant");
        };
        let value = self.in_partition(self.values[0].clone().shift(steps.clone()))?;
        let other = self.number.expr() - steps;
        let is_missing = other.clone().lt(lit(1)).or(other.gt(self.size.expr()));
        Ok(self.values.get(2).map_or(value.clone(), |default| when(is_missing).then(default.clone()).otherwise(value)))
    }
}
