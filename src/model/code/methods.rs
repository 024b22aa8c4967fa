//! Code that a runtime compiled and announced: .NET's methods and JavaScript's functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lives::Lives;
use crate::decode::{AssemblyRow, Decoded, MethodName, Text};
use crate::model::paths::file_name;
use crate::model::processes::census::Census;
use crate::model::{AddressSpace, Image, ImageId, Mapping, MethodId, Modules, ProcessId, Span};

/// Where a JavaScript function is declared.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// The script's path or URL.
    pub file: Arc<str>,
    pub line: Option<u32>,
}

impl Declaration {
    /// The script's own name, which stands where a module's would.
    pub fn module(&self) -> &str {
        let path = self.file.split(['?', '#']).next().unwrap_or_default();
        path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(&self.file)
    }
}

const UNNAMED_SCRIPT: &str = "[script]";

/// What tells one method from another, in whichever process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    DotNet { assembly: Option<ImageId>, type_name: Text, method: Text },
    Script { function: Text, url: Option<Text>, line: u32 },
}

/// From the events of one module's id, which is used again once its assembly is unloaded. A rundown lists an
/// assembly after its methods.
fn path_at(rows: &[&AssemblyRow], time: i64) -> Option<Text> {
    let (before, after) = rows.split_at(rows.partition_point(|row| row.time <= time));
    before.last().or(after.first()).map(|row| row.path)
}

impl Modules {
    fn add_method(&mut self, identity: Identity, decoded: &Decoded) -> MethodId {
        let (id, texts) = (MethodId::new(self.methods.len()), &decoded.texts);
        self.methods.push(match identity {
            Identity::DotNet { assembly, type_name, method } => {
                self.assemblies.extend(assembly.map(|image| (id, image)));
                format!("{}.{}", texts[type_name], texts[method])
            }
            Identity::Script { function, url, line } => {
                let file = url.map(|url| texts[url].as_str()).filter(|url| !url.is_empty()).unwrap_or(UNNAMED_SCRIPT);
                self.declarations.insert(id, Declaration { file: file.into(), line: (line > 0).then_some(line) });
                match texts[function].as_str() {
                    "" => format!("(anonymous, line {line})"),
                    name => name.to_owned(),
                }
            }
        });
        id
    }

    /// The image that the process loaded under that name. The runtime can also read an assembly as plain data, or make
    /// one in memory, and then it gets an image that nobody loads.
    fn assembly(&mut self, process: ProcessId, path: &str) -> ImageId {
        let has_name = |image: &Image| image.name.eq_ignore_ascii_case(file_name(path));
        let loaded = self.user[process].mappings().map(|load| load.what).find(|&id| has_name(&self.images[id]));
        let known = || self.images.iter().position(|image| image.path == path).map(ImageId::new);
        loaded.or_else(known).unwrap_or_else(|| {
            let name = self.images.iter().find(|image| has_name(image)).map_or(file_name(path), |image| &image.name);
            self.images.push(Image { name: name.to_owned(), path: path.to_owned(), ..Image::default() });
            self.is_kernel.push(false);
            ImageId::new(self.images.len() - 1)
        })
    }

    pub(in crate::model) fn add_methods(&mut self, decoded: &Decoded, census: &Census) {
        let scripts = decoded.rows.scripts.iter();
        let urls: FxHashMap<_, _> =
            scripts.map(|row| ((census.pids.at(row.pid, row.time), row.source), row.url)).collect();
        let mut assemblies: FxHashMap<_, Vec<&AssemblyRow>> = FxHashMap::default();
        for row in decoded.rows.assemblies.iter().filter(|row| !decoded.texts[row.path].is_empty()) {
            assemblies.entry((census.pids.at(row.pid, row.time), row.module)).or_default().push(row);
        }
        let (mut known, mut files) = (FxHashMap::default(), FxHashMap::default());
        let mut lives: BTreeMap<ProcessId, Lives<MethodId>> = BTreeMap::new();
        let mut in_images: FxHashMap<ImageId, BTreeMap<u64, Mapping<MethodId>>> = FxHashMap::default();
        for row in &decoded.rows.methods {
            let Some(process) = census.pids.at(row.pid, row.time) else { continue };
            let holder = self.user[process].find(row.start, row.time);
            let identity = match row.name {
                MethodName::DotNet { module, type_name, method } => {
                    // A precompiled method is filed under the image that holds it.
                    let path = assemblies.get(&(Some(process), module)).and_then(|rows| path_at(rows, row.time));
                    let assembly = path.filter(|_| holder.is_none()).map(|path| {
                        *files.entry((process, path)).or_insert_with(|| self.assembly(process, &decoded.texts[path]))
                    });
                    Identity::DotNet { assembly, type_name, method }
                }
                MethodName::Script { function, source, line } => {
                    Identity::Script { function, url: urls.get(&(Some(process), source)).copied(), line }
                }
            };
            let what = *known.entry(identity).or_insert_with(|| self.add_method(identity, decoded));
            let mapping = Mapping { base: row.start, size: row.size, life: Span::ALWAYS, what };
            match holder {
                Some((image, offset)) => {
                    let base = offset.into();
                    in_images.entry(image).or_default().insert(base, Mapping { base, ..mapping });
                }
                None => lives.entry(process).or_default().add(mapping, row.phase, row.time, |known| *known == what),
            }
        }
        self.compiled = lives.into_iter().map(|(process, lives)| (process, AddressSpace::new(lives.all))).collect();
        let by_offset = |methods: BTreeMap<_, _>| AddressSpace::new(methods.into_values().collect());
        self.image_methods = in_images.into_iter().map(|(image, methods)| (image, by_offset(methods))).collect();
    }
}
