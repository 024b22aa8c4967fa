//! The code is laid out as `docs/architecture.md` says.

use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each Rust file's path below `src`, with its text but for its tests.
fn sources() -> Vec<(String, String)> {
    let folder = root().join("src");
    let paths = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let source = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&folder).unwrap().to_str().unwrap().replace('\\', "/");
        (name, std::fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
    };
    let is_code =
        |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "rs") && !path.ends_with("scene.rs");
    paths.filter(is_code).map(source).collect()
}

fn files_that(test: impl Fn(&str) -> bool) -> Vec<String> {
    sources().into_iter().filter(|(_, code)| test(code)).map(|(name, _)| name).collect()
}

/// The first name of every path that begins with `prefix`, also inside a group such as `crate::{a::b, c}`.
fn first_names<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let name = |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut names = Vec::new();
    for (start, _) in code.match_indices(prefix).filter(|(start, _)| !code[..*start].ends_with("::")) {
        let rest = &code[start + prefix.len()..];
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            if depth == 0 {
                break;
            }
            if depth == 1 && matches!(c, '{' | ',') {
                names.push(name(&rest[at + 1..]));
            }
        }
        names.push(name(rest));
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn grouped_imports_are_seen() {
    let code = "use crate::{query::{a, b},\n model::Span, text};\nlet x = crate::tables::f(); super::super::cli";
    assert_eq!(first_names(code, "crate::"), ["query", "model", "text", "tables"]);
    assert_eq!(first_names(code, "super::super::"), ["cli"]);
}

#[test]
fn no_stage_imports_from_one_below_it() {
    let architecture = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = architecture.lines().skip_while(|line| !line.starts_with("| `error`"));
    let rows = rows.take_while(|line| line.starts_with('|'));
    let stages: Vec<&str> = rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).collect();
    for (file, code) in sources().iter().filter(|(file, _)| file != "lib.rs" && file != "main.rs") {
        let stage = file.split(['/', '.']).next().unwrap();
        let place = stages.iter().position(|known| *known == stage).unwrap_or_else(|| panic!("{stage} is not listed"));
        let to_the_root = "super::".repeat(file.trim_end_matches("/mod.rs").split('/').count());
        for name in [first_names(code, "crate::"), first_names(code, &to_the_root)].concat() {
            assert!(!stages[place + 1..].contains(&name), "{file} imports from {name}");
        }
    }
}

#[test]
fn the_files_of_these_folders_import_one_another_in_no_circle() {
    let sources = sources();
    for folder in ["cli/", "events/", "events/described/", "query/diff/"] {
        let files =
            sources.iter().filter_map(|(file, code)| Some((file.strip_prefix(folder)?.strip_suffix(".rs")?, code)));
        let mut left = Vec::from_iter(files.map(|(name, code)| (name, first_names(code, "super::"))));
        assert!(left.len() > 8);
        let is_in = |files: &[(&str, Vec<&str>)], import: &str| files.iter().any(|(name, _)| *name == import);
        while let Some(leaf) = left.iter().position(|(_, imports)| !imports.iter().any(|import| is_in(&left, import))) {
            left.remove(leaf);
        }
        assert!(left.is_empty(), "{folder}: {left:?}");
    }
}

#[test]
fn a_family_of_events_stays_in_its_own_files() {
    let homes = [
        "analysis/causes/io.rs",
        "analysis/causes/mod.rs",
        "analysis/disk_use.rs",
        "analysis/kinds.rs",
        "events/families/hard_fault.rs",
        "events/families/mod.rs",
        "events/source.rs",
        "tables/disk.rs",
    ];
    assert_eq!(files_that(|code| ["hard_fault", "HardFault"].iter().any(|name| code.contains(name))), homes);
}

#[test]
fn only_the_command_line_touches_the_panic_hook() {
    assert_eq!(files_that(|code| code.contains("set_hook")), ["panics.rs"]);
    assert_eq!(files_that(|code| code.contains("hide_those_caught")), ["cli/mod.rs", "panics.rs"]);
}
