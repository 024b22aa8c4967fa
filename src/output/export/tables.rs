//! Building each table and writing it aside.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::staged::Staged;
use crate::decode::Needs;
use crate::error::{Error, ErrorKind, Result};
use crate::model::DefaultScope;
use crate::output::{Format, data};
use crate::query::{Options, Trace};
use crate::session::Question;
use crate::tables::load::{FORMAT_VERSION, MANIFEST, Manifest, StoredCut, StoredDiagnostic};
use crate::tables::{Pieces, TABLES, Table};
use crate::text::grouped;

/// Each of the tables that are not built in pieces is held whole in memory.
const TABLES_AT_ONCE: usize = 3;
/// Past this many distinct stacks the call tree is left empty. It would be larger than all else, and follows from `stacks`.
const MOST_STACKS_IN_A_TREE: usize = 100_000;

/// What the manifest says of one table.
struct Written {
    table: &'static str,
    file: String,
    checksum: String,
    note: Option<String>,
}

pub struct Export<'a> {
    trace: &'a Trace,
    options: &'a Options,
    pub question: Question<'a>,
    format: Format,
}

impl<'a> Export<'a> {
    pub fn new(trace: &'a Trace, options: &'a Options, format: Format) -> Result<Self> {
        // Stacks are stored as recorded, whatever the rules would leave out.
        let question = trace.session.ask(&options.selection, DefaultScope::Machine, &options.params, Needs::ALL)?;
        Ok(Self { trace, options, question, format })
    }

    /// Why the call tree is not written, if it is not.
    pub(super) fn tree_note(&self) -> Result<Option<String>> {
        let is_too_large = self.question.profile()?.weights.len() > MOST_STACKS_IN_A_TREE;
        let (limit, remedy) = (grouped(MOST_STACKS_IN_A_TREE as f64, 0), "`etl-analyze EXPORT calltree` works it out");
        Ok(is_too_large
            .then(|| format!("The table call_tree is empty, as there are over {limit} distinct stacks; {remedy}.")))
    }

    /// Writes into a hidden folder within `parent`. Errors name `target`, which is what the user knows.
    pub(super) fn stage(&self, parent: &Path, target: &Path) -> Result<Staged> {
        let failed = |cause| Error::file(target, cause);
        let extension = if self.format == Format::Csv { "csv" } else { "parquet" };
        let files: Vec<String> = TABLES.iter().map(|table| format!("{}.{extension}", table.name)).collect();
        // The manifest moves first, so that its checksums show up any table of an earlier export.
        let staged = Staged::new(parent, target, [&[MANIFEST.into()], files.as_slice()].concat()).map_err(failed)?;
        let (trace, options, format, tree_note) = (self.trace, self.options, self.format, self.tree_note()?);
        let write = |question: &Question, (table, file): (&Table, String)| -> Result<Written> {
            let (pieces, note) = match tree_note.clone().filter(|_| table.name == "call_tree") {
                Some(note) => (Pieces::of_frame(table.schema()?.frame), Some(note)),
                None => build(trace, options, question, table)?,
            };
            let checksum = staged.write(&file, |out| write_table(pieces, format, out)).map_err(failed)?;
            Ok(Written { table: table.name, file, checksum, note })
        };
        // Worked out here once, where the workers would each do it.
        self.question.waits()?;
        self.question.thread_profile()?;
        // From the end: the tables that can be longest are listed last, and should be started first.
        let pending = Mutex::new(Vec::from_iter(TABLES.iter().zip(files)));
        let next = || pending.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let work = &|question: Question| -> Result<Vec<Written>> {
            std::iter::from_fn(next).map(|table| write(&question, table)).collect()
        };
        // Threads of their own, since rayon's would start another table whenever one waits, and hold them all.
        let by_worker: Result<Vec<_>> = std::thread::scope(|threads| {
            let count = rayon::current_num_threads().min(TABLES_AT_ONCE);
            let workers: Vec<_> = (0..count)
                .map(|_| self.question.again())
                .map(|question| threads.spawn(move || work(question)))
                .collect();
            workers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
        let written = Vec::from_iter(by_worker?.into_iter().flatten());
        let manifest = self.manifest(extension, &written);
        staged.write(MANIFEST, |out| writeln!(out, "{}", manifest.into_text()?)).map_err(failed)?;
        Ok(staged)
    }

    fn manifest(&self, extension: &str, written: &[Written]) -> Manifest {
        let model = self.question.model;
        let diagnostics = model.diagnostics.iter().map(|found| StoredDiagnostic {
            code: found.code.name().into(),
            count: found.count,
            detail: found.detail.clone(),
            negligible: found.is_negligible,
            until_ns: found.until,
        });
        Manifest {
            format_version: FORMAT_VERSION,
            written_by: concat!("etl-analyze ", env!("CARGO_PKG_VERSION")).into(),
            format: extension.into(),
            tables: TABLES.iter().map(|table| table.name.into()).collect(),
            scope: self.question.scope.description.clone(),
            cut: StoredCut::of(model, &self.question.scope),
            notes: written.iter().filter_map(|it| Some((it.table.into(), it.note.clone()?))).collect(),
            rules: self.question.facts.rules.sources.clone(),
            diagnostics: diagnostics.collect(),
            checksums: written.iter().map(|it| (it.file.clone(), it.checksum.clone())).collect(),
            manifest_checksum: None,
        }
    }
}

fn write_table(pieces: Pieces, format: Format, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Csv => data::write_csv_pieces(pieces, out),
        _ => crate::tables::parquet::write(pieces, out),
    }
}

/// With a note if the table does not simply hold the scope. One that has no meaning for this scope, such as a critical
/// path with no end, is empty.
fn build<'q>(
    trace: &Trace,
    options: &Options,
    question: &'q Question,
    table: &Table,
) -> Result<(Pieces<'q>, Option<String>)> {
    let mut built = table.pieces(question).map(|pieces| (pieces, None));
    let has_no_answer = |error: &Error| matches!(error.kind(), ErrorKind::NoMatch | ErrorKind::NotRecorded);
    // A whole machine has no critical path, but the program that `critical-path` would choose may have one.
    if built.as_ref().is_err_and(has_no_answer) && question.scope.is_whole_machine() {
        let mut options = options.clone();
        options.selection.all = false;
        let question = trace.ask(&options, DefaultScope::BusiestTree, Needs::WAITS)?;
        let note = format!("Only for {}", question.scope.description);
        built = table.build(&question).map(|whole| (Pieces::of_frame(whole.frame), Some(note)));
    }
    match built {
        Err(error) if has_no_answer(&error) => {
            Ok((Pieces::of_frame(table.schema()?.frame), Some(format!("Empty: {error}"))))
        }
        built => built,
    }
}
