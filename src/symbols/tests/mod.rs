//! Tests on the binaries in `testdata/programs`, whose expected names come from binutils and LLVM.

mod finding;
mod names;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{ImageSymbols, SymbolPaths, Symbolizer};
use crate::model::{Image, PdbId};

fn programs(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/programs").join(relative)
}

fn hex(text: &str) -> u32 {
    u32::from_str_radix(text, 16).unwrap()
}

/// A binary as a merged trace would describe it.
struct Program {
    path: PathBuf,
    image: Image,
    functions: Vec<(Range<u32>, String)>,
}

impl Program {
    fn new(relative: &str) -> Self {
        let path = programs(relative);
        let map = fs::read_to_string(path.with_extension("map")).unwrap();
        let header: Vec<&str> = map.lines().next().unwrap().split(' ').collect();
        let [_, size, timestamp, checksum, guid, age, pdb] = header[..] else { panic!("{header:?}") };
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        let image = Image {
            path: format!(r"C:\absent\{name}"),
            name,
            mapped_size: hex(size).into(),
            size_of_image: Some(hex(size)),
            timestamp: Some(hex(timestamp)).filter(|&stamp| stamp != 0),
            checksum: Some(hex(checksum)).filter(|&sum| sum != 0),
            pdb: u128::from_str_radix(guid, 16).ok().map(|guid| PdbId {
                guid: guid.to_be_bytes(),
                age: age.parse().unwrap(),
                path: pdb.trim_start_matches('-').to_owned(),
            }),
        };
        let function = |line: &str| {
            let [_, rva, size, name] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            (hex(rva)..hex(rva) + hex(size), name.to_owned())
        };
        Self { path, image, functions: map.lines().skip(1).map(function).collect() }
    }

    /// Every byte of every function.
    fn addresses(&self) -> Vec<u32> {
        self.functions.iter().flat_map(|(range, _)| range.clone()).collect()
    }

    fn resolve_in(&self, place: &Path) -> ImageSymbols {
        resolve(given(place), &self.image, &self.addresses())
    }

    fn resolve(&self) -> ImageSymbols {
        self.resolve_in(self.path.parent().unwrap())
    }

    #[track_caller]
    fn assert_named(&self, answer: &ImageSymbols) {
        let expected = self.functions.iter().flat_map(|(range, name)| range.clone().map(move |rva| (rva, name)));
        // Free Pascal writes neither a time stamp nor a checksum.
        let problems = answer.report.problems.iter().filter(|problem| !problem.contains("name and size alone"));
        assert!(answer.report.found && problems.count() == 0, "{}", answer.report.status);
        assert_eq!(answer.symbols.len(), self.addresses().len());
        for ((rva, name), symbols) in expected.zip(&answer.symbols) {
            let outermost = symbols.last().map(|symbol| &*symbol.function);
            assert_eq!(outermost, Some(name.as_str()), "{} at {rva:#x}: {}", self.path.display(), answer.report.status);
        }
    }
}

fn given(place: &Path) -> SymbolPaths {
    SymbolPaths { given: vec![place.to_str().unwrap().to_owned()], ..Default::default() }
}

fn resolve(paths: SymbolPaths, image: &Image, rvas: &[u32]) -> ImageSymbols {
    Symbolizer::new(paths).unwrap().resolve(&[(image, rvas)]).remove(0)
}

/// A folder with each fixture copied to the path beside it.
fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (fixture, path) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(programs(fixture), path).unwrap();
    }
    folder
}
