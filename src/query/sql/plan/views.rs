//! The rows between two steps. None is worked out until it is asked for.

use std::sync::atomic::{AtomicUsize, Ordering};

use polars_core::prelude::UniqueKeepStrategy;
use polars_lazy::prelude::LazyFrame;

use super::*;

#[derive(Clone)]
pub struct View {
    pub frame: LazyFrame,
    pub ids: Vec<Id>,
    /// It has no more rows than this.
    pub most_rows: f64,
    /// Terms that have been worked out, such as aggregates, each with its column.
    pub known: Vec<(Term, Term)>,
}

pub fn new_column(label: &str, kind: Kind) -> (Id, Term) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let id = Id::from(format!("{}:{label}", COUNT.fetch_add(1, Ordering::Relaxed)));
    (id.clone(), Term::new(kind, Node::Column(id), []))
}

fn label(id: &str) -> &str {
    id.split_once(':').map_or(id, |(_, label)| label)
}

impl View {
    pub fn new(frame: LazyFrame, ids: Vec<Id>, most_rows: f64) -> Self {
        Self { frame, ids, most_rows, known: Vec::new() }
    }

    pub fn covers(&self, term: &Term) -> bool {
        !term.has(|node| matches!(node, Node::Column(id) if !self.ids.contains(id)))
    }

    /// The term in this view's columns.
    pub fn expr(&self, term: &Term) -> Result<Expr> {
        // polars' time and stack grow faster than the depth.
        if term.depth() > 250 {
            return refuse("an expression over 250 operations deep", "Use IN, or join to VALUES");
        }
        let mut term = term.clone();
        term.walk(&mut |part| match (self.known.iter().find(|(known, _)| known == part), &part.node) {
            (Some((_, column)), _) => {
                part.clone_from(column);
                Ok(())
            }
            (_, Node::OfRows(call)) => mistake(format_args!(
                "{}() cannot stand in WHERE, ON, GROUP BY or another aggregate; use HAVING, QUALIFY or a WITH clause",
                call.function.0
            )),
            (_, Node::Column(id)) if !self.ids.contains(id) => mistake(format_args!(
                "{} must be in GROUP BY or in an aggregate. In GROUP BY, a column goes before an alias of its name",
                label(id)
            )),
            _ => Ok(()),
        })?;
        Ok(term.expr())
    }

    /// The same columns, after a step that makes no more rows.
    pub fn then(self, step: impl FnOnce(LazyFrame) -> LazyFrame) -> Self {
        Self { frame: step(self.frame), ..self }
    }

    pub fn add(&mut self, kind: Kind, value: Expr) -> Term {
        let (id, column) = new_column("an expression", kind);
        self.frame = std::mem::take(&mut self.frame).with_column(value.alias(id.clone()));
        self.ids.push(id);
        column
    }

    /// The term's column, which is added unless it is there.
    pub fn column(&mut self, term: &Term) -> Result<Expr> {
        let value = self.expr(term)?;
        if let Expr::Column(_) = value {
            return Ok(value);
        }
        let column = self.add(term.kind, value);
        self.known.push((term.clone(), column.clone()));
        Ok(column.expr())
    }

    pub fn columns<'a>(&mut self, terms: impl IntoIterator<Item = &'a Term>) -> Result<Vec<Expr>> {
        terms.into_iter().map(|term| self.column(term)).collect()
    }

    /// Adds a column that counts the rows in their present order.
    pub fn number(&mut self) -> Term {
        let (id, _) = new_column("a row's number", Kind::Integer);
        self.frame = std::mem::take(&mut self.frame).with_row_index(id.clone(), None);
        self.add(Kind::Integer, col(id).cast(DataType::Int64))
    }

    /// A view of just these terms, each of which is replaced with its new column.
    pub fn select<'a>(&self, terms: impl IntoIterator<Item = &'a mut Term>) -> Result<Self> {
        let (mut ids, mut values) = (Vec::new(), Vec::new());
        for term in terms {
            let name = if let Node::Column(id) = &term.node { label(id) } else { "a column" };
            let (id, column) = new_column(name, term.kind);
            values.push(self.expr(&std::mem::replace(term, column))?.alias(id.clone()));
            ids.push(id);
        }
        // Selected alone, constants would make one row.
        let frame = self.frame.clone().with_columns(values).select(Vec::from_iter(ids.iter().cloned().map(col)));
        Ok(Self::new(frame, ids, self.most_rows))
    }

    pub fn filter(self, conditions: Vec<Term>) -> Result<Self> {
        let Some(all) = conditions.into_iter().reduce(logic::and) else { return Ok(self) };
        let condition = self.expr(&all.to(Kind::Flag))?;
        Ok(self.then(|rows| rows.filter(condition)))
    }

    pub fn sort(mut self, keys: &[SortKey]) -> Result<Self> {
        let columns = self.columns(keys.iter().map(|key| &key.term))?;
        Ok(self.then(|rows| rows.sort_by_exprs(columns, term::sort_options(keys))))
    }

    /// Keeps the first of the rows that agree in these terms.
    pub fn distinct(mut self, terms: &[Term]) -> Result<Self> {
        let columns = self.columns(terms)?;
        Ok(self.then(|rows| rows.unique_stable_generic(Some(columns), UniqueKeepStrategy::First)))
    }

    pub fn collect(&self) -> Result<DataFrame> {
        // polars would drop a sort whose order it takes to be of no consequence.
        self.frame.clone().with_check_order(false).collect().map_err(from_polars)
    }
}
