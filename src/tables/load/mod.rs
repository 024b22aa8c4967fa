//! An export read back into a model, so that every scope and query works as it does on the trace.
//!
//! The columns that are read here are the stored format: every later version must read them as they are now.

mod activity;
mod code;
mod families;
mod file;
mod manifest;
mod processes;
mod turn;

use std::path::Path;

pub use manifest::{
    DATASET_MANIFEST, FORMAT_VERSION, MANIFEST, Manifest, StoredCut, StoredDiagnostic, checksum_text, read_versioned,
};
pub use turn::Turn;

use crate::analysis::Rules;
use crate::decode::Needs;
use crate::diagnostics::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::events::Source;
use crate::model::{Cut, EventLabel, Model, ProcessId, StackId, ThreadId, TraceInfo, busiest_providers};
use crate::symbols::Symbolizer;
use file::{Numbers, TableFile};

/// How often an export is read again because another run has replaced it meanwhile.
const MOST_ATTEMPTS: usize = 10;

pub struct Loaded {
    pub model: Model,
    pub rules: Rules,
    pub symbolizer: Symbolizer,
}

/// The model so far, and how stored ids map to its own.
struct Loader<'a> {
    folder: &'a Path,
    manifest: &'a Manifest,
    needs: Needs,
    model: Model,
    code: crate::model::Code,
    processes: Numbers,
    threads: Numbers,
    images: Numbers,
    stacks: Numbers,
}

/// A dataset counts too, so that [`load`] can say what it is.
pub fn is_export(path: &Path) -> bool {
    [MANIFEST, DATASET_MANIFEST].iter().any(|name| path.join(name).is_file())
}

/// Whether a file is a manifest, or one that the manifest beside it lists. One that cannot be read may list any.
pub fn is_part_of_export(file: &Path) -> bool {
    let (name, manifest) = (file.file_name().unwrap_or_default(), file.with_file_name(MANIFEST));
    let lists_it = |Manifest { tables, format, .. }| tables.iter().any(|table| *name == *format!("{table}.{format}"));
    name == MANIFEST
        || name == DATASET_MANIFEST
        || manifest.is_file() && read_versioned(&manifest).map_or(true, lists_it)
}

/// As in decoding, the parts that `needs` does not ask for are left out.
pub fn load(folder: &Path, needs: Needs) -> Result<Loaded> {
    if folder.join(DATASET_MANIFEST).is_file() {
        return Err(Error::file(folder, "it is a dataset of many traces; name one of its trace_id=… folders"));
    }
    let path = folder.join(MANIFEST);
    // A writer replaces the manifest before any table, so tables read under an unchanged manifest belong to it.
    for _ in 0..MOST_ATTEMPTS {
        let text = crate::text::read(&path)?;
        Turn::wait_for_any(folder);
        let loaded = load_tables(folder, &Manifest::parse_and_check(&text, &path)?, needs);
        if crate::text::read(&path)? == text {
            return loaded;
        }
    }
    Err(Error::file(folder, "other runs keep replacing this export while it is read; try again when they are done"))
}

fn load_tables(folder: &Path, manifest: &Manifest, needs: Needs) -> Result<Loaded> {
    if manifest.format != "parquet" {
        return Err(Error::file(folder, "it is a CSV export, and only a Parquet export can stand in for a trace"));
    }
    if needs.has(Needs::ALL) {
        // Other engines read the tables that we work out again, so `diagnostics` should notice their damage too.
        for name in manifest.checksums.keys().filter(|name| is_table_file(name) && folder.join(name).is_file()) {
            file::read_checked(folder, manifest, name)?;
        }
    }
    let rules = Rules::of_texts(&manifest.rules).map_err(|cause| Error::file(&folder.join(MANIFEST), cause))?;
    let needs = rules.add_needs(needs);
    let (model, code, processes, threads, images, stacks) = Default::default();
    let mut loader = Loader { folder, manifest, needs, model, code, processes, threads, images, stacks };
    loader.processes_and_threads(manifest)?;
    loader.recording(manifest)?;
    if loader.model.info.names_a_program() {
        loader.needs = needs | Needs::SURROUNDINGS;
    }
    let symbolizer = loader.code()?;
    loader.activity()?;
    loader.families()?;
    let Loader { mut model, code, needs, .. } = loader;
    model.parts.loaded = needs;
    model.parts.code = needs.has(Needs::MODULES).then(|| code.into());
    Ok(Loaded { model, rules, symbolizer })
}

fn is_table_file(name: &str) -> bool {
    name.strip_suffix(".parquet").is_some_and(|table| super::Table::named(table).is_ok())
}

