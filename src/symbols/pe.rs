//! The parts of a PE file that identify it or lead to its symbols, the same for 32 and 64 bits.

use object::read::coff::SymbolTable;
use object::read::pe::{DataDirectories, ImageNtHeaders, ImageOptionalHeader, optional_header_magic};
use object::{LittleEndian as LE, pe};

use super::file::{Refusal, c_string, corrupt, u32_at};
use crate::model::PdbId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Machine {
    X86,
    X64,
    Arm64,
    Other,
}

pub struct Section<'a> {
    pub name: &'a [u8],
    pub rva: u32,
    pub size: u32,
    pub is_code: bool,
    /// Empty where the file leaves the section out, as a separate debug file does with code.
    pub data: &'a [u8],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Export<'a> {
    pub rva: u32,
    pub name: &'a [u8],
}

pub struct Pe<'a> {
    pub machine: Machine,
    pub image_base: u64,
    pub size_of_image: u32,
    pub timestamp: u32,
    pub checksum: u32,
    pub sections: Vec<Section<'a>>,
    pub coff_symbols: SymbolTable<'a>,
    /// The file ends inside its symbol table, which also holds the names of the DWARF sections.
    pub is_cut_short: bool,
    directories: DataDirectories<'a>,
    bytes: &'a [u8],
}

impl<'a> Pe<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Refusal> {
        match optional_header_magic(bytes).map_err(|_| "not a Windows binary")? {
            pe::IMAGE_NT_OPTIONAL_HDR64_MAGIC => Self::parse_as::<pe::ImageNtHeaders64>(bytes),
            _ => Self::parse_as::<pe::ImageNtHeaders32>(bytes),
        }
        .map_err(corrupt)
    }

    fn parse_as<Headers: ImageNtHeaders>(bytes: &'a [u8]) -> object::Result<Self> {
        let mut offset = pe::ImageDosHeader::parse(bytes)?.nt_headers_offset().into();
        let (headers, directories) = Headers::parse(bytes, &mut offset)?;
        // Tools that strip or sign a file may leave the pointer to this table dangling.
        let coff_symbols = headers.symbols(bytes).unwrap_or_default();
        let mut sections = Vec::new();
        for header in headers.sections(bytes, offset)?.iter() {
            sections.push(Section {
                name: header.name(coff_symbols.strings()).unwrap_or_default(),
                rva: header.virtual_address.get(LE),
                size: header.virtual_size.get(LE),
                is_code: header.characteristics.get(LE).contains(pe::IMAGE_SCN_MEM_EXECUTE),
                data: header.pe_data(bytes)?,
            });
        }
        let table = u64::from(headers.file_header().pointer_to_symbol_table.get(LE));
        let strings =
            table + pe::IMAGE_SIZEOF_SYMBOL as u64 * u64::from(headers.file_header().number_of_symbols.get(LE));
        // The table of names begins with its own size, of four bytes.
        let end = strings + u64::from(u32_at(bytes, strings as usize).unwrap_or(4));
        let optional = headers.optional_header();
        let mut file = Self {
            machine: match headers.file_header().machine.get(LE) {
                pe::IMAGE_FILE_MACHINE_I386 => Machine::X86,
                pe::IMAGE_FILE_MACHINE_AMD64 => Machine::X64,
                pe::IMAGE_FILE_MACHINE_ARM64 => Machine::Arm64,
                _ => Machine::Other,
            },
            image_base: optional.image_base(),
            size_of_image: optional.size_of_image(),
            timestamp: headers.file_header().time_date_stamp.get(LE),
            checksum: optional.check_sum(),
            sections,
            coff_symbols,
            is_cut_short: (1..bytes.len() as u64).contains(&table) && end > bytes.len() as u64,
            directories,
            bytes,
        };
        if file.machine == Machine::X64 && file.is_hybrid() {
            file.machine = Machine::Other;
        }
        Ok(file)
    }

    /// An ARM64EC file calls itself x64, though most of its code is ARM64's. Only its table of hybrid code tells.
    fn is_hybrid(&self) -> bool {
        const TABLE_POINTER: std::ops::Range<usize> = 200..208;
        let configuration = self.directory(pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG);
        configuration.and_then(|(_, bytes)| bytes.get(TABLE_POINTER)).is_some_and(|pointer| pointer != [0; 8])
    }

    pub fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections.iter().find(|section| section.name == name.as_bytes()).map(|section| section.data)
    }

    pub fn section_at(&self, rva: u32) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| rva.checked_sub(section.rva).is_some_and(|offset| offset < section.size))
    }

    /// The bytes from `rva` to the end of its section.
    pub fn bytes_at(&self, rva: u32) -> &'a [u8] {
        self.section_at(rva).and_then(|section| section.data.get((rva - section.rva) as usize..)).unwrap_or_default()
    }

    pub fn code(&self) -> impl Iterator<Item = &'a [u8]> {
        self.sections.iter().filter(|section| section.is_code).map(|section| section.data)
    }

    fn directory(&self, index: usize) -> Option<(u32, &'a [u8])> {
        let (rva, size) = self.directories.get(index)?.address_range();
        Some((rva, self.bytes_at(rva).get(..size as usize)?))
    }

    pub fn unwind_table(&self) -> &'a [u8] {
        self.directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION).map_or(&[], |(_, table)| table)
    }

    /// Those that have both an address and a name.
    pub fn exports(&self) -> Vec<Export<'a>> {
        let table = self.directory(pe::IMAGE_DIRECTORY_ENTRY_EXPORT);
        let Some(Ok(table)) = table.map(|(rva, data)| object::read::pe::ExportTable::parse(data, rva)) else {
            return Vec::new();
        };
        let export = |(pointer, index)| {
            Some(Export { rva: table.address_by_index(index).ok()?, name: table.name_from_pointer(pointer).ok()? })
        };
        table.name_iter().filter_map(export).filter(|export| !table.is_forward(export.rva)).collect()
    }

    /// The `RSDS` records. An NGEN image has two: its own, then that of the IL it was compiled from.
    pub fn pdb_ids(&self) -> Vec<PdbId> {
        let entries = self.directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG).map(|(_, data)| data).unwrap_or_default();
        let entries = object::pod::slice_from_all_bytes::<pe::ImageDebugDirectory>(entries).unwrap_or_default();
        let pdb_id = |entry: &pe::ImageDebugDirectory| {
            let record = self.bytes.get(entry.pointer_to_raw_data.get(LE) as usize..)?;
            let record = record.get(..entry.size_of_data.get(LE) as usize)?.strip_prefix(b"RSDS")?;
            let path = String::from_utf8_lossy(c_string(record.get(20..)?)).into_owned();
            Some(PdbId { guid: *record.first_chunk()?, age: u32_at(record, 16)?, path })
        };
        entries.iter().filter(|entry| entry.typ.get(LE) == pe::IMAGE_DEBUG_TYPE_CODEVIEW).filter_map(pdb_id).collect()
    }

    /// The name and CRC-32 of the separate debug file.
    pub fn debug_link(&self) -> Option<(String, u32)> {
        let link = self.section(".gnu_debuglink")?;
        let name = c_string(link);
        Some((String::from_utf8_lossy(name).into_owned(), u32_at(link, (name.len() + 1).next_multiple_of(4))?))
    }

    pub fn has_dwarf(&self) -> bool {
        self.section(".debug_info").or(self.section(".zdebug_info")).is_some()
    }

    pub fn has_stabs(&self) -> bool {
        self.section(".stab").is_some()
    }
}
