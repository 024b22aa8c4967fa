//! Finding a function in the table, and giving it arguments of the kinds that it takes.

pub mod aggregates;
pub mod json;
pub mod logic;
pub mod numbers;
pub mod patterns;
mod table;
mod text;
pub mod windows;

use super::*;

pub struct Function {
    /// Its names, and then its parameters' types. `[…]` marks one that may be left out, and `...` one that may repeat.
    pub signature: &'static str,
    pub body: Body,
}

pub enum Body {
    /// With a parameter that repeats, it is called for nulls too.
    ByRow(Kind, RowFunction),
    /// Put together from other operations.
    Composed(fn(Vec<Term>) -> Result<Term>),
    /// The kind is its first argument's unless stated.
    Aggregate(Option<Kind>, fn(&aggregates::Group) -> Result<Expr>),
    /// An aggregate that can also run through a window, row by row.
    Running(Option<Kind>, fn(&aggregates::Group) -> Result<Expr>),
    Window(Option<Kind>, fn(&windows::Over) -> Result<Expr>),
}

pub fn named(name: &str) -> Result<&'static Function> {
    let found = table::FUNCTIONS.iter().find(|function| function.names().any(|known| known.eq_ignore_ascii_case(name)));
    found.map_or_else(|| refuse(format_args!("the function {name}()"), "Choose from the list in docs/sql.md"), Ok)
}

/// A call of a function of one row.
pub fn call(name: &str, arguments: impl Into<Vec<Term>>) -> Result<Term> {
    let function = named(name)?;
    let arguments = function.fitted(name, arguments.into())?;
    match function.body {
        Body::ByRow(kind, apply) if function.signature.contains("...") => {
            Ok(Term::new(kind, Node::ByRowWithNulls(Named(function.signature, apply)), arguments).folded())
        }
        Body::ByRow(kind, apply) => Ok(Term::by_row(function.signature, kind, arguments, apply)),
        Body::Composed(compose) => compose(arguments),
        _ => mistake(format_args!("{name}() is no function of one row")),
    }
}

/// The argument as the parameter wants it.
fn fit(name: &str, argument: Term, parameter: &str) -> Result<Term> {
    let (kind, parameter) = (argument.kind, parameter.trim_matches(['[', ']', '.']));
    Ok(match parameter {
        "any" => argument,
        "text" if matches!(kind, Kind::Text | Kind::Null) => argument,
        "json" if matches!(kind, Kind::Text | Kind::Json | Kind::Null) => argument,
        "number" if kind.is_number() => argument,
        "integer" if kind.is_whole() => argument,
        "integer" if argument.is_quoted() => argument.to(Kind::Integer),
        "double" if kind.is_number() || argument.is_quoted() => argument.to(Kind::Real),
        "boolean" => argument.to(Kind::Flag),
        _ => return mistake(format_args!("{name}() was given {} in place of {parameter}; CAST it", kind.name())),
    })
}

impl Function {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.signature.split('(').next().unwrap_or_default().split(' ')
    }

    fn parameters(&self) -> &'static str {
        self.signature.split(['(', ')']).nth(1).unwrap_or_default()
    }

    pub fn fitted(&self, name: &str, arguments: Vec<Term>) -> Result<Vec<Term>> {
        let parameters: Vec<&str> = self.parameters().split_terminator(", ").collect();
        let repeated = parameters.last().filter(|last| last.ends_with("..."));
        let least = parameters.iter().filter(|parameter| !parameter.starts_with('[')).count();
        if arguments.len() < least || arguments.len() > parameters.len() && repeated.is_none() {
            let given = format!("{name}() with {} arguments", arguments.len());
            return refuse(given, &format!("Write {name}({})", self.parameters()));
        }
        let parameters = parameters.iter().chain(repeated.into_iter().cycle());
        arguments.into_iter().zip(parameters).map(|(argument, parameter)| fit(name, argument, parameter)).collect()
    }
}
