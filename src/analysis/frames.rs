//! Reading a stack as named frames, and judging whether it is whole.

use super::names::LineInFunction;
use super::{Frame, FunctionId, Names, Shape};
use crate::model::{Code, ImageId, Location, Model, Place, StackId, ThreadId};

/// Where Windows starts every thread of a program.
const THREAD_ROOTS: [&str; 3] = ["ntdll.dll", "kernel32.dll", "wow64.dll"];

/// Reuses its memory from stack to stack.
pub struct FrameReader<'a> {
    model: &'a Model,
    names: &'a Names,
    shape: Option<&'a Shape>,
    locations: Vec<Location>,
    frames: Vec<Frame>,
    /// Of the stack just read, as it was recorded. `None` if it now begins at a `--root`.
    outermost: Option<Frame>,
}

impl<'a> FrameReader<'a> {
    /// Reads stacks as they were recorded, which is how they must be judged.
    pub fn new(model: &'a Model, names: &'a Names) -> Self {
        Self { model, names, shape: None, locations: Vec::new(), frames: Vec::new(), outermost: None }
    }

    /// Reads stacks as the user wants them shown.
    pub fn reshaping(model: &'a Model, names: &'a Names) -> Self {
        Self { shape: names.shape.as_ref(), ..Self::new(model, names) }
    }

    /// Innermost first. No stack reads as the one frame `[no stack]`.
    #[inline]
    pub fn read(&mut self, stack: Option<StackId>) -> &[Frame] {
        self.frames.clear();
        let Some(stack) = stack else {
            let LineInFunction { line, function } = self.names.markers.no_stack;
            self.frames.push(Frame { location: Location::new(Place::Unknown(0), false), line, function });
            return &self.frames;
        };
        self.names.code.read_stack(stack, &mut self.locations);
        for &location in &self.locations {
            self.frames.extend(self.names.frames(location));
        }
        self.outermost = self.frames.last().copied();
        if self.shape.is_some_and(|shape| shape.apply(&mut self.frames)) {
            self.outermost = None;
        }
        &self.frames
    }

    /// Ten frames in a row that all read `[module]` say no more than one.
    pub fn read_merged(&mut self, stack: Option<StackId>) -> &[Frame] {
        let names = self.names;
        self.read(stack);
        self.frames.dedup_by(|next, kept| next.function == kept.function && !names.functions[kept.function].is_named());
        &self.frames
    }

    /// The functions of a stack, innermost first, and last `[incomplete stack]` if it stops short of its thread's start.
    pub fn read_rooted(&mut self, stack: Option<StackId>, thread: ThreadId, functions: &mut Vec<FunctionId>) {
        functions.clear();
        functions.extend(self.read_merged(stack).iter().map(|frame| frame.function));
        if stack.is_some_and(|stack| self.is_cut(stack, thread)) {
            functions.push(self.names.markers.incomplete_stack.function);
        }
    }

    /// Of the stack just read. One that cannot be judged is taken to be whole.
    pub fn is_cut(&self, stack: StackId, thread: ThreadId) -> bool {
        let (model, names) = (self.model, self.names);
        let Code { modules, stacks } = &*names.code;
        let Some(outermost) = self.outermost else { return false };
        if stacks.is_lone_address(stack) {
            return true;
        }
        let (thread, image) = (&model.threads[thread], outermost.location.image());
        let is_root =
            |image: ImageId| THREAD_ROOTS.iter().any(|root| modules.images[image].name.eq_ignore_ascii_case(root));
        if image.is_some_and(|image| modules.is_kernel[image]) {
            let starts_in_kernel =
                thread.start_location.and_then(Location::image).is_none_or(|start| modules.is_kernel[start]);
            return !starts_in_kernel;
        }
        let start = thread.start_location.and_then(|start| names.frames(start).next_back());
        let is_start = start
            .is_some_and(|start| start.function == outermost.function && names.functions[start.function].is_named());
        let is_rooted = image.is_some_and(is_root);
        !is_rooted && !is_start && modules.user[thread.process].mappings().any(|load| is_root(load.what))
    }
}
