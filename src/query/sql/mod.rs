//! Reading and running SQL. A statement gives the answer that DuckDB would, or is refused.
//!
//! sqlparser reads it, `plan` turns each clause into a step of a polars query, and polars optimises and runs that.
//! polars' own SQL front end is not used, because it answers many statements wrongly with no error. Whatever is not
//! handled here is refused, and `python/checks/generated_sql.py` compares the rest with DuckDB.

mod casts;
mod cells;
mod functions;
mod plan;
mod syntax;
mod term;

use std::fmt::Display;
use std::ops::ControlFlow;

use polars_core::prelude::{Column, DataFrame, DataType, PolarsError};
use polars_lazy::prelude::{Expr, NULL, col, lit, when};
use sqlparser::ast::{self, ObjectName};

use crate::error::{Error, Result};
use crate::tables::Table;
use casts::{Cast, MOST_DIGITS, unified};
use cells::{Cell, Kind, Outcome, Row, column_of, gives};
use term::{Call, Frame, Id, Named, Node, RowFunction, SortKey, Term};

/// For SQL that is right, but not supported.
fn refuse<T>(what: impl Display, instead: &str) -> Result<T> {
    mistake(format!("{what} is not supported. {instead}, or use DuckDB: trace.duckdb() in Python, or over an export"))
}

/// For SQL that is wrong.
fn mistake<T>(why: impl Display) -> Result<T> {
    Err(Error::query(why))
}

/// The rest of polars' message is its plan.
fn from_polars(cause: PolarsError) -> Error {
    Error::query(cause.to_string().split("\n\n").next().unwrap_or_default())
}

fn plain_name(name: &ObjectName) -> String {
    name.to_string().trim_matches(['"', '`']).to_owned()
}

/// The tables that a query reads, so that no others are built. Any other name is for the plan to find or to miss.
pub fn tables_in(sql: &str) -> Result<Vec<&'static Table>> {
    let mut tables: Vec<&Table> = Vec::new();
    let _ = ast::visit_relations(&syntax::parse(sql)?, |name| {
        tables.extend(Table::named(&plain_name(name)).ok().filter(|it| tables.iter().all(|old| old.name != it.name)));
        ControlFlow::<()>::Continue(())
    });
    Ok(tables)
}

pub fn execute(sql: &str, tables: &[(&str, DataFrame)]) -> Result<DataFrame> {
    let query = syntax::parse(sql)?;
    let failed = || refuse("this statement, on which polars failed,", "Write it another way");
    crate::panics::catch(|| plan::run(query, tables)).unwrap_or_else(failed)
}
