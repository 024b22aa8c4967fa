//! The tables of `docs/performance.md`: whole processes, as median ratios to `md5sum` on the same file in the same run.
//!
//! `cargo bench --bench speed -- [OPTIONS] [NAME…]` runs the rows whose names begin so, such as `wakeups` or
//! `stacks-growth/calltree`, or else all.
//!
//! | Option or variable | Meaning |
//! |---|---|
//! | `--list` | Print the rows' names, and run nothing |
//! | `--every-query` | Run every query and picture on each shape, and not only those that it once broke |
//! | `--10gb` | Also compare a gigabyte with ten, which needs `prlimit` |
//! | `ROUNDS` | How many times each command runs; 5 by default |
//! | `ETL_ANALYZE`, `BASELINE` | The binary to measure, and another to compare it with |
//! | `BENCH_INPUTS` | The folder in which inputs are kept for the next run |
//!
//! Needs `md5sum`, `timeout` and GNU `time`. The real traces need `../shared`, and the peer needs dissect.etl.

use std::error::Error;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Instant;

use files::{Files, POWERPOINT};
use inputs::MB;
use measure::{Costs, Words, in_turns, median};

mod files;
mod inputs;
mod measure;
mod rows;
#[path = "../../tests/synthetic/mod.rs"]
mod synthetic;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const COUNT_WITH_DISSECT: &str =
    "import sys; from dissect.etl import ETL; print(sum(1 for b in ETL(open(sys.argv[1], 'rb')).buffers() for _ in b))";

struct Bench {
    binary: PathBuf,
    baseline: Option<PathBuf>,
    files: Files,
    arguments: Vec<String>,
}

impl Bench {
    fn has_option(&self, option: &str) -> bool {
        self.arguments.iter().any(|argument| argument == option)
    }

    /// Whether to run this row. With `--list` it only prints the name.
    fn wants(&self, input: &str, query: &str) -> bool {
        let name = format!("{input}/{query}");
        let mut starts = self.arguments.iter().filter(|argument| !argument.starts_with("--")).peekable();
        let is_chosen = starts.peek().is_none() || starts.any(|start| name.starts_with(start));
        if is_chosen && self.has_option("--list") {
            println!("{name}");
            return false;
        }
        is_chosen
    }

    fn heading(&self, columns: &str) {
        if !self.has_option("--list") {
            println!("\n| {columns} |\n{}|", "|---".repeat(columns.split('|').count()));
        }
    }

    /// `diff` compares the file with itself, and `OUT` in a query stands for a scratch path.
    fn words(&self, binary: &Path, file: &Path, query: &str, jobs: u32) -> Words {
        let mut words: Words = vec![binary.into()];
        if let Some(compared) = query.strip_prefix("diff ") {
            words.extend(["diff".into(), file.into(), file.into(), compared.into()]);
        } else {
            let word = |word: &str| if word.starts_with("OUT") { self.files.folder.join(word) } else { word.into() };
            words.push(file.into());
            words.extend(query.split(' ').map(|text| word(text).into()));
        }
        words.extend(["--quiet".into(), format!("--jobs={jobs}").into()]);
        words
    }

    fn seconds(&self, file: &Path, query: &str) -> Result<f64> {
        Ok(in_turns(&[file], &[self.words(&self.binary, file, query, 2)])?[0].seconds())
    }

    /// The cells of a row of the main table. Every input is set beside `md5sum` on the plain trace.
    fn speed(&self, row: &rows::Speed) -> Result<String> {
        let name = row.input.trim_end_matches("-compressed").trim_end_matches("-export");
        let plain = self.files.whole(name)?;
        let input = match &row.input[name.len()..] {
            "-compressed" => self.files.compressed(name)?,
            "-export" => self.export(&plain, "OUT-export")?,
            _ => plain.clone(),
        };
        let mut commands = vec![md5sum(&plain)];
        commands.push(self.words(&self.binary, &input, row.query, 2));
        commands.extend(self.baseline.iter().map(|baseline| self.words(baseline, &input, row.query, 2)));
        let costs = in_turns(&[&plain, &input], &commands)?;
        let [md5sum, two_jobs, baseline @ ..] = costs.as_slice() else { unreachable!() };
        let against_baseline = |baseline: &Costs| format!(" | {:.2} of the baseline", two_jobs.ratio_to(baseline));
        let target = |target: Option<f64>| target.map(|target| target.to_string()).unwrap_or_default();
        let serial = two_jobs.serial_share();
        // By Amdahl's law.
        let time_on = |cores: f64| serial + (1.0 - serial) / cores;
        Ok(format!(
            "{:.2} | {:.2} | {} | {:.2} | {} | {:.0}% | {:.2}{}",
            two_jobs.seconds(),
            two_jobs.ratio_to(md5sum),
            target(row.time),
            two_jobs.bytes / plain.metadata()?.len() as f64,
            target(row.memory),
            100.0 * serial,
            two_jobs.ratio_to(md5sum) * time_on(16.0) / time_on(2.0),
            baseline.first().map(against_baseline).unwrap_or_default(),
        ))
    }

