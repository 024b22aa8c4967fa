//! Qualified names for functions that DWARF names only by their last part: every Free Pascal routine, and in gcc's
//! C++ whatever is private to a file. Bare, every class's `Run` and every lambda's `operator()` would share one row.

use std::rc::Rc;

use gimli::constants::*;
use gimli::{AttributeValue, Dwarf, Unit, UnitHeader, UnitOffset};
use rustc_hash::FxHashMap;

use super::dwarf::Bytes;
use crate::symbols::demangle::{demangle, pascal_path, pascal_unit};

/// No real name takes this many steps through scopes and references; a cycle in a corrupt file would never end.
const MOST_STEPS: usize = 64;

pub struct Scopes<'a> {
    dwarf: &'a Dwarf<Bytes<'a>>,
    headers: Vec<UnitHeader<Bytes<'a>>>,
    units: FxHashMap<usize, Option<Rc<UnitScopes<'a>>>>,
}

struct UnitScopes<'a> {
    unit: Unit<Bytes<'a>>,
    /// Each function, type or namespace that lies inside another, with that other; in file order.
    parents: Vec<(UnitOffset, UnitOffset)>,
}

impl<'a> Scopes<'a> {
    pub fn new(dwarf: &'a Dwarf<Bytes<'a>>) -> Self {
        let mut units = dwarf.units();
        Self { dwarf, headers: std::iter::from_fn(|| units.next().ok()?).collect(), units: FxHashMap::default() }
    }

    /// The name of the entry at this offset in `.debug_info`. `linker_name` gives the COFF symbol of its code.
    pub fn qualified_name<'n>(&mut self, entry: usize, linker_name: impl Fn() -> Option<&'n str>) -> Option<String> {
        let mut path = self.path(entry)?;
        let (scopes, _) = self.unit_of(entry)?;
        let source = scopes.unit.name.map(|name| name.to_string_lossy()).unwrap_or_default();
        let Some(unit) = pascal_unit(&source) else { return Some(path.join("::")) };
        if path == ["$main"] || path == ["main"] {
            return Some("main".to_owned());
        }
        path.insert(0, unit.to_owned());
        // Only the linker's name says which routine a nested one is in, but it is all in upper case.
        if let Some(linked) = linker_name().and_then(pascal_path)
            && let ([_, outer @ .., linked_routine], [_, routine]) = (linked.as_slice(), path.as_slice())
            && linked_routine.eq_ignore_ascii_case(routine)
        {
            let outer: Vec<String> = outer.iter().map(|name| self.spelling(&scopes, name)).collect();
            path.splice(1..1, outer);
        }
        Some(path.join("."))
    }

    /// The names from the outermost scope in.
    fn path(&mut self, mut offset: usize) -> Option<Vec<String>> {
        let mut path = Vec::new();
        for _ in 0..MOST_STEPS {
            let (scopes, at) = self.unit_of(offset)?;
            let entry = scopes.unit.entry(at).ok()?;
            let text =
                |name| Some(self.dwarf.attr_string(&scopes.unit, entry.attr_value(name)?).ok()?.to_string_lossy());
            let in_section = |at: UnitOffset| at.to_unit_section_offset(&scopes.unit.header).0;

            let linkage = text(DW_AT_linkage_name).or_else(|| text(DW_AT_MIPS_linkage_name));
            if let Some(linkage) = linkage.filter(|_| entry.tag() == DW_TAG_subprogram) {
                path.insert(0, demangle(&linkage));
                return Some(path);
            }
            // A definition or an inlined copy lies outside its scope, and refers to the declaration inside it.
            match entry.attr_value(DW_AT_abstract_origin).or_else(|| entry.attr_value(DW_AT_specification)) {
                Some(AttributeValue::UnitRef(declaration)) => offset = in_section(declaration),
                Some(AttributeValue::DebugInfoRef(declaration)) => offset = declaration.0,
                _ => {
                    let unnamed =
                        if entry.tag() == DW_TAG_namespace { "(anonymous namespace)" } else { "{unnamed type}" };
                    path.insert(0, text(DW_AT_name).unwrap_or(unnamed.into()).into_owned());
                    let Ok(index) = scopes.parents.binary_search_by_key(&at, |&(child, _)| child) else {
                        return Some(path);
                    };
                    offset = in_section(scopes.parents.get(index)?.1);
                }
            }
        }
        None
    }

    /// How the unit spells the class or routine that the linker calls `upper_case`.
    fn spelling(&self, scopes: &UnitScopes<'a>, upper_case: &str) -> String {
        let mut entries = scopes.unit.entries();
        while let Ok(Some(entry)) = entries.next_dfs() {
            if is_scope(entry.tag())
                && let Some(Ok(name)) =
                    entry.attr_value(DW_AT_name).map(|name| self.dwarf.attr_string(&scopes.unit, name))
                && name.slice().eq_ignore_ascii_case(upper_case.as_bytes())
            {
                return name.to_string_lossy().into_owned();
            }
        }
        upper_case.to_owned()
    }

    fn unit_of(&mut self, offset: usize) -> Option<(Rc<UnitScopes<'a>>, UnitOffset)> {
        let index = self.headers.partition_point(|header| header.offset().0 <= offset).checked_sub(1)?;
        let header = *self.headers.get(index)?;
        let scopes = self.units.entry(index).or_insert_with(|| UnitScopes::read(self.dwarf, header).ok().map(Rc::new));
        Some((scopes.clone()?, UnitOffset(offset - header.offset().0)))
    }
}

impl<'a> UnitScopes<'a> {
    fn read(dwarf: &Dwarf<Bytes<'a>>, header: UnitHeader<Bytes<'a>>) -> gimli::Result<Self> {
        let unit = dwarf.unit(header)?;
        let mut parents = Vec::new();
        let mut open: Vec<(isize, UnitOffset)> = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            while open.pop_if(|(open_depth, _)| *open_depth >= depth).is_some() {}
            if is_scope(abbreviation.tag()) {
                parents.extend(open.last().map(|&(_, parent)| (offset, parent)));
                open.push((depth, offset));
            }
        }
        Ok(Self { unit, parents })
    }
}

fn is_scope(tag: DwTag) -> bool {
    [DW_TAG_subprogram, DW_TAG_namespace, DW_TAG_class_type, DW_TAG_structure_type, DW_TAG_union_type].contains(&tag)
}
