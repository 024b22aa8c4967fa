//! An open trace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

use super::budget::Budget;
use super::{Options, Report};
use crate::analysis::{Facts, Rules};
use crate::decode::{self, Horizon, LogRequest, Needs};
use crate::diagnostics::Code;
use crate::error::{Error, Result};
use crate::events::Source;
use crate::events::described::{EventGlob, manifest};
use crate::events::system::OWN_LOGGER;
use crate::input::{Input, fence};
use crate::model::{DefaultScope, Model, Scope};
use crate::session::{Question, Recent, Session};
use crate::symbols::{SymbolPaths, Symbolizer};
use crate::tables::load;

/// A smaller trace is read before a progress bar could be seen.
const WORTH_A_PROGRESS_BAR: u64 = 200 << 20;

const REPORTS_REMEMBERED: usize = 16;

/// What is read beside a trace. Each method is the command-line option of the same name.
#[derive(Clone, Debug, Default, PartialEq)]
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

    /// The trace's path, and then the files of rules and the manifests.
    pub(crate) fn files_with(&self, trace: &Path) -> Vec<PathBuf> {
        [&[trace.to_owned()], self.rules.as_slice(), &self.manifests].concat()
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
        unpacked.clone().for_each(|(folder, _)| fence::admit(folder.path()));
        let paths = SymbolPaths {
            given: self.symbols.clone(),
            environment: std::env::var("_NT_SYMBOL_PATH").ok().filter(|_| !fence::is_up()),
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
    /// See [`Sources::files_with`]. No output may replace them.
    pub(crate) named: Vec<PathBuf>,
}

impl std::fmt::Debug for Trace {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Trace").field("path", &self.path()).finish_non_exhaustive()
    }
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

    /// The path from which it was opened.
    pub fn path(&self) -> &Path {
        self.named.first().map_or(Path::new(""), PathBuf::as_path)
    }

    fn new(facts: Facts, input: Input, named: Vec<PathBuf>) -> Self {
        Self { session: Session::new(facts), reports: Recent::new(REPORTS_REMEMBERED), input, named }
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
        Ok(Self::new(Facts::new(model, rules, symbolizer)?, input, sources.files_with(path)))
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
        Ok(Self::new(Facts::new(model, rules, symbolizer)?, Input::default(), sources.files_with(path)))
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
        Some(Self::new(self.session.facts.without_outsiders(scopes)?, Input::default(), self.named.clone()))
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
