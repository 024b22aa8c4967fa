//! Comparisons and choices.

use super::*;

/// For `=` and `IN`, any text is read as the other side's kind: a parameter, or a field of an event.
pub fn is_text(term: &Term) -> bool {
    term.kind == Kind::Text
}

/// polars gives just one row for `1 = x` if it holds `x` as one value that repeats.
fn written_out(side: Term) -> Term {
    const WRITE: fn(Column) -> Result<Column, PolarsError> = |column| Ok(column.take_materialized_series().into());
    Term::polars("written out", side.kind, [side], |mut it| it.remove(0).map(WRITE, |_, field| Ok(field.clone())))
}

pub fn compare(operator: &'static str, left: Term, right: Term) -> Result<Term> {
    let yields = if operator.starts_with(['<', '>']) { Term::is_quoted } else { is_text };
    let make: fn(Vec<Expr>) -> Expr = match operator {
        "=" => |it| it[0].clone().eq(it[1].clone()),
        "<" => |it| it[0].clone().lt(it[1].clone()),
        "<=" => |it| it[0].clone().lt_eq(it[1].clone()),
        ">" => |it| it[0].clone().gt(it[1].clone()),
        ">=" => |it| it[0].clone().gt_eq(it[1].clone()),
        _ => |it| it[0].clone().eq_missing(it[1].clone()),
    };
    let sides = unified(vec![left, right], operator, yields)?.into_iter().map(written_out);
    Ok(Term::polars(operator, Kind::Flag, Vec::from_iter(sides), make))
}

pub fn not(condition: Term) -> Term {
    Term::polars("not", Kind::Flag, [condition.to(Kind::Flag)], |mut it| it.remove(0).not())
}

pub fn is_null(value: Term) -> Term {
    Term::polars("is null", Kind::Flag, [value], |mut it| it.remove(0).is_null())
}

pub fn and(left: Term, right: Term) -> Term {
    Term::polars("and", Kind::Flag, [left, right].map(|it| it.to(Kind::Flag)), |mut it| it.remove(0).and(it.remove(0)))
}

pub fn or(left: Term, right: Term) -> Term {
    Term::polars("or", Kind::Flag, [left, right].map(|it| it.to(Kind::Flag)), |mut it| it.remove(0).or(it.remove(0)))
}

pub fn is_in(value: Term, list: Vec<Term>) -> Result<Term> {
    let mut list = unified([vec![value], list].concat(), "IN", is_text)?;
    let value = list.remove(0);
    let constants = column_of(value.kind, &mut list.iter().filter_map(Term::value).cloned());
    let among = Term::new(Kind::Flag, Node::Among(constants.take_materialized_series()), [value.clone()]);
    let mut others = list.into_iter().filter(|item| item.value().is_none());
    others.try_fold(among, |any, item| Ok(or(any, compare("=", value.clone(), item)?)))
}

/// polars works out both results for every row, so a cast fails even in a row that does not take it.
fn choice(condition: Term, then: Term, otherwise: Term) -> Term {
    let make = |mut it: Vec<Expr>| when(it.remove(0)).then(it.remove(0)).otherwise(it.remove(0));
    Term::polars("if", then.kind, [condition.to(Kind::Flag), then, otherwise], make)
}

/// There is one more result than there are conditions.
pub fn case(conditions: Vec<Term>, results: Vec<Term>) -> Result<Term> {
    let mut results = unified(results, "CASE", Term::is_quoted)?;
    let otherwise = results.remove(conditions.len());
    Ok(conditions.into_iter().zip(results).rev().fold(otherwise, |rest, (test, result)| choice(test, result, rest)))
}

pub fn null_unless(condition: Term, value: Term) -> Term {
    choice(condition, value.clone(), Term::constant(value.kind, Cell::Null))
}

pub fn null_if(values: Vec<Term>) -> Result<Term> {
    Ok(null_unless(not(compare("IS", values[0].clone(), values[1].clone())?), values[0].clone()))
}

pub fn extreme(name: &'static str, values: Vec<Term>, choose: RowFunction) -> Result<Term> {
    let values = unified(values, name, Term::is_quoted)?;
    Ok(Term::new(values[0].kind, Node::ByRowWithNulls(Named(name, choose)), values))
}

/// The greatest or the least that is not null. NaN is above every number.
pub fn best(row: &Row, is_greatest: bool) -> Outcome {
    let is_below = |a: &Cell, b: &Cell| match (a, b) {
        (Cell::Flag(a), Cell::Flag(b)) => a < b,
        (Cell::Real(a), Cell::Real(b)) => a < b || b.is_nan() && !a.is_nan(),
        _ => (a.exact(), a.text()) < (b.exact(), b.text()),
    };
    let better = |a, b| if if is_greatest { is_below(a, b) } else { is_below(b, a) } { b } else { a };
    Ok(row.cells.iter().filter(|cell| **cell != Cell::Null).reduce(better).map_or(Cell::Null, Cell::clone))
}
