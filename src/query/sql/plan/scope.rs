//! Which column each name means. Names match in any letter case.

use super::*;
use crate::tables::TABLES;

#[derive(Clone)]
pub struct Name {
    pub table: Option<String>,
    pub name: String,
    pub value: Term,
    /// Whether `USING` has made it one with another key. It then needs its table's name, and `*` leaves it out.
    pub is_merged: bool,
}

impl Name {
    pub fn new(name: &str, value: Term) -> Self {
        Self { table: None, name: name.to_owned(), value, is_merged: false }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn is_in(&self, table: &str) -> bool {
        self.table.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(table))
    }
}

/// What a query gives.
#[derive(Clone)]
pub struct Rows {
    pub view: View,
    pub names: Vec<Name>,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub columns: Vec<Name>,
    /// The `AS` names of the `SELECT` list so far.
    pub aliases: Vec<Name>,
    /// In `HAVING`, the groups' keys. Any other column is gone, so its name means an alias if there is one.
    pub keys: Option<Vec<Term>>,
    /// Within `EXISTS`, the columns of the query around it.
    pub outer: Vec<Name>,
    pub windows: Vec<ast::NamedWindowDefinition>,
}

/// Calls a second column of one name `name:table`, if it is among those to rename.
pub fn tell_apart(names: &mut [Name], is_renamed: fn(&Name) -> bool) {
    for place in 0..names.len() {
        while is_renamed(&names[place]) && names[..place].iter().any(|other| other.name == names[place].name) {
            let Name { name, table, .. } = &mut names[place];
            *name = format!("{name}:{}", table.as_deref().unwrap_or("1"));
        }
    }
}

/// The place of the one column that a name means, if there is any.
pub fn find(columns: &[Name], table: Option<&str>, name: &str) -> Result<Option<usize>> {
    let fits = |it: &Name| it.is_called(name) && table.map_or(!it.is_merged, |table| it.is_in(table));
    let found = Vec::from_iter((0..columns.len()).filter(|&place| fits(&columns[place])));
    let tables = Vec::from_iter(found.iter().filter_map(|&place| columns[place].table.as_ref()));
    match (found.len(), tables.as_slice()) {
        (0 | 1, _) => Ok(found.first().copied()),
        (_, [a, b, ..]) if a != b => mistake(format_args!("{name} is ambiguous; write {a}.{name} or {b}.{name}")),
        _ => mistake(format_args!("{name} is ambiguous: two columns have that name, so give one another")),
    }
}

impl Planner {
    /// A column goes before an alias.
    pub(super) fn resolve(&mut self, table: Option<&str>, word: &ast::Ident, scope: &Scope) -> Result<Term> {
        let name = word.value.as_str();
        let column = find(&scope.columns, table, name)?.map(|place| &scope.columns[place]);
        let alias = scope.aliases.iter().rev().find(|alias| table.is_none() && alias.is_called(name));
        let is_gone = |column: &&Name| scope.keys.as_ref().is_some_and(|keys| !keys.contains(&column.value));
        let outer = || Ok(find(&scope.outer, table, name)?.map(|place| &scope.outer[place]));
        match column.filter(|it| !is_gone(it)).or(alias).or(column).map_or_else(outer, |it| Ok(Some(it)))? {
            Some(meaning) => Ok(self.read(meaning)),
            None if self.enclosing.iter().any(|it| it.is_called(name) && table.is_none_or(|own| it.is_in(own))) => {
                let what = format!("a subquery that reads {name} of the query around it");
                refuse(what, "Use WHERE EXISTS, or group in a WITH clause and join that")
            }
            None => mistake(unknown_column(table, word, scope)),
        }
    }

    pub(super) fn read(&mut self, name: &Name) -> Term {
        if let Node::Column(id) = &name.value.node {
            self.named.push(id.clone());
        }
        name.value.clone()
    }
}

fn unknown_column(table: Option<&str>, word: &ast::Ident, scope: &Scope) -> String {
    let (name, mut read) = (&word.value, Vec::from_iter(scope.columns.iter().filter_map(|it| it.table.as_deref())));
    read.dedup();
    let has_it = |it: &&Table| it.schema().is_ok_and(|schema| schema.frame.column(&name.to_lowercase()).is_ok());
    let elsewhere: Vec<&str> = TABLES.iter().filter(has_it).map(|table| table.name).take(3).collect();
    let known = scope.columns.iter().chain(&scope.aliases).filter(|it| !it.is_called(name));
    let hint = match crate::text::suggestion(name, known.map(|it| it.name.as_str())) {
        hint if !elsewhere.is_empty() => format!(" (it is in {}){hint}", elsewhere.join(", ")),
        hint if hint.is_empty() && word.quote_style.is_some() => "; text goes in 'single quotes'".into(),
        hint if read.contains(&"params") => format!("; give it with --param {name}=VALUE{hint}"),
        hint if hint.is_empty() => " (`etl-analyze tables NAME` lists a table's columns)".into(),
        hint => hint,
    };
    let place = table.map_or(read.join(" or "), String::from);
    format!("there is no column \"{name}\"{}{place}{hint}", if place.is_empty() { "" } else { " in " })
}
