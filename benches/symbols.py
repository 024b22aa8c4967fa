"""Times etl-analyze against llvm-symbolizer on 100,000 distinct addresses of a large C++ binary, DWARF and PDB.

usage: python3 benches/symbols.py ETL-ANALYZE

Both give the function, inline chain, file and line of every address; etl-analyze also reads the addresses from a
trace. Fails unless etl-analyze is the faster. It needs the Debian packages that .ci/checks/symbols installs.
"""

import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "testdata/programs"))
import large

ADDRESSES = 100_000
COPIES = 100
RUNS = 3


def seconds(command: list[str | Path], addresses: str, output: Path) -> float:
    with output.open("w") as file:
        start = time.perf_counter()
        subprocess.run(command, input=addresses, stdout=file, text=True, check=True)
        return time.perf_counter() - start


def compare(etl_analyze: Path, folder: Path, kind: str, binary: Path, symbols: Path) -> bool:
    offsets = sorted(random.Random(1).sample(list(large.instructions(binary)), ADDRESSES))
    base = large.image_base(binary)
    addresses = "".join(f"{base + offset:#x}\n" for offset in offsets)
    ours = large.frames_command(etl_analyze, large.write_trace(folder, binary, offsets), binary)
    commands: dict[str, list[str | Path]] = {
        "llvm": ["llvm-symbolizer-19", "--inlines", f"--obj={binary}"],
        "ours": ours,
        "one": [*ours, "--jobs", "1"],
    }
    runs = [{name: seconds(commands[name], addresses, folder / name) for name in commands} for _ in range(RUNS)]
    best = {name: min(times[name] for times in runs) for name in commands}

    with (folder / "ours").open() as file:
        frames = [row for row in csv.DictReader(file) if row["line"]]
    if len({row["offset"] for row in frames}) < ADDRESSES * 0.8:
        sys.exit(f"{kind}: most addresses should have a source line, so this timing would mean nothing")
    print(
        f"{kind}, {symbols.stat().st_size / 1e6:.0f} MB, {len(frames):,} frames: llvm-symbolizer {best['llvm']:.2f} s,",
        f"etl-analyze {best['ours']:.2f} s ({best['llvm'] / best['ours']:.1f}x),",
        f"with --jobs 1 {best['one']:.2f} s ({best['llvm'] / best['one']:.1f}x)",
        flush=True,
    )
    return best["ours"] < best["llvm"]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    etl_analyze = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gcc, clang = large.with_dwarf(folder, COPIES), large.with_pdb(folder, COPIES)
        cases = [("DWARF", gcc, gcc), ("PDB", clang, clang.with_suffix(".pdb"))]
        results = [compare(etl_analyze, folder, *case) for case in cases]
    if not all(results):
        sys.exit("llvm-symbolizer was faster")


if __name__ == "__main__":
    main()
