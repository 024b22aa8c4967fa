//! The one error type.

use std::fmt::Display;
use std::path::Path;

/// Why something could not be done. Its message is one for the user: it names the cause, and the remedy if any.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file cannot be read or written, or is not what it should be.
    File,
    /// An unknown query or grouping, or options that make no sense together.
    Usage,
    /// The trace lacks the events that the query needs.
    NotRecorded,
    /// A process, thread, module, mark or function that was asked for is not in the trace.
    NoMatch,
    /// The SQL is wrong or cannot be run.
    Query,
    /// A recording cannot be started, stopped or saved.
    Recording,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The broad cause, for programs that treat some causes differently.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::File, format_args!("{}: {cause}", path.display()))
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn no_match(message: impl Display) -> Self {
        Self::new(ErrorKind::NoMatch, message)
    }

    pub(crate) fn query(message: impl Display) -> Self {
        Self::new(ErrorKind::Query, message)
    }
}
