//! The types of SQL values, and working them out row by row where polars has no operation that agrees with DuckDB's.

use polars_core::prelude::*;

use super::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Of a bare `NULL`, which goes with any other.
    Null,
    Flag,
    Integer,
    /// Unsigned.
    Address,
    /// An integer that was worked out. It has 128 bits, so that nothing wraps on the way to the answer.
    Wide,
    /// Exact, with this many digits after the point, as `0.1` is.
    Decimal(u32),
    Real,
    Text,
    Json,
}

impl Kind {
    pub fn of(stored: &DataType) -> Self {
        let usual = [Self::Flag, Self::Address, Self::Real, Self::Text];
        usual.into_iter().find(|kind| kind.stored_as() == *stored).unwrap_or(Self::Integer)
    }

    pub fn stored_as(self) -> DataType {
        match self {
            Self::Flag => DataType::Boolean,
            Self::Null | Self::Integer => DataType::Int64,
            Self::Address => DataType::UInt64,
            Self::Wide | Self::Decimal(_) => DataType::Int128,
            Self::Real => DataType::Float64,
            Self::Text | Self::Json => DataType::String,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Flag => "a boolean",
            Self::Integer | Self::Address | Self::Wide => "an integer",
            Self::Decimal(_) | Self::Real => "a fraction",
            Self::Text => "text",
            Self::Json => "JSON (->> gives text)",
        }
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Self::Null | Self::Integer | Self::Address | Self::Wide)
    }

    pub fn is_number(self) -> bool {
        self.is_whole() || matches!(self, Self::Decimal(_) | Self::Real)
    }

    pub fn scale(self) -> u32 {
        if let Self::Decimal(digits) = self { digits } else { 0 }
    }

    /// The kind that holds the values of both.
    pub fn shared_with(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            (kind, Self::Null) | (Self::Null, kind) => kind,
            _ if self == other => self,
            (Self::Text | Self::Json, _) | (_, Self::Text | Self::Json) => return None,
            (kind, Self::Flag) | (Self::Flag, kind) => kind,
            (Self::Real, _) | (_, Self::Real) => Self::Real,
            _ if self.is_whole() && other.is_whole() => Self::Wide,
            _ => Self::Decimal(self.scale().max(other.scale())),
        })
    }
}

#[derive(Clone, PartialEq)]
pub enum Cell {
    Null,
    Flag(bool),
    /// An integer, or a decimal's digits.
    Exact(i128),
    Real(f64),
    Text(String),
}

macro_rules! cell_from {
    ($($source:ty => $make:expr,)*) => {
        $(impl From<$source> for Cell {
            fn from(value: $source) -> Self {
                $make(value)
            }
        })*
    };
}

cell_from! {
    bool => Cell::Flag,
    i128 => Cell::Exact,
    usize => |count| Cell::Exact(count as i128),
    f64 => Cell::Real,
    String => Cell::Text,
    &str => |text| Cell::from(String::from(text)),
}

/// What a function gives for one row.
pub type Outcome = Result<Cell>;

pub fn gives(value: impl Into<Cell>) -> Outcome {
    Ok(value.into())
}

impl Cell {
    pub fn exact(&self) -> Option<i128> {
        if let Self::Exact(digits) = self { Some(*digits) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn real(&self, kind: Kind) -> Option<f64> {
        match (self, 10_i128.saturating_pow(kind.scale())) {
            (Self::Real(number), _) => Some(*number),
            (Self::Exact(digits), unit) if digits.unsigned_abs() <= 1 << 53 => Some(*digits as f64 / unit as f64),
            // Too many digits for a float, so they are converted in two parts.
            (Self::Exact(digits), unit) => Some((digits / unit) as f64 + (digits % unit) as f64 / unit as f64),
            _ => None,
        }
    }
}

pub fn cells_of(column: &Column) -> PolarsResult<Box<dyn Iterator<Item = Cell> + '_>> {
    macro_rules! each {
        ($values:ident, $make:expr) => {
            Box::new(column.$values()?.iter().map(|value| value.map_or(Cell::Null, $make)))
        };
    }
    Ok(match column.dtype() {
        DataType::Boolean => each!(bool, Cell::Flag),
        DataType::Int64 => each!(i64, |number| Cell::Exact(number.into())),
        DataType::UInt64 => each!(u64, |number| Cell::Exact(number.into())),
        DataType::Int128 => each!(i128, Cell::Exact),
        DataType::Float64 => each!(f64, Cell::Real),
        _ => each!(str, Cell::from),
    })
}

pub fn column_of(kind: Kind, cells: &mut dyn Iterator<Item = Cell>) -> Column {
    let flag = |cell| (cell != Cell::Null).then_some(cell == Cell::Flag(true));
    match kind.stored_as() {
        DataType::Boolean => BooleanChunked::from_iter(cells.map(flag)).into_column(),
        DataType::Int64 => Int64Chunked::from_iter(cells.map(|it| i64::try_from(it.exact()?).ok())).into_column(),
        DataType::UInt64 => UInt64Chunked::from_iter(cells.map(|it| u64::try_from(it.exact()?).ok())).into_column(),
        DataType::Int128 => Int128Chunked::from_iter(cells.map(|it| it.exact())).into_column(),
        DataType::Float64 => Float64Chunked::from_iter(cells.map(|it| it.real(kind))).into_column(),
        _ => StringChunked::from_iter(cells.map(|it| it.text().map(String::from))).into_column(),
    }
}

/// A function's arguments in one row. One that was left out reads as empty text or zero.
pub struct Row {
    pub cells: Vec<Cell>,
    pub kinds: Vec<Kind>,
    pub result: Kind,
}

impl Row {
    pub fn text(&self, place: usize) -> &str {
        self.cells.get(place).and_then(Cell::text).unwrap_or_default()
    }

    pub fn exact(&self, place: usize) -> i128 {
        self.cells.get(place).and_then(Cell::exact).unwrap_or_default()
    }

    pub fn real(&self, place: usize) -> f64 {
        self.cells.get(place).and_then(|cell| cell.real(self.kinds[place])).unwrap_or_default()
    }
}

/// Applies `node` to each row.
pub fn each_row(mut arguments: Vec<Expr>, kinds: Vec<Kind>, result: Kind, node: Node) -> Expr {
    let apply = move |columns: &mut [Column]| {
        // A constant is one value, which stands for every row.
        let height = columns.iter().map(Column::len).find(|&length| length != 1).unwrap_or(1);
        let mut readers = columns.iter().map(cells_of).collect::<PolarsResult<Vec<_>>>()?;
        let (mut row, mut failure) = (Row { cells: vec![Cell::Null; kinds.len()], kinds: kinds.clone(), result }, None);
        let mut values = (0..height).map_while(|_| {
            for (cell, reader) in row.cells.iter_mut().zip(&mut readers) {
                if let Some(next) = reader.next() {
                    *cell = next;
                }
            }
            node.apply(&row)?.map_err(|error| failure = Some(error)).ok()
        });
        let column = column_of(result, &mut values);
        failure.map_or(Ok(column), |error| Err(PolarsError::ComputeError(error.to_string().into())))
    };
    let field = move |_: &Schema, fields: &[Field]| Ok(Field::new(fields[0].name.clone(), result.stored_as()));
    arguments.remove(0).map_many(apply, &arguments, field)
}
