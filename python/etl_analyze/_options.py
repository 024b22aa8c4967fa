"""Type hints only. To generate them again: UPDATE_DOCS=1 pytest python/tests/test_hints.py"""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ._keywords import Duration, Paths


class Options(TypedDict, total=False):
    #: NAME|PID: Only these processes and their descendants; a glob, and repeatable
    process: str | int | Sequence[str | int] | None
    #: NAME|PID: Leave out these processes, but not their descendants; a glob, and repeatable
    not_process: str | int | Sequence[str | int] | None
    #: Leave the descendants out
    no_children: bool
    #: NAME|TID: Only these threads
    thread: str | int | Sequence[str | int] | None
    #: NAME: Only stacks that pass through these modules
    module: str | Sequence[str] | None
    #: The whole machine, where the default is one program
    all: bool
    #: T: Start at this time (1.5s, 200ms) or mark
    from_: Duration | None
    #: T: End at this time or mark
    to: Duration | None
    #: GLOB[#N]: Only the time inside these regions: NAME, NAME#N, NAME#slowest, NAME#median, NAME#usual or
    #: NAME[FIELD=VALUE]
    region: str | None
    #: KEY: The grouping, such as line, module or thread
    by: str | None
    #: KIND: The time that a profile counts: cpu (the default), wait or wall
    time: str | None
    #: NAME: What a profile counts in place of time: a hardware counter's name, commit, alloc or event:GLOB
    weight: str | None
    #: Count waiting for work too
    include_idle: bool
    #: GLOB: Which modules are your own code [default: those outside Windows that are no known runtime]
    mine: str | Sequence[str] | None
    #: GLOB: Frames that match FUNCTION or MODULE!FUNCTION give their time to their caller; repeatable
    fold: str | Sequence[str] | None
    #: GLOB=NAME: Neighbouring frames that match become one frame of that name; repeatable
    group: str | Sequence[str] | Mapping[str, object] | None
    #: GLOB: Leave out the stacks with a frame that matches; repeatable
    exclude: str | Sequence[str] | None
    #: FUNCTION: Only stacks through this function, starting there; repeatable
    root: str | Sequence[str] | None
    #: calltree: start from the hot functions and branch to their callers
    bottom_up: bool
    #: DIR: annotate: a folder with the source files
    source: Paths | None
    #: T: stalls: list every spell at least this long
    min: Duration | None
    #: T: parallelism and memory --by time: the length of a row
    step: Duration | None
    #: NAME=VALUE: Your own SQL: adds a column to the params table
    param: str | Sequence[str] | Mapping[str, object] | None
    #: N: what-if: on a machine with this many CPUs
    cores: int | None
    #: N: what-if: with this many steps of a build at once, as make -j
    slots: int | None
    #: TOOL=FACTOR: what-if: with a tool, module or function that computes this many times as fast; repeatable
    faster: str | Sequence[str] | Mapping[str, object] | None
    #: COST: what-if: with this cost taken away; repeatable
    without: str | Sequence[str] | None
    #: Keep secrets and the names of users' folders in a report, timeline, Markdown or text file
    keep_private: bool
    #: N: The number of rows
    top: int | None


class DiffOptions(Options, total=False):
    #: NAME|PID: In place of --process, for BEFORE
    before_process: str | int | Sequence[str | int] | None
    #: NAME|TID: In place of --thread, for BEFORE
    before_thread: str | int | Sequence[str | int] | None
    #: T: In place of --from, for BEFORE
    before_from: Duration | None
    #: T: In place of --to, for BEFORE
    before_to: Duration | None
    #: GLOB[#N]: In place of --region, for BEFORE
    before_region: str | None
    #: NAME|PID: In place of --process, for AFTER
    after_process: str | int | Sequence[str | int] | None
    #: NAME|TID: In place of --thread, for AFTER
    after_thread: str | int | Sequence[str | int] | None
    #: T: In place of --from, for AFTER
    after_from: Duration | None
    #: T: In place of --to, for AFTER
    after_to: Duration | None
    #: GLOB[#N]: In place of --region, for AFTER
    after_region: str | None


class Sources(TypedDict, total=False):
    #: PATH: A folder, symbol store or srv*URL with binaries and PDBs; repeatable. _NT_SYMBOL_PATH is used too
    symbols: Paths | None
    #: Look for no symbols
    no_symbols: bool
    #: FILE: More rules: for the kinds of waits, for whose code a function is, and for reshaping stacks
    rules: Paths | None
    #: FILE: The layouts of a provider's events, where the trace does not describe them; repeatable
    manifest: Paths | None
