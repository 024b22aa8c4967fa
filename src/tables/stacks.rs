//! Tables of samples, stacks and frames.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Columns, Described, Pieces};
use crate::analysis::{Frame, Names, Naming};
use crate::decode::Needs;
use crate::error::Result;
use crate::model::{Location, Place, Sample, StackId};
use crate::session::Question;

pub fn samples<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let model = question.model;
    let stacks = &model.code(Needs::SAMPLE_STACKS)?.stacks;
    let mut samples: Vec<_> = question.scope.samples(model).collect();
    samples.par_sort_by_key(|sample| (sample.time, sample.cpu));
    Ok(Pieces::new(samples.into_iter(), move |rows: &[&Sample]| {
        Columns::of(rows)
            .int("time_ns", "When it was taken", |sample| sample.time)
            .thread_ids(model, |sample| sample.thread)
            .int("cpu", "The CPU", |sample| sample.cpu)
            .int("weight_ns", "The sampling interval in force", |sample| sample.weight)
            .flag("in_interrupt", "Whether it fell in a DPC or ISR", |sample| sample.in_interrupt)
            .address("address", "The interrupted instruction", |sample| Some(stacks.innermost_address(sample.stack?)))
            .int("stack_id", "Joins `stacks`", |sample| sample.stack)
            .flag("has_stack", "False if its stack is only its own address, because none was recorded", |sample| {
                sample.stack.is_some_and(|stack| !stacks.is_lone_address(stack))
            })
            .thread_names(model, |sample| sample.thread)
            .finish()
    }))
}

/// The distinct places where the selected threads began, in order.
fn thread_starts(question: &Question) -> Vec<Location> {
    Vec::from_iter(BTreeSet::from_iter(question.scope.thread_starts(question.model)))
}

/// Every location in scope. Threads' starts come first, so that their frames' ids do not depend on any stack.
fn all_locations(question: &Question) -> Result<Vec<Location>> {
    let starts = thread_starts(question);
    let others = question.names()?.locations.iter().filter(|location| starts.binary_search(location).is_err());
    Ok(starts.iter().chain(others).copied().collect())
}

/// Every function at each location, with its depth of inlining. A frame's id is its place here.
fn frames_at(names: &Names, locations: Vec<Location>) -> impl Iterator<Item = (usize, Frame)> {
    locations.into_iter().flat_map(|location| names.frames(location).enumerate())
}

pub fn frames(question: &Question) -> Result<Described> {
    let (names, system_calls) = (question.names()?, question.facts.system_calls()?);
    let rows: Vec<_> = frames_at(names, all_locations(question)?).enumerate().collect();
    let offset = |location: Location| match location.place() {
        Place::Image(_, offset) | Place::Method(_, offset) => Some(offset),
        Place::Unknown(_) => None,
    };
    Columns::of(&rows)
        .int("frame_id", "One function at one address", |(id, _)| *id)
        .function(names, |(_, (_, frame))| frame.function)
        .maybe_text("file", "The source file", |(_, (_, frame))| names.lines[frame.line].file.as_deref())
        .int("line", "The source line", |(_, (_, frame))| names.lines[frame.line].number)
        .text("address", "`module+0x…`", |(_, (_, frame))| names.code.address_label(frame.location))
        .int("module_id", "Joins `modules`", |(_, (_, frame))| names.code.modules.file_of(frame.location))
        .int("method_id", "Tells apart the .NET methods compiled at run time", |(_, (_, frame))| {
            if let Place::Method(method, _) = frame.location.place() { Some(method) } else { None }
        })
        .int("offset", "From the start of the module, or of a .NET method", |(_, (_, frame))| offset(frame.location))
        .flag("is_return", "Whether the address is that after a call", |(_, (_, frame))| frame.location.is_return())
        .int("inline_depth", "0 for the innermost function at the address", |(_, (depth, _))| *depth)
        .flag("is_own", "Whether it is the user's own code", |(_, (_, frame))| names.functions[frame.function].is_own)
        .flag("is_bounds_only", "Whether its name is a `sub_…` that we made up from its start", |(_, (_, frame))| {
            names.functions[frame.function].naming == Naming::BoundsOnly
        })
        .maybe_text("system_call", "The system call that returns here, where waits show it", |(_, (_, frame))| {
            system_calls.at(frame.location)
        })
        .finish()
}

/// The ids of each location's frames.
type FrameIds = FxHashMap<Location, Range<u32>>;

fn frame_ids(names: &Names, locations: Vec<Location>) -> FrameIds {
    let mut ids = FrameIds::default();
    for (id, (_, frame)) in (0..).zip(frames_at(names, locations)) {
        ids.entry(frame.location).or_insert(id..id).end = id + 1;
    }
    ids
}

pub(super) fn start_frame_ids(question: &Question) -> Result<FrameIds> {
    Ok(frame_ids(question.names()?, thread_starts(question)))
}

pub fn stacks<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let names = question.names()?;
    let ids = frame_ids(names, all_locations(question)?);
    let mut locations = Vec::new();
    let rows = names.stacks.iter().flat_map(move |&stack| {
        names.code.read_stack(stack, &mut locations);
        let frames: Vec<u32> = locations.iter().filter_map(|location| ids.get(location).cloned()).flatten().collect();
        (0..).zip(frames).map(move |(depth, frame)| (stack, depth, frame))
    });
    Ok(Pieces::new(rows, |rows: &[(StackId, u32, u32)]| {
        Columns::of(rows)
            .int("stack_id", "The stack", |(stack, ..)| *stack)
            .int("depth", "0 for the innermost frame", |(_, depth, _)| *depth)
            .int("frame_id", "Joins `frames`", |(.., frame)| *frame)
            .finish()
    }))
}

pub fn stack_coverage(question: &Question) -> Result<Described> {
    Columns::of(&question.thread_profile()?.stack_coverage().into_iter().collect::<Vec<_>>())
        .process(question.model, |(id, _)| Some(*id))
        .int("samples", "Its samples", |(_, stacks)| stacks.samples)
        .int("complete_samples", "Those whose stack reaches the thread's start", |(_, stacks)| stacks.whole_samples)
        .int("time_ns", "Its time", |(_, stacks)| stacks.amount)
        .int("complete_ns", "The part whose stacks reach the thread's start", |(_, stacks)| stacks.whole_amount)
        .finish()
}
