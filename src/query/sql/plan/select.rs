//! One `SELECT`, clause by clause.

use std::mem::take;

use sqlparser::ast::{Distinct, Expr, GroupByExpr, OrderByKind, SelectItem, SelectItemQualifiedWildcardKind};

use super::query::ordinal;
use super::*;

/// The columns that `*` or `table.*` stands for.
fn starred(table: Option<&str>, options: &ast::WildcardAdditionalOptions, scope: &Scope) -> Result<Vec<Name>> {
    let is_meant = |it: &&Name| table.map_or(!it.is_merged, |table| it.is_in(table));
    match Vec::from_iter(scope.columns.iter().filter(is_meant).cloned()) {
        _ if !options.to_string().is_empty() => refuse(format_args!("*{options}"), "Name the columns"),
        none if none.is_empty() => mistake(format_args!("{} has no columns for *", table.unwrap_or("FROM"))),
        names => Ok(names),
    }
}

impl Planner {
    /// Adds its aliases to `scope`.
    fn select_list(&mut self, items: &[SelectItem], scope: &mut Scope) -> Result<Vec<Name>> {
        let mut names = Vec::new();
        for item in items {
            match item {
                SelectItem::ExprWithAlias { expr, alias } => {
                    names.push(Name::new(&alias.value, self.term(expr, scope)?));
                    scope.aliases.extend(names.last().cloned());
                }
                SelectItem::UnnamedExpr(expr) => {
                    // A column keeps its table's spelling. Anything else is called as it was written.
                    let value = self.term(expr, scope)?;
                    let column = scope.columns.iter().find(|column| column.value == value).cloned();
                    names.push(column.unwrap_or(Name::new(&expr.to_string().replace('"', ""), value)));
                }
                SelectItem::Wildcard(options) => names.extend(starred(None, options, scope)?),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                    names.extend(starred(Some(&plain_name(table)), options, scope)?);
                }
                _ => return refuse(item, "Name the columns"),
            }
        }
        Ok(names.into_iter().map(|name| Name { value: self.read(&name), is_merged: false, ..name }).collect())
    }

    fn group_keys(&mut self, group_by: &GroupByExpr, selected: &[Name], scope: &Scope) -> Result<Vec<Term>> {
        match group_by {
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let is_key = |it: &&Term| !it.has_aggregate() && it.has(|node| matches!(node, Node::Column(_)));
                Ok(selected.iter().map(|name| &name.value).filter(is_key).cloned().collect())
            }
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => {
                keys.iter().map(|key| ordinal(key, selected)?.map_or_else(|| self.term(key, scope), Ok)).collect()
            }
            other => refuse(other, "Join one SELECT for each grouping with UNION ALL"),
        }
    }

    pub(super) fn select(&mut self, mut select: ast::Select, order: &OrderByKind) -> Result<Rows> {
        let (items, from, condition) = (take(&mut select.projection), take(&mut select.from), select.selection.take());
        let group_by = std::mem::replace(&mut select.group_by, GroupByExpr::Expressions(Vec::new(), Vec::new()));
        let (having, qualify, distinct) = (select.having.take(), select.qualify.take(), select.distinct.take());
        let mut scope = Scope { windows: take(&mut select.named_window), ..Scope::default() };
        // Every clause that is handled has been taken out, so anything still printed is one that is not.
        if !select.to_string().trim().eq_ignore_ascii_case("select") || items.is_empty() {
            return refuse(select, "Write a plain SELECT, with LIMIT for its first rows");
        }
        let sources = self.sources(&from, &mut scope)?;
        let names = self.select_list(&items, &mut scope)?;
        let conditions = condition.iter().flat_map(expressions::conditions);
        let (subqueries, filters): (Vec<_>, Vec<_>) = conditions.partition(|it| matches!(it, Expr::Exists { .. }));
        let (mut filters, keys) = (self.terms(filters, &scope)?, self.group_keys(&group_by, &names, &scope)?);
        let selected = Vec::from_iter(names.iter().map(|name| name.value.clone()));
        let having = self.terms(&having, &Scope { keys: Some(keys.clone()), ..scope.clone() })?;
        let (qualify, order) = (self.terms(&qualify, &scope)?, self.order(order, &names, &scope)?);
        let on = if let Some(Distinct::On(on)) = &distinct { on.as_slice() } else { &[] };
        let on = on.iter().map(|key| self.key(key, &names, &scope)).collect::<Result<Vec<_>>>()?;
        let sorted_by = Vec::from_iter(order.iter().map(|key| key.term.clone()));
        let results = [&selected, &having, &qualify, &sorted_by, &on].map(Vec::as_slice).concat();

        let mut view = self.join_all(sources, &mut filters)?.filter(filters)?;
        for subquery in subqueries {
            view = self.exists(view, &scope, subquery)?;
        }
        if !keys.is_empty() || !having.is_empty() || results.iter().any(Term::has_aggregate) {
            view = view.group(&keys, &results)?;
        }
        view = view.filter(having)?.with_windows(&results)?.filter(qualify)?;
        let view = match distinct {
            None | Some(Distinct::All) => view.sort(&order)?,
            Some(Distinct::On(_)) => view.sort(&order)?.distinct(&on)?,
            _ if sorted_by.iter().all(|key| selected.contains(key)) => view.distinct(&selected)?.sort(&order)?,
            _ => return refuse("DISTINCT with ORDER BY a column that is not selected", "Select it too"),
        };
        Ok(Rows { view, names })
    }
}
