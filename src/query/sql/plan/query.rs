//! A whole query: `WITH`, `VALUES`, set operations, `ORDER BY` and `LIMIT`.

use polars_core::prelude::IdxSize;
use polars_lazy::prelude::{UnionArgs, concat};
use sqlparser::ast::{Expr, LimitClause, OrderByExpr, OrderByKind, SetExpr, SetOperator, SetQuantifier};

use super::expressions::without_brackets;
use super::*;

/// The selected column that a number such as `2` stands for.
pub fn ordinal(key: &Expr, selected: &[Name]) -> Result<Option<Term>> {
    let Expr::Value(value) = without_brackets(key) else { return Ok(None) };
    match value.to_string().parse::<usize>().ok().and_then(|number| selected.get(number.checked_sub(1)?)) {
        Some(name) => Ok(Some(name.value.clone())),
        None => mistake(format_args!("there is no column {value}; the query selects {}", selected.len())),
    }
}

impl Planner {
    /// A key of `ORDER BY` or `DISTINCT ON`. A bare name is first an alias, and then a selected column.
    pub(super) fn key(&mut self, key: &Expr, selected: &[Name], scope: &Scope) -> Result<Term> {
        if let Expr::Identifier(word) = without_brackets(key) {
            for names in [&scope.aliases, selected] {
                let mut meanings = names.iter().filter(|it| it.is_called(&word.value)).map(|it| &it.value);
                match meanings.next() {
                    Some(first) if meanings.all(|other| other == first) => return Ok(first.clone()),
                    Some(_) => return mistake(format_args!("{word} is ambiguous; give the column's number")),
                    None => {}
                }
            }
        }
        ordinal(key, selected)?.map_or_else(|| self.term(key, scope), Ok)
    }

    pub(super) fn order(&mut self, order: &OrderByKind, selected: &[Name], scope: &Scope) -> Result<Vec<SortKey>> {
        let all = |options| selected.iter().map(|name| SortKey { term: name.value.clone(), options }).collect();
        let one = |it: &OrderByExpr| Ok(SortKey { term: self.key(&it.expr, selected, scope)?, options: it.options });
        match order {
            OrderByKind::All(options) => Ok(all(*options)),
            OrderByKind::Expressions(keys) => keys.iter().map(one).collect(),
        }
    }

    pub(super) fn query(&mut self, mut query: ast::Query) -> Result<Rows> {
        let (with, order, limit) = (query.with.take(), query.order_by.take(), query.limit_clause.take());
        let fetch = query.fetch.take_if(|it| !it.with_ties && !it.percent && it.quantity.is_some());
        let fetch = fetch.map(|it| LimitClause::LimitOffset { limit: it.quantity, offset: None, limit_by: Vec::new() });
        // Every clause that is handled has been taken out, so anything else that is printed is one that is not.
        if let Some(rest) = query.to_string().strip_prefix(&query.body.to_string()).filter(|rest| !rest.is_empty()) {
            return refuse(rest.trim(), "End the query with ORDER BY and LIMIT");
        }
        if with.as_ref().is_some_and(|with| with.recursive) {
            return refuse("WITH RECURSIVE", "For a tree of processes, use --process or their depth and tree_order");
        }
        let count_outside = self.relations.len();
        for table in with.into_iter().flat_map(|with| with.cte_tables) {
            let mut rows = self.query(*table.query)?;
            from::rename(&mut rows, &table.alias)?;
            self.relations.push((table.alias.name.value, rows));
        }
        let order = order.map_or(OrderByKind::Expressions(Vec::new()), |order| order.kind);
        let mut rows = self.body(*query.body, &order)?;
        for limit in limit.into_iter().chain(fetch) {
            rows.view = self.limit(rows.view, &limit)?;
        }
        self.relations.truncate(count_outside);
        // An alias that repeats a column's name stays as it is, so that the name is ambiguous and neither is picked.
        scope::tell_apart(&mut rows.names, |name| name.table.is_some());
        Ok(rows)
    }

