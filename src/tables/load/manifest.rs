//! The file that makes a folder an export: its format version, and what the tables have no place for.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::file::{CHANGED, damaged};
use crate::error::{Error, Result};
use crate::model::{Chosen, Model, ProcessId, Scope, Span};

/// New tables, columns and fields leave it as it is. It rises only if an older reader would misread the export.
pub const FORMAT_VERSION: u64 = 1;
/// Spark and Hive pass over names that begin with `_`.
pub const MANIFEST: &str = "_export.json";
pub const DATASET_MANIFEST: &str = "_dataset.json";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    pub written_by: String,
    /// The tables' extension.
    pub format: String,
    pub tables: Vec<String>,
    pub scope: String,
    /// `None` for a whole trace.
    pub cut: Option<StoredCut>,
    /// For each table that does not simply hold the scope, what it holds or why it is empty.
    pub notes: BTreeMap<String, String>,
    /// The text of each of the user's rules files.
    pub rules: Vec<String>,
    /// Those of the trace itself. The table adds those of symbols and stacks, which each query finds anew.
    pub diagnostics: Vec<StoredDiagnostic>,
    /// Of each table's file, by the file's name. Release 0.1 wrote none.
    #[serde(default)]
    pub checksums: BTreeMap<String, String>,
    /// Of the fields in [`SEALED_FIELDS`].
    #[serde(default)]
    pub manifest_checksum: Option<String>,
}

/// Those that can change an answer. The list is part of the format, so that any release can check any other's export.
const SEALED_FIELDS: [&str; 6] = ["tables", "scope", "cut", "rules", "diagnostics", "checksums"];

/// An XXH3 hash, as the manifest gives it.
pub fn checksum_text(hash: u64) -> String {
    format!("{hash:016x}")
}

fn checksum_of_fields(manifest: &Value) -> String {
    let fields = Value::from_iter(SEALED_FIELDS.map(|name| manifest.get(name).cloned().unwrap_or_default()));
    checksum_text(xxh3_64(fields.to_string().as_bytes()))
}

impl Manifest {
    /// The file's text, with its own checksum.
    pub fn into_text(mut self) -> serde_json::Result<String> {
        self.manifest_checksum = Some(checksum_of_fields(&serde_json::to_value(&self)?));
        serde_json::to_string_pretty(&self)
    }

    /// `text` is that of the file at `path`.
    pub(super) fn parse_and_check(text: &str, path: &Path) -> Result<Self> {
        let manifest: Self = parse_versioned(text, path)?;
        let is_whole = match &manifest.manifest_checksum {
            Some(checksum) => *checksum == checksum_of_fields(&parse_versioned(text, path)?),
            None => manifest.checksums.is_empty(),
        };
        if is_whole { Ok(manifest) } else { Err(damaged(path, CHANGED)) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredDiagnostic {
    pub code: String,
    pub count: u64,
    pub detail: String,
    pub negligible: bool,
    pub until_ns: Option<i64>,
}

#[derive(Serialize, Deserialize, PartialEq)]
pub struct StoredCut {
    pub from_ns: Option<i64>,
    pub to_ns: Option<i64>,
    pub root_process_ids: Vec<i64>,
    pub names_threads: bool,
    #[serde(default)]
    pub leaves_processes_out: bool,
    /// For each process whose parent was left out, the nearest ancestor that was not.
    pub ancestors: BTreeMap<i64, i64>,
    /// With `--region`: the tables hold only the time inside these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<StoredRegion>,
}

#[derive(Serialize, Deserialize, PartialEq)]
pub struct StoredRegion {
    pub start_ns: i64,
    pub end_ns: i64,
    pub thread_id: i64,
    pub end_thread_id: i64,
    pub is_whole: bool,
}

impl StoredCut {
    pub fn of(model: &Model, scope: &Scope) -> Option<Self> {
        if scope.is_whole_machine() && scope.window == Span::ALWAYS {
            return None;
        }
        let is_kept = |id: ProcessId| scope.has_process(model, id);
        let stored = |&Chosen { span, thread, end_thread, is_whole }| StoredRegion {
            start_ns: span.start,
            end_ns: span.end,
            thread_id: thread.into(),
            end_thread_id: end_thread.into(),
            is_whole,
        };
        let (mut nearest, mut ancestors) = (vec![None::<ProcessId>; model.processes.len()], BTreeMap::new());
        for &id in &model.family.order {
            let Some(parent) = model.processes[id].parent else { continue };
            nearest[id] = if is_kept(parent) { Some(parent) } else { nearest[parent] };
            if let Some(ancestor) = nearest[id].filter(|&ancestor| ancestor != parent && is_kept(id)) {
                ancestors.insert(id.into(), ancestor.into());
            }
        }
        Some(Self {
            from_ns: Some(scope.window.start).filter(|&time| time != i64::MIN),
            to_ns: Some(scope.window.end).filter(|&time| time != i64::MAX),
            root_process_ids: scope.roots.iter().map(|&root| root.into()).collect(),
            names_threads: scope.names_threads,
            leaves_processes_out: scope.leaves_processes_out,
            ancestors,
            regions: scope.regions.iter().flat_map(|regions| regions.chosen.iter()).map(stored).collect(),
        })
    }
}

pub fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_versioned(&crate::text::read(path)?, path)
}

/// Checks the version before anything else, since a newer file may have any other fields.
fn parse_versioned<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u64,
    }
    let not_json = |cause| Error::file(path, format_args!("it is damaged: {cause}"));
    match serde_json::from_str::<Version>(text).map_err(not_json)?.format_version {
        ..=FORMAT_VERSION => serde_json::from_str(text).map_err(not_json),
        newer => {
            let known = format!("this etl-analyze knows up to version {FORMAT_VERSION}; upgrade it");
            Err(Error::file(path, format_args!("it has the newer format version {newer}, and {known}")))
        }
    }
}
