//! `etl-analyze diff`

mod causes;
mod costs;
mod gate;
mod honesty;
mod matching;
mod noise;
mod regions;
mod scope;

use std::path::Path;

use crate::support::{Output, Rows, TraceFile, assert_near, command, programs, testdata};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{MS, samples};

/// Before and after.
struct Runs([TraceFile; 2]);

impl Runs {
    fn of(workloads: [Workload; 2]) -> Self {
        Self(workloads.map(|workload| TraceFile::new(workload.play().0)))
    }

    fn fast_and_slow() -> Self {
        Self(["fast.etl", "slow.etl"].map(TraceFile::sample))
    }

    fn run(&self, args: &[&str]) -> Output {
        diff(&self.0[0].path, &self.0[1].path, args)
    }

    #[track_caller]
    fn rows(&self, args: &[&str]) -> Rows {
        self.run(&[args, &["--format", "json"]].concat()).rows()
    }

    /// What a terminal shows, on one line.
    #[track_caller]
    fn text(&self, args: &[&str]) -> String {
        self.run(args).success().stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn swapped(self) -> Self {
        let Self([before, after]) = self;
        Self([after, before])
    }

    fn write_query(&self, sql: &str) -> String {
        let path = self.0[0].scratch("own.sql");
        std::fs::write(&path, sql).unwrap();
        path
    }
}

fn diff(before: &Path, after: &Path, args: &[&str]) -> Output {
    Output::of(command().env_remove("COLUMNS").arg("diff").args([before, after]).args(args))
}

fn app(main: Script) -> Workload {
    Workload::new(4).launch(Program::new(r"C:\app\app.exe", main))
}

fn computing(ms: u64) -> Workload {
    app(Script::new().compute(ms * MS))
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in {text}");
}

/// The number that follows `words`.
#[track_caller]
fn number_after(text: &str, words: &str) -> f64 {
    assert_has(text, words);
    text.split_once(words).unwrap().1.split_whitespace().next().unwrap().replace(',', "").parse().unwrap()
}

/// Each query with the measure that it declares.
const QUERIES: &[(&[&str], &str)] = &[
    (&["hotspots"], "self_ms"),
    (&["hotspots", "--time", "wait", "--by", "own-function"], "self_ms"),
    (&["hotspots", "--time", "wall", "--by", "thread"], "self_ms"),
    (&["hotspots", "--by", "line"], "self_ms"),
    (&["hotspots", "--by", "address"], "self_ms"),
    (&["hotspots", "--by", "module"], "self_ms"),
    (&["breakdown"], "wall_ms"),
    (&["breakdown", "--by", "thread"], "wall_ms"),
    (&["waits"], "total_ms"),
    (&["waits", "--by", "waker"], "total_ms"),
    (&["disk"], "io_ms"),
    (&["files", "--by", "operation"], "io_ms"),
    (&["critical-path"], "path_ms"),
    (&["critical-path", "--by", "step"], "path_ms"),
];

#[test]
fn the_sample_runs_differ_as_scripted() {
    let (runs, folder) = (Runs::fast_and_slow(), programs("stripped"));
    let [fast, slow] = [samples::fast(), samples::slow()].map(|workload| {
        let truth = workload.play().1;
        let (start, end) = truth.span(&truth.tree("viewer.exe"));
        (end - start) as f64 / 1e6
    });
    let text = runs.text(&["--symbols", &folder]);
    assert!(text.starts_with("Slower by "), "{text}");
    assert_near(number_after(&text, "Slower by "), slow - fast, 0.5);
    assert_near(number_after(&text, "compute +"), 2400.0, 5.0);
    assert_near(number_after(&text, "I/O +"), 320.0, 1.0);
    assert_near(number_after(&text, "Largest cause: "), 2400.0, 5.0);
    assert_has(&text, "more computing in sub_10c0 [compute: viewer.exe]. Then: 320 ms more waiting");
    assert_has(&text, r"for the disk on C:\Windows\Fonts\fallback.ttc");

    let rows = runs.rows(&["--symbols", &folder]);
    let columns = "function module before_ms after_ms delta_ms delta_pct share_pct significant";
    assert_eq!(Vec::from_iter(rows[0].0.keys().cloned()).join(" "), columns);
    assert_eq!((rows[0].text("function"), rows[0].get("significant").as_bool()), ("sub_10c0", Some(true)));
    rows[0].assert(&[("before_ms", 90.0), ("after_ms", 2490.0), ("delta_ms", 2400.0), ("delta_pct", 2666.667)]);
    let font = &runs.rows(&["disk"])[0];
    assert!(font.text("path").ends_with("fallback.ttc") && font.get("significant").is_null());
    assert!(font.assert(&[("before_ms", 0.0), ("share_pct", 100.0)]).get("delta_pct").is_null());
    assert_near(font.number("after_ms"), 320.0, 0.5);
}

#[test]
fn deltas_add_up_to_the_total_and_swapping_negates_them() {
    let (runs, swapped) = (Runs::fast_and_slow(), Runs::fast_and_slow().swapped());
    for &(query, measure) in QUERIES {
        let with_idle: &[&str] = if query[0] == "breakdown" { &["--include-idle"] } else { &[] };
        let args = [query, &["--process", "viewer"], with_idle].concat();
        let (rows, back) = (runs.rows(&args), swapped.rows(&args));
        let [before, after] = runs.0.each_ref().map(|trace| trace.rows(&args).sum(measure));
        assert!(before != after && rows.len() == back.len(), "{query:?}");
        assert_near(rows.sum("before_ms"), before, 1e-4);
        assert_near(rows.sum("delta_ms"), after - before, 1e-4);
        if !rows[0].get("share_pct").is_null() {
            assert_near(rows.sum("share_pct"), 100.0, 1e-6);
        }
        assert!(rows.is_sorted_by_key(|row| -row.number("delta_ms").abs()), "{rows:#?}");
        for (row, back) in rows.iter().zip(back.iter()) {
            assert_eq!(row.number("delta_ms"), -back.number("delta_ms"), "{query:?}");
            let is_signed = |column: &&String| column.ends_with("_ms") || *column == "delta_pct";
            row.0.keys().filter(|it| !is_signed(it)).for_each(|column| assert_eq!(row.get(column), back.get(column)));
        }
    }
}

/// Against a copy, which is decoded apart. Returns how many queries the trace has the events for.
fn assert_no_change_from_itself(path: &Path, queries: &[(&[&str], &str)]) -> usize {
    let copy = TraceFile::named(path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap());
    let answers = queries.iter().filter(|(query, _)| {
        let output = diff(path, &copy.path, &[*query, &["--format", "json"]].concat());
        if output.code != Some(0) {
            let is_unanswerable = ["Record with", "does not exit"].iter().any(|it| output.stderr.contains(it));
            assert!(is_unanswerable && output.code == Some(1), "{output:#?}");
            return false;
        }
        assert!(!output.stderr.contains("(before)") && !output.stderr.contains("(after)"), "{output:#?}");
        let rows = output.rows();
        assert!(rows.iter().all(|row| row.number("delta_ms") == 0.0 && row.get("significant") != true), "{rows:#?}");
        let text = diff(path, &copy.path, query).success().stdout;
        assert!(text.contains("no change in the total") && text.contains("No change in any one"), "{text}");
        !rows.is_empty()
    });
    answers.count()
}

#[test]
fn a_trace_against_itself_shows_no_change() {
    assert_eq!(assert_no_change_from_itself(&testdata("mixed.etl"), QUERIES), QUERIES.len());
}

#[test]
#[ignore = "needs ../shared"]
fn a_real_trace_against_itself_shows_no_change() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces");
    let queries: Vec<_> = QUERIES.iter().copied().filter(|(query, _)| query.len() != 3).collect();
    let mut answered = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let is_trace = path.extension().is_some_and(|extension| extension == "etl" || extension == "zip");
        if is_trace && assert_no_change_from_itself(&path, &queries) > 0 {
            answered.push(path);
        }
    }
    assert!(answered.len() >= 5, "{answered:?}");
}

