"""The server for coding agents. Expected figures are those of the scripts in tests/synthetic/samples."""

import http.server
import shutil
import threading
import zipfile

import pytest


@pytest.fixture
def inside(tmp_path, testdata):
    """The server's folder."""
    folder = tmp_path / "project"
    folder.mkdir()
    shutil.copy(testdata / "mixed.etl", folder)
    return folder


@pytest.fixture
def outside(tmp_path, testdata):
    """Beside it, with a name that begins alike."""
    folder = shutil.copytree(testdata / "programs/mixed", tmp_path / "project-2")
    shutil.copy(testdata / "mixed.etl", folder)
    shutil.copy(testdata / "release-0.1/rules.toml", folder)
    (folder / "mine.sql").write_text("SELECT cpus FROM trace")
    return folder


def has_names(agent, trace="mixed.etl", **arguments):
    sql = "SELECT count(*) AS named FROM modules WHERE has_symbols"
    return agent.ask("sql", trace=trace, sql=sql, **arguments)["rows"][0]["named"] > 0


def loaded(agent):
    return {row["name"] for row in agent.ask("describe")["rows"] if row["description"].endswith(", loaded")}


def test_five_tools_that_only_read(serve, testdata):
    tools = serve(testdata).tools()
    assert list(tools) == ["findings", "query", "sql", "diff", "describe"]
    assert all(tool.annotations.read_only_hint for tool in tools.values())
    query = tools["query"].input_schema
    assert set(query["required"]) == {"trace", "query"}
    assert {"fold", "group", "exclude", "root", "not_process", "top"} < set(query["properties"])


def test_powerpoints_findings_and_their_next(serve, powerpoint):
    agent = serve(powerpoint.parent)
    answer = agent.ask("findings", trace=powerpoint.name)
    first = answer["rows"][0]
    assert "problem found" in answer["verdict"][0]
    assert (first["verdict"], first["kind"], first["culprit"]) == ("problem", "compute", "POWERPNT.EXE")
    detail = agent.ask("query", trace=powerpoint.name, query=first["next"], by="module")
    assert detail["rows"][0]["module"].lower() == "windowscodecs.dll"
    for finding in answer["rows"]:
        assert agent.ask("query", trace=str(powerpoint), query=finding["next"])["rows"]


def test_a_diff_has_a_verdict(serve, testdata):
    agent = serve(testdata)
    change = agent.ask("diff", before="fast.etl", after="slow.etl", by="module")
    assert change["verdict"][0].startswith("Slower by")
    assert change["rows"][0]["delta_ms"] == pytest.approx(2400, rel=0.02)
    parts = {"before_region": "Request#usual", "after_region": "Request#slowest"}
    change = agent.ask("diff", before="request.etl", after="request.etl", **parts)
    assert change["rows"][0]["delta_ms"] == pytest.approx(45, abs=1)


def test_options_are_arguments_or_part_of_the_query(serve, testdata):
    agent = serve(testdata, "--symbols", "programs/mixed")
    for arguments in [
        {"query": "calltree", "root": "main", "fold": ["gfx::*"], "group": {"codec!*": "Codec"}},
        {"query": "calltree --root main --fold 'gfx::*' --group 'codec!*=Codec'"},
    ]:
        rows = agent.ask("query", trace="mixed.etl", **arguments)["rows"]
        assert [row["function"] for row in rows] == ["main", "save_image", "Codec"]
    tools = agent.ask(
        "query", trace="mixed.etl", query="hotspots --by tool", exclude="save_image", not_process="viewer"
    )
    assert [row["self_ms"] for row in tools["rows"]] == [pytest.approx(330, abs=2)]


