"""Every way of asking gives the same findings."""

import html
import json
import os
import subprocess
from pathlib import Path

import pytest

import etl_analyze

CHECKOUT = Path(__file__).resolve().parents[2]
#: Built by `cargo build --release --example why-slow`.
RUST = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/examples/why-slow"


def output(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", ["packets.etl", "build.etl", "powerpoint"])
def test_the_same_findings_everywhere(name, request, command, serve, testdata, tmp_path):
    path = request.getfixturevalue(name) if name == "powerpoint" else testdata / name
    findings = json.loads(output(command, path, "findings", "--format", "json"))
    assert findings[0]["verdict"] == "problem"

    with etl_analyze.open(path) as trace:
        summary = trace.summary()
        assert trace.findings().to_dicts() == summary.rows.to_dicts() == findings
        export, report = trace.export(tmp_path / "export"), trace.report(tmp_path / "report.html")
    assert summary.verdict[0] == output(command, path).splitlines()[0]

    assert json.loads(output(command, export, "findings", "--format", "json")) == findings

    verdict, rows = output(RUST, path).split("\n\n")
    rows = [(kind, float(cost), evidence) for kind, cost, evidence in (row.split("\t") for row in rows.splitlines())]
    assert rows == [(row["kind"], row["cost_ms"], row["evidence"]) for row in findings]
    assert verdict.splitlines() == summary.verdict

    answer = serve(path.parent).ask("findings", trace=path.name)
    assert (answer["verdict"], answer["rows"]) == (summary.verdict, findings)

    page = html.unescape(report.read_text("utf-8"))
    for finding in findings:
        assert finding["evidence"] in page or json.dumps(finding["evidence"], ensure_ascii=False) in page
