//! The table of `docs/performance.md`: whole processes, as ratios to `md5sum` on the same file in the same run.
//!
//! Needs `md5sum` and GNU `time`. The rows for the real trace need `../shared`, and the peer needs dissect.etl.

use std::error::Error;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

mod inputs;
#[path = "../tests/synthetic/mod.rs"]
mod synthetic;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const GB: u64 = 1_000_000_000;
const RUNS: usize = 5;
const REAL_TRACE: &str = "../shared/traces/bigfiles-slow-ppt-win7.etl";
const COUNT_WITH_DISSECT: &str =
    "import sys; from dissect.etl import ETL; print(sum(1 for b in ETL(open(sys.argv[1], 'rb')).buffers() for _ in b))";

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

/// The best time of `runs`, with the file cached, and the most resident memory.
fn measure(runs: usize, file: &Path, program: impl AsRef<OsStr>, before: &[&str], after: &[&str]) -> Result<Cost> {
    let mut cost = Cost { seconds: f64::MAX, bytes: 0.0 };
    std::io::copy(&mut std::fs::File::open(file)?, &mut std::io::sink())?;
    for _ in 0..runs {
        let mut command = Command::new("time");
        command.args(["-f", "%M"]).arg(&program).args(before).arg(file).args(after).stdout(Stdio::null());
        let start = Instant::now();
        let output = command.output()?;
        cost.seconds = cost.seconds.min(start.elapsed().as_secs_f64());
        let printed = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Err(format!("{command:?} failed: {printed}").into());
        }
        cost.bytes = cost.bytes.max(1024.0 * printed.lines().last().unwrap_or_default().parse::<f64>()?);
    }
    Ok(cost)
}

/// Every buffer but the first, of a trace whose buffers have one size.
fn compress(plain: &Path, out: &Path) -> Result<()> {
    let bytes = std::fs::read(plain)?;
    let size = u32::from_le_bytes(*bytes.first_chunk().ok_or("an empty trace")?) as usize;
    let mut packed = bytes[..size].to_vec();
    bytes.chunks(size).skip(1).for_each(|buffer| packed.extend(synthetic::compressed_buffer(buffer)));
    Ok(std::fs::write(out, packed)?)
}

struct Bench {
    binary: PathBuf,
    folder: PathBuf,
}

impl Bench {
    /// Inputs are kept for the next run.
    fn input(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let (path, partial) = (self.folder.join(format!("{name}.etl")), self.folder.join("partial.tmp"));
        if !path.exists() {
            eprintln!("making {}", path.display());
            make(&partial)?;
            std::fs::rename(partial, &path)?;
        }
        Ok(path)
    }

    fn generated(&self, name: &str, generate: inputs::Generator, size: u64) -> Result<PathBuf> {
        self.input(name, |out| Ok(generate(out, size, false).map(drop)?))
    }

    fn query(&self, file: &Path, arguments: &[&str]) -> Result<Cost> {
        measure(RUNS, file, &self.binary, &[], &[arguments, &["--quiet"]].concat())
    }

    /// A row for each query, with its target as a ratio to `md5sum`.
    fn rows(&self, name: &str, plain: &Path, queries: &[(&str, f64)]) -> Result<()> {
        let compressed = self.input(&format!("{name}-compressed"), |out| compress(plain, out))?;
        let (md5sum, size) = (measure(2, plain, "md5sum", &[], &[])?.seconds, plain.metadata()?.len() as f64);
        for &(query, target) in queries {
            let (two, one) = (self.query(plain, &[query, "--jobs", "2"])?, self.query(plain, &[query, "--jobs", "1"])?);
            let packed = self.query(&compressed, &[query, "--jobs", "2"])?;
            let speedup = one.seconds / two.seconds;
            println!(
                "| {name}, {:.2} GB | `{query}` | {:.2} | {:.2} | {target:.1} | {:+.2} | {:.2} | {speedup:.2} | {:.0}% |",
                size / GB as f64,
                two.seconds,
                two.seconds / md5sum,
                (packed.seconds - two.seconds) / md5sum,
                two.bytes.max(packed.bytes) / size,
                100.0 * (2.0 / speedup - 1.0).max(0.0), // Amdahl's law, solved for the serial share
            );
        }
        Ok(())
    }

