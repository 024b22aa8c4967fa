"""Expected figures are those of the scripts in tests/synthetic/samples."""

import dataclasses
import html
import importlib.metadata
import json
import logging
import os
import shutil
import signal
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import etl_analyze
from etl_analyze import _worker
from etl_analyze._worker import WORKER

COMMAND = Path(sysconfig.get_path("scripts")) / "etl-analyze"


def test_queries_tables_and_sql_give_dataframes(build):
    tools = build.query("breakdown", process="make")
    assert tools.row(0, named=True)["tool"] == "cc1.exe"
    assert tools["count"][0] == 12
    assert build.query("hotspots", by="module", process="make", top=1)["module"].to_list() == ["cc1.exe"]
    samples = build.table("samples", process="ld")
    assert samples.schema["time_ns"] == pl.Int64
    assert samples.height == pytest.approx(35 * 9 + 3, abs=20)
    sql = "SELECT sum(bytes) AS bytes FROM file_io CROSS JOIN params WHERE operation = wanted"
    assert build.sql(sql, process=["ld", "cp"], param={"wanted": "write"}).item() == 0x60_0000 + 30 * 0x10_0000


def test_duckdb_answers_what_sql_refuses(testdata):
    sql = "SELECT process, sum(bytes) FROM file_io WHERE operation = 'write' GROUP BY ROLLUP (process)"
    with etl_analyze.open(testdata / "build.etl") as trace:
        with pytest.raises(etl_analyze.QueryError, match=r"ROLLUP \(process\) is not supported.*trace\.duckdb\(\)"):
            trace.sql(sql)
        database = trace.duckdb(process=["ld", "cp"])
    written = {"ld.exe": 0x60_0000, "cp.exe": 30 * 0x10_0000}
    assert dict(database.sql(sql).fetchall()) == {**written, None: sum(written.values())}
    assert {("samples",), ("function_weights",), ("gc_pauses",)} < set(database.sql("SHOW TABLES").fetchall())


def test_duckdb_takes_tables_by_name_and_hides_no_mistake(build):
    assert build.duckdb("samples").sql("SHOW TABLES").fetchall() == [("samples",)]
    with pytest.warns(etl_analyze.TraceWarning, match="gc_pauses"):
        build.duckdb(["gc_pauses"])
    with pytest.raises(etl_analyze.NoMatchError, match="nobody"):
        build.duckdb(process="nobody")


