//! Subqueries within expressions.

use sqlparser::ast::{Expr, Query, SelectItem, SetExpr};

use super::*;

impl Planner {
    fn one_column(&mut self, query: &Query, scope: &Scope) -> Result<(View, Term)> {
        let count_outside = self.enclosing.len();
        self.enclosing.extend_from_slice(&scope.columns);
        let Rows { view, names } = self.query(query.clone())?;
        self.enclosing.truncate(count_outside);
        match names.as_slice() {
            [only] => Ok((view, only.value.clone())),
            _ => mistake(format_args!("({query}) must give one column")),
        }
    }

    /// The value of `(SELECT …)`, as a constant.
    pub(super) fn value_of(&mut self, query: &Query, scope: &Scope) -> Result<Term> {
        let (view, mut term) = self.one_column(query, scope)?;
        let values = &view.select([&mut term])?.collect()?[0];
        if values.len() > 1 {
            return mistake(format_args!("({query}) gives more than one row; use IN, or add LIMIT 1"));
        }
        Ok(Term::constant(term.kind, cells::cells_of(values).map_err(from_polars)?.next().unwrap_or(Cell::Null)))
    }

    /// `value IN (SELECT …)`.
    pub(super) fn is_in(&mut self, value: Term, query: &Query, scope: &Scope) -> Result<Term> {
        let (view, term) = self.one_column(query, scope)?;
        let mut sides = unified(vec![value, term], "IN", logic::is_text)?;
        let values = view.select([&mut sides.remove(1)])?.collect()?[0].clone();
        Ok(Term::new(Kind::Flag, Node::Among(values.take_materialized_series()), sides))
    }

    /// `WHERE [NOT] EXISTS (…)` as a semi or anti join.
    pub(super) fn exists(&mut self, view: View, outer: &Scope, exists: &Expr) -> Result<View> {
        let too_much = || refuse(exists, "Give it only SELECT 1, FROM and WHERE");
        let Expr::Exists { subquery: query, negated } = exists else { return too_much() };
        let SetExpr::Select(select) = &*query.body else { return too_much() };
        // An aggregate would make a row even of none, so nothing may be called.
        let is_plain = |item: &&SelectItem| !item.to_string().contains('(');
        let items = Vec::from_iter(select.projection.iter().filter(is_plain).map(ToString::to_string)).join(", ");
        let tables = Vec::from_iter(select.from.iter().map(ToString::to_string)).join(", ");
        let filter = select.selection.as_ref().map_or(String::new(), |condition| format!(" WHERE {condition}"));
        if query.to_string() != format!("SELECT {items} FROM {tables}{filter}") {
            return too_much();
        }
        let (count_outside, mut scope) = (self.enclosing.len(), Scope::default());
        self.enclosing.extend_from_slice(&outer.columns);
        let sources = self.sources(&select.from, &mut scope)?;
        scope.outer.clone_from(&outer.columns);
        let mut conditions = self.terms(select.selection.iter().flat_map(expressions::conditions), &scope)?;
        self.enclosing.truncate(count_outside);
        let mut inner = self.join_all(sources, &mut conditions)?;
        if conditions.is_empty() {
            inner = View { most_rows: 1.0, ..inner.then(|rows| rows.limit(1)) };
        }
        self.join(view, if *negated { JoinType::Anti } else { JoinType::Semi }, inner, conditions)
    }
}
