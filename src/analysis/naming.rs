//! Gives names to the locations that a scope reaches, from symbol files and from runtimes' own events.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::names::{ImageNames, Line, LineId, LineInFunction, Markers, ModuleId};
use super::ownership::Ownership;
use super::reach::{locations_in_scope, stacks_in_scope};
use super::{Facts, Function, FunctionId, Names, Naming};
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use crate::model::{Declaration, ImageId, Location, Model, Modules, Pattern, Place, Scope, StackId};
use crate::symbols::{ImageSymbols, Symbol, SymbolReport, Symbolizer};

/// The module of a .NET method whose assembly the trace does not name.
const COMPILED_AT_RUN_TIME: &str = "[jit]";

/// Names the scope's stacks of these `kinds`. `mine` are the globs of `--mine`.
pub fn name_stacks(facts: &Facts, scope: &Scope, kinds: Needs, mine: &[String]) -> Result<Names> {
    let code = facts.model.code(kinds | Needs::MODULES)?;
    let modules = &code.modules;
    let mut stacks = stacks_in_scope(&facts.model, scope, kinds)?;
    add_stacks_of_events(&facts.model, scope, kinds, &mut stacks)?;
    let locations = locations_in_scope(&facts.model, code, scope, &stacks);
    let offsets = offsets_by_image(modules, &locations);
    let answers = look_up(modules, &offsets, facts.symbolizer.as_deref());

    let owner = Ownership { mine: mine.iter().map(|glob| Pattern::new(glob)).collect(), rules: &facts.rules };
    let mut registry = Registry::default();
    let markers = Markers {
        unknown_code: registry.marker("[unknown code]"),
        no_stack: registry.marker("[no stack]"),
        incomplete_stack: registry.marker("[incomplete stack]"),
        system_code: registry.marker("[system code]"),
    };
    let stand_in = |(index, image): (usize, &crate::model::Image)| {
        let is_own = owner.owns_image(modules, ImageId::new(index));
        let (name, module) = (format!("[{}]", image.name).into(), registry.module(&image.name));
        let stand_in = registry.line(Function { name, module, is_own, naming: Naming::Module }, None, None);
        ImageNames { stand_in, has_names: false }
    };
    let mut images: Vec<ImageNames> = modules.images.iter().enumerate().map(stand_in).collect();
    let mut reports: Vec<_> = answers.iter().map(|answer| Some(answer.as_ref()?.report.clone())).collect();

    let mut named = FxHashMap::default();
    let mut inline_chains = Vec::new();
    // For each function, whether a symbol file named it, and not a runtime.
    let mut is_native = vec![false; registry.functions.len()];
    for &location in &locations {
        let (chain, method) = match location.place() {
            Place::Image(image, offset) => {
                let offset = lookup_offset(location, offset);
                let index = offsets[image].binary_search(&offset).ok();
                let chain = answers[image].as_ref().zip(index).and_then(|(answer, index)| answer.symbols.get(index));
                let chain = chain.map_or(&[][..], Vec::as_slice);
                let methods = modules.image_methods.get(&image);
                let method = methods.and_then(|methods| methods.find(offset.into(), 0)).map(|(method, _)| method);
                (chain, method.filter(|_| chain.iter().all(|symbol| symbol.is_bounds_only)))
            }
            Place::Method(method, _) => (&[][..], Some(method)),
            Place::Unknown(_) => continue,
        };
        let declaration = method.and_then(|method| modules.declarations.get(&method));
        let method_symbol = method.map(|method| Symbol {
            file: declaration.map(|declaration| declaration.file.clone()),
            line: declaration.and_then(|declaration| declaration.line),
            ..Symbol::named(modules.methods[method].as_str())
        });
        let chain = method_symbol.as_ref().map_or(chain, std::slice::from_ref);
        let Some(outermost) = chain.last() else { continue };
        let (module, is_own) = match (modules.file_of(location), declaration) {
            (Some(image), _) => {
                images[image].has_names = true;
                let report = reports[image].get_or_insert_default();
                let is_compiled_here = location.image().is_none();
                if !report.found && (is_compiled_here || modules.image_methods.contains_key(&image)) {
                    (report.found, report.status) = (true, ".NET method events".into());
                }
                let stand_in = &registry.functions[images[image].stand_in.function];
                let is_own = match is_compiled_here {
                    true => owner.owns_method(&outermost.function, Some(stand_in.is_own)),
                    false => stand_in.is_own,
                };
                (stand_in.module, is_own)
            }
            (None, Some(script)) => (registry.module(script.module()), owns_script(&owner, script)),
            (None, None) => (registry.module(COMPILED_AT_RUN_TIME), owner.owns_method(&outermost.function, None)),
        };
        let first = inline_chains.len() as u32;
        for symbol in chain {
            let naming = if symbol.is_bounds_only { Naming::BoundsOnly } else { Naming::Symbol };
            let function = Function { name: symbol.function.clone(), module, is_own, naming };
            inline_chains.push(registry.line(function, symbol.file.clone(), symbol.line));
        }
        is_native.resize(registry.functions.len(), method.is_none());
        named.insert(location, first..inline_chains.len() as u32);
    }
    let Registry { modules, mut functions, lines, .. } = registry;
    owner.leave_out_libraries(&mut functions, &lines, &is_native);
    let (code, shape) = (Arc::clone(code), None);
    let names = Names {
        code,
        stacks,
        locations,
        modules,
        functions,
        lines,
        reports,
        markers,
        shape,
        images,
        named,
        inline_chains,
    };
    Ok(in_order_of_names(names))
}