    fn scaling(&self, name: &str, query: &str, sizes: &[PathBuf]) -> Result<()> {
        let costs = sizes.iter().map(|file| self.query(file, &[query, "--jobs", "2"])).collect::<Result<Vec<_>>>()?;
        for ([small, large], file) in costs.array_windows().zip(&sizes[1..]) {
            let (time, memory, size) =
                (large.seconds / small.seconds, large.bytes / small.bytes, file.metadata()?.len());
            println!(
                "| {name} `{query}`, {:.1} GB against a tenth of it | {time:.1} × time, {memory:.1} × memory |",
                size as f64 / GB as f64
            );
        }
        Ok(())
    }

    fn tiled(&self, name: &str, copies: u32) -> Result<PathBuf> {
        self.input(name, |out| {
            let status =
                Command::new("../shared/tools/tile-trace").args([REAL_TRACE, &copies.to_string()]).arg(out).status()?;
            Ok(status.success().then_some(()).ok_or("tile-trace failed")?)
        })
    }
}

fn main() -> Result<()> {
    let setting = |name, default: &str| std::env::var_os(name).map_or(PathBuf::from(default), PathBuf::from);
    let bench = Bench {
        binary: setting("ETL_ANALYZE", env!("CARGO_BIN_EXE_etl-analyze")),
        folder: setting("BENCH_INPUTS", env!("CARGO_TARGET_TMPDIR")),
    };
    std::fs::create_dir_all(&bench.folder)?;
    let tiled = Path::new(REAL_TRACE).exists().then(|| bench.tiled("tiled", 45)).transpose()?;
    let (busy, build) = (bench.generated("busy", inputs::busy, GB)?, bench.generated("build", inputs::build, GB)?);

    println!("| Input | Query | Seconds | × md5sum | Target | Compressed | Memory ÷ size | 2 jobs ÷ 1 | Serial |");
    println!("|---|---|---:|---:|---:|---:|---:|---:|---:|");
    match &tiled {
        Some(tiled) => bench.rows("tiled", tiled, &[("hotspots", 0.3), ("breakdown", 0.5)])?,
        None => println!("| tiled | not measured: needs ../shared |"),
    }
    bench.rows("busy", &busy, &[("hotspots", 0.5)])?;
    bench.rows("build", &build, &[("breakdown", 1.0), ("waits", 1.0), ("critical-path", 1.0)])?;

    println!("\n| Measure | Result |\n|---|---|");
    let with_10_gb = std::env::args().any(|argument| argument == "--10gb");
    for (name, generate, query, gigabyte) in
        [("busy", inputs::busy as inputs::Generator, "hotspots", busy), ("build", inputs::build, "waits", build)]
    {
        let mut sizes = vec![bench.generated(&format!("{name}-100mb"), generate, GB / 10)?, gigabyte];
        sizes.extend(with_10_gb.then(|| bench.generated(&format!("{name}-10gb"), generate, 10 * GB)).transpose()?);
        bench.scaling(name, query, &sizes)?;
    }
    for arguments in [&["hotspots"][..], &[]] {
        let cost = bench.query(Path::new("testdata/build.etl"), arguments)?;
        println!(
            "| `testdata/build.etl`, {} | {:.0} ms |",
            arguments.first().unwrap_or(&"summary"),
            cost.seconds * 1000.0
        );
    }
    if let Some(tiled) = &tiled {
        let folder = bench.folder.join("export");
        let export = bench.query(tiled, &["export", &folder.to_string_lossy()])?;
        println!(
            "| tiled `export` | {:.2} × md5sum |",
            export.seconds / measure(2, tiled, "md5sum", &[], &[])?.seconds
        );
        let ours = bench.query(Path::new(REAL_TRACE), &["hotspots"])?.seconds;
        match measure(1, Path::new(REAL_TRACE), "python3", &["-c", COUNT_WITH_DISSECT], &[]) {
            Ok(peer) => println!(
                "| The untiled trace | `hotspots` {ours:.3} s; dissect.etl, only counting records, {:.1} s |",
                peer.seconds
            ),
            Err(_) => {
                println!("| The untiled trace | `hotspots` {ours:.3} s; the peer needs `pip install dissect.etl` |")
            }
        }
    }
    Ok(())
}
