//! From an expression as it was written to a term.

use recursive::recursive;
use sqlparser::ast::{BinaryOperator, CastKind, CeilFloorKind, Expr, TrimWhereField, UnaryOperator, Value};

use super::super::functions::logic::{compare, not};
use super::*;

pub fn without_brackets(expr: &Expr) -> &Expr {
    match expr {
        Expr::Nested(inner) => without_brackets(inner),
        other => other,
    }
}

/// The parts that `AND` joins.
#[recursive]
pub fn conditions(expr: &Expr) -> Vec<&Expr> {
    match without_brackets(expr) {
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => [conditions(left), conditions(right)].concat(),
        other => vec![other],
    }
}

/// `1` is an integer, `0.1` an exact decimal, and `1e-1` a float.
fn number(text: &str) -> Term {
    let as_kind = |kind| Some(Term::text(text).to(kind)).filter(|term| term.value().is_some());
    let exact = match text.split_once('.') {
        _ if text.contains(['e', 'E']) && !text.starts_with("0x") || text.len() > MOST_DIGITS as usize => None,
        Some((_, fraction)) => as_kind(Kind::Decimal(fraction.replace('_', "").len() as u32)),
        None => [Kind::Integer, Kind::Address, Kind::Wide].into_iter().find_map(as_kind),
    };
    exact.unwrap_or_else(|| Term::text(text).to(Kind::Real))
}

fn literal(value: &ast::ValueWithSpan) -> Result<Term> {
    Ok(match &value.value {
        Value::Null => Term::constant(Kind::Null, Cell::Null),
        Value::Boolean(flag) => Term::constant(Kind::Flag, *flag),
        Value::SingleQuotedString(text) => Term::text(text),
        Value::Number(digits, false) => number(digits),
        _ => return refuse(value, "Write a number, text in 'single quotes', or a column of params"),
    })
}