    fn export(&self, trace: &Path, folder: &str) -> Result<PathBuf> {
        measure::run_once(&self.words(&self.binary, trace, &format!("export {folder}"), 2))?;
        Ok(self.files.folder.join(folder))
    }

    /// The summary of a zipped gigabyte, beside inflating it into nothing with the same library.
    fn zipped(&self) -> Result<()> {
        let zip = self.files.zipped("wakeups")?;
        let ratio = |_| -> Result<f64> {
            let start = Instant::now();
            let mut archive = zip::ZipArchive::new(std::fs::File::open(&zip)?)?;
            std::io::copy(&mut BufReader::with_capacity(1 << 18, archive.by_index(0)?), &mut std::io::sink())?;
            let inflating = start.elapsed().as_secs_f64();
            Ok(measure::run_once(&self.words(&self.binary, &zip, "summary", 2))?.seconds / inflating)
        };
        let ratio = median((0..measure::rounds()?).map(ratio).collect::<Result<_>>()?);
        println!("| The summary of `wakeups`, zipped | {ratio:.2} times inflating it alone |");
        Ok(())
    }

    fn ten_gigabytes(&self) -> Result<()> {
        let (one, ten) = (self.files.whole("wakeups")?, self.files.wakeups("wakeups-10gb", 10)?);
        let [on_one, on_ten] = [&one, &ten].map(|file| self.words(&self.binary, file, "summary", 2));
        let capped = ["prlimit", "--data=1500000000"].map(Into::into).into();
        let window = [capped, self.words(&self.binary, &ten, rows::WINDOW, 2)].concat();
        let costs = in_turns(&[&one, &ten], &[on_one, on_ten, window])?;
        let [on_one, on_ten, window] = costs.as_slice() else { unreachable!() };
        let (times, share) = (on_ten.ratio_to(on_one), on_ten.bytes / ten.metadata()?.len() as f64);
        println!("| The summary of ten times `wakeups` | {times:.1} times as long, in {share:.2} of its size |");
        let (seconds, megabytes) = (window.seconds(), window.bytes / MB as f64);
        println!("| A window of that, under a cap of 1.5 GB | {seconds:.1} s, {megabytes:.0} MB |");
        Ok(())
    }

    /// The cells of a row that compares a shape at `size` with a tenth of that.
    fn growth(&self, shape: &inputs::Shape, query: &str) -> Result<String> {
        let size = shape.size;
        let (small, large) = (self.files.generated(shape, size / 10)?, self.files.generated(shape, size)?);
        let megabytes = large.metadata()?.len() / MB;
        let (mut inputs, mut query) = ([small.clone(), large.clone()], query);
        if let Some(rest) = query.strip_prefix(rows::ON_EXPORT) {
            for (input, export) in inputs.iter_mut().zip(["OUT-small", "OUT-large"]) {
                *input = self.export(input, export)?;
            }
            query = rest;
        }
        let [on_small, on_large] = inputs.map(|input| self.words(&self.binary, &input, query, 2));
        let costs = in_turns(&[&small, &large], &[md5sum(&large), on_small, on_large])?;
        let [md5sum, small, large] = costs.as_slice() else { unreachable!() };
        Ok(format!(
            "{megabytes} | {:.2} | {:.2} | {:.0} | {} | {:.1} | {:.1}",
            large.seconds(),
            large.ratio_to(md5sum),
            large.bytes / MB as f64,
            megabytes + 200,
            large.ratio_to(small),
            large.bytes / small.bytes,
        ))
    }

