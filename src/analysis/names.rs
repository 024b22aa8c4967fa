//! Functions and source lines for the distinct locations in scope.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ownership::Ownership;
use crate::model::ids::ids;
use crate::model::{ImageId, Location, Model, Place};
use crate::symbols::{ImageSymbols, Symbol, Symbolizer};

const COMPILED_AT_RUN_TIME: &str = "[jit]";

ids! {
    /// All images with one file name.
    ModuleId,
    FunctionId,
    /// A function at one of its source lines, or wherever in it if that is unknown.
    LineId,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// `[module]` where there are no symbols.
    pub name: Arc<str>,
    pub module: ModuleId,
    pub is_own: bool,
    pub is_named: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub function: FunctionId,
    pub file: Option<Arc<str>>,
    pub number: Option<u32>,
}

/// One function of a stack: a real frame, or one inlined into it.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub location: Location,
    pub line: LineId,
    pub function: FunctionId,
}

/// What the search for one image's symbols came to.
#[derive(Clone, Debug, Default)]
pub struct SymbolReport {
    pub status: String,
    pub found: bool,
    pub problems: Vec<String>,
}

pub struct Names {
    pub modules: Vec<String>,
    pub functions: Vec<Function>,
    pub lines: Vec<Line>,
    /// For each image whose symbols were looked for.
    pub reports: Vec<Option<SymbolReport>>,
    unknown: (LineId, FunctionId),
    pub no_stack: (LineId, FunctionId),
    pub incomplete: (LineId, FunctionId),
    /// For a stack with none of the user's own code.
    pub not_own: (LineId, FunctionId),
    /// For each image, its `[module]` stand-in and whether any of its locations has a name.
    unnamed: Vec<((LineId, FunctionId), bool)>,
    named: FxHashMap<Location, std::ops::Range<u32>>,
    inline_chains: Vec<(LineId, FunctionId)>,
    module_ids: FxHashMap<String, ModuleId>,
    function_ids: FxHashMap<(Arc<str>, ModuleId), FunctionId>,
    line_ids: FxHashMap<Line, LineId>,
}

/// The address to look up: a return address may already belong to the next line or function.
fn lookup_offset(location: Location, offset: u32) -> u32 {
    offset.saturating_sub(location.is_return().into())
}

impl Names {
    /// `locations` are sorted and distinct. Without a symbolizer, only .NET's own events give names.
    pub fn resolve(model: &Model, locations: &[Location], symbolizer: Option<&Symbolizer>, owner: &Ownership) -> Self {
        let mut names = Self::unnamed(model, owner);
        let mut offsets: Vec<Vec<u32>> = vec![Vec::new(); model.modules.images.len()];
        for &location in locations {
            if let Place::Image(image, offset) = location.place() {
                offsets[image].push(lookup_offset(location, offset));
            }
        }
        for offsets in &mut offsets {
            offsets.sort_unstable();
            offsets.dedup();
        }
        let wanted: Vec<ImageId> = (0..offsets.len()).map(ImageId::new).filter(|&id| !offsets[id].is_empty()).collect();
        let requests: Vec<_> = wanted.iter().map(|&id| (&model.modules.images[id], offsets[id].as_slice())).collect();
        let not_asked = || ImageSymbols { status: "none: --no-symbols".into(), ..ImageSymbols::default() };
        let answers =
            symbolizer.map_or_else(|| wanted.iter().map(|_| not_asked()).collect(), |it| it.resolve(&requests));
        let mut symbols = vec![Vec::new(); offsets.len()];
        for (&id, ImageSymbols { symbols: found_symbols, status, found, problems }) in wanted.iter().zip(answers) {
            (symbols[id], names.reports[id]) = (found_symbols, Some(SymbolReport { status, found, problems }));
        }
        let method_symbol = |name: &str| [Symbol { function: name.into(), file: None, line: None }];
        for &location in locations {
            match location.place() {
                Place::Image(image, offset) => {
                    let offset = lookup_offset(location, offset);
                    let chain = offsets[image].binary_search(&offset).ok().and_then(|index| symbols[image].get(index));
                    let chain = chain.map_or(&[][..], Vec::as_slice);
                    let method =
                        model.modules.image_methods.get(&image).and_then(|methods| methods.find(offset.into(), 0));
                    match method.filter(|_| chain.iter().all(|symbol| is_bounds_only(&symbol.function))) {
                        Some((method, _)) => {
                            names.name(model, location, &method_symbol(&model.modules.methods[method]), owner)
                        }
                        None => names.name(model, location, chain, owner),
                    }
                }
                Place::Method(method, _) => {
                    names.name(model, location, &method_symbol(&model.modules.methods[method]), owner)
                }
                Place::Unknown(_) => {}
            }
        }
        names
    }

