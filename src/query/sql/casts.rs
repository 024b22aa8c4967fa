//! Turning one kind of value into another, by `CAST` or because two kinds meet.

use polars_core::prelude::DataType::{Float64, Int128};

use super::*;

/// What 128 bits hold.
pub const MOST_DIGITS: u32 = 38;

#[derive(Clone, Copy, PartialEq)]
pub struct Cast {
    /// Gives null for a value that does not convert.
    pub is_try: bool,
    /// The least and the greatest that an exact result may be.
    pub range: (i128, i128),
}

impl Cast {
    pub fn apply(&self, row: &Row) -> Outcome {
        let fits = |cell: &Cell| cell.exact().is_none_or(|digits| (self.range.0..=self.range.1).contains(&digits));
        let (value, from, to) = (&row.cells[0], row.kinds[0], row.result.name());
        match converted(value, from, row.result).filter(fits) {
            Some(value) => Ok(value),
            None if self.is_try => Ok(Cell::Null),
            None => mistake(format!("'{}' is not {to} of this type; TRY_CAST gives NULL for it", printed(value, from))),
        }
    }
}

fn range_of(kind: Kind) -> (i128, i128) {
    match kind {
        Kind::Integer => (i64::MIN.into(), i64::MAX.into()),
        Kind::Address => (0, u64::MAX.into()),
        _ => (i128::MIN, i128::MAX),
    }
}

/// `CAST(term AS target)`.
pub fn cast(term: Term, target: &ast::DataType, is_try: bool) -> Result<Term> {
    use ast::DataType::*;
    let plain = |kind| (kind, range_of(kind));
    let signed = |bits: u32| (Kind::Integer, (-1 << (bits - 1), (1 << (bits - 1)) - 1));
    let (kind, range) = match target {
        Bool | Boolean => plain(Kind::Flag),
        TinyInt(None) => signed(8),
        SmallInt(None) | Int2(None) => signed(16),
        Int(None) | Integer(None) | Int4(None) => signed(32),
        BigInt(None) | Int8(None) | Int64 => plain(Kind::Integer),
        UBigInt | UInt64 => plain(Kind::Address),
        HugeInt => plain(Kind::Wide),
        Double(_) | DoublePrecision | Float8 => plain(Kind::Real),
        Varchar(_) | Text | String(None) => plain(Kind::Text),
        _ => return refuse(format_args!("the type {target}"), "Cast to BIGINT, DOUBLE, VARCHAR or BOOLEAN"),
    };
    Ok(Term::new(kind, Node::Cast(Cast { is_try, range }), [term]).folded())
}

impl Term {
    /// The conversion that SQL makes unasked.
    pub fn to(self, kind: Kind) -> Self {
        let is_of_64_bits = matches!(self.kind, Kind::Integer | Kind::Address) && self.value().is_none();
        match kind {
            _ if kind == self.kind => self,
            Kind::Wide if is_of_64_bits => Self::polars("wide", kind, [self], |mut it| it.remove(0).cast(Int128)),
            Kind::Real if is_of_64_bits => Self::polars("real", kind, [self], |mut it| it.remove(0).cast(Float64)),
            _ => Self::new(kind, Node::Cast(Cast { is_try: false, range: range_of(kind) }), [self]).folded(),
        }
    }

    /// Text in quotes stands for a value of whatever kind is wanted, as in `pid = '42'`.
    pub fn is_quoted(&self) -> bool {
        self.kind == Kind::Text && self.value().is_some()
    }
}

/// Brings the terms to one kind. `place` is where they meet, and `yields` tells those that take the others' kind.
pub fn unified(terms: Vec<Term>, place: &str, yields: fn(&Term) -> bool) -> Result<Vec<Term>> {
    let mut kind = Kind::Null;
    for term in terms.iter().filter(|term| !yields(term)) {
        let Some(shared) = kind.shared_with(term.kind) else {
            return mistake(format_args!("{place} mixes {} with {}; CAST one of them", kind.name(), term.kind.name()));
        };
        kind = shared;
    }
    if terms.iter().any(yields) && kind == Kind::Json {
        return mistake(format_args!("{place} mixes text with {}", kind.name()));
    }
    let kind = if kind == Kind::Null && terms.iter().any(yields) { Kind::Text } else { kind };
    Ok(terms.into_iter().map(|term| term.to(kind)).collect())
}

