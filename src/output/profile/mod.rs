//! A profile for other viewers: pprof and the Firefox Profiler. Both hold only what is in scope.

mod calls;
mod firefox;
mod pprof;

use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Mask;
use super::flamegraph::Unit;
use crate::error::{Error, Result};
use crate::session::Question;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    Pprof,
    Firefox { is_packed: bool },
}

impl Viewer {
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let endings = [
            (".pb.gz", Self::Pprof),
            (".json", Self::Firefox { is_packed: false }),
            (".json.gz", Self::Firefox { is_packed: true }),
        ];
        endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, viewer)| viewer)
    }
}

/// A profile that is ready to be written.
pub enum ProfileFile {
    Pprof(Box<pprof::Pprof>),
    Firefox { profile: Box<fxprof_processed_profile::Profile>, is_packed: bool },
}

impl ProfileFile {
    pub fn new(question: &Question, viewer: Viewer, mask: &Mask) -> Result<Self> {
        Ok(match viewer {
            Viewer::Pprof => Self::Pprof(pprof::Pprof::new(question, mask)?.into()),
            Viewer::Firefox { is_packed } => {
                Self::Firefox { profile: firefox::build(question, mask)?.into(), is_packed }
            }
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Pprof(pprof) => pprof.write(out),
            Self::Firefox { profile, is_packed: false } => write_json(profile, out),
            Self::Firefox { profile, is_packed: true } => {
                let mut packer = GzEncoder::new(out, Compression::fast());
                write_json(profile, &mut packer)?;
                packer.try_finish()
            }
        }
    }
}

/// JSON comes a few bytes at a time, so it has a buffer whose type the compiler knows.
fn write_json(profile: &fxprof_processed_profile::Profile, out: &mut dyn Write) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 18, out);
    serde_json::to_writer(&mut out, profile)?;
    out.flush()
}

fn nothing_to_write(question: &Question) -> Error {
    let what = Unit::of(question).map_or("time", Unit::what);
    Error::no_match(format!("there is no {what} to write in {}", question.scope.description))
}

/// What is counted, and of what.
fn title(question: &Question) -> Result<String> {
    Ok(format!("{} in {}{}", Unit::of(question)?.what(), question.scope.description, question.diagnostics()?.caveat()))
}

/// When the trace began, in nanoseconds since 1970.
fn unix_time(question: &Question) -> i64 {
    const FILETIME_OF_1970: i64 = 116_444_736_000_000_000;
    question.model.info.start_time.saturating_sub(FILETIME_OF_1970).saturating_mul(100).max(0)
}
