//! Tables of time by stack, function, line, address, module and thread, and of who calls whom.

use std::hash::Hash;

use super::{Columns, Described, Pieces};
use crate::analysis::{Frame, FunctionId, Naming};
use crate::error::Result;
use crate::model::{Location, ThreadId, ToolId};
use crate::profile::{self, CallNode, Profile, StackWeight, Totals, Weight};
use crate::session::Question;

impl<'r, R> Columns<'r, R> {
    fn weight(self, time_column: &str, weight: impl Fn(&'r R) -> Weight) -> Self {
        self.int("samples", "CPU samples", |row| weight(row).samples)
            .int(time_column, "The time that `--time` chooses, spent right here", |row| weight(row).amount)
            .int("interrupt_ns", "The part of it sampled in a DPC or ISR", |row| weight(row).interrupt)
            .int("waiting_ns", "The part of it spent off the CPU", |row| weight(row).waiting)
    }
}

impl<K> Columns<'_, (ToolId, K, Totals)> {
    fn totals(self, question: &Question) -> Result<Described> {
        self.text("tool", "The file name of the processes", |(tool, ..)| &question.model.tools[*tool])
            .weight("self_ns", |(.., totals)| totals.own)
            .int("total_ns", "The time of the stacks that pass through it, each once", |(.., totals)| totals.total)
            .finish()
    }
}

pub fn stack_weights<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let model = question.model;
    Ok(Pieces::new(question.stack_weights()?.iter(), move |rows: &[&StackWeight]| {
        Columns::of(rows)
            .thread_ids(model, |row| row.thread)
            .int("stack_id", "Joins `stacks`; null for waits with no stack", |row| row.stack)
            .weight("time_ns", |row| row.weight)
            .finish()
    }))
}

pub fn thread_weights(question: &Question) -> Result<Described> {
    let sums = question.noted(profile::by_thread(question.model, &question.scope, question.costs()?));
    let rows: Vec<ThreadId> = question.scope.thread_ids().filter(|&id| sums[id].amount > 0).collect();
    Columns::of(&rows)
        .thread(question.model, |id| Some(*id))
        .flag("is_antivirus", "Whether the process is security software", |id| {
            question.facts.rules.is_antivirus(question.model.process_name(question.model.threads[*id].process))
        })
        .weight("time_ns", |id| sums[*id])
        .finish()
}

pub fn function_weights(question: &Question) -> Result<Described> {
    let rows = question.profile()?.by_function();
    Columns::of(&rows).function(question.names()?, |(_, function, _)| *function).totals(question)
}

pub fn own_function_weights(question: &Question) -> Result<Described> {
    let rows = by_frame(question.profile()?, true, |frame| frame.function);
    Columns::of(&rows).function(question.names()?, |(_, function, _)| *function).totals(question)
}

/// By a key of each frame, or of each frame of the user's own code.
fn by_frame<K: Copy + Ord + Hash + Send>(
    profile: Profile,
    only_own: bool,
    key: impl Fn(Frame) -> K + Sync,
) -> Vec<(ToolId, K, Totals)> {
    profile.by(|frames, keys| match only_own {
        true => keys.extend(profile.names.own_frames(frames).map(&key)),
        false => keys.extend(frames.iter().copied().map(&key)),
    })
}

pub fn line_weights(question: &Question) -> Result<Described> {
    by_line(question, false)
}

pub fn own_line_weights(question: &Question) -> Result<Described> {
    by_line(question, true)
}

fn by_line(question: &Question, only_own: bool) -> Result<Described> {
    let (rows, names) = (by_frame(question.profile()?, only_own, |frame| frame.line), question.names()?);
    Columns::of(&rows)
        .function(names, |(_, line, _)| names.lines[*line].function)
        .maybe_text("file", "The source file", |(_, line, _)| names.lines[*line].file.as_deref())
        .int("line", "The source line", |(_, line, _)| names.lines[*line].number)
        .totals(question)
}

/// What a profile by address has a row for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Address {
    /// One address is one row, whether it was interrupted or returned to.
    At(Location),
    /// A group, or what stands for a stack with none of the user's own code.
    None(FunctionId),
}

pub fn address_weights(question: &Question) -> Result<Described> {
    by_address(question, false)
}

pub fn own_address_weights(question: &Question) -> Result<Described> {
    by_address(question, true)
}