    /// With every location shown as its `[module]`.
    fn unnamed(model: &Model, owner: &Ownership) -> Self {
        let unset = (LineId::new(0), FunctionId::new(0));
        let mut names = Self {
            modules: Vec::new(),
            functions: Vec::new(),
            lines: Vec::new(),
            reports: vec![None; model.modules.images.len()],
            unknown: unset,
            no_stack: unset,
            incomplete: unset,
            not_own: unset,
            unnamed: Vec::new(),
            named: FxHashMap::default(),
            inline_chains: Vec::new(),
            module_ids: FxHashMap::default(),
            function_ids: FxHashMap::default(),
            line_ids: FxHashMap::default(),
        };
        [names.unknown, names.no_stack, names.incomplete, names.not_own] =
            ["[unknown code]", "[no stack]", "[incomplete stack]", "[system code]"]
                .map(|name| names.stand_in(name, name, false));
        for (index, image) in model.modules.images.iter().enumerate() {
            let is_own = owner.owns_image(model, ImageId::new(index));
            let stand_in = names.stand_in(&format!("[{}]", image.name), &image.name, is_own);
            names.unnamed.push((stand_in, false));
        }
        names
    }

    /// Gives a location its functions, the innermost inlined one first.
    fn name(&mut self, model: &Model, location: Location, chain: &[Symbol], owner: &Ownership) {
        let Some(outermost) = chain.last() else { return };
        let (module, is_own) = match location.image() {
            Some(image) => {
                let ((_, stand_in), has_names) = &mut self.unnamed[image];
                *has_names = true;
                let report = self.reports[image].get_or_insert_default();
                if !report.found && model.modules.image_methods.contains_key(&image) {
                    (report.found, report.status) = (true, ".NET method events".into());
                }
                (self.functions[*stand_in].module, self.functions[*stand_in].is_own)
            }
            None => (self.module(COMPILED_AT_RUN_TIME), owner.owns_method(&outermost.function)),
        };
        let first = self.inline_chains.len() as u32;
        for symbol in chain {
            let function = Function { name: symbol.function.clone(), module, is_own, is_named: true };
            let ids = self.line(function, symbol.file.clone(), symbol.line);
            self.inline_chains.push(ids);
        }
        self.named.insert(location, first..self.inline_chains.len() as u32);
    }

    /// Shows as its `[module]` each location whose image and outermost function `is_forgotten`.
    pub fn forget(&mut self, is_forgotten: impl Fn(ImageId, &str) -> bool) {
        self.named.retain(|location, chain| {
            let (_, outermost) = self.inline_chains[chain.end as usize - 1];
            !location.image().is_some_and(|image| is_forgotten(image, &self.functions[outermost].name))
        });
    }

    /// A row's name for something that is not one function.
    fn stand_in(&mut self, name: &str, module: &str, is_own: bool) -> (LineId, FunctionId) {
        let module = self.module(module);
        self.line(Function { name: name.into(), module, is_own, is_named: false }, None, None)
    }

    fn module(&mut self, name: &str) -> ModuleId {
        *self.module_ids.entry(name.to_owned()).or_insert_with(|| {
            self.modules.push(name.to_owned());
            ModuleId::new(self.modules.len() - 1)
        })
    }

    fn line(&mut self, function: Function, file: Option<Arc<str>>, number: Option<u32>) -> (LineId, FunctionId) {
        let function = *self.function_ids.entry((function.name.clone(), function.module)).or_insert_with(|| {
            self.functions.push(function);
            FunctionId::new(self.functions.len() - 1)
        });
        let line = self.line_ids.entry(Line { function, file, number }).or_insert_with_key(|line| {
            self.lines.push(line.clone());
            LineId::new(self.lines.len() - 1)
        });
        (*line, function)
    }

    /// The functions at a location, innermost first; never none.
    #[inline]
    pub fn frames(&self, location: Location) -> impl DoubleEndedIterator<Item = Frame> + Clone {
        let (stand_in, has_names) = location.image().map_or((&self.unknown, true), |image| {
            let (stand_in, has_names) = &self.unnamed[image];
            (stand_in, *has_names)
        });
        let chain = match has_names.then(|| self.named.get(&location)).flatten() {
            Some(range) => &self.inline_chains[range.start as usize..range.end as usize],
            None => std::slice::from_ref(stand_in),
        };
        chain.iter().map(move |&(line, function)| Frame { location, line, function })
    }

    pub fn function_name(&self, function: FunctionId) -> &str {
        &self.functions[function].name
    }

    pub fn module_name(&self, function: FunctionId) -> &str {
        &self.modules[self.functions[function].module]
    }
}

/// Whether a name tells only where its function begins, which holds for one build alone.
pub fn is_bounds_only(function: &str) -> bool {
    function.strip_prefix("sub_").is_some_and(|offset| u32::from_str_radix(offset, 16).is_ok())
}

/// `module+0x…`, or the bare address of code in no module.
pub fn address_label(model: &Model, location: Location) -> String {
    match location.place() {
        Place::Image(image, offset) => format!("{}+{offset:#x}", model.modules.images[image].name),
        Place::Method(method, offset) => format!("{}+{offset:#x}", model.modules.methods[method]),
        Place::Unknown(address) => format!("{address:#x}"),
    }
}