impl Loader<'_> {
    fn table(&self, name: &str, columns: &str) -> Result<TableFile> {
        TableFile::read(self.folder, self.manifest, name, columns)
    }

    /// See [`TableFile::each_piece`].
    fn each_piece<T: Send>(
        &self,
        name: &str,
        columns: &str,
        digest: impl Fn(&TableFile) -> Result<T> + Sync,
        consume: impl FnMut(T) -> std::result::Result<(), &'static str> + Send,
    ) -> Result<()> {
        TableFile::each_piece(self.folder, self.manifest, name, columns, digest, consume)
    }

    fn process(&self, id: i64) -> Option<ProcessId> {
        self.processes.get(id).map(ProcessId::new).or(self.model.info.cut.as_ref().map(|cut| cut.outside_process))
    }

    #[inline]
    fn thread(&self, id: i64) -> Option<ThreadId> {
        self.threads.get(id).map(ThreadId::new).or_else(|| self.model.info.cut.as_ref().map(|cut| cut.outside_thread))
    }

    #[inline]
    fn stack(&self, id: i64) -> Option<StackId> {
        self.stacks.get(id).map(StackId::new)
    }

    fn recording(&mut self, manifest: &Manifest) -> Result<()> {
        let columns = "cpus cpu_mhz windows_version windows_build start_filetime start_ns end_ns records \
                       sample_interval_ns recorded command_process_id";
        let table = self.table("trace", columns)?;
        let (cpus, mhz, build) = (table.ints("cpus")?, table.ints("cpu_mhz")?, table.ints("windows_build")?);
        let (start, records, span) = (table.ints("start_filetime")?, table.ints("records")?, table.spans()?);
        let (interval, command) = (table.ints("sample_interval_ns")?, table.ints("command_process_id")?);
        let (version, sources) = (table.texts("windows_version")?, table.texts("recorded")?);
        let cut = &self.model.info.cut;
        let is_narrowed = cut.as_ref().is_some_and(Cut::names_a_program);
        let mut infos = table.rows(|row| {
            let (major, minor) = version.get(row)?.split_once('.')?;
            let mut info = TraceInfo {
                cpus: cpus.get(row)?,
                cpu_mhz: mhz.get(row)?,
                os_version: (major.parse().ok()?, minor.parse().ok()?),
                os_build: build.get(row)?,
                start_time: start.get(row)?,
                span: span(row)?,
                records: records.get(row)?,
                sample_interval: interval.time(row),
                command: command.get(row).and_then(|id| self.processes.get(id)).map(ProcessId::new),
                cut: cut.clone(),
                ..TraceInfo::default()
            };
            if is_narrowed {
                info.command = None;
            }
            for source in sources.get(row)?.split(',').filter_map(Source::named) {
                info.recorded.insert(source);
            }
            Some(info)
        })?;
        self.model.info = infos.pop().ok_or_else(|| table.fault("it has no row"))?;

        let table = self.table("marks", "time_ns mark")?;
        let (time, mark) = (table.ints("time_ns")?, table.texts("mark")?);
        self.model.marks = table.rows(|row| Some((time.time(row)?, mark.get(row)?.to_owned())))?;

        let table = self.table("events", "provider event version count provider_name event_name is_application")?;
        // An export that has both kinds of column has mostly GUIDs and numbers in the plain ones.
        let names = |column: &str| match table.if_present(&format!("{column}_name"), TableFile::texts)? {
            Some(names) => Ok(names),
            None => table.texts(column),
        };
        let (provider, event) = (names("provider")?, names("event")?);
        let (version, count) = (table.ints("version")?, table.ints("count")?);
        let is_application = table.if_present("is_application", TableFile::flags)?;
        let counts = table.rows(|row| {
            let label = EventLabel {
                provider: provider.get(row)?.into(),
                event: event.get(row)?.into(),
                version: version.get(row)?,
                is_applications: is_application.map_or(Some(false), |flags| flags.get(row))?,
            };
            Some((label, count.get(row)?))
        })?;
        let of_applications = counts.iter().filter(|(label, _)| label.is_applications);
        self.model.providers = busiest_providers(of_applications.map(|(it, count)| (it.provider.as_str(), *count)));
        let sums = self.model.parts.event_counts.get_or_insert_default();
        for (label, count) in counts {
            let sum = sums.entry(label).or_default();
            *sum = sum.saturating_add(count);
        }

        for stored in &manifest.diagnostics {
            match Code::ALL.iter().find(|code| code.name() == stored.code) {
                Some(&code) => {
                    let (count, detail, is_negligible) = (stored.count, stored.detail.clone(), stored.negligible);
                    self.model.diagnostics.insert(Diagnostic {
                        code,
                        count,
                        detail,
                        is_negligible,
                        until: stored.until_ns,
                    });
                }
                None => self.model.diagnostics.add(Code::FromNewerExport, 1, || stored.code.clone()),
            }
        }
        if manifest.cut.is_some() && !self.model.diagnostics.has(Code::ExportCut) {
            self.model.diagnostics.count(Code::ExportCut, 1);
        }
        Ok(())
    }
}
