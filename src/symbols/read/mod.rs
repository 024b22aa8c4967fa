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
use super::{ImageSymbols, Problem, Symbol, SymbolReport, name_of};
use crate::model::Image;
use bounds::Bounds;
use coff::CoffSymbols;

/// An address, and its functions from the innermost out once a source knows them.
type Slot<'a> = (u32, &'a mut Vec<Symbol>);

/// Stands in for an inlined function whose record cannot be read, so that its lines are not given to its caller.
const UNNAMED_INLINE: &str = "[inlined function]";

/// One kind of names in one file.
pub struct SourceFile {
    kind: &'static str,
    path: PathBuf,
    /// Whether it has nothing better than exports and function bounds.
    is_binary_alone: bool,
}

/// What was found for one address.
#[derive(Clone, Default)]
pub struct Found {
    symbols: Vec<Symbol>,
    /// The place of the source that named it among those that were read.
    source: Option<usize>,
}

pub struct Reading<'a> {
    rvas: &'a [u32],
    /// For each address.
    pub found: Vec<Found>,
    /// The best first. Unless one is corrupt, they are the same whichever addresses are asked for.
    pub sources: Vec<SourceFile>,
    pub(super) problems: Vec<Problem>,
}

pub fn read<'a>(image: &Image, files: &Files, rvas: &'a [u32]) -> Reading<'a> {
    let found = vec![Found::default(); rvas.len()];
    let mut answer = Reading { rvas, found, sources: Vec::new(), problems: Vec::new() };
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
        if let Some(kind) = bounds.description() {
            let source = SourceFile { kind, path: binary_path.to_path_buf(), is_binary_alone: true };
            answer.offer(source, |slots| contain_panics(|| bounds.fill(slots)));
        }
    }
    answer
}

fn parse<'a>(mapped: &'a Option<(&Path, Mmap)>) -> Option<(&'a Path, Pe<'a>)> {
    // It was parsed once before, to check its identity, and any fault was reported then.
    mapped.as_ref().and_then(|(path, bytes)| Some((*path, Pe::parse(bytes).ok()?)))
}

impl Reading<'_> {
    fn map<'p>(&mut self, path: &'p Option<PathBuf>) -> Option<(&'p Path, Mmap)> {
        let path = path.as_deref()?;
        let note = |refusal| self.problems.push(Problem::of_file(path, |file| format!("{file}: {refusal}")));
        Some((path, file::map(path).map_err(note).ok()?))
    }

    fn ask(&mut self, kind: &'static str, path: &Path, fill: impl FnOnce(&mut [Slot]) -> Result<(), Refusal>) {
        self.offer(SourceFile { kind, path: path.to_owned(), is_binary_alone: false }, fill);
    }

    /// Offers a source the unnamed addresses. One that turns out to be corrupt is not believed on any of them.
    fn offer(&mut self, source: SourceFile, fill: impl FnOnce(&mut [Slot]) -> Result<(), Refusal>) {
        let unnamed = self.rvas.iter().zip(&mut self.found).filter(|(_, found)| found.source.is_none());
        let mut slots: Vec<Slot> = unnamed.map(|(&rva, found)| (rva, &mut found.symbols)).collect();
        let outcome = if slots.is_empty() { Ok(()) } else { fill(&mut slots) };
        for found in self.found.iter_mut().filter(|found| found.source.is_none() && !found.symbols.is_empty()) {
            match outcome {
                Ok(()) => found.source = Some(self.sources.len()),
                Err(_) => found.symbols.clear(),
            }
        }
        match outcome {
            Ok(()) => self.sources.push(source),
            Err(refusal) => self
                .problems
                .push(Problem::of_file(&source.path, |file| format!("{} in {file}: {refusal}", source.kind))),
        }
    }
}

/// `problems` are those of reading the files.
pub(super) fn report(files: &Files, sources: &[SourceFile], found: Vec<Found>, problems: Vec<Problem>) -> ImageSymbols {
    let named_by = |place: usize| found.iter().filter(|found| found.source == Some(place)).count();
    let mut sources: Vec<_> = sources.iter().enumerate().map(|(place, source)| (named_by(place), source)).collect();
    // A MinGW program built without -g still has its runtime's DWARF, which is not what names it.
    sources.sort_by_key(|&(named, _)| Reverse(named));
    let mut status = vec![match sources.split_first() {
        Some(((_, main), others)) => {
            let others = others.iter().filter(|(named, _)| *named > 0);
            let others: String = others.map(|(_, source)| format!(", then {}", source.kind)).collect();
            format!("{} in {}{others}", main.kind, name_of(&main.path))
        }
        None => "none".to_owned(),
    }];
    status.extend(files.notes.iter().chain(problems.iter().map(|problem| &problem.shareable)).cloned());
    let doubts = files.doubts.iter().filter(|_| found.iter().any(|found| found.source.is_some()));
    let all = files.problems.iter().chain(&problems).chain(doubts);
    let (problems, shareable_problems) = all.map(|it| (it.full.clone(), it.shareable.clone())).unzip();
    let report = SymbolReport {
        status: status.join("; "),
        found: !sources.is_empty(),
        is_from_binary_alone: sources.first().is_some_and(|(_, main)| main.is_binary_alone),
        problems,
        shareable_problems,
    };
    ImageSymbols { symbols: found.into_iter().map(|found| found.symbols).collect(), report }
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
