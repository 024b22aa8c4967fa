//! The COFF symbol table, which GNU linkers and Free Pascal leave in a binary that is not stripped.

use std::cmp::Reverse;

use object::pe::{IMAGE_SYM_CLASS_EXTERNAL, IMAGE_SYM_CLASS_STATIC, IMAGE_SYM_DTYPE_FUNCTION};
use object::read::coff::Symbol as _;
use rustc_hash::FxHashMap;

use super::bounds::Bounds;
use super::{Slot, first_starting_after, last_starting_by};
use crate::symbols::Symbol;
use crate::symbols::demangle::demangle_linker_name;
use crate::symbols::file::Refusal;
use crate::symbols::pe::{Machine, Pe};

struct Entry<'a> {
    rva: u32,
    /// `None` where an object file's code starts or the name is unreadable, which still ends the function before it.
    name: Option<&'a str>,
    /// gcc marks its functions, and lists the private ones too, so each reaches to the next symbol.
    is_function: bool,
}

pub struct CoffSymbols<'a> {
    entries: Vec<Entry<'a>>,
    bounds: &'a Bounds<'a>,
}

impl<'a> CoffSymbols<'a> {
    pub fn new(pe: &Pe<'a>, bounds: &'a Bounds<'a>) -> Self {
        let mut entries = Vec::new();
        let mut unwind_names = FxHashMap::default();
        for (_, symbol) in pe.coff_symbols.iter() {
            let Some(section) = symbol.section().and_then(|index| pe.sections.get(index.0.wrapping_sub(1))) else {
                continue;
            };
            let rva = section.rva.wrapping_add(symbol.value());
            let Ok(Ok(name)) = symbol.name(pe.coff_symbols.strings()).map(str::from_utf8) else {
                entries.push(Entry { rva, name: None, is_function: false });
                continue;
            };
            let is_function = symbol.derived_type() == IMAGE_SYM_DTYPE_FUNCTION;
            if let Some(name) = name.strip_prefix("$unwind$") {
                unwind_names.insert(rva, name);
            } else if !section.is_code || symbol.value() >= section.size {
                continue;
            } else if name.starts_with('.') && symbol.storage_class() == IMAGE_SYM_CLASS_STATIC {
                entries.push(Entry { rva, name: None, is_function: false });
            } else if is_function || symbol.storage_class() == IMAGE_SYM_CLASS_EXTERNAL {
                let is_marker = name.starts_with("DEBUGSTART_$") || name.starts_with("DEBUGEND_$");
                entries.push(Entry { rva, name: Some(name).filter(|_| !is_marker), is_function });
            }
        }
        // Free Pascal gives a unit's private routines no symbol, but names their unwind records after them.
        entries.extend(bounds.unwind_entries().iter().filter_map(|entry| {
            Some(Entry { rva: entry.start, name: Some(unwind_names.get(&entry.record)?), is_function: false })
        }));
        entries.sort_by_cached_key(|entry| {
            // Of several names for one address: a function's, a mangled one, `main` rather than `PASCALMAIN`.
            let name = entry.name.unwrap_or_default();
            let has_lower_case = name.bytes().any(|byte| byte.is_ascii_lowercase());
            (entry.rva, Reverse((entry.is_function, entry.name.is_some(), name.contains("_$$_"), has_lower_case)), name)
        });
        entries.dedup_by_key(|entry| entry.rva);
        Self { entries, bounds }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.iter().all(|entry| entry.name.is_none())
    }

    pub fn linker_name_at(&self, rva: u32) -> Option<&'a str> {
        let entry = last_starting_by(&self.entries, rva, |entry| entry.rva)?;
        let section = self.bounds.pe.section_at(rva)?;
        if entry.rva < section.rva || self.bounds.rules_out(entry.rva, rva) {
            let start = self.bounds.unwound_function(rva)?;
            return last_starting_by(&self.entries, start, |entry| entry.rva).filter(|entry| entry.rva == start)?.name;
        }
        let next = first_starting_after(&self.entries, rva, |entry| entry.rva).map_or(u32::MAX, |next| next.rva);
        let is_inside = entry.is_function
            || self.bounds.unwound_function(rva).is_some()
            || rva < super::flow::function_end(self.bounds.pe, entry.rva, next);
        entry.name.filter(|_| is_inside)
    }

    pub fn demangle(&self, name: &str) -> String {
        // Free Pascal calls the jump to an imported function `__$dll$library$function`.
        let plain = name.strip_prefix("__$dll$").and_then(|rest| rest.rsplit('$').next());
        plain.map_or_else(|| demangle_linker_name(name, self.bounds.pe.machine == Machine::X86), str::to_owned)
    }

    pub fn fill(&self, slots: &mut [Slot]) -> Result<(), Refusal> {
        let mut names = FxHashMap::default();
        for (rva, symbols) in slots {
            if let Some(name) = self.linker_name_at(*rva) {
                symbols.push(names.entry(name).or_insert_with(|| Symbol::named(self.demangle(name))).clone());
            }
        }
        Ok(())
    }
}
