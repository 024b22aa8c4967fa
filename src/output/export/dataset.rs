//! Many traces under one folder, partitioned as Hive does: `KEY=VALUE/…/trace_id=ID/TABLE.parquet`.
//!
//! Each trace is a whole export in one folder, so one rename adds it: no lock is needed, and no reader sees a part.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::folder::contents;
use super::knowledge::Knowledge;
use super::{Export, ExportFolder, Outcome};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::interrupt::{Aside, remove_abandoned};
use crate::model::{DefaultScope, TraceInfo};
use crate::output::destination::check_writable;
use crate::query::{Options, Trace};
use crate::tables::TABLES;
use crate::tables::load::{DATASET_MANIFEST, FORMAT_VERSION, MANIFEST, Manifest, StoredCut, read_versioned};

const TRACE_ID: &str = "trace_id";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const LONGEST_NAME: usize = 255;

#[derive(Serialize, Deserialize)]
struct DatasetManifest {
    format_version: u64,
    /// Engines refuse a dataset whose partitions differ in their keys.
    labels: Vec<String>,
}

pub struct Dataset {
    root: PathBuf,
    /// Each key's folder name.
    labels: BTreeMap<String, String>,
}

fn check_is_no_column(key: &str) -> Result<()> {
    for table in TABLES.iter() {
        if key == TRACE_ID || table.schema()?.frame.column(key).is_ok() {
            return Err(Error::usage(format!(
                "--label {key}: the tables have a column {key} already; choose another key"
            )));
        }
    }
    Ok(())
}

/// For a recording that `folder` holds already. To add it twice would count it twice, so the copy that knows more stays.
fn keep_the_better(folder: PathBuf, export: &Export) -> Result<Outcome> {
    let refuse = |how: String| {
        let remedy = "To replace that, remove this folder; to keep both, give other labels";
        Err(Error::file(
            &folder,
            format_args!("nothing was added, because the dataset has this recording already, {how}. {remedy}"),
        ))
    };
    let manifest: Manifest = read_versioned(&folder.join(MANIFEST))?;
    let (model, scope) = (export.question.model, &export.question.scope);
    let is_same_cut = manifest.cut == StoredCut::of(model, scope) && manifest.scope == scope.description;
    if manifest.cut.is_some() && !is_same_cut {
        return refuse(format!("cut to {}", manifest.scope));
    }
    let (trace, options) = (Trace::open(&folder)?, Options::new().all());
    let stored = Knowledge::of(&trace.ask(&options, DefaultScope::Machine, Needs::ALL)?)?;
    let offered = Knowledge::of(&export.question)?;
    match (offered.beyond(&stored), stored.beyond(&offered)) {
        (None, _) => Ok(Outcome::AlreadyThere(folder)),
        (Some(_), Some(lost)) => refuse(format!("and knows more than this run of {lost}")),
        (Some(gained), None) if !is_same_cut => refuse(format!("uncut, though it knows less of {gained}")),
        (Some(_), None) => ExportFolder(folder).write(export).map(Outcome::Replaced),
    }
}

fn folder_name(key: &str, value: &str) -> Result<String> {
    let refuse = |why: &str| Err(Error::usage(format!("--label {key}={value}: {why}")));
    let is_name = key.starts_with(|c: char| c.is_ascii_lowercase())
        && key.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    if !is_name {
        return refuse("a key becomes a column, so it must be a letter and then letters, digits or _");
    }
    if ["", "null", "__hive_default_partition__"].contains(&value.to_lowercase().as_str()) {
        return refuse("engines would read that value as missing");
    }
    let name = format!("{key}={}", utf8_percent_encode(value, ESCAPED));
    // Windows drops a final dot.
    let name = name.strip_suffix('.').map_or_else(|| name.clone(), |rest| format!("{rest}%2E"));
    if name.len() > LONGEST_NAME { refuse("it is too long for a folder's name") } else { Ok(name) }
}

/// The same for a recording in any packing, and for its export. The letter keeps engines from reading a number.
fn trace_id(info: &TraceInfo) -> String {
    let facts = [info.start_time, info.span.end, info.records as i64, info.cpus.into()].map(i64::to_le_bytes);
    format!("t{:016x}", xxhash_rust::xxh3::xxh3_64(facts.as_flattened()))
}

impl Dataset {
    /// Fails at once, before any work is done for nothing.
    pub fn new(root: &Path, given: &[(String, String)]) -> Result<Self> {
        let mut labels = BTreeMap::new();
        for (key, value) in given {
            let key = key.to_lowercase();
            if labels.insert(key.clone(), folder_name(&key, value)?).is_some() {
                return Err(Error::usage(format!("--label {key} is given twice")));
            }
        }
        let dataset = Self { root: root.to_owned(), labels };
        // A dataset that exists keeps its keys, even if a later release has given a table such a column.
        if !dataset.check()? {
            dataset.labels.keys().try_for_each(|key| check_is_no_column(key))?;
        }
        check_writable(root)?;
        Ok(dataset)
    }

    /// Whether the dataset exists. Fails if the folder is anything else, or its traces have other labels.
    fn check(&self) -> Result<bool> {
        let manifest = self.root.join(DATASET_MANIFEST);
        // Listed first, since another process writes the manifest before anything else.
        let names = if self.root.exists() { contents(&self.root)? } else { Vec::new() };
        if !manifest.exists() {
            let refusal = |other| format!("it is no dataset, and holds other things, such as {other}");
            return names.first().map_or(Ok(false), |other| Err(Error::file(&self.root, refusal(other))));
        }
        let DatasetManifest { labels, .. } = read_versioned(&manifest)?;
        if labels.iter().eq(self.labels.keys()) {
            return Ok(true);
        }
        let labels: Vec<_> = labels.iter().map(|key| format!("--label {key}=VALUE")).collect();
        let wanted = if labels.is_empty() { "no --label".into() } else { labels.join(" ") };
        Err(Error::usage(format!("every trace in {} must have the same keys: give {wanted}", self.root.display())))
    }

    fn create(&self) -> std::io::Result<()> {
        let manifest =
            DatasetManifest { format_version: FORMAT_VERSION, labels: self.labels.keys().cloned().collect() };
        let (aside, mut file) = Aside::create(&self.root, |path| std::fs::File::create_new(path))?;
        writeln!(file, "{}", serde_json::to_string_pretty(&manifest)?)?;
        drop(file);
        let written = tempfile::TempPath::try_from_path(aside.path())?;
        written.persist_noclobber(self.root.join(DATASET_MANIFEST)).map_err(|failure| failure.error)
    }

    pub(super) fn add(&self, export: &Export) -> Result<Outcome> {
        let failed = |cause| Error::file(&self.root, cause);
        let partition = self.labels.values().fold(self.root.clone(), |path, name| path.join(name));
        let folder = partition.join(format!("{TRACE_ID}={}", trace_id(&export.question.model.info)));
        let is_there = || folder.join(MANIFEST).exists();
        if is_there() {
            remove_abandoned(&self.root);
            return keep_the_better(folder, export);
        }
        std::fs::create_dir_all(&self.root).map_err(failed)?;
        let mut staged = export.stage(&self.root, &self.root)?;
        // Where either step fails, another process may just have been quicker.
        if !self.check()?
            && let Err(cause) = self.create()
            && !self.check()?
        {
            return Err(failed(cause));
        }
        match std::fs::create_dir_all(&partition).and_then(|()| staged.rename_to(&folder)) {
            Ok(()) => Ok(Outcome::Added(folder)),
            Err(_) if is_there() => keep_the_better(folder, export),
            Err(cause) => Err(Error::file(&folder, cause)),
        }
    }
}