fn by_address(question: &Question, only_own: bool) -> Result<Described> {
    let profile = question.profile()?;
    let (names, interrupted) = (profile.names, profile.interrupted_locations());
    let rows = by_frame(profile, only_own, |frame| match names.functions[frame.function].naming {
        Naming::Group => Address::None(frame.function),
        Naming::Marker if only_own => Address::None(frame.function),
        _ => Address::At(Location::new(frame.location.place(), false)),
    });
    let is_shown = |&function: &FunctionId| {
        (!only_own || names.functions[function].is_own) && !names.shape.as_ref().is_some_and(|it| it.hides(function))
    };
    // An address is named as an interrupted one if it ever was.
    let function = |address: Address| match address {
        Address::At(location) => {
            let frames = names.frames(Location::new(location.place(), !interrupted.contains(&location)));
            let mut functions = frames.map(|frame| frame.function);
            functions.clone().find(is_shown).or(functions.next_back()).unwrap_or(names.markers.no_stack.function)
        }
        Address::None(function) => function,
    };
    let label = |address: Address| match address {
        Address::At(location) => names.code.address_label(location),
        Address::None(function) => names.function_name(function).to_owned(),
    };
    Columns::of(&rows)
        .text("address", "`module+0x…`", |(_, address, _)| label(*address))
        .function(names, |(_, address, _)| function(*address))
        .totals(question)
}

pub fn module_weights(question: &Question) -> Result<Described> {
    let profile = question.profile()?;
    let names = profile.names;
    let rows =
        profile.by(|frames, keys| keys.extend(frames.iter().map(|frame| names.functions[frame.function].module)));
    Columns::of(&rows)
        .text("module", "The module's file name", |(_, module, _)| &names.modules[*module])
        .flag("is_antivirus", "Whether it is security software", |(_, module, _)| {
            question.facts.rules.is_antivirus(&names.modules[*module])
        })
        .totals(question)
}

pub fn call_tree<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let names = question.names()?;
    let tree = question.thread_profile()?.call_tree(question.params.bottom_up, question.params.most_rows);
    question.rows_left_out.set(tree.left_out);
    Ok(Pieces::new(tree, |nodes: &[CallNode]| {
        Columns::of(nodes)
            .int("node_id", "Sorts each node after its parent, the heaviest first", |node| node.id)
            .int("parent_id", "The node's caller, or with `--bottom-up` its callee", |node| node.parent)
            .int("depth", "0 for a root", |node| node.depth)
            .function(names, |node| node.function)
            .int("self_ns", "Time with this node innermost", |node| node.own)
            .int("total_ns", "Time of the stacks through this node", |node| node.total)
            .finish()
    }))
}

pub fn call_edges(question: &Question) -> Result<Described> {
    let (names, subject) = (question.names()?, question.subject()?);
    let rows: Vec<_> = question.thread_profile()?.call_edges(subject).into_iter().collect();
    let is_subject = |function| subject.is_some_and(|subject| subject.contains(function));
    Columns::of(&rows)
        .text("caller", "The calling function", |((caller, _), _)| names.function_name(*caller))
        .text("caller_module", "Its module", |((caller, _), _)| names.module_name(*caller))
        .text("callee", "The called function", |((_, callee), _)| names.function_name(*callee))
        .text("callee_module", "Its module", |((_, callee), _)| names.module_name(*callee))
        .flag("from_argument", "Whether the query's argument names the caller", |((caller, _), _)| is_subject(caller))
        .flag("to_argument", "Whether it names the callee", |((_, callee), _)| is_subject(callee))
        .int("total_ns", "The time of the stacks with this call, each once", |(_, time)| *time)
        .finish()
}

pub fn source_lines(question: &Question) -> Result<Described> {
    let lines = match question.subject()? {
        Some(subject) => question.noted(question.profile()?.annotate(subject, &question.params.source_folders)?),
        None => Vec::new(),
    };
    Columns::of(&lines)
        .maybe_text("file", "The source file", |row| row.file.as_deref())
        .int("line", "The source line", |row| row.number)
        .weight("self_ns", |row| row.own)
        .int("total_ns", "The time of the stacks that pass through the line", |row| row.total)
        .maybe_text("source", "The line's text, if `--source` has its file", |row| row.text.as_deref())
        .finish()
}
