"""One exception for each of the Rust library's kinds of error."""


class Error(Exception):
    """The base of this package's exceptions. The message names the cause, and the remedy if there is one."""


class FileError(Error, OSError):
    """A file cannot be read, or is not what it should be."""


class UsageError(Error, ValueError):
    """An unknown query or grouping, or options that make no sense together."""


class NotRecordedError(Error):
    """The trace lacks the events that the query needs."""


class NoMatchError(Error, LookupError):
    """A process, thread, module or function that was asked for is not in the trace."""


class QueryError(Error):
    """The SQL is wrong or cannot be run."""


class TraceWarning(UserWarning):
    """Something that may make the figures wrong, such as lost events."""


BY_KIND: dict[str, type[Error]] = {
    "File": FileError,
    "Usage": UsageError,
    "NotRecorded": NotRecordedError,
    "NoMatch": NoMatchError,
    "Query": QueryError,
}
