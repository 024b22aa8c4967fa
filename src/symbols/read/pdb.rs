//! Microsoft's program databases.

use std::io::Cursor;
use std::sync::Arc;

use pdb_addr2line::pdb::{MachineType, PDB, StreamIndex};
use pdb_addr2line::{Context, ContextPdbData, TypeFormatterFlags};
use rustc_hash::FxHashMap;

use super::bounds::Bounds;
use super::pdb_lines::LineOwners;
use super::{Interner, Slot, UNNAMED_INLINE, in_parallel, ngen};
use crate::model::{Image, PdbId};
use crate::symbols::Symbol;
use crate::symbols::demangle::{demangle, demangle_linker_name, tidy_msvc};
use crate::symbols::file::{Refusal, contain_panics, corrupt, u32_at};

pub type Pdb<'a> = PDB<'a, Cursor<&'a [u8]>>;

/// Compilers give these line numbers to code that belongs to no line.
const NO_LINE: [u32; 3] = [0, 0xfe_efee, 0xf0_0f00];

fn open(bytes: &[u8]) -> Result<Pdb<'_>, Refusal> {
    let unreadable = |kind| Err(format!("{kind}, which etl-analyze cannot read"));
    if bytes.starts_with(b"BSJB") {
        return unreadable("a portable (.NET) PDB");
    } else if bytes.starts_with(b"Microsoft MSFZ Container") {
        return unreadable("a compressed (MSFZ) PDB");
    } else if bytes.starts_with(b"Microsoft C/C++ program database 2.00") {
        return unreadable("a PDB from Visual C++ 6 or older");
    } else if !bytes.starts_with(b"Microsoft C/C++ MSF 7.00") {
        return Err("not a PDB".to_owned());
    }
    const PAGE_SIZE_AT: usize = 32;
    const PAGE_COUNT_AT: usize = 40;
    let pages = u32_at(bytes, PAGE_SIZE_AT).zip(u32_at(bytes, PAGE_COUNT_AT));
    let size = pages.map(|(page_size, count)| u64::from(page_size) * u64::from(count));
    if size.is_none_or(|size| size > bytes.len() as u64) {
        return Err(corrupt("cut short"));
    }
    PDB::open(Cursor::new(bytes)).map_err(corrupt)
}

#[derive(Clone)]
pub struct Header {
    pub id: PdbId,
    /// It keeps only public symbols, as Microsoft's for Windows do.
    pub is_stripped: bool,
}

/// The first stream ends with a few codes for the file's features.
fn is_partial(pdb: &mut Pdb) -> bool {
    const MOST_FEATURES: usize = 4;
    let stream = pdb.raw_stream(StreamIndex(1)).ok().flatten();
    stream.is_some_and(|stream| stream.as_slice().rchunks(4).take(MOST_FEATURES).any(|code| code == b"MINI"))
}

pub fn header(bytes: &[u8]) -> Result<Header, Refusal> {
    contain_panics(|| {
        let mut pdb = open(bytes)?;
        if is_partial(&mut pdb) {
            return Err(
                "made by /DEBUG:FASTLINK, which leaves the names in the object files; link with /DEBUG:FULL".into()
            );
        }
        let information = pdb.pdb_information().map_err(corrupt)?;
        let debug = pdb.debug_information().map_err(corrupt)?;
        // Tools that edit a PDB raise the first stream's age; the debug stream keeps the linker's.
        let age = debug.age().unwrap_or(information.age);
        let id = PdbId { guid: information.guid.to_bytes_le(), age, path: String::new() };
        Ok(Header { id, is_stripped: debug.is_stripped() })
    })
}

/// Reads the tables that every lookup needs.
pub fn check_tables(bytes: &[u8]) -> Result<(), Refusal> {
    contain_panics(|| {
        let mut pdb = open(bytes)?;
        if ngen::sections(&mut pdb)?.is_some() {
            return pdb.global_symbols().map(drop).map_err(corrupt);
        }
        ContextPdbData::try_from_pdb(pdb).map_err(corrupt)?.make_context().map(drop).map_err(corrupt)
    })
}

