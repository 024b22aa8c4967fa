//! An open trace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use polars_core::prelude::DataFrame;

use super::budget::Budget;
use super::{Options, Query, Report};
use crate::analysis::{Facts, Rules};
use crate::decode::{self, Horizon, LogRequest, Needs};
use crate::diagnostics::Code;
use crate::error::{Error, Result};
use crate::events::Source;
use crate::events::described::{EventGlob, manifest};
use crate::events::system::OWN_LOGGER;
use crate::input::Input;
use crate::model::{DefaultScope, Model, Scope};
use crate::session::{Question, Recent, Session};
use crate::symbols::{SymbolPaths, Symbolizer};
use crate::tables::{Table, load};

/// A smaller trace is read before a progress bar could be seen.
const WORTH_A_PROGRESS_BAR: u64 = 200 << 20;

const REPORTS_REMEMBERED: usize = 16;

/// What is read beside a trace. Each method is the command-line option of the same name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sources {
    pub(crate) symbols: Vec<String>,
    pub(crate) no_symbols: bool,
    pub(crate) rules: Vec<PathBuf>,
    pub(crate) manifests: Vec<PathBuf>,
    /// Globs of the only events, and the only regions, that will be asked about.
    pub(crate) only_events: Option<String>,
    pub(crate) only_regions: Option<String>,
    /// Likewise the only time.
    pub(crate) only_time: Horizon,
    pub(crate) show_progress: bool,
}

impl Sources {
    /// Symbols from beside the trace and from `_NT_SYMBOL_PATH`, and the built-in rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a folder, a symbol store or `srv*…`.
    pub fn symbols(mut self, path: &str) -> Self {
        self.symbols.push(path.into());
        self
    }

    /// Looks for no symbols at all.
    pub fn no_symbols(mut self) -> Self {
        self.no_symbols = true;
        self
    }

    /// Adds a file of rules: for the kinds of waits, for whose code a function is, and for reshaping stacks.
    pub fn rules(mut self, file: impl Into<PathBuf>) -> Self {
        self.rules.push(file.into());
        self
    }

    /// Adds an instrumentation manifest, for a provider that the trace does not describe.
    pub fn manifest(mut self, file: impl Into<PathBuf>) -> Self {
        self.manifests.push(file.into());
        self
    }

    fn log_request(&self) -> Result<LogRequest> {
        let mut manifests = Vec::new();
        for path in &self.manifests {
            let unusable = |cause| Error::file(path, format_args!("it is no usable instrumentation manifest: {cause}"));
            manifests.extend(manifest::parse(&crate::text::read(path)?).map_err(unusable)?);
        }
        let [events, regions] = [&self.only_events, &self.only_regions].map(|glob| glob.as_deref().map(EventGlob::new));
        Ok(LogRequest { manifests, events, regions })
    }

    pub(crate) fn symbolizer(&self, inputs: &[&Input]) -> Result<Option<Arc<Symbolizer>>> {
        let mut beside_trace: Vec<_> = inputs.iter().flat_map(|input| input.symbol_folders.clone()).collect();
        beside_trace.dedup();
        let unpacked = inputs.iter().flat_map(|input| &input.unpacked);
        let paths = SymbolPaths {
            given: self.symbols.clone(),
            environment: std::env::var("_NT_SYMBOL_PATH").ok(),
            beside_trace,
            unpacked: unpacked.map(|(folder, archive)| (folder.path().to_owned(), archive.clone())).collect(),
            show_progress: self.show_progress,
        };
        (!self.no_symbols).then(|| Symbolizer::new(paths).map(Arc::new)).transpose().map_err(Error::usage)
    }
}

/// A decoded trace, which answers any number of queries. It remembers symbols and recent answers.
pub struct Trace {
    pub(crate) session: Session,
    /// By the query's text and options.
    pub(super) reports: Recent<(String, Options), Report>,
    /// Keeps whatever was unpacked for as long as symbols may be read from it.
    pub(crate) input: Input,
}

