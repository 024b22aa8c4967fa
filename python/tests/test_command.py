"""The installed command, where a test needs the control over signals and limits that Python gives."""

import os
import signal
import subprocess
import sysconfig
from pathlib import Path

import pytest

resource = pytest.importorskip("resource")

COMMAND = Path(sysconfig.get_path("scripts")) / "etl-analyze"
MANY_ROWS = "SELECT * FROM samples CROSS JOIN (SELECT pid FROM processes) AS every"


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(params=["export", "new export", "dataset", "file"])
def writing(request, testdata, tmp_path):
    """A command that writes into tmp_path, where an earlier run has left its output."""
    arguments = {
        "export": ["export", tmp_path / "out"],
        "new export": ["export", tmp_path / "new"],
        "dataset": ["export", "--dataset", tmp_path / "many"],
        "file": ["sql", MANY_ROWS, "-o", tmp_path / "out.json"],
    }[request.param]
    if request.param != "new export":
        subprocess.run([COMMAND, testdata / "fast.etl", *arguments], check=True)
    return [COMMAND, testdata / "build.etl", *arguments]


def test_ctrl_c_leaves_everything_as_it_was(writing, tmp_path):
    def default_signals():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        os.nice(19)

    def is_writing():
        return any(
            name.startswith(".etl-analyze-") for _, folders, files in os.walk(tmp_path) for name in [*folders, *files]
        )

    before = snapshot(tmp_path)
    with subprocess.Popen(writing, preexec_fn=default_signals) as process:  # noqa: PLW1509 (no other thread forks)
        while not is_writing():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert snapshot(tmp_path) == before


def test_a_full_disk_leaves_everything_as_it_was(writing, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    before = snapshot(tmp_path)
    result = subprocess.run(writing, preexec_fn=limit_files, check=False, capture_output=True, text=True)
    assert (result.returncode, "File too large" in result.stderr) == (1, True), result.stderr
    assert snapshot(tmp_path) == before