/// Node's own scripts and installed packages are not the user's.
fn owns_script(owner: &Ownership, script: &Declaration) -> bool {
    match owner.mine.as_slice() {
        [] => !script.file.starts_with("node:") && !script.file.contains("node_modules"),
        mine => mine.iter().any(|pattern| pattern.matches(script.module()) || pattern.matches(&script.file)),
    }
}

/// `stacks` stays in order.
fn add_stacks_of_events(model: &Model, scope: &Scope, kinds: Needs, stacks: &mut Vec<StackId>) -> Result<()> {
    let known = stacks.len();
    for (source, _) in
        Source::families().filter(|&(source, family)| family.stack().is_some() && kinds.has_source(source))
    {
        stacks.extend(scope.events(model.events.of(source)?).filter_map(|(_, event)| event.stack()));
    }
    if stacks.len() > known {
        stacks.par_sort_unstable();
        stacks.dedup();
    }
    Ok(())
}

/// The address to look up: a return address may already belong to the next line or function.
fn lookup_offset(location: Location, offset: u32) -> u32 {
    offset.saturating_sub(location.is_return().into())
}

/// For each image, its distinct offsets in order.
fn offsets_by_image(modules: &Modules, locations: &[Location]) -> Vec<Vec<u32>> {
    let mut by_image = vec![Vec::new(); modules.images.len()];
    for &location in locations {
        if let Place::Image(image, offset) = location.place() {
            by_image[image].push(lookup_offset(location, offset));
        }
    }
    for offsets in &mut by_image {
        offsets.sort_unstable();
        offsets.dedup();
    }
    by_image
}

/// For each image; `None` for one that has no offsets.
fn look_up(modules: &Modules, offsets: &[Vec<u32>], symbolizer: Option<&Symbolizer>) -> Vec<Option<ImageSymbols>> {
    let all = modules.images.iter().zip(offsets.iter().map(Vec::as_slice));
    let requests: Vec<_> = all.filter(|(_, offsets)| !offsets.is_empty()).collect();
    let answers = match symbolizer {
        Some(symbolizer) => symbolizer.resolve(&requests),
        None => {
            let report = SymbolReport { status: "none: --no-symbols".into(), ..SymbolReport::default() };
            vec![ImageSymbols { symbols: Vec::new(), report }; requests.len()]
        }
    };
    let mut answers = answers.into_iter();
    offsets.iter().map(|offsets| if offsets.is_empty() { None } else { answers.next() }).collect()
}

/// Gives each distinct module, function and line an id, in the order in which they are met.
#[derive(Default)]
struct Registry {
    modules: Vec<String>,
    functions: Vec<Function>,
    lines: Vec<Line>,
    module_ids: FxHashMap<String, ModuleId>,
    function_ids: FxHashMap<Function, FunctionId>,
    line_ids: FxHashMap<Line, LineId>,
}

impl Registry {
    fn marker(&mut self, name: &str) -> LineInFunction {
        let module = self.module(name);
        self.line(Function { name: name.into(), module, is_own: false, naming: Naming::Marker }, None, None)
    }

    fn module(&mut self, name: &str) -> ModuleId {
        *self.module_ids.entry(name.to_owned()).or_insert_with(|| {
            self.modules.push(name.to_owned());
            ModuleId::new(self.modules.len() - 1)
        })
    }

    fn line(&mut self, function: Function, file: Option<Arc<str>>, number: Option<u32>) -> LineInFunction {
        let function = *self.function_ids.entry(function).or_insert_with_key(|function| {
            self.functions.push(function.clone());
            FunctionId::new(self.functions.len() - 1)
        });
        let line = *self.line_ids.entry(Line { function, file, number }).or_insert_with_key(|line| {
            self.lines.push(line.clone());
            LineId::new(self.lines.len() - 1)
        });
        LineInFunction { line, function }
    }
}

/// Sorts `items`, and gives the new index of each by its old one.
fn sort_and_renumber<T: Send + Sync>(
    items: &mut Vec<T>,
    compare: impl Fn(&T, &T) -> std::cmp::Ordering + Sync,
) -> Vec<usize> {
    let mut numbered: Vec<(usize, T)> = std::mem::take(items).into_iter().enumerate().collect();
    numbered.par_sort_unstable_by(|(_, a), (_, b)| compare(a, b));
    let mut new_indexes = vec![0; numbered.len()];
    for (new_index, (old_index, item)) in numbered.into_iter().enumerate() {
        new_indexes[old_index] = new_index;
        items.push(item);
    }
    new_indexes
}

fn in_order_of_names(mut names: Names) -> Names {
    let functions = sort_and_renumber(&mut names.functions, |a, b| {
        (a.module, &a.name, a.naming, a.is_own).cmp(&(b.module, &b.name, b.naming, b.is_own))
    });
    for line in &mut names.lines {
        line.function = FunctionId::new(functions[line.function]);
    }
    let lines = sort_and_renumber(&mut names.lines, Line::cmp);
    let Markers { unknown_code, no_stack, incomplete_stack, system_code } = &mut names.markers;
    let stand_ins = names.images.iter_mut().map(|image| &mut image.stand_in);
    let markers = [unknown_code, no_stack, incomplete_stack, system_code];
    for ids in names.inline_chains.iter_mut().chain(stand_ins).chain(markers) {
        *ids =
            LineInFunction { line: LineId::new(lines[ids.line]), function: FunctionId::new(functions[ids.function]) };
    }
    names
}
