//! Arithmetic. polars' own wraps, rounds halves to even, and divides by a constant so inexactly that
//! `floor(x / 1000)` can be one too low.

use super::casts::shifted;
use super::*;

pub const ZERO: Term = Term { kind: Kind::Integer, node: Node::Constant(Cell::Exact(0)), parts: Vec::new() };

pub fn overflow() -> Error {
    Error::query("integer overflow: a result does not fit in 64 bits. Use floats, as in CAST(x AS DOUBLE) * x")
}

fn checked(result: Option<i128>) -> Outcome {
    result.map(Cell::Exact).ok_or_else(overflow)
}

/// On two floats, or on two exact numbers with their points in line.
fn operate(row: &Row, real: fn(f64, f64) -> f64, exact: fn(i128, i128) -> Option<i128>) -> Outcome {
    if row.result == Kind::Real {
        return gives(real(row.real(0), row.real(1)));
    }
    let aligned = |place: usize| shifted(row.exact(place), (row.result.scale() - row.kinds[place].scale()).into());
    checked(aligned(0).zip(aligned(1)).and_then(|(left, right)| exact(left, right)))
}

/// polars works out both branches of `CASE WHEN b <> 0 THEN a // b END`, so this cannot be an error.
fn divide(row: &Row, real: fn(f64, f64) -> f64, exact: fn(i128, i128) -> Option<i128>) -> Outcome {
    if row.result != Kind::Real && row.exact(1) == 0 { Ok(Cell::Null) } else { operate(row, real, exact) }
}

pub fn arithmetic(operator: &'static str, operands: Vec<Term>) -> Result<Term> {
    let (left, right) = (operands[0].kind, operands[1].kind);
    let is_on_bits = ["&", "|", "<<", ">>"].contains(&operator);
    let fits = if is_on_bits { Kind::is_whole } else { Kind::is_number };
    let kind = match left.shared_with(right).filter(|_| fits(left) && fits(right)) {
        None => return mistake(format_args!("{operator} was given {} and {}; CAST them", left.name(), right.name())),
        Some(_) if operator == "/" => Kind::Real,
        Some(kind) if kind.is_whole() => Kind::Wide,
        Some(_) if operator == "//" => Kind::Real,
        Some(Kind::Decimal(_)) if operator == "%" => refuse("% on decimals", "Cast them to DOUBLE")?,
        Some(Kind::Decimal(_)) if operator == "*" => Kind::Decimal(left.scale() + right.scale()),
        Some(kind) => kind,
    };
    let function: RowFunction = match operator {
        _ if kind.scale() > MOST_DIGITS => return Err(overflow()),
        "+" => |row| operate(row, |a, b| a + b, i128::checked_add),
        "-" => |row| operate(row, |a, b| a - b, i128::checked_sub),
        "*" if kind == Kind::Real => |row| gives(row.real(0) * row.real(1)),
        "*" => |row| checked(row.exact(0).checked_mul(row.exact(1))),
        "%" => |row| divide(row, |a, b| a % b, i128::checked_rem),
        "abs" => |row| operate(row, |a, _| a.abs(), |a, _| a.checked_abs()),
        "&" => |row| gives(row.exact(0) & row.exact(1)),
        "|" => |row| gives(row.exact(0) | row.exact(1)),
        "<<" => |row| checked(bits(row).and_then(|bits| row.exact(0).checked_mul(1 << bits))),
        ">>" => |row| gives(bits(row).map_or(0, |bits| row.exact(0) >> bits)),
        _ => |row| divide(row, |a, b| a / b, i128::checked_div),
    };
    Ok(Term::by_row(operator, kind, operands, function))
}

/// How far to shift.
fn bits(row: &Row) -> Option<i128> {
    Some(row.exact(1)).filter(|bits| (0..64).contains(bits))
}

pub fn rounded(name: &'static str, mut arguments: Vec<Term>) -> Result<Term> {
    let digits = arguments.get(1).map_or(Some(0), |digits| digits.value()?.exact());
    let kind = match (arguments[0].kind, digits) {
        (Kind::Decimal(scale), Some(digits)) => Kind::Decimal(digits.clamp(0, scale.into()) as u32),
        (Kind::Decimal(_), None) => return refuse("rounding a decimal to varying digits", "Cast it to DOUBLE first"),
        _ if matches!(name, "floor" | "ceil") => Kind::Real,
        (kind, _) => kind.shared_with(Kind::Wide).unwrap_or(kind),
    };
    arguments.resize(2, ZERO);
    let function: RowFunction = match name {
        "trunc" => |row| round(row, f64::trunc, |_, _| 0),
        "floor" => |row| round(row, f64::floor, |digits, unit| (digits % unit).signum().min(0)),
        "ceil" => |row| round(row, f64::ceil, |digits, unit| (digits % unit).signum().max(0)),
        _ if kind == Kind::Real => round_real,
        _ => |row| round(row, f64::round, |digits, unit| digits % unit / (unit / 2)),
    };
    Ok(Term::by_row(name, kind, arguments, function))
}

/// The float 0.075 is a little less than that and rounds down, though times 100 it comes out as just 7.5.
fn round_real(row: &Row) -> Outcome {
    let (value, unit) = (row.real(0), 10_f64.powf(row.real(1).max(0.0)));
    let is_below_half = (value * unit).fract().abs() == 0.5 && value.mul_add(unit, -value * unit) * value < 0.0;
    round(row, if is_below_half { f64::trunc } else { f64::round }, |_, _| 0)
}

/// `carry` tells what to add to an exact number that has been cut to a whole number of units.
fn round(row: &Row, real: fn(f64) -> f64, carry: fn(i128, i128) -> i128) -> Outcome {
    let places = row.exact(1).clamp(-999, 999) as i64;
    if row.result == Kind::Real {
        let (value, unit) = (row.real(0), 10_f64.powf(places.abs() as f64));
        let rounded = if places < 0 { real(value / unit) * unit } else { real(value * unit) / unit };
        return gives(if rounded.is_finite() { rounded } else { value });
    }
    let (digits, dropped) = (row.exact(0), i64::from(row.kinds[0].scale()) - places);
    match shifted(1, dropped) {
        _ if dropped <= 0 => gives(digits),
        Some(unit) => checked(shifted(digits / unit + carry(digits, unit), (-places).max(0))),
        None => gives(0_i128),
    }
}
