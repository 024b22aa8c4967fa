//! The modules, frames and stacks of an export, and the names that were found for them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Loader;
use super::file::{Numbers, TableFile};
use crate::decode::Needs;
use crate::error::Result;
use crate::model::{
    AddressSpace, Declaration, Image, ImageId, Location, Mapping, MethodId, PdbId, Place, PlacedStack, PlacedStacks,
    Span, Stacks, ThreadId,
};
use crate::symbols::{StoredImage, Symbol, SymbolReport, Symbolizer};

#[derive(Clone, Copy)]
struct StoredFrame {
    location: Location,
    /// False for a function into which another was inlined there.
    is_innermost: bool,
}

struct Frames {
    frames: Vec<StoredFrame>,
    numbers: Numbers,
}

impl Frames {
    #[inline]
    fn get(&self, id: i64) -> Option<StoredFrame> {
        self.frames.get(self.numbers.get(id)?).copied()
    }

    /// Each stack's id and the places of its frames, in one piece of `stacks`. The first and the last may go on in
    /// other pieces.
    fn stacks_in(&self, piece: &TableFile) -> Result<Vec<(i64, Box<[u32]>)>> {
        let (mut frame_ids, mut stacks) = (piece.all_ints("frame_id")?.iter(), Vec::new());
        for rows in piece.all_ints("stack_id")?.chunk_by(|a, b| a == b) {
            let mut places = Vec::with_capacity(rows.len());
            for &id in frame_ids.by_ref().take(rows.len()) {
                let place = self.numbers.get(id).ok_or_else(|| piece.fault(format_args!("there is no frame {id}")))?;
                if self.frames.get(place).is_some_and(|frame| frame.is_innermost) {
                    places.push(place as u32);
                }
            }
            stacks.extend(rows.first().map(|&id| (id, places.into())));
        }
        Ok(stacks)
    }
}

/// Windows stores the first three groups of a GUID little-endian.
fn guid_on_disk(text: &str) -> Option<[u8; 16]> {
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] =
        u128::from_str_radix(&text.replace('-', ""), 16).ok()?.to_be_bytes();
    Some([d, c, b, a, f, e, h, g, i, j, k, l, m, n, o, p])
}

/// Guesses `is_bounds_only` from the texts, for an older export that lacks that column.
fn seems_made_up(function: &str, report: &SymbolReport) -> bool {
    let start = function.strip_prefix("sub_").and_then(|digits| u32::from_str_radix(digits, 16).ok());
    // No code lies in a file's first page, so `sub_f32` is someone's own name.
    start.is_some_and(|start| start >= 0x1000) && report.status.contains("unwind table")
}

