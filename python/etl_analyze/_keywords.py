"""From keyword arguments to JSON. The worker knows the options, and parses them as the command line does."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = StrPath | Sequence[StrPath]
#: Milliseconds, or text such as "1.5s".
Duration: TypeAlias = float | str | timedelta


def absolute(path: StrPath) -> str:
    """The worker does not follow os.chdir()."""
    return os.path.abspath(os.path.expanduser(path))


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _plain(value: object) -> object:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {str(key): str(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_text(item) for item in value]
    return _text(value)


def given(keywords: Mapping[str, object]) -> dict[str, Any]:
    return {"keywords": {name: _plain(value) for name, value in keywords.items()}, "folder": os.getcwd()}
