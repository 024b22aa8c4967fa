//! The catalogue of queries, and running them in a scope.

mod answer;
mod budget;
mod catalogue;
mod caveats;
mod context;

pub mod diff;

mod header;

mod notes;
mod option_table;
mod options;
mod report;
mod run;
mod sql;
mod summary;
mod summary_rows;
mod trace;
mod weighed;

pub use answer::Answer;
pub use catalogue::{Query, built_ins, column_meaning};
pub use header::{Header, Layout};
pub use notes::take_sentences;
pub use options::{Options, Time, name_and_value};
pub use report::{Report, Row, rows};
pub use summary::Summary;
pub use trace::{Sources, Trace};

/// What else may stand where a query's name does.
pub const COMMANDS: &[&str] = &["summary", "sql", "export", "report", "flamegraph", "timeline", "profile", "bundle"];
