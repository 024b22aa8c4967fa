//! The traces that stay loaded between calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::folders::Folders;
use crate::cli::idle::hand_memory_back;
use crate::error::{Error, Result};
use crate::memory;
use crate::query::{Sources, Trace};
use crate::tables::load::is_export;

/// Each holds its files open, however small it is.
const MOST_TRACES: usize = 16;

/// What changes when a file is written or replaced.
#[derive(PartialEq)]
struct Stamp {
    path: PathBuf,
    size: u64,
    times: [Option<SystemTime>; 2],
}

impl Stamp {
    fn of(path: PathBuf) -> Result<Self> {
        let file = path.metadata().map_err(|cause| Error::io(&path, cause))?;
        Ok(Self { path, size: file.len(), times: [file.modified().ok(), file.created().ok()] })
    }
}

struct Loaded {
    trace: Arc<Trace>,
    sources: Sources,
    stamps: Vec<Stamp>,
}

pub struct Shelf {
    /// The one that was used least lately is first.
    loaded: Vec<Loaded>,
    /// Those named at the start.
    for_every_trace: Sources,
    most_bytes: u64,
}

impl Shelf {
    pub fn new(for_every_trace: Sources, most_bytes: u64) -> Result<Self> {
        // Whoever started the server is there now to hear of a mistake.
        for_every_trace.symbolizer(&[])?;
        for file in for_every_trace.rules.iter().chain(&for_every_trace.manifests) {
            Stamp::of(file.clone())?;
        }
        Ok(Self { loaded: Vec::new(), for_every_trace, most_bytes })
    }

    /// Reads it only if it is new here, or if it or one of its rules or manifests has changed.
    pub fn open(&mut self, path: &Path, sources: &Sources, folders: &Folders) -> Result<Arc<Trace>> {
        let files = folders.files_of(path)?;
        let sources = self.with_those_of_the_start(path, sources);
        let files = files.into_iter().chain(sources.rules.iter().chain(&sources.manifests).cloned());
        let stamps = files.map(Stamp::of).collect::<Result<Vec<_>>>()?;
        let place = self.loaded.iter().position(|it| it.trace.path() == path && it.sources == sources);
        let trace = match place.map(|place| self.loaded.remove(place)).filter(|it| it.stamps == stamps) {
            Some(loaded) => loaded.trace,
            None => {
                // A loaded trace is seldom larger than its file.
                self.make_room(stamps.iter().map(|stamp| stamp.size).sum());
                Arc::new(Trace::open_with(path, &sources)?)
            }
        };
        self.loaded.push(Loaded { trace: trace.clone(), sources, stamps });
        self.make_room(0);
        Ok(trace)
    }

    /// An export's names and rules are fixed, so it gets none of them.
    fn with_those_of_the_start(&self, path: &Path, own: &Sources) -> Sources {
        let mut sources = if is_export(path) { Sources::new() } else { self.for_every_trace.clone() };
        sources.no_symbols = own.no_symbols || sources.no_symbols && own.symbols.is_empty();
        sources.symbols.extend_from_slice(&own.symbols);
        sources.rules.extend_from_slice(&own.rules);
        sources.manifests.extend_from_slice(&own.manifests);
        sources
    }

    /// The traces of the call in hand stay, whatever their size.
    fn make_room(&mut self, bytes: u64) {
        while (self.loaded.len() > MOST_TRACES || memory::used_here() + bytes > self.most_bytes)
            && let Some(unused) = self.loaded.iter().position(|it| Arc::strong_count(&it.trace) == 1)
        {
            self.loaded.remove(unused);
            hand_memory_back();
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.loaded.iter().map(|it| it.trace.path())
    }

    pub fn close_before_exit(&mut self) {
        self.loaded.drain(..).filter_map(|it| Arc::into_inner(it.trace)).for_each(Trace::close_before_exit);
    }
}
