"""Writes profiles, has each viewer's own program read them, and compares every function with `hotspots`.

usage: python read_profiles.py BINARY, with `go` and `profiler-cli` on the path
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

BINARY = sys.argv[1]
MIXED = "testdata/mixed.etl --symbols testdata/programs/mixed"
SCRIPTED = [
    MIXED,
    f"{MIXED} --time wall",
    f"{MIXED} --root main --fold gfx::* --group codec!*=Codec",
    "testdata/build.etl --process make --not-process ld --from 200ms --time wait",
    "testdata/cache.etl --symbols testdata/programs/pascal --weight CacheMisses",
    "testdata/orders.etl --weight event:Exception/Start",
    "testdata/request.etl",
]
REAL = [
    "../shared/traces/bigfiles-slow-ppt-win7.etl --process POWERPNT",
    "../shared/traces/perfview-net45-x86-win7.etl.zip --process PerfView",
    "../shared/traces/perfview-net452-x64.etl --weight alloc",
]

Rows = list[dict[str, Any]]


class SymbolServer(BaseHTTPRequestHandler):
    """Stands in for the profiler's. Our files have their names, so it should never be asked."""

    was_asked = False

    def do_POST(self) -> None:
        SymbolServer.was_asked = True
        self.send_error(404)


def output(*words: object) -> str:
    result = subprocess.run(list(map(str, words)), check=False, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, f"{words}: {result.stderr}"
    return result.stdout


def rows(case: list[str], query: str) -> Rows:
    return list(json.loads(output(BINARY, case[0], query, *case[1:], "--format", "json")))


def amount(row: dict[str, Any], column: str) -> int:
    """A weight, or else nanoseconds."""
    return int(row[column] if column in row else round(row[f"{column}_ms"] * 1e6))


def check_pprof(case: list[str], hotspots: Rows, file: Path) -> None:
    output(BINARY, case[0], "profile", *case[1:], "-o", file)
    unit = {None: "ns", "bytes": "B"}.get(hotspots[0].get("unit"), "count")
    listing = output("go", "tool", "pprof", "-top", f"-unit={unit}", "-nodefraction=0", "-nodecount=0", file)
    lines = re.findall(r"^ *(\d+)\D* +\S+% +\S+% +(\d+)\D* +\S+% +(.*)$", listing, re.MULTILINE)
    theirs = {name: (int(own), int(total)) for own, total, name in lines if name != "[incomplete stack]"}
    # pprof takes the functions of one name together, whatever their modules.
    namesakes = Counter(row["function"] for row in hotspots)
    assert theirs.keys() == namesakes.keys(), f"{case}: {theirs.keys() ^ namesakes.keys()}"
    assert sum(own for own, _ in theirs.values()) == sum(amount(row, "self") for row in hotspots), case
    for row in (row for row in hotspots if namesakes[row["function"]] == 1):
        assert theirs[row["function"]] == (amount(row, "self"), amount(row, "total")), f"{case}: {row}"


def profiler(*words: object) -> Any:
    return json.loads(output("profiler-cli", *words, "--json"))


def check_firefox(case: list[str], hotspots: Rows, file: Path, symbol_server: str) -> None:
    output(BINARY, case[0], "profile", *case[1:], "-o", file)
    output("profiler-cli", "load", file, "--symbol-server", symbol_server)
    try:
        threads = profiler("thread", "list", "--limit", 0)["threads"]
        # One thread at a time, since it drops the weights when it takes several together.
        listing = ["thread", "functions", "--limit", "0", "--include-idle", "--thread"]
        functions = [it for thread in threads for it in profiler(*listing, thread["threadHandle"])["functions"]]
    finally:
        output("profiler-cli", "stop")
    # A sample is one of a weight, a microsecond where there are waits, and else the traces' millisecond.
    step = 1 if "--weight" in case else 1000 if "--time" in case else 1_000_000
    # What a cost has beyond whole microseconds goes to its thread's next.
    rounding = step * len(threads) if "--time" in case else 0
    for column in ["self", "total"]:
        theirs: Counter[tuple[str, str]] = Counter()
        for it in functions:
            # It leaves out a library that has the name of its function, as that of a group does.
            theirs[it["name"], it.get("library", it["name"])] += step * it[f"{column}Samples"]
        for row in hotspots:
            found = theirs.pop((row["function"], row["module"]))
            assert abs(found - amount(row, column)) <= rounding, f"{case}: {column} is {found} for {row}"
        assert {name for name, _ in theirs} <= {"[incomplete stack]"}, f"{case}: {theirs}"
    if case == ["testdata/request.etl"]:
        # Its script has two workers serve 30 requests each, with two regions in every one.
        marked = {thread["name"]: thread["markerCount"] for thread in threads if thread["markerCount"]}
        assert marked == {"worker 1": 90, "worker 2": 90}, marked


def main() -> None:
    cases = [case.split() for case in SCRIPTED + (REAL if Path("../shared").is_dir() else [])]
    server = HTTPServer(("127.0.0.1", 0), SymbolServer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PROFILER_CLI_SESSION_DIR"] = folder
        for number, case in enumerate(cases):
            hotspots = rows(case, "hotspots")
            check_pprof(case, hotspots, Path(folder, "profile.pb.gz"))
            file = Path(folder, ["profile.json", "profile.json.gz"][number % 2])
            check_firefox(case, hotspots, file, f"http://127.0.0.1:{server.server_port}")
    assert not SymbolServer.was_asked, "the Firefox Profiler asked for symbols"
    print(f"pprof and the Firefox Profiler agree with hotspots on {len(cases)} profiles")


main()
