"""An open trace, and comparing two."""

import contextlib
import itertools
import logging
import os
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import polars as pl

from ._errors import NoMatchError, NotRecordedError, TraceWarning, UsageError
from ._keywords import StrPath, absolute, given
from ._options import DiffOptions, Options, Sources
from ._results import Answer, FlameGraph
from ._worker import WORKER, table_names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_ids = itertools.count()
_log = logging.getLogger("etl_analyze")


class Trace:
    """A decoded trace, which answers any number of queries. Get one from `open`."""

    def __init__(self, path: StrPath, sources: Mapping[str, object]) -> None:
        trace_id = next(_ids)
        self._handle = {"id": trace_id, "path": absolute(path), "sources": given(sources)}
        self._close = weakref.finalize(self, WORKER.close, trace_id)
        try:
            WORKER.ask({"action": "open", "traces": [self._handle]})
        except BaseException:
            self.close()
            raise

    def summary(self, **options: Unpack[Options]) -> Answer:
        """Why it is slow: the verdict, with the rows of `findings`."""
        return _run("summary", [self], "", options)

    def findings(self, **options: Unpack[Options]) -> pl.DataFrame:
        """The problems, ranked by what removing them would save, and then where the rest of the time goes."""
        return _run("query", [self], "findings", options).rows

    def query(self, name: StrPath, function: str | None = None, **options: Unpack[Options]) -> pl.DataFrame:
        """Runs a query that `etl-analyze queries` lists, or a .sql file.

        `function` is what follows the query's name on the command line: the function for callers, callees and annotate,
        and the glob for log and regions.
        """
        return _run("query", [self], _query_name(name), options, function).rows

    def sql(self, sql: str, **options: Unpack[Options]) -> pl.DataFrame:
        """Runs a SELECT statement over the tables."""
        return _run("sql", [self], sql, options).rows

    def table(self, name: str, **options: Unpack[Options]) -> pl.DataFrame:
        """One of the tables that `etl-analyze tables` or `etl-analyze tables sums` lists."""
        return _run("table", [self], name, options).rows

    def report(self, file: StrPath, **options: Unpack[Options]) -> Path:
        """Writes the report, to FILE.html."""
        return _write("report", self, file, options)

    @overload
    def flamegraph(self, file: None = None, **options: Unpack[Options]) -> FlameGraph: ...
    @overload
    def flamegraph(self, file: StrPath, **options: Unpack[Options]) -> Path: ...
    def flamegraph(self, file: StrPath | None = None, **options: Unpack[Options]) -> FlameGraph | Path:
        """Gives a flame graph that a notebook shows, or writes it to FILE.svg or FILE.folded."""
        if file is not None:
            return _write("flamegraph", self, file, options)
        with tempfile.TemporaryDirectory() as folder:
            return FlameGraph(_write("flamegraph", self, Path(folder, "flame.svg"), options).read_text("utf-8"))

    def timeline(self, file: StrPath, **options: Unpack[Options]) -> Path:
        """Writes every thread's states to FILE.json, for Perfetto."""
        return _write("timeline", self, file, options)

    def profile(self, file: StrPath, **options: Unpack[Options]) -> Path:
        """Writes the profile to FILE.pb.gz for pprof, or to FILE.json or FILE.json.gz for the Firefox Profiler."""
        return _write("profile", self, file, options)

    def export(self, folder: StrPath, **options: Unpack[Options]) -> Path:
        """Writes the tables as Parquet, to a folder that `open` can read."""
        return _write("export", self, folder, options)

    def add_to_dataset(
        self, folder: StrPath, labels: Mapping[str, object] | None = None, **options: Unpack[Options]
    ) -> Path:
        """Adds the tables to a folder of many traces, and gives this one's folder. Each label becomes a column."""
        return _write("dataset", self, folder, options, [(key, str(value)) for key, value in (labels or {}).items()])

    def duckdb(self, tables: str | Sequence[str] | None = None, **options: Unpack[Options]) -> "DuckDBPyConnection":
        """A DuckDB connection with a copy of these tables, or of all that the trace can give. Needs `duckdb`."""
        try:
            import duckdb
        except ImportError as cause:
            raise ImportError("trace.duckdb() needs the package duckdb: run `pip install duckdb`") from cause
        connection = duckdb.connect()
        found: dict[str, None] = {}
        for name in table_names() if tables is None else [tables] if isinstance(tables, str) else tables:
            try:
                reply, frame = _ask("table", [self], name, options)
            except (NotRecordedError, NoMatchError) as error:
                # Every trace has the table that comes first, so an error there is about the options.
                if tables is not None or name == "trace":
                    raise
                _log.info("Left out the table %s: %s", name, error)
                continue
            # Given the dataframe itself, DuckDB would need pyarrow.
            connection.from_arrow(frame.__arrow_c_stream__()).create(name)
            for warning in reply["warnings"]:
                # No trace has every kind of event, so an empty table is worth a warning only if it was asked for.
                if tables is None and warning.startswith(f"The table {name} "):
                    _log.info(warning)
                else:
                    found[warning] = None
        for warning in found:
            warnings.warn(warning, TraceWarning, stacklevel=2)
        return connection

    def close(self) -> None:
        """Frees the trace's memory. Dataframes that came from it stay valid."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<etl_analyze.Trace {self._handle['path']!r}>"

    def _repr_html_(self) -> str | None:
        """A notebook shows its findings, with the warnings among them."""
        if not self._close.alive:
            return None
        reply, rows = _ask("summary", [self], "", {})
        return Answer(rows=rows, **reply)._repr_html_()


def open(path: StrPath, **sources: Unpack[Sources]) -> Trace:
    """Decodes an .etl file, an archive or folder that holds one, or a Parquet export."""
    # Here an empty list is the same as none.
    return Trace(path, {name: value for name, value in sources.items() if value not in ([], ())})


def diff(
    before: Trace | StrPath,
    after: Trace | StrPath,
    query: StrPath = "hotspots",
    function: str | None = None,
    **options: Unpack[DiffOptions],
) -> pl.DataFrame:
    """What differs between two traces, the largest change first. To give symbols, `open` them first."""
    with _both(before, after) as traces:
        return _run("diff", traces, _query_name(query), options, function).rows


def compare(
    before: Trace | StrPath,
    after: Trace | StrPath,
    query: StrPath = "hotspots",
    function: str | None = None,
    **options: Unpack[DiffOptions],
) -> Answer:
    """Like `diff`, with the verdict of `etl-analyze diff`. Changes within sampling noise come last."""
    with _both(before, after) as traces:
        return _run("compare", traces, _query_name(query), options, function)


@contextlib.contextmanager
def _both(before: Trace | StrPath, after: Trace | StrPath) -> Iterator[list[Trace]]:
    with contextlib.ExitStack() as opened:

        def trace(side: Trace | StrPath) -> Trace:
            return side if isinstance(side, Trace) else opened.enter_context(open(side))

        first = trace(before)
        paths = [absolute(side) for side in (before, after) if not isinstance(side, Trace)]
        is_one_file = len(paths) == 2 and paths[0] == paths[1]
        yield [first, first if is_one_file else trace(after)]


def _query_name(name: StrPath) -> str:
    return absolute(name) if os.fspath(name).lower().endswith(".sql") else os.fspath(name)


def _ask(
    action: str, traces: list[Trace], name: str, options: Mapping[str, object], **more: object
) -> tuple[dict[str, Any], pl.DataFrame]:
    if not all(trace._close.alive for trace in traces):
        raise UsageError("the trace is closed")
    handles = [trace._handle for trace in traces]
    return WORKER.ask({"action": action, "traces": handles, "name": name, "options": given(options), **more})


def _tell(reply: dict[str, Any]) -> None:
    for note in filter(None, [reply.get("title"), *reply["notes"]]):
        _log.info(note)
    for warning in reply["warnings"]:
        # Past this, `_run` or `_write`, and the call that the user made.
        warnings.warn(warning, TraceWarning, stacklevel=4)


def _run(
    action: str, traces: list[Trace], name: str, options: Mapping[str, object], function: str | None = None
) -> Answer:
    reply, rows = _ask(action, traces, name, options, function=function)
    _tell(reply)
    return Answer(rows=rows, **reply)


def _write(
    action: str, trace: Trace, path: StrPath, options: Mapping[str, object], labels: Sequence[tuple[str, str]] = ()
) -> Path:
    reply, _ = _ask(action, [trace], absolute(path), options, labels=labels)
    _tell(reply)
    return Path(reply["path"])
