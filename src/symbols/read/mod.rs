//! Reading the files found for an image: each source, best first, names the addresses still without a name.

mod bounds;
mod coff;
mod dwarf;
mod dwarf_scopes;
mod flow;
mod ngen;
pub mod pdb;
mod pdb_lines;
mod stabs;
mod unwind;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::file::{self, Refusal, contain_panics};
use super::find::Files;
use super::pe::Pe;
use super::{ImageSymbols, Symbol};
use crate::model::Image;
use bounds::Bounds;
pub use bounds::is_from_binary_alone;
use coff::CoffSymbols;

/// An address, and its functions from the innermost out once a source knows them.
type Slot<'a> = (u32, &'a mut Vec<Symbol>);

/// Stands in for an inlined function whose record cannot be read, so that its lines are not given to its caller.
const UNNAMED_INLINE: &str = "[inlined function]";

pub fn resolve(image: &Image, files: &Files, rvas: &[u32]) -> ImageSymbols {
    let mut answer = Answer { rvas, symbols: vec![Vec::new(); rvas.len()], sources: Vec::new(), problems: Vec::new() };
    let binary_bytes = answer.map(&files.binary);
    let debug_bytes = answer.map(&files.debug);
    let (binary, debug) = (parse(&binary_bytes), parse(&debug_bytes));
    let bounds = binary.as_ref().map(|(_, pe)| Bounds::new(pe));

    if let Some((path, bytes)) = answer.map(&files.pdb) {
        answer.ask("PDB", path, |slots| pdb::fill(&bytes, image, bounds.as_ref(), slots));
    }
    if let (Some((binary_path, binary)), Some(bounds)) = (&binary, &bounds) {
        let holding = |has: fn(&Pe) -> bool| {
            debug.iter().map(|(path, pe)| (*path, pe)).chain([(*binary_path, binary)]).find(|(_, pe)| has(pe))
        };
        let coff = holding(|pe| !pe.coff_symbols.is_empty()).map(|(path, pe)| (path, CoffSymbols::new(pe, bounds)));
        let coff = coff.filter(|(_, symbols)| !symbols.is_empty());
        if let Some((path, pe)) = holding(|pe| pe.has_dwarf()) {
            answer.ask("DWARF", path, |slots| dwarf::fill(pe, coff.as_ref().map(|(_, symbols)| symbols), slots));
        }
        if let Some((path, pe)) = holding(|pe| pe.has_stabs()) {
            answer.ask("stabs", path, |slots| stabs::fill(pe, slots));
        }
        if let Some((path, symbols)) = &coff {
            answer.ask("COFF symbols", path, |slots| contain_panics(|| symbols.fill(slots)));
        }
        if let Some(source) = bounds.description() {
            answer.ask(source, binary_path, |slots| contain_panics(|| bounds.fill(slots)));
        }
    }
    answer.finish(files)
}

fn parse<'a>(mapped: &'a Option<(&Path, Mmap)>) -> Option<(&'a Path, Pe<'a>)> {
    // It was parsed once before, to check its identity, and any fault was reported then.
    mapped.as_ref().and_then(|(path, bytes)| Some((*path, Pe::parse(bytes).ok()?)))
}

struct Answer<'a> {
    rvas: &'a [u32],
    symbols: Vec<Vec<Symbol>>,
    /// How many addresses each named, what it is, and its file.
    sources: Vec<(usize, &'static str, PathBuf)>,
    problems: Vec<String>,
}

impl Answer<'_> {
    fn map<'p>(&mut self, path: &'p Option<PathBuf>) -> Option<(&'p Path, Mmap)> {
        let path = path.as_deref()?;
        let bytes = file::map(path).map_err(|refusal| self.problems.push(format!("{}: {refusal}", path.display())));
        Some((path, bytes.ok()?))
    }

    /// Offers a source the unnamed addresses. One that turns out to be corrupt is not believed on any of them.
    fn ask(&mut self, source: &'static str, path: &Path, fill: impl FnOnce(&mut [Slot]) -> Result<(), Refusal>) {
        let slots = self.rvas.iter().copied().zip(&mut self.symbols);
        let mut slots: Vec<Slot> = slots.filter(|(_, symbols)| symbols.is_empty()).collect();
        match if slots.is_empty() { Ok(()) } else { fill(&mut slots) } {
            Ok(()) => {
                let named = slots.iter().filter(|(_, symbols)| !symbols.is_empty()).count();
                self.sources.push((named, source, path.to_owned()));
            }
            Err(refusal) => {
                slots.iter_mut().for_each(|(_, symbols)| symbols.clear());
                self.problems.push(format!("{source} in {}: {refusal}", path.display()));
            }
        }
    }

    fn finish(mut self, files: &Files) -> ImageSymbols {
        // A MinGW program built without -g still has its runtime's DWARF, which is not what names it.
        self.sources.sort_by_key(|&(named, ..)| Reverse(named));
        let best = self.sources.split_first().map(|((_, source, path), others)| {
            let others = others.iter().filter(|(named, ..)| *named > 0);
            let others: String = others.map(|(_, source, _)| format!(", then {source}")).collect();
            format!("{source} in {}{others}", path.display())
        });
        let notes = files.notes.iter().chain(&self.problems).cloned();
        let status: Vec<String> =
            [best.clone().unwrap_or_else(|| "none".to_owned())].into_iter().chain(notes).collect();
        self.problems.splice(0..0, files.problems.iter().cloned());
        ImageSymbols {
            symbols: self.symbols,
            status: status.join("; "),
            found: best.is_some(),
            problems: self.problems,
        }
    }
}

/// Gives each thread one run of neighbouring addresses: they share compilation units, and each run opens its own reader.
fn in_parallel(slots: &mut [Slot], fill: impl Fn(&mut [Slot]) -> Result<(), Refusal> + Sync) -> Result<(), Refusal> {
    const WORTH_A_READER: usize = 2000;
    let run = slots.len().div_ceil(rayon::current_num_threads()).max(WORTH_A_READER);
    // Collected first, so that the error reported is the lowest address's for any number of threads.
    let results: Vec<_> = slots.par_chunks_mut(run).map(|slots| contain_panics(|| fill(slots))).collect();
    results.into_iter().collect()
}

/// One allocation for each distinct text.
#[derive(Default)]
struct Interner(FxHashSet<Arc<str>>);

impl Interner {
    fn get(&mut self, text: &str) -> Arc<str> {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            self.0.insert(text.clone());
            text
        })
    }
}

/// The last of `sorted` that starts at or before `rva`.
fn last_starting_by<T>(sorted: &[T], rva: u32, start: impl Fn(&T) -> u32) -> Option<&T> {
    sorted.get(sorted.partition_point(|item| start(item) <= rva).checked_sub(1)?)
}

/// The first of `sorted` that starts after `rva`.
fn first_starting_after<T>(sorted: &[T], rva: u32, start: impl Fn(&T) -> u32) -> Option<&T> {
    sorted.get(sorted.partition_point(|item| start(item) <= rva))
}