    fn small_things(&self) -> Result<()> {
        for query in ["hotspots", "summary"].into_iter().filter(|query| self.wants("small", query)) {
            let seconds = self.seconds(Path::new("testdata/build.etl"), query)?;
            println!("| `testdata/build.etl`, {query} | {:.0} ms |", seconds * 1000.0);
        }
        let has_real_traces = Path::new(POWERPOINT).exists();
        if self.wants("wakeups-zipped", "summary") && has_real_traces {
            self.zipped()?;
        }
        if self.has_option("--10gb") && self.wants("wakeups-10gb", "summary") {
            self.ten_gigabytes()?;
        }
        if self.wants("small", "again") {
            later_questions("testdata/mixed.etl")?;
            if has_real_traces {
                later_questions("../shared/traces/perfview-net45-x86-win7.etl.zip")?;
            }
        }
        if self.wants("small", "peer") && has_real_traces {
            let ours = self.seconds(Path::new(POWERPOINT), "hotspots")?;
            let counting = ["python3", "-c", COUNT_WITH_DISSECT, POWERPOINT].map(Into::into);
            let peer = match measure::run_once(&counting.into()) {
                Ok(run) => format!("dissect.etl, only counting records, {:.1} s", run.seconds),
                Err(_) => "the peer needs `pip install dissect.etl`".into(),
            };
            println!("| The untiled trace | `hotspots` {ours:.3} s; {peer} |");
        }
        Ok(())
    }
}

fn md5sum(file: &Path) -> Words {
    vec!["md5sum".into(), file.into()]
}

/// Returns whether it was measured. One command that fails does not cost the other rows.
fn print_row(input: &str, query: &str, cells: Result<String>) -> bool {
    let is_measured = cells.is_ok();
    let cells = cells.unwrap_or_else(|error| format!("not measured: {error}"));
    println!("| {input} | `{query}` | {cells} |");
    is_measured
}

/// What a notebook pays for asking again, and for another grouping, as shares of its first question.
fn later_questions(path: &str) -> Result<()> {
    let (mut again, mut regrouped) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let sources = etl_analyze::Sources::new().symbols("testdata/programs/mixed");
        let trace = etl_analyze::Trace::open_with(path, &sources)?;
        let seconds = |by: &str| {
            let start = Instant::now();
            trace.query("hotspots", &etl_analyze::Options::new().by(by)).map(|_| start.elapsed().as_secs_f64())
        };
        let first = seconds("function")?;
        again.push(seconds("function")? / first);
        regrouped.push(seconds("module")? / first);
    }
    let (again, regrouped) = (median(again), median(regrouped));
    println!("| `hotspots` again on the open `{path}` | {again:.3} of the first; {regrouped:.2} with another `--by` |");
    Ok(())
}

fn main() -> Result<()> {
    let setting = |name, default: &str| std::env::var_os(name).map_or(PathBuf::from(default), PathBuf::from);
    let bench = Bench {
        binary: setting("ETL_ANALYZE", env!("CARGO_BIN_EXE_etl-analyze")),
        baseline: std::env::var_os("BASELINE").map(PathBuf::from),
        files: Files { folder: setting("BENCH_INPUTS", env!("CARGO_TARGET_TMPDIR")) },
        arguments: std::env::args().skip(1).collect(),
    };
    std::fs::create_dir_all(&bench.files.folder)?;
    let mut is_complete = true;

    bench.heading("Input | Query | Seconds | × md5sum | Target | Memory ÷ size | Target | Serial | 16 cores");
    for row in rows::SPEEDS.iter().filter(|row| bench.wants(row.input, row.query)) {
        is_complete &= print_row(row.input, row.query, bench.speed(row));
    }

    bench.heading("Input | Query | MB | Seconds | × md5sum | Peak MB | Limit | Time ÷ a tenth's | Memory ÷ a tenth's");
    for shape in &inputs::SHAPES {
        let name = format!("{}-growth", shape.name);
        for query in rows::growing(shape.name, bench.has_option("--every-query")) {
            if bench.wants(&name, query) {
                is_complete &= print_row(shape.name, query, bench.growth(shape, query));
            }
        }
    }

    bench.heading("Measure | Result");
    bench.small_things()?;
    if is_complete { Ok(()) } else { Err("some rows were not measured".into()) }
}
