//! Which of a PDB's functions have lines. The pdb crate gives one without, such as a compiler makes up for a class,
//! the last line of the function before it.

use pdb_addr2line::ModuleProvider;
use pdb_addr2line::pdb::{AddressMap, DebugInformation, FallibleIterator, LineProgram, Module, Result, Rva};
use rustc_hash::FxHashMap;

pub struct LineOwners<'a, 's> {
    provider: &'a dyn ModuleProvider<'s>,
    addresses: &'a AddressMap<'s>,
    modules: Vec<Module<'a>>,
    /// The section and offset at which each piece of an object file starts, and its module; sorted.
    pieces: Vec<((u16, u32), usize)>,
    programs: FxHashMap<usize, LineProgram<'a>>,
}

impl<'a, 's> LineOwners<'a, 's> {
    pub fn new(
        provider: &'a dyn ModuleProvider<'s>,
        addresses: &'a AddressMap<'s>,
        debug: &'a DebugInformation<'s>,
    ) -> Result<Self> {
        let pieces = debug.section_contributions()?.filter(|piece| Ok(piece.size != 0));
        let mut pieces: Vec<_> =
            pieces.map(|piece| Ok(((piece.offset.section, piece.offset.offset), piece.module))).collect()?;
        pieces.sort_unstable();
        Ok(Self { provider, addresses, modules: debug.modules()?.collect()?, pieces, programs: FxHashMap::default() })
    }

    pub fn has_lines(&mut self, function: u32) -> Result<bool> {
        let Some(start) = Rva(function).to_internal_offset(self.addresses) else { return Ok(false) };
        let after = self.pieces.partition_point(|&(piece, _)| piece <= (start.section, start.offset));
        let Some(&(_, index)) = self.pieces.get(after.wrapping_sub(1)) else { return Ok(false) };
        if !self.programs.contains_key(&index)
            && let Some(module) = self.modules.get(index)
            && let Some(info) = self.provider.get_module_info(index, module)?
        {
            self.programs.insert(index, info.line_program()?);
        }
        let Some(program) = self.programs.get(&index) else { return Ok(false) };
        program.lines_for_symbol(start).any(|line| Ok(line.offset.offset >= start.offset))
    }
}