fn operation(left: Term, operator: &BinaryOperator, right: Term) -> Result<Term> {
    use BinaryOperator::*;
    let symbol = operator.to_string();
    let among = |symbols: &[&'static str]| symbols.iter().copied().find(|known| *known == symbol);
    if let Some(symbol) = among(&["+", "-", "*", "/", "//", "%", "&", "|", "<<", ">>"]) {
        return numbers::arithmetic(symbol, vec![left, right]);
    }
    let joined: RowFunction = |row| gives([row.text(0), row.text(1)].concat());
    match operator {
        _ if let Some(symbol) = among(&["=", "<", "<=", ">", ">="]) => compare(symbol, left, right),
        NotEq => compare("=", left, right).map(not),
        And => Ok(logic::and(left, right)),
        Or => Ok(logic::or(left, right)),
        StringConcat if left.kind == Kind::Json => mistake(format_args!("|| was given {}", left.kind.name())),
        StringConcat => Ok(Term::by_row("||", Kind::Text, [left.to(Kind::Text), right.to(Kind::Text)], joined)),
        Arrow => call("json_extract", [left, right]),
        LongArrow => call("json_extract_string", [left, right]),
        PGRegexMatch => call("regexp_matches", [left, right]),
        PGRegexNotMatch => call("regexp_matches", [left, right]).map(not),
        _ => refuse(format_args!("the operator {operator}"), "Use a function such as pow() or regexp_matches()"),
    }
}

impl Planner {
    pub(super) fn terms<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>, scope: &Scope) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr, scope)).collect()
    }

    #[recursive]
    pub(super) fn term(&mut self, expr: &Expr, scope: &Scope) -> Result<Term> {
        let mut of = |part: &Expr| self.term(part, scope);
        let is = |value, flag| compare("IS", Term::to(value, Kind::Flag), Term::constant(Kind::Flag, flag));
        let unless = |negated: &bool, condition| if *negated { not(condition) } else { condition };
        const WHOLE: CeilFloorKind = CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        Ok(match expr {
            Expr::Identifier(name) => self.resolve(None, name, scope)?,
            Expr::CompoundIdentifier(it) if it.len() == 2 => self.resolve(Some(&it[0].value), &it[1], scope)?,
            Expr::Value(value) => literal(value)?,
            Expr::Nested(inner) | Expr::UnaryOp { op: UnaryOperator::Plus, expr: inner } => of(inner)?,
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
                numbers::arithmetic("*", vec![number("-1"), of(expr)?])?
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => not(of(expr)?),
            Expr::BinaryOp { left, op, right } => operation(of(left)?, op, of(right)?)?,
            Expr::IsNull(value) => logic::is_null(of(value)?),
            Expr::IsNotNull(value) => not(logic::is_null(of(value)?)),
            Expr::IsTrue(value) => is(of(value)?, true)?,
            Expr::IsNotTrue(value) => not(is(of(value)?, true)?),
            Expr::IsFalse(value) => is(of(value)?, false)?,
            Expr::IsNotFalse(value) => not(is(of(value)?, false)?),
            Expr::IsNotDistinctFrom(left, right) => compare("IS", of(left)?, of(right)?)?,
            Expr::IsDistinctFrom(left, right) => not(compare("IS", of(left)?, of(right)?)?),
            Expr::Between { expr, negated, low, high } => {
                let value = of(expr)?;
                unless(negated, logic::and(compare(">=", value.clone(), of(low)?)?, compare("<=", value, of(high)?)?))
            }
            Expr::InList { expr, list, negated } => unless(negated, logic::is_in(of(expr)?, self.terms(list, scope)?)?),
            Expr::Like { negated, any: false, expr: text, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr: text, pattern, escape_char } => {
                let escape = escape_char.as_ref().map_or(Ok(Term::text("")), literal)?;
                let ignores_case = matches!(expr, Expr::ILike { .. });
                unless(negated, functions::patterns::like(of(text)?, of(pattern)?, escape, ignores_case)?)
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let (mut tests, mut results) = (Vec::new(), Vec::new());
                for arm in conditions {
                    let test = of(&arm.condition)?;
                    tests.push(if let Some(operand) = operand { compare("=", of(operand)?, test)? } else { test });
                    results.push(of(&arm.result)?);
                }
                results.push(else_result.as_deref().map_or(Ok(Term::constant(Kind::Null, Cell::Null)), of)?);
                logic::case(tests, results)?
            }
            Expr::Cast { kind, expr, data_type, .. } => casts::cast(of(expr)?, data_type, *kind == CastKind::TryCast)?,
            Expr::Function(function) => self.call(function, scope)?,
            Expr::Floor { expr, field } if *field == WHOLE => call("floor", [of(expr)?])?,
            Expr::Ceil { expr, field } if *field == WHOLE => call("ceil", [of(expr)?])?,
            Expr::Position { expr: part, r#in: text } => call("strpos", [of(text)?, of(part)?])?,
            Expr::Substring { expr, substring_from: Some(start), substring_for, .. } => {
                call("substr", self.terms([&**expr, start].into_iter().chain(substring_for.as_deref()), scope)?)?
            }
            Expr::Trim { expr, trim_where, trim_what, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                let characters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                call(name, self.terms([&**expr].into_iter().chain(characters), scope)?)?
            }
            Expr::Subquery(query) => self.value_of(query, scope)?,
            Expr::InSubquery { expr, subquery, negated } => {
                unless(negated, of(expr).and_then(|value| self.is_in(value, subquery, scope))?)
            }
            Expr::Exists { .. } => refuse("EXISTS other than as a whole condition of WHERE", "Use IN (SELECT …)")?,
            Expr::AnyOp { .. } | Expr::AllOp { .. } => refuse("ANY or ALL", "Use IN, min() or max()")?,
            Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_) => refuse(expr, "Join SELECTs with UNION ALL")?,
            _ => refuse(expr, "Use the operators and functions in docs/sql.md")?,
        })
    }
}
