"""Compares etl-analyze's function, inline chain and line with GNU addr2line's and llvm-symbolizer's, at every
instruction of the fixtures, of a C++ library built by gcc and by clang, and of gcc's own libstdc++ and libgomp.

usage: python3 oracle.py ETL-ANALYZE
"""

import bisect
import csv
import functools
import io
import posixpath
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import large
from describe import HERE, run, stabs_functions


class Frame(NamedTuple):
    function: str
    file: str
    line: int


Chain = list[Frame]
GNU = ["x86_64-w64-mingw32-addr2line", "-a", "-i", "-f", "-e"]
LLVM = ["llvm-symbolizer-19", "--output-style=GNU", "-a", "-i", "--no-demangle", "--obj"]
PADDING = re.compile(r"nop|int3|udf|leal\s+\((%e.i)(,%eiz)?\), \1|addb\s+%al, \(%[er]ax\)")


@functools.cache
def frame(function: str, file: str, line: str) -> Frame:
    """A file without a line says nothing. On Linux, addr2line takes `C:/src` for a relative path."""
    number = int(line) if line.isdigit() else 0
    path = posixpath.normpath(re.sub(r".*/(?=C:/)", "", file.replace("\\", "/")))
    return Frame(function, path if number else "", number)


def pipe(command: list[str], text: str) -> str:
    return subprocess.run(command, input=text, check=True, capture_output=True, text=True).stdout


def demangled(names: set[str]) -> dict[str, str]:
    itanium = [name for name in names if re.match("_?_Z", name)]
    plain = pipe(["c++filt", "-p"], "\n".join(name.replace("__Z", "_Z", 1) for name in itanium)).splitlines()
    msvc = [name for name in names if re.match(r"\?.*@", name)]
    omitted = [f"--no-{part}" for part in ("access-specifier", "calling-convention", "member-type", "return-type")]
    plain += pipe(["llvm-undname-19", *omitted], "".join(f"{name}\n" for name in msvc)).splitlines()[1::3]
    return dict(zip(itanium + msvc, plain, strict=True))


def ask_tool(tool: list[str], binary: Path, offsets: list[int]) -> dict[int, Chain]:
    base = large.image_base(binary)
    with_dwarf = binary.with_suffix(".debug") if binary.with_suffix(".debug").exists() else binary
    text = pipe([*tool, str(with_dwarf)], "".join(f"{base + offset:#x}\n" for offset in offsets))
    text = re.sub(r" \(discriminator \d+\)", "", text)
    # llvm-symbolizer takes the outermost name from the linker, which in 32-bit code puts an underscore first.
    prefix = "_" if tool == LLVM and "I386" in run("llvm-readobj-19", "--file-headers", binary) else ""
    plain = demangled(set(text.splitlines()))
    chains = {}
    for offset, answer in zip(offsets, re.split(r"^0x\w+\n", text, flags=re.MULTILINE)[1:], strict=True):
        lines = answer.splitlines()
        lines[-2] = lines[-2] if lines[-2] in plain else lines[-2].removeprefix(prefix)
        pairs = zip(lines[::2], lines[1::2], strict=True)
        chains[offset] = [frame(plain.get(name, name), *place.rsplit(":", 1)) for name, place in pairs]
    return chains


def ask_us(etl_analyze: Path, folder: Path, binary: Path, offsets: list[int]) -> dict[int, Chain]:
    text = run(*large.frames_command(etl_analyze, large.write_trace(folder, binary, offsets), binary))
    chains = defaultdict(list)
    for offset, *columns in list(csv.reader(io.StringIO(text)))[1:]:
        chains[int(offset)].append(frame(*columns))
    return chains


@functools.cache
def parts(name: str) -> list[str]:
    """The scopes and the function, without the types, which every demangler spells in its own way."""
    name = re.sub(r"[`(]anonymous namespace[')]", "anonymous", name)
    name = re.sub(r"\[abi:\w+\]|@\d+$|\.(cold|isra|part|constprop)\b.*", "", name)
    name = re.sub(r"\boperator ?(\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)", lambda found: "op" + found[1].encode().hex(), name)
    while (shorter := re.sub(r" ?<[^<>]*>|\([^()]*\)( const)?", "", name)) != name:
        name = shorter
    name = re.sub(r"\boperator (?!new|delete).*", "conversion", name)
    name = re.sub(r"\bbasic_(string|istream|ostream|iostream)\b", r"\1", name)
    return re.split(r"::|\.", name.replace(" ", ""))


