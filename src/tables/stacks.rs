//! Tables of samples, stacks and frames.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Columns, Described};
use crate::analysis::{Frame, View, address_label};
use crate::error::Result;
use crate::model::{Location, Place};

pub fn samples(view: &View) -> Result<Described> {
    let mut rows: Vec<_> = view.samples().collect();
    rows.par_sort_by_key(|sample| (sample.time, sample.cpu));
    Columns::of(&rows)
        .int("time_ns", "When it was taken", |sample| sample.time)
        .thread_ids(view.model, |sample| sample.thread)
        .int("cpu", "The CPU", |sample| sample.cpu)
        .int("weight_ns", "The sampling interval in force", |sample| sample.weight)
        .flag("in_interrupt", "Whether it fell in a DPC or ISR", |sample| sample.in_interrupt)
        .address("address", "The interrupted instruction", |sample| {
            Some(view.model.stacks.innermost_address(sample.stack?))
        })
        .int("stack_id", "Joins `stacks`", |sample| sample.stack)
        .flag("has_stack", "False if its stack is only its own address, because none was recorded", |sample| {
            sample.stack.is_some_and(|stack| !view.model.stacks.is_lone_address(stack))
        })
        .finish()
}

/// Every function at every location in scope. A frame's id is its place here.
fn all_frames<'v>(view: &'v View) -> impl Iterator<Item = (usize, Frame)> + 'v {
    let names = view.names();
    view.locations().iter().flat_map(move |&location| names.frames(location).enumerate())
}

pub fn frames(view: &View) -> Result<Described> {
    let (names, rows) = (view.names(), all_frames(view).enumerate().collect::<Vec<_>>());
    let offset = |location: Location| match location.place() {
        Place::Image(_, offset) | Place::Method(_, offset) => Some(offset),
        Place::Unknown(_) => None,
    };
    Columns::of(&rows)
        .int("frame_id", "One function at one address", |(id, _)| *id)
        .function(names, |(_, (_, frame))| frame.function)
        .maybe_text("file", "The source file", |(_, (_, frame))| names.lines[frame.line].file.as_deref())
        .int("line", "The source line", |(_, (_, frame))| names.lines[frame.line].number)
        .text("address", "`module+0x…`", |(_, (_, frame))| address_label(view.model, frame.location))
        .int("module_id", "Joins `modules`", |(_, (_, frame))| frame.location.image())
        .int("method_id", "Tells apart the .NET methods compiled at run time", |(_, (_, frame))| {
            if let Place::Method(method, _) = frame.location.place() { Some(method) } else { None }
        })
        .int("offset", "From the start of the module, or of a .NET method", |(_, (_, frame))| offset(frame.location))
        .flag("is_return", "Whether the address is that after a call", |(_, (_, frame))| frame.location.is_return())
        .int("inline_depth", "0 for the innermost function at the address", |(_, (depth, _))| *depth)
        .flag("is_own", "Whether it is the user's own code", |(_, (_, frame))| names.functions[frame.function].is_own)
        .finish()
}

/// The ids of each location's frames.
pub(super) fn frame_ids(view: &View) -> FxHashMap<Location, std::ops::Range<u32>> {
    let mut ids: FxHashMap<Location, std::ops::Range<u32>> = FxHashMap::default();
    for (id, (_, frame)) in (0..).zip(all_frames(view)) {
        ids.entry(frame.location).or_insert(id..id).end = id + 1;
    }
    ids
}

pub fn stacks(view: &View) -> Result<Described> {
    let (ids, mut rows, mut locations) = (frame_ids(view), Vec::new(), Vec::new());
    for &stack in view.named_stacks() {
        view.model.read_stack(stack, &mut locations);
        let frames = locations.iter().filter_map(|location| ids.get(location).cloned()).flatten();
        rows.extend((0_u32..).zip(frames).map(|(depth, frame)| (stack, depth, frame)));
    }
    Columns::of(&rows)
        .int("stack_id", "The stack", |row| row.0)
        .int("depth", "0 for the innermost frame", |row| row.1)
        .int("frame_id", "Joins `frames`", |row| row.2)
        .finish()
}

pub fn stack_coverage(view: &View) -> Result<Described> {
    Columns::of(&view.stack_coverage().into_iter().collect::<Vec<_>>())
        .process(view.model, |(id, _)| Some(*id))
        .int("samples", "Its samples", |(_, stacks)| stacks.samples)
        .int("complete_samples", "Those whose stack reaches the thread's start", |(_, stacks)| stacks.whole_samples)
        .int("time_ns", "Its time", |(_, stacks)| stacks.time)
        .int("complete_ns", "The part whose stacks reach the thread's start", |(_, stacks)| stacks.whole_time)
        .finish()
}
