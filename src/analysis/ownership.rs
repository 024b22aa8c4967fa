//! Which code is the user's own.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::names::Line;
use super::{Function, Rules};
use crate::model::paths::is_in_windows_folder;
use crate::model::{Image, ImageId, Modules, Pattern};

pub struct Ownership<'a> {
    pub mine: Vec<Pattern>,
    pub rules: &'a Rules,
}

impl Ownership<'_> {
    pub fn owns_image(&self, modules: &Modules, id: ImageId) -> bool {
        let Image { name, path, .. } = &modules.images[id];
        if !self.mine.is_empty() {
            return self.mine.iter().any(|pattern| pattern.matches(name) || pattern.matches(path));
        }
        let is_foreign = modules.is_kernel[id] || is_in_windows_folder(path) || is_of_dotnet(name, path);
        !is_foreign && !self.rules.is_runtime(name) && !self.rules.is_antivirus(name)
    }

    /// Takes from the user the functions of a standard library that were compiled into the user's binary.
    ///
    /// A source file tells more than a name, since a program may have a `qsort` or a namespace `core` of its own.
    pub fn leave_out_libraries(&self, functions: &mut [Function], lines: &[Line], is_native: &[bool]) {
        let (mut of_file, mut by_source) = (FxHashMap::default(), vec![None; functions.len()]);
        for line in lines.iter().filter(|line| functions[line.function.index()].is_own) {
            if let Some(file) = line.file.as_deref() {
                let is_library = *of_file.entry(file).or_insert_with(|| self.rules.is_library_source(file));
                *by_source[line.function].get_or_insert(true) &= is_library;
            }
        }
        (functions, by_source, is_native).into_par_iter().for_each(|(function, by_source, &is_native)| {
            if function.is_own && is_native {
                function.is_own = !self.rules.is_in_library_namespace(&function.name)
                    && !by_source.unwrap_or_else(|| self.rules.is_library_function(&function.name));
            }
        });
    }

    /// For a .NET method compiled at run time. `owns_assembly` is `None` if the trace does not name that.
    pub fn owns_method(&self, name: &str, owns_assembly: Option<bool>) -> bool {
        if !self.mine.is_empty() {
            return owns_assembly == Some(true) || self.mine.iter().any(|pattern| pattern.matches(name));
        }
        // The runtime files the stubs that it generates under the assembly that needs them.
        !name.starts_with("dynamicClass.") && owns_assembly.unwrap_or(!has_frameworks_name(name))
    }
}

fn has_frameworks_name(name: &str) -> bool {
    name.starts_with("System.") || name.starts_with("Microsoft.")
}

/// The framework is installed for all programs, or copied beside one.
fn is_of_dotnet(name: &str, path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    path.contains(r"\dotnet\shared\") || has_frameworks_name(name) && !path.ends_with(".exe")
}
