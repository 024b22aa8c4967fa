//! Zip files, which include PerfView's `.etl.zip` and some of Visual Studio's packages.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::path::Path;

use zip::read::read_zipfile_from_stream_with_compressed_size as next_member;
use zip::{CompressionMethod as Method, ZipArchive};

use super::Unpacker;
use crate::error::{Error, Result};
use crate::input::symbol_files::relative_path;

impl Unpacker<'_> {
    pub(super) fn zip(&mut self, mut file: File, folder: &Path, depth: usize) -> Result<()> {
        let Ok(mut zip) = ZipArchive::new(BufReader::with_capacity(1 << 16, &file)) else {
            // The list of members comes last, so a cut archive has none; but each member has a header of its own.
            self.note_damage(folder, "it is cut short or damaged, and its list of members is missing");
            file.rewind().map_err(|cause| Error::file(self.path, cause))?;
            let mut stream = BufReader::new(file);
            // A member whose size was to follow it is taken to run to the cut.
            while let Ok(Some(mut member)) = next_member(&mut stream, u64::MAX) {
                let name = folder.join(relative_path(&member.name().unwrap_or_default()));
                self.member(&mut member, &name, 0, depth)?;
            }
            return Ok(());
        };
        // Visual Studio's packages spell their members' names as URLs do.
        let is_package = zip.index_for_name("[Content_Types].xml").is_some();
        for index in 0..zip.len() {
            let name = zip.name_for_index(index).and_then(Result::ok).unwrap_or_default().into_owned();
            if name.ends_with(['/', '\\']) {
                continue;
            }
            let decoded = percent_encoding::percent_decode_str(&name).decode_utf8_lossy();
            let name = folder.join(relative_path(if is_package { &decoded } else { &name }));
            if let Some(obstacle) =
                zip.by_index_data(index).ok().and_then(|it| obstacle(it.encrypted(), it.compression()))
            {
                self.note_damage(&name, format_args!("{obstacle}; unpack it with another tool, such as `7z x`"));
                continue;
            }
            match zip.by_index(index) {
                Ok(mut member) => {
                    let size = member.size();
                    self.member(&mut member, &name, size, depth)?;
                }
                Err(cause) => self.note_damage(&name, cause),
            }
        }
        Ok(())
    }
}

fn obstacle(is_encrypted: bool, method: Method) -> Option<&'static str> {
    Some(match method {
        _ if is_encrypted => "encrypted",
        Method::STORE | Method::DEFLATE | Method::DEFLATE64 => return None,
        Method::BZIP2 => "packed with bzip2",
        Method::LZMA | Method::XZ => "packed with LZMA",
        Method::ZSTD => "packed with Zstandard",
        _ => "packed by a method other than Deflate",
    })
}