#[test]
fn a_users_own_query_is_compared_by_its_header() {
    let reading = |times| app(Script::new().compute(20 * MS).repeat(times, |s, _| s.read(r"C:\a.bin", 4096, MS)));
    let runs = Runs::of([3, 8].map(reading));
    let select = "SELECT path, sum(bytes) AS moved FROM file_io GROUP BY path";
    let query = runs.write_query(&format!("-- keys: path\n-- measure: moved\n{select}"));
    runs.rows(&[&query]).one("path", r"C:\a.bin").assert(&[("before_moved", 12288.0), ("delta_moved", 20480.0)]);
    runs.run(&[&query, "--all", "--fail-above", "5ms"]).failure(2, &["moved is not a time"]);
    runs.run(&[&runs.write_query(select)]).failure(2, &["-- keys:", "-- measure:"]);
    let with_header = |header: &str| runs.run(&[&runs.write_query(&format!("{header}\n{select}"))]);
    with_header("-- keys: file\n-- measure: moved").failure(1, &["\"file\"", "columns"]);
    with_header("-- keys: path\n-- measure: path").failure(1, &["not a number"]);
    runs.run(&["stalls"]).failure(2, &["cannot be compared", "hotspots"]);
}

#[test]
fn an_error_names_its_side() {
    let (good, bad) = (TraceFile::sample("fast.etl"), TraceFile::new("not a trace"));
    diff(&good.path, &bad.path, &[]).failure(1, &["error: after: ", "trace.etl"]);
    diff(Path::new("missing.etl"), &good.path, &[]).failure(1, &["error: before: ", "missing.etl"]);
    let mut unsampled = computing(50);
    unsampled.recording.samples = false;
    Runs::of([computing(50), unsampled]).run(&[]).failure(1, &["error: after: ", "CPU samples"]);
    diff(&good.path, &bad.path, &["-o", bad.path.to_str().unwrap()]).failure(2, &["will not be overwritten"]);
    let manifest = good.scratch("app.man");
    std::fs::write(&manifest, "<instrumentationManifest/>").unwrap();
    let over_manifest = ["--manifest", &manifest, "--format", "csv", "-o", &manifest];
    diff(&good.path, &good.path, &over_manifest).failure(2, &["will not be overwritten"]);
}

#[test]
fn unlike_sides_get_a_warning() {
    let alike = Runs::of([50, 90].map(computing)).run(&["--strict"]).success();
    assert_eq!(alike.stderr, "");
    let mut other = computing(50).options(|options| options.cpus = 8);
    other.recording.wakeups = false;
    let output = Runs::of([computing(50), other]).run(&["--strict"]);
    assert_eq!(output.code, Some(3));
    assert_has(&output.stderr, "different machines");
    assert_has(&output.stderr, "only before has wake-ups");
}
