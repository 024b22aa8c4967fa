//! The executable files and compiled methods of every process, with their lifetimes.

use std::mem::take;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::address_space::{AddressSpace, Mapping};
use super::builds::{Catalogue, Evidence, loads_of};
use crate::model::ids::grouped;
use crate::model::processes::census::Census;

use crate::decode::{Decoded, ImageRow};
use crate::model::paths::Volumes;
use crate::model::{Declaration, Image, ImageId, Location, MethodId, Place, ProcessId};

#[derive(Default)]
pub struct Modules {
    /// One for each build of each file. Files of one name share its spelling.
    pub images: Vec<Image>,
    /// For each image.
    pub is_kernel: Vec<bool>,
    pub methods: Vec<String>,
    /// Of the methods that are JavaScript's.
    pub declarations: FxHashMap<MethodId, Declaration>,
    /// The assembly of each .NET method compiled at run time, where the trace gives it.
    pub assemblies: FxHashMap<MethodId, ImageId>,
    /// Methods compiled ahead of time, by offset in their image.
    pub image_methods: FxHashMap<ImageId, AddressSpace<MethodId>>,
    pub kernel: AddressSpace<ImageId>,
    /// For each process.
    pub user: Vec<AddressSpace<ImageId>>,
    pub compiled: FxHashMap<ProcessId, AddressSpace<MethodId>>,
    /// The lowest address of the kernel's half of the address space.
    pub kernel_start: u64,
    /// The system calls that an export has named, by the place to which each returns.
    pub system_calls: FxHashMap<(ImageId, u32), String>,
}

impl Modules {
    pub(in crate::model) fn new(decoded: &mut Decoded, census: &Census, volumes: &Volumes) -> Self {
        let (images, identities) = (take(&mut decoded.rows.images), take(&mut decoded.rows.identities));
        let decoded = &*decoded;
        // Address spaces are numbered: each process's, then the kernel's, then one for unknown pids, which is dropped.
        let kernel = census.processes.len();
        let nobody = kernel + 1;
        let space =
            |pid, time| if pid == 0 { kernel } else { census.pids.at(pid, time).map_or(nobody, ProcessId::index) };
        // Grouping references spares a second copy of the rows, of which a build has a million.
        let references = images.iter().map(|block| block.iter().collect()).collect();
        let (by_space, identities) = rayon::join(
            || grouped(nobody + 1, references, |row: &&ImageRow| space(row.pid, row.time)),
            || grouped(nobody + 1, identities, |row| space(row.pid, row.time)),
        );
        let loads = by_space.into_par_iter().zip(identities).take(nobody);
        let loads: Vec<_> = loads.map(|(images, identities)| loads_of(images, identities, decoded)).collect();

        drop(images);

        let mut modules = Self::default();
        let mut catalogue = Catalogue::default();
        let mut identify = |(space, loads): (usize, Vec<Mapping<Evidence>>)| -> Vec<Mapping<ImageId>> {
            let mapping = |Mapping { base, size, life, what }| {
                let what = catalogue.id(what, decoded, volumes);
                modules.is_kernel.resize(catalogue.images.len(), space == kernel);
                Mapping { base, size, life, what }
            };
            loads.into_iter().map(mapping).collect()
        };
        let loads: Vec<_> = loads.into_iter().enumerate().map(&mut identify).collect();
        modules.images = catalogue.images;
        modules.user = loads.into_par_iter().map(AddressSpace::new).collect();
        modules.kernel = modules.user.pop().unwrap_or_default();
        modules.kernel_start = if decoded.rows.has_32_bit_kernel { 1 << 31 } else { 1 << 63 };
        modules.mark_drivers();
        modules.add_methods(decoded, census);
        modules
    }

    /// Marks every image that the kernel loaded, even if a program mapped the same file first.
    pub fn mark_drivers(&mut self) {
        for load in self.kernel.mappings().filter(|load| load.base >= self.kernel_start) {
            self.is_kernel[load.what] = true;
        }
    }

    #[inline(always)]
    pub fn place(&self, process: ProcessId, address: u64, time: i64) -> Place {
        let space = if address >= self.kernel_start { &self.kernel } else { &self.user[process] };
        match space.find_quickly(address, time) {
            Some((image, offset)) => Place::Image(image, offset),
            None => self.search(process, address, time),
        }
    }

    #[inline(never)]
    fn search(&self, process: ProcessId, address: u64, time: i64) -> Place {
        let (first, second) = (&self.user[process], &self.kernel);
        // The second covers a 32-bit system with 3 GB for programs, and the user modules that the kernel maps.
        let (first, second) = if address >= self.kernel_start { (second, first) } else { (first, second) };
        if let Some((image, offset)) = first.find(address, time).or_else(|| second.find(address, time)) {
            return Place::Image(image, offset);
        }
        let method = self.compiled.get(&process).and_then(|methods| methods.find(address, time));
        method.map_or(Place::Unknown(address), |(method, offset)| Place::Method(method, offset))
    }

    /// The file that the code at `location` is from, even if it was compiled elsewhere at run time.
    #[inline]
    pub fn file_of(&self, location: Location) -> Option<ImageId> {
        match location.place() {
            Place::Image(image, _) => Some(image),
            Place::Method(method, _) => self.assemblies.get(&method).copied(),
            Place::Unknown(_) => None,
        }
    }

    /// Where this is the same for two processes or times, every address means the same.
    #[inline]
    pub fn layout(&self, process: ProcessId, time: i64) -> u64 {
        let methods = self.compiled.get(&process).map_or(0, |methods| methods.layout(time));
        self.user[process].layout(time) ^ self.kernel.layout(time).rotate_left(1) ^ methods.rotate_left(2)
    }
}
