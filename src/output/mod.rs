//! Writing results: to a terminal, and to files.

mod bundle;
mod data;
mod destination;
pub mod export;
pub mod flamegraph;
pub mod html;
mod library;
mod markdown;
mod mask;
pub mod pictures;
pub mod profile;
mod summary;
mod terminal;
pub mod timeline;

use std::io::{self, Write};
use std::path::Path;

pub use bundle::Bundle;
pub use destination::{Destination, has_extension};
pub use library::{Written, check_drawable, check_exportable};
pub use mask::Mask;
pub use summary::write_summary;
pub use terminal::{printable, wrapped};

use crate::query::Report;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    #[value(alias = "md")]
    Markdown,
    Csv,
    Json,
    Parquet,
    Arrow,
}

impl Format {
    pub fn of_file(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_lowercase().as_str() {
            "txt" => Self::Table,
            "md" | "markdown" => Self::Markdown,
            "csv" => Self::Csv,
            "json" => Self::Json,
            "parquet" => Self::Parquet,
            "arrow" | "ipc" | "feather" => Self::Arrow,
            _ => return None,
        })
    }

    /// Whether it has room for a report's notes.
    pub fn is_prose(self) -> bool {
        matches!(self, Self::Table | Self::Markdown)
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }
}

/// `width` is the terminal's, and matters only to a table.
pub fn write_report(report: &Report, format: Format, width: usize, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Table => terminal::write(report, width, out),
        Format::Markdown => markdown::write(report, out),
        Format::Csv => data::write_csv(&report.frame, out),
        Format::Json => data::write_json(&report.frame, out),
        Format::Parquet => data::write_parquet(&report.frame, out),
        Format::Arrow => data::write_arrow(&report.frame, out),
    }
}
