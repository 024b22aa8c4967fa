"""Runs every built-in query in etl-analyze and, over an export, in DuckDB; likewise some SQL that polars gets wrong.

usage: python compare_with_duckdb.py BINARY TRACE...
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import duckdb

BINARY, *TRACES = sys.argv[1:]
TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
SYMBOLS = {"mixed.etl": "mixed", "pascal.etl": "pascal", "fast.etl": "stripped", "slow.etl": "stripped"}
#: The only reasons for which a trace may have no answer.
NO_ANSWER = [
    "and this trace has no",
    "does not exit during",
    "no path to follow",
    "have no source lines",
    "no end to predict",
    "only a whole build",
]
#: The tables that depend on a query's argument, which an export has none of.
BY_ARGUMENT = ["call_edges", "source_lines"]
#: Each must be refused or answered as DuckDB does. The order of the rows is not compared.
TRICKY = Path(__file__).with_name("tricky.sql").read_text().split(";\n")[:-1]

Rows = list[dict[str, Any]]


def run(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *map(str, arguments)], check=False, capture_output=True, encoding="utf-8")


def output(*arguments: object) -> str:
    result = run(*arguments)
    assert result.returncode == 0, f"{arguments}: {result.stderr}"
    return result.stdout


def rows(*arguments: object) -> Rows:
    return list(json.loads(output(*arguments, "--format", "json")))


def duck_rows(database: duckdb.DuckDBPyConnection, sql: str) -> Rows:
    cursor = database.execute(sql)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def is_same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, float) and theirs is not None:
        return math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-9)
    return bool(ours == theirs)


def compare(what: str, ours: Rows, theirs: Rows) -> None:
    assert len(ours) == len(theirs), f"{what}: {len(ours)} rows here, {len(theirs)} in DuckDB"
    for our, their in zip(ours, theirs, strict=True):
        same = list(our) == list(their) and all(is_same(our[name], their[name]) for name in our)
        assert same, f"{what}:\n  here:   {our}\n  DuckDB: {their}"


def attach(database: duckdb.DuckDBPyConnection, files: list[Path]) -> None:
    for file in files:
        database.read_parquet(str(file)).create_view(file.stem, replace=True)


def check_filters(database: duckdb.DuckDBPyConnection, files: list[Path]) -> None:
    """DuckDB skips pages by the least and greatest values that a file states, so a wrong one loses rows in silence."""
    for file in files:
        for name in database.read_parquet(str(file)).columns:
            least, most, count = f'min("{name}")', f'max("{name}")', f'count("{name}")'
            [(*ends, expected)] = database.execute(f"SELECT {least}, {most}, {count} FROM {file.stem}").fetchall()
            found = database.execute(
                f'SELECT count(*) FROM {file.stem} WHERE "{name}" BETWEEN ? AND ?', ends
            ).fetchall()
            assert found == [(expected,)], f"{file.stem}.{name}: a filter finds {found} of {expected} rows"


def check_queries(trace: list[object], scope: list[str], folder: Path, answered: set[str]) -> None:
    output(*trace, "export", folder / "export", *scope)
    database = duckdb.connect()
    attach(database, list((folder / "export").glob("*.parquet")))
    hottest = duck_rows(database, "SELECT * FROM function_weights ORDER BY self_ns DESC, function, module LIMIT 1")
    for query in rows("queries"):
        name = [query["query"], *(["--by", query["by"]] if query["by"] else [])]
        takes_function = query["argument"] == "FUNCTION"
        argument = [f"{row['module']}!{row['function']}" for row in hottest if takes_function]
        # The export holds the critical path and the predictions of the program that the query would choose.
        own_scope = [] if query["query"] in ["critical-path", "what-if"] and scope == ["--all"] else scope
        if takes_function and not argument:
            continue
        result = run(*trace, *name, *argument, *own_scope, "--format", "json")
        if result.returncode:
            assert any(reason in result.stderr for reason in NO_ANSWER), f"{trace} {name}: {result.stderr}"
            continue
        sql = output("queries", *name)
        for table in (table for table in BY_ARGUMENT if argument and table in sql):
            (folder / "table.sql").write_text(f"SELECT * FROM {table}")
            output(folder / "export", folder / "table.sql", *argument, "-o", folder / f"{table}.parquet")
            attach(database, [folder / f"{table}.parquet"])
        ours = json.loads(result.stdout)
        compare(f"{trace} {name} {scope}", ours, duck_rows(database, sql))
        answered.update([" ".join(name)] if ours else [])


def check_tricky_sql(folder: Path) -> None:
    output(TESTDATA / "build.etl", "export", folder / "tricky")
    database = duckdb.connect()
    attach(database, list((folder / "tricky").glob("*.parquet")))
    check_filters(database, list((folder / "tricky").glob("*.parquet")))
    for sql in TRICKY:
        theirs, result = duck_rows(database, sql), run(folder / "tricky", "sql", "--format", "json", "--", sql)
        if "-- refused" in sql:
            assert result.returncode == 1 and "is not supported" in result.stderr, f"not refused: {sql}"
        else:
            assert result.returncode == 0, f"{sql}: {result.stderr}"
            compare(sql, sorted(json.loads(result.stdout), key=str), sorted(theirs, key=str))


def check_dataset(folder: Path) -> None:
    labels = {"fast.etl": "main", "slow.etl": "fix/50% a=b 'c' é."}
    for name, branch in labels.items():
        output(TESTDATA / name, "export", "--dataset", folder / "dataset", "--label", f"branch={branch}")
    theirs = duck_rows(
        duckdb.connect(),
        f"""SELECT branch, sum(compute_ns) / 1e6 AS compute_ms FROM '{folder}/dataset/**/process_times.parquet'
        WHERE process = 'viewer.exe' GROUP BY branch ORDER BY compute_ms""",
    )
    reports = {branch: rows(TESTDATA / name, "breakdown", "--process", "viewer") for name, branch in labels.items()}
    compare(
        "dataset", [{"branch": key, "compute_ms": report[0]["compute_ms"]} for key, report in reports.items()], theirs
    )


def main() -> None:
    answered: set[str] = set()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        check_tricky_sql(folder)
        check_dataset(folder)
        for path in TRACES:
            symbols = SYMBOLS.get(Path(path).name)
            trace: list[object] = [path, *(["--symbols", TESTDATA / "programs" / symbols] if symbols else [])]
            check_queries(trace, ["--all"], folder, answered)
        scope = ["--process", "make", "--from", "200ms", "--to", "2s"]
        check_queries([TESTDATA / "build.etl"], scope, folder, answered)
    everything = {
        " ".join([query["query"], *(["--by", query["by"]] if query["by"] else [])]) for query in rows("queries")
    }
    assert answered == everything, f"no trace gave rows for {everything - answered}"
    print(f"DuckDB gives the same rows for {len(everything)} queries on {len(TRACES)} traces")


main()
