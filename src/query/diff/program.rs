//! Which program to compare, where neither the user nor the recording says.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::sides::{SIDES, Side, on_both};
use crate::analysis::Facts;
use crate::analysis::subject::{self, Tree};
use crate::error::{Error, Result};
use crate::model::{DefaultScope, Model, Scope, Span};

/// How many times busier than a program that was started in both traces an older one must be, to be taken instead.
const HEAD_START: f64 = 4.0;
/// How many times busier than a program that both sides share each side's own must be, to rule the shared one out.
const DWARFING: i64 = 20;

/// The busiest tree of each name, in lower case.
type Trees = BTreeMap<String, Tree>;

pub fn is_stated(side: Side) -> bool {
    let selection = &side.options.selection;
    selection.all || selection.names_a_program() || side.trace.model().info.names_a_program()
}

pub fn defaults(sides: [Side; 2]) -> Result<[DefaultScope; 2]> {
    let models = sides.map(|side| side.trace.model());
    let facts = sides.map(|side| &side.trace.session.facts);
    let scopes =
        on_both(|side| subject::scope(facts[side], &super::sides::selection(sides, side), DefaultScope::Machine))?;
    let trees = |side: usize| trees_by_name(facts[side], &scopes[side]);
    let mut defaults = [DefaultScope::Machine; 2];
    match sides.map(is_stated) {
        [true, true] => {}
        [false, false] => {
            let trees = on_both(trees)?;
            match busy_in_both(models, &trees) {
                Some(pair) => defaults = pair.map(|tree| DefaultScope::Tree(tree.root, ", the busiest program")),
                None if trees.iter().flat_map(Trees::values).all(|tree| tree.cpu == 0) => {}
                None => return Err(nothing_in_common(models, &trees)),
            }
        }
        [is_before_stated, _] => {
            let (stated, other) = if is_before_stated { (0, 1) } else { (1, 0) };
            let names = program_names(models[stated], &scopes[stated]);
            let namesakes = trees(other)?.into_iter().filter(|(name, _)| names.contains(name));
            let (_, tree) = namesakes.max_by_key(|(_, tree)| tree.cpu).ok_or_else(|| {
                let (names, side) = (Vec::from_iter(names).join(" or "), SIDES[other]);
                Error::no_match(format!("{side}: no process matches \"{names}\"; name one with --{side}-process"))
            })?;
            defaults[other] = DefaultScope::Tree(tree.root, ", by the other side's name");
        }
    }
    Ok(defaults)
}

fn program_names(model: &Model, scope: &Scope) -> BTreeSet<String> {
    let ids = if scope.roots.is_empty() { scope.process_ids().collect() } else { scope.roots.clone() };
    ids.into_iter().map(|id| model.process_name(id).to_lowercase()).collect()
}

fn trees_by_name(facts: &Facts, scope: &Scope) -> Result<Trees> {
    let model = &facts.model;
    let mut trees = subject::trees(facts, scope.window)?;
    // A program that is stalled throughout the window may still be the one meant, so its other CPU time counts a bit.
    for (tree, overall) in trees.iter_mut().zip(subject::trees(facts, Span::ALWAYS)?) {
        if model.processes[tree.root].life.overlap(scope.window) > 0 {
            tree.cpu = tree.cpu.max(overall.cpu / 100);
        }
    }
    trees.retain(|tree| !scope.leaves_processes_out || scope.processes[tree.root]);
    trees.sort_by_key(|tree| (tree.cpu, tree.is_topmost, Reverse(tree.root)));
    Ok(trees.into_iter().map(|tree| (model.process_name(tree.root).to_lowercase(), tree)).collect())
}

/// By the geometric mean of the two CPU times, so that a bystander that is busy in only one trace loses.
fn busy_in_both(models: [&Model; 2], [before, after]: &[Trees; 2]) -> Option<[Tree; 2]> {
    let score = |pair: &[Tree; 2]| {
        let were_started = pair.iter().zip(models).all(|(tree, model)| model.processes[tree.root].started);
        (pair[0].cpu as f64 * pair[1].cpu as f64).sqrt() * if were_started { HEAD_START } else { 1.0 }
    };
    let pairs = before.iter().filter_map(|(name, tree)| Some([*tree, *after.get(name)?]));
    let pairs = pairs.filter(|pair| pair.iter().any(|tree| tree.is_topmost) && score(pair) > 0.0);
    let best = pairs.max_by(|a, b| score(a).total_cmp(&score(b)))?;
    // A shell that both runs share is not the program, when each side's own is far busier and unknown to the other.
    let is_dwarfed = |side: usize, own: &Trees, other: &Trees| {
        own.iter()
            .any(|(name, tree)| tree.is_topmost && tree.cpu / DWARFING > best[side].cpu && !other.contains_key(name))
    };
    (!is_dwarfed(0, before, after) || !is_dwarfed(1, after, before)).then_some(best)
}

fn nothing_in_common(models: [&Model; 2], trees: &[Trees; 2]) -> Error {
    let [before, after] = [0, 1].map(|side| {
        let busiest = trees[side].values().filter(|tree| tree.cpu > 0).max_by_key(|tree| (tree.cpu, tree.is_topmost));
        busiest.map_or("none", |tree| models[side].process_name(tree.root))
    });
    Error::no_match(format!(
        "no program is busy on both sides: the busiest is {before} before and {after} after. \
         Give --process, or --before-process and --after-process, or --all"
    ))
}
