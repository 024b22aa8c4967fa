//! Telling what a file is from its first bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::etl::EtlFile;

const START_SIZE: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Etl,
    Container(Container),
    Gzip,
    /// A program, DLL or PDB, or a cabinet, which is how symbol stores pack those.
    Symbols(&'static str),
    /// What it is, and what to do with it.
    Foreign(&'static str),
    /// The same for what is no recording and cannot hold one.
    Document(&'static str),
    Empty,
    Unknown,
}

/// An archive that has a list of its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Zip,
    SevenZip,
    /// An OLE compound file.
    Compound,
}

const SPLIT_ZIP: Format = Format::Foreign("a zip made in parts; unpack it with `7z x`, and give the .etl inside");

/// An offset, the bytes there, and what they mean.
const SIGNATURES: &[(usize, &[u8], Format)] = {
    use Format::{Document, Foreign, Gzip, Symbols};
    const ZIP: Format = Format::Container(Container::Zip);
    const PERF: Format = Foreign("a Linux perf.data profile; read it with `perf report`");
    const PCAP: Format = Foreign("a packet capture; open it in Wireshark");
    const UTF16: Format = Document(
        "UTF-16 text; if it was a trace, PowerShell's `>` or an editor has spoilt it, so copy the original again",
    );
    &[
        (0, b"PK\x03\x04", ZIP),
        (0, b"PK\x05\x06", ZIP),
        (0, b"PK\x07\x08", SPLIT_ZIP),
        (0, b"PK00", SPLIT_ZIP),
        (0, b"\x1f\x8b\x08", Gzip),
        (0, b"MZ", Symbols("a Windows program or DLL; to trace it, run `etl-analyze record -o FILE -- PROGRAM`")),
        (0, b"Microsoft C/C++ ", Symbols("a PDB; name the trace first, and give this with --symbols")),
        (0, b"Microsoft MSFZ ", Symbols("a PDB; name the trace first, and give this with --symbols")),
        (0, b"MSCF", Symbols("a cabinet; unpack it with `7z x` or Explorer, and give the .etl inside")),
        (0, b"7z\xbc\xaf\x27\x1c", Format::Container(Container::SevenZip)),
        (0, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", Format::Container(Container::Compound)),
        (0, b"ElfFile\0", Foreign("a Windows event log (.evtx); open it in Event Viewer, or with `wevtutil qe /lf`")),
        (0, b"Nettrace", Foreign("a .NET EventPipe trace (.nettrace); open it with PerfView or `dotnet-trace`")),
        (4, b"!FastSerialization", Foreign("PerfView's own index (.etlx) or a .netperf; give the .etl it came from")),
        (0, b"PERFILE2", PERF),
        (0, b"2ELIFREP", PERF),
        (0, b"PML_", Foreign("a Process Monitor log; open it in Process Monitor")),
        (0, b"MDMP", Foreign("a crash dump; open it in WinDbg or Visual Studio")),
        (0, b"\xd4\xc3\xb2\xa1", PCAP),
        (0, b"\x0a\x0d\x0d\x0a", PCAP),
        (0, b"PAR1", Document("a Parquet file; if it is part of an export, give the export's folder")),
        (0, b"Rar!\x1a\x07", Foreign("a RAR archive; unpack it, and give the .etl inside")),
        (0, b"\xfd7zXZ\0", Foreign("compressed with xz; unpack it with `xz -d` first")),
        (0, b"\x28\xb5\x2f\xfd", Foreign("compressed with Zstandard; unpack it with `zstd -d` first")),
        (0, b"BZh", Foreign("compressed with bzip2; unpack it with `bzip2 -d` first")),
        (257, b"ustar", Foreign("a tar archive; unpack it with `tar -xf`, and give the .etl inside")),
        (0, b"version https://git-lfs", Foreign("a Git LFS pointer; `git lfs pull` fetches the file itself")),
        (0, b"<!DOCTYPE html", Document("a web page; if it was a download, fetch the raw file")),
        (0, b"\xff\xfe", UTF16),
    ]
};

/// As much as `Format::of` looks at.
pub fn start(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(START_SIZE).read_to_end(&mut start)?;
    Ok(start)
}

impl Format {
    pub fn of(start: &[u8]) -> Self {
        // First, since a trace begins with a size, which may spell a short signature.
        if EtlFile::begins_like_one(start) {
            return Self::Etl;
        }
        let matches = |offset, signature| start.get(offset..).is_some_and(|rest: &[u8]| rest.starts_with(signature));
        let known = SIGNATURES.iter().find(|&&(offset, signature, _)| matches(offset, signature));
        known.map_or(if start.is_empty() { Self::Empty } else { Self::Unknown }, |&(.., format)| format)
    }

    /// The last part of a zip made in parts, which is the one named `.zip`, can be told only by its end.
    pub fn of_file(mut file: &File) -> io::Result<Self> {
        const END_RECORD_SIZE: i64 = 22;
        let format = Self::of(&start(file)?);
        if format != Self::Unknown || file.seek(SeekFrom::End(-END_RECORD_SIZE)).is_err() {
            return Ok(format);
        }
        Ok(match start(file)?.strip_prefix(b"PK\x05\x06") {
            Some(part_number) if !part_number.starts_with(&[0, 0]) => SPLIT_ZIP,
            _ => format,
        })
    }

    /// Why a file of this format cannot be analysed.
    pub fn refusal(self) -> String {
        match self {
            Self::Symbols(what) | Self::Foreign(what) | Self::Document(what) => format!("not an ETW trace but {what}"),
            Self::Container(_) | Self::Gzip => "an archive; name it by itself".into(),
            Self::Empty => "the file is empty".into(),
            Self::Etl | Self::Unknown => "not an ETW trace: it does not begin with a whole .etl header".into(),
        }
    }
}
