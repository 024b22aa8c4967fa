"""Runs seeded random statements in etl-analyze and, over an export, in DuckDB. Each must be equal or refused."""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import IO, Any, cast

import duckdb
import pyarrow  # type: ignore[import-untyped]
from sql_generator import FLAG, FLOAT, INEXACT, INT, TEXT, Source, Value
from sql_statements import Statement, Statements

ROOT = Path(__file__).resolve().parents[2]
#: For each trace: its tables, how often each is drawn, and the columns that tell its rows apart. `marks` is empty.
TABLES: dict[str, list[tuple[str, int, list[str]]]] = {
    "build.etl": [
        ("processes", 8, ["process_id"]),
        ("threads", 5, ["thread_id"]),
        ("process_times", 2, ["process_id"]),
        ("module_loads", 2, []),
        ("disk_io", 2, []),
        ("marks", 1, []),
        ("file_io", 3, []),
        ("samples", 2, ["time_ns", "cpu"]),
        ("thread_states", 2, []),
    ],
    "request.etl": [("threads", 2, ["thread_id"]), ("log", 2, []), ("regions", 2, []), ("log_fields", 1, [])],
}
KINDS = {"BIGINT": INT, "UBIGINT": INT, "DOUBLE": FLOAT, "VARCHAR": TEXT, "BOOLEAN": FLAG}
#: Any other error for a statement that DuckDB answers is a fault.
REFUSALS = re.compile(
    r"(?<!failed,)(?<!or it) is not supported|integer overflow|TRY_CAST gives NULL|too large for memory|CAST one of them"
)
#: Larger answers take longer to compare, and show nothing more.
MOST_ROWS = 5000
#: A check that refused everything would find nothing wrong.
MOST_REFUSED_PCT = 5
MOST_QUESTIONS_REFUSED = 6

Rows = list[tuple[Any, ...]]


class Server:
    """One process answers every statement, as it does for the Python package."""

    def __init__(self, binary: str, trace: Path) -> None:
        self.trace = trace
        # With a fixed limit, the same joins are too large on every machine.
        command = ["sh", "-c", 'ulimit -d 2000000 && exec "$0" serve-python', binary]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, sql: str) -> tuple[dict[str, Any], Rows]:
        requests, replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        trace = {"id": 1, "path": str(self.trace), "sources": {"keywords": {}, "folder": "."}}
        options = {"keywords": {"all": True}, "folder": "."}
        request = {"traces": [trace], "close": [], "action": "sql", "name": sql, "options": options}
        requests.write(json.dumps(request).encode() + b"\n")
        requests.flush()
        rows: Rows = []
        # Each piece of the rows comes after its length, and the reply comes last.
        while isinstance(reply := json.loads(replies.readline()), int):
            table = pyarrow.ipc.open_file(replies.read(reply)).read_all()
            rows += zip(*(column.to_pylist() for column in table.columns), strict=True)
        return reply, rows


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_same(ours: Any, theirs: Any) -> bool:
    if is_number(ours) and is_number(theirs) and not (isinstance(ours, int) and isinstance(theirs, int)):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-6) or math.isnan(ours) and math.isnan(theirs)
    return type(ours) is type(theirs) and bool(ours == theirs)


def difference(statement: Statement, ours: Rows, theirs: Rows) -> str | None:
    def place(row: tuple[Any, ...]) -> list[tuple[int, Any]]:
        # Exact values first, so that rounding cannot put the two sides' rows in different orders.
        values = sorted(zip(statement.columns, row, strict=True), key=lambda it: it[0].kind == "inexact")
        return [(0, 0) if it is None else (1, 0) if is_number(it) and math.isnan(it) else (2, it) for _, it in values]

    if len(ours) != len(theirs):
        return f"{len(ours)} rows here, {len(theirs)} in DuckDB"
    if not statement.is_ordered:
        ours, theirs = sorted(ours, key=place), sorted(theirs, key=place)
    for our, their in zip(ours, theirs, strict=True):
        if not all(is_same(a, b) for a, b in zip(our, their, strict=True)):
            return f"{our} here, {their} in DuckDB"
    return None


def attach(binary: str, trace: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"threads": 1})
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([binary, trace, "export", folder, "--quiet"], check=True)
        for file in Path(folder).glob("*.parquet"):
            database.read_parquet(str(file)).create(file.stem)
    return database


