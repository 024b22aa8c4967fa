import contextlib
import json
import sysconfig
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import etl_analyze

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def no_symbol_path(monkeypatch):
    monkeypatch.delenv("_NT_SYMBOL_PATH", raising=False)


@pytest.fixture
def testdata():
    return CHECKOUT / "testdata"


@pytest.fixture
def powerpoint():
    """A real trace, in which PowerPoint's window freezes while it decodes pictures."""
    path = CHECKOUT.parent / "shared/traces/bigfiles-slow-ppt-win7.etl"
    if not path.exists():
        pytest.skip("needs the real traces in ../shared")
    return path


@pytest.fixture
def command():
    return Path(sysconfig.get_path("scripts")) / "etl-analyze"


@pytest.fixture
def build(testdata):
    with etl_analyze.open(testdata / "build.etl") as trace:
        yield trace


class Agent:
    """The protocol's official client, with calls that wait."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool, arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        assert len(result.content[0].text.encode()) <= arguments.get("max_bytes", 16_000)
        return result

    def ask(self, tool, **arguments):
        result = self.call(tool, arguments)
        assert not result.is_error, result.structured_content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.call(tool, arguments)
        assert result.is_error, result.structured_content
        return result.structured_content["error"]


@pytest.fixture
def serve(command):
    """Starts `etl-analyze mcp` in a folder, with any more words."""
    with start_blocking_portal() as portal, contextlib.ExitStack() as servers:

        def start(folder, *words, env=None):
            server = StdioServerParameters(command=str(command), args=["mcp", *map(str, words)], cwd=folder, env=env)
            client = portal.wrap_async_context_manager(Client(server, read_timeout_seconds=120))
            return Agent(portal, servers.enter_context(client))

        yield start