pub fn fill(bytes: &[u8], image: &Image, bounds: Option<&Bounds>, slots: &mut [Slot]) -> Result<(), Refusal> {
    let opened = contain_panics(|| {
        let mut pdb = open(bytes)?;
        if let Some(sections) = ngen::sections(&mut pdb)? {
            return ngen::fill(&mut pdb, &sections, image, slots).map(|()| None);
        }
        let (debug, addresses) = (pdb.debug_information().map_err(corrupt)?, pdb.address_map().map_err(corrupt)?);
        Ok(Some((ContextPdbData::try_from_pdb(pdb).map_err(corrupt)?, debug, addresses)))
    })?;
    let Some((data, debug, addresses)) = opened else { return Ok(()) };
    let is_x86 = matches!(debug.machine_type(), Ok(MachineType::X86));
    in_parallel(slots, |slots| {
        let flags = TypeFormatterFlags::NO_FUNCTION_RETURN
            | TypeFormatterFlags::NO_MEMBER_FUNCTION_STATIC
            | TypeFormatterFlags::NO_ARGUMENTS
            | TypeFormatterFlags::NAME_ONLY;
        let context = data.make_context_with_formatter_flags(flags).map_err(corrupt)?;
        let lines = LineOwners::new(&data, &addresses, &debug).map_err(corrupt)?;
        let mut reader =
            Reader { context, lines, bounds, is_x86, names: FxHashMap::default(), files: Interner::default() };
        for (rva, symbols) in slots {
            **symbols = reader.symbols_at(*rva).map_err(corrupt)?;
        }
        Ok(())
    })
}

struct Reader<'a, 's> {
    context: Context<'a, 's>,
    lines: LineOwners<'a, 's>,
    bounds: Option<&'a Bounds<'a>>,
    is_x86: bool,
    /// By the name as stored, and whether it is a public symbol's.
    names: FxHashMap<(String, bool), Arc<str>>,
    files: Interner,
}

impl Reader<'_, '_> {
    fn symbols_at(&mut self, rva: u32) -> Result<Vec<Symbol>, pdb_addr2line::Error> {
        let Some(mut found) = self.context.find_frames(rva)? else { return Ok(Vec::new()) };
        if let [only] = found.frames.as_mut_slice()
            && only.line.is_some()
            && !self.lines.has_lines(found.start_rva)?
        {
            (only.file, only.line) = (None, None);
        }
        // Without lines it is a public symbol, which has no length and may be followed by a private function.
        let is_public = found.frames.iter().all(|frame| frame.line.is_none());
        if let Some(bounds) = self.bounds.filter(|bounds| is_public && bounds.rules_out(found.start_rva, rva)) {
            let Some(start) = bounds.unwound_function(rva) else { return Ok(Vec::new()) };
            match self.context.find_frames(start)? {
                Some(owner) if owner.start_rva == start => found = owner,
                _ => return Ok(Vec::new()),
            }
            found.frames.drain(..found.frames.len().saturating_sub(1));
            for frame in &mut found.frames {
                (frame.file, frame.line) = (None, None);
            }
        }
        if found.frames.last().is_none_or(|frame| frame.function.is_none()) {
            return Ok(Vec::new());
        }
        let symbols = found.frames.into_iter().map(|frame| {
            // The formatter reports a record that it cannot read as a name in angle brackets.
            let is_readable = |name: &String| !name.starts_with("<unimplemented ") && !name.starts_with("<missing ");
            let name = frame.function.filter(is_readable).unwrap_or_else(|| UNNAMED_INLINE.to_owned());
            let function = self.names.entry((name, is_public)).or_insert_with_key(|(name, _)| match is_public {
                true => tidy_msvc(&demangle_linker_name(name, self.is_x86)).into(),
                false => tidy_msvc(&demangle(name)).into(),
            });
            Symbol {
                file: frame.file.map(|file| self.files.get(&file)),
                line: frame.line.filter(|line| !NO_LINE.contains(line)),
                ..Symbol::named(function.clone())
            }
        });
        Ok(symbols.collect())
    }
}
