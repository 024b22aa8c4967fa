//! An executable file as the trace knows it, apart from where and when it was loaded.

/// What tells one build of an `.exe`, `.dll` or `.sys` from every other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Image {
    /// The file name alone, as first recorded.
    pub name: String,
    /// The path as the user knows it (`C:\…`) where the trace maps its volume, else as recorded.
    pub path: String,
    /// Bytes of address space, from the image event.
    pub mapped_size: u64,
    /// `SizeOfImage` from the image id, which symbol stores key on. `None` in an un-merged trace.
    pub size_of_image: Option<u32>,
    /// The PE header's `TimeDateStamp`; `None` where the trace has only zeros.
    pub timestamp: Option<u32>,
    /// The PE header's checksum; `None` where it is zero.
    pub checksum: Option<u32>,
    /// The CodeView record. For an NGEN image this is the native one, `x.ni.pdb`.
    pub pdb: Option<PdbId>,
}

/// An `RSDS` CodeView record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PdbId {
    /// As on disk: a little-endian u32 and two u16, then eight bytes.
    pub guid: [u8; 16],
    pub age: u32,
    /// Bare, full, or empty for a GNU linker's build id, which has no PDB behind it.
    pub path: String,
}
