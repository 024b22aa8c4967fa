"""Windows ETW traces (.etl) as polars dataframes, on any OS.

>>> import etl_analyze
>>> with etl_analyze.open("build.etl") as trace:
...     print(trace.summary())
...     modules = trace.query("hotspots", by="module", process="make")
"""

from ._errors import Error, FileError, NoMatchError, NotRecordedError, QueryError, TraceWarning, UsageError
from ._options import DiffOptions, Options
from ._results import Answer, FlameGraph
from ._trace import Trace, compare, diff, open

__all__ = [
    "Answer",
    "DiffOptions",
    "Error",
    "FileError",
    "FlameGraph",
    "NoMatchError",
    "NotRecordedError",
    "Options",
    "QueryError",
    "Trace",
    "TraceWarning",
    "UsageError",
    "compare",
    "diff",
    "open",
]
