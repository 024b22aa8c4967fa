//! The benchmark's input files. Each is made when it is first needed, and kept for the next run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::inputs::{self, MB, Shape};
use crate::{Result, synthetic};

pub const POWERPOINT: &str = "../shared/traces/bigfiles-slow-ppt-win7.etl";
const WAKEUPS: &str = "../shared/traces/win10-wakeups.etl.zip";
const TILE_TRACE: &str = "../shared/tools/tile-trace";

pub struct Files {
    pub folder: PathBuf,
}

impl Files {
    /// A shape at its full size, or a real trace repeated to about a gigabyte.
    pub fn whole(&self, name: &str) -> Result<PathBuf> {
        match inputs::shape(name) {
            Some(shape) => self.generated(shape, shape.size),
            None if !Path::new(TILE_TRACE).exists() => Err("needs ../shared".into()),
            None if name == "wakeups" => self.wakeups(name, 1),
            None => self.tiled(name, Path::new(POWERPOINT), 45),
        }
    }

    pub fn wakeups(&self, name: &str, gigabytes: u32) -> Result<PathBuf> {
        self.tiled(name, &self.kept("wakeups-once", unzip_wakeups)?, 125 * gigabytes)
    }

    pub fn zipped(&self, name: &str) -> Result<PathBuf> {
        let plain = self.whole(name)?;
        self.kept(&format!("{name}-zipped"), |out| {
            let mut zip = zip::ZipWriter::new(File::create(out)?);
            zip.start_file("trace.etl", zip::write::SimpleFileOptions::default())?;
            std::io::copy(&mut File::open(plain)?, &mut zip)?;
            Ok(zip.finish().map(drop)?)
        })
    }

    pub fn generated(&self, shape: &Shape, size: u64) -> Result<PathBuf> {
        self.kept(&format!("{}-{}mb", shape.name, size / MB), |out| Ok((shape.generate)(out, size, false).map(drop)?))
    }

    pub fn compressed(&self, name: &str) -> Result<PathBuf> {
        let plain = self.whole(name)?;
        self.kept(&format!("{name}-compressed"), |out| compress(&plain, out))
    }

    fn tiled(&self, name: &str, source: &Path, copies: u32) -> Result<PathBuf> {
        self.kept(name, |out| {
            let status = Command::new(TILE_TRACE).arg(source).arg(copies.to_string()).arg(out).status()?;
            Ok(status.success().then_some(()).ok_or("tile-trace failed")?)
        })
    }

    fn kept(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.folder.join(format!("{name}.etl"));
        if !path.exists() {
            eprintln!("making {}", path.display());
            let partial = path.with_extension("partial");
            make(&partial)?;
            fs::rename(partial, &path)?;
        }
        Ok(path)
    }
}

fn unzip_wakeups(out: &Path) -> Result<()> {
    let mut archive = zip::ZipArchive::new(File::open(WAKEUPS)?)?;
    std::io::copy(&mut archive.by_name("win10-wakeups.etl")?, &mut File::create(out)?)?;
    Ok(())
}

/// Every buffer but the first, of a trace whose buffers have one size.
fn compress(plain: &Path, out: &Path) -> Result<()> {
    let bytes = fs::read(plain)?;
    let size = u32::from_le_bytes(*bytes.first_chunk().ok_or("an empty trace")?) as usize;
    let mut packed = bytes[..size].to_vec();
    for buffer in bytes.chunks(size).skip(1) {
        packed.extend(synthetic::compressed_buffer(buffer));
    }
    Ok(fs::write(out, packed)?)
}
