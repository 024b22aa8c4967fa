"""Writes NAME.map and NAME.lines beside each binary, from what GNU binutils and LLVM say of it. `build` runs this."""

import re
import subprocess
import uuid
from pathlib import Path

HERE = Path(__file__).parent
Function = tuple[int, int, str]

# No tool demangles Free Pascal, so these come from the sources. Keys are the debug names in upper case.
PASCAL = {
    "MAIN": "main",
    "FINDPRIMES": "primes.FindPrimes",
    "CROSSOUT": "sieve.TSieve.CrossOut",
    "RUN": "sieve.TSieve.Run",
    "COUNTPRIMES": "sieve.TSieve.CountPrimes",
    "DIGITSUM": "sieve.DigitSum",
    "LASTDIGIT": "sieve.DigitSum.LastDigit",
}
# Binaries without debug information, and the build of the same code that has it.
TWINS = {
    "stripped/viewer.exe": "mixed/viewer.exe",
    "stripped/render.exe": "mixed/render.exe",
    "stripped/codec.dll": "mixed/codec.dll",
    "variants/coff/shapes.exe": "variants/shapes.exe",
    "variants/coff/ranking.exe": "variants/ranking.exe",
    "variants/exports/codec.dll": "variants/x86/codec.dll",
    "variants/publics/render.exe": "mixed/render.exe",
    "variants/debuglink/viewer.exe": "mixed/viewer.exe",
}


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def field(text: str, pattern: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""


def pdb_functions(pdb: Path) -> list[Function]:
    """The code of these programs is all in section 1, at 0x1000."""
    pattern = r"S_[GL]PROC32 .*?`(.*)`\n.*addr = 0001:(\d+), code size = (\d+)"
    found = re.findall(pattern, run("llvm-pdbutil-19", "dump", "-symbols", pdb))
    return [(0x1000 + int(offset), int(size), name) for name, offset, size in found]


def dwarf_functions(binary: Path, base: int) -> list[Function]:
    symbols = {
        int(address, 16): name
        for address, name in re.findall(r"(\w+) [Tt] (_Z\S+)", run("x86_64-w64-mingw32-nm", binary))
    }
    functions = []
    for entry in run("llvm-dwarfdump-19", binary).split("\n\n"):
        if "DW_TAG_subprogram" in entry and "DW_AT_low_pc" in entry:
            low, high = (int(field(entry, rf"DW_AT_{end}_pc\s+\((\w+)"), 16) for end in ("low", "high"))
            name = run("c++filt", "-p", symbols[low]).strip() if low in symbols else field(entry, r'name\s+\("(.*)"')
            functions.append((low - base, high - low, name))
    return functions


def stabs_functions(binary: Path, base: int) -> list[Function]:
    pattern = r"FUN +\d+ +\d+ +(\w+) \d+ +(\w+):.*?RBRAC +\d+ +\d+ +(\w+)"
    found = re.findall(pattern, run("x86_64-w64-mingw32-objdump", "-G", binary), re.DOTALL)
    return [(int(start, 16) - base, int(size, 16), name) for start, name, size in found]


def pascal_name(debug_name: str, keeps_case: bool) -> str:
    unit, dot, rest = PASCAL[debug_name.upper().split("__")[-1].lstrip("$")].partition(".")
    return unit + dot + (rest if keeps_case else rest.upper())


def functions_of(binary: Path) -> list[Function]:
    relative = binary.relative_to(HERE).as_posix()
    headers = run("llvm-readobj-19", "--file-headers", "--sections", "--coff-exports", binary)
    exports = {int(rva, 16): name for name, rva in re.findall(r"Name: (\w+)\n +RVA: (\w+)", headers)}
    if relative in TWINS:
        functions = functions_of(HERE / TWINS[relative])
        if relative.startswith("stripped"):
            return [(rva, size, exports.get(rva, f"sub_{rva:x}")) for rva, size, _ in functions]
        if relative.startswith("variants/exports"):
            return [(rva, size, exports[rva]) for rva, size, _ in functions if rva in exports]
        return functions
    if binary.with_suffix(".pdb").exists():
        return pdb_functions(binary.with_suffix(".pdb"))
    base = int(field(headers, r"ImageBase: (\w+)"), 16)
    functions = stabs_functions(binary, base) if ".stab" in headers else dwarf_functions(binary, base)
    if binary.name.startswith("primes"):
        return [(rva, size, pascal_name(name, relative == "pascal/primes.exe")) for rva, size, name in functions]
    return functions


def identity(binary: Path) -> str:
    text = run("llvm-readobj-19", "--file-headers", "--coff-debug-directory", binary)
    size = int(field(text, r"SizeOfImage: (\d+)"))
    stamp = int(field(text, r"TimeDateStamp: .*\((\w+)\)"), 16)
    checksum = int(field(text, r"CheckSum: (\w+)"), 16)
    guid = field(text, r"PDBGUID: \{(.*)\}")
    pdb = [guid and uuid.UUID(guid).bytes_le.hex(), field(text, r"PDBAge: (\d+)"), field(text, r"PDBFileName: (.*)")]
    return f"image {size:x} {stamp:x} {checksum:x} " + " ".join(part or "-" for part in pdb)


def frames_at(binary: Path, rvas: list[int]) -> list[list[str]]:
    """For each address its function, file:line, function, file:line, ..., from the innermost out."""
    base = int(field(run("llvm-readobj-19", "--file-headers", binary), r"ImageBase: (\w+)"), 16)
    addresses = [hex(base + rva) for rva in rvas]
    if binary.with_suffix(".pdb").exists():
        text = run(
            "llvm-symbolizer-19", "--output-style=GNU", "-a", "-i", "--functions=short", f"--obj={binary}", *addresses
        )
    else:
        with_dwarf = binary.with_suffix(".debug") if binary.with_suffix(".debug").exists() else binary
        text = run("x86_64-w64-mingw32-addr2line", "-a", "-i", "-f", "-e", with_dwarf, *addresses)
    text = re.sub(r" \(discriminator \d+\)|@\d+(?=\n)", "", text)
    # On Linux, addr2line takes C:/src for a relative path and puts the compiler's folder before it again.
    text = re.sub(r"^.*/(?=C:/)", "", text, flags=re.MULTILINE).replace("//", "/").replace(":?", ":0")
    for mangled in set(re.findall(r"^_Z\w+$", text, re.MULTILINE)):
        text = text.replace(mangled + "\n", run("c++filt", "-p", mangled))
    return [answer.splitlines() for answer in re.split(r"^0x\w+\n", text, flags=re.MULTILINE)[1:]]


def line_table(binary: Path, functions: list[Function]) -> str:
    """Asks about every byte of every function, and lists the addresses where the answer changes."""
    rvas = [rva for start, size, _ in functions for rva in range(start, start + size)]
    # Of two lines at one address in a PDB the first has no code, yet llvm-symbolizer gives it one byte.
    pdb = binary.with_suffix(".pdb")
    records = run("llvm-pdbutil-19", "dump", "-l", pdb) if pdb.exists() else ""
    doubled = {0x1000 + int(offset, 16) for offset in re.findall(r"(\w{8}) !\s+\d+ \1", records)}
    rows, previous = [], None
    for rva, frames in zip(rvas, frames_at(binary, [rva + (rva in doubled) for rva in rvas]), strict=True):
        if frames != previous:
            rows.append("\t".join([f"{rva:x}", *frames]) + "\n")
        previous = frames
    return "".join(rows)


def main() -> None:
    for binary in sorted([*HERE.rglob("*.exe"), *HERE.rglob("*.dll")]):
        functions = sorted(functions_of(binary))
        lines = [identity(binary)]
        lines += [f"function {rva:x} {size:x} {name}" for rva, size, name in functions]
        binary.with_suffix(".map").write_text("\n".join(lines) + "\n")
        if binary.relative_to(HERE).as_posix() not in TWINS or binary.with_suffix(".debug").exists():
            binary.with_suffix(".lines").write_text(line_table(binary, functions))


if __name__ == "__main__":
    main()
