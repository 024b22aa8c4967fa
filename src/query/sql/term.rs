//! An expression whose names are resolved and whose type is known.

use polars_core::prelude::{PlSmallStr, Scalar, Series, SortMultipleOptions};
use recursive::recursive;

use super::*;

/// A column's name within polars, which no other column has: a number, a colon and what the user calls it.
pub type Id = PlSmallStr;

pub type RowFunction = fn(&Row) -> Outcome;

#[derive(Clone, PartialEq)]
pub struct Term {
    pub kind: Kind,
    pub node: Node,
    pub parts: Vec<Term>,
}

#[derive(Clone, PartialEq)]
pub enum Node {
    Column(Id),
    Constant(Cell),
    Cast(Cast),
    /// Whether its part is one of these values.
    Among(Series),
    Polars(Named<fn(Vec<Expr>) -> Expr>),
    /// Gives null for a null.
    ByRow(Named<RowFunction>),
    ByRowWithNulls(Named<RowFunction>),
    /// Grouping or a window puts a column in its place.
    OfRows(Box<Call>),
}

/// An operation, which is the same as any other of its name.
#[derive(Clone, Copy)]
pub struct Named<T>(pub &'static str, pub T);

impl<T> PartialEq for Named<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// A call of an aggregate or a window function.
#[derive(Clone, PartialEq)]
pub struct Call {
    pub function: Named<&'static functions::Function>,
    pub arguments: Vec<Term>,
    pub is_distinct: bool,
    pub filter: Option<Term>,
    pub order: Vec<SortKey>,
    /// With `OVER`, this and the keys that follow.
    pub frame: Option<Frame>,
    pub partition: Vec<Term>,
    pub window_order: Vec<SortKey>,
}

impl Call {
    /// Whether each row gets the value of the rows up to it.
    pub fn is_running(&self) -> bool {
        self.frame.is_some_and(|frame| frame != Frame::Whole)
    }
}

/// The rows of its partition that a function sees.
#[derive(Clone, Copy, PartialEq)]
pub enum Frame {
    Whole,
    UpToThisRow,
    /// With the rows that tie with this one.
    UpToLastPeer,
}

#[derive(Clone, PartialEq)]
pub struct SortKey {
    pub term: Term,
    pub options: ast::OrderByOptions,
}

/// Rows that tie keep their order, so that an answer does not depend on the number of threads.
pub fn sort_options(keys: &[SortKey]) -> SortMultipleOptions {
    SortMultipleOptions::new()
        .with_order_descending_multi(keys.iter().map(|key| key.options.asc == Some(false)))
        .with_nulls_last_multi(keys.iter().map(|key| key.options.nulls_first != Some(true)))
        .with_maintain_order(true)
}

impl Term {
    pub fn new(kind: Kind, node: Node, parts: impl Into<Vec<Self>>) -> Self {
        Self { kind, node, parts: parts.into() }
    }

    pub fn constant(kind: Kind, value: impl Into<Cell>) -> Self {
        Self::new(kind, Node::Constant(value.into()), [])
    }

    pub fn text(text: &str) -> Self {
        Self::constant(Kind::Text, text)
    }

    pub fn polars(name: &'static str, kind: Kind, parts: impl Into<Vec<Self>>, make: fn(Vec<Expr>) -> Expr) -> Self {
        Self::new(kind, Node::Polars(Named(name, make)), parts)
    }

    pub fn by_row(name: &'static str, kind: Kind, parts: impl Into<Vec<Self>>, function: RowFunction) -> Self {
        Self::new(kind, Node::ByRow(Named(name, function)), parts).folded()
    }

    pub fn value(&self) -> Option<&Cell> {
        if let Node::Constant(value) = &self.node { Some(value) } else { None }
    }

    /// As a constant, if its parts are constants and it does not fail.
    pub fn folded(self) -> Self {
        let cells = self.parts.iter().map(|part| part.value().cloned()).collect::<Option<Vec<_>>>();
        let value =
            cells.and_then(|cells| self.node.apply(&Row { cells, kinds: self.kinds(), result: self.kind })?.ok());
        // NaN differs from itself, and so would any term that held it.
        let value = value.filter(|value| !matches!(value, Cell::Real(number) if number.is_nan()));
        value.map(|value| Self::constant(self.kind, value)).unwrap_or(self)
    }

    fn kinds(&self) -> Vec<Kind> {
        self.parts.iter().map(|part| part.kind).collect()
    }

    /// Visits the whole and then each part, as the visit has left them.
    #[recursive]
    pub fn walk(&mut self, visit: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        visit(self)?;
        let mut parts = Vec::from_iter(&mut self.parts);
        if let Node::OfRows(call) = &mut self.node {
            parts.extend(call.arguments.iter_mut().chain(&mut call.filter).chain(&mut call.partition));
            parts.extend(call.order.iter_mut().chain(&mut call.window_order).map(|key| &mut key.term));
        }
        parts.into_iter().try_for_each(|part| part.walk(visit))
    }

    #[recursive]
    pub fn depth(&self) -> usize {
        1 + self.parts.iter().map(Self::depth).max().unwrap_or(0)
    }

    pub fn has(&self, is_wanted: impl Fn(&Node) -> bool) -> bool {
        self.clone().walk(&mut |part| if is_wanted(&part.node) { mistake("found") } else { Ok(()) }).is_err()
    }

    pub fn has_aggregate(&self) -> bool {
        self.has(|node| matches!(node, Node::OfRows(call) if call.frame.is_none()))
    }

    #[recursive]
    pub fn expr(&self) -> Expr {
        let mut parts = Vec::from_iter(self.parts.iter().map(Self::expr));
        match &self.node {
            Node::Column(id) => col(id.clone()),
            Node::Constant(value) => {
                let column = column_of(self.kind, &mut [value.clone()].into_iter());
                lit(Scalar::new(self.kind.stored_as(), column.get(0).unwrap_or_default().into_static()))
            }
            Node::Among(values) if values.is_empty() => lit(false),
            Node::Among(values) => {
                let is_found = parts.remove(0).is_in(lit(values.clone()).implode(false), false);
                // A null in the list might be anything.
                if values.has_nulls() { is_found.or(Self::constant(Kind::Flag, Cell::Null).expr()) } else { is_found }
            }
            Node::Polars(Named(_, make)) => make(parts),
            Node::OfRows(_) => unreachable!("a view refuses a term that still has an aggregate"),
            by_row => cells::each_row(parts, self.kinds(), self.kind, by_row.clone()),
        }
    }
}

impl Node {
    /// Its value in one row, if it is worked out here.
    pub fn apply(&self, row: &Row) -> Option<Outcome> {
        match self {
            Self::Cast(_) | Self::ByRow(_) if row.cells.contains(&Cell::Null) => Some(Ok(Cell::Null)),
            Self::Cast(cast) => Some(cast.apply(row)),
            Self::ByRow(function) | Self::ByRowWithNulls(function) => Some(function.1(row)),
            _ => None,
        }
    }
}
