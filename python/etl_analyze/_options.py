"""From keyword arguments to the command line's options."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

from ._errors import UsageError

StrPath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = StrPath | Sequence[StrPath]
#: Milliseconds, or text such as "1.5s".
Duration: TypeAlias = float | str | timedelta
#: What what-if can take away.
Cost: TypeAlias = Literal["io", "antivirus"]
#: So that an editor can offer them. A path to a .sql file is a query too.
QueryName: TypeAlias = Literal[
    "annotate",
    "breakdown",
    "callees",
    "callers",
    "calltree",
    "counters",
    "critical-path",
    "diagnostics",
    "disk",
    "events",
    "exceptions",
    "files",
    "gc",
    "hotspots",
    "interrupts",
    "jit",
    "locks",
    "log",
    "marks",
    "memory",
    "modules",
    "network",
    "parallelism",
    "processes",
    "regions",
    "stack-coverage",
    "stalls",
    "threads",
    "waits",
    "what-if",
]


class Options(TypedDict, total=False):
    """Each is the command-line option of the same name, and None is the same as leaving it out."""

    process: str | int | Sequence[str | int] | None
    not_process: str | int | Sequence[str | int] | None
    no_children: bool
    thread: str | int | Sequence[str | int] | None
    module: str | Sequence[str] | None
    all: bool
    from_: Duration | None
    to: Duration | None
    region: str | None
    by: str | None
    weight: str | None
    time: Literal["cpu", "wait", "wall"] | None
    include_idle: bool
    mine: str | Sequence[str] | None
    fold: str | Sequence[str] | None
    group: Mapping[str, str] | str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    root: str | Sequence[str] | None
    bottom_up: bool
    source: Paths | None
    min: Duration | None
    step: Duration | None
    param: Mapping[str, object] | None
    cores: int | None
    slots: int | None
    faster: Mapping[str, float] | None
    without: Cost | Sequence[Cost] | None
    top: int | None


class DiffOptions(Options, total=False):
    """Those of a query, and the scope options that hold for one side only."""

    before_process: str | int | Sequence[str | int] | None
    before_thread: str | int | Sequence[str | int] | None
    before_from: Duration | None
    before_to: Duration | None
    before_region: str | None
    after_process: str | int | Sequence[str | int] | None
    after_thread: str | int | Sequence[str | int] | None
    after_from: Duration | None
    after_to: Duration | None
    after_region: str | None


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def absolute(path: StrPath) -> str:
    """The worker does not follow os.chdir()."""
    return os.path.abspath(os.path.expanduser(path))


def _text(name: str, value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    if name == "source" and isinstance(value, str | os.PathLike):
        return absolute(value)
    return str(value)


def words(options: Mapping[str, Any], known: Collection[str]) -> list[str]:
    result = []
    for name, value in options.items():
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; there are {', '.join(known)}")
        flag = "--" + name.rstrip("_").replace("_", "-")
        if isinstance(value, bool):
            result += [flag] if value else []
        elif isinstance(value, Mapping):
            result += [f"{flag}={key}={item}" for key, item in value.items()]
        elif (items := listed(value)) or value is None:
            result += [f"{flag}={_text(name, item)}" for item in items]
        else:
            # Left out, it would select everything.
            raise UsageError(f"{name} is an empty list")
    return result
