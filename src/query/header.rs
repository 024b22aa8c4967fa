//! The `-- name: value` lines that begin a query's file.

use std::collections::BTreeMap;

use polars_core::prelude::DataFrame;

use crate::error::{Error, Result};
use crate::events::Source;
use crate::model::DefaultScope;

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub description: String,
    /// What to call its argument, which names a function unless it is `[GLOB]`.
    pub argument: Option<String>,
    /// The trace must hold at least one source of each list.
    pub needs: Vec<Vec<Source>>,
    /// The glob of the only logged events that it reads. The trace must have some, and `record` says how to get them.
    pub events: Option<String>,
    pub record: Option<String>,
    pub scope: DefaultScope,
    pub columns: Vec<String>,
    /// From lines `-- column NAME: meaning`.
    pub meanings: BTreeMap<String, String>,
    /// Orders the built-in queries, and the groupings of each.
    pub place_in_list: Option<u32>,
    /// What `diff` matches rows by.
    pub keys: Vec<String>,
    /// What `diff` compares.
    pub measure: Option<String>,
    /// A note for when `--time` counts waits.
    pub note_on_waits: Option<String>,
    /// For its help: what follows `etl-analyze` in a command that uses it.
    pub example: Option<String>,
    pub layout: Layout,
}

/// How a terminal shows the rows.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The columns of a terminal, where they are not all.
    pub shown: Vec<String>,
    /// Drawn as a bar; several are stacked.
    pub bar: Vec<String>,
    /// Left out in this order if the table is too wide, and whenever they say nothing.
    pub optional: Vec<String>,
    /// Long text that moves to a line of its own if the table is too wide.
    pub below: Vec<String>,
    /// Indented by the `depth` column.
    pub indent: Option<String>,
    /// `--top` keeps the rows that are largest in this, in their own order.
    pub rank: Option<String>,
    /// How to read the rows, or what to run next.
    pub hint: Option<String>,
    /// What it means that there are no rows.
    pub if_empty: Option<String>,
    pub shows_all_rows: bool,
    pub has_core_strip: bool,
}

impl Layout {
    /// Without the columns to draw, rank or indent by that these rows lack, since a user's header may name any.
    pub fn fitted_to(mut self, frame: &DataFrame) -> Self {
        let has = |name: &str| frame.column(name).is_ok();
        self.bar.retain(|name| has(name));
        self.rank.take_if(|name| !has(name));
        self.indent.take_if(|_| !has("depth"));
        self
    }
}

impl Header {
    /// Whether its argument is optional, and chooses among events or regions.
    pub fn takes_glob(&self) -> bool {
        self.argument.as_deref() == Some("[GLOB]")
    }

    /// Comments that are not a known `name: value` are just comments.
    pub fn parse(sql: &str) -> Result<Self> {
        let mut header = Self::default();
        let comments = sql
            .split(['\n', '\r'])
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map_while(|line| line.strip_prefix("--"));
        for (name, value) in comments.filter_map(|comment| comment.split_once(':')) {
            let value = value.trim();
            let list = || {
                value
                    .split(',')
                    .map(|item| item.trim().to_lowercase())
                    .filter(|item| !item.is_empty())
                    .collect::<Vec<_>>()
            };
            let layout = &mut header.layout;
            match name.trim().to_lowercase().as_str() {
                "description" => header.description = value.to_owned(),
                "argument" => header.argument = Some(value.to_owned()),
                "needs" => {
                    header.needs =
                        list().iter().map(|any| any.split('|').map(source).collect()).collect::<Result<_>>()?
                }
                "scope" if value.eq_ignore_ascii_case("busiest") => header.scope = DefaultScope::BusiestTree,
                "events" => header.events = Some(value.to_owned()),
                "record" => header.record = Some(value.to_owned()),
                "columns" => header.columns = list(),
                "keys" => header.keys = list(),
                "measure" => header.measure = list().pop(),
                "note on waits" => header.note_on_waits = Some(value.to_owned()),
                "example" => header.example = Some(value.to_owned()),
                "shown" => layout.shown = list(),
                "bar" => layout.bar = list(),
                "optional" => layout.optional = list(),
                "below" => layout.below = list(),
                "indent" => layout.indent = list().pop(),
                "rank" => layout.rank = list().pop(),
                "top" => layout.shows_all_rows = value.eq_ignore_ascii_case("all"),
                "hint" => layout.hint = Some(value.to_owned()),
                "if empty" => layout.if_empty = Some(value.to_owned()),
                "strip" => layout.has_core_strip = true,
                "place in list" => header.place_in_list = value.parse().ok(),
                other => header.meanings.extend(other.strip_prefix("column ").map(|it| (it.into(), value.into()))),
            }
        }
        Ok(header)
    }
}

fn source(name: &str) -> Result<Source> {
    Source::named(name.trim()).ok_or_else(|| {
        let known = Source::ALL.map(Source::name).join(", ");
        Error::query(format!("the query's header needs \"{}\", which is none of {known}", name.trim()))
    })
}
