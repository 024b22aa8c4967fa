//! An open trace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use polars_core::prelude::DataFrame;

use super::{Options, Query};
use crate::analysis::{Rules, View};
use crate::decode::{self, Needs};
use crate::error::{Error, Result};
use crate::input::Input;
use crate::model::{DefaultScope, Model, Scope};
use crate::symbols::{SymbolPaths, Symbolizer};
use crate::tables::Table;

/// A smaller trace is read before a progress bar could be seen.
const WORTH_A_PROGRESS_BAR: u64 = 200 << 20;

/// What is read beside a trace.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub symbols: Vec<String>,
    pub no_symbols: bool,
    pub rules: Vec<PathBuf>,
    pub show_progress: bool,
}

impl Sources {
    pub fn symbolizer(&self, inputs: &[&Input]) -> Result<Option<Arc<Symbolizer>>> {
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

/// A decoded trace, which answers any number of queries.
pub struct Trace {
    pub(crate) model: Model,
    pub(crate) rules: Rules,
    pub(crate) symbolizer: Option<Arc<Symbolizer>>,
    /// Keeps whatever was unpacked for as long as symbols may be read from it.
    pub(crate) input: Input,
}

impl Trace {
    /// Decodes a whole trace. Symbols are looked for beside it and in `_NT_SYMBOL_PATH`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with_symbols(path, &[])
    }

    /// Also looks for symbols in each of `symbols`: a folder, a symbol store or `srv*…`.
    pub fn open_with_symbols(path: impl AsRef<Path>, symbols: &[&str]) -> Result<Self> {
        let symbols = symbols.iter().map(|&path| path.to_owned()).collect();
        Self::load(path.as_ref(), &Sources { symbols, ..Sources::default() }, Needs::ALL)
    }

    /// Runs a built-in query, or the `.sql` file at that path.
    pub fn query(&self, name: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.run(&Query::find(name, options.by.as_deref())?, options)?.frame)
    }

    /// Runs a `SELECT` statement over the tables.
    pub fn sql(&self, sql: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.run(&Query::from_sql("sql", sql)?, options)?.frame)
    }

    /// One of the tables that `etl-analyze tables` lists.
    pub fn table(&self, name: &str, options: &Options) -> Result<DataFrame> {
        self.sql(&format!("SELECT * FROM {}", Table::named(name)?.name), options)
    }

    /// Decodes only what `needs` asks for.
    pub(crate) fn load(path: &Path, sources: &Sources, needs: Needs) -> Result<Self> {
        let rules = Rules::load(&sources.rules)?;
        let input = Input::open(path, !sources.no_symbols && needs.has(Needs::MODULES))?;
        let symbolizer = sources.symbolizer(&[&input])?;
        let size = input.files.iter().map(|file| file.size).sum();
        let progress = if sources.show_progress && size > WORTH_A_PROGRESS_BAR {
            ProgressBar::new(size)
        } else {
            ProgressBar::hidden()
        };
        let style = ProgressStyle::with_template("Reading {wide_bar} {decimal_bytes} of {decimal_total_bytes}");
        style.into_iter().for_each(|style| progress.set_style(style));
        let model = decode::decode(&input.files, needs, &|bytes| progress.inc(bytes))
            .map(|rows| Model::new(&input.files, rows, needs));
        progress.finish_and_clear();
        Ok(Self { model: model?, rules, symbolizer, input })
    }

    pub(crate) fn view<'a>(&'a self, options: &'a Options, default: DefaultScope, needs: Needs) -> Result<View<'a>> {
        let scope = Scope::new(&self.model, &options.selection, default)
            .map_err(|error| Error::new(error.kind(), format!("{error}{}", self.model.diagnostics.losses())))?;
        if needs.has(Needs::SCHEDULING) {
            scope.check_summable(&self.model)?;
        }
        Ok(View::new(&self.model, scope, &options.params, &self.rules, self.symbolizer.as_deref(), needs))
    }
}