impl Trace {
    /// Decodes a whole trace, or reads a Parquet export. Symbols are looked for beside it and in `_NT_SYMBOL_PATH`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &Sources::new())
    }

    /// The same, with more symbols or rules.
    pub fn open_with(path: impl AsRef<Path>, sources: &Sources) -> Result<Self> {
        Self::load(path.as_ref(), sources, Needs::ALL)
    }

    /// Runs a built-in query, or the `.sql` file at that path. The `diagnostics` query tells what
    /// the command line would warn of.
    pub fn query(&self, name: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.run(&Query::find(name, options.by.as_deref())?, options)?.frame)
    }

    /// Runs a `SELECT` statement over the tables.
    pub fn sql(&self, sql: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.run(&Query::from_sql("sql", sql)?, options)?.frame)
    }

    /// One of the tables that `etl-analyze tables` lists.
    pub fn table(&self, name: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.run(&Query::of_table(Table::named(name)?)?, options)?.frame)
    }

    fn new(facts: Facts, input: Input) -> Self {
        Self { session: Session::new(facts), reports: Recent::new(REPORTS_REMEMBERED), input }
    }

    pub(crate) fn model(&self) -> &Model {
        &self.session.facts.model
    }

    /// Decodes only what `needs` asks for, and what it takes to describe a scope that the trace itself chooses.
    pub(crate) fn load(path: &Path, sources: &Sources, needs: Needs) -> Result<Self> {
        if load::is_export(path) {
            return Self::load_export(path, sources, needs);
        }
        let rules = Rules::load(&sources.rules)?;
        let needs = rules.add_needs(needs);
        let input = Input::open(path, !sources.no_symbols && needs.has(Needs::MODULES))?;
        let symbolizer = sources.symbolizer(&[&input])?;
        // Our own recordings most often name a command. Expecting that saves reading them twice.
        let is_ours = input.files.iter().any(|file| file.header.logger == OWN_LOGGER);
        let mut model = read_model(&input, sources, if is_ours { needs | Needs::SURROUNDINGS } else { needs })?;
        if model.info.names_a_program() && !model.parts.loaded.has(Needs::SURROUNDINGS) {
            model = read_model(&input, sources, needs | Needs::SURROUNDINGS)?;
        }
        if let Some(names) = input.rest_beside(path, model.info.recorded.has_kernel_events()) {
            model.diagnostics.add(Code::PartMissing, 1, || names);
        }
        Ok(Self::new(Facts::new(model, rules, symbolizer)?, input))
    }

    fn load_export(path: &Path, sources: &Sources, needs: Needs) -> Result<Self> {
        if !sources.symbols.is_empty() || !sources.rules.is_empty() || !sources.manifests.is_empty() {
            let remedy = "give --symbols, --rules and --manifest when exporting";
            return Err(Error::usage(format!(
                "{} is an export, whose names and rules are fixed; {remedy}",
                path.display()
            )));
        }
        let load::Loaded { model, rules, symbolizer } = load::load(path, needs)?;
        let symbolizer = (!sources.no_symbols).then(|| Arc::new(symbolizer));
        Ok(Self::new(Facts::new(model, rules, symbolizer)?, Input::default()))
    }

    pub(crate) fn ask<'a>(&'a self, options: &'a Options, default: DefaultScope, needs: Needs) -> Result<Question<'a>> {
        let question = self.session.ask_reshaped(&options.selection, default, &options.params, needs)?;
        Question::check_globs(std::slice::from_ref(&question)).map(|()| question)
    }

    /// Gives `work` the trace from which to make a file for this scope. See [`Model::without_outsiders`].
    pub(crate) fn without_outsiders<T>(
        &self,
        options: &Options,
        default: DefaultScope,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        work(self.only_of(&[&self.ask(options, default, Needs::NOTHING)?.scope]).as_ref().unwrap_or(self))
    }

    /// `None` if no process is outside. The copy reads an archive's symbols only for as long as this trace lives.
    pub(crate) fn only_of(&self, scopes: &[&Scope]) -> Option<Self> {
        Some(Self::new(self.session.facts.without_outsiders(scopes)?, Input::default()))
    }

    /// To begin each question that a user asks.
    pub(crate) fn retry_downloads(&self) {
        if self.session.retry_downloads() {
            self.reports.clear();
        }
    }

    /// Freeing a large model takes time that nobody should wait for, but unpacked files must be removed.
    pub(crate) fn close_before_exit(self) {
        std::mem::forget(self.session);
    }
}

fn read_model(input: &Input, sources: &Sources, needs: Needs) -> Result<Model> {
    let request = sources.log_request()?;
    let size = input.files.iter().map(|file| file.size).sum();
    let is_shown = sources.show_progress && size > WORTH_A_PROGRESS_BAR;
    let progress = if is_shown { ProgressBar::new(size) } else { ProgressBar::hidden() };
    if let Ok(style) = ProgressStyle::with_template("Reading {wide_bar} {decimal_bytes} of {decimal_total_bytes}") {
        progress.set_style(style);
    }
    let Horizon { start, end } = sources.only_time.widened_for(&input.files);
    let horizon = Horizon {
        // Counters are read from one switch to the next.
        start: if needs.has_source(Source::Counters) { i64::MIN } else { start },
        end: if needs.has_source(Source::Counters) || needs.has(Needs::LATER_TIME) { i64::MAX } else { end },
    };
    let budget = (horizon.end == i64::MAX).then(|| Budget::new(&input.files));
    let advance = |bytes| {
        progress.inc(bytes);
        budget.as_ref().map_or(Ok(()), |budget| budget.check(progress.position()))
    };
    let decoded = decode::decode(&input.files, needs, &request, horizon, &advance);
    let model = decoded.map(|rows| Model::new(&input.files, rows, needs));
    progress.finish_and_clear();
    model
}
