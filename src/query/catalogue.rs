//! The built-in queries, and users' own.

use std::path::Path;
use std::sync::LazyLock;

use super::sql::tables_in;
use super::{Header, Options};
use crate::error::{Error, Result};
use crate::tables::Table;
use crate::text;

/// The name, without its ending, and the text of each file in `queries/`.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/queries.rs"));

/// What the columns mean that several queries share.
const SHARED_COLUMNS: &str = include_str!("../../queries/columns.txt");

pub struct BuiltIn {
    pub name: &'static str,
    /// The first of a name's groupings is its default.
    pub by: Option<&'static str>,
    pub sql: &'static str,
    pub header: Header,
}

/// By `place in list`, with each name's groupings together. Those that give no place come last.
static CATALOGUE: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    let read = |&(file, sql): &(&'static str, &'static str)| {
        let (name, by) = file.split_once('.').map_or((file, None), |(name, by)| (name, Some(by)));
        let header = Header::parse(sql).unwrap_or_else(|error| panic!("queries/{file}.sql: {error}"));
        BuiltIn { name, by, sql, header }
    };
    let mut queries = Vec::from_iter(FILES.iter().map(read));
    queries.sort_by_key(|query| query.header.place_in_list.unwrap_or(u32::MAX));
    let names = Vec::from_iter(queries.iter().map(|query| query.name));
    queries.sort_by_key(|query| names.iter().position(|&name| name == query.name));
    queries
});

pub fn built_ins() -> impl Iterator<Item = &'static BuiltIn> {
    CATALOGUE.iter()
}

/// What the header of any grouping of this query says of the column, or else what it means in all queries.
pub fn column_meaning(query: &str, column: &str) -> Option<&'static str> {
    let own = built_ins().filter(|it| it.name == query).find_map(|it| it.header.meanings.get(column));
    let shared = || SHARED_COLUMNS.lines().find_map(|line| line.strip_prefix(column)?.strip_prefix(": "));
    own.map(String::as_str).or_else(shared)
}

/// A query that is ready to run.
#[derive(Clone)]
pub struct Query {
    /// As the user would type it.
    pub name: String,
    /// The same, with its grouping.
    pub title: String,
    pub sql: String,
    pub header: Header,
    pub tables: Vec<&'static Table>,
    pub is_built_in: bool,
    /// What `--by` names, where that is a field of regions.
    pub field: Option<String>,
}

impl Query {
    /// A built-in query's name, or the path of a `.sql` file.
    pub fn find(name: &str, by: Option<&str>) -> Result<Self> {
        let path = Path::new(name);
        let groupings: Vec<_> = built_ins().filter(|query| query.name.eq_ignore_ascii_case(name)).collect();
        if groupings.is_empty() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) {
            if by.is_some() {
                return Err(Error::usage("--by does not apply to a .sql file"));
            }
            return Self::from_sql(name, &text::read(path)?);
        }
        let Some(first) = groupings.first() else {
            if let Some(advice) = misplaced(name) {
                return Err(Error::usage(format!("there is no query \"{name}\": {advice}")));
            }
            let meant = [("callgraph", "calltree"), ("cores", "parallelism")];
            let meant = meant.iter().find(|(word, _)| word.eq_ignore_ascii_case(name)).map_or(name, |(_, query)| query);
            let hint =
                text::suggestion(meant, built_ins().map(|query| query.name).chain(super::COMMANDS.iter().copied()));
            return Err(Error::usage(format!("there is no query \"{name}\"{hint} (`etl-analyze queries` lists them)")));
        };
        let is_asked_for =
            |query: &&&BuiltIn| by.is_none_or(|by| query.by.is_some_and(|key| key.eq_ignore_ascii_case(by)));
        let by_field = groupings.iter().find(|query| query.by == Some("field"));
        if let (None, Some(query), Some(field)) = (groupings.iter().find(is_asked_for), by_field, by) {
            let found = Self::from_sql(&format!("{} --by {field}", query.name), query.sql)?;
            return Ok(Self { name: query.name.into(), is_built_in: true, field: Some(field.into()), ..found });
        }
        let query = groupings.iter().find(is_asked_for).ok_or_else(|| {
            let (by, keys) =
                (by.unwrap_or_default(), groupings.iter().filter_map(|query| query.by).collect::<Vec<_>>());
            Error::usage(match keys.is_empty() {
                true => format!("{} has no --by", first.name),
                false => format!("{} has no --by {by}; it has {}", first.name, keys.join(", ")),
            })
        })?;
        let title = query.by.map_or(query.name.to_owned(), |by| format!("{} --by {by}", query.name));
        Ok(Self { name: query.name.into(), is_built_in: true, ..Self::from_sql(&title, query.sql)? })
    }

    /// Puts the word after the query's name where its tables look for it.
    pub fn give_argument(&self, options: &mut Options, argument: Option<String>) {
        *(if self.header.takes_glob() { &mut options.params.glob } else { &mut options.params.function }) = argument;
    }

    /// The options with `--by` where this query's tables look for it.
    pub fn prepare(&self, options: &Options) -> Options {
        let mut options = options.clone();
        if let Some(glob) = &self.header.events {
            // It sums the events, so it needs them all however few rows it shows.
            (options.params.glob, options.params.most_rows) = (Some(glob.clone()), None);
        }
        options.params.field.clone_from(&self.field);
        options
    }

    /// A picture that needs what a built-in query does.
    pub fn for_picture(picture: &str, like: &str) -> Result<Self> {
        Ok(Self { name: picture.into(), title: picture.into(), ..Self::find(like, None)? })
    }

    pub fn of_table(table: &Table) -> Result<Self> {
        Self::from_sql(table.name, &format!("SELECT * FROM {}", table.name))
    }

    pub fn from_sql(title: &str, sql: &str) -> Result<Self> {
        let (header, tables) = (Header::parse(sql)?, tables_in(sql)?);
        Ok(Self {
            name: title.to_owned(),
            title: title.to_owned(),
            sql: sql.to_owned(),
            header,
            tables,
            is_built_in: false,
            field: None,
        })
    }
}

/// For a word that means something, but not where a query's name goes.
fn misplaced(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase();
    match word.split_whitespace().next()? {
        "select" | "with" => Some("put `sql` before a SELECT statement"),
        "queries" | "tables" => Some("`etl-analyze queries` and `etl-analyze tables` take no trace"),
        _ if word.contains(".sql.") => Some("a query file's name must end in .sql"),
        first => (first == "diff" || word.ends_with(".etl"))
            .then_some("to compare two traces, run `etl-analyze diff BEFORE AFTER [QUERY]`"),
    }
}