def sources(database: duckdb.DuckDBPyConnection, trace: str) -> list[Source]:
    found = []
    for name, weight, unique in TABLES[trace]:
        columns = [Value(row[0], KINDS[row[1]]) for row in database.execute(f"DESCRIBE {name}").fetchall()]
        found += [Source(name, columns, unique)] * weight
    return found


def listed_functions() -> set[str]:
    table = (ROOT / "docs" / "sql.md").read_text(encoding="utf-8").split("| For | Functions |")[1].split("\n\n")[0]
    return set(re.findall(r"`(\w+)", table))


class Tally:
    def __init__(self, is_verbose: bool) -> None:
        self.is_verbose = is_verbose
        self.outcomes: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        #: Those that stood in a statement with equal rows.
        self.functions: set[str] = set()

    def compare(
        self,
        label: str,
        statement: Statement,
        database: duckdb.DuckDBPyConnection,
        server: Server,
        most_rows: int = MOST_ROWS,
    ) -> None:
        """Counts nothing for a statement that DuckDB rejects, or that gives too many rows."""
        try:
            theirs = database.execute(statement.sql).fetchmany(most_rows + 1)
        except duckdb.Error:
            return
        if len(theirs) > most_rows:
            return
        reply, ours = server.ask(statement.sql)
        if detail := reply.get("error"):
            outcome = "refused" if REFUSALS.search(detail) else "WRONG"
            self.reasons[re.sub(r"'[^']*'|\w+\(\)", "…", detail)[:110]] += 1
        elif detail := difference(statement, ours, theirs):
            outcome = "WRONG"
        else:
            outcome = "equal"
            self.functions.update(re.findall(r"(\w+)\(", statement.sql) if ours else [])
        self.outcomes[outcome] += 1
        if outcome == "WRONG" or self.is_verbose and outcome != "equal":
            print(f"{outcome}, {label}: {statement.sql}\n    {detail}", flush=True)

    def report(self) -> None:
        for reason, count in self.reasons.most_common():
            print(f"{count:6} refused: {reason}")
        total = self.outcomes.total()
        print(", ".join(f"{count} {name} ({100 * count / total:.1f}%)" for name, count in self.outcomes.most_common()))


def ask_questions(binary: str, trace: Path, file: Path) -> int:
    """For statements that a person might write, one a line. DuckDB must answer each."""
    database, server, tally = attach(binary, trace), Server(binary, trace), Tally(is_verbose=True)
    questions = [line for line in file.read_text(encoding="utf-8").splitlines() if not line.startswith("--")]
    for number, sql in enumerate(questions, 1):
        kinds = [INEXACT if str(kind) == "DOUBLE" else TEXT for kind in database.sql(sql).types]
        statement = Statement(sql, [Value("", kind) for kind in kinds], is_ordered="LIMIT" in sql)
        tally.compare(f"question {number}", statement, database, server, most_rows=10**7)
    tally.report()
    return int(tally.outcomes["equal"] < len(questions) - MOST_QUESTIONS_REFUSED or tally.outcomes["WRONG"] > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="also print what is refused")
    parser.add_argument("--questions", nargs=2, type=Path, metavar=("TRACE", "FILE"), help="run these instead")
    args = parser.parse_args()
    if args.questions:
        return ask_questions(args.binary, *args.questions)
    tally, seed = Tally(args.verbose), args.first_seed
    for name, until in [("request.etl", args.count // 5), ("build.etl", args.count)]:
        database, server = attach(args.binary, ROOT / "testdata" / name), Server(args.binary, ROOT / "testdata" / name)
        tables = sources(database, name)
        while tally.outcomes.total() < until:
            tally.compare(f"{name}, seed {seed}", Statements(seed, tables).statement(), database, server)
            seed += 1
    tally.report()
    if untried := listed_functions() - tally.functions:
        print(f"not compared: {', '.join(sorted(untried))}")
    is_refusing = 100 * tally.outcomes["refused"] > MOST_REFUSED_PCT * args.count
    return int(tally.outcomes["WRONG"] > 0 or is_refusing or bool(untried))


if __name__ == "__main__":
    sys.exit(main())
