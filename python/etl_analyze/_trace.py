"""An open trace, and comparing two."""

import contextlib
import io
import itertools
import logging
import os
import warnings
import weakref
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

import polars as pl

from ._errors import NoMatchError, NotRecordedError, TraceWarning, UsageError
from ._options import DiffOptions, Options, Paths, QueryName, StrPath, absolute, listed, words
from ._worker import WORKER, table_names

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_ids = itertools.count()
_log = logging.getLogger("etl_analyze")


class Trace:
    """A decoded trace, which answers any number of queries. Get one from `open`."""

    def __init__(
        self, path: StrPath, symbols: Paths | None, no_symbols: bool, rules: Paths | None, manifest: Paths | None
    ) -> None:
        trace_id = next(_ids)
        places = [os.path.expanduser(place) for place in listed(symbols)]
        self._handle = {
            "id": trace_id,
            "path": absolute(path),
            "symbols": [absolute(place) if os.path.exists(place) else place for place in places],
            "no_symbols": no_symbols,
            "rules": [absolute(file) for file in listed(rules)],
            "manifests": [absolute(file) for file in listed(manifest)],
        }
        self._close = weakref.finalize(self, WORKER.close, trace_id)
        try:
            WORKER.ask({"action": "open", "traces": [self._handle]})
        except BaseException:
            self.close()
            raise

    def query(self, name: QueryName | StrPath, function: str | None = None, **options: Unpack[Options]) -> pl.DataFrame:
        """Runs a built-in query, or a .sql file.

        `function` is what follows the query's name on the command line: the function for callers, callees and annotate,
        and the glob for log and regions.
        """
        return _run("query", [self], _query_name(name), function, options)

    def sql(self, sql: str, **options: Unpack[Options]) -> pl.DataFrame:
        """Runs a SELECT statement over the tables."""
        return _run("sql", [self], sql, None, options)

    def table(self, name: str, **options: Unpack[Options]) -> pl.DataFrame:
        """One of the tables that `etl-analyze tables` or `etl-analyze tables sums` lists."""
        return _run("table", [self], name, None, options)

    def duckdb(self, tables: str | Sequence[str] | None = None, **options: Unpack[Options]) -> "DuckDBPyConnection":
        """A DuckDB connection with a copy of these tables, or of all that the trace can give. Needs `duckdb`."""
        try:
            import duckdb
        except ImportError as cause:
            raise ImportError("trace.duckdb() needs the package duckdb: run `pip install duckdb`") from cause
        connection = duckdb.connect()
        found: dict[str, None] = {}
        for name in table_names() if tables is None else listed(tables):
            try:
                reply, frame = _ask("table", [self], name, None, options)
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


def open(
    path: StrPath,
    *,
    symbols: Paths | None = None,
    no_symbols: bool = False,
    rules: Paths | None = None,
    manifest: Paths | None = None,
) -> Trace:
    """Decodes an .etl file, an archive or folder that holds one, or a Parquet export."""
    return Trace(path, symbols, no_symbols, rules, manifest)


def diff(
    before: Trace | StrPath,
    after: Trace | StrPath,
    query: QueryName | StrPath = "hotspots",
    function: str | None = None,
    **options: Unpack[DiffOptions],
) -> pl.DataFrame:
    """What differs between two traces, as `etl-analyze diff` tells it. To give symbols, `open` them first."""
    with contextlib.ExitStack() as opened:

        def trace(side: Trace | StrPath) -> Trace:
            return side if isinstance(side, Trace) else opened.enter_context(open(side))

        first = trace(before)
        paths = [absolute(side) for side in (before, after) if not isinstance(side, Trace)]
        is_one_file = len(paths) == 2 and paths[0] == paths[1]
        return _run("diff", [first, first if is_one_file else trace(after)], _query_name(query), function, options)


def _query_name(name: StrPath) -> str:
    return absolute(name) if os.fspath(name).lower().endswith(".sql") else os.fspath(name)


def _ask(
    action: str, traces: list[Trace], name: str, function: str | None, options: Mapping[str, Any]
) -> tuple[dict[str, Any], pl.DataFrame]:
    if not all(trace._close.alive for trace in traces):
        raise UsageError("the trace is closed")
    handles = [trace._handle for trace in traces]
    arguments = words(options, (DiffOptions if action == "diff" else Options).__annotations__)
    request = {"action": action, "traces": handles, "name": name, "function": function, "options": arguments}
    reply, arrow = WORKER.ask(request)
    return reply, pl.read_ipc(io.BytesIO(arrow))


def _run(action: str, traces: list[Trace], name: str, function: str | None, options: Mapping[str, Any]) -> pl.DataFrame:
    reply, frame = _ask(action, traces, name, function, options)
    for note in filter(None, [reply["title"], *reply["notes"]]):
        _log.info(note)
    for warning in reply["warnings"]:
        warnings.warn(warning, TraceWarning, stacklevel=3)
    return frame