def test_duckdb_is_optional(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(ImportError, match="pip install duckdb"):
        build.duckdb()


def test_times_are_numbers_text_or_timedeltas(build):
    window = build.sql("SELECT from_ns, to_ns FROM params", from_=1.5, to=timedelta(seconds=1), module=None)
    assert window.row(0) == (1_500_000, 1_000_000_000)


def test_paths_are_taken_from_the_current_folder(build, testdata, tmp_path, monkeypatch):
    monkeypatch.chdir(testdata)
    with etl_analyze.open("mixed.etl", symbols="programs/mixed") as trace:
        monkeypatch.chdir(tmp_path)
        Path("mine.sql").write_text("SELECT count(*) FROM modules WHERE has_symbols")
        assert trace.query(Path("mine.sql")).item() > 0
        monkeypatch.chdir(testdata / "programs")
        lines = trace.query("annotate", "parse_token", source="src")
        assert any("parse_token" in line for line in lines["source"].drop_nulls())


def test_a_trace_is_decoded_once(testdata, tmp_path):
    copy = Path(shutil.copy(testdata / "packets.etl", tmp_path))
    with etl_analyze.open(copy) as trace:
        copy.write_bytes(b"")
        assert trace.query("stalls")["duration_ms"][0] == pytest.approx(180, abs=5)


def test_diff_takes_paths_and_traces(testdata):
    with etl_analyze.open(testdata / "slow.etl") as slow:
        modules = etl_analyze.diff(testdata / "fast.etl", slow, "hotspots", by="module")
        assert modules["delta_ms"][0] == pytest.approx(2400, rel=0.02)
        assert etl_analyze.diff(testdata / "fast.etl", slow)["delta_ms"].max() >= 2300


def test_errors_are_exceptions_and_leave_the_trace_usable(build, testdata):
    for call, error, words in [
        (lambda: etl_analyze.open(testdata / "absent.etl"), etl_analyze.FileError, "absent.etl"),
        (lambda: build.query("hotspot"), etl_analyze.UsageError, "did you mean hotspots"),
        (lambda: build.query("hotspots", time="soon"), ValueError, "cpu, wait or wall"),
        (lambda: build.query("hotspots", process=[]), etl_analyze.UsageError, "empty list"),
        (lambda: build.query("hotspots", proces="make"), TypeError, "proces"),
        (lambda: build.query("hotspots", process="--all"), etl_analyze.NoMatchError, "cc1.exe"),
        (lambda: build.sql("SELECT pidd FROM processes"), etl_analyze.QueryError, "did you mean pid"),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert build.table("trace")["cpus"].item() == 8


def test_a_damaged_trace_warns_at_the_callers_line(testdata, tmp_path):
    whole = (testdata / "build.etl").read_bytes()
    (tmp_path / "cut.etl").write_bytes(whole[: len(whole) // 2])
    with etl_analyze.open(tmp_path / "cut.etl") as trace, pytest.warns(etl_analyze.TraceWarning) as caught:
        trace.query("events")
    assert "cut short" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_the_scope_is_logged(build, caplog):
    with caplog.at_level(logging.INFO, "etl_analyze"):
        build.query("waits")
    assert "make.exe" in caplog.messages[0]


def test_closing_the_last_trace_ends_the_worker(testdata):
    trace = etl_analyze.open(testdata / "fast.etl")
    process = WORKER._process
    trace.close()
    assert process.returncode == 0
    with pytest.raises(etl_analyze.UsageError, match="closed"):
        trace.table("trace")


def test_a_worker_that_died_is_replaced(build):
    WORKER._process.kill()
    WORKER._process.wait()
    assert build.table("trace")["cpus"].item() == 8


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_an_interrupted_query_does_not_answer_the_next(build):
    def interrupt(*_):
        raise KeyboardInterrupt

    WORKER._process.send_signal(signal.SIGSTOP)
    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        build.table("samples")
    signal.signal(signal.SIGALRM, previous)
    assert build.table("trace")["cpus"].item() == 8


def test_threads_get_their_own_answers(build):
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda number: build.sql(f"SELECT {number} FROM trace").item(), range(12))
    assert list(answers) == list(range(12))


def test_a_checkout_uses_its_own_build_or_says_how_to_make_one(testdata, tmp_path, monkeypatch):
    def not_installed(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "files", not_installed)
    monkeypatch.setattr(_worker, "__file__", str(tmp_path / "python/etl_analyze/_worker.py"))
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)
    (tmp_path / "Cargo.toml").touch()
    with pytest.raises(etl_analyze.Error, match="cargo build --release"):
        etl_analyze.open(testdata / "build.etl")
    (tmp_path / "target/release").mkdir(parents=True)
    shutil.copy(COMMAND.with_name(_worker.PROGRAM), tmp_path / "target/release")
    with etl_analyze.open(testdata / "build.etl") as trace:
        assert trace.table("trace")["cpus"].item() == 8


def test_what_if_takes_its_changes_as_values(build):
    def predicted(**changes):
        return build.query("what-if", **changes)["predicted_ms"].item()

    assert predicted(faster={"cc1": 2}, without=["io", "antivirus"]) < predicted(cores=8) < predicted(cores=2)


def test_weights_counters_and_memory(testdata):
    with etl_analyze.open(testdata / "cache.etl", symbols=testdata / "programs/pascal") as trace:
        # Free Pascal gives a binary neither a time stamp nor a checksum.
        with pytest.warns(etl_analyze.TraceWarning, match="may be another build"):
            assert trace.query("hotspots", weight="CacheMisses")["self"][0] == pytest.approx(24e6, abs=65536)
        assert trace.query("counters", process="primes")["instructions_per_cycle"][0] == pytest.approx(1.75, abs=0.01)
        assert trace.query("memory", by="time", step="100ms")["peak_growth_bytes"].max() == 400 << 20
    change = etl_analyze.diff(testdata / "cache.etl", testdata / "cache-blocked.etl", weight="CacheMisses")
    assert change["delta_self"][0] == pytest.approx(1.2e6 - 24e6, abs=2 * 65536)


def test_stacks_are_reshaped_by_keywords(testdata):
    with etl_analyze.open(testdata / "mixed.etl", symbols=testdata / "programs/mixed") as trace:
        tree = trace.query("calltree", root="main", fold=["gfx::*"], group={"codec!*": "Codec"})
        assert tree["function"].to_list() == ["main", "save_image", "Codec"]
        tools = trace.query("hotspots", by="tool", exclude="save_image", not_process="viewer")
        assert tools["self_ms"].to_list() == [pytest.approx(330, abs=2)]


def test_regions_scope_queries_and_each_side_of_a_diff(testdata):
    path = testdata / "request.etl"
    with etl_analyze.open(path) as trace:
        assert trace.query("regions", "Request")["count"].item() == 60
        assert trace.query("log", "Shop/CacheMiss").height == trace.query("gc")["count"].item() == 1
        assert trace.query("hotspots", region="Request#slowest")["function"][0] == "Shop.Tax.Recalculate"
        change = etl_analyze.diff(trace, trace, before_region="Request#usual", after_region="Request#slowest")
        with pytest.raises(TypeError, match="before_region"):
            trace.query("hotspots", before_region="Request")
    assert change["delta_ms"][0] == pytest.approx(45, abs=1)
    assert change.equals(etl_analyze.diff(path, path, region="Request#slowest"))


def test_a_manifest_reaches_the_reader(testdata, tmp_path):
    with pytest.raises(etl_analyze.FileError, match=r"absent\.man"):
        etl_analyze.open(testdata / "request.etl", manifest=tmp_path / "absent.man")


def test_the_summary_and_a_comparison_have_verdicts(testdata):
    with etl_analyze.open(testdata / "packets.etl") as trace:
        summary = trace.summary()
        assert "problem" in summary.verdict[0] and summary.rows["verdict"][0] == "problem"
        assert summary.verdict[0] in trace.query("summary")["text"]
        assert summary.rows["evidence"][0] in html.unescape(trace._repr_html_())
    change = etl_analyze.compare(testdata / "fast.etl", testdata / "slow.etl", by="module")
    assert change.verdict[0].startswith("Slower by")
    assert change.rows["delta_ms"][0] == pytest.approx(2400, rel=0.02)


def test_a_notebook_shows_a_traces_text_as_text(build):
    summary = build.summary()
    marked = dataclasses.replace(summary, verdict=["<hr>"], rows=summary.rows.with_columns(victim=pl.lit("<hr>")))
    assert marked._repr_html_().count("&lt;hr&gt;") == 1 + summary.rows.height
    frame = build.flamegraph(group={"*": "<hr>"})._repr_html_()
    assert "&amp;lt;hr" in frame and frame.count("<") == 2


def test_pictures_and_exports_are_written(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "cc1.exe" in build.flamegraph("flame.folded").read_text()
    assert "cc1.exe" not in build.flamegraph(not_process="cc1").svg
    assert json.loads(build.timeline("timeline.json", process="ld", keep_private=True).read_text())["traceEvents"]
    assert build.profile("profile.pb.gz").read_bytes().startswith(b"\x1f\x8b")
    folder = build.add_to_dataset("many", {"build": 7}, process="make")
    assert folder.parent == tmp_path / "many/build=7"
    assert pl.read_parquet(folder / "processes.parquet").filter(process="cc1.exe").height == 12
    with pytest.raises(etl_analyze.UsageError, match=r"ends in \.html"):
        build.report("report.pdf")


def test_a_long_answer_comes_whole_and_in_order(build):
    tables = "samples CROSS JOIN (SELECT pid AS other FROM processes) AS every"
    rows = build.sql(f"SELECT time_ns, process FROM {tables} ORDER BY time_ns")
    assert rows.n_chunks() > 1 and rows["time_ns"].is_sorted()
    assert rows.height == build.table("samples").height * build.table("processes").height
    assert build.table("thread_states").equals(build.sql("SELECT * FROM thread_states"))
