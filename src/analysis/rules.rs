//! The rules that users can extend: what a stack says about a wait, whose code a function is, and how stacks are shown.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Reshaping, WaitKind};
use crate::decode::Needs;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Pattern;

const BUILT_IN: &str = include_str!("rules.toml");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RulesFile {
    antivirus: Vec<String>,
    runtimes: Vec<String>,
    debug_runtimes: Vec<String>,
    library_namespaces: Vec<String>,
    library_sources: Vec<String>,
    library_functions: Vec<String>,
    system_drivers: Vec<String>,
    spins: Vec<String>,
    fold: Vec<String>,
    group: Vec<String>,
    exclude: Vec<String>,
    root: Vec<String>,
    wait: Vec<WaitEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaitEntry {
    kind: String,
    #[serde(default)]
    functions: Vec<String>,
    #[serde(default)]
    modules: Vec<String>,
}

struct WaitRule {
    kind: WaitKind,
    functions: Vec<Pattern>,
    modules: Vec<Pattern>,
    is_users: bool,
}

/// What one frame says about a wait below it.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub kind: WaitKind,
    pub is_users: bool,
    pub by_function: bool,
}

#[derive(Default)]
pub struct Rules {
    antivirus: Vec<Pattern>,
    runtimes: Vec<Pattern>,
    debug_runtimes: Vec<Pattern>,
    library_namespaces: Vec<Pattern>,
    library_sources: Vec<Pattern>,
    library_functions: Vec<Pattern>,
    system_drivers: Vec<Pattern>,
    spins: Vec<Pattern>,
    waits: Vec<WaitRule>,
    pub reshaping: Reshaping,
    /// The text of each of the user's files.
    pub sources: Vec<String>,
}

fn patterns(texts: &[String]) -> Vec<Pattern> {
    texts.iter().map(|text| Pattern::new(text)).collect()
}

fn any_matches(patterns: &[Pattern], name: &str) -> bool {
    let name = name.to_lowercase();
    patterns.iter().any(|pattern| pattern.matches_lower_case(&name))
}

/// The list of groups in the file's own letter case, since their names are shown.
fn groups_as_written(text: &str) -> Option<Vec<String>> {
    let (_, groups) =
        text.parse::<toml::Table>().ok()?.into_iter().find(|(key, _)| key.eq_ignore_ascii_case("group"))?;
    groups.try_into().ok()
}

/// A path as the rules spell it.
fn with_slashes(path: &str) -> String {
    path.replace('\\', "/")
}

