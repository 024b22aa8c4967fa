//! `GROUP BY` and windows: the steps that work out aggregates and window functions.

use super::super::functions::aggregates::Group;
use super::super::functions::windows::{Over, within};
use super::*;

/// The distinct calls in `terms` that have a window, or that have none.
fn calls_in(terms: &[Term], has_window: bool) -> Result<Vec<(Term, Call)>> {
    let mut found: Vec<(Term, Call)> = Vec::new();
    let mut visit = |part: &mut Term| {
        if let Node::OfRows(call) = &part.node
            && call.frame.is_some() == has_window
            && found.iter().all(|(other, _)| other != part)
        {
            found.push((part.clone(), *call.clone()));
        }
        Ok(())
    };
    terms.iter().try_for_each(|term| term.clone().walk(&mut visit))?;
    Ok(found)
}

impl View {
    /// Adds the columns that the aggregate reads.
    fn aggregate(&mut self, call: &Call) -> Result<Expr> {
        let (Body::Aggregate(_, fold) | Body::Running(_, fold)) = call.function.1.body else { unreachable!() };
        let mut values = self.columns(call.arguments.iter().chain(&call.filter))?;
        if !call.order.is_empty() {
            // polars cannot sort an empty group by several keys, so they are made one: the row's rank among all.
            let keys = self.columns(call.order.iter().map(|key| &key.term))?;
            let rank = self.number().expr().sort_by(keys, term::sort_options(&call.order)).arg_sort(false, false);
            let rank = self.add(Kind::Integer, rank).expr();
            values = values.into_iter().map(|it| it.sort_by([rank.clone()], Default::default())).collect();
        }
        if let Some(condition) = call.filter.as_ref().and_then(|_| values.pop()) {
            values = values.into_iter().map(|it| it.filter(condition.clone())).collect();
        }
        if call.is_distinct {
            values[0] = values[0].clone().unique_stable();
        }
        fold(&Group { call, values })
    }

    /// One row for each group, with its keys and the aggregates that `results` have.
    pub fn group(mut self, keys: &[Term], results: &[Term]) -> Result<Self> {
        let (mut known, mut ids, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for key in keys {
            // A copy, since an aggregate may read the column itself.
            known.push((key.clone(), self.add(key.kind, self.expr(key)?)));
            ids.extend(self.ids.last().cloned());
        }
        let by = Vec::from_iter(ids.iter().cloned().map(col));
        for (term, call) in calls_in(results, false)? {
            let (id, column) = new_column("an aggregate", term.kind);
            values.push(self.aggregate(&call)?.alias(id.clone()));
            ids.push(id);
            known.push((term, column));
        }
        Ok(match keys {
            // There is one row, even if nothing is aggregated.
            [] => Self { frame: self.frame.select([values, vec![len()]].concat()), ids, known, most_rows: 1.0 },
            _ => Self { frame: self.frame.group_by_stable(by).agg(values), ids, known, ..self },
        })
    }

    /// Adds a column for each window function in `results`.
    pub fn with_windows(mut self, results: &[Term]) -> Result<Self> {
        let mut sorted_by = Vec::new();
        for (term, call) in calls_in(results, true)? {
            if !call.window_order.is_empty() && call.window_order != sorted_by {
                (self, sorted_by) = (self.sort(&call.window_order)?, call.window_order.clone());
            }
            let value = self.over(&call, term.kind)?;
            let column = self.add(term.kind, value);
            self.known.push((term, column));
        }
        Ok(self)
    }

    fn over(&mut self, call: &Call, kind: Kind) -> Result<Expr> {
        let (partition, values) = (self.columns(&call.partition)?, self.columns(&call.arguments)?);
        let peers = [partition.clone(), self.columns(call.window_order.iter().map(|key| &key.term))?].concat();
        // polars works out only those of these columns that the function reads.
        let number = self.number().expr().cum_count(false).cast(DataType::Int64);
        let mut column = |value, keys: &[Expr]| within(value, keys).map(|value| self.add(Kind::Integer, value));
        let number = column(number, &partition)?;
        let (rank, size) = (column(number.expr().min(), &peers)?, column(number.expr().max(), &partition)?);
        let over = Over { call, values, partition, peers, number, rank, size };
        if let Body::Window(_, value) = call.function.1.body {
            return value(&over);
        }
        let value = over.in_partition(self.aggregate(call)?)?;
        if call.is_running() { over.at_frame_end(self.add(kind, value).expr()) } else { Ok(value) }
    }
}
