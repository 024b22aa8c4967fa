//! Which code is the user's own.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::Line;
use super::{Function, Naming, Rules};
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
        let with_own_source = functions.iter().zip(&by_source).filter(|(_, is_library)| **is_library == Some(false));
        let has_own_source: FxHashSet<_> = with_own_source.map(|(function, _)| function.module).collect();
        (functions, by_source, is_native).into_par_iter().for_each(|(function, by_source, &is_native)| {
            if function.is_own && is_native {
                // Where the user's code has debug information, what has not even a name came from a stripped library.
                let is_stripped = function.naming == Naming::BoundsOnly && has_own_source.contains(&function.module);
                function.is_own = !is_stripped
                    && !self.rules.is_in_library_namespace(&function.name)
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

#[cfg(test)]
mod tests {
    use super::super::FunctionId;
    use super::super::names::ModuleId;
    use super::*;

    /// Whether each of one module's functions is the user's, from its name and source file.
    fn owned(symbols: &[(&str, Option<&str>)]) -> Vec<bool> {
        let function = |&(name, _): &(&str, _)| {
            let naming = if name.starts_with("sub_") { Naming::BoundsOnly } else { Naming::Symbol };
            Function { name: name.into(), module: ModuleId::new(0), is_own: true, naming }
        };
        let line = |(place, (_, file)): (usize, &(_, Option<&str>))| Line {
            function: FunctionId::new(place),
            file: file.map(Into::into),
            number: None,
        };
        let (mut functions, lines): (Vec<_>, Vec<_>) =
            (symbols.iter().map(function).collect(), symbols.iter().enumerate().map(line).collect());
        let owner = Ownership { mine: Vec::new(), rules: &Rules::load(&[]).unwrap() };
        owner.leave_out_libraries(&mut functions, &lines, &vec![true; symbols.len()]);
        functions.iter().map(|function| function.is_own).collect()
    }

    #[test]
    fn libraries_are_told_by_name_or_by_source() {
        let libraries = [
            ("std::operator<<<std::char_traits<char> >", None),
            ("virtual thunk to std::basic_fstream<char>::~basic_fstream", None),
            ("<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", None),
            ("core::mem::swap", Some(r"/rustc/0123abcd/library\core\src\mem\mod.rs")),
            ("_vfprintf_l", Some(r"C:\Program Files (x86)\Windows Kits\10\Include\10.0.22621.0\ucrt\stdio.h")),
            ("qsort", None),
        ];
        assert_eq!(owned(&libraries), [false; 6]);
        let users = [
            ("qsort", Some(r"C:\app\sort.c")),
            ("core::Engine::tick", None),
            ("<app::Item as core::fmt::Debug>::fmt", None),
            ("sort_all<std::string>", None),
        ];
        assert_eq!(owned(&users), [true; 4]);
    }

    #[test]
    fn nameless_code_is_the_users_unless_theirs_has_source_lines() {
        assert_eq!(owned(&[("sub_1000", None), ("main", Some("main.c"))]), [false, true]);
        assert_eq!(owned(&[("sub_1000", None), ("start", Some("/b/mingw-w64-crt/crt/crtexe.c"))]), [true, false]);
    }
}