impl Rules {
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let mut rules = Self::default();
        for path in files {
            rules.add(&crate::text::read(path)?, true).map_err(|cause| Error::file(path, cause))?;
        }
        rules.add(BUILT_IN, false).map_err(|cause| Error::new(ErrorKind::File, cause))?;
        Ok(rules)
    }

    /// From the [`Rules::sources`] of others.
    pub fn of_texts(texts: &[String]) -> Result<Self, String> {
        let mut rules = Self::default();
        texts.iter().try_for_each(|text| rules.add(text, true))?;
        rules.add(BUILT_IN, false).map(|()| rules)
    }

    pub fn add(&mut self, text: &str, is_users: bool) -> Result<(), String> {
        // Patterns and kinds ignore case, and so may keys.
        let file: RulesFile =
            toml::from_str(&text.to_lowercase()).map_err(|cause| format!("not a rules file: {cause}"))?;
        let of_waits = file.wait.iter().flat_map(|entry| entry.functions.iter().chain(&entry.modules));
        let lists = [&file.antivirus, &file.runtimes, &file.debug_runtimes, &file.system_drivers, &file.spins];
        let of_libraries = [&file.library_namespaces, &file.library_sources, &file.library_functions];
        let lists = lists.into_iter().chain(of_libraries).chain([&file.fold, &file.group, &file.exclude, &file.root]);
        if lists.flatten().chain(of_waits).any(|it| it.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(crate::text::NOT_UTF8.into());
        }
        self.antivirus.extend(patterns(&file.antivirus));
        self.runtimes.extend(patterns(&file.runtimes));
        self.debug_runtimes.extend(patterns(&file.debug_runtimes));
        self.system_drivers.extend(patterns(&file.system_drivers));
        self.spins.extend(patterns(&file.spins));
        self.library_namespaces.extend(patterns(&file.library_namespaces));
        self.library_sources.extend(file.library_sources.iter().map(|path| Pattern::new(&with_slashes(path))));
        self.library_functions.extend(patterns(&file.library_functions));
        let groups = if file.group.is_empty() { file.group } else { groups_as_written(text).unwrap_or(file.group) };
        let parse = |it: &String| Reshaping::parse_group(it).map_err(|cause| format!("the group \"{it}\": {cause}"));
        let group = groups.iter().map(parse).collect::<Result<_, _>>()?;
        self.reshaping.extend(Reshaping { fold: file.fold, group, exclude: file.exclude, root: file.root });
        for WaitEntry { kind, functions, modules } in file.wait {
            // Stacks refine only plain waits, so that `breakdown` never depends on symbols.
            let allowed = || WaitKind::ALL.into_iter().filter(|kind| kind.is_plain());
            let kind = allowed().find(|known| known.name() == kind).ok_or_else(|| {
                let names: Vec<_> = allowed().map(WaitKind::name).collect();
                format!("a rule's kind must be one of {}, not \"{kind}\"", names.join(", "))
            })?;
            self.waits.push(WaitRule { kind, functions: patterns(&functions), modules: patterns(&modules), is_users });
        }
        self.sources.extend(is_users.then(|| text.to_owned()));
        Ok(())
    }

    /// `needs`, with the stacks that a query has no use for unless these rules leave some out.
    pub fn add_needs(&self, needs: Needs) -> Needs {
        let applies = self.reshaping.filters() && needs.has(Needs::STACKS_IF_FILTERED);
        if applies { needs | Needs::SAMPLE_STACKS } else { needs }
    }

    pub fn is_antivirus(&self, file_name: &str) -> bool {
        any_matches(&self.antivirus, file_name)
    }

    pub fn is_runtime(&self, module: &str) -> bool {
        any_matches(&self.runtimes, module) || self.is_debug_runtime(module)
    }

    pub fn is_debug_runtime(&self, module: &str) -> bool {
        any_matches(&self.debug_runtimes, module)
    }

    /// Rust puts the type of a method in brackets, as in `<std::fs::File as std::io::Read>::read`.
    pub fn is_in_library_namespace(&self, function: &str) -> bool {
        let outermost = function.trim_start_matches(['<', '&']).split_once("::");
        outermost.is_some_and(|(namespace, _)| any_matches(&self.library_namespaces, namespace))
    }

    pub fn is_library_source(&self, path: &str) -> bool {
        any_matches(&self.library_sources, &with_slashes(path))
    }

    pub fn is_library_function(&self, function: &str) -> bool {
        any_matches(&self.library_functions, function.trim_start_matches(['<', '&']))
    }

    pub fn is_system_driver(&self, module: &str) -> bool {
        any_matches(&self.system_drivers, module)
    }

    pub fn spins_in(&self, function: &str) -> bool {
        any_matches(&self.spins, function.split('(').next().unwrap_or(function))
    }

    pub fn judge_module(&self, module: &str) -> Option<WaitKind> {
        self.waits.iter().find(|rule| any_matches(&rule.modules, module)).map(|rule| rule.kind)
    }

    /// The user's rules come first, and then a function says more than its module.
    pub fn judge(&self, function: &str, module: &str) -> Option<Verdict> {
        let bare = function.split('(').next().unwrap_or(function);
        let verdicts = self.waits.iter().filter_map(|rule| {
            let by_function = any_matches(&rule.functions, function) || any_matches(&rule.functions, bare);
            let verdict = Verdict { kind: rule.kind, is_users: rule.is_users, by_function };
            (by_function || any_matches(&rule.modules, module)).then_some(verdict)
        });
        verdicts.min_by_key(|verdict| (!verdict.is_users, !verdict.by_function))
    }
}
