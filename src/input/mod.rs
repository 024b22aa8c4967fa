//! From the path that a user gives to the `.etl` files of one recording.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::etl::EtlFile;

pub struct Input {
    /// Their clocks share one zero.
    pub files: Vec<EtlFile>,
    /// Where symbols that came with the trace may be.
    pub symbol_folders: Vec<PathBuf>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(Self { files: vec![EtlFile::open(path)?], symbol_folders: vec![folder.to_owned()] })
    }
}
