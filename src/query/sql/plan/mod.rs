//! A statement as the steps of a polars query: each clause is a step, and each column has a name of its own.

mod calls;
mod expressions;
mod from;
mod groups;
mod join_size;
mod joins;
mod query;
mod scope;
mod select;
mod subqueries;
mod views;

use polars_lazy::prelude::{IntoLazy, JoinType, len};

use super::functions::{Body, call, logic, numbers};
use super::*;
use joins::Sides;
use scope::{Name, Rows, Scope};
use views::{View, new_column};

#[derive(Default)]
struct Planner {
    /// What `FROM` can name: the trace's tables, and then each `WITH` in force.
    relations: Vec<(String, Rows)>,
    /// The columns of the queries around a subquery, which it cannot read.
    enclosing: Vec<Name>,
    /// The columns that the statement names. polars drops the others before it joins.
    named: Vec<Id>,
}

pub fn run(query: ast::Query, tables: &[(&str, DataFrame)]) -> Result<DataFrame> {
    let mut planner = Planner::default();
    for (table, frame) in tables {
        let columns = frame.columns().iter().map(|column| (Kind::of(column.dtype()), column.clone()));
        planner.relations.push((table.to_string(), rows_of(frame.height(), columns)?));
    }
    let Rows { view, mut names } = planner.query(query)?;
    scope::tell_apart(&mut names, |_| true);
    for name in names.iter_mut().filter(|name| matches!(name.value.kind, Kind::Decimal(_))) {
        name.value = name.value.clone().to(Kind::Real);
    }
    let frame = view.select(names.iter_mut().map(|name| &mut name.value))?.collect()?;
    let columns = frame.columns().iter().zip(names).map(|(it, name)| Ok(narrowed(it)?.with_name(name.name.into())));
    DataFrame::new(frame.height(), columns.collect::<Result<_>>()?).map_err(from_polars)
}

/// An answer's integers have 64 bits. Those that were worked out are signed, unless they need the last bit.
fn narrowed(column: &Column) -> Result<Column> {
    let stored = if *column.dtype() == DataType::Int128 { &DataType::Int64 } else { column.dtype() };
    column.strict_cast(stored).or_else(|_| column.strict_cast(&DataType::UInt64)).map_err(|_| numbers::overflow())
}

fn rows_of(height: usize, columns: impl IntoIterator<Item = (Kind, Column)>) -> Result<Rows> {
    let (mut stored, mut names) = (Vec::new(), Vec::new());
    for (kind, column) in columns {
        let (id, value) = new_column(column.name(), kind);
        names.push(Name::new(column.name(), value));
        stored.push(column.cast(&kind.stored_as()).map_err(from_polars)?.with_name(id));
    }
    let ids = stored.iter().map(|column| column.name().clone()).collect();
    let frame = DataFrame::new(height, stored).map_err(from_polars)?;
    Ok(Rows { view: View::new(frame.lazy(), ids, height as f64), names })
}
