from pathlib import Path

import pytest

import etl_analyze


@pytest.fixture(autouse=True)
def no_symbol_path(monkeypatch):
    monkeypatch.delenv("_NT_SYMBOL_PATH", raising=False)


@pytest.fixture
def testdata():
    return Path(__file__).resolve().parents[2] / "testdata"


@pytest.fixture
def build(testdata):
    with etl_analyze.open(testdata / "build.etl") as trace:
        yield trace