@functools.cache
def is_same_function(ours: str, theirs: str, is_pascal: bool) -> bool:
    """We add the scopes where the tools give a bare name."""
    if theirs.startswith("_Z"):  # c++filt cannot demangle templated conversion operators
        return parts(ours)[-1] == "conversion" and f"{parts(ours)[-2]}cv" in theirs
    if is_pascal:
        theirs = theirs.replace("__", ".").lstrip("$")
    return parts(ours)[-len(parts(theirs)) :] == parts(theirs)


def is_same(ours: Chain, theirs: Chain) -> bool:
    return [frame[1:] for frame in ours] == [frame[1:] for frame in theirs] and all(
        is_same_function(one.function, other.function, one.file.endswith(".pas"))
        for one, other in zip(ours, theirs, strict=True)
    )


class SymbolTable:
    """Every name that nm lists for the last symbol at or before an address; the tools pick any one."""

    def __init__(self, binary: Path) -> None:
        base = large.image_base(binary)
        pdb = binary.with_suffix(".pdb")
        listing = "" if pdb.exists() else run("x86_64-w64-mingw32-nm", binary)
        symbols = re.findall(r"^(\w+) (\w) ([^.].*)", listing, re.MULTILINE)
        plain = demangled({name for _, _, name in symbols})
        self.unwind_records = [name for _, _, name in symbols if name.startswith("$unwind$")]
        self.names = defaultdict(list)
        for address, kind, name in symbols:
            if kind in "tT":
                self.names[int(address, 16) - base].append(plain.get(name, name))
        if pdb.exists():
            publics = run("llvm-pdbutil-19", "dump", "--publics", pdb)
            for name, offset in re.findall(r"`(.*)`\n.*addr = 0001:(\d+)", publics):
                self.names[0x1000 + int(offset)].append(name)
        self.starts = sorted(self.names)

    def start(self, offset: int) -> int:
        index = bisect.bisect_right(self.starts, offset)
        return self.starts[index - 1] if index else 0

    def at(self, offset: int) -> list[str]:
        return self.names[self.start(offset)]


@functools.cache
def is_symbol_of(function: str, symbol: str) -> bool:
    if "$" in symbol:  # Free Pascal's, which no tool demangles
        return all(part in symbol for part in parts(function))
    return parts(function) in (parts(symbol), parts(symbol.removeprefix("_")))


@functools.cache
def shared_inline_ids(pdb: Path) -> set[int]:
    """clang may give two inlined overloads one id. These are the distances between the lines where such pairs start."""
    starts = defaultdict(set)
    for inlinee, line in re.findall(r"(0x\w+) \| +(\d+) \|", run("llvm-pdbutil-19", "dump", "--il", pdb)):
        starts[inlinee].add(int(line))
    return {one - other for lines in starts.values() for one in lines for other in lines}


def pdb_exception(ours: Chain, theirs: Chain, pdb: Path) -> str | None:
    if len(ours) != len(theirs):
        return None
    if not ours[-1].line and is_same([*ours[:-1], theirs[-1]._replace(function=ours[-1].function)], theirs):
        return "without a line in the PDB, where llvm-symbolizer takes the next" if len(ours) > 1 else None
    if all(one.line - other.line in shared_inline_ids(pdb) for one, other in zip(ours, theirs, strict=True)):
        moved = [one._replace(line=other.line) for one, other in zip(ours, theirs, strict=True)]
        return "in overloads that the PDB cannot tell apart" if is_same(moved, theirs) else None
    return None


def verdict(ours: Chain, answers: dict[str, Chain], is_padding: bool, table: SymbolTable, offset: int) -> str | None:
    """Which tool we agree with, or why we need not. `None` is a fault."""
    for tool, theirs in answers.items():
        if is_same(ours, theirs):
            return f"equal to {tool}"
    function = ours[-1].function
    is_unnamed = bool(re.fullmatch(r"\[.*\]|sub_[0-9a-f]+", function))
    if is_padding:
        return "padding that never runs"
    is_listed = any(is_symbol_of(function, symbol) for symbol in table.at(offset))
    if not any(frame.line for chain in [ours, *answers.values()] for frame in chain):
        if is_listed:
            return "without lines, named as by nm"
        if is_unnamed:
            return "without lines, left unnamed"
        if any(is_symbol_of(function, symbol) for symbol in table.unwind_records):
            return "private Pascal routines, named after their unwind records"
    return None


