//! Runs the real binary and reads what it prints.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value};
use tempfile::TempDir;

/// The binary, shielded from the symbol path of whoever runs the tests.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_etl-analyze"));
    command.env_remove("_NT_SYMBOL_PATH");
    command
}

pub fn run<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Output {
    Output::of(command().args(args))
}

#[derive(Debug)]
pub struct Output {
    pub args: String,
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the binary starts");
        Self {
            args: format!("{:?}", command.get_args().collect::<Vec<_>>()),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{} printed:\n{}", self.args, self.stderr);
        self
    }

    /// Checks the status, that no result was printed, and that the message has each of `words` in any letter case.
    #[track_caller]
    pub fn failure(self, code: i32, words: &[&str]) -> Self {
        assert_eq!(self.stdout, "", "{}", self.args);
        self.ends_with(code, words)
    }

    /// For a run with `--strict`.
    #[track_caller]
    pub fn warned(self, words: &[&str]) -> Self {
        self.ends_with(3, words)
    }

    #[track_caller]
    fn ends_with(self, code: i32, words: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        for word in words {
            assert!(self.stderr.to_lowercase().contains(&word.to_lowercase()), "no {word:?} in {self:#?}");
        }
        self
    }

    /// The rows of a successful run with `--format json`.
    #[track_caller]
    pub fn rows(self) -> Rows {
        let output = self.success();
        let rows: Vec<Map<String, Value>> =
            serde_json::from_str(&output.stdout).unwrap_or_else(|error| panic!("{error} in {output:#?}"));
        Rows(rows.into_iter().map(Row).collect())
    }
}

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)
}

/// A folder of test programs, ready to be an argument.
pub fn programs(folder: &str) -> String {
    testdata("programs").join(folder).to_str().expect("a UTF-8 path").to_owned()
}

/// A trace on disk, with a temporary folder for whatever else the test writes.
pub struct TraceFile {
    pub path: PathBuf,
    pub folder: TempDir,
}

impl TraceFile {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self::named("trace.etl", bytes)
    }

    pub fn named(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).expect("the trace is written");
        Self { path, folder }
    }

    /// A trace in `testdata`, read in place.
    pub fn sample(name: &str) -> Self {
        Self { path: testdata(name), folder: tempfile::tempdir().expect("a temporary folder") }
    }

    /// A path in the temporary folder, ready to be an argument.
    pub fn scratch(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().expect("a UTF-8 path").into()
    }

    /// `etl-analyze TRACE ARGS…`
    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(command().arg(&self.path).args(args))
    }

    /// `etl-analyze TRACE ARGS… --format json`, which must succeed.
    #[track_caller]
    pub fn rows(&self, args: &[&str]) -> Rows {
        self.run(&[args, &["--format", "json"]].concat()).rows()
    }

    #[track_caller]
    pub fn sql(&self, query: &str) -> Rows {
        self.rows(&["sql", query])
    }
}

#[derive(Clone, PartialEq)]
pub struct Row(pub Map<String, Value>);

impl Row {
    #[track_caller]
    pub fn get(&self, column: &str) -> &Value {
        let Some(value) = self.0.get(column) else { panic!("no column {column} in {self:?}") };
        value
    }

    #[track_caller]
    pub fn text(&self, column: &str) -> &str {
        let Some(text) = self.get(column).as_str() else { panic!("{column} is not text in {self:?}") };
        text
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> f64 {
        let Some(number) = self.get(column).as_f64() else { panic!("{column} is not a number in {self:?}") };
        number
    }

    #[track_caller]
    pub fn integer(&self, column: &str) -> i64 {
        let Some(integer) = self.get(column).as_i64() else { panic!("{column} is not an integer in {self:?}") };
        integer
    }

    /// Checks numeric columns to a thousandth, which for times is a microsecond.
    #[track_caller]
    pub fn assert(&self, expected: &[(&str, f64)]) -> &Self {
        for &(column, value) in expected {
            assert!((self.number(column) - value).abs() < 0.000_9, "{column} should be {value} in {self:?}");
        }
        self
    }
}

impl std::fmt::Debug for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", Value::Object(self.0.clone()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rows(pub Vec<Row>);

impl std::ops::Deref for Rows {
    type Target = [Row];

    fn deref(&self) -> &[Row] {
        &self.0
    }
}

impl Rows {
    #[track_caller]
    pub fn with(&self, column: &str, value: impl Into<Value>) -> Rows {
        let value = value.into();
        Rows(self.iter().filter(|row| *row.get(column) == value).cloned().collect())
    }

    /// The only row whose `column` is `value`.
    #[track_caller]
    pub fn one(&self, column: &str, value: impl Into<Value>) -> Row {
        let value = value.into();
        let mut found = self.with(column, value.clone()).0;
        assert_eq!(found.len(), 1, "rows with {column} = {value} in {self:#?}");
        found.remove(0)
    }

    #[track_caller]
    pub fn texts(&self, column: &str) -> Vec<&str> {
        self.iter().map(|row| row.text(column)).collect()
    }

    #[track_caller]
    pub fn sum(&self, column: &str) -> f64 {
        self.iter().map(|row| row.number(column)).sum()
    }
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
