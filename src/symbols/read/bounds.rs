//! Which function an address is in, from the binary alone.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::flow::function_end;
use super::unwind::{self, UnwindEntry};
use super::{Slot, first_starting_after, last_starting_by};
use crate::symbols::Symbol;
use crate::symbols::demangle::{demangle, demangle_linker_name};
use crate::symbols::file::Refusal;
use crate::symbols::pe::{Export, Machine, Pe};

pub struct Bounds<'a> {
    pub pe: &'a Pe<'a>,
    unwind: Vec<UnwindEntry>,
    /// Exported code, sorted, with one name for each address.
    exports: Vec<Export<'a>>,
}

impl<'a> Bounds<'a> {
    pub fn new(pe: &'a Pe<'a>) -> Self {
        let mut exports = pe.exports();
        // Where an export ends is found by reading its instructions.
        exports.retain(|_| pe.machine != Machine::Other);
        exports.retain(|export| pe.section_at(export.rva).is_some_and(|section| section.is_code));
        exports.sort_unstable();
        exports.dedup_by_key(|export| export.rva);
        Self { pe, unwind: unwind::entries(pe), exports }
    }

    pub fn description(&self) -> Option<&'static str> {
        match (self.exports.is_empty(), self.unwind.is_empty()) {
            (false, false) => Some("exports and unwind table"),
            (false, true) => Some("exports"),
            (true, false) => Some("unwind table"),
            (true, true) => None,
        }
    }

    pub fn unwind_entries(&self) -> &[UnwindEntry] {
        &self.unwind
    }

    fn unwind_entry(&self, rva: u32) -> Option<&UnwindEntry> {
        last_starting_by(&self.unwind, rva, |entry| entry.start).filter(|entry| rva < entry.end)
    }

    /// The start of the function that the unwind table puts `rva` in.
    pub fn unwound_function(&self, rva: u32) -> Option<u32> {
        self.unwind_entry(rva).map(|entry| entry.function)
    }

    /// Whether the unwind table shows that a symbol at `symbol` does not reach as far as `rva`.
    pub fn rules_out(&self, symbol: u32, rva: u32) -> bool {
        self.unwound_function(symbol) != self.unwound_function(rva)
    }

    pub fn fill(&self, slots: &mut [Slot]) -> Result<(), Refusal> {
        let mut gaps = FxHashMap::default();
        let mut names = FxHashMap::default();
        for (rva, symbols) in slots {
            let start = self.unwound_function(*rva).or_else(|| {
                let gap = self.gap_around(*rva)?;
                let functions = gaps.entry(gap.start).or_insert_with(|| self.functions_in(gap));
                let function = last_starting_by(functions, *rva, |function| function.start)?;
                function.contains(rva).then_some(function.start)
            });
            symbols.extend(start.map(|start| names.entry(start).or_insert_with(|| self.symbol(start)).clone()));
        }
        Ok(())
    }

    fn export_at(&self, rva: u32) -> Option<&'a [u8]> {
        last_starting_by(&self.exports, rva, |export| export.rva)
            .filter(|export| export.rva == rva)
            .map(|export| export.name)
    }

    fn symbol(&self, start: u32) -> Symbol {
        match self.export_at(start).map(String::from_utf8_lossy) {
            // Linkers drop the underscore from a 32-bit export, except MSVC's from a stdcall one.
            Some(name) if name.contains('@') && !name.starts_with("_Z") => {
                Symbol::named(demangle_linker_name(&name, self.pe.machine == Machine::X86))
            }
            Some(name) => Symbol::named(demangle(&name)),
            None => Symbol { is_bounds_only: true, ..Symbol::named(format!("sub_{start:x}")) },
        }
    }

    /// The stretch of code around `rva` that no unwind entry covers and no export divides.
    fn gap_around(&self, rva: u32) -> Option<Range<u32>> {
        let section = self.pe.section_at(rva).filter(|section| section.is_code)?;
        let starts = [
            last_starting_by(&self.unwind, rva, |entry| entry.start).map(|entry| entry.end),
            last_starting_by(&self.exports, rva, |export| export.rva).map(|export| export.rva),
        ];
        let ends = [
            first_starting_after(&self.unwind, rva, |entry| entry.start).map(|entry| entry.start),
            first_starting_after(&self.exports, rva, |export| export.rva).map(|export| export.rva),
        ];
        let section_end = section.rva.saturating_add(section.data.len() as u32);
        let start = starts.into_iter().flatten().fold(section.rva, u32::max);
        let end = ends.into_iter().flatten().fold(section_end, u32::min);
        Some(start..end)
    }

    /// MSVC and clang give no unwind entry to a function that needs no stack, as many a hot loop does not. Such
    /// functions fill the gaps, each starting on a boundary. Without a table, nothing says that a gap holds code.
    fn functions_in(&self, gap: Range<u32>) -> Vec<Range<u32>> {
        let mut functions = Vec::new();
        let mut at = gap.start;
        if self.export_at(at).is_some() {
            at = function_end(self.pe, at, gap.end);
            functions.push(gap.start..at);
        }
        if self.unwind.is_empty() {
            return functions;
        }
        let alignment = if self.pe.machine == Machine::Arm64 { 4 } else { 16 };
        while let Some(start) = at.checked_next_multiple_of(alignment).filter(|&start| start < gap.end) {
            let end = function_end(self.pe, start, gap.end);
            functions.push(start..end);
            at = end.max(start + 1);
        }
        functions
    }
}