    fn limit(&mut self, view: View, clause: &LimitClause) -> Result<View> {
        let wrong = || refuse(clause.to_string().trim(), "Write LIMIT n OFFSET m with whole numbers");
        let LimitClause::LimitOffset { limit, offset, .. } = clause else { return wrong() };
        let mut number = |expr: Option<&Expr>, usual: IdxSize| {
            let Some(expr) = expr else { return Some(usual) };
            let number = self.term(expr, &Scope::default()).ok()?.to(Kind::Address).value()?.exact()?;
            Some(number.try_into().unwrap_or(IdxSize::MAX))
        };
        let offset = number(offset.as_ref().map(|offset| &offset.value), 0);
        let Some((offset, count)) = offset.zip(number(limit.as_ref(), IdxSize::MAX)) else { return wrong() };
        let count = count.min(IdxSize::MAX - offset);
        Ok(View { most_rows: view.most_rows.min(count.into()), ..view.then(|rows| rows.slice(offset.into(), count)) })
    }

    fn body(&mut self, body: SetExpr, order: &OrderByKind) -> Result<Rows> {
        let Rows { view, names } = match body {
            SetExpr::Select(select) => return self.select(*select, order),
            SetExpr::Query(query) => self.query(*query)?,
            SetExpr::Values(values) => self.values(&values)?,
            SetExpr::SetOperation { op, set_quantifier, left, right } => {
                let unordered = OrderByKind::Expressions(Vec::new());
                let sides = [self.body(*left, &unordered)?, self.body(*right, &unordered)?];
                combine(sides, op, set_quantifier)?
            }
            _ => return mistake("a query must be one SELECT statement"),
        };
        let keys = self.order(order, &names, &Scope { columns: names.clone(), ..Scope::default() })?;
        Ok(Rows { view: view.sort(&keys)?, names })
    }

    fn values(&mut self, values: &ast::Values) -> Result<Rows> {
        let width = values.rows.first().map_or(0, |row| row.content.len());
        if width == 0 || values.rows.iter().any(|row| row.content.len() != width) {
            return mistake("each row of VALUES must have as many values");
        }
        let mut columns = Vec::new();
        for place in 0..width {
            let terms = self.terms(values.rows.iter().map(|row| &row.content[place]), &Scope::default())?;
            let terms = unified(terms, "VALUES", Term::is_quoted)?;
            let Some(cells) = terms.iter().map(|term| term.value().cloned()).collect::<Option<Vec<_>>>() else {
                return refuse("a column of VALUES other than constants of one type", "Use SELECT … UNION ALL");
            };
            let column = column_of(terms[0].kind, &mut cells.into_iter());
            columns.push((terms[0].kind, column.with_name(format!("col{place}").into())));
        }
        rows_of(values.rows.len(), columns)
    }
}

fn combine([mut left, mut right]: [Rows; 2], operator: SetOperator, quantifier: SetQuantifier) -> Result<Rows> {
    let keeps_repeats = quantifier == SetQuantifier::All && operator == SetOperator::Union;
    if !keeps_repeats && !matches!(quantifier, SetQuantifier::None | SetQuantifier::Distinct) {
        return refuse(format_args!("{operator} {quantifier}"), "Use UNION, UNION ALL, EXCEPT or INTERSECT");
    }
    if left.names.len() != right.names.len() {
        return mistake(format_args!("the two sides of {operator} must have as many columns"));
    }
    for (ours, theirs) in left.names.iter_mut().zip(&mut right.names) {
        let mut pair = unified(vec![ours.value.clone(), theirs.value.clone()], &operator.to_string(), |_| false)?;
        (ours.value, theirs.value) = (pair.remove(0), pair.remove(0));
    }
    let [first, second] = [&mut left, &mut right].map(|it| it.view.select(it.names.iter_mut().map(|it| &mut it.value)));
    let (first, second, columns) = (first?, second?, Vec::from_iter(left.names.iter().map(|it| it.value.clone())));
    let view = if operator == SetOperator::Union {
        let both = concat([first.frame, second.frame.rename(&second.ids, &first.ids, true)], UnionArgs::default());
        View::new(both.map_err(from_polars)?, first.ids, first.most_rows + second.most_rows)
    } else {
        let keys = columns.iter().zip(right.names).map(|(ours, theirs)| [ours.clone(), theirs.value]).collect();
        let how = if operator == SetOperator::Intersect { JoinType::Semi } else { JoinType::Anti };
        Sides { left: first, right: second, keys, pairs_nulls: true }.joined(how, 0.0)
    };
    Ok(Rows { view: if keeps_repeats { view } else { view.distinct(&columns)? }, names: left.names })
}
