//! The one error type.

use std::fmt::Display;
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;

/// Why something could not be done. Its message is one for the user: it names the cause, and the remedy if any.
/// Where the system refused a file, its `source` is that [`io::Error`].
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// It is never changed, so a panic cannot leave it half so.
    source: Option<Arc<AssertUnwindSafe<io::Error>>>,
}

impl Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.source.as_deref()?.0)
    }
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
        Self { kind, message: message.to_string(), source: None }
    }

    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::new(ErrorKind::File, format_args!("{}: {cause}", path.display()))
    }

    pub(crate) fn io(path: &Path, cause: io::Error) -> Self {
        let error = Self::file(path, &cause);
        Self { source: Some(Arc::new(AssertUnwindSafe(cause))), ..error }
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
