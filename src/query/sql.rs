//! Reading and running SQL.

use std::ops::ControlFlow;

use polars_core::prelude::DataFrame;
use polars_lazy::frame::IntoLazy;
use polars_sql::SQLContext;
use sqlparser::ast::{ObjectName, Query, Statement, Visit, Visitor};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

use crate::error::{Error, Result};
use crate::tables::Table;

#[derive(Default)]
struct Relations {
    read: Vec<String>,
    defined: Vec<String>,
}

impl Visitor for Relations {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        self.defined.extend(ctes.map(|cte| cte.alias.name.value.clone()));
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<()> {
        self.read.extend(name.0.last().and_then(|part| part.as_ident()).map(|ident| ident.value.clone()));
        ControlFlow::Continue(())
    }
}

/// The tables that a query reads, so that no others are built.
pub fn tables_in(sql: &str) -> Result<Vec<&'static Table>> {
    let statements = Parser::parse_sql(&GenericDialect, sql).map_err(Error::query)?;
    let [Statement::Query(query)] = statements.as_slice() else {
        return Err(Error::query("a query must be one SELECT statement"));
    };
    let mut relations = Relations::default();
    let _ = query.visit(&mut relations);
    let mut tables: Vec<&Table> = Vec::new();
    for name in &relations.read {
        match Table::named(name) {
            Ok(table) if tables.iter().any(|known| known.name == table.name) => {}
            Ok(table) => tables.push(table),
            Err(_) if relations.defined.contains(name) => {}
            Err(unknown) => return Err(unknown),
        }
    }
    Ok(tables)
}

pub fn execute(sql: &str, tables: Vec<(&str, DataFrame)>) -> Result<DataFrame> {
    let mut context = SQLContext::new();
    tables.into_iter().for_each(|(name, frame)| context.register(name, frame.lazy()));
    context.execute(sql).and_then(|plan| plan.collect()).map_err(Error::query)
}