def test_a_damaged_file_warns_or_fails_and_the_server_goes_on(serve, testdata, inside):
    whole = (testdata / "build.etl").read_bytes()
    (inside / "cut.etl").write_bytes(whole[: len(whole) // 2])
    (inside / "noise.etl").write_bytes(bytes(range(256)) * 64)
    agent = serve(inside)
    assert "noise.etl" in agent.refusal("findings", trace="noise.etl")
    for tool, arguments in [("findings", {}), ("describe", {}), ("sql", {"sql": "SELECT pid FROM processes"})]:
        assert "cut short" in agent.ask(tool, trace="cut.etl", **arguments)["warnings"][0]


def test_a_bad_call_says_how_to_mend_it(serve, inside):
    agent = serve(inside)
    for tool, arguments, words in [
        ("query", {"query": "hotspot"}, "did you mean hotspots"),
        ("query", {}, "--query"),
        ("query", {"query": "hotspots", "proces": "render"}, "did you mean process"),
        ("query", {"query": "hotspots", "time": "soon"}, "cpu, wait or wall"),
        ("query", {"query": "hotspots", "process": "nobody"}, "render.exe"),
        ("query", {"query": "hotspots -o out.csv"}, "'-o'"),
        ("query", {"query": "export out"}, "writes a file"),
        ("sql", {"sql": "SELECT pidd FROM processes"}, "did you mean pid"),
        ("hotspots", {}, "there are findings, query"),
    ]:
        assert words in agent.refusal(tool, trace="mixed.etl", **arguments)
    assert agent.ask("query", trace="mixed.etl", query="summary")["rows"]
    assert [path.name for path in inside.iterdir()] == ["mixed.etl"]


def test_a_long_answer_says_what_was_cut_and_how_to_get_it(serve, testdata):
    agent = serve(testdata)
    question = {"trace": "build.etl", "sql": "SELECT * FROM processes", "process": "make"}
    usual = agent.ask("sql", **question)
    assert (len(usual["rows"]), usual["total_rows"]) == (25, 77)
    assert "25 of 77" in usual["cut"] and "`top`" in usual["cut"]
    more = agent.ask("sql", **question, top=100)
    assert 25 < len(more["rows"]) < 77 and "`max_bytes`" in more["cut"]
    whole = agent.ask("sql", **question, top=100, max_bytes=100_000)
    assert (len(whole["rows"]), whole["cut"]) == (77, None)


def test_describe_lists_what_can_be_asked(serve, testdata):
    agent = serve(testdata)
    everything = agent.ask("describe")
    listed = {(row["kind"], row["name"]) for row in everything["rows"]}
    assert {("query", "stalls"), ("table", "samples"), ("trace", "build.etl")} < listed and not everything["cut"]
    columns = {(row["kind"], row["name"]) for row in agent.ask("describe", name="threads")["rows"]}
    assert {("query column", "tid"), ("table column", "thread_id")} < columns
    assert "8 CPUs" in agent.ask("describe", trace="build.etl")["notes"][0]


def test_a_trace_is_read_again_if_it_changed(serve, testdata, inside):
    agent = serve(inside)
    for sample, tool in [("build.etl", "cc1.exe"), ("pascal.etl", "primes.exe")]:
        shutil.copy(testdata / sample, inside / "latest.etl")
        assert agent.ask("query", trace="latest.etl", query="hotspots --by tool")["rows"][0]["tool"] == tool


def test_traces_stay_loaded_within_the_bound(serve, testdata):
    for megabytes, staying in [(4000, {"fast.etl", "slow.etl"}), (1, {"slow.etl"})]:
        agent = serve(testdata, "--memory", megabytes)
        for trace in ["fast.etl", "slow.etl"]:
            agent.ask("findings", trace=trace)
        assert loaded(agent) == staying


def test_no_argument_leads_outside_its_folders(serve, inside, outside):
    (inside / "link").symlink_to(outside)
    agent, wider = serve(inside), serve(inside, inside, outside)
    for way in [str(outside), "../project-2", "link"]:
        for arguments in [
            {"trace": f"{way}/mixed.etl"},
            {"symbols": way},
            {"rules": f"{way}/rules.toml"},
            {"source": way},
            {"query": f"{way}/mine.sql"},
            {"query": f"{way}/mine.sql --all"},
            {"query": f"hotspots --symbols {way}"},
        ]:
            arguments = {"trace": "mixed.etl", "query": "hotspots"} | arguments
            assert "leads outside" in agent.refusal("query", **arguments)
            assert wider.ask("query", **arguments)["rows"]
        # The same words whether or not there is such a file.
        assert "leads outside" in agent.refusal("findings", trace="mixed.etl", manifest=f"{way}/absent.man")
        assert "leads outside" in agent.refusal("describe", trace=f"{way}/mixed.etl")
        assert "leads outside" in agent.refusal("diff", before="mixed.etl", after=f"{way}/mixed.etl")
        assert "leads outside" in agent.refusal("diff", before="mixed.etl", after="mixed.etl", query=f"{way}/mine.sql")


def test_no_link_in_a_folder_or_export_leads_outside(serve, testdata, inside, outside):
    (inside / "parts").mkdir()
    (inside / "parts/one.etl").symlink_to(outside / "mixed.etl")
    export = shutil.copytree(testdata / "release-0.1/export", inside / "export")
    agent = serve(inside)
    assert agent.ask("query", trace="export", query="processes")["rows"]
    (export / "samples.parquet").symlink_to(shutil.move(export / "samples.parquet", outside))
    for trace in ["parts", "export"]:
        assert "leads outside" in agent.refusal("query", trace=trace, query="processes")


def test_sql_reads_no_file(serve, inside, outside):
    path = outside / "rows.csv"
    path.write_text("word\nPRIVATE\n")
    agent = serve(inside)
    for sql in [f"SELECT * FROM '{path}'", f"SELECT * FROM read_csv('{path}')", f"COPY trace TO '{path}'"]:
        assert "PRIVATE" not in agent.refusal("sql", trace="mixed.etl", sql=sql)
    assert path.read_text() == "word\nPRIVATE\n"


def test_an_archive_brings_its_own_symbols_and_leaves_nothing(serve, inside, outside, tmp_path):
    with zipfile.ZipFile(inside / "sent.zip", "w") as archive:
        archive.write(inside / "mixed.etl", "mixed.etl")
        archive.write(outside / "render.pdb", "../../render.pdb")
    assert has_names(serve(inside), "sent.zip")
    assert list(tmp_path.rglob("render.pdb")) == [outside / "render.pdb"]


def test_only_a_symbol_server_named_at_the_start_is_contacted(serve, inside, tmp_path):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        symbols = f"srv*{tmp_path / 'cache'}*http://127.0.0.1:{server.server_port}/"
        agent = serve(inside, env={"_NT_SYMBOL_PATH": symbols})
        assert "only at the start" in agent.refusal("findings", trace="mixed.etl", symbols=symbols)
        assert not has_names(agent) and not asked
        assert not has_names(serve(inside, "--symbols", symbols)) and asked
        server.shutdown()


@pytest.mark.parametrize("link", ["render.pdb", "symbols", "out/render.pdb"])
def test_no_link_to_symbols_leads_outside(serve, inside, outside, link):
    (inside / "out").mkdir()
    (inside / link).symlink_to(outside if link == "symbols" else outside / "render.pdb")
    assert not has_names(serve(inside), symbols="out")
    assert has_names(serve(inside, inside, outside), symbols="out")


def test_symbols_named_at_the_start_may_be_anywhere(serve, inside, outside):
    assert has_names(serve(inside, "--symbols", outside))
