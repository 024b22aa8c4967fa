//! Where a result goes. A file appears whole or not at all, and never in place of an input, a recording or a part
//! of an export.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::input::is_precious;
use crate::interrupt::{Aside, uninterrupted};
use crate::tables::load::is_part_of_export;

pub enum Destination {
    Stdout,
    File(PathBuf),
}

impl Destination {
    /// Fails at once, before any work is done for nothing.
    pub fn new(path: Option<&Path>, inputs: &[&Path]) -> Result<Self> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else { return Ok(Self::Stdout) };
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let refuse = |what| Err(Error::usage(format!("{} is {what}, and will not be overwritten", path.display())));
        if inputs.iter().filter_map(|input| input.canonicalize().ok()).any(|input| input == target) {
            return refuse("an input");
        }
        if target.is_dir() {
            return Err(Error::file(path, "it is a folder; name a file to write"));
        }
        if !folder_of(&target).is_dir() {
            return Err(Error::file(path, "its folder does not exist"));
        }
        if !target.is_file() {
            return if target.exists() { Ok(()) } else { check_writable(path) }.map(|()| Self::File(path.to_owned()));
        }
        if is_precious(&target).map_err(|cause| Error::file(path, cause))? {
            return refuse("a recording, an archive or a program");
        }
        if is_part_of_export(&target) {
            return refuse("a part of an export");
        }
        // A rename would replace it all the same, but its owner meant it to stay.
        if target.metadata().is_ok_and(|it| it.permissions().readonly()) {
            return Err(Error::file(path, "it is read-only"));
        }
        check_writable(&target).map(|()| Self::File(target))
    }

    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            write(&mut out)?;
            out.flush()
        };
        match self {
            Self::Stdout if io::stdout().is_terminal() => {
                show_on_terminal(buffered).map_err(|cause| Error::file(Path::new("standard output"), cause))
            }
            Self::Stdout => match buffered(&mut io::stdout().lock()) {
                // The reader, such as `head`, has all that it wants.
                Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                result => result.map_err(|cause| Error::file(Path::new("standard output"), cause)),
            },
            // A device or a named pipe cannot be replaced.
            Self::File(path) if path.exists() && !path.is_file() => {
                File::create(path).and_then(|mut file| buffered(&mut file)).map_err(|cause| Error::file(path, cause))
            }
            Self::File(path) => write_aside(path, buffered).map_err(|cause| Error::file(path, cause)),
        }
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Fails unless a file can be made in the nearest folder that exists at or above `path`.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let refusal = |cause: io::Error| Error::file(path, format_args!("nothing can be written there: {}", cause.kind()));
    tempfile::tempfile_in(folder).map(drop).map_err(refusal)
}

/// A new file that nobody may read who could not read `earlier`, which it is to replace if that exists.
pub(super) fn create_like(path: &Path, earlier: &Path) -> io::Result<File> {
    #[cfg(unix)]
    if let Ok(earlier) = earlier.metadata() {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        // Only root can give a file away, and only a member to its group.
        let has_its_group =
            [Some(earlier.uid()), None].iter().any(|&user| fchown(&file, user, Some(earlier.gid())).is_ok());
        // A file system that refuses this has no modes to keep.
        let _ =
            file.set_permissions(PermissionsExt::from_mode(earlier.mode() & if has_its_group { 0o777 } else { 0o707 }));
        return Ok(file);
    }
    #[cfg(not(unix))]
    let _ = earlier;
    File::create_new(path)
}

/// A terminal would obey the escape codes in a trace's names, whatever the format that holds them.
fn show_on_terminal(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    let mut out = io::stdout().lock();
    for line in String::from_utf8_lossy(&bytes).lines() {
        writeln!(out, "{}", Vec::from_iter(line.split('\t').map(super::printable)).join("\t"))?;
    }
    Ok(())
}

fn write_aside(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let (aside, mut file) = Aside::create(folder_of(path), |aside| create_like(aside, path))?;
    write(&mut file)?;
    drop(file);
    uninterrupted(|| std::fs::rename(aside.path(), path))
}