impl Loader<'_> {
    pub(super) fn code(&mut self) -> Result<Symbolizer> {
        let mut symbols = self.read_modules()?;
        self.read_loads()?;
        if self.needs.has(Needs::MODULES) {
            let frames = self.read_frames(&mut symbols)?;
            self.read_thread_starts(&frames)?;
            if self.needs.has_stacks() {
                self.read_stacks(&frames)?;
            }
        }
        Ok(Symbolizer::stored(self.code.modules.images.iter().cloned().zip(symbols).collect()))
    }

    pub(super) fn image(&self, id: i64) -> Option<ImageId> {
        self.images.get(id).map(ImageId::new)
    }

    fn read_modules(&mut self) -> Result<Vec<StoredImage>> {
        let columns = "module_id module path symbols has_symbols symbol_problems is_kernel size size_of_image \
                       timestamp checksum pdb_path pdb_guid pdb_age";
        let table = self.table("modules", columns)?;
        let (name, path, status) = (table.texts("module")?, table.texts("path")?, table.texts("symbols")?);
        let (found, problems) = (table.flags("has_symbols")?, table.texts("symbol_problems")?);
        let (is_kernel, size, image_size) =
            (table.flags("is_kernel")?, table.ints("size")?, table.ints("size_of_image")?);
        let (timestamp, checksum) = (table.ints("timestamp")?, table.ints("checksum")?);
        let (pdb_path, guid, age) = (table.texts("pdb_path")?, table.texts("pdb_guid")?, table.ints("pdb_age")?);
        let (rows, numbers) = table.numbered("module_id", |row| {
            let pdb = |guid| {
                let path = pdb_path.get(row).unwrap_or_default().to_owned();
                Some(PdbId { guid: guid_on_disk(guid)?, age: age.get(row)?, path })
            };
            let image = Image {
                name: name.get(row)?.to_owned(),
                path: path.get(row)?.to_owned(),
                mapped_size: size.get(row).unwrap_or(u64::MAX),
                size_of_image: image_size.get(row),
                timestamp: timestamp.get(row),
                checksum: checksum.get(row),
                pdb: guid.get(row).and_then(pdb),
            };
            let problems: Vec<_> = problems.get(row).unwrap_or_default().lines().map(str::to_owned).collect();
            let report = SymbolReport {
                // It only decides on advice to look for more symbols, which an export cannot take.
                is_from_binary_alone: false,
                status: status.get(row)?.to_owned(),
                found: found.get(row)?,
                shareable_problems: problems.clone(),
                problems,
            };
            Some(((image, is_kernel.get(row)?), StoredImage { report, ..StoredImage::default() }))
        })?;
        let (images, symbols) = rows.into_iter().collect();
        (self.code.modules.images, self.code.modules.is_kernel) = images;
        self.images = numbers;
        Ok(symbols)
    }

    fn read_loads(&mut self) -> Result<()> {
        let table = self.table("module_loads", "process_id module_id base load_ns unload_ns")?;
        let (process, image, base) = (table.ints("process_id")?, table.ints("module_id")?, table.addresses("base")?);
        let (load, unload) = (table.ints("load_ns")?, table.ints("unload_ns")?);
        let (mut user, mut kernel) = (vec![Vec::new(); self.model.processes.len()], Vec::new());
        table.rows(|row| {
            let what = self.image(image.get(row)?)?;
            let size = u32::try_from(self.code.modules.images[what].mapped_size).unwrap_or(u32::MAX);
            let life = Span::new(load.get(row).unwrap_or(i64::MIN), unload.get(row).unwrap_or(i64::MAX));
            let space = process.optional(row, |id| self.process(id))?.map_or(&mut kernel, |id| &mut user[id]);
            space.push(Mapping { base: base.get(row)?, size, life, what });
            Some(())
        })?;
        self.code.modules.user = user.into_iter().map(AddressSpace::new).collect();
        self.code.modules.kernel = AddressSpace::new(kernel);
        // Older exports leave a driver unmarked if a program had mapped it, so drivers are marked again here.
        // An export does not say how wide its kernel's addresses were, so 64 bits are assumed.
        self.code.modules.kernel_start = 1 << 63;
        self.code.modules.mark_drivers();
        Ok(())
    }

    fn read_frames(&mut self, symbols: &mut [StoredImage]) -> Result<Frames> {
        let columns = "frame_id function module file line address module_id method_id offset is_return inline_depth";
        let table = self.table("frames", &format!("{columns} is_bounds_only system_call"))?;
        let mut assemblies = FxHashMap::default();
        let system_call = table.if_present("system_call", TableFile::texts)?;
        let mut system_calls = FxHashMap::default();
        let is_bounds_only = table.if_present("is_bounds_only", TableFile::flags)?;
        let (function, module, file) = (table.texts("function")?, table.texts("module")?, table.texts("file")?);
        let (image, method, offset) = (table.ints("module_id")?, table.ints("method_id")?, table.ints("offset")?);
        let (address, is_return) = (table.texts("address")?, table.flags("is_return")?);
        let (line, depth) = (table.ints("line")?, table.ints("inline_depth")?);
        let methods = Numbers::of(table.rows(|row| Some(method.get(row)))?.into_iter().flatten().collect());
        let mut declarations = FxHashMap::default();
        let mut method_names = vec![String::new(); methods.count()];
        let mut texts: FxHashMap<&str, Arc<str>> = FxHashMap::default();
        let (frames, numbers) = table.numbered("frame_id", |row| {
            let (name, is_return, depth) = (function.get(row)?, is_return.get(row)?, depth.get::<usize>(row)?);
            let place = match (image.get(row), method.get(row)) {
                (_, Some(method)) => Place::Method(MethodId::new(methods.get(method)?), offset.get(row)?),
                (Some(image), None) => Place::Image(self.image(image)?, offset.get(row)?),
                (None, None) => Place::Unknown(u64::from_str_radix(address.get(row)?.strip_prefix("0x")?, 16).ok()?),
            };
            if let (Place::Image(image, offset), Some(call)) = (place, system_call.and_then(|calls| calls.get(row))) {
                system_calls.insert((image, offset), call.to_owned());
            }
            let bracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
            match place {
                Place::Image(image, offset) if bracketed != module.get(row) => {
                    let rva = offset.saturating_sub(is_return.into());
                    let stored = symbols.get_mut(image.index())?;
                    let is_bounds_only = match is_bounds_only {
                        Some(flags) => flags.get(row)?,
                        None => seems_made_up(name, &stored.report),
                    };
                    let chain = stored.by_rva.entry(rva).or_default();
                    let mut shared = |text| texts.entry(text).or_insert_with(|| text.into()).clone();
                    // An address and the return address after it have the same chain.
                    if chain.len() == depth {
                        chain.push(Symbol {
                            function: shared(name),
                            file: file.get(row).map(shared),
                            line: line.get(row),
                            is_bounds_only,
                        });
                    }
                }
                Place::Method(method, _) => {
                    name.clone_into(&mut method_names[method]);
                    assemblies.extend(image.optional(row, |id| self.image(id))?.map(|image| (method, image)));
                    declarations.extend(
                        file.get(row).map(|file| (method, Declaration { file: file.into(), line: line.get(row) })),
                    );
                }
                _ => {}
            }
            Some(StoredFrame { location: Location::new(place, is_return), is_innermost: depth == 0 })
        })?;
        self.code.modules.methods = method_names;
        self.code.modules.declarations = declarations;
        self.code.modules.assemblies = assemblies;
        self.code.modules.system_calls = system_calls;
        Ok(Frames { frames, numbers })
    }

    fn read_thread_starts(&mut self, frames: &Frames) -> Result<()> {
        let table = self.table("thread_functions", "thread_id start_frame_id")?;
        let (thread, frame) = (table.ints("thread_id")?, table.ints("start_frame_id")?);
        table.rows(|row| {
            let thread = ThreadId::new(self.threads.get(thread.get(row)?)?);
            self.model.threads[thread].start_location =
                frame.optional(row, |id| frames.get(id))?.map(|frame| frame.location);
            Some(())
        })?;
        Ok(())
    }

    fn read_stacks(&mut self, frames: &Frames) -> Result<()> {
        let digest = |piece: &TableFile| frames.stacks_in(piece);
        let (mut ids, mut stacks) = (Vec::new(), Vec::<PlacedStack>::new());
        self.each_piece("stacks", "stack_id frame_id", digest, |piece| {
            for (id, places) in piece {
                if let Some(begun) = stacks.last_mut().filter(|_| ids.last() == Some(&id)) {
                    begun.frames = [&*begun.frames, &*places].concat().into();
                } else if places.is_empty() || ids.last().is_some_and(|&last| last > id) {
                    return Err("its rows are out of order");
                } else {
                    ids.push(id);
                    stacks.push(PlacedStack { frames: places, ..PlacedStack::default() });
                }
            }
            Ok(())
        })?;
        self.stacks = Numbers::of(ids);

        let table = self.table("samples", "stack_id address has_stack")?;
        let (stack, address, has_stack) =
            (table.ints("stack_id")?, table.addresses("address")?, table.flags("has_stack")?);
        table.rows(|row| {
            let stack = &mut stacks[self.stack(stack.get(row)?)?];
            (stack.innermost_address, stack.is_lone_address) = (address.get(row)?, !has_stack.get(row)?);
            Some(())
        })?;
        let locations = frames.frames.iter().map(|frame| frame.location).collect();
        self.code.stacks = Stacks::placed(PlacedStacks { stacks, locations });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_exports_made_up_names_are_told_from_real_ones() {
        let from = |status: &str| SymbolReport { status: status.into(), ..SymbolReport::default() };
        assert!(seems_made_up("sub_10c0", &from("unwind table in viewer.exe")));
        assert!(!seems_made_up("sub_f32", &from("DWARF in viewer.exe, then unwind table")));
        assert!(!seems_made_up("sub_10c0", &from("PDB in viewer.pdb")));
    }
}
