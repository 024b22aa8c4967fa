"""The child process that holds the open traces."""

import contextlib
import importlib.metadata
import io
import json
import os
import subprocess
import threading
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from ._errors import BY_KIND, Error

PROGRAM = "etl-analyze.exe" if os.name == "nt" else "etl-analyze"


def _binary() -> str:
    """The one built from the same source as this package, whatever is on the PATH."""
    checkout = Path(__file__).resolve().parents[2]
    candidates = _in_wheel()
    remedy = "is missing from this installation; install the package again"
    if (checkout / "Cargo.toml").is_file():
        built = checkout / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / PROGRAM
        candidates.insert(0, built)
        remedy = f"is not at {built}; run `cargo build --release` in {checkout}"
    for path in candidates:
        if path.is_file():
            return str(path)
    raise Error(f"the etl-analyze program {remedy}")


def _in_wheel() -> list[Path]:
    try:
        files = importlib.metadata.files("etl-analyze") or []
    except importlib.metadata.PackageNotFoundError:
        return []
    return [Path(file.locate()) for file in files if file.name == PROGRAM]


def table_names() -> list[str]:
    listing = subprocess.run([_binary(), "tables", "--format", "json"], check=True, capture_output=True).stdout
    return list(dict.fromkeys(column["table"] for column in json.loads(listing)))


def _read_reply(replies: IO[bytes]) -> tuple[dict[str, Any], list[pl.DataFrame]]:
    """A number is the length of a piece of the rows, and an object ends the reply."""
    pieces = []
    while isinstance(line := json.loads(replies.readline()), int):
        arrow = replies.read(line)
        if len(arrow) < line:
            raise EOFError
        pieces.append(pl.read_ipc(io.BytesIO(arrow)))
    return line, pieces


class Worker:
    """Starts when it is first needed, and stops when no trace is open. A new one opens traces again."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._open: set[int] = set()
        self._closed: list[int] = []

    def ask(self, request: dict[str, Any]) -> tuple[dict[str, Any], pl.DataFrame]:
        with self._lock:
            self._open.update(trace["id"] for trace in request["traces"])
            reply, pieces = self._exchange(request)
        if "error" in reply:
            is_unknown_keyword = reply["error"].startswith("unexpected keyword argument")
            raise (TypeError if is_unknown_keyword else BY_KIND.get(reply["kind"], Error))(reply["error"])
        # Joining the pieces into one block would take as much memory again.
        return reply, pl.concat(pieces, rechunk=False) if pieces else pl.DataFrame()

    def close(self, trace_id: int) -> None:
        """Never waits for the lock, since the garbage collector may call this in the middle of a request."""
        self._closed.append(trace_id)
        if self._lock.acquire(blocking=False):
            try:
                if self._process and self._open.difference(self._closed):
                    self._exchange({"action": "open", "traces": []})
                else:
                    self._stop()
            finally:
                self._lock.release()

    def _exchange(self, request: dict[str, Any]) -> tuple[dict[str, Any], list[pl.DataFrame]]:
        closed = [self._closed.pop() for _ in range(len(self._closed))]
        self._open.difference_update(closed)
        line = json.dumps({"name": "", **request, "close": closed}).encode() + b"\n"
        if self._process is None or self._process.poll() is not None:
            self._stop()
            # Its own session, or on Windows its own group, keeps the terminal's Ctrl-C from it while it is idle.
            self._process = subprocess.Popen(
                [_binary(), "serve-python"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        requests, replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        try:
            requests.write(line)
            requests.flush()
            return _read_reply(replies)
        except (OSError, EOFError, json.JSONDecodeError) as cause:
            raise Error(f"etl-analyze stopped with status {self._stop()}; it may have run out of memory") from cause
        except BaseException:
            # After Ctrl-C the reply would be taken for the next request's.
            self._process.kill()
            self._stop()
            raise

    def _stop(self) -> int | None:
        """It ends when its pipes close, and removes what it unpacked."""
        process, self._process = self._process, None
        if process is None:
            return None
        with contextlib.suppress(OSError), process:
            pass
        return process.wait()


WORKER = Worker()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WORKER.forget)