def ask_tools(binary: Path, offsets: list[int]) -> dict[str, dict[int, Chain]]:
    llvm = ask_tool(LLVM, binary, offsets)
    if binary.with_suffix(".pdb").exists():
        # Of two lines at one address the first has no code, yet llvm-symbolizer gives it that one byte.
        later = ask_tool(LLVM, binary, [offset + 1 for offset in offsets])
        second_bytes = {offset: later[offset + 1] if offset + 1 not in llvm else llvm[offset] for offset in offsets}
        return {"llvm-symbolizer": llvm, "llvm-symbolizer at the second byte": second_bytes}
    gnu = ask_tool(GNU, binary, offsets)
    if ".stab" in run("llvm-readobj-19", "--sections", binary):
        functions = stabs_functions(binary, large.image_base(binary))
        # addr2line gives the last line in the stabs to all the code after it.
        inside = {offset for start, size, _ in functions for offset in range(start, start + size)}
        gnu = {offset: chain if offset in inside else [Frame("??", "", 0)] for offset, chain in gnu.items()}
    return {"addr2line": gnu, "llvm-symbolizer": llvm}


def check(etl_analyze: Path, folder: Path, binary: Path) -> bool:
    instructions = large.instructions(binary)
    answers = ask_tools(binary, list(instructions))
    ours, table = ask_us(etl_analyze, folder, binary, list(instructions)), SymbolTable(binary)
    verdicts, is_after_exit = {}, False
    for offset, instruction in instructions.items():
        theirs = {tool: chains[offset] for tool, chains in answers.items()}
        is_padding = is_after_exit and bool(PADDING.match(instruction))
        verdicts[offset] = verdict(ours[offset], theirs, is_padding, table, offset)
        if verdicts[offset] is None and (pdb := binary.with_suffix(".pdb")).exists():
            verdicts[offset] = pdb_exception(ours[offset], theirs["llvm-symbolizer"], pdb)
        is_after_exit = is_padding or instruction.startswith(("ret", "jmp", "call", "ud2", "int3"))
    counts = Counter(verdicts.values())
    label = binary.relative_to(HERE) if binary.is_relative_to(HERE) else binary.name
    print(f"{label}:", ", ".join(f"{count} {why or 'WRONG'}" for why, count in counts.most_common()), flush=True)
    for offset in [offset for offset, why in verdicts.items() if why is None][:5]:
        print(f"  {offset:#x} {instructions[offset]}: {ours[offset]}")
        for tool, chains in answers.items():
            print(f"    {tool}: {chains[offset]}")
    return None not in counts and any(why and why.startswith("equal") for why in counts)


def check_stripped(etl_analyze: Path, folder: Path, binary: Path) -> bool:
    """From exports and the unwind table alone, code may go unnamed but never to another function."""
    stripped = folder / "stripped" / f"stripped-{binary.name}"
    stripped.parent.mkdir(exist_ok=True)
    run("x86_64-w64-mingw32-strip", binary, "-o", stripped)
    offsets = [offset for offset, instruction in large.instructions(binary).items() if not PADDING.match(instruction)]
    table, counts = SymbolTable(binary), Counter[str]()
    for offset, [(function, _, _)] in ask_us(etl_analyze, folder, stripped, offsets).items():
        if function.startswith("["):
            counts["unnamed"] += 1
        elif any("TOR_LIST__" in symbol for symbol in table.at(offset)):
            counts["in the linker's lists, which are not code"] += 1
        elif function == f"sub_{table.start(offset):x}":
            counts["in the right sub_"] += 1
        elif any(is_symbol_of(function, symbol) for symbol in table.at(offset)):
            counts["in the right export"] += 1
        else:
            counts["WRONG"] += 1
            if counts["WRONG"] <= 5:
                print(f"  {offset:#x}: {function}, not {table.at(offset)}")
    print(f"{stripped.name}:", ", ".join(f"{count} {why}" for why, count in counts.most_common()), flush=True)
    return not counts["WRONG"] and counts["in the right export"] > 0


def main() -> None:
    etl_analyze = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        binaries = [path for path in sorted(HERE.rglob("*")) if path.suffix in (".exe", ".dll")]
        binaries = [path for path in binaries if path.with_suffix(".lines").exists()]
        binaries += [large.with_dwarf(folder, 2), large.with_pdb(folder, 2)]
        libraries = [
            large.runtime_library(large.GCC, "libstdc++-6.dll"),
            large.runtime_library("i686-w64-mingw32-gcc", "libgomp-1.dll"),
        ]
        results = [check(etl_analyze, folder, binary) for binary in binaries + libraries]
        results += [check_stripped(etl_analyze, folder, binary) for binary in libraries]
    if not all(results):
        sys.exit("etl-analyze differs from the tools")


if __name__ == "__main__":
    main()
