"""Large C++ binaries, built on demand, and traces that ask etl-analyze about a binary's addresses."""

import os
import re
import subprocess
from pathlib import Path

from describe import HERE, field, identity, run

ROOT = HERE.parent.parent
GCC = "x86_64-w64-mingw32-g++"
FRAMES = 'SELECT "offset", function, file, line FROM frames ORDER BY "offset", inline_depth'


def runtime_library(compiler: str, name: str) -> Path:
    """One of gcc's own DLLs, which Debian ships with their DWARF."""
    return Path(run(compiler, f"-print-file-name={name}").strip()).resolve()


def numbered_copies(compiled: Path, count: int) -> list[Path]:
    """Renaming the namespace in the object file gives new functions and types without compiling again."""
    paths = [compiled.with_suffix(f".{number}.o") for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(compiled.read_bytes().replace(b"copy0000", b"copy%04d" % number))
    return paths


def with_dwarf(folder: Path, copies: int) -> Path:
    compiled, binary = folder / "gcc.o", folder / "ledger-gcc.dll"
    run(GCC, "-std=c++17", "-O2", "-g", "-c", HERE / "src/ledger.cpp", "-o", compiled)
    run(GCC, "-shared", *numbered_copies(compiled, copies), "-o", binary)
    return binary


def with_pdb(folder: Path, copies: int) -> Path:
    compiled, binary = folder / "clang.o", folder / "ledger-clang.dll"
    gcc = runtime_library(GCC, "libstdc++.a").parent
    clang = ["clang++", "--target=x86_64-w64-mingw32"]
    headers = [f"-isystem{gcc}/include/c++", f"-isystem{gcc}/include/c++/x86_64-w64-mingw32"]
    run(*clang, *headers, "-std=c++17", "-O2", "-g", "-gcodeview", "-c", HERE / "src/ledger.cpp", "-o", compiled)
    link = ["-fuse-ld=lld", "-shared", f"-L{gcc}", f"-Wl,--pdb={binary.with_suffix('.pdb')}"]
    run(*clang, *link, "-Wl,--exclude-all-symbols", *numbered_copies(compiled, copies), "-o", binary)
    # llvm-symbolizer ignores the PDB of a binary that has any DWARF, as MinGW's start-up code does.
    run("llvm-strip-19", "--strip-debug", binary)
    return binary


def image_base(binary: Path) -> int:
    return int(field(run("llvm-readobj-19", "--file-headers", binary), r"ImageBase: (\w+)"), 16)


def instructions(binary: Path) -> dict[int, str]:
    """Every instruction in the binary's code, by its offset."""
    base = image_base(binary)
    listing = run("llvm-objdump-19", "--disassemble", "--no-show-raw-insn", binary)
    found = re.findall(r"^ *([0-9a-f]+): \s*(.*)", listing, re.MULTILINE)
    return {int(address, 16) - base: instruction for address, instruction in found}


def write_trace(folder: Path, binary: Path, offsets: list[int]) -> Path:
    """A trace with one sample at each offset."""
    generator, image, trace = (folder / name for name in ("make-address-trace", "image.map", "addresses.etl"))
    if not generator.exists():
        source = ROOT / "examples/make-address-trace.rs"
        environment = {**os.environ, "CARGO_MANIFEST_DIR": str(ROOT)}
        subprocess.run(["rustc", "--edition=2024", source, "-o", generator], check=True, env=environment)
    image.write_text(identity(binary))
    lines = "".join(f"{offset:x}\n" for offset in offsets)
    subprocess.run([generator, binary.name, image, trace], input=lines, text=True, check=True)
    return trace


def frames_command(etl_analyze: Path, trace: Path, binary: Path) -> list[str | Path]:
    """Prints each address's functions and lines as CSV, the innermost first."""
    return [etl_analyze, trace, "sql", FRAMES, "--symbols", binary.parent, "--format", "csv"]
