//! Which code is the user's own.

use super::Rules;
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