/// Moves the point by `places`, and rounds a half away from zero.
pub fn shifted(digits: i128, places: i64) -> Option<i128> {
    match 10_i128.checked_pow(places.unsigned_abs().try_into().ok()?) {
        Some(1) => Some(digits),
        Some(unit) if places >= 0 => digits.checked_mul(unit),
        Some(unit) => Some(digits / unit + digits % unit / (unit / 2)),
        None => (places < 0 || digits == 0).then_some(0),
    }
}

/// An underscore may stand between two digits.
fn without_underscores(text: &str, radix: u32) -> Option<String> {
    let is_between_digits = |(at, _): (usize, &str)| {
        text[..at].ends_with(|it: char| it.is_digit(radix)) && text[at + 1..].starts_with(|it: char| it.is_digit(radix))
    };
    text.match_indices('_').all(is_between_digits).then(|| text.replace('_', ""))
}

fn exact_from(text: &str, kind: Kind) -> Option<i128> {
    let text = text.trim_ascii_start().to_ascii_lowercase();
    for (prefix, radix) in [("0x", 16), ("0b", 2)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|it| kind.is_whole() && !it.starts_with(['+', '-'])) {
            return i128::from_str_radix(&without_underscores(digits, radix)?, radix).ok();
        }
    }
    let text = without_underscores(text.trim_ascii_end(), 10)?;
    let (number, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let places = i64::from(kind.scale()) + i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
    shifted(format!("{whole}{fraction}").parse().ok().filter(|_| !fraction.starts_with(['+', '-']))?, places)
}

pub fn printed(cell: &Cell, kind: Kind) -> String {
    match cell {
        Cell::Null => "NULL".into(),
        Cell::Flag(flag) => flag.to_string(),
        Cell::Text(text) => text.to_string(),
        Cell::Exact(digits) if kind.scale() == 0 => digits.to_string(),
        Cell::Exact(digits) => {
            let (sign, scale) = (if *digits < 0 { "-" } else { "" }, kind.scale() as usize);
            let mut text = format!("{sign}{:01$}", digits.unsigned_abs(), scale + 1);
            text.insert(text.len() - scale, '.');
            text
        }
        Cell::Real(number) if number.is_nan() => if number.is_sign_negative() { "-nan" } else { "nan" }.into(),
        Cell::Real(number) => match format!("{number:?}").split_once('e') {
            Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default()),
            None => format!("{number:?}"),
        },
    }
}

fn converted(cell: &Cell, from: Kind, to: Kind) -> Option<Cell> {
    Some(match (cell, to) {
        (Cell::Null, _) => Cell::Null,
        (_, Kind::Text | Kind::Json) => printed(cell, from).into(),
        (Cell::Text(text), _) if from == Kind::Json => converted(&functions::json::scalar(text)?, Kind::Text, to)?,
        (Cell::Text(text), Kind::Flag) => match text.to_ascii_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "1" => true.into(),
            "false" | "f" | "no" | "n" | "0" => false.into(),
            _ => return None,
        },
        (Cell::Text(text), Kind::Real) => without_underscores(text.trim_ascii(), 10)?.parse::<f64>().ok()?.into(),
        (Cell::Text(text), _) => exact_from(text, to)?.into(),
        (Cell::Flag(flag), _) => return converted(&Cell::Exact((*flag).into()), Kind::Integer, to),
        (_, Kind::Flag) => (cell.real(from)? != 0.0).into(),
        (_, Kind::Real) => cell.real(from)?.into(),
        (Cell::Exact(digits), _) => shifted(*digits, i64::from(to.scale()) - i64::from(from.scale()))?.into(),
        (Cell::Real(number), _) => (number.abs() < i128::MAX as f64).then(|| number.round_ties_even() as i128)?.into(),
    })
}
