"""The keywords' type hints are generated from the options that the program has."""

import os
import textwrap
from pathlib import Path

from etl_analyze._worker import WORKER

HINTS = Path(__file__).resolve().parents[1] / "etl_analyze/_options.py"
START = '''"""Type hints only. To generate them again: UPDATE_DOCS=1 pytest python/tests/test_hints.py"""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ._keywords import Duration, Paths
'''


def hint(schema):
    form = schema["description"].split(":")[0]
    if schema["type"] == "boolean":
        return "bool"
    if form in ("PATH", "FILE", "DIR"):
        return "Paths | None"
    one = "Duration" if form == "T" else "int" if form == "N" else "str | int" if form.endswith("ID") else "str"
    several = f" | Sequence[{one}]" if schema["type"] == "array" else ""
    return one + several + (" | Mapping[str, object]" if "=" in form else "") + " | None"


def typed_dict(name, schema):
    base = "Options" if name == "DiffOptions" else "TypedDict"
    lines = [f"\n\nclass {name}({base}, total=False):"]
    for keyword, option in schema["properties"].items():
        lines += [f"    #: {line}" for line in textwrap.wrap(option["description"], 110)]
        lines.append(f"    {'from_' if keyword == 'from' else keyword}: {hint(option)}")
    return "\n".join(lines) + "\n"


def test_the_hints_are_those_of_the_programs_options():
    schemas, _ = WORKER.ask({"action": "schema", "traces": []})
    text = START + "".join(typed_dict(name, schema) for name, schema in schemas.items())
    if os.environ.get("UPDATE_DOCS"):
        HINTS.write_text(text)
    assert HINTS.read_text() == text, "run: UPDATE_DOCS=1 pytest python/tests/test_hints.py"
