//! Which functions a user means by `FUNCTION` or `MODULE!FUNCTION`.

use super::{FunctionId, Names};
use crate::model::Pattern;

/// How many names an error offers.
const MOST_OFFERED: usize = 3;

pub struct FunctionSearch<'a> {
    names: &'a Names,
    module: Option<&'a str>,
    /// For each module, whether the text allows it.
    in_module: Vec<bool>,
    /// The part that names the function.
    pub wanted: &'a str,
    glob: Pattern,
}

impl<'a> FunctionSearch<'a> {
    pub fn new(names: &'a Names, typed: &'a str) -> Self {
        let parts = typed.split_once('!').filter(|(module, _)| !module.ends_with("operator"));
        let (module, wanted) = parts.map_or((None, typed), |(module, function)| (Some(module), function));
        let pattern = Pattern::new(module.unwrap_or("*"));
        let in_module = names.modules.iter().map(|name| pattern.matches(name)).collect();
        Self { names, module, in_module, wanted, glob: Pattern::new(wanted) }
    }

    pub fn allows_module_of(&self, function: FunctionId) -> bool {
        self.in_module[self.names.functions[function].module]
    }

    /// As a glob. `name` is the function's, in lower case.
    pub fn matches(&self, function: FunctionId, name: &str) -> bool {
        self.allows_module_of(function) && self.glob.matches_lower_case(name)
    }

    /// Those of `candidates` that match in the closest way in which any does.
    pub fn closest(&self, candidates: impl Iterator<Item = FunctionId> + Clone) -> Vec<FunctionId> {
        let bare = |name: &str| name.split('(').next().unwrap_or(name).to_lowercase();
        let lower = self.wanted.to_lowercase();
        let ways: [&dyn Fn(&str) -> bool; 5] = [
            &|name| name == self.wanted,
            &|name| bare(name) == lower,
            &|name| bare(name).strip_suffix(&lower).is_some_and(|scope| scope.ends_with([':', '.', ' '])),
            &|name| self.glob.matches(name),
            &|name| name.to_lowercase().contains(&lower),
        ];
        let matching = |way: &&dyn Fn(&str) -> bool| -> Vec<FunctionId> {
            candidates.clone().filter(|&id| self.allows_module_of(id) && way(self.names.function_name(id))).collect()
        };
        ways.iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// What to try, where none of `candidates` matches.
    pub fn advice(&self, candidates: impl Iterator<Item = FunctionId> + Clone) -> String {
        let names = self.names;
        let mut modules = candidates.clone().map(|id| names.module_name(id));
        if let Some(module) = self.module.filter(|_| !self.in_module.contains(&true)) {
            return format!("the nearest modules are {}", nearest(module, modules.map(|name| (name, name))));
        }
        if let Some(module) = modules.find(|name| self.module.is_none() && self.glob.matches(name)) {
            return format!("for all of a module, write {module}!*");
        }
        let named = candidates.filter(|&id| self.allows_module_of(id) && names.functions[id].is_named());
        // A name is as near as its last part, which may be all that the user typed.
        let spellings = |name: &'a str| [(name, name), (name.rsplit([':', '.']).next().unwrap_or(name), name)];
        match nearest(self.wanted, named.map(|id| names.function_name(id)).flat_map(spellings)) {
            none if none.is_empty() => "no function there has a name, so give --symbols FOLDER".into(),
            some => format!("the nearest are {some}"),
        }
    }
}

/// Each of `known` is a spelling and the name that it stands for.
fn nearest<'a>(typed: &str, known: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let typed = typed.replace(['*', '?'], "").to_lowercase();
    let mut scored: Vec<_> = known.map(|(it, name)| (strsim::jaro_winkler(&typed, &it.to_lowercase()), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let mut offered = Vec::new();
    for (_, name) in scored {
        if offered.len() < MOST_OFFERED && !offered.contains(&name) {
            offered.push(name);
        }
    }
    offered.join(", ")
}
